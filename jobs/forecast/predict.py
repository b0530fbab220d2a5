"""The next election: the national swing, and each district's left share, drawn jointly."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import NORMAL_TAILS, interval
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.continuity import Turn, inherit
from electorate.jobs.forecast.data import PAIR, Ballot, ForecastData
from electorate.jobs.forecast.leans import Electorates, Leans
from electorate.jobs.forecast.posterior import medians
from electorate.jobs.forecast.races import Effects, RaceModel
from electorate.jobs.forecast.settings import Settings
from electorate.kernels.arrays import Floats


@dataclass(frozen=True)
class Swing:
    """The change in the left's national two-party share, and a phrase that says where it came from."""

    mean: float
    sd: float
    source: str


def national_swing(settings: Settings, context: Context) -> Swing:
    if settings.polls is not None and settings.last_national_share is not None:
        polled = context.upstream[settings.polls]["summary"].iloc[0]
        if (year := polled["election_day"].year) != settings.next_year:
            raise InputError(
                f'The polls fit "{settings.polls}" is for {year}, but this forecast is for '
                f"{settings.next_year}. Correct its election_day or this fit's `year`, or give `swing`."
            )
        sd = (polled["high"] - polled["low"]) / np.ptp(NORMAL_TAILS)
        mean = 1 - polled["rep_share"] - settings.last_national_share
        return Swing(float(mean), float(sd), f'from the polls fit "{settings.polls}"')
    if settings.swing is not None:
        return Swing(settings.swing, settings.swing_sd, "as given")
    return Swing(0.0, priors.NATIONAL_SWING_SD, "give or take a usual swing, since the plan gives none")


def _electorates(ballot: Ballot, leans: Leans) -> tuple[Electorates, Floats]:
    """The next districts' voters, and the variance of each district's mean lean."""
    district, precinct, voters = (ballot.rows[name].to_numpy() for name in ("district", "precinct", "voters"))
    known = precinct >= 0
    seen = Electorates(district, voters * known, leans.mean[precinct], leans.variance[precinct])
    spread = np.var(leans.mean)
    # A precinct with no past is taken to be like the rest of its district, and all such may be off together.
    # A district with no past at all is taken to be like the state, whose mean lean is 0.
    with np.errstate(invalid="ignore"):
        centre = np.where(known, seen.centre, np.nan_to_num(seen.average(seen.centre))[district])
    variance = np.where(known, seen.variance, spread) + leans.noise_variance
    everyone = Electorates(district, voters, centre, variance)
    unknown = 1 - everyone.average(known.astype(float))
    return everyone, everyone.sampling_variance(variance) + spread * unknown**2


def predict(
    random: np.random.Generator, data: ForecastData, model: RaceModel, effects: Effects, swing: Swing
) -> tuple[Floats, pd.DataFrame]:
    """The left's share as (draws, districts), and the `districts` table."""
    history, ballot, leans = data.history, data.ballot, model.leans
    districts = ballot.districts
    electorates, lean_variance = _electorates(ballot, leans)
    last_contest = effects.contest[:, history.baseline].mean(axis=1)
    expected = ndtr(electorates.probit_share(np.full(len(districts), last_contest.mean())))
    inheritance = inherit(
        history,
        Turn(ballot.year, history.office, len(history.contests)),
        districts.assign(left_share=expected),
        ballot.rows.assign(voters=ballot.rows.usual_voters),
    )

    draws = len(last_contest)
    response, place_sd, personal_sd, transient_sd = effects.scales.T[:, :, None]
    normals = random.standard_normal((4, draws, len(districts)))
    national, own = random.standard_normal((2, draws))
    # The level that moves one unit of share, in an evenly split nation whose precincts differ as these do.
    level_per_share = np.sqrt(2 * np.pi * (1 + np.var(leans.mean) + leans.variance.mean()))
    contest_effect = (
        last_contest + level_per_share * (swing.mean + swing.sd * national) + priors.STATE_SWING_SD * own
    )

    place = effects.place @ inheritance.place.T + place_sd * inheritance.fresh_place_sd() * normals[0]
    place += np.sqrt(lean_variance) * normals[1]
    personal = effects.personal @ inheritance.personal.T
    personal += personal_sd * inheritance.fresh_personal_sd(model.personal_loading) * normals[2]
    midpoint = ((districts.left_position + districts.right_position) / 2).to_numpy()
    candidates = response * np.nan_to_num(model.midpoints.offsets(midpoint))
    candidates += np.outer(effects.incumbency, inheritance.incumbent) + personal + transient_sd * normals[3]

    share = electorates.shares(contest_effect[:, None] + place + candidates)
    unopposed = np.isnan(midpoint)
    share[:, unopposed] = districts.right_position[unopposed].isna()
    low, high = interval(share)
    position = model.positions(effects, electorates.average(electorates.centre) + place)
    return share, districts[["district"]].assign(
        left_share=share.mean(axis=0),
        low=low,
        high=high,
        left_wins=(share > 0.5).mean(axis=0),
        **medians(position, "position", "position_"),
        **districts[PAIR],
        midpoint_clipped=np.abs(midpoint - model.midpoints.centre) > model.midpoints.reach,
        incumbent=inheritance.incumbent,
        contested_last_time=inheritance.contested,
        precincts=np.bincount(ballot.rows.district),
        voters=np.bincount(ballot.rows.district, ballot.rows.voters),
    )
