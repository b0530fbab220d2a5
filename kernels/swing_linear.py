"""The losses of the probit, the logistic model and the SVM, with the derivatives for a Newton step."""

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import kernel
from electorate.kernels.special import normal_tails

PROBIT, LOGISTIC, SQUARED_HINGE = range(3)


@kernel
def weighted_loss(kind: int, fitted: Floats, swung: Floats, weight: Floats, derivatives: Floats) -> float:
    """Σ weight × loss. Fills `derivatives`, (2, rows): each term's slope, and the root of its curvature."""
    total = 0.0
    for row in range(len(fitted)):
        sign = 2 * swung[row] - 1
        margin = sign * fitted[row]
        if kind == PROBIT:
            log_chance, _, fall, _ = normal_tails(margin)
            loss, curvature = -log_chance, max(fall * (fall + margin), 0.0)
        elif kind == LOGISTIC:
            fall = 1 / (1 + np.exp(margin))
            loss, curvature = np.logaddexp(0.0, -margin), fall * (1 - fall)
        else:
            fall = 2 * max(1 - margin, 0.0)
            loss, curvature = fall * fall / 4, 2.0 * (fall > 0)
        total += weight[row] * loss
        derivatives[0, row], derivatives[1, row] = (
            -sign * weight[row] * fall,
            np.sqrt(weight[row] * curvature),
        )
    return total
