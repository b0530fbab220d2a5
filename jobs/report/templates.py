"""The HTML templates beside this file. They escape every value."""

from base64 import b64encode
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from electorate.cluster.redact import redacted
from electorate.jobs.core import wording


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": wording.cell_text, "run_time": wording.run_time, "redacted": redacted}
    environment.globals |= {"counted": wording.counted}
    return environment


def template(name: str) -> Template:
    return _environment().get_template(name)


def data_url(media_type: str, content: bytes) -> Markup:
    return Markup(f"data:{media_type};base64,{b64encode(content).decode()}")
