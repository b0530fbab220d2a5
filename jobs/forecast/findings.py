"""A forecast in sentences."""

import math
from collections.abc import Iterator

import pandas as pd

from electorate.jobs.core.wording import Parties, chance, counted, examples, percent
from electorate.jobs.forecast.chamber import is_whole, majority_chances, scope, seats_text
from electorate.jobs.forecast.national import Swing
from electorate.jobs.inputs.returns.vocabulary import office_title, state_title

_IN_DOUBT = 0.1


def findings(tables: dict[str, pd.DataFrame], swing: Swing, level: float, doubted: bool) -> Iterator[str]:
    """The forecast is `doubted` if it, or a fit that it builds on, has grave warnings."""
    summary, districts, changes = tables["summary"].iloc[0], tables["districts"], tables["changes"]
    parties = Parties.of(summary)
    chamber = f"{state_title(summary.get('state', ''))} {office_title(summary['office'])}".strip()
    headline = (
        f"{chamber}{', ' * bool(chamber)}{summary['year']}: {parties.left} can expect "
        f"{seats_text(summary['left_seats'], summary)} ({percent(level)} interval {summary['seats_low']} to "
        f"{summary['seats_high']}) of {scope(summary)}."
    )
    if is_whole(summary):
        left, right = map(chance, majority_chances(tables["seats"]))
        headline += f" The chance of a majority is {left} for {parties.left} and {right} for {parties.right}."
    yield headline + " This is in doubt: see the warnings." * doubted

    doubtful = districts[districts["left_wins"].between(_IN_DOUBT, 1 - _IN_DOUBT)]
    if len(doubtful):
        closest = doubtful.iloc[(doubtful["left_wins"] - 0.5).abs().argsort(kind="stable")]
        yield (
            f"Each side has at least a {percent(_IN_DOUBT)} chance in {counted(len(doubtful), 'district')}, "
            f"closest first: {examples(closest['district'], 5)}."
        )
    tipping = districts[districts["tipping_point"] > 0].nlargest(3, "tipping_point")
    if is_whole(summary) and len(tipping):
        names = examples(tipping["district"])
        yield f"The likeliest tipping points, the seats that would decide the majority, are {names}."
    yield (
        f"The national swing since the last election is {100 * swing.mean:+z.1f} points for {parties.left}, "
        f"{swing.source}."
    )
    if changes["share_change"].any():
        by_swing, part = summary["change_from_swing"], f", among {scope(summary)}" * (not is_whole(summary))
        yield (
            f"From {changes['since'].iloc[0]:%Y-%m-%d} to {swing.as_of:%Y-%m-%d}, the expected seats for "
            f"{parties.left} moved by {summary['seats_change']:+z.1f}{part}. Of that, {by_swing:+z.1f} came "
            f"with the national swing, and {summary['seats_change'] - by_swing:+z.1f} with the rest, which "
            f"includes {counted(changes['new_polls'].sum(), 'new district poll')}."
        )
    if "candidates_scale" in summary:
        yield from _scale_findings(tables, parties)


def _scale_findings(tables: dict[str, pd.DataFrame], parties: Parties) -> Iterator[str]:
    districts = tables["districts"]
    if tables["summary"]["candidates_scale"].iloc[0]:
        response = tables["parameters"].set_index("parameter").loc["response", ["value", "low", "high"]]
        # The normal density at an even split turns the probit scale into points.
        points, low, high = response.to_numpy(float) * 100 / math.sqrt(2 * math.pi)
        yield (
            f"Where the candidates’ midpoint is 1 further right on their scale, {parties.left} would gain "
            f"{points:.1f} points ({low:.1f} to {high:.1f}) in a close race."
        )
    else:
        yield (
            "These races do not place voters on the candidates’ scale, so positions are in standard "
            "deviations of the voters within a precinct."
        )
    if districts["midpoint_clipped"].any():
        names = examples(districts["district"][districts["midpoint_clipped"]])
        yield f"In district {names} the midpoint is extreme, and counts only as far as past midpoints reach."
