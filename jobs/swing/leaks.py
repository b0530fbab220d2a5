"""Predictors and repeated rows that give the outcome away. They only cause warnings."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from electorate.jobs.swing.metrics import ranked_auc
from electorate.jobs.swing.sample import Sample
from electorate.jobs.swing.settings import Settings
from electorate.kernels.arrays import Floats, Integers

_SUSPECT_AUC = 0.95
_BINS = 12
_FEWEST_TWINS = 10
_MOST_ROWS = 20_000
_REMEDY = (
    "Keep only predictors that were known before the swing, or the scores will look better than they are."
)


def _years(*names: str) -> list[int]:
    return [int(year) for name in names for year in re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", name)]


def _binned(answers: Floats) -> Integers:
    edges = np.unique(answers[~np.isnan(answers)])
    if len(edges) > _BINS:
        edges = np.nanquantile(answers, np.linspace(0, 1, _BINS))
    return np.where(np.isnan(answers), _BINS, np.searchsorted(edges, answers))


def _lookup_auc(cell: Integers, swung: Integers) -> float:
    """The AUC of scoring each half of the rows by the other half's swing rate in the same cell."""
    half = np.arange(len(cell)) % 2
    cells = cell.max() + 1
    steady, swing = np.bincount((2 * swung + half) * cells + cell, minlength=4 * cells).reshape(2, 2, cells)
    rate = ((swing + swung.mean()) / (swing + steady + 1))[::-1]
    rank = np.unique(rate.ravel(), return_inverse=True)[1]
    return ranked_auc(np.bincount(rank, swing.ravel()), np.bincount(rank, steady.ravel()))


def _repeated_swing_voters(sample: Sample) -> int:
    """How many swing voters are listed more than once, or 0 if chance would explain their twins.

    People who merely answer alike often differ in their outcome. Copies never do.
    """
    twins = pd.Series(sample.swung).groupby(
        pd.util.hash_pandas_object(pd.DataFrame(sample.answers), index=False)
    )
    sizes, swing = twins.size(), twins.sum()
    agreeing, all_twinned = (swing[(sizes > 1) & chosen].count() for chosen in (swing == sizes, swing > 0))
    return int(agreeing) if agreeing >= _FEWEST_TWINS and agreeing > 0.9 * all_twinned else 0


def _leaking_predictors(sample: Sample, settings: Settings) -> Iterator[str]:
    defining = settings.votes or [str(settings.outcome)]
    years = _years(*defining)
    reasons = {}
    for name in settings.predictors:
        if name in (defining[1:] or defining):
            reasons[name] = "the outcome is built from it"
        elif years and any(year >= max(years) and year > min(years) for year in _years(name)):
            reasons[name] = f"its name dates it no earlier than the outcome, in {max(years)}"

    # Each class is thinned by itself, so that a rare one keeps its members.
    classes = [np.flatnonzero(sample.swung == outcome) for outcome in (0, 1)]
    rows = np.concatenate([members[:: 1 + len(members) // _MOST_ROWS] for members in classes])
    swung = sample.swung[rows].astype(int)
    bins = dict(zip(settings.predictors, map(_binned, sample.answers[rows].T), strict=True))
    for name in [name for name in bins if name not in reasons]:
        if (auc := _lookup_auc(bins[name], swung)) >= _SUSPECT_AUC:
            reasons[name] = f"alone it gives an AUC of {auc:.2f}"
    for name, reason in reasons.items():
        yield f"The predictor {name} may leak the outcome: {reason}. {_REMEDY}"

    # A later vote says nothing about switching until it meets the earlier one.
    pairs = list(combinations([name for name in bins if name not in reasons], 2))
    aucs = [_lookup_auc(bins[first] * (_BINS + 1) + bins[second], swung) for first, second in pairs]
    for auc, (first, second) in sorted(zip(aucs, pairs, strict=True), reverse=True)[:3]:
        if auc >= _SUSPECT_AUC:
            yield (
                f"The predictors {first} and {second} may leak the outcome: together they give an AUC of "
                f"{auc:.2f}. {_REMEDY}"
            )


def leak_warnings(sample: Sample, settings: Settings) -> Iterator[str]:
    found = list(_leaking_predictors(sample, settings))
    yield from found
    # A leaking predictor makes all twins agree.
    if not found and (repeated := _repeated_swing_voters(sample)):
        yield (
            f"{repeated:,} swing voters seem to be listed more than once, with the same answers. A copy in "
            "the training rows gives its twin away, so the scores will look better than they are. Give "
            "each respondent one row."
        )
