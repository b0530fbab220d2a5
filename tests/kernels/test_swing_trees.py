import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from electorate.jobs.swing.trees import Trees, binned
from electorate.kernels.swing_trees import MOST_BINS, NODE, Growth, grow

RANDOM = np.random.default_rng(0)
COLUMNS = RANDOM.integers(-20, 20, (1300, 4)).astype(float)
TARGET = COLUMNS[:, 0] * COLUMNS[:, 1] / 100 + RANDOM.normal(size=1300)
WEIGHT = RANDOM.lognormal(size=1300)


def grown(growth, columns=COLUMNS, target=TARGET, seed=0):
    rows = len(target)
    nodes, outcomes = np.zeros(2 * rows, NODE), (WEIGHT[:rows], target, np.ones(rows))
    everyone, random = np.arange(rows, dtype=np.uint32), np.random.default_rng(seed)
    used = grow(nodes, 0, binned(columns), everyone, outcomes, growth, random)
    return Trees(nodes[:used], np.array([0]))


@pytest.mark.parametrize(
    ("depth", "node_size", "leaf_size"), [(99, 2, 1), (3, 2, 1), (99, 40, 7), (9, 1301, 1)]
)
def test_a_tree_matches_scikit_learn(depth, node_size, leaf_size):
    tree = DecisionTreeRegressor(max_depth=depth, min_samples_split=node_size, min_samples_leaf=leaf_size)
    expected = tree.fit(COLUMNS, TARGET, WEIGHT).predict(COLUMNS)
    np.testing.assert_allclose(grown(Growth(4, depth, node_size, leaf_size, False)).total(COLUMNS), expected)


@pytest.mark.parametrize("node_size", [40, 150, 1301])
def test_a_tree_cut_back_is_the_tree_grown_smaller(node_size):
    cut = grown(Growth(4, 99, 2, 3, False)).total(COLUMNS, node_size=node_size)
    np.testing.assert_allclose(cut, grown(Growth(4, 99, node_size, 3, False)).total(COLUMNS))


def test_a_value_on_the_threshold_goes_left():
    tree = grown(Growth(1, 1, 2, 1, False), np.array([[0.0], [1.0]]), np.array([3.0, 7.0]))
    assert tree.total(np.array([[0.5], [0.51]])) == pytest.approx([3, 7])


def test_random_cuts_fall_evenly_between_the_values():
    values = np.arange(40.0) % 4
    roots = [grown(Growth(1, 1, 2, 1, True), values[:, None], values, seed).nodes[0] for seed in range(300)]
    thresholds, counts = np.unique([root["threshold"] for root in roots], return_counts=True)
    assert thresholds.tolist() == [0.5, 1.5, 2.5]
    assert counts.min() > 75


def test_a_node_looks_past_columns_that_do_not_vary():
    columns = np.column_stack([np.zeros((1300, 30)), COLUMNS[:, 0]])
    assert grown(Growth(1, 1, 2, 1, False), columns).nodes[0]["column"] == 30


def test_bins_resolve_the_tail_of_a_column_that_is_mostly_zero():
    values = np.append(np.zeros(9000), np.random.default_rng(0).lognormal(size=1000))
    bins, cuts, (size,) = binned(values[:, None])
    assert MOST_BINS / 2 < size <= MOST_BINS
    np.testing.assert_array_equal(bins[0], np.searchsorted(cuts[0, : size - 1], values.astype(np.float32)))
    assert np.bincount(bins[0])[1:].max() < 35
