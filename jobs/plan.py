"""The plan file: which fits to run, with which settings."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from electorate.cluster.errors import UsageError
from electorate.jobs.registry import MODELS, Model
from electorate.jobs.settings import FitSettings


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or all of them."""
    choices = sorted(known)
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f'Did you mean "{nearest[0]}"?' if nearest else f"Choose from: {', '.join(choices)}."


def model_named(name: str) -> Model:
    if name not in MODELS:
        raise UsageError(f'There is no model "{name}". {suggestion(name, MODELS)}')
    return MODELS[name]


def checked_settings(model: Model, keys: Mapping[str, Any], place: str) -> FitSettings:
    """Raises UsageError with every problem, each line beginning with `place`."""
    try:
        return model.settings.model_validate(keys)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            key = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                lines.append(f'{place}: unknown key "{key}". {suggestion(key, model.settings.model_fields)}')
            else:
                lines.append(f"{place}: {key}: {problem['msg']}")
        raise UsageError("\n".join(lines)) from None
