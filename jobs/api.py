"""Fit a model from Python, or open stored fits: DataFrames in, DataFrames out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from electorate.cluster.errors import UsageError
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Snapshot
from electorate.cluster.store.tables import ParquetTables
from electorate.cluster.tasks import Tasks
from electorate.cluster.threads import one_native_thread
from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result, stored_result
from electorate.jobs.core.settings import checked_keys
from electorate.jobs.core.verdicts import Verdict, doubts, remarks, verdict, why_absent
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.notebook import FitResult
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
) -> FitResult:
    """Fit one model. The tables are the same as those of a plan with these keys and this seed.

    Args:
        model: The model's name, such as "spatial".
        name: The value of each table's `fit` column; the model's name by default.
        seed: Seeds every chain, restart and resample.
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
    converged = all(one.converged for one in (result, *(upstream[other] for other in settings.upstream())))
    return FitResult(
        **vars(replace(result, tables=tables, long_tables={})),
        name=name or model,
        model=model,
        verdict=Verdict.of(converged, bool(result.doubts)),
    )


class StoredFits(Mapping[str, FitResult]):
    """A store's fits by name. Each table is read when it is first used."""

    def __init__(self, store: Store, results: Snapshot) -> None:
        self._store, self._results = store, results
        self._opened: dict[str, FitResult] = {}

    def __getitem__(self, name: str) -> FitResult:
        results = self._results
        if name not in results.fits:
            raise KeyError(why_absent(self._store.url, results, name))
        if name not in self._opened:
            version = results.fits[name]
            minor = remarks(results, name)
            stored = stored_result(version, self._store.tables(version))
            self._opened[name] = FitResult(
                **vars(replace(stored, warnings=[*doubts(results, name), *minor], remarks=minor)),
                name=name,
                model=version.model,
                verdict=verdict(results, name),
            )
        return self._opened[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results.fits)

    def __len__(self) -> int:
        return len(self._results.fits)

    def __repr__(self) -> str:
        results = self._results
        lines = [
            f"{name} ({fit.model}): {verdict(results, name).label}"
            for name, fit in (results.failures | results.fits).items()
        ]
        return "\n  ".join([f"{self._store.url}, run {results.run}", *lines])


def open(output: str | PathLike[str], run: str | None = None) -> StoredFits:
    """Open the results that a plan stored. Each fit is the same kind of result as `fit` gives.

    Args:
        output: The store's folder or URL.
        run: A run's id, or the start or end of it; by default the latest.

    Raises:
        UsageError: There are no results there, or no such run.
        UnreachableError: The store is out of reach.
    """
    store = Store(fspath(output))
    return StoredFits(store, store.snapshot(run))
