"""What the returns leave in doubt, and whether it is enough to refuse a race."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.jobs.core.wording import counted, examples
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import at_row, reject_all
from electorate.jobs.inputs.returns.ledger import sums
from electorate.jobs.inputs.source import Source, Waiver

# The shares of its two leaders' votes that a race may lose, and that it may perhaps count twice.
MOST_LOST, MOST_MISCOUNTED = 0.02, 0.005
# The share of all votes that may lie in lesser races which are refused.
_MOST_REFUSED = 0.1
_MOST_SHOWN = 5


@dataclass(frozen=True)
class Doubt:
    """One kind of trouble, wherever it occurs.

    Attributes:
        cells, lines, stakes: For each occurrence its cell, its line in the ledger, and the votes at stake.
        explain: Gives the problem of a line, and its remedy.
        tolerance: The share of a race that may be at stake. At 0, any occurrence refuses the race.
        waiver: What the source may `accept`, to let it pass.
    """

    cells: Positions
    lines: Positions
    stakes: NDArray[np.float64]
    explain: Callable[[int], tuple[str, str]]
    tolerance: float = MOST_LOST
    waiver: Waiver | None = None


def saying(problem: str, remedy: str) -> Callable[[int], tuple[str, str]]:
    """The explanation of a doubt that is the same for every line."""
    return lambda _: (problem, remedy)


class Doubts:
    """A small doubt gives a warning. A large one refuses its race and, for a main race, the file."""

    def __init__(self, audit: Audit, source: Source, lines: pd.DataFrame) -> None:
        self._audit, self._source, self._lines = audit, source, lines
        self._doubts: list[Doubt] = []

    def add(self, doubt: Doubt) -> None:
        if len(doubt.cells):
            self._doubts.append(doubt)

    def warn(self, lines: Positions, problem: str) -> None:
        if len(lines):
            self._audit.warn(self._about(lines, problem))

    def _about(self, lines: Positions, problem: str) -> str:
        first = int(lines.min())
        return at_row(self._lines[FILE].iloc[first], self._lines[ROW].iloc[first], problem, len(lines))

    def refused(self, race: Positions, leads: Mask, races: pd.DataFrame) -> Mask:
        """The races that cannot be used, given each cell's `race` and whether its candidate `leads`.

        Args:
            races: Each one's `label`, `main`, `contested`, and `size`, which is its two leaders' votes.
        """
        size = races["size"].to_numpy()
        limit = np.where(races["contested"], size, np.inf)
        stakes = [sums(race[one.cells], one.stakes * leads[one.cells], len(size)) for one in self._doubts]
        weights = [self._weight(one, stake, race) for one, stake in zip(self._doubts, stakes, strict=True)]
        weight = sum(weights, np.zeros(len(size)))
        refused = (weight > limit) | np.isinf(weight)
        fatal = refused & (races["main"].to_numpy() | (size[refused].sum() >= _MOST_REFUSED * size.sum()))
        problems = []
        for doubt, stake, own in zip(self._doubts, stakes, weights, strict=True):
            blamed = refused & (own > 0)
            worst = np.argsort(-stake / size.clip(min=1), kind="stable")
            for at in worst[(fatal & blamed)[worst]][:_MOST_SHOWN]:
                problems.append(self._fault(doubt, race[doubt.cells] == at, stake[at], races.iloc[at]))
            if len(left_out := worst[blamed[worst]]):
                fault = self._fault(
                    doubt, race[doubt.cells] == left_out[0], stake[left_out[0]], races.iloc[left_out[0]]
                )
                labels = examples(races["label"].iloc[left_out])
                self._audit.warn(f"Left out {counted(len(left_out), 'race')} ({labels}). {fault}")
            if len(lines := doubt.lines[~refused[race[doubt.cells]] & leads[doubt.cells]]):
                problem, _ = doubt.explain(int(lines.min()))
                self.warn(
                    lines,
                    f"{problem} In all, that concerns {stake[~refused].sum():,.0f} of the leaders' votes.",
                )
        reject_all(problems)
        return np.asarray(refused)

    def _weight(self, doubt: Doubt, stake: NDArray[np.float64], race: Positions) -> NDArray[np.float64]:
        """The least size of each race that could bear the doubt."""
        if doubt.waiver in self._source.accept:
            return np.zeros(len(stake))
        if doubt.tolerance:
            return stake / doubt.tolerance
        return np.where(np.bincount(race[doubt.cells], minlength=len(stake)) > 0, np.inf, 0)

    def _fault(self, doubt: Doubt, chosen: Mask, stake: float, race: pd.Series) -> str:
        lines = doubt.lines[chosen]
        problem, remedy = doubt.explain(int(lines.min()))
        if doubt.tolerance:
            share = stake / max(race["size"], 1)
            problem += f" That concerns {share:.1%} of the two leaders' votes in {race['label']}."
        if doubt.waiver:
            remedy += f' To go on regardless, set accept = ["{doubt.waiver}"] on that input.'
        return f"{self._about(lines, problem)} {remedy}"
