"""The spatial model's checked inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.crosswalk import report_unmatched
from electorate.jobs.inputs.precincts import read_precincts
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from electorate.jobs.spatial.settings import Settings
from electorate.jobs.validation import district_key, read_measures

RACE = ["district", "left_position", "right_position"]
# Far above any real precinct or score, and low enough that no sum loses the digits that tell modes apart.
MAX_VOTES, MAX_POSITION = 1e9, 1e4
# Beyond this, the prior Normal(0, 10) on a cluster's mean is no longer weak.
_USUAL_POSITION = 10


@dataclass(frozen=True)
class Data:
    """`precincts` is sorted by race. `shapes` is by unit: "district" or "precinct"."""

    precincts: pd.DataFrame
    measures: dict[str, "pd.Series[float]"]
    shapes: dict[str, pd.DataFrame]


def load(settings: Settings, inputs: Inputs) -> Data:
    precincts = read_precincts(inputs, settings.precincts, settings.districts)
    _check_sizes(inputs, precincts)
    _check_identified(precincts, max(settings.clusters))
    shapes = {
        unit: _shapes(inputs, source, precincts[unit])
        for unit, source in (("district", settings.shapes), ("precinct", settings.precinct_shapes))
        if source is not None
    }
    precincts = precincts.sort_values([*RACE, "precinct"], ignore_index=True).drop(columns=[FILE, ROW])
    return Data(precincts, read_measures(inputs, settings.validation), shapes)


def _check_sizes(inputs: Inputs, precincts: pd.DataFrame) -> None:
    voters = precincts["left_votes"] + precincts["right_votes"]
    if (voters > MAX_VOTES).any():
        reject(
            precincts[voters > MAX_VOTES], f"there are over {MAX_VOTES:,.0f} votes. Check the vote columns."
        )
    label = precincts[FILE].iloc[0]
    if voters.max() <= 1.0001 and (precincts["left_votes"] % 1 > 0).any():
        raise InputError(f"{label}: no precinct has over one vote. Give counts of votes, not shares.")
    reach = precincts[["left_position", "right_position"]].abs().max(axis=1)
    if (reach > MAX_POSITION).any():
        reject(precincts[reach > MAX_POSITION], f"a position is beyond ±{MAX_POSITION:,.0f}. Rescale them.")
    if reach.max() > _USUAL_POSITION:
        inputs.warn(
            f"{label}: positions reach {reach.max():g}, but the priors suit scores of about -2 to 2, and "
            "will pull the estimates. Centre and rescale the positions."
        )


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
    shapes = inputs.shapes(source, unit).dropna()
    if unit == "district":
        ours = units.drop_duplicates()
        spelling = dict(zip(district_key(ours), ours, strict=True))
        shapes[unit] = district_key(shapes[unit]).map(spelling).fillna(shapes[unit])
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
