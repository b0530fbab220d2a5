"""Which election, office and district each line belongs to."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import counted, examples, quoted
from electorate.jobs.inputs.cells import TRUE_TEXT, Mask, Positions
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.crosswalk import with_all_shares
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.doubts import MOST_LOST
from electorate.jobs.inputs.returns.geography import locate
from electorate.jobs.inputs.returns.layouts import Lines
from electorate.jobs.inputs.returns.ledger import Ledger, combinations
from electorate.jobs.inputs.returns.names import parse_name
from electorate.jobs.inputs.returns.places import PlaceNames, Places
from electorate.jobs.inputs.returns.recipe import ReturnsSource
from electorate.jobs.inputs.returns.roster import Roster
from electorate.jobs.inputs.returns.vocabulary import (
    AT_LARGE,
    LEGISLATURES,
    STATEWIDE_OFFICES,
    district_of,
    is_primary,
    office_of,
    party_of,
    stage_of,
    standard_office,
    state_of,
)

# The roster for an office's standard name and a year.
Rosters = Callable[[str, int], Roster]

_HEADING = ("state", "year", "stage", "special", "runoff", "office", "district")


class Contests:
    """A contest is one office in one state and election, over all of its districts.

    Attributes:
        table: state, year, stage, `election` (the stage as the files spell it), `office` (likewise), and
            `standard`, which is the name that an office's spellings share.
        of_line: Each line's row in `table`.
        stated: Each line's district as the files state it, as a code into `names`, or −1.
        district: The same, once it has been filled in. In a statewide race it comes from a map alone.
    """

    def __init__(
        self, inputs: Inputs, source: ReturnsSource, lines: Lines, ledger: Ledger, places: Places
    ) -> None:
        self._inputs, self._source, self._lines = inputs, source, lines
        self._ledger, self._places = ledger, places
        heading, first = combinations(*map(ledger.codes, _HEADING))
        texts = {name: ledger.values(name, first) for name in _HEADING}
        states = {state.upper() for state in texts["state"]} - {""}
        sole_state = min(states) if len(states) == 1 else ""
        years = self._years(texts["year"], first, source.year)
        asked = standard_office(source.offices[0]) if source.offices else ""
        keys, districts = [], []
        for year, (state, _, stage, special, runoff, office, district) in zip(
            years, zip(*texts.values(), strict=True), strict=True
        ):
            found, stated = office_of(office), district_of(district)
            flags = (flag.lower() in TRUE_TEXT for flag in (special, runoff))
            standard = asked or found.name
            keys.append((state.upper() or sole_state, year, stage_of(stage, *flags), standard))
            both = [stated or found.district] if found.known else [found.district, stated]
            district = " ".join(dict.fromkeys(filter(None, both)))
            districts.append("" if district == AT_LARGE and standard not in LEGISLATURES else district)
        numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
        contest, uses = np.array([numbers[key] for key in keys]), np.bincount(heading)
        elections = _commonest([key[1:3] for key in keys], texts["stage"].tolist(), uses)
        offices = _commonest([key[3] for key in keys], list(map(_office_name, texts["office"])), uses)
        self.table = pd.DataFrame(
            [(*key, elections[key[1:3]] or key[2], offices[key[3]]) for key in numbers],
            columns=["state", "year", "stage", "standard", "election", "office"],
        )
        self.of_line: Positions = contest[heading]
        self.names: list[str] = []
        self.stated = self.district = self.coded(districts)[heading]
        self._statewide = self.table["standard"].isin(STATEWIDE_OFFICES).to_numpy()
        self._set_recounts_aside()

    def _years(self, texts: np.ndarray, first: Positions, given: int | None) -> list[int]:
        """A year that nothing states is 0."""
        years = {text: text.removesuffix(".0") for text in set(texts) - {""}}
        for text, year in sorted(years.items()):
            if not (year.isdecimal() and 1700 <= int(year) <= 2200):
                rows = self._ledger.lines.take(np.sort(first[texts == text])[:1])
                reject(
                    rows,
                    f"year is {year if year.isdecimal() else quoted(text)}. Give it in full, such as 2020.",
                )
        unstated = given or (min(years.values()) if len(set(years.values())) == 1 else 0)
        return [int(years.get(text, unstated)) for text in texts]

    def coded(self, districts: "list[str] | np.ndarray | pd.Series[str]") -> Positions:
        self.names += sorted(set(districts) - {"", *self.names})
        numbers = {name: number for number, name in enumerate(self.names)}
        return np.array([numbers.get(name, -1) for name in districts], np.int32)

    def _set_recounts_aside(self) -> None:
        """A recount repeats some of the first count's precincts."""
        table = self.table
        if (again := table["stage"].str.contains("recount")).any():
            counted_before = (
                (~again).groupby([table["state"], table["year"], table["standard"]]).transform("any")
            )
            self._ledger.set_aside((again & counted_before).to_numpy()[self.of_line], "a recount")

    def settle_districts(
        self, rosters: Rosters | None, district_map: pd.DataFrame | None, names: PlaceNames
    ) -> None:
        """Fill in the districts that lines lack, and set aside those that must have one but do not."""
        lines, standard = self._lines, self.table["standard"]
        districted = standard.isin(LEGISLATURES).to_numpy()
        if self._source.offices and not self._statewide[0] and not districted[0]:
            roster = rosters(standard[0], self.table["year"][0]).candidates if rosters else []
            districted = np.full(len(standard), bool(self.names or any(one.district for one in roster)))
            self._statewide = ~districted
        # A prepared table's districts in a statewide race came from a map.
        if self._statewide.any() and ("pairs" not in lines.layouts or district_map is not None):
            self.district = np.where(self._statewide[self.of_line], -1, self.stated)
        if lines.by_name and self._unknown(districted).any():
            self._fill_by_candidate(districted, rosters)
        if district_map is not None:
            self._fill_by_map(district_map, names.precinct)
        if "coded" in lines.layouts and not self._source.offices:
            unmapped = districted & (np.bincount(self.of_line, self.district >= 0, len(districted)) == 0)
            if unmapped.any():
                self._ledger.set_aside(unmapped[self.of_line], "no district")
                self._inputs.audit.warn(
                    f"{examples(self.table['office'][unmapped])} had no districts, and were left out. "
                    "Read each alone, with `office` and `districts`."
                )
        # Elsewhere, lines with no district form races by their candidates.
        needed = (standard == "us house").to_numpy() & lines.by_name | ("coded" in lines.layouts)
        needed &= ~self._statewide & (np.bincount(self.of_line, self.district >= 0, len(needed)) > 0)
        if needed.any() and (unknown := self._unknown(needed)).any():
            self._ledger.set_aside(unknown & names.total[self._places.of_line], "a total row")
            self._lose(unknown, needed, "no district", "Fill it in, or give `districts`.")

    def races_of(self, rows: Positions, party_primaries: bool) -> tuple[Positions, pd.DataFrame]:
        """The race of each of the `rows` as the files list it, and a table of those races."""
        ledger, contest = self._ledger, self.of_line[rows]
        district = np.where(self._statewide[contest], -1, self.district[rows])
        keys = [contest, district, ledger.codes("pair")[rows]]
        if party_primaries and (partisan := np.array(list(map(is_primary, self.table["stage"])))).any():
            party = np.unique(party_names(ledger), return_inverse=True)[1][ledger.codes("party")[rows]]
            keys.append(party * partisan[contest])
        if "results" in self._lines.layouts:
            keys.append(self._places.of_line[rows])
        listed, first = combinations(*keys)
        races = self.table.take(contest[first]).reset_index(names="contest")
        return listed, races.assign(district=np.array([*self.names, ""], object)[district[first]])

    def seats_of(self, rows: Positions) -> "pd.Categorical[str]":
        """The district in which each of the `rows` counts, if its race is statewide and has a map."""
        codes = np.where(self._statewide[self.of_line[rows]], self.district[rows], -1)
        return pd.Categorical.from_codes(codes, pd.Index(self.names, dtype="str"), validate=False)

    def _unknown(self, contests: Mask) -> Mask:
        return np.asarray((self.district < 0) & self._ledger.live & contests[self.of_line])

    def _fill_by_candidate(self, districted: Mask, rosters: Rosters | None) -> None:
        """A candidate's district is that of their other lines, of the roster, or of all their precincts."""
        ledger = self._ledger
        lacking = np.bincount(self.of_line, self._unknown(districted), len(self.table)) > 0
        rows = np.flatnonzero(lacking[self.of_line] & ledger.live)
        contest, district = self.of_line[rows], self.district[rows]
        person, first = combinations(contest, ledger.codes("candidate")[rows])
        known = _agreed(person, district, district >= 0)
        district = np.where(district < 0, known[person], district)
        if rosters:
            names, found = ledger.values("candidate", rows[first]), [""] * len(first)
            for at in np.unique(person[district < 0]):
                state, year, _, office = self.table.iloc[contest[first[at]], :4]
                match = rosters(office, year).match(
                    names[at], state_of(state), "", {parse_name(names[at]).party} - {""}
                )
                found[at] = match.sure.district if match.sure else ""
            district = np.where(district < 0, self.coded(found)[person], district)
        # Some files give every district's candidates a 0 in every precinct, which shows nothing.
        voted, ballot = ledger.votes[rows] != 0, combinations(contest, self._places.of_line[rows])[0]
        local = _agreed(ballot, district, voted & (district >= 0))[ballot]
        stranger = np.bincount(person, voted & (local < 0))[person] > 0
        district = np.where((district < 0) & ~stranger, local, district)
        self.district = self.district.copy()
        self.district[rows] = district

    def _fill_by_map(self, district_map: pd.DataFrame, mappable: Mask) -> None:
        """Share out a split precinct's line, unless it is for one district's candidate.

        Args:
            mappable: The places that are precincts, and so must be on the map.
        """
        inputs, source, ledger, places = self._inputs, self._source, self._ledger, self._places
        statewide = bool(self._statewide[0])
        divisible = statewide or self._lines.nameless
        unknown = (self.district < 0) & ledger.live & mappable[places.of_line]
        if not unknown.any():
            inputs.audit.warn(
                "Every line of the returns has its district, so the map of districts was not needed."
            )
            return
        needed = np.bincount(places.of_line[unknown], minlength=len(places)) > 0
        located = locate(inputs, source, district_map, places, needed)
        place = located["place"].to_numpy()
        parts = np.bincount(place, minlength=len(places))
        if statewide:
            named = located.assign(precinct=places.ids.to_numpy()[place])
            located = with_all_shares(inputs, source, district_map[FILE].iloc[0], named, "precinct")
        shares = located["share"]
        usable = (parts[place] == 1) | (shares.notna().to_numpy() & divisible)
        unusable = np.bincount(place[~usable], minlength=len(places)) > 0
        split, every = unknown & unusable[places.of_line], np.ones(len(self.table), bool)
        self._lose(split, every, "split between districts", "Add shares to the map.")
        if (divided := (parts > 1) & ~unusable).any():
            inputs.audit.warn(
                f"The votes of {counted(int(divided.sum()), 'split precinct')} "
                f"({examples(places.ids[divided])}) were shared out between districts."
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
        places.of_line, self.of_line, self.stated = (
            places.of_line[rows],
            self.of_line[rows],
            self.stated[rows],
        )
        mapped = np.append(self.coded(located["district"]), -1)[part]
        self.district = np.where(part < 0, self.district[rows], mapped)

    def _lose(self, rows: Mask, contests: Mask, reason: str, remedy: str) -> None:
        """These lines are in no race, so they are weighed against all of their `contests`."""
        ledger = self._ledger
        rows = rows & ledger.live
        lost, whole = (
            np.nansum(ledger.votes[lines]) for lines in (rows, ledger.live & contests[self.of_line])
        )
        ledger.set_aside(rows, reason)
        if lost > MOST_LOST * whole:
            problem = f"{lost / whole:.1%} of the office's votes would be lost: {reason}."
            self._inputs.audit.refuse_unless_accepted(
                self._source, "gaps", about(ledger.lines[rows], problem), remedy
            )


def party_names(ledger: Ledger) -> list[str]:
    """For each of the ledger's texts of a party, the commonest of those that mean the same."""
    texts = ledger.texts("party").to_pylist()
    keys = [(("/" not in text and party_of(text)) or text).casefold() for text in texts]
    uses = np.roll(np.bincount(ledger.codes("party") + 1, minlength=len(texts)), -1)
    chosen = {key: text for _, text, key in sorted(zip(uses.tolist(), texts, keys, strict=True))}
    return [chosen[key] for key in keys]


def _agreed(group: Positions, district: Positions, among: Mask) -> Positions:
    """The one district that each group's lines have, or −1."""
    first = combinations(group[among], district[among])[1]
    owner, code = group[among][first], district[among][first]
    only = np.full(int(group.max()) + 1, -1, np.int32)
    only[owner] = code
    only[np.bincount(owner, minlength=len(only)) > 1] = -1
    return only


def _office_name(text: str) -> str:
    """An office's text, without any district in it."""
    office = office_of(text)
    if not office.district:
        return text
    return LEGISLATURES.get(office.name) or (office.name.upper() if text.isupper() else office.name.title())


def _commonest(keys: Sequence[Hashable], spellings: list[str], uses: Positions) -> dict[Hashable, str]:
    counts: dict[tuple[Hashable, str], int] = {}
    for pair, count in zip(zip(keys, spellings, strict=True), uses.tolist(), strict=True):
        counts[pair] = counts.get(pair, 0) + count
    return dict(sorted(sorted(counts, key=lambda pair: pair[1], reverse=True), key=counts.__getitem__))
