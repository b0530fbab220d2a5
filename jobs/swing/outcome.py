"""Who swung, from a 0/1 column or from votes in time order."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import counted
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import reject
from electorate.jobs.swing.answers import answers_in, codes_for
from electorate.jobs.swing.settings import Settings

STEADY, SWING, FULL, TEMPORARY = "steady", "swing", "full defector", "temporary defector"
# No electorate changes sides so often, but one seems to when two columns number the parties in reverse.
_MOST_DEFECTORS = 0.75


def behaviour(frame: pd.DataFrame, columns: str | list[str], settings: Settings) -> pd.Series:
    """What each respondent did, or NaN where that is not known."""
    if isinstance(columns, list):
        return _from_votes(frame, columns, settings)
    given = answers_in(frame, columns, settings)
    unknown = frame[given.notna() & ~given.isin([0.0, 1.0])]
    if len(unknown):
        reject(unknown, f"{columns} is neither 1 nor 0. Correct it, or list that answer under `missing`.")
    return given.map({0.0: STEADY, 1.0: SWING})


def _first_rows(frame: pd.DataFrame, column: str, given: pd.Series) -> str:
    rows = frame.loc[given.dropna().drop_duplicates().index[:8], ROW]
    return (
        f"The answers of {column} first occur in rows {rows.tolist()}."
        if len(rows)
        else f"{column} is empty."
    )


def _from_votes(frame: pd.DataFrame, columns: list[str], settings: Settings) -> pd.Series:
    first, *between, last = columns
    file = frame[FILE].iloc[0]
    given = {column: answers_in(frame, column, settings) for column in columns}
    undecided = {column: given[column].isin(codes_for(settings.undecided, column)) for column in columns}
    left, right = settings.left, settings.right
    if not left:
        parties = {party for end in (first, last) for party in given[end][~undecided[end]].dropna().unique()}
        if len(parties) != 2:
            raise InputError(
                f"{file}: {first} and {last} should hold two parties between them, but hold "
                f"{counted(len(parties), 'answer')}. {_first_rows(frame, first, given[first])} "
                f"{_first_rows(frame, last, given[last])} List each party's answers under `left` and `right`."
            )
        left, right = ([party] for party in sorted(parties, key=str))

    side = {}
    for column in columns:
        on_left, on_right = (given[column].isin(codes_for(codes, column)) for codes in (left, right))
        if (both := on_left & on_right).any():
            reject(frame[both], f"{column} has an answer that is both `left` and `right`.")
        if column in (first, last) and settings.left and not (on_left.any() and on_right.any()):
            raise InputError(
                f"{file}: nobody's {column} is among the `{'right' if on_left.any() else 'left'}` answers. "
                f"{_first_rows(frame, column, given[column])} Correct the list."
            )
        side[column] = on_right.astype(int) - on_left.astype(int)

    wavered = pd.Series(False, frame.index)
    for column in between:
        unknown = given[column].notna() & (side[column] == 0) & ~undecided[column]
        if unknown.any():
            reject(
                frame[unknown],
                f"{column} is neither party. List each such answer "
                "under `left`, `right`, `undecided` or `missing`.",
            )
        wavered |= undecided[column] | (side[column] == -side[first])

    agreement = side[first] * side[last]
    if (agreement < 0).sum() > _MOST_DEFECTORS * (agreement != 0).sum():
        raise InputError(
            f"{file}: {(agreement < 0).sum() / (agreement != 0).sum():.0%} of voters change sides from "
            f"{first} to {last}, so these seem to code the parties in reverse. "
            "Give `left` and `right` by column."
        )
    kinds = np.select([agreement < 0, wavered], [FULL, TEMPORARY], STEADY)
    return pd.Series(kinds, frame.index).where(agreement != 0)
