"""Simulated elections whose tables are known."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from electorate.jobs.ecological.contest import DID_NOT_VOTE


class Simulated(NamedTuple):
    """The inputs `groups` and `choices`, and the `truth`: unit, group, choice, votes."""

    groups: pd.DataFrame
    choices: pd.DataFrame
    truth: pd.DataFrame


def simulate(
    rates: Mapping[str, Sequence[float]],
    choices: Sequence[str],
    *,
    units: int = 200,
    mixing: Sequence[float] | float = 1.0,
    place_sd: float = 0.2,
    context: float = 0.0,
    seed: int = 0,
    election: int = 0,
) -> Simulated:
    """One contest.

    Args:
        rates: Each group's chance of each of the `choices`, in a typical unit. The rest do not vote.
        mixing: The Dirichlet weights of a unit's make-up. The lower they are, the more apart groups live.
        place_sd: The sd of a unit's own effect on each choice's log odds.
        context: Aggregation bias: what everyone's log odds of the first choice gain from a unit with none of
            the first group to one with no other.
        seed: Fixes the units' people, which all elections share.
    """
    lasting, random = np.random.default_rng(seed), np.random.default_rng([seed, election, 1])
    make_up = lasting.dirichlet(np.broadcast_to(mixing, len(rates)), units)
    people = lasting.multinomial(lasting.integers(200, 2000, units), make_up)
    chances = np.array([[*row, max(0, 1 - sum(row))] for row in rates.values()]).round(12)
    place = random.normal(0, place_sd, (units, chances.shape[1]))
    place[:, 0] += context * (make_up[:, 0] - make_up[:, 0].mean())
    votes = random.multinomial(people, softmax(np.log(chances + 1e-300) + place[:, None], axis=2))
    names = [f"precinct-{number + 1}" for number in range(units)]
    cells = pd.MultiIndex.from_product(
        [names, list(rates), [*choices, DID_NOT_VOTE]], names=["unit", "group", "choice"]
    )
    truth = cells.to_frame(index=False).assign(votes=votes.ravel())
    groups = truth.groupby(["unit", "group"], as_index=False, sort=False).agg(population=("votes", "sum"))
    cast = truth[truth["choice"] != DID_NOT_VOTE].groupby(["unit", "choice"], as_index=False, sort=False)
    return Simulated(groups, cast.agg(votes=("votes", "sum")), truth)


def example() -> dict[str, dict[str, Any]]:
    shared: dict[str, Any] = {"mixing": (0.6, 0.3, 1.2), "context": 0.8}
    mayor = simulate(
        {"Black": (0.42, 0.06), "Hispanic": (0.18, 0.12), "White": (0.17, 0.48)},
        ["Party A", "Party B"],
        **shared,
    )
    rates = {"Black": (0.2, 0.05, 0.03), "Hispanic": (0.04, 0.09, 0.03), "White": (0.04, 0.08, 0.16)}
    primary = simulate(rates, ["Candidate 1", "Candidate 2", "Candidate 3"], election=1, **shared)
    black = mayor.groups.pivot(index="unit", columns="group", values="population").pipe(
        lambda people: people["Black"] / people.sum(axis=1)
    )
    plan = pd.DataFrame(
        {"unit": black.index, "district": pd.qcut(black.rank(method="first"), 5, labels=False).to_numpy() + 1}
    )
    contests = pd.concat([mayor.choices.assign(contest="Mayor"), primary.choices.assign(contest="Primary")])
    return {
        "example-ecological": {"groups": mayor.groups, "choices": contests, "districts": {"proposed": plan}}
    }
