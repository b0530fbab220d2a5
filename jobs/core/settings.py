"""The base of every model's settings, and their check, which words a mistake in the plan's own terms."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from electorate.cluster.errors import UsageError
from electorate.jobs.core.wording import Parties, nearest

Settings = TypeVar("Settings", bound=BaseModel)
Location = tuple[str | int, ...]

DEFAULT_LEVEL = 0.9
_MOST_CHOICES = 30
_PLAIN_WORDS = {
    "a valid dictionary": "a table",
    "a valid tuple": "a list",
    "a valid ": "a ",
    "a int": "an int",
}


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or all of them."""
    choices = sorted(known)
    more = " and more" if len(choices) > _MOST_CHOICES else ""
    return nearest(word, choices).lstrip() or f"Choose from: {', '.join(choices[:_MOST_CHOICES])}{more}."


def checked_keys(kind: type[Settings], keys: Mapping[str, Any], place: str) -> Settings:
    """Raises UsageError with every problem, each line beginning with `place`."""
    try:
        return kind.model_validate(keys)
    except ValidationError as error:
        raise UsageError("\n".join(f"{place}: {line}" for line in _problems(error, kind, keys))) from None


def _problems(error: ValidationError, kind: type[BaseModel], keys: Mapping[str, Any]) -> Iterator[str]:
    # A key that may take several forms fails once for each, so its messages are gathered.
    messages: dict[Location, list[str]] = defaultdict(list)
    for problem in error.errors():
        missing = problem["type"] == "missing"
        where = _as_typed(problem["loc"][:-1] if missing else problem["loc"], keys)
        if missing:
            where, text = (*where, problem["loc"][-1]), "this key is required"
        elif problem["type"] == "extra_forbidden":
            text = ""
        elif problem["type"] == "is_instance_of":
            # Only Python can give such a value.
            text = f"should be a {problem['ctx']['class']} (from Python)"
        elif problem["type"].startswith("date_"):
            text = "should be a date, written as 2022-11-08"
        else:
            text = problem["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
            for formal, plain in _PLAIN_WORDS.items():
                text = text.replace(formal, plain)
            if _is_percentage(problem):
                text += f". For {problem['input']:g}%, give {problem['input'] / 100:g}"
        if text not in messages[where]:
            messages[where].append(text)
    for where, texts in messages.items():
        if where and any(other != where and other[: len(where)] == where for other in messages):
            continue
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in where)[1:]
        if "" in texts:
            yield f'unknown key "{key}". {suggestion(str(where[-1]), _known_keys(kind, where[:-1]))}'
        else:
            sentence = ", or ".join([texts[0], *(text.removeprefix("should be ") for text in texts[1:])])
            yield f"{key}{': ' if key else ''}{sentence}{'' if sentence.endswith('?') else '.'}"


def _is_percentage(problem: ErrorDetails) -> bool:
    """Whether a number overshoots a bound of at most ±1, which its hundredth would not."""
    if not problem["type"].startswith(("greater_than", "less_than")):
        return False
    [bound], given = problem["ctx"].values(), problem["input"]
    numbers = isinstance(bound, int | float) and isinstance(given, int | float)
    return numbers and 0 < abs(bound) <= 1 <= abs(given) and 1 < given / bound <= 100


def _as_typed(location: Location, value: Any) -> Location:
    """The steps of pydantic's location that the user wrote, without its names for the members of a union."""
    steps = []
    for step in location:
        in_table = isinstance(value, Mapping) and step in value
        if in_table or (isinstance(value, list | tuple) and isinstance(step, int) and step < len(value)):
            steps.append(step)
            value = value[step]
    return tuple(steps)


def _classes_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _classes_in(part)


def _known_keys(kind: type[BaseModel], location: Sequence[str | int]) -> set[str]:
    kinds = [kind]
    for step in location:
        # List positions and the user's own names match no field, and leave the classes as they are.
        fields = [kind.model_fields[str(step)] for kind in kinds if step in kind.model_fields]
        kinds = [inner for field in fields for inner in _classes_in(field.annotation)] or kinds
    return {field.alias or name for kind in kinds for name, field in kind.model_fields.items()}


class FitSettings(BaseModel):
    """The keys of one `[MODEL.NAME]` table. A field's description is its comment in `electorate init`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    level: float = Field(
        DEFAULT_LEVEL, ge=0.5, le=0.99, description="The chance that an interval holds the truth."
    )
    simulated: bool = Field(False, description="Label the results as simulated.")

    def upstream(self) -> dict[str, str]:
        """The fits of the same plan that this one builds on: each name, with the model that it must have."""
        return {}


class TwoPartySettings(FitSettings):
    """For a model of a left and a right."""

    parties: Parties | None = Field(
        None, description='What to call the two sides, left first, as in ["Democrats", "Republicans"].'
    )


def distinct(values: list[Any]) -> list[Any]:
    """A validator for a list that must not repeat itself."""
    for value in values:
        if values.count(value) > 1:
            raise ValueError(f'"{value}" is listed twice')
    return values
