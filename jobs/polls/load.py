"""A list of polls as published, with its values checked and on one scale, and the constants to weigh it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import quoted
from electorate.jobs.inputs.columns import Column
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from electorate.jobs.polls.constants import Constants, built_in, constants_for, read_constants
from electorate.jobs.polls.screening import screened
from electorate.jobs.polls.settings import Settings

_POPULATION_SPELLINGS = {
    **dict.fromkeys(("lv", "likely", "likelyvoter"), "likely"),
    **dict.fromkeys(("rv", "v", "voter", "registered", "registeredvoter"), "registered"),
    **dict.fromkeys(("a", "adult", "all", "alladult"), "adults"),
}
_COLUMNS = (
    Column("pollster"),
    Column("start_date", "date", required=False, aliases=("startdate",), blanks=True),
    Column("end_date", "date", aliases=("enddate",), blanks=True),
    Column("sample_size", "number", aliases=("samplesize", "n_size"), blanks=True, minimum=0),
    Column("population", required=False, aliases=("univ",), blanks=True),
    Column("dem", "number", blanks=True, minimum=0),
    Column("rep", "number", blanks=True, minimum=0),
)
# Published lists open with these rows, and a past cycle's would give its result away.
_NOT_A_POLLSTER = r"\baverage$|^(?:final|election|actual) results?$"
# Two shares that were each rounded up.
_LARGEST_TOTAL = 1.011
_SMALLEST_SHARE = 0.01
_SAMPLE_SIZES = (10, 10_000_000)


def read_polls(source: Source, inputs: Inputs) -> pd.DataFrame:
    """Every column of `_COLUMNS`, with `dem` and `rep` as fractions. Unstated values are missing."""
    polls = inputs.table(source, _COLUMNS)
    polls = inputs.audit.exclude(polls, polls["end_date"].isna(), "no end date")
    summary = polls["pollster"].str.contains(_NOT_A_POLLSTER, case=False)
    polls = inputs.audit.exclude(polls, summary, "an average or a result, not a poll")
    unanswered = ~(polls["dem"] + polls["rep"] > 0)
    polls = inputs.audit.exclude(polls, unanswered, "no Democratic or Republican share")
    return _as_fractions(polls).assign(
        start_date=polls.get("start_date", np.datetime64("NaT", "us")),
        sample_size=_sample_sizes(polls),
        population=_populations(polls),
    )


def _as_fractions(polls: pd.DataFrame) -> pd.DataFrame:
    scale = np.where(polls[["dem", "rep"]].max(axis=1) > 1, 100, 1)
    # Rounding makes 0.45 and 45 / 100 the same number, so that repeats are found across scales.
    dem, rep = (polls["dem"] / scale).round(12), (polls["rep"] / scale).round(12)
    for wrong, problem in (
        (dem + rep > _LARGEST_TOTAL, "add up to more than 100%"),
        (np.minimum(dem, rep) < _SMALLEST_SHARE, "leave one party under 1%"),
    ):
        if wrong.any():
            first = polls[wrong].iloc[0]
            reject(
                polls[wrong],
                f"dem ({first['dem']:g}) and rep ({first['rep']:g}) {problem}. "
                "Give both as percentages, or both as fractions.",
            )
    return polls.assign(dem=dem, rep=rep)


def _sample_sizes(polls: pd.DataFrame) -> "pd.Series[float]":
    sizes = polls["sample_size"].where(polls["sample_size"] > 0)
    wrong = sizes.notna() & ~sizes.between(*_SAMPLE_SIZES)
    if wrong.any():
        reject(
            polls[wrong],
            f"sample_size is {sizes[wrong].iloc[0]:g}. Give the number of respondents, "
            f"from {_SAMPLE_SIZES[0]} to {_SAMPLE_SIZES[1]:,}, or leave the cell empty.",
        )
    return sizes


def _populations(polls: pd.DataFrame) -> "pd.Series[str]":
    given = polls.get("population", pd.Series(index=polls.index, dtype="str"))
    letters = given.str.lower().str.replace(r"[^a-z]|s\b", "", regex=True)
    populations = letters.map(_POPULATION_SPELLINGS).astype("str")
    wrong = given.notna() & populations.isna()
    if wrong.any():
        reject(
            polls[wrong],
            f"population is {quoted(given[wrong].iloc[0])}. Give likely (lv), registered (rv) or adults (a), "
            "or leave the cell empty.",
        )
    return populations


@dataclass(frozen=True)
class PollData:
    polls: pd.DataFrame
    constants: Constants


def load(settings: Settings, inputs: Inputs) -> PollData:
    polls = screened(read_polls(settings.polls, inputs), settings, inputs.audit)
    sets = read_constants(settings.constants, inputs) if settings.constants else built_in()
    return PollData(polls, constants_for(settings.election_day.year, sets))
