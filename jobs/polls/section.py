"""The report's section on a generic-ballot forecast."""

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import counted
from electorate.jobs.polls.settings import MAJORITY
from electorate.jobs.report.blocks import Block, Chart, Paragraph, Table
from electorate.jobs.report.style import INK, LEFT, MUTED, RIGHT, named_rows, new_figure, percent_ticks

_POLLSTERS_SHOWN = 20
_POLLS_SHOWN = 2000
_VISIBLE_TAIL = 0.002


def section(result: Result) -> list[Block]:
    blocks: list[Block] = [
        Paragraph(_method(result)),
        Chart(
            "The forecast over time",
            _trend(result["trend"], result["polls"]),
            "The line is the forecast for election day from the polls that had ended by each date, and the "
            "band its 90% interval. Dots are the polls, with no adjustment for their pollster or population.",
        ),
        Chart(
            "Republican seats",
            _seats(result["seats"], result["summary"]),
            f"Each bar is the chance of that many seats. Red bars, from {MAJORITY} up, are a majority.",
        ),
        Chart(
            "Pollsters",
            _pollsters(result["pollsters"]),
            f"Each pollster's own reading with its 90% interval, for up to {_POLLSTERS_SHOWN} with the most "
            "polls. The number of polls is in brackets.",
        ),
    ]
    if "populations" in result.tables:
        effects = result["populations"].set_index("population")[["effect", "low", "high"]].iloc[1:]
        blocks.append(
            Table(
                "Who was asked",
                (100 * effects).reset_index().rename(columns=str.capitalize),
                "Points of Republican two-party share, against a poll of likely voters, with 90% intervals.",
                dict.fromkeys(("Effect", "Low", "High"), "+z.1f"),
            )
        )
    return blocks


def _method(result: Result) -> str:
    summary = result["summary"].iloc[0]
    basis = (
        f"The forecast for {summary['election_day']:%Y-%m-%d} rests on "
        f"{counted(summary['polls'], 'poll')} by {counted(summary['pollsters'], 'pollster')}."
    )
    if summary["method"] == "beta":
        return f"{basis} The beta method gives each pollster equal weight, and lets old polls fade."
    constants = result["constants"].iloc[0]
    return (
        f"{basis} The pooled method allows for drift, for each pollster's lean, and for an error of "
        f"{100 * constants['shared_error']:.1f} points that all polls share. Its constants come from "
        f"the polls of {constants['poll_cycles'].replace(' ', ', ')}, and from the seats of "
        f"{len(constants['seat_cycles'].split())} elections."
    )


def _trend(trend: pd.DataFrame, polls: pd.DataFrame) -> Figure:
    figure, (axes,) = new_figure()
    shown = polls.iloc[:: 1 + len(polls) // _POLLS_SHOWN]
    axes.axhline(0.5, color=MUTED, linewidth=0.8)
    axes.fill_between(trend["date"], trend["low"], trend["high"], color=RIGHT, alpha=0.15, linewidth=0)
    axes.plot(shown["end_date"], shown["rep_share"], ".", color=MUTED, markersize=4)
    axes.plot(trend["date"], trend["rep_share"], color=RIGHT, marker="o", markevery=[-1], markersize=4)
    dates = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(dates)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(dates, show_offset=False))  # type: ignore[no-untyped-call]
    percent_ticks(axes.yaxis)
    first, last = trend["date"].iloc[[0, -1]]
    margin = (last - first) / 50 + pd.Timedelta(days=3)
    axes.set(
        xlim=(first - margin, last + margin),
        xlabel=f"Date, {first:%B %Y} to {last:%B %Y}",
        ylabel="Republican two-party share",
    )
    return figure


def _seats(seats: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    figure, (axes,) = new_figure(height=2.6)
    shown = seats[(seats["at_least"] > _VISIBLE_TAIL) & (seats["probability"].cumsum() > _VISIBLE_TAIL)]
    colours = np.where(shown["rep_seats"] >= MAJORITY, RIGHT, LEFT)
    axes.bar(shown["rep_seats"], shown["probability"], width=1, color=colours, linewidth=0)
    if "seats_held" in summary:
        axes.axvline(summary["seats_held"].iloc[0], color=INK, linestyle="--", linewidth=1, label="Held now")
        axes.legend()
    percent_ticks(axes.yaxis)
    axes.set(xlabel="Republican seats", ylabel="Chance")
    return figure


def _pollsters(pollsters: pd.DataFrame) -> Figure:
    shown = pollsters.nlargest(_POLLSTERS_SHOWN, "polls").sort_values("rep_share", ascending=False)
    figure, axes, rows = named_rows(shown["pollster"] + " (" + shown["polls"].astype(str) + ")")
    axes.axvline(0.5, color=MUTED, linewidth=0.8)
    axes.hlines(rows, shown["low"], shown["high"], color=MUTED)
    axes.scatter(shown["rep_share"], rows, c=np.where(shown["rep_share"] > 0.5, RIGHT, LEFT), s=18, zorder=3)
    percent_ticks(axes.xaxis)
    axes.set(xlabel="Republican two-party share")
    return figure
