"""What is legal in a precincts table, but probably wrong."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import about, quoted
from electorate.jobs.wording import counted

# A sum is reported when fewer than this many such coincidences are expected in the table.
_COINCIDENCES = 0.02
_SLACK = 1e-3
_VOTES = ["left_votes", "right_votes"]


def doubts(precincts: pd.DataFrame) -> Iterator[str]:
    """A sentence for each kind of doubt. Every row has votes."""
    files = pd.factorize(precincts[FILE], sort=True)[0]
    order = np.argsort(files * 2**32 + precincts[ROW].to_numpy(), kind="stable")
    rows = precincts[["precinct", "district", *_VOTES, FILE, ROW]].take(order)
    votes, district = rows[_VOTES].to_numpy(), pd.factorize(rows["district"])[0]
    size = votes[:, 0] + votes[:, 1]

    summing = _sums_run(votes) | _sums_run(votes[::-1])[::-1] | sums_the_rest(votes, district, fewest=2)
    if summing.any():
        name = quoted(rows["precinct"][summing].iloc[0])
        yield about(
            rows[summing],
            f"the votes of {name} equal the sum of its neighbours', so it is probably a total that counts "
            "them twice. If so, leave it out with `where`.",
        )

    # New York's largest precincts have 30 times the median's votes, but others come near them.
    usual, large = np.quantile(size, [0.5, 0.99], method="lower")
    outsize = (size >= np.clip(10 * large, 20 * usual, 50 * usual)) & ~summing
    if outsize.any():
        name, first = quoted(rows["precinct"][outsize].iloc[0]), size[outsize][0]
        yield about(
            rows[outsize],
            f"precinct {name} has {first:,.0f} votes, {first / usual:,.0f} times the usual number. "
            "Check that it is not a total or a typing slip.",
        )

    if (mangled := rows["precinct"].str.contains(r"\d\.\d+E\+\d+$")).any():
        name = quoted(rows["precinct"][mangled].iloc[0])
        yield about(rows[mangled], f"a spreadsheet has rounded the id {name}. Save the ids as text.")

    tied = (np.bincount(district, votes[:, 0] != votes[:, 1]) == 0)[district]
    for label, race in rows[tied].groupby("district"):
        if len(race) > 1 and race["left_votes"].sum() >= 20:
            yield about(
                race.iloc[:1],
                f"in district {quoted(label)} both candidates have the same votes in each of "
                f"{counted(len(race), 'precinct')}. One candidate's votes were probably copied to the other.",
            )


def _sums_run(votes: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which rows equal, for both candidates, the sum of two or more rows just before them."""
    left, size = votes[:, 0], votes[:, 0] + votes[:, 1]
    left_before, before = np.cumsum(left) - left, np.cumsum(size) - size
    start = np.searchsorted(before, before - size - _SLACK).clip(max=len(size) - 1)
    length = np.arange(len(size)) - start
    equal = (length >= 2) & (np.abs(before - before[start] - size) < _SLACK)
    equal &= np.abs(left_before - left_before[start] - left) < _SLACK
    # By chance, a running sum lands on a given value about once per typical step, for each candidate.
    as_large = len(size) - np.searchsorted(np.sort(size), size[equal])
    steps = (votes[equal] / length[equal, None]).clip(min=1).prod(axis=1)
    equal[equal] = as_large / steps < _COINCIDENCES
    return np.asarray(equal)


def sums_the_rest(
    votes: NDArray[np.float64], group: NDArray[np.integer[Any]], fewest: int
) -> NDArray[np.bool_]:
    """Which rows equal, for both candidates, the sum of the rest of their group, of `fewest` rows or more."""
    left, right = votes.T
    equal = (left + right >= 50) & (np.bincount(group, left + right > 0) > fewest)[group]
    for side in (left, right):
        equal &= np.abs(np.bincount(group, side)[group] - 2 * side) < _SLACK
    return np.asarray(equal)
