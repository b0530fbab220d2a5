"""The words of American returns: offices, districts, parties, and what is no candidate or precinct."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

DEMOCRATIC, REPUBLICAN = "Democratic", "Republican"
MAJOR = (DEMOCRATIC, REPUBLICAN)
AT_LARGE = "0"
GENERAL = "general"
STATEWIDE_OFFICES = ("president", "us senate", "governor")
# A fault in one of these refuses the returns. In a lesser office it costs only its own race.
MAIN_OFFICES = (*STATEWIDE_OFFICES, "us house")
LEGISLATURES = {"us house": "U.S. House", "state house": "State House", "state senate": "State Senate"}
SHORTHAND = {"house": "us house", "senate": "us senate"}

# These are matched against whole columns, by RE2.
TOTAL = r"(^|[^a-z])(sub|grand)?totals?($|[^a-z])|^(cumulative|summary|all( precincts| counties| modes)?)$"
TOTAL_WORD = (
    r"(^|[^a-z])((sub|grand)?(totals?|totales|tot|ttl)|sum|summary|cumulative|overall|combined)($|[^a-z])"
    r"|(^|[^a-z])all( \w+s)?\W*$|(county|state|city|district|parish)[ -]?wide\W*$"
)
TOTAL_PLACE = (
    r"(^|[^a-z])(sub|grand)?totals?([^a-z]*$|\W*[:(-]| (for|of|votes?)\b)"
    r"|(^|:)(cumulative|summary|all( precincts| counties)?)$"
)
# A total that names no place of its own, and so is that of the town or county in which it stands.
BARE_TOTAL = (
    r"^\W*((grand|county|parish|city|town|state|district|precincts?|election|contest)\W*)*"
    r"totals?( votes)?\W*$"
    r"|^(cumulative|summary|all( precincts| counties)?)$"
)
# Either the total of its area, or votes that belong to none of its precincts.
AREA_WIDE = r"^\W*((county|state|city|district|parish|town)[ _-]?wide)?\W*$"
# Votes from all over a county or town, which were counted in one pool.
POOLED = (
    r"(^|[^a-z])(floating|absentees?|abs|avcb|provisionals?|affidavits?|uocava|overseas|fail ?safe|curbside"
    r"|one ?stop|early vot\w+|advance vot\w+|(vote )?by mail|mail[ -]?in|unassigned|unallocated)($|[^a-z])"
    r"|^\W*(early|mail|federal|military|limited|presidential)( (ballots?|only|precinct|votes?))*\W*\d*$"
    r"|^\d{0,2}9999$|adjustment|write[ -]?ins?( candidates)?$|counting board|[\d ]cb$"
)
# Not "mail", since some real precincts vote by nothing else.
POOLED_MODE = r"absentee|early|advance|one ?stop|provisional|affidavit|uocava|overseas"
NO_MODE = r"^(unspecified|unknown|not (specified|reported)|none|)$"
ADJUSTMENT = r"adjustment"
NOT_AN_OFFICE = (
    r"^\W*((total|number of)\W+)*(registered voters|(ballots|cards|times) cast|(voter )?turnout|voters"
    r"|voting statistics|straight[ -](party|ticket)|over ?votes|under ?votes)\b"
)

_WORD = re.compile(r"[^\W_]+")
_SILENT = re.compile("['’`\u0300-\u036f]")
_US = r"(us|united states|federal)"
# Each office's spellings, with the Harvard archive's code and DIME's seat among them.
_OFFICES = {
    "us house": rf"{_US} (house( of rep\w*)?|rep\w*|congress\w*)( (in|to) congress)?"
    r"|ush|congress(ional|man)?"
    rf"|(rep\w*|member) (in|to|of) (the )?(({_US} |\d+\w\w )?congress|{_US} house of rep\w*)",
    "us senate": rf"{_US} sen(at\w+)?|senator in congress|uss",
    "president": rf"((presidential )?electors? (for|of) )?({_US} )?pres(ident(ial)?)?"
    rf"( (and )?(vice pres\w*|vp))?( of the {_US})?( electors)?|usp",
    "governor": r"(state )?gov(ernor)?( (and )?(lieutenant|lt) gov(ernor)?)?",
    "state house": r"state (house( of rep\w*)?|rep\w*|assembly\w*|lower)"
    r"|(member of (the )?)?(state )?assembly"
    r"|representative in (the )?general assembly|house of delegates|sth",
    "state senate": r"state (sen(at\w+)?|upper)|senator in (the )?general assembly|sts",
}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_KIND = r"(?:(?P<federal>congressional) |legislative |senatorial )?"
_DISTRICT_IN_OFFICE = (
    re.compile(rf"{_KIND}\b(?:district|dist|cd) ?(?:no |number )?(?P<number>\d+[a-z]?)\b"),
    re.compile(rf"\b(?P<number>\d+(?:st|nd|rd|th)?|{'|'.join(_ORDINALS)}) {_KIND}(?:district|dist)\b"),
    re.compile(r"(?P<number>at large)(?P<federal>)( district)?$"),
    re.compile(r"\b(?P<number>\d+)(?P<federal>)(?:st|nd|rd|th)?$"),
)
_PARTIES = {
    DEMOCRATIC: r"(prefers )?(d|dem|democrat(ic)?)( party| npl| nonpartisan league.*| farm.*)?|dfl|dnl|100",
    REPUBLICAN: r"(prefers )?(r|rep|(independent )?republican|gop)( party)?|200",
}
_NOT_NAMES = frozenset(
    """
    above absentee affidavit all and assigned ballot ballots blank blanks bvs candidate candidates cards cast
    certified contest contests continuing count counted counter eligible emergency enrolled exhausted federal
    fictitious illegible in ins invalid manually military misc miscellaneous no none nonsense not number of
    other others over overvote overvotes public qualified reg registered registration rejected scatter
    scattered scattering scatterings special spoiled subtotal the these times total totals turnout unassigned
    uncertified uncommitted under undervote undervotes unqualified unrecorded unresolved void voids vote voted
    voters votes wi write writein writeins
    """.split()  # noqa: SIM905
)
_CHOICE = re.compile(r"no|(candidate ?)?\d+", re.I)
_NO_VOTES = re.compile("blank|void|over|under|exhausted|spoil|total|cast|regist|turnout", re.I)
_AS_WRITTEN = {"us": "U.S."} | {word: word for word in ("and", "at", "for", "in", "of", "the", "to")}
_STAGE_WORDS = {"g": "general", "gen": "general", "p": "primary", "pri": "primary", "prim": "primary"}
_STATES = {
    entry.strip()[:2]: entry.strip()[3:]
    for entry in """AL alabama, AK alaska, AZ arizona, AR arkansas, CA california, CO colorado,
    CT connecticut, DE delaware, DC district of columbia, FL florida, GA georgia, HI hawaii, ID idaho,
    IL illinois, IN indiana, IA iowa, KS kansas, KY kentucky, LA louisiana, ME maine, MD maryland,
    MA massachusetts, MI michigan, MN minnesota, MS mississippi, MO missouri, MT montana, NE nebraska,
    NV nevada, NH new hampshire, NJ new jersey, NM new mexico, NY new york, NC north carolina,
    ND north dakota, OH ohio, OK oklahoma, OR oregon, PA pennsylvania, PR puerto rico, RI rhode island,
    SC south carolina, SD south dakota, TN tennessee, TX texas, UT utah, VT vermont, VA virginia,
    WA washington, WV west virginia, WI wisconsin, WY wyoming""".split(",")  # noqa: SIM905
}


class Office(NamedTuple):
    name: str
    district: str

    @property
    def known(self) -> bool:
        return self.name in _OFFICES


def words_of(text: str) -> list[str]:
    """Lower-case words without accents. Apostrophes join their neighbours, as in O'Rourke."""
    if text.isascii():
        return _WORD.findall(text.lower().replace("'", "").replace("`", ""))
    return _WORD.findall(_SILENT.sub("", unicodedata.normalize("NFKD", text)).casefold())


@lru_cache(maxsize=2**14)
def office_of(text: str) -> Office:
    """An office's standard name if it has one, and the district that its text includes."""
    whole = re.sub(r"\bu s\b", "us", " ".join(words_of(text[:300])))
    whole = re.sub(r"^for | ?\bvote for .*", "", whole)
    readings = [Office(whole, "")]
    for pattern in _DISTRICT_IN_OFFICE:
        if found := pattern.search(whole):
            rest = " ".join(f"{whole[: found.start()]} {whole[found.end() :]}".split())
            federal = found["federal"] and rest in ("", "representative", "house")
            readings.append(Office("us house" if federal else rest, district_of(found["number"])))
    for reading in reversed(readings):
        for name, spellings in _OFFICES.items():
            if re.fullmatch(spellings, reading.name):
                return Office(name, reading.district)
    # In "Justice, Place 7" the number is part of the office.
    return readings[1] if len(readings) > 1 and re.search(r"\bdist", whole) else readings[0]


def standard_office(text: str) -> str:
    """The name that an office's spellings share, where a bare "House" is the U.S. House."""
    name = office_of(text).name
    return SHORTHAND.get(name, name)


def _titled(text: str) -> str:
    """Text that is all in one case, as a name is written. Any other is as its author wanted it."""
    if not (text.isupper() or text.islower()):
        return text
    return re.sub(
        r"[^\W_]+(?:['’]\w+)?", lambda word: _AS_WRITTEN.get(word[0].lower(), word[0].capitalize()), text
    )


def office_title(text: str) -> str:
    """An office for readers, such as "U.S. House" or "Secretary of State"."""
    office = office_of(text)
    return _titled(office.name if office.known and not office.district else text)


def state_title(code: str) -> str:
    """A state's name for readers. Anything but a postal code stays as it is."""
    return _titled(_STATES[code]) if code in _STATES else code


def resembles(text: str, name: str) -> bool:
    """Whether an office that has no standard name may be another spelling of the office `name`."""
    office = office_of(text)
    pattern = rf"\b({_OFFICES.get(name, re.escape(name))})\b"
    unrelated = re.search(
        r"\b(lieutenant|lt|delegates?|commi(ttee|ssion)\w*|board|council\w*|amendment|measure|question|"
        r"proposition|(parish|borough|village|township) president)\b",
        office.name,
    )
    return not office.known and not unrelated and bool(re.search(pattern, office.name))


@lru_cache(maxsize=2**14)
def district_of(text: str) -> str:
    """Such as "3" from "003", "TX-03", "CD 3" or "3rd". Empty for a race that has no district."""
    if (
        re.fullmatch(r"[0-9]{1,3}(\.[0-9]*(e\+?0?[0-9])?|e\+0?[0-9])", text, re.I)
        and float(text).is_integer()
    ):
        return str(int(float(text)))
    plain = " ".join(words_of(text))
    if plain in ("", "statewide"):
        return ""
    if re.fullmatch(r"([a-z]{2} )?(al|at large)", plain):
        return AT_LARGE
    if plain in _ORDINALS:
        return str(_ORDINALS.index(plain) + 1)
    label = r"(?:congressional )?(?:district|dist)"
    found = re.fullmatch(
        rf"(?:[a-z]{{2}} ?|{label} (?:no )?)?0*(\d+)(?:st|nd|rd|th|([a-z]))?(?: {label})?", plain
    )
    return found[1] + (found[2] or "").upper() if found else plain.upper()


def state_of(text: str) -> str:
    """The postal code that a state or a district such as "TX01" begins with, or nothing."""
    code = text[:2].upper()
    return code if code in _STATES and not text[2:3].isalpha() and len(text) <= 5 else ""


@lru_cache(maxsize=2**8)
def state_code(text: str) -> str:
    """The postal code of a state that is given by its code or its name, or nothing."""
    name = " ".join(words_of(text))
    return state_of(text) or next((code for code, known in _STATES.items() if known == name), "")


@lru_cache(maxsize=2**12)
def party_of(text: str) -> str:
    """A major party's name, the first in "DEM/PROG", or nothing for any other line."""
    for line in re.split("(?i)[/,;&]| and ", text):
        plain = " ".join(words_of(line))
        for party, spellings in _PARTIES.items():
            if re.fullmatch(spellings, plain):
                return party
    return ""


def is_pseudo_candidate(text: str) -> bool:
    """Such as "Blanks", "Over Votes" or "Write-ins"."""
    return all(map(str.isdigit, set(words_of(text)) - _NOT_NAMES))


def is_choice(text: str) -> bool:
    """Whether a line is a candidate's, a numbered one's included, or a side of a ballot question."""
    return not is_pseudo_candidate(text) or bool(_CHOICE.fullmatch(text))


def is_scattering(text: str) -> bool:
    """Whether a line with no candidate holds valid votes, as "Write-ins" and "Others" do."""
    return not _NO_VOTES.search(text)


@lru_cache(maxsize=2**10)
def stage_of(text: str, special: bool = False, runoff: bool = False) -> str:
    """Such as "general", "primary", "special", "runoff" or "special primary"."""
    words = [_STAGE_WORDS.get(word, word) for word in words_of(text) if word != "election"]
    words = list(dict.fromkeys(["special"] * special + words + ["runoff"] * runoff))
    if "general" in words and not {"special", "runoff", "recount"} & set(words):
        return GENERAL
    return " ".join(word for word in words if word != "general") or GENERAL


def is_primary(stage: str) -> bool:
    return bool(re.search("prim|caucus", stage))
