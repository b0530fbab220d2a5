"""A forecast from district results: reading them, and laying their races out for the race model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import Context
from electorate.jobs.core.wording import examples
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.candidates import (
    next_candidates,
    race_results,
    read_candidates,
    state_in,
    with_incumbents,
)
from electorate.jobs.forecast.district_polls import NO_POLLS, read_district_polls
from electorate.jobs.forecast.elections import Field
from electorate.jobs.forecast.presidential import Leans, fitted_leans, read_leans
from electorate.jobs.forecast.races import (
    T_VARIANCE,
    Outlook,
    RaceModel,
    expected_levels,
    likely_incumbent,
    student_t,
)
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.ids import padded
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.recipe import ReturnsSource

HOUSE_SEATS = 435
# The races of this many elections are fitted, and the polls of this many years.
CYCLES, POLL_YEARS = 3, 20


@dataclass(frozen=True)
class DistrictData:
    """`results` and `ballot` have a row for each candidate. A positions fit may give the `leans`."""

    results: pd.DataFrame
    ballot: pd.DataFrame
    leans: Leans | None
    polls: pd.DataFrame
    home: str


def load_districts(source: ReturnsSource, settings: Settings, inputs: Inputs) -> DistrictData:
    year = settings.next_year
    results = read_candidates(source, range(year - POLL_YEARS, year), settings, inputs)
    states = state_in(results["seat"]).unique()
    home = states[0] if len(states) == 1 else ""
    ballot = next_candidates(settings, results, home, inputs)
    leans, polls = None, NO_POLLS
    if settings.leans is not None:
        leans = read_leans(settings.leans, year, home, inputs)
        _require_leans(leans, results, ballot)
    if settings.district_polls is not None:
        polls = read_district_polls(
            settings.district_polls, pd.concat([results, ballot]), settings.day, home, inputs
        )
        polls = polls.join(race_results(results)["left_share"].rename("result"), on=["year", "seat"])
    return DistrictData(results, ballot, leans, polls, home)


def _require_leans(leans: Leans, results: pd.DataFrame, ballot: pd.DataFrame) -> None:
    year, last = ballot["year"].iloc[0], results["year"].max()
    for needed in (year, last):
        if leans.lines_for(needed) is None:
            raise InputError(
                f"{leans.label}: no row has a vote from before {year} on the map of {needed}. Add such "
                f"rows, with lines = {needed}."
            )
    if (lost := ~ballot["seat"].isin(leans.of(year, year).index)).any():
        reject(
            ballot[lost],
            f"{leans.label} has no lean for {examples(ballot['district'][lost])} on the map of {year}. Add "
            "it, or name the district as that does.",
        )
    if not results["seat"][results["year"] == last].isin(leans.of(last, year).index).any():
        raise InputError(f"{leans.label}: none of its districts is in results for {last}. Name them alike.")


class Races:
    """The race model's tables: `past`, of the contested races of the last few elections, and `next`."""

    def __init__(self, data: DistrictData, settings: Settings, context: Context) -> None:
        self._data, self._year = data, settings.next_year
        self._leans = data.leans or fitted_leans(
            context.upstream[str(settings.positions)],
            str(settings.positions),
            settings.map,
            self._year,
            data.home,
        )
        if data.leans is None:
            _require_leans(self._leans, data.results, data.ballot)
        self._results = race_results(data.results)
        self._elections: dict[int, pd.DataFrame] = {}
        years = [year for year in np.unique(data.results["year"]) if self._leans.lines_for(year)]
        for year in years[-CYCLES - 1 :]:
            rivals = with_incumbents(data.results[data.results["year"] == year], data.results)
            self._elections[year] = self._election(year, rivals.assign(sits=rivals["last_seat"].notna()))
        # Which races are polled changes from day to day, so the simulation adds that.
        self.next = self._election(self._year, data.ballot).assign(challenged=0.0)
        past = pd.concat([self._elections[year] for year in years[-CYCLES:]]).dropna(subset=["level", "lean"])
        if years[-1] not in past["year"].to_numpy():
            raise InputError(
                f"results has no race in {years[-1]} with both a Democrat and a Republican. Check party."
            )
        self.past = past.reset_index().assign(contest=pd.factorize(past["year"], sort=True)[0], variance=0.0)
        last = self._explained(years[-1], self._year)
        # As if every seat had been contested, since the polls ask everyone.
        self.last_shares = ndtr(last["level"].fillna(last["expected"]))
        self.last_seats = len(self._elections[years[-1]])
        votes = last["votes"].where(last["level"].notna())
        self._last_votes = votes.fillna(votes.groupby(last["winner"]).transform("median")).fillna(
            votes.median()
        )

    @property
    def last_national_share(self) -> float | None:
        """None unless `results` has the whole House. No miscounted seat may weigh as many."""
        if self.last_seats != HOUSE_SEATS:
            return None
        votes = self._last_votes.clip(upper=2 * self._last_votes.median())
        return float(np.average(self.last_shares, weights=votes))

    def _explained(self, year: int, seen_from: int) -> pd.DataFrame:
        """An election's races, with the levels `expected` of them by the leans that a later year knew."""
        races = self._elections[year]
        races = races.assign(lean=self._leans.of(year, seen_from)["lean"]).dropna(subset="lean")
        return races.assign(expected=expected_levels(races, priors.SLOPES))

    def _election(self, year: int, rivals: pd.DataFrame) -> pd.DataFrame:
        seats = pd.Index(rivals["seat"].unique(), name="seat").sort_values()
        races = self._leans.of(year, year).reindex(seats).assign(year=year, state=state_in(seats.to_series()))
        races = races.join(self._results.reindex(pd.MultiIndex.from_product([[year], seats])).droplevel(0))
        members = rivals[rivals["sits"]]
        races["incumbency"] = np.sign(members.groupby("seat")["side"].sum()).reindex(seats, fill_value=0)
        races["guessed"] = year == self._data.results["year"].min()
        guess = likely_incumbent(races["left_share"].fillna(0.5 + 0.4 * races["winner"]).to_numpy())
        races["incumbency"] = np.where(races["guessed"], guess, races["incumbency"])

        own, ground = pd.Series(np.nan, seats), pd.Series(np.nan, seats)
        stale = pd.Series(0.0, seats)
        for earlier in list(self._elections)[-2:]:
            last = self._explained(earlier, year)
            residual = last["level"] - last["expected"]
            # What a member won for the other side says nothing.
            returning = members[(members["last_year"] == earlier) & (members["last_side"] == members["side"])]
            own = (
                returning["last_seat"]
                .map(residual)
                .astype(float)
                .groupby(returning["seat"])
                .mean()
                .reindex(seats)
                .fillna(own)
            )
            ground = ground.mask(
                seats.isin(last.index), residual.reindex(self._leans.unchanged(year, earlier)).reindex(seats)
            )
            stale = (races["lean_year"] < earlier).astype(float)
        carry, open_carry = own.fillna(0.0), ground.where(own.isna()).fillna(0.0)
        return races.assign(
            level=ndtri(races["left_share"]),
            record=own.notna(),
            # Pollsters go where an incumbent is in trouble.
            challenged=races["incumbency"]
            * seats.isin(self._data.polls["seat"][self._data.polls["year"] == year]),
            carry=carry,
            open_carry=open_carry,
            # A lean that is older than the last election leaves the district's drift in that one's residual.
            stale_carry=stale * (carry + open_carry),
        )

    def warnings(self) -> Iterator[str]:
        last = int(self.past["year"].max())
        for year in (self._year, last):
            if (lines := self._leans.lines_for(year)) != year:
                yield (
                    f"{self._leans.label} has no map for {year}, so that of {lines} is used. Add any "
                    "redrawn state's."
                )
        if not self.next["incumbency"].any():
            yield (
                "No candidate of next is an incumbent. Check that the names and districts are those of "
                "results."
            )

    def districts(self) -> pd.DataFrame:
        """The next election's, for `Field`, in the order of their names."""
        ballot = self._data.ballot.sort_values("sits", ascending=False, kind="stable")
        by_seat, sides = ballot.groupby("seat"), {"left_candidate": 1, "right_candidate": -1}
        names = {
            column: ballot[ballot["side"] == side].groupby("seat")["candidate"].agg(", ".join)
            for column, side in sides.items()
        }
        table = pd.DataFrame(
            {
                "district": by_seat["district"].first(),
                "safe": np.sign(by_seat["side"].min() + by_seat["side"].max()),
                **names,
                "incumbent": self.next["incumbency"],
            }
        )
        return table.sort_values("district", key=padded).reset_index()


def district_field(
    model: RaceModel,
    districts: pd.DataFrame,
    races: pd.DataFrame,
    last_mean_share: float | None,
    draws: int,
    random: np.random.Generator,
) -> Field:
    """With `last_mean_share`, the races are the whole House, whose mean share only the swing may move."""
    outlook = model.outlook(
        random, races.loc[districts["seat"]].reset_index(), [model.contests.shape[1] - 1], draws
    )
    parts, expected = outlook.parts, outlook.parts.sum(axis=1).to_numpy()
    if last_mean_share is not None:
        shift = brentq(lambda shift: ndtr(expected + shift).mean() - last_mean_share, -3, 3)
        parts, expected = parts.assign(election=parts["election"] + shift), expected + shift
    per_swing = np.sqrt(2 * np.pi * (1 + np.var(expected)))
    sd = per_swing * priors.MEAN_SEAT_SD
    errors = outlook.errors
    errors += np.float32(sd / np.sqrt(T_VARIANCE)) * student_t(random, 1, draws)
    return Field(
        districts,
        Outlook(parts, errors, outlook.covariance + sd**2),
        per_swing=np.full(len(districts), per_swing),
        if_polled=model.slopes["challenged"].mean() * districts["incumbent"].to_numpy(),
        is_nation=last_mean_share is not None,
    )
