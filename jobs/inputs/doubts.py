"""What is legal in a precincts table, but probably wrong."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from electorate.jobs.inputs.cells import Mask, Positions, matching
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import about, quoted
from electorate.jobs.wording import counted

Votes = NDArray[np.float64]

# A sum is reported when fewer than this many such coincidences are expected in the table.
_COINCIDENCES = 0.02
_SLACK = 1e-3


def doubts(precincts: pd.DataFrame) -> Iterator[str]:
    """A sentence for each kind of doubt. Every row has votes."""
    files = pd.factorize(precincts[FILE], sort=True)[0]
    order = np.argsort(files * 2**32 + precincts[ROW].to_numpy(), kind="stable")
    left, right = (precincts[side].to_numpy()[order] for side in ("left_votes", "right_votes"))
    size, district = left + right, pd.factorize(precincts["district"])[0][order]

    def flagged(flags: Mask) -> tuple[pd.DataFrame, str]:
        """Those rows, as the files list them, and the first one's id."""
        rows = precincts.take(order[flags])
        return rows, quoted(rows["precinct"].iloc[0])

    summing = _sums_run(left, size) | _sums_run(left[::-1], size[::-1])[::-1]
    summing |= sums_the_rest(left, right, district, fewest=2)
    if summing.any():
        rows, name = flagged(summing)
        yield about(
            rows,
            f"the votes of {name} equal the sum of its neighbours', so it is probably a total that counts "
            "them twice. If so, leave it out with `where`.",
        )

    # New York's largest precincts have 30 times the median's votes, but others come near them.
    usual, large = np.quantile(size, [0.5, 0.99], method="lower")
    outsize = (size >= np.clip(10 * large, 20 * usual, 50 * usual)) & ~summing
    if outsize.any():
        (rows, name), first = flagged(outsize), size[outsize][0]
        yield about(
            rows,
            f"precinct {name} has {first:,.0f} votes, {first / usual:,.0f} times the usual number. "
            "Check that it is not a total or a typing slip.",
        )

    ids = pa.array(precincts["precinct"])
    # Few tables have a plus sign in any id, and looking for one is far quicker.
    if pc.any(pc.match_substring(ids, "+")).as_py() and (mangled := matching(ids, r"\d\.\d+E\+\d+$")).any():
        rows, name = flagged(mangled[order])
        yield about(rows, f"a spreadsheet has rounded the id {name}. Save the ids as text.")

    tied = (np.bincount(district, left != right) == 0) & (np.bincount(district) > 1)
    tied &= np.bincount(district, left) >= 20
    for label, race in flagged(tied[district])[0].groupby("district") if tied.any() else ():
        yield about(
            race.iloc[:1],
            f"in district {quoted(label)} both candidates have the same votes in each of "
            f"{counted(len(race), 'precinct')}. One candidate's votes were probably copied to the other.",
        )


def _sums_run(left: Votes, size: Votes) -> Mask:
    """Which rows equal, for both candidates, the sum of two or more rows just before them."""
    left_before, before = np.cumsum(left) - left, np.cumsum(size) - size
    rows = 2 + np.flatnonzero(size[2:] + _SLACK > size[1:-1] + size[:-2])
    start = np.searchsorted(before, before[rows] - size[rows] - _SLACK)
    equal = (rows - start >= 2) & (np.abs(before[rows] - before[start] - size[rows]) < _SLACK)
    equal &= np.abs(left_before[rows] - left_before[start] - left[rows]) < _SLACK
    rows, length = rows[equal], (rows - start)[equal]
    # By chance, a running sum lands on a given value about once per typical step, for each candidate.
    as_large = len(size) - np.searchsorted(np.sort(size), size[rows])
    steps = (np.array([left[rows], size[rows] - left[rows]]) / length).clip(min=1).prod(axis=0)
    summing = np.zeros(len(size), bool)
    summing[rows[as_large / steps < _COINCIDENCES]] = True
    return summing


def sums_the_rest(left: Votes, right: Votes, group: Positions, fewest: int) -> Mask:
    """Which rows equal, for both candidates, the sum of the rest of their group, of `fewest` rows or more."""
    equal = np.abs((np.bincount(group, left) / 2)[group] - left) < _SLACK / 2
    if equal.any():
        equal &= np.abs((np.bincount(group, right) / 2)[group] - right) < _SLACK / 2
        equal &= (left + right >= 50) & (np.bincount(group, left + right > 0) > fewest)[group]
    return np.asarray(equal)
