"""Races as their candidates define them: one name may cover many races, and one race may have two names."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.returns.ballots import Ballots
from electorate.jobs.inputs.returns.candidates import SIDES, Candidates
from electorate.jobs.inputs.returns.doubts import MOST_LOST, Doubt, Doubts, saying
from electorate.jobs.inputs.returns.layouts import presumption
from electorate.jobs.inputs.returns.ledger import combinations, ranks, sums
from electorate.jobs.inputs.returns.places import Places
from electorate.jobs.inputs.returns.vocabulary import (
    AT_LARGE,
    GENERAL,
    LEGISLATURES,
    MAIN_OFFICES,
    STATEWIDE_OFFICES,
    is_primary,
)

# With less of the vote than this, a write-in is not their party's candidate.
_SERIOUS = 0.2
_MOST_SPELLINGS = 4
_POOLED_WEIGHT = 1e-3


def divide(
    ballots: Ballots, listed: pd.DataFrame, precinct: Mask, doubts: Doubts, by_candidates: bool
) -> pd.DataFrame:
    """Give each ballot its race. Every county elects a "Sheriff", and those races share no candidate.

    Args:
        precinct: Which places are precincts. Another may hold nothing but a county's write-ins.
    """
    standard, districts = listed["standard"], listed["district"].to_numpy(object)
    single = (standard.isin(STATEWIDE_OFFICES) | ((standard == "us house") & (districts != ""))).to_numpy()
    field = ballots.fields() if by_candidates else np.zeros(len(ballots.listed), int)
    race, first = combinations(ballots.listed, field * ~single[ballots.listed])
    ballots.divide_into(race)
    _check_single(ballots, single[ballots.listed] & precinct[ballots.place], field, doubts)

    races = listed.take(ballots.listed[first]).reset_index(drop=True)
    districts = districts[ballots.listed[first]]
    named = np.where(districts == AT_LARGE, "", districts)
    namesakes = ballots.listed[first]
    if "pair" in ballots.ledger.lines:  # In a precincts table with no districts, each pair stands for one.
        namesakes = np.where(districts == "", -1 - races["contest"], namesakes)
    # A few stray write-ins do not take a race's name from it, nor do any that only a county reports.
    weight = np.where(precinct[ballots.place], 1, _POOLED_WEIGHT)
    namesakes, size = combinations(namesakes)[0], sums(race, ballots.sizes() * weight)
    if len(shared := np.flatnonzero(size < (1 - MOST_LOST) * sums(namesakes, size)[namesakes])):
        home = np.flatnonzero(ranks(precinct[ballots.place].astype(float), race) == 0)
        home = home[race[home].argsort()]
        local = _localities(ballots.places, ballots.place[home[shared]], namesakes[shared])
        named[shared] = [
            f"{place} {district}".strip() for place, district in zip(local, named[shared], strict=True)
        ]
    seats = ballots.ledger.mapped(
        "seats",
        lambda text: (
            int(text.partition(".")[0]) if text[:1].isdigit() and text.replace(".", "", 1).isdecimal() else 1
        ),
    )
    stated = seats[ballots.first[ballots.starts[first]]].clip(min=1)
    several = [races[name].tolist() for name in ("state", "year") if races[name].nunique() > 1]
    stages = [stage.removeprefix(GENERAL) for stage in races["stage"].tolist()]
    words = zip(*several, stages, races["office"].tolist(), named, strict=True)
    labels = [" ".join(filter(None, map(str, parts))) or "the race" for parts in words]
    seat = (size > MOST_LOST * sums(namesakes, size)[namesakes]) & (districts != "")
    seat &= races["standard"].isin(LEGISLATURES).to_numpy()
    if len(clashing := np.flatnonzero(seat & (np.bincount(namesakes, seat)[namesakes] > 1))):
        doubts.warn(
            ballots.first[ballots.starts[first[clashing]]],
            "one district's number has several fields of candidates, which were taken for separate races "
            f"({examples(labels[at] for at in clashing)}). Unless counties number their own, correct it.",
        )
    return races.assign(
        district=pd.array(named, dtype="str"), at_large=districts == AT_LARGE, seats=stated, label=labels
    )


def _localities(places: Places, place: Positions, listed: Positions) -> list[str]:
    """For races of one name, the largest area that tells the first `place` of each from the others'."""
    names = places.ids.to_numpy(object)[place]
    county, town = (
        np.array(places.text(part).take(place).to_pylist(), object) for part in ("county", "town")
    )
    for area, text in (
        (places.town, np.where((county == "") | (town == ""), county + town, county + ":" + town)),
        (places.county, county),
    ):
        same = combinations(listed, area[place])[0]
        names = np.where((np.bincount(same)[same] == 1) & (text != ""), text, names)
    return list(names)


def _check_single(ballots: Ballots, single: Mask, field: Positions, doubts: Doubts) -> None:
    """A race for one seat cannot have other candidates in one county than in the next."""
    if not len(chosen := np.flatnonzero(single & ((sizes := ballots.sizes()) > 0))):
        return
    part, first = combinations(ballots.race[chosen], field[chosen])
    votes, race = sums(part, sizes[chosen]), ballots.race[chosen[first]]
    if not len(apart := np.flatnonzero(ranks(votes, race) > 0)):
        return
    leaders = _leading_cells(ballots, ballots.standings()[1])
    lines = ballots.first[ballots.starts[chosen[first[apart]]]]

    def explain(line: int) -> tuple[str, str]:
        ballot = ballots.ballot[ballots.cell_of_line[line]]
        others = single & (ballots.race == ballots.race[ballot]) & (field != field[ballot])
        here, there = (
            examples(
                ballots.people[one].name
                for one in np.argsort(-np.bincount(ballots.person, ballots.votes * cells))[:2]
            )
            for cells in (ballots.ballot == ballot, others[ballots.ballot])
        )
        return (
            f"in {quoted(ballots.id_of(line))} the candidates are {here}, "
            f"but elsewhere in that race they are {there}.",
            "Correct the columns or the district, join the names with `names`, "
            "or leave those rows out with `where`.",
        )

    doubts.add(Doubt(leaders[race[apart]], lines, votes[apart], explain))


def _leading_cells(ballots: Ballots, rank: Positions) -> Positions:
    """A cell of each race's leader."""
    cells = np.flatnonzero((rank == 0)[ballots.runner])[::-1]
    found = np.zeros(int(ballots.race.max()) + 1, np.intp)
    found[ballots.race[ballots.ballot[cells]]] = cells
    return found


def broadest_offices(ballots: Ballots, races: pd.DataFrame) -> list[tuple[Positions, Positions]]:
    """Each election's ballots, with those of the U.S. House and of its office in the most places."""
    election = races.groupby(["state", "year", "stage"]).ngroup().to_numpy()
    contest = races["contest"].to_numpy()
    rivalled = np.bincount(ballots.ballot, ballots.votes > 0) > 1
    breadth = np.bincount(contest[ballots.race], rivalled, contest.max() + 1)
    first = np.unique(contest, return_index=True)[1]
    breadth = breadth[contest[first]]
    house = (races["standard"] == "us house").to_numpy()[first]
    chosen = first[(ranks(breadth * (1 + house / 10), election[first]) == 0) | house]
    held, office = election[ballots.race], contest[ballots.race]
    return [(np.flatnonzero(held == election[at]), np.flatnonzero(office == contest[at])) for at in chosen]


def runners_of(ballots: Ballots) -> pd.DataFrame:
    people = [ballots.people[at] for at in ballots.runner_person.tolist()]
    votes, rank = ballots.standings()
    position = np.array(
        [one.match.sure.position if one.match.candidates and one.match.sure else np.nan for one in people]
    )
    if "position" in ballots.ledger.lines:
        given = ballots.ledger.lines["position"].to_numpy()[[one.line for one in people]]
        position = np.where(np.isnan(position), given, position)
    serious = votes >= _SERIOUS * np.bincount(ballots.runner_race, votes)[ballots.runner_race]
    sides = [
        SIDES.get(one.major, "") if big or not one.write_in else ""
        for one, big in zip(people, serious.tolist(), strict=True)
    ]
    return pd.DataFrame(
        {
            "race": ballots.runner_race,
            "candidate": [one.name for one in people],
            "party": ["/".join(sorted(one.parties)) for one in people],
            "side": sides,
            "position": position,
            "votes": votes,
            "rank": rank,
        }
    )


def weighed(races: pd.DataFrame, runners: pd.DataFrame, asked_for: bool) -> pd.DataFrame:
    """With what decides whether a doubt refuses a race, or the whole file."""
    race, votes, rank = (runners[name].to_numpy() for name in ("race", "votes", "rank"))
    return races.assign(
        size=np.bincount(race, votes * (rank < 2)),
        contested=np.bincount(race, (votes > 0) & (rank == 1)) > 0,
        main=asked_for | (races["standard"].isin(MAIN_OFFICES) & ~races["stage"].map(is_primary)),
    )


def check_pairs(ballots: Ballots, races: pd.DataFrame, runners: pd.DataFrame, doubts: Doubts) -> None:
    """Two candidates cannot lead in two districts. The smaller is lost, and weighed against the larger."""
    race, rank = runners["race"].to_numpy(), runners["rank"].to_numpy()
    names = np.zeros((2, len(races)), int)
    names[rank[rank < 2], race[rank < 2]] = pd.factorize(runners["candidate"])[0][rank < 2]
    _check_offices(ballots, races, np.sort(names, axis=0), doubts)
    chosen = np.flatnonzero(races["contested"] & races["standard"].isin(LEGISLATURES))
    size = races["size"].to_numpy()
    chosen = chosen[np.argsort(-size[chosen], kind="stable")]
    pair, first = combinations(races["contest"].to_numpy()[chosen], *np.sort(names[:, chosen], axis=0))
    larger = chosen[first[pair]]
    if not (stray := larger != chosen).any():
        return
    leaders = _leading_cells(ballots, rank)
    homes = dict(
        zip(
            ballots.first[leaders[chosen[stray]]].tolist(),
            zip(chosen[stray], larger[stray], strict=True),
            strict=True,
        )
    )

    def explain(line: int) -> tuple[str, str]:
        here, there = homes[line]
        rivals = " and ".join(map(quoted, runners["candidate"][(race == here) & (rank < 2)]))
        return (
            f"{rivals} lead both in {races['label'][here]}, which was left out, "
            f"and in {races['label'][there]}.",
            "Correct the district, or leave those rows out with `where`.",
        )

    doubts.add(Doubt(leaders[larger[stray]], np.array(list(homes)), size[chosen[stray]], explain))
    ballots.drop(
        np.isin(ballots.race, chosen[stray])[ballots.ballot], "the same candidates stand in another district"
    )


def _check_offices(ballots: Ballots, races: pd.DataFrame, leaders: Positions, doubts: Doubts) -> None:
    """One pair under two offices, which no place has both of, is one race that counties name differently."""
    named = races.assign(one=leaders[0], other=leaders[1])[races["contested"]]
    keys = ["state", "year", "stage", "one", "other"]
    twice = named[named.duplicated(keys, keep=False)].groupby(keys)
    # Ballot questions all have the same two sides, under far more names.
    for same in (same for _, same in twice if 1 < same["contest"].nunique() == len(same) <= _MOST_SPELLINGS):
        own = np.flatnonzero(np.isin(ballots.race, same.index))
        if len(np.unique(ballots.place[own])) == len(own):
            doubts.warn(
                ballots.first[ballots.starts[own[-1:]]],
                f"{examples(same['label'])} have the same leaders in different places, so each may hold only "
                "part of one race. To join them, give each spelling as `office`.",
            )


def check_names(
    ballots: Ballots, races: pd.DataFrame, runners: pd.DataFrame, candidates: Candidates, doubts: Doubts
) -> None:
    """A name that may or may not be in the roster refuses a main race. Elsewhere it just has no position."""
    leaders = _leading_cells(ballots, runners["rank"].to_numpy())
    order = np.lexsort((runners["rank"], ballots.runner_race))
    people = np.split(ballots.runner_person[order], np.bincount(ballots.runner_race).cumsum())
    districts = races["district"].tolist()
    for race in np.flatnonzero(races["main"]):
        rivals = [ballots.people[at] for at in people[race]]
        for person, problem, remedy in candidates.doubtful_matches(rivals, districts[race]):
            line = np.array([person.line])
            doubts.add(Doubt(leaders[[race]], line, np.ones(1), saying(problem, remedy), tolerance=0))


def require_one_contest(runners: pd.DataFrame, label: str, headers: list[str]) -> None:
    """Columns of names may be of several contests. A strong or major-party third suggests so."""
    second = (runners["votes"] * (runners["rank"] == 1)).groupby(runners["race"]).transform("sum")
    telling = (runners["side"] != "") | (2 * runners["votes"] >= second)
    if len(mingled := runners["candidate"][(runners["rank"] > 1) & (runners["votes"] > 0) & telling]):
        raise InputError(
            f"{label}: this is ambiguous. {examples(mingled)} may stand in another contest than those with "
            f"the most votes. {presumption(headers)}"
        )
