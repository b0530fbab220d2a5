"""Bring one fit up to date: reuse it or fit it, store it, and draw its section."""

import hashlib
import json
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from electorate.cluster.errors import InputError, UnreachableError, UsageError
from electorate.cluster.redact import each_text, safe_url
from electorate.cluster.sidecars import holds_gil
from electorate.cluster.store.ownership import is_of_plan, name_taken, shares_input
from electorate.cluster.store.reading import Store, sealed_section
from electorate.cluster.store.records import SECTION, InputFile, Origin, Outcome, Recipe, Version
from electorate.cluster.store.run import Run, fingerprint
from electorate.cluster.store.tables import LazyTables
from electorate.cluster.tasks import Tasks
from electorate.cluster.version import library_versions
from electorate.jobs.core.result import portable_result
from electorate.jobs.core.verdicts import UNDRAWN
from electorate.jobs.core.wording import error_text
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source, sources_in
from electorate.jobs.runner.fitter import Fitter
from electorate.jobs.runner.large_inputs import LARGE_BYTES, parsing_large_inputs
from electorate.jobs.runner.plan import Plan, PlannedFit
from electorate.jobs.runner.reporting import draw_section


def fetched(fit: PlannedFit, inputs: Inputs) -> list[InputFile]:
    """Fetch a fit's files. One that is refused or out of reach is this fit's problem alone."""
    try:
        hashes = inputs.files.hashes(sources_in(fit.settings))
    except UnreachableError as error:
        raise InputError(str(error)) from None
    return [InputFile(path=path, sha256=digest) for path, digest in hashes.items()]


def _origin(plan: Plan, inputs: Inputs) -> Origin:
    return Origin(plan=plan.location, inputs=[safe_url(url) for url in inputs.files.urls])


def require_free_names(store: Store, plan: Plan) -> None:
    """Raise UsageError if a fit of the plan would replace a published fit that is not its own."""
    latest = store.latest()
    for name, earlier in latest.fits.items() if latest else ():
        if (fit := plan.fits.get(name)) is None:
            continue
        if fit.model.name != earlier.model:
            raise name_taken(store, earlier, fit.model.name)
        if not is_of_plan(store, earlier, plan.location, plan.label):
            inputs = Inputs(plan.base)
            try:
                files = fetched(fit, inputs)
            except InputError as error:
                raise UsageError(
                    f'"{name}" was last fitted by another plan, and in this one: {error}'
                ) from None
            if not shares_input(earlier, _origin(plan, inputs), files, fit.settings.upstream()):
                raise name_taken(store, earlier, fit.model.name)


def _settings_sha256(fit: PlannedFit, inputs: Inputs) -> str:
    """Of the settings with nothing hidden. A path stands as its files, since its signature may change."""
    paths = [source.path for source in sources_in(fit.settings)]
    named = {one for path in paths for one in ([path] if isinstance(path, str) else path)}
    settings = each_text(
        fit.settings.model_dump(mode="json"),
        lambda text: "\n".join(inputs.files.hashes([Source(path=text)])) if text in named else text,
    )
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()


@dataclass(frozen=True)
class Refitter:
    """What the fits of one run share. `forced` names those that may not be reused."""

    run: Run
    plan: Plan
    fitter: Fitter
    code: str
    forced: Collection[str]
    draw: bool

    def __call__(self, fit: PlannedFit, tasks: Tasks, upstream: Mapping[str, Outcome]) -> Outcome:
        """Raises whatever made the fit fail."""
        began = time.perf_counter()
        versions = {name: _finished(name, outcome) for name, outcome in upstream.items()}
        inputs = Inputs(self.plan.base)
        files = fetched(fit, inputs)
        recipe = Recipe(
            name=fit.name,
            model=fit.model.name,
            settings=fit.settings.model_dump(mode="json"),
            settings_sha256=_settings_sha256(fit, inputs),
            inputs=files,
            seed=self.fitter.seed,
            code=self.code,
            libraries=library_versions(),
            upstream={name: version.fingerprint for name, version in versions.items()},
        )
        store = self.run.store
        version = reused = None if fit.name in self.forced else self.run.reusable(recipe)
        if version is None:
            earlier = {name: portable_result(used, store.tables(used)) for name, used in versions.items()}
            guard = parsing_large_inputs(self.run, fingerprint(recipe), fit.name in self.forced)
            loading = guard if inputs.files.fetched_bytes >= LARGE_BYTES else None
            fitted = self.fitter(fit, inputs, tasks, earlier, loading)
            version = self.run.save(recipe, fitted.facts, fitted.tables, fitted.attachments)
            tables: LazyTables = fitted.tables
        else:
            tables = store.tables(version)
        return Outcome(
            model=fit.model.name,
            status="reused" if reused else "fitted",
            seconds=round(time.perf_counter() - began, 3),
            run_warnings=self._draw(version, tables, tasks, bool(reused)) if self.draw else [],
            origin=_origin(self.plan, inputs),
            result=version,
        )

    def _draw(self, version: Version, tables: LazyTables, tasks: Tasks, reused: bool) -> list[str]:
        """Store the section if it is missing or damaged. A failure is only a warning: the fit is safe."""
        store, path = self.run.store, f"{version.folder}/{SECTION}"
        if reused and store.section(version) is not None:
            return []
        try:
            draw = holds_gil(draw_section) if self.fitter.crowded else draw_section
            section = tasks.run(draw, version.model, portable_result(version, tables))
        except UnreachableError:
            raise
        except Exception as error:
            return [f"{UNDRAWN} ({error_text(error)})."]
        store.files.write(path, sealed_section(section))
        return []


def _finished(name: str, outcome: Outcome) -> Version:
    if outcome.result is None:
        raise InputError(f'It builds on "{name}", which failed.')
    return outcome.result
