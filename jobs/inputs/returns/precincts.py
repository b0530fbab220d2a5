"""The `precincts` table: each precinct's votes for two candidates, and where those candidates stand."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.alignment import ElectionSample
from electorate.jobs.inputs.cells import in_order, matching, run_starts
from electorate.jobs.inputs.columns import FILE, IMPLAUSIBLE, ROW, Column
from electorate.jobs.inputs.crosswalk import DISTRICT, PRECINCT, assign_districts, with_race_districts
from electorate.jobs.inputs.frames import stacked, with_plain_text
from electorate.jobs.inputs.plausibility import check_precincts
from electorate.jobs.inputs.problems import about, gathered, reject, reject_all
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.doubts import MOST_LOST
from electorate.jobs.inputs.returns.recipe import PrecinctSource
from electorate.jobs.inputs.returns.totals import find_totals
from electorate.jobs.inputs.returns.vocabulary import TOTAL_WORD, standard_office
from electorate.jobs.inputs.selection import Request, wanted_headers
from electorate.jobs.inputs.source import Source
from electorate.jobs.inputs.where import Condition

COLUMNS = (
    PRECINCT,
    Column("district", required=False, aliases=("congdist",), blanks=True),
    Column("left_votes", "number", aliases=("num_votes_0",), minimum=0, largest=IMPLAUSIBLE),
    Column("right_votes", "number", aliases=("num_votes_1",), minimum=0, largest=IMPLAUSIBLE),
    # A total over several races has no candidates.
    Column("left_position", "number", aliases=("cf_score_0",), blanks=True, largest=IMPLAUSIBLE),
    Column("right_position", "number", aliases=("cf_score_1",), blanks=True, largest=IMPLAUSIBLE),
    *(Column(name, required=False, blanks=True) for name in ("group", "level")),
)
__all__ = ["POOLED", "PrecinctSource", "is_table", "read_precincts"]
_PAIR = ["left_position", "right_position"]
_VOTES = ["left_votes", "right_votes"]
POOLED = ["pooled_left_votes", "pooled_right_votes"]
_ORDER = ["precinct", "district", *_VOTES, *_PAIR, "midpoint", "group", *POOLED, FILE, ROW]


def read_precincts(
    inputs: Inputs, source: Source, districts: Source | None = None, *, scored: bool = True
) -> pd.DataFrame:
    """The usable precincts, sorted, with the left candidate at the lower position.

    The columns are precinct, district, left_votes, right_votes, left_position, right_position, midpoint,
    group if the table has it, source_file and source_row. A precinct that is split between districts has a
    row for each. Votes that are reported only by town or county are in no row. If there are any, each row
    has its district's as `POOLED`.

    Args:
        districts: A crosswalk of precinct and district, which overrides the table's own districts. Without
            either, each pair of candidates stands for a district.
        scored: Whether positions are needed. If not, they may be missing, and returns need no `candidates`.
    """
    if isinstance(source, PrecinctSource) and (source.candidates or not (scored or is_table(inputs, source))):
        table = _with_positions(_prepared(inputs, source, districts))
    else:
        table = _given(inputs, source, districts, scored)
    left, right, left_votes, right_votes = (table[name].to_numpy() for name in (*_PAIR, *_VOTES))
    table["midpoint"] = (left + right) / 2
    label = str(table[FILE].iloc[0])

    table, voted = table.filter(_ORDER), left_votes + right_votes > 0
    table = inputs.audit.exclude(table, ~voted, "no votes")
    table = inputs.audit.exclude(table, (left == right)[voted], "tied positions")
    if table.empty:
        raise InputError(f"{label}: every precinct has no votes or tied positions. Check those columns.")
    check_precincts(inputs.audit, source, table)
    inputs.audit.elections.append(ElectionSample.of(label, table))
    return _sorted(table).reset_index(drop=True)


def is_table(inputs: Inputs, source: Source) -> bool:
    """Whether it is a precincts table, and not returns as they are published."""
    names = wanted_headers(source, COLUMNS)
    sheet = next(inputs.sheets(source, names))
    return "left_votes" in source.columns or any(
        map(sheet.find, ("left_votes", "right_votes", "num_votes_0"))
    )


def _sorted(table: pd.DataFrame) -> pd.DataFrame:
    """Arrow sorts text several times as fast as pandas."""
    keys = pa.table({name: table[name] for name in ("precinct", "district")}).combine_chunks()
    if _rising(keys["precinct"]):
        return table
    return table.take(np.asarray(pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])))


def _rising(ids: pa.Array) -> bool:
    return in_order(ids) and bool(run_starts(ids).all())


def _prepared(inputs: Inputs, source: PrecinctSource, districts: Source | None) -> pd.DataFrame:
    # Matching names takes libraries that a ready table does not need.
    from electorate.jobs.inputs.prepare import prepare_source

    if districts is not None:
        if source.districts or source.boundaries:
            raise UsageError("The fit and its returns both have a map of districts. Keep one.")
        source = source.model_copy(update={"districts": districts})
    prepared = prepare_source(inputs, source)
    inputs.audit.record(prepared.excluded)
    label = prepared.precincts[FILE].iloc[0]
    inputs.audit.notes.append(f"{label}: {prepared.balance}.")
    for same_words, matches in prepared.matches.groupby("same_words"):
        pairs = "; ".join(map('"{}" as "{}"'.format, matches["name"], matches["candidate"]))
        (inputs.audit.notes.append if same_words else inputs.audit.warn)(
            f"{label}: names were matched inexactly: {pairs}."
        )
    return _without_pools(inputs, with_plain_text(prepared.precincts), by_district=True)


def _without_pools(inputs: Inputs, table: pd.DataFrame, by_district: bool) -> pd.DataFrame:
    """A whole county's absentee votes are no precinct's, and would be fitted as a very large one."""
    if "level" not in table or not (pooled := table["level"].fillna("precinct") != "precinct").any():
        return table
    if pooled.all():
        reject(table, "no row has the level of a precinct. Give returns by precinct.")
    (left, right), (own_left, own_right) = table[_VOTES].sum(), table.loc[~pooled, _VOTES].sum()
    share = 1 - (own_left + own_right) / max(left + right, 1)
    (inputs.audit.doubt if share > MOST_LOST else inputs.audit.notes.append)(
        f"{table[FILE].iloc[0]}: {share:.1%} of the votes are reported only by town or county, and are not "
        f"fitted. The left share is {own_left / max(own_left + own_right, 1):.1%} without them, and "
        f"{left / max(left + right, 1):.1%} with them."
    )
    precincts = inputs.audit.exclude(table, pooled, "reported only for a larger place")
    if by_district and "district" in table:
        pools = _left_first(table[pooled]).groupby("district")[_VOTES].sum()
        precincts[POOLED] = pools.reindex(precincts["district"]).fillna(0).to_numpy()
    return precincts


def _one_contest(inputs: Inputs, source: Source, scored: bool) -> pd.DataFrame:
    """`prepare` may have written many offices and years, of which the source's keys then choose one."""
    filters: dict[str, Condition] = {}
    if isinstance(source, PrecinctSource):
        if (year := source.year) is not None:
            filters["year"] = lambda column: column.meets([str(year), ""])
        if wanted := {standard_office(office) for office in source.offices}:
            filters["office"] = lambda column: np.isin(
                list(map(standard_office, column.cells.texts.to_pylist())), ["", *wanted]
            )
    columns = [replace(one, required=scored) if one.name in _PAIR else one for one in COLUMNS]
    columns += [Column(name, required=False, blanks=True) for name in ("office", "year")]
    sheets = ((sheet, columns) for sheet in inputs.sheets(source, wanted_headers(source, columns)))
    check = lambda table: _repeated_ids(_with_positions(table))  # noqa: E731
    return _with_positions(stacked(inputs.gather(sheets, Request(source, filters=filters), check)))


def _with_positions(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{side: np.nan for side in _PAIR if side not in table})


def _given(inputs: Inputs, source: Source, districts: Source | None, scored: bool) -> pd.DataFrame:
    problems: list[str] = []
    with gathered(problems):
        table = _without_pools(inputs, _one_contest(inputs, source, scored), by_district=districts is None)
        table = inputs.audit.exclude(table, find_totals(table, source.is_total), "a total row")
        if table.empty:
            raise InputError("`is_total` leaves no precinct. Give it only the totals' ids.")
        reject_all(
            about(table[table[side].isna()], f"{side} is empty. Fill it in, or skip the row with `where`.")
            for side in _PAIR
            if scored and table[side].hasnans
        )
        reject_all(_repeated_ids(table, totals_gone=True))
        table = _left_first(table)
    if problems and districts is not None:
        with gathered(problems):
            inputs.table(districts, [PRECINCT, DISTRICT])
    reject_all(problems)

    if districts is None and "district" in table and not table["district"].hasnans:
        return table
    stated = table.reindex(columns=["district"])["district"].astype("str")
    table["pair"] = _pair_labels(table.fillna(dict.fromkeys(_PAIR, 0)))
    table["district"] = stated.fillna(table["pair"])
    if districts is not None:
        table["district"] = assign_districts(inputs, table, districts)
    elif stated.notna().any():
        table["district"] = with_race_districts(table, stated, "Fill it in, or give a `districts` crosswalk")
    again = table[table.duplicated("precinct") & stated.isna()]
    if len(again) and districts is not None:
        listed = inputs.table(districts, [PRECINCT, DISTRICT]).groupby("precinct")["district"].nunique()
        again = again[~(again["precinct"].map(listed) > 1)]
    if len(again):
        reject(
            again,
            f"precinct {quoted(again['precinct'].iloc[0])} is repeated, with other candidates. Give each its "
            "own id; or, if it is split between districts, add a district column.",
        )
    return table


def _left_first(table: pd.DataFrame) -> pd.DataFrame:
    reversed_ = table["left_position"].to_numpy() > table["right_position"].to_numpy()
    if reversed_.any():
        for left, right in (_PAIR, _VOTES):
            sides = table[left].to_numpy(), table[right].to_numpy()
            table[left], table[right] = np.where(reversed_, sides[::-1], sides)
    return table


def _pair_labels(table: pd.DataFrame) -> "pd.Series[str]":
    """Such as "-1.05 vs 1.28", with as many digits as it takes to tell the pairs apart."""
    codes, pairs = pd.factorize(table["left_position"].to_numpy() + 1j * table["right_position"].to_numpy())
    for form in (".2f", ".4f", ".8f", ""):
        labels = [f"{pair.real + 0:{form}} vs {pair.imag + 0:{form}}" for pair in np.asarray(pairs).tolist()]
        if len(set(labels)) == len(labels):
            break
    return pd.Series(pd.array(labels, dtype="str").take(codes), table.index)


def _repeated_ids(table: pd.DataFrame, totals_gone: bool = False) -> Iterator[str]:
    if _rising(pa.array(table["precinct"])) or table["precinct"].is_unique:
        return
    for name in table.columns.intersection(["office", "year"]):
        if table[name].nunique() > 1:
            held = examples(table[name].dropna().unique(), 8)
            yield f"{table[FILE].iloc[0]}: its {name} is {held}. Choose one, with {name} on that input."
            return
    again = _left_first(table[table.duplicated("precinct", keep=False) & table["precinct"].notna()])
    if not totals_gone:  # Every town may have a row called "Total".
        again = again[~matching(pa.array(again["precinct"]), TOTAL_WORD)]
    pairs = _pair_labels(again.fillna(dict.fromkeys(_PAIR, 0)))
    again["district"] = again["district"].fillna(pairs) if "district" in again else pairs
    if len(repeated := again[again.duplicated(["precinct", "district"])]):
        yield about(
            repeated,
            f"precinct {quoted(repeated['precinct'].iloc[0])} is repeated. Give each one row per district; "
            'if counties reuse ids, set columns = { precinct = "county + precinct" }.',
        )
