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
from electorate.jobs.inputs.returns.doubts import MOST_MISCOUNTED, Doubt, Doubts
from electorate.jobs.inputs.returns.geography import read_district_map
from electorate.jobs.inputs.returns.layouts import Layout, Lines, presumption, read_lines
from electorate.jobs.inputs.returns.ledger import Ledger, categorical
from electorate.jobs.inputs.returns.official import compared, report_gaps
from electorate.jobs.inputs.returns.overlaps import Overlaps, ambiguity
from electorate.jobs.inputs.returns.places import Places
from electorate.jobs.inputs.returns.races import Contests, Rosters
from electorate.jobs.inputs.returns.recipe import ReturnsSource
from electorate.jobs.inputs.returns.roster import ROSTER_COLUMNS, Roster, roster_of
from electorate.jobs.inputs.returns.subtotals import PlaceNames, Subtotals
from electorate.jobs.inputs.returns.vocabulary import (
    ADJUSTMENT,
    NOT_AN_OFFICE,
    is_choice,
    is_scattering,
    state_of,
)
from electorate.jobs.inputs.source import Source

__all__ = ["Returns", "ReturnsSource", "read_results", "read_returns"]

# The reasons for which a line's votes are in no other line.
SUPPRESSED, EMPTY, REPEATED, IN_DOUBT = (
    "votes are suppressed or missing",
    "votes is empty",
    "repeated rows",
    "the race is in doubt",
)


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
        districts = [*races["district"], *ballots.seat_names]
        seat = ballots.seat[ballot]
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

    ledger, withheld = _ledger_of(lines, by_precinct)
    places = Places(ledger, lines.whole_ids)
    names = PlaceNames(places, source.is_total)
    contests = Contests(ledger, source)
    contests.set_recounts_aside()
    statewide = contests.settle_districts(places, source, rosters, lines.nameless or not by_precinct)
    if district_map is not None:
        ledger.lines["withheld"] = withheld
        contests.fill_by_map(
            inputs, source, district_map, places, names.precinct, statewide[0], statewide[0] or lines.nameless
        )
        withheld = ledger.lines.pop("withheld").to_numpy()
    if "pairs" in lines.layouts:
        contests.district = contests.stated if district_map is None else contests.district
    elif by_precinct:
        whole = ~statewide & (lines.nameless | (contests.table["standard"] == "us house").to_numpy())
        contests.set_unplaced_aside(inputs, source, whole, names.total[places.of_line])

    rows = np.flatnonzero(ledger.live)
    _require_some(ledger)
    listed, races = fields.listed_races(
        ledger, contests, statewide, rows, places, party_primaries, by_precinct
    )
    candidates = Candidates(ledger, rows, listed, places.of_line[rows], {} if rosters else source.names)
    if rosters:
        by_party = "coded" in lines.layouts or "candidate" not in ledger.lines
        (candidates.place_by_party if by_party else candidates.place_by_name)(races, rosters)
    if not lines.nameless:
        candidates.join_spellings(races["standard"].tolist())
    seat = np.where(statewide[contests.of_line[rows]], contests.district[rows], -1) if contests.names else -1
    ballots = Ballots(
        ledger,
        places,
        rows,
        listed,
        np.broadcast_to(seat, rows.shape),
        *candidates.numbered(),
        contests.names,
    )

    doubts = Doubts(inputs.audit, source, ledger.lines)
    unclear = Overlaps(ballots, contests.stated, lines.layouts, doubts).settle(source.repeats)
    ballots.add_up(withheld)
    races = fields.divide(ballots, races, doubts, by_precinct and not lines.nameless)
    if "level" in ledger.lines:
        _take_levels(ballots)
    elif by_precinct:
        Subtotals(ballots, names, source.is_total, doubts).settle(fields.broadest_offices(ballots, races))
    else:
        ballots.level[:] = LEVELS.index("district")

    runners = fields.runners_of(ballots)
    races = fields.weighed(races, runners, bool(source.offices))
    if not lines.nameless and by_precinct:
        fields.check_pairs(ballots, races, runners, doubts)
    if rosters:
        fields.check_names(ballots, races, runners, candidates, doubts)
    if lines.presumed and (mingled := fields.mingled(runners)):
        raise InputError(
            f"{ledger.lines[FILE].iloc[0]}: this is ambiguous. {examples(mingled)} may stand in another "
            f"contest than those with the most votes. {presumption(lines.presumed)}"
        )
    leads = (runners["rank"].to_numpy() < 2)[ballots.runner]
    _drop_unusable(ballots, leads, unclear, source, doubts)
    refused = doubts.refused(ballots.race[ballots.ballot], leads, races)
    ballots.drop(refused[ballots.race][ballots.ballot], IN_DOUBT)
    _require_some(ledger)
    counted_votes = ballots.standings()[0]
    runners = runners.assign(votes=counted_votes, left_out=runners["votes"] - counted_votes)
    checks = None if source.totals is None else _checked(inputs, source.totals, races, runners)
    return Returns(ballots, races, runners, checks, source, lines.layouts, inputs.audit)


def read_results(inputs: Inputs, source: Source) -> Returns:
    """Results by district, such as MEDSL's House file. A candidate with no name goes by their party."""
    return read_returns(inputs, ReturnsSource.model_validate(source), by_precinct=False)


def _checked(inputs: Inputs, totals: Source, races: pd.DataFrame, runners: pd.DataFrame) -> pd.DataFrame:
    """Official files cover many years and states, of which only the returns' are read."""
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


def _ledger_of(lines: Lines, by_precinct: bool) -> tuple[Ledger, Mask]:
    """The ledger without the lines that are for no candidate, and the lines whose count is withheld."""
    counts = lines.table["votes"].to_numpy()
    withheld, negative = np.isinf(counts), counts < 0
    if negative.any():
        # In results, −1 stands for an unopposed winner's votes, which were never counted.
        lines.table["votes"] = np.where(withheld, np.nan, counts) if by_precinct else np.abs(counts)
    ledger = Ledger(lines.table)
    ledger.set_aside(ledger.matching("office", NOT_AN_OFFICE), "not an office")
    if not by_precinct:
        _require_names(ledger)
        ledger.set_aside(
            ~ledger.mapped("candidate", lambda name: is_choice(name) or is_scattering(name)),
            "blank or spoilt ballots",
        )
    elif not lines.nameless:
        ledger.set_aside(~ledger.mapped("candidate", is_choice), "not a candidate")
    ledger.set_aside(ledger.matching("precinct", ADJUSTMENT), "not a precinct")
    return ledger, withheld | (negative & by_precinct)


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
        ballots.drop(lost_with(repeated), REPEATED)
    if ballots.unknown.any():
        cells = np.flatnonzero(lost := lost_with(ballots.unknown))
        words = (
            "a count in this precinct is suppressed or below 0, so the precinct was left out.",
            "Give the count.",
        )
        doubts.add(
            Doubt(
                cells, ballots.first[cells], ballots.votes[cells].clip(min=0), lambda _: words, waiver="gaps"
            )
        )
        ballots.drop(lost, SUPPRESSED)
    ballots.drop(ballots.empty, EMPTY)
    if "shortfall" in ledger.lines:
        short = np.flatnonzero(ledger.live & (ledger.lines["shortfall"].to_numpy() > 0))
        gaps = ledger.lines["shortfall"].to_numpy()[short]
        fault = "votes is less than the sum of the vote-mode columns.", "Correct one or the other."
        doubts.add(Doubt(ballots.cell_of_line[short], short, gaps, lambda _: fault, MOST_MISCOUNTED, "sums"))


def _require_some(ledger: Ledger) -> None:
    if not ledger.live.any():
        raise InputError(nothing_left(ledger.excluded()))


def nothing_left(excluded: pd.DataFrame) -> str:
    reasons = excluded["reason"].value_counts()
    why = "; ".join(f"{reason} ({counted(rows, 'row')})" for reason, rows in reasons[reasons > 0].items())
    return f"{excluded[FILE].iloc[0]}: no precinct can be used: {why}."
