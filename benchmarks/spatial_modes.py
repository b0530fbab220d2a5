"""How surely the default search finds the best known modes, and the chains their diagnostics, over seeds."""

import sys
from itertools import product

from benchmarks.spatial import house_election
from electorate.jobs.core.context import Context
from electorate.jobs.spatial.solve import solve
from tests.jobs.spatial.reference import BEST_KNOWN_MODES


def main(seeds=3):
    for name, k in product(BEST_KNOWN_MODES, (2, 4, 8)):
        settings, election = house_election(*name.split("_"))
        fits = [solve(Context(seed), settings, election, k, f"k{k}") for seed in range(seeds)]
        gap = min(fit.best.log_posterior for fit in fits) - BEST_KNOWN_MODES[name][str(k)]["log_posterior"]
        rhat, ess = max(fit.sample.rhat.max() for fit in fits), min(fit.sample.ess.min() for fit in fits)
        print(
            f"{name}, K = {k}, worst of {seeds} seeds: {gap:+.2f}, R-hat {rhat:.4f}, ESS {ess:,.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
