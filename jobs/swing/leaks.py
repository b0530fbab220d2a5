"""Predictors and repeated rows that give the outcome away."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from electorate.jobs.swing.sample import Sample
from electorate.jobs.swing.settings import Settings
from electorate.kernels.arrays import Floats, Integers

_SUSPECT_AUC = 0.95
_BINS = 12
_FEWEST_TWINS = 10
_MOST_ROWS = 20_000
# How a column's name may date it.
_YEAR = r"(?<!\d)((?:19|20)\d\d)(?!\d)"
_WAVE = r"(?i)(?<![a-z])w(?:ave)?[_.]?(\d+)"
_SHORT_YEAR = r"(?<!\d)(\d\d)$"


def _remedy(name: str) -> str:
    return f'Take it out of `predictors` or, if it was known before the swing, set known_before = ["{name}"].'


def _from_later_wave(name: str, defining: list[str]) -> bool:
    """Whether a name is dated no earlier than the second of the waves that the outcome is built from."""
    for pattern in (_YEAR, _WAVE, _SHORT_YEAR):
        waves = sorted({int(found) for column in defining for found in re.findall(pattern, column)})
        for date in map(int, re.findall(pattern, name) if waves else ()):
            # Two digits may as well number a question.
            if date in waves[1:] if pattern == _SHORT_YEAR else date >= waves[:2][-1] and date > waves[0]:
                return True
    return False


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
    ones, zeros = np.bincount(rank, swing.ravel()), np.bincount(rank, steady.ravel())
    return float(ones @ (zeros.cumsum() - zeros / 2) / (ones.sum() * zeros.sum()))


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
    reasons = {
        name: "its name dates it no earlier than a wave that the outcome is built from"
        for name in settings.predictors
        if _from_later_wave(name, defining)
    }

    # Each class is thinned by itself, so that a rare one keeps its members.
    classes = [np.flatnonzero(sample.swung == outcome) for outcome in (0, 1)]
    rows = np.concatenate([members[:: 1 + len(members) // _MOST_ROWS] for members in classes])
    swung = sample.swung[rows].astype(int)
    bins = dict(zip(settings.predictors, map(_binned, sample.answers[rows].T), strict=True))
    for name in [name for name in bins if name not in reasons]:
        if (auc := _lookup_auc(bins[name], swung)) >= _SUSPECT_AUC:
            reasons[name] = f"alone it gives an AUC of {auc:.2f}"
    for name, reason in reasons.items():
        if name not in settings.known_before:
            yield f"the predictor {name} may leak the outcome: {reason}. {_remedy(name)}"

    # A later vote says nothing about switching until it meets the earlier one.
    pairs = list(combinations([name for name in bins if name not in reasons], 2))
    aucs = [_lookup_auc(bins[first] * (_BINS + 1) + bins[second], swung) for first, second in pairs]
    cleared = {*settings.known_before, *(settings.votes or [])[:1]}
    suspects = [(auc, pair) for auc, pair in zip(aucs, pairs, strict=True) if not cleared.issuperset(pair)]
    for auc, (first, second) in sorted(suspects, reverse=True)[:3]:
        if auc >= _SUSPECT_AUC:
            yield (
                f"the predictors {first} and {second} may leak the outcome: together they give an AUC of "
                f"{auc:.2f}. Take the later out of `predictors`, or list both under `known_before`."
            )


def leaks(sample: Sample, settings: Settings) -> list[str]:
    found = list(_leaking_predictors(sample, settings))
    # A leaking predictor makes all twins agree.
    if found or "twins" in settings.survey.accept or not (repeated := _repeated_swing_voters(sample)):
        return found
    return [
        f"{repeated:,} swing voters seem to be listed more than once, with the same answers. A copy in the "
        "training rows would give its twin away. Give each respondent one row or, if these are different "
        'people, set accept = ["twins"] on the survey.'
    ]
