"""The work that fans out: restarts, held-out comparisons and the bootstrap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.jobs.blocs.cells import Cells
from electorate.jobs.blocs.clusters import nearest, refined
from electorate.jobs.blocs.factors import Factors, static_svd
from electorate.jobs.blocs.poisson import Sweep, fit_poisson
from electorate.jobs.blocs.scores import procrustes
from electorate.jobs.blocs.settings import Method
from electorate.jobs.core.context import random_stream
from electorate.kernels.arrays import Floats, Integers

# What the last sweeps gain is far below the sampling noise that these refits measure.
HOLDOUT_TOLERANCE, REPLICATE_TOLERANCE = 1e-7, 1e-4
# More dimensions must cut the held-out deviance by this share to be chosen.
WORTHWHILE = 0.02


def restart(random: np.random.Generator, cells: Cells, dimensions: int, dynamic: bool) -> Sweep:
    """A fit that starts with every precinct at the centre, and the candidates scattered around it."""
    centre = np.zeros((cells.precincts, dimensions))
    loading = random.normal(0, 0.1, (cells.candidates, dimensions))
    return fit_poisson(Factors(centre, centre, loading, np.log(cells.overall_shares())), cells, dynamic)


def split(cells: Cells, share: float, random: np.random.Generator) -> tuple[Cells, Cells]:
    """Training and held-out cells. A ballot is held out whole, since its total would give a cell away."""
    held = (random.random(cells.ballot.max() + 1) < share)[cells.ballot]
    training = cells.weighted(~held)
    learnable = training.per_candidate(training.votes) > 0
    return training, cells.weighted(held & learnable[cells.candidate])


def held_out(choice: tuple[int, Method], cells: Cells, share: float, seed: int) -> dict[str, object]:
    """A row of the `validation` table. Every choice of dimensions and method sees the same split."""
    dimensions, method = choice
    training, testing = split(cells, share, random_stream(seed, "holdout"))
    factors = static_svd(training, dimensions)
    if method != "svd":
        factors = fit_poisson(factors, training, method == "dynamic", HOLDOUT_TOLERANCE).factors
    return {
        "dimensions": dimensions,
        "method": method,
        "cells": len(testing.votes),
        "deviance": factors.deviance(testing),
    }


def chosen_dimensions(validation: pd.DataFrame, method: Method) -> int:
    """The fewest dimensions that predict nearly as well as the best number does."""
    rows = validation[validation["method"] == method]
    return int(rows["dimensions"][rows["deviance"] <= rows["deviance"].min() * (1 + WORTHWHILE)].min())


@dataclass(frozen=True)
class Reference:
    """The fit that bootstrap replicates start from, and are compared with."""

    method: Method
    factors: Factors
    scores: Floats
    centres: Floats


def replicate(
    copies: Integers, _: np.random.Generator, cells: Cells, reference: Reference
) -> NDArray[np.int8]:
    """(years, precincts): each precinct's bloc when every race counts `copies` times."""
    counted = copies[cells.race]
    if reference.method == "svd":
        factors = static_svd(cells, reference.centres.shape[1], counted)
    else:
        resampled = cells.weighted(counted[cells.candidate])
        dynamic = reference.method == "dynamic"
        factors = fit_poisson(reference.factors, resampled, dynamic, REPLICATE_TOLERANCE).factors
    scores = factors.by_year(cells.decades)
    matrix, shift = procrustes(scores, reference.scores, cells)
    scores = scores @ matrix + shift
    centres = refined(scores[cells.present], reference.centres, tolerance=1e-5)
    return nearest(centres, reference.centres)[nearest(scores, centres)].astype(np.int8)
