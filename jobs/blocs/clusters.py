"""K-means blocs of precinct scores, and their labels."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment

from electorate.cluster.errors import InputError
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.blocs_clusters import assign, lloyd

STARTS = 30
# The starts compete on at most this many points; the winner is then refined on all of them.
SAMPLE = 4000


def refined(points: Floats, centres: Floats, tolerance: float = 0.0) -> Floats:
    """Lloyd's iterations from the given centres."""
    moved = centres.copy()
    lloyd(np.ascontiguousarray(points), moved, tolerance)
    return moved


def _assigned(points: Floats, centres: Floats) -> tuple[Integers, Floats]:
    """Each point's nearest centre, and its squared distance."""
    chosen, squares = np.empty(len(points), np.int64), np.empty(len(points))
    assign(np.ascontiguousarray(points), centres, chosen, squares)
    return chosen, squares


def nearest(points: Floats, centres: Floats) -> Integers:
    """The index of the nearest centre, for points along the last axis."""
    return _assigned(points.reshape(-1, points.shape[-1]), centres)[0].reshape(points.shape[:-1])


def _spread_out(points: Floats, blocs: int, random: np.random.Generator) -> Floats:
    """The k-means++ start: each centre is a point, drawn by its squared distance from those before it."""
    chosen = [int(random.integers(len(points)))]
    while len(chosen) < blocs:
        running = _assigned(points, points[chosen])[1].cumsum()
        chosen.append(int(running.searchsorted(random.random() * running[-1], "right")))
    return points[chosen]


def margin(points: Floats, centres: Floats) -> Floats:
    """1 at a bloc's centre, falling to 0 on its border with the next nearest."""
    distances = np.sort([np.linalg.norm(points - centre, axis=1) for centre in centres], axis=0)
    return np.asarray(1 - distances[0] / distances[1])


def bloc_centres(points: Floats, blocs: int, random: np.random.Generator) -> Floats:
    """The best of many k-means++ starts, in rising order of the first dimension. None is empty."""
    sample = points[np.linspace(0, len(points) - 1, min(SAMPLE, len(points))).astype(int)]
    if len(np.unique(sample.round(6), axis=0)) < blocs:
        raise InputError(
            f"The precincts vote in fewer than {blocs} different ways. Lower blocs, or add races."
        )
    trials = (refined(sample, _spread_out(sample, blocs, random), tolerance=1e-6) for _ in range(STARTS))
    centres = refined(points, min(trials, key=lambda trial: _assigned(sample, trial)[1].sum()))
    centres = centres[np.unique(nearest(points, centres))]
    return centres[np.argsort(centres[:, 0])]


def labels(examples: Mapping[str, Integers], blocs: int) -> tuple[list[str], list[str]]:
    """Each bloc's label, and warnings. `examples` has, by name, its precincts' blocs in all their years.

    Names and blocs are paired so that most examples are in their bloc. The other blocs keep their number.
    """
    names = sorted(examples)
    inside = np.array([np.bincount(examples[name], minlength=blocs) / len(examples[name]) for name in names])
    named, warnings = {}, []
    for row, bloc in zip(*linear_sum_assignment(inside.reshape(-1, blocs), maximize=True), strict=True):
        if inside[row, bloc] >= 0.5:
            named[int(bloc)] = names[row]
        else:
            warnings.append(
                f'No bloc is named "{names[row]}", since its example precincts are spread over several blocs '
                "or share one with another name's. Choose more typical precincts, or change blocs."
            )
    return [named.get(bloc, f"Bloc {bloc + 1}") for bloc in range(blocs)], warnings
