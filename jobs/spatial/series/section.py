"""A series' part of the report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.report.blocks import Block, Chart, Heading, Table, headed
from electorate.jobs.report.style import CATEGORIES, INK, diagonal, new_figure
from electorate.jobs.spatial.figures import scale_for_variances
from electorate.jobs.spatial.findings import METRIC_NAMES, at_k
from electorate.jobs.spatial.section import validation_blocks

_DRAWN = {"variance": "Variance", "excess_kurtosis": "Excess kurtosis"}


def section(result: Result) -> Iterator[Block]:
    k = result["summary"].query("headline")["k"].iloc[0]
    trend, tables = result["trend"], at_k(result.tables, k)
    yield _trend(trend)
    elections = trend["election"].unique()
    changes = result["changes"].assign(measure=result["changes"]["metric"].map(METRIC_NAMES))
    overall = changes[(changes["earlier"] == elections[0]) & (changes["later"] == elections[-1])]
    yield Table(
        f"From {elections[0]} to {elections[-1]}", overall[["population", "measure", "verdict", "reason"]]
    )
    if len(predicted := tables["predicted_districts"]):
        yield Heading("Predicting the next election")
        yield _prediction(predicted)
        headers = {"baseline_error": "same as last time", "rule_error": "clusters at the new midpoint"}
        yield Table(
            "Summed squared error of district shares",
            headed(tables["prediction"], "earlier", "later", "districts", **headers),
            f"Over the precincts that were contested both times, at K = {k}. Lower is better.",
        )
    yield from validation_blocks(tables)


def _trend(trend: pd.DataFrame) -> Chart:
    elections, ks = list(trend["election"].unique()), list(trend["k"].unique())
    figure, panels = new_figure(2, 2, height=4.6)
    for row, (metric, label) in enumerate(_DRAWN.items()):
        for axes, population in zip(panels[2 * row : 2 * row + 2], ("voters", "candidates"), strict=True):
            figures = trend[(trend["metric"] == metric) & (trend["population"] == population)]
            drawn = ks if population == "voters" else ks[:1]
            for place, k in enumerate(drawn):
                rows = figures[figures["k"] == k]
                at = np.arange(len(elections)) + 0.5 * (place - (len(drawn) - 1) / 2) / len(drawn)
                colour = CATEGORIES[place % len(CATEGORIES)] if population == "voters" else INK
                axes.vlines(at, rows["low"], rows["high"], color=colour)
                axes.plot(
                    at, rows["value"], "o", color=colour, label=f"K = {k}" if axes is panels[0] else None
                )
            axes.set_xticks(range(len(elections)), elections, rotation=30 if len(elections) > 3 else 0)
            axes.set(ylabel=label, xlim=(-0.5, len(elections) - 0.5), title="" if row else population.title())
    scale_for_variances(panels[0])
    figure.legend(loc="outside lower center", ncols=min(len(ks), 6))
    return Chart(
        "Polarization by election",
        figure,
        "Bars are 90% intervals. A change counts only where they are apart, at every K.",
    )


def _prediction(predicted: pd.DataFrame) -> Chart:
    figure, panels = new_figure(2, height=3.2)
    for axes, column, title in zip(
        panels, ("baseline", "rule"), ("Same as last time", "Clusters at the new midpoint"), strict=True
    ):
        diagonal(axes)
        axes.set_prop_cycle(color=CATEGORIES)
        for later, rows in predicted.groupby("later", sort=False):
            axes.plot(rows[column], rows["left_share"], "o", markersize=4, label=f" {later}")
        axes.set(
            title=title, xlabel="Predicted left share", ylabel="Actual left share", xlim=(0, 1), ylim=(0, 1)
        )
    panels[0].legend(handletextpad=0)
    return Chart(
        "Predicted and actual district shares",
        figure,
        "Each dot is a district. An election that lies to one side of the diagonal had a national swing.",
    )
