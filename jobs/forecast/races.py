"""Why each race went better or worse for the left than its precincts' leans imply.

    level = effect[contest] + response × midpoint + incumbency × incumbent + place + personal + transient

Place effects stay with the voters, personal ones with a winner who runs again, and transient ones are gone by
the next election. Given the response and the three effects' spreads, all the rest is Gaussian.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csr_array, eye_array, tril
from scipy.sparse.csgraph import reverse_cuthill_mckee

from electorate.jobs.forecast import priors
from electorate.jobs.forecast.continuity import past_inheritances
from electorate.jobs.forecast.data import History
from electorate.jobs.forecast.leans import Electorates, Leans, observed_probits
from electorate.kernels.arrays import Floats, Integers


@dataclass(frozen=True)
class Covariance:
    """Σ variance[k] × local[k] + diag(own) + shared sharedᵀ, held in `order`, with `local` as lower bands.

    Place and personal effects link only races on shared ground, so in a good order their part is a narrow
    band. The effects that whole contests share have low rank, and join by Woodbury's identity. So the cost
    grows only in step with the number of races.
    """

    order: Integers
    bands: Floats
    own: Floats
    shared: Floats

    @classmethod
    def of(cls, local: list[csr_array], own: Floats, shared: Floats) -> "Covariance":
        order = reverse_cuthill_mckee(sum(local[1:], local[0]), symmetric_mode=True).astype(np.int64)
        parts = [tril(matrix[order][:, order], format="coo") for matrix in local]
        width = 1 + max((part.row - part.col).max(initial=0) for part in parts)
        bands = np.zeros((width, len(order), len(parts)))
        for index, part in enumerate(parts):
            bands[part.row - part.col, part.col, index] = part.data
        return cls(order, bands, own[order], shared[order])

    def solve(self, variances: Floats, residuals: Floats) -> tuple[Floats, float]:
        """The covariance's inverse times (races, columns) of residuals, and its log determinant."""
        band = self.bands @ variances
        band[0] += self.own
        factor = cholesky_banded(band, lower=True, check_finite=False)
        rank = self.shared.shape[1]
        sides = np.hstack([self.shared, residuals[self.order]])
        local = cho_solve_banded((factor, True), sides, check_finite=False)
        projected = self.shared.T @ local
        core = np.eye(rank) + projected[:, :rank]
        solved = np.empty_like(residuals)
        solved[self.order] = local[:, rank:] - local[:, :rank] @ np.linalg.solve(core, projected[:, rank:])
        return solved, float(2 * np.log(factor[0]).sum() + np.linalg.slogdet(core)[1])


SCALES = ("response", "place_sd", "personal_sd", "passing_sd")
LOG_SCALE_SD = np.array([priors.LOG_RESPONSE_SD, *[priors.LOG_SPREAD_SD] * 3])
# A candidate with few donors can get an extreme score, so midpoints count only this many robust sds out.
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
    """Posterior draws, along the first axis. `contest` is by contest, and `place` and `personal` by race."""

    scales: Floats
    incumbency: Floats
    contest: Floats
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
    sampling_variance: Floats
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

    def positions(self, effects: Effects, lean: Floats) -> Floats:
        """(draws, units) of leans, on the candidates' scale.

        A unit's position is the midpoint at which it would split evenly in an average contest, between
        candidates with no advantage. Its voters stand around it with an sd of 1 / response.
        """
        usual = (effects.contest / self.leans.slope).mean(axis=1, keepdims=True)
        return np.asarray(self.midpoints.centre - (lean + usual) / effects.response[:, None])

    def draw(self, random: np.random.Generator, point: Floats, count: int) -> Effects:
        """Draw from the prior, then correct by what that draw leaves unexplained (Matheron's rule)."""
        scales = self.scales(point)
        response, place_sd, personal_sd, transient_sd = scales
        normals = random.standard_normal((3, len(self.level), count))
        incumbency = random.normal(priors.INCUMBENCY, priors.INCUMBENCY_SD, count)
        contest_effect = random.normal(0, priors.CONTEST_SD, (self.in_contest.shape[1], count))
        place = place_sd * (self.place_loading @ normals[0])
        personal = personal_sd * (self.personal_loading @ normals[1])
        transient = np.sqrt(transient_sd**2 + self.sampling_variance)[:, None] * normals[2]
        drawn = (
            np.outer(self.incumbent, incumbency)
            + self.in_contest @ contest_effect
            + place
            + personal
            + transient
        )
        unexplained = (self.level - response * self.midpoint)[:, None] - drawn
        solved = self.covariance.solve(scales[1:] ** 2, unexplained)[0]
        place += place_sd**2 * (self.place_loading @ (self.place_loading.T @ solved))
        personal += personal_sd**2 * (self.personal_loading @ (self.personal_loading.T @ solved))
        return Effects(
            scales=np.tile(scales, (count, 1)),
            incumbency=incumbency + priors.INCUMBENCY_SD**2 * self.incumbent @ solved,
            contest=(contest_effect + priors.CONTEST_SD**2 * self.in_contest.T @ solved).T,
            place=place.T,
            personal=personal.T,
        )


def _levels(history: History, leans: Leans) -> tuple[Floats, Floats]:
    """The level that gives each race its actual share, and the variance that its precincts' noise adds."""
    votes = history.votes
    race, precinct = votes.race.to_numpy(), votes.precinct.to_numpy()
    left_votes, right_votes = votes.left_votes.to_numpy(), votes.right_votes.to_numpy()
    slope = leans.slope[votes.contest]
    variance = slope**2 * leans.variance[precinct] + leans.noise_variance
    electorates = Electorates(race, left_votes + right_votes, slope * leans.mean[precinct], variance)
    share = history.races.left_share.to_numpy()
    binomial = observed_probits(left_votes, right_votes)[1]
    return electorates.levels(share), electorates.sampling_variance(leans.noise_variance + binomial)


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
    level, sampling_variance = _levels(history, leans)
    in_contest = np.eye(len(contests))[races.contest.to_numpy()]
    local = [place @ place.T, personal @ personal.T, eye_array(len(races), format="csr")]
    shared = np.column_stack([priors.CONTEST_SD * in_contest, priors.INCUMBENCY_SD * incumbent])
    place_sd = priors.PLACE_SD_WITHOUT_STATEWIDE if contests.by_district.all() else priors.PLACE_SD
    typical_scales = [priors.RESPONSE_PER_GAP / gap, place_sd, priors.PERSONAL_SD, priors.TRANSIENT_SD]
    return RaceModel(
        leans=leans,
        level=level,
        sampling_variance=sampling_variance,
        midpoints=midpoints,
        midpoint=midpoints.offsets(midpoint),
        incumbent=incumbent,
        in_contest=in_contest,
        place_loading=place,
        personal_loading=personal,
        covariance=Covariance.of(local, sampling_variance, shared),
        typical_scales=np.array(typical_scales),
    )
