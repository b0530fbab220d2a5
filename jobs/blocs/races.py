"""Who ran in which race, worked out from the returns' text columns."""

import re

import numpy as np
import pandas as pd

from electorate.jobs.blocs.cells import Indices
from electorate.jobs.inputs.returns.names import parse_name
from electorate.jobs.inputs.returns.vocabulary import is_pseudo_candidate

PRIMARY = r"prim|caucus|^pri?$"
CANDIDATE = ["year", "election", "office", "district", "party", "candidate"]


def folded(texts: pd.Series) -> pd.Series:
    """The form in which names are compared: capitals and spacing make no difference."""
    return texts.astype("str").str.lower().str.replace(r"\s+", " ", regex=True).str.strip()


def spelt_one_way(texts: pd.Series) -> tuple[Indices, pd.Series]:
    """Each row's index among the distinct names, and those names in order. A blank is the empty name."""
    codes, found = pd.factorize(texts, use_na_sentinel=False)
    spellings = pd.Series(found.astype("str")).fillna("")
    merged = pd.factorize(folded(spellings), sort=True)[0]
    return merged[codes], spellings.groupby(merged).min()


def ballot_lines(
    rows: pd.DataFrame, precinct: Indices, party_primaries: bool
) -> tuple[Indices, pd.DataFrame]:
    """Each row's line, and the lines: a candidate on one party's ticket, with `race` and `runner` indices.

    Outside a party's primary, the lines of a candidate whom several parties nominate share a `runner`.
    """
    spelt = {name: spelt_one_way(rows[name]) for name in CANDIDATE[1:]}
    coded = pd.DataFrame({"year": rows["year"].to_numpy(np.int64)} | {name: spelt[name][0] for name in spelt})
    groups = coded.groupby(CANDIDATE)
    lines = groups.size().index.to_frame(index=False)
    for name, (_, names) in spelt.items():
        lines[name] = names.array.take(lines[name].to_numpy())
    partisan = folded(lines["election"]).str.contains(PRIMARY) & party_primaries
    keys = [lines[name] for name in CANDIDATE[:4]] + [lines["party"].where(partisan, "")]
    lines["race"] = lines.groupby(keys, sort=False).ngroup()
    line = np.asarray(groups.ngroup(), np.int64)
    lines["candidate"] = _one_name_each(lines, line, precinct)
    lines["runner"] = lines.groupby(["race", "candidate"]).ngroup()
    return line, lines


def _one_name_each(lines: pd.DataFrame, line: Indices, precinct: Indices) -> pd.Series:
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
