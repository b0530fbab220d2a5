"""The eight learners and the GAM baseline.

Each has a staged hyperparameter, whose values all come from one fit: a penalty lowered from the last
solution, more trees or epochs, or a forest cut back. Some also have an outer hyperparameter, for which
each value needs a fit of its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from electorate.jobs.swing.encoding import Design, Predict
from electorate.jobs.swing.linear import gam, probit, svm
from electorate.jobs.swing.network import GroupLasso
from electorate.jobs.swing.settings import Settings
from electorate.jobs.swing.trees import boosting, forest
from electorate.kernels.arrays import Floats
from electorate.kernels.swing_neural import Schedule, train_epochs

# This keeps the time linear in the size of the survey, and the fitted learner small.
MOST_NEIGHBOUR_ROWS = 20_000
NEURAL_RATE, NEURAL_PENALTY = 0.005, 0.3
_DISTANCES_AT_ONCE = 1_000_000


def knn(design: Design, neighbours: Sequence[int], _outer: None, seed: int) -> Predict:
    pool = np.random.default_rng(seed).permutation(len(design.swung))[:MOST_NEIGHBOUR_ROWS]
    known, weight = design.columns[pool], design.weight[pool]
    swing_weight, half_squares = weight * design.swung[pool], np.vecdot(known, known) / 2
    counts = np.minimum(neighbours, len(pool))

    def rates(new: Floats) -> Floats:
        # Half the squared distance, less a term that all of a row's neighbours share.
        distances = new @ known.T
        np.subtract(half_squares, distances, out=distances)
        nearest = distances.argpartition(counts.max() - 1)[:, : counts.max()]
        nearest = np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(), 1)
        swing, everyone = swing_weight[nearest], weight[nearest]
        return np.array([swing[:, :count].sum(axis=1) / everyone[:, :count].sum(axis=1) for count in counts])

    rows = _DISTANCES_AT_ONCE // len(pool)
    return lambda new: list(np.hstack([rates(new[at : at + rows]) for at in range(0, len(new), rows)]))


def interaction_network(design: Design, penalties: Sequence[float], _outer: None, _seed: int) -> Predict:
    problem = GroupLasso(design)
    stages = [problem.network(coefficients) for coefficients in problem.path(penalties)]
    return lambda new: [expit(network.log_odds(new)) for network in stages]


def batch_size(rows: int) -> int:
    """About 25 steps an epoch, so that a small survey is trained as thoroughly as one of the paper's size."""
    return int(np.clip(rows // 25, 1, 512))


def _layer(sources: int, units: int, random: np.random.Generator) -> Floats:
    """Glorot's uniform start, in the layout of `train_epochs`."""
    layer = np.zeros((3, 1 + sources, units))
    layer[0] = np.sqrt(6 / (sources + units)) * random.uniform(-1, 1, layer.shape[1:])
    return layer


def neural_network(design: Design, epochs: Sequence[int], units: int, seed: int) -> Predict:
    (rows, columns), random = design.columns.shape, np.random.default_rng(seed)
    hidden, output = _layer(columns, units, random), _layer(units, 1, random)
    schedule = Schedule(batch_size(rows), NEURAL_RATE, NEURAL_PENALTY)
    stages = []
    for span in pairwise([0, *epochs]):
        train_epochs(hidden, output, (design.columns, design.swung, design.weight), span, schedule, random)
        stages.append((hidden[0].copy(), output[0, :, 0].copy()))
    return lambda new: [
        expit(np.maximum(new @ first[1:] + first[0], 0) @ second[1:] + second[0]) for first, second in stages
    ]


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
