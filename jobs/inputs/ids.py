"""The ids of places, and matching them between files that write them differently."""

import pandas as pd


def unpadded(ids: pd.Series) -> pd.Series:
    return ids.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def padded(ids: pd.Series) -> pd.Series:
    """A key by which district 2 sorts before district 10."""
    return ids.str.replace(r"\d+", lambda number: number[0].zfill(20), regex=True)


def loosely(ids: pd.Series) -> pd.Series:
    """Ids without the case, zero padding and separators on which spreadsheets and agencies disagree."""
    return unpadded(ids).str.lower().str.replace(r"[-_ /|:]+", " ", regex=True)


def _unmatched(ids: pd.Series, others: pd.Series) -> pd.DataFrame:
    alone = pd.Index(ids).difference(pd.Index(others), sort=False).to_series()
    return pd.DataFrame({"id": alone, "loose": loosely(alone)}).drop_duplicates("loose", keep=False)


def respelt(ids: pd.Series, known: pd.Series) -> pd.Series:
    """`ids` as `known` spells them, where a loose match is the only one on both sides."""
    pairs = _unmatched(ids, known).merge(_unmatched(known, ids), on="loose", suffixes=("", "_known"))
    spelling = pairs.set_index("id")["id_known"]
    return ids.map(spelling).fillna(ids).astype(ids.dtype) if len(spelling) else ids


def district_key(districts: "pd.Series[str]") -> "pd.Series[str]":
    """Districts for joining two files, where "07" and "7" are the same."""
    return districts.str.replace(r"^0+(?=\d)", "", regex=True).str.casefold()
