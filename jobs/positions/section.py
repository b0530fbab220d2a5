"""The positions model's part of the report: maps first, then races, precincts and diagnostics."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import Parties, capitalized, counted, percent
from electorate.jobs.inputs.returns.vocabulary import MAJOR, state_title
from electorate.jobs.positions.data import ALL_STATES
from electorate.jobs.positions.map_blocks import map_blocks
from electorate.jobs.positions.names import contest_name
from electorate.jobs.report.blocks import Block, Chart, Heading, Paragraph, Table, headed
from electorate.jobs.report.marks import label_points, name_marks
from electorate.jobs.report.style import LEFT, LEFT_TO_RIGHT, RIGHT, diagonal, new_figure, percent_ticks

_ENDS = ("low", "high")
_LABELLED = 6
# Hardly a precinct lies further out, where under 1% vote for the other side.
_REACH = 2.5


def section(result: Result) -> Iterator[Block]:
    summary = result["summary"].iloc[0]
    parties = Parties.of(summary)
    yield Paragraph(
        f"From {counted(summary['races'], 'contested race')} in {counted(summary['precincts'], 'precinct')}. "
        "A district’s expected share is what typical candidates for the office would get of the two-party "
        f"vote. Voters’ positions are negative towards {parties.left} and positive towards {parties.right}: "
        "a precinct at 0 splits evenly in the average contest, and one at 0.25 votes 60% for "
        f"{parties.right}. Brackets hold {percent(result.level)} intervals."
    )
    yield from map_blocks(result, parties)
    yield Heading("Candidates")
    yield from _race_blocks(result["races"], parties)
    if "winners" in result.tables:
        yield from _winner_blocks(result["winners"], parties)
    yield Heading("Precincts")
    yield from _precinct_blocks(result, parties)
    yield Heading("How far to trust it")
    yield from _trust_blocks(result)


def _names(races: pd.DataFrame, *keys: str) -> list[str]:
    """Each row's contest or, with the key district, its race. A lone state or year goes unsaid."""
    states, years = (
        races[key] if races[key].nunique() > 1 else repeat(none) for key, none in (("state", ""), ("year", 0))
    )
    return list(map(contest_name, states, races["office"], years, *(races[key] for key in keys)))


def _race_blocks(races: pd.DataFrame, parties: Parties) -> Iterator[Block]:
    races = races.sort_values("overperformance", key=abs, ascending=False, kind="stable")
    if len(judged := races.dropna(subset="overperformance")) > 1:
        yield _races_chart(judged, parties)
    share, over = f"Share for {parties.left}", "Overperformance"
    points = {column: 100 * races[column] for column in ("overperformance", *_ENDS)}
    # A precincts table has no names, and its reader puts the parties' in their place.
    names = {
        f"{side}_candidate": capitalized(party)
        for side, party in parties._asdict().items()
        if not races[f"{side}_candidate"].isin(["", *MAJOR]).all()
    }
    yield Table(
        "Every contested race",
        headed(
            races.assign(race=_names(races, "district"), **points),
            *_ENDS,
            race="Race",
            **names,
            left_share=share,
            expected_left_share="Expected share",
            overperformance=over,
        ),
        f"Overperformance is the share for {parties.left} less the expected one, in points, and needs a "
        "statewide contest to compare with. Returns cannot tell a strong candidate from a weak opponent.",
        {share: ".1%", "Expected share": ".1%", over: "+z.1f"},
        {over: _ENDS},
    )


def _races_chart(races: pd.DataFrame, parties: Parties) -> Chart:
    """`races` has the furthest from expectation first."""
    figure, (axes,) = new_figure(height=4.6)
    expected, actual, names = races["expected_left_share"], races["left_share"], _names(races, "district")
    name_marks(
        axes.scatter(expected, actual, 12, list(np.where(actual > 0.5, LEFT, RIGHT)), linewidths=0),
        (
            f"{name}: {got:.1%} for {parties.left}, expected {due:.1%}"
            for name, got, due in zip(names, actual, expected, strict=True)
        ),
    )
    diagonal(axes)
    far = slice(_LABELLED)
    label_points(axes, expected[far], actual[far], names[far], above=(actual > expected)[far])
    axes.set(xlabel=f"Expected share for {parties.left}", ylabel=f"Actual share for {parties.left}")
    percent_ticks(axes.xaxis, axes.yaxis)
    return Chart(
        "Who did better than expected",
        figure,
        f"Each dot is a race, in its winner’s colour. Above the line, {parties.left} did better than "
        "typical candidates would.",
        name="races",
    )


def _winner_blocks(winners: pd.DataFrame, parties: Parties) -> Iterator[Block]:
    winners = winners.assign(race=_names(winners, "district"), party=winners["side"].map(parties._asdict()))
    figure, (axes,) = new_figure(height=4.6)
    colours = list(np.where(winners["side"] == "left", LEFT, RIGHT))
    name_marks(
        axes.scatter(winners["median"], winners["score"], 14, colours, linewidths=0),
        (
            f"{row['race']}: winner {row['score']:z.2f}, median voter {row['median']:z.2f}"
            for row in winners.to_dict("records")
        ),
    )
    diagonal(axes)
    axes.set(xlabel="The district’s median voter", ylabel="The winner’s score")
    yield Chart(
        "Winners and their voters",
        figure,
        "Both are on the scale of the candidates’ scores. A winner on the line stands at the median. Blue "
        f"is for {parties.left}, and red for {parties.right}.",
        name="winners",
    )
    numbers = {"score": "Winner’s score", "median": "Median voter", "distance": "Distance"}
    yield Table(
        "Every winner with a score",
        headed(winners, *_ENDS, race="Race", party="Won by", **numbers),
        "The distance is the score less the median. All distances share one uncertain scale.",
        dict.fromkeys(numbers.values(), "z.2f"),
        {"Distance": _ENDS},
    )


def _precinct_blocks(result: Result, parties: Parties) -> Iterator[Block]:
    precincts = result["precincts"]
    yield _precincts_chart(precincts, parties)
    # The page holds every precinct, so no column repeats what another says.
    apart = "county" in precincts and any(
        not precinct.startswith(county)
        for precinct, county in precincts[["precinct", "county"]].dropna().itertuples(index=False)
    )
    places = {"state": "State"} if precincts["state"].nunique() > 1 else {}
    places |= {"county": "County"} if apart else {}
    rows = precincts.round(3).assign(voters=precincts["voters"].round())
    yield Table(
        "Every precinct",
        headed(rows, *_ENDS, **places, precinct="Precinct", position="Position", voters="Voters"),
        "Voters are the two-party votes in a usual contest.",
        {"Position": ".2f", "Voters": ",.0f"},
        {"Position": _ENDS},
    )
    between, share = result["polarization"].query("metric == 'between_precincts'"), "Between precincts"
    states = between["state"].map(state_title).replace({ALL_STATES: "All states", "": "All precincts"})
    yield Table(
        "Geographic polarization",
        headed(
            between.assign(
                place=states + (", " + between["year"].astype("str")).where(between["year"] > 0, "")
            ),
            *_ENDS,
            place="Where",
            value=share,
        ),
        "The share of the variance in voters’ positions that lies between precincts, not within them. It "
        "would be 0 if all precincts voted alike, and 100% if each were unanimous.",
        {share: ".1%"},
        {share: _ENDS},
    )


def _precincts_chart(precincts: pd.DataFrame, parties: Parties) -> Chart:
    figure, (axes,) = new_figure(height=2.6)
    voters, edges = np.histogram(precincts["position"].clip(-_REACH, _REACH), 40, weights=precincts["voters"])
    centres, shares = (edges[1:] + edges[:-1]) / 2, voters / voters.sum()
    name_marks(
        axes.bar(centres, shares, np.diff(edges), color=LEFT_TO_RIGHT(ndtr(2 * centres)), linewidth=0),
        (
            f"Precincts at {centre:z.2f} vote {ndtr(-centre):.0%} for {parties.left}, and hold {share:.1%} "
            "of voters"
            for centre, share in zip(centres, shares, strict=True)
        ),
    )
    axes.set(
        xlabel=f"The precinct’s position, from {parties.left} to {parties.right}", ylabel="Share of voters"
    )
    percent_ticks(axes.yaxis)
    return Chart(
        "Where precincts stand",
        figure,
        "Within each precinct, voters are assumed to spread normally around its position, with a standard "
        "deviation of 1. Returns cannot show whether they do.",
        name="precincts",
    )


def _trust_blocks(result: Result) -> Iterator[Block]:
    summary, contests = result["summary"].iloc[0], result["contests"]
    contests = contests.sort_values("votes", ascending=False, kind="stable")
    yield Paragraph(
        f"Precincts scatter {result['checks']['value'].median():.2f} times as much as in elections simulated "
        f"from the fit, where 1 is right. The largest R-hat is {summary['max_rhat']:.3f}, which is near 1 "
        "where the sampler’s chains agree, and the smallest effective sample size is "
        f"{summary['min_ess']:,.0f}."
    )
    yield Table(
        "Contests",
        headed(
            contests.assign(name=_names(contests)),
            name="Contest",
            races="Races",
            contested="Contested",
            loading="Loading",
            noise_sd="Noise",
        ),
        "A contest is one office in one year. Its loading is how sharply it divides precincts, where the "
        "year’s average is 1. Its noise is how far precincts stray from that, where 0.025 is about one "
        "point.",
        {"Loading": ".2f", "Noise": ".3f"},
    )
