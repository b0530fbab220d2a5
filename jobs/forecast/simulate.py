"""Simulated elections: in a state whose precincts' positions are known, and in a whole chamber."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.jobs.forecast.settings import november_election

_NOISE_SD = 0.12
_STATES = "AZ CA CO FL GA IL MI MN NC NJ NY OH PA TX VA".split()  # noqa: SIM905
_SYLLABLES = [consonant + vowel for consonant in "bdklmnrstv" for vowel in "aeiou"]


@dataclass(frozen=True)
class State:
    """Precincts tables by (year, office), with precincts' true `positions` and each year's House effect."""

    tables: dict[tuple[int, str], pd.DataFrame]
    positions: "pd.Series[float]"
    contest_effects: dict[int, float]

    def past(self, before: int) -> list[dict[str, Any]]:
        """The `past` key of a forecast, with every contest of the years earlier than `before`."""
        return [
            {"path": table.drop(columns="incumbent", errors="ignore"), "year": year, "office": office}
            for (year, office), table in self.tables.items()
            if year < before
        ]

    def ballot(self, year: int) -> pd.DataFrame:
        """The `next` key of a forecast: that `year`'s House races, without their votes."""
        return self.tables[year, "house"].drop(columns=["left_votes", "right_votes"])


def simulate_state(
    random: np.random.Generator,
    years: tuple[int, ...] = (2018, 2020, 2022, 2024),
    districts: int = 16,
    precincts: int = 800,
    response: float = 0.3,
) -> State:
    """A House and a statewide contest each year. Winners usually run again, and keep their position.

    Args:
        random: The source of all randomness.
        years: The election years, in order.
        districts: How many House seats the state has.
        precincts: How many precincts it has in all, shared evenly among the districts.
        response: The rise in the left's probit share when the candidates' midpoint moves one unit right.
    """
    district = np.arange(precincts) * districts // precincts
    urban = random.random(precincts) < random.beta(1.2, 2.4, districts)[district]
    position = np.where(urban, -2.2, 1.0) + random.normal(0, 0.9, precincts)
    size = random.lognormal(6.2, 0.5, precincts)
    names = np.array([f"P{number + 1:06}" for number in range(precincts)])
    labels = np.array([f"{number + 1:02}" for number in range(districts)])

    def returns(left: Any, right: Any, advantage: Any) -> pd.DataFrame:
        probit = (
            response * ((left + right) / 2 - position) + advantage + random.normal(0, _NOISE_SD, precincts)
        )
        total = random.poisson(size) + 1
        left_votes = random.binomial(total, ndtr(probit))
        columns = {"left_votes": left_votes, "right_votes": total - left_votes}
        return pd.DataFrame({"precinct": names, **columns, "left_position": left, "right_position": right})

    def newcomers(side: int) -> Any:
        return (side * random.uniform(0.3, 1.7, districts)).round(3)

    left, right, personal = newcomers(-1), newcomers(1), random.normal(0, 0.15, districts)
    winner = -np.sign(np.bincount(district, position))
    tables, contest_effects = {}, {}
    for year in years:
        incumbent = winner * (random.random(districts) < 0.88)
        left, right = (
            np.where(incumbent > 0, left, newcomers(-1)),
            np.where(incumbent < 0, right, newcomers(1)),
        )
        kept = 0.8 * (incumbent != 0)
        personal = kept * personal + np.sqrt(1 - kept**2) * random.normal(0, 0.15, districts)
        contest_effects[year] = random.normal(0, 0.08)
        advantage = contest_effects[year] + 0.13 * incumbent + personal + random.normal(0, 0.08, districts)
        house = returns(left[district], right[district], advantage[district])
        house.insert(1, "district", labels[district])
        house["incumbent"] = np.array(["open", "left", "right"])[incumbent.astype(int)][district]
        winner = np.sign(np.bincount(district, house["left_votes"] - house["right_votes"]))
        tables[year, "house"] = house
        office = "president" if year % 4 == 0 else "governor"
        tables[year, office] = returns(-1.0, 1.0, contest_effects[year] + random.normal(0, 0.1))
    return State(tables, pd.Series(position, names), contest_effects)


@dataclass(frozen=True)
class House:
    """A forecast's inputs over several years. `shares` are the left's in each year, as if contested."""

    results: pd.DataFrame
    leans: pd.DataFrame
    polls: pd.DataFrame
    shares: pd.DataFrame

    def keys(self, year: int) -> dict[str, Any]:
        """The plan keys of a forecast of that `year`, without a swing."""
        return {
            "year": year,
            "results": self.results[self.results["year"] < year],
            "leans": self.leans[self.leans["year"] < year],
            "next": self.results.loc[self.results["year"] == year, ["district", "candidate", "party"]],
            "district_polls": self.polls,
        }


def simulate_house(
    random: np.random.Generator, years: tuple[int, ...] = (2016, 2018, 2020, 2022, 2024), seats: int = 435
) -> House:
    """Seats in fifteen states, on one map. Some safe ones are unopposed, and close ones are polled."""
    state = np.arange(seats) % len(_STATES)
    names = np.array([f"{_STATES[at]}-{seat // len(_STATES) + 1:02}" for seat, at in enumerate(state)])
    lean, personal = random.normal(0, 0.4, seats), random.normal(0, 0.08, seats)

    def newcomers() -> Any:
        return np.array(["Pat " + "".join(parts).title() for parts in random.choice(_SYLLABLES, (seats, 5))])

    people, winner = {"Democrat": newcomers(), "Republican": newcomers()}, np.sign(lean)
    results, leans, polls, shares = [], [], [], {}
    for year in years:
        incumbent = winner * (random.random(seats) < 0.88)
        kept = np.where(incumbent == 0, 0.3, 0.8)
        personal = kept * personal + np.sqrt(1 - kept**2) * random.normal(0, 0.08, seats)
        expected = random.normal(0, 0.06) + 0.95 * lean + 0.07 * incumbent + personal
        level = expected + random.normal(0, 0.03, len(_STATES))[state] + 0.04 * random.standard_t(5, seats)
        shares[year], winner = ndtr(level), np.sign(level)
        unopposed = (np.abs(lean) > 0.5) & (random.random(seats) < 0.3)
        for party, side in (("Democrat", 1), ("Republican", -1)):
            people[party] = np.where(incumbent == side, people[party], newcomers())
            rows = {"year": year, "district": names, "candidate": people[party], "party": party}
            votes = (250_000 * ndtr(side * level)).round().astype(int)
            results.append(pd.DataFrame(rows).assign(votes=votes)[~unopposed | (winner == side)])
        vote = {"lines": year, "district": names, "year": years[0] - 4, "left_share": ndtr(lean).round(4)}
        leans.append(pd.DataFrame(vote))

        polled = random.choice(np.flatnonzero(np.abs(lean) < 0.2), seats // 3)
        sponsor, days = random.choice([0, 0, 1, -1], len(polled)), random.integers(2, 120, len(polled))
        error = random.normal(0, 0.03) + random.normal(0, 0.04, seats)[polled] + 0.06 * sponsor
        dem = random.binomial(450, ndtr(level[polled] + error)) / 5
        asked = {
            "district": names[polled],
            "pollster": random.choice(list("ABCDEFGH"), len(polled)),
            "end_date": november_election(year) - pd.to_timedelta(days, "D"),
            "sample_size": 500,
            "partisan": np.array(["", "DEM", "REP"])[sponsor],
        }
        polls.append(pd.DataFrame(asked).assign(dem=dem, rep=(90 - dem).round(1)))
    tables = (pd.concat(parts, ignore_index=True) for parts in (results, leans, polls))
    return House(next(tables), next(tables), next(tables), pd.DataFrame(shares, names).sort_index())


def example() -> dict[str, dict[str, Any]]:
    state = simulate_state(np.random.default_rng(9))
    keys = {
        "past": state.past(before=2024),
        "next": state.ballot(2024),
        "polls": "example-polls",
        "last_national_share": 0.49,
    }
    house = simulate_house(np.random.default_rng(9)).keys(2024)
    return {"example-house": house | {"polls": "example-polls"}, "example-forecast": keys}
