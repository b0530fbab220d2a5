"""What every command shares: its logs, its exit status and some options."""

import io
import logging
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from electorate.cluster.errors import ElectorateError
from electorate.cluster.limits import collect_less_often
from electorate.cluster.logs import configure_logs, event

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

log = logging.getLogger(__name__)


def _not_empty(_context: click.Context, _parameter: click.Parameter, value: str | None) -> str | None:
    """An unset shell variable must not come to mean the current folder."""
    if value == "":
        raise click.BadParameter("it is empty. Give a folder or a URL.")
    return value


class Command(click.Command):
    """Shows our own errors without a traceback, and exits with their status."""

    def invoke(self, context: click.Context) -> Any:
        configure_logs(context.params.get("log_format", "text"))
        collect_less_often()
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A precinct's name must not crash the output under another locale.
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        try:
            return super().invoke(context)
        except ElectorateError as error:
            log.error("%s", error, extra=event("error", exit_status=error.exit_status))
            sys.exit(error.exit_status)
        except KeyboardInterrupt:
            sys.exit(130)


def location(*names: str, **options: Any) -> Callable[[Decorated], Decorated]:
    """An option or argument that holds a path or URL."""
    declare = click.option if names[0].startswith("--") else click.argument
    return declare(*names, callback=_not_empty, **options)


data_option = location(
    "--data", metavar="URL", help="Where the plan's relative paths start. [default: the plan's folder]"
)
only_option = click.option(
    "--only", metavar="NAME", multiple=True, help="Just this fit, and those that it builds on. Repeatable."
)
run_option = click.option("--run", metavar="ID", help="An earlier run, by its id or the start or end of it.")
format_option = click.option(
    "--format", "row_format", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)
log_format_option = click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    envvar="ELECTORATE_LOG_FORMAT",
    show_default=True,
    help="With json, all output is one JSON object a line on standard error.",
)


def path_or_table(_context: click.Context, _parameter: click.Parameter, text: str | None) -> Any:
    """A path, or a table as in a plan."""
    if text is None or not text.lstrip().startswith("{"):
        return text
    import tomllib

    try:
        return tomllib.loads(f"input = {text}")["input"]
    except tomllib.TOMLDecodeError as error:
        raise click.BadParameter(f"this is no TOML table ({error}).") from None
