"""Set aside a contest whose rows do not belong to their precinct ids."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.across import Election, compare_elections
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.reader import Inputs

Contest = tuple[int, str]
# Over a longer time, real precincts can change enough to disagree with themselves.
_NEAR_YEARS = 4
_FEWEST_SHARED = 30
_PLAINLY_ALIGNED = 0.8
_SWAPPED = -0.3


def _disagreements(tables: dict[Contest, pd.DataFrame]) -> dict[Contest, dict[Contest, float | None]]:
    """For each two contests on shared precincts: their shares' correlation if it is too weak, else None."""
    # The plan says that these are the same precincts, however their ids look.
    samples = {contest: replace(Election.of("", table), numbered=False) for contest, table in tables.items()}
    found: dict[Contest, dict[Contest, float | None]] = {contest: {} for contest in tables}
    for one, other in combinations(tables, 2):
        _, here, there = np.intersect1d(samples[one].ids, samples[other].ids, return_indices=True)
        if len(here) >= _FEWEST_SHARED:
            pair = [_subset(samples[one], here), _subset(samples[other], there)]
            with np.errstate(invalid="ignore"):
                correlation = np.corrcoef(pair[0].share, pair[1].share)[0, 1]
            weak = correlation < _PLAINLY_ALIGNED and compare_elections({"pair": pair})
            found[one][other] = found[other][one] = correlation if weak else None
    return found


def _subset(sample: Election, rows: NDArray[np.intp]) -> Election:
    return replace(sample, ids=sample.ids[rows], share=sample.share[rows], log_votes=sample.log_votes[rows])


def _dissent(contest: Contest, others: dict[Contest, float | None]) -> tuple[float, int]:
    """The fraction of the contests nearest in time that disagree with this one, and how many do in all."""
    apart = {other: abs(other[0] - contest[0]) for other in others}
    reach = max(_NEAR_YEARS, min(apart.values(), default=0))
    near = [others[other] is not None for other in others if apart[other] <= reach]
    return sum(near) / max(len(near), 1), sum(weak is not None for weak in others.values())


def aligned(
    tables: dict[Contest, pd.DataFrame], office: str | None, inputs: Inputs
) -> dict[Contest, pd.DataFrame]:
    """The contests without those that most others disagree with, dropped one at a time, the worst first.

    Where only two disagree, the forecast's own office stays: misaligned rows leave its totals right.
    """
    disagreements, kept = _disagreements(tables), dict(tables)
    while True:
        rivals = {
            one: {other: disagreements[one][other] for other in kept if other in disagreements[one]}
            for one in kept
        }
        dissent = {one: _dissent(one, rivals[one]) for one in kept}
        worst = max(kept, key=lambda one: (dissent[one], one[1] != office, -one[0]))
        if dissent[worst][0] <= 0.5:
            return kept
        table = kept.pop(worst)
        weak = {other: correlation for other, correlation in rivals[worst].items() if correlation is not None}
        swapped = min(weak.values()) < _SWAPPED
        others = ", ".join(f"{name} {year} ({weak[year, name]:.2f})" for year, name in weak)
        problem = (
            f"{table[FILE].iloc[0]}: the precincts' shares in {worst[1]} {worst[0]} correlate badly with "
            f"those in {others}, so its {'vote columns look swapped' if swapped else 'rows look misaligned'}."
        )
        as_suspect = [other for other in weak if dissent[other] == dissent[worst]]
        if any(swapped or other[1] != office for other in as_suspect):
            raise InputError(f"{problem} The fault could be in either. Correct it, or add a third contest.")
        doubt = " The fault could be in either; a third contest would tell." if as_suspect else ""
        inputs.warn(f"{problem} It was left out.{doubt}")
        inputs.exclude(table, pd.Series(True, table.index), "its contest disagrees with the others")
