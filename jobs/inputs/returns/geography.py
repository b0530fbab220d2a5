"""Which districts each precinct lies in, by a crosswalk table or by boundaries."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.inputs.cells import Mask
from electorate.jobs.inputs.columns import FILE, IMPLAUSIBLE, ROW, Column
from electorate.jobs.inputs.crosswalk import DISTRICT, join_crosswalk
from electorate.jobs.inputs.ids import spelt_like
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.headers import COUNTY, PRECINCT
from electorate.jobs.inputs.returns.places import Places, join_key
from electorate.jobs.inputs.returns.recipe import ReturnsSource
from electorate.jobs.inputs.returns.vocabulary import district_of
from electorate.jobs.inputs.shapes import read_features, require_geopandas
from electorate.jobs.inputs.source import Source

# Boundaries are drawn to different scales, so a smaller overlap than this is taken for a drawing error.
_SLIVER = 0.1
_IDS = (replace(PRECINCT, blanks=False), COUNTY)
SHARE = Column(
    "share", "number", required=False, aliases=("weight", "afact"), minimum=0, largest=IMPLAUSIBLE, share=True
)
_POINT = (
    Column("longitude", "number", aliases=("lon", "lng", "long", "x"), blanks=True),
    Column("latitude", "number", aliases=("lat", "y"), blanks=True),
)
# The Census Bureau's names, such as CD116FP.
_CENSUS = ("sldust", "sldlst", *(f"cd{congress}fp" for congress in range(125, 102, -1)))


def read_map(
    inputs: Inputs, source: Source, locations: Source | None, ids: Sequence[Column] = _IDS
) -> pd.DataFrame:
    """precinct, district, [county, share]: from boundaries and `locations`, or else from a crosswalk."""
    if locations is not None:
        return overlay(inputs, source, locations)
    return inputs.table(source, [*ids, DISTRICT, SHARE]).rename(columns={ids[0].name: "precinct"})


def read_district_map(inputs: Inputs, source: ReturnsSource) -> pd.DataFrame | None:
    """The map that the returns' own keys name, if any."""
    if source.boundaries is not None:
        return read_map(inputs, source.boundaries, source.locations or as_locations(source))
    return None if source.districts is None else read_map(inputs, source.districts, None)


def locate(inputs: Inputs, source: Source, table: pd.DataFrame, places: Places, needed: Mask) -> pd.DataFrame:
    """`place`, `district` and `share` for the `needed` places. A split's shares are NaN if none are given."""
    label = str(table[FILE].iloc[0])
    ours, theirs = _common_ids(places, table)
    district = table["district"].fillna("").map(district_of)
    table = table.assign(precinct=spelt_like(theirs, ours), district=district.mask(district == ""))
    fate = "Their votes count in no district."
    found = join_crosswalk(inputs, label, ours[needed], table, fate, source, shown=places.full_ids[needed])
    return found.rename(columns={"row": "place"}).sort_values(["place", "district"], ignore_index=True)


def _common_ids(places: Places, table: pd.DataFrame) -> tuple["pd.Series[str]", "pd.Series[str]"]:
    """The two sides' ids in the form in which most of them agree. Each of ours stays unique."""
    theirs = [join_key(table["precinct"])]
    if "county" in table:
        theirs.insert(0, join_key(table["county"].fillna("") + ":" + table["precinct"]))
        # A name that two counties use is no id.
        theirs[1] = theirs[1].mask(theirs[0].groupby(theirs[1]).transform("nunique") > 1, theirs[0])
    whole = join_key(places.full_ids)
    shorter = (join_key(places.joined(*columns)) for columns in (("county", "precinct"), ("precinct",)))
    ours = [whole, *(ids.mask(ids.duplicated(keep=False), whole) for ids in shorter)]
    pairs = [(one, other) for one in ours for other in theirs]
    if "county" in table and not ours[1].equals(join_key(places.joined("precinct"))):
        # Both name counties: precinct 1 of one county is not precinct 1 of another.
        pairs = [(one, other) for one, other in pairs if one is not ours[2]]
    return max(pairs, key=lambda pair: int(pair[0].isin(pair[1]).sum()))


def overlay(inputs: Inputs, boundaries: Source, locations: Source) -> pd.DataFrame:
    """Each precinct with the districts that it meets, and the share of its area in each."""
    require_geopandas()
    import shapely

    districts = read_features(inputs, boundaries, [replace(DISTRICT, aliases=(*DISTRICT.aliases, *_CENSUS))])
    areas = shapely.make_valid(shapely.from_wkb(districts["geometry"]))
    precincts, shapes = _locations(inputs, locations)
    shapely.prepare(areas)
    area_at, shape_at = shapely.STRtree(shapes).query(areas, predicate="intersects")
    size = shapely.area(shapes)[shape_at]
    overlap = np.where(size > 0, size, 1.0)
    # Cutting shapes is slow, and only those that meet several districts need it.
    cut = (np.bincount(shape_at)[shape_at] > 1) & (size > 0)
    overlap[cut] = shapely.area(shapely.intersection(shapes[shape_at[cut]], areas[area_at[cut]]))
    met = precincts.iloc[shape_at].assign(district=districts["district"].to_numpy()[area_at], share=overlap)
    ids = [name for name in ("county", "precinct") if name in met]
    met = met.groupby([FILE, *ids, "district"], as_index=False, dropna=False)[["share"]].sum()
    shares = met.groupby(ids, dropna=False)["share"]
    met = met[(met["share"] >= _SLIVER * shares.transform("sum")) | (met["share"] == shares.transform("max"))]
    if met.empty:
        reject(
            precincts, f"no precinct lies inside {districts[FILE].iloc[0]}. Check the coordinates of both."
        )
    met[FILE] = f"{precincts[FILE].iloc[0]} inside {districts[FILE].iloc[0]}"
    return pd.DataFrame(met)


def as_locations(source: ReturnsSource) -> Source:
    """Returns that have each precinct's longitude and latitude."""
    names = {column.name for column in (*_IDS, *_POINT)}
    keys = {key: getattr(source, key) for key in Source.model_fields}
    for key in ("columns", "constants"):
        keys[key] = {name: value for name, value in keys[key].items() if name in names}
    return Source(**keys)


def _locations(inputs: Inputs, source: Source) -> tuple[pd.DataFrame, Any]:
    import shapely

    if holds_shapes(source.path):
        table = read_features(inputs, source, _IDS)
        return table, shapely.make_valid(shapely.from_wkb(table["geometry"]))
    table = inputs.table(source, [PRECINCT, COUNTY, *_POINT]).dropna(
        subset=["precinct", "longitude", "latitude"]
    )
    table = table.drop_duplicates([name for name in table.columns if name not in (FILE, ROW)])
    if (wrong := (table["longitude"].abs() > 360) | (table["latitude"].abs() > 90)).any():
        reject(table[wrong], "this is no longitude and latitude. Give degrees, or give a file of shapes.")
    return table, shapely.points(table["longitude"], table["latitude"])


def holds_shapes(path: "str | Sequence[str] | pd.DataFrame") -> bool:
    if isinstance(path, pd.DataFrame):
        return "geometry" in path or hasattr(path, "crs")
    first = path if isinstance(path, str) else path[0]
    return bool(re.search(r"\.(shp|(geo)?json|gpkg|(?<!csv\.)zip)(\.gz)?($|\?)", first, re.I))
