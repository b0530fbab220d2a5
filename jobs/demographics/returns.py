"""Each unit's votes, from a row for each unit or from MEDSL's row for each candidate and party."""

import pandas as pd

from electorate.jobs.core.wording import counted, examples
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.census import columns_present
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.frames import with_plain_text
from electorate.jobs.inputs.ids import unpadded
from electorate.jobs.inputs.plausibility import require_counts
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns import read
from electorate.jobs.inputs.returns.vocabulary import is_primary
from electorate.jobs.inputs.source import Source

# What readers are told that a unit is, unless the input shows that it is a district.
AREA = "area"
_PARTIES = {"dem_votes": "left", "rep_votes": "right"}


def read_results(
    inputs: Inputs, source: Source, keep_unanimous: bool | None
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """The rows read; each unit's dem_votes, rep_votes, total_votes and `contested`; and what a unit is."""
    layout = columns_present(inputs, source, "unit", "candidatevotes", "party", *_PARTIES)
    if "candidatevotes" in layout:
        by_district = "unit" not in layout
        return *_from_candidates(inputs, source, by_district), "district" if by_district else AREA

    # An empty cell is how many tables say that a party had no candidate.
    parties = [Column(name, "number", blanks=True, minimum=0) for name in _PARTIES]
    total = Column("total_votes", "number", required=False, blanks=True, minimum=0)
    rows = inputs.table(source, [Column("unit"), *parties, total])
    require_unique(rows, ["unit"])
    votes = rows.reindex(columns=[*_PARTIES, "total_votes"])
    two_party = votes[list(_PARTIES)].sum(axis=1)
    require_counts(inputs.audit, rows[FILE].iloc[0], "unit", votes[list(_PARTIES)], two_party, source)
    if (short := votes["total_votes"] < two_party * (1 - 1e-6)).any():
        reject(rows[short], "total_votes is less than dem_votes plus rep_votes. Correct it, or empty it.")
    both_ran = votes[list(_PARTIES)].notna().all(axis=1)
    both_scored = (votes[list(_PARTIES)] > 0).all(axis=1)
    if keep_unanimous is None and (unanimous := both_ran & ~both_scored & (two_party > 0)).any():
        reject(
            rows[unanimous],
            "one party has 0 votes. Set keep_unanimous = true if both were on the ballot, as in one race's "
            "precincts, or keep_unanimous = false to leave such areas out as uncontested.",
        )
    if len(unfilled := rows["unit"][~both_ran]):
        inputs.audit.warn(
            f"Excluded {counted(len(unfilled), AREA)} ({examples(unfilled)}) as uncontested, since a "
            "party's votes are empty."
        )
    votes["total_votes"] = votes["total_votes"].fillna(two_party).clip(lower=two_party)
    votes["contested"] = both_ran if keep_unanimous else both_scored
    return rows, votes.fillna(0.0).set_axis(rows["unit"]), AREA


def _from_candidates(inputs: Inputs, source: Source, by_district: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    columns = dict(source.columns)
    columns["precinct"] = "state_po + district" if by_district else columns.pop("unit", "unit")
    if "candidatevotes" in columns:
        columns["votes"] = columns.pop("candidatevotes")
    results = read.read_results(inputs, source.model_copy(update={"columns": columns}))
    inputs.audit.record(results.excluded)
    rows = with_plain_text(results.votes).sort_values([FILE, ROW])
    rows["unit"] = unpadded(rows["precinct"]) if by_district else rows["precinct"]
    if (unnamed := rows["unit"] == "").any():
        reject(rows[unnamed], "unit is empty. Fill it in.")
    rows = _general_election(
        inputs.audit, rows[[FILE, ROW, "unit", "year", "stage", "candidate", "party", "side", "votes"]]
    )
    sides = {name: rows["votes"] * (rows["side"] == side) for name, side in _PARTIES.items()}
    votes = pd.DataFrame(sides).assign(total_votes=rows["votes"]).groupby(rows["unit"]).sum()
    votes["contested"] = (votes[list(_PARTIES)] > 0).all(axis=1)
    return rows, votes


def _general_election(audit: Audit, rows: pd.DataFrame) -> pd.DataFrame:
    """One contest for each unit: the regular one, or else the special election that took its place."""
    if (other_years := rows["year"] != rows["year"].iloc[0]).any():
        reject(
            rows[other_years],
            f"there is more than one year. Choose one, as in where = {{ year = {rows['year'].max()} }}.",
        )
    rows = audit.exclude(rows, rows["stage"].map(is_primary), "a primary")
    precedence = 2 * rows["stage"].str.contains("special") + rows["stage"].str.contains("runoff")
    extra = precedence > precedence.groupby(rows["unit"]).transform("min")
    return audit.exclude(rows, extra, "a special election or runoff, beside the general election")
