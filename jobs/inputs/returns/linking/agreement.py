"""Whether two elections' places agree in size and share, as one place does with itself.

Sizes are compared as logarithms, and shares as arcsines of their square roots, whose sampling variance does
not depend on the share. A true link's gap in each is Student-t, with a scale that the links themselves give.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from electorate.jobs.inputs.cells import Mask
from electorate.kernels.arrays import Floats, Integers

# Scales of a true link's gaps in size and share: the least that is believed, and the usual at most.
_LEAST_SCALE, _USUAL_SCALE = np.array([[0.06], [0.015]]), np.array([[0.15], [0.04]])
# Sampling variance times votes: half of what it would be if each election had new voters.
_SAMPLING = np.array([[0.5], [0.125]])
_DEGREES = 4
_FEWEST_LINKS, _FEWEST_TO_STRETCH = 5, 30
_SWAPPED = -0.5
# Gaps, in units of a true link's: one that hints at a moved boundary, a large one, and one past belief.
SUSPECT, LARGE, WILD = 2.5, 3.5, 6.0


def _sums(group: Integers, values: Floats | Mask, count: int) -> Floats:
    """By group, without the rows whose group is −1."""
    return np.bincount(group + 1, values, count + 1).astype(float)[1:]


def _medians(group: Integers, values: Floats, count: int, fewest: float) -> Floats:
    """NaN for a group with too few values."""
    by_group = pd.Series(values).groupby(group)
    medians = by_group.median().where(by_group.count() >= fewest).reindex(range(count))
    return np.asarray(medians, float)


def _typical(values: Floats, otherwise: float = 0.0) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else otherwise


def _centred(values: Floats, family: Integers) -> Floats:
    """Each row of `values` less its families' means."""
    return np.asarray(values - pd.DataFrame(values.T).groupby(family).transform("mean").to_numpy().T)


@dataclass(frozen=True)
class Totals:
    """`rows` and `votes` are (election, groups), and `values` is (election, size or share, groups)."""

    rows: Floats
    votes: Floats
    values: Floats

    @property
    def two_sided(self) -> Mask:
        return np.asarray((self.rows > 0).all(axis=0))

    @property
    def gaps(self) -> Floats:
        return np.asarray(self.values[1] - self.values[0])

    @property
    def surplus(self) -> Floats:
        return np.asarray(self.votes[1] - self.votes[0])

    @property
    def sampling_variance(self) -> Floats:
        return np.asarray(_SAMPLING * (1 / (self.votes + 1)).sum(axis=0))


class Agreement:
    """Compares groups of rows, once the earlier ones are moved by their area's change in turnout and share.

    Attributes:
        votes, angle: Each row's size and share, as they would be at the later election.
        calibrated: Whether the links show how well a true one agrees, which is otherwise assumed.
    """

    def __init__(self, rows: pd.DataFrame, link: Integers, town: Integers) -> None:
        """`link` numbers the proposed links, of which most should be true, and `town` each row's town."""
        self._later, county = rows["later"].to_numpy(), rows["county"].to_numpy()
        self.votes = rows["votes"].to_numpy(float)
        self.angle = np.arcsin(np.sqrt(rows["left_share"].to_numpy(float)))
        self.angle = np.where(self._later, self.angle, self._stretched(self.totals(link)))
        member = np.flatnonzero(link >= 0)[np.unique(link[link >= 0], return_index=True)[1]]
        for area in (np.zeros_like(county), county, town):
            size, share = self._drift(self.totals(link), area[member], self.totals(area), area is town)[
                :, area
            ]
            self.votes = np.where(self._later, self.votes, self.votes * np.exp(size))
            self.angle = np.where(self._later, self.angle, self.angle + share)
        self._scale, self.calibrated = self._scales(self.totals(link), county[member])

    def _stretched(self, links: Totals) -> Floats:
        """The shares with the later election's spread, and turned round if its sides are swapped."""
        earlier, later = links.values[:, 1, np.isfinite(links.gaps[1])]
        if len(earlier) < _FEWEST_TO_STRETCH or not min(earlier.std(), later.std()) > _LEAST_SCALE[1, 0]:
            return np.asarray(self.angle)
        sign = -1 if np.corrcoef(earlier, later)[0, 1] < _SWAPPED else 1
        return np.asarray(later.mean() + sign * later.std() / earlier.std() * (self.angle - earlier.mean()))

    @staticmethod
    def _drift(links: Totals, home: Integers, areas: Totals, small: bool) -> Floats:
        """Each area's change: that of its links or of its totals, whichever is less.

        Links mislead where precincts were merged, and totals where an election covers only a part.
        """
        count = areas.rows.shape[1]
        # A few links will do if they are most of a small election.
        fewest = _FEWEST_LINKS if count > 1 or small else min(_FEWEST_LINKS, areas.rows.min() / 2)
        linked = np.array([_medians(home, gaps, count, fewest) for gaps in links.gaps])
        whole = np.where(np.isnan(linked) & (small | (np.bincount(home, minlength=count) > 0)), 0, areas.gaps)
        if count == 1:
            return np.nan_to_num(np.where(np.isnan(linked), areas.gaps, linked))
        return np.nan_to_num(np.where(np.isnan(linked) | (np.abs(whole) < np.abs(linked)), whole, linked))

    @staticmethod
    def _scales(links: Totals, home: Integers) -> tuple[Floats, bool]:
        """Links that agree no better than strangers may all be false, and cannot set the standard."""
        if len(home) < _FEWEST_LINKS:
            return _USUAL_SCALE, False
        strangers = np.hypot(*(_centred(side, home) for side in links.values))
        spread = 1.48 * np.array([[_typical(np.abs(gaps), np.nan)] for gaps in links.gaps])
        by_chance = 1.2 * np.array([[_typical(gaps, np.nan)] for gaps in strangers])
        calibrated = bool((spread < 0.6 * by_chance).any())
        return np.fmin(np.fmax(spread, _LEAST_SCALE), np.inf if calibrated else _USUAL_SCALE), calibrated

    def totals(self, group: Integers, count: int | None = None) -> Totals:
        count = group.max() + 1 if count is None else count
        votes = np.nan_to_num(self.votes)
        weight = np.where(np.isnan(self.angle), 0, votes)
        rows, cast, counted, left = (
            np.array([_sums(group, values * side, count) for side in (~self._later, self._later)])
            for values in (np.ones(len(votes)), votes, weight, weight * np.nan_to_num(self.angle))
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.stack([np.log(np.where(cast > 0, cast, np.nan)), left / counted], axis=1)
        return Totals(rows, cast, values)

    def scores(self, totals: Totals) -> Floats:
        """(size or share, groups): gaps in units of a true link's, and 0 where not known."""
        return np.nan_to_num(totals.gaps / np.sqrt(self._scale**2 + totals.sampling_variance))

    def misfit(self, totals: Totals) -> Floats:
        """The larger score, and infinity for a group that one election lacks."""
        return np.where(totals.two_sided, np.abs(self.scores(totals)).max(axis=0), np.inf)

    def evidence(self, links: Totals, family: Integers) -> tuple[Floats, Floats]:
        """How each link's family, such as a town's links, compares with its precincts paired at random.

        Returns:
            (size or share, links): the log likelihood ratio in favour of the family, and its correlation.
        """
        values = np.where(np.isnan(links.gaps), np.nan, links.values)
        earlier, later = (_centred(side, family) for side in values)

        def by_family(terms: Floats, how: Literal["mean", "sum"]) -> Floats:
            return np.asarray(pd.DataFrame(terms.T).groupby(family).transform(how).to_numpy().T)

        true = self._scale**2 + links.sampling_variance
        squared, spread = (later - earlier) ** 2, by_family(earlier**2 + later**2, "mean")

        def log_density(variance: Floats) -> Floats:
            return np.asarray(
                -np.log(variance) / 2 - (_DEGREES + 1) / 2 * np.log1p(squared / variance / _DEGREES)
            )

        ratio = log_density(true) - log_density(np.fmax(spread * (_DEGREES - 1) / _DEGREES, true))
        with np.errstate(divide="ignore", invalid="ignore"):
            correlation = 1 - by_family(squared, "mean") / spread
        return by_family(ratio, "sum"), correlation
