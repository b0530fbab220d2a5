"""A contest's estimate, and the draws that say how sure it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from electorate.jobs.core.crosstabs.assumptions import Assumptions, Kind
from electorate.jobs.core.crosstabs.odds import Odds, estimate_odds, neutral_prior, unit_tables
from electorate.jobs.core.crosstabs.uncertainty import Mask, share_bounds, shares_of
from electorate.jobs.ecological.contest import DEPARTED, NEW, Contest
from electorate.jobs.ecological.transitions import loyal_pairs, transition_odds
from electorate.kernels.arrays import Floats

# Any error in the counts passes for dispersion, so it never weighs more than this many units.
_MOST_UNITS = 200


@dataclass(frozen=True)
class Estimate:
    """`tables` is (units, groups, choices). `loyal` marks each group's own choice, in transitions."""

    contest: Contest
    odds: Odds
    tables: Floats
    loyal: Mask

    @cached_property
    def table(self) -> Floats:
        return np.asarray(self.tables.sum(axis=0))

    @cached_property
    def shares(self) -> Floats:
        return shares_of(self.table, self.contest.counted).clip(*self.bounds)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return share_bounds(self.contest.margins, self.contest.counted)

    def drawn_shares(self, draws: Floats) -> Floats:
        """Of summed tables (draws, groups, choices), whose fit to the margins stopped a little short."""
        return shares_of(draws, self.contest.counted).clip(*self.bounds)

    def intervals(self, drawn: Floats, tails: tuple[float, float]) -> dict[str, Floats]:
        """Of the shares, widened to whole votes, so that a small cell may be empty."""
        voters = self.table[:, self.contest.counted].sum(axis=1, keepdims=True)
        low, high = (voters * end for end in interval_about(self.shares, drawn, tails).values())
        ends = {"low": np.floor(low), "high": np.ceil(high)}
        return {name: (votes / voters).clip(*self.bounds) for name, votes in ends.items()}


def estimate(contest: Contest, kind: Kind, assumed: Assumptions) -> Estimate:
    margins = contest.margins
    if kind == "groups":
        loyal = np.zeros_like(margins.possible)
        odds = estimate_odds(margins, neutral_prior(margins, assumed), assumed)
    else:
        eligible = np.outer(contest.groups != NEW, contest.choices != DEPARTED) & margins.possible
        loyal = loyal_pairs(margins, contest.same_name, eligible) if contest.loyal is None else contest.loyal
        # Dispersion shows how split a group is only where the same people cast both ballots.
        same_voters = NEW not in contest.groups and DEPARTED not in contest.choices
        weight = same_voters * assumed.dispersion_weight * min(1, _MOST_UNITS / len(contest.units))
        odds = transition_odds(margins, loyal, assumed.model_copy(update={"dispersion_weight": weight}))
    return Estimate(contest, odds, unit_tables(odds.log_odds, margins), loyal)


def interval_about(value: Floats, draws: Floats, tails: tuple[float, float]) -> dict[str, Floats]:
    """`low` and `high`, which hold the estimate even where all the draws lie to one side of it."""
    # Sorting is three times as quick as np.quantile, and gaps need thousands of intervals.
    beyond = round(tails[0] * (len(draws) - 1))
    low, high = np.sort(draws, axis=0)[[beyond, -1 - beyond]]
    return {"low": np.minimum(low, value), "high": np.maximum(high, value)}
