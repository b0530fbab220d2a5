"""The report section of a demographics fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import capitalized, counted, percent
from electorate.jobs.demographics.change import CAUSE_NAMES
from electorate.jobs.demographics.identification import bounds_only
from electorate.jobs.demographics.returns import AREA
from electorate.jobs.report.blocks import Block, Chart, Heading, Paragraph, Table, headed
from electorate.jobs.report.marks import label_points, name_marks
from electorate.jobs.report.style import (
    DASHED,
    INK,
    LEFT,
    MUTED,
    RIGHT,
    diagonal,
    named_rows,
    new_figure,
    percent_ticks,
)


def section(result: Result) -> Iterator[Block]:
    groups, summary, level = result["groups"], result["summary"].iloc[0], percent(result.level)
    area = summary.get("unit_kind", AREA)
    yield _support_chart(groups, area, level)
    yield _groups_table(groups, area, level)
    if "change" in result.tables:
        yield Heading(f"What changed since {result['change']['previous'].iloc[0]}")
        yield _change_chart(result["change"], area, level, bool(bounds_only(groups).any()))
        yield _group_change_table(result["group_change"], level)
    yield Heading("How far to trust it")
    allowance = " The intervals allow for as much of it as was found where the true answer is known."
    yield Paragraph(
        f"No one’s vote is seen. Each group’s is inferred from how the totals of "
        f"{counted(summary['units'], area)} vary with who lives there, as if a group voted alike in all of "
        "them. Where it does not, the estimates are off, which is called aggregation bias."
        + allowance
        * ("ecological_low" in groups)
    )
    yield _fitted_chart(result["units"], area)
    yield _areas_table(result["units"], area)


def _support_chart(groups: pd.DataFrame, area: str, level: str) -> Chart:
    figure, axes, rows = named_rows(groups["group"], row_height=0.34)
    unsure, colours = bounds_only(groups), np.where(groups["support"] < 0.5, RIGHT, LEFT)
    axes.hlines(
        rows, groups["bound_low"], groups["bound_high"], MUTED, lw=9, alpha=0.3, label="What the totals allow"
    )
    axes.hlines(rows, groups["low"], groups["high"], INK, lw=1.5, label=f"{level} interval")
    dots = axes.scatter(
        groups["support"], rows, 36, np.where(unsure, "white", colours), edgecolors=colours.tolist(), zorder=3
    )
    columns = groups[["group", "support", "low", "high"]].itertuples(index=False)
    name_marks(
        dots,
        (f"{name}: {share:.1%} Democratic ({low:.1%} to {high:.1%})" for name, share, low, high in columns),
    )
    axes.axvline(0.5, **DASHED, zorder=0)
    axes.set(xlim=(-0.02, 1.02), xlabel="Democratic share of the two-party vote", ylabel="Group")
    percent_ticks(axes.xaxis)
    figure.legend(loc="outside upper right", ncols=2)
    hollow = " A hollow dot is little more than a guess: the totals cannot narrow that group’s band."
    return Chart(
        "How each group voted",
        figure,
        "The dot is the estimate. The grey band is every value that the vote totals allow (the Duncan-Davis "
        f"bounds). Anything narrower assumes that a group votes much alike in every {area}."
        + hollow
        * bool(unsure.any()),
        name="groups",
    )


def _groups_table(groups: pd.DataFrame, area: str, level: str) -> Table:
    shares = {
        "support": "Democratic share",
        "bound_low": "Lowest possible",
        "bound_high": "Highest possible",
        "turnout": "Turnout",
        "voter_share": "Share of all voters",
    }
    intervals = {"Democratic share": ("low", "high")}
    if "turnout_low" in groups and groups["turnout_low"].notna().all():
        intervals["Turnout"] = ("turnout_low", "turnout_high")
    ends = [end for pair in intervals.values() for end in pair]
    turnout = "estimated too" if "Turnout" in intervals else f"adjusted to match each {area}’s votes"
    return Table(
        "Groups",
        headed(groups, *ends, group="Group", **shares, voters="Voters"),
        f"The Democratic share is of the two-party vote, and intervals are {level}. Turnout is the part of a "
        f"group’s people who voted, and is {turnout}.",
        {**dict.fromkeys(shares.values(), ".1%"), "Voters": ",.0f"},
        intervals,
    )


def _change_chart(change: pd.DataFrame, area: str, level: str, doubtful: bool) -> Chart:
    points = 100 * change[["change", "low", "high"]]
    causes = [capitalized(CAUSE_NAMES[cause].format(area=area)) for cause in change["cause"]]
    names = [f"{cause}: {moved:+z.1f}" for cause, moved in zip(causes, points["change"], strict=True)]
    figure, axes, rows = named_rows(causes, row_height=0.27)
    axes.set_yticks(rows, names)
    bars = axes.barh(rows, points["change"], 0.6, color=np.where(points["change"] < 0, RIGHT, LEFT))
    name_marks(bars, (f"{name} points for Democrats" for name in names))
    axes.hlines(rows, points["low"], points["high"], INK)
    axes.axvline(0, color=MUTED, lw=0.6)
    axes.set(xlabel="Change in the Democratic share, points", ylabel="Cause")
    caveat = " The total is exact, but its split rests on group estimates that the totals cannot pin down."
    return Chart(
        "Where the change came from",
        figure,
        f"The first five bars add up to the total. Only {area}s that both parties contested count, and they "
        f"may differ between elections. Lines are {level} intervals, from resampling the {area}s."
        + caveat
        * doubtful,
        name="change",
    )


def _group_change_table(groups: pd.DataFrame, level: str) -> Table:
    change = "Change, points"
    in_points = groups.assign(**{column: 100 * groups[column] for column in ("change", "low", "high")})
    return Table(
        "Change in each group’s Democratic share",
        headed(
            in_points, "low", "high", group="Group", previous_support="Before", support="Now", change=change
        ),
        f"With {level} intervals. One that spans 0 shows no clear change.",
        {"Before": ".1%", "Now": ".1%", change: "+z.1f"},
        {change: ("low", "high")},
    )


def _fitted_chart(units: pd.DataFrame, area: str) -> Chart:
    figure, (axes,) = new_figure(height=4.6)
    predicted, actual = units["fitted_share"], units["dem_share"]
    size = float(np.clip(4000 / len(units), 0.5, 14))
    dots = axes.scatter(predicted, actual, size, MUTED, alpha=0.45, lw=0, rasterized=len(units) > 1000)
    columns = zip(units["unit"], actual, predicted, strict=True)
    name_marks(dots, (f"{name}: {was:.1%} Democratic, {fit:.1%} predicted" for name, was, fit in columns))
    misses = units.loc[[(actual - predicted).idxmax(), (actual - predicted).idxmin()]]
    axes.scatter(misses["fitted_share"], misses["dem_share"], 16, INK, lw=0)
    label_points(axes, misses["fitted_share"], misses["dem_share"], misses["unit"])
    diagonal(axes)
    axes.set(xlabel="Democratic share predicted from the groups", ylabel="Actual Democratic share")
    percent_ticks(axes.xaxis, axes.yaxis)
    return Chart(
        "Predicted against actual votes",
        figure,
        f"Each dot is one {area}, and the largest miss each way is named. One above the line is more "
        "Democratic than its groups explain. A curve in the cloud means that groups vote differently where "
        "they are many, which biases the estimates.",
        name="fit",
    )


def _areas_table(units: pd.DataFrame, area: str) -> Table:
    actual, predicted, gap = "Actual Democratic share", "Predicted from its groups", "Difference, points"
    rows = {
        capitalized(area): units["unit"],
        "Two-party votes": units["dem_votes"] + units["rep_votes"],
        actual: units["dem_share"],
        predicted: units["fitted_share"],
        gap: 100 * (units["dem_share"] - units["fitted_share"]),
    }
    return Table(
        f"Every {area}",
        pd.DataFrame(rows),
        "A positive difference means more Democratic than its groups explain.",
        {"Two-party votes": ",.0f", actual: ".1%", predicted: ".1%", gap: "+z.1f"},
    )
