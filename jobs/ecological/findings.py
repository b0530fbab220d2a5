"""The headline sentences of a fit, and its warnings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import chance, counted, examples, percent, quoted
from electorate.jobs.ecological.contest import DEPARTED, NEW
from electorate.jobs.ecological.estimate import Estimate
from electorate.jobs.ecological.settings import Settings

Tables = dict[str, pd.DataFrame]

_MOST_GROUPS = 4
_FEWEST_PRECINCTS = 10
# A turnout whose interval is wider than this is not worth quoting.
_WIDEST_TURNOUT = 0.4
# More than this share of the votes in impossible pairs means that the pairs or the totals are wrong.
_MOST_FORCED = 0.01
_SHARE = "{share:.0%} ({low:.0%} to {high:.0%})"


def _told(template: str, rows: pd.DataFrame) -> list[str]:
    return [template.format_map(row) for row in rows.to_dict("records")]


def _caveat(estimates: list[Estimate]) -> str:
    """The end of a sentence about these contests."""
    if not all(one.odds.converged for one in estimates):
        return ", but the estimate did not converge."
    if any(len(one.tables) < _FEWEST_PRECINCTS for one in estimates):
        return f", but that rests on under {_FEWEST_PRECINCTS} precincts."
    return "."


def _first_choices(tables: Tables) -> pd.DataFrame:
    """The largest groups' rows of `support` for their first choices, with the chance that those are."""
    largest = tables["turnout"].nlargest(_MOST_GROUPS, "people")[["group"]]
    cells = tables["support"].assign(probability=tables["preferred"]["probability"])
    return largest.merge(cells.loc[cells.groupby("group")["share"].idxmax()])


def _turnout(tables: Tables) -> Iterator[str]:
    rates = tables["turnout"].nlargest(_MOST_GROUPS, "people")
    known = rates["high"] - rates["low"] <= _WIDEST_TURNOUT
    yield from _told("{turnout:.0%} ({low:.0%} to {high:.0%}) for {group}", rates[known])
    if not known.all():
        yield f"too uncertain to state for {' and '.join(rates['group'][~known])}"


def _support(one: Estimate, tables: Tables, level: float) -> Iterator[str]:
    first, contest, end = _first_choices(tables), quoted(one.contest.name), _caveat([one])
    sure, told = first["probability"] >= level, _SHARE + " of {group} voters chose {choice}"
    if sure.any():
        shares = "; ".join(_told(told, first[sure]))
        yield f"In {contest}, an estimated {shares}{end} Brackets hold {percent(level)} intervals."
    if not sure.all():
        who, shares = " and ".join(first["group"][~sure]), "; ".join(_told(told, first[~sure]))
        yield f"In {contest}, it is uncertain whom {who} voters preferred: an estimated {shares}{end}"
    if not one.contest.counted.all():
        yield f"Turnout in that contest is {'; '.join(_turnout(tables))}{end}"


def _flows(one: Estimate, tables: Tables, level: float) -> Iterator[str]:
    first, end = _first_choices(tables), _caveat([one])
    first["voters"] = (first["group"] + " voters").mask(first["group"] == NEW, "new voters")
    went = "; ".join(_told(_SHARE + " of {voters} went to {choice}", first))
    yield f"In {quoted(one.contest.name)}, an estimated {went}{end} Brackets hold {percent(level)} intervals."
    cells = tables["support"]
    paired = cells["group"].isin(cells["group"][cells["loyal"]])
    switches = cells[paired & ~cells["loyal"] & (cells["choice"] != DEPARTED) & (cells["votes"] >= 1)]
    switch = "The largest estimated switch is from {group} to {choice}: {votes:,.0f} votes, or "
    for told in _told(switch + _SHARE, switches.nlargest(1, "votes")):
        yield f"{told} of its voters{end}"


def _polarization(pairs: pd.DataFrame, estimates: list[Estimate]) -> Iterator[str]:
    if not pairs["polarized"].any():
        pair = pairs.iloc[pairs["probability"].argmax()]
        detail = (
            "All groups have the same estimated candidate of choice."
            if pairs["choice"].equals(pairs["other_choice"])
            else f"{pair['group']} and {pair['other_group']} voters are the likeliest to differ, with a "
            f"chance of {chance(pair['probability'])}."
        )
        yield f"The totals do not establish that any two groups prefer different candidates. {detail}"
        return
    found = list(pairs[pairs["polarized"]].groupby(["group", "other_group"]))
    found.sort(key=lambda pair: (-len(pair[1]), -pair[1]["overturning_bias"].min()))
    for (group, other), rows in found[:_MOST_GROUPS]:
        where = "" if len(estimates) == 1 else f" in {len(rows)} of {len(estimates)} contests"
        end = _caveat([one for one in estimates if one.contest.name in set(rows["contest"])])
        sentence = f"Voting is polarized: {group} and {other} voters prefer different candidates{where}{end}"
        if rows["certain"].all():
            sentence += " The precincts’ totals alone prove that, with no model."
        elif np.isfinite(least := rows["times_typical"].min()):
            sentence += (
                f" To overturn {'that' if len(rows) == 1 else 'any of those'}, the error from where the "
                f"groups live (aggregation bias) would need {least:.1f} times its typical size."
            )
        yield sentence


def findings(
    estimates: list[Estimate], tables: list[Tables], pairs: pd.DataFrame | None, settings: Settings
) -> Iterator[str]:
    """Polarization, then the contest with the most votes. `tables` has each contest's own."""
    if pairs is not None and len(pairs):
        yield from _polarization(pairs, estimates)
    at = np.argmax([one.table[:, one.contest.voted].sum() for one in estimates])
    yield from (_support if settings.kind == "groups" else _flows)(estimates[at], tables[at], settings.level)


def _forced(estimates: list[Estimate], grave: bool) -> Iterator[str]:
    for one in estimates:
        forced = one.table[~one.contest.margins.possible].sum()
        if forced and grave == (forced > _MOST_FORCED * one.table.sum()):
            yield (
                f"In {quoted(one.contest.name)}, the totals force {forced:,.1f} votes into pairs that the "
                "plan calls impossible. They were kept there, so that each precinct adds up."
            )


def doubts(estimates: list[Estimate]) -> Iterator[str]:
    if stuck := [one.contest.name for one in estimates if not one.odds.converged]:
        yield f"The estimate of {examples(stuck)} did not converge. Combine the smallest groups or choices."
    if few := [one.contest.name for one in estimates if len(one.tables) < _FEWEST_PRECINCTS]:
        yield (
            f"With under {_FEWEST_PRECINCTS} precincts, {examples(few)} rests mostly on the model’s "
            "assumptions and on what the totals allow."
        )
    yield from _forced(estimates, grave=True)


def remarks(estimates: list[Estimate], scaled: pd.DataFrame | None) -> Iterator[str]:
    """An excess of votes that is large enough to matter has been refused, or accepted as a doubt."""
    if scaled is not None:
        yield (
            f"{counted(scaled['unit'].nunique(), 'precinct')} ({examples(scaled['unit'])}) had more votes "
            "than people. Their groups were scaled up to the votes, in the same shares."
        )
    yield from _forced(estimates, grave=False)
