"""The report section of an ecological fit."""

from collections.abc import Iterator

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import counted
from electorate.jobs.ecological import charts, listings
from electorate.jobs.ecological.contest import DEPARTED, NEW
from electorate.jobs.ecological.views import FitView, PrecinctView
from electorate.jobs.report.blocks import Block, Heading, Paragraph


def _groups(view: FitView, result: Result) -> Iterator[Block]:
    yield Heading("How each group voted")
    if len(view.contests) > 1:
        yield charts.contests_chart(view)
    yield charts.support_chart(view)
    yield listings.candidates_of_choice(view, result["turnout"])
    yield listings.all_support(view)
    if len(result["polarization"]):
        yield Heading("Whether voting is polarized")
        yield listings.polarization(view, result["polarization"])
        yield charts.density_chart(view, result["draws"])


def _transitions(view: FitView) -> Iterator[Block]:
    yield Heading("How voters moved")
    if NEW in view.groups or view.support["choice"].eq(DEPARTED).any():
        yield Paragraph(
            "New and departed voters are each precinct’s net gain or loss of votes. Totals cannot show one "
            "voter replacing another, so the real turnover is larger."
        )
    yield charts.flows_chart(view)
    yield listings.all_support(view)


def _trust(view: FitView, result: Result, precincts: PrecinctView) -> Iterator[Block]:
    yield Heading("How far to trust it")
    yield Paragraph(
        f"No one’s vote was observed. The estimates come from the totals of "
        f"{counted(int(result['summary']['units'].max()), 'precinct')}, or whichever areas the inputs count "
        "by. Totals cannot tell how a group votes from how its neighbourhoods vote. That error is "
        "aggregation bias, and more precincts do not cure it. By default the model corrects for the bias "
        "that is typical of tables whose true cells are known, and its intervals allow for some more."
    )
    yield listings.cross_checks(view)
    if len(result.tables.get("sensitivity", ())):
        yield charts.sensitivity_chart(result["sensitivity"])
    yield charts.tomography_chart(view, precincts)


def section(result: Result) -> Iterator[Block]:
    """A figure of one contest shows the one with the most votes."""
    view = FitView.of(result)
    yield from _transitions(view) if view.transitions else _groups(view, result)
    if "performance" in result.tables:
        yield Heading("Districts")
        yield charts.districts_chart(view, result["performance"])
        yield from listings.district_performance(view, result["performance"])
        yield listings.district_support(view, result["districts"])
    precincts = PrecinctView(result["units"], view.contests[0])
    yield Heading("Precincts")
    yield charts.precincts_chart(view, precincts)
    yield from listings.precinct_votes(view, result["units"], precincts)
    yield from _trust(view, result, precincts)
