"""Signs of a faulty table of votes: shares for counts, rounded ids, or one candidate's votes twice."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from electorate.jobs.core.wording import counted, quoted
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.cells import matching
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.problems import about
from electorate.jobs.inputs.source import Source

# Rounded shares may add up to a little over the whole, and to less where there are other candidates.
_MOST = 1.02
# The thesis's Texas 2010 has ties in 4% of its precincts, and its published fits include them.
_TOLERATED_TIES = 0.05


def require_counts(
    audit: Audit,
    file: str,
    unit: str,
    votes: ArrayLike,
    totals: ArrayLike,
    source: Source,
    parts: "pd.Categorical[str] | None" = None,
) -> None:
    """Refuse shares, which would pass for the votes of very small places.

    Args:
        totals: The sum of single candidates' `votes` in each `unit`.
        source: The input, whose `accept` may vouch for the counts.
        parts: The name of each total's race or file, since just one of them may be in shares.
    """
    totals = np.asarray(totals, float)
    where, whole = "", _whole(totals, bool((np.asarray(votes) % 1 > 0).any()), 1e-3)
    if not whole and parts is not None:
        large = np.bincount(parts.codes, totals > 100 * _MOST, len(parts.categories))
        small = large[parts.codes] == 0
        for part, sums in pd.Series(totals[small]).groupby(parts[small], observed=True):
            if whole := _whole(sums.to_numpy(), False, 1e-3 / len(large)):
                where = f"in {part}, "
                break
    if not whole:
        return
    problem = f"{file}: {where}each {unit}'s votes add up to about {whole} at most."
    audit.refuse_unless_accepted(source, "counts", problem, "Give counts of votes, not shares.")


def _whole(totals: NDArray[np.float64], fractional: bool, chance: float) -> int:
    """1 or 100 if the totals crowd under that limit, as the sizes of small places do only by `chance`."""
    totals = totals[totals > 0]
    # A stray row, such as a sum of the column, must not hide the rest.
    if not len(totals) or (largest := np.quantile(totals, 0.98, method="higher")) > 100 * _MOST:
        return 0
    if largest <= _MOST:
        return int(fractional or (len(totals) > 9 and totals.min() > 0.5 and np.median(totals) < 1))
    low = np.quantile(totals, 0.1, method="lower")
    crowded = low >= 50 and ((100 * _MOST + 1 - low) / (100 * _MOST)) ** len(totals) < chance
    return 100 * int(crowded or ((fractional or len(totals) > 9) and np.median(totals) >= 80))


def check_precincts(audit: Audit, source: Source, table: pd.DataFrame) -> None:
    """Every row has votes, and none is a total."""
    left, right = (table[side].to_numpy() for side in ("left_votes", "right_votes"))
    district, districts = pd.factorize(table["district"])
    file, files = pd.factorize(table[FILE])
    part, parts = pd.factorize(file * len(districts) + district)
    names = [
        f"district {quoted(districts[at % len(districts)])}"
        + (f" of {files[at // len(districts)]}" if len(files) > 1 else "")
        for at in parts
    ]
    by_part = pd.Categorical(names).take(part)
    require_counts(audit, str(files[0]), "precinct", left, left + right, source, by_part)

    ids = pa.array(table["precinct"])
    # Few tables have a plus sign in any id, and looking for one is far quicker.
    suspect = pc.any(pc.match_substring(ids, "+")).as_py()
    if suspect and len(rounded := table[matching(ids, r"\d\.\d+E\+\d+$")]):
        problem = about(rounded, f"a spreadsheet has rounded the id {quoted(rounded['precinct'].iloc[0])}.")
        audit.refuse_unless_accepted(source, "ids", problem, "Save the ids as text.")

    tied = (np.bincount(district, left != right) == 0) & (np.bincount(district) > 1)
    tied = (tied & (np.bincount(district, left) >= 20))[district]
    for label, race in table[tied].groupby("district", observed=True) if tied.any() else ():
        problem = about(
            race.iloc[:1],
            f"in district {quoted(label)} both candidates have the same votes in each of "
            f"{counted(len(race), 'precinct')}. One candidate's votes were probably copied to the other.",
        )
        remedy = "Correct them, or leave them out with `where`."
        if tied.mean() > _TOLERATED_TIES:
            audit.refuse_unless_accepted(source, "ties", problem, remedy)
        else:
            audit.doubt(f"{problem} {remedy}")
