"""Each unit's votes, from a row for each unit or from MEDSL's row for each candidate and party."""

import pandas as pd

from electorate.jobs.core.wording import counted, examples
from electorate.jobs.demographics.census import columns_present
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.ids import unpadded
from electorate.jobs.inputs.plausibility import require_counts
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.house import read_lines, votes_cast
from electorate.jobs.inputs.returns.vocabulary import DEMOCRATIC, REPUBLICAN
from electorate.jobs.inputs.source import Source

_CONTEST = (Column("unit"), Column("year", required=False, blanks=True))
_PARTIES = {"dem_votes": DEMOCRATIC, "rep_votes": REPUBLICAN}


def read_results(
    inputs: Inputs, source: Source, keep_unanimous: bool | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that were read, and each unit's dem_votes, rep_votes, total_votes and `contested`."""
    layout = columns_present(inputs, source, "unit", "candidatevotes", "party", *_PARTIES)
    if "candidatevotes" in layout:
        if "unit" in layout:
            return _from_candidates(inputs, read_lines(inputs, source, *_CONTEST))
        by_district = source.model_copy(update={"columns": {**source.columns, "unit": "state_po + district"}})
        rows = read_lines(inputs, by_district, *_CONTEST)
        return _from_candidates(inputs, rows.assign(unit=unpadded(rows["unit"])))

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
            "precincts, or keep_unanimous = false to leave such units out as uncontested.",
        )
    if len(unfilled := rows["unit"][~both_ran]):
        inputs.audit.warn(
            f"Excluded {counted(len(unfilled), 'unit')} ({examples(unfilled)}) as uncontested, since a "
            "party's votes are empty."
        )
    votes["total_votes"] = votes["total_votes"].fillna(two_party).clip(lower=two_party)
    votes["contested"] = both_ran if keep_unanimous else both_scored
    return rows, votes.fillna(0.0).set_axis(rows["unit"])


def _general_election(audit: Audit, rows: pd.DataFrame) -> pd.DataFrame:
    """One contest for each unit: the regular one, or else the special election that took its place."""
    if "year" in rows and (other_years := rows["year"] != rows["year"].iloc[0]).any():
        reject(
            rows[other_years],
            f"there is more than one year. Choose one, as in where = {{ year = {rows['year'].max()} }}.",
        )
    rows = audit.exclude(rows, rows["primary"], "a primary")
    precedence = 2 * rows["special"] + rows["runoff"]
    extra = precedence > precedence.groupby(rows["unit"]).transform("min")
    return audit.exclude(rows, extra, "a special election or runoff, beside the unit's general election")


def _from_candidates(inputs: Inputs, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = votes_cast(inputs, _general_election(inputs.audit, rows), ["unit"])
    lines = pd.DataFrame({side: rows["major_party"] == party for side, party in _PARTIES.items()})
    lines.loc[rows["writein"]] = False
    require_unique(rows[lines.any(axis=1) & (rows["candidate"] != "")], ["unit", "candidate", "party"])
    # A nominee's votes on every fusion line count for the party, unless both parties nominated them.
    nominated = lines.groupby([rows["unit"], rows["person"]]).transform("any")
    nominated.loc[nominated.all(axis=1)] = False
    cast = rows["candidatevotes"].clip(lower=0)
    votes = nominated.mul(cast, axis=0).assign(total_votes=cast).groupby(rows["unit"]).sum()
    votes["contested"] = (votes[list(_PARTIES)] > 0).all(axis=1)
    return rows[[FILE, ROW, "unit", "candidate", "party", "candidatevotes"]], votes
