"""A series reads only its outside measures and crosswalks. The rest comes from the fits that it names."""

from dataclasses import dataclass

import pandas as pd

from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.linking.tables import read_crosswalks
from electorate.jobs.spatial.series.settings import Settings
from electorate.jobs.spatial.validation import read_measures


@dataclass(frozen=True)
class SeriesData:
    measures: dict[str, "pd.Series[float]"]
    crosswalks: dict[str, pd.DataFrame]


def load(settings: Settings, inputs: Inputs) -> SeriesData:
    return SeriesData(
        read_measures(inputs, settings.validation), read_crosswalks(inputs, settings.crosswalks)
    )
