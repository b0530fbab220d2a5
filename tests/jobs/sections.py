"""Read a model's report section."""

from electorate.jobs.report.blocks import Chart, Table
from electorate.jobs.report.style import report_style
from electorate.jobs.runner.registry import MODELS


def blocks_of(model, result):
    """The section's charts and tables by title, once every chart has been drawn."""
    with report_style():
        blocks = {one.title: one for one in MODELS[model].section(result) if isinstance(one, Chart | Table)}
        for block in blocks.values():
            if isinstance(block, Chart):
                block.figure.draw_without_rendering()
    return blocks


def mark_names(chart):
    """For each named set of marks, what a reader sees on hovering."""
    return [names for _, names in chart.figure.named]
