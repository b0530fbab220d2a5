"""House returns in MEDSL's layout, which has a row for each candidate on each party's line."""

import pandas as pd

from electorate.jobs.inputs.cells import TRUE_TEXT
from electorate.jobs.inputs.columns import Column
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.vocabulary import party_of, words_of
from electorate.jobs.inputs.source import Source

_FLAGS = ("special", "runoff", "writein", "fusion_ticket")
_COLUMNS = (
    Column("candidate", blanks=True),
    Column("party", blanks=True),
    # MEDSL gives −1, 0 or 1 votes to an unopposed candidate whose votes were never counted.
    Column("candidatevotes", "number", minimum=-1),
    *(Column(name, required=False, blanks=True) for name in ("stage", *_FLAGS)),
)
_NOT_VOTES = r"(BLANK|VOID|OVER|UNDER|EXHAUSTED|SPOILED) ?(VOTE|BALLOT)?S?(/.*)?"


def is_true(flags: pd.Series) -> pd.Series:
    """MEDSL's flags, as the file or a spreadsheet writes them. An empty one is false."""
    return flags.str.lower().isin(TRUE_TEXT)


def read_lines(inputs: Inputs, source: Source, *keys: Column) -> pd.DataFrame:
    """The rows, with the `keys` that tell contests apart, every flag, and three more columns.

    `primary` is a flag too, `major_party` is the line's party if it is one of the two, and `person` is the
    same on all of a candidate's fusion lines.
    """
    lines = inputs.table(source, [*keys, *_COLUMNS])
    for name in ("candidate", "party", "stage", *_FLAGS):
        lines[name] = lines[name].fillna("").str.upper() if name in lines else ""
    lines = lines.assign(**{flag: is_true(lines[flag]) for flag in _FLAGS})
    unnamed = lines["candidate"] == ""
    if unnamed.all():
        reject(
            lines.head(1),
            "candidate is empty in every row. Give the names, which join a nominee's party lines and tell "
            "blank ballots from votes.",
        )
    if (orphaned := unnamed & lines["fusion_ticket"]).any():
        reject(lines[orphaned], "this fusion line has no candidate. Name the nominee whose votes these are.")
    return lines.assign(
        primary=lines["stage"].str.startswith("PRI"),
        major_party=lines["party"].map(party_of),
        person=_plain(lines["candidate"].mask(unnamed, lines["party"])),
    )


def _plain(texts: pd.Series) -> pd.Series:
    return texts.map({text: " ".join(words_of(text)).upper() for text in texts.unique()})


def votes_cast(inputs: Inputs, lines: pd.DataFrame, contest: list[str]) -> pd.DataFrame:
    """The lines of each `contest` without blank ballots, and without rows that the file lists twice."""
    lines = inputs.audit.exclude(
        lines, lines["candidate"].str.fullmatch(_NOT_VOTES), "blank or spoilt ballots"
    )
    on_ballot = (lines["party"] != "") & (lines["candidate"] != "") & ~lines["writein"]
    repeated = on_ballot & lines.duplicated([*contest, "person", "party", "candidatevotes"])
    return inputs.audit.exclude(lines, repeated, "repeats an earlier row")
