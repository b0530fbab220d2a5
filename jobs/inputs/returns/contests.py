"""Each race's two leading candidates and their positions, or the reason why it cannot be used."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from math import isnan

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.cells import Positions
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import at_row
from electorate.jobs.inputs.returns.ledger import Ledger, combinations
from electorate.jobs.inputs.returns.names import Likeness, parse_name
from electorate.jobs.inputs.returns.places import Places
from electorate.jobs.inputs.returns.roster import Candidate, Match, Roster
from electorate.jobs.inputs.returns.vocabulary import MAJOR, party_of, state_of


@dataclass
class _Runner:
    """One person in a race, or one spelling of them. An entry is a distinct race, name and party."""

    name: str
    votes: float = 0.0
    entries: list[int] = field(default_factory=list)
    parties: set[str] = field(default_factory=set)
    match: Match = field(default_factory=Match)

    @property
    def position(self) -> float:
        return self.match.sure.position if self.match.sure else np.nan

    @property
    def party(self) -> set[str]:
        return self.parties or ({self.match.sure.party} - {""} if self.match.sure else set())

    def absorb(self, other: "_Runner") -> None:
        self.votes += other.votes
        self.entries += other.entries
        self.parties |= other.parties


class Contests:
    """Decides every race, and sets aside the lines that are not for one of a usable race's two candidates.

    Attributes:
        runner_of_line: For a line that is still in use, its row in `runners`.
        runners: `candidate` and `position`. Rows 2r and 2r + 1 are the left and right of one race.
        matches: The names that were matched, but are not spelt as in the roster.
        unplaced: The leading candidates who have no position.
        crowded: Those who came third, with at least half of the second's votes.
        mingled: Those beyond the first two who suggest a second contest: a strong third, or a major party's.
        problems: The doubtful matches.
    """

    def __init__(self, ledger: Ledger, places: Places, roster: Roster, wide: bool) -> None:
        self._ledger, self._places, self._roster = ledger, places, roster
        self.problems: list[str] = []
        self.unplaced: list[str] = []
        self.crowded: list[str] = []
        self.mingled: list[str] = []
        self._matches: list[tuple[str, str, str, bool]] = []
        self._chosen: list[_Runner] = []
        self._reasons: dict[str, list[int]] = defaultdict(list)
        self._entry, self._first = combinations(*map(ledger.codes, ("state", "race", "candidate", "party")))
        for (state, district), spellings in sorted(self._races(wide).items()):
            if wide:
                self._decide_by_party(state, district, spellings)
            else:
                self._decide_by_name(state, district, spellings)

        runner = np.full(len(self._first), -1, np.int32)
        for at, chosen in enumerate(self._chosen):
            runner[chosen.entries] = at
        self.runner_of_line: Positions = runner[self._entry]
        for reason, entries in self._reasons.items():
            if entries:
                ledger.set_aside(np.isin(np.arange(len(self._first)), entries)[self._entry], reason)
        self.runners = pd.DataFrame(
            {
                "candidate": [one.name for one in self._chosen],
                "position": [one.position for one in self._chosen],
            }
        )
        self.matches = pd.DataFrame(self._matches, columns=["district", "name", "candidate", "same_words"])

    def _races(self, wide: bool) -> dict[tuple[str, str], list[_Runner]]:
        ledger, count = self._ledger, len(self._first)
        live = ledger.live
        votes = np.bincount(self._entry, np.where(live & (ledger.votes > 0), ledger.votes, 0), count)
        present = np.flatnonzero(np.bincount(self._entry, live, count))
        texts = (
            ledger.values(column, self._first[present]) for column in ("state", "race", "candidate", "party")
        )
        races: dict[tuple[str, str], dict[str, _Runner]] = defaultdict(dict)
        stated = {state for state in ledger.texts("state").to_pylist() if state}
        for entry, state, district, name, party in zip(present, *texts, strict=True):
            state = state if self._places.several_states else min(stated, default="")
            name = party if wide else name
            parties = {party_of(party) or parse_name(name).party} - {""}
            spelling = races[state.upper(), district].setdefault(name, _Runner(name))
            spelling.absorb(_Runner(name, votes[entry], [entry], parties))
        return {race: [spellings[name] for name in sorted(spellings)] for race, spellings in races.items()}

    def _decide_by_party(self, state: str, district: str, runners: list[_Runner]) -> None:
        nominees = {party: self._roster.nominees(state_of(state), district, party) for party in MAJOR}
        if sorted(map(len, nominees.values()))[0] == 0 and max(map(len, nominees.values())) > 1 and district:
            self._exclude(runners, "same-party race")
            return
        for runner in runners:
            runner.match = Match(tuple(nominees[runner.name]), Likeness.SAME_WORDS)
            if len(found := runner.match.candidates) > 1 and all(one.votes for one in runners):
                remedy = (
                    "Keep one, with `where` or the year."
                    if district
                    else "Keep only this office's candidates or, if it has districts, give `districts`."
                )
                self.problems.append(
                    f"{found[0].place}: the {runner.name} votes {_in(state, district)}could be for "
                    f"{examples(one.name for one in found)}. {remedy}"
                )
            runner.name = runner.match.sure.name if runner.match.sure else f"the {runner.name} candidate"
        self._choose(state, district, sorted(runners, key=lambda one: -one.votes))

    def _decide_by_name(self, state: str, district: str, spellings: list[_Runner]) -> None:
        people: dict[object, _Runner] = {}
        for spelling in sorted(spellings, key=lambda one: -one.votes):
            spelling.match = self._roster.match(spelling.name, state_of(state), district, spelling.parties)
            words = parse_name(spelling.name).words
            key = spelling.match.sure or (words[:1], words[-1:])
            people.setdefault(key, _Runner(spelling.name, match=spelling.match)).absorb(spelling)
        runners = sorted(people.values(), key=lambda one: -one.votes)
        leading = {entry for runner in runners[:2] for entry in runner.entries}
        placed = {runner.match.sure: runner for runner in runners[:2] if runner.match.sure}
        for spelling in spellings:
            known, leads = spelling.match.sure, spelling.entries[0] in leading
            if known is None and len(runners) > 1:
                self._check_doubt(spelling, leads, placed)
            elif known and leads and known.name.casefold() != spelling.name.casefold():
                same_words = spelling.match.likeness is Likeness.SAME_WORDS
                self._matches.append(
                    (_label(state, district, self._places), spelling.name, known.name, same_words)
                )
        self._choose(state, district, runners)

    def _check_doubt(self, spelling: _Runner, leads: bool, placed: dict[Candidate, _Runner]) -> None:
        """A doubt matters if it touches a leading candidate."""
        open_to = [
            known
            for known in spelling.match.candidates
            if (self._may_be_one(spelling, placed[known]) if known in placed else leads)
        ]
        if open_to:
            line = self._ledger.lines.iloc[self._first[spelling.entries[0]]]
            options = " or ".join(f"{quoted(known.name)} ({known.place})" for known in open_to[:3])
            if len({known.name for known in open_to}) < len(open_to):
                remedy = "Give the year, or keep one of those rows with `where`."
            else:
                given = json.dumps(spelling.name, ensure_ascii=False)
                remedy = f'Settle it with names = {{ {given} = "NAME" }} (--name), where "" means no one.'
            self.problems.append(
                at_row(line[FILE], line[ROW], f"{quoted(spelling.name)} may be {options}. {remedy}")
            )

    def _may_be_one(self, one: _Runner, other: _Runner) -> bool:
        """Two names on one ballot are two people, unless one only adds to the other, like "Ann Lee WFP"."""
        words, start = parse_name(one.name).words, parse_name(other.name).words
        if words[: len(start)] == start:
            return True
        live = self._ledger.live
        ours, theirs = (
            self._places.of_line[live & np.isin(self._entry, runner.entries)] for runner in (one, other)
        )
        return not np.isin(ours, theirs).any()

    def _choose(self, state: str, district: str, runners: list[_Runner]) -> None:
        pair = runners[:2]
        strong = [one for one in runners[2:3] if 2 * one.votes >= pair[1].votes > 0]
        self.mingled += [one.name for one in runners[2:] if one.votes and (one.party or one in strong)]
        if len(pair) < 2 or pair[1].votes == 0:
            self._exclude(runners, "uncontested race" if pair[0].votes else "no votes")
        elif len(pair[0].party) == 1 and pair[0].party == pair[1].party:
            self._exclude(runners, "same-party race")
        elif lacking := [runner for runner in pair if isnan(runner.position)]:
            self.unplaced += [f"{runner.name} {_in(state, district)}".strip() for runner in lacking]
            self._exclude(lacking, "candidate has no position")
            self._exclude([runner for runner in pair if runner not in lacking], "opponent has no position")
            self._exclude(runners[2:], "not one of the two leading candidates")
        elif pair[0].position == pair[1].position:
            self._exclude(runners, "tied positions")
        else:
            self.crowded += [f"{one.name} {_in(state, district)}".strip() for one in strong]
            self._chosen += sorted(pair, key=lambda runner: runner.position)
            self._exclude(runners[2:], "not one of the two leading candidates")

    def _exclude(self, runners: list[_Runner], reason: str) -> None:
        self._reasons[reason] += [entry for runner in runners for entry in runner.entries]


def _in(state: str, district: str) -> str:
    return f"in {state} district {district} ".replace("  ", " ") if district else ""


def _label(state: str, district: str, places: Places) -> str:
    return district_label(state if places.several_states else "", district)


def district_label(state: str, district: str) -> str:
    """Such as "3", or "TX-3" in a table of several states."""
    return "-".join(filter(None, (state.upper(), district))) or "statewide"
