"""Whether two groups prefer different candidates, and how much aggregation bias would undo that."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.core.crosstabs.uncertainty import shifted_sums
from electorate.jobs.ecological.estimate import Estimate
from electorate.jobs.ecological.settings import Settings
from electorate.kernels.arrays import Floats, Integers

_STEPS = 16
_PAIR = {"contest": "str", "group": "str", "other_group": "str", "choice": "str", "other_choice": "str"}
_POLARIZATION = _PAIR | {"probability": "float", "polarized": "bool", "certain": "bool"}
_POLARIZATION |= {"overturning_bias": "float", "times_typical": "float"}
_SENSITIVITY = _PAIR | dict.fromkeys(("bias", "times_typical", "lead", "other_lead"), "float")


def _lead(shares: Floats, choice: int) -> Floats:
    """The choice's share less its best rival's."""
    lead: Floats = shares[..., choice] - np.delete(shares, choice, axis=-1).max(axis=-1)
    return lead


def _chance(shares: Floats, log_odds: Floats, own: Integers) -> float:
    """That two groups' first choices differ, and in the way of `own`, both overall and within a unit.

    `shares` and `log_odds` are (draws, 2, choices). Draws that differ in the opposite way are no evidence.
    """
    first = shares.argmax(axis=2)
    differ = first[:, 0] != first[:, 1]
    if own[0] == own[1] and differ.any():
        ways, counts = np.unique(first[differ], axis=0, return_counts=True)
        own = ways[counts.argmax()]
    lead, within = (values[..., own[0]] - values[..., own[1]] for values in (shares, log_odds))
    return float((differ & (lead[:, 0] > 0) & (lead[:, 1] < 0) & (within[:, 0] > within[:, 1])).mean())


def _leads_under_bias(
    estimate: Estimate, groups: tuple[int, int], choices: Integers
) -> tuple[Floats, Floats]:
    """Biases in the log odds ratio, up to the whole of it, and under each the two groups' choices' leads."""
    direction = np.zeros_like(estimate.table)
    direction[np.ix_(np.array(groups), np.flatnonzero(estimate.contest.counted)[choices])] = [
        [1, -1],
        [-1, 1],
    ]
    biases = np.linspace(0, max(0, (estimate.odds.log_odds * direction).sum()), _STEPS)
    shares = estimate.drawn_shares(shifted_sums(estimate.tables, -biases[:, None, None] * direction / 4))
    return biases, np.array(
        [_lead(shares[:, group], choice) for group, choice in zip(groups, choices, strict=True)]
    )


def _frame(rows: list[dict[str, Any]], types: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.Series([row[name] for row in rows], dtype=kind) for name, kind in types.items()}
    )


def polarization_tables(
    estimate: Estimate, shifts: Floats, draws: Floats, settings: Settings
) -> dict[str, pd.DataFrame]:
    """A pair is called polarized at a two-sided level, which is divided among all pairs (Bonferroni).

    It is at least halved, since few tables stand behind the size of the bias that the draws allow for.
    """
    contest, counted = estimate.contest, estimate.contest.counted
    groups, choices = list(contest.groups), list(contest.choices[counted])
    first, drawn = estimate.shares.argmax(axis=1), estimate.drawn_shares(draws)
    log_odds, pairs = (
        (estimate.odds.log_odds + shifts)[..., counted],
        list(combinations(range(len(groups)), 2)),
    )
    # A log odds ratio has four cells, each with its own bias.
    typical = 2 * settings.assumed.bias_sd or np.nan
    rows, curves = [], []
    for pair in pairs if len(choices) > 1 else ():
        own = first[list(pair)]
        names = contest.name, groups[pair[0]], groups[pair[1]], choices[own[0]], choices[own[1]]
        row: dict[str, Any] = dict(zip(_PAIR, names, strict=True))
        probability = _chance(drawn[:, pair], log_odds[:, pair], own)
        differ = own[0] != own[1]
        polarized = differ and 1 - probability <= settings.tails[0] / max(2, len(pairs))
        overturning = np.nan
        if polarized:
            biases, leads = _leads_under_bias(estimate, pair, own)
            overturning = np.interp(0, -np.minimum.accumulate(leads.min(axis=0)), biases)
            curves += [
                row | {"bias": bias, "times_typical": bias / typical, "lead": lead, "other_lead": other}
                for bias, lead, other in zip(biases, *leads, strict=True)
            ]
        certain = differ and (estimate.bounds[0][pair, own] > 0.5).all()
        verdict = {"probability": probability, "polarized": polarized, "certain": certain}
        rows.append(row | verdict | {"overturning_bias": overturning, "times_typical": overturning / typical})
    return {"polarization": _frame(rows, _POLARIZATION), "sensitivity": _frame(curves, _SENSITIVITY)}
