"""Published returns to a precincts table, with an account of every vote."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.settings import checked_keys
from electorate.jobs.core.wording import counted, examples
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.frames import with_plain_text
from electorate.jobs.inputs.plausibility import check_precincts
from electorate.jobs.inputs.problems import gathered, reject_all
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.contests import Contests
from electorate.jobs.inputs.returns.counts import Counts
from electorate.jobs.inputs.returns.geography import read_district_map
from electorate.jobs.inputs.returns.layouts import presumption, read_returns
from electorate.jobs.inputs.returns.ledger import Ledger
from electorate.jobs.inputs.returns.overlaps import drop_overlaps
from electorate.jobs.inputs.returns.places import Places
from electorate.jobs.inputs.returns.races import assign_races, keep_one_election
from electorate.jobs.inputs.returns.recipe import PrecinctSource
from electorate.jobs.inputs.returns.roster import ROSTER_COLUMNS, roster_of
from electorate.jobs.inputs.returns.tally import tally
from electorate.jobs.inputs.returns.vocabulary import NOT_A_PLACE, TOTAL, is_pseudo_candidate


@dataclass
class Prepared:
    """What preparing gave.

    Attributes:
        precincts: A row for each precinct and district, with the two candidates' votes, positions and names.
        excluded: Each line of the office that was not used, with its `votes` and `reason`.
        matches: Each `name` in the returns that was matched to a `candidate` who is spelt otherwise.
        votes_in: The sum of all the office's counts in the returns, total rows included.
        files: Where the inputs lie.
    """

    precincts: pd.DataFrame
    excluded: pd.DataFrame
    matches: pd.DataFrame
    votes_in: float
    warnings: list[str]
    files: list[str]

    @property
    def votes_used(self) -> float:
        return float(self.precincts["left_votes"].sum() + self.precincts["right_votes"].sum())

    @property
    def votes_excluded(self) -> float:
        return float(self.excluded["votes"].sum())

    @property
    def balance(self) -> str:
        parts = (self.votes_in, self.votes_used, self.votes_excluded)
        votes_in, used, excluded = (f"{votes:,.2f}".removesuffix(".00") for votes in parts)
        return f"{votes_in} votes in = {used} used + {excluded} excluded"


def prepare(returns: Any, /, *, office: str | list[str], candidates: Any, **keys: Any) -> Prepared:
    """Turn published returns into a precincts table.

    Args:
        returns: A DataFrame, a path, a glob or a list of paths.
        office: Such as "U.S. House". Its other spellings in the returns are found too.
        candidates: Their positions, as a DataFrame, a path, or an input such as {"path": ..., "where": ...}.
        keys: Any other key of a plan's input, such as `year`, `districts`, `names` or `columns`.

    Raises:
        UsageError: A key is unknown or has a bad value.
        InputError: An input cannot be used, or is ambiguous.
    """
    keys |= {"path": returns, "office": office, "candidates": candidates}
    inputs = Inputs()
    source = checked_keys(PrecinctSource, keys, "prepare")
    prepared = prepare_source(inputs, source)
    check_precincts(inputs.audit, source, prepared.precincts)
    prepared.precincts = with_plain_text(prepared.precincts)
    return prepared


def prepare_source(inputs: Inputs, source: PrecinctSource) -> Prepared:
    if mapped := source.districts or source.boundaries:
        source = source.model_copy(update={"accept": [*source.accept, *mapped.accept]})
    assert source.candidates is not None
    problems: list[str] = []
    with gathered(problems):
        returns = read_returns(inputs, source)
        ledger = Ledger(returns.lines)
        year = keep_one_election(ledger) or returns.year
    with gathered(problems):
        candidates = inputs.table(source.candidates, ROSTER_COLUMNS)
    with gathered(problems):
        district_map = read_district_map(inputs, source)
    reject_all(problems)
    roster = roster_of(candidates, returns.office, year, source.names)

    ledger.set_aside(ledger.matching("precinct", TOTAL) | ledger.matching("county", TOTAL), "a total row")
    if not returns.wide:
        ledger.set_aside(ledger.mapped("candidate", is_pseudo_candidate), "not a candidate")
    ledger.set_aside(ledger.matching("precinct", f"^$|{NOT_A_PLACE}"), "not a precinct")
    places = Places(ledger)
    assign_races(inputs, source, district_map, returns, ledger, places, roster)
    contests = Contests(ledger, places, roster, returns.wide)
    if returns.presumed and contests.mingled:
        raise InputError(
            f"{ledger.lines[FILE].iloc[0]}: this is ambiguous. {examples(contests.mingled)} may stand in "
            f"another contest than those with the most votes. {presumption(returns.presumed)}"
        )
    counts = Counts(inputs, source, ledger, places, contests)
    with gathered(contests.problems):
        drop_overlaps(counts, source.repeats, returns.by_candidate)
    reject_all(contests.problems)
    precincts = tally(counts, source.is_total)

    unplaced = f"{roster.label}: it has no position for {examples(contests.unplaced, 8)}."
    if returns.presumed:
        unplaced = f"{presumption(returns.presumed)} {unplaced}"
    if contests.unplaced:
        inputs.audit.warn(f"{unplaced} Their races were left out.")
    if contests.crowded:
        inputs.audit.warn(
            f"Only each race's two leading candidates are used, though "
            f"{examples(contests.crowded, 8)} came a strong third."
        )
    excluded = ledger.excluded()
    if precincts.empty:
        reasons = excluded["reason"].value_counts()
        why = "; ".join(f"{reason} ({counted(rows, 'row')})" for reason, rows in reasons.items())
        nothing = f"{ledger.lines[FILE].iloc[0]}: no precinct can be used: {why}."
        reject_all([nothing, unplaced] if contests.unplaced else [nothing])
    return Prepared(
        precincts, excluded, contests.matches, ledger.votes_in, inputs.audit.warnings, inputs.files.urls
    )
