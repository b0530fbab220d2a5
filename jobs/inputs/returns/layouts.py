"""One office's lines from returns with a row for each candidate, or a column for each party or person."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.cells import MISSING_TEXT, Mask
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.frames import stacked
from electorate.jobs.inputs.problems import about
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.headers import (
    COUNTY,
    LONG,
    OFFICE,
    PRECINCT,
    SETTING,
    STATE,
    VOTES,
    candidate_headers,
    count_column,
    mode_headers,
    optional_column,
    place_columns,
    unread_counts,
)
from electorate.jobs.inputs.returns.recipe import PrecinctSource
from electorate.jobs.inputs.returns.vocabulary import MAJOR, Office, office_of, resembles
from electorate.jobs.inputs.selection import Request, wanted_headers
from electorate.jobs.inputs.sheet import Sheet, header_key
from electorate.jobs.inputs.where import Compared, Condition

_ARCHIVE = re.compile(r"g(?P<year>\d{4})[_ .](?P<office>[a-z0-9]+)[_ .](?P<party>[dr])v", re.I)
_THESIS = re.compile(r"t[_ .](?P<office>[a-z0-9]+)[_ .](?P<party>[dr])[_ .](?P<year>\d{4})", re.I)
_WIDE_DISTRICTS = {"us house": ("cd", "congdist"), "state senate": ("sd",), "state house": ("ld", "hd")}
_SHORTHAND = {"house": "us house", "senate": "us senate"}
_OPENELECTIONS_NAME = re.compile(r"((?:19|20)\d\d)\d{4}__([a-z]{2})__")


@dataclass
class Returns:
    """One office's returns.

    Attributes:
        lines: A row for each count.
        wide: Whether a line has a party, and no candidate.
        by_candidate: Whether any file has a column for each candidate.
        presumed: The headers that were taken for candidates' names, though the source does not list them.
    """

    lines: pd.DataFrame
    office: str
    year: int | None
    wide: bool
    by_candidate: bool
    presumed: list[str]


def read_returns(inputs: Inputs, source: PrecinctSource) -> Returns:
    reading = _Reading(inputs, source)
    filters: dict[str, Condition] = {"office": reading.is_wanted}
    if source.year is not None:
        filters["year"] = lambda column: column.among((str(source.year), f"{source.year}.0", *MISSING_TEXT))
    try:
        frames = inputs.gather(reading.requests(), Request(source, filters=filters, categorical=True))
    except InputError as error:
        if reading.presumed:
            raise InputError(f"{error}\n{presumption(reading.presumed)}") from None
        raise
    if reading.absent:
        raise InputError(
            f"{frames[0][FILE].cat.categories[0]}: there is no column {examples(sorted(reading.absent))}, "
            "which `candidate_columns` names. Give the header as the file has it."
        )
    frames = [frame for frame in frames if len(frame)]
    wide = {"dem_votes" in frame for frame in frames}
    if len(wide) > 1:
        raise InputError(
            f"{frames[0][FILE].iloc[0]}: the files mix long and wide layouts. Prepare each apart."
        )
    lines = stacked([reading.as_lines(frame) for frame in frames])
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
    return Returns(lines, reading.office, year, True in wide, bool(reading.by_candidate), reading.presumed)


def presumption(headers: list[str]) -> str:
    return (
        f"The columns {examples(headers, 12)} were taken for one contest's candidates. Name the right ones "
        'with candidate_columns = ["HEADER", "HEADER"] (--candidate-column).'
    )


class _Reading:
    """Chooses each file's columns by its header, and its rows by their office.

    Attributes:
        years: Those of the wide files' columns.
        by_candidate: The files that have a column for each candidate.
        presumed: The headers that were taken for candidates' names.
        absent: The source's `candidate_columns` that no file has.
    """

    def __init__(self, inputs: Inputs, source: PrecinctSource) -> None:
        self._inputs, self._source, self._label = inputs, source, ""
        self._wanted = [office_of(text) for text in source.offices]
        self.office = _SHORTHAND.get(self._wanted[0].name, self._wanted[0].name)
        self.years: set[int] = set()
        self.presumed: list[str] = []
        self.absent = set(source.candidate_columns)
        self.by_candidate: set[str] = set()

    def requests(self) -> Iterator[tuple[Sheet, Sequence[Column]]]:
        source = self._source
        headers = [*wanted_headers(source, [*LONG, VOTES]), *source.candidate_columns]
        for sheet in self._inputs.sheets(source, headers):
            self._label = sheet.label
            yield sheet, place_columns(sheet, source.columns, self._columns(sheet))

    def as_lines(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A file's checked table, with a row for each count."""
        if frame[FILE].iloc[0] in self.by_candidate:
            return _by_candidate(frame)
        return _by_party(frame) if "dem_votes" in frame else _totalled(self._inputs, self._source, frame)

    def _columns(self, sheet: Sheet) -> list[Column]:
        source = self._source
        if source.candidate_columns:
            return self._candidate_columns(sheet, source.candidate_columns)
        races = [
            found for name in sheet.header if (found := _ARCHIVE.fullmatch(name) or _THESIS.fullmatch(name))
        ]
        if races or "dem_votes" in source.columns or sheet.find("dem_votes"):
            return self._wide_columns(sheet, races)
        if names := candidate_headers(sheet, source):
            self.presumed += names
            return self._candidate_columns(sheet, names)
        return self._long_columns(sheet)

    def is_wanted(self, column: Compared) -> Mask:
        texts = column.cells.texts.to_pylist()
        wanted = self._among([office_of(text) for text in texts])
        if alike := sorted(text for text in np.array(texts, object)[~wanted] if resembles(text, self.office)):
            problem = f"{self._label}: the rows for {examples(alike)} are not read."
            remedy = "If that is the same contest, give that spelling of the office too."
            self._inputs.audit.refuse_unless_accepted(self._source, "offices", problem, remedy)
        elif not wanted.any():
            self._inputs.audit.warn(f"{self._label}: it has no rows for {examples(self._source.offices)}.")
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
        modes = mode_headers(sheet, self._source)
        parts = [name for name in modes if "total" not in header_key(name)]
        has_total = "votes" in self._source.columns or any(map(sheet.find, (VOTES.name, *VOTES.aliases)))
        if modes and not has_total:
            if parts != modes:
                raise InputError(f"{sheet.label}: {examples(modes, 9)} may overlap. Add a column of votes.")
            if unread := unread_counts(sheet, self._source):
                problem = f"{sheet.label}: the votes are the sum of {examples(modes, 9)}"
                problem += f", without {examples(unread, 9)}."
                remedy = "If those are votes too, add a column of votes."
                self._inputs.audit.refuse_unless_accepted(self._source, "modes", problem, remedy)
        return [*LONG, replace(VOTES, required=not modes), *map(count_column, parts)]

    def _candidate_columns(self, sheet: Sheet, names: list[str]) -> list[Column]:
        self.by_candidate.add(sheet.label)
        # Each county's file has only its own districts' candidates.
        held = [name for name in names if sheet.find(name)] or names
        self.absent &= set(names) - set(held)
        return [*SETTING, replace(OFFICE, required=False), *map(count_column, held)]

    def _wide_columns(self, sheet: Sheet, races: list[re.Match[str]]) -> list[Column]:
        district = optional_column("district", *_WIDE_DISTRICTS.get(self.office, ()))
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
        counts = [count_column("dem_votes", headers["d"]), count_column("rep_votes", headers["r"])]
        return [PRECINCT, COUNTY, STATE, district, *counts]


def _by_party(frame: pd.DataFrame) -> pd.DataFrame:
    counts = frame[["dem_votes", "rep_votes"]]
    return _melted(frame, counts, np.ones(counts.shape, bool), "party", MAJOR)


def _by_candidate(frame: pd.DataFrame) -> pd.DataFrame:
    """An empty cell is a candidate who was not on that ballot, unless the row has no count at all."""
    counts = frame.select_dtypes(float)
    filled = counts.notna().to_numpy()
    return _melted(
        frame, counts, filled | ~filled.any(axis=1, keepdims=True), "candidate", list(counts.columns)
    )


def _melted(
    frame: pd.DataFrame, counts: pd.DataFrame, used: Mask, column: str, labels: Sequence[str]
) -> pd.DataFrame:
    """A line for each `used` cell of `counts`, whose `column` holds the label of that cell's column."""
    rows, places = np.nonzero(used)
    lines = frame.drop(columns=counts.columns).take(rows).reset_index(drop=True)
    lines[column] = pd.Categorical.from_codes(places, pd.Index(labels))
    return lines.assign(votes=counts.to_numpy()[used])


def _totalled(inputs: Inputs, source: PrecinctSource, frame: pd.DataFrame) -> pd.DataFrame:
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
        problem = about(frame.loc[short, [FILE, ROW]], "votes is less than the sum of the vote-mode columns.")
        inputs.audit.refuse_unless_accepted(source, "sums", problem, "Correct one or the other.")
    return frame.drop(columns=modes).assign(votes=np.where(np.isfinite(total), total, parts))
