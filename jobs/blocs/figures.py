"""The figures of a blocs fit."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from electorate.jobs.blocs.findings import election_name, extremes
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import capitalized, percent
from electorate.jobs.report.blocks import Chart
from electorate.jobs.report.maps import Basemap, Fill, colour_bar
from electorate.jobs.report.marks import name_marks
from electorate.jobs.report.style import CATEGORIES, new_figure, percent_ticks, shortened

ABSENT = "#cfcfcf"
LEGEND_LETTERS = 72
MOST_ELECTION_PANELS = 3


def _colours(result: Result) -> dict[str, Any]:
    blocs = result["centres"]["bloc"]
    palette = CATEGORIES if len(blocs) <= len(CATEGORIES) else colormaps["tab20"](range(20))
    return dict(zip(blocs, palette, strict=False))


def _add_legend(figure: Figure, colours: dict[str, Any]) -> None:
    patches, names = [Patch(color=colour) for colour in colours.values()], list(map(shortened, colours))
    columns = max(1, LEGEND_LETTERS // (8 + max(map(len, names))))
    figure.legend(patches, names, loc="outside lower center", ncols=columns)


def _end_years(result: Result) -> dict[str, pd.DataFrame]:
    """By panel title, the blocs and scores of the first and last year, or of all if they cannot move."""
    rows = result["blocs"].merge(result["precinct_scores"], on=["precinct", "year"])
    first, last = rows["year"].min(), rows["year"].max()
    if result["summary"]["method"].iloc[0] != "dynamic":
        return {str(first) if first == last else f"{first} to {last}": rows.drop_duplicates("precinct")}
    return {str(year): rows[rows["year"] == year] for year in (first, last)}


def maps(result: Result) -> list[Chart]:
    """Of the blocs, then of each dimension."""
    ids, colours = result["shapes"]["precinct"], _colours(result)
    basemap = Basemap(result["shapes"]["geometry"], ids)
    ends = {title: rows.set_index("precinct").reindex(ids) for title, rows in _end_years(result).items()}

    def names(texts: pd.Series) -> list[str]:
        return list(ids + ": " + texts.fillna("no returns").tolist())

    figure = basemap.draw(
        {
            title: Fill([colours.get(bloc, ABSENT) for bloc in rows["bloc"]], names(rows["bloc"]))
            for title, rows in ends.items()
        }
    )
    _add_legend(figure, colours)
    ending = f"Grey has no returns in that year.{basemap.note}"
    charts = [Chart("Blocs on the map", figure, f"Each precinct has its bloc's colour. {ending}", "map")]

    for dimension in result["dimensions"]["dimension"]:
        column = f"score_{dimension}"
        reach = float(result["precinct_scores"][column].abs().quantile(0.99))
        scale = ScalarMappable(CenteredNorm(0, reach), colormaps["PuOr"].with_extremes(bad=ABSENT))
        figure = basemap.draw(
            {
                title: Fill(
                    scale.to_rgba(rows[column].to_numpy()),
                    names(rows[column].map("{:+z.2f}".format, na_action="ignore")),
                )
                for title, rows in ends.items()
            }
        )
        colour_bar(figure, scale, f"Score on divide {dimension}")
        negative, positive = (" and ".join(end["candidate"]) for end in extremes(result.tables, dimension, 2))
        reading = (
            f"Orange precincts favour candidates like {negative}, and purple ones those like {positive}."
        )
        charts.append(Chart(f"Divide {dimension} on the map", figure, f"{reading} {ending}"))
    return charts


def scatter(result: Result) -> Chart:
    (when, rows), colours = list(_end_years(result).items())[-1], _colours(result)
    others = [dimension for dimension in result["dimensions"]["dimension"] if 1 < dimension <= 3]
    figure, panels = new_figure(max(len(others), 1), height=3.5)
    for axes, other in zip(panels, others, strict=False):
        size = float(np.clip(6000 / len(rows), 0.5, 14))
        shades = [colours[bloc] for bloc in rows["bloc"]]
        marks = axes.scatter(rows["score_1"], rows[f"score_{other}"], size, shades, lw=0)
        name_marks(marks, rows["precinct"] + ": " + rows["bloc"])
        axes.set(xlabel="Score on divide 1", ylabel=f"Score on divide {other}")
        axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    reading = (
        "Each dot is a precinct, and those that lie close together vote alike. An arch by itself is no "
        "further divide: it only keeps the fitted shares adding up to 100%."
    )
    if not others:
        by_bloc = [rows["score_1"][rows["bloc"] == bloc] for bloc in colours]
        panels[0].hist(by_bloc, bins=40, stacked=True, color=list(colours.values()))
        panels[0].set(xlabel="Score on divide 1", ylabel="Precincts")
        reading = "Precincts with like scores vote alike."
    _add_legend(figure, colours)
    return Chart(f"Precincts' scores in {when}", figure, reading, "precinct_scores")


def voter_shares(result: Result) -> Chart:
    rows, colours = result["turnout"], _colours(result)
    names = list(map(election_name, rows["year"], rows["election"]))
    rows = rows.assign(text=rows["bloc"] + ", " + names + rows["share"].map(": {:.1%} of voters".format))
    # The few kinds of election each get a panel. Where every election has its own name, they share one.
    if rows["election"].nunique() > MOST_ELECTION_PANELS:
        rows = rows.assign(election="All elections")
    kinds = rows.groupby("election")
    figure, panels = new_figure(len(kinds), height=3.4)
    top = 1.05 * rows[["share", "high"]].max().max()
    span = rows["year"].min() - 0.8, rows["year"].max() + 0.8
    for axes, (kind, held) in zip(panels, kinds, strict=True):
        for bloc, own in held.groupby("bloc"):
            colour = colours[str(bloc)]
            axes.plot(own["year"], own["share"], color=colour)
            name_marks(axes.scatter(own["year"], own["share"], 9, color=colour), own["text"])
            axes.fill_between(own["year"], own["low"], own["high"], color=colour, alpha=0.2, lw=0)
            if len(own) == 1:
                axes.vlines(own["year"], own["low"], own["high"], colour, lw=8, alpha=0.2)
        title = capitalized(shortened(str(kind)))
        axes.set(title=title, xlabel="Year", ylabel="Share of voters", ylim=(0, top), xlim=span)
        # Elections come every two or four years.
        ticks = MaxNLocator(10 // len(kinds), steps=[1, 2, 4, 8, 10], integer=True, min_n_ticks=1)
        axes.xaxis.set_major_locator(ticks)
        percent_ticks(axes.yaxis)
        axes.label_outer()
    _add_legend(figure, colours)
    bands = f"Bands are {percent(result.level)} intervals. " if rows["low"].notna().any() else ""
    return Chart(
        "Each bloc's share of the voters",
        figure,
        f"{bands}A share grows when the bloc's precincts cast more of the votes, and when precincts join it.",
        "voter_shares",
    )
