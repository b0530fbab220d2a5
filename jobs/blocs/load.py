"""Returns to the cells that the model fits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from electorate.cluster.errors import InputError
from electorate.jobs.blocs.cells import Cells
from electorate.jobs.blocs.settings import Settings
from electorate.jobs.blocs.turnout import voters
from electorate.jobs.blocs.units import Units, shared_units
from electorate.jobs.core.wording import counted, quoted
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.ids import spelt_like
from electorate.jobs.inputs.plausibility import require_counts
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns import read
from electorate.jobs.inputs.returns.ledger import combinations
from electorate.jobs.inputs.returns.places import join_key
from electorate.jobs.inputs.returns.read import read_returns
from electorate.jobs.inputs.shapes import read_shapes
from electorate.jobs.inputs.source import Source
from electorate.kernels.arrays import Floats, Integers

CANDIDATE = ["year", "election", "office", "district", "party", "candidate"]


@dataclass(frozen=True)
class Returns:
    """Checked returns.

    Attributes:
        precincts: The units that the elections share, in the order of the cells' indices.
        candidates: Who each candidate index is, by year, election, office, district, party and name.
        voters: year, election, precinct (an index) and voters.
        examples: By bloc name, the indices of its example precincts.
        links: Each election's own ids with their units, if any differ.
    """

    cells: Cells
    precincts: pd.Series
    candidates: pd.DataFrame
    voters: pd.DataFrame
    examples: dict[str, Integers]
    shapes: pd.DataFrame | None
    links: pd.DataFrame | None


class _Rows:
    """The returns' votes that are still in use, as arrays in the order of the candidates and precincts."""

    def __init__(self, returns: read.Returns, units: Units, inputs: Inputs) -> None:
        self._table, self._inputs = returns.votes, inputs
        self.precinct, self.ids = units.of_vote, units.names
        self.runners = _runners(returns)
        self.runner = np.argsort(self.runners.index)[self._table["runner"].to_numpy()]
        self.runners = self.runners.reset_index(drop=True)
        self.ballot = combinations(self._table["race"].to_numpy(), self.precinct)[0]
        self.votes: Floats = self._table["votes"].to_numpy()
        self._places = np.arange(len(self._table))
        self.drop((self._table["level"] != "precinct").to_numpy(), "reported only for a larger place")
        self._take(np.argsort(self.runner * len(self.ids) + self.precinct, kind="stable"))

    def _take(self, chosen: Integers | NDArray[np.bool_]) -> None:
        for name in ("_places", "runner", "precinct", "ballot", "votes"):
            setattr(self, name, getattr(self, name)[chosen])

    def as_read(self, chosen: NDArray[np.bool_]) -> pd.DataFrame:
        return (
            self._table.iloc[self._places[chosen]]
            .drop(columns=["race", "runner", "place"])
            .sort_values([FILE, ROW])
        )

    def drop(self, unusable: NDArray[np.bool_], reason: str) -> None:
        if unusable.all():
            reject(self.as_read(unusable), f"nothing is left to fit: {reason}. Give contested races.")
        if unusable.any():
            self._inputs.audit.record(self.as_read(unusable).assign(reason=reason))
            self._take(~unusable)

    def opens(self, key: Integers) -> NDArray[np.bool_]:
        """Whether each row differs from the one before it in `key` or precinct."""
        return np.diff(key * len(self.ids) + self.precinct, prepend=-1).astype(bool)


def _runners(returns: read.Returns) -> pd.DataFrame:
    """The returns' runners, in order. A special election that is held with another shows in its office."""
    races = returns.races
    flagged = races["stage"].str.contains("special") & ~races["election"].str.contains("special", case=False)
    races = races.assign(office=races["office"].mask(flagged, races["office"] + " (special)"))
    runners = returns.runners.join(races[CANDIDATE[:4]], on="race")
    return runners.sort_values([*CANDIDATE[:4], "race", *CANDIDATE[4:]])


def load(settings: Settings, inputs: Inputs) -> Returns:
    returns = read_returns(inputs, settings.returns, party_primaries=settings.party_primaries)
    inputs.audit.record(returns.excluded)
    if (undated := returns.votes["year"] == 0).any():
        reject(returns.votes[undated], "there is no year. Add that column, or set year on that input.")

    units = shared_units(returns, settings.crosswalks, inputs)
    rows = _Rows(returns, units, inputs)
    turnout = voters(rows.runners, rows.runner, rows.precinct, rows.votes, settings.turnout_offices)
    _keep_contests(rows)
    _keep_connected(rows, inputs, settings.returns)

    cells, used, candidates = _cells(rows)
    ids = rows.ids.iloc[used].reset_index(drop=True)
    file = str(returns.votes[FILE].iloc[0])
    _check_rank(cells, max(settings.dimension_choices), settings.blocs, file)
    _check_counts(cells, candidates, inputs, settings.returns, file)
    _check_padding(cells, candidates, inputs, settings.returns, file)
    turnout["precinct"] = pd.Index(used).get_indexer(pd.Index(turnout["precinct"]))
    turnout = turnout[(turnout["precinct"] >= 0) & turnout["year"].isin(cells.years)]
    examples = {name: _examples(name, given, units, ids) for name, given in settings.names.items()}
    return Returns(
        cells, ids, candidates, turnout, examples, _shapes(settings, inputs, units, ids), units.links
    )


def _keep_contests(rows: _Rows) -> None:
    rows.drop(
        np.bincount(rows.ballot, rows.votes)[rows.ballot] == 0, "no votes in this race in this precinct"
    )
    # Either step can leave more work for the other.
    while True:
        rows.drop(
            np.bincount(rows.runner, rows.votes)[rows.runner] == 0, "the candidate has no contested votes"
        )
        unopposed = np.bincount(rows.ballot, rows.opens(rows.runner))[rows.ballot] < 2
        if not unopposed.any():
            return
        rows.drop(unopposed, "unopposed, so used for turnout only")


def _keep_connected(rows: _Rows, inputs: Inputs, source: Source) -> None:
    """Precincts can be compared only through candidates whom they share, directly or by way of others."""
    nodes = len(rows.ids) + len(rows.runners)
    edges = (np.ones(len(rows.runner), bool), (rows.precinct, len(rows.ids) + rows.runner))
    group = connected_components(coo_array(edges, shape=(nodes, nodes)), directed=False)[1][rows.precinct]
    apart = group != np.bincount(group).argmax()
    if apart.any():
        ids = rows.ids.iloc[np.unique(rows.precinct[apart])]
        problem = about(
            rows.as_read(apart),
            f"{counted(len(ids), 'precinct')}, such as {quoted(ids.iloc[0])}, cannot be fitted, for sharing "
            "no candidate with the rest.",
        )
        remedy = "Add a race that covers both or, if the precincts were redrawn, give `crosswalks`."
        inputs.audit.refuse_unless_accepted(source, "gaps", problem, remedy)
        rows.drop(apart, "the precinct shares no candidate with the rest")


def _cells(rows: _Rows) -> tuple[Cells, Integers, pd.DataFrame]:
    """The cells, which of `rows.ids` they use, and their candidates."""
    first = np.flatnonzero(rows.opens(rows.runner))
    votes, ballot = np.add.reduceat(rows.votes, first), pd.factorize(rows.ballot[first])[0]
    precinct, used = pd.factorize(rows.precinct[first], sort=True)
    candidate, standing = pd.factorize(rows.runner[first])
    candidates = rows.runners.iloc[standing].reset_index(drop=True)
    years, period = np.unique(candidates["year"], return_inverse=True)
    race = pd.factorize(candidates["race"])[0]
    totals = np.bincount(ballot, votes).astype(float)[ballot]
    cells = Cells(precinct, candidate, votes, ballot, totals, race, period, years, len(used))
    return cells, used, candidates[CANDIDATE]


def _check_rank(cells: Cells, dimensions: int, blocs: int, file: str) -> None:
    if np.allclose(cells.votes / cells.totals, cells.overall_shares()[cells.candidate]):
        raise InputError(
            f"{file}: every precinct gives each candidate the same share, so there are no blocs."
        )
    if cells.precincts < blocs:
        raise InputError(f"{file}: {cells.precincts} precincts cannot form {blocs} blocs. Lower blocs.")
    # A race's shares add up to 1, so its last candidate says nothing new.
    most = min(cells.precincts - 1, cells.candidates - cells.races)
    if dimensions > most:
        raise InputError(
            f"{file}: {cells.precincts:,} precincts and {cells.candidates:,} candidates cannot fix "
            f"{dimensions} dimensions. Set dimensions = {most}, or add races."
        )


def _check_counts(cells: Cells, candidates: pd.DataFrame, inputs: Inputs, source: Source, file: str) -> None:
    first = np.unique(cells.ballot, return_index=True)[1]
    names = candidates["year"].astype(str)
    for column in ("election", "office", "district"):
        names += " " + candidates[column]
    races = pd.Categorical(names.str.strip()).take(cells.candidate[first])
    require_counts(inputs.audit, file, "precinct", cells.votes, cells.totals[first], source, races)


def _check_padding(cells: Cells, candidates: pd.DataFrame, inputs: Inputs, source: Source, file: str) -> None:
    """Some files give a candidate 0 wherever they did not stand, which would read as being loathed there."""
    share = cells.per_candidate(cells.votes) / cells.per_candidate(cells.totals * (cells.votes > 0))
    unlikely = (cells.votes == 0) & (share[cells.candidate] * cells.totals > 20)
    often = cells.per_candidate(unlikely.astype(float)) > cells.per_candidate() / 4
    # A write-in's few votes in a tiny precinct show no strength.
    padded = candidates[often & (cells.per_candidate(cells.votes) >= 50)]
    if len(padded):
        first = padded.iloc[0]
        problem = (
            f"{file}: strong in some precincts, but at 0 votes in many: {counted(len(padded), 'candidate')}, "
            f"such as {quoted(first['candidate'])} in {first['year']}."
        )
        remedy = "If they were not on the ballot there, leave votes empty or add a district column."
        inputs.audit.refuse_unless_accepted(source, "zeros", problem, remedy)


def _places(given: pd.Series, units: Units, ids: pd.Series) -> Integers:
    """The index of each given id's unit, or −1. A numeric field of shapes has lost its leading zeros."""
    codes, distinct = pd.factorize(join_key(given))
    unit = spelt_like(distinct.to_series(), units.by_key.index).map(units.by_key)
    return np.asarray(pd.Index(ids).get_indexer(pd.Index(unit))[codes])


def _examples(name: str, given: list[str | int], units: Units, ids: pd.Series) -> Integers:
    places = _places(pd.Series(map(str, given)), units, ids)
    if places.min() < 0:
        raise InputError(
            f'names."{name}": precinct "{given[places.argmin()]}" has no usable returns. '
            f'Give ids as the returns do, such as "{ids.iloc[0]}".'
        )
    return places


def _shapes(settings: Settings, inputs: Inputs, units: Units, ids: pd.Series) -> pd.DataFrame | None:
    if settings.shapes is None:
        return None
    shapes = read_shapes(inputs, settings.shapes, "precinct")
    places = _places(shapes["precinct"], units, ids)
    unmapped = ids[~ids.index.isin(places)]
    if len(unmapped) == len(ids):
        raise InputError(
            f'shapes: no id matches the returns\' precincts, such as "{ids.iloc[0]}". '
            'Name the shapes\' id column with columns = { precinct = "..." }.'
        )
    if len(unmapped):
        inputs.audit.warn(
            f"The maps lack {counted(len(unmapped), 'precinct')}, such as {quoted(unmapped.iloc[0])}."
        )
    matched = shapes[places >= 0].assign(precinct=ids.array.take(places[places >= 0]))
    return matched.sort_values(["precinct", "geometry"])
