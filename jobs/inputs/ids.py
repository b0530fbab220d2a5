"""The ids of places, and matching them between files that write them differently."""

import pandas as pd


def unpadded(ids: pd.Series) -> pd.Series:
    """Without the zeros that lead any number in them."""
    return ids.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def padded(ids: pd.Series) -> pd.Series:
    """A key by which district 2 sorts before district 10."""
    return ids.str.replace(r"\d+", lambda number: number[0].zfill(20), regex=True)


def id_key(ids: pd.Series) -> pd.Series:
    """Ids without the case, zero padding and separators on which spreadsheets and agencies disagree."""
    return unpadded(ids).str.lower().str.replace(r"[-_ /|:]+", " ", regex=True)


def district_key(districts: pd.Series) -> pd.Series:
    """Districts for joining two files, where "07" and "7" are the same."""
    return unpadded(districts).str.casefold()


def _unmatched(ids: pd.Series, others: pd.Series | pd.Index) -> pd.DataFrame:
    alone = pd.Index(ids).difference(pd.Index(others), sort=False).to_series()
    return pd.DataFrame({"id": alone, "key": id_key(alone)}).drop_duplicates("key", keep=False)


def spelt_like(ids: pd.Series, known: pd.Series | pd.Index) -> pd.Series:
    """`ids` as `known` spells them, where a match of `id_key` is the only one on both sides."""
    pairs = _unmatched(ids, known).merge(_unmatched(pd.Series(known), ids), on="key", suffixes=("", "_known"))
    spelling = pairs.set_index("id")["id_known"]
    return ids.map(spelling).fillna(ids).astype(ids.dtype) if len(spelling) else ids
