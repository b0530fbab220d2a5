"""Groups written as sums and differences of a file's columns or keys."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

from pydantic import Field, field_validator

from electorate.jobs.inputs.source import Source

_QUOTED_OR_OPERATOR = re.compile(r"`[^`]*`|(?<=\s)([+-])(?=\s|$)")
MAX_GROUPS, _MAX_NAMES = 200, 10_000
_BRACES = re.compile(r"\{([^{}]*)\}")


def _names(term: str) -> list[str]:
    """Spell out braces: "Men{18,25}" is Men18 and Men25."""
    if term.startswith("`") and term.endswith("`"):
        return [term[1:-1]]
    pieces = _BRACES.split(term)
    choices = [
        [choice.strip() for choice in piece.split(",")] if place % 2 else [piece]
        for place, piece in enumerate(pieces)
    ]
    if prod(map(len, choices)) > _MAX_NAMES:
        raise ValueError(f"the braces of one term give more than {_MAX_NAMES:,} names. Use fewer.")
    return ["".join(chosen) for chosen in product(*choices)]


def terms(formula: str) -> Counter[str]:
    """Each name in "a + b{1,2} - `c - d`", with its coefficient. Raises ValueError."""
    coefficients: Counter[str] = Counter()
    operators = [found for found in _QUOTED_OR_OPERATOR.finditer(formula) if found[1]]
    starts = [0, *(operator.end() for operator in operators)]
    ends = [*(operator.start() for operator in operators), len(formula)]
    for sign, start, end in zip(["+", *(operator[1] for operator in operators)], starts, ends, strict=True):
        term = formula[start:end].strip()
        if not term:
            raise ValueError(f'"{formula}" lacks a name. Write it like "total - white".')
        for name in _names(term):
            coefficients[name] += 1 if sign == "+" else -1
    return coefficients


def net_terms(formulas: Mapping[str, str]) -> Counter[str]:
    """Every name that the formulas use, with how many times the groups together count it."""
    counted: Counter[str] = Counter()
    for formula in formulas.values():
        counted.update(terms(formula))
    return counted


class GroupSource(Source):
    """An input whose columns or keys may need combining into groups."""

    groups: dict[str, str] = Field(
        {}, max_length=MAX_GROUPS, description="Each group as a sum or difference of columns or keys."
    )
    total: str | None = Field(None, description="The column of totals, where the others hold shares of it.")

    @field_validator("groups", mode="before")
    @classmethod
    def _one_group_per_name(cls, given: Any) -> Any:
        return {str(name): f"`{name}`" for name in given} if isinstance(given, list) else given

    @field_validator("groups")
    @classmethod
    def _disjoint(cls, formulas: dict[str, str]) -> dict[str, str]:
        for name, times in net_terms(formulas).items():
            if times > 1:
                raise ValueError(f'"{name}" is counted {times} times. Put each person in one group.')
        return formulas
