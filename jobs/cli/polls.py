"""`electorate polls calibrate` and `electorate polls backtest`."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

import click

from electorate.jobs.cli.options import Command, Decorated, format_option, location

if TYPE_CHECKING:
    import pandas as pd

    from electorate.jobs.cli.rows import RowFormat
    from electorate.jobs.polls.history import PastCycles

log = logging.getLogger(__name__)

# Until then, Republicans won far fewer seats for the same vote.
SEATS_SINCE = 1994
HORIZONS = (180, 90, 30, 1)


def _pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [[side.strip() for side in pair.partition("=")] for pair in given]
    if not all(all(pair) for pair in pairs):
        raise click.BadParameter('give two names with "=" between them.')
    return {name: value for name, _, value in pairs}


def _past_cycles(command: Decorated) -> Decorated:
    """The arguments and options that both commands take."""
    pairs: dict[str, Any] = {"multiple": True, "callback": _pairs}
    declarations = (
        location("polls"),
        location("results"),
        location("--house", metavar="FILE", help="MEDSL's House returns, to refit the seats-votes curve on."),
        click.option(
            "--seats-since",
            type=click.IntRange(min=1900),
            metavar="YEAR",
            help=f"Refit the seats-votes curve from this election on. [default with --house: {SEATS_SINCE}]",
        ),
        click.option("--same", **pairs, metavar="SPELLING=NAME", help="Merge two pollsters. Repeatable."),
        click.option("--column", **pairs, metavar="NAME=HEADER", help="Map a column of POLLS. Repeatable."),
        click.option(
            "--dates",
            type=click.Choice(["month-first", "day-first", "year-first"]),
            help="The order of the dates in POLLS, where it is not evident.",
        ),
    )
    for declare in reversed(declarations):
        command = declare(command)
    return command


def _history(
    polls: str,
    results: str,
    house: str | None,
    seats_since: int | None,
    same: dict[str, str],
    column: dict[str, str],
    dates: Any,
) -> PastCycles:
    from electorate.jobs.core.wording import counted
    from electorate.jobs.inputs.reader import Inputs
    from electorate.jobs.inputs.source import Source
    from electorate.jobs.polls.history import PastCycles, read_elections
    from electorate.jobs.polls.load import read_polls

    if house and not seats_since:
        seats_since = SEATS_SINCE
    inputs = Inputs()
    rows = read_polls(Source(path=polls, columns=column, dates=dates), inputs)
    history = PastCycles(rows, read_elections(results, house, inputs), same, seats_since)
    for reason, count in inputs.audit.excluded()["reason"].value_counts().items():
        inputs.audit.warn(f"{counted(count, 'row')} excluded: {reason}.")
    # Screening each cycle once here shows what it has to assume.
    for year in history.polled_years():
        history.polls(history.settings(year), inputs.audit)
    for warning in inputs.audit.warnings:
        log.warning("%s", warning)
    return history


def _print(table: pd.DataFrame, row_format: RowFormat) -> None:
    from electorate.jobs.cli.rows import print_rows

    print_rows(list(table.columns), (list(row.values()) for row in table.to_dict("records")), row_format)


@click.group()
def polls() -> None:
    """Calibrate and test the generic-ballot forecast on past cycles.

    POLLS is a list of polls, as in a plan. RESULTS has a row for each election, with election_day,
    dem_vote, rep_vote and rep_seats.
    """


@polls.command(cls=Command)
@_past_cycles
@click.option("--format", "row_format", type=click.Choice(["csv", "json"]), default="csv", show_default=True)
def calibrate(row_format: RowFormat, **past: Any) -> None:
    """Estimate the constants of the pooled method.

    Save the CSV, and name it in a plan's `constants` key. The first row uses every election. Each
    further row leaves one out, and is used to forecast that one.
    """
    from electorate.jobs.polls.calibrate import calibrate, years_used
    from electorate.jobs.polls.constants import constants_table

    history = _history(**past)
    _print(constants_table(calibrate(history, [None, *years_used(history)])), row_format)


@polls.command(cls=Command)
@_past_cycles
@click.option(
    "--days",
    multiple=True,
    type=click.IntRange(1, 700),
    default=HORIZONS,
    metavar="N",
    show_default=True,
    help="Forecast this many days before each election. Repeatable.",
)
@click.option(
    "--level",
    type=click.FloatRange(0.5, 0.99),
    default=0.9,
    show_default=True,
    help="The chance that an interval should hold the result.",
)
@format_option
def backtest(days: tuple[int, ...], level: float, row_format: RowFormat, **past: Any) -> None:
    """Score both methods on each election, with constants estimated without it.

    CSV and JSON hold the forecasts alone.
    """
    from electorate.jobs.core.wording import percent
    from electorate.jobs.polls.backtest import backtest, scores

    forecasts = backtest(_history(**past), days, level)
    _print(forecasts, row_format)
    if row_format == "table":
        inside = f"results inside the {percent(level)} intervals"
        click.echo(f"\nMean absolute errors, in points and in seats, and {inside}:")
        _print(scores(forecasts), row_format)
