"""Each race's totals beside the official results."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import counted
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.returns.doubts import MOST_MISCOUNTED
from electorate.jobs.inputs.returns.names import Likeness, likeness, parse_name
from electorate.jobs.inputs.returns.vocabulary import is_choice

AGREES, LEFT_OUT = "agrees", "rows were left out"
SHORT, OVER = "the source lacks votes", "the source has more votes"
STRANGERS = "the source has other candidates"
_COLUMNS = ["state", "year", "office", "district", "race", "candidate", "votes", "official", "gap", "verdict"]
_MOST_SHOWN = 12


def compared(
    races: pd.DataFrame, runners: pd.DataFrame, official_races: pd.DataFrame, official_runners: pd.DataFrame
) -> pd.DataFrame:
    """A row for each of the two leaders of each official race, in the contests that the returns have.

    `gap` is the returns' votes less the official ones, as a share of both leaders' official votes. `verdict`
    is the race's: a gap is the source's own if it would remain with every doubtful row counted.
    """
    ours, theirs = (dict(list(table.groupby("race"))) for table in (runners, official_runners))
    rows = []
    for number, race, label in _paired(races, official_races):
        leaders = theirs[race.Index].sort_values("rank")
        leaders = leaders[leaders["candidate"].map(is_choice)].head(2)
        # Some states do not count an unopposed candidate's votes, and publish 1 or 0.
        if leaders["votes"].sum() <= 2:
            continue
        found = [_counted(leader, ours.get(number), theirs[race.Index]) for leader in leaders.itertuples()]
        votes, left_out, official = (pd.Series(column) for column in zip(*found, strict=True))
        size = official.sum()
        gap, own = (votes - official) / size, (votes + left_out - official) / size
        verdict = SHORT if own.sum() < 0 else OVER
        if number >= 0 and not any(_likeness(name, ours[number]).any() for name in leaders["candidate"]):
            verdict = STRANGERS
        if min(gap.abs().sum(), own.abs().sum()) <= MOST_MISCOUNTED:
            verdict = AGREES if gap.abs().sum() <= MOST_MISCOUNTED else LEFT_OUT
        for each in zip(leaders["candidate"], votes, official, gap, strict=True):
            rows.append((race.state, race.year, race.office, race.district, label, *each, verdict))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _paired(races: pd.DataFrame, official: pd.DataFrame) -> Iterator[tuple[int, Any, str]]:
    """The returns' race (or −1) for each official one, and its label. A key that either lacks is ignored."""
    keys = [
        key
        for key in ("state", "year", "standard")
        if all(one[key].astype(bool).any() for one in (races, official))
    ]
    contests = dict(list(races.groupby(lambda at: tuple(races.loc[at, keys]))))
    for contest, listed in official.groupby(lambda at: tuple(official.loc[at, keys])):
        if (held := contests.get(contest)) is None:
            continue
        staged = listed["stage"].isin(held["stage"])
        listed = listed[staged] if staged.any() else listed
        for race in listed.itertuples():
            same = held[(held["stage"] == race.stage) | (not staged.any())]
            # A state's only seat is numbered 0 by some and 1 by others.
            sole = len(same) == len(listed) == 1 and {same["district"].iloc[0], race.district} <= {"", "1"}
            same = same[sole | (same["district"] == race.district)]
            yield (same.index[0], race, same["label"].iloc[0]) if len(same) else (-1, race, str(race.label))


def _likeness(name: str, rivals: pd.DataFrame) -> pd.Series:
    return rivals["candidate"].map(
        lambda text: int(likeness(parse_name(text), parse_name(name), ticket=True))
    )


def _counted(leader: Any, rivals: pd.DataFrame | None, listed: pd.DataFrame) -> tuple[float, float, float]:
    """An official leader's votes in the returns, those that were left out, and their official votes."""
    if rivals is None:
        return 0, 0, leader.votes
    grades, same_side = _likeness(leader.candidate, rivals), rivals["side"] == leader.side
    alike = (grades >= Likeness.SURNAME_ONLY) | ((grades > 0) & same_side)
    best = rivals[alike if alike.any() else same_side & bool(leader.side)].nsmallest(1, "rank")
    # MEDSL's House file has some fusion lines as candidates, under their party's name.
    parties = {party.upper().removesuffix(" PARTY") for party in "".join(best["party"]).split("/")}
    lines = listed["candidate"].str.upper().isin(parties) & (listed["party"] == "")
    return best["votes"].sum(), best["left_out"].sum(), leader.votes + listed["votes"][lines].sum()


def report_gaps(audit: Audit, label: str, checks: pd.DataFrame) -> None:
    if checks.empty:
        raise InputError(f"{label}: it has none of the returns' races. Check its office, year and state.")
    races = checks.groupby(["race", "verdict"], sort=False)[["votes", "official"]].sum().reset_index()
    agreeing = races["verdict"] == AGREES
    audit.notes.append(
        f"{label}: {agreeing.sum():,} of {counted(len(races), 'race')} agree to {MOST_MISCOUNTED:.1%}."
    )
    for verdict, missed in races[~agreeing].groupby("verdict"):
        gaps = [
            f"{race} has {votes:,.0f} of {whole:,.0f}"
            for race, _, votes, whole in missed.to_numpy()[:_MOST_SHOWN]
        ]
        audit.doubt(
            f"{label}: the two leaders' votes differ from it in {counted(len(missed), 'race')}, "
            f"since {verdict}: {'; '.join(gaps)}."
        )
