"""The figures of a generic-ballot forecast."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from electorate.jobs.core.wording import chance, counted
from electorate.jobs.polls.settings import MAJORITY
from electorate.jobs.report.blocks import Chart
from electorate.jobs.report.marks import label_points, name_marks
from electorate.jobs.report.style import (
    DASHED,
    INK,
    LEFT,
    MUTED,
    RIGHT,
    named_rows,
    new_figure,
    percent_ticks,
    shortened,
)

VISIBLE_TAIL = 0.005
_POLLS_SHOWN = 2000
# As many names as fit down a printed page.
_MOST_LABELLED = 64


def plausible(seats: pd.DataFrame) -> pd.DataFrame:
    return seats[(seats["at_least"] > VISIBLE_TAIL) & (seats["probability"].cumsum() > VISIBLE_TAIL)]


def _seat_names(seats: pd.DataFrame) -> list[str]:
    rows = seats[["rep_seats", "at_least"]].itertuples(index=False)
    return [f"At least {count} Republican seats: {chance(at_least)}" for count, at_least in rows]


def seats_chart(seats: pd.DataFrame, summary: "pd.Series[Any]") -> Chart:
    figure, (axes,) = new_figure(height=2.8)
    majority = seats["rep_seats"] >= MAJORITY
    for party, colour, bars, odds in (
        ("Democratic", LEFT, seats[~majority], 1 - summary["rep_majority"]),
        ("Republican", RIGHT, seats[majority], summary["rep_majority"]),
    ):
        if len(bars):
            label = f"{party} majority: {chance(odds)}"
            drawn = axes.bar(bars["rep_seats"], bars["probability"], 1, color=colour, lw=0, label=label)
            name_marks(drawn, _seat_names(bars))
    if held := summary.get("seats_held"):
        axes.axvline(held, color=INK, linestyle="--", linewidth=1, label=f"Last time: {held}")
    figure.legend(loc="outside upper center", ncols=3, fontsize=9, handlelength=1.4, columnspacing=1.2)
    percent_ticks(axes.yaxis)
    axes.set(xlabel="Republican seats", ylabel="Chance")
    return Chart(
        "Republican seats",
        figure,
        f"Each bar is the chance of exactly that many seats. A majority takes {MAJORITY}.",
        name="seats",
    )


def at_least_chart(seats: pd.DataFrame) -> Chart:
    figure, (axes,) = new_figure(height=2.6)
    majority = seats[seats["rep_seats"] == MAJORITY]
    colours = np.where(seats["rep_seats"] >= MAJORITY, RIGHT, LEFT)
    name_marks(axes.scatter(seats["rep_seats"], seats["at_least"], 9, colours, lw=0), _seat_names(seats))
    axes.scatter(majority["rep_seats"], majority["at_least"], 30, INK)
    names = [f"A majority: {chance(at_least)}" for at_least in majority["at_least"]]
    label_points(axes, majority["rep_seats"], majority["at_least"], names)
    percent_ticks(axes.yaxis)
    axes.grid(alpha=0.25)
    axes.set(xlabel="Republican seats", ylabel="Chance of at least this many", ylim=(-0.03, 1.1))
    return Chart(
        "At least how many seats?",
        figure,
        "Pick a number of seats. The height is the chance that Republicans win that many or more.",
        name="at_least",
    )


def trend_chart(trend: pd.DataFrame, polls: pd.DataFrame, level: str) -> Chart:
    figure, (share, majority) = new_figure(rows=2, height=4.8)
    share.get_gridspec().set_height_ratios([2, 1])  # type: ignore[union-attr]
    shown = polls.iloc[::-1].iloc[:: 1 + len(polls) // _POLLS_SHOWN]
    share.fill_between(trend["date"], trend["low"], trend["high"], color=RIGHT, alpha=0.15, linewidth=0)
    rows = shown[["pollster", "end_date", "rep_share"]].itertuples(index=False)
    name_marks(
        share.scatter(shown["end_date"], shown["rep_share"], 7, MUTED, lw=0),
        (f"{pollster}, {ended:%Y-%m-%d}: {value:.1%} Republican" for pollster, ended, value in rows),
    )
    first, last = trend["date"].iloc[[0, -1]]
    margin = (last - first) / 50 + pd.Timedelta(days=3)
    for axes, column in ((share, "rep_share"), (majority, "rep_majority")):
        axes.axhline(0.5, **DASHED)
        axes.plot(trend["date"], trend[column], color=RIGHT, marker="o", markevery=[-1], markersize=4)
        dates = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(dates)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(dates, show_offset=False))  # type: ignore[no-untyped-call]
        axes.set_xlim(first - margin, last + margin)
        percent_ticks(axes.yaxis)
    share.set(ylabel="Republican two-party share")
    majority.set(
        xlabel=f"Date, {first:%B %Y} to {last:%B %Y}", ylabel="Chance of a\nRepublican majority", ylim=(0, 1)
    )
    figure.align_ylabels()
    dots = "the polls" if len(shown) == len(polls) else f"{len(shown):,} of the polls"
    return Chart(
        "The forecast over time",
        figure,
        "The lines are the forecast for election day from the polls that had ended by each date, and the "
        f"band is its {level} interval. Dots are {dots} as published, whereas the forecast allows for "
        "who ran them and when.",
        name="trend",
    )


def pollsters_chart(pollsters: pd.DataFrame, consensus: str, level: str) -> Chart:
    """`pollsters` are in order, with their leans in points."""
    if len(pollsters) <= _MOST_LABELLED:
        crowded = len(pollsters) > _MOST_LABELLED / 2
        figure, axes, rows = named_rows(pollsters["pollster"], row_height=0.135 if crowded else 0.22)
        names = pollsters["pollster"].map(shortened) + " (" + pollsters["polls"].astype(str) + ")"
        axes.set_yticks(rows, names, fontsize=7.5 if crowded else 10)
        axes.set_ylabel("Pollster (number of polls)")
    else:
        figure, (axes,) = new_figure(height=6)
        rows = 1 + np.arange(len(pollsters))
        axes.invert_yaxis()
        axes.set_ylabel("Pollsters, ranked by lean")
        busiest = np.argsort(-pollsters["polls"].to_numpy(), kind="stable")[:12]
        label_points(
            axes, pollsters["lean_high"].iloc[busiest], rows[busiest], pollsters["pollster"].iloc[busiest]
        )
    axes.axvline(0, **DASHED)
    axes.hlines(rows, pollsters["lean_low"], pollsters["lean_high"], MUTED, lw=min(1.2, 60 / len(rows)))
    dots = axes.scatter(pollsters["lean"], rows, 18, np.where(pollsters["lean"] > 0, RIGHT, LEFT), zorder=3)
    columns = pollsters[["pollster", "lean", "polls"]].itertuples(index=False)
    name_marks(
        dots,
        (
            f"{name}: {abs(lean):.1f} points more {'Republican' if lean > 0 else 'Democratic'}, "
            f"from {counted(polls, 'poll')}"
            for name, lean, polls in columns
        ),
    )
    axes.xaxis.set_major_formatter(
        lambda lean, _: f"{'R' if lean > 0 else 'D'} +{abs(lean):g}" if lean else "0"
    )
    axes.set_xlabel("Lean, in points of two-party share")
    return Chart(
        "Which way each pollster leans",
        figure,
        f"A pollster’s lean, or house effect, is how far it lies from {consensus}. Red is more Republican "
        f"than that, and blue more Democratic. Lines are {level} intervals: one that crosses 0 shows no "
        "clear lean. A point of share is two points of margin.",
        name="pollsters",
    )
