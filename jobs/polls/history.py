"""Past cycles: their polls and national results, which calibration and the backtest read."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.frames import with_plain_text
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.read import deciding, read_results
from electorate.jobs.inputs.source import Source
from electorate.jobs.polls.screening import CYCLE, screened
from electorate.jobs.polls.settings import FEWEST_SEATS, HOUSE_SEATS, Method, Settings

_RESULTS = (
    Column("election_day", "date", aliases=("date",)),
    Column("dem_vote", "number", minimum=0),
    Column("rep_vote", "number", minimum=0),
    Column("rep_seats", "number", minimum=0),
    Column("seats_held", "number", required=False, blanks=True, minimum=0),
)
_NOVEMBER = 11
_DISTRICT = ["year", "state", "district"]


@dataclass(frozen=True)
class PastCycles:
    """Polls of any number of cycles, and elections.

    Attributes:
        rows: From `read_polls`.
        elections: Indexed by year: rep_share, rep_seats, seats_held, and election_day where it is known.
        seats_since: The first election to fit the seats-votes curve to. None keeps the built-in curve.
    """

    rows: pd.DataFrame
    elections: pd.DataFrame
    same_pollster: Mapping[str, str]
    seats_since: int | None

    def polled_years(self, days_before: int = 1) -> list[int]:
        """The elections that had a poll by this many days before them."""
        lead = pd.Timedelta(days=days_before)
        days = self.elections["election_day"].dropna()
        ended = self.rows["end_date"]
        return [year for year in days.index if ended.between(days[year] - CYCLE, days[year] - lead).any()]

    def settings(self, year: int, days_before: int = 1, method: Method = "pooled") -> Settings:
        """The plan that a user would have run on that day."""
        day, held = self.elections["election_day"][year], self.elections["seats_held"][year]
        return Settings(
            polls=Source(path=self.rows),
            election_day=day.date(),
            as_of=(day - pd.Timedelta(days=days_before)).date(),
            seats_held=None if pd.isna(held) else int(held),
            same_pollster=dict(self.same_pollster),
            method=method,
        )

    def polls(self, settings: Settings, audit: Audit | None = None) -> pd.DataFrame:
        """The polls that such a plan would have used."""
        return screened(self.rows, settings, audit or Audit())


def read_elections(results: str, house: str | None, inputs: Inputs) -> pd.DataFrame:
    """`PastCycles.elections`. `results` wins over `house`, the MEDSL file, for the years that both have."""
    elections = _national_results(results, inputs)
    if house is not None:
        elections = elections.combine_first(house_totals(Source(path=house), inputs))
    won_last_time = elections["rep_seats"].reindex(elections.index - 2).set_axis(elections.index)
    elections["seats_held"] = elections["seats_held"].fillna(won_last_time)
    return elections.sort_index()


def _national_results(path: str, inputs: Inputs) -> pd.DataFrame:
    # Election days never pass the 12th, so only November can tell the month from the day.
    results = inputs.table(Source(path=path, dates="month-first"), _RESULTS)
    if (wrong := results["election_day"].dt.month != _NOVEMBER).any():
        reject(results[wrong], "election_day is not in November. Write it as 2010-11-02.")
    results["year"] = results["election_day"].dt.year
    require_unique(results, ["year"])
    results["rep_share"] = results["rep_vote"] / (results["dem_vote"] + results["rep_vote"])
    results["seats_held"] = results.get("seats_held", float("nan"))
    if (wrong := ~results["rep_share"].between(0.1, 0.9)).any():
        reject(results[wrong], "dem_vote and rep_vote are implausibly far apart. Give both in the same unit.")
    seats = results[["rep_seats", "seats_held"]]
    if (wrong := ((seats < FEWEST_SEATS) | (seats > HOUSE_SEATS - FEWEST_SEATS)).any(axis=1)).any():
        reject(results[wrong], f"the seats are implausible. Give their number, out of {HOUSE_SEATS}.")
    return results.set_index("year")[["election_day", "rep_share", "rep_seats", "seats_held"]]


def house_totals(source: Source, inputs: Inputs) -> pd.DataFrame:
    """Each year's `rep_share` and `rep_seats`, from candidates' votes in the MEDSL layout."""
    votes = with_plain_text(read_results(inputs, source).votes).sort_values([FILE, ROW])
    votes = deciding(votes[votes["state"] != "DC"])
    winners = votes.loc[votes.groupby(_DISTRICT)["votes"].idxmax()]
    seats = (winners["side"] == "right").groupby(winners["year"])
    if (partial := votes["year"].map(seats.size()) != HOUSE_SEATS).any():
        year = votes["year"][partial].iloc[0]
        reject(
            votes[votes["year"] == year].head(1),
            f"{year} has {seats.size()[year]} districts, not {HOUSE_SEATS}. Give whole elections.",
        )
    left, right = (votes[votes["side"] == side].groupby("year")["votes"].sum() for side in ("left", "right"))
    totals = pd.DataFrame({"rep_share": right / (left + right), "rep_seats": seats.sum()})
    if (unnamed := votes["year"].map(totals["rep_share"]).isna()).any():
        reject(
            votes[unnamed].head(1), "this year lacks a major party. Write DEMOCRAT and REPUBLICAN in party."
        )
    return totals
