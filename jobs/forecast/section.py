"""The report's section on a district forecast."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import chance, counted
from electorate.jobs.report.blocks import Block, Chart, Paragraph, Table
from electorate.jobs.report.style import (
    INK,
    LEFT,
    LEFT_TO_RIGHT,
    MUTED,
    RIGHT,
    named_rows,
    new_figure,
    percent_ticks,
)

_DISTRICTS_SHOWN = 40
_VISIBLE = 0.0005
_PARAMETERS = {
    "response": "Response to one unit of midpoint",
    "incumbency": "Incumbent's advantage",
    "place_sd": "Spread of lasting local effects",
    "personal_sd": "Spread of winners' personal effects",
    "passing_sd": "Spread of transient effects",
    "variance": "Variance of voters' positions",
}


def section(result: Result) -> list[Block]:
    summary, districts = result["summary"].iloc[0], result["districts"]
    closest = districts.iloc[(districts["left_share"] - 0.5).abs().argsort(kind="stable")[:_DISTRICTS_SHOWN]]
    hidden = len(districts) - len(closest)
    which = f" These are the {len(closest)} closest of {len(districts):,}." if hidden else ""
    contests = result["contests"][["year", "office", "races", "left_share", "weight", "tide", "stretch"]]
    parameters = result["parameters"][["parameter", "value", "low", "high"]].replace(
        {"parameter": _PARAMETERS}
    )
    return [
        Paragraph(
            f"The forecast for {summary['year']} pools {counted(summary['contests'], 'contest')} on "
            f"{counted(summary['precincts'], 'precinct')}. All districts share the error of the swing, so "
            "their results rise and fall together."
        ),
        Chart(
            "Each district's forecast",
            _shares(closest),
            "Each dot is the left's expected share, and its line the 90% interval. The chance that the left "
            f"wins is at the right edge.{which}",
        ),
        Chart(
            "Seats for the left",
            _seats(result["seats"]),
            "Each bar is the chance of that many seats: blue for a left majority, red for a right one, and "
            "grey for a tie.",
        ),
        Chart(
            "Where the districts stand",
            _positions(closest),
            "Each dot is a district's mean voter, with its 90% interval, and the triangles are its "
            "candidates. The intervals mostly share one uncertain scale, so the order is firmer than they "
            f"suggest.{which}",
        ),
        Table(
            "The contests",
            contests.rename(columns={"tide": "effect", "stretch": "slope"}).rename(columns=_header),
            "Weight fades with age. The effect is the push to the left against the average contest's, on the "
            "probit scale. A slope above 1 means that precincts differed more than in the last election.",
            {"Left share": ".1%", "Weight": ".2f", "Effect": "+z.2f", "Slope": ".2f"},
        ),
        Table(
            "The model's estimates",
            parameters.rename(columns=_header),
            "Medians and 90% intervals. All but the variance are on the probit scale, where 0.1 is about "
            "four points in a close race.",
            dict.fromkeys(("Value", "Low", "High"), "z,.2f"),
        ),
    ]


def _header(column: str) -> str:
    return column.replace("_", " ").capitalize()


def _by_district(districts: pd.DataFrame, low: str, high: str) -> tuple[Figure, Axes]:
    """A row for each district, with a line for its interval."""
    figure, axes, rows = named_rows(districts["district"], row_height=0.19)
    axes.hlines(rows, districts[low], districts[high], color=MUTED)
    axes.set(ylabel="District")
    return figure, axes


def _shares(districts: pd.DataFrame) -> Figure:
    districts = districts.sort_values("left_share", ascending=False)
    figure, axes = _by_district(districts, "low", "high")
    rows, wins = np.arange(len(districts)), districts["left_wins"]
    axes.axvline(0.5, color=INK, linewidth=0.8)
    colours = LEFT_TO_RIGHT(1 - wins.to_numpy())
    axes.scatter(districts["left_share"], rows, c=colours, edgecolors=INK, linewidths=0.4, s=28, zorder=3)
    chances = axes.secondary_yaxis("right")
    chances.set_yticks(rows, wins.map(chance))
    chances.set_ylabel("Chance that the left wins")
    percent_ticks(axes.xaxis)
    axes.set(xlabel="The left's two-party share")
    return figure


def _seats(seats: pd.DataFrame) -> Figure:
    figure, (axes,) = new_figure(height=2.6)
    shown = seats[seats["probability"] > _VISIBLE]
    lead = np.sign(2 * shown["left_seats"] - seats["left_seats"].max())
    axes.bar(shown["left_seats"], shown["probability"], color=lead.map({1: LEFT, 0: MUTED, -1: RIGHT}))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    percent_ticks(axes.yaxis)
    axes.set(xlabel=f"Seats for the left, of {len(seats) - 1:,}", ylabel="Chance")
    return figure


def _positions(districts: pd.DataFrame) -> Figure:
    districts = districts.sort_values("position")
    figure, axes = _by_district(districts, "position_low", "position_high")
    rows = np.arange(len(districts))
    axes.plot(districts["left_position"], rows, "<", color=LEFT, markersize=5, label="Left candidate")
    axes.plot(districts["position"], rows, "o", color=INK, markersize=4, label="Mean voter", zorder=3)
    axes.plot(districts["right_position"], rows, ">", color=RIGHT, markersize=5, label="Right candidate")
    figure.legend(loc="outside upper center", ncols=3)
    axes.set(xlabel="Position, on the candidates' scale")
    return figure
