"""Link precincts by their overlaps or their ids, and undo the links that their votes speak against."""

import numpy as np
import pandas as pd

from electorate.jobs.inputs.cells import Mask
from electorate.jobs.inputs.returns.linking.agreement import LARGE, WILD, Agreement
from electorate.jobs.inputs.returns.linking.groups import Groups, Method, components, looked_up, refined
from electorate.kernels.arrays import Integers

# Log likelihood ratios between a family of links and the same precincts paired at random.
_SOME, _STRONG, _OVERWHELMING = 1.5, 5.0, 30.0
# The mean of two correlations, where most links show what is usual and where none does.
_WEAK, _SURELY_WEAK = 0.7, 0.5
# Where more of the towns than this were renumbered, it takes less to believe it of others.
_COMMON = 0.03
_SIZEABLE_TOWN = 4


def link_overlaps(groups: Groups, overlaps: pd.DataFrame, method: Method) -> None:
    """`overlaps` has the labels of `earlier` and `later` rows."""
    ends = np.array([groups.rows.index.get_indexer(pd.Index(overlaps[end])) for end in ("earlier", "later")])
    ends = ends[:, groups.free[ends].all(axis=0)]
    count = len(groups.rows)
    groups.link(components(count, ends[0], ends[1]), np.isin(np.arange(count), ends), method)


def _link_unique(groups: Groups, key: Integers, rivals: Mask, method: Method = Method.TIDIED_ID) -> None:
    """Link two free rows that share a key, if no other of the `rivals` has it."""
    earlier, later, free = (
        np.bincount(key, rivals & chosen) for chosen in (~groups.later, groups.later, groups.free)
    )
    groups.link(key, ((earlier == 1) & (later == 1) & (free == 2))[key] & rivals, method)


def link_ids(groups: Groups) -> Mask:
    """Returns the rows whose links are guesses, by a part of their names alone."""
    _link_unique(groups, groups.key("id"), groups.free, Method.SAME_ID)
    if not (groups.free[groups.later].any() and groups.free[~groups.later].any()):
        return np.zeros(len(groups.rows), bool)
    _link_unique(groups, groups.rows["loose_id"].to_numpy(), groups.free)
    for parts in (["tokens"], ["town", "kind", "ward", "number"], ["town", "ward", "number"]):
        _link_unique(groups, groups.key(*parts), groups.free)
    # A part may be left out where it tells no two precincts of a town apart.
    for kept in ("kind ward stem", "kind number", "kind ward", "kind", "number", "ward", ""):
        _link_unique(groups, groups.key("town", *kept.split()), groups.has("town") & groups.leading)
    unnamed = groups.free
    # One election may put a serial number before every name.
    for side in (groups.later, ~groups.later):
        name = np.where(side, groups.rows["tail"], groups.rows["tokens"])
        _link_unique(groups, refined(groups.key(), name), groups.free & groups.leading & (name > 0))
    for parts in (["ward", "number"], ["code"]):
        _link_unique(groups, groups.key(*parts), groups.free & groups.leading & groups.has(parts[-1]))
    return unnamed & ~groups.free


def undo_false_links(groups: Groups, agreement: Agreement, guesses: Mask) -> Mask:
    """Undo the links of a renumbered town or county, and unsure links that do not fit.

    Returns:
        The rows whose ids agreed, but whose votes did not.
    """
    if groups.free.all():
        return ~groups.free
    links = agreement.totals(groups.group)
    guessed, tidied = (groups.greatest(rows) > 0 for rows in (guesses, groups.method == Method.TIDIED_ID))
    county, town = groups.greatest(groups.key()), groups.greatest(groups.key("town", "kind"))
    # A town's only precinct cannot have been renumbered, and guesses stand or fall together in each county.
    numbered = ~guessed & (np.bincount(town)[town] > 1)
    ratio, correlation = agreement.evidence(links, np.where(numbered, town, -1 - 2 * county - guessed))
    against, share_against = -ratio.sum(axis=0), -ratio[1]

    known = np.isfinite(correlation)
    weak = np.nansum(correlation, axis=0) < known.sum(axis=0) * (
        _WEAK if agreement.calibrated else _SURELY_WEAK
    )
    doubted = numbered & weak & (against > _SOME)
    # Sizes alone cannot overturn the same id, since turnout may be of another kind.
    doubted &= tidied | known[1]
    renumbered = doubted & ((against > _OVERWHELMING) | (against > _STRONG) & (share_against > _SOME))
    if len(np.unique(town[renumbered])) > 1 + _COMMON * len(np.unique(town[numbered])):
        renumbered |= doubted & known[1] & ((against > _STRONG) | (share_against > 0) | tidied)
    size, share = np.abs(agreement.scores(links))
    # A precinct may well grow by half, but it seldom doubles unless it is redrawn.
    wild = (share > WILD) | (size > WILD) & (np.abs(links.gaps[0]) > np.log(2))
    # Numbers that pair off the whole of a renamed town are evidence in themselves.
    towns = groups.key("town")
    unpaired = (np.bincount(towns, ~guesses) > 0) | (np.bincount(towns) < _SIZEABLE_TOWN)
    needed = np.where(groups.greatest(unpaired[towns]), _STRONG, _SOME)
    unproven = (against > -needed) | (np.maximum(size, share) > LARGE)
    undone = looked_up(renumbered | tidied & wild | guessed & unproven, groups.group)
    groups.undo(undone)
    return undone & ~guesses
