"""`electorate ecological`: calibrate ecological inference on tables whose cells are known."""

from typing import Any

import click

from electorate.jobs.cli.options import Command, Decorated, format_option, location
from electorate.jobs.cli.rows import RowFormat, print_rows


def _known_tables(command: Decorated) -> Decorated:
    declarations = (
        location("groups"),
        location("choices"),
        location("truth"),
        location("--unit-truth", metavar="FILE", help="The cells of each unit, for the units' intervals."),
        click.option(
            "--kind", type=click.Choice(["groups", "transitions"]), default="groups", show_default=True
        ),
        click.option(
            "--tables", "pattern", metavar="REGEX", default=".", help="Just the tables with such names."
        ),
    )
    for declare in reversed(declarations):
        command = declare(command)
    return command


@click.group()
def ecological() -> None:
    """Calibrate and test ecological inference on tables whose cells are known.

    GROUPS has table, unit, group and population. CHOICES has table, unit, choice and votes. TRUTH has table,
    group, choice and votes. Tables whose names differ only in a last number, of up to three digits, are of
    one election.
    """


@ecological.command(cls=Command)
@_known_tables
def calibrate(**known: Any) -> None:
    """Print the plan's `assumptions` that suit these tables."""
    from electorate.cluster.threads import limit_process
    from electorate.jobs.core.plan_text import assignment
    from electorate.jobs.ecological.calibrate import calibrate
    from electorate.jobs.ecological.known import read_known

    limit_process()
    click.echo(assignment("assumptions", calibrate(read_known(**known), known["kind"]).model_dump()))


@ecological.command(cls=Command)
@_known_tables
@format_option
def backtest(row_format: RowFormat, **known: Any) -> None:
    """Score each election, under constants that were calibrated on the others.

    The error index is the percentage of the votes that are put in the wrong cell. `coverage` is the part of
    the true shares inside their 90% intervals, and `width` those intervals' mean width.
    """
    from electorate.cluster.threads import limit_process
    from electorate.jobs.ecological.calibrate import cross_validate
    from electorate.jobs.ecological.known import read_known

    limit_process()
    scored = cross_validate(read_known(**known), known["kind"]).drop(columns="table")
    parts = [*scored.groupby("election"), ("all", scored)]
    rows = [[name, len(part), *part.drop(columns="election").mean()] for name, part in parts]
    print_rows(["election", "tables", *scored.columns[1:]], rows, row_format)
