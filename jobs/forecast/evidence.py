"""The report's blocks on what a forecast rests on: where voters stand, past races, polls and parameters."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import Parties, counted, percent
from electorate.jobs.inputs.returns.vocabulary import office_title
from electorate.jobs.report.blocks import Block, Chart, Heading, Paragraph, Table, headed
from electorate.jobs.report.marks import name_marks
from electorate.jobs.report.style import INK, LEFT, MUTED, RIGHT, named_rows

_PROBIT = "on the probit scale, where 0.1 is about four points in a close race"
_PARAMETERS = {
    "lean": "Weight of the district’s partisan lean",
    "response": "Effect of moving the candidates’ midpoint by 1",
    "incumbency": "Incumbent’s advantage",
    "challenged": "Change in that advantage where the race is polled",
    "carry": "Part of the last overperformance that an incumbent keeps",
    "open_carry": "Part of the last overperformance that stays in an open seat",
    "stale_carry": "Further part that stays, where the lean is older than the last election",
    "open_lean": "Change in the lean’s weight in an open seat",
    "first_term_incumbency": "Change in the incumbent’s advantage in a first term",
    "first_term_carry": "Change in the part that an incumbent keeps, in a first term",
    "incumbency_trend": "Trend in the incumbent’s advantage, for each election",
    "lean_trend": "Trend in the lean’s weight, for each election",
    "state_sd": "Spread of states’ errors",
    "similar_sd": "Spread of similar districts’ errors",
    "open_sd": "Spread of a race’s own error, with no incumbent’s record",
    "place_sd": "Spread of lasting local effects",
    "personal_sd": "Spread of winners’ personal effects",
    "passing_sd": "Spread of a race’s own error, with an incumbent’s record",
    "polled_sd": "Spread of a race’s own error, with an incumbent who is polled",
    "variance": "Variance of voters’ positions",
    "poll_lean": "District polls’ lasting bias to the left",
    "partisan_shift": "A partisan poll’s bias to its sponsor",
    "internal_shift": "Further bias of a campaign’s own poll",
    "poll_shrinkage": "Part of the margin that polls miss",
    "poll_election_sd": "Spread of one election’s polling error",
    "poll_slope_sd": "Spread between elections of the part that polls miss",
    "pollster_sd": "Spread of pollsters’ house effects",
    "poll_race_sd": "Spread of one race’s polling error",
    "poll_drift_sd": "A race’s drift in 100 days",
    "poll_noise_sd": "A poll’s own error beyond sampling",
}


def position_blocks(
    result: Result, districts: pd.DataFrame, closest: pd.DataFrame, parties: Parties
) -> Iterator[Block]:
    """For a forecast from precincts."""
    scaled = bool(result["summary"].iloc[0].get("candidates_scale", True))
    scale = "on the candidates’ scale" if scaled else "in standard deviations of a precinct’s voters"
    yield Heading("Where the voters stand")
    yield Paragraph(
        f"Positions are {scale}, and are higher towards {parties.right}."
        + " The intervals share one uncertain scale, so the order is firmer than they suggest." * scaled
    )
    which = f" These are the {len(closest)} closest races." * (len(closest) < len(districts))
    yield Chart(
        "Where the districts stand",
        _positions(closest, scale, parties if scaled else None),
        f"Each dot is a district’s mean voter, with its {percent(result.level)} interval.{which}",
        name="positions",
    )
    rivals = {
        f"{side}_position": f"Candidate for {party}" for side, party in parties._asdict().items() if scaled
    }
    ends = ("position_low", "position_high")
    yield Table(
        "Every district’s voters",
        headed(districts, *ends, district="District", position="Mean voter", **rivals, precincts="Precincts"),
        formats=dict.fromkeys(["Mean voter", *rivals.values()], ".2f"),
        intervals={"Mean voter": ends},
    )
    yield Table(
        "Every precinct",
        headed(result["precincts"].round(3), "low", "high", precinct="Precinct", position="Mean voter"),
        formats={"Mean voter": ".2f"},
        intervals={"Mean voter": ("low", "high")},
    )


def _positions(districts: pd.DataFrame, scale: str, rivals: Parties | None) -> Figure:
    districts = districts.sort_values("position", kind="stable")
    figure, axes, rows = named_rows(districts["district"], row_height=0.19)
    axes.hlines(rows, districts["position_low"], districts["position_high"], color=MUTED)
    name_marks(
        axes.scatter(districts["position"], rows, s=16, color=INK, label="Mean voter", zorder=3),
        (
            f"{row['district']}: {row['position']:z.2f} ({row['position_low']:z.2f} to "
            f"{row['position_high']:z.2f})"
            for row in districts.to_dict("records")
        ),
    )
    if rivals:
        for side, marker, colour, party in zip(rivals._fields, "<>", (LEFT, RIGHT), rivals, strict=True):
            label = f"Candidate for {party}"
            axes.plot(districts[f"{side}_position"], rows, marker, color=colour, markersize=5, label=label)
        figure.legend(loc="outside upper center", ncols=3, fontsize=8.5, columnspacing=1, handletextpad=0.2)
    axes.set(xlabel=f"Position, {scale}", ylabel="District")
    return figure


def trust_blocks(result: Result, parties: Parties) -> Iterator[Block]:
    summary = result["summary"].iloc[0]
    polls = int(summary.get("district_polls", 0))
    past = (
        f"{counted(summary['contests'], 'past contest')} in {counted(summary['precincts'], 'precinct')}"
        if "precincts" in summary
        else f"the results of {counted(summary['contests'], 'past election')}"
    )
    yield Heading("How far to trust it")
    yield Paragraph(
        f"The forecast rests on {past} and on "
        f"{counted(polls, 'district poll') if polls else 'no district polls'}. It takes the national swing "
        f"since the last election to be {100 * summary['swing']:+z.1f} points for {parties.left}, with a "
        f"standard deviation of {100 * summary['swing_sd']:.1f}."
    )
    if polls:
        yield _polls(result["polls"], parties)
    if "contests" in result.tables:
        yield from _past(result, parties)
    yield _parameters(result["parameters"])


def _polls(polls: pd.DataFrame, parties: Parties) -> Table:
    share = f"Share for {parties.left}"
    sponsors = {1: f"For {parties.left}", -1: f"For {parties.right}"}
    return Table(
        "District polls",
        headed(
            polls.assign(sponsor=np.sign(polls["partisan"]).map(sponsors)),
            district="District",
            pollster="Pollster",
            end_date="Ended",
            sponsor="Sponsor",
            left_share=share,
            surprise="Surprise",
        ),
        "Surprise is how far the poll lies from what was expected of it, in standard deviations.",
        {share: ".1%", "Surprise": "+z.1f"},
    )


def _past(result: Result, parties: Parties) -> Iterator[Table]:
    share, ends = f"Share for {parties.left}", ("low", "high")
    contests, races = (
        result[name].assign(office=result[name]["office"].map(office_title)) for name in ("contests", "races")
    )
    yield Table(
        "Past contests",
        headed(
            contests,
            *ends,
            year="Year",
            office="Office",
            races="Races",
            left_share=share,
            weight="Weight",
            tide="Effect",
            stretch="Slope",
        ),
        f"A contest is one office in one year, and its weight fades with age. Its effect is how much better "
        f"{parties.left} did than in the average contest, {_PROBIT}. A slope above 1 means that precincts "
        "differed more than in the last election.",
        {share: ".1%", "Weight": ".2f", "Effect": "+z.2f", "Slope": ".2f"},
        {"Effect": ends},
    )
    if len(races):
        effect = "Candidates’ effect"
        yield Table(
            "Past races",
            headed(
                races,
                *ends,
                year="Year",
                office="Office",
                district="District",
                left_share=share,
                candidate_effect=effect,
            ),
            f"What the candidates added for {parties.left} beyond their positions, incumbency included, "
            f"{_PROBIT}.",
            {share: ".1%", effect: "+z.2f"},
            {effect: ends},
        )


def _parameters(parameters: pd.DataFrame) -> Table:
    informed = parameters.get("informed", pd.Series(True, parameters.index))
    names = parameters["parameter"].replace(_PARAMETERS)
    assumed = (
        f" These data say little of the others, which stay near their priors: {'; '.join(names[~informed])}."
    )
    return Table(
        "The model’s estimates",
        headed(parameters.assign(name=names)[informed], "low", "high", name="Parameter", value="Estimate"),
        f"Effects, and spreads (standard deviations), are {_PROBIT}.{'' if informed.all() else assumed}",
        {"Estimate": "z,.2f"},
        {"Estimate": ("low", "high")},
    )
