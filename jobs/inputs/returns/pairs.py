"""Each race as a contest of two: a left candidate and a right one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.returns.ballots import Ballots
from electorate.jobs.inputs.returns.doubts import MOST_LOST, Doubt, Doubts, saying
from electorate.jobs.inputs.returns.ledger import Ledger, categorical, ranks
from electorate.jobs.inputs.returns.read import IN_DOUBT, Returns
from electorate.jobs.inputs.returns.vocabulary import GENERAL, LEGISLATURES, MAIN_OFFICES, is_primary

_SIDES = ("left", "right")
# A candidate who has no row may have had no votes only if the other had fewer than this.
_UNANIMOUS = 50
_WRITTEN_IN = 0.03
_STRAY = 0.01


@dataclass
class Pairs:
    """Returns reduced to two candidates a race.

    Attributes:
        table: As `two_party` gives it.
        ledger: The returns' own, with every line set aside that is not in the left or right votes.
        runners: The returns' own, less the votes of precincts that lack one of the pair.
        unplaced: The leading runners whose race was left out since they have no position.
        crowded: Those outside a used pair who had at least half of its weaker one's votes.
    """

    table: pd.DataFrame
    ledger: Ledger
    runners: pd.DataFrame
    unplaced: Positions
    crowded: Positions


def two_party(returns: Returns, *, uncontested: bool = True) -> pd.DataFrame:
    """A row for each place and race of the general elections, or of those held in their stead.

    Left is the leading Democrat and right the leading Republican, unless a race's two leaders both have
    positions, which then decide. Ballot questions and other races without parties have no rows.

    The columns are state, county, precinct, level, year, stage, office, district, left_votes, right_votes,
    other_votes, left_candidate, right_candidate, left_position, right_position (NaN for no score), seats,
    contested, head_to_head, source_file, source_row, and numbers for the race and place. In a race that
    is `head_to_head`, no one else had half of the weaker candidate's votes. Files often misstate `seats`, so
    that is the surer sign of a race for one seat.

    Args:
        uncontested: Whether to keep the races that lack a side. That side has 0 votes and the name "".
    """
    return pair_off(returns, uncontested=uncontested).table


def pair_off(returns: Returns, *, uncontested: bool, scored: bool = False) -> Pairs:
    """If the pairs must be `scored`, they are each race's two leaders, and both need a position."""
    races, runners = returns.races, returns.runners
    ballots = returns.ballots.copy()
    cell_race = ballots.race[ballots.ballot]
    race = runners["race"].to_numpy()
    # The last entry stands for no one.
    votes, position = (np.append(runners[name], none) for name, none in (("votes", 0), ("position", np.nan)))
    side = np.append(runners["side"].to_numpy(object), "")
    standing = votes[:-1] > 0 if scored else _on_the_ballot(ballots, votes[:-1])

    def best(among: Mask, rank: int = 0) -> Positions:
        chosen = np.flatnonzero(among & (ranks(np.where(among, votes[:-1], -1), race) == rank))
        found = np.full(len(races), -1)
        found[race[chosen]] = chosen
        return found

    def drop(chosen: Mask, reason: str) -> None:
        if chosen.any():
            ballots.drop(chosen[cell_race], reason)

    for reason, chosen in _superseded(races).items():
        drop(chosen, reason)
    leaders = np.array([best(standing), best(standing, 1)])
    same_party = (side[leaders[0]] == side[leaders[1]]) & (side[leaders[0]] != "")
    placed = ~np.isnan(position[leaders]).any(axis=0) & ~same_party
    tied = position[leaders[0]] == position[leaders[1]]
    by_position = np.where(position[leaders[0]] > position[leaders[1]], leaders[::-1], leaders)
    by_party = np.array([best(standing & (side[:-1] == one)) for one in _SIDES])
    pair = np.where((placed & ~tied) | scored, by_position, by_party)
    contested = (pair >= 0).all(axis=0) & ~(scored & same_party)

    drop(leaders[0] < 0, "no votes")
    elected = races["standard"].isin([*MAIN_OFFICES, *LEGISLATURES]).to_numpy()
    drop(_strays(races) & ~contested, "stray write-ins")
    drop((pair < 0).all(axis=0) & ~(elected & uncontested), "no Democrat or Republican")
    if not uncontested:
        drop(~contested & same_party, "same-party race")
        drop(~contested, "uncontested race")
    paired = np.isin(np.arange(len(race)), pair)
    unplaced = np.zeros(len(race), bool)
    if scored:
        unplaced = paired & np.isnan(position[:-1]) & (np.bincount(ballots.runner, ballots.used) > 0)
        ballots.drop(unplaced[ballots.runner], "candidate has no position")
        ballots.drop((paired & ~placed[race])[ballots.runner], "opponent has no position")
        drop(tied, "tied positions")
    others = ballots.sizes(~paired[ballots.runner])
    ballots.drop(~paired[ballots.runner], "not one of the two leading candidates")
    before = ballots.standings()[0]
    _settle_absences(returns, ballots, contested)
    lost = before - ballots.standings()[0]
    runners = runners.assign(votes=runners["votes"] - lost, left_out=runners["left_out"] + lost)
    sides = [ballots.sizes(ballots.runner == one[cell_race]) for one in pair]
    kept = sides[0] + sides[1] > 0
    ballots.drop(~kept[ballots.ballot], "no votes")
    if uncontested:
        kept |= ~contested[ballots.race] & (others > 0)

    strong = ~paired & contested[race] & (2 * votes[:-1] >= votes[pair].min(axis=0)[race])
    ballot = np.flatnonzero(kept)
    own = ballots.race[ballot]
    names = [*runners["candidate"], ""]
    columns = returns.where_and_when(ballot)
    columns |= {f"{one}_votes": counts[ballot] for one, counts in zip(_SIDES, sides, strict=True)}
    columns["other_votes"] = others[ballot]
    for one, runner in zip(_SIDES, pair, strict=True):
        columns[f"{one}_candidate"] = categorical([names[at] for at in runner], own)
    columns |= {f"{one}_position": position[runner][own] for one, runner in zip(_SIDES, pair, strict=True)}
    columns["seats"], columns["contested"] = races["seats"].to_numpy()[own], contested[own]
    columns["head_to_head"] = (contested & (np.bincount(race, strong) == 0))[own]
    table = pd.DataFrame(
        columns
        | returns.origins(_first_cells(ballots)[ballot])
        | {"race": own, "place": ballots.place[ballot]},
        copy=False,
    )
    crowded = strong & (np.bincount(own, minlength=len(races)) > 0)[race]
    return Pairs(table, ballots.ledger, runners, np.flatnonzero(unplaced), np.flatnonzero(crowded))


def _strays(races: pd.DataFrame) -> Mask:
    """A legislature's districts are of like size, so a race with a handful of votes is none of them."""
    usual = races.groupby("contest")["size"].transform("quantile", 0.9)
    return (races["standard"].isin(LEGISLATURES) & (races["size"] < _STRAY * usual)).to_numpy()


def _on_the_ballot(ballots: Ballots, votes: NDArray[np.float64]) -> Mask:
    """The runners who have votes, but for those with a handful in scattered places, who were written in."""
    race = ballots.runner_race
    scattered = 2 * np.bincount(ballots.runner, ballots.used) < np.bincount(ballots.race)[race]
    return np.asarray((votes > 0) & ~(scattered & (votes < _WRITTEN_IN * np.bincount(race, votes)[race])))


def _first_cells(ballots: Ballots) -> Positions:
    """The cell of each ballot's first line that is in use, or else its first cell."""
    cells = ballots.starts.copy()
    lines = np.where(ballots.used, ballots.first, np.iinfo(np.intp).max)
    earliest = np.flatnonzero(ballots.used & (lines == np.minimum.reduceat(lines, cells)[ballots.ballot]))
    cells[ballots.ballot[earliest]] = earliest
    return cells


def _superseded(races: pd.DataFrame) -> dict[str, Mask]:
    """By reason, the races that stand beside a general election. A seat keeps one race a year."""
    stage = races["stage"]
    if stage.nunique() == 1:
        return {}
    primary, special = stage.map(is_primary).astype(bool), stage.str.contains("special")
    order = (stage != GENERAL).astype(int) + special + 3 * primary
    order = order + pd.Series(pd.factorize(stage, sort=True)[0]) / len(races)
    later = order > order.groupby(
        [races[name] for name in ("state", "year", "standard", "district")]
    ).transform("min")
    later |= primary & (~primary).groupby([races["state"], races["year"]]).transform("any")
    return {"a special election": (later & special).to_numpy(), "not the general election": later.to_numpy()}


def _settle_absences(returns: Returns, ballots: Ballots, contested: Mask) -> None:
    """Some files leave out the rows of 0 votes. Otherwise a ballot with one of the pair alone is unusable."""
    size = ballots.sizes()
    lone = (np.bincount(ballots.ballot, ballots.used) == 1) & (size > 0) & contested[ballots.race]
    # A pool is never fitted, so its votes count even if they are all for one candidate.
    if not (lone := lone & (ballots.level == 0)).any():
        return
    doubts = Doubts(returns.audit, returns.source, ballots.ledger.lines)
    zero = lone & (size < _UNANIMOUS) & (ballots.ledger.votes > 0).all()
    absent = "the other candidate has no count in this precinct"
    doubts.warn(
        ballots.first[zero[ballots.ballot] & ballots.used],
        f"{absent}, which was read as 0, since no row says 0.",
    )
    cells = np.flatnonzero(lost := (lone & ~zero)[ballots.ballot] & ballots.used)
    words = f"{absent}, so it was left out.", "Add the count, or check the spelling of the name."
    # In a party's column, an empty cell says that it had no candidate there: the votes are another race's.
    tolerance = np.inf if "coded" in returns.layouts else MOST_LOST
    doubts.add(Doubt(cells, ballots.first[cells], ballots.votes[cells], saying(*words), tolerance, "gaps"))
    race = ballots.race[ballots.ballot]
    refused = doubts.refused(race, ballots.used, returns.races)
    ballots.drop(lost, "the other candidate has no row")
    ballots.drop(refused[race], IN_DOUBT)
