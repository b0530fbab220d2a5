"""A spatial fit in plain words: its findings, and what a reader must know before using them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import cell_text, counted, examples
from electorate.jobs.spatial.checks import OVERDISPERSION
from electorate.jobs.spatial.mixture import to_parameters
from electorate.jobs.spatial.resampling import FEWEST_DISTRICTS
from electorate.jobs.spatial.solve import Solution

METRIC_NAMES = {
    "mean": "Mean position",
    "variance": "Variance (dispersion)",
    "excess_kurtosis": "Excess kurtosis (lower is more bimodal)",
    "modes": "Number of modes",
    "within_variance": "Variance within clusters (lower is more constraint)",
    "consolidation": "Share of variance between groups (consolidation)",
}
Tables = Mapping[str, pd.DataFrame]
BARELY_IDENTIFIED = "scale barely identified"
# A variance that is unsure by more than this factor leaves the sd unsure by more than 3.
_VAGUE_FACTOR = 10.0
# Voters with this many times the candidates' variance barely respond to the midpoint. Only the prior then
# limits the scale, and it does so alike in every resample.
_UNRESPONSIVE_FACTOR = 100.0
_REAL_MASS = 0.01
# A score this many robust sds from its side's median is wild, as that of a candidate with few donors can be.
_WILD_SDS, _FEWEST_SCORES = 4.0, 8


def with_interval(value: float, low: float, high: float, note: str = "") -> str:
    """Such as "545 (1.10 to 7,981; scale barely identified)"."""
    bounds = "" if math.isnan(low) else f"{cell_text(low)} to {cell_text(high)}"
    aside = "; ".join(filter(None, (bounds, note)))
    return f"{cell_text(value)} ({aside})" if aside else cell_text(value)


def with_notes(polarization: pd.DataFrame, units: int) -> pd.DataFrame:
    """Add each figure's range over K, and a note where the figure cannot be taken at face value."""
    table = polarization.reset_index(drop=True)
    over_k = table.groupby(["population", "metric"])["value"]
    table["lowest_over_k"], table["highest_over_k"] = over_k.transform("min"), over_k.transform("max")
    voters = table["population"] == "voters"
    variance = table[voters & (table["metric"] == "variance")]
    vague = (variance["high"] > _VAGUE_FACTOR * variance["low"]) | (
        variance["highest_over_k"] > _VAGUE_FACTOR * variance["lowest_over_k"]
    )
    candidates = table["value"][~voters & (table["metric"] == "variance")].iloc[0]
    vague |= variance["value"] > _UNRESPONSIVE_FACTOR * candidates
    table["note"] = ""
    if units < FEWEST_DISTRICTS:
        table["note"] = f"no interval: only {counted(units, 'district')} with distinct midpoints"
    elif table["low"].isna().all():
        table["note"] = "no interval: bootstrap = 0"
    else:
        table.loc[table["low"].isna(), "note"] = "no interval: too few districts have a group"
    doubtful = voters & (table["k"].isin(variance["k"][vague]) | (units < FEWEST_DISTRICTS))
    table.loc[doubtful, "note"] = (f"{BARELY_IDENTIFIED}; " + table["note"]).str.removesuffix("; ")
    return table


def at_k(tables: Tables, k: int) -> Tables:
    """The rows for one number of clusters, of each table that has a `k`."""
    return {name: table[table["k"] == k] for name, table in tables.items() if "k" in table}


def _rows(polarization: pd.DataFrame) -> dict[tuple[str, str], Any]:
    return {(str(row.population), str(row.metric)): row for row in polarization.itertuples()}


def _stated(row: Any) -> str:
    return with_interval(row.value, row.low, row.high, row.note)


def scale_is_identified(polarization: pd.DataFrame) -> bool:
    return BARELY_IDENTIFIED not in _rows(polarization)["voters", "variance"].note


def wild_districts(precincts: pd.DataFrame) -> list[str]:
    """Those in which a candidate has a wild score."""
    races = precincts.drop_duplicates(["district", "left_position", "right_position"])
    scores = races[["left_position", "right_position"]]
    if len(races) < _FEWEST_SCORES:
        return []
    gaps = (scores - scores.median()).abs()
    # Where most of a side's scores are alike, a small step is not wild.
    sds = (1.4826 * gaps.median()).clip(lower=scores.median().diff().abs().iloc[1] / 5)
    return sorted(set(races["district"][(gaps > _WILD_SDS * sds).any(axis=1)]))


def wild_warnings(precincts: pd.DataFrame) -> list[str]:
    if not (wild := wild_districts(precincts)):
        return []
    return [
        f"A candidate's score lies far from all others of that side in district {examples(wild, 9)}. The fit "
        "takes it as true, so distrust positions there, and the candidates' variance and kurtosis."
    ]


def main_findings(tables: Tables, k: int) -> list[str]:
    """From the tables of that K."""
    rows, checks = _rows(tables["polarization"]), tables["checks"].set_index("statistic")
    voters, candidates = (
        f"{_stated(rows[population, 'variance'])} and {counted(int(rows[population, 'modes'].value), 'mode')}"
        for population in ("voters", "candidates")
    )
    sentences = [
        f"With {counted(k, 'cluster')}, the mean voter stands at {_stated(rows['voters', 'mean'])}.",
        f"Voters' positions have variance {voters}; candidates' have {candidates}.",
    ]
    if not scale_is_identified(tables["polarization"]):
        clusters = tables["clusters"].sort_values("left_share", ascending=False)
        votes = ", ".join(
            map("{:.0%} ({:.0%} of voters)".format, clusters["left_share"], clusters["voter_share"])
        )
        sentences.insert(
            0,
            f"The clusters of precincts give the left {votes}. These votes barely fix the candidates' "
            "scale, so use the `positions` model to place precincts and districts.",
        )
    if (excess := (checks["observed"] / checks["simulated"])[OVERDISPERSION]) > 1.5:
        sentences.append(
            f"Within clusters, votes vary {excess:.1f} times as much as in elections simulated from the fit."
        )
    return sentences + validation_findings(tables)


def scale_warnings(polarization: pd.DataFrame) -> list[str]:
    rows = _rows(polarization)
    variance = rows["voters", "variance"]
    if scale_is_identified(polarization):
        return []
    reasons = []
    if not np.isnan(variance.low):
        reasons.append(
            f"from {cell_text(variance.low)} to {cell_text(variance.high)} as districts are resampled"
        )
    if variance.lowest_over_k < variance.highest_over_k:
        reasons.append(
            f"from {cell_text(variance.lowest_over_k)} to {cell_text(variance.highest_over_k)} with K"
        )
    evidence = [f"the voters' variance runs {', and '.join(reasons)}"] if reasons else []
    if "distinct midpoints" in variance.note:
        evidence = [f"it takes {FEWEST_DISTRICTS} districts with distinct midpoints to give intervals"]
    if variance.value > _UNRESPONSIVE_FACTOR * rows["candidates", "variance"].value:
        evidence.append("in some cluster the left's share barely rises with the candidates' midpoint")
    return [
        f"The scale is barely identified: {'; '.join(evidence)}. Rely on the clusters' members and "
        "left shares. Positions, and even the order of districts by them, are unsure."
    ]


def solution_warnings(solution: Solution, precincts: int, recipe: str) -> list[str]:
    weight = to_parameters(solution.best.mixture)[0]
    sentences = []
    if not solution.sample.converged:
        remedy = "Try more draws or fewer clusters."
        if recipe == "thesis":
            remedy = "Chains from random starts seldom agree; use the default recipe for posterior draws."
        sentences.append(f"the chains failed their diagnostics: {solution.sample.verdict}. {remedy}")
    # An empty cluster's weight peaks on the boundary, where Laplace's approximation cannot weigh modes.
    if empty := int((weight * precincts < 0.5).sum()):
        sentences.append(f"no precinct belongs to {counted(empty, 'cluster')}. Ask for fewer.")
    elif (elsewhere := 1 - solution.masses[0]) > _REAL_MASS:
        sentences.append(
            f"other modes hold about {elsewhere:.0%} of the posterior. The chains start at the best, and may "
            "not reach them. The modes table lists them."
        )
    return [f"At K = {len(weight)}, {sentence}" for sentence in sentences]


def headline_numbers(tables: Tables) -> dict[str, float]:
    numbers = {
        f"K={row['k']} log-posterior": row["log_posterior"] for row in tables["summary"].to_dict("records")
    }
    for row in tables["polarization"].to_dict("records"):
        numbers[f"K={row['k']} {row['population']} {row['metric']}"] = row["value"]
    for row in tables["clusters"].to_dict("records"):
        numbers |= {
            f"K={row['k']} cluster {row['cluster']} {name}": row[name] for name in ("weight", "mean", "sd")
        }
    return numbers


def validation_findings(tables: Tables) -> list[str]:
    """A sentence for each measure, from the tables of one K."""
    if "validation" not in tables:
        return []
    pairs = tables["validation"].pivot(index="measure", columns="estimate").dropna()
    return [
        f"District positions correlate at {row['correlation', 'model']:.2f} "
        f"({row['low', 'model']:.2f} to {row['high', 'model']:.2f}) with {name}; "
        f"raw vote share does at {row['correlation', 'vote share']:.2f}."
        for name, row in pairs.iterrows()
    ]
