"""Print the forecast's priors, as measured on every House race from 1976 to 2004."""

from benchmarks.timing import DATA
from tests.jobs.forecast.house_priors import estimates

if __name__ == "__main__":
    for name, value in estimates(DATA).items():
        print(f"{name} = {value:.4f}")
