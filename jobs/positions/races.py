"""Why a race goes better or worse for the left than its voters' positions imply.

    level − the average contest's = office and year + slope × lean + favourite's advantage + county
                                    + seat + last winner's advantage + response × midpoint + t noise

The first line is what typical candidates would get, and the second is what these candidates add.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import block_diag, csr_array
from scipy.special import ndtr, ndtri

from electorate.jobs.core.context import Context
from electorate.jobs.core.regression import THIN, Posterior, Term, regress
from electorate.jobs.positions.data import WHOLE_STATE
from electorate.jobs.positions.districts import Districts
from electorate.jobs.positions.leans import worth_more_sweeps
from electorate.jobs.positions.panel import Panel
from electorate.jobs.positions.scores import Midpoints, midpoints_of
from electorate.kernels.arrays import Floats, Integers

_TYPICAL = ("contest", "lean", "office lean", "favourite", "office favourite", "county")
# A district that leans this far, about 4 points, is usually held by the side that it favours.
_TELLING_LEAN = 0.1
# On the probit scale, where 0.025 is one point in a close race.
_NOISE_SCALE = 0.05


@dataclass(frozen=True)
class RaceModel:
    """`office` is each district's noise group, and `baseline` its probit, as (draws, districts)."""

    posterior: Posterior
    midpoints: Midpoints | None
    office: Integers
    baseline: Floats


@dataclass(frozen=True)
class Races:
    """Left shares, as (draws, districts): `typical` candidates' on average, and those of one `new` race."""

    typical: Floats
    new: Floats
    posterior: Posterior


def last_winners(panel: Panel, districts: Districts) -> Floats:
    """By district: who won its voters' last race for the office, 1 for left; NaN if most had none."""
    races, rows, members = panel.races, panel.rows, districts.members
    won = np.sign(races["left_votes"] - races["right_votes"]).to_numpy()[rows["race"]]
    contest = races["contest"].to_numpy()[rows["race"]]
    shape = (len(panel.contests) + 1, len(panel.precincts))
    sides, voters = (
        csr_array((rows["voters"] * part, (contest, rows["precinct"])), shape) for part in (won, 1.0)
    )
    order = panel.contests.assign(place=range(len(panel.contests))).groupby("office", observed=True)["place"]
    earlier = np.append(order.shift(fill_value=shape[0] - 1), shape[0] - 1)[districts.table["contest"]]
    side, had = (part[earlier[members.row], members.col] for part in (sides, voters))
    known = districts.average(had > 0)
    return np.where(known > 0.5, districts.average(side / had.clip(min=1e-9)) / known.clip(min=0.5), np.nan)


def _terms(table: pd.DataFrame, counties: csr_array, office: Integers) -> dict[str, Term]:
    """A whole state's row has no terms, since it is the average contest itself."""
    in_district = (table["map"] != WHOLE_STATE).to_numpy()
    lean, favourite = table["lean"] * in_district, np.tanh(-table["lean"] / _TELLING_LEAN) * in_district
    contest = table[table["contest"] >= 0].groupby(["state", "contest"]).ngroup()
    ran = table[table["contested"]]
    again = ran[ran.duplicated(["state", "map", "district"], keep=False)]
    seat = again.groupby(["state", "map", "district"]).ngroup()
    return {
        "contest": Term.by(contest.reindex(table.index, fill_value=-1), sd=0.2),
        "lean": Term.slope(lean, sd=0.03),
        "office lean": Term.by(office, sd=0.03, values=lean),
        "favourite": Term.slope(favourite, sd=0.04, mean=0.04),
        "office favourite": Term.by(office, sd=0.025, values=favourite),
        "county": Term(csr_array(counties * in_district[:, None]), sd=0.03, learnt=True),
        "seat": Term.by(seat.reindex(table.index, fill_value=-1), sd=0.1, learnt=True),
        "last winner": Term.slope((table["last_winner"] - favourite).fillna(0), sd=0.05, mean=0.05),
    }


def fit_races(
    context: Context, table: pd.DataFrame, errors: Floats, counties: list[csr_array], chains: int
) -> RaceModel:
    """Regress all states' races at once.

    Args:
        table: The districts of `baselines`, with their races' `office`, `left_share` and scores.
        errors: (draws, districts): the baselines' own, of which each draw of the regression takes one.
        counties: For each state, (districts, counties): the shares of each district's voters.
    """
    office = np.array(table.groupby(["state", "office"]).ngroup().fillna(-1), dtype=np.int64)
    terms = _terms(table, csr_array(block_diag(counties)), office)
    midpoints = midpoints_of(table, table["contested"] & table["anchored"])
    if midpoints is not None:
        terms["midpoint"] = Term.slope(midpoints.offset, sd=2 / max(midpoints.gap, 1e-9))
    baseline, slope = table["baseline"].to_numpy() + errors, table["slope"].to_numpy()
    outcomes = (ndtri(table["left_share"].where(table["contested"]).to_numpy()) - baseline) / slope
    # The last group, for maps with no like office, keeps its prior.
    scale = np.full(office.max() + 2, _NOISE_SCALE)
    group, draws = office % len(scale), len(errors) // chains
    for thin in (THIN, 4 * THIN, 16 * THIN):
        posterior = regress(context, outcomes, terms, group, scale, chains, draws, thin=thin)
        if not worth_more_sweeps(posterior.sample):
            break
    return RaceModel(posterior, midpoints, office, baseline)


def predict_races(model: RaceModel, table: pd.DataFrame, random: np.random.Generator) -> Races:
    posterior, terms, office = model.posterior, model.posterior.terms, model.office
    slope = table["slope"].to_numpy()
    typical = model.baseline + slope * posterior.effect(*_TYPICAL)
    noise = posterior.noise(random, office)
    if terms["seat"].design.shape[1]:
        noise += posterior.sd["seat"][:, None] * random.standard_normal(noise.shape)
    # Unknown candidates bring as much of their own as the office's known ones did.
    known = posterior.effect(*sorted(terms.keys() & {"last winner", "midpoint"})).mean(axis=0)
    spread = pd.Series(known**2).where(table["contested"]).groupby(office).transform("mean").fillna(0) ** 0.5
    noise += spread.to_numpy() * random.standard_normal(noise.shape)
    noise *= slope * (table["map"] != WHOLE_STATE).to_numpy()
    return Races(ndtr(typical), ndtr(typical + noise), posterior)
