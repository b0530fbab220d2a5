"""The spatial model's part of the report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import counted
from electorate.jobs.report.blocks import Block, Chart, Heading, Paragraph, Table, headed
from electorate.jobs.report.style import INK, new_figure
from electorate.jobs.spatial import figures
from electorate.jobs.spatial.findings import METRIC_NAMES, Tables, at_k, scale_is_identified, with_interval

_MEASURES_DRAWN = 6


def section(result: Result) -> Iterator[Block]:
    summary = result["summary"]
    main = summary[summary["headline"]].iloc[0]
    tables = at_k(result.tables, main["k"])
    yield Paragraph(
        f"{counted(main['precincts'], 'precinct')} in {counted(main['districts'], 'district')}, as "
        f"{counted(main['k'], 'cluster')}. Positions are on the candidates' scale. Ranges in brackets are "
        "90% intervals from resampling districts."
    )
    on_scale: list[Block] = [figures.electorate(tables), _polarization(tables["polarization"])]
    of_votes: list[Block] = [_clusters(tables["clusters"])]
    for unit in ("district", "precinct"):
        if f"{unit}_shapes" in result.tables:
            of_votes.append(figures.maps(result[f"{unit}_shapes"], tables, unit))
    yield from on_scale + of_votes if scale_is_identified(tables["polarization"]) else of_votes + on_scale
    if len(summary) > 1:
        yield from _over_k(summary, result["polarization"])
    yield from validation_blocks(tables)

    yield Heading("How far to trust the fit")
    yield figures.predictive(tables)
    yield Table(
        "Observed and simulated elections",
        tables["checks"][["statistic", "observed", "simulated", "low", "high"]],
        "Overdispersion is near 1 when precincts vary around their cluster by chance alone.",
    )
    yield figures.search(tables)
    reached = tables["restarts"]["reached_best"]
    yield Paragraph(
        f"The best mode has log-posterior {main['log_posterior']:,.2f}, and "
        f"{reached.sum()} of {counted(len(reached), 'restart')} reached it. "
        f"The largest R-hat is {main['max_rhat']:.3f}, and the smallest effective sample size "
        f"{main['min_ess']:,.0f}."
    )
    if "study" in tables:
        methods = {"metropolis": "Metropolis-Hastings", "powell": "Powell", "mode": "polished"}
        yield Table(
            "Simulation study",
            headed(tables["study"], "parameter", "cluster", "truth", **methods),
            "Simulated votes, on the real candidates and turnout, with the fit above as the truth. The "
            "Metropolis-Hastings and Powell columns are the best points that each visited.",
        )


def _polarization(table: pd.DataFrame) -> Table:
    stated = table.assign(
        text=list(map(with_interval, table["value"], table["low"], table["high"], table["note"]))
    )
    sides = stated.pivot(index="metric", columns="population", values="text").fillna("")
    sides = sides.reindex([metric for metric in METRIC_NAMES if metric in sides.index]).rename(METRIC_NAMES)
    return Table(
        "Polarization",
        sides[["voters", "candidates"]].reset_index(names="measure"),
        "Clusters count by their voters, and candidates once each. Candidates' clusters are the two sides.",
    )


def _clusters(table: pd.DataFrame) -> Table:
    shown: dict[str, list[Any]] = {"cluster": list(table["cluster"]), "left share": list(table["left_share"])}
    for column, header in (("voter_share", "share of voters"), ("mean", "mean"), ("sd", "sd")):
        shown[header] = list(
            map(with_interval, table[column], table[f"{column}_low"], table[f"{column}_high"])
        )
    return Table(
        "Clusters", pd.DataFrame(shown), "The left share is the cluster's, had it voted in every race."
    )


def _over_k(summary: pd.DataFrame, polarization: pd.DataFrame) -> Iterator[Block]:
    yield Heading("The number of clusters")
    yield figures.over_k(summary, polarization)
    yield Table(
        "Fit by K",
        headed(summary, k="K", log_posterior="log-posterior", bic="BIC", held_out_log_likelihood="held out"),
        "Lower BIC is better. The last column is the log-likelihood of districts left out of the fit.",
    )
    ranges = polarization[polarization["population"] == "voters"].drop_duplicates("metric")
    shown = headed(ranges, metric="measure", lowest_over_k="lowest", highest_over_k="highest")
    yield Table("How K moves the voters' figures", shown.replace({"measure": METRIC_NAMES}))


def validation_blocks(tables: Tables) -> Iterator[Block]:
    """From the tables of one K, of a spatial fit or a series."""
    if "validation" not in tables:
        return
    table, points = tables["validation"], tables["validation_districts"]
    yield Heading("Against outside measures")
    yield Table(
        "Correlation across districts",
        table.drop(columns=["fit", "k"]).rename(
            columns={"p_value": "p", "rank_correlation": "rank correlation"}
        ),
        "Pearson's correlation with its 90% interval. The model helps only where it beats vote share.",
    )
    names = points["measure"].unique()[:_MEASURES_DRAWN]
    if not len(names):
        return
    figure, panels = new_figure(2, len(names), height=2.2 * len(names))
    for row, name in enumerate(names):
        pairs = points[points["measure"] == name]
        model, raw = panels[2 * row : 2 * row + 2]
        model.scatter(pairs["mean"], pairs["value"], s=14, color=INK)
        raw.scatter(pairs["right_share"], pairs["value"], s=14, color=INK)
        model.set(xlabel="Mean voter, by the model", ylabel=name)
        raw.set(xlabel="Right candidate's vote share", yticklabels=[])
    yield Chart(
        "Districts against each measure",
        figure,
        "Each dot is a district. The closer the dots lie to a line, the better the agreement.",
    )
