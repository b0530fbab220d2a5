"""Who stood in each race: the spellings of one person's name, their party, and their position."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.cells import TRUE_TEXT, Positions
from electorate.jobs.inputs.returns.layouts import Lines
from electorate.jobs.inputs.returns.ledger import Ledger, combinations
from electorate.jobs.inputs.returns.names import Likeness, last_word, likeness, parse_name
from electorate.jobs.inputs.returns.races import Rosters, party_names
from electorate.jobs.inputs.returns.roster import Match, Roster
from electorate.jobs.inputs.returns.vocabulary import (
    LEGISLATURES,
    MAIN_OFFICES,
    MAJOR,
    TOTAL,
    party_of,
    state_of,
    words_of,
)

SIDES = dict(zip(MAJOR, ("left", "right"), strict=True))
_RIVALS = 3
_TAGGED = re.compile(r"\(|\b(dem|rep|gop|dfl)", re.I)


@dataclass(eq=False, slots=True)
class Person:
    """A candidate, or one spelling of their name.

    Attributes:
        race: The number of the race as the files list it.
        line: The first of their lines in the ledger.
        parties: The votes on each party's line.
        spellings: Those that were joined to this one, which has the most votes.
    """

    name: str
    race: int
    line: int
    votes: float = 0.0
    parties: dict[str, float] = field(default_factory=dict)
    tickets: list[int] = field(default_factory=list)
    spellings: list["Person"] = field(default_factory=list)
    write_in: bool = True
    match: Match = Match()  # noqa: RUF009

    @property
    def major(self) -> str:
        """The major party on whose line they had the most votes, or else that of their tag or roster row."""
        lines = [(votes, major) for party, votes in self.parties.items() if (major := party_of(party))]
        if lines:
            return max(lines)[1]
        tags = (parse_name(one.name).party for one in (self, *self.spellings) if _TAGGED.search(one.name))
        return next(filter(None, tags), self.match.sure.party if self.match.sure else "")

    def absorb(self, other: "Person") -> None:
        self.votes += other.votes
        self.tickets += other.tickets
        self.spellings += [other, *other.spellings]
        self.write_in &= other.write_in
        self.match = self.match if self.match.sure or not other.match.sure else other.match
        for party, votes in other.parties.items():
            self.parties[party] = self.parties.get(party, 0) + votes


class Candidates:
    """The people of the races as the files list them.

    Attributes:
        people: In the order of their races and names.
        of_row: The person of each of the `rows`.
    """

    def __init__(
        self, ledger: Ledger, rows: Positions, race: Positions, place: Positions, names: dict[str, str]
    ) -> None:
        self._place = place
        columns = ("candidate", "party", "writein")
        self._ticket, first = combinations(race, *(ledger.codes(name)[rows] for name in columns))
        self._places_of: dict[int, set[int]] = {}
        votes = np.bincount(self._ticket, np.nan_to_num(ledger.votes[rows]))
        parties = np.array(party_names(ledger), object)[ledger.codes("party")[rows[first]]]
        renamed = {name.strip().casefold(): known for name, known in names.items() if known}
        found: dict[tuple[int, str], Person] = {}
        texts = (ledger.values(name, rows[first]).tolist() for name in ("candidate", "writein"))
        tickets = zip(
            race[first].tolist(), rows[first].tolist(), votes.tolist(), parties, *texts, strict=True
        )
        for ticket, (number, line, count, party, name, write_in) in enumerate(tickets):
            name = renamed.get(name.casefold(), name) or party or "Write-ins"
            if (person := found.get((number, name))) is None:
                person = found[number, name] = Person(name, number, line)
            person.votes += count
            person.tickets.append(ticket)
            person.write_in &= write_in.lower() in TRUE_TEXT
            if party:
                person.parties[party] = person.parties.get(party, 0) + count
        self._fields: dict[int, list[Person]] = defaultdict(list)
        for person in sorted(found.values(), key=lambda one: (one.race, -one.votes, one.name)):
            self._fields[person.race].append(person)

    def numbered(self) -> tuple[Positions, list[Person]]:
        """Each row's person, and the people in the order of their races and names."""
        people = [one for rivals in self._fields.values() for one in sorted(rivals, key=lambda one: one.name)]
        number = np.empty(int(self._ticket.max()) + 1, np.int32)
        number[[ticket for one in people for ticket in one.tickets]] = [
            at for at, one in enumerate(people) for _ in one.tickets
        ]
        return number[self._ticket], people

    def identify(self, races: pd.DataFrame, rosters: Rosters | None, lines: Lines) -> None:
        """Find each in the roster, and join the spellings of one person."""
        if rosters and ("coded" in lines.layouts or "candidate" not in lines.table):
            self._place_by_party(races, rosters)
        elif rosters:
            self._place_by_name(races, rosters)
        if not lines.nameless:
            self._join_spellings(races["standard"].tolist())

    def _place_by_name(self, races: pd.DataFrame, rosters: Rosters) -> None:
        """Spellings that mean one row of the roster are one person."""
        for number, roster, state, district in self._with_rosters(races, rosters):
            people: dict[object, Person] = {}
            for one in self._fields[number]:
                lines = {party_of(party) for party in one.parties} | {parse_name(one.name).party}
                one.match = roster.match(one.name, state, district, lines - {""})
                if (same := people.setdefault(one.match.sure or one, one)) is not one:
                    same.absorb(one)
            self._fields[number] = list(people.values())

    def _place_by_party(self, races: pd.DataFrame, rosters: Rosters) -> None:
        """For returns that give a party and, at most, the first letters of a surname."""
        for number, roster, state, district in self._with_rosters(races, rosters):
            nominees = {party: roster.nominees(state, district, party) for party in MAJOR}
            fewer, more = sorted(MAJOR, key=lambda party: len(nominees[party]))
            rivals = self._fields[number]
            parties = [one.major for one in rivals]
            for one, party in zip(rivals, parties, strict=True):
                found = nominees.get(party, [])
                start = one.name.lower()
                called = [
                    known
                    for known in found
                    if any(w.startswith(start) for w in parse_name(known.name).surnames)
                ]
                one.match = Match(tuple(called or found * (parties.count(party) == 1)), Likeness.SAME_WORDS)
                if district and not nominees[fewer] and len(nominees[more]) > 1:
                    one.parties, one.match = {more: one.votes}, Match()
                if one.match.sure:
                    one.name = one.match.sure.name

    def _with_rosters(self, races: pd.DataFrame, rosters: Rosters) -> Iterator[tuple[int, Roster, str, str]]:
        for number, office, year, state, district in races[
            ["standard", "year", "state", "district"]
        ].itertuples():
            if (roster := rosters(office, year)).candidates:
                yield number, roster, state_of(state), district

    def _join_spellings(self, offices: list[str]) -> None:
        """Counties write a name their own way, and some put the party or "Total" after it."""
        suspects = {
            number: found
            for number, rivals in self._fields.items()
            if len(rivals) > 1
            and (found := _similar(rivals, offices[number] in (*MAIN_OFFICES, *LEGISLATURES)))
        }
        compared = [one for pairs in suspects.values() for pair in pairs for one in pair]
        self._gather_places(compared + [one for number in suspects for one in self._fields[number][:_RIVALS]])
        for number, pairs in suspects.items():
            joined: dict[Person, Person] = {}
            for lesser, greater in pairs:
                whole = joined.get(greater, greater)
                if lesser not in joined and self._are_one(lesser, greater, whole, offices[number]):
                    whole.absorb(lesser)
                    joined[lesser] = whole
            self._fields[number] = [one for one in self._fields[number] if one not in joined]

    def _gather_places(self, people: list[Person]) -> None:
        if wanted := {ticket for one in people for ticket in one.tickets} - self._places_of.keys():
            chosen = np.zeros(int(self._ticket.max()) + 1, bool)
            chosen[list(wanted)] = True
            rows = np.flatnonzero(chosen[self._ticket])
            rows = rows[self._ticket[rows].argsort(kind="stable")]
            tickets, starts = np.unique(self._ticket[rows], return_index=True)
            for ticket, places in zip(tickets.tolist(), np.split(self._place[rows], starts[1:]), strict=True):
                self._places_of[ticket] = set(places.tolist())

    def _meet(self, one: Person, other: Person) -> bool:
        """Whether they are on one ballot anywhere."""
        self._gather_places([one, other])
        places = self._places_of
        return not all(
            places[ours].isdisjoint(places[theirs]) for ours in one.tickets for theirs in other.tickets
        )

    def _are_one(self, lesser: Person, greater: Person, whole: Person, office: str) -> bool:
        """`whole` is the person of whom `greater` is a spelling."""
        if words_of(lesser.name) == words_of(greater.name):
            return True
        if lesser.match.sure and whole.match.sure:
            return False
        one, other = parse_name(lesser.name), parse_name(greater.name)
        ticket = office in ("president", "governor")
        grade = max(likeness(one, other, ticket), likeness(other, one, ticket))
        if len(one.words) > 1 and one.words[:1] == other.words[:1] and one.words[-1][0] == other.words[-1][0]:
            grade = max(grade, Likeness.DOUBTFUL)
        majors = {lesser.major, whole.major}
        opposed = len(majors - {""}) > 1
        if grade and self._meet(lesser, whole):
            fusion = one.party or other.party or lesser.parties.keys() != greater.parties.keys()
            total = re.search(TOTAL, f"{lesser.name} {greater.name}", re.I)
            alike = grade is Likeness.SAME_WORDS or (grade is Likeness.SAME_NAMES and not opposed)
            return alike and one.generation == other.generation and bool(fusion or total)
        nominee = len(majors) == 1 and "" not in majors
        if opposed or grade < (Likeness.DOUBTFUL if nominee else Likeness.SURNAME_ONLY):
            return False
        # Many counties elect a sheriff, so a loose likeness needs an opponent in common.
        return (
            office in MAIN_OFFICES
            or grade >= (Likeness.SHORT_FORM if nominee else Likeness.SAME_NAMES)
            or any(
                self._meet(rival, lesser) and self._meet(rival, whole)
                for rival in self._fields[whole.race][:_RIVALS]
            )
        )

    def doubtful_matches(self, rivals: list[Person], district: str) -> Iterator[tuple[Person, str, str]]:
        """Each doubt that touches one of the first two of a race's `rivals`, with its remedy."""
        placed = {one.match.sure: one for one in rivals[:2] if one.match.sure}
        for rank, one in enumerate(rivals if len(rivals) > 1 else []):
            open_to = [
                known
                for known in (() if one.match.sure else one.match.candidates)
                if (self._may_be(one, placed[known]) if known in placed else rank < 2)
            ]
            if open_to and one.name in MAJOR:
                remedy = "Keep only this office's candidates or, if it has districts, give `districts`."
                problem = f"the {one.name} votes could be for {examples(known.name for known in open_to)}"
                if all(rival.votes for rival in rivals[:2]):
                    yield (
                        one,
                        f"{problem} ({open_to[0].place}).",
                        "Keep one, with `where` or the year." if district else remedy,
                    )
            elif open_to:
                options = " or ".join(f"{quoted(known.name)} ({known.place})" for known in open_to[:3])
                given = json.dumps(one.name, ensure_ascii=False)
                remedy = f'Settle it with names = {{ {given} = "NAME" }} (--name), where "" means no one.'
                if len({known.name for known in open_to}) < len(open_to):
                    remedy = "Give the year, or keep one of those rows with `where`."
                yield one, f"{quoted(one.name)} may be {options}.", remedy

    def _may_be(self, one: Person, other: Person) -> bool:
        """Two names on one ballot are two people, unless one only adds to the other, like "Ann Lee WFP"."""
        words, start = parse_name(one.name).words, parse_name(other.name).words
        return words[: len(start)] == start or not self._meet(one, other)


def _similar(rivals: list[Person], by_party: bool) -> list[tuple[Person, Person]]:
    """Pairs of a spelling and an earlier one that are worth comparing, since few are."""
    by_word: dict[str, list[Person]] = defaultdict(list)
    by_last: dict[str, list[Person]] = defaultdict(list)
    pairs = []
    for one in rivals:
        if one.write_in and 100 * one.votes < rivals[0].votes:
            continue
        words = words_of(one.name)
        marks = [last_word(words), *([one.major] if by_party and one.major else [])]
        earlier = [other for mark in marks for other in by_word.get(mark, ())]
        earlier += [other for word in words for other in by_last.get(word, ())]
        pairs += [(one, other) for other in dict.fromkeys(earlier)]
        by_last[marks[0]].append(one)
        for word in {*words, *marks}:
            by_word[word].append(one)
    return pairs
