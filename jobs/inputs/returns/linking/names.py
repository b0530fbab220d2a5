"""What a precinct's name says, whatever its spelling: a town, a ward and a number."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from string import ascii_lowercase
from typing import NamedTuple

import pandas as pd


def _standing_for(**spellings: str) -> dict[str, str]:
    return {spelling: word for word, listed in spellings.items() for spelling in (word, *listed.split())}


_KINDS = _standing_for(town="township twp twsp tp", city="", village="vlg vil", borough="boro")
_SHORT = _standing_for(st="saint", ste="sainte", mt="mount", ft="fort", hts="heights hgts", lk="lake")
_COMPASS = _standing_for(n="north", s="south", e="east", w="west")
_FILLERS = frozenset(_standing_for(
    precinct="precincts pct prec prct pr", district="dist ed election voting vtd", division="div",
    of="the and no charter chtr",
))  # fmt: skip
_WARD = frozenset({"ward", "wards", "wd", "w"})
# Before a number, these stand for precinct, election district and division.
_INITIALS = frozenset("ped")
# Such ballots are counted apart from a town's precincts, and are no town of their own.
_MODES = _standing_for(absentee="abs av avcb cb mail", early="ev", provisional="prov")
_LABELS = _WARD - {"w"} | {"precinct", "pct", "prec", "district", "dist"}
_NUMERALS = {
    word: str(number)
    for words in (
        "one two three four five six seven eight nine ten",
        "first second third fourth fifth sixth seventh eighth ninth tenth",
        "i ii iii iv v vi vii viii ix x",
    )
    for number, word in enumerate(words.split(), 1)
}
_TOKEN = re.compile(r"0*(\d+)(?:\.0$|(?:st|nd|rd|th)\b|([a-z])\b)?|(precinct(?=[^\Ws]\b)|[^\W\d_]+)")
_SHORTEST_ABBREVIATION, _SHORTEST_MISSPELT = 3, 5


class Name(NamedTuple):
    """ "0012 City of St. Paul, Ward 3 Pct 4A" has the town "stpaul", the code "12" and the stem "4".

    `tokens` are all its words and numbers but labels, and `tail` is those after a leading number.
    """

    tokens: str
    tail: str
    town: str
    kind: str
    code: str
    ward: str
    number: str
    stem: str


def _tokens(text: str) -> list[str]:
    plain = text.casefold().replace("'", "")
    if not plain.isascii():
        plain = "".join(c for c in unicodedata.normalize("NFKD", plain) if not unicodedata.combining(c))
    return [digits + letter + word for digits, letter, word in _TOKEN.findall(plain)]


def _with_numerals(tokens: list[str]) -> list[str]:
    """ "Ward Two" and "Troy II" hold numbers, and "Two Harbors" does not."""
    labels = _FILLERS | _WARD
    return [
        _NUMERALS.get(token, token)
        if before in labels or after in labels or (before and not after)
        else token
        for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)
    ]


def parse(text: str) -> Name:
    tokens = _tokens(text)
    plain = [token for token in tokens if token not in _FILLERS]
    tail = plain[1:] if plain and plain[0].isdigit() else []
    if not _NUMERALS.keys().isdisjoint(tokens):
        tokens = _with_numerals(tokens)
    words: list[str] = []
    numbers: list[str] = []
    kind = code = ward = mode = ""
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        counted = after[:1].isdigit()
        lettered = len(token) == 1 and before in _LABELS and not counted
        if token[0].isdigit() or lettered:
            if before in _WARD and not ward:
                ward = token
            else:
                numbers.append(token)
        elif token in _WARD and (counted or token != "w"):
            if numbers and not counted and before == numbers[-1]:
                ward = numbers.pop()
        elif token in _KINDS:
            kind = _KINDS[token]
        elif token in _MODES:
            mode = _MODES[token]
        elif token in _FILLERS or (token in _INITIALS and counted):
            pass
        elif numbers and (words or ward or (len(token) == 1 and not after)):
            numbers[-1] += token
        else:
            if numbers and not words:
                code, numbers = ".".join(numbers), []
            words.append(_SHORT.get(token, token))
    if not ward and len(numbers) > 1:
        ward = numbers.pop(0)
    number = ".".join(numbers) or ("" if ward else code)
    if ward.startswith("0"):  # A place with no wards.
        ward, number = "", number + ward[1:]
    words = list(dict.fromkeys(words))
    town = "".join(_COMPASS.get(word, word) for word in words) if len(words) > 1 else "".join(words)
    stem = number.rstrip(ascii_lowercase) or number
    return Name(" ".join(plain), " ".join(tail), town, kind, code or stem, ward, mode + number, mode + stem)


def county_key(text: str) -> str:
    return "".join(_SHORT.get(word, word) for word in _tokens(text) if word not in ("county", "parish", "co"))


def _variants(name: str) -> Iterable[str]:
    """Itself with any one letter left out, by which names one slip apart meet without comparing all pairs."""
    if len(name) < _SHORTEST_MISSPELT:
        return ()
    return (name, *(name[:at] + name[at + 1 :] for at in range(len(name))))


def respellings(earlier: set[tuple[int, str]], later: set[tuple[int, str]]) -> dict[tuple[int, str], str]:
    """For an area's name that only the earlier has, the one new name that is a prefix or slip away."""
    sides = earlier - later, later - earlier
    pairs = set()
    spelt = defaultdict(list)
    for area, name in sides[1]:
        for variant in _variants(name):
            spelt[area, variant].append(name)
        starts = (name[:end] for end in range(_SHORTEST_ABBREVIATION, len(name)))
        pairs |= {(area, start, name) for start in starts if (area, start) in sides[0]}
    for area, name in sides[0]:
        pairs |= {(area, name, new) for variant in _variants(name) for new in spelt.get((area, variant), ())}
        starts = (name[:end] for end in range(_SHORTEST_ABBREVIATION, len(name)))
        pairs |= {(area, name, start) for start in starts if (area, start) in sides[1]}
    found = pd.DataFrame(list(pairs), columns=["area", "old", "new"])
    rivals = found.duplicated(["area", "old"], keep=False) | found.duplicated(["area", "new"], keep=False)
    return {(area, old): new for area, old, new in found[~rivals].itertuples(index=False)}
