"""The spatial model's checked inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import quoted
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.crosswalk import report_unmatched
from electorate.jobs.inputs.ids import district_key
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.precincts import read_precincts
from electorate.jobs.inputs.shapes import read_shapes
from electorate.jobs.inputs.source import Source
from electorate.jobs.spatial.settings import Settings
from electorate.jobs.spatial.validation import read_measures

RACE = ["district", "left_position", "right_position"]
# Far above any real precinct or score, and low enough that no sum loses the digits that tell modes apart.
MAX_VOTES, MAX_POSITION = 1e9, 1e4
# Beyond this, the prior Normal(0, 10) on a cluster's mean is no longer weak.
_USUAL_POSITION = 10
# Within a smaller range of positions, the prior InvGamma(1, 1) on a cluster's variance is no longer weak.
_USUAL_RANGE = 0.5
# No candidate on the ballot gets none of this many votes.
_UNOPPOSED_VOTES = 1000


@dataclass(frozen=True)
class Data:
    """`precincts` is sorted by race. `shapes` is by unit: "district" or "precinct"."""

    precincts: pd.DataFrame
    measures: dict[str, "pd.Series[float]"]
    shapes: dict[str, pd.DataFrame]


def load(settings: Settings, inputs: Inputs) -> Data:
    precincts = read_precincts(inputs, settings.precincts, settings.districts)
    precincts = _spelt_alike(precincts)
    _check_votes(precincts)
    precincts = _contested(inputs.audit, precincts)
    _check_positions(inputs.audit, settings.precincts, precincts)
    _check_identified(precincts, max(settings.clusters))
    shapes = {
        unit: _shapes(inputs, source, precincts[unit])
        for unit, source in (("district", settings.shapes), ("precinct", settings.precinct_shapes))
        if source is not None
    }
    # The rows come sorted by precinct, and stay so within a race.
    precincts = precincts.sort_values(RACE, kind="stable", ignore_index=True).drop(columns=[FILE, ROW])
    return Data(precincts, read_measures(inputs, settings.validation), shapes)


def _spelt_alike(precincts: pd.DataFrame) -> pd.DataFrame:
    """One spelling for labels such as "07" and "7", or "Rural" and "rural", as counties' files differ."""
    for column in {"district", "group"} & set(precincts.columns):
        labels = precincts[column].dropna().drop_duplicates().sort_values()
        first = labels.groupby(district_key(labels)).transform("first")
        precincts[column] = precincts[column].map(first.set_axis(labels)).astype("str")
    return precincts


def _check_votes(precincts: pd.DataFrame) -> None:
    voters = precincts["left_votes"] + precincts["right_votes"]
    if (voters > MAX_VOTES).any():
        reject(
            precincts[voters > MAX_VOTES], f"there are over {MAX_VOTES:,.0f} votes. Check the vote columns."
        )


def _contested(audit: Audit, precincts: pd.DataFrame) -> pd.DataFrame:
    """Without the races in which a candidate has no votes. The fit would take their voters for extremists."""
    races = precincts.groupby(RACE)
    totals = races[["left_votes", "right_votes"]].transform("sum")
    unopposed = (totals.min(axis=1) == 0) & (totals.max(axis=1) >= _UNOPPOSED_VOTES)
    unopposed &= races["precinct"].transform("size") > 1
    if unopposed.all():
        reject(precincts, "in every race, one candidate has no votes at all. Check the vote columns.")
    for district, rows in precincts[unopposed].groupby("district"):
        problem = (
            f"in district {quoted(district)} one candidate has no votes at all, so the race is left out."
        )
        audit.warn(about(rows, problem))
    return audit.exclude(precincts, unopposed, "uncontested race")


def _check_positions(audit: Audit, source: Source, precincts: pd.DataFrame) -> None:
    positions = precincts[["left_position", "right_position"]]
    reach = positions.abs().max(axis=1)
    if (reach > MAX_POSITION).any():
        reject(precincts[reach > MAX_POSITION], f"a position is beyond ±{MAX_POSITION:,.0f}. Rescale them.")
    lowest, highest = positions["left_position"].min(), positions["right_position"].max()
    if reach.max() > _USUAL_POSITION or highest - lowest < _USUAL_RANGE:
        problem = (
            f"{precincts[FILE].iloc[0]}: positions run from {lowest:g} to {highest:g}, but the priors suit "
            "scores of about -2 to 2, and will pull the estimates."
        )
        audit.refuse_unless_accepted(source, "positions", problem, "Centre and rescale the positions.")


def _check_identified(precincts: pd.DataFrame, clusters: int) -> None:
    label, midpoints = precincts[FILE].iloc[0], precincts["midpoint"]
    if np.ptp(midpoints) <= 1e-6 * (precincts["right_position"] - precincts["left_position"]).max():
        rows = precincts[ROW]
        raise InputError(
            f"{label}, rows {rows.min()} to {rows.max()}: every precinct has the same midpoint between its "
            f"candidates ({midpoints.iloc[0]:.4g}), as in one statewide race. The votes then show only "
            "(midpoint - mean) / sd, never the mean and sd apart. Give races in several districts."
        )
    if len(precincts) < clusters:
        raise InputError(
            f"{label}: {len(precincts)} precincts cannot fill {clusters} clusters. Ask for fewer."
        )


def _shapes(inputs: Inputs, source: Source, units: "pd.Series[str]") -> pd.DataFrame:
    """The boundaries under the precincts table's own ids. Other units' stay, as the map's background."""
    unit = str(units.name)
    shapes = read_shapes(inputs, source, unit).dropna()
    if unit == "district":
        ours = units.drop_duplicates()
        spelling = dict(zip(district_key(ours), ours, strict=True))
        shapes[unit] = district_key(shapes[unit]).map(spelling).fillna(shapes[unit])
        if others := set(shapes[unit]) - set(ours):
            inputs.audit.notes.append(
                f"The fit says nothing about {len(others):,} of the {shapes[unit].nunique():,} districts in "
                "the shapes, which have no race in the precincts table."
            )
    report_unmatched(
        inputs,
        f"The {unit} shapes",
        units,
        units.isin(shapes[unit]),
        shapes[unit],
        "They are left off the maps.",
        unit,
    )
    return shapes.sort_values([unit, "geometry"])
