"""A series reads only its outside measures. The rest comes from the fits that it names."""

import pandas as pd

from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.spatial.series.settings import Settings
from electorate.jobs.spatial.validation import read_measures


def load(settings: Settings, inputs: Inputs) -> dict[str, "pd.Series[float]"]:
    return read_measures(inputs, settings.validation)
