"""Each contest's votes by unit and choice, from any layout."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.ecological.settings import Ballot
from electorate.jobs.inputs.census import (
    GROUP,
    UNIT,
    counts_from_columns,
    counts_from_rows,
    first_sheet,
    has_column,
    read_population,
)
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.formulas import net_terms
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.read import read_returns

_CHOICE, _CANDIDATE = Column("choice"), Column("candidate")
_VOTES, _CONTEST = Column("votes", "number", minimum=0), Column("contest", required=False)
# The name of a contest that has none.
_UNNAMED = "election"


class Counts(NamedTuple):
    """The `rows` that were read, each with its unit, and the `table` of units by groups or choices."""

    name: str
    rows: pd.DataFrame
    table: pd.DataFrame
    source: Ballot

    @property
    def file(self) -> str:
        return str(self.rows[FILE].iloc[0])


def _by_contest(inputs: Inputs, source: Ballot, rows: pd.DataFrame) -> Iterator[Counts]:
    whole = [(source.contest or _UNNAMED, rows)]
    for name, part in rows.groupby("contest") if "contest" in rows and not source.contest else whole:
        used, table = counts_from_rows(inputs.audit, source, part, "choice", "votes", zeros_omitted=True)
        yield Counts(str(name), used, table, source)


def _published(inputs: Inputs, source: Ballot) -> pd.DataFrame:
    """Published returns as rows of contest, unit, choice and votes. A primary is a contest for each party."""
    returns = read_returns(inputs, source)
    inputs.audit.record(returns.ballots.ledger.excluded_in_brief())
    votes, races, runners = returns.votes, returns.races, returns.runners
    # A code such as BID says little, and two parties' candidates can share one.
    names = runners["candidate"].astype("str")
    unclear = (names.str.len() <= 3) | runners.duplicated(["race", "candidate"], keep=False)
    names = names.mask(
        unclear & (runners["party"] != ""), (names + " (" + runners["party"].astype("str") + ")").str.strip()
    )
    rows = (
        votes[[FILE, ROW]]
        .astype({FILE: "str"})
        .assign(
            contest=races["label"].array.take(votes["race"].to_numpy()),
            unit=votes["precinct"].astype("str"),
            choice=names.array.take(votes["runner"].to_numpy()),
            votes=votes["votes"],
        )
    )
    several = races["seats"].to_numpy()[votes["race"]] > 1
    if several.any():
        problem = f"{examples(rows['contest'][several])}, where a voter has several votes."
        if several.all():
            raise InputError(f"{rows[FILE].iloc[0]}: it has only {problem} Choose a race for one seat.")
        inputs.audit.warn(f"Excluded {problem}")
    return inputs.audit.exclude(rows, several, "a race for several seats")


def read_choices(inputs: Inputs, source: Ballot) -> list[Counts]:
    keys = list(net_terms(source.groups))
    sheet = first_sheet(inputs, source, "choice", "candidate", "votes", "office", *keys)
    named = has_column(sheet, source, _CHOICE)
    own_ids = has_column(sheet, source, Column("unit"))
    if named or (own_ids and has_column(sheet, source, _CANDIDATE)):
        choice = Column("choice", aliases=("candidate",))
        return list(_by_contest(inputs, source, inputs.table(source, [UNIT, choice, _VOTES, _CONTEST])))
    if own_ids or source.total or any(map(sheet.find, keys)):
        return [Counts(source.contest or _UNNAMED, *counts_from_columns(inputs, source, "choice"), source)]
    return list(_by_contest(inputs, source, _published(inputs, source)))


def read_groups(inputs: Inputs, source: Ballot, earlier_ballot: bool) -> Counts:
    """An `earlier_ballot` may come in any layout that choices may."""
    if not earlier_ballot or has_column(first_sheet(inputs, source, "group"), source, GROUP):
        return Counts("", *read_population(inputs, source, any_columns=True), source)
    first, *others = read_choices(inputs, source)
    if others:
        raise InputError(
            f"{first.file}: `groups` must be one contest, but it has {quoted(first.name)} and "
            f"{examples(other.name for other in others)}. Choose one with `office`, `year` or `where`."
        )
    return first
