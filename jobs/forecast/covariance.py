"""The covariance of the races' levels, in a form whose cost grows in step with the number of races.

Place and personal effects link only races on shared ground, so in a good order their part is a narrow band.
The effects that whole contests share have low rank, and join by Woodbury's identity.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csr_array, tril
from scipy.sparse.csgraph import reverse_cuthill_mckee

from electorate.kernels.arrays import Floats, Integers


@dataclass(frozen=True)
class Covariance:
    """Σ variance[k] × local[k] + diag(own) + shared sharedᵀ, held in `order`, with `local` as lower bands."""

    order: Integers
    bands: Floats
    own: Floats
    shared: Floats

    @classmethod
    def of(cls, local: list[csr_array], own: Floats, shared: Floats) -> "Covariance":
        order = reverse_cuthill_mckee(sum(local[1:], local[0]), symmetric_mode=True).astype(np.int64)
        parts = [tril(matrix[order][:, order], format="coo") for matrix in local]
        width = 1 + max((part.row - part.col).max(initial=0) for part in parts)
        bands = np.zeros((width, len(order), len(parts)))
        for index, part in enumerate(parts):
            bands[part.row - part.col, part.col, index] = part.data
        return cls(order, bands, own[order], shared[order])

    def solve(self, variances: Floats, residuals: Floats) -> tuple[Floats, float]:
        """The covariance's inverse times (races, columns) of residuals, and its log determinant."""
        band = self.bands @ variances
        band[0] += self.own
        factor = cholesky_banded(band, lower=True, check_finite=False)
        rank = self.shared.shape[1]
        sides = np.hstack([self.shared, residuals[self.order]])
        local = cho_solve_banded((factor, True), sides, check_finite=False)
        projected = self.shared.T @ local
        core = np.eye(rank) + projected[:, :rank]
        solved = np.empty_like(residuals)
        solved[self.order] = local[:, rank:] - local[:, :rank] @ np.linalg.solve(core, projected[:, rank:])
        return solved, float(2 * np.log(factor[0]).sum() + np.linalg.slogdet(core)[1])
