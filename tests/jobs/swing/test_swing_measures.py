from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from electorate.jobs.core.context import Context
from electorate.jobs.swing.calibration import Calibration, best_threshold, simplex_weights, stacking_weights
from electorate.jobs.swing.explain import importance, interactions, swapped_scores
from electorate.jobs.swing.metrics import auc, measure
from electorate.jobs.swing.sample import Sample
from electorate.jobs.swing.validation import Evaluation, Validation, deciles, rates_by_decile


def scored(rows=600, seed=0):
    """Tied scores, outcomes that follow them, and weights."""
    random = np.random.default_rng(seed)
    scores = random.beta(1, 4, rows).round(2).clip(0.01)
    return scores, (random.random(rows) < scores).astype(float), random.lognormal(size=rows)


def test_weighted_metrics_and_their_resamples_match_scikit_learn():
    scores, swung, weight = scored()
    called, resamples = scores >= 0.3, np.random.default_rng(0).poisson(1, (2, 600)).astype(np.uint8)
    for found, copies in zip(measure(scores, 0.3, swung, weight, resamples), (1, *resamples), strict=True):
        weighted = {"sample_weight": weight * copies}
        expected = [
            metrics.roc_auc_score(swung, scores, **weighted),
            metrics.r2_score(swung, scores, **weighted),
            metrics.matthews_corrcoef(swung, called, **weighted),
            metrics.log_loss(swung, scores, **weighted),
            metrics.recall_score(swung, called, **weighted),
            metrics.recall_score(swung, called, pos_label=0, **weighted),
        ]
        assert found == pytest.approx(expected)
        assert auc(scores, swung, weight * copies) == pytest.approx(expected[0])


def test_the_threshold_has_the_best_mcc():
    scores, swung, weight = scored()

    def mcc(threshold):
        return metrics.matthews_corrcoef(swung, scores >= threshold, sample_weight=weight)

    assert mcc(best_threshold(scores, swung, weight)) == pytest.approx(max(map(mcc, np.unique(scores))))


@pytest.mark.parametrize("seed", range(5))
def test_simplex_weights_match_a_search_of_every_face(seed):
    scores, swung, weight = scored(seed=seed)
    random = np.random.default_rng(seed)
    predictions = scores * random.uniform(0.3, 1.5, (6, 1)) + random.normal(0, 0.05, (6, len(scores)))
    products = ((predictions - swung) * weight) @ (predictions - swung).T
    feasible = []
    for face in (list(face) for size in range(1, 7) for face in combinations(range(6), size)):
        mix = np.zeros(6)
        mix[face] = np.linalg.solve(products[np.ix_(face, face)], np.ones(len(face)))
        feasible += [mix / mix.sum()] if (mix / mix.sum() >= 0).all() else []
    best = min(feasible, key=lambda mix: mix @ products @ mix)
    assert simplex_weights(predictions, swung, weight) == pytest.approx(best, abs=1e-4)


def test_a_learner_with_a_slight_weight_leaves_the_stack():
    """Learners with unrelated errors earn weights in inverse proportion to their squares."""
    predictions, swung, weight = np.diag(np.array([60, 37, 3]) ** -0.5), np.zeros(3), np.ones(3)
    assert simplex_weights(predictions, swung, weight) == pytest.approx([0.6, 0.37, 0.03], abs=1e-4)
    assert stacking_weights(predictions, swung, weight) == pytest.approx([60 / 97, 37 / 97, 0], abs=1e-4)


def test_platt_scaling_is_a_logistic_regression_on_the_log_odds():
    truth, swung, weight = scored(rows=20_000)
    timid = (logit(truth) + 1) / 2
    calibration = Calibration.fit(expit(timid), swung, weight)
    line = LogisticRegression(C=1e9, tol=1e-8).fit(timid[:, None], swung, weight)
    assert (calibration.intercept, calibration.slope) == pytest.approx(
        (*line.intercept_, *line.coef_[0]), abs=0.01
    )


def test_platt_scaling_keeps_the_order_of_a_perverse_learner():
    scores, swung, weight = scored()
    assert Calibration.fit(1 - scores, swung, weight).slope > 0


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_decile_rates_have_wilson_intervals_and_skip_the_unknown(level):
    scores = np.arange(200) / 200
    indicator = (np.arange(200) % 4 == 0).astype(float)
    indicator[:2] = np.nan
    first, *others = rates_by_decile(scores, indicator, np.ones(200), level).itertuples()
    assert (first.respondents, first.rate, len(others)) == (18, 4 / 18, 9)
    assert (first.low, first.high) == pytest.approx(binomtest(4, 18).proportion_ci(level, "wilson"))


def test_deciles_split_the_weight_and_keep_ties_together():
    assert deciles(np.array([0.1, 0.2, 0.2, 0.3]), np.array([65.0, 20, 1, 14])).tolist() == [4, 8, 8, 10]


def test_auc_intervals_cover_the_truth():
    truth = auc(*scored(rows=400_000)[:2], np.ones(400_000))
    covered = []
    for seed in range(1, 61):
        scores, swung, _ = scored(rows=400, seed=seed)
        sample = Sample(scores[:, None], np.array([False]), swung, np.ones(400))
        validation = Validation.draw(sample, 100, Context(seed))
        row = Evaluation(scores, 0.3, validation.measure(scores, 0.3)).metrics(0.9)
        covered.append(row["auc_low"] < truth < row["auc_high"])
    assert 0.78 < np.mean(covered) < 0.99


class Formula:
    """A stand-in for an ensemble, whose first two predictors interact and whose last is unused."""

    def score(self, answers):
        first, second, third, _ = np.nan_to_num(answers).T
        return expit(0.5 * first * second + third)


def test_swapping_each_answer_once_gives_the_scores_of_plain_permutation():
    random = np.random.default_rng(0)
    answers = random.choice([np.nan, 0, 1, 2], (300, 4))
    donors = np.array([random.permutation(300) for _ in range(7)])
    swapped = swapped_scores(Formula(), answers, Formula().score(answers), [0, 2], donors)
    for scores, donor in zip(swapped, donors, strict=True):
        plain = answers.copy()
        plain[:, [0, 2]] = answers[donor][:, [0, 2]]
        np.testing.assert_allclose(scores, Formula().score(plain))


def test_a_known_formula_is_explained():
    random = np.random.default_rng(0)
    answers = random.normal(size=(3000, 4))
    scores, weight = Formula().score(answers), np.ones(3000)
    positions = {"a": 0, "b": 1, "c": 2, "d": 3}
    pairs = interactions(positions, Formula(), answers, scores, weight, Context())
    assert pairs.iloc[0].tolist() == ["a", "b", pytest.approx(0.5, abs=0.04)]
    assert pairs["strength"].iloc[1] < 0.01

    swung = (random.random(3000) < scores).astype(float)
    validation = Validation.draw(Sample(answers, np.zeros(4, bool), swung, weight), 50, Context())
    intact = Evaluation(scores, 0.5, validation.measure(scores, 0.5))
    losses = importance(
        {"c": [2], "d": [3], "all": [0, 1, 2]}, Formula(), validation, intact, 10, 0.9, Context()
    )
    assert losses.index.tolist() == ["all", "c", "d"]
    assert losses["importance"]["all"] == pytest.approx(intact.metrics(0.9)["auc"] - 0.5, abs=0.015)
    assert losses["low"]["c"] < losses["importance"]["c"] < losses["high"]["c"]
    assert (losses.loc["d"] == 0).all()
