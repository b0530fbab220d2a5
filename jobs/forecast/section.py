"""The report's section on a district forecast: the seats, the districts, and what has moved them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import Parties, capitalized, chance, counted, percent
from electorate.jobs.forecast.chamber import is_whole, majority_chances, scope, seats_text
from electorate.jobs.forecast.evidence import position_blocks, trust_blocks
from electorate.jobs.forecast.tiles import seat_tiles
from electorate.jobs.inputs.ids import padded
from electorate.jobs.report.blocks import Block, Chart, Heading, Paragraph, Table, headed
from electorate.jobs.report.marks import name_marks
from electorate.jobs.report.style import (
    DASHED,
    INK,
    LEFT,
    LEFT_TO_RIGHT,
    MUTED,
    RIGHT,
    named_rows,
    new_figure,
    percent_ticks,
)

_DISTRICTS_SHOWN = 32
# Smaller chances, and smaller changes in one, are left out of charts and lists.
_VISIBLE, _NOTABLE = 0.002, 0.01


def section(result: Result) -> Iterator[Block]:
    """Results of the first release lack some tables and columns."""
    summary, districts = result["summary"].iloc[0], result["districts"]
    parties = Parties.of(summary)
    districts = districts.sort_values("district", key=padded).assign(
        unopposed=districts.get("unopposed", districts["left_share"].isin([0, 1]))
    )
    closest = districts.loc[(districts["left_share"] - 0.5).abs().nsmallest(_DISTRICTS_SHOWN).index]
    yield from _seat_blocks(result, parties)
    yield from _district_blocks(result, districts, closest, parties)
    if "trend" in result.tables and (news := list(_news(result, parties))):
        yield Heading("What has moved")
        yield from news
    if "precincts" in result.tables:
        yield from position_blocks(result, districts, closest, parties)
    yield from trust_blocks(result, parties)


def _seat_blocks(result: Result, parties: Parties) -> Iterator[Block]:
    summary, seats = result["summary"].iloc[0], result["seats"]
    seats = seats.assign(
        right_seats=len(seats) - 1 - seats["left_seats"], at_most=seats["probability"].cumsum()
    )
    tail = seats[["at_least", "at_most"]].min(axis=1)
    whole = majority_chances(seats) if is_whole(summary) else None
    yield Heading("Seats")
    yield Paragraph(
        f"The forecast counts {scope(summary)}. Districts share their errors, so they rise and fall "
        f"together. Shares are of the two-party vote, and brackets hold {percent(result.level)} intervals."
    )
    majorities = f" Blue is a majority for {parties.left}, and red one for {parties.right}."
    yield Chart(
        f"Seats for {parties.left}",
        _seats(seats[tail > _VISIBLE], whole, parties),
        f"The chance of exactly, and of at least, each number out of {scope(summary)}."
        + majorities * is_whole(summary),
        name="seats",
    )
    chances = {"probability": "Chance of exactly that", "at_least": "Chance of at least that"}
    other = f"Chance of at least that for {parties.right}"
    yield Table(
        "The chance of at least so many seats",
        headed(
            seats[tail > _NOTABLE / 2],
            left_seats=f"Seats for {parties.left}",
            **chances,
            right_seats=f"Seats for {parties.right}",
            at_most=other,
        ),
        f"Out of {scope(summary)}.",
        {chances["probability"]: ".1%", chances["at_least"]: chance, other: chance},
    )


def _seats(seats: pd.DataFrame, majorities: tuple[float, float] | None, parties: Parties) -> Figure:
    """Part of a chamber has no `majorities`."""
    figure, (exactly, at_least) = new_figure(rows=2, height=4.4)
    count, total = seats["left_seats"], int(seats[["left_seats", "right_seats"]].iloc[0].sum())
    lead = np.sign(2 * count - total) * bool(majorities)
    colours = list(lead.map({1: LEFT, 0: MUTED, -1: RIGHT}))
    names = [
        f"{counted(number, 'seat')} for {parties.left}: exactly {one:.1%}, at least {chance(more)}"
        for number, one, more in zip(count, seats["probability"], seats["at_least"], strict=True)
    ]
    name_marks(exactly.bar(count, seats["probability"], color=colours, linewidth=0), names)
    at_least.plot(count, seats["at_least"], color=MUTED, linewidth=1)
    size = np.clip(600 / len(seats), 8, 30)
    name_marks(at_least.scatter(count, seats["at_least"], size, colours, linewidths=0, zorder=3), names)
    at_least.set_ylim(-0.04, 1.04)
    at_least.grid(alpha=0.3)
    for axes, label in ((exactly, "exactly"), (at_least, "at least")):
        axes.set(ylabel=f"Chance of\n{label} that many", xlim=(count.min() - 0.8, count.max() + 0.8))
        axes.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        percent_ticks(axes.yaxis)
    at_least.set(
        xlabel=f"Seats for {parties.left}, of the {total:,} {'in the chamber' if majorities else 'counted'}"
    )
    if majorities:
        left, right = map(chance, majorities)
        exactly.set_title(f"Majority for {parties.right}: {right}", loc="left", color=RIGHT)
        exactly.set_title(f"Majority for {parties.left}: {left}", loc="right", color=LEFT)
    figure.align_ylabels()
    return figure


def _district_names(districts: pd.DataFrame, parties: Parties) -> list[str]:
    return [
        f"{row['district']}: unopposed, for {parties.left if row['left_share'] else parties.right}"
        if row["unopposed"]
        else f"{row['district']}: {row['left_share']:.1%} for {parties.left} ({row['low']:.1%} to "
        f"{row['high']:.1%}), chance {chance(row['left_wins'])}"
        for row in districts.to_dict("records")
    ]


def _district_blocks(
    result: Result, districts: pd.DataFrame, closest: pd.DataFrame, parties: Parties
) -> Iterator[Block]:
    summary, wins = result["summary"].iloc[0], f"Chance for {parties.left}"
    yield Heading("Districts")
    if many := len(districts) > len(closest):
        figure, by_state = seat_tiles(districts, _district_names(districts, parties), wins)
        order = (
            "with its number, in its state’s rough place"
            if by_state
            else f"from the safest for {parties.left} to the safest for {parties.right}"
        )
        yield Chart(
            "Every seat",
            figure,
            f"One tile for each of the {len(districts):,} districts forecast, {order}. Grey is a toss-up.",
            name="map",
        )
    yield Chart(
        f"The {len(closest)} closest districts" if many else "Each district’s forecast",
        _shares(closest, parties),
        f"Each dot is the expected share for {parties.left}, and its line the {percent(result.level)} "
        "interval.",
        name="districts",
    )
    yield _every_district(districts, parties)
    if is_whole(summary) and (likely := districts["tipping_point"] >= _NOTABLE).any():
        rows = districts[likely].sort_values("tipping_point", ascending=False, kind="stable")
        decides = "Chance of being the tipping point"
        yield Table(
            "Tipping points",
            headed(rows, district="District", tipping_point=decides, left_wins=wins),
            "With all seats in order of their results, the tipping point is the one that decides the "
            f"majority. These have a chance of at least {percent(_NOTABLE)}.",
            {decides: ".1%", wins: chance},
        )


def _shares(districts: pd.DataFrame, parties: Parties) -> Figure:
    districts = districts.sort_values("left_share", ascending=False, kind="stable")
    figure, axes, rows = named_rows(districts["district"], row_height=0.19)
    axes.hlines(rows, districts["low"], districts["high"], color=MUTED)
    axes.axvline(0.5, **DASHED)
    colours = LEFT_TO_RIGHT(1 - districts["left_wins"].to_numpy())
    dots = axes.scatter(districts["left_share"], rows, 28, colours, edgecolors=INK, linewidths=0.4, zorder=3)
    name_marks(dots, _district_names(districts, parties))
    chances = axes.secondary_yaxis("right")
    chances.set_yticks(rows, districts["left_wins"].map(chance).mask(districts["unopposed"], "unopposed"))
    chances.set_ylabel(f"Chance for {parties.left}")
    percent_ticks(axes.xaxis)
    axes.set(xlabel=f"Share for {parties.left}", ylabel="District")
    return figure


def _every_district(districts: pd.DataFrame, parties: Parties) -> Table:
    wins, share = f"Chance for {parties.left}", f"Share for {parties.left}"
    incumbent = districts["incumbent"].round()
    holder = incumbent.map({1: capitalized(parties.left), 0: "", -1: capitalized(parties.right)})
    # From precincts, the incumbent may be a guess from the last result.
    holder = holder.mask((incumbent != districts["incumbent"]) & (incumbent != 0), holder + ", probably")
    rows = districts.assign(
        holder=holder.mask(districts["unopposed"], (holder + " (unopposed)").str.lstrip())
    )
    rows.loc[rows["unopposed"], ["left_share", "low", "high"]] = np.nan
    headers = {
        "district": "District",
        "left_wins": wins,
        "left_share": share,
        "holder": "Incumbent",
        "polls": "Polls",
        "left_candidate": capitalized(parties.left),
        "right_candidate": capitalized(parties.right),
    }
    return Table(
        "Every district",
        headed(rows, "low", "high", **{name: header for name, header in headers.items() if name in rows}),
        formats={wins: chance, share: ".1%"},
        intervals={share: ("low", "high")},
    )


def _news(result: Result, parties: Parties) -> Iterator[Block]:
    summary, changes = result["summary"].iloc[0], result["changes"]
    if len(result["trend"]) > 1:
        yield Chart(
            "The forecast by date",
            _trend(result["trend"], summary, parties),
            f"The expected seats and their {percent(result.level)} interval, from the polls that had ended "
            f"by each day, out of {scope(summary)}.{' The dashed line is half.' * is_whole(summary)}",
            name="trend",
        )
    moved = changes.assign(change=100 * (changes["left_wins"] - changes["left_wins_before"]))
    moved = moved[moved["change"].abs() >= 100 * _NOTABLE]
    if len(moved):
        points = {
            "change": "Change in chance",
            "from_swing": "Change in share, from the nation",
            "from_polls": "Change in share, from district polls",
        }
        chances = {"left_wins_before": "Chance then", "left_wins": "Chance now"}
        moved = moved.assign(from_swing=100 * moved["from_swing"], from_polls=100 * moved["from_polls"])
        moved = moved.sort_values("change", key=abs, ascending=False, kind="stable")
        yield Table(
            f"Districts that have moved since {changes['since'].iloc[0]:%Y-%m-%d}",
            headed(moved, district="District", **chances, **points, new_polls="New polls"),
            f"Chances and shares are for {parties.left}, and changes are in points. A poll also moves the "
            "districts that are like its own.",
            dict.fromkeys(points.values(), "+z.1f") | dict.fromkeys(chances.values(), chance),
        )


def _trend(trend: pd.DataFrame, summary: "pd.Series[Any]", parties: Parties) -> Figure:
    figure, (axes,) = new_figure(height=2.6)
    dates, seats = trend["date"], trend["left_seats"]
    axes.fill_between(dates, trend["seats_low"], trend["seats_high"], color=LEFT, alpha=0.15, linewidth=0)
    axes.plot(dates, seats, color=LEFT)
    name_marks(
        axes.scatter(dates, seats, s=12, color=LEFT),
        (
            f"{row['date']:%Y-%m-%d}: {seats_text(row['left_seats'], summary)} ({row['seats_low']} to "
            f"{row['seats_high']}) of {scope(summary)}"
            for row in trend.to_dict("records")
        ),
    )
    if is_whole(summary):
        axes.axhline(summary["counted_seats"] / 2, **DASHED)
    axes.set_xticks(days := dates[::-3], days.dt.strftime("%d %b"))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axes.set(
        xlabel="Date of the forecast",
        ylabel=f"Seats for {parties.left},\nof the {summary['counted_seats']:,} counted",
    )
    return figure
