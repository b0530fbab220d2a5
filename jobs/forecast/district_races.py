"""District results, laid out for the race model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from electorate.cluster.errors import InputError
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.candidates import (
    race_results,
    state_in,
    with_incumbents,
)
from electorate.jobs.forecast.elections import Field
from electorate.jobs.forecast.from_districts import DistrictData
from electorate.jobs.forecast.presidential import Leans
from electorate.jobs.forecast.races import (
    RaceModel,
    expected_levels,
    likely_incumbent,
    spread_of,
)
from electorate.jobs.inputs.ids import padded

HOUSE_SEATS = 435
# The races of this many elections are fitted.
CYCLES = 3


def _with_carries(races: pd.DataFrame) -> pd.DataFrame:
    carry, newly_won = races["own"].fillna(0.0), races["newly_won"].fillna(0.0)
    open_carry = races["ground"].where(races["own"].isna()).fillna(0.0)
    return races.assign(
        record=races["own"].notna(),
        carry=carry,
        open_carry=open_carry,
        # A lean that is older than the last election leaves the district's drift in that one's residual.
        stale_carry=(races["lean_year"] < races["since"]) * (carry + open_carry),
        # 1 for having won an open seat, 2 for having beaten a member. Such a win owes much to the loser.
        first_term_incumbency=newly_won,
        first_term_carry=carry * newly_won.abs().clip(upper=1),
    )


def _with_trends(races: pd.DataFrame, last_year: int) -> pd.DataFrame:
    ahead = (races["year"] - last_year) / 2
    return races.assign(
        incumbency_trend=ahead * races["incumbency"] * ~races["guessed"], lean_trend=ahead * races["lean"]
    )


class Races:
    """The race model's tables: `past`, of the contested races of the last few elections, and `next`."""

    def __init__(self, data: DistrictData, leans: Leans, year: int) -> None:
        self._data, self._leans, self._year = data, leans, year
        self._results = race_results(data.results)
        self._elections: dict[int, pd.DataFrame] = {}
        years = [year for year in np.unique(data.results["year"]) if self._leans.lines_for(year)]
        for earlier in years[-CYCLES - 1 :]:
            rivals = with_incumbents(data.results[data.results["year"] == earlier], data.results)
            self._elections[earlier] = self._election(
                earlier, rivals.assign(sits=rivals["last_seat"].notna())
            )
        # Which races are polled changes from day to day, so the simulation adds that.
        self.next = _with_trends(self._election(self._year, data.ballot), years[-1]).assign(challenged=0.0)
        past = pd.concat([self._explained(year, year) for year in years[-CYCLES:]]).dropna(subset="level")
        if years[-1] not in past["year"].to_numpy():
            raise InputError(
                f"results has no race in {years[-1]} with both a Democrat and a Republican. Check party."
            )
        self.past = (
            _with_trends(past, years[-1])
            .reset_index()
            .assign(contest=pd.factorize(past["year"], sort=True)[0], variance=0.0)
        )
        last = self._explained(years[-1], self._year)
        # As if every seat had been contested, since the polls ask everyone.
        self.last_shares = ndtr(last["level"].fillna(last["expected"]))
        self.last_seats = len(self._elections[years[-1]])
        votes = last["votes"].where(last["level"].notna())
        self._last_votes = votes.fillna(votes.groupby(last["winner"]).transform("median")).fillna(
            votes.median()
        )

    @property
    def residual_sd(self) -> float:
        """A chamber has races enough to centre the noise's prior, which is far smaller than it once was."""
        return min(spread_of(self.past["residual"], priors.NOISE_PRIOR_RACES), priors.RESIDUAL_SD)

    @property
    def last_national_share(self) -> float | None:
        """None unless `results` has the whole House. No miscounted seat may weigh as many."""
        if self.last_seats != HOUSE_SEATS:
            return None
        votes = self._last_votes.clip(upper=2 * self._last_votes.median())
        return float(np.average(self.last_shares, weights=votes))

    def _explained(self, year: int, seen_from: int) -> pd.DataFrame:
        """An election's races, with the levels `expected` of them by the leans that a later year knew."""
        races = self._with_leans(self._elections[year], seen_from).dropna(subset="lean")
        expected = expected_levels(races, priors.SLOPES)
        return races.assign(expected=expected, residual=races["level"] - expected)

    def _election(self, year: int, rivals: pd.DataFrame) -> pd.DataFrame:
        seats = pd.Index(rivals["seat"].unique(), name="seat").sort_values()
        races = self._results.reindex(pd.MultiIndex.from_product([[year], seats])).droplevel(0)
        races = races.assign(year=year, state=state_in(seats.to_series()))
        members = rivals[rivals["sits"]]
        races["incumbency"] = np.sign(members.groupby("seat")["side"].sum()).reindex(seats, fill_value=0)
        races["guessed"] = year == self._data.results["year"].min()
        guess = likely_incumbent(races["left_share"].fillna(0.5 + 0.4 * races["winner"]).to_numpy())
        races["incumbency"] = np.where(races["guessed"], guess, races["incumbency"])

        polled = seats.isin(self._data.polls["seat"][self._data.polls["year"] == year])
        return (
            self._with_leans(races, year)
            .join(self._inherited(year, seats, members))
            .assign(
                level=ndtri(races["left_share"]),
                # Pollsters go where an incumbent is in trouble.
                challenged=races["incumbency"] * polled,
            )
            .pipe(_with_carries)
        )

    def _with_leans(self, races: pd.DataFrame, seen_from: int) -> pd.DataFrame:
        leans = self._leans.of(races["year"].iloc[0], seen_from).reindex(races.index)
        return races.assign(**leans, open_lean=leans["lean"] * (1 - races["incumbency"].abs()))

    def _inherited(self, year: int, seats: pd.Index, members: pd.DataFrame) -> pd.DataFrame:
        """What each seat's member, and its ground, bring from the last election that they had."""
        own = pd.DataFrame(np.nan, seats, ["own", "newly_won"])
        ground, since = pd.Series(np.nan, seats), np.nan
        # Where terms are staggered, that may be the last but one.
        latest = list(self._elections)[-2:]
        if latest and seats.isin(self._elections[latest[-1]].index).all():
            latest = latest[-1:]
        for since in latest:
            last = self._explained(since, year)
            residual = last["residual"]
            record = {
                "own": residual.fillna(priors.PERSISTENCE * last["own"]),
                "newly_won": (last["winner"] - last["incumbency"]).where(residual.notna()),
            }
            # What a member won for the other side says nothing.
            returning = members[(members["last_year"] == since) & (members["last_side"] == members["side"])]
            brought = pd.DataFrame(record).reindex(returning["last_seat"]).set_axis(returning["seat"])
            own = brought.groupby(level=0).mean().reindex(seats).fillna(own)
            kept = residual.where(residual.index.isin(self._leans.unchanged(year, since)))
            ground = ground.mask(seats.isin(last.index), kept.reindex(seats))
        return own.assign(ground=ground, since=since)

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
    model: RaceModel, districts: pd.DataFrame, races: pd.DataFrame, last_mean_share: float | None
) -> Field:
    """With `last_mean_share`, the races are the whole House, whose mean share only the swing may move."""
    races = races.loc[districts["seat"]].reset_index()
    outlook = model.outlook(races, [model.contests.shape[1] - 1])
    if last_mean_share is not None:
        shift = brentq(lambda shift: ndtr(outlook.expected + shift).mean() - last_mean_share, -3, 3)
        outlook = replace(outlook, parts=outlook.parts.assign(election=outlook.parts["election"] + shift))
    per_swing = np.sqrt(2 * np.pi * (1 + np.var(outlook.expected)))
    return Field(
        districts,
        outlook.with_shared_error(per_swing * priors.MEAN_SEAT_SD),
        per_swing=np.full(len(districts), per_swing),
        if_polled=model.slopes["challenged"].mean() * races["incumbency"].to_numpy(),
        polled_variance=np.where(races["record"] & (races["incumbency"] != 0), model.polled_variance, 0.0),
        is_nation=last_mean_share is not None,
    )
