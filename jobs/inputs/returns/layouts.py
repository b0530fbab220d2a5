"""Files of any layout to lines: a row for each count, with the texts that say whose and where it is."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.cells import MISSING_TEXT, Mask
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.formats import file_sheets, frame_sheet
from electorate.jobs.inputs.frames import stacked
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns import headers
from electorate.jobs.inputs.returns.headers import CodedHeader, count_column, optional_column
from electorate.jobs.inputs.returns.recipe import ReturnsSource
from electorate.jobs.inputs.returns.vocabulary import (
    MAJOR,
    SHORTHAND,
    Office,
    office_of,
    resembles,
    standard_office,
    state_of,
)
from electorate.jobs.inputs.selection import Request, wanted_headers
from electorate.jobs.inputs.shapes import holds_shapes, read_layer
from electorate.jobs.inputs.sheet import Sheet, header_key
from electorate.jobs.inputs.where import Compared, Condition

# "long" has a row for each count, and "results" has that without precincts. "named" has a column for each
# candidate, "coded" one for each race and party, and "pairs" is a precincts table.
Layout = Literal["long", "results", "named", "coded", "pairs"]

_DISTRICT_COLUMNS = {
    "us house": ["cd", "congdist", "district"],
    "state senate": ["sd"],
    "state house": ["ld", "hd"],
}
_OPENELECTIONS_NAME = re.compile(
    r"(?P<year>(19|20)\d\d)\d{4}__(?P<state>[a-z]{2})__"
    r"(?P<stage>(_*(special|general|primary|runoff))*)"
)


@dataclass
class Lines:
    """What the files hold.

    Attributes:
        table: A row for each count. `votes` is NaN for an empty cell, and −∞ for a withheld count.
        whole_ids: Whether a precinct's id needs no county before it.
        presumed: The headers that were taken for candidates' names, though the source does not list them.
    """

    table: pd.DataFrame
    layouts: set[Layout]
    whole_ids: bool
    presumed: list[str]

    @property
    def nameless(self) -> bool:
        """Whether the files tell candidates by their party or side, so that no names are compared."""
        return bool(self.layouts & {"coded", "pairs"})

    @property
    def by_name(self) -> bool:
        """Whether names show which precincts voted in one race."""
        return not self.nameless and "results" not in self.layouts


def read_lines(inputs: Inputs, source: ReturnsSource, by_precinct: bool) -> Lines:
    reading = _Reading(inputs, source, by_precinct)
    filters: dict[str, Condition] = {"office": reading.is_wanted} if source.offices else {}
    if source.year is not None:
        filters["year"] = lambda column: column.among((str(source.year), f"{source.year}.0", *MISSING_TEXT))
    if (state := source.state) is not None:
        filters["state_po"] = lambda column: column.among((state, *MISSING_TEXT))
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
    files = [reading.files[frame[FILE].iloc[0]] for frame in frames]
    layouts = {file.layout for file in files}
    if len(layouts) > 1 and layouts != {"long", "named"}:
        raise InputError(f"{frames[0][FILE].iloc[0]}: the files mix long and wide layouts. Give each apart.")
    table = stacked([reading.as_lines(frame) for frame in frames])
    return Lines(table, layouts, all(file.whole_ids for file in files), reading.presumed)


def presumption(names: list[str]) -> str:
    return (
        f"The columns {examples(names, 12)} were taken for one contest's candidates. Name the right ones "
        'with candidate_columns = ["HEADER", "HEADER"] (--candidate-column).'
    )


@dataclass
class _File:
    """How one file is read. `coded` says what each column of counts means.

    With `bare_votes`, nothing in the header shows whether `votes` includes the vote-mode columns.
    """

    layout: Layout
    columns: list[Column]
    coded: dict[str, CodedHeader] = field(default_factory=dict)
    whole_ids: bool = False
    bare_votes: bool = False


class _Reading:
    """Chooses each file's columns by its header, and its rows by their office.

    Attributes:
        presumed: The headers that were taken for candidates' names.
        absent: The source's `candidate_columns` that no file has.
    """

    def __init__(self, inputs: Inputs, source: ReturnsSource, by_precinct: bool) -> None:
        self._inputs, self._source, self._by_precinct, self._label = inputs, source, by_precinct, ""
        self._wanted = [office_of(text) for text in source.offices]
        self.files: dict[str, _File] = {}
        self.presumed: list[str] = []
        self.absent = set(source.candidate_columns)

    def requests(self) -> Iterator[tuple[Sheet, Sequence[Column]]]:
        source = self._source
        known = wanted_headers(source, [*headers.LONG, headers.VOTES, *headers.PAIRS])
        for sheet in self._sheets([*known, *source.candidate_columns]):
            self._label = sheet.label
            self.files[sheet.label] = file = self._file(sheet)
            file.whole_ids |= headers.has_whole_ids(sheet, source.columns)
            yield sheet, file.columns

    def _sheets(self, names: list[str]) -> Iterator[Sheet]:
        """VEST publishes its returns as the attributes of shapefiles."""
        source, files = self._source, self._inputs.files
        if isinstance(source.path, pd.DataFrame):
            yield from self._inputs.sheets(source, names)
            return
        for label in files.expand(source.path):
            if holds_shapes(label, files, source.sheet):
                layer = read_layer(label, files, source.sheet)
                yield frame_sheet(label, layer.drop(columns="geometry", errors="ignore"), first_row=1)
            else:
                yield from file_sheets(label, io.BytesIO(files.content(label)), source, names)

    def as_lines(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A file's checked table, with a row for each count, and what the source or its name adds."""
        source, file = self._source, self.files[label := frame[FILE].iloc[0]]
        if file.layout == "named":
            lines = _by_candidate(frame)
        elif file.layout == "coded":
            lines = _by_code(frame, file.coded)
        elif file.layout == "pairs":
            lines = _by_side(frame)
        else:
            lines = _totalled(frame, file.bare_votes)
        lines = lines.rename(
            columns={"state_po": "state"} | ({} if "stage" in lines else {"election": "stage"})
        )
        if file.layout == "results" and "state" not in lines and "district" in lines:
            states = lines["district"].map(lambda name: state_of(name.partition("-")[0]), na_action="ignore")
            if (states.notna() & (states != "")).any():
                lines["state"] = states.astype("category")
        named = _OPENELECTIONS_NAME.search(label)
        given = {"year": source.year, "state": source.state, "office": next(iter(source.offices), None)}
        for known in (given, named.groupdict() if named else {}):
            for name, value in known.items():
                if value and name not in lines:
                    lines[name] = _constant(str(value), len(lines))
        return lines

    def _file(self, sheet: Sheet) -> _File:
        source = self._source

        def has(name: str) -> bool:
            return name in source.columns or bool(sheet.find(name))

        if not self._by_precinct:
            return _File("results", list(headers.RESULTS), whole_ids=True)
        if source.candidate_columns:
            return self._named(sheet, source.candidate_columns)
        if has("left_votes") or has("num_votes_0"):
            return _File("pairs", list(headers.PAIRS), whole_ids=True)
        coded = {name: found for name in sheet.header if (found := headers.coded_header(name))}
        if "dem_votes" in source.columns or (has("dem_votes") and not coded):
            office = next(iter(source.offices), "")
            sides = zip(("dem_votes", "rep_votes"), MAJOR, strict=True)
            return self._coded({name: CodedHeader("", "", office, "", party, party) for name, party in sides})
        if coded:
            return self._coded(self._wanted_columns(coded))
        if names := headers.candidate_headers(sheet, source):
            self.presumed += names
            return self._named(sheet, names)
        return self._long(sheet)

    def is_wanted(self, column: Compared) -> Mask:
        texts = column.cells.texts.to_pylist()
        wanted = self._among([office_of(text) for text in texts])
        office = standard_office(self._source.offices[0])
        if alike := sorted(text for text in np.array(texts, object)[~wanted] if resembles(text, office)):
            problem = f"{self._label}: the rows for {examples(alike)} are not read."
            remedy = "If that is the same contest, give that spelling of the office too."
            self._inputs.audit.refuse_unless_accepted(self._source, "offices", problem, remedy)
        elif not wanted.any():
            self._inputs.audit.warn(f"{self._label}: it has no rows for {examples(self._source.offices)}.")
        return wanted

    def _among(self, offices: list[Office]) -> Mask:
        """A bare "House" means the U.S. House, unless the file has an office of just that name."""
        present = {office.name for office in offices}
        chosen = np.full(len(offices), not self._wanted)
        for name, district in self._wanted:
            name = name if name in present else SHORTHAND.get(name, name)
            chosen |= np.array([one.name == name and district in ("", one.district) for one in offices], bool)
        return chosen

    def _long(self, sheet: Sheet) -> _File:
        source, votes = self._source, headers.VOTES
        modes = headers.mode_headers(sheet, source)
        modes += source.columns.keys() & {headers.ELECTION_DAY}
        parts = [name for name in modes if "total" not in header_key(name)]
        taken = set(map(header_key, source.columns.values()))
        totals = [name for name in (votes.name, *votes.aliases) if sheet.find(name)]
        totals = [name for name in totals if header_key(name) not in taken]
        presumed = "votes" not in source.columns
        if modes and presumed and not totals:
            if parts != modes:
                raise InputError(f"{sheet.label}: {examples(modes, 9)} may overlap. Add a column of votes.")
            if unread := headers.unread_counts(sheet, source):
                problem = f"{sheet.label}: the votes are the sum of {examples(modes, 9)}"
                problem += f", without {examples(unread, 9)}."
                remedy = "If those are votes too, add a column of votes."
                self._inputs.audit.refuse_unless_accepted(source, "modes", problem, remedy)
        columns = [
            replace(one, required=not source.offices) if one is headers.OFFICE else one
            for one in headers.LONG
        ]
        columns += [replace(votes, required=not modes), *map(count_column, parts)]
        bare = presumed and bool(totals) and "total" not in totals[0]
        return _File("long", columns, bare_votes=bare and not any(map(headers.is_election_day, parts)))

    def _named(self, sheet: Sheet, names: list[str]) -> _File:
        # Each county's file has only its own districts' candidates.
        held = [name for name in names if sheet.find(name)] or names
        self.absent &= set(names) - set(held)
        office = replace(headers.OFFICE, required=False)
        return _File("named", [*headers.SETTING, office, *map(count_column, held)])

    def _wanted_columns(self, coded: dict[str, CodedHeader]) -> dict[str, CodedHeader]:
        source = self._source
        wanted = self._among([office_of(header.office) for header in coded.values()])
        chosen = {
            name: header
            for (name, header), ours in zip(coded.items(), wanted, strict=True)
            if ours and (source.year is None or header.year in ("", str(source.year)))
        }
        if not chosen:
            held = examples((f"{header.office} {header.year}".strip() for header in coded.values()), 20)
            asked = quoted(" ".join([*source.offices[:1], str(source.year or "")]).strip())
            raise InputError(f"{self._label}: it has no columns for {asked}. It has {held}.")
        return chosen

    def _coded(self, coded: dict[str, CodedHeader]) -> _File:
        """A bare `district` is the chosen office's. With no choice, each office needs a column of its own."""
        districts = [optional_column(*names) for names in _DISTRICT_COLUMNS.values()]
        if self._wanted:
            own = standard_office(self._source.offices[0])
            districts = [optional_column("district", *_DISTRICT_COLUMNS.get(own, ()))]
        places = [headers.PRECINCT, headers.COUNTY, headers.STATE]
        return _File("coded", [*places, *districts, *map(count_column, coded)], coded)


def _constant(text: str, rows: int) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(np.zeros(rows, np.int8), pd.Index([text], dtype="str"))


def _by_code(frame: pd.DataFrame, coded: dict[str, CodedHeader]) -> pd.DataFrame:
    column, row = np.divmod(np.arange(len(coded) * len(frame)), len(frame))
    lines = frame.filter([FILE, ROW, "precinct", "county", "state_po"]).take(row).reset_index(drop=True)
    lines["votes"] = frame[list(coded)].to_numpy().ravel("F")
    for key, texts in zip(CodedHeader._fields, zip(*coded.values(), strict=True), strict=True):
        if any(texts) and key != "district":
            distinct = pd.Index(list(dict.fromkeys(filter(None, texts))), dtype="str")
            lines[key] = pd.Categorical.from_codes(distinct.get_indexer(pd.Index(texts))[column], distinct)
    return lines.join(stacked([_district_of(frame, header) for header in coded.values()]))


def _district_of(frame: pd.DataFrame, header: CodedHeader) -> pd.DataFrame:
    """The header's district, else the column for its office, else any; or a table with no column."""
    if header.district:
        return pd.DataFrame({"district": _constant(header.district, len(frame))})
    own = frame.filter([*_DISTRICT_COLUMNS.get(office_of(header.office).name, [])[:1], "district"])
    return own.iloc[:, :1].rename(columns=lambda _: "district").reset_index(drop=True)


def _by_side(frame: pd.DataFrame) -> pd.DataFrame:
    """`pair` numbers the pairs of candidates, of which a district may have several."""
    told = frame.columns[frame.columns.str.endswith(("_position", "_candidate"))]
    shared = frame.drop(columns=[*told, "left_votes", "right_votes"])
    if len(told):
        shared["pair"] = frame.groupby(list(told), dropna=False).ngroup().astype("str").astype("category")
    sides = []
    for side, party in zip(("left", "right"), MAJOR, strict=True):
        own = {
            key: frame[f"{side}_{key}"]
            for key in ("votes", "position", "candidate")
            if f"{side}_{key}" in frame
        }
        sides.append(shared.assign(party=_constant(party, len(frame)), **own))
    return stacked(sides)


def _by_candidate(frame: pd.DataFrame) -> pd.DataFrame:
    """An empty cell is a candidate who was not on that ballot, unless the row has no count at all."""
    counts = frame.select_dtypes(float)
    filled = counts.notna().to_numpy()
    used = filled | ~filled.any(axis=1, keepdims=True)
    rows, places = np.nonzero(used)
    lines = frame.drop(columns=counts.columns).take(rows).reset_index(drop=True)
    lines["candidate"] = pd.Categorical.from_codes(places, counts.columns)
    return lines.assign(votes=counts.to_numpy()[used])


def _totalled(frame: pd.DataFrame, bare_votes: bool) -> pd.DataFrame:
    """Lines whose votes are the stated total or, where that is absent, the sum of the vote-mode columns."""
    modes = [name for name in frame.select_dtypes(float).columns if name != "votes"]
    if not modes:
        return frame
    parts = frame[modes[0]].to_numpy()
    for name in modes[1:]:
        part = frame[name].to_numpy()
        parts = np.where(np.isnan(parts), part, np.where(np.isnan(part), parts, parts + part))
    total = frame["votes"].to_numpy() if "votes" in frame else parts
    lines = frame.drop(columns=modes).assign(
        votes=np.where(np.isfinite(total) | np.isnan(parts), total, parts)
    )
    if (short := total + 0.5 < np.where(np.isinf(total), np.nan, parts)).any():
        lines["shortfall"] = np.where(short, parts, 0) - np.where(short, total, 0)
    if bare_votes:
        lines["perhaps_apart"] = np.where(np.isfinite(total) & ~np.isclose(total, parts), parts, 0)
    return lines
