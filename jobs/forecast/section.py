"""The report's section on a district forecast."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import chance, counted
from electorate.jobs.forecast.chamber import is_whole, scope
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
from electorate.jobs.report.tables import MOST_ROWS

_DISTRICTS_SHOWN, _ROWS_SHOWN = 40, 12
_VISIBLE = 0.0005
_PARAMETERS = {
    "lean": "Slope on the district's lean",
    "response": "Response to one unit of midpoint",
    "incumbency": "Incumbent's advantage",
    "challenged": "Change in that advantage where the race is polled",
    "carry": "Part of the last residual that an incumbent keeps",
    "open_carry": "Part that stays in an open seat",
    "stale_carry": "Further part, where the lean is older than the last election",
    "state_sd": "Spread of states' errors",
    "similar_sd": "Spread of similar districts' errors",
    "open_sd": "Spread of a race's own error, with no incumbent's record",
    "place_sd": "Spread of lasting local effects",
    "personal_sd": "Spread of winners' personal effects",
    "passing_sd": "Spread of a race's own error, with an incumbent's record",
    "variance": "Variance of voters' positions",
    "poll_lean": "District polls' lasting lean to the left",
    "partisan_shift": "A partisan poll's lean to its sponsor",
    "internal_shift": "A campaign's own poll's further lean",
    "poll_shrinkage": "Part of the margin that polls miss",
    "poll_election_sd": "Spread of one election's polling error",
    "poll_slope_sd": "Spread of that part between elections",
    "pollster_sd": "Spread of pollsters' leans",
    "poll_race_sd": "Spread of one race's polling error",
    "poll_drift_sd": "A race's drift in 100 days",
    "poll_noise_sd": "A poll's own error beyond sampling",
}


def section(result: Result) -> Iterator[Block]:
    """Results of earlier versions lack some tables and columns."""
    summary, districts = result["summary"].iloc[0], result["districts"]
    closest = districts.iloc[(districts["left_share"] - 0.5).abs().argsort(kind="stable")[:_DISTRICTS_SHOWN]]
    hidden = len(districts) - len(closest)
    which = f" These are the {len(closest)} closest of {len(districts):,}." if hidden else ""
    yield Paragraph(
        f"The forecast for {summary['year']} builds on {counted(summary['contests'], 'past contest')}"
        + (f" on {counted(summary['precincts'], 'precinct')}" if "precincts" in summary else "")
        + (
            f" and {counted(summary['district_polls'], 'district poll')}"
            if summary.get("district_polls")
            else ""
        )
        + (
            f". Seats are out of {scope(summary)}. Districts share their errors, so they rise and fall "
            "together."
        )
    )
    yield Chart(
        "Seats for the left",
        _seats(result["seats"]),
        f"Each bar is the chance of that many seats, out of {scope(summary)}. Blue is over half, red under, "
        "and grey a tie.",
    )
    if hidden:
        yield Chart(
            "Every seat",
            _tiles(districts),
            "Each tile is a district, in order of the left's chance, from blue for a sure left seat to red "
            "for a sure right one. An asterisk marks an unopposed seat.",
        )
    yield Chart(
        "The closest districts" if hidden else "Each district's forecast",
        _shares(closest),
        "Each dot is the left's expected share, and its line the 90% interval. The chance that the left "
        f"wins is at the right edge.{which}",
    )
    if "trend" in result.tables:
        yield from _news(result)
    yield from _every_district(districts)
    if "precincts" in summary:
        yield from _precinct_blocks(result, closest, which)
    parameters = result["parameters"]
    informed = parameters.get("informed", pd.Series(True, parameters.index))
    names = parameters["parameter"].replace(_PARAMETERS)
    assumed = (
        f" These data say little of the others, which stay near their priors: {'; '.join(names[~informed])}."
    )
    yield Table(
        "The model's estimates",
        parameters.assign(parameter=names)[informed][["parameter", "value", "low", "high"]].rename(
            columns=_header
        ),
        "With 90% intervals. Effects and spreads are on the probit scale, where 0.1 is about four points "
        f"in a close race.{'' if informed.all() else assumed}",
        dict.fromkeys(("Value", "Low", "High"), "z,.2f"),
    )


def _news(result: Result) -> Iterator[Block]:
    summary, districts, changes = result["summary"].iloc[0], result["districts"], result["changes"]
    if len(result["trend"]) > 1:
        yield Chart(
            "The forecast by date",
            _trend(result["trend"], summary["counted_seats"]),
            "The left's expected seats and their 90% interval, from the polls that had ended by each day, "
            f"out of {scope(summary)}. The dashed line is half.",
        )
    moved = changes.assign(size=(changes["left_wins"] - changes["left_wins_before"]).abs())
    if len(moved := moved[moved["size"] >= 0.01].nlargest(_ROWS_SHOWN, "size")):
        points = {"from_swing": "Points from the nation", "from_polls": "Points from district polls"}
        rows = moved[["district"]].assign(
            chance_then=moved["left_wins_before"].map(chance),
            chance_now=moved["left_wins"].map(chance),
            **{header: 100 * moved[column] for column, header in points.items()},
            new_polls=moved["new_polls"],
        )
        yield Table(
            f"What moved since {changes['since'].iloc[0]:%Y-%m-%d}",
            rows.rename(columns=_header),
            "The left's chances that changed most, and the points of share behind them. A poll also moves "
            "the districts that are like its own.",
            dict.fromkeys(points.values(), "+z.1f"),
        )
    if is_whole(summary) and len(tipping := districts[districts["tipping_point"] > 0]):
        rows = tipping.nlargest(_ROWS_SHOWN, "tipping_point")[["district", "tipping_point", "left_wins"]]
        yield Table(
            "Tipping points",
            rows.assign(left_wins=rows["left_wins"].map(chance)).rename(columns=_header),
            "How often each district is the one that decides the majority, when all are put in order of "
            "share.",
            {"Tipping point": ".1%"},
        )


def _every_district(districts: pd.DataFrame) -> Iterator[Block]:
    rows = districts.assign(left_wins=districts["left_wins"].map(chance))
    if "unopposed" in rows:
        rows.loc[rows["unopposed"], ["left_share", "low", "high"]] = np.nan
        rows["left_wins"] = rows["left_wins"].mask(
            rows["unopposed"], districts["left_wins"].map({1: "unopposed", 0: "no candidate"})
        )
    rows["incumbent"] = districts["incumbent"].round().map({1: "left", 0: "", -1: "right"})
    columns = [
        "district",
        "left_wins",
        "left_share",
        "low",
        "high",
        "incumbent",
        "polls",
        "left_candidate",
        "right_candidate",
    ]
    for start in range(0, len(rows), MOST_ROWS):
        yield Table(
            "Every district, continued" if start else "Every district",
            rows[start : start + MOST_ROWS].filter(columns).rename(columns=_header),
            formats=dict.fromkeys(("Left share", "Low", "High"), ".1%"),
        )


def _precinct_blocks(result: Result, closest: pd.DataFrame, which: str) -> Iterator[Block]:
    scaled = bool(result["summary"].iloc[0].get("candidates_scale", True))
    candidates = (
        ", and the triangles are its candidates. The intervals mostly share one uncertain scale, so the "
        "order is firmer than they suggest"
    )
    yield Chart(
        "Where the districts stand",
        _positions(closest, scaled),
        f"Each dot is a district's mean voter, with its 90% interval{candidates * scaled}.{which}",
    )
    contests = result["contests"][["year", "office", "races", "left_share", "weight", "tide", "stretch"]]
    yield Table(
        "The contests",
        contests.rename(columns={"tide": "effect", "stretch": "slope"}).rename(columns=_header),
        "Weight fades with age. The effect is the push to the left against the average contest's, on the "
        "probit scale. A slope above 1 means that precincts differed more than in the last election.",
        {"Left share": ".1%", "Weight": ".2f", "Effect": "+z.2f", "Slope": ".2f"},
    )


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
    axes.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    percent_ticks(axes.yaxis)
    axes.set(xlabel=f"Seats for the left, of {len(seats) - 1:,}", ylabel="Chance")
    return figure


def _positions(districts: pd.DataFrame, scaled: bool) -> Figure:
    districts = districts.sort_values("position")
    figure, axes = _by_district(districts, "position_low", "position_high")
    rows = np.arange(len(districts))
    axes.plot(districts["position"], rows, "o", color=INK, markersize=4, label="Mean voter", zorder=3)
    axes.set(xlabel="Position, in standard deviations of a precinct's voters")
    if scaled:
        axes.plot(districts["left_position"], rows, "<", color=LEFT, markersize=5, label="Left candidate")
        axes.plot(districts["right_position"], rows, ">", color=RIGHT, markersize=5, label="Right candidate")
        figure.legend(loc="outside upper center", ncols=3)
        axes.set(xlabel="Position, on the candidates' scale")
    return figure


def _tiles(districts: pd.DataFrame) -> Figure:
    districts, columns = districts.sort_values(["left_wins", "left_share"], ascending=False), 15
    lines = -(-len(districts) // columns)
    figure, (axes,) = new_figure(height=min(0.7 + 0.2 * lines, 20))
    chances = np.append(districts["left_wins"], np.full(lines * columns - len(districts), np.nan))
    mesh = axes.pcolormesh(
        chances.reshape(lines, columns),
        cmap=LEFT_TO_RIGHT.reversed(),
        vmin=0,
        vmax=1,
        edgecolors="white",
        linewidth=0.5,
    )
    unopposed = districts["left_share"].isin([0, 1])
    for place, (name, sure, alone) in enumerate(
        zip(districts["district"], abs(chances - 0.5) > 0.3, unopposed, strict=False)
    ):
        style = {"color": "white" if sure else INK, "fontsize": 6.5}
        axes.text(
            place % columns + 0.5,
            place // columns + 0.55,
            name[-6:] + "*" * alone,
            style,
            ha="center",
            va="center",
            in_layout=False,
        )
    axes.invert_yaxis()
    axes.set_axis_off()
    bar = figure.colorbar(
        mesh, location="bottom", aspect=50, shrink=0.6, pad=0.01, label="Chance that the left wins"
    )
    percent_ticks(bar.ax.xaxis)
    return figure


def _trend(trend: pd.DataFrame, seats: int) -> Figure:
    figure, (axes,) = new_figure(height=2.6)
    axes.fill_between(
        trend["date"], trend["seats_low"], trend["seats_high"], color=LEFT, alpha=0.15, linewidth=0
    )
    axes.plot(trend["date"], trend["left_seats"], "o-", color=LEFT, markersize=3)
    axes.axhline(seats / 2, color=INK, linewidth=0.8, linestyle="--")
    axes.set_xticks(days := trend["date"][::-3], days.dt.strftime("%d %b"))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axes.set(ylabel="Seats for the left")
    return figure
