"""What the positions model is given."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from electorate.jobs.core.wording import Parties

RACE = ["year", "office", "district"]
VOTES = ["left_votes", "right_votes"]
SCORES = ["left_position", "right_position"]
WHOLE_STATE, ALL_STATES = "statewide", "all"
TYPICAL, AS_VOTED = "typical candidates", "as voted"
# With fewer, one seat moves the efficiency gap too far for it to mean much.
FEWEST_SEATS = 8


@dataclass(frozen=True)
class Map:
    """A map of the user's. `places` has precinct, district and share; `office` is who would stand in it."""

    places: pd.DataFrame
    office: str | None = None


@dataclass(frozen=True)
class StateReturns:
    """One state's returns. A race is contested if both sides have votes in it.

    Attributes:
        votes: precinct, RACE and VOTES.
        races: RACE, the two candidates, their SCORES, and the `left_share` of all the race's votes.
        counties: By precinct, where known.
    """

    votes: pd.DataFrame
    races: pd.DataFrame
    counties: "pd.Series[str]"
    maps: Mapping[str, Map]
    parties: Parties
