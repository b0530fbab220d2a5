"""One contest, with margins that agree in every unit."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from electorate.jobs.core.crosstabs.assumptions import Kind
from electorate.jobs.core.crosstabs.odds import Margins
from electorate.jobs.core.crosstabs.uncertainty import Mask
from electorate.kernels.arrays import Floats

DID_NOT_VOTE, NEW, DEPARTED = "Did not vote", "New voters", "Departed voters"
# Rounded shares may miss a unit's total by this much, and all units' total by a quarter of it.
_ROUNDING = 0.02


@dataclass(frozen=True)
class Contest:
    """`groups` and `choices` include those that make the margins agree.

    Attributes:
        loyal: (groups, choices), if the plan gives each group's own choice.
        counted: The choices of which a group's support is a share.
        voted: The choices that count toward turnout.
    """

    name: str
    units: pd.Index
    groups: pd.Index
    choices: pd.Index
    margins: Margins
    loyal: Mask | None = None
    counted: Mask = field(init=False)
    voted: Mask = field(init=False)

    def __post_init__(self) -> None:
        names = np.array(self.choices, object)
        object.__setattr__(self, "counted", names != DID_NOT_VOTE)
        object.__setattr__(self, "voted", self.counted & (names != DEPARTED))

    @property
    def same_name(self) -> Mask:
        groups, choices = ([name.casefold() for name in names] for names in (self.groups, self.choices))
        same: Mask = np.equal.outer(np.array(groups, object), np.array(choices, object))
        return same


def beyond_rounding(surplus: Floats, size: Floats, parts: int) -> Mask:
    """Where a `surplus` is more than rounding a sum of that many parts explains."""
    beyond: Mask = surplus > np.maximum(_ROUNDING * size, parts / 2)
    return beyond


def _with(counts: pd.DataFrame, name: str, extra: Floats) -> pd.DataFrame:
    return counts.assign(**{name: counts.get(name, 0) + extra})


def reconciled(people: pd.DataFrame, votes: pd.DataFrame, kind: Kind) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Margins with equal sums. Votes never change.

    People beyond the votes did not vote, or have departed. Between two ballots, votes beyond the people are
    new voters'. Any other gap is closed by scaling the unit's groups, which keeps their shares.
    """
    size, cast = people.to_numpy().sum(axis=1), votes.to_numpy().sum(axis=1)

    def real(surplus: Floats) -> bool:
        lasting = surplus.sum() > _ROUNDING / 4 * size.sum()
        return bool(lasting or beyond_rounding(surplus, size, people.shape[1]).any())

    if real(size - cast):
        votes = _with(votes, DID_NOT_VOTE if kind == "groups" else DEPARTED, (size - cast).clip(min=0))
    if kind == "transitions" and real(cast - size):
        people = _with(people, NEW, (cast - size).clip(min=0))
    counts = people.to_numpy()
    scale = votes.to_numpy().sum(axis=1) / counts.sum(axis=1)
    return pd.DataFrame(counts * scale[:, None], people.index, people.columns), votes


def draw_column(contest: str, group: str, choice: str) -> str:
    return f"share[{contest}, {group}, {choice}]"
