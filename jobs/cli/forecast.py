"""`electorate forecast`: check the forecast on elections that have happened."""

import click

from electorate.jobs.cli.options import Command, data_option, format_option, location, only_option
from electorate.jobs.cli.rows import RowFormat, print_rows


@click.group()
def forecast() -> None:
    """Check the district forecast on past elections."""


@forecast.command(cls=Command)
@location("plan")
@data_option
@only_option
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", default=0, help="[default: 0]")
@click.option("--districts", is_flag=True, help="Print each district's forecast and result, not the scores.")
@click.option("--calibration", is_flag=True, help="Print expected and actual wins, in bands of the chance.")
@click.option(
    "--days",
    type=click.IntRange(1, 727),
    multiple=True,
    metavar="N",
    help="Forecast from N days before each election. May be repeated.  [default: the plan's as_of]",
)
@format_option
def backtest(
    plan: str,
    data: str | None,
    only: tuple[str, ...],
    seed: int,
    districts: bool,
    calibration: bool,
    days: tuple[int, ...],
    row_format: RowFormat,
) -> None:
    """Score each forecast of PLAN that has an `actual` key.

    From district results, the scores are the Brier score, the wrong calls, the share of contested districts
    inside their interval, and the error of the seats. From precincts, they are the summed squared errors
    of district shares: the forecast's, and those of the last election's shares with and without the national
    swing. `covered` counts the results inside their interval, and `called` the right winners.
    """
    from electorate.cluster.logs import printable
    from electorate.jobs.forecast.backtest import calibration as calibration_table
    from electorate.jobs.forecast.backtest import scores
    from electorate.jobs.runner.backtest import backtest
    from electorate.jobs.runner.plan import read_plan

    whole = read_plan(plan, data)
    scored, warnings = backtest(whole.only(only) if only else whole, seed, days)
    for warning in warnings:
        click.echo(printable(warning), err=True)
    table = scored if districts else calibration_table(scored) if calibration else scores(scored)
    print_rows(
        list(table.columns), table.astype(object).where(table.notna(), None).to_numpy().tolist(), row_format
    )
