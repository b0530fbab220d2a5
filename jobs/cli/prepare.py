"""The `electorate prepare` command."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import click

from electorate.cluster.errors import UsageError
from electorate.jobs.cli.options import Command, location, path_or_table

if TYPE_CHECKING:
    from pandas import DataFrame

    from electorate.jobs.inputs.prepare import Prepared

_MOST_RACES = 40


def _pairs(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> list[list[str]]:
    if lacking := [text for text in given if "=" not in text]:
        raise click.BadParameter(f'"{lacking[0]}" has no "=".')
    return [[part.strip() for part in text.split("=", 1)] for text in given]


def _conditions(pairs: list[list[str]]) -> dict[str, Any]:
    """A column must have one of its values after "=", and none of those after "!="."""
    for name, value in pairs:
        if re.search(r"([<>~^$*|&:+]|!!) *$", name) or value.startswith(tuple("=<>~!")):
            raise UsageError(
                f'--where knows = and !=, but not the operator of "{name}={value}". List the values.'
            )
    where: dict[str, Any] = {}
    for column in dict.fromkeys(name.rstrip("! ") for name, _ in pairs):
        wanted = [value for name, value in pairs if name == column]
        unwanted = [value for name, value in pairs if name != column == name.rstrip("! ")]
        if wanted and unwanted:
            raise UsageError(f"--where has both = and != for {column}. Keep one kind.")
        where[column] = wanted or {"not": unwanted}
    return where


@click.command(cls=Command)
@click.argument("returns", nargs=-1, required=True)
@click.option(
    "--office",
    metavar="TEXT",
    multiple=True,
    help='Such as "U.S. House". Repeat for other spellings. [default: every office]',
)
@click.option(
    "--candidates",
    metavar="FILE",
    callback=path_or_table,
    help="Positions: a table, DIME or Voteview. [default: Democrats left, Republicans right]",
)
@location("--to", metavar="FILE", required=True, help="The table to write: .csv, .csv.gz or .parquet.")
@click.option("--year", type=int, metavar="YEAR", help="The election, if the files hold several.")
@click.option("--state", metavar="CODE", help="The state, if the files hold several or do not say.")
@click.option(
    "--totals", metavar="FILE", callback=path_or_table, help="Official results, to check each race against."
)
@click.option(
    "--districts", metavar="FILE", callback=path_or_table, help="A crosswalk of precinct and district."
)
@click.option(
    "--boundaries", metavar="FILE", callback=path_or_table, help="District shapes, in place of a crosswalk."
)
@click.option(
    "--locations", metavar="FILE", callback=path_or_table, help="Precinct shapes or points, for --boundaries."
)
@click.option(
    "--candidate-column",
    "candidate_columns",
    metavar="HEADER",
    multiple=True,
    help="One of the office's columns, if RETURNS have one for each candidate. Repeatable.",
)
@click.option(
    "--name",
    "names",
    metavar="NAME=CANDIDATE",
    multiple=True,
    callback=_pairs,
    help="Settle a doubtful name. Repeatable.",
)
@click.option(
    "--repeats",
    type=click.Choice(["refuse", "sum", "exclude"]),
    help="For rows that nothing tells apart. [default: refuse]",
)
@click.option(
    "--column",
    "columns",
    metavar="COLUMN=HEADER",
    multiple=True,
    callback=_pairs,
    help="A column's header in RETURNS. Repeatable.",
)
@click.option(
    "--constant",
    "constants",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=_pairs,
    help="A column that RETURNS lack. Repeatable.",
)
@click.option(
    "--where",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=_pairs,
    help="Read only such rows of RETURNS or, with !=, the others. Repeatable.",
)
@click.option(
    "--is-total",
    metavar="ID=true|false",
    multiple=True,
    callback=_pairs,
    help='Whether a precinct is a total. "*" is any in doubt. Repeatable.',
)
@click.option("--accept", metavar="WHAT", multiple=True, help="What an error said to accept. Repeatable.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark in RETURNS, if ambiguous.")
@click.option("--encoding", metavar="NAME", help="The encoding of RETURNS, if unusual.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook, or the file in a zip archive.")
def prepare(returns: tuple[str, ...], to: str, where: list[list[str]], **options: Any) -> None:
    """Turn published RETURNS into a precincts table.

    RETURNS are files or globs with a row for each candidate (OpenElections, MEDSL), a column for each, or the
    columns of ALARM, VEST or the Harvard Election Data Archive. The rows that are not used go to a second
    file beside --to, named like precincts.excluded.csv.

    An input FILE may also be a table as in a plan: '{ path = "dime.csv", where = { state = "TX" } }'.
    """
    from electorate.jobs.inputs.prepare import prepare as prepare_table
    from electorate.jobs.inputs.returns.saving import Destination

    keys = {key: value for key, value in options.items() if value is not None}
    keys |= {key: dict(keys[key]) for key in ("names", "columns", "constants", "is_total")}
    keys["where"] = _conditions(where)
    destination = Destination(to)
    prepared = prepare_table(returns, **keys)
    if destination.replaces(prepared.files):
        raise UsageError(f"{destination.label} would replace an input. Choose another --to.")
    destination.write(prepared)
    _print_account(prepared)
    click.echo(f"Wrote {destination.label} and {destination.excluded_label}.")


def _print_account(prepared: Prepared) -> None:
    from electorate.jobs.cli.rows import print_rows
    from electorate.jobs.cli.summary import print_notes
    from electorate.jobs.core.wording import counted

    table, races = prepared.precincts, _races(prepared.precincts)
    reasons = prepared.excluded.groupby("reason")["votes"].agg(rows="size", votes="sum").reset_index()
    pools = table[table["level"] != "precinct"].groupby("level")
    pooled = pools.agg(
        rows=("level", "size"), left_votes=("left_votes", "sum"), right_votes=("right_votes", "sum")
    )
    shown = {
        "Races": races if len(races) <= _MOST_RACES else _offices(races),
        "Reported only for a larger place": pooled.reset_index(),
        "Inexact matches": prepared.matches.drop(columns="same_words"),
        "Excluded": reasons,
    }
    if (checks := prepared.checks) is not None:
        checks = checks[["race", "candidate", "votes", "official", "gap", "verdict"]]
        shown["Official totals"] = checks.rename(columns={"official": "official_votes"}).assign(
            gap=checks["gap"].map("{:+.2%}".format)
        )
    for title, rows in shown.items():
        if len(rows):
            click.secho(title, bold=True)
            whole = {name: rows[name].map(_votes) for name in rows.columns if name.endswith("votes")}
            print_rows(list(rows.columns), rows.assign(**whole).to_numpy(object).tolist())
            click.echo()
    precincts = table["precinct"][table["level"] == "precinct"]
    size = f"{counted(len(precincts), 'precinct')} in {counted(len(races), 'district')}"
    if "office" in races or "year" in races:
        size = f"{counted(precincts.nunique(), 'precinct')} in {counted(len(races), 'race')}"
    print_notes(f"{size}: {prepared.balance}", [], prepared.warnings)


def _races(table: DataFrame) -> DataFrame:
    from electorate.jobs.inputs.ids import padded

    race = [*(name for name in ("year", "office") if table[name].nunique() > 1), "district"]
    sums = {name: (name, "sum") for name in ("precincts", "left_votes", "right_votes")}
    by_race = table.assign(precincts=table["level"] == "precinct").groupby(
        [*race, "left_candidate", "right_candidate"], as_index=False, dropna=False
    )
    races = by_race.agg(**sums).sort_values(race, key=lambda column: padded(column.astype("str")))
    return races[[*race, "precincts", "left_candidate", "left_votes", "right_candidate", "right_votes"]]


def _offices(races: DataFrame) -> DataFrame:
    """The offices with the most votes, in place of a long list of races."""
    if "office" not in races:
        return races
    sums = {name: (name, "sum") for name in ("left_votes", "right_votes")}
    offices = races.groupby(list(races.columns.intersection(["year", "office"])), as_index=False).agg(
        races=("district", "size"), **sums
    )
    return offices.loc[(offices["left_votes"] + offices["right_votes"]).nlargest(_MOST_RACES).index]


def _votes(count: float) -> float:
    return round(count) if float(count).is_integer() else count
