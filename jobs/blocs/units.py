"""The units that all elections of the returns share, which the model takes for precincts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.ledger import categorical, combinations
from electorate.jobs.inputs.returns.linking import link_precincts
from electorate.jobs.inputs.returns.linking.tables import places_of, read_crosswalks
from electorate.jobs.inputs.returns.places import join_key
from electorate.jobs.inputs.returns.read import Returns
from electorate.jobs.inputs.returns.vocabulary import GENERAL
from electorate.jobs.inputs.source import Source
from electorate.kernels.arrays import Integers

_MOST_LISTS = 6


@dataclass(frozen=True)
class Units:
    """Precincts, or groups of them, that mean the same ground in every election.

    Attributes:
        of_vote: The index in `names` of each row of the returns' votes that is a precinct's.
        by_key: The unit of every id and name, by its `join_key`. An id has its latest meaning.
        links: year, stage, precinct, unit and method, unless every link is by the same id.
    """

    of_vote: Integers
    names: "pd.Series[str]"
    by_key: "pd.Series[str]"
    links: pd.DataFrame | None


def _precinct_ids(returns: Returns) -> tuple[Integers, pd.DataFrame]:
    """Each vote's id, and the ids with their counties. They begin with it if two counties use a name."""
    places, place = returns.ballots.places, returns.votes["place"].to_numpy()
    ids = places.joined("precinct")
    real = np.bincount(place, returns.votes["level"] == "precinct", len(places)) > 0
    if join_key(ids[real & (places.full_ids != ids)]).duplicated().any():
        ids = places.full_ids
    key = pd.factorize(join_key(ids), sort=True)[0]
    table = pd.DataFrame({"precinct": ids, "county": places.text("county")})
    return key[place], table.groupby(key).agg({"precinct": "first", "county": "max"})


def _ballots(returns: Returns, precinct: Integers) -> tuple[Integers, pd.DataFrame]:
    """Each vote's ballot, which is one race in one precinct, and the ballots with their totals."""
    votes, races = returns.votes, returns.races
    race, counts = votes["race"].to_numpy(), votes["votes"].to_numpy()
    ballot, first = combinations(race, precinct)
    left, right = (np.bincount(ballot, counts * (votes["side"] == side)) for side in ("left", "right"))
    race = race[first]
    # Two parties' primaries are not one race.
    contested = ((np.bincount(race, left) > 0) & (np.bincount(race, right) > 0))[race]
    columns = {
        "year": races["year"].to_numpy()[race],
        **{name: categorical(races[name], race) for name in ("stage", "office", "district")},
        "id": precinct[first],
        "left_votes": left * contested,
        "right_votes": right * contested,
        "other_votes": np.bincount(ballot, counts) - (left + right) * contested,
    }
    return ballot.astype(np.int64), pd.DataFrame(columns).loc[
        (votes["level"] == "precinct").to_numpy()[first]
    ]


def _id_lists(ballots: pd.DataFrame) -> "pd.Series[int]":
    """Numbers the first office that uses each ballot's id, from 1 for a typical one of the whole ground.

    Races that were copied from different sources can name the same precincts in different ways.
    """
    when = ["year", "stage"]
    offices = ballots.groupby([*when, "office"])["id"].nunique()
    wide = offices.where(offices >= 0.75 * offices.groupby(when).transform("max"))
    usual = wide.groupby(when).transform("quantile", 0.5, interpolation="higher")
    order = (offices - usual).abs().rank(method="first").rename("order")
    first = ballots.join(order, on=[*when, "office"]).groupby([*when, "id"])["order"].transform("min")
    lists = first.groupby([ballots[name] for name in when]).rank(method="dense")
    return lists.clip(upper=_MOST_LISTS).astype(int)


def shared_units(returns: Returns, crosswalks: Mapping[int, Source], inputs: Inputs) -> Units:
    precinct, ids = _precinct_ids(returns)
    ballot, ballots = _ballots(returns, precinct)
    if ballots.empty:
        reject(returns.votes, "nothing is left to fit: no votes are reported by precinct.")
    # Each list of ids is linked as an election. A year's general election comes first, and leads the rest.
    ballots = ballots.assign(lesser=ballots["stage"] != GENERAL, source=_id_lists(ballots))
    by_list = ballots.groupby(["year", "lesser", "stage", "source"])
    ballots["list"], lists = by_list.ngroup(), by_list.size().index.to_frame(index=False)
    labels = [f"{year} {stage}" + f", list {at}" * (at > 1) for year, _, stage, at in lists.to_numpy(object)]
    first = {
        year: labels[at] for at, year in zip(*np.unique(lists["year"], return_index=True)[::-1], strict=True)
    }
    if unknown := sorted(crosswalks.keys() - list(first)[1:]):
        raise InputError(
            f"crosswalks has {unknown[0]}. Name each after the later of two years in the returns."
        )

    links = link_precincts(
        {label: places_of(own.join(ids, on="id")) for label, (_, own) in zip(labels, by_list, strict=True)},
        {first[year]: table for year, table in read_crosswalks(inputs, crosswalks).items()},
        complete=False,
        minor=set(labels) - set(first.values()),
    )
    table = links.table.assign(list=_indices(links.table["election"], pd.Series(labels)))
    names = (
        table["unit"]
        .drop_duplicates()
        .sort_values()
        .sort_values(key=join_key, kind="stable", ignore_index=True)
    )
    unit = np.zeros((len(labels), len(ids)), np.intp)
    unit[table["list"], _indices(table["precinct"], ids["precinct"])] = _indices(table["unit"], names)
    of_ballot = np.zeros(ballot.max() + 1, np.intp)
    of_ballot[ballots.index] = unit[ballots["list"], ballots["id"]]

    by_key = pd.concat([names.set_axis(names), table.set_index("precinct")["unit"]])
    by_key = by_key.groupby(join_key(by_key.index.to_series()).to_numpy()).last()
    if not links.changed:
        return Units(of_ballot[ballot], names, by_key, None)
    inputs.audit.notes.append(links.sentence)
    shown = table.join(lists.astype({"stage": "str"}), on="list")[
        ["year", "stage", "precinct", "unit", "method"]
    ]
    return Units(of_ballot[ballot], names, by_key, shown.drop_duplicates())


def _indices(texts: "pd.Series[str]", among: "pd.Series[str]") -> Integers:
    return np.asarray(pd.Index(among).get_indexer(pd.Index(texts)))
