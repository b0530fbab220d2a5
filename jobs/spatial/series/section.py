"""A series' part of the report."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import capitalized, counted, percent
from electorate.jobs.inputs.ids import padded
from electorate.jobs.report.blocks import Block, Chart, Heading, Paragraph, Table, headed
from electorate.jobs.report.marks import name_marks
from electorate.jobs.report.style import CATEGORIES, INK, diagonal, new_figure, shortened
from electorate.jobs.spatial.figures import predicted_against_actual, scale_for_variances
from electorate.jobs.spatial.findings import (
    METRIC_NAMES,
    Tables,
    at_k,
    led_by_office,
    parties_of,
    scale_is_identified,
    with_interval,
)
from electorate.jobs.spatial.section import flagged, polarization_table, validation_blocks
from electorate.jobs.spatial.series.prediction import root_mean_square

_DRAWN = ("variance", "excess_kurtosis")
_METHODS = {"rule": "Model", "baseline": "Same as last time"}


def section(result: Result) -> Iterator[Block]:
    k = result["summary"].query("headline")["k"].iloc[0]
    trend, tables = result["trend"], at_k(result.tables, k)
    identified = scale_is_identified(tables["trend"])
    yield Paragraph(
        f"{led_by_office(tables, counted(trend['election'].nunique(), 'election'))}, each with its own fit "
        f"of the spatial model. Tables are for {counted(k, 'cluster')} of precincts. Brackets and bars hold "
        f"{percent(result.level)} intervals."
    )
    yield Heading("Polarization over time")
    yield _trend(trend, identified)
    yield _changes(result["changes"])
    yield polarization_table("Measures of polarization", tables["trend"], election="Election")
    yield Heading("Districts")
    yield _districts(tables, identified)
    if len(tables["predicted_districts"]):
        yield Heading("Predicting the next election")
        yield from (_prediction(tables), _errors(tables["prediction"]), _predicted_districts(tables))
    yield from validation_blocks(tables, result.level, identified)


def _trend(trend: pd.DataFrame, identified: bool) -> Chart:
    elections, ks = list(trend["election"].unique()), list(trend["k"].unique())
    figure, panels = new_figure(2, 2, height=min(2.2 + 0.7 * len(elections), 9))
    titles = {"voters": flagged("Voters", identified), "candidates": "Candidates"}
    for index, axes in enumerate(panels):
        metric, population = _DRAWN[index // 2], list(titles)[index % 2]
        figures = trend[(trend["metric"] == metric) & (trend["population"] == population)]
        # Candidates' figures do not depend on the clusters.
        drawn = ks if population == "voters" else ks[:1]
        for place, k in enumerate(drawn):
            rows = figures[figures["k"] == k]
            at = np.arange(len(elections)) + 0.7 * (place - (len(drawn) - 1) / 2) / len(drawn)
            colour = CATEGORIES[place % len(CATEGORIES)] if population == "voters" else INK
            axes.hlines(at, rows["low"], rows["high"], color=colour)
            label = counted(k, "cluster") if index == 0 else None
            marks = axes.scatter(rows["value"], at, 22, colour, label=label)
            stated = list(map(with_interval, rows["value"], rows["low"], rows["high"]))
            name_marks(marks, rows["election"] + ": " + stated)
        axes.set_yticks(range(len(elections)), [] if index % 2 else map(shortened, elections))
        axes.locator_params(axis="x", nbins=4)
        axes.set(
            xlabel=METRIC_NAMES[metric],
            ylabel="" if index % 2 else "Election",
            ylim=(len(elections) - 0.5, -0.5),
            title=titles[population] if index < 2 else "",
        )
    scale_for_variances(panels[0])
    figure.legend(loc="outside lower center", ncols=min(len(ks), 4), handletextpad=0)
    return Chart(
        "Polarization by election",
        figure,
        "People are more polarized when their variance is higher, so that they are more spread out, and when "
        "their excess kurtosis is lower, so that they split into two camps.",
        "trend",
    )


def _changes(changes: pd.DataFrame) -> Table:
    rows = changes.replace({"metric": METRIC_NAMES}).sort_values(
        "verdict", key=lambda verdict: verdict == "unclear", kind="stable"
    )
    rows = rows.assign(
        **{column: rows[column].map(capitalized) for column in ("population", "verdict", "reason")}
    )
    return Table(
        "What changed",
        headed(
            rows,
            population="Among",
            metric="Measure",
            earlier="From",
            later="To",
            verdict="Change",
            reason="Why",
        ),
        "A change is clear only if the elections' intervals do not overlap, with any number of clusters.",
    )


def _districts(tables: Tables, identified: bool) -> Table:
    mean = flagged("Mean voter", identified)
    vote = f"Vote for {parties_of(tables).left}"
    rows = tables["districts"].sort_values("district", key=padded)
    return Table(
        "Every district, averaged over its elections",
        headed(rows, district="District", elections="Elections", left_share=vote, mean=mean),
        "Elections' scales differ, so the mean voter also reflects the years in which a district was "
        "contested. Each election's own section has the intervals.",
        {vote: ".1%", mean: ".2f"},
    )


def _prediction(tables: Tables) -> Chart:
    predicted, party = tables["predicted_districts"], shortened(parties_of(tables).left)
    elections = predicted["later"].unique()
    colours = {later: CATEGORIES[place % len(CATEGORIES)] for place, later in enumerate(elections)}
    figure, panels = new_figure(2, height=3.8 + 0.2 * (len(elections) // 2))
    panels[1].sharex(panels[0])
    panels[1].sharey(panels[0])
    for axes, (column, title) in zip(panels, _METHODS.items(), strict=True):
        for later, colour in colours.items():
            rows = predicted[predicted["later"] == later]
            predicted_against_actual(axes, rows, column, f"{later}, district " + rows["district"], colour)
        axes.set(title=title, xlabel="Predicted vote", ylabel=fill(f"Actual vote for {party}", 30))
        axes.label_outer()
    for axes in panels:
        diagonal(axes)
    keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours.values()]
    figure.legend(keys, list(map(shortened, colours)), loc="outside lower center", ncols=2, handletextpad=0)
    return Chart(
        "Predicted and actual vote",
        figure,
        "Each dot is a district. The model keeps each precinct in its last cluster, and gives it the new "
        "candidates. An election that lies to one side of the diagonal had a swing across districts.",
        "prediction",
    )


def _errors(prediction: pd.DataFrame) -> Table:
    misses = {
        name: list(map(root_mean_square, prediction[f"{method}_error"], prediction["districts"]))
        for method, name in _METHODS.items()
    }
    return Table(
        "Typical miss, in percentage points",
        headed(prediction, earlier="From", later="To", districts="Districts").assign(**misses),
        "The root mean square error of the districts' vote. Lower is better.",
        dict.fromkeys(misses, ".1f"),
    )


def _predicted_districts(tables: Tables) -> Table:
    shares = {"left_share": f"Vote for {parties_of(tables).left}", **_METHODS}
    rows = tables["predicted_districts"].sort_values("district", key=padded, kind="stable")
    return Table(
        "Every prediction",
        headed(rows, district="District", later="Election", precincts="Precincts", **shares),
        "Over the precincts that were contested both times.",
        dict.fromkeys(shares.values(), ".1%"),
    )
