"""Which spellings name the same pollster."""

import re
from collections.abc import Mapping, Sequence

from rapidfuzz.distance import OSA

from electorate.jobs.inputs.returns.vocabulary import words_of

# A name may leave these out, but not swap one for another: Boston College is not Boston University.
_OPTIONAL_WORDS = frozenset(
    {"and", "associates", "center", "co", "college", "company", "group", "inc", "institute", "llc", "ltd"}
    | {"news", "poll", "polling", "polls", "reports", "research", "the", "university"}
)
_SHORTEST_MISTYPED_WORD = 6


def _words(name: str) -> list[str]:
    """The name without case, accents, punctuation or notes in brackets such as "(D)"."""
    return words_of(re.sub(r"\(.*?\)|\.", "", name)) or [name.casefold()]


def _is_typo(one: str, other: str) -> bool:
    # A different ending is how firms are told apart (Harris, HarrisX), so it is never a typo.
    return (
        max(len(one), len(other)) >= _SHORTEST_MISTYPED_WORD
        and (one + other).isalpha()
        and one[-1] == other[-1]
        and OSA.distance(one, other) == 1
    )


def _match(one: list[str], other: list[str]) -> bool:
    if "".join(one) == "".join(other):
        return True
    if set(one) <= _OPTIONAL_WORDS or set(other) <= _OPTIONAL_WORDS:
        return False
    only_one, only_other = set(one) - set(other), set(other) - set(one)
    if not only_one or not only_other:
        return only_one | only_other <= _OPTIONAL_WORDS
    only_one, only_other = only_one - _OPTIONAL_WORDS, only_other - _OPTIONAL_WORDS
    return len(only_one) == len(only_other) == 1 and _is_typo(*only_one, *only_other)


def standard_names(spellings: Sequence[str], same_pollster: Mapping[str, str]) -> dict[str, str]:
    """Map each spelling to the first one that matches it, unless `same_pollster` names its pollster.

    A name that `same_pollster` maps to itself is kept apart from those that resemble it.
    """
    firsts = {name: _words(name) for name in sorted(same_pollster.values()) if name not in same_pollster}
    standard = {name: name for name in firsts} | dict(same_pollster)
    for spelling, name in standard.items():
        # Renamings may form a chain, such as a to b and b to c.
        standard.update({other: name for other, target in standard.items() if target == spelling})
    for spelling in spellings:
        if spelling not in standard:
            words = _words(spelling)
            standard[spelling] = next((name for name in firsts if _match(words, firsts[name])), spelling)
            if standard[spelling] == spelling:
                firsts[spelling] = words
    return standard
