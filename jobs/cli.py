"""The `electorate` command."""

import click

from electorate.jobs.commands.history import diff, forget, prune, runs
from electorate.jobs.commands.plans import check, fit, init
from electorate.jobs.commands.results import report, show
from electorate.jobs.forecast.command import forecast
from electorate.jobs.inputs.command import prepare
from electorate.jobs.polls.command import polls


class _InOrderOfUse(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrderOfUse,
    commands=[init, prepare, check, fit, show, report, runs, diff, forget, prune, polls, forecast],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="electorate")
def main() -> None:
    """Measure what voters want from election data.

    Start with `electorate init DIR`. Any path may be an fsspec URL, such as s3://bucket/folder.
    """
