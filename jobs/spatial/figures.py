"""The spatial model's figures. Each takes the tables of one K, unless it compares several."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from electorate.jobs.report.blocks import Chart
from electorate.jobs.report.maps import draw_map, outlines
from electorate.jobs.report.style import (
    CATEGORIES,
    INK,
    LEFT,
    LEFT_TO_RIGHT,
    MUTED,
    RIGHT,
    diagonal,
    new_figure,
)
from electorate.jobs.spatial.findings import Tables, scale_is_identified, wild_districts
from electorate.jobs.spatial.polarization import density

_TRACED_DRAWS = 200


def scale_for_variances(axes: Axes) -> None:
    """A log scale, unless the range is so narrow that it would have one tick or none."""
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:,g}")
    if np.divide(*axes.get_ylim()[::-1]) < 10:
        axes.set_yscale("linear")
    axes.minorticks_off()


def electorate(tables: Tables) -> Chart:
    clusters = tables["clusters"]
    sides = [
        tables["precincts"].drop_duplicates(["district", side])[side]
        for side in ("left_position", "right_position")
    ]
    positions = np.concatenate(sides)
    low, high = positions.min() - np.ptp(positions) / 2, positions.max() + np.ptp(positions) / 2
    at = np.linspace(low, high, 300)
    parts = density(at, *(clusters[column].to_numpy() for column in ("voter_share", "mean", "sd")))
    figure, [axes] = new_figure(height=3.6)
    bins = np.linspace(low, high, 33)
    for side, (name, colour) in enumerate((("Left candidates", LEFT), ("Right candidates", RIGHT))):
        heights = np.histogram(sides[side], bins)[0] / positions.size / (bins[1] - bins[0])
        axes.stairs(heights, bins, fill=True, color=colour, alpha=0.3, label=name)
    for number, part in enumerate(parts):
        axes.plot(at, part, color=MUTED, linewidth=1, label=None if number else "Clusters")
    axes.plot(at, parts.sum(axis=0), color=INK, linewidth=2.2, label="All voters")
    axes.set(xlabel="Position, from left to right", ylabel="Density", xlim=(low, high))
    figure.legend(loc="outside upper center", ncols=4, columnspacing=1)
    unseen = 1 - np.trapezoid(parts.sum(axis=0), at)
    beyond = f" The fit puts {unseen:.0%} of voters beyond the edges." if unseen >= 0.02 else ""
    return Chart(
        "Voters and candidates",
        figure,
        f"The black curve is where voters stand, the sum of the grey clusters. Bars are candidates.{beyond}",
    )


def over_k(summary: pd.DataFrame, polarization: pd.DataFrame) -> Chart:
    figure, [fit, spread] = new_figure(2, height=2.8)
    for column, label, marker in (
        ("log_posterior", "Fitted", "o"),
        ("held_out_log_likelihood", "Held out", "s"),
    ):
        gain = (summary[column] - summary["log_posterior"].iloc[0]) / summary["precincts"]
        fit.plot(
            summary["k"], gain, marker=marker, color=INK if marker == "o" else CATEGORIES[0], label=label
        )
    fit.set(xlabel="Clusters, K", ylabel="Log units gained per precinct", xticks=summary["k"])
    fit.legend()
    variance = polarization.query("population == 'voters' and metric == 'variance'")
    spread.vlines(variance["k"], variance["low"], variance["high"], color=MUTED)
    spread.plot(variance["k"], variance["value"], "o", color=INK)
    spread.set(xlabel="Clusters, K", ylabel="Voters' variance", xticks=summary["k"])
    scale_for_variances(spread)
    return Chart(
        "Fit against K",
        figure,
        "More clusters always fit better, and are worth having while districts left out of the fit gain too. "
        "On the right, bars are 90% intervals.",
    )


def search(tables: Tables) -> Chart:
    figure, [starts, traces] = new_figure(2, height=2.8)
    best, restarts = tables["summary"]["log_posterior"].iloc[0], tables["restarts"]
    for column, label, colour in (
        ("raw_log_posterior", "Powell", CATEGORIES[1]),
        ("log_posterior", "Polished", INK),
    ):
        starts.plot(np.sort(np.maximum(best - restarts[column], 0)), color=colour, label=label)
    starts.set_yscale("symlog", linthresh=1)
    starts.yaxis.set_major_formatter("{x:,g}")
    starts.set(xlabel="Restarts, best first", ylabel="Log units below the best", ylim=(-0.3, None))
    starts.legend()
    slowest = tables["parameters"].sort_values("ess").iloc[0]
    name = f"{slowest['parameter']}_{slowest['cluster']}"
    draws = tables["draws"].pivot(index="draw", columns="chain", values=name)
    draws = draws.iloc[:: max(len(draws) // _TRACED_DRAWS, 1), : len(CATEGORIES)]
    traces.set_prop_cycle(color=CATEGORIES)
    traces.plot(draws, linewidth=0.5, alpha=0.8)
    traces.set(xlabel="Draw", ylabel=f"Cluster {slowest['cluster']}'s {slowest['parameter']}")
    return Chart(
        "Restarts and chains",
        figure,
        "On the left, each step of the black line is a mode, and zero is the best. On the right, the chains "
        "of the slowest parameter should overlap in one even band.",
    )


def predictive(tables: Tables) -> Chart:
    bins, districts = tables["share_histogram"], tables["districts"]
    figure, [shares, fitted] = new_figure(2, height=2.8)
    shares.fill_between(
        bins["left_share"], bins["low"], bins["high"], color=CATEGORIES[0], alpha=0.5, label="Model"
    )
    shares.plot(bins["left_share"], bins["observed"], color=INK, label="Observed")
    shares.set(xlabel="Left share", ylabel="Precincts")
    shares.margins(y=0.25)
    shares.set_ylim(bottom=0)
    shares.legend(ncols=2, loc="upper center", columnspacing=1, handlelength=1.2)
    diagonal(fitted)
    fitted.scatter(districts["predicted_left_share"], districts["left_share"], s=14, color=INK)
    fitted.set(xlabel="District's predicted left share", ylabel="Observed left share")
    return Chart(
        "Predictive checks",
        figure,
        "If the model were true, the black line would mostly stay inside the band of simulated elections, "
        "and the districts would lie near the diagonal. A prediction uses only the district's candidates.",
    )


def maps(shapes: pd.DataFrame, tables: Tables, unit: str) -> Chart:
    """The vote and, where the fit can place them, voters and candidates."""
    precincts = tables["precincts"]
    voters = precincts["left_votes"] + precincts["right_votes"]
    # Zero is not the centre of every scale.
    centre = float(precincts.drop_duplicates(["district", "midpoint"])["midpoint"].median())
    columns = {"Right candidate's share": (precincts["right_votes"] / voters, 0.5)}
    reading = f"Blue is left and red is right. A white {unit} had no usable race."
    if scale_is_identified(tables["polarization"]):
        trusted = precincts.mask(precincts["district"].isin(wild_districts(precincts)))
        columns["Mean voter"] = trusted["mean"], centre
        columns["Vote-weighted candidate"] = trusted["candidate_position"], centre
        reading += (
            " Positions count from the median race's midpoint, and are white too where a score is wild."
        )
    paths = outlines(shapes["geometry"])
    figure, panels = new_figure(len(columns), height=2.9 if len(columns) > 1 else 4)
    for axes, (label, (column, middle)) in zip(panels, columns.items(), strict=True):
        sums = (column * voters).groupby(precincts[unit]).sum(min_count=1)
        values = (sums / voters[column.notna()].groupby(precincts[unit]).sum()).reindex(shapes[unit])
        # A few far-off clusters would wash out every other colour.
        norm = CenteredNorm(middle, float((values - middle).abs().quantile(0.75)) * 1.5)
        colours = LEFT_TO_RIGHT.with_extremes(bad="white")
        edges = {"edgecolors": MUTED, "linewidths": 0.2 if len(paths) < 500 else 0}
        areas = draw_map(axes, paths, array=values.to_numpy(), cmap=colours, norm=norm, **edges)
        figure.colorbar(areas, ax=axes, location="bottom", label=label, extend="both", shrink=0.85)
    return Chart(f"By {unit}", figure, reading)
