"""The report section of a demographics fit."""

import numpy as np
import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.report.blocks import Block, Chart, Table, span
from electorate.jobs.report.style import INK, LEFT, MUTED, RIGHT, named_rows, new_figure, percent_ticks


def _support_chart(groups: pd.DataFrame) -> Chart:
    figure, axes, rows = named_rows(groups["group"], row_height=0.34)
    axes.hlines(
        rows, groups["bound_low"], groups["bound_high"], MUTED, lw=9, alpha=0.3, label="Duncan-Davis bounds"
    )
    axes.hlines(rows, groups["low"], groups["high"], INK, lw=2, label="90% interval")
    axes.scatter(groups["support"], rows, 22, np.where(groups["support"] < 0.5, RIGHT, LEFT), zorder=3)
    axes.axvline(0.5, color=MUTED, lw=0.6, zorder=0)
    axes.set(xlim=(-0.01, 1.01), xlabel="Democratic two-party share")
    percent_ticks(axes.xaxis)
    figure.legend(loc="outside upper right", ncols=2)
    return Chart(
        "Support by group",
        figure,
        "The dot is the estimate, and its line the 90% interval. The grey band is every value "
        "that the vote totals allow: anything narrower rests on assumptions about how units differ.",
    )


def _groups_table(groups: pd.DataFrame) -> Table:
    rows = {
        "Group": groups["group"],
        "Support": groups["support"],
        "90% interval": span(groups["low"], groups["high"], ".1%"),
        "Bounds": span(groups["bound_low"], groups["bound_high"], ".1%"),
        "Voters": groups["voters"],
        "Turnout": groups["turnout"],
    }
    if "turnout_low" in groups and groups["turnout_low"].notna().all():
        rows["Its interval"] = span(groups["turnout_low"], groups["turnout_high"], ".0%")
    return Table(
        "Groups",
        pd.DataFrame(rows),
        "Voters and turnout are modelled, in the units that were used.",
        {"Support": ".1%", "Voters": ",.0f", "Turnout": ".1%"},
    )


def _fitted_chart(units: pd.DataFrame) -> Chart:
    figure, (axes,) = new_figure(height=4)
    size = float(np.clip(4000 / len(units), 0.5, 14))
    axes.scatter(
        units["fitted_share"], units["dem_share"], size, INK, alpha=0.4, lw=0, rasterized=len(units) > 1000
    )
    axes.axline((0.5, 0.5), slope=1, color=MUTED, lw=0.8)
    axes.set(xlabel="Fitted Democratic share", ylabel="Actual Democratic share")
    percent_ticks(axes.xaxis, axes.yaxis)
    return Chart(
        "Fitted against actual votes",
        figure,
        "Each dot is a unit. One above the line is more Democratic than its groups explain. A curve in the "
        "cloud means that groups vote differently where they are many, which biases the estimates.",
    )


def _change_chart(change: pd.DataFrame) -> Chart:
    points = 100 * change[["change", "low", "high"]]
    names = change["cause"].str.capitalize() + points["change"].map("  {:+z.1f}".format)
    figure, axes, rows = named_rows(names, row_height=0.27)
    axes.barh(rows, points["change"], 0.6, color=np.where(points["change"] < 0, RIGHT, LEFT))
    axes.hlines(rows, points["low"], points["high"], INK)
    axes.axvline(0, color=MUTED, lw=0.6)
    axes.set_xlabel("Points of Democratic two-party share")
    return Chart(
        f"The change since {change['previous'].iloc[0]}",
        figure,
        "The first five bars add up to the total. Coverage is the effect of different units being contested, "
        "and unexplained is the change in the gap between actual and fitted votes. Lines are 90% intervals.",
    )


def _group_change_table(groups: pd.DataFrame) -> Table:
    rows = {
        "Group": groups["group"],
        "Before": groups["previous_support"],
        "Now": groups["support"],
        "Change, points": 100 * groups["change"],
        "90% interval": span(100 * groups["low"], 100 * groups["high"], "+z.1f"),
    }
    formats = {"Before": ".1%", "Now": ".1%", "Change, points": "+z.1f"}
    return Table("Change in each group's support", pd.DataFrame(rows), formats=formats)


def section(result: Result) -> list[Block]:
    groups = result["groups"]
    blocks: list[Block] = [_support_chart(groups), _groups_table(groups), _fitted_chart(result["units"])]
    if "change" in result.tables:
        blocks += [_change_chart(result["change"]), _group_change_table(result["group_change"])]
    return blocks
