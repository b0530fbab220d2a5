"""The `electorate match` command."""

from typing import Any

import click

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.cli.options import Command, location, path_or_table


@click.command(cls=Command)
@click.argument("earlier", callback=path_or_table)
@click.argument("later", callback=path_or_table)
@location("--to", metavar="FILE", required=True, help="The table to write: .csv, .csv.gz or .parquet.")
@click.option(
    "--crosswalk",
    metavar="FILE",
    callback=path_or_table,
    help="Links that are known: precinct, earlier_precinct and optionally share.",
)
@click.option(
    "--earlier-shapes", metavar="FILE", callback=path_or_table, help="EARLIER's precinct boundaries."
)
@click.option("--later-shapes", metavar="FILE", callback=path_or_table, help="LATER's precinct boundaries.")
def match(to: str, **given: Any) -> None:
    """Link the precincts of two prepared tables.

    Precincts are linked by a crosswalk, by shapes, or by their ids however those are spelt, and the links are
    checked against their votes. The rest are combined into the smallest ward, town or county that both share.

    An input may also be a table as in a plan: '{ path = "precincts.csv", where = { year = 2022 } }'.
    """
    from electorate.jobs.cli.summary import print_notes
    from electorate.jobs.core.settings import checked_keys
    from electorate.jobs.core.wording import examples
    from electorate.jobs.inputs.reader import Inputs
    from electorate.jobs.inputs.returns.linking import link_precincts
    from electorate.jobs.inputs.returns.linking.tables import as_crosswalk, read_crosswalks, read_places
    from electorate.jobs.inputs.returns.saving import Destination
    from electorate.jobs.inputs.source import Source

    sources = {
        key: checked_keys(Source, value if isinstance(value, dict) else {"path": value}, key)
        for key, value in given.items()
        if value is not None
    }
    if ("earlier_shapes" in sources) != ("later_shapes" in sources):
        raise UsageError("--earlier-shapes and --later-shapes go together. Give both, or neither.")
    destination, inputs = Destination(to), Inputs()
    places = {
        side: read_places(inputs, sources[side], sources.get(f"{side}_shapes"))
        for side in ("earlier", "later")
    }
    crosswalks = read_crosswalks(inputs, {"later": sources["crosswalk"]} if "crosswalk" in sources else {})
    if destination.replaces(inputs.files.urls):
        raise UsageError(f"{destination.label} would replace an input. Choose another --to.")
    links = link_precincts(places, crosswalks)
    if (links.table["method"] == "unlinked").all():
        earlier, later = (examples(table["precinct"]) for table in places.values())
        raise InputError(
            f"The tables have no place in common: the earlier has {earlier}, and the later {later}. "
            "Name the counties alike in both, or give a crosswalk or shapes."
        )
    destination.write_table(as_crosswalk(links, "earlier", "later"))
    print_notes(links.sentence, [], inputs.audit.warnings)
    click.echo(f"Wrote {destination.label}.")
