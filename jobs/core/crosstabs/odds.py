"""The odds ratios that all units share, and how well the margins fix them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from electorate.jobs.core.crosstabs.assumptions import Assumptions
from electorate.kernels.arrays import Floats
from electorate.kernels.crosstabs import Parameters, Units, fit_margins, linearise

# So low that a unit uses an impossible cell only if its margins leave no other way.
_IMPOSSIBLE = -60.0
# The prior sd of a choice's log odds in all groups at once, and of the effect of one sd of a covariate.
_CHOICE_SD, _SLOPE_SD = 5.0, 0.5
# The sd of a group's share, over the units, above which it needs no allowance for confounding.
_WELL_APART = 0.12
# A choice with a handful of votes could otherwise drive its own without end.
_PLACE_VARIANCES = (1e-5, 2.0)
_TOLERANCE, _MAX_STEPS = 0.01, 100
_NUMBERS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Margins:
    """`people` (units, groups) and `votes` (units, choices) have equal, positive sums in each unit.

    Attributes:
        covariates: (units, any number), in any scale.
        possible: (groups, choices).
    """

    people: Floats
    votes: Floats
    covariates: Floats
    possible: NDArray[np.bool_]

    @classmethod
    def of(cls, people: Floats, votes: Floats) -> "Margins":
        return cls(people, votes, people[:, :0], np.ones((people.shape[1], votes.shape[1]), bool))

    def transposed(self) -> "Margins":
        return Margins(self.votes, self.people, self.covariates, self.possible.T)


class Prior(NamedTuple):
    """Of the log odds (groups, choices). Covariances are of the flattened table."""

    mean: Floats
    covariance: Floats


class Odds(NamedTuple):
    """The log odds (groups, choices), their posterior covariance, and each choice's sd of place effects."""

    log_odds: Floats
    covariance: Floats
    place_sd: Floats
    place_strength: float
    converged: bool


def neutral_prior(margins: Margins, assumed: Assumptions) -> Prior:
    """Centred on groups that vote alike."""
    return Prior(np.zeros(margins.possible.shape), assumed.prior_sd**2 * np.eye(margins.possible.size))


def _chances(log_odds: Floats, margins: Margins) -> Floats:
    log_odds = np.where(margins.possible, log_odds, _IMPOSSIBLE)
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    chances: Floats = odds / odds.sum(axis=1, keepdims=True)
    return chances


def unit_tables(log_odds: Floats, margins: Margins) -> Floats:
    """(units, groups, choices), each adding up to both of its margins."""
    people, votes = np.ascontiguousarray(margins.people), np.ascontiguousarray(margins.votes)
    tables = fit_margins(np.ascontiguousarray(_chances(log_odds, margins)), people, votes)
    if not margins.possible.all():
        tables[~margins.possible & (tables < 1e-9 * people.sum(axis=1)[:, None, None])] = 0
    return tables


def _surroundings(people: Floats) -> Floats:
    """Each unit's make-up, less the luck of who turned up: the best linear predictor of its lasting part."""
    size, overall = people.sum(axis=1, keepdims=True), (people.sum(axis=0) / people.sum()).clip(min=1e-12)
    # In this scale, chance gives a unit's shares a variance of 1 / size in every direction.
    scaled = (people / size - overall) / np.sqrt(overall)
    variances, axes = np.linalg.eigh(scaled.T @ (scaled * size) / size.sum())
    lasting = (variances - len(size) / size.sum()).clip(min=0)
    shrunk = (scaled @ axes * (lasting / (lasting + 1 / size))) @ axes.T
    surroundings: Floats = (overall + shrunk * np.sqrt(overall)).clip(min=1e-6)
    return surroundings


def _variance(columns: Floats, weights: Floats) -> Floats:
    variance: Floats = weights @ (columns - weights @ columns) ** 2
    return variance


def _batches(margins: Margins, assumed: Assumptions) -> list[Units]:
    """The covariates are scaled so that each one's effect has a prior sd of 1."""
    weights, surroundings = margins.people.sum(axis=1) / margins.people.sum(), _surroundings(margins.people)
    covariates = (
        _SLOPE_SD * margins.covariates / np.sqrt(_variance(margins.covariates, weights)).clip(min=1e-9)
    )
    if assumed.make_up_sd:
        covariates = np.hstack([covariates, assumed.make_up_sd * surroundings])
    arrays = margins.people, margins.votes, surroundings, covariates - weights @ covariates
    numbers = (surroundings.shape[1] + covariates.shape[1]) * margins.votes.shape[1] ** 2
    step = max(64, _NUMBERS_AT_ONCE // numbers)
    return [
        Units(*(np.ascontiguousarray(array[at : at + step]) for array in arrays))
        for at in range(0, len(weights), step)
    ]


def _evidence(batches: list[Units], model: Parameters, assumed: Assumptions) -> tuple[Floats, Floats, Floats]:
    """The score, the information, and the place variances that the residuals call for."""
    cells, parameters = model.chances.size, model.chances.size + model.slopes.size
    products, squares = np.zeros((parameters + 1, parameters + 1)), np.zeros((2, len(model.popularity)))
    for units in batches:
        rows, dispersion, place_squares = linearise(units, model)
        products += assumed.mean_weight * (rows.T @ rows)
        products[:cells, :cells] += assumed.dispersion_weight * (dispersion.T @ dispersion)
        products[:cells, -1] += assumed.dispersion_weight * dispersion.sum(axis=0)
        squares += place_squares
    # MacKay's update, with one unit's worth of the other choices' variance for a choice that shows little.
    observed, expected = squares * model.place_variance + 1e-12
    observed *= model.place_variance
    variance = (observed + observed.sum() / expected.sum()) / (expected + 1)
    return products[:-1, -1], products[:-1, :-1], variance.clip(*_PLACE_VARIANCES)


class _Scoring:
    """Fisher scoring, for θ and then the slopes of the covariates and of make-up.

    Where a group's share hardly varies, a slight tie between it and the place effects looks like a large
    difference in voting, however many the units. So the margins show θ plus a confounding term, whose sd
    approaches `confounding` × the place sd / the sd of that share. `point` includes that term.
    """

    def __init__(self, margins: Margins, prior: Prior, assumed: Assumptions) -> None:
        self.margins, self.assumed, self.batches = margins, assumed, _batches(margins, assumed)
        (groups, choices), cells, size = prior.mean.shape, prior.mean.size, margins.people.sum(axis=1)
        parameters = cells + self.batches[0].covariates.shape[1] * choices
        self.make_up = np.arange(cells + margins.covariates.shape[1] * choices, parameters)
        self.shares = margins.people.sum(axis=0) / size.sum()
        share_variance = _variance(margins.people / size[:, None], size / size.sum()) + 1e-9
        self.evenness = (1 / share_variance - 1 / _WELL_APART**2).clip(min=0)

        actual, expected = margins.votes.sum(axis=0) / size.sum(), self.shares @ _chances(prior.mean, margins)
        self.mean, self.covariance = np.zeros(parameters), np.eye(parameters)
        self.mean[:cells] = (prior.mean + np.log((actual + 1e-6) / (expected + 1e-6))).ravel()
        levels = np.tile(np.eye(choices), (groups, groups))
        self.covariance[:cells, :cells] = prior.covariance + _CHOICE_SD**2 * levels
        self.point, self.place_variance = self.mean.copy(), np.full(choices, 0.02)

    def _step(self, conformity: float) -> Floats:
        """It leads to mean + the prior's covariance @ `pull`, which spares inverting that covariance."""
        (groups, choices), cells = self.margins.possible.shape, self.margins.possible.size
        chances = _chances(self.point[:cells].reshape(groups, choices), self.margins)
        slopes = self.point[cells:].reshape(-1, choices)
        model = Parameters(
            chances, self.shares, self.shares @ chances, conformity, slopes, self.place_variance
        )
        score, self.information, self.place_variance = _evidence(self.batches, model, self.assumed)
        confounding = np.zeros_like(score)
        confounding[:cells] = (
            self.assumed.confounding**2 * np.outer(self.evenness, self.place_variance).ravel()
        )
        apparent = self.covariance + np.diag(confounding)
        self.system = np.eye(len(score)) + self.information @ apparent
        self.pull = np.linalg.solve(self.system, score + self.information @ (self.point - self.mean))
        step: Floats = self.mean + apparent @ self.pull - self.point
        return step

    def converge(self, strength: float) -> bool:
        """Step until the step's square, in standard errors, is negligible, and the variance settles."""
        self.covariance[self.make_up, self.make_up] = strength
        last_step, rate = np.zeros_like(self.point), 1.0
        for _ in range(_MAX_STEPS):
            before = self.place_variance.mean()
            step = self._step(self.assumed.conformity * strength)
            if (
                step @ self.information @ step < _TOLERANCE
                and abs(self.place_variance.mean() / before - 1) < 0.2
            ):
                return True
            rate = 0.6 * rate if step @ last_step < 0 else min(1.0, 1.3 * rate)
            self.point, last_step = self.point + step * min(rate, 1 / max(np.abs(step).max(), 1.0)), step
        return False


def place_strength(margins: Margins, assumed: Assumptions) -> float:
    """From 0 to 1: how much of conformity, and of the effects of make-up, these units are given.

    Both are place effects, and the part of those that follows make-up is unlikely to dwarf the part that
    does not. So they fade where Goodman's regression leaves little over, beyond chance. They also fade where
    it explains more variance than in the known tables, so that their size stays within what those showed.
    """
    size = margins.people.sum(axis=1, keepdims=True)
    weights, groups = size[:, 0] / size.sum(), margins.people.shape[1]
    covariates = margins.covariates - weights @ margins.covariates
    design, shares = np.hstack([margins.people / size, covariates]), margins.votes / size
    rates, _, rank, _ = np.linalg.lstsq(design * np.sqrt(size), shares * np.sqrt(size))
    if len(size) <= rank:
        return 1.0
    left_over = _variance(shares - design @ rates, weights).sum() * len(size) / (len(size) - rank)
    chances = rates[:groups].clip(0, 1)
    by_chance = (design[:, :groups] @ (chances * (1 - chances))).sum() / size.sum()
    explained = _variance(design[:, :groups] @ rates[:groups], weights).sum()
    room = min(max(left_over - by_chance, 1e-12) / assumed.least_left_over, assumed.most_explained)
    return float(room / max(explained, room))


def estimate_odds(margins: Margins, prior: Prior, assumed: Assumptions) -> Odds:
    """The posterior mode and Laplace's approximation."""
    search, cells = _Scoring(margins, prior, assumed), prior.mean.size

    strength = place_strength(margins, assumed)
    converged = search.converge(strength)
    covariance = search.covariance[:, :cells]
    posterior = covariance[:cells] - covariance.T @ np.linalg.solve(
        search.system, search.information @ covariance
    )
    log_odds = (search.mean[:cells] + search.pull @ covariance).reshape(prior.mean.shape)
    return Odds(log_odds, (posterior + posterior.T) / 2, np.sqrt(search.place_variance), strength, converged)
