"""One office's lines from returns in the OpenElections, MEDSL or Harvard Election Data Archive layout."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.cells import MISSING_TEXT, Mask
from electorate.jobs.inputs.columns import FILE, IMPLAUSIBLE, ROW, Column
from electorate.jobs.inputs.frames import stacked
from electorate.jobs.inputs.problems import about, examples, quoted
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.recipe import PrecinctSource
from electorate.jobs.inputs.returns.vocabulary import DEMOCRATIC, REPUBLICAN, Office, office_of, resembles
from electorate.jobs.inputs.selection import hoped_for
from electorate.jobs.inputs.sheet import Sheet, header_key
from electorate.jobs.inputs.where import Compared, Condition


def _optional(name: str, *aliases: str) -> Column:
    return Column(name, required=False, aliases=aliases, blanks=True)


def _count(name: str, *aliases: str) -> Column:
    """A withheld count is read as −∞, which survives addition and stays apart from an empty cell."""
    return Column(
        name, "number", aliases=aliases, blanks=True, minimum=0, largest=IMPLAUSIBLE, withheld=-np.inf
    )


# These ids are unique in a state, so they need no county.
_STATEWIDE_IDS = ("geoid", "geoid10", "geoid20", "vtdid")
_OTHER_IDS = (
    "precinct_name",
    "precinct_id",
    "precinct_code",
    "pct",
    "vtd",
    "vtd08",
    "vtd10",
    "reporting_unit",
)
PRECINCT = Column("precinct", aliases=(*_STATEWIDE_IDS, *_OTHER_IDS), blanks=True)
COUNTY = _optional("county", "county_name", "parish", "jurisdiction_name", "locality")
_STATE = _optional("state_po", "state_postal", "state")
_VOTES = _count("votes", "total_votes", "candidatevotes", "vote_count", "vote_total", "total")
_LONG = (
    PRECINCT,
    COUNTY,
    _STATE,
    _optional("town", "jurisdiction_name", "municipality"),
    Column("office", aliases=("contest", "contest_name", "office_name", "race"), blanks=True),
    Column("candidate", aliases=("candidate_name", "choice"), blanks=True),
    _optional("district"),
    _optional("party", "party_detailed", "party_simplified", "choice_party"),
    _optional("mode", "vote_type", "vote_mode", "vote_method"),
    _optional("year"),
    _optional("stage", "election_type"),
    _optional("special"),
)
_MODE = re.compile(
    "electionday|early|absentee|mail|vbm|provisional|advance|military|federal|inperson|polling|polls|machine"
    "|paper|onestop|uocava|overseas|affidavit|limited|curbside|emergency|failsafe"
)
_NOT_A_COUNT = re.compile("pct|percent|share|regist|date|name|place$|id$")
_ARCHIVE = re.compile(r"g(?P<year>\d{4})[_ .](?P<office>[a-z0-9]+)[_ .](?P<party>[dr])v", re.I)
_THESIS = re.compile(r"t[_ .](?P<office>[a-z0-9]+)[_ .](?P<party>[dr])[_ .](?P<year>\d{4})", re.I)
_WIDE_DISTRICTS = {"us house": ("cd", "congdist"), "state senate": ("sd",), "state house": ("ld", "hd")}
_SHORTHAND = {"house": "us house", "senate": "us senate"}
_OPENELECTIONS_NAME = re.compile(r"((?:19|20)\d\d)\d{4}__([a-z]{2})__")


@dataclass
class Returns:
    """`lines` has a row for each count. In `wide` returns a line has a party, and no candidate."""

    lines: pd.DataFrame
    office: str
    year: int | None
    wide: bool


def place_columns(sheet: Sheet, mapping: dict[str, str], columns: Sequence[Column]) -> list[Column]:
    """`columns`, without the county where the precinct's id is whole by itself."""
    names = [mapping["precinct"]] if "precinct" in mapping else [PRECINCT.name, *PRECINCT.aliases]
    header = next((name for name in names if "+" in name or sheet.find(name)), "")
    whole = ("+" in header or header_key(header) in _STATEWIDE_IDS) and "county" not in mapping
    return [column for column in columns if not (whole and column.name in ("county", "town"))]


def read_returns(inputs: Inputs, source: PrecinctSource) -> Returns:
    reading = _Reading(inputs, source)
    filters: dict[str, Condition] = {"office": reading.is_wanted}
    if source.year is not None:
        filters["year"] = lambda column: column.among((str(source.year), f"{source.year}.0", *MISSING_TEXT))
    frames = inputs.gather(source, reading.requests(), filters=filters)
    frames = [frame for frame in frames if len(frame)]
    wide = {"dem_votes" in frame for frame in frames}
    if len(wide) > 1:
        raise InputError(
            f"{frames[0][FILE].iloc[0]}: the files mix long and wide layouts. Prepare each apart."
        )
    lines = stacked([_melted(frame) if True in wide else _totalled(inputs, frame) for frame in frames])
    lines = lines.rename(columns={"state_po": "state"})
    if (withheld := np.isinf(lines["votes"])).any():
        lines["votes"] = lines["votes"].mask(withheld)
    named = [found for label in lines[FILE].cat.categories if (found := _OPENELECTIONS_NAME.search(label))]
    if "state" not in lines and len(named) == len(frames):
        lines["state"] = pd.Categorical([found[2].upper() for found in named]).take(
            lines[FILE].cat.codes.to_numpy()
        )
    years = reading.years | {int(found[1]) for found in named}
    year = source.year or (min(years) if len(years) == 1 else None)
    return Returns(lines, reading.office, year, True in wide)


class _Reading:
    """Chooses each file's columns by its header, and its rows by their office."""

    def __init__(self, inputs: Inputs, source: PrecinctSource) -> None:
        self._inputs, self._source, self._label = inputs, source, ""
        self._wanted = [office_of(text) for text in source.offices]
        self.office = _SHORTHAND.get(self._wanted[0].name, self._wanted[0].name)
        self.years: set[int] = set()

    def requests(self) -> Iterator[tuple[Sheet, Sequence[Column]]]:
        for sheet in self._inputs.sheets(self._source, hoped_for(self._source, [*_LONG, _VOTES])):
            self._label = sheet.label
            races = [
                found
                for name in sheet.header
                if (found := _ARCHIVE.fullmatch(name) or _THESIS.fullmatch(name))
            ]
            wide = races or "dem_votes" in self._source.columns or sheet.find("dem_votes")
            columns = self._wide_columns(sheet, races) if wide else self._long_columns(sheet)
            yield sheet, place_columns(sheet, self._source.columns, columns)

    def is_wanted(self, column: Compared) -> Mask:
        texts = column.cells.texts.to_pylist()
        wanted = self._among([office_of(text) for text in texts])
        if not wanted.any():
            self._inputs.warn(f"{self._label}: it has no rows for {examples(self._source.offices)}.")
        elif alike := sorted(
            text for text in np.array(texts, object)[~wanted] if resembles(text, self.office)
        ):
            self._inputs.warn(
                f"{self._label}: the rows for {examples(alike)} were not read. If that is the same contest, "
                "give that spelling of the office too."
            )
        return wanted

    def _among(self, offices: list[Office]) -> Mask:
        """A bare "House" means the U.S. House, unless the file has an office of just that name."""
        present = {office.name for office in offices}
        chosen = np.zeros(len(offices), bool)
        for name, district in self._wanted:
            name = name if name in present else _SHORTHAND.get(name, name)
            chosen |= np.array([one.name == name and district in ("", one.district) for one in offices], bool)
        return chosen

    def _long_columns(self, sheet: Sheet) -> list[Column]:
        mapped = set(self._source.columns.values())
        keys = {name: header_key(name.replace("%", "pct")) for name in sheet.header if name not in mapped}
        modes = [name for name, key in keys.items() if _MODE.search(key) and not _NOT_A_COUNT.search(key)]
        has_total = "votes" in self._source.columns or any(map(sheet.find, (_VOTES.name, *_VOTES.aliases)))
        if modes and not has_total:
            if any("total" in keys[name] for name in modes):
                raise InputError(f"{sheet.label}: {examples(modes, 9)} may overlap. Add a column of votes.")
            read = {at for name in hoped_for(self._source, _LONG) + modes for at in sheet.find(name)}
            if unread := [name for at, name in enumerate(sheet.header) if at not in read | sheet.unnamed]:
                self._inputs.warn(
                    f"{sheet.label}: the votes are the sum of {examples(modes, 9)}, "
                    f"without {examples(unread, 9)}."
                )
        parts = [_count(name) for name in modes if "total" not in keys[name]]
        return [*_LONG, replace(_VOTES, required=not modes), *parts]

    def _wide_columns(self, sheet: Sheet, races: list[re.Match[str]]) -> list[Column]:
        district = _optional("district", *_WIDE_DISTRICTS.get(self.office, ()))
        headers = {"d": "dem_votes", "r": "rep_votes"}
        if races and "dem_votes" not in self._source.columns:
            wanted = self._among([office_of(race["office"]) for race in races])
            chosen = [race for race, ours in zip(races, wanted, strict=True) if ours]
            chosen = [race for race in chosen if self._source.year in (None, int(race["year"]))]
            years = sorted({race["year"] for race in chosen})
            if not years:
                held = examples((f"{race['office']} {race['year']}" for race in races), 20)
                asked = quoted(f"{self._source.offices[0]} {self._source.year or ''}".strip())
                raise InputError(f"{sheet.label}: it has no columns for {asked}. It has {held}.")
            if len(years) > 1:
                raise InputError(f"{sheet.label}: it has that office in {', '.join(years)}. Give the year.")
            self.years.add(int(years[0]))
            headers |= {race["party"].lower(): race[0] for race in chosen}
        counts = [_count("dem_votes", headers["d"]), _count("rep_votes", headers["r"])]
        return [PRECINCT, COUNTY, _STATE, district, *counts]


def _melted(frame: pd.DataFrame) -> pd.DataFrame:
    """Two lines for each row of wide returns."""
    counts = ["dem_votes", "rep_votes"]
    lines = frame.drop(columns=counts).take(np.repeat(np.arange(len(frame)), 2)).reset_index(drop=True)
    party = pd.Categorical.from_codes(np.tile([0, 1], len(frame)), pd.Index([DEMOCRATIC, REPUBLICAN]))
    return lines.assign(party=party, votes=frame[counts].to_numpy().ravel())


def _totalled(inputs: Inputs, frame: pd.DataFrame) -> pd.DataFrame:
    """Lines whose votes are the stated total or, where that is absent, the sum of the vote-mode columns."""
    modes = [name for name in frame.select_dtypes(float).columns if name != "votes"]
    if not modes:
        return frame
    parts = frame[modes[0]].to_numpy()
    for name in modes[1:]:
        part = frame[name].to_numpy()
        parts = np.where(np.isnan(parts), part, np.where(np.isnan(part), parts, parts + part))
    total = frame["votes"].to_numpy() if "votes" in frame else parts
    if (short := total + 0.5 < np.where(np.isinf(total), np.nan, parts)).any():
        problem = "votes is less than the sum of the vote-mode columns, and was used as it stands."
        inputs.warn(about(frame.loc[short, [FILE, ROW]], problem))
    return frame.drop(columns=modes).assign(votes=np.where(np.isfinite(total), total, parts))
