"""Fit a model from Python: DataFrames in, DataFrames out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from electorate.cluster.errors import UsageError
from electorate.cluster.store.tables import ParquetTables
from electorate.cluster.tasks import Tasks
from electorate.cluster.threads import one_native_thread
from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.core.settings import checked_keys
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.plan import model_named

if TYPE_CHECKING:
    from distributed import Client


def fit(
    model: str,
    /,
    *,
    name: str | None = None,
    seed: int = 0,
    client: Client | None = None,
    upstream: Mapping[str, Result] | None = None,
    **keys: Any,
) -> Result:
    """Fit one model. The tables are the same as those of a plan with these keys and this seed.

    Args:
        model: The model's name, such as "spatial".
        name: The value of each table's `fit` column; the model's name by default.
        client: A Dask client to fan the work out on. Without one, the work runs in this thread.
        upstream: Earlier results by name, for keys that name other fits.
        keys: The model's plan keys. An input may be a DataFrame as well as a path.

    Raises:
        UsageError: A key is unknown or has a bad value.
        InputError: An input cannot be used.
    """
    chosen = model_named(model)
    settings = checked_keys(chosen.settings, keys, model)
    upstream = upstream or {}
    for needed in settings.upstream().keys() - upstream.keys():
        raise UsageError(f'{model} builds on the fit "{needed}". Pass upstream={{"{needed}": result}}.')
    context = Context(seed, Tasks(client), upstream)
    with one_native_thread():
        result = chosen.fit(name or model, settings, Inputs(), context)
    tables = {**result.tables, **ParquetTables({}, result.long_tables)}
    return replace(result, tables=tables, long_tables={})
