"""How many people voted in each precinct, which returns by candidate do not state."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from electorate.jobs.inputs.returns.vocabulary import words_of
from electorate.kernels.arrays import Floats, Integers


def voters(
    runners: pd.DataFrame, runner: Integers, precinct: Integers, votes: Floats, one_seat: Sequence[str]
) -> pd.DataFrame:
    """`voters` by year, election and precinct index, from each row's runner, precinct and votes.

    It is the largest total among the `one_seat` offices. A precinct that elected none of them takes its
    median office, since the largest total may be that of a race in which people vote for five.
    """
    by_office = runners.groupby(["year", "election", "office"])
    offices = by_office.size().index.to_frame(index=False)
    words = "|".join(map(_plain, one_seat))
    marked = offices["office"].map(_plain).str.contains(rf"\b(?:{words})\b") & bool(one_seat)
    precincts = int(precinct.max()) + 1
    office = by_office.ngroup().to_numpy()[runner]
    codes, keys = pd.factorize(office * precincts + precinct)
    totals = pd.DataFrame({"precinct": keys % precincts, "voters": np.bincount(codes, votes)})

    by_election = offices.groupby(["year", "election"])
    election = by_election.ngroup().to_numpy()
    totals["held"] = election[keys // precincts]
    counts = marked.to_numpy()[keys // precincts]
    key = ["held", "precinct"]
    largest = totals[counts].groupby(key)["voters"].max()
    median = totals[~counts].groupby(key)["voters"].quantile(0.5, interpolation="lower")
    found = largest.combine_first(median).sort_index().reset_index()
    return by_election.size().index.to_frame(index=False).join(found.set_index("held"), how="inner")


def _plain(text: str) -> str:
    return " ".join(words_of(text))
