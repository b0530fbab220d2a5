"""The polls that count, and the constants to weigh them with."""

from dataclasses import dataclass

import pandas as pd

from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.polls.constants import Constants, built_in, constants_for, read_constants
from electorate.jobs.polls.reading import read_polls
from electorate.jobs.polls.screening import screened
from electorate.jobs.polls.settings import Settings


@dataclass(frozen=True)
class Data:
    polls: pd.DataFrame
    constants: Constants


def load(settings: Settings, inputs: Inputs) -> Data:
    polls = screened(read_polls(settings.polls, inputs), settings, inputs)
    sets = read_constants(settings.constants, inputs) if settings.constants else built_in()
    return Data(polls, constants_for(settings.election_day.year, sets))
