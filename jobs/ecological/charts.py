"""The figures of the report section."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.ndimage import gaussian_filter1d

from electorate.jobs.ecological.contest import draw_column
from electorate.jobs.ecological.views import FitView, PrecinctView, by_size
from electorate.jobs.report.blocks import Chart
from electorate.jobs.report.marks import label_points, name_marks
from electorate.jobs.report.style import (
    CATEGORIES,
    DASHED,
    INK,
    MUTED,
    named_rows,
    new_figure,
    percent_ticks,
    shortened,
)

_MOST_ROWS, _MOST_CHOICES, _MOST_PANELS = 12, 6, 4
# Intervals fit under the shares of this many flows in a row.
_ROOMY_FLOWS = 7
# These keep a page of fifty fits small. The tables list every precinct.
_MOST_NAMED, _OUTLIERS, _MOST_LINES = 250, 50, 80
# The room in a legend's line, and what each entry's mark takes of it.
_LINE_LETTERS, _HANDLE_LETTERS = 68, 5
# Yellow is too faint for a line.
_COLOURS = (*CATEGORIES[:5], CATEGORIES[7])


def _colours(names: Iterable[str]) -> dict[str, str]:
    """For as many as can be told apart."""
    return dict(zip(names, _COLOURS, strict=False))


def _legend(figure: Figure, colours: Mapping[str, str]) -> None:
    """The labels are passed, since Matplotlib would drop one that begins with an underscore."""
    labels = list(map(shortened, colours))
    handles = [Line2D([], [], color=colour, marker="o", ms=5) for colour in colours.values()]
    widths = [len(label) + _HANDLE_LETTERS for label in labels]
    columns = len(labels) if sum(widths) <= _LINE_LETTERS else _LINE_LETTERS // max(widths)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, handlelength=1, columnspacing=1)


def _support_figure(view: FitView, cells: pd.DataFrame, labels: Mapping[str, str], by: str) -> Figure:
    """A row for each value of the column `by` that has a label, with a dot for each group."""
    present = set(cells["group"])
    colours = {group: colour for group, colour in _colours(view.groups).items() if group in present}
    figure, axes, rows = named_rows(labels, row_height=0.2 + 0.085 * len(colours))
    axes.set_yticks(rows, list(labels.values()))
    cells = cells.assign(row=pd.Index(labels).get_indexer(pd.Index(cells[by]))).query("row >= 0")
    for at, (group, colour) in enumerate(colours.items()):
        own = cells[cells["group"] == group]
        places = own["row"] + 0.75 * ((at + 0.5) / len(colours) - 0.5)
        axes.hlines(places, own["bound_low"], own["bound_high"], colour, lw=5, alpha=0.13)
        axes.hlines(places, own["low"], own["high"], colour, lw=1.6)
        name = "{contest}: {share:.0%} ({low:.0%} to {high:.0%}) of {group} voters for {choice}"
        dots = axes.scatter(own["share"], places, 22, colour, zorder=3)
        name_marks(dots, map(name.format_map, own.to_dict("records")))
    axes.set(xlim=(-0.015, 1.015), xlabel="Share of the group’s voters")
    percent_ticks(axes.xaxis)
    _legend(figure, colours)
    return figure


def _how_to_read_support(view: FitView) -> str:
    return (
        f"The dot is the estimate, and its line the {view.level} interval. The pale band is every value that "
        "the precincts’ totals allow: the Duncan-Davis bounds."
    )


def support_chart(view: FitView) -> Chart:
    cells = view.cells(view.contests[0])
    labels = {choice: shortened(choice) for choice in by_size(cells, "choice", "votes")[:_MOST_CHOICES]}
    figure = _support_figure(view, cells, labels, "choice")
    return Chart(f"Support by group: {view.contests[0]}", figure, _how_to_read_support(view), "support")


def contests_chart(view: FitView) -> Chart:
    """The second largest group is the largest minority, whose candidates a voting-rights case asks about."""
    group = view.groups[1]
    theirs = view.first[view.first["group"] == group].set_index("contest")["choice"]
    largest = [contest for contest in view.contests if contest in theirs][:_MOST_ROWS]
    chosen = theirs[theirs.index.isin(largest)]
    labels = {str(name): f"{shortened(str(name))}\n{shortened(choice)}" for name, choice in chosen.items()}
    some = f" These are the {_MOST_ROWS} with the most votes." if len(theirs) > _MOST_ROWS else ""
    return Chart(
        f"Support for the candidates of choice of {group} voters",
        _support_figure(view, view.support.merge(chosen.reset_index()), labels, "contest"),
        f"Each row is a contest, with the candidate that {group} voters, the second largest group, most "
        f"likely preferred.{some} {_how_to_read_support(view)}",
        "contests",
    )


def flows_chart(view: FitView) -> Chart:
    """Each group's own choice is on the diagonal, where it has one."""
    cells = view.cells(view.contests[0])
    groups = by_size(cells, "group", "votes")[:_MOST_ROWS]
    own = cells[cells["loyal"]].set_index("group")["choice"].reindex(groups).dropna()
    choices = list(dict.fromkeys([*own, *by_size(cells, "choice", "votes")]))[:_MOST_ROWS]
    shares, low, high = (
        100 * cells.pivot(index="group", columns="choice", values=value).loc[groups, choices].to_numpy()
        for value in ("share", "low", "high")
    )
    roomy = len(choices) <= _ROOMY_FLOWS
    figure, (axes,) = new_figure(height=1.9 + 0.42 * len(groups))
    axes.pcolormesh(
        range(len(choices)), range(len(groups)), shares, shading="nearest", cmap="Greens", vmin=0, vmax=100
    )
    for (row, column), share in np.ndenumerate(shares):
        look = {"ha": "center", "va": "center", "color": "white" if share > 60 else INK, "in_layout": False}
        axes.text(column, row - 0.14 if roomy else row, f"{share:.0f}", fontdict=look)
        if roomy:
            interval = f"{low[row, column]:.0f}–{high[row, column]:.0f}"
            axes.text(column, row + 0.24, interval, fontdict=look, fontsize=7.5)
    axes.set_yticks(range(len(groups)), list(map(shortened, groups)))
    axes.set_xticks(
        range(len(choices)), list(map(shortened, choices)), rotation=35, ha="right", rotation_mode="anchor"
    )
    axes.set(ylabel="From", xlabel="To")
    axes.invert_yaxis()
    return Chart(
        f"Flows: {view.contests[0]}",
        figure,
        "Each row is an option of the first ballot, and gives the percentage of its voters that made each "
        "choice on the second." + (f" The small numbers are {view.level} intervals." if roomy else ""),
        "flows",
    )


def density_chart(view: FitView, draws: pd.DataFrame) -> Chart:
    """For the candidates that some group prefers. Of two, one mirrors the other."""
    contest = view.contests[0]
    first = view.first_choices(contest)
    colours = {group: colour for group, colour in _colours(view.groups).items() if group in first}
    two = view.cells(contest)["choice"].nunique() == 2
    choices = [list(first.values())[1]] if two else list(dict.fromkeys(first.values()))[:_MOST_PANELS]
    figure, panels = new_figure(rows=len(choices), height=0.9 + 1.4 * len(choices))
    edges = np.linspace(0, 1, 201)
    for axes, choice in zip(panels, choices, strict=True):
        for group, colour in colours.items():
            drawn = draws[draw_column(contest, group, choice)]
            counts = np.histogram(drawn, edges)[0].astype(float)
            smooth = gaussian_filter1d(counts, max(0.5, 0.3 * drawn.std() * len(counts)))
            height = smooth / smooth.max()
            axes.plot((edges[1:] + edges[:-1]) / 2, np.where(height > 0.004, height, np.nan), color=colour)
        axes.set(xlim=(0, 1), ylim=(0, 1.05), yticks=[])
        axes.set(xlabel=f"Support for {shortened(choice)}", ylabel="Density")
        percent_ticks(axes.xaxis)
    _legend(figure, colours)
    return Chart(
        f"How likely each level of support is: {contest}",
        figure,
        "Each curve is a group’s posterior density, drawn to one height. Where two barely overlap, the "
        "groups differ.",
        "densities",
    )


def districts_chart(view: FitView, performance: pd.DataFrame) -> Chart:
    contest = next(name for name in view.contests if performance["contest"].eq(name).any())
    group, choice = list(view.first_choices(contest).items())[1]
    rows = performance[(performance["contest"] == contest) & (performance["group"] == group)]
    colours = _colours(rows["map"].unique())
    figure, (axes,) = new_figure()
    axes.axhline(0, **DASHED)
    for name, colour in colours.items():
        own = rows[rows["map"] == name]
        dots = axes.scatter(own["people_share"], own["margin"], 36 if len(own) < 50 else 14, colour, lw=0)
        told = "{district} ({map}): {people_share:.0%} {group}, margin {margin:+.1%}"
        name_marks(dots, map(told.format_map, own.to_dict("records")))
    closest = rows.sort_values("margin", key=abs).head(_MOST_ROWS if len(rows) < 50 else 0)
    label_points(axes, closest["people_share"], closest["margin"], closest["district"])
    axes.margins(0.08)
    axes.set(xlabel=f"{shortened(group)} share of the district’s people")
    axes.set(ylabel=_wrapped(f"Margin of {shortened(choice)}"))
    percent_ticks(axes.xaxis, axes.yaxis)
    _legend(figure, colours)
    return Chart(
        f"Where the first choice of {group} voters wins: {contest}",
        figure,
        f"Each dot is a district. Above the dashed line, {choice} had the most votes there.",
        "districts",
    )


def _group_panels(view: FitView, precincts: PrecinctView) -> tuple[Figure, list[tuple[Axes, str, str, str]]]:
    """Each panel with its group, first choice and colour. With many precincts, only large groups get one."""
    first, colours = view.first_choices(precincts.contest), _colours(view.groups)
    large = [group for group in view.large_groups if group in first]
    groups = (large if large and len(precincts.names) > _MOST_NAMED else list(first))[:_MOST_PANELS]
    rows = -(-len(groups) // 2)
    figure, panels = new_figure(2, rows, height=2.8 * rows)
    if len(groups) % 2:
        panels.pop().remove()
    for axes in panels:
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        percent_ticks(axes.xaxis, axes.yaxis)
    return figure, [
        (axes, group, first[group], colours.get(group, INK))
        for axes, group in zip(panels, groups, strict=True)
    ]


def _wrapped(label: str) -> str:
    """For a panel that is half of the figure."""
    return fill(label, 27)


def precincts_chart(view: FitView, precincts: PrecinctView) -> Chart:
    figure, panels = _group_panels(view, precincts)
    votes, counted, many = precincts.votes, precincts.counted, len(precincts.names) > _MOST_NAMED
    area = np.clip(4000 / len(votes), 2, 20)
    for axes, group, choice, colour in panels:
        row, column = precincts.place(group, choice)
        share = votes[:, row].sum(axis=1) / votes.sum(axis=(1, 2))
        vote = votes[..., column].sum(axis=1) / counted
        axes.scatter(share, vote, area, colour, alpha=0.5, lw=0, rasterized=many)
        line = np.column_stack([np.ones_like(share), share])
        misfit = np.abs(vote - line @ np.linalg.lstsq(line, vote)[0])
        named = np.argsort(-misfit, kind="stable")[: _OUTLIERS if many else None]
        name_marks(
            axes.scatter(share[named], vote[named], visible=False),
            (f"{precincts.names[at]}: {share[at]:.0%} {group}, {vote[at]:.0%} for {choice}" for at in named),
        )
        axes.set(xlabel=_wrapped(f"{shortened(group)} share of precinct"))
        axes.set(ylabel=_wrapped(f"Vote for {shortened(choice)}"))
    return Chart(
        f"The precincts’ make-up and vote: {precincts.contest}",
        figure,
        "Each dot is a precinct. These are the data, with no model. A group that is "
        "nowhere near 100% of a precinct is known less well."
        + (f" The {_OUTLIERS} furthest from each trend show their names when pointed at." if many else ""),
        "precincts",
    )


def tomography_chart(view: FitView, precincts: PrecinctView) -> Chart:
    figure, panels = _group_panels(view, precincts)
    step = -(-len(precincts.names) // _MOST_LINES)
    for axes, group, choice, colour in panels:
        row, column = precincts.place(group, choice)
        tables = precincts.votes[::step]
        people, size = tables[:, row].sum(axis=1), tables.sum(axis=(1, 2))
        mixed = (people > 0) & (size - people > 1e-6)
        tables, people, others = tables[mixed], people[mixed], (size - people)[mixed]
        votes = tables[..., column].sum(axis=1)
        cells = np.array([(votes - others).clip(min=0), np.minimum(votes, people), tables[:, row, column]])
        points = np.stack([cells / people, (votes - cells) / others], axis=-1).swapaxes(0, 1)
        # One broken line takes a fifth of the bytes of a collection.
        broken = np.where([[False], [False], [True]], np.nan, points).reshape(-1, 2)
        axes.plot(*broken.T, color=MUTED, lw=0.3)
        named = zip(precincts.names[::step][mixed], points[:, 2, 0], strict=True)
        name_marks(
            axes.scatter(points[:, 2, 0], points[:, 2, 1], 7, colour, lw=0, zorder=3),
            (f"{name}: {rate:.0%} of {group}" for name, rate in named),
        )
        axes.set(title=_wrapped(f"For {shortened(choice)}"), ylabel="Share of all others")
        axes.set(xlabel=_wrapped(f"Share of {shortened(group)}"))
    return Chart(
        f"Tomography lines: {precincts.contest}",
        figure,
        "Each line is every pair of rates that one precinct’s totals allow, and its dot is the estimate. The "
        "rates are of all the people, voting or not. A steep line pins the group down, and a flat one "
        "everyone else." + (f" One precinct in {step} is drawn." if step > 1 else ""),
        "tomography",
    )


def sensitivity_chart(curves: pd.DataFrame) -> Chart:
    """With `bias_sd = 0` no bias is typical, and the axis is in log odds."""
    relative = curves["times_typical"].notna().all()
    curves = curves.assign(
        pair=curves["group"] + " and " + curves["other_group"],
        across=curves["times_typical" if relative else "bias"],
        least=curves[["lead", "other_lead"]].min(axis=1),
    )
    colours = dict(zip(curves["pair"].unique(), cycle(_COLOURS)))
    each = [rows for _, rows in curves.groupby(["contest", "pair"], sort=False)]
    lines = LineCollection(
        [rows[["across", "least"]].to_numpy() for rows in each],
        colors=[colours[rows["pair"].iloc[0]] for rows in each],
        lw=1.2,
    )
    figure, (axes,) = new_figure(height=3)
    axes.add_collection(lines)
    name_marks(lines, (f"{rows['contest'].iloc[0]}: {rows['pair'].iloc[0]}" for rows in each))
    axes.axhline(0, color=INK, lw=0.6)
    if relative:
        axes.axvline(1, **DASHED)
    axes.autoscale_view()
    axes.set(xlim=(0, None), ylabel="The narrower of the two leads")
    axes.set(xlabel=f"Further aggregation bias, in {'multiples of the typical' if relative else 'log odds'}")
    percent_ticks(axes.yaxis)
    _legend(figure, colours)
    return Chart(
        "How much aggregation bias would overturn polarization",
        figure,
        "Each line is a polarized pair in one contest. Each group’s candidate of choice leads its next "
        "choice, and the line follows the narrower lead as more of the groups’ difference is put down to "
        "where they live. The finding falls where the line crosses zero, or where it ends, since neighbours "
        "then vote alike." + (" The dashed line is the typical bias." if relative else ""),
        "sensitivity",
    )
