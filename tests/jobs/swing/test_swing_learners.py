from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.special import expit, ndtr
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import SplineTransformer
from sklearn.svm import LinearSVC
from statsmodels.discrete.discrete_model import Probit

from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.swing import learners, linear, trees
from electorate.jobs.swing.encoding import Encoder
from electorate.jobs.swing.load import load
from electorate.jobs.swing.network import GroupLasso
from electorate.jobs.swing.sample import Sample
from electorate.jobs.swing.settings import Settings
from electorate.jobs.swing.simulate import VOTES, simulate

PANEL, PREDICTORS = simulate(respondents=2000, predictors=8)
SETTINGS = Settings(survey=PANEL, votes=VOTES, predictors=PREDICTORS, weight="survey_weight", forest_trees=15)


def encoded(sample):
    return Encoder(sample).design(sample)


@pytest.fixture(scope="module")
def design():
    return encoded(load(SETTINGS, Inputs()).sample)


def numeric_sample(answers, swung, weight=None):
    weight = np.ones(len(swung)) if weight is None else weight / weight.mean()
    return Sample(answers, np.zeros(answers.shape[1], bool), swung.astype(float), weight)


def test_the_network_meets_the_group_lassos_optimality_conditions(design):
    """Checked on the overlapped design, written out column by column."""
    problem = GroupLasso(design)
    (coefficients,) = problem.path([1.0], tolerance=1e-4)
    share = design.weight / design.weight.sum()
    residual = share * (design.swung - expit(problem.network(coefficients).log_odds(design.columns)))
    blocks = [design.columns[:, design.owner == at] for at in range(len(PREDICTORS))]
    blocks = [block / max(1, np.sqrt((share @ block**2).sum())) for block in blocks]
    active = 0
    for first, second in combinations_with_replacement(range(len(blocks)), 2):
        products = (blocks[first][:, :, None] * blocks[second][:, None]).reshape(len(share), -1)
        pair = np.hstack([blocks[first], blocks[second], products]) / np.sqrt(3)
        pull = np.linalg.norm(residual @ (blocks[first] if first == second else pair)) / problem.noise
        if coefficients[problem.group == 1 + first * len(blocks) + second].any():
            active += 1
            assert pull == pytest.approx(1, abs=0.002)
        else:
            assert pull < 1.002
    assert 4 < active < 30
    assert abs(residual.sum()) < 1e-5


def test_an_interaction_brings_both_main_effects():
    """Neither predictor matters alone, so a plain lasso on products would leave both out."""
    random = np.random.default_rng(0)
    answers = random.normal(size=(3000, 6))
    swung = random.random(3000) < expit(1.5 * answers[:, 1] * answers[:, 4])
    problem = GroupLasso(encoded(numeric_sample(answers, swung)))
    strict, loose = map(problem.network, problem.path([4.0, 0.7]))
    assert np.argwhere(strict.products).tolist() == [[1, 4]]
    assert np.flatnonzero(strict.main).tolist() == [1, 4]
    assert np.count_nonzero(loose.products) > 1
    assert loose.main[np.argwhere(loose.products)].all()


def test_the_probit_recovers_planted_probabilities():
    random = np.random.default_rng(0)
    answers = random.normal(size=(20_000, 2))
    truth = ndtr(-1 + answers @ [0.8, -0.3])
    design = encoded(numeric_sample(answers, random.random(20_000) < truth))
    (fitted,) = linear.probit(design, [1.0], None, 0)(design.columns)
    assert np.abs(fitted - truth).mean() < 0.005


def test_the_probit_matches_statsmodels():
    random = np.random.default_rng(0)
    answers = random.normal(size=(400, 3))
    design = encoded(numeric_sample(answers, answers[:, 0] + random.normal(size=400) > 1))
    expected = Probit(design.swung, np.column_stack([np.ones(400), answers])).fit(disp=False).predict()
    np.testing.assert_allclose(linear.probit(design, [1e-4], None, 0)(design.columns)[0], expected, atol=1e-3)


def test_the_svm_matches_scikit_learn_when_every_row_is_a_landmark(design):
    columns, swung, weight = design.columns[:200], design.swung[:200], design.weight[:200]
    new = design.columns[200:]
    path = linear.svm(replace(design, columns=columns, swung=swung, weight=weight), [0.2, 5], 0.7, 0)(new)
    kernel = Nystroem(gamma=0.7 / columns.var(axis=0).sum(), n_components=200).fit(columns)
    for cost, probabilities in zip([0.2, 5], path, strict=True):
        machine = LinearSVC(C=cost, dual=False, tol=1e-9, intercept_scaling=100)
        machine.fit(kernel.transform(columns), swung, weight)
        expected = expit(machine.decision_function(kernel.transform(new)))
        np.testing.assert_allclose(probabilities, expected, atol=1e-3)


def test_the_gam_matches_scikit_learn(design):
    smooth = [len(np.unique(column)) > 2 for column in design.columns.T]
    splines = SplineTransformer(n_knots=4).fit_transform(design.columns[:, smooth])
    features = np.hstack([design.columns, splines])
    for ridge, probabilities in zip(
        [10, 0.1], linear.gam(design, [10, 0.1], 4, 0)(design.columns), strict=True
    ):
        model = LogisticRegression(C=1 / ridge, solver="newton-cholesky", tol=1e-9)
        model.fit(features, design.swung, design.weight)
        np.testing.assert_allclose(probabilities, model.predict_proba(features)[:, 1], atol=1e-3)


@pytest.mark.parametrize("name", ["probit", "svm", "gam"])
@pytest.mark.parametrize("amount", [1e-4, 1e4])
def test_separated_classes_and_repeated_columns_leave_the_linear_learners_finite(name, amount):
    swung = np.arange(300) % 3 == 0
    design = encoded(numeric_sample(np.column_stack([swung, swung, np.ones(300)]), swung))
    learner = learners.learner_named(name, SETTINGS)
    (fitted,) = learner.fit(design, [amount], learner.outer(SETTINGS)[0], 0)(design.columns)
    assert fitted[swung].min() > fitted[~swung].max()


def test_boostings_stages_match_scikit_learn_when_nothing_is_drawn(monkeypatch):
    monkeypatch.setattr(trees, "BOOSTING_ROWS", 1)
    monkeypatch.setattr(trees, "BOOSTING_COLUMNS", 1)
    random = np.random.default_rng(0)
    answers = random.integers(7, size=(600, 3)).astype(float)
    swung = random.random(600) < expit(answers[:, 0] - answers[:, 1] - 1)
    design = encoded(numeric_sample(answers, swung, random.lognormal(size=600)))
    model = GradientBoostingClassifier(
        n_estimators=20, learning_rate=trees.LEARNING_RATE, min_samples_leaf=trees.BOOSTING_LEAF
    )
    expected = np.array(
        list(model.fit(design.columns, swung, design.weight).staged_predict_proba(design.columns))
    )
    np.testing.assert_allclose(trees.boosting(design, [5, 20], 3, 0)(design.columns), expected[[4, 19], :, 1])


@pytest.mark.parametrize("name", ["random_forest", "extra_trees"])
@pytest.mark.parametrize("rare", [1, 0])
def test_thinning_the_common_class_leaves_a_forests_probabilities_unbiased(name, rare):
    answers = np.repeat([0.0, 1.0], 4000)[:, None]
    is_rare = np.arange(8000) % np.repeat([100, 10], 4000) == 0
    design = encoded(numeric_sample(answers, is_rare == rare))
    (fitted,) = learners.learner_named(name, SETTINGS).fit(design, [10], 1.0, 0)(design.columns[[0, -1]])
    assert (fitted if rare else 1 - fitted) == pytest.approx([0.01, 0.1], rel=0.1)


def test_the_neighbours_stages_match_a_fit_at_each_size():
    random = np.random.default_rng(0)
    design = encoded(numeric_sample(random.normal(size=(300, 3)), random.random(300) < 0.3))
    everyone, *path = learners.knn(design, [1000, 30, 5], None, 0)(design.columns)
    np.testing.assert_allclose(everyone, design.swing_rate)
    for neighbours, probabilities in zip([30, 5], path, strict=True):
        model = KNeighborsClassifier(neighbours).fit(design.columns, design.swung)
        np.testing.assert_allclose(probabilities, model.predict_proba(design.columns)[:, 1])


@pytest.mark.parametrize(
    ("name", "tolerance"), [("neural_network", 0), ("interaction_network", 0.003), ("gam", 0.003)]
)
def test_the_last_stage_is_the_fit_made_directly(design, name, tolerance):
    learner = learners.learner_named(name, SETTINGS)
    staged, outer = learner.staged(SETTINGS)[:3], learner.outer(SETTINGS)[0]
    last, direct = (learner.fit(design, some, outer, 0)(design.columns)[-1] for some in (staged, staged[-1:]))
    assert np.abs(last - direct).mean() <= tolerance


@pytest.mark.parametrize("name", [*SETTINGS.learners, "gam"])
def test_every_learner_follows_survey_weights(name):
    """Two halves of the sample disagree, and the heavier one must win."""
    random = np.random.default_rng(0)
    answers = random.normal(size=(600, 1))
    half = np.arange(600) % 2 == 0
    learner = learners.learner_named(name, SETTINGS)
    for heavy, sign in ((half, 1), (~half, -1)):
        design = encoded(numeric_sample(answers, (answers[:, 0] > 0) == half, np.where(heavy, 10.0, 1.0)))
        predict = learner.fit(design, learner.staged(SETTINGS)[:1], learner.outer(SETTINGS)[0], 0)
        assert sign * np.corrcoef(predict(design.columns)[0], answers[:, 0])[0, 1] > 0.4


def test_new_answers_are_encoded_on_the_training_rows_terms():
    answers = np.array([[1, 0], [2, 1], [9, 1], [np.nan, np.nan]] * 5)
    sample = replace(numeric_sample(answers, np.zeros(20)), categorical=np.array([False, True]))
    encoder = Encoder(sample)
    assert encoder.owner.tolist() == [0, 0, 1, 1, 1]
    np.testing.assert_allclose(encoder(answers).mean(axis=0), 0, atol=1e-12)
    unanswered, median, huge, largest = encoder(np.array([[np.nan, 0], [2, 0], [1e9, 7], [9, 0]]))
    assert unanswered[0] == median[0]
    assert unanswered[1] > median[1]
    assert huge[0] == largest[0]
    assert (huge[2:] < 0).all()
