"""A fit's stored settings, as the report lists them."""

from collections.abc import Iterator, Mapping
from typing import Any

from electorate.jobs.inputs.returns.recipe import PrecinctSource
from electorate.jobs.plan_text import inline

_UNSET: tuple[Any, ...] = (None, [], {})
_INPUT_DEFAULTS = {name: field.default for name, field in PrecinctSource.model_fields.items()}


def setting_rows(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key that has a value, with a row for each of a list's tables."""
    for key, stored in settings.items():
        value = _as_planned(stored)
        if value in _UNSET:
            continue
        if isinstance(stored, list) and isinstance(stored[0], Mapping):
            yield from ((f"{key}[{place}]", _text(part)) for place, part in enumerate(value, 1))
        else:
            yield key, _text(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else inline(value)


def _as_planned(value: Any) -> Any:
    """The value with each input cut down to the keys that differ from their defaults."""
    if isinstance(value, list):
        return [_as_planned(part) for part in value]
    if not isinstance(value, Mapping) or "path" not in value:
        return value
    given = {
        key: _as_planned(part)
        for key, part in value.items()
        if part not in (*_UNSET, "", _INPUT_DEFAULTS.get(key))
    }
    return given["path"] if given.keys() == {"path"} else given
