"""The report section of an ecological fit."""

from collections.abc import Iterator

import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import chance
from electorate.jobs.ecological import charts
from electorate.jobs.ecological.charts import ContestView, UnitView, by_size
from electorate.jobs.report.blocks import Block, Heading, Paragraph, Table, span

_MOST_ROWS, _MOST_CONTESTS = 80, 2


def _table(title: str, columns: dict[str, object], note: str, source: str, **formats: str) -> Table:
    rows = pd.DataFrame(columns)
    if len(rows) > _MOST_ROWS:
        note += f" These are the first {_MOST_ROWS} of {len(rows):,} rows; the table `{source}` has all."
    return Table(
        title, rows.head(_MOST_ROWS), note, {name: formats[name] for name in formats if name in rows}
    )


def _contests_table(result: Result, level: float) -> Table:
    support = result["support"].merge(result["preferred"])
    first = support.loc[support.groupby(["contest", "group"], sort=False)["share"].idxmax()]
    first = first.merge(result["turnout"][["contest", "group", "turnout"]])
    columns: dict[str, object] = {
        "Contest": first["contest"].mask(first["contest"].duplicated(), ""),
        "Group": first["group"],
        "First choice": first["choice"],
        "Support": first["share"],
        f"{level:.0%} interval": span(first["low"], first["high"], ".0%"),
        "Chance": first["probability"].map(chance),
    }
    if (first["turnout"] < 1).any():
        columns["Turnout"] = first["turnout"]
    note = "Chance is that of being the group's first choice. Turnout is of the people whom `groups` counts."
    return _table("Contests", columns, note, "support", Support=".1%", Turnout=".1%")


def _polarization_table(pairs: pd.DataFrame) -> Table:
    verdict = pairs["polarized"].map({True: "yes", False: "not shown"})
    columns: dict[str, object] = {
        "Contest": pairs["contest"].mask(pairs["contest"].duplicated(), ""),
        "Groups": pairs["group"] + " and " + pairs["other_group"],
        "Chance": pairs["probability"].map(chance),
        "Polarized": verdict.mask(pairs["certain"] & pairs["polarized"], "yes, by the bounds"),
        "Bias to overturn": pairs["times_typical"],
    }
    note = (
        "Chance is that of different first choices, and not only from living apart. The bias is a "
        "multiple of that in tables whose cells are known."
    )
    return _table("Polarization", columns, note, "polarization", **{"Bias to overturn": ".1f"})


def _performance_table(rows: pd.DataFrame) -> Table:
    keys = ["map", "contest", "group", "choice"]
    summed = rows.assign(majority=rows["people_share"] > 0.5).groupby(keys, sort=False, as_index=False)
    counts = summed.agg(districts=("wins", "size"), majority=("majority", "sum"), wins=("wins", "sum"))
    headers = ["Map", "Contest", "Group", "First choice", "Districts", "With a majority", "Won"]
    note = (
        "With a majority counts the districts in which the group is over half of the people, and Won those "
        "in which its first choice had the most votes."
    )
    return _table("Districts", dict(counts.set_axis(headers, axis=1)), note, "performance")


def _cross_checks_table(view: ContestView) -> Table:
    rows = view.support.loc[[(group, view.first_choice(group)) for group in view.groups]].reset_index()
    columns: dict[str, object] = {
        "Group": rows["group"],
        "First choice": rows["choice"],
        "Estimate": rows["share"],
        "Bounds": span(rows["bound_low"], rows["bound_high"], ".0%"),
        "Goodman": rows["goodman_unbounded"],
        "Homogeneous": rows["homogeneous"],
        "Units": rows["homogeneous_units"],
    }
    note = (
        "Goodman's regression is not held to the bounds. Homogeneous is the vote of the units where the "
        "group is at least 90% of the people, and the last column counts them."
    )
    formats = dict.fromkeys(("Estimate", "Goodman", "Homogeneous"), ".1%")
    return _table("Cross-checks", columns, note, "support", **formats)


def section(result: Result) -> Iterator[Block]:
    summary = result["summary"]
    level, contests = summary["level"].iloc[0], by_size(summary, "contest", "votes")
    yield _contests_table(result, level)
    if len(result.tables.get("polarization", ())):
        yield _polarization_table(result["polarization"])
    if "performance" in result.tables:
        yield _performance_table(result["performance"])
    if len(contests) > _MOST_CONTESTS:
        yield Paragraph(f"Figures follow for the {_MOST_CONTESTS} contests with the most votes.")
    for name in contests[:_MOST_CONTESTS]:
        view, units = ContestView.of(result, name), UnitView(result, name)
        if len(contests) > 1:
            yield Heading(name)
        if summary["kind"].iloc[0] == "transitions":
            yield charts.flows_chart(view)
        yield charts.support_chart(view, level)
        yield charts.density_chart(view, result["draws"])
        yield charts.scatter_chart(view, units)
        yield charts.tomography_chart(view, units)
        yield _cross_checks_table(view)
        curves = result.tables.get("sensitivity")
        if curves is not None and len(curves := curves[curves["contest"] == name]):
            yield charts.sensitivity_chart(curves, view.colours)
