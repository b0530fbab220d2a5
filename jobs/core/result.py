"""What a fit gives back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from electorate.cluster.store.records import Version
from electorate.cluster.store.tables import LazyTables
from electorate.jobs.core.settings import DEFAULT_LEVEL

if TYPE_CHECKING:
    import pandas as pd

    from electorate.cluster.store.tables import LongTable


@dataclass
class Result:
    """Named tables, and the few facts about them that go into the manifest.

    Attributes:
        tables: The result tables. `result["summary"]` reads one.
        findings: The main findings, each a plain sentence.
        estimates: Headline numbers by a readable name, which `electorate diff` compares.
        diagnostics: Numbers to alert on, such as `max_rhat`.
        converged: False when the fit failed its diagnostics. A warning then says why.
        warnings: What needs attention, each a plain sentence.
        simulated: Whether the inputs are simulated.
        remarks: The minor warnings, which do not put the result in doubt. They are among `warnings` too.
        level: The chance that each interval holds the truth.
        long_tables: Tables too long to hold, as a model gives them. They join `tables` for users, but are
            never sent to a report section or a later fit.
    """

    tables: Mapping[str, pd.DataFrame] = field(repr=False)
    findings: list[str] = field(default_factory=list)
    estimates: dict[str, float] = field(default_factory=dict)
    diagnostics: dict[str, float] = field(default_factory=dict)
    converged: bool = True
    warnings: list[str] = field(default_factory=list)
    simulated: bool = False
    remarks: list[str] = field(default_factory=list)
    level: float = DEFAULT_LEVEL
    long_tables: Mapping[str, LongTable] = field(default_factory=dict, repr=False)

    @property
    def doubts(self) -> list[str]:
        """The warnings that limit what can be concluded."""
        return [warning for warning in self.warnings if warning not in self.remarks]

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in self.tables:
            raise KeyError(f"There is no table {table}. The tables are {', '.join(self.tables)}.")
        return self.tables[table]


def _numbers(stored: Mapping[str, float | None]) -> dict[str, float]:
    return {name: math.nan if value is None else value for name, value in stored.items()}


def stored_result(version: Version, tables: Mapping[str, pd.DataFrame]) -> Result:
    return Result(
        tables=tables,
        findings=version.findings,
        estimates=_numbers(version.estimates),
        diagnostics=_numbers(version.diagnostics),
        converged=version.converged,
        warnings=version.warnings,
        simulated=version.simulated,
        remarks=version.remarks,
        level=version.settings.get("level", DEFAULT_LEVEL),
    )


def portable_result(version: Version, tables: LazyTables) -> Result:
    """With the tables fetched, since workers need not reach the store. Long tables are left out."""
    return stored_result(version, tables.without(version.long_tables))
