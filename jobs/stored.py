"""A stored version as the Result that it was made from."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from electorate.cluster.store.records import Version
from electorate.jobs.result import Result

if TYPE_CHECKING:
    import pandas as pd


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
    )
