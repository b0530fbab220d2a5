"""The `electorate` command."""

import click

from electorate.jobs.cli.ecological import ecological
from electorate.jobs.cli.forecast import forecast
from electorate.jobs.cli.history import diff, forget, prune, runs
from electorate.jobs.cli.match import match
from electorate.jobs.cli.plans import check, fit, init
from electorate.jobs.cli.polls import polls
from electorate.jobs.cli.prepare import prepare
from electorate.jobs.cli.results import report, show


class _InOrderOfUse(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrderOfUse,
    commands=[
        init,
        prepare,
        match,
        check,
        fit,
        show,
        report,
        runs,
        diff,
        forget,
        prune,
        polls,
        forecast,
        ecological,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="electorate")
def main() -> None:
    """Measure what voters want from election data.

    Start with `electorate init DIR`. Any path may be an fsspec URL, such as s3://bucket/folder.
    """
