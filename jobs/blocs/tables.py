"""The result tables of a fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.jobs.blocs.clusters import margin
from electorate.jobs.blocs.load import Returns
from electorate.jobs.blocs.scores import Scores
from electorate.jobs.core.intervals import interval
from electorate.kernels.arrays import Floats, Integers


@dataclass(frozen=True)
class Blocs:
    """The blocs, and who is in them.

    Attributes:
        centres: (blocs, dimensions)
        member: (years, precincts), each precinct's bloc.
        replicates: (replicates, years, precincts), the same in each bootstrap refit. There may be none.
    """

    labels: pd.Series
    centres: Floats
    member: Integers
    replicates: NDArray[np.int8]


def result_tables(
    data: Returns, scores: Scores, blocs: Blocs, quality: dict[str, Any], level: float
) -> dict[str, pd.DataFrame]:
    """The tables about precincts, candidates and blocs, by name. `quality` goes into the summary."""
    cells = data.cells
    sizes = {"precincts": cells.precincts, "races": cells.races, "candidates": cells.candidates}
    years = {"first_year": cells.years[0], "last_year": cells.years[-1]}
    shape = {"blocs": len(blocs.centres), "dimensions": blocs.centres.shape[1]}
    return {
        "summary": pd.DataFrame([sizes | {"cells": len(cells.votes)} | years | shape | quality]),
        "blocs": _membership(data, scores, blocs),
        "centres": _centres(data, blocs),
        "changes": _changes(data, blocs),
        "turnout": _turnout(data, blocs, level),
        "support": _support(data, blocs),
        "dimensions": _dimensions(data, scores),
        "precinct_scores": _precinct_scores(data, scores),
        "candidate_scores": _candidate_scores(data, scores),
    } | {name: table for name, table in (("shapes", data.shapes), ("links", data.links)) if table is not None}


def _numbered(stem: str, values: Floats) -> dict[str, Floats]:
    return {f"{stem}_{number}": column for number, column in enumerate(values.T, 1)}


def _how_often(happened: NDArray[np.bool_]) -> Floats:
    """The share of replicates, which run along the first axis."""
    return np.asarray(happened.mean(axis=0) if len(happened) else np.full(happened.shape[1:], np.nan))


def _spans(data: Returns) -> tuple[Integers, Integers, Integers]:
    """Every precinct, with the indices of its first and last years."""
    present = data.cells.present
    last = len(present) - 1 - present[::-1].argmax(axis=0)
    return np.arange(present.shape[1]), present.argmax(axis=0), last


def _precinct_years(data: Returns) -> tuple[Integers, Integers, pd.DataFrame]:
    precinct, period = np.nonzero(data.cells.present.T)
    keys = pd.DataFrame({"precinct": data.precincts.array.take(precinct), "year": data.cells.years[period]})
    return precinct, period, keys


def _membership(data: Returns, scores: Scores, blocs: Blocs) -> pd.DataFrame:
    precinct, period, keys = _precinct_years(data)
    return keys.assign(
        bloc=blocs.labels.array.take(blocs.member[period, precinct]),
        firmness=_how_often(blocs.replicates == blocs.member.astype(np.int8))[period, precinct],
        margin=margin(scores.precinct[period, precinct], blocs.centres),
    )


def _precinct_scores(data: Returns, scores: Scores) -> pd.DataFrame:
    everyone, first, last = _spans(data)
    span = np.where(last > first, data.cells.years[last] - data.cells.years[first], np.nan)
    trend = (scores.precinct[last, everyone] - scores.precinct[first, everyone]) / span[:, None]
    precinct, period, keys = _precinct_years(data)
    return keys.assign(
        **_numbered("score", scores.precinct[period, precinct]), **_numbered("trend", trend[precinct])
    )


def _candidate_scores(data: Returns, scores: Scores) -> pd.DataFrame:
    cells = data.cells
    return data.candidates.assign(
        precincts=cells.per_candidate().astype(np.int64),
        votes=cells.per_candidate(cells.votes),
        share=cells.overall_shares(),
        mean=scores.mean,
        **_numbered("score", scores.candidate),
    )


def _dimensions(data: Returns, scores: Scores) -> pd.DataFrame:
    variance = scores.precinct[data.cells.present].var(axis=0)
    numbers = np.arange(len(variance)) + 1
    return pd.DataFrame({"dimension": numbers, "sd": np.sqrt(variance), "share": variance / variance.sum()})


def _centres(data: Returns, blocs: Blocs) -> pd.DataFrame:
    everyone, first, last = _spans(data)
    sizes = {
        name: np.bincount(blocs.member[period, everyone], minlength=len(blocs.labels))
        for name, period in (("first_precincts", first), ("last_precincts", last))
    }
    return pd.DataFrame({"bloc": blocs.labels, **sizes, **_numbered("score", blocs.centres)})


def _by_bloc(keys: pd.DataFrame, blocs: Blocs, **values: Floats) -> pd.DataFrame:
    """A row for each of `keys` and each bloc, from (keys, blocs) arrays."""
    rows = keys.reset_index(drop=True).merge(blocs.labels.to_frame("bloc"), how="cross")
    return rows.assign(**{name: value.ravel() for name, value in values.items()})


def _sums(group: Integers, bloc: Integers, values: Floats, blocs: Blocs) -> Floats:
    """(groups, blocs)"""
    count = len(blocs.labels)
    sums = np.bincount(group * count + bloc, values, (group.max() + 1) * count)
    return sums.reshape(-1, count).astype(float)


def _turnout(data: Returns, blocs: Blocs, level: float) -> pd.DataFrame:
    voters = data.voters[data.voters["voters"] > 0]
    by_election = voters.groupby(["year", "election"])
    election, weights = np.asarray(by_election.ngroup(), np.int64), voters["voters"].to_numpy()
    place = np.searchsorted(data.cells.years, voters["year"]), voters["precinct"].to_numpy()
    counted = np.array(
        [_sums(election, one[place], weights, blocs) for one in (blocs.member, *blocs.replicates)]
    )
    shares = counted / counted.sum(axis=2, keepdims=True)
    low, high = interval(shares[1:], level)
    elections = by_election.size().index.to_frame(index=False)
    return _by_bloc(elections, blocs, voters=counted[0], share=shares[0], low=low, high=high)


def _support(data: Returns, blocs: Blocs) -> pd.DataFrame:
    """Counted votes, not fitted ones. A bloc where the candidate was on no ballot has no row."""
    cells = data.cells
    bloc = blocs.member.ravel()[cells.precinct_year]
    votes, totals = (_sums(cells.candidate, bloc, values, blocs) for values in (cells.votes, cells.totals))
    rows = _by_bloc(data.candidates, blocs, votes=votes, race_votes=totals)
    return rows[rows["race_votes"] > 0].assign(share=lambda kept: kept["votes"] / kept["race_votes"])


def _changes(data: Returns, blocs: Blocs) -> pd.DataFrame:
    """The precincts that end in another bloc than they began in."""
    everyone, first, last = _spans(data)
    years, member = data.cells.years, blocs.member
    began, ended = member[first, everyone], member[last, everyone]
    arrived = (data.cells.present & (member == ended)).argmax(axis=0)
    again = (blocs.replicates[:, first, everyone] == began) & (blocs.replicates[:, last, everyone] == ended)
    rows = pd.DataFrame(
        {
            "precinct": data.precincts,
            "first_year": years[first],
            "first_bloc": blocs.labels.array.take(began),
            "last_year": years[last],
            "last_bloc": blocs.labels.array.take(ended),
            "changed_in": years[arrived],
            "firmness": _how_often(again),
        }
    )
    return rows.iloc[np.flatnonzero(began != ended)]
