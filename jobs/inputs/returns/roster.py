"""The candidates' positions, from a plain table, a DIME export or Voteview's members."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import OSA

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, nearest, quoted
from electorate.jobs.inputs.columns import FILE, IMPLAUSIBLE, ROW, Column
from electorate.jobs.inputs.returns.names import Likeness, likeness, parse_name
from electorate.jobs.inputs.returns.vocabulary import (
    AT_LARGE,
    SHORTHAND,
    STATEWIDE_OFFICES,
    district_of,
    office_of,
    party_of,
    state_of,
)

_FIRST_ELECTION = 1788
ROSTER_COLUMNS = (
    Column("candidate", aliases=("name", "candname", "candidate_name", "bioname"), blanks=True),
    Column(
        "position",
        "number",
        aliases=("recipient.cfscore", "cfscore", "nominate_dim1"),
        blanks=True,
        largest=IMPLAUSIBLE,
    ),
    Column("district", required=False, aliases=("congdist", "cd", "district_code"), blanks=True),
    Column("party", required=False, aliases=("party_code",), blanks=True),
    Column("state", required=False, aliases=("state_po", "state_abbrev"), blanks=True),
    Column("office", required=False, aliases=("seat", "chamber"), blanks=True),
    Column("congress", "number", required=False, blanks=True),
    Column("year", "auto", required=False, aliases=("cycle",), blanks=True),
    Column("outcome", required=False, aliases=("gen.elec.stat", "gwinner"), blanks=True),
)


@dataclass(frozen=True)
class Candidate:
    """A row of the table. `position` may be NaN. A `nominee` has a general election result in DIME."""

    name: str
    position: float
    state: str
    district: str
    party: str
    nominee: bool
    place: str


@dataclass(frozen=True)
class Match:
    """The best-fitting candidates. It is `sure` when they are one person, and fit well enough."""

    candidates: tuple[Candidate, ...] = ()
    likeness: Likeness = Likeness.NONE

    @property
    def sure(self) -> Candidate | None:
        return self.candidates[0] if len(self.candidates) == 1 and self.likeness > Likeness.DOUBTFUL else None


class Roster:
    """The candidates for one office in one election."""

    def __init__(
        self, label: str, candidates: list[Candidate], office: str, names: Mapping[str, str]
    ) -> None:
        self.label, self.candidates, self._office = label, candidates, office
        self._names = {listed.strip().casefold(): known.strip() for listed, known in names.items()}
        self._by_word: dict[str, list[Candidate]] = defaultdict(list)
        self._districts: dict[str, set[str]] = defaultdict(set)
        for candidate in candidates:
            name = parse_name(candidate.name)
            for word in {*name.words[1:], *name.surnames}:
                self._by_word[word].append(candidate)
            self._districts[candidate.state].add(candidate.district)
        self._words = list(self._by_word)

    def nominees(self, state: str, district: str, party: str) -> list[Candidate]:
        """Who may have been a party's candidate in a race, for returns that name no one."""
        found = [
            one for one in self.candidates if one.party == party and self._stands_in(one, state, district)
        ]
        found = [one for one in found if one.district == district] or found
        return _distinct([one for one in found if one.nominee] or found)

    def match(self, text: str, state: str, district: str, parties: Collection[str]) -> Match:
        """The candidates in a race whom a name may mean. `parties` are the major lines that it stood on."""
        if (known := self._names.get(text.casefold())) is not None:
            chosen = [one for one in self.candidates if one.name.casefold() == known.casefold()]
            here = [one for one in chosen if self._stands_in(one, state, district)]
            return Match(tuple(_distinct(here or chosen)), Likeness.SAME_WORDS)
        name = parse_name(text)
        words = {word for word in (*name.words, *name.surnames) if len(word) > 1}
        best = self._best(text, words, state, district, parties)
        if best.likeness is Likeness.NONE and name.words:
            close = process.extract(
                name.words[-1], self._words, scorer=OSA.normalized_similarity, score_cutoff=0.75, limit=None
            )
            best = self._best(text, {word for word, _, _ in close} - words, state, district, parties)
        return best

    def _best(self, text: str, words: set[str], state: str, district: str, parties: Collection[str]) -> Match:
        ticket = self._office in ("president", "governor")
        graded: dict[Likeness, list[Candidate]] = defaultdict(list)
        for word in words:
            for one in self._by_word.get(word, ()):
                if self._stands_in(one, state, district):
                    grade = likeness(parse_name(text), parse_name(one.name), ticket)
                    if parties and one.party and one.party not in parties:
                        grade = Likeness.DOUBTFUL if grade >= Likeness.SHORT_FORM else Likeness.NONE
                    graded[grade].append(one)
        grade = max(graded, default=Likeness.NONE)
        if not grade:
            return Match()
        found = [one for one in graded[grade] if one.name.casefold() == text.casefold()] or graded[grade]
        return Match(tuple(_distinct([one for one in found if one.nominee] or found)), grade)

    def _stands_in(self, candidate: Candidate, state: str, district: str) -> bool:
        if state and candidate.state and state != candidate.state and self._office != "president":
            return False
        if not district or candidate.district in ("", district):
            return True
        # A state's only seat is numbered 0 by some and 1 by others.
        return {district} | self._districts[candidate.state] <= {AT_LARGE, "1", ""}


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Without rows that only repeat another."""
    unique = {(one.name.casefold(), repr(one.position), one.state, one.district): one for one in candidates}
    return [unique[key] for key in sorted(unique)]


def roster_of(table: pd.DataFrame, office: str, year: int, names: Mapping[str, str], needed: bool) -> Roster:
    """From a table of ROSTER_COLUMNS, which may also hold other offices and years.

    Args:
        year: The election's, or 0 if it is not known.
        needed: Whether it is an error for the table to have no one for this office and year.
    """
    label = str(table[FILE].iloc[0])
    spelt = set(table["candidate"].dropna().str.casefold())
    for known in names.values():
        if known.strip() and known.strip().casefold() not in spelt:
            raise InputError(
                f"{label}: there is no {quoted(known)}, whom `names` gives.{nearest(known, spelt)}"
            )
    table = table[table["candidate"].notna()]
    if "office" in table:
        seats = table["office"].dropna().unique()
        table = table[
            table["office"].isna() | table["office"].isin([s for s in seats if _is_seat_of(s, office)])
        ]
        if table.empty and needed:
            raise InputError(
                f"{label}: it has no candidates for {quoted(office)}, only {examples(seats, 8)}."
            )
    if year and len(table):
        table = _of_year(table, year)
        if table.empty and needed:
            raise InputError(f"{label}: it has no candidates of {year}. Add them, or drop its year column.")
    texts = table.reindex(columns=["district", "party", "state", "outcome"]).astype("str").fillna("")
    candidates = [
        Candidate(
            name,
            position,
            state_of(state) or state_of(district if len(district) > 2 else ""),
            "" if office in STATEWIDE_OFFICES else district_of(district),
            party_of(party) or parse_name(name).party,
            bool(outcome),
            f"{file}, row {row}",
        )
        for name, position, file, row, district, party, state, outcome in np.column_stack(
            [table[["candidate", "position", FILE, ROW]].to_numpy(object), texts.to_numpy(object)]
        )
    ]
    return Roster(label, candidates, office, names)


def _is_seat_of(seat: str, office: str) -> bool:
    """DIME files the lesser statewide offices, and the courts, under one seat each."""
    name = office_of(seat).name
    if office in (name, SHORTHAND.get(name)):
        return True
    kind = "judicial" if re.search("judge|justice|court", office) else "office"
    return not office_of(office).known and name.startswith(f"state {kind}")


def _of_year(table: pd.DataFrame, year: int) -> pd.DataFrame:
    if "congress" in table:
        # Voteview scores a winner in the next Congress, and a beaten member in the last, on its own map.
        elected = _FIRST_ELECTION + 2 * (table["congress"] - 1)
        table = table.assign(district=table.reindex(columns=["district"])["district"].where(elected == year))
        table = table[elected.between(year - 2, year)].sort_values("congress", kind="stable")
        return table.drop_duplicates(table.columns.intersection(["candidate", "state"]), keep="last")
    if "year" in table and pd.api.types.is_float_dtype(years := table["year"]):
        # DIME files an odd year's election under the next cycle.
        return table[years.isna() | (years == (year if (years == year).any() else year + year % 2))]
    return table
