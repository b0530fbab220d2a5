"""A commented plan to start from: for the user's returns, or for every model's simulated example."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from electorate.cluster.errors import UsageError
from electorate.jobs.core.plan_text import assignment, inline
from electorate.jobs.core.settings import TwoPartySettings
from electorate.jobs.inputs.files import Files
from electorate.jobs.inputs.problems import gathered
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.read import ReturnsSource, read_returns
from electorate.jobs.inputs.source import Source
from electorate.jobs.runner.registry import MODELS, Model

PLAN_FILE = "plan.toml"

_PREFACE = """\
# Each [MODEL.NAME] table is one fit. Relative paths start from this folder, or from --data.
# An input is a path, or a table that also renames columns and picks rows:
#     { path = "x.csv", columns = { precinct = "ward_division" }, where = { year = 2010 } }
# These inputs are simulated. When you put your own in their place, remove `simulated = true`,
# and go back to the defaults: the examples' settings are chosen to be quick.
#
#     electorate check plan.toml
#     electorate fit plan.toml --output results
"""
_RETURNS_PREFACE = """\
# Each [MODEL.NAME] table is one fit. A key that is commented out shows its default.
#
#     electorate check plan.toml
#     electorate fit plan.toml --output results
"""


def starter_files(models: Iterable[Model] = ()) -> dict[str, bytes]:
    """The plan and its inputs, by path, for these models and those that they build on; by default for all."""
    examples = {
        name: (model, {**keys, "simulated": True})
        for model in MODELS.values()
        for name, keys in model.example().items()
    }
    wanted = [name for name, (model, _) in examples.items() if not models or model in models]
    for name in wanted:
        model, keys = examples[name]
        wanted += [other for other in model.settings.model_validate(keys).upstream() if other not in wanted]

    files: dict[str, bytes] = {}
    lines = [_PREFACE]
    explained = set()
    for name, (model, keys) in examples.items():
        if name in wanted:
            written = {key: _with_paths(value, f"data/{name}/{key}", files) for key, value in keys.items()}
            lines += [*_table(model, name, written, explain=model not in explained), ""]
            explained.add(model)
    return {**files, PLAN_FILE: "\n".join(lines).encode()}


def returns_plan(paths: Sequence[str], models: Sequence[Model] = ()) -> tuple[bytes, list[str]]:
    """A plan with a fit for each state of these returns, and why any file cannot be read as it is."""
    if unable := [model.name for model in models if model.name not in ("positions", "blocs")]:
        raise UsageError(f"{unable[0]} needs more than returns. With --from, choose positions or blocs.")
    files = Files("")
    files.expand([path if "://" in path else str(Path(path).expanduser().resolve()) for path in paths])
    by_state = defaultdict(list)
    problems: list[str] = []
    for url in files.urls:
        inputs = Inputs()
        # A file that is not there is a slip in the command, not something to mend in the plan.
        inputs.files.hashes([Source(path=url)])
        states = "unread"
        with gathered(problems):
            states = "-".join(
                sorted(set(read_returns(inputs, ReturnsSource(path=url)).races["state"]) - {""})
            )
        by_state[states.lower() if 0 < len(states) < 12 else "returns"].append(url)
    lines = [_RETURNS_PREFACE]
    for model in models or [MODELS["positions"]]:
        for place, (state, urls) in enumerate(sorted(by_state.items())):
            name = state if model.name == "positions" else f"{state}-{model.name}"
            keys = {"returns": {"path": urls[0] if len(urls) == 1 else urls}}
            lines += [*_table(model, name, keys, explain=place == 0), ""]
    return "\n".join(lines).encode(), problems


def _with_paths(value: Any, stem: str, files: dict[str, bytes]) -> Any:
    """The value with each DataFrame moved into `files`, and its path in its place."""
    if isinstance(value, pd.DataFrame):
        if hasattr(value, "crs"):
            path, text = f"{stem}.geojson", value.to_json()
        else:
            path, text = f"{stem}.csv", value.to_csv(index=False, lineterminator="\n")
        files[path] = text.encode()
        return path
    if isinstance(value, Mapping):
        return {
            key: _with_paths(part, stem if key == "path" else f"{stem}-{key}", files)
            for key, part in value.items()
        }
    if isinstance(value, list | tuple):
        return [_with_paths(part, f"{stem}-{place}", files) for place, part in enumerate(value, 1)]
    return value


def _table(model: Model, name: str, keys: Mapping[str, Any], explain: bool) -> Iterator[str]:
    if explain:
        yield f"# {model.title}"
    yield f"[{model.name}.{name}]"
    fields = model.settings.model_fields
    for key in sorted(fields, key=lambda key: key in TwoPartySettings.model_fields):
        field = fields[key]
        default = (
            None if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))
        )
        if explain:
            yield textwrap.indent(textwrap.fill(field.description or "", 100), "# ")
        if keys.get(key) is not None:
            # The examples cut corners to be quick, which a user's own fits must not inherit unawares.
            differs = default not in (None, [], {}, to_jsonable_python(keys[key])) and key != "simulated"
            yield assignment(key, keys[key]) + (f"  # default: {inline(default)}" if differs else "")
        elif explain:
            yield f"# {key} = {'...' if default is None else inline(default)}"
