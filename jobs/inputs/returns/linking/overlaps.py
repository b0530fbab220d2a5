"""Which earlier precincts a later one overlaps, by a crosswalk or by their shapes."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.ids import spelt_like
from electorate.jobs.inputs.shapes import require_geopandas

# An overlap that is less than this of both precincts is taken for a drawing error.
_SLIVER = 0.1


def rows_named(given: "pd.Series[str]", rows: pd.DataFrame) -> "pd.Series[float]":
    """The label in `rows` of each given id, which may lack its county if no two counties share it."""
    found = pd.Series(np.nan, given.index)
    bare = rows["precinct"].str.replace(r"^[^:]*:", "", regex=True)
    for ids in (rows["precinct"], rows.get("county", "") + ":" + bare, bare):
        ids = ids.drop_duplicates(keep=False)
        found = found.fillna(spelt_like(given, ids).map(pd.Series(ids.index, ids)))
    return found


def crosswalk_overlaps(crosswalk: pd.DataFrame, earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """`earlier` and `later`, which are labels of rows, and `size`, which is NaN if there are no shares."""
    found = {}
    for side, column, rows in (("earlier", "earlier_precinct", earlier), ("later", "precinct", later)):
        found[side] = rows_named(crosswalk[column], rows)
        if found[side].isna().all():
            label = crosswalk[FILE].iloc[0] if FILE in crosswalk else "The crosswalk"
            raise InputError(
                f"{label}: no {column}, such as {examples(crosswalk[column])}, is in the {side} election, "
                f"whose ids are {examples(rows['precinct'])}. Use the same ids in both."
            )
    pairs = pd.DataFrame(found).assign(size=crosswalk.get("share", np.nan)).dropna(subset=list(found))
    pairs = pairs.astype(dict.fromkeys(found, int)).groupby(list(found), as_index=False).sum(min_count=1)
    pairs = pairs[pairs["size"] != 0]
    votes = later["votes"].fillna(1).clip(lower=1).loc[pairs["later"]].to_numpy()
    return pairs.assign(size=votes * pairs["size"] / pairs.groupby("later")["size"].transform("sum"))


def shape_overlaps(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """The same from `geometry`, taking a precinct's voters to be spread evenly over it."""
    require_geopandas()
    import shapely

    old, new = (rows["geometry"].dropna() for rows in (earlier, later))
    old_shapes, new_shapes = (shapely.make_valid(shapely.from_wkb(wkb.to_numpy())) for wkb in (old, new))
    new_at, old_at = shapely.STRtree(old_shapes).query(new_shapes, predicate="intersects")
    area = shapely.area(shapely.intersection(old_shapes[old_at], new_shapes[new_at]))
    met = area > 0
    old_at, new_at, area = old_at[met], new_at[met], area[met]
    votes = later["votes"].fillna(1).clip(lower=1).loc[new.index[new_at]].to_numpy()
    size = votes * area / shapely.area(new_shapes)[new_at]
    real = area >= _SLIVER * np.minimum(shapely.area(old_shapes)[old_at], shapely.area(new_shapes)[new_at])
    return pd.DataFrame(
        {"earlier": old.index[old_at[real]], "later": new.index[new_at[real]], "size": size[real]}
    )


def without_slivers(pairs: pd.DataFrame) -> pd.DataFrame:
    """Slivers would chain a whole county into one unit. Each precinct keeps its largest overlap."""
    sliver = pd.Series(True, pairs.index)
    for side in ("earlier", "later"):
        sizes = pairs.groupby(side)["size"]
        sliver &= (pairs["size"] < _SLIVER * sizes.transform("sum")) & (
            pairs["size"] < sizes.transform("max")
        )
    return pairs[~sliver]
