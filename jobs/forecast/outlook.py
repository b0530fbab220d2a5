"""The next election's races before any swing or poll: what is expected of them, and their errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from electorate.jobs.forecast.heavy_tails import T_VARIANCE, Singles, random_ranks, student_t
from electorate.kernels.arrays import Floats, Integers


@dataclass(frozen=True)
class Outlook:
    """Errors are `loadings` @ factors + noise. The last three arrays have a column for each posterior draw.

    Attributes:
        parts: What the election, and each predictor, adds to each race's expected level.
        loadings: (races, factors): first those of `slope_errors`, then those of `fresh_sd`.
        slope_errors: How far the fitted slopes are from their means.
        fresh_sd: Of the factors that are new in this election.
        noise_sd: Of each race's own error.
    """

    parts: pd.DataFrame
    loadings: Floats
    slope_errors: Floats
    fresh_sd: Floats
    noise_sd: Floats

    @cached_property
    def expected(self) -> Floats:
        return np.asarray(self.parts.sum(axis=1))

    @cached_property
    def covariance(self) -> Floats:
        fitted, fresh = np.split(self.loadings, [len(self.slope_errors)], axis=1)
        slopes = self.slope_errors @ self.slope_errors.T / self.slope_errors.shape[1]
        shared = fitted @ slopes @ fitted.T + fresh * np.mean(self.fresh_sd**2, axis=1) @ fresh.T
        return np.asarray(shared + np.diag(np.mean(self.noise_sd**2, axis=1)))

    @cached_property
    def _t_scales(self) -> Singles:
        return np.asarray(np.vstack([self.fresh_sd, self.noise_sd]) / np.sqrt(T_VARIANCE), np.float32)

    def with_shared_error(self, sd: float) -> Self:
        loadings = np.column_stack([self.loadings, np.ones(len(self.loadings))])
        return replace(
            self, loadings=loadings, fresh_sd=np.pad(self.fresh_sd, ((0, 1), (0, 0)), constant_values=sd)
        )

    def errors(self, random: np.random.Generator, elections: Integers) -> Singles:
        """(races, elections). The elections' numbers say which posterior draw each takes."""
        turn = elections % self.noise_sd.shape[1]
        draws = student_t(random_ranks(random, len(self._t_scales), len(elections)))
        draws *= self._t_scales.take(turn, axis=1)
        fresh, errors = np.split(draws, [len(self.fresh_sd)])
        factors = np.vstack([self.slope_errors.take(turn, axis=1), fresh], dtype=np.float32)
        errors += self.loadings.astype(np.float32) @ factors
        return errors
