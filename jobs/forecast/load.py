"""Read and check a forecast's inputs."""

from electorate.jobs.forecast.ballot import read_ballot
from electorate.jobs.forecast.data import ForecastData
from electorate.jobs.forecast.past import read_history
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.reader import Inputs


def load(settings: Settings, inputs: Inputs) -> ForecastData:
    history = read_history(settings, inputs)
    return ForecastData(history, read_ballot(settings, history, inputs))
