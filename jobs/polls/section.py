"""The report's section on a generic-ballot forecast."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import chance, counted, percent
from electorate.jobs.polls import charts
from electorate.jobs.polls.settings import HOUSE_SEATS, UNSTATED
from electorate.jobs.report.blocks import Block, Format, Heading, Paragraph, Table, headed

_ASKED = {
    "likely": "Likely voters",
    "registered": "Registered voters",
    "adults": "All adults",
    UNSTATED: "Not stated",
}


def section(result: Result) -> Iterator[Block]:
    summary, level = result["summary"].iloc[0], percent(result.level)
    seats, pollsters = charts.plausible(result["seats"]), _with_leans(result["pollsters"], summary)
    yield _forecast_table(summary, level)
    yield charts.seats_chart(seats, summary)
    yield charts.at_least_chart(seats)
    yield _seats_table(seats)
    yield charts.trend_chart(result["trend"], result["polls"], level)
    yield Heading("The pollsters")
    yield charts.pollsters_chart(pollsters, _consensus(summary), level)
    yield _pollsters_table(pollsters, level)
    if "populations" in result.tables:
        yield _populations_table(result["populations"], result["polls"], level)
    yield Heading("How far to trust it")
    yield Paragraph(_method(result))
    yield _polls_table(result["polls"])


def _forecast_table(summary: "pd.Series[Any]", level: str) -> Table:
    share = summary[["rep_share", "low", "high"]].to_numpy(float)
    seats = summary[["rep_seats", "seats_low", "seats_high"]].to_numpy(float)
    majority = [summary["rep_majority"], 1 - summary["rep_majority"]]
    rows = pd.DataFrame({"Party": ["Republicans", "Democrats"], "Chance of a majority": majority})
    # The Democrats' low is what is left at the Republicans' high.
    mirror = [0, 2, 1]
    values = {
        "Seats": [seats, HOUSE_SEATS - seats[mirror]],
        "Share of the two-party vote": [share, 1 - share[mirror]],
    }
    if "seats_held" in summary:
        gained = seats - summary["seats_held"]
        values["Change in seats"] = [gained, -gained[mirror]]
    intervals = {header: (f"{header} low", f"{header} high") for header in values}
    for header, parties in values.items():
        rows[[header, *intervals[header]]] = pd.DataFrame(parties)
    return Table(
        f"The forecast for {summary['election_day']:%Y-%m-%d}",
        rows,
        f"For the U.S. House, with {level} intervals. The two-party vote leaves out other parties.",
        {
            "Chance of a majority": chance,
            "Seats": ".0f",
            "Share of the two-party vote": ".1%",
            "Change in seats": "+.0f",
        },
        intervals,
    )


def _seats_table(seats: pd.DataFrame) -> Table:
    rows = {
        "Republican seats": seats["rep_seats"],
        **({"Change from last time": seats["seats_gained"]} if "seats_gained" in seats else {}),
        "Chance of at least this many": seats["at_least"],
        "Democratic seats": HOUSE_SEATS - seats["rep_seats"],
        "Chance that Democrats win at least this many": 1 - seats["at_least"] + seats["probability"],
    }
    formats: dict[str, Format] = {header: chance for header in rows if header.startswith("Chance")}
    return Table(
        "The chance of at least so many seats",
        pd.DataFrame(rows),
        f"The chance of fewer seats than these, or of more, is at most {percent(charts.VISIBLE_TAIL)} each.",
        formats | {"Change from last time": "+d"},
    )


def _consensus(summary: "pd.Series[Any]") -> str:
    if summary["method"] == "beta":
        return f"the average of the pollsters, {summary['rep_share']:.1%} Republican"
    return "the consensus of all polls at the time of its last poll, after allowing for who was asked"


def _with_leans(pollsters: pd.DataFrame, summary: "pd.Series[Any]") -> pd.DataFrame:
    """In points, the most Republican first. The beta method's consensus is the plain mean."""
    leans, table = ["lean", "lean_low", "lean_high"], pollsters.copy()
    if "lean" not in table:
        table[leans] = table[["rep_share", "low", "high"]] - summary["rep_share"]
    table[leans] *= 100
    return table.sort_values(["lean", "pollster"], ascending=[False, True])


def _pollsters_table(pollsters: pd.DataFrame, level: str) -> Table:
    lean, share = "Lean, points", "Republican share, with its lean"
    headers = {"pollster": "Pollster", "polls": "Polls", "last_poll": "Last poll", "lean": lean}
    return Table(
        "Each pollster’s lean",
        headed(pollsters, "lean_low", "lean_high", "low", "high", **headers, rep_share=share),
        "A positive lean favours Republicans. The last column is the consensus two-party share plus that "
        f"lean. Intervals are {level}.",
        {lean: "+z.1f", share: ".1%"},
        {lean: ("lean_low", "lean_high"), share: ("low", "high")},
    )


def _populations_table(populations: pd.DataFrame, polls: pd.DataFrame, level: str) -> Table:
    others, counts = populations.iloc[1:], polls["population"].value_counts()
    effect = "Republican share against likely voters, points"
    rows = {
        "Who was asked": others["population"].map(_ASKED),
        "Polls": counts.reindex(others["population"], fill_value=0).to_numpy(),
        effect: 100 * others["effect"],
        "low": 100 * others["low"],
        "high": 100 * others["high"],
    }
    return Table(
        "Who was asked",
        pd.DataFrame(rows),
        f"The forecast is for likely voters ({counted(counts.get('likely', 0), 'poll')}), so it takes these "
        "differences out of the other polls. Where either kind of poll is scarce, a difference and its "
        f"{level} interval come mostly from past elections.",
        {effect: "+z.1f"},
        {effect: ("low", "high")},
    )


def _method(result: Result) -> str:
    summary, constants = result["summary"].iloc[0], result["constants"].iloc[0]
    basis = (
        f"The forecast rests on {counted(summary['polls'], 'poll')} by "
        f"{counted(summary['pollsters'], 'pollster')}, which ask which party people will vote for in their "
        f"district. The last ended on {result['polls']['end_date'].max():%Y-%m-%d}."
    )
    seats = "Seats follow the national vote along a straight line, which knows nothing of candidates or maps."
    if summary["method"] == "beta":
        return (
            f"{basis} It gives each pollster equal weight, and makes no allowance for who was asked. Polls "
            "fade with their distance from election day, so a pollster with none near it has a wide interval "
            f"and little lean. {seats}"
        )
    return (
        f"{basis} It allows for opinion to drift until election day, for each pollster’s lean, and for an "
        f"error that all polls share, which has been about {100 * constants['shared_error']:.1f} points. "
        f"More polls cannot remove that error. These allowances come from the polls of "
        f"{constants['poll_cycles'].replace(' ', ', ')}. {seats} It was fitted to "
        f"{len(constants['seat_cycles'].split())} elections."
    )


def _polls_table(polls: pd.DataFrame) -> Table:
    share, outlier = "Republican two-party share", "Chance that it is an outlier"
    headers = {
        "end_date": "Ended",
        "pollster": "Pollster",
        "population": "Who was asked",
        "sample_size": "Respondents",
        "rep_share": share,
        "wild_chance": outlier,
    }
    newest_first = polls.assign(population=polls["population"].map(_ASKED)).iloc[::-1]
    return Table(
        "The polls",
        headed(newest_first, **{column: header for column, header in headers.items() if column in polls}),
        "As published, with a poll’s versions averaged and a missing size assumed. An outlier is so far from "
        "the other polls that it counts for little or nothing.",
        {"Respondents": ",.0f", share: ".1%", outlier: chance},
    )
