"""The plan file: which fits to run, with which settings."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import fsspec

from electorate.cluster.errors import UsageError
from electorate.cluster.redact import HIDDEN, safe_url
from electorate.cluster.store.files import filesystem_at
from electorate.cluster.store.outages import FIRST_PATIENCE_SECONDS, error_code, with_retries
from electorate.cluster.store.records import NAME
from electorate.jobs.core.settings import FitSettings, checked_keys, suggestion
from electorate.jobs.runner.registry import MODELS, Model

LARGEST_PLAN_BYTES = 10_000_000


@dataclass(frozen=True)
class PlannedFit:
    name: str
    model: Model
    settings: FitSettings


@dataclass(frozen=True)
class Plan:
    """The fits in the file's order, and the folder that their relative paths start from.

    `label` is the plan's path as it was typed, and `location` the same in full.
    """

    label: str
    location: str
    base: str
    fits: dict[str, PlannedFit]

    def needs(self) -> dict[str, list[str]]:
        return {name: list(fit.settings.upstream()) for name, fit in self.fits.items()}

    def only(self, names: Collection[str]) -> "Plan":
        """These fits, and those that they build on."""
        for name in names:
            if name not in self.fits:
                raise UsageError(f'{self.label} has no fit "{name}". {suggestion(name, self.fits)}')
        needs, wanted = self.needs(), set(names)
        while more := {upstream for name in wanted for upstream in needs[name]} - wanted:
            wanted |= more
        return replace(self, fits={name: fit for name, fit in self.fits.items() if name in wanted})


def model_named(name: str) -> Model:
    if name not in MODELS:
        raise UsageError(f'There is no model "{name}". {suggestion(name, MODELS)}')
    return MODELS[name]


def read_plan(url: str, data: str | None = None) -> Plan:
    """Read a plan from any fsspec URL. Relative paths will start from `data`, else from the plan's folder."""
    if data and fsspec.utils.get_protocol(data) == "file" and not fsspec.filesystem("file").isdir(data):
        # Otherwise one typing slip would fail every fit, and mark all the published results as stale.
        raise UsageError(f"--data {data}: no such folder.")
    content = with_retries(lambda: _fetch(url), url, FIRST_PATIENCE_SECONDS)
    location = url.partition("?")[0] if "://" in url else url
    folder = location.rpartition("/")[0] if "/" in location else "."
    label = safe_url(url)
    # Links are not followed: Kubernetes points a mounted plan at a new folder on every change.
    in_full = safe_url(location) if "://" in url else os.path.abspath(Path(url).expanduser())  # noqa: PTH100
    return Plan(label, in_full, data or folder or "/", parse_plan(content, label))


def _fetch(url: str) -> bytes:
    local = fsspec.utils.get_protocol(url) == "file"
    system, path = filesystem_at(url)
    try:
        return bytes(system.cat_file(path, end=LARGEST_PLAN_BYTES + 1 if local else None))
    except OSError as error:
        if isinstance(error, FileNotFoundError) and error_code(error) != "NoSuchBucket":
            raise UsageError(f"{safe_url(url)}: no such file. `electorate init DIR` writes a plan.") from None
        if local:
            raise UsageError(f"{url}: {error.strerror}. Name a plan file that you may read.") from None
        raise


def parse_plan(content: bytes, label: str) -> dict[str, PlannedFit]:
    """Raises UsageError with every problem of every fit."""
    fits: dict[str, PlannedFit] = {}
    models: dict[str, str] = {}
    problems = []
    for model, tables in _toml(content, label).items():
        if model not in MODELS:
            hint = (
                suggestion(model, MODELS) if isinstance(tables, dict) else "Put it in a [MODEL.NAME] table."
            )
            kind = "model" if isinstance(tables, dict) else "key"
            problems.append(f'{label}: unknown {kind} "{model}". {hint}')
        elif (
            not isinstance(tables, dict)
            or not tables
            or not all(isinstance(t, dict) for t in tables.values())
        ):
            problems.append(f"{label}: each {model} fit needs a table with a name, such as [{model}.my-fit].")
        else:
            for name, keys in tables.items():
                place = f"{label}, [{model}.{name}]"
                if not re.fullmatch(NAME, name):
                    problems.append(
                        f"{place}: a name has up to 100 of A-Z, a-z, 0-9, '-', '_' and '.', "
                        "and begins and ends with a letter or digit."
                    )
                if models.setdefault(name, model) != model:
                    problems.append(f"{place}: the name is taken by [{models[name]}.{name}]. Choose another.")
                try:
                    fits[name] = PlannedFit(
                        name, MODELS[model], checked_keys(MODELS[model].settings, keys, place)
                    )
                except UsageError as error:
                    problems.append(str(error))
    problems += _upstream_problems(fits.values(), models, label)
    if problems:
        raise UsageError("\n".join(problems))
    if not fits:
        raise UsageError(f"{label} has no fits. Add a [MODEL.NAME] table; `electorate init DIR` writes some.")
    return fits


def _toml(content: bytes, label: str) -> dict[str, Any]:
    if len(content) > LARGEST_PLAN_BYTES:
        raise UsageError(f"{label} is over {LARGEST_PLAN_BYTES // 1_000_000} MB. Is it really a plan?")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{label} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        hint = " Write paths with / or in 'single quotes'." if b"\\" in content else ""
        if place := re.search(r"at line (\d+), column \d+\)$", str(error)):
            # Quoted as Python would, which shows an invisible character such as a no-break space.
            line = content.decode("utf-8-sig").split("\n")[int(place[1]) - 1].removesuffix("\r")
            # Where a URL ends, and so where its secrets do, is unknown in a line that does not parse.
            line = re.sub(r"(://|[?&]\w).*", HIDDEN, line)
            hint = f" That line is {line[:200]!r}.{hint}"
        raise UsageError(f"{label} is not valid TOML: {error}.{hint}") from None


def _upstream_problems(fits: Iterable[PlannedFit], models: Mapping[str, str], label: str) -> Iterator[str]:
    needs = {}
    for fit in fits:
        needs[fit.name] = fit.settings.upstream()
        place = f"{label}, [{fit.model.name}.{fit.name}]"
        for name, model in needs[fit.name].items():
            if name not in models:
                choices = [other for other in models if models[other] == model]
                hint = suggestion(name, choices) if choices else f"Add [{model}.{name}]."
                yield f'{place}: the plan has no {model} fit "{name}". {hint}'
            elif models[name] != model:
                yield f'{place}: "{name}" is a {models[name]} fit. Name a {model} fit.'
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        yield f"{label}: these fits build on each other in a circle: {' -> '.join(error.args[1])}."
