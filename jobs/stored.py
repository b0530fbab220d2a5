"""A stored version as the Result that it was made from."""

import math
from collections.abc import Mapping

from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Version
from electorate.jobs.result import Result


def _numbers(stored: Mapping[str, float | None]) -> dict[str, float]:
    return {name: math.nan if value is None else value for name, value in stored.items()}


def stored_result(store: Store, version: Version) -> Result:
    """Its tables are read when they are first used."""
    return Result(
        tables=store.tables(version),
        findings=version.findings,
        estimates=_numbers(version.estimates),
        diagnostics=_numbers(version.diagnostics),
        converged=version.converged,
        warnings=version.warnings,
        simulated=version.simulated,
    )
