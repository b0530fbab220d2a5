"""What only a faulty precincts table has: shares for votes, rounded ids, or one candidate's votes twice."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from electorate.jobs.core.wording import counted, quoted
from electorate.jobs.inputs.cells import matching
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.oddities import refuse_unless_accepted
from electorate.jobs.inputs.problems import about
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.shares import require_counts
from electorate.jobs.inputs.source import Source

# The thesis's Texas 2010 has ties in 4% of its precincts, and its published fits include them.
_TOLERATED_TIES = 0.05


def check_precincts(inputs: Inputs, source: Source, table: pd.DataFrame) -> None:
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
    require_counts(inputs, str(files[0]), "precinct", left, left + right, source, by_part)

    ids = pa.array(table["precinct"])
    # Few tables have a plus sign in any id, and looking for one is far quicker.
    suspect = pc.any(pc.match_substring(ids, "+")).as_py()
    if suspect and len(rounded := table[matching(ids, r"\d\.\d+E\+\d+$")]):
        problem = about(rounded, f"a spreadsheet has rounded the id {quoted(rounded['precinct'].iloc[0])}.")
        refuse_unless_accepted(inputs, source, "ids", problem, "Save the ids as text.")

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
            refuse_unless_accepted(inputs, source, "ties", problem, remedy)
        else:
            inputs.audit.warn(f"{problem} {remedy}")
