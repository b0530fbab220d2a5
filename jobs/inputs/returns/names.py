"""Whether two spellings name the same person."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import permutations

from rapidfuzz.distance import OSA

from electorate.jobs.inputs.returns.vocabulary import party_of, words_of

_TITLES = frozenset(
    """
    mr mrs ms miss dr hon honorable rev sen senator congressman col lt gen capt ret md phd esq dds cpa
    incumbent inc total
    """.split()  # noqa: SIM905
)
_PARTY_TAGS = frozenset(
    ("dem", "rep", "gop", "dfl", "lib", "grn", "ind", "democrat", "democratic", "republican")
)
_GENERATIONS = frozenset(("jr", "sr", "ii", "iii", "iv"))
_NOT_NAMES = _TITLES | _PARTY_TAGS | _GENERATIONS
_ASIDE = re.compile(r"""\(([^()]*)\)|["“”]([^"“”]*)["“”]|(?<!\w)['‘]([^'‘’]*)['’](?!\w)""")
# Each group is one name and the short forms that are not simply its first letters.
_FAMILIAR = """
    abigail abby; albert al bert; alan al; alfred al fred; andrew andy drew; anthony tony; barbara barb;
    bernard bernie; catherine cathy kate; charles charlie chuck chip; chester chet; christopher kit;
    cynthia cindy; daniel danny; david dave; deborah debbie debra; donald donnie; edward ed eddie ted ned;
    edwin ed eddie; elizabeth liz lizzie beth betsy betty; eugene gene; frances fran; francis frank;
    frederick fred freddie; gerald jerry gerry; harold hal harry; henry hank harry; jacob jake;
    james jim jimmy jamie; jeffrey jeffery; jennifer jenny; jerome jerry; john jack johnny; joseph joe joey;
    judith judy; katherine kathryn kathy kate katie kay; kathleen kathy kate; kenneth kenny; lawrence larry;
    leonard lenny; louis louie; margaret maggie peggy meg; martin marty; michael mike mick; nicholas nick;
    patricia patty trish; peter pete; philip phillip; randall randy; randolph randy; rebecca becky;
    richard rick ricky dick; robert bob bobby robbie; ronald ronnie; samuel sammy; sandra sandy;
    stephen steven steve; susan sue susie; terence terry; theodore ted teddy; thomas tom tommy;
    victoria vicky vicki; vincent vince vinny; william bill billy willie; zachary zack"""
_KIN = frozenset(pair for group in _FAMILIAR.split(";") for pair in permutations(group.split(), 2))


class Likeness(IntEnum):
    NONE = 0
    DOUBTFUL = 1
    SURNAME_ONLY = 2
    SHORT_FORM = 3
    SAME_NAMES = 4
    SAME_WORDS = 5


@dataclass(frozen=True)
class Name:
    """`words` run from first name to surname. `party` is the major party that the text was tagged with."""

    words: tuple[str, ...]
    nicknames: tuple[str, ...]
    generation: str
    party: str

    @cached_property
    def surnames(self) -> dict[str, int]:
        """The last words run together, since "De La Cruz" is also "DeLaCruz", each with where it starts."""
        starts = range(max(len(self.words) - 3, 0), len(self.words))
        return {"".join(self.words[start:]): start for start in starts}


@lru_cache(maxsize=2**16)
def parse_name(text: str) -> Name:
    """Of a ticket such as "Biden / Harris", the first person."""
    text = text[:200]
    asides = ["".join(groups) for groups in _ASIDE.findall(text)]
    first = re.split(r"/|&|\band\b", _ASIDE.sub(" ", text), flags=re.I)[0]
    surname, _, given = first.partition(",")
    words = words_of(given) + words_of(surname)
    tags = [*asides, *(word for word in words if word in _PARTY_TAGS)]
    kept = [word for word in words if word not in _NOT_NAMES] or words
    nicknames = [word for aside in asides for word in words_of(aside) if len(word) > 1]
    return Name(
        tuple(kept),
        tuple(word for word in nicknames if word not in _NOT_NAMES),
        next((word for word in words if word in _GENERATIONS), ""),
        next(filter(None, map(party_of, tags)), ""),
    )


def last_word(words: list[str]) -> str:
    """A quick guess at the surname among a text's words."""
    return next((word for word in reversed(words) if len(word) > 1 and word not in _NOT_NAMES), "")


def likeness(listed: Name, known: Name, ticket: bool = False) -> Likeness:
    """How well a name in the returns fits a known one. In a `ticket`, a running mate's name may follow."""
    if listed == known and listed.words:
        return Likeness.SAME_WORDS
    ends = range(2, len(listed.words)) if ticket else ()
    heads = [listed, *(replace(listed, words=listed.words[:end]) for end in ends)]
    best = max(_likeness(head, known) for head in heads)
    if listed.generation and known.generation and listed.generation != known.generation:
        return min(best, Likeness.DOUBTFUL)
    return best


def _likeness(one: Name, other: Name) -> Likeness:
    if not one.words or not other.words:
        return Likeness.NONE
    if one.words == other.words or (len(one.words) > 2 and sorted(one.words) == sorted(other.words)):
        return Likeness.SAME_WORDS
    if common := one.surnames.keys() & other.surnames.keys():
        surname = min(common, key=len)
        given, other_given = one.words[: one.surnames[surname]], other.words[: other.surnames[surname]]
        if not given or not other_given:
            return Likeness.SURNAME_ONLY
        return _given_likeness(given + one.nicknames, other_given + other.nicknames)
    if sorted(one.words) == sorted(other.words):
        return Likeness.SHORT_FORM
    # One of two surnames, a changed one or a slip of the keys could each be another person.
    near = one.words[-1] in other.words[1:] or other.words[-1] in one.words[1:]
    near = near or OSA.normalized_similarity(one.words[-1], other.words[-1]) >= 0.75
    alike = _given_likeness(one.words[:1] + one.nicknames, other.words[:-1] + other.nicknames)
    return Likeness.DOUBTFUL if near and (alike > Likeness.DOUBTFUL or len(one.words) == 1) else Likeness.NONE


def _given_likeness(ones: tuple[str, ...], others: tuple[str, ...]) -> Likeness:
    """Many go by a middle name, so one's first name may be any of the other's."""
    if not ones or not others:
        return Likeness.DOUBTFUL
    if ones[0] == others[0]:
        middles = [names[1][0] for names in (ones, others) if len(names) > 1]
        initials = len(middles) == 2 and 1 in (len(ones[1]), len(others[1]))
        clash = initials and middles[0] != middles[1] and set(ones[1:]).isdisjoint(others[1:])
        return Likeness.DOUBTFUL if clash else Likeness.SAME_NAMES
    pairs = [(ones[0], other) for other in others] + [(others[0], one) for one in ones]
    initial = ones[0][0] == others[0][0] and 1 in (len(ones[0]), len(others[0]))
    initial = initial or ones[0] == "".join(other[0] for other in others[:2])
    return Likeness.SHORT_FORM if initial or any(_same_given(*pair) for pair in pairs) else Likeness.DOUBTFUL


def _same_given(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if short == long:
        return len(short) > 1
    # Dan is short for Daniel, but Daniel is not for Danielle, nor Paul for Paula.
    clipped = (
        len(short) >= 3 and long.startswith(short) and long[len(short) :] not in ("a", "e", "le", "ne", "ine")
    )
    return clipped or (short, long) in _KIN
