"""A stored version as the Result that it was made from."""

import math
from collections.abc import Mapping

from electorate.cluster.store.records import Version
from electorate.cluster.store.tables import LazyTables
from electorate.jobs.result import Result


def _numbers(stored: Mapping[str, float | None]) -> dict[str, float]:
    return {name: math.nan if value is None else value for name, value in stored.items()}


def stored_result(version: Version, tables: LazyTables) -> Result:
    """With the tables read, since workers need not reach the store. Long tables are left out."""
    return Result(
        tables=tables.without(version.long_tables),
        findings=version.findings,
        estimates=_numbers(version.estimates),
        diagnostics=_numbers(version.diagnostics),
        converged=version.converged,
        warnings=version.warnings,
        simulated=version.simulated,
    )
