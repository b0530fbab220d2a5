"""A result's tables, in the shapes that its figures and listings share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import percent
from electorate.jobs.ecological.contest import DID_NOT_VOTE
from electorate.kernels.arrays import Floats

# A precinct's totals say little of a group that is a smaller part of all the people.
_LARGE_GROUP = 0.05


def by_size(rows: pd.DataFrame, label: str, size: str) -> list[str]:
    return list(rows.groupby(label, sort=False)[size].sum().sort_values(ascending=False, kind="stable").index)


@dataclass
class FitView:
    """Contests and groups are in order of size.

    Attributes:
        support: That table, with the `probability` of being the group's first choice.
        first: Its row for each group's first choice in each contest.
        large_groups: The two largest, any other that is large, and any that is found polarized.
        level: As a percentage.
    """

    contests: list[str]
    groups: list[str]
    large_groups: list[str]
    support: pd.DataFrame
    first: pd.DataFrame
    transitions: bool
    level: str

    @classmethod
    def of(cls, result: Result) -> "FitView":
        summary, groups = result["summary"], by_size(result["turnout"], "group", "people")
        places = {"contest": pd.Index(summary["contest"]), "group": pd.Index(groups)}
        support = result["support"].merge(result["preferred"])
        support = support.sort_values(
            [*places, "share"],
            key=lambda column: (
                column.map(places[str(column.name)].get_loc) if column.name in places else -column
            ),
        )
        people = result["turnout"].groupby("group")["people"].sum()
        large = {*groups[:2], *people.index[people >= _LARGE_GROUP * people.sum()]}
        if "polarization" in result.tables:
            large |= set(result["polarization"].query("polarized")[["group", "other_group"]].stack())
        return cls(
            by_size(summary, "contest", "votes"),
            groups,
            [group for group in groups if group in large],
            support,
            support.drop_duplicates(["contest", "group"]),
            summary["kind"].iloc[0] == "transitions",
            percent(result.level),
        )

    def first_choices(self, contest: str) -> dict[str, str]:
        """By group."""
        rows = self.first[self.first["contest"] == contest]
        return dict(zip(rows["group"], rows["choice"], strict=True))

    def cells(self, contest: str) -> pd.DataFrame:
        return self.support[self.support["contest"] == contest]


class PrecinctView:
    """A contest's rows of `units`, as arrays of (precincts, groups, choices)."""

    def __init__(self, units: pd.DataFrame, contest: str) -> None:
        rows = units[units["contest"] == contest]
        self.contest = contest
        self.groups, self.choices = (list(rows[label].unique()) for label in ("group", "choice"))
        shape = -1, len(self.groups), len(self.choices)
        self.names = rows["unit"].iloc[:: shape[1] * shape[2]].to_numpy()
        self.votes, self.low, self.high = (
            rows[column].to_numpy().reshape(shape) for column in ("votes", "low", "high")
        )
        self.counted: Floats = self.votes[..., np.array(self.choices, object) != DID_NOT_VOTE].sum(
            axis=(1, 2)
        )

    def place(self, group: str, choice: str) -> tuple[int, int]:
        return self.groups.index(group), self.choices.index(choice)
