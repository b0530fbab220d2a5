"""What a fit must report about its inputs: unused rows, warnings and notes."""

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.alignment import ElectionSample
from electorate.jobs.inputs.cells import Mask
from electorate.jobs.inputs.columns import FILE, ROW, ROWS
from electorate.jobs.inputs.frames import with_plain_text, without_objects
from electorate.jobs.inputs.source import Source, Waiver

_NO_ROWS = pd.DataFrame(
    {FILE: pd.Series(dtype=str), ROW: pd.Series(dtype=int), "reason": pd.Series(dtype=str)}
)


class Audit:
    """Collected while one fit loads.

    Attributes:
        doubts: The warnings that put a fit's result in doubt.
        notes: Facts that need no attention, such as the account of prepared votes.
        elections: A sample of each precincts table, for `compare_elections`.
    """

    def __init__(self) -> None:
        self._excluded: list[pd.DataFrame] = []
        self.warnings: list[str] = []
        self.doubts: list[str] = []
        self.notes: list[str] = []
        self.elections: list[ElectionSample] = []

    def exclude(self, frame: pd.DataFrame, unusable: "pd.Series[bool] | Mask", reason: str) -> pd.DataFrame:
        """Record the `unusable` rows of a table for `excluded`, and return the others."""
        if not unusable.any():
            return frame.copy(deep=False)
        ours = {name: f"input_{name}" for name in ("reason", ROWS)}
        self.record(frame[unusable].rename(columns=ours).assign(reason=reason))
        return frame[~unusable]

    def record(self, rows: pd.DataFrame) -> None:
        """Add rows that already have their `reason` to `excluded`."""
        self._excluded.append(rows)

    def warn(self, sentence: str) -> None:
        """Note something that is legal but probably wrong."""
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def doubt(self, sentence: str) -> None:
        """Warn of something that may well change the answer."""
        self.warn(sentence)
        self.doubts.append(sentence)

    def refuse_unless_accepted(self, source: Source, waiver: Waiver, problem: str, remedy: str) -> None:
        """For what is mostly a fault in a file. If its user vouches for it, it still shows as a warning."""
        if waiver not in source.accept:
            raise InputError(
                f'{problem} {remedy} To use it as it is, set accept = ["{waiver}"] on that input.'
            )
        self.doubt(f"{problem} That was accepted.")

    def excluded(self) -> pd.DataFrame:
        """Every row that was set aside, with its reason, by file and row and in types that Parquet holds."""
        if not self._excluded:
            return _NO_ROWS.copy()
        # Every result table gets a column "fit".
        parts = [rows.rename(columns=str).rename(columns={"fit": "input_fit"}) for rows in self._excluded]
        rows = pd.concat([_NO_ROWS, *map(with_plain_text, parts)], ignore_index=True)
        rows = without_objects(rows.drop(columns="geometry", errors="ignore"))
        rows[ROW] = rows[ROW].astype("Int64" if rows[ROW].hasnans else "int64")
        if ROWS in rows:
            rows[ROWS] = rows[ROWS].fillna(1).astype("int64")
        return rows.sort_values([FILE, ROW, "reason"], kind="stable", ignore_index=True)
