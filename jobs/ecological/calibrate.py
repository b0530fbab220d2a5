"""Learn the assumptions from tables whose cells are known, and score them on elections that were left out."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import bisect, least_squares

from electorate.cluster.errors import InputError
from electorate.jobs.core.crosstabs.assumptions import Assumptions, Kind, built_in
from electorate.jobs.core.crosstabs.odds import unit_tables
from electorate.jobs.core.settings import DEFAULT_LEVEL
from electorate.jobs.ecological.estimate import Estimate, estimate
from electorate.jobs.ecological.known import Known, coverage, errors, scores, unit_coverage
from electorate.kernels.arrays import Floats

# The constants that are chosen for the least error. Each search starts here, and not from the built-in
# values, which have seen the elections that it leaves out.
_SEARCH: dict[Kind, dict[str, tuple[float, float, float]]] = {
    "groups": {"conformity": (0.2, 0, 2)},
    "transitions": {
        "conformity": (0.7, 0, 2),
        "loyalty": (1, -5, 5),
        "affinity": (1, -5, 5),
        "prior_sd": (0.5, 0.1, 3),
        "mean_weight": (0.7, 0.05, 2),
        "dispersion_weight": (1, 0, 2),
    },
}


def _estimates(tables: Sequence[Known], kind: Kind, assumed: Assumptions) -> list[Estimate]:
    return [estimate(known.contest, kind, assumed) for known in tables]


def _least_error(tables: Sequence[Known], kind: Kind) -> Assumptions:
    start, least, most = np.array(list(_SEARCH[kind].values()), float).T

    def assuming(point: Floats) -> Assumptions:
        return built_in(kind).model_copy(update=dict(zip(_SEARCH[kind], point.tolist(), strict=True)))

    def misses(point: Floats) -> Floats:
        return np.concatenate(list(map(errors, tables, _estimates(tables, kind, assuming(point)))))

    # The loss is the absolute error, rounded off near 0. Steps must be larger than an estimate's tolerance.
    best = least_squares(
        misses,
        start,
        bounds=(least, most),
        loss="soft_l1",
        f_scale=0.1,
        diff_step=[0.04],
        ftol=1e-3,
        max_nfev=12,
    )
    return assuming(best.x.round(2))


def aggregation_bias(known: Known, assumed: Assumptions) -> float:
    """The sd, for a cell, of the error in the log odds that taking the totals at face value makes."""
    naive = estimate(known.contest, "groups", assumed.model_copy(update={"conformity": 0, "confounding": 0}))
    error = np.zeros_like(known.truth)
    for _ in range(50):
        table = unit_tables(naive.odds.log_odds - error, known.contest.margins).sum(axis=0)
        error += np.log((table + 0.5) / (known.truth + 0.5))
    error -= error.mean(axis=0)
    error -= error.mean(axis=1, keepdims=True)
    return float(np.sqrt((error**2).sum() / np.prod(np.subtract(error.shape, 1))))


def calibrate(tables: Sequence[Known], kind: Kind) -> Assumptions:
    """The constants that no table bears on keep their built-in values."""
    assumed = _least_error(tables, kind)
    pairs = list(zip(tables, _estimates(tables, kind, assumed), strict=True))

    def held(knob: str, score: Callable[[Known, Estimate, Assumptions], float], most: float) -> float:
        """The value of the `knob` at which intervals hold the truth as often as they claim."""

        def excess(value: float) -> float:
            trial = assumed.model_copy(update={knob: value})
            return float(np.nanmean([score(known, found, trial) for known, found in pairs])) - DEFAULT_LEVEL

        if (enough := excess(0) >= 0) or excess(most) <= 0:
            return 0 if enough else most
        return round(bisect(excess, 0, most, xtol=0.004), 2)

    if kind == "groups":
        # A finding of polarization must survive these tables' whole bias, in case the correction fails.
        typical = np.sqrt(np.mean([aggregation_bias(known, assumed) ** 2 for known in tables]))
        widths = {"bias_sd": max(held("bias_sd", coverage, 1), round(float(typical), 2))}
    else:
        widths = {"posterior_scale": held("posterior_scale", coverage, 3)}
    if any(known.unit_truth is not None for known in tables):
        widths["unit_spread"] = held("unit_spread", unit_coverage, 8)
    return assumed.model_copy(update=widths)


def cross_validate(tables: Sequence[Known], kind: Kind) -> pd.DataFrame:
    """Each table's scores, under constants that were calibrated without its election."""
    elections = sorted({known.election for known in tables})
    if len(elections) < 2:
        raise InputError(f"Scoring needs two elections, but every table is of {elections[0]}. Add another's.")
    rows = []
    for election in elections:
        assumed = calibrate([known for known in tables if known.election != election], kind)
        left_out = [known for known in tables if known.election == election]
        rows += [scores(known, estimate(known.contest, kind, assumed), assumed) for known in left_out]
    return pd.DataFrame(rows)
