"""What the held-out respondents say about the scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import roc_curve
from statsmodels.stats.proportion import proportion_confint

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import bootstrap, interval
from electorate.jobs.swing.ensemble import Model
from electorate.jobs.swing.metrics import METRICS, measure
from electorate.jobs.swing.sample import Sample
from electorate.kernels.arrays import Floats, Integers

_ROC_POINTS = 500


def _compact(copies: Integers, _random: np.random.Generator) -> NDArray[np.uint8]:
    return copies.astype(np.uint8)


@dataclass(frozen=True)
class Validation:
    """The held-out respondents. Every model meets the same `resamples`, so differences are paired."""

    sample: Sample
    resamples: NDArray[np.uint8]

    @classmethod
    def draw(cls, sample: Sample, replicates: int, context: Context) -> Validation:
        resamples = bootstrap(context, len(sample), replicates, _compact, batch=replicates)
        # No metric is defined for a resample with one class.
        return cls(
            sample, np.array([copies for copies in resamples if 0 < copies @ sample.swung < len(sample)])
        )

    def measure(self, scores: Floats, threshold: float, resamples: slice = slice(None)) -> Floats:
        """The metrics of the respondents themselves, then a row for each resample."""
        return measure(scores, threshold, self.sample.swung, self.sample.weight, self.resamples[resamples])


@dataclass(frozen=True)
class Evaluation:
    """A model's scores of the held-out respondents, and `Validation.measure` of them."""

    scores: Floats
    threshold: float
    measures: Floats

    def metrics(self, level: float) -> dict[str, float]:
        low, high = interval(self.measures[1:], level)
        row = dict(zip(METRICS, self.measures[0], strict=True)) | {"threshold": self.threshold}
        for at, metric in enumerate(METRICS):
            row |= {f"{metric}_low": low[at], f"{metric}_high": high[at]}
        return row

    def auc_above(self, other: Evaluation, name: str, level: float) -> dict[str, float]:
        gain = self.measures[:, 0] - other.measures[:, 0]
        low, high = interval(gain[1:], level)
        return {name: gain[0], f"{name}_low": float(low), f"{name}_high": float(high)}


def evaluate(model: Model, validation: Validation, predictors: list[int] | None = None) -> Evaluation:
    sample = validation.sample.predictors(predictors) if predictors else validation.sample
    scores, threshold = model.score(sample.answers), model.calibration.threshold
    return Evaluation(scores, threshold, validation.measure(scores, threshold))


def roc_table(evaluated: Mapping[str, Evaluation], sample: Sample) -> pd.DataFrame:
    curves = []
    for name, model in evaluated.items():
        false_alarms, hits, thresholds = roc_curve(sample.swung, model.scores, sample_weight=sample.weight)
        curve = pd.DataFrame(
            {
                "learner": name,
                "threshold": thresholds.clip(max=1),
                "sensitivity": hits,
                "specificity": 1 - false_alarms,
            }
        )
        curves.append(curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), _ROC_POINTS), dtype=int)])
    return pd.concat(curves)


def deciles(scores: Floats, weight: Floats) -> Integers:
    """1 to 10, with a tenth of the weight in each. Equal scores share a decile."""
    rank = np.unique(scores, return_inverse=True)[1]
    share = np.bincount(rank, weight) / weight.sum()
    return np.asarray(1 + np.minimum(10 * (share.cumsum() - share / 2), 9).astype(int)[rank])


def rates_by_decile(scores: Floats, indicator: Floats, weight: Floats, level: float) -> pd.DataFrame:
    """The rate of a 1, 0 or NaN indicator, with Wilson's interval at Kish's effective sample size."""
    known = ~np.isnan(indicator)
    present, decile = np.unique(deciles(scores, weight)[known], return_inverse=True)
    total, squares, score, ones = (
        np.bincount(decile, (weight * values)[known]) for values in (1, weight, scores, indicator)
    )
    rate, effective = ones / total, total**2 / squares
    low, high = proportion_confint(rate * effective, effective, 1 - level, "wilson")
    return pd.DataFrame(
        {
            "decile": present,
            "respondents": np.bincount(decile),
            "weight": total,
            "mean_score": score / total,
            "rate": rate,
            "low": low.clip(0, rate),
            "high": high.clip(rate, 1),
        }
    )
