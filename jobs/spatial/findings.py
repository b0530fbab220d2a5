"""A spatial fit in plain words: its findings, and what a reader must know before using them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import Parties, capitalized, cell_text, counted, examples
from electorate.jobs.spatial.checks import OVERDISPERSION
from electorate.jobs.spatial.mixture import to_parameters
from electorate.jobs.spatial.resampling import FEWEST_DISTRICTS
from electorate.jobs.spatial.solve import Solution
from electorate.kernels.arrays import Floats

METRIC_NAMES = {
    "mean": "Mean position",
    "variance": "Variance",
    "excess_kurtosis": "Excess kurtosis",
    "modes": "Number of peaks",
    "within_variance": "Variance within clusters",
    "consolidation": "Share of variance between groups",
}
# What a rise in each figure says about people.
METRIC_SENSES = {
    "mean": "further to the right",
    "variance": "more spread out",
    "excess_kurtosis": "less split into two camps",
    "modes": "in more camps",
    "within_variance": "less alike within a cluster or party",
    "consolidation": "more divided by group",
}
Tables = Mapping[str, pd.DataFrame]
BARELY_IDENTIFIED = "scale barely identified"
# A variance that is unsure by more than this factor leaves the sd unsure by more than 3.
_VAGUE_FACTOR = 10.0
# Voters with this many times the candidates' variance barely respond to the midpoint. Only the prior then
# limits the scale, and it does so alike in every resample.
_UNRESPONSIVE_FACTOR = 100.0
_REAL_MASS = 0.01
_OVERDISPERSED = 1.5
# A score this many robust sds from its side's median is wild, as that of a candidate with few donors can be.
_WILD_SDS, _FEWEST_SCORES = 4.0, 8


def with_interval(value: float, low: float, high: float) -> str:
    """Such as "545 (1.10 to 7,981)"."""
    return cell_text(value) + ("" if math.isnan(low) else f" ({cell_text(low)} to {cell_text(high)})")


def parties_of(tables: Tables) -> Parties:
    return Parties.of(tables["summary"].iloc[0])


def led_by_office(tables: Tables, sentence: str) -> str:
    office = tables["summary"].iloc[0].get("office", "")
    return f"{office}: {sentence}" if office else capitalized(sentence)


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
    return with_interval(row.value, row.low, row.high)


def scale_is_identified(polarization: pd.DataFrame) -> bool:
    return not polarization["note"].str.contains(BARELY_IDENTIFIED).any()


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
        f"A candidate's score lies far from all others of that side in district{'s' * (len(wild) > 1)} "
        f"{examples(wild, 9)}. The fit takes it as true, so distrust positions there, and the candidates' "
        "variance and kurtosis."
    ]


def _empty_clusters(weight: Floats, precincts: int) -> int:
    return int((weight * precincts < 0.5).sum())


def _rival_mass(weight: Floats, precincts: int, best: float) -> float:
    """The posterior's share in other local optima than the `best`, or 0 if it is too small to matter."""
    # An empty cluster's weight peaks on the boundary, where Laplace's approximation cannot weigh optima.
    return 1 - best if 1 - best > _REAL_MASS and not _empty_clusters(weight, precincts) else 0


def main_findings(tables: Tables) -> list[str]:
    """From the tables of one K. Where the scale is barely identified, they give no voter's position."""
    rows, parties = _rows(tables["polarization"]), parties_of(tables)
    clusters = tables["clusters"].sort_values("left_share", ascending=False)
    votes = ", ".join(
        map("{:.0%} ({:.0%} of voters)".format, clusters["left_share"], clusters["voter_share"])
    )
    best = tables["modes"]["posterior_share"].iloc[0]
    rivals = _rival_mass(clusters["weight"].to_numpy(), len(tables["precincts"]), best)
    by_vote = (
        f"the precincts fall into {counted(len(clusters), 'cluster')}, whose vote for {parties.left} is "
        f"{votes}{', though other clusterings fit nearly as well' if rivals else ''}."
    )
    voters, candidates = (
        f"{counted(int(rows[population, 'modes'].value), 'peak')} and a variance of "
        + _stated(rows[population, "variance"])
        for population in ("voters", "candidates")
    )
    if wild_districts(tables["precincts"]):
        candidates += ", though outlying scores may distort both"
    if identified := scale_is_identified(tables["polarization"]):
        races = tables["precincts"].drop_duplicates(["district", "left_position", "right_position"])
        sentences = [
            f"the mean voter stands at {_stated(rows['voters', 'mean'])}, on a scale where the median "
            f"candidate for {parties.left} is at {races['left_position'].median():z.2f} and that for "
            f"{parties.right} at {races['right_position'].median():z.2f}.",
            f"Voters' positions have {voters}. Candidates' have {candidates}.",
            capitalized(by_vote),
        ]
    else:
        sentences = [
            f"{by_vote} These votes cannot show where voters stand on the candidates' scale, or how "
            "polarized they are.",
            f"Candidates' positions have {candidates}.",
        ]
    checks = tables["checks"].set_index("statistic")
    if (excess := (checks["observed"] / checks["simulated"])[OVERDISPERSION]) > _OVERDISPERSED:
        sentences.append(
            f"The clusters are a rough summary: within them, precincts' votes vary {excess:.1f} times as "
            "much as the model expects."
        )
    return [led_by_office(tables, sentences[0]), *sentences[1:], *validation_findings(tables, identified)]


def scale_warnings(polarization: pd.DataFrame) -> list[str]:
    if scale_is_identified(polarization):
        return []
    rows = _rows(polarization)
    variance, ranges = rows["voters", "variance"], []
    if not np.isnan(variance.low):
        ranges.append(f"could be anywhere from {cell_text(variance.low)} to {cell_text(variance.high)}")
    if variance.lowest_over_k < variance.highest_over_k:
        ranges.append(
            f"moves between {cell_text(variance.lowest_over_k)} and {cell_text(variance.highest_over_k)} "
            "with the number of clusters"
        )
    evidence = [f"their variance {', and '.join(ranges)}"] if ranges else []
    if "distinct midpoints" in variance.note:
        evidence = [f"it takes {FEWEST_DISTRICTS} districts whose candidates have different midpoints"]
    if variance.value > _UNRESPONSIVE_FACTOR * rows["candidates", "variance"].value:
        evidence.append("in some cluster the vote barely responds to where the candidates stand")
    return [
        f"Voters' positions are unreliable: {'; '.join(evidence)}. Even the order of districts by them is "
        "unsure. Rely on the clusters' precincts and votes, or fit the `positions` model."
    ]


def solution_warnings(
    solution: Solution, precincts: int, recipe: str, is_headline: bool
) -> tuple[list[str], list[str]]:
    """The grave ones and the minor ones. Findings rest on the headline fit alone."""
    weight = to_parameters(solution.best.mixture)[0]
    opening = f"With {counted(len(weight), 'cluster')},"
    grave, minor = list[str](), list[str]()
    if not solution.sample.converged:
        remedy = "Try more draws or fewer clusters."
        if recipe == "thesis":
            remedy = "Chains from random starts seldom agree; use the default recipe for posterior draws."
        grave.append(f"{opening} the chains failed their diagnostics: {solution.sample.verdict}. {remedy}")
    if empty := _empty_clusters(weight, precincts):
        minor.append(f"{opening} no precinct belongs to {empty} of them. Ask for fewer.")
    if elsewhere := _rival_mass(weight, precincts, solution.masses[0]):
        (grave if is_headline else minor).append(
            f"{opening} other ways to cluster the precincts fit nearly as well, and hold about "
            f"{elsewhere:.0%} of the posterior probability. The results show only the best."
        )
    return grave, minor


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


def validation_findings(tables: Tables, identified: bool) -> list[str]:
    """A sentence for each measure, from the tables of one K."""
    if "validation" not in tables:
        return []
    pairs = tables["validation"].pivot(index="measure", columns="estimate").dropna()
    positions = "districts' positions" + ("" if identified else ", which are unreliable")
    return [
        f"{name} correlates at {row['correlation', 'model']:z.2f} ({row['low', 'model']:z.2f} to "
        f"{row['high', 'model']:z.2f}) with the {positions}, and at {row['correlation', 'vote share']:z.2f} "
        f"with the plain vote for {parties_of(tables).right}."
        for name, row in pairs.iterrows()
    ]
