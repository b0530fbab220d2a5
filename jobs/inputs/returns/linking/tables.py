"""Precincts tables and crosswalks as `link_precincts` takes them, and its links as a crosswalk."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import counted, examples, quoted
from electorate.jobs.inputs.columns import FILE, IMPLAUSIBLE, Column
from electorate.jobs.inputs.crosswalk import PRECINCT
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.linking import Links
from electorate.jobs.inputs.returns.linking.groups import Method
from electorate.jobs.inputs.returns.linking.overlaps import rows_named
from electorate.jobs.inputs.returns.linking.places import ID
from electorate.jobs.inputs.returns.totals import find_totals
from electorate.jobs.inputs.returns.vocabulary import STATEWIDE_OFFICES, office_of
from electorate.jobs.inputs.shapes import read_features
from electorate.jobs.inputs.source import Source

_PREPARED = [
    PRECINCT,
    Column("other_votes", "number", required=False, blanks=True, minimum=0, largest=IMPLAUSIBLE),
    *(
        Column(name, "number", aliases=(alias,), minimum=0, largest=IMPLAUSIBLE)
        for name, alias in (("left_votes", "num_votes_0"), ("right_votes", "num_votes_1"))
    ),
    *(
        Column(name, required=False, blanks=True)
        for name in ("state", "county", "office", "district", "year", "level")
    ),
]
_CROSSWALK = [
    Column("precinct", blanks=True),
    Column("earlier_precinct", blanks=True),
    Column("share", "number", required=False, blanks=True, minimum=0, largest=IMPLAUSIBLE, share=True),
    Column("method", required=False, blanks=True),
]
_AS_WIDE = 0.9
_MOST_PAIRS = 20_000_000


def places_of(table: pd.DataFrame) -> pd.DataFrame:
    """One election's places, from its `left_votes`, `right_votes` and perhaps `other_votes` by precinct.

    With several offices, a precinct's size and share come from those with the widest races, whose
    candidates are the same for most voters. Each office that divides most precincts gives a map.
    """
    ids, sides = [name for name in ID if name in table], ["left_votes", "right_votes"]
    texts = table.reindex(columns=[*ids, "office", "district"]).astype("str").fillna("")
    counts = table.reindex(columns=[*sides, "other_votes"]).fillna(0)
    place = texts.groupby(ids).ngroup()
    contested = (counts[sides].groupby([texts["office"], texts["district"]]).transform("sum") > 0).all(axis=1)
    rows = texts[["office", "district"]].assign(
        place=place,
        votes=counts.sum(axis=1),
        left=counts["left_votes"] * contested,
        counted=counts[sides].sum(axis=1) * contested,
    )
    extent = rows.groupby("office")[["place", "district"]].nunique()
    # A split precinct lies where most of it does.
    offices = (
        rows.sort_values(["votes", "district"])
        .groupby(["place", "office"], as_index=False)
        .agg({"votes": "sum", "left": "sum", "counted": "sum", "district": "last"})
    )
    width = offices["office"].map(extent["place"] / extent["district"])
    widest = offices[width >= _AS_WIDE * width.groupby(offices["place"]).transform("max")]
    totals = widest.groupby("place").agg({"votes": "median", "left": "sum", "counted": "sum"})
    places = texts[ids].groupby(place).first()
    places = places.assign(votes=totals["votes"], left_share=totals["left"] / totals["counted"])
    for office in extent.index[(extent["district"] > 1) & (extent["place"] > len(places) / 3)]:
        districts = offices[offices["office"] == office].set_index("place")["district"]
        places[f"district_{office_of(office).name}"] = districts
    return places.reset_index(drop=True)


def read_places(inputs: Inputs, source: Source, shapes: Source | None) -> pd.DataFrame:
    """The places of a prepared table of one year."""
    table = inputs.table(source, _PREPARED)
    if "year" in table and table["year"].nunique() > 1:
        years = table["year"].dropna()
        reject(
            table[table["year"] != years.iloc[0]],
            f"the table has several years ({examples(years)}). Choose one, as in "
            f"'{{ path = \"...\", where = {{ year = {years.max()} }} }}'.",
        )
    table = _each_voter_once(inputs, table)
    races = (
        table.reindex(columns=["office", "district"]).groupby(["office", "district"], dropna=False).ngroup()
    )
    totals = find_totals(table.assign(district=races), source.is_total)
    places = places_of(inputs.audit.exclude(table, totals, "a total row"))
    if shapes is None:
        return places
    drawn = read_features(inputs, shapes, [PRECINCT, Column("county", required=False, blanks=True)])
    row = rows_named(drawn["precinct"], places)
    if "county" in drawn:
        row = rows_named(drawn["county"].fillna("") + ":" + drawn["precinct"], places).fillna(row)
    if row.isna().all():
        raise InputError(
            f"{drawn[FILE].iloc[0]}: no id, such as {examples(drawn['precinct'])}, is one of "
            f"{table[FILE].iloc[0]}, such as {examples(places['precinct'])}. Name the shapes' id column with "
            'columns = { precinct = "..." }.'
        )
    return places.assign(geometry=_united(drawn["geometry"], row))


def _each_voter_once(inputs: Inputs, table: pd.DataFrame) -> pd.DataFrame:
    """Without the pools that stand beside precincts, and the ids that only a lesser office uses.

    A town or county that reports no precinct keeps its row, in which the other year's are then combined.
    """
    ids, texts = table["precinct"], table.reindex(columns=["level", "office"]).astype("str")
    pooled = texts["level"].fillna("precinct") != "precinct"
    area = ids.str.replace(r"(^|:)[^:]*$", "", regex=True)
    pools = pooled & (area.isin(area[~pooled]) | ids.isin(ids[~pooled]))

    office = texts["office"].fillna("").astype("category")
    statewide = office.map(lambda name: office_of(name).name in STATEWIDE_OFFICES).astype(bool) & ~pooled
    rows = pd.DataFrame({"county": ids.str.replace(r":.*|^[^:]*$", "", regex=True), "office": office})
    fullest = rows[statewide].value_counts().reset_index().query("count > 0").drop_duplicates("county")
    usual = rows["county"].map(fullest.set_index("county")["office"].astype("str"))
    respelt = usual.notna() & ~pooled & ~ids.isin(ids[texts["office"] == usual])

    for chosen, why in (
        (pools, "they hold votes from all over a town or county"),
        (
            respelt,
            "the statewide race lacks them, so they may respell others. `where` can choose their office",
        ),
    ):
        if len(names := ids[chosen].unique()):
            inputs.audit.warn(
                f"{table[FILE].iloc[0]}: there is no link for {counted(len(names), 'id')} "
                f"({examples(names)}): {why}."
            )
    return table[~(pools | respelt)]


def _united(wkb: "pd.Series[Any]", row: "pd.Series[float]") -> "pd.Series[Any]":
    """One shape for each row, since a precinct in several pieces may have a feature for each."""
    import shapely

    def union(pieces: "pd.Series[Any]") -> bytes:
        return bytes(shapely.union_all(shapely.make_valid(shapely.from_wkb(pieces.to_numpy()))).wkb)

    wkb = wkb.set_axis(row)[row.notna().to_numpy()]
    several = wkb.index.duplicated(keep=False)
    return pd.Series(pd.concat([wkb[~several], wkb[several].groupby(level=0).agg(union)])).rename(int)


def read_crosswalks(inputs: Inputs, sources: Mapping[Any, Source]) -> dict[Any, pd.DataFrame]:
    """Without the rows that `electorate match` only combined, which linking will combine again."""
    crosswalks = {}
    for election, source in sources.items():
        table = inputs.table(source, _CROSSWALK)
        if "method" in table:
            table = table[table["method"] != Method.COMBINED.label]
        table = inputs.audit.exclude(
            table, table[["precinct", "earlier_precinct"]].isna().any(axis=1), "it names only one precinct"
        )
        if len(table):
            crosswalks[election] = table
    return crosswalks


def as_crosswalk(links: Links, earlier: Any, later: Any) -> pd.DataFrame:
    """precinct, earlier_precinct, share, method, earlier_share and unit, for the links of two elections.

    `share` is the part of the precinct that comes from the earlier one, and `earlier_share` the part of the
    earlier one that goes to it. Within a combined unit, both are in proportion to votes.
    """
    table = links.table
    drawn = table["method"].isin([Method.CROSSWALK.label, Method.SHAPES.label])
    old, new = (
        table.loc[(table["election"] == election) & ~drawn, ["unit"]].reset_index(names=end)
        for election, end in ((earlier, "earlier"), (later, "later"))
    )
    sizes = old["unit"].value_counts() * new["unit"].value_counts()
    if sizes.sum() > _MOST_PAIRS:
        raise InputError(
            f"The precincts of {quoted(sizes.idxmax())} have no id, town or district in common, and would "
            f"make {sizes.max():,.0f} pairs. Give a crosswalk or shapes, or ids that begin with their county."
        )
    given = links.overlaps[
        drawn[links.overlaps["later"]].to_numpy() & drawn[links.overlaps["earlier"]].to_numpy()
    ]
    pairs = pd.concat([new.merge(old), given], ignore_index=True)
    # A precinct with no votes still lies somewhere.
    votes = table["votes"].to_numpy() + 1e-9
    weight = pairs["size"].fillna(pd.Series(votes[pairs["earlier"]]))
    share = weight / weight.groupby(pairs["later"]).transform("sum")
    moved = share * votes[pairs["later"]]
    crosswalk = table.loc[pairs["later"], [*ID, "method", "unit"]].assign(
        earlier_precinct=table["precinct"].array.take(pairs["earlier"].to_numpy()),
        share=share.to_numpy(),
        earlier_share=(moved / moved.groupby(pairs["earlier"]).transform("sum")).to_numpy(),
    )
    alone = table[table["method"] == Method.UNLINKED.label]
    gone = alone["election"] == earlier
    alone = alone.assign(
        precinct=alone["precinct"].mask(gone), earlier_precinct=alone["precinct"].where(gone)
    )
    columns = ["precinct", "earlier_precinct", "share", "method", "earlier_share", "unit"]
    if table.duplicated(["election", "precinct"]).any():
        columns += ["state", "county"]
    return pd.concat([crosswalk, alone])[columns].sort_values([*columns[:2], "unit"], ignore_index=True)
