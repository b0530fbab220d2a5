"""A forecast from precinct returns: their races, and where precincts and districts stand."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.jobs.core.intervals import tails
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.candidates import seat_keys
from electorate.jobs.forecast.continuity import Turn, inherit, latest_races
from electorate.jobs.forecast.data import PAIR, VOTES, Ballot, ForecastData, History
from electorate.jobs.forecast.elections import Field
from electorate.jobs.forecast.leans import Electorates, Leans
from electorate.jobs.forecast.priors import Normal
from electorate.jobs.forecast.races import (
    RaceModel,
    Slopes,
    expected_levels,
    informed,
    medians,
    parameter_table,
    spread_of,
)
from electorate.kernels.arrays import Floats

# A candidate with few donors can get an extreme score, so midpoints count only this many robust sds out.
MIDPOINT_REACH = 3.0
# Past this ratio of the response's bounds, the candidates' scale is not identified, at any plan's level.
_LOOSE_RESPONSE, _RESPONSE_LEVEL = 4.0, 0.9
_PRECINCT_DRAWS, _BLOCK = 400, 256


@dataclass(frozen=True)
class Midpoints:
    """The centre of the past midpoints, and how far from it they are taken at face value."""

    centre: float
    reach: float

    def offsets(self, races: pd.DataFrame) -> "pd.Series[float]":
        """A race that lacks a score is taken to have the usual midpoint."""
        return (
            (races[PAIR].mean(axis=1, skipna=False) - self.centre).clip(-self.reach, self.reach).fillna(0.0)
        )


@dataclass(frozen=True)
class PastRaces:
    """`table` is the race model's, with each race's `residual`."""

    leans: Leans
    table: pd.DataFrame
    slopes: Slopes
    midpoints: Midpoints


def _slopes(history: History) -> tuple[Slopes, Midpoints]:
    slopes = {name: priors.SLOPES[name] for name in ("incumbency", "carry", "open_carry")}
    if history.contests.by_district.all():
        slopes |= priors.CARRIES_WITHOUT_STATEWIDE
        slopes["incumbency"] = priors.INCUMBENCY_WITHOUT_STATEWIDE
    scored = history.races[PAIR].dropna()
    if scored.empty:
        return slopes, Midpoints(0.0, 0.0)
    gap, midpoint = (scored.right_position - scored.left_position).median(), scored.mean(axis=1)
    robust_sd = 1.4826 * (midpoint - midpoint.median()).abs().median()
    # With no statewide contest, the votes would credit candidates with the lean that they suit.
    usual = priors.RESPONSE_PER_GAP / gap
    slopes["response"] = Normal(usual, usual / 10 if history.contests.by_district.all() else usual)
    return slopes, Midpoints(midpoint.median(), max(MIDPOINT_REACH * robust_sd, gap / 4))


def past_races(history: History, leans: Leans) -> PastRaces:
    """A race's level is the one that gives it its actual share."""
    votes, contests = history.votes, history.contests
    race, precinct = votes.race.to_numpy(), votes.precinct.to_numpy()
    left_votes, right_votes = votes.left_votes.to_numpy(), votes.right_votes.to_numpy()
    slope = leans.slope[votes.contest]
    variance = slope**2 * leans.variance[precinct] + leans.noise_variance
    electorates = Electorates(race, left_votes + right_votes, slope * leans.mean[precinct], variance)
    slopes, midpoints = _slopes(history)
    races = history.races.join(contests, on="contest").assign(
        level=electorates.levels(history.races.left_share.to_numpy()),
        variance=electorates.sampling_variance(leans.noise_variance + np.pi / 2 / (left_votes + right_votes)),
        lean=electorates.average(electorates.centre),
        response=midpoints.offsets(history.races),
        state="",
    )
    residual, tables = np.zeros(len(races)), []
    for index, own in races.groupby(races.contest.to_numpy()):
        if own.by_district.all():
            cast = votes[votes.contest == index]
            rows = cast.assign(district=cast.race - own.index[0], voters=cast.left_votes + cast.right_votes)
            turn = Turn(own.year.iloc[0], own.office.iloc[0], own.contest.iloc[0])
            table = own.join(inherit(history, turn, own, rows, residual))
            residual[own.index] = table.level - expected_levels(table, slopes)
        else:
            table = own.assign(incumbency=0.0, carry=0.0, open_carry=0.0, guessed=False, record=False)
        tables.append(table)
    return PastRaces(leans, pd.concat(tables).assign(residual=residual), slopes, midpoints)


@dataclass(frozen=True)
class Scale:
    """Posterior draws that turn leans into positions: on the candidates' scale where scores identify it.

    Otherwise the unit is the sd of the voters within a precinct, and zero an even split.
    """

    centre: float
    usual: Floats
    response: Floats
    lasting: Floats
    residual_sd: float
    identified: bool

    @classmethod
    def of(cls, past: PastRaces, model: RaceModel) -> "Scale":
        response = model.slopes.get("response", pd.Series(np.zeros(len(model.slopes)))).to_numpy(float)
        low, high = np.quantile(response, tails(_RESPONSE_LEVEL))
        identified = bool(0 < high < _LOOSE_RESPONSE * low) and informed(response, past.slopes["response"])
        residual_sd = spread_of(past.table.residual[past.table.by_district], prior_races=1)
        lasting = model.slopes["open_carry"]
        if past.table.by_district.all():
            # A residual then holds the district's whole lean, beside as much of its candidates as is usual.
            usual = 1 - (priors.RESIDUAL_SD / residual_sd) ** 2
            lasting = lasting.clip(upper=max(usual, priors.SLOPES["open_carry"].mean))
        return cls(
            centre=past.midpoints.centre if identified else 0.0,
            usual=(model.contests / past.leans.slope).mean(axis=1),
            response=np.maximum(response, low / 2) if identified else np.ones(len(response)),
            lasting=lasting.clip(0.01, 0.99).to_numpy(),
            residual_sd=residual_sd,
            identified=identified,
        )

    def place(self, random: np.random.Generator, ground: Floats, covered: Floats) -> Floats:
        """(draws, units): the part of the last residual that stays with the voters."""
        lasting = self.lasting[:, None]
        sd = self.residual_sd * np.sqrt(lasting * (1 - lasting * np.minimum(covered, 1)))
        return np.asarray(lasting * ground + sd * random.standard_normal((len(lasting), 1)))

    def positions(self, lean: Floats) -> Floats:
        """The midpoint at which each unit would split evenly in an average contest, as (draws, units)."""
        return np.asarray(self.centre - (lean + self.usual[:, None]) / self.response[:, None])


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


def precinct_field(
    random: np.random.Generator, data: ForecastData, past: PastRaces, model: RaceModel, level: float
) -> Field:
    history, ballot, leans = data.history, data.ballot, past.leans
    districts, scale = ballot.districts, Scale.of(past, model)
    electorates, lean_variance = _electorates(ballot, leans)
    usual_level = np.full(len(districts), model.contests[:, history.baseline].mean())
    races = inherit(
        history,
        Turn(ballot.year, history.office, len(history.contests)),
        districts.assign(left_share=ndtr(electorates.probit_share(usual_level))),
        ballot.rows.assign(voters=ballot.rows.usual_voters),
        past.table.residual.to_numpy(),
    ).assign(
        lean=electorates.average(electorates.centre), response=past.midpoints.offsets(districts), state=""
    )
    outlook = model.outlook(races, history.baseline)

    # A district's probit share is close to linear in its level.
    below, middle, above = (electorates.probit_share(outlook.expected + step) for step in (-0.1, 0, 0.1))
    rise = (above - below) / 0.2
    parts = outlook.parts.mul(rise, axis=0)
    parts["lean"] = middle - parts.sum(axis=1)
    noise_sd = rise[:, None] * np.sqrt(outlook.noise_sd**2 + lean_variance[:, None])
    # The level that moves one unit of share, in an evenly split nation whose precincts differ as these do.
    level_per_share = np.sqrt(2 * np.pi * (1 + np.var(leans.mean) + leans.variance.mean()))

    lean = races.lean.to_numpy() + np.sqrt(lean_variance) * random.standard_normal((len(scale.usual), 1))
    position = scale.positions(lean + scale.place(random, races.ground.to_numpy(), races.covered.to_numpy()))
    table = districts[["district", "safe"]].assign(
        seat=seat_keys(districts.district),
        **medians(position, level, "position", "position_"),
        **districts[PAIR],
        midpoint_clipped=(races.response.abs() >= past.midpoints.reach) & ("response" in past.slopes),
        incumbent=races.incumbency,
        contested_last_time=races.contested,
        precincts=np.bincount(ballot.rows.district),
        voters=np.bincount(ballot.rows.district, ballot.rows.voters),
    )
    return Field(
        table,
        replace(outlook, parts=parts, loadings=rise[:, None] * outlook.loadings, noise_sd=noise_sd),
        per_swing=rise * level_per_share,
        if_polled=np.zeros(len(table)),
        polled_variance=np.zeros(len(table)),
    )


def past_tables(
    random: np.random.Generator, data: ForecastData, past: PastRaces, model: RaceModel, level: float
) -> dict[str, pd.DataFrame]:
    history, races, scale = data.history, past.table, Scale.of(past, model)
    votes = history.votes.groupby("contest")[VOTES].sum()
    contests = history.contests[["year", "office", "weight"]].assign(
        races=history.races.groupby("contest").size(),
        left_share=votes.left_votes / votes.sum(axis=1),
        stretch=past.leans.slope,
    )
    # The extra last column serves precincts that have had no district race.
    place = scale.place(random, np.append(races.residual, 0), np.append(races.by_district, 0))
    candidates = races.level.to_numpy() - model.contests[:, races.contest] - place[:, :-1]
    if "response" in past.slopes:
        candidates -= np.outer(model.slopes["response"], races.response)
    named = races[["year", "office", "district", *PAIR, "left_share"]].assign(incumbent=races.incumbency)
    return {
        "precincts": _precinct_positions(random, history, past.leans, scale, place, level),
        "contests": contests.join(
            medians(model.contests - model.contests.mean(axis=1, keepdims=True), level, "tide")
        ),
        "races": named.join(medians(candidates, level, "candidate_effect"))[races.by_district],
        "parameters": _parameters(history, past, model, scale, place, level),
    }


def _precinct_positions(
    random: np.random.Generator, history: History, leans: Leans, scale: Scale, place: Floats, level: float
) -> pd.DataFrame:
    """Only each precinct's own quantiles matter, so all precincts share the same normals."""
    own = random.standard_normal(len(scale.response))
    # A position is linear in the lean: it is that of the place effect, less (mean + sd × own) / response.
    kept = slice(None, None, max(len(own) // _PRECINCT_DRAWS, 1))
    of_place = scale.positions(place)[kept].T.astype(np.float32, order="C")
    slopes = (np.array([np.ones_like(own), own]) / scale.response)[:, kept].astype(np.float32)
    moments = np.column_stack([leans.mean, np.sqrt(leans.variance)]).astype(np.float32)

    race = latest_races(history, history.contests.by_district)
    ranks = (np.array([0.5, *tails(level)]) * slopes.shape[1]).astype(int)
    quantiles = np.empty((len(race), 3))
    for start in range(0, len(race), _BLOCK):
        block = slice(start, start + _BLOCK)
        quantiles[block] = np.sort(of_place[race[block]] - moments[block] @ slopes)[:, ranks]
    position, low, high = quantiles.T
    contests = np.bincount(history.votes.precinct)
    return pd.DataFrame(
        {"precinct": history.precincts, "position": position, "low": low, "high": high, "contests": contests}
    )


def _parameters(
    history: History, past: PastRaces, model: RaceModel, scale: Scale, place: Floats, level: float
) -> pd.DataFrame:
    """The race model's, the spreads that its carries imply, and the variance of all voters' positions."""
    table = model.parameters(level)
    from_data = table.set_index("parameter")["informed"]
    personal = np.clip(model.slopes["carry"].to_numpy() - scale.lasting, 0, 1)
    rows = [
        ("place_sd", scale.residual_sd * np.sqrt(scale.lasting), from_data["open_carry"]),
        (
            "personal_sd",
            scale.residual_sd * np.sqrt(personal),
            from_data["open_carry"] and from_data["carry"],
        ),
    ]
    if scale.identified:
        weight = history.usual_turnout / history.usual_turnout.sum()
        lean = past.leans.mean - weight @ past.leans.mean
        group = latest_races(history, history.contests.by_district) % place.shape[1]
        in_race, lean_in_race = (
            np.bincount(group, values, place.shape[1]) for values in (weight, weight * lean)
        )
        between = weight @ (lean**2 + past.leans.variance) + 2 * place @ lean_in_race
        between += place**2 @ in_race - (place @ in_race) ** 2
        rows.append(("variance", (1 + between) / scale.response**2, True))
    return pd.concat([table, parameter_table(rows, level)], ignore_index=True)
