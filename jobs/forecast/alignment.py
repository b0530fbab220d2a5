"""Set aside a contest whose rows do not belong to their precinct ids."""

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.alignment import ElectionSample
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.reader import Inputs

Contest = tuple[int, str]
# Over a longer time, real precincts can change enough to disagree with themselves.
_NEAR_YEARS = 4
_FEWEST_SHARED = 30
# Real contests on the same precincts correlate at about 0.8.
_WEAK, _SWAPPED = 0.5, -0.3


def _correlations(tables: dict[Contest, pd.DataFrame]) -> dict[Contest, dict[Contest, float]]:
    """Of each contest's shares with those of every other that has enough of the same precincts."""
    samples = (ElectionSample.of("", table) for table in tables.values())
    shares = pd.concat([pd.Series(sample.share, sample.ids) for sample in samples], axis=1, sort=True)
    rows = shares.corr(min_periods=_FEWEST_SHARED).to_numpy()
    return {
        one: {
            other: value for other, value in zip(tables, row, strict=True) if other != one and pd.notna(value)
        }
        for one, row in zip(tables, rows, strict=True)
    }


def _dissent(contest: Contest, others: dict[Contest, float]) -> tuple[float, int]:
    """The fraction of the contests nearest in time that disagree with this one, and how many do in all."""
    apart = {other: abs(other[0] - contest[0]) for other in others}
    reach = max(_NEAR_YEARS, min(apart.values(), default=0))
    near = [others[other] < _WEAK for other in others if apart[other] <= reach]
    return sum(near) / max(len(near), 1), sum(correlation < _WEAK for correlation in others.values())


def aligned(tables: dict[Contest, pd.DataFrame], inputs: Inputs) -> dict[Contest, pd.DataFrame]:
    """The contests without those that most others disagree with, dropped one at a time, the worst first."""
    correlations, kept = _correlations(tables), dict(tables)
    while True:
        dissent = {one: _dissent(one, correlations[one]) for one in kept}
        worst = max(kept, key=lambda one: (dissent[one], -one[0]))
        if dissent[worst][0] <= 0.5:
            return kept
        table = kept.pop(worst)
        weak = {
            other: correlation for other, correlation in correlations[worst].items() if correlation < _WEAK
        }
        for other in correlations[worst]:
            del correlations[other][worst]
        swapped = min(weak.values()) < _SWAPPED
        others = ", ".join(f"{name} {year} ({weak[year, name]:.2f})" for year, name in weak)
        problem = (
            f"{table[FILE].iloc[0]}: the precincts' shares in {worst[1]} {worst[0]} correlate badly with "
            f"those in {others}, so its {'vote columns look swapped' if swapped else 'rows look misaligned'}."
        )
        if any(dissent[other] == dissent[worst] for other in weak):
            raise InputError(
                f"{problem} The fault could be in either. Remove the wrong one from past, or add a third "
                "contest."
            )
        inputs.audit.warn(f"{problem} It was left out.")
        inputs.audit.exclude(table, pd.Series(True, table.index), "its contest disagrees with the others")
