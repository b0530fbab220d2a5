import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from electorate.jobs.swing.learners import PackedTrees

RANDOM = np.random.default_rng(0)
COLUMNS = RANDOM.normal(size=(800, 4))
TARGET = COLUMNS[:, 0] * COLUMNS[:, 1] + RANDOM.normal(size=800)


def grown(**settings):
    return DecisionTreeRegressor(random_state=0, **settings).fit(COLUMNS, TARGET)


@pytest.mark.parametrize("rows", [1, 512, 1300])
def test_sums_match_scikit_learn(rows):
    trees = [grown(), grown(max_depth=2), grown(splitter="random"), grown(min_samples_split=801)]
    new = np.random.default_rng(rows).normal(size=(rows, 4))
    expected = np.array([tree.predict(new) for tree in trees])
    packed = PackedTrees(trees)
    np.testing.assert_allclose(packed.total(new), expected.sum(axis=0), atol=1e-12)
    np.testing.assert_allclose(packed.total(new, slice(1, 3)), expected[1:3].sum(axis=0), atol=1e-12)


def test_a_value_on_the_threshold_goes_left():
    tree = DecisionTreeRegressor().fit([[0], [1]], [3, 7])
    assert PackedTrees([tree]).total(np.array([[0.5]])) == tree.predict([[0.5]]) == 3


@pytest.mark.parametrize("node_size", [40, 150, 801])
def test_a_tree_cut_back_is_the_tree_grown_smaller(node_size):
    cut = PackedTrees([grown(min_samples_leaf=3)]).total(COLUMNS, node_size=node_size)
    np.testing.assert_allclose(cut, grown(min_samples_leaf=3, min_samples_split=node_size).predict(COLUMNS))
