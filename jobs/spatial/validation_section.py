"""The report blocks for the tables of `jobs.validation`."""

from collections.abc import Iterator

from electorate.jobs.core.result import Result
from electorate.jobs.report.blocks import Block, Chart, Heading, Table
from electorate.jobs.report.style import INK, new_figure

_MEASURES_DRAWN = 6


def validation_blocks(result: Result, k: int) -> Iterator[Block]:
    if "validation" not in result.tables:
        return
    table, points = (result[name][result[name]["k"] == k] for name in ("validation", "validation_districts"))
    yield Heading("Against outside measures")
    yield Table(
        "Correlation across districts",
        table.drop(columns=["fit", "k"]).rename(
            columns={"p_value": "p", "rank_correlation": "rank correlation"}
        ),
        "Pearson's correlation with its 90% interval. The model helps only where it beats vote share.",
    )
    names = points["measure"].unique()[:_MEASURES_DRAWN]
    if not len(names):
        return
    figure, panels = new_figure(2, len(names), height=2.2 * len(names))
    for row, name in enumerate(names):
        pairs = points[points["measure"] == name]
        model, raw = panels[2 * row : 2 * row + 2]
        model.scatter(pairs["mean"], pairs["value"], s=14, color=INK)
        raw.scatter(pairs["right_share"], pairs["value"], s=14, color=INK)
        model.set(xlabel="Mean voter, by the model", ylabel=name)
        raw.set(xlabel="Right candidate's vote share", yticklabels=[])
    yield Chart(
        "Districts against each measure",
        figure,
        "Each dot is a district. The closer the dots lie to a line, the better the agreement.",
    )
