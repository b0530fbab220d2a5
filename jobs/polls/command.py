"""`electorate polls calibrate` and `electorate polls backtest`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from electorate.jobs.polls.history import History

# Until then, Republicans won far fewer seats for the same vote.
SEATS_SINCE = 1994
HORIZONS = (180, 90, 30, 1)


def _pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    for pair in given:
        if "=" not in pair:
            raise click.BadParameter(f'"{pair}" has no "=".')
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in given)}


def _past_cycles(command: Callable[..., None]) -> Callable[..., None]:
    """The arguments and options that both commands take."""
    for add in (
        click.option(
            "--seats-since",
            type=int,
            metavar="YEAR",
            help=f"Refit the seats-votes curve on the elections from this year ({SEATS_SINCE} with --house).",
        ),
        click.option(
            "--same", multiple=True, callback=_pairs, metavar="SPELLING=NAME", help="Merge two pollsters."
        ),
        click.option(
            "--column", multiple=True, callback=_pairs, metavar="NAME=HEADER", help="Map a column of POLLS."
        ),
        click.option(
            "--house", metavar="FILE", help="MEDSL's House returns, to refit the seats-votes curve on."
        ),
        click.argument("results"),
        click.argument("polls"),
    ):
        command = add(command)
    return command


def _history(
    polls: str,
    results: str,
    house: str | None,
    column: dict[str, str],
    same: dict[str, str],
    seats_since: int | None,
) -> History:
    from electorate.jobs.inputs.reader import Inputs
    from electorate.jobs.inputs.source import Source
    from electorate.jobs.polls.history import History, read_elections
    from electorate.jobs.polls.reading import read_polls

    if house is not None:
        seats_since = seats_since or SEATS_SINCE
    inputs = Inputs()
    elections = read_elections(Source(path=results), Source(path=house) if house else None, inputs)
    history = History(read_polls(Source(path=polls, columns=column), inputs), elections, same, seats_since)
    unused = inputs.excluded()["reason"].value_counts()
    for note in (
        *inputs.warnings,
        *(f"{count:,} rows are not used: {why}." for why, count in unused.items()),
    ):
        click.echo(f"Warning: {note}", err=True)
    return history


@click.group()
def polls() -> None:
    """Calibrate and test the generic-ballot forecast on past cycles.

    POLLS is a list of polls, as in a plan. RESULTS has a row for each election, with election_day,
    dem_vote, rep_vote and rep_seats.
    """


@polls.command()
@_past_cycles
@click.option("--format", "layout", type=click.Choice(["csv", "json"]), default="csv", show_default=True)
def calibrate(layout: str, **files: Any) -> None:
    """Print constants for a plan's `constants` key.

    The first row uses every election. Each further row leaves one out, and is used to forecast that one.
    """
    from electorate.jobs.polls.calibrate import calibrate, years_used
    from electorate.jobs.polls.pooled import constants_table

    history = _history(**files)
    table = constants_table(calibrate(history, [None, *years_used(history)]))
    click.echo(
        table.to_json(orient="records", indent=1) if layout == "json" else table.to_csv(index=False).strip()
    )


@polls.command()
@_past_cycles
@click.option(
    "--days",
    multiple=True,
    type=click.IntRange(1, 700),
    default=HORIZONS,
    show_default=True,
    help="Forecast this many days before each election.",
)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["table", "csv"]),
    default="table",
    show_default=True,
    help="table ends with the scores; csv has the forecasts alone, in full precision.",
)
def backtest(days: tuple[int, ...], layout: str, **files: Any) -> None:
    """Score both methods on each election, with constants estimated without it."""
    from electorate.jobs.polls.backtest import backtest, scores

    forecasts = backtest(_history(**files), days)
    if layout == "csv":
        click.echo(forecasts.to_csv(index=False).strip())
        return
    click.echo(forecasts.round(3).round({"rep_seats": 1}).to_string(index=False))
    click.echo("\nMean absolute errors in points of share and in seats; results inside the 90% intervals")
    click.echo(scores(forecasts).round(2).to_string(index=False))
