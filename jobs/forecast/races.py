"""Why each race went better or worse for the left than its precincts' leans imply.

    level = tide[contest] + response × midpoint + incumbency × incumbent + place + personal + passing

Place effects stay with the voters, personal ones with a winner who runs again, and passing ones are gone by
the next election. Given the response and the three effects' spreads, all the rest is Gaussian.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array

from electorate.jobs.forecast import priors
from electorate.jobs.forecast.continuity import past_inheritances
from electorate.jobs.forecast.covariance import Covariance
from electorate.jobs.forecast.data import History
from electorate.jobs.forecast.leans import Leans, observed_probits
from electorate.jobs.forecast.shares import Electorates
from electorate.kernels.arrays import Floats

SCALES = ("response", "place_sd", "personal_sd", "passing_sd")
LOG_SCALE_SD = np.array([priors.LOG_RESPONSE_SD, *[priors.LOG_SPREAD_SD] * 3])
# A candidate with few donors can get a wild score, so midpoints count only this many robust sds out.
MIDPOINT_REACH = 3.0


@dataclass(frozen=True)
class Midpoints:
    """The centre of the past midpoints, and how far from it they are taken at face value."""

    centre: float
    reach: float

    def offsets(self, midpoint: Floats) -> Floats:
        return np.clip(midpoint - self.centre, -self.reach, self.reach)


@dataclass(frozen=True)
class Effects:
    """Posterior draws, along the first axis. `tide` is by contest, and `place` and `personal` by race."""

    scales: Floats
    incumbency: Floats
    tide: Floats
    place: Floats
    personal: Floats

    @property
    def response(self) -> Floats:
        return self.scales[:, 0]


@dataclass(frozen=True)
class RaceModel:
    """Arrays by race. A `loading` turns independent standard normals into effects of unit spread."""

    leans: Leans
    level: Floats
    chance_variance: Floats
    midpoints: Midpoints
    midpoint: Floats
    incumbent: Floats
    in_contest: Floats
    place_loading: csr_array
    personal_loading: csr_array
    covariance: Covariance
    typical_scales: Floats

    def scales(self, point: Floats) -> Floats:
        """The values of SCALES at a point whose prior is standard normal."""
        return np.asarray(self.typical_scales * np.exp(LOG_SCALE_SD * point))

    def log_posterior(self, point: Floats) -> float:
        """Up to a constant, with every Gaussian effect integrated out."""
        scales = self.scales(point)
        residual = self.level - scales[0] * self.midpoint - priors.INCUMBENCY * self.incumbent
        solved, log_determinant = self.covariance.solve(scales[1:] ** 2, residual[:, None])
        return float(-0.5 * (residual @ solved[:, 0] + log_determinant + point @ point))

    def draw(self, random: np.random.Generator, point: Floats, count: int) -> Effects:
        """Draw from the prior, then correct by what that draw leaves unexplained (Matheron's rule)."""
        scales = self.scales(point)
        response, place_sd, personal_sd, passing_sd = scales
        normals = random.standard_normal((3, len(self.level), count))
        incumbency = random.normal(priors.INCUMBENCY, priors.INCUMBENCY_SD, count)
        tide = random.normal(0, priors.TIDE_SD, (self.in_contest.shape[1], count))
        place = place_sd * (self.place_loading @ normals[0])
        personal = personal_sd * (self.personal_loading @ normals[1])
        passing = np.sqrt(passing_sd**2 + self.chance_variance)[:, None] * normals[2]
        drawn = np.outer(self.incumbent, incumbency) + self.in_contest @ tide + place + personal + passing
        unexplained = (self.level - response * self.midpoint)[:, None] - drawn
        solved = self.covariance.solve(scales[1:] ** 2, unexplained)[0]
        place += place_sd**2 * (self.place_loading @ (self.place_loading.T @ solved))
        personal += personal_sd**2 * (self.personal_loading @ (self.personal_loading.T @ solved))
        return Effects(
            scales=np.tile(scales, (count, 1)),
            incumbency=incumbency + priors.INCUMBENCY_SD**2 * self.incumbent @ solved,
            tide=(tide + priors.TIDE_SD**2 * self.in_contest.T @ solved).T,
            place=place.T,
            personal=personal.T,
        )


def _levels(history: History, leans: Leans) -> tuple[Floats, Floats]:
    """The level that gives each race its actual share, and the variance that its precincts' noise adds."""
    votes = history.votes
    race, precinct = votes.race.to_numpy(), votes.precinct.to_numpy()
    left_votes, right_votes = votes.left_votes.to_numpy(), votes.right_votes.to_numpy()
    stretch = leans.stretch[votes.contest]
    variance = stretch**2 * leans.variance[precinct] + leans.noise_variance
    electorates = Electorates(race, left_votes + right_votes, stretch * leans.mean[precinct], variance)
    share = history.races.left_share.to_numpy()
    binomial = observed_probits(left_votes, right_votes)[1]
    return electorates.levels(share), electorates.chance_variance(leans.noise_variance + binomial)


def _inherited(history: History) -> tuple[Floats, csr_array, csr_array]:
    """Each race's incumbent, and the loadings of its place and personal effects."""
    count = len(history.races)
    incumbent, place, personal = np.zeros(count), np.zeros((count, count)), np.eye(count)
    for rows, inheritance in past_inheritances(history):
        incumbent[rows] = inheritance.incumbent
        place[rows], personal[rows] = inheritance.place @ place, inheritance.personal @ personal
        place[rows, rows] = inheritance.fresh_place_sd()
        personal[rows, rows] = inheritance.fresh_personal_sd(csr_array(personal))
    return incumbent, csr_array(place), csr_array(personal)


def race_model(history: History, leans: Leans) -> RaceModel:
    races, contests = history.races, history.contests
    gap = float(np.median(races.right_position - races.left_position))
    midpoint = ((races.left_position + races.right_position) / 2).to_numpy()
    centre = float(np.median(midpoint))
    robust_sd = 1.4826 * float(np.median(np.abs(midpoint - centre)))
    midpoints = Midpoints(centre, max(MIDPOINT_REACH * robust_sd, gap / 4))

    incumbent, place, personal = _inherited(history)
    level, chance_variance = _levels(history, leans)
    in_contest = np.eye(len(contests))[races.contest.to_numpy()]
    local = [place @ place.T, personal @ personal.T, eye_array(len(races), format="csr")]
    shared = np.column_stack([priors.TIDE_SD * in_contest, priors.INCUMBENCY_SD * incumbent])
    place_sd = priors.PLACE_SD_WITHOUT_STATEWIDE if contests.by_district.all() else priors.PLACE_SD
    typical_scales = [priors.RESPONSE_PER_GAP / gap, place_sd, priors.PERSONAL_SD, priors.PASSING_SD]
    return RaceModel(
        leans=leans,
        level=level,
        chance_variance=chance_variance,
        midpoints=midpoints,
        midpoint=midpoints.offsets(midpoint),
        incumbent=incumbent,
        in_contest=in_contest,
        place_loading=place,
        personal_loading=personal,
        covariance=Covariance.of(local, chance_variance, shared),
        typical_scales=np.array(typical_scales),
    )
