"""Find tables whose rows do not belong to their ids: elections on the same precincts should agree."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.cells import Mask
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.ids import id_key

if TYPE_CHECKING:
    from electorate.jobs.inputs.audit import Audit

# A year and an office.
Contest = tuple[int, str]

# Enough to know a correlation within a few hundredths, in 16 KB an election.
_SAMPLE = 1000
_FEWEST_SHARED = 30
# Shares of fewer votes than this are mostly noise.
_FEWEST_VOTES = 20
# Real elections on the same precincts correlate at about 0.8.
_WEAK, _SWAPPED = 0.5, -0.3
# Over a longer time, real precincts can change enough to disagree with themselves.
_NEAR_YEARS = 4


@dataclass(frozen=True)
class ElectionSample:
    """A sample of one precincts table: the precincts whose ids hash lowest, so that samples overlap.

    Attributes:
        numbered: Whether the ids merely count up, as those of any other place might.
    """

    label: str
    ids: NDArray[np.uint64]
    share: NDArray[np.float32]
    log_votes: NDArray[np.float32]
    precincts: int
    numbered: bool

    @classmethod
    def of(cls, label: str, table: pd.DataFrame) -> ElectionSample:
        hashes = pd.util.hash_array(table["precinct"].to_numpy(object), categorize=False)
        row_id, ids = pd.factorize(hashes)
        left, right = (np.bincount(row_id, table[side].to_numpy()) for side in ("left_votes", "right_votes"))
        kept = _lowest(ids, np.flatnonzero(left + right >= _FEWEST_VOTES))
        votes = left[kept] + right[kept]
        names = pa.array(table["precinct"]).take(_lowest(hashes, np.arange(len(hashes))))
        share, log_votes = (left[kept] / votes).astype(np.float32), np.log(votes).astype(np.float32)
        return cls(label, ids[kept], share, log_votes, len(ids), _count_up(names, len(ids)))


def _lowest(hashes: NDArray[np.uint64], among: NDArray[np.intp]) -> NDArray[np.intp]:
    """The places of a sample's worth of the lowest hashes, in their order."""
    if len(among) > _SAMPLE:
        among = among[hashes[among].argpartition(_SAMPLE)[:_SAMPLE]]
    return among[hashes[among].argsort()]


def _count_up(names: pa.Array, count: int) -> bool:
    """Whether some of `count` ids share a prefix, and end in numbers that lie as close as a count's."""
    stems = pc.ascii_rtrim(names, "0123456789")
    digits = pc.utf8_slice_codeunits(names, len(stems[0].as_py())) if len(stems.unique()) == 1 else None
    if digits is None or not pc.all(pc.ascii_is_decimal(digits)).as_py():
        return False
    return bool(np.ptp(np.asarray(digits.cast(pa.float64()))) < 2 * count)


@dataclass(frozen=True)
class Outlier:
    """A table that most others disagree with.

    Attributes:
        weak: Its correlation with each of those, by their places.
        tied: Whether one of those is as likely to be the faulty one.
    """

    place: int
    weak: dict[int, float]
    tied: bool

    @property
    def cause(self) -> str:
        return "vote columns look swapped" if min(self.weak.values()) < _SWAPPED else "rows look misaligned"


def _outliers(shares: NDArray[np.float64], compared: Mask, years: Sequence[int]) -> Iterator[Outlier]:
    """The worst first, each judged by the remaining tables that are nearest to it in time."""
    compared = compared & ~np.isnan(shares) & ~np.eye(len(shares), dtype=bool)
    apart = np.abs(np.subtract.outer(years, years))
    while (weak := compared & (shares < _WEAK)).any():
        reach = apart.min(axis=1, where=compared, initial=apart.max()).clip(min=_NEAR_YEARS)
        near = compared & (apart <= reach[:, None])
        dissent = (weak & near).sum(axis=1) / near.sum(axis=1).clip(min=1)
        if dissent.max() <= 0.5:
            return
        worst = dissent == dissent.max()
        worst &= weak.sum(axis=1) == weak[worst].sum(axis=1).max()
        for place in np.flatnonzero(worst):
            others = {int(other): shares[place, other] for other in np.flatnonzero(weak[place])}
            yield Outlier(int(place), others, bool((worst & weak[place]).any()))
        compared &= ~np.logical_or.outer(worst, worst)


def aligned(
    tables: dict[Contest, pd.DataFrame], audit: Audit, renumbered: Sequence[int] = ()
) -> dict[Contest, pd.DataFrame]:
    """The contests without those that most others disagree with.

    An id must mean one precinct in all, except across the years in which precincts were `renumbered`.
    """
    contests, kept, samples = list(tables), dict(tables), []
    for (year, _), table in tables.items():
        era = sum(change <= year for change in renumbered)
        samples.append(ElectionSample.of("", table.assign(precinct=f"{era}:" + id_key(table["precinct"]))))
    shared, shares = _overlaps(samples)[:2]
    for outlier in _outliers(shares, shared >= _FEWEST_SHARED, [year for year, _ in contests]):
        year, office = contests[outlier.place]
        table = kept.pop((year, office))
        others = ", ".join(f"{contests[at][1]} {contests[at][0]} ({r:.2f})" for at, r in outlier.weak.items())
        problem = (
            f"{table[FILE].iloc[0]}: the precincts' shares in {office} {year} correlate badly with those in "
            f"{others}, so its {outlier.cause}."
        )
        if outlier.tied:
            raise InputError(
                f"{problem} The fault could be in either. Remove the wrong one, or add a third contest."
            )
        audit.warn(f"{problem} It was left out.")
        audit.record(table.assign(reason="its contest disagrees with the others"))
    return kept


def compare_elections(elections: Mapping[str, Sequence[ElectionSample]]) -> dict[str, list[str]]:
    """Warnings, by fit, for tables whose shares disagree with other fits' on the same precincts.

    States reuse ids, so ids alone do not make precincts the same: their sizes must correlate too, or the ids
    must be nearly the same set and more than a count from 1 to N.
    """
    # One file may serve several fits, and must not vouch for itself.
    users: dict[bytes, list[tuple[str, ElectionSample]]] = {}
    for fit, tables in sorted(elections.items()):
        for table in tables:
            if len(table.ids) >= _FEWEST_SHARED:
                users.setdefault(table.ids.tobytes() + table.share.tobytes(), []).append((fit, table))
    uses = list(users.values())
    if len(uses) < 2:
        return {}
    distinct = [same[0][1] for same in uses]
    shared, shares, sizes = _overlaps(distinct)
    counts = np.array([table.precincts for table in distinct])
    numbered = np.array([table.numbered for table in distinct])
    overlap = shared / _comparable(distinct)

    enough = (shared >= _FEWEST_SHARED) & ~np.eye(len(uses), dtype=bool)
    # Five standard errors, since a large plan makes tens of thousands of comparisons.
    sized_alike = (overlap >= 0.5) & (sizes > np.maximum(0.5, 5 / np.sqrt(shared + 1)))
    surely = enough & (sized_alike | ((overlap >= 0.9) & ~np.logical_or.outer(numbered, numbered)))
    perhaps = enough & (overlap >= 0.9) & np.equal.outer(counts, counts)
    allied = ((surely | perhaps) & (shares >= _WEAK)).any(axis=1)
    compared = surely | (perhaps & ((shares >= _WEAK) | ~allied[:, None]))

    warnings: dict[str, list[str]] = {}
    for outlier in _outliers(shares, compared, [0] * len(uses)):
        correlation, worst = min((correlation, other) for other, correlation in outlier.weak.items())
        (other_fit, other), more = uses[worst][0], len(outlier.weak) - 1
        also = f" It disagrees with {more} more of the plan's tables." if more else ""
        for fit, table in uses[outlier.place]:
            warnings.setdefault(fit, []).append(
                f"{table.label}: its left shares correlate at {correlation:.2f} with those of {other.label} "
                f"(fit {other_fit}) on the same precincts, where about 0.8 is usual.{also} "
                f"Its {outlier.cause}."
            )
    return warnings


def _comparable(tables: Sequence[ElectionSample]) -> NDArray[np.int64]:
    """For each pair, the most ids that their samples could share."""
    ends = np.array(
        [table.ids[-1] if len(table.ids) == _SAMPLE else 2**64 - 1 for table in tables], np.uint64
    )
    below = np.array([np.searchsorted(table.ids, ends, side="right") for table in tables])
    return np.asarray(np.minimum(below, below.T).clip(min=1))


def _overlaps(tables: Sequence[ElectionSample]) -> tuple[NDArray[np.float64], ...]:
    """For each pair, the number of shared ids, and on those the correlation of shares and of sizes."""
    from scipy.sparse import csr_array

    _, places = np.unique(np.concatenate([table.ids for table in tables]), return_inverse=True)
    starts = np.cumsum([0, *(len(table.ids) for table in tables)])
    present = csr_array((np.ones(len(places)), places, starts))
    shared = (present @ present.T).toarray()

    def correlations(parts: list[NDArray[np.float32]]) -> NDArray[np.float64]:
        values = csr_array((np.concatenate(parts).astype(float), places, starts))
        sums = (values @ present.T).toarray()
        spread = shared * ((values * values) @ present.T).toarray() - sums**2
        spread[spread <= 1e-9 * shared**2] = np.nan
        return np.asarray(
            (shared * (values @ values.T).toarray() - sums * sums.T) / np.sqrt(spread * spread.T)
        )

    shares = correlations([table.share for table in tables])
    return shared, shares, correlations([table.log_votes for table in tables])
