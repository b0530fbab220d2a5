"""The HTML templates beside this file. They escape every value."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from electorate.cluster.redact import redacted
from electorate.jobs.core import wording


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": wording.cell_text, "run_time": wording.run_time, "redacted": redacted}
    environment.globals |= {"counted": wording.counted, "labels": wording.labels}
    return environment.get_template(name)
