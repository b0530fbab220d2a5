"""The positions model's part of the report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import counted
from electorate.jobs.positions.findings import FEWEST_SEATS, main_maps, place_name
from electorate.jobs.report.blocks import Block, Chart, Heading, Paragraph, Table, headed
from electorate.jobs.report.style import (
    DASHED,
    INK,
    LEFT,
    LEFT_TO_RIGHT,
    MUTED,
    RIGHT,
    diagonal,
    new_figure,
    percent_ticks,
)

_MAPS_SHOWN, _RACES_SHOWN = 4, 20
_METRICS = {
    "left_share": ("Left's share of the vote", ".1%"),
    "left_seats": ("Left's seats", ".1f"),
    "efficiency_gap": ("Efficiency gap", "+.1%"),
    "mean_median": ("Median less mean district", "+.1%"),
}


def section(result: Result) -> Iterator[Block]:
    summary = result["summary"].iloc[0]
    yield Paragraph(
        f"{counted(summary['precincts'], 'precinct')} and {counted(summary['races'], 'contested race')}. "
        "Left is Democratic and right Republican. A position of 0 splits evenly in the average contest, "
        "and one of 0.25 votes 60% for the right. Ranges are 90% intervals."
    )
    maps = (
        main_maps(result["maps"], result["contests"]["office"]) if "maps" in result.tables else pd.DataFrame()
    )
    for place in range(min(len(maps), _MAPS_SHOWN)):
        yield from _map_blocks(result, maps.iloc[[place]])
    yield Heading("Precincts and candidates")
    yield _precincts(result["precincts"])
    between = result["polarization"].query("metric == 'between_precincts'")
    yield Table(
        "Geographic polarization",
        headed(between, "state", "year", value="between precincts", low="low", high="high"),
        "The share of the variance in voters' positions that lies between precincts. The rest lies within "
        "them.",
        dict.fromkeys(["between precincts", "low", "high"], ".1%"),
    )
    yield from _candidates(result)
    yield Heading("How far to trust the fit")
    yield Table(
        "Contests",
        headed(
            result["contests"].sort_values("votes", ascending=False),
            "state",
            "year",
            "office",
            "races",
            "contested",
            "loading",
            noise_sd="noise",
        ),
        "A loading near 1 and little noise mean that a contest divides precincts as the others do.",
    )
    ratios = result["checks"]["value"]
    yield Paragraph(
        f"Precincts scatter {ratios.median():.2f} times as much as in elections simulated from the fit. The "
        f"largest R-hat is {summary['max_rhat']:.3f}, and the smallest effective sample size "
        f"{summary['min_ess']:,.0f}."
    )


def _map_blocks(result: Result, chosen: pd.DataFrame) -> Iterator[Block]:
    keys = chosen[["state", "map", "year"]]
    districts, curve, metrics = (result[table].merge(keys) for table in ("districts", "seats_votes", "maps"))
    races = result["races"].rename(columns={"office": "map", "left_share": "actual"})
    districts = districts.merge(races[[*keys.columns, "district", "actual"]], how="left")
    yield Heading(place_name(*keys.iloc[0]))
    yield districts_chart(districts)
    yield _curve(curve, metrics)
    texts = [
        "{1:{0}} ({2:{0}} to {3:{0}})".format(_METRICS[str(row.metric)][1], row.value, row.low, row.high)
        for row in metrics.itertuples()
    ]
    shown = (
        metrics.assign(text=texts)
        .pivot(index="metric", columns="basis", values="text")
        .reindex(list(_METRICS))
    )
    yield Table(
        "Votes into seats",
        shown.rename({metric: name for metric, (name, _) in _METRICS.items()}).reset_index(names="measure"),
        'A positive gap or difference favours the left. "As voted" takes the real results, and fills in '
        f"only the seats that were not contested. With under {FEWEST_SEATS} seats, neither means much.",
    )
    shares = {
        "left_share": "expected left share",
        "share_low": "from",
        "share_high": "to",
        "actual": "actual",
    }
    yield Table(
        "Every district",
        headed(districts, "district", median="median voter", low="low", high="high", **shares),
        "The expected share is what typical candidates for the office would get.",
        dict.fromkeys(shares.values(), ".1%") | dict.fromkeys(["median voter", "low", "high"], ".3f"),
    )


def districts_chart(districts: pd.DataFrame) -> Chart:
    figure, (axes,) = new_figure(height=3.6)
    ordered = districts.sort_values("left_share", ignore_index=True)
    rank, size = ordered.index + 1, np.clip(1200 / len(ordered), 6, 30)
    colours = np.where(ordered["left_share"] > 0.5, LEFT, RIGHT)
    axes.vlines(
        rank,
        ordered["share_low"],
        ordered["share_high"],
        colors=list(colours),
        alpha=0.35,
        linewidth=size / 6 + 0.6,
    )
    axes.scatter(rank, ordered["actual"], s=size, color=INK, linewidths=0, label="Actual result")
    empty = ordered[~ordered["contested"]]
    axes.scatter(
        empty.index + 1,
        empty["left_share"],
        s=1.5 * size,
        facecolors="white",
        edgecolors=INK,
        linewidths=0.8,
        label="Not contested: expected share",
    )
    axes.axhline(0.5, **DASHED)
    axes.set(xlabel="Districts, from the right's safest to the left's", ylabel="Left's share of the vote")
    if len(ordered) <= 20:
        axes.set_xticks(rank, list(ordered["district"]))
    percent_ticks(axes.yaxis)
    axes.legend(loc="upper left")
    return Chart(
        "Districts", figure, "Each bar spans what typical candidates would get in nine races of ten."
    )


def _curve(curve: pd.DataFrame, metrics: pd.DataFrame) -> Chart:
    figure, (axes,) = new_figure()
    axes.fill_between(curve["left_share"], curve["low"], curve["high"], color=LEFT, alpha=0.2, linewidth=0)
    axes.plot(curve["left_share"], curve["left_seats"], color=LEFT)
    axes.plot(*metrics.groupby("metric")["value"].first()[["left_share", "left_seats"]], "o", color=INK)
    axes.axhline(curve["seats"].iloc[0] / 2, **DASHED)
    axes.axvline(0.5, **DASHED)
    axes.set(xlabel="Left's share of the vote", ylabel="Left's seats")
    percent_ticks(axes.xaxis)
    return Chart(
        "Seats and votes",
        figure,
        "The seats if all districts swung alike from the dot. A map that treats both sides alike passes "
        "through the cross.",
    )


def _precincts(precincts: pd.DataFrame) -> Chart:
    figure, (axes,) = new_figure()
    heights, edges = np.histogram(precincts["position"].clip(-2.5, 2.5), 50, weights=precincts["voters"])
    centres = (edges[1:] + edges[:-1]) / 2
    axes.bar(centres, heights / heights.sum(), np.diff(edges), color=LEFT_TO_RIGHT(ndtr(2 * centres)))
    axes.set(xlabel="The precinct's position", ylabel="Share of voters")
    percent_ticks(axes.yaxis)
    return Chart(
        "Where precincts stand",
        figure,
        "Within each precinct, voters are assumed to spread normally around its position, with an sd of 1. "
        "Returns cannot show whether they do.",
    )


def _candidates(result: Result) -> Iterator[Block]:
    races = result["races"].dropna(subset="overperformance")
    if len(races) > 1:
        figure, (axes,) = new_figure(height=4.2)
        axes.scatter(races["expected_left_share"], races["left_share"], s=10, color=MUTED, linewidths=0)
        diagonal(axes)
        axes.set(xlabel="Expected left share", ylabel="Actual left share", aspect="equal")
        percent_ticks(axes.xaxis, axes.yaxis)
        yield Chart(
            "Every race", figure, "Above the line, the left's candidate did better than a typical one would."
        )
        largest = races.loc[races["overperformance"].abs().nlargest(_RACES_SHOWN).index]
        largest["race"] = list(
            map(place_name, largest["state"], largest["office"], largest["district"], largest["year"])
        )
        shares = {
            "left_share": "left share",
            "overperformance": "above expected",
            "low": "low",
            "high": "high",
        }
        yield Table(
            "The races furthest from expectation",
            headed(largest, "race", left_candidate="left", right_candidate="right", **shares),
            "Returns cannot tell a strong candidate from a weak opponent.",
            dict.fromkeys(shares.values(), "+.1%") | {"left share": ".1%"},
        )
    if "winners" in result.tables:
        winners = result["winners"]
        figure, (axes,) = new_figure()
        axes.scatter(
            winners["median"],
            winners["score"],
            s=14,
            color=list(np.where(winners["side"] == "left", LEFT, RIGHT)),
        )
        diagonal(axes)
        axes.set(xlabel="The district's median voter", ylabel="The winner's score")
        yield Chart(
            "Winners and their voters",
            figure,
            "Both are on the candidates' scale. A winner on the line stands at the median.",
        )
