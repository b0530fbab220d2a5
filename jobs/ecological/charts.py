"""The figures of one contest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from electorate.jobs.core.result import Result
from electorate.jobs.ecological.contest import DID_NOT_VOTE, draw_column
from electorate.jobs.report.blocks import Chart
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
from electorate.kernels.arrays import Floats

_MOST_CHOICES, _MOST_PANELS, _MOST_FLOWS = 4, 4, 12
_MOST_DOTS, _MOST_LINES = 4000, 400
# Yellow is too faint for a line.
_COLOURS = (*CATEGORIES[:5], CATEGORIES[7])


@dataclass
class ContestView:
    """One contest's rows of a result. Groups and choices are in order of size."""

    name: str
    support: pd.DataFrame
    groups: list[str]
    choices: list[str]
    colours: dict[str, str]

    @classmethod
    def of(cls, result: Result, name: str) -> "ContestView":
        support = result["support"][result["support"]["contest"] == name]
        groups, choices = (by_size(support, label, "votes") for label in ("group", "choice"))
        # A group keeps its colour from one contest to the next.
        shown = [group for group in by_size(result["turnout"], "group", "people") if group in groups]
        colours = dict(zip(shown, _COLOURS, strict=False))
        return cls(name, support.set_index(["group", "choice"]), shown, choices, colours)

    def first_choice(self, group: str) -> str:
        return str(self.support.xs(group)["share"].idxmax())


def by_size(rows: pd.DataFrame, label: str, size: str) -> list[str]:
    return list(rows.groupby(label, sort=False)[size].sum().sort_values(ascending=False, kind="stable").index)


def _legend(figure: Figure, axes: Axes) -> None:
    """The labels are passed, since Matplotlib would drop one that begins with an underscore."""
    lines = [line for line in axes.lines if line.get_gid()]
    labels = [shortened(str(line.get_gid())) for line in lines]
    figure.legend(lines, labels, loc="outside upper center", ncols=3 if max(map(len, labels)) > 10 else 6)


def support_chart(view: ContestView, level: float) -> Chart:
    choices, groups = view.choices[: 2 * _MOST_CHOICES], list(view.colours)
    figure, axes, rows = named_rows(choices, row_height=0.2 + 0.15 * len(groups))
    for at, group in enumerate(groups):
        cells, places = view.support.xs(group).loc[choices], rows + 0.8 * ((at + 0.5) / len(groups) - 0.5)
        colour = view.colours[group]
        axes.hlines(places, cells["bound_low"], cells["bound_high"], colour, lw=7, alpha=0.15)
        axes.hlines(places, cells["low"], cells["high"], colour, lw=2)
        axes.plot(cells["share"], places, "o", color=colour, ms=5, gid=group)
    axes.set(xlim=(-0.01, 1.01), xlabel="Share of the group's voters")
    percent_ticks(axes.xaxis)
    _legend(figure, axes)
    return Chart(
        "Support by group",
        figure,
        f"The dot is the estimate, and its line the {level:.0%} interval. The pale band is every value that "
        "the totals allow: the Duncan-Davis bounds.",
    )


def flows_chart(view: ContestView) -> Chart:
    """Each group's own choice is on the diagonal, where it has one."""
    groups = view.groups[:_MOST_FLOWS]
    own = [choice for group in groups for choice in view.support.xs(group).query("loyal").index]
    choices = list(dict.fromkeys([*own, *view.choices]))[:_MOST_FLOWS]
    shares = view.support["share"].unstack().loc[groups, choices].to_numpy()
    figure, (axes,) = new_figure(height=1.9 + 0.36 * len(groups))
    axes.imshow(shares, cmap="Greens", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        axes.text(
            column, row, f"{100 * share:.0f}", ha="center", va="center", color="white" if share > 0.6 else INK
        )
    axes.set_yticks(range(len(groups)), list(map(shortened, groups)))
    axes.set_xticks(
        range(len(choices)), list(map(shortened, choices)), rotation=35, ha="right", rotation_mode="anchor"
    )
    axes.set(ylabel="From", xlabel="To")
    return Chart(
        "Flows",
        figure,
        "Each row is an option of the first ballot: the percentages of its voters that made each choice.",
    )


def density_chart(view: ContestView, draws: pd.DataFrame) -> Chart:
    choices = view.choices[: 1 if len(view.choices) == 2 else _MOST_CHOICES]
    figure, panels = new_figure(rows=len(choices), height=1.1 + 1.2 * len(choices))
    edges = np.linspace(0, 1, 401)
    for axes, choice in zip(panels, choices, strict=True):
        for group, colour in view.colours.items():
            drawn = draws[draw_column(view.name, group, choice)]
            counts = np.histogram(drawn, edges)[0].astype(float)
            smooth = gaussian_filter1d(counts, max(0.5, 0.3 * drawn.std() * len(counts)))
            middles, height = (edges[1:] + edges[:-1]) / 2, smooth / smooth.max()
            axes.fill_between(middles, height, color=colour, alpha=0.2, lw=0)
            axes.plot(middles, np.where(height > 0.004, height, np.nan), color=colour, gid=group)
        axes.set(xlim=(0, 1), ylim=(0, 1.05), yticks=[], xlabel=f"Support for {shortened(choice)}")
        axes.spines["left"].set_visible(False)
        percent_ticks(axes.xaxis)
    _legend(figure, panels[0])
    return Chart(
        "How likely each level of support is",
        figure,
        "Each curve is a group's posterior density, drawn to one height. Where two barely overlap, the "
        "groups differ.",
    )


class UnitView:
    """A contest's `tables` (units, groups, choices), with the place of each name."""

    def __init__(self, result: Result, name: str) -> None:
        rows = result["units"][result["units"]["contest"] == name]
        self.groups, self.choices = (list(rows[label].unique()) for label in ("group", "choice"))
        self.tables: Floats = rows["votes"].to_numpy().reshape(-1, len(self.groups), len(self.choices))

    def some(self, most: int) -> Floats:
        return self.tables[:: -(-len(self.tables) // most)]


def _group_panels(view: ContestView) -> tuple[Figure, list[tuple[Axes, str, str]]]:
    groups = view.groups[:_MOST_PANELS]
    rows = -(-len(groups) // 2)
    figure, panels = new_figure(2, rows, height=2.9 * rows)
    for axes in panels[len(groups) :]:
        axes.remove()
    for axes in panels[: len(groups)]:
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        percent_ticks(axes.xaxis, axes.yaxis)
    return figure, [
        (axes, group, view.first_choice(group)) for axes, group in zip(panels, groups, strict=False)
    ]


def scatter_chart(view: ContestView, units: UnitView) -> Chart:
    figure, panels = _group_panels(view)
    tables = units.some(_MOST_DOTS)
    size = tables.sum(axis=(1, 2))
    cast = tables[..., [choice != DID_NOT_VOTE for choice in units.choices]].sum(axis=(1, 2))
    area = (np.clip(3000 / len(tables), 2, 22) * cast / cast.mean()).clip(0.5, 120)
    for axes, group, choice in panels:
        share = tables[:, units.groups.index(group)].sum(axis=1) / size
        vote = tables[..., units.choices.index(choice)].sum(axis=1) / cast
        axes.scatter(share, vote, area, view.colours[group], alpha=0.45, lw=0, rasterized=len(tables) > 500)
        axes.set(xlabel=f"{shortened(group)}: share of the unit", ylabel=f"Vote for {shortened(choice)}")
    return Chart(
        "The units",
        figure,
        "Each dot is a unit, sized by its votes, with the vote for the group's first choice. These are the "
        "data, with no model. A group that is nowhere near 100% of a unit is known less well.",
    )


def tomography_chart(view: ContestView, units: UnitView) -> Chart:
    figure, panels = _group_panels(view)
    for axes, group, choice in panels:
        row, column = units.groups.index(group), units.choices.index(choice)
        tables = units.some(_MOST_LINES)
        people, size = tables[:, row].sum(axis=1), tables.sum(axis=(1, 2))
        mixed = (people > 0) & (size - people > 1e-6)
        tables, people, others = tables[mixed], people[mixed], (size - people)[mixed]
        votes = tables[..., column].sum(axis=1)
        cells = np.array([(votes - others).clip(min=0), np.minimum(votes, people), tables[:, row, column]])
        points = np.stack([cells / people, (votes - cells) / others], axis=-1).swapaxes(0, 1)
        axes.add_collection(
            LineCollection(list(points[:, :2]), color=MUTED, lw=0.4, alpha=0.45, rasterized=True)
        )
        axes.scatter(points[:, 2, 0], points[:, 2, 1], 5, view.colours[group], lw=0, zorder=3)
        axes.set(title=f"For {shortened(choice)}", xlabel=shortened(group), ylabel="Everyone else")
    return Chart(
        "Tomography lines",
        figure,
        "Each line is every pair of rates that one unit's totals allow, among all of its people. Its dot "
        "is the estimate. A steep line pins the group down, and a flat one everyone else.",
    )


def sensitivity_chart(curves: pd.DataFrame, colours: dict[str, str]) -> Chart:
    pairs = list(curves.groupby(["group", "other_group"], sort=False))[:_MOST_PANELS]
    columns = min(2, len(pairs))
    figure, panels = new_figure(columns, -(-len(pairs) // 2), height=2.8 * -(-len(pairs) // 2))
    for axes in panels[len(pairs) :]:
        axes.remove()
    for axes, (_, rows) in zip(panels, pairs, strict=False):
        names = rows.iloc[0]
        for side in ("", "other_"):
            group = names[f"{side}group"]
            label = f" {shortened(group)} for {shortened(names[f'{side}choice'])}"
            axes.plot(rows["bias"], rows[f"{side}lead"], color=colours.get(group, INK), label=label)
        axes.axhline(0, color=MUTED, lw=0.6)
        axes.axvline(rows["bias"].iloc[-1] / rows["times_typical"].iloc[-1], **DASHED)
        axes.set(xlabel="Bias in the log odds ratio", ylabel="Lead over the next choice")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), fontsize=8, borderaxespad=0)
        percent_ticks(axes.yaxis)
    return Chart(
        "How much aggregation bias would overturn it",
        figure,
        "Moving right puts more of two groups' difference down to where they live. The finding falls where a "
        "line crosses zero, or at the right end, where neighbours vote alike. The dashed line is the typical "
        "bias of tables whose cells are known.",
    )
