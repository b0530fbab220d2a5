"""Multilevel regression with heavy-tailed noise: the race-level model of `positions` and `forecast`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, hstack

from electorate.jobs.core.context import Context
from electorate.jobs.core.sampling import Sample, diagnosed
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.gaussian import elimination
from electorate.kernels.regression import DEGREES, SCALE_PRIOR_ROWS, Regression, run_regression

_WARMUP, THIN = 60, 3


@dataclass(frozen=True)
class Term:
    """Coefficients that share a normal prior. With `learnt`, `sd` is the scale of the sd's own prior.

    `design` has a row for every race, those to be predicted too.
    """

    design: csr_array
    sd: float
    mean: float = 0.0
    learnt: bool = False

    @classmethod
    def slope(cls, values: ArrayLike, sd: float, mean: float = 0.0) -> Self:
        return cls(csr_array(np.asarray(values, dtype=float)[:, None]), sd, mean)

    @classmethod
    def by(cls, group: ArrayLike, sd: float, values: ArrayLike = 1.0, learnt: bool = False) -> Self:
        """A random intercept for each group or, with `values`, a random slope. Group −1 has none."""
        codes = np.asarray(group)
        rows = np.flatnonzero(codes >= 0)
        entries = np.broadcast_to(np.asarray(values, dtype=float), codes.shape)[rows]
        shape = (len(codes), codes.max(initial=-1) + 1)
        return cls(csr_array((entries, (rows, codes[rows])), shape), sd, learnt=learnt)


@dataclass(frozen=True)
class Posterior:
    """Draws along the first axis, chain after chain. `scale` is by noise group."""

    terms: Mapping[str, Term]
    coefficients: dict[str, Floats]
    sd: dict[str, Floats]
    scale: Floats
    sample: Sample

    def effect(self, *names: str, rows: Any = slice(None)) -> Floats:
        """(draws, rows): the sum of these terms."""
        return np.asarray(sum(self.terms[name].design[rows] @ self.coefficients[name].T for name in names)).T

    def noise(self, random: np.random.Generator, group: Integers) -> Floats:
        """(draws, rows): the noise of new races in these groups."""
        return self.scale[:, group] * random.standard_t(DEGREES, (len(self.scale), len(group)))


def _chain(chain: tuple[np.random.Generator, Floats], model: Regression, draws: int, thin: int) -> Floats:
    random, outcomes = chain
    return run_regression(model._replace(outcomes=outcomes), _WARMUP, draws, thin, random)


def regress(
    context: Context,
    outcomes: Floats,
    terms: Mapping[str, Term],
    group: Integers,
    scale: Floats,
    chains: int,
    draws: int,
    known_variance: ArrayLike = 0.0,
    scale_rows: float = SCALE_PRIOR_ROWS,
    thin: int = THIN,
) -> Posterior:
    """Fan out the chains of `kernels.regression`.

    Args:
        outcomes: By race, and NaN for one that is only to be predicted. Where the outcome is itself
            uncertain, (chains × draws, races): each draw then belongs to its own version.
        group: Each race's noise group, whose prior `scale` is that of a Student t.
        known_variance: Normal error on top, such as a poll's.
        scale_rows: The weight of each `scale`'s prior, in rows.
        thin: The sweeps for each draw that is kept.
    """
    versions = np.atleast_2d(outcomes)
    seen = np.flatnonzero(~np.isnan(versions[0]))
    parts = list(terms.values())
    design = hstack([term.design for term in parts], format="csr")[seen]
    widths = [term.design.shape[1] for term in parts]
    learnt = np.array([term.learnt and width > 0 for term, width in zip(parts, widths, strict=True)])
    model = Regression(
        outcomes=np.empty((0, 0)),
        known_variance=np.broadcast_to(np.asarray(known_variance, dtype=float), group.shape)[seen],
        starts=design.indptr.astype(np.uint32),
        columns=design.indices.astype(np.uint32),
        values=design.data.astype(float),
        term=np.repeat(np.arange(len(parts), dtype=np.uint32), widths),
        mean=np.array([term.mean for term in parts], dtype=float),
        sd=np.array([term.sd for term in parts], dtype=float),
        learnt=learnt,
        group=group[seen].astype(np.uint32),
        scale=np.array(scale, dtype=float),
        scale_rows=float(scale_rows),
        pattern=elimination(design),
    )
    versions = np.ascontiguousarray(versions[:, seen])
    shares = np.split(versions, chains) if len(versions) > 1 else [versions] * chains
    starts = [(context.random("regression", chain), own) for chain, own in enumerate(shares)]
    kept = np.stack(context.tasks.map(_chain, starts, 1, model, draws, thin))

    *coefficients, sd, scales = np.split(
        kept.reshape(-1, kept.shape[-1]), np.cumsum([*widths, len(parts)]), axis=1
    )
    # The members of a learnt term are many, and mix at least as well as their sd.
    watched = np.concatenate([np.repeat(~learnt, widths), learnt, np.ones(len(scale), bool)])
    return Posterior(
        terms,
        dict(zip(terms, coefficients, strict=True)),
        dict(zip(terms, sd.T, strict=True)),
        scales,
        context.tasks.run(context.aside(diagnosed), kept[..., watched]),
    )
