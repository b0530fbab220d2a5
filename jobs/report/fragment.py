"""Draw one fit's section of the report: as a piece of HTML, or as its figures."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from electorate.cluster.redact import redacted
from electorate.jobs.report.blocks import Block, Chart, Heading, Table, slug
from electorate.jobs.report.marks import UNITS_PER_INCH, hover_panels
from electorate.jobs.report.style import report_style
from electorate.jobs.report.tables import table_parts
from electorate.jobs.report.templates import data_url, template

# A panel whose marks would take more bytes as vectors gets them as pixels, under vector axes and text.
_MOST_VECTOR_BYTES, _BYTES_A_MARK, _BYTES_A_VERTEX = 200_000, 130, 22
_DOTS_PER_INCH = 180
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def section_html(blocks: Iterable[Block]) -> str:
    """`blocks` must be lazy, so that its figures are made in the report's style."""
    with report_style():
        parts = [{"kind": type(block).__name__.lower(), **_parts(block)} for block in blocks]
    return template("section.html").render(parts=parts)


def section_figures(blocks: Iterable[Block]) -> dict[str, Figure]:
    """By name. A name that comes again takes its heading too."""
    figures, heading = {}, ""
    with report_style():
        for block in blocks:
            if isinstance(block, Heading):
                heading = slug(block.text)
            elif isinstance(block, Chart):
                # Ticks are made at the first drawing, and must be made in this style.
                block.figure.draw_without_rendering()
                name = block.name or slug(block.title)
                figures[f"{name}_{heading}" if name in figures else name] = block.figure
    return figures


def _parts(block: Block) -> dict[str, Any]:
    if isinstance(block, Table):
        return table_parts(block)
    if not isinstance(block, Chart):
        return {"block": block}
    width, height = (block.figure.get_size_inches() * UNITS_PER_INCH).round().astype(int)
    return {
        "block": block,
        "url": data_url("image/svg+xml", _svg(block.figure)),
        "file": f"{block.name or slug(block.title)}.svg",
        "width": width,
        "height": height,
        "panels": hover_panels(block.figure),
    }


def _vector_bytes(axes: Axes) -> int:
    paths = [path for marks in axes.collections for path in marks.get_paths()]
    vertices = sum(map(len, paths)) + sum(len(line.get_path()) for line in axes.lines)
    points = sum(len(np.asarray(marks.get_offsets())) for marks in axes.collections)
    return _BYTES_A_MARK * (len(paths) + points) + _BYTES_A_VERTEX * vertices


def _svg(figure: Figure) -> bytes:
    for axes in figure.axes:
        if _vector_bytes(axes) > _MOST_VECTOR_BYTES:
            for marks in (*axes.collections, *axes.lines):
                marks.set_rasterized(True)
    figure.set_dpi(_DOTS_PER_INCH)
    # `savefig` would draw the figure twice.
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    FigureCanvasSVG(figure).print_svg(file := io.StringIO(), metadata=unsigned)  # type: ignore[no-untyped-call]
    return _NOT_XML.sub(" ", redacted(file.getvalue())).encode()
