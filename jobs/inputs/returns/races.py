"""Which race each line belongs to, and which district its votes are counted in."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import counted, examples
from electorate.jobs.inputs.cells import FALSE_TEXT, Mask, Positions
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.geography import locate
from electorate.jobs.inputs.returns.layouts import Returns
from electorate.jobs.inputs.returns.ledger import Ledger, combinations
from electorate.jobs.inputs.returns.names import parse_name
from electorate.jobs.inputs.returns.places import Places
from electorate.jobs.inputs.returns.roster import Roster
from electorate.jobs.inputs.returns.vocabulary import STATEWIDE_OFFICES, district_of, office_of, state_of
from electorate.jobs.inputs.source import Source


def keep_one_election(ledger: Ledger) -> int | None:
    """Set aside primaries and special elections that stand beside a general one. Gives the stated year."""
    years = sorted(filter(None, ledger.values("year", combinations(ledger.codes("year"))[1])))
    if len(years) > 1:
        raise InputError(
            f"{ledger.lines[FILE].iloc[0]}: it has that office in {examples(years, 12)}. Give the year."
        )
    for column, pattern, reason in (
        ("stage", r"^(g|gen|general.*|)$", "not the general election"),
        ("special", f"^({'|'.join(FALSE_TEXT)}|)$", "a special election"),
    ):
        if column in ledger.lines and not (regular := ledger.matching(column, pattern)).all():
            race, first = combinations(*map(ledger.codes, ("state", "office", "district")))
            held_regularly = np.bincount(race[regular & ledger.live], minlength=len(first)) > 0
            ledger.set_aside(~regular & held_regularly[race], reason)
    return int(years[0]) if years and years[0].isdecimal() and len(years[0]) == 4 else None


def assign_races(
    inputs: Inputs,
    source: Source,
    district_map: pd.DataFrame | None,
    returns: Returns,
    ledger: Ledger,
    places: Places,
    roster: Roster,
) -> None:
    """Add `race` and `seat`, the district that a line counts in. They differ in a statewide race."""
    stated, first = combinations(ledger.codes("district"), ledger.codes("office"))
    texts = zip(ledger.values("district", first), ledger.values("office", first), strict=True)
    seats = _Seats(
        np.array([district_of(text) or office_of(office).district for text, office in texts]), stated
    )
    statewide = returns.office in STATEWIDE_OFFICES or not (
        office_of(returns.office).known or seats.names or any(one.district for one in roster.candidates)
    )
    if statewide:
        seats = _Seats(np.array([""]), np.zeros(len(stated), int))
    elif not returns.wide and seats.unknown(ledger).any():
        _fill_by_candidate(ledger, seats, roster)
        _fill_by_precinct(ledger, seats, places)

    if district_map is not None and seats.unknown(ledger).any():
        _fill_by_map(
            inputs,
            source,
            district_map,
            ledger,
            seats,
            places,
            statewide,
            divisible=statewide or returns.wide,
        )
    elif district_map is not None:
        inputs.audit.warn(
            "Every line of the returns has its district, so the map of districts was not needed."
        )
    if seats.names and not statewide:
        ledger.set_aside(seats.unknown(ledger), "no district")
    ledger.lines["seat"] = pd.Categorical.from_codes(seats.codes, pd.Index(seats.names, dtype="str"))
    if not statewide:
        ledger.lines["race"] = ledger.lines["seat"]


class _Seats:
    """Each line's district as a code into `names`, or −1."""

    def __init__(self, districts: np.ndarray, of_line: Positions) -> None:
        self.names: list[str] = []
        self.codes = self.coded(districts)[of_line]

    def coded(self, districts: "np.ndarray | pd.Series[str]") -> Positions:
        self.names += sorted(set(map(str, districts)) - {"", *self.names})
        return (
            pd.Index(self.names, dtype="str").get_indexer(pd.Index(districts, dtype="str")).astype(np.int32)
        )

    def unknown(self, ledger: Ledger) -> Mask:
        return np.asarray((self.codes < 0) & ledger.live)

    def fill(self, codes: Positions) -> None:
        self.codes = np.where(self.codes < 0, codes, self.codes)

    def agreed(self, groups: Positions, among: Mask) -> Positions:
        """For each line, the one district that the lines of its group have, or −1."""
        known = among & (self.codes >= 0)
        first = combinations(groups[known], self.codes[known])[1]
        group, code = groups[known][first], self.codes[known][first]
        only = np.full(int(groups.max()) + 1, -1, np.int32)
        only[group] = code
        only[np.bincount(group, minlength=len(only)) > 1] = -1
        return only[groups]


def _fill_by_candidate(ledger: Ledger, seats: _Seats, roster: Roster) -> None:
    """A candidate's district is known from their other lines, or else from the roster."""
    person, first = combinations(ledger.codes("state"), ledger.codes("candidate"))
    seats.fill(seats.agreed(person, ledger.live))
    lacking = np.bincount(person[seats.unknown(ledger)], minlength=len(first)) > 0
    districts = np.full(len(first), "", object)
    names, states = ledger.values("candidate", first), ledger.values("state", first)
    for at in np.flatnonzero(lacking):
        parties = {parse_name(names[at]).party} - {""}
        if known := roster.match(names[at], state_of(states[at]), "", parties).sure:
            districts[at] = known.district
    seats.fill(seats.coded(districts)[person])


def _fill_by_precinct(ledger: Ledger, seats: _Seats, places: Places) -> None:
    """Anyone else stands where the precinct's other candidates do."""
    # Some files give every district's candidates a 0 in every precinct, which shows nothing.
    for among in (ledger.live & (ledger.votes != 0), ledger.live):
        seats.fill(seats.agreed(places.of_line, among))


def _fill_by_map(
    inputs: Inputs,
    source: Source,
    district_map: pd.DataFrame,
    ledger: Ledger,
    seats: _Seats,
    places: Places,
    statewide: bool,
    divisible: bool,
) -> None:
    """A split precinct's line is `divisible` between districts unless it is for one district's candidate."""
    unknown = seats.unknown(ledger)
    located = locate(
        inputs, source, district_map, places, np.bincount(places.of_line[unknown], minlength=len(places)) > 0
    )
    place = located["place"].to_numpy()
    parts = np.bincount(place, minlength=len(places))
    if statewide and len(unshared := places.ids.iloc[place[located["share"].isna()]].unique()):
        problem = (
            f"{district_map[FILE].iloc[0]}: it splits {counted(len(unshared), 'precinct')} "
            f"({examples(unshared)}) between districts, but does not say in what shares."
        )
        inputs.audit.refuse_unless_accepted(
            source, "gaps", problem, "Add a share column, or the split is even."
        )
    shares = located["share"].fillna(pd.Series(1 / parts[place])) if statewide else located["share"]
    usable = (parts[place] == 1) | (shares.notna().to_numpy() & divisible)
    unusable = np.bincount(place[~usable], minlength=len(places)) > 0
    ledger.set_aside(unknown & unusable[places.of_line], "split between districts")
    if (divided := (parts > 1) & ~unusable).any():
        inputs.audit.warn(
            f"The votes of {counted(int(divided.sum()), 'split precinct')} ({examples(places.ids[divided])}) "
            "were shared out between districts."
        )

    found = np.where(unknown & ~unusable[places.of_line], parts[places.of_line], 0)
    copies = np.maximum(found, 1)
    rows = np.repeat(np.arange(len(found)), copies)
    part = (
        (np.cumsum(parts) - parts)[places.of_line[rows]]
        + np.arange(len(rows))
        - (np.cumsum(copies) - copies)[rows]
    )
    part[found[rows] == 0] = -1
    ledger.divide(rows, np.append(shares, 1.0)[part])
    places.of_line, seats.codes = places.of_line[rows], seats.codes[rows]
    seats.fill(np.append(seats.coded(located["district"]), -1)[part])
