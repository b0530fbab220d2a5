"""What the headers of published returns mean."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from electorate.jobs.inputs.cells import Cells, matching
from electorate.jobs.inputs.columns import IMPLAUSIBLE, Column
from electorate.jobs.inputs.numbers import number_readings
from electorate.jobs.inputs.returns.vocabulary import is_pseudo_candidate, party_of
from electorate.jobs.inputs.selection import wanted_headers
from electorate.jobs.inputs.sheet import Sheet, header_key
from electorate.jobs.inputs.source import Source


def optional_column(name: str, *aliases: str) -> Column:
    return Column(name, required=False, aliases=aliases, blanks=True)


def count_column(name: str, *aliases: str) -> Column:
    """A withheld count is read as −∞, which survives addition and stays apart from an empty cell."""
    return Column(
        name,
        "number",
        aliases=aliases,
        blanks=True,
        minimum=-IMPLAUSIBLE,
        largest=IMPLAUSIBLE,
        withheld=-np.inf,
    )


# These ids are unique in a state, so they need no county.
_STATEWIDE_IDS = ("geoid", "geoid10", "geoid20", "vtdid")
_OTHER_IDS = (
    "precinct_name",
    "precinct_id",
    "precinct_code",
    "pct",
    "pct_std",
    "prec_id",
    "pctkey",
    "cntyvtd",
    "vtd",
    "vtd08",
    "vtd10",
    "reporting_unit",
    "ward",
    "unique_id",
    "vtdst",
    "vtdst20",
    "name20",
)
PRECINCT = Column("precinct", aliases=(*_STATEWIDE_IDS, *_OTHER_IDS), blanks=True)
COUNTY = optional_column(
    *("county", "county_name", "parish", "jurisdiction_name", "jurisdiction", "locality"),
    *("county_nam", "countynm", "county_fips", "countyfp", "countyfp20"),
)
STATE = optional_column("state_po", "state_postal", "state")
VOTES = count_column("votes", "total_votes", "candidatevotes", "vote_count", "vote_total", "total")
OFFICE = Column("office", aliases=("contest", "contest_name", "office_name", "race"), blanks=True)
_CANDIDATE = Column("candidate", aliases=("candidate_name", "choice"), blanks=True)
_PARTY = optional_column("party", "party_detailed", "party_simplified", "choice_party")
_PLACE_NAMES = ("precinct", "county", "town", "ward")
# Where, when and how votes were cast.
SETTING = (
    PRECINCT,
    COUNTY,
    STATE,
    optional_column("town", "jurisdiction_name", "jurisdiction", "municipality"),
    optional_column("ward"),
    optional_column("district"),
    optional_column("mode", "vote_type", "vote_mode", "vote_method"),
    optional_column("year"),
    optional_column("stage", "election_type"),
    optional_column("election"),
    optional_column("special"),
    optional_column("runoff"),
    optional_column("seats", "magnitude"),
)
LONG = (*SETTING, OFFICE, _CANDIDATE, _PARTY, optional_column("writein"))
# MEDSL gives −1 votes to an unopposed candidate whose votes were never counted.
RESULTS = (
    optional_column("precinct"),
    *(replace(one, required=one is _CANDIDATE) for one in LONG if one.name not in _PLACE_NAMES),
    optional_column("fusion_ticket"),
    replace(VOTES, aliases=("candidatevotes", *VOTES.aliases), blanks=False, minimum=-1, withheld=None),
)
PAIRS = (
    PRECINCT,
    optional_column("county"),
    STATE,
    optional_column("district", "congdist"),
    *map(optional_column, ("level", "year", "office", "left_candidate", "right_candidate")),
    count_column("left_votes", "num_votes_0"),
    count_column("right_votes", "num_votes_1"),
    Column("left_position", "number", False, ("cf_score_0",), blanks=True, largest=IMPLAUSIBLE),
    Column("right_position", "number", False, ("cf_score_1",), blanks=True, largest=IMPLAUSIBLE),
)
_MODE = re.compile(
    "electionday|early|absentee|mail|vbm|provisional|advance|military|federal|inperson|polling|polls|machine"
    "|paper|onestop|uocava|overseas|affidavit|limited|curbside|emergency|failsafe"
)
ELECTION_DAY = "election_day"
_AT_THE_POLLS = re.compile("electionday|polling|polls|machine|inperson")
_BEFOREHAND = re.compile("early|absentee|advance")
_NOT_A_COUNT = re.compile("pct|percent|share|regist|date|name|place$|id$")
# No word here may be a name, as "Ward" and "Long" are: a column that is wrongly read gets noticed.
_NOT_A_PERSON = re.compile(
    r"%|\b(pct|percent\w*|precincts?|fips)\b|\b(share|margin|date|code|id)$|^(lon|lng|longitude|lat|latitude)$",
    re.I,
)


# The Harvard Election Data Archive, the thesis, ALARM, VEST and the Redistricting Data Hub.
_CODED = (
    re.compile(r"g(?P<year>\d{4})[_ .](?P<office>[a-z0-9]+)[_ .](?P<party>[dr])v", re.I),
    re.compile(r"t[_ .](?P<office>[a-z0-9]+)[_ .](?P<party>[dr])[_ .](?P<year>\d{4})", re.I),
    re.compile(
        r"(?P<office>[a-z0-9]{3})_(?P<stage>r?)(?P<year>\d\d)_(?P<party>[a-z]{3})_(?P<name>[a-z]{2,3})", re.I
    ),
    re.compile(
        r"(?P<stage>[GPRSC])(?P<year>\d\d)(?P<office>[A-Z][A-Z0-9]{2})(?P<party>[A-Z])(?P<name>[A-Z]{2,3})",
        re.I,
    ),
    # A district takes the room of the year, as in "GCON01DDAV" and "GSL002RYAR".
    re.compile(
        r"(?P<stage>[GPRS])(?P<office>(CON|SL|SU)(\d{2,3}|\d\d[A-C]|AL))(?P<party>[A-Z])(?P<name>[A-Z]{3})"
    ),
)
_SEAT_CODES = {"H": "U.S. House", "CON": "U.S. House", "SL": "State House", "SU": "State Senate"}
_STAGE_CODES = {"P": "primary", "R": "runoff", "S": "special", "C": "recount"}
_OFFICE_CODES = {
    "PRE": "President",
    "USP": "President",
    "USS": "U.S. Senate",
    "USH": "U.S. House",
    "GOV": "Governor",
    "LTG": "Lieutenant Governor",
    "ATG": "Attorney General",
    "SOS": "Secretary of State",
    "TRE": "Treasurer",
    "AUD": "Auditor",
    "STH": "State House",
    "STS": "State Senate",
}


class CodedHeader(NamedTuple):
    """What a header such as "G20PREDBID" says of its counts."""

    year: str
    stage: str
    office: str
    district: str
    party: str
    candidate: str


def coded_header(name: str) -> CodedHeader | None:
    found = next(filter(None, (pattern.fullmatch(name) for pattern in _CODED)), None)
    if found is None:
        return None
    parts = {"stage": "", "name": "", "year": ""} | {
        key: text.upper() for key, text in found.groupdict().items()
    }
    party = party_of(parts["party"]) or parts["party"]
    seat = re.fullmatch(r"(H|CON|SL|SU)(\d{2,3}|\d\d[A-C]|AL)", parts["office"])
    return CodedHeader(
        f"20{parts['year']}" if len(parts["year"]) == 2 else parts["year"],
        _STAGE_CODES.get(parts["stage"], "general"),
        _SEAT_CODES[seat[1]] if seat else _OFFICE_CODES.get(parts["office"], parts["office"]),
        seat[2] if seat else "",
        party,
        parts["name"] or party,
    )


def has_whole_ids(sheet: Sheet, mapping: dict[str, str]) -> bool:
    """Whether the precinct's id needs no county before it."""
    names = [mapping["precinct"]] if "precinct" in mapping else [PRECINCT.name, *PRECINCT.aliases]
    header = next((name for name in names if "+" in name or sheet.find(name)), "")
    return ("+" in header or header_key(header) in _STATEWIDE_IDS) and "county" not in mapping


def other_headers(sheet: Sheet, source: Source) -> list[str]:
    """The headers that mean no column of long returns, and that the source does not use."""
    known = {at for name in wanted_headers(source, [*LONG, VOTES]) for at in sheet.find(name)} | sheet.unnamed
    return [name for at, name in enumerate(sheet.header) if at not in known]


def mode_headers(sheet: Sheet, source: Source) -> list[str]:
    """Such as "election_day" and "Absentee Votes"."""
    keys = {name: header_key(name.replace("%", "pct")) for name in other_headers(sheet, source)}
    return [name for name, key in keys.items() if _MODE.search(key) and not _NOT_A_COUNT.search(key)]


def is_election_day(mode: str) -> bool:
    return bool(_AT_THE_POLLS.search(header_key(mode))) and not _BEFOREHAND.search(header_key(mode))


def unread_counts(sheet: Sheet, source: Source) -> list[str]:
    """The headers that may be vote modes under a name that is not known as one."""
    modes = mode_headers(sheet, source)
    names = [
        name
        for name in other_headers(sheet, source)
        if name not in modes and not _NOT_A_COUNT.search(header_key(name)) and not _NOT_A_PERSON.search(name)
    ]
    return _of_numbers(sheet, names) if names else []


def candidate_headers(sheet: Sheet, source: Source) -> list[str]:
    """Those that may be candidates' names, unless the returns show signs of a row for each candidate."""
    signs = ["votes", *(name for one in (_CANDIDATE, _PARTY) for name in (one.name, *one.aliases))]
    if any(sheet.find(name) or name in source.columns or name in source.constants for name in signs):
        return []
    names = [
        name
        for name in dict.fromkeys(other_headers(sheet, source))
        if not is_pseudo_candidate(name) and not _NOT_A_PERSON.search(name.replace("_", " "))
    ]
    if len(names) > 1:
        names = _of_numbers(sheet, names)
    return names if len(names) > 1 else []


def _of_numbers(sheet: Sheet, names: list[str]) -> list[str]:
    columns = sheet.read([sheet.find(name)[0] for name in names])
    return [name for name, cells in zip(names, columns, strict=True) if not _is_words(cells)]


def _is_words(cells: Cells) -> bool:
    """Such as remarks, or polling places."""
    numbers = np.fmax(*number_readings(cells).by_mark.values())
    return bool(np.isnan(numbers).all() and matching(cells.texts, r"\pL\pL").any())
