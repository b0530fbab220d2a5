"""The one reader of returns: any layout to one tidy table, with an account of every row."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import counted, examples
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import gathered, reject, reject_all
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns import fields
from electorate.jobs.inputs.returns.ballots import LEVELS, Ballots
from electorate.jobs.inputs.returns.candidates import Candidates
from electorate.jobs.inputs.returns.doubts import MOST_MISCOUNTED, Doubt, Doubts, saying
from electorate.jobs.inputs.returns.geography import read_district_map
from electorate.jobs.inputs.returns.layouts import Layout, Lines, read_lines
from electorate.jobs.inputs.returns.ledger import Ledger, categorical
from electorate.jobs.inputs.returns.official import compared, report_gaps
from electorate.jobs.inputs.returns.overlaps import Overlaps, ambiguity
from electorate.jobs.inputs.returns.places import PlaceNames, Places
from electorate.jobs.inputs.returns.races import Contests, Rosters
from electorate.jobs.inputs.returns.recipe import ReturnsSource
from electorate.jobs.inputs.returns.roster import ROSTER_COLUMNS, Roster, roster_of
from electorate.jobs.inputs.returns.subtotals import Subtotals
from electorate.jobs.inputs.returns.vocabulary import (
    ADJUSTMENT,
    NOT_AN_OFFICE,
    STATEWIDE_OFFICES,
    is_choice,
    is_scattering,
    state_of,
)
from electorate.jobs.inputs.source import Source, Waiver

__all__ = [
    "IN_DOUBT",
    "Returns",
    "ReturnsSource",
    "check_totals",
    "nothing_left",
    "read_results",
    "read_returns",
]

IN_DOUBT = "the race is in doubt"
# By the column of the lines that has the votes at stake.
_MODE_COLUMN_DOUBTS: dict[str, tuple[Waiver, tuple[str, str]]] = {
    "shortfall": (
        "sums",
        ("votes is less than the sum of the vote-mode columns.", "Correct one or the other."),
    ),
    "perhaps_apart": (
        "modes",
        (
            "votes was taken for the total, but may hold only election day's votes, which have no column.",
            'If it does, set columns = { election_day = "HEADER" }, and the modes are added up. Or name the '
            'total with columns = { votes = "HEADER" }.',
        ),
    ),
}


@dataclass
class Returns:
    """Checked returns. Text that the files do not give is "", and a year that they do not give is 0.

    Attributes:
        races: By race: state, year, stage, `election` (the stage as the files spell it), office, `standard`
            (the name that the office's spellings share), district, seats, and a `label` for messages.
        runners: By candidate in a race: race, candidate, party, side, position, votes, rank, and the
            votes that were `left_out` as doubtful.
        checks: If the source has `totals`, each race's leaders beside the official results.
    """

    ballots: Ballots
    races: pd.DataFrame
    runners: pd.DataFrame
    checks: pd.DataFrame | None
    source: ReturnsSource
    layouts: set[Layout]
    audit: Audit

    @cached_property
    def votes(self) -> pd.DataFrame:
        """A row for each candidate in each race in each place, so that each vote is in one row.

        The columns are state, county, precinct, level, year, stage, office, district, candidate, party, side,
        votes, source_file and source_row, and the numbers of the `race`, the `runner` and the `place`.
        """
        ballots, runners = self.ballots, self.runners
        cells = np.flatnonzero(ballots.used)
        ballot, runner = ballots.ballot[cells], ballots.runner[cells]
        told = {name: categorical(runners[name], runner) for name in ("candidate", "party", "side")}
        numbers = {"race": ballots.race[ballot], "runner": runner, "place": ballots.place[ballot]}
        columns = self.where_and_when(ballot) | told | {"votes": ballots.votes[cells]}
        return pd.DataFrame(columns | self.origins(cells) | numbers, copy=False)

    @cached_property
    def excluded(self) -> pd.DataFrame:
        """Every other row, with its `votes` and `reason`. A model gives them to its `Audit.record`."""
        return self.ballots.ledger.excluded()

    def where_and_when(self, ballot: Positions) -> dict[str, object]:
        """The columns from state to district, for these ballots."""
        ballots, races = self.ballots, self.races
        race, place = ballots.race[ballot], ballots.place[ballot]
        districts = [*races["district"], *ballots.seat.categories]
        seat = ballots.seat.codes[ballot].astype(np.intp)
        return {
            "state": categorical(races["state"], race),
            "county": categorical(ballots.places.text("county"), place),
            "precinct": categorical(ballots.places.ids, place),
            "level": pd.Categorical.from_codes(ballots.level[ballot], pd.Index(LEVELS), validate=False),
            "year": races["year"].to_numpy()[race],
            "stage": categorical(races["stage"], race),
            "office": categorical(races["office"], race),
            "district": categorical(districts, np.where(seat < 0, race, len(races) + seat)),
        }

    def origins(self, cells: Positions) -> dict[str, object]:
        lines, first = self.ballots.ledger.lines, self.ballots.first[cells]
        return {FILE: lines[FILE].array.take(first), ROW: lines[ROW].to_numpy()[first]}


def read_returns(
    inputs: Inputs, source: ReturnsSource, *, party_primaries: bool = True, by_precinct: bool = True
) -> Returns:
    """Read every office and election of the source, or those that it chooses.

    Args:
        party_primaries: Whether each party holds a race of its own in a primary.
        by_precinct: False for results by district, which keep their unnamed write-ins and have no totals.

    Raises:
        InputError: A file cannot be read, or an important race is in doubt.
    """
    if mapped := source.districts or source.boundaries:
        source = source.model_copy(update={"accept": [*source.accept, *mapped.accept]})
    problems: list[str] = []
    with gathered(problems):
        lines = read_lines(inputs, source, by_precinct)
    with gathered(problems):
        rosters = _rosters(inputs, source)
    with gathered(problems):
        district_map = read_district_map(inputs, source)
    reject_all(problems)

    ledger = _ledger_of(lines)
    places = Places(ledger, lines.whole_ids)
    names = PlaceNames(places, source.is_total, ledger)
    contests = Contests(inputs, source, lines, ledger, places)
    contests.settle_districts(rosters, district_map, names)
    _require_some(ledger)

    rows = np.flatnonzero(ledger.live)
    listed, races = contests.races_of(rows, party_primaries and by_precinct)
    candidates = Candidates(ledger, rows, listed, places.of_line[rows], {} if rosters else source.names)
    candidates.identify(races, rosters, lines)
    unnumbered = (races["district"] == "") & ~races["standard"].isin(STATEWIDE_OFFICES) & lines.by_name
    mixed = unnumbered.to_numpy()[listed] & ~names.precinct[places.of_line[rows]]
    ballots = Ballots(ledger, places, rows, listed, contests.seats_of(rows), *candidates.numbered(), mixed)

    doubts = Doubts(inputs.audit, source, ledger.lines)
    unclear = Overlaps(ballots, contests.stated, lines.layouts, doubts).settle(source.repeats)
    ballots.add_up()
    races = fields.divide(ballots, races, names.precinct, doubts, lines.by_name)
    if "level" in ledger.lines:
        _take_levels(ballots)
    elif by_precinct:
        Subtotals(ballots, names, source.is_total, doubts).settle(fields.broadest_offices(ballots, races))
    else:
        ballots.level[:] = LEVELS.index("district")

    runners = fields.runners_of(ballots)
    races = fields.weighed(races, runners, bool(source.offices))
    if lines.presumed:
        fields.require_one_contest(runners, ledger.lines[FILE].iloc[0], lines.presumed)
    if lines.by_name:
        fields.check_pairs(ballots, races, runners, doubts)
    if rosters:
        fields.check_names(ballots, races, runners, candidates, doubts)
    leads = (runners["rank"].to_numpy() < 2)[ballots.runner]
    _drop_unusable(ballots, leads, unclear, source, doubts)
    race = ballots.race[ballots.ballot]
    ballots.drop(doubts.refused(race, leads, races)[race], IN_DOUBT)
    _require_some(ledger)

    used = ballots.standings()[0]
    runners = runners.assign(votes=used, left_out=runners["votes"] - used)
    checks = None if source.totals is None else check_totals(inputs, source.totals, races, runners)
    return Returns(ballots, races, runners, checks, source, lines.layouts, inputs.audit)


def read_results(inputs: Inputs, source: Source) -> Returns:
    """Results by district, such as MEDSL's House file. A candidate with no name goes by their party."""
    return read_returns(inputs, ReturnsSource.model_validate(source), by_precinct=False)


def deciding(votes: pd.DataFrame) -> pd.DataFrame:
    """The last round of each district's regular election. In 1996, ten in Texas had only a primary."""
    primary, special, runoff = (
        votes["stage"].str.contains(word) for word in ("primary", "special", "runoff")
    )
    precedence = 4 * ~primary + 2 * ~special + runoff
    seat = [votes[key] for key in ("year", "state", "office", "district")]
    return votes[precedence == precedence.groupby(seat).transform("max")]


def check_totals(inputs: Inputs, totals: Source, races: pd.DataFrame, runners: pd.DataFrame) -> pd.DataFrame:
    """The races beside official results, of which only the returns' year and state are read."""
    sole = {key: found[0] for key in ("year", "state") if len(found := races[key].unique().tolist()) == 1}
    keys = {"year": sole.get("year") or None, "state": state_of(sole.get("state", "")) or None}
    official = read_results(inputs, ReturnsSource(**dict(totals), **keys))
    checks = compared(races, runners, official.races, official.runners)
    report_gaps(inputs.audit, official.ballots.ledger.lines[FILE].iloc[0], checks)
    return checks


def _rosters(inputs: Inputs, source: ReturnsSource) -> Rosters | None:
    if source.candidates is None:
        return None
    table = inputs.table(source.candidates, ROSTER_COLUMNS)

    @cache
    def roster(office: str, year: int) -> Roster:
        return roster_of(table, office, year, source.names, needed=bool(source.offices))

    return roster


def _ledger_of(lines: Lines) -> Ledger:
    """Without the lines that are for no candidate. A count that is `withheld` or below 0 is unusable."""
    counts = lines.table["votes"].to_numpy()
    if (negative := counts < 0).any():
        if "results" in lines.layouts:  # There, −1 stands for an unopposed winner's uncounted votes.
            lines.table["votes"] = np.abs(counts)
        else:
            lines.table["votes"], lines.table["withheld"] = (
                np.where(np.isinf(counts), np.nan, counts),
                negative,
            )
    ledger = Ledger(lines.table)
    ledger.set_aside(ledger.matching("office", NOT_AN_OFFICE), "not an office")
    if "results" in lines.layouts:
        _require_names(ledger)
        ledger.set_aside(
            ~ledger.mapped("candidate", lambda name: is_choice(name) or is_scattering(name)),
            "blank or spoilt ballots",
        )
    elif not lines.nameless:
        ledger.set_aside(~ledger.mapped("candidate", is_choice), "not a candidate")
    if negative.any():
        ledger.set_aside(negative & ledger.matching("precinct", ADJUSTMENT), "an adjustment below 0")
    return ledger


def _require_names(ledger: Ledger) -> None:
    unnamed = ledger.codes("candidate") < 0
    if unnamed.all():
        reject(
            ledger.lines.head(1),
            "candidate is empty in every row. Give the names, which join a nominee's party lines and tell "
            "blank ballots from votes.",
        )
    if (orphaned := unnamed & ledger.flagged("fusion_ticket")).any():
        reject(
            ledger.lines[orphaned],
            "this fusion line has no candidate. Name the nominee whose votes these are.",
        )


def _take_levels(ballots: Ballots) -> None:
    """A prepared table says which of its rows are no precincts, and has no totals."""
    ledger = ballots.ledger
    levels = ledger.mapped("level", lambda text: LEVELS.index(text) if text in LEVELS else -bool(text))
    if (levels < 0).any():
        reject(ledger.lines[levels < 0], f"level must be one of {examples(LEVELS, len(LEVELS))}.")
    ballots.level[ballots.ballot] = levels[ballots.first]


def _drop_unusable(
    ballots: Ballots, leads: Mask, unclear: Positions, source: ReturnsSource, doubts: Doubts
) -> None:
    """A leader's unusable count costs its whole ballot, and anyone else's only itself."""
    ledger = ballots.ledger

    def lost_with(cells: Mask) -> Mask:
        return (cells | ballots.of_ballots(cells & leads & ballots.used)) & ballots.used

    if len(unclear := unclear[ballots.used[ballots.cell_of_line[unclear]]] if len(unclear) else unclear):
        cells, first = np.unique(ballots.cell_of_line[unclear], return_index=True)
        repeated = np.isin(np.arange(len(leads)), cells)
        if source.repeats == "refuse":
            shares = ballots.sizes(leads) / np.bincount(ballots.ballot, repeated & leads).clip(min=1)
            doubts.add(
                Doubt(
                    cells,
                    unclear[first],
                    shares[ballots.ballot[cells]],
                    lambda line: ambiguity(ballots, line),
                )
            )
        ballots.drop(lost_with(repeated), "repeated rows")
    if ballots.unknown.any():
        cells = np.flatnonzero(lost := lost_with(ballots.unknown))
        words = (
            "a count in this precinct is suppressed or below 0, so the precinct was left out.",
            "Give the count.",
        )
        doubts.add(
            Doubt(
                cells, ballots.first[cells], ballots.votes[cells].clip(min=0), saying(*words), waiver="gaps"
            )
        )
        ballots.drop(lost, "votes are suppressed or missing")
    ballots.drop(ballots.empty, "votes is empty")
    for column, (waiver, fault) in _MODE_COLUMN_DOUBTS.items():
        if column in ledger.lines:
            stakes = ledger.lines[column].to_numpy()
            at = np.flatnonzero(ledger.live & (stakes > 0))
            if len(at):
                doubts.add(
                    Doubt(ballots.cell_of_line[at], at, stakes[at], saying(*fault), MOST_MISCOUNTED, waiver)
                )


def _require_some(ledger: Ledger) -> None:
    if not ledger.live.any():
        raise InputError(nothing_left(ledger.excluded()))


def nothing_left(excluded: pd.DataFrame) -> str:
    reasons = excluded["reason"].value_counts()
    why = "; ".join(f"{reason} ({counted(rows, 'row')})" for reason, rows in reasons[reasons > 0].items())
    return f"{excluded[FILE].iloc[0]}: no precinct can be used: {why}."
