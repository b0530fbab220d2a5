"""The headline sentences of a fit, and its warnings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import chance, counted, examples, quoted
from electorate.jobs.ecological.estimate import Estimate
from electorate.jobs.ecological.settings import Settings

_MOST_CONTESTS, _MOST_GROUPS = 2, 4
_FEWEST_UNITS = 10


def _contest(one: Estimate, tables: dict[str, pd.DataFrame], settings: Settings) -> Iterator[str]:
    """The largest groups' first choices, and their turnout."""
    contest, groups = one.contest, list(one.contest.groups)
    low, high = (tables["support"][end].to_numpy().reshape(one.shares.shape) for end in ("low", "high"))
    first = tables["preferred"]["probability"].to_numpy().reshape(one.shares.shape)
    largest = np.argsort(-one.table.sum(axis=1), kind="stable")[:_MOST_GROUPS]
    choices, clauses = list(contest.choices[contest.counted]), []
    for cell in zip(largest, one.shares[largest].argmax(axis=1), strict=True):
        group, choice = groups[cell[0]], choices[cell[1]]
        share = f"{one.shares[cell]:.0%} ({low[cell]:.0%} to {high[cell]:.0%})"
        doubt = "" if first[cell] >= settings.level else ", but may prefer another"
        flow = f"{share} of {group} went to {choice}"
        clauses.append(f"{group} voters gave {choice} {share}{doubt}" if settings.kind == "groups" else flow)
    yield f"In {quoted(contest.name)}, {'; '.join(clauses)}."
    if not contest.counted.all():
        rates = tables["turnout"].iloc[largest].to_dict("records")
        told = ("{group} {turnout:.0%} ({low:.0%} to {high:.0%})".format_map(rate) for rate in rates)
        yield f"Its turnout: {'; '.join(told)}."


def _polarization(pairs: pd.DataFrame, contests: int) -> Iterator[str]:
    if pairs.empty:
        return
    if not pairs["polarized"].any():
        pair = pairs.iloc[pairs["probability"].argmax()]
        yield (
            "The totals do not establish that any two groups prefer different candidates. The likeliest are "
            f"{pair['group']} and {pair['other_group']}, with a chance of {chance(pair['probability'])}."
        )
        return
    found = list(pairs[pairs["polarized"]].groupby(["group", "other_group"]))
    found.sort(key=lambda pair: (-len(pair[1]), -pair[1]["overturning_bias"].min()))
    for (group, other), rows in found[:_MOST_GROUPS]:
        where = "" if contests == 1 else f" in {len(rows)} of {contests} contests"
        sentence, least = (
            f"Voting is polarized between {group} and {other}{where}.",
            rows["times_typical"].min(),
        )
        if rows["certain"].all():
            sentence += " The bounds alone show that they prefer different candidates."
        elif np.isfinite(least):
            what = "that" if len(rows) == 1 else "any of those"
            sentence += (
                f" To overturn {what}, aggregation bias would need {least:.1f} times its typical size."
            )
        yield sentence


def findings(
    estimates: list[Estimate],
    tables: list[dict[str, pd.DataFrame]],
    pairs: pd.DataFrame | None,
    settings: Settings,
) -> Iterator[str]:
    """`tables` has each contest's own, and `pairs` is the whole of `polarization`."""
    if pairs is not None:
        yield from _polarization(pairs, len(estimates))
    votes = np.array([one.table[:, one.contest.voted].sum() for one in estimates])
    for at in np.argsort(-votes, kind="stable")[:_MOST_CONTESTS]:
        yield from _contest(estimates[at], tables[at], settings)


def cautions(estimates: list[Estimate], scaled: pd.DataFrame | None) -> Iterator[str]:
    if stuck := [one.contest.name for one in estimates if not one.odds.converged]:
        yield f"The estimate of {examples(stuck)} did not converge. Combine the smallest groups or choices."
    if few := [one.contest.name for one in estimates if len(one.tables) < _FEWEST_UNITS]:
        yield f"With under {_FEWEST_UNITS} units, {examples(few)} rests mostly on the prior and the bounds."
    if scaled is not None:
        yield (
            f"{counted(scaled['unit'].nunique(), 'unit')} ({examples(scaled['unit'])}) had more votes than "
            "people. Their groups were scaled up to the votes, in the same shares: see the table `scaled`."
        )
    for one in estimates:
        if forced := one.table[~one.contest.margins.possible].sum():
            yield (
                f"In {quoted(one.contest.name)}, the totals force {forced:,.1f} votes into pairs that "
                "are `impossible`. They were kept there, so that each unit adds up."
            )
