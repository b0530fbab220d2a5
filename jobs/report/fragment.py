"""Draw one fit's section of the report as a piece of HTML."""

from __future__ import annotations

import base64
import io
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from electorate.jobs.report.blocks import Block, Chart, Table
from electorate.jobs.report.templates import template

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 160
MOST_ROWS = 500

# Matplotlib's settings and fonts belong to the whole process, and are not thread-safe.
_DRAWING = threading.Lock()


def section_html(blocks: Iterable[Block]) -> str:
    """`blocks` must be lazy, so that its figures are made in the report's style."""
    with _DRAWING:
        import matplotlib.style

        from electorate.jobs.report.style import STYLE

        # "default" keeps a user's matplotlibrc out of the report.
        with matplotlib.style.context(["default", STYLE]):
            parts = [_part(block) for block in blocks]
    return template("section.html").render(parts=parts)


def _part(block: Block) -> dict[str, Any]:
    part = {"kind": type(block).__name__.lower(), "block": block}
    if isinstance(block, Table):
        return part | _cells(block)
    return part | _image(block.figure) if isinstance(block, Chart) else part


def _cells(table: Table) -> dict[str, Any]:
    shown = table.rows.head(MOST_ROWS)
    for header, spec in table.formats.items():
        shown[header] = shown[header].map(f"{{:{spec}}}".format, na_action="ignore")
    return {
        "headers": list(shown.columns),
        "numeric": [dtype.kind in "iuf" for dtype in table.rows.dtypes],
        "rows": shown.astype(object).where(shown.notna(), None).to_numpy().tolist(),
        "total": len(table.rows),
    }


def _image(figure: Figure) -> dict[str, Any]:
    """Pixels, not vectors, so that the page's size does not grow with the points or shapes drawn."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    figure.set_dpi(DOTS_PER_INCH)
    # `savefig` would draw the figure twice.
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    width, height = canvas.get_width_height()
    pixels = Image.frombuffer("RGBA", (width, height), canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    png = io.BytesIO()
    pixels.convert("RGB").save(png, "png", compress_level=3)
    return {"png": base64.b64encode(png.getvalue()).decode(), "width": width, "height": height}
