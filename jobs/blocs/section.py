"""The report section of a blocs fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from electorate.jobs.blocs.findings import MODEL_NAMES, extremes
from electorate.jobs.core.result import Result
from electorate.jobs.report.blocks import Block, Chart, Paragraph, Table
from electorate.jobs.report.maps import draw_map, outlines
from electorate.jobs.report.style import CATEGORIES, new_figure, percent_ticks

ABSENT = "#cfcfcf"
LEGEND_LETTERS = 72
MOST_ELECTION_PANELS = 3
EXTREMES = 6


def _colours(result: Result) -> dict[str, Any]:
    blocs = result["centres"]["bloc"]
    palette = CATEGORIES if len(blocs) <= len(CATEGORIES) else colormaps["tab20"](range(20))
    return dict(zip(blocs, palette, strict=False))


def _add_legend(figure: Figure, colours: dict[str, Any]) -> None:
    patches = [Patch(color=colour) for colour in colours.values()]
    columns = max(1, LEGEND_LETTERS // (6 + max(map(len, colours))))
    figure.legend(patches, colours, loc="outside lower center", ncols=columns)


def _end_years(result: Result) -> dict[str, pd.DataFrame]:
    """By panel title, the blocs and scores of the first and last year, or of all if they cannot move."""
    rows = result["blocs"].merge(result["precinct_scores"], on=["precinct", "year"])
    first, last = rows["year"].min(), rows["year"].max()
    if result["summary"]["method"].iloc[0] != "dynamic":
        return {str(first) if first == last else f"{first} to {last}": rows.drop_duplicates("precinct")}
    return {str(year): rows[rows["year"] == year] for year in (first, last)}


def _maps(result: Result) -> Iterator[Chart]:
    """Of the blocs, then of each dimension."""
    shapes, colours = result["shapes"], _colours(result)
    paths = outlines(shapes["geometry"])
    ends = {
        title: rows.set_index("precinct").reindex(shapes["precinct"])
        for title, rows in _end_years(result).items()
    }
    plain = {"linewidths": 0.1, "edgecolors": "face", "rasterized": True}

    figure, panels = new_figure(len(ends), height=4.3)
    for axes, (title, rows) in zip(panels, ends.items(), strict=True):
        draw_map(axes, paths, facecolors=[colours.get(bloc, ABSENT) for bloc in rows["bloc"]], **plain)
        axes.set_title(title)
    _add_legend(figure, colours)
    reading = "Each precinct has its bloc's colour. Grey has no returns in that year."
    yield Chart("Blocs on the map", figure, reading)

    for dimension in result["dimensions"]["dimension"]:
        column = f"score_{dimension}"
        reach = float(result["precinct_scores"][column].abs().quantile(0.99))
        scale = {"cmap": colormaps["PuOr"].with_extremes(bad=ABSENT), "norm": Normalize(-reach, reach)}
        figure, panels = new_figure(len(ends), height=3.4)
        for axes, (title, rows) in zip(panels, ends.items(), strict=True):
            areas = draw_map(axes, paths, array=rows[column].to_numpy(), **scale, **plain)
            axes.set_title(title)
        figure.colorbar(areas, ax=panels, shrink=0.7, label="Score")
        reading = (
            "Purple precincts favour this dimension's positive candidates, and orange ones its negative."
        )
        yield Chart(f"Dimension {dimension} on the map", figure, reading)


def _scatter(result: Result) -> Chart:
    ends, colours = _end_years(result), _colours(result)
    others = [dimension for dimension in result["dimensions"]["dimension"] if 1 < dimension <= 3]
    figure, panels = new_figure(len(ends), max(len(others), 1), height=1 + 2 * max(len(others), 1))
    for index, axes in enumerate(panels):
        row, column = divmod(index, len(ends))
        title, rows = list(ends.items())[column]
        if others:
            size = float(np.clip(6000 / len(rows), 0.5, 14))
            shades = [colours[bloc] for bloc in rows["bloc"]]
            axes.scatter(rows["score_1"], rows[f"score_{others[row]}"], size, shades, lw=0, rasterized=True)
        else:
            by_bloc = [rows["score_1"][rows["bloc"] == bloc] for bloc in colours]
            axes.hist(by_bloc, bins=40, stacked=True, color=list(colours.values()))
        axes.set(
            title=title if row == 0 else "",
            xlabel="Dimension 1",
            ylabel=f"Dimension {others[row]}" if others else "Precincts",
        )
        if index:
            axes.sharex(panels[0])
        if column:
            axes.sharey(panels[index - column])
        axes.label_outer()
    _add_legend(figure, colours)
    return Chart(
        "Precinct scores",
        figure,
        "Precincts that lie close together vote alike. A dimension that only bends the first into an arch "
        "is no second divide: it keeps the fitted shares adding up to 1.",
    )


def _turnout(result: Result) -> Chart:
    rows, colours = result["turnout"], _colours(result)
    # The few kinds of election each get a panel. Where every election has its own name, they share one.
    if rows["election"].nunique() > MOST_ELECTION_PANELS:
        rows = rows.assign(election="All elections")
    kinds = rows.groupby("election")
    figure, panels = new_figure(len(kinds), height=3.4)
    for axes, (kind, held) in zip(panels, kinds, strict=True):
        for bloc, own in held.groupby("bloc"):
            axes.plot(own["year"], own["share"], color=colours[str(bloc)], marker="o", ms=3)
            axes.fill_between(own["year"], own["low"], own["high"], color=colours[str(bloc)], alpha=0.2, lw=0)
            if len(own) == 1:
                axes.vlines(own["year"], own["low"], own["high"], colours[str(bloc)], lw=8, alpha=0.2)
        top = 1.05 * rows[["share", "high"]].max().max()
        span = rows["year"].min() - 0.8, rows["year"].max() + 0.8
        axes.set(title=str(kind).capitalize(), ylabel="Share of voters", ylim=(0, top), xlim=span)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        percent_ticks(axes.yaxis)
        axes.label_outer()
    _add_legend(figure, colours)
    return Chart(
        "Turnout by bloc",
        figure,
        "Each bloc's share of an election's voters, with its 90% interval. A share moves when turnout does, "
        "and when precincts change bloc. It describes places, not the people in them.",
    )


def _moves(result: Result) -> Table:
    changes = result["changes"].assign(firm=lambda rows: rows["firmness"] >= 0.9)
    moves = changes.groupby(["first_bloc", "last_bloc"])["firm"].agg(["size", "sum"]).nlargest(10, "size")
    rows = moves.reset_index().set_axis(["From", "To", "Precincts", "Firm"], axis=1)
    title = "Precincts that changed bloc"
    if changes["firmness"].isna().all():
        return Table(title, rows.drop(columns="Firm"))
    return Table(title, rows, "A firm move recurs in 90% of refits on resampled races.")


def _extreme_candidates(result: Result, dimension: int, share: float) -> Table:
    negative, positive = extremes(result.tables, dimension, EXTREMES)
    ends = pd.concat([negative, positive[::-1]])
    rows = {
        "Candidate": ends["candidate"],
        "Party": ends["party"],
        "Race": (ends["office"] + ", district " + ends["district"]).where(
            ends["district"] != "", ends["office"]
        ),
        "Election": ends["year"].astype(str) + " " + ends["election"],
        "Score": ends[f"score_{dimension}"],
    }
    return Table(
        f"The extremes of dimension {dimension}",
        pd.DataFrame({header: column for header, column in rows.items() if (column != "").any()}),
        f"This dimension holds {share:.0%} of the variance of the scores. A candidate beats their own "
        "average in precincts whose score has the same sign as theirs.",
        {"Score": "+z.2f"},
    )


def _validation(validation: pd.DataFrame) -> Table:
    by_method = validation.pivot(index="dimensions", columns="method", values="deviance")
    names = {
        method: name[0].upper() + name[1:] for method, name in MODEL_NAMES.items() if method in by_method
    }
    return Table(
        "Deviance on held-out votes",
        by_method[list(names)]
        .rename(columns=names)
        .rename_axis(index="Dimensions", columns=None)
        .reset_index(),
        f"Lower is better. Each model was fitted without these {validation['cells'].iloc[0]:,} vote counts.",
        dict.fromkeys(names.values(), ",.0f"),
    )


def section(result: Result) -> Iterator[Block]:
    summary = result["summary"].iloc[0]
    yield Paragraph(
        f"The {MODEL_NAMES[summary['method']]} model scores {summary['precincts']:,} precincts by their "
        f"votes for {summary['candidates']:,} candidates, and those that vote alike form a bloc. It sees "
        "no map and no demographics: any names come from the plan."
    )
    maps = list(_maps(result)) if "shapes" in result.tables else []
    yield from (*maps[:1], _turnout(result), _scatter(result))
    if len(result["changes"]):
        yield _moves(result)
    for dimension, share in enumerate(result["dimensions"]["share"], 1):
        yield from maps[dimension : dimension + 1]
        yield _extreme_candidates(result, dimension, share)
    if "validation" in result.tables:
        yield _validation(result["validation"])
