"""The spatial model's part of the report."""

from collections.abc import Iterator

import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import capitalized, counted, percent
from electorate.jobs.inputs.ids import padded
from electorate.jobs.report.blocks import Block, Heading, Paragraph, Table, headed
from electorate.jobs.spatial import figures
from electorate.jobs.spatial.checks import OVERDISPERSION
from electorate.jobs.spatial.findings import (
    METRIC_NAMES,
    METRIC_SENSES,
    Tables,
    at_k,
    led_by_office,
    parties_of,
    scale_is_identified,
    wild_districts,
)

_MEASURES_DRAWN = 6
_ENDS = ("low", "high")


def section(result: Result) -> Iterator[Block]:
    summary = result["summary"]
    main = summary[summary["headline"]].iloc[0]
    tables = at_k(result.tables, main["k"])
    identified = scale_is_identified(tables["polarization"])
    yield _introduction(tables, result.level)

    yield Heading("Districts")
    if identified:
        yield figures.ranked_districts(tables, result.level)
    if "district_shapes" in result.tables:
        yield from figures.maps(result["district_shapes"], tables, "district")
    yield _districts(tables, identified)

    yield Heading("Clusters of precincts")
    yield _clusters(tables, identified)
    if "precinct_shapes" in result.tables:
        yield from figures.maps(result["precinct_shapes"], tables, "precinct")
    yield _precincts(tables)

    yield Heading("Polarization")
    yield figures.electorate(tables)
    yield polarization_table("Measures of polarization", tables["polarization"])
    yield from validation_blocks(tables, result.level, identified)

    yield Heading("How far to trust it")
    if len(summary) > 1:
        yield figures.over_k(summary, result["polarization"], result.level)
        yield _over_k(summary, result["polarization"])
    yield figures.predictive(tables)
    yield _checks(tables)
    yield figures.search(tables)
    reached = tables["restarts"]["reached_best"]
    yield Paragraph(
        f"Of {len(reached):,} searches, {reached.sum():,} found the best fit, whose log posterior "
        f"is {main['log_posterior']:,.2f}. R-hat, which is near 1 when the chains agree, is at most "
        f"{main['max_rhat']:.3f}. The smallest effective sample size is {main['min_ess']:,.0f}."
    )
    if "study" in tables:
        yield _study(tables["study"])


def _introduction(tables: Tables, level: float) -> Paragraph:
    main, variance = tables["summary"].iloc[0], tables["polarization"].query("metric == 'variance'")
    size = f"{counted(main['precincts'], 'precinct')} in {counted(main['districts'], 'district')}"
    brackets = f"Brackets hold {percent(level)} intervals, from resampling districts."
    return Paragraph(
        f"{led_by_office(tables, size)}. The model sorts the precincts into {counted(main['k'], 'cluster')} "
        "that vote alike. It takes each voter to pick the nearer candidate, and so places the voters on the "
        "left-right scale of the candidates' scores. "
        + (brackets if variance["low"].notna().any() else "This fit has no intervals.")
    )


def flagged(header: str, identified: bool) -> str:
    """The header of a column that rests on voters' positions. It keeps the doubt in a downloaded table."""
    return header if identified else f"{header} (unreliable)"


def _districts(tables: Tables, identified: bool) -> Table:
    parties, mean = parties_of(tables), flagged("Mean voter", identified)
    vote, left, right = f"Vote for {parties.left}", "Left candidate", "Right candidate"
    districts = figures.with_candidates(tables)
    rows = headed(
        districts,
        district="District",
        voters="Two-party votes",
        left_share=vote,
        mean=mean,
        low="low",
        high="high",
        left_position=left,
        right_position=right,
    )
    if wild := wild_districts(tables["precincts"]):
        rows["Note"] = districts["district"].isin(wild).map({True: "Outlying score", False: ""})
    return Table(
        "Every district",
        rows,
        "Positions run from left, at lower numbers, to right. A candidate's is the score that was given.",
        {"Two-party votes": ",.0f", vote: ".1%"} | dict.fromkeys((mean, left, right), ".2f"),
        {mean: _ENDS},
    )


def _clusters(tables: Tables, identified: bool) -> Table:
    vote = f"Vote for {parties_of(tables).left}"
    headers = {
        "voter_share": "Share of voters",
        "mean": flagged("Mean voter", identified),
        "sd": flagged("Standard deviation", identified),
    }
    intervals = {header: (f"{column}_low", f"{column}_high") for column, header in headers.items()}
    ends = {end: end for pair in intervals.values() for end in pair}
    return Table(
        "The clusters",
        headed(tables["clusters"], cluster="Cluster", left_share=vote, **headers, **ends),
        "A cluster's vote is what it would give if it voted in every race.",
        dict.fromkeys(headers.values(), ".2f") | dict.fromkeys((vote, "Share of voters"), ".1%"),
        intervals,
    )


def _precincts(tables: Tables) -> Table:
    precincts, vote = tables["precincts"], f"Vote for {parties_of(tables).left}"
    rows = precincts.assign(
        share=precincts["left_votes"] / (precincts["left_votes"] + precincts["right_votes"])
    ).sort_values("precinct", key=padded, kind="stable")
    chance = "Chance of that cluster"
    return Table(
        "Every precinct",
        headed(
            rows, precinct="Precinct", district="District", share=vote, cluster="Cluster", probability=chance
        ),
        "Each precinct is given its likeliest cluster.",
        {vote: ".1%", chance: ".0%"},
    )


def polarization_table(title: str, polarization: pd.DataFrame, **keys: str) -> Table:
    """Voters beside candidates. `keys` are further columns that tell rows apart, each with its header."""
    voters, candidates = (polarization[polarization["population"] == one] for one in ("voters", "candidates"))
    both = voters.merge(candidates, "left", on=[*keys, "metric"], suffixes=("", "_candidates"))
    both["sense"] = both["metric"].map(METRIC_SENSES).map(capitalized)
    header = flagged("Voters", scale_is_identified(polarization))
    intervals = {header: _ENDS, "Candidates": ("low_candidates", "high_candidates")}
    rows = headed(
        both.replace({"metric": METRIC_NAMES}),
        **keys,
        metric="Measure",
        value=header,
        value_candidates="Candidates",
        sense="Higher means",
        **{end: end for pair in intervals.values() for end in pair},
    )
    note = "Each candidate counts once. Among candidates, the two sides take the place of clusters."
    return Table(title, rows, note, intervals=intervals)


def _over_k(summary: pd.DataFrame, polarization: pd.DataFrame) -> Table:
    voters = polarization[polarization["population"] == "voters"]
    rows = summary.join(voters.pivot(index="k", columns="metric", values="value"), on="k")
    scores = {"bic": "BIC", "held_out_log_likelihood": "Districts left out"}
    return Table(
        "What the number of clusters changes",
        headed(
            rows,
            k="Clusters",
            **scores,
            **{key: METRIC_NAMES[key] for key in METRIC_NAMES if key != "consolidation"},
        ),
        "BIC is the misfit plus a penalty for each cluster: lower is better. Next is the log-likelihood of "
        "districts that were left out of the fit: higher is better. The other columns describe voters.",
        dict.fromkeys(scores.values(), ",.0f"),
    )


def _checks(tables: Tables) -> Table:
    names = {
        "left share": f"Share of the vote for {parties_of(tables).left}",
        "sd of precinct shares": "Its standard deviation across precincts",
        "sd of district shares": "Its standard deviation across districts",
        OVERDISPERSION: "Overdispersion",
    }
    checks = tables["checks"].replace({"statistic": names})
    return Table(
        "Actual and simulated elections",
        headed(checks, *_ENDS, statistic="Statistic", observed="Actual", simulated="Simulated from the fit"),
        "Overdispersion is near 1 when precincts vary around their cluster by chance alone.",
        intervals={"Simulated from the fit": _ENDS},
    )


def _study(study: pd.DataFrame) -> Table:
    methods = {"mode": "Best fit", "metropolis": "Metropolis-Hastings", "powell": "Powell's method"}
    rows = study.replace({"parameter": figures.PARAMETER_NAMES})
    return Table(
        "Recovery from simulated votes",
        headed(rows, parameter="Parameter", cluster="Cluster", truth="Truth", **methods),
        "Votes were simulated on the real candidates and turnout, with the fit above as the truth, and "
        "fitted afresh. The last two columns are the best points that each method visited.",
    )


def validation_blocks(tables: Tables, level: float, identified: bool) -> Iterator[Block]:
    """From the tables of one K, of a spatial fit or a series."""
    if "validation" not in tables:
        return
    points, party = tables["validation_districts"], parties_of(tables).right
    estimates = {"model": flagged("Mean voter", identified), "vote share": f"Vote for {party}"}
    correlations = {"correlation": "Correlation", "rank_correlation": "Rank correlation"}
    rows = tables["validation"].replace({"estimate": estimates})
    yield Heading("Against outside measures")
    yield Table(
        "Correlation across districts",
        headed(
            rows,
            *_ENDS,
            measure="Measure",
            estimate="Compared with",
            districts="Districts",
            **correlations,
            p_value="P-value",
        ),
        f"Pearson's correlation, with its {percent(level)} interval. The model adds something only where its "
        "positions beat the plain vote.",
        dict.fromkeys(correlations.values(), ".2f")
        | {"P-value": lambda p: "under 0.001" if p < 0.001 else f"{p:.3f}"},
        {"Correlation": _ENDS},
    )
    for name in points["measure"].unique()[:_MEASURES_DRAWN]:
        yield figures.against_measure(name, points[points["measure"] == name], *estimates.values())
