"""K-means blocs of precinct scores, and their labels."""

from collections.abc import Mapping

import numpy as np
from scipy.cluster.vq import kmeans, kmeans2, vq
from scipy.optimize import linear_sum_assignment

from electorate.cluster.errors import InputError
from electorate.kernels.arrays import Floats, Integers

STARTS = 30
# The starts compete on at most this many points; the winner is then refined on all of them.
SAMPLE = 4000


def refined(points: Floats, centres: Floats, tolerance: float = 1e-10) -> Floats:
    """Lloyd's iterations from the given centres. One that loses all its points is dropped."""
    return np.asarray(kmeans(points, centres, thresh=tolerance, check_finite=False)[0])


def nearest(points: Floats, centres: Floats) -> Integers:
    """The index of the nearest centre, for points along the last axis."""
    chosen = vq(points.reshape(-1, points.shape[-1]), centres, check_finite=False)[0]
    return chosen.astype(np.int64).reshape(points.shape[:-1])


def margin(points: Floats, centres: Floats) -> Floats:
    """1 at a bloc's centre, falling to 0 on its border with the next nearest."""
    distances = np.sort([np.linalg.norm(points - centre, axis=1) for centre in centres], axis=0)
    return np.asarray(1 - distances[0] / distances[1])


def bloc_centres(points: Floats, blocs: int, random: np.random.Generator) -> Floats:
    """The best of many k-means++ starts, in rising order of the first dimension."""
    sample = points[np.linspace(0, len(points) - 1, min(SAMPLE, len(points))).astype(int)]
    if len(np.unique(sample.round(6), axis=0)) < blocs:
        raise InputError(
            f"The precincts vote in fewer than {blocs} different ways. Lower blocs, or add races."
        )
    seeds = (kmeans2(sample, blocs, iter=1, minit="++", rng=random)[0] for _ in range(STARTS))
    trials = (refined(sample, seed, tolerance=1e-6) for seed in seeds)
    centres = refined(points, min(trials, key=lambda trial: np.square(vq(sample, trial)[1]).sum()))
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
