"""From the rows of a poll list to one row for each poll that counts, with each respondent counted once."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import about
from electorate.jobs.polls.names import standard_names
from electorate.jobs.polls.settings import POPULATIONS, UNSTATED, Settings

# House elections are 728 or 735 days apart.
CYCLE = pd.Timedelta(days=727)
MOST_POLLSTERS = 1000
_ASSUMED_FIELD_DAYS = 3
_POLL = ["end_date", "pollster"]


def screened(rows: pd.DataFrame, settings: Settings, audit: Audit) -> pd.DataFrame:
    """The polls in order of end date, from `read_polls`.

    Adds `rep_share` (two-party), `versions`, `spelling`, and `new_fieldwork`: the part of a poll's field
    period that came after the same pollster's previous poll.
    """
    if unknown := sorted(settings.same_pollster.keys() - set(rows["pollster"].unique())):
        audit.warn(f"No poll is by {examples(unknown)}, so there is nothing to merge. Check the spelling.")
    rows = _in_window(rows, settings, audit)
    rows = rows.sort_values([*_POLL, "start_date", "population", "sample_size", "dem", "rep"])
    rows = _with_standard_names(rows, settings, audit)
    polls = _one_version_each(rows, settings.assumed_sample_size, audit)
    unsized = polls["sample_size"].isna()
    _note(audit, polls[unsized], f"no sample size, so {settings.assumed_sample_size:,} is assumed.")
    if settings.method == "pooled":
        unstated = polls[polls["population"].isna()]
        _note(audit, unstated, "no population, so the forecast allows for likely or registered voters.")
    return polls.assign(
        sample_size=polls["sample_size"].fillna(settings.assumed_sample_size),
        population=polls["population"].fillna(UNSTATED),
        rep_share=polls["rep"] / (polls["dem"] + polls["rep"]),
        new_fieldwork=_new_fieldwork(polls, audit),
    )


def _note(audit: Audit, polls: pd.DataFrame, assumption: str) -> None:
    if len(polls):
        audit.warn(about(polls.sort_values([FILE, ROW]), assumption))


def _in_window(rows: pd.DataFrame, settings: Settings, audit: Audit) -> pd.DataFrame:
    first = pd.Timestamp(settings.since or settings.election_day - CYCLE)
    last = pd.Timestamp(settings.last_day)
    if rows.empty:
        raise InputError("polls: no row has an end date and both parties' shares. Check the file and where.")
    kept = audit.exclude(rows, rows["end_date"] > last, f"ended after as_of, {last:%Y-%m-%d}")
    kept = audit.exclude(kept, kept["end_date"] < first, f"ended before {first:%Y-%m-%d}")
    if kept.empty:
        raise InputError(
            f"{rows[FILE].iloc[0]}: no poll ended from {first:%Y-%m-%d} to {last:%Y-%m-%d}; these ended from "
            f"{rows['end_date'].min():%Y-%m-%d} to {rows['end_date'].max():%Y-%m-%d}. "
            "Check election_day, as_of and since."
        )
    return kept


def _with_standard_names(rows: pd.DataFrame, settings: Settings, audit: Audit) -> pd.DataFrame:
    spellings = rows["pollster"].unique().tolist()
    if len(spellings) > MOST_POLLSTERS:
        raise InputError(
            f"{rows[FILE].iloc[0]}: there are {len(spellings):,} pollsters, and the limit is "
            f"{MOST_POLLSTERS:,}. Check that the pollster column names the firm, not the poll."
        )
    standard = standard_names(spellings, settings.same_pollster)
    guesses = [
        f"{quoted(spelling)} as {quoted(standard[spelling])}"
        for spelling in spellings
        if standard[spelling] != spelling and spelling not in settings.same_pollster
    ]
    if guesses:
        audit.warn(
            f"Pollsters were merged by name: {'; '.join(guesses)}. "
            "To keep a name apart, map it to itself in same_pollster."
        )
    return rows.assign(spelling=rows["pollster"], pollster=rows["pollster"].map(standard))


def _one_version_each(rows: pd.DataFrame, assumed_size: int, audit: Audit) -> pd.DataFrame:
    """Keep the population that is closest to the electorate, and average the other versions by size."""
    repeated = rows.duplicated([*_POLL, "population", "sample_size", "dem", "rep"])
    rows = audit.exclude(rows, repeated, "repeats another row")
    rank = rows["population"].map({name: rank for rank, name in enumerate(POPULATIONS)}).fillna(np.inf)
    broader = rank > rank.groupby([rows[key] for key in _POLL]).transform("min")
    rows = audit.exclude(rows, broader, "another version of this poll is closer to likely voters")
    weight = rows["sample_size"].fillna(assumed_size)
    versions = rows.assign(weight=weight, dem=weight * rows["dem"], rep=weight * rows["rep"]).groupby(_POLL)
    return (
        versions[[FILE, ROW, "spelling", "start_date", "population"]]
        .first()
        .join(versions[["dem", "rep"]].sum().div(versions["weight"].sum(), axis=0))
        .assign(sample_size=versions["sample_size"].max(), versions=versions.size())
        .reset_index()
    )


def _new_fieldwork(polls: pd.DataFrame, audit: Audit) -> "pd.Series[float]":
    backwards = polls["start_date"] > polls["end_date"]
    _note(audit, polls[backwards], "start_date is after end_date, so it is ignored.")
    field_days = ((polls["end_date"] - polls["start_date"]).dt.days + 1).mask(backwards)
    days_since_previous = polls.groupby("pollster")["end_date"].diff().dt.days
    _note(
        audit,
        polls[field_days.isna() & (days_since_previous < _ASSUMED_FIELD_DAYS)],
        f"no start date, so {_ASSUMED_FIELD_DAYS} days of fieldwork are assumed, which overlap the "
        "pollster's previous poll.",
    )
    return pd.Series(days_since_previous / field_days.fillna(_ASSUMED_FIELD_DAYS)).clip(upper=1).fillna(1)
