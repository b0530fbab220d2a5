"""The race-level model, for forecasts from precincts and from district results alike.

    level = contest effect + Σ slope × predictor + state effect + Σ this election's slope × trait + noise

The predictors are the lean, the incumbent, the last race's residual, the candidates' midpoint, and products
of those. The state effects and the traits' slopes are new in each election, and so are errors that districts
share.

A table of races has `incumbency` (1 left, −1 right, 0 open), `carry` and `open_carry` (the last residual,
where its winner runs again and where not), `record` (whether the first is known), `state`, and any other
predictors and TRAITS. A past race also has `year`, `contest`, `level`, that level's sampling `variance`, and
`guessed`, where its incumbent was guessed from its own result.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import ndtri

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import interval
from electorate.jobs.core.regression import Term, regress
from electorate.jobs.core.sampling import Sample
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.heavy_tails import T_VARIANCE, scale_as_fitted
from electorate.jobs.forecast.outlook import Outlook
from electorate.jobs.forecast.priors import Normal
from electorate.kernels.arrays import Floats, Integers

Slopes = Mapping[str, Normal]

CHAINS, DRAWS = 4, 400
# The ways in which districts are similar. The lean's slope drifts as a random walk; the others start anew.
TRAITS = ("lean", "carried", "closeness", "trend", "turnout")
_CLOSE = 0.25
# A surprise in one of these slopes points to a fault in the inputs.
_CHECKED = ("lean", "incumbency", "carry", "open_carry")
# The predictors that one election explains by itself. The others come from earlier ones.
_PRESENT = ("lean", "open_lean", "incumbency", "response")
# The noise has one size in a seat with no record, one with a member's, and one if that member is polled.
_NOISE_GROUPS = ("open_sd", "passing_sd", "polled_sd")


def likely_incumbent(share: Floats) -> Floats:
    """The expected side of the incumbent in a race of which only the result is known."""
    return np.asarray(priors.RUNS_AGAIN * np.tanh(ndtri(share) / priors.TELLING_MARGIN))


def _predictors(races: pd.DataFrame, slopes: Slopes) -> tuple[pd.DataFrame, Floats]:
    """With the levels. A guessed incumbent is worth the prior's mean, as it would inflate its own slope."""
    guess = races["incumbency"].where(races["guessed"], 0.0)
    level = races["level"] - slopes["incumbency"].mean * guess
    return races.assign(incumbency=races["incumbency"] - guess), level.to_numpy()


def expected_levels(races: pd.DataFrame, slopes: Slopes) -> Floats:
    """One contest's levels as its leans, incumbents and midpoints explain them, by ridge regression.

    What they leave is the residual that a later race carries. A race with no level is only predicted.
    """
    names = [name for name in slopes if name in _PRESENT]
    mean, sd = np.array([Normal(0, priors.CONTEST_SD), *(slopes[name] for name in names)]).T
    predictors, level = _predictors(races, slopes)
    design = np.column_stack([np.ones(len(races)), predictors[names]])
    seen = ~np.isnan(level)
    precision = design[seen].T @ design[seen] + np.diag((priors.RESIDUAL_SD / sd) ** 2)
    coefficients = mean + np.linalg.solve(precision, design[seen].T @ (level - design @ mean)[seen])
    guess = (races["incumbency"] - predictors["incumbency"]).to_numpy()
    return np.asarray(design @ coefficients + slopes["incumbency"].mean * guess)


def spread_of(residuals: "pd.Series[float]", prior_races: float) -> float:
    """Their sd, among that many more of the usual size."""
    squares = residuals @ residuals + prior_races * priors.RESIDUAL_SD**2
    return float(np.sqrt(squares / (len(residuals) + prior_races)))


def traits_of(races: pd.DataFrame) -> pd.DataFrame:
    closeness = np.exp(-0.5 * (races["lean"] / _CLOSE) ** 2)
    traits = races.assign(carried=races["carry"] + races["open_carry"], closeness=closeness - 0.5)
    return traits.reindex(columns=TRAITS).fillna(0.0) / pd.Series(priors.TRAIT_UNITS)


def _yearly(values: "pd.Series[float]", year: "pd.Series[int]", drifts: bool) -> Floats:
    """The design of a slope in each year. One that drifts is counted back from the last year's."""
    own, years = year.to_numpy()[:, None], np.unique(year)
    return np.asarray(values.to_numpy()[:, None] * (own <= years[:-1] if drifts else own == years))


@dataclass(frozen=True)
class RaceModel:
    """Posterior draws, by row. `noise_sd` has a column for each group, and `races` counts their races."""

    priors: Slopes
    slopes: pd.DataFrame
    contests: Floats
    state_sd: Floats
    similar_sd: Floats
    noise_sd: Floats
    sample: Sample
    several_states: bool
    several_years: bool
    races: Integers

    def outlook(self, races: pd.DataFrame, baseline: list[int]) -> Outlook:
        """The election starts from the mean effect of the `baseline` contests, and no race is polled yet."""
        known = self.slopes.assign(election=self.contests[:, baseline].mean(axis=1))
        predictors = races.assign(election=1.0)[known.columns]
        states = pd.get_dummies(races["state"], dtype=float)
        step_sd = np.full(len(known), priors.INCUMBENCY_STEP_SD)
        return Outlook(
            parts=predictors * known.mean(),
            loadings=np.hstack([predictors, races[["incumbency"]], traits_of(races), states]),
            slope_errors=(known - known.mean()).to_numpy().T,
            fresh_sd=np.array(
                [step_sd, *[self.similar_sd] * len(TRAITS), *[self.state_sd] * states.shape[1]]
            ),
            noise_sd=self.noise_sd.T[races["record"].to_numpy(int)],
        )

    @property
    def polled_variance(self) -> float:
        """What a poll's being taken adds to the variance of a race whose member has a record."""
        _, unpolled, polled = np.mean(self.noise_sd**2, axis=0)
        return max(float(polled - unpolled), 0.0)

    def parameters(self, level: float) -> pd.DataFrame:
        slopes = [
            (name, self.slopes[name], informed(self.slopes[name], prior))
            for name, prior in self.priors.items()
        ]
        shared = [
            ("state_sd", self.state_sd, self.several_states),
            ("similar_sd", self.similar_sd, self.several_years and self.races.sum() > 100),
        ]
        noise = list(zip(_NOISE_GROUPS, self.noise_sd.T, self.races > priors.NOISE_PRIOR_RACES, strict=True))
        return parameter_table([*slopes, *shared, *noise[: 2 + ("challenged" in self.priors)]], level)

    def doubts(self) -> Iterator[str]:
        for name, prior in self.priors.items():
            if name in _CHECKED and abs((value := self.slopes[name].mean()) - prior.mean) > 2 * prior.sd:
                yield (
                    f"The estimate of {name} is {value:.2f}, far from the {prior.mean:.2f} (sd {prior.sd:g}) "
                    "that was expected. Check the leans, and the incumbents in the races table."
                )


def informed(draws: ArrayLike, prior: Normal) -> bool:
    return bool(np.asarray(draws).std() < priors.INFORMED * prior.sd)


def medians(draws: Floats, level: float, name: str, prefix: str = "") -> pd.DataFrame:
    """Each column's median and interval."""
    low, high = interval(draws, level)
    return pd.DataFrame({name: np.median(draws, axis=0), f"{prefix}low": low, f"{prefix}high": high})


def parameter_table(rows: Sequence[tuple[str, ArrayLike, bool]], level: float) -> pd.DataFrame:
    """From each one's name, its draws, and whether the data inform it."""
    names, draws, from_data = zip(*rows, strict=True)
    estimates = medians(np.column_stack(draws), level, "value")
    return pd.DataFrame({"parameter": names}).join(estimates).assign(informed=np.array(from_data, bool))


def noise_sd_per_scale() -> float:
    return float(np.sqrt(T_VARIANCE) / scale_as_fitted())


def regression_of(
    races: pd.DataFrame, slopes: Slopes, residual_sd: float
) -> tuple[Floats, dict[str, Term], Integers, Floats]:
    """The outcomes, terms, noise groups and prior scales that `regress` takes."""
    predictors, level = _predictors(races, slopes)
    terms = {name: Term.slope(predictors[name], prior.sd, prior.mean) for name, prior in slopes.items()}
    terms["contest"] = Term.by(races["contest"], priors.CONTEST_SD)
    # A state's own swing is the difference of two such effects.
    state_year = races.groupby(["year", "state"]).ngroup()
    terms["state"] = Term.by(state_year, priors.STATE_SWING_SD / np.sqrt(2), learnt=True)
    traits = [_yearly(trait, races["year"], name == "lean") for name, trait in traits_of(races).items()]
    terms["similar"] = Term(csr_array(np.hstack(traits)), priors.SIMILAR_SD, learnt=True)
    steps = csr_array(_yearly(predictors["incumbency"], races["year"], drifts=True))
    terms["incumbency steps"] = Term(steps, priors.INCUMBENCY_STEP_SD)
    # Races have grown more predictable, so the next election takes the noise of the latest ones.
    early = races["year"] < races["year"].nlargest(priors.RECENT_RACES).min()
    polled = races.get("challenged", 0.0) != 0
    group = (races["record"] * (1 + polled) + len(_NOISE_GROUPS) * early).to_numpy(int)
    sds = residual_sd * np.sqrt([1, 1 - priors.CARRY**2, 1 - priors.CARRY**2])
    return level, terms, group, np.tile(sds, 1 + early.any()) / noise_sd_per_scale()


def fit_races(context: Context, races: pd.DataFrame, slopes: Slopes, residual_sd: float) -> RaceModel:
    """`races` are the past's contested ones. `slopes` and `residual_sd` are the priors."""
    level, terms, group, scale = regression_of(races, slopes, residual_sd)
    posterior = regress(
        context, level, terms, group, scale, CHAINS, DRAWS, races["variance"], priors.NOISE_PRIOR_RACES
    )
    # Residuals count from their contest's plain mean, so the next election must start from that too.
    fixed = posterior.effect(*(name for name in slopes if name in _PRESENT)).mean(axis=0)
    means = np.bincount(races["contest"], level - fixed) / np.bincount(races["contest"])
    contests = posterior.coefficients["contest"] - posterior.coefficients["contest"].mean(axis=0) + means
    return RaceModel(
        priors=slopes,
        slopes=pd.DataFrame({name: posterior.coefficients[name][:, 0] for name in slopes}),
        contests=contests,
        state_sd=posterior.sd["state"],
        similar_sd=posterior.sd["similar"],
        noise_sd=posterior.scale[:, : len(_NOISE_GROUPS)] * noise_sd_per_scale(),
        sample=posterior.sample,
        several_states=races["state"].nunique() > 10,
        several_years=races["year"].nunique() > 1,
        races=np.bincount(group, minlength=len(scale))[: len(_NOISE_GROUPS)],
    )
