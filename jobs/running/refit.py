"""Bring one fit up to date: reuse it or fit it, store it, and draw its section."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from electorate.cluster.errors import InputError, UnreachableError
from electorate.cluster.store.outages import RefusedError
from electorate.cluster.store.records import SECTION, InputFile, Outcome, Recipe, Version
from electorate.cluster.store.run import Run
from electorate.cluster.store.tables import LazyTables
from electorate.cluster.tasks import Tasks
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.plan import PlannedFit
from electorate.jobs.report.fragment import draw_section
from electorate.jobs.running.fitter import Fitter
from electorate.jobs.stored import stored_result
from electorate.jobs.wording import described


def fetched(fit: PlannedFit, inputs: Inputs) -> dict[str, str]:
    """Fetch a fit's files, and give their hashes. One that is refused is this fit's problem alone."""
    try:
        return inputs.hashes(fit.settings.sources())
    except RefusedError as error:
        raise InputError(str(error)) from None


@dataclass(frozen=True)
class Refitter:
    """What the fits of one run share. `forced` names those that may not be reused."""

    run: Run
    base: str
    fitter: Fitter
    code: str
    forced: Collection[str]
    draw: bool

    def __call__(self, fit: PlannedFit, tasks: Tasks, upstream: Mapping[str, Outcome]) -> Outcome:
        """Raises whatever made the fit fail."""
        began = time.perf_counter()
        versions = {name: _finished(name, outcome) for name, outcome in upstream.items()}
        inputs = Inputs(self.base)
        hashes = fetched(fit, inputs)
        recipe = Recipe(
            name=fit.name,
            model=fit.model.name,
            settings=fit.settings.model_dump(mode="json"),
            inputs=[InputFile(path=path, sha256=digest) for path, digest in hashes.items()],
            seed=self.fitter.seed,
            code=self.code,
            upstream={name: version.fingerprint for name, version in versions.items()},
        )
        store = self.run.store
        version = reused = None if fit.name in self.forced else self.run.reusable(recipe)
        if version is None:
            earlier = {name: stored_result(used, store.tables(used)) for name, used in versions.items()}
            fitted = self.fitter(fit, inputs, tasks, earlier)
            version = self.run.save(recipe, fitted.facts, fitted.tables, fitted.attachments)
            tables: LazyTables = fitted.tables
        else:
            tables = store.tables(version)
        return Outcome(
            model=fit.model.name,
            status="reused" if reused else "fitted",
            seconds=round(time.perf_counter() - began, 3),
            run_warnings=self._draw(version, tables, tasks, bool(reused)) if self.draw else [],
            result=version,
        )

    def _draw(self, version: Version, tables: LazyTables, tasks: Tasks, reused: bool) -> list[str]:
        """Store the section if it is missing. A failure is only a warning, since the fit is safe by now."""
        store, path = self.run.store, f"{version.folder}/{SECTION}"
        if reused and path in store.files.sizes(version.folder):
            return []
        try:
            section = tasks.run(draw_section, version.model, stored_result(version, tables))
        except UnreachableError:
            raise
        except Exception as error:
            return [f"Its section of the report could not be drawn ({described(error)})."]
        store.files.write(path, section.encode())
        return []


def _finished(name: str, outcome: Outcome) -> Version:
    if outcome.result is None:
        raise InputError(f'It builds on "{name}", which failed.')
    return outcome.result
