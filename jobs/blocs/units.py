"""The units that all elections of the returns share, which the model takes for precincts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.ledger import combinations
from electorate.jobs.inputs.returns.linking import link_precincts
from electorate.jobs.inputs.returns.linking.tables import read_crosswalks
from electorate.jobs.inputs.returns.places import join_key
from electorate.jobs.inputs.returns.read import Returns
from electorate.jobs.inputs.returns.vocabulary import GENERAL
from electorate.jobs.inputs.source import Source
from electorate.kernels.arrays import Integers

# A race on this share of the widest one's ballots is as wide.
_NEARLY = 0.9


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


def _places(returns: Returns, precinct: Integers, election: Integers) -> pd.DataFrame:
    """Each election's precincts with their votes and left share, in the widest races that they had."""
    votes = returns.votes
    race, counts = votes["race"].to_numpy(), votes["votes"].to_numpy()
    ballot, first = combinations(race, precinct)
    left, right = (np.bincount(ballot, counts * (votes["side"] == side)) for side in ("left", "right"))
    race = race[first]
    contested = ((np.bincount(race, left) > 0) & (np.bincount(race, right) > 0))[race]
    ballots = pd.DataFrame(
        {
            "election": election[race],
            "precinct": precinct[first],
            "office": pd.factorize(returns.races["office"])[0][race],
            "votes": np.bincount(ballot, counts),
            "left": left * contested,
            "two_party": (left + right) * contested,
            "width": np.bincount(race)[race],
        }
    )[(votes["level"] == "precinct").to_numpy()[first]]
    key = ["election", "precinct"]
    ballots = ballots[ballots["width"] >= _NEARLY * ballots.groupby(key)["width"].transform("max")]
    offices = ballots.groupby([*key, "office"]).sum()
    places = offices.groupby(key).agg({"votes": "median", "left": "sum", "two_party": "sum"})
    return places[["votes"]].assign(left_share=places["left"] / places["two_party"]).reset_index()


def shared_units(returns: Returns, crosswalks: Mapping[int, Source], inputs: Inputs) -> Units:
    precinct, ids = _precinct_ids(returns)
    # A year's general election comes first: it has the most to check a link by, and takes the crosswalk.
    held = returns.races.assign(lesser=returns.races["stage"] != GENERAL).groupby(["year", "lesser", "stage"])
    election, elections = held.ngroup().to_numpy(), held.size().index.to_frame(index=False)
    labels = [f"{year} {stage}" for year, stage in zip(elections["year"], elections["stage"], strict=True)]
    first = {year: labels[at] for at, year in elections["year"].drop_duplicates().items()}
    if unknown := sorted(crosswalks.keys() - list(first)[1:]):
        raise InputError(
            f"crosswalks has {unknown[0]}. Name each after the later of two years in the returns."
        )

    places = _places(returns, precinct, election).rename(columns={"precinct": "id"}).join(ids, on="id")
    links = link_precincts(
        {label: places[places["election"] == at] for at, label in enumerate(labels)},
        {first[year]: table for year, table in read_crosswalks(inputs, crosswalks).items()},
        complete=False,
    )
    table = links.table.assign(election=pd.Index(labels).get_indexer(pd.Index(links.table["election"])))
    names = (
        table["unit"]
        .drop_duplicates()
        .sort_values()
        .sort_values(key=join_key, kind="stable", ignore_index=True)
    )
    unit = np.zeros((len(labels), len(ids)), np.intp)
    at = table["election"], pd.Index(ids["precinct"]).get_indexer(pd.Index(table["precinct"]))
    unit[at] = pd.Index(names).get_indexer(pd.Index(table["unit"]))

    by_key = pd.concat([names.set_axis(names), table.set_index("precinct")["unit"]])
    by_key = by_key.groupby(join_key(by_key.index.to_series()).to_numpy()).last()
    if links.changed:
        inputs.audit.notes.append(links.sentence)
    shown = table.join(elections, on="election")[["year", "stage", "precinct", "unit", "method"]]
    of_vote = unit[election[returns.votes["race"].to_numpy()], precinct]
    return Units(of_vote, names, by_key, shown if links.changed else None)
