"""`dask-submit`: run a script with a default Dask Client in place."""

import re
import runpy
import signal
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from electorate.cluster.connect import connected
from electorate.cluster.errors import ElectorateError
from electorate.cluster.limits import collect_less_often

_ADDRESS = re.compile(r"\w+://.*|.*:\d+")


def _split(words: tuple[str, ...]) -> tuple[str | None, Path, list[str]]:
    """The address if one was given, the script, and the script's arguments."""
    address = words[0] if _ADDRESS.fullmatch(words[0]) else None
    rest = words[1:] if address else words
    if not rest:
        raise click.UsageError(f"Name a script to run on {address}.")
    if not Path(rest[0]).is_file():
        raise click.UsageError(f"There is no script at {rest[0]}.")
    return address, Path(rest[0]), list(rest[1:])


def _run_script(script: Path, arguments: list[str]) -> None:
    """As `python SCRIPT ARG...` would."""
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.resolve().parent))
    runpy.run_path(str(script), run_name="__main__")


@click.command("submit", context_settings={"allow_interspersed_args": False})
@click.option(
    "--threads",
    type=click.IntRange(min=1),
    help="Threads of the embedded cluster. [default: ELECTORATE_THREADS, else one for each usable core]",
)
@click.argument("words", nargs=-1, required=True, metavar="[ADDRESS] SCRIPT [ARG...]")
def main(threads: int | None, words: tuple[str, ...]) -> None:
    """Run a Python script with a default Dask Client in place.

    The scheduler is ADDRESS (such as tcp://host:8786), else DASK_SCHEDULER_ADDRESS, else a cluster
    embedded in this process. Everything after SCRIPT goes to the script.

    The exit status is the script's, or 2 for a bad call, or 3 when the cluster is out of reach.
    """
    address, script, arguments = _split(words)
    collect_less_often()
    try:
        with nullcontext() if arguments == ["--help"] else connected(address, threads):
            _run_script(script, arguments)
    except ElectorateError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        # Click would exit with 1, which means that a fit failed.
        sys.exit(128 + signal.SIGINT)
