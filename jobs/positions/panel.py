"""One state's two-party votes, indexed by precinct, year and race, and packed for the sampler."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import ndtri

from electorate.jobs.positions.data import RACE, VOTES
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.gaussian import Indices, elimination
from electorate.kernels.positions import Cells

# Prior sds on the probit scale. With a statewide contest the votes outweigh them all. Without one, they
# decide how much of a race's result is put down to its candidates, and how much to its voters.
_STATEWIDE_SD, _RACE_SD, _REGION_SD = 1.0, 0.15, 0.4
# A seat that one party leaves unopposed typically gives the other about 70%.
_UNOPPOSED_LEAN, _UNOPPOSED_SD = 0.55, 0.3
# How far the voters in one part of a split precinct may stand from all of it, beyond chance.
_PART_SD = 0.1
# Statewide contests pin the precincts down, so the costly joint draw with the levels is then seldom needed.
_JOINT_EVERY = 8


@dataclass(frozen=True)
class Panel:
    """`precinct`, `period`, `contest` and `race` are places in `precincts`, `years`, `contests` and `races`.

    Attributes:
        contests: year, office, period, votes, and whether it is one `statewide` race.
        races: year, office, district, contest, left_votes, right_votes, contested.
        rows: precinct, period, race, and the `voters` of that precinct who live in the race's district.
        voters: (years, precincts). Each precinct's median two-party turnout in contested races.
        anchored: By precinct: whether it has a statewide contest in some year.
    """

    precincts: pd.Index
    years: Integers
    contests: pd.DataFrame
    races: pd.DataFrame
    rows: pd.DataFrame
    voters: Floats
    anchored: NDArray[np.bool_]
    cells: Cells


def observed_probits(left_votes: Floats, right_votes: Floats) -> tuple[Floats, Floats]:
    """The probit of each left share and its binomial variance, with half a vote added to each side."""
    total = left_votes + right_votes + 1
    share = (left_votes + 0.5) / total
    probit = ndtri(share)
    return probit, share * (1 - share) / total * 2 * np.pi * np.exp(probit**2)


def panel_of(votes: pd.DataFrame) -> Panel:
    """From one state's precinct, year, office, district, left_votes and right_votes, each row with votes."""
    by_race = votes.groupby(RACE, observed=True)
    races = by_race[VOTES].sum().reset_index()
    races["contested"] = (races[VOTES] > 0).all(axis=1)
    races["contest"] = races.groupby(RACE[:2], observed=True).ngroup()
    contests = races.groupby("contest")[RACE[:2]].first()
    years, contests["period"] = np.unique(contests["year"], return_inverse=True)
    precinct, precincts = pd.factorize(votes["precinct"].astype("str"), sort=True)

    rows = votes[VOTES].assign(precinct=precinct, race=by_race.ngroup().to_numpy())
    rows = rows.groupby(["precinct", "race"], as_index=False).sum()
    rows["contest"] = races["contest"].to_numpy()[rows["race"]]
    rows["period"] = contests["period"].to_numpy()[rows["contest"]]
    rows["contested"] = races["contested"].to_numpy()[rows["race"]]
    cast = rows["left_votes"] + rows["right_votes"]
    in_contest = cast.groupby([rows["precinct"], rows["contest"]]).transform("sum")
    # One contest's count may be faulty, and an unopposed race's is low.
    turnout = rows.assign(cast=in_contest).drop_duplicates(["precinct", "contest"])
    fought = turnout.groupby(["period", "precinct"])["contested"].transform("any")
    typical = turnout[turnout["contested"] | ~fought].groupby(["period", "precinct"])["cast"].median()
    voters = np.zeros((len(years), len(precincts)))
    voters[typical.index.get_level_values(0), typical.index.get_level_values(1)] = typical
    rows["part"] = cast / in_contest
    rows["voters"] = rows["part"] * voters[rows["period"], rows["precinct"]]

    contests["votes"] = np.bincount(rows["contest"], cast * rows["contested"])
    reach = np.bincount(rows["contest"], rows["voters"] * rows["contested"])
    contests["coverage"] = reach / voters.sum(axis=1)[contests["period"]]
    contests["statewide"] = (np.bincount(races["contest"]) == 1) & (contests["coverage"] > 0.5)
    voters = _with_absent(voters, years, contests["period"][contests["statewide"]].unique())
    statewide = contests["statewide"].to_numpy()[rows["contest"]]
    anchored = np.bincount(rows["precinct"], statewide) > 0
    cells = _cells(contests, races, rows, anchored)
    rows = rows[["precinct", "period", "race", "voters"]]
    return Panel(pd.Index(precincts), years, contests, races, rows, voters, anchored, cells)


def _with_absent(voters: Floats, years: Integers, complete: NDArray[Any]) -> Floats:
    """A year of district races alone may lack the unopposed seats' precincts, whose voters still exist.

    They get the turnout of the nearest `complete` year that has the same precincts, in proportion.
    """
    filled = voters.copy()
    for period in np.setdiff1d(range(len(years)), complete) if len(complete) else ():
        own, other = voters[period], voters[complete[np.abs(years[complete] - years[period]).argmin()]]
        if own[other > 0].sum() > 0.9 * own.sum():
            filled[period] = np.where(own > 0, own, other * own[other > 0].sum() / other[own > 0].sum())
    return filled


def _indices(values: ArrayLike) -> Indices:
    return np.array(values, dtype=np.uint32)


def _regions(
    races: pd.DataFrame, rows: pd.DataFrame, anchored: NDArray[np.bool_]
) -> tuple[Integers, Floats, Floats]:
    """Each precinct's region, and the regions' prior means and sds.

    Without a statewide contest, a precinct's region is its smallest race. If districts had no means of their
    own, hundreds of precincts would insist that all districts are alike, and blame the candidates for the
    rest.
    """
    size = np.bincount(rows["race"])[rows["race"]]
    smallest = np.lexsort((size, ~rows["contested"], rows["precinct"]))
    firsts = np.searchsorted(rows["precinct"], np.arange(len(anchored)))
    homes, region = np.unique(
        np.where(anchored, -1, rows["race"].to_numpy()[smallest[firsts]]), return_inverse=True
    )
    unopposed = (homes >= 0) & ~races["contested"].to_numpy()[homes]
    side = np.sign(races["right_votes"] - races["left_votes"]).to_numpy()[homes]
    return region, unopposed * side * _UNOPPOSED_LEAN, np.where(unopposed, _UNOPPOSED_SD, _REGION_SD)


def _cells(
    contests: pd.DataFrame, races: pd.DataFrame, rows: pd.DataFrame, anchored: NDArray[np.bool_]
) -> Cells:
    region, region_mean, region_sd = _regions(races, rows, anchored)
    rows = rows[rows["contested"]]
    precinct, period, race, contest = (
        rows[name].to_numpy() for name in ("precinct", "period", "race", "contest")
    )
    probit, binomial = observed_probits(*(rows[side].to_numpy(float) for side in VOTES))
    years, precincts, part = contests["period"].max() + 1, len(anchored), rows["part"].to_numpy()
    ballot = precinct * years + period
    shared = np.full(precincts * years, np.inf)
    np.minimum.at(shared, ballot, binomial * part)

    coverage = np.bincount(contests["period"], contests["coverage"])
    contest_weight = (contests["coverage"] / coverage[contests["period"]]).to_numpy()
    of_race = races["contest"].to_numpy()
    cast = (races[VOTES].sum(axis=1) * races["contested"]).to_numpy()
    race_weight = contest_weight[of_race] * cast / contests["votes"].to_numpy()[of_race].clip(min=1e-9)
    typical = np.bincount(contest, probit, len(contests)) / np.bincount(contest, None, len(contests)).clip(
        min=1
    )
    race_sd = np.where(contests["statewide"].to_numpy()[of_race], _STATEWIDE_SD, _RACE_SD)

    places = (np.append(precinct, np.arange(precincts)), np.append(race, len(races) + region))
    ties = csr_array((np.ones(len(places[0])), places), (precincts, len(races) + len(region_mean)))
    return Cells(
        starts=_indices(np.searchsorted(ballot, np.arange(precincts * years + 1))),
        probit=probit,
        binomial=binomial,
        split=(1 - part) * (binomial + _PART_SD**2),
        level=_indices(race),
        contest=_indices(contest),
        region=_indices(len(races) + region),
        # With no votes that year, only the drift is left.
        shared_binomial=np.where(np.isinf(shared), 1e-6, shared),
        level_contest=_indices(np.append(of_race, np.full(len(region_mean), len(contests)))),
        level_mean=np.append(typical[of_race], region_mean),
        level_sd=np.append(race_sd, region_sd),
        level_weight=np.append(race_weight, np.zeros(len(region_mean))),
        contest_year=_indices(contests["period"]),
        contest_weight=contest_weight.copy(),
        year_weight=coverage / coverage.sum(),
        pattern=elimination(ties),
        joint_every=_JOINT_EVERY
        if anchored.mean() > 0.99 and contests.groupby("year")["statewide"].any().all()
        else 1,
    )
