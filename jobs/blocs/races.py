"""Who ran in which race, worked out from the returns' text columns."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from electorate.jobs.inputs.returns.house import is_true
from electorate.jobs.inputs.returns.ledger import combinations
from electorate.jobs.inputs.returns.names import parse_name
from electorate.jobs.inputs.returns.vocabulary import (
    NOT_A_PLACE,
    TOTAL,
    district_of,
    is_pseudo_candidate,
    office_of,
    party_of,
)
from electorate.kernels.arrays import Integers

PRIMARY = r"prim|caucus|^pri?$"
CANDIDATE = ["year", "election", "office", "district", "party", "candidate"]
LINE = [*CANDIDATE, "mode"]


def folded(texts: pd.Series) -> pd.Series:
    """The form in which names are compared: capitals, spacing and full stops make no difference."""
    plain = texts.astype("str").str.normalize("NFKC").str.lower()
    return plain.str.replace(r"\.(\D|$)", r"\1", regex=True).str.replace(r"\s+", " ", regex=True).str.strip()


def _office_key(texts: pd.Series) -> pd.Series:
    standard = [" ".join(office) if office.known else None for office in map(office_of, texts)]
    return pd.Series(standard, dtype="str").fillna(folded(texts))


def _party_key(texts: pd.Series) -> pd.Series:
    return pd.Series([party_of(text) or None for text in texts], dtype="str").fillna(folded(texts))


def spelt_one_way(
    texts: pd.Series, key: Callable[[pd.Series], pd.Series] = folded
) -> tuple[Integers, pd.Series]:
    """Each row's index among the distinct names, and their commonest spellings, in order. Blanks are one."""
    codes, found = pd.factorize(texts, use_na_sentinel=False)
    spellings = pd.Series(found.astype("str")).fillna("")
    merged = pd.factorize(key(spellings), sort=True)[0]
    ranked = pd.DataFrame({"name": merged, "rarity": -np.bincount(codes), "spelling": spellings})
    commonest = ranked.sort_values(["name", "rarity", "spelling"]).drop_duplicates("name")
    return merged[codes], commonest["spelling"].reset_index(drop=True)


def precinct_ids(rows: pd.DataFrame) -> tuple[Integers, pd.Series]:
    """Each row's precinct, and the ids. They begin with the county if two counties use the same name."""
    precinct, names = spelt_one_way(rows["precinct"])
    if "county" in rows:
        county, counties = spelt_one_way(rows["county"])
        place, first = combinations(county, precinct)
        real = ~is_total(names).to_numpy()[precinct[first]] & (counties != "").to_numpy()[county[first]]
        if pd.Series(precinct[first][real]).duplicated().any():
            joined = counties.array.take(county[first]) + ":" + names.array.take(precinct[first])
            order, ids = spelt_one_way(pd.Series(joined))
            return order[place], ids
    return precinct, names


def is_total(texts: pd.Series) -> pd.Series:
    """Whether each precinct or mode stands for others taken together."""
    parts = folded(texts).str.split(":").explode()
    return (parts.str.count(f"{TOTAL}|{NOT_A_PLACE}") > 0).groupby(level=0).any()


def ballot_lines(
    rows: pd.DataFrame, precinct: Integers, party_primaries: bool
) -> tuple[Integers, pd.DataFrame]:
    """Each row's line, and the lines: a candidate on one party's ticket, by one mode of voting.

    Lines have a `race` and a `runner` index. A runner's lines are added up, across modes and, outside a
    party's primary, across the parties that nominated them.
    """
    loosely = {"office": _office_key, "party": _party_key}
    spelt = {name: spelt_one_way(rows[name], loosely.get(name, folded)) for name in LINE[1:] if name in rows}
    if "special" in rows:
        office, offices = spelt["office"]
        flag, flags = spelt_one_way(rows["special"])
        special = is_true(flags).to_numpy()[flag]
        spelt["office"] = office + len(offices) * special, pd.concat([offices, offices + " (special)"])
    year = np.asarray(rows["year"], np.int64)
    line, first = combinations(year, *(codes for codes, _ in spelt.values()))
    texts = {name: names.array.take(codes[first]) for name, (codes, names) in spelt.items()}
    lines = pd.DataFrame({"year": year[first], "district": "", "party": "", "mode": "", **texts}).sort_values(
        LINE
    )
    line, lines = np.argsort(lines.index)[line], lines.reset_index(drop=True)
    lines["district"] = lines["district"].map(district_of)
    partisan = folded(lines["election"]).str.contains(PRIMARY) & party_primaries
    keys = [lines[name] for name in CANDIDATE[:4]] + [lines["party"].where(partisan, "")]
    lines["race"] = lines.groupby(keys, sort=False).ngroup()
    lines["candidate"] = _one_name_each(lines, line, precinct)
    lines["runner"] = lines.groupby(["race", "candidate"]).ngroup()
    return line, lines


def _one_name_each(lines: pd.DataFrame, line: Integers, precinct: Integers) -> pd.Series:
    """Counties write a name their own way, as in "Doe, Jane" and "Jane Doe (Dem)".

    Spellings of the same words are one candidate, unless they meet on some precinct's ballot.
    """
    spelling = lines["candidate"]
    words = [" ".join((*name.words, name.generation)) for name in map(parse_name, spelling)]
    person = lines.assign(words=words).groupby(["race", "words"]).ngroup()
    varied = (spelling.groupby(person).transform("nunique") > 1).to_numpy()[line]
    seen = pd.DataFrame({"person": person, "spelling": spelling}).iloc[line[varied]]
    seen = seen.assign(precinct=precinct[varied]).drop_duplicates()
    rivals = seen["person"][seen.duplicated(["person", "precinct"])]
    return spelling.where(person.isin(rivals), spelling.groupby(person).transform("min"))


def is_choice(name: str) -> bool:
    """Whether a line is a candidate, a numbered one included, or a side of a ballot question."""
    return bool(re.fullmatch(r"no|(candidate ?)?\d+", name, re.I)) or not is_pseudo_candidate(name)


def runners(lines: pd.DataFrame) -> pd.DataFrame:
    """One row for each `runner`, in order, with the parties of all their lines."""
    tickets = lines.drop_duplicates(["runner", "party"])
    parties = (tickets["party"] + "/").groupby(tickets["runner"]).sum().str.strip("/")
    return lines.drop_duplicates("runner").set_index("runner").sort_index().assign(party=parties)
