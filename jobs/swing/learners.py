"""The eight learners and the GAM baseline.

Each has a staged hyperparameter, whose values all come from one fit: a penalty lowered from the last
solution, more trees or epochs, or a forest cut back. Some also have an outer hyperparameter, for which
each value needs a fit of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr
from sklearn import config_context
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import SplineTransformer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor
from statsmodels.genmod.families import Binomial, links
from statsmodels.genmod.generalized_linear_model import GLM

from electorate.jobs.swing.encoding import Design
from electorate.jobs.swing.network import GroupLasso
from electorate.jobs.swing.settings import Settings
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.swing_trees import add_leaf_values

_COMMON_PER_RARE = 3
# Thinning a class below the first saves no time. The second keeps a forest small, however large the survey.
_ROWS_PER_CLASS = (500, 25_000)
# From (rows, columns) to the probabilities at each value of the staged hyperparameter.
Predict = Callable[[Floats], list[Floats]]
LANDMARKS = 250
# This keeps the time linear in the size of the survey, and the fitted learner small.
MOST_NEIGHBOUR_ROWS = 20_000
FOREST_LEAF = 3
BOOSTING = {"learning_rate": 0.04, "subsample": 0.5, "max_features": 0.3, "min_samples_leaf": 20}
SVM = {"dual": False, "tol": 1e-2}
NEURAL = {"alpha": 0.3, "learning_rate_init": 0.005}


def tree_samples(swung: Floats, seed: int, replace: bool) -> Iterator[tuple[Integers, Floats]]:
    """For one tree after another: its rows, and how many respondents each of them stands for.

    Swing voters are few, so a tree learns little from still more steady voters, who take most of its time.
    Each tree draws its own, so the forest as a whole sees them all.
    """
    random = np.random.default_rng(seed)
    classes = [np.flatnonzero(swung == outcome) for outcome in (0, 1)]
    most = np.clip(_COMMON_PER_RARE * min(map(len, classes)), *_ROWS_PER_CLASS)
    sizes = [min(len(members), most) for members in classes]
    thinning = np.array([len(members) for members in classes]) / sizes
    while True:
        drawn = [random.choice(members, size, replace) for members, size in zip(classes, sizes, strict=True)]
        rows, copies = np.unique(np.concatenate(drawn), return_counts=True)
        yield rows, copies * thinning[swung[rows].astype(int)]


class PackedTrees:
    """Trees as flat arrays, which are quick to send and to predict from."""

    def __init__(self, estimators: Sequence[Any]) -> None:
        trees = [estimator.tree_ for estimator in estimators]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        self._roots = roots.astype(np.uint32)
        self._column = np.concatenate([tree.feature for tree in trees]).astype(np.uint32)
        self._threshold = np.concatenate([tree.threshold for tree in trees])
        self._value = np.concatenate([tree.value[:, 0, 0] for tree in trees])
        self._children = np.concatenate(
            [
                root + np.column_stack([tree.children_left, tree.children_right])
                for root, tree in zip(roots, trees, strict=True)
            ]
        ).astype(np.uint32)
        self._split_size = np.concatenate(
            [np.where(tree.children_left < 0, 0, tree.n_node_samples) for tree in trees]
        ).astype(np.int32)

    def total(self, columns: Floats, trees: slice = slice(None), node_size: int = 2) -> Floats:
        """Each row's sum over `trees`, as if no node with fewer than `node_size` rows had been split."""
        total = np.zeros(len(columns))
        add_leaf_values(
            total,
            np.ascontiguousarray(columns, dtype=np.float32),
            self._roots[trees],
            self._column,
            self._threshold,
            self._children,
            self._split_size >= node_size,
            self._value,
        )
        return total


def probit(design: Design, ridges: Sequence[float], _outer: None, _seed: int) -> Predict:
    """The ridge keeps the fit finite when dummies are collinear or separate the classes."""
    rows, columns = design.columns.shape
    with_intercept = np.column_stack([np.ones(rows), design.columns])
    model = GLM(design.swung, with_intercept, Binomial(links.Probit()), var_weights=design.weight)
    stages = [np.zeros(columns + 1)]
    for ridge in ridges:
        penalty = np.append(0, np.full(columns, ridge / rows))
        fitted = model.fit_regularized(alpha=penalty, L1_wt=0, start_params=stages[-1], opt_method="L-BFGS-B")
        stages.append(fitted.params)
    return lambda new: [ndtr(beta[0] + new @ beta[1:]) for beta in stages[1:]]


def knn(design: Design, neighbours: Sequence[int], _outer: None, seed: int) -> Predict:
    pool = np.random.default_rng(seed).permutation(len(design.swung))[:MOST_NEIGHBOUR_ROWS]
    search = NearestNeighbors(n_neighbors=min(max(neighbours), len(pool)), algorithm="brute")
    search.fit(design.columns[pool])
    weight, swung = design.weight[pool], design.swung[pool]

    def predict(new: Floats) -> list[Floats]:
        # For hundreds of neighbours, partitioning the distances beats the default, a heap.
        with config_context(enable_cython_pairwise_dist=False, working_memory=4):
            nearest = search.kneighbors(new, return_distance=False)
        return [np.average(swung[nearest[:, :k]], axis=1, weights=weight[nearest[:, :k]]) for k in neighbours]

    return predict


def interaction_network(design: Design, penalties: Sequence[float], _outer: None, _seed: int) -> Predict:
    problem = GroupLasso(design)
    stages = [problem.network(coefficients) for coefficients in problem.path(penalties)]
    return lambda new: [expit(network.log_odds(new)) for network in stages]


def svm(design: Design, costs: Sequence[float], gamma: float, seed: int) -> Predict:
    """A radial kernel through Nyström landmarks, since the exact fit's time grows with the square of rows."""
    kernel = Nystroem(
        gamma=gamma / (design.columns.var(axis=0).sum() or 1),
        n_components=min(LANDMARKS, len(design.swung)),
        random_state=seed,
    )
    features = kernel.fit_transform(design.columns)
    stages = [LinearSVC(C=cost, **SVM).fit(features, design.swung, design.weight) for cost in costs]

    def predict(new: Floats) -> list[Floats]:
        new_features = kernel.transform(new)
        # Platt scaling later turns the squashed margin into a probability.
        return [expit(machine.decision_function(new_features)) for machine in stages]

    return predict


def batch_size(rows: int) -> int:
    """About 25 steps an epoch, so that a small survey is trained as thoroughly as one of the paper's size."""
    return int(np.clip(rows // 25, 1, 512))


def neural_network(design: Design, epochs: Sequence[int], units: int, seed: int) -> Predict:
    rows, random = len(design.swung), np.random.RandomState(seed)
    # scikit-learn's own shuffling inspects the array anew for each batch, which costs as much as the step.
    network = MLPClassifier(
        (units,), batch_size=batch_size(rows), shuffle=False, random_state=random, **NEURAL
    )
    swung = design.swung.astype(bool)
    stages = []
    for epoch in range(1, max(epochs) + 1):
        order = random.permutation(rows)
        network.partial_fit(design.columns[order], swung[order], design.weight[order], classes=[False, True])
        if epoch in epochs:
            stages.append(deepcopy(network))
    return lambda new: [stage.predict_proba(new)[:, 1] for stage in stages]


def forest(
    design: Design, node_sizes: Sequence[int], features: float, seed: int, *, trees: int, extra: bool
) -> Predict:
    """A random forest, or extremely randomised trees. On 0/1 outcomes, squared error splits as Gini does."""
    random = np.random.RandomState(seed)
    columns = design.columns.astype(np.float32)
    grown = []
    for rows, stands_for in islice(tree_samples(design.swung, seed, replace=not extra), trees):
        tree = DecisionTreeRegressor(
            splitter="random" if extra else "best",
            max_features=features,
            min_samples_split=min(node_sizes),
            min_samples_leaf=FOREST_LEAF,
            random_state=random,
        )
        weight = design.weight[rows] * stands_for
        grown.append(tree.fit(columns[rows], design.swung[rows], weight, check_input=False))
    packed = PackedTrees(grown)
    return lambda new: [packed.total(new, node_size=size) / trees for size in node_sizes]


def boosting(design: Design, trees: Sequence[int], depth: int, seed: int) -> Predict:
    model = GradientBoostingClassifier(
        n_estimators=max(trees), max_depth=depth, random_state=seed, **BOOSTING
    )
    packed = PackedTrees(model.fit(design.columns, design.swung, design.weight).estimators_[:, 0])
    start = logit(design.swing_rate)

    def predict(new: Floats) -> list[Floats]:
        stages = [packed.total(new, slice(*ends)) for ends in pairwise([0, *trees])]
        return list(expit(start + BOOSTING["learning_rate"] * np.cumsum(stages, axis=0)))

    return predict


def gam(design: Design, ridges: Sequence[float], knots: int, _seed: int) -> Predict:
    """An additive logistic model, with cubic splines for the columns that have more than two values."""
    smooth = np.array([len(np.unique(column)) > 2 for column in design.columns.T])
    splines = SplineTransformer(n_knots=knots).fit(design.columns[:, smooth]) if smooth.any() else None

    def basis(columns: Floats) -> Floats:
        return np.hstack([columns, splines.transform(columns[:, smooth])]) if splines else columns

    features = basis(design.columns)
    model = LogisticRegression(solver="newton-cg", warm_start=True)
    stages = [
        deepcopy(model.set_params(C=1 / ridge).fit(features, design.swung, design.weight)) for ridge in ridges
    ]

    def predict(new: Floats) -> list[Floats]:
        new_features = basis(new)
        return [stage.predict_proba(new_features)[:, 1] for stage in stages]

    return predict


@dataclass(frozen=True)
class Learner:
    """`fit(design, staged values, outer value, seed)`, and the plan keys that list those values."""

    fit: Callable[[Design, Sequence[Any], Any, int], Predict]
    staged_key: str
    outer_key: str | None = None
    descending: bool = False

    def staged(self, settings: Settings) -> list[Any]:
        """In the order of fitting, which runs from the simplest model."""
        return sorted(getattr(settings, self.staged_key), reverse=self.descending)

    def outer(self, settings: Settings) -> list[Any]:
        return sorted(getattr(settings, self.outer_key)) if self.outer_key else [None]

    def label(self, outer: Any, staged: Any) -> str:
        values = ((self.outer_key, outer), (self.staged_key, staged))
        return ", ".join(f"{key} = {value:g}" for key, value in values if key)


def learner_named(name: str, settings: Settings) -> Learner:
    grow = partial(forest, trees=settings.forest_trees, extra=name == "extra_trees")
    either_forest = Learner(grow, "forest_node_size", "forest_features", descending=True)
    return {
        "probit": Learner(probit, "probit_ridge", descending=True),
        "knn": Learner(knn, "knn_neighbours", descending=True),
        "interaction_network": Learner(interaction_network, "network_penalty", descending=True),
        "svm": Learner(svm, "svm_cost", "svm_gamma"),
        "neural_network": Learner(neural_network, "neural_epochs", "neural_units"),
        "random_forest": either_forest,
        "boosting": Learner(boosting, "boosting_trees", "boosting_depth"),
        "extra_trees": either_forest,
        "gam": Learner(gam, "gam_ridge", "gam_knots", descending=True),
    }[name]
