"""Write every model's simulated example out as input files and a commented plan."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from electorate.jobs.core.plan_text import assignment, inline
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
    for key in sorted(fields, key=lambda key: key == "simulated"):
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
