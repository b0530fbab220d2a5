"""Returns to the cells that the model fits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from electorate.cluster.errors import InputError
from electorate.jobs.blocs.cells import Cells
from electorate.jobs.blocs.races import (
    CANDIDATE,
    ballot_lines,
    folded,
    is_choice,
    is_total,
    precinct_ids,
    runners,
)
from electorate.jobs.blocs.settings import Settings
from electorate.jobs.blocs.turnout import voters
from electorate.jobs.core.wording import counted, quoted
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.ids import spelt_like
from electorate.jobs.inputs.plausibility import require_counts
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.totals import find_totals
from electorate.jobs.inputs.shapes import read_shapes
from electorate.jobs.inputs.source import Source
from electorate.kernels.arrays import Floats, Integers

COLUMNS = [
    Column("precinct"),
    Column("year", "number"),
    Column("election", aliases=("election_type", "stage")),
    Column("office"),
    Column("candidate", blanks=True),
    Column("votes", "number", blanks=True, minimum=0),
    Column("party", required=False, aliases=("party_detailed",), blanks=True),
    Column("district", required=False, blanks=True),
    Column("county", required=False, aliases=("county_name",), blanks=True),
    Column("mode", required=False, blanks=True),
    Column("special", required=False, blanks=True),
]


@dataclass(frozen=True)
class Returns:
    """Checked returns.

    Attributes:
        precincts: The ids, in the order of the cells' indices.
        candidates: Who each candidate index is, by year, election, office, district, party and name.
        voters: year, election, precinct (an index) and voters.
        examples: By bloc name, the indices of its example precincts.
    """

    cells: Cells
    precincts: pd.Series
    candidates: pd.DataFrame
    voters: pd.DataFrame
    examples: dict[str, Integers]
    shapes: pd.DataFrame | None


class _Rows:
    """The rows still in use, as arrays in an order that does not depend on the file's."""

    def __init__(self, table: pd.DataFrame, inputs: Inputs, party_primaries: bool) -> None:
        self._table, self._inputs = table, inputs
        precinct, self.ids = precinct_ids(table)
        line, self.lines = ballot_lines(table, precinct, party_primaries)
        runner, race = (self.lines[name].to_numpy()[line] for name in ("runner", "race"))
        self._places, self.line, self.runner, self.precinct = np.arange(len(table)), line, runner, precinct
        self.ballot = race * len(self.ids) + precinct
        self.votes: Floats = table["votes"].to_numpy()
        self._take(np.lexsort((line, runner * len(self.ids) + precinct)))
        self.ballot = pd.factorize(self.ballot)[0]

    def _take(self, chosen: Integers | NDArray[np.bool_]) -> None:
        for name in ("_places", "line", "runner", "precinct", "ballot", "votes"):
            setattr(self, name, getattr(self, name)[chosen])

    def as_read(self, chosen: NDArray[np.bool_]) -> pd.DataFrame:
        return self._table.iloc[np.sort(self._places[chosen])]

    def first_of_each_ballot(self) -> Integers:
        """The row with which each race begins in each precinct, in the order of the files."""
        listed = self._places.argsort()
        return np.asarray(listed[~pd.Index(self.ballot[listed]).duplicated()])

    def origins(self, chosen: Integers) -> pd.DataFrame:
        return self._table[[FILE, ROW]].take(self._places[chosen])

    def drop(self, unusable: NDArray[np.bool_], reason: str) -> None:
        if unusable.all():
            reject(self.as_read(unusable), f"nothing is left to fit: {reason}. Give contested races.")
        if unusable.any():
            self._inputs.audit.record(self.as_read(unusable).assign(reason=reason))
            self._take(~unusable)

    def opens(self, key: Integers) -> NDArray[np.bool_]:
        """Whether each row differs from the one before it in `key` or precinct."""
        return np.diff(key * len(self.ids) + self.precinct, prepend=-1).astype(bool)


def load(settings: Settings, inputs: Inputs) -> Returns:
    table = inputs.table(settings.returns, COLUMNS, categorical=True)
    odd = (table["year"] % 1 != 0) | ~table["year"].between(1700, 2200)
    if odd.any():
        reject(table[odd], f"year is {table['year'][odd].iloc[0]:g}. Give it in full, such as 2020.")

    rows = _Rows(table, inputs, settings.party_primaries)
    _keep_votes_for_candidates(rows, settings.returns)
    _drop_totals(rows, settings.returns)
    turnout = voters(rows.lines, rows.line, rows.precinct, rows.votes, settings.turnout_offices)
    _keep_contests(rows)
    _keep_connected(rows, inputs, settings.returns)

    cells, used, candidates = _cells(rows)
    ids = rows.ids.iloc[used].reset_index(drop=True)
    file = str(table[FILE].iloc[0])
    _check_rank(cells, max(settings.dimension_choices), settings.blocs, file)
    _check_counts(cells, candidates, inputs, settings.returns, file)
    _check_padding(cells, candidates, inputs, settings.returns, file)
    turnout["precinct"] = pd.Index(used).get_indexer(pd.Index(turnout["precinct"]))
    turnout = turnout[(turnout["precinct"] >= 0) & turnout["year"].isin(cells.years)]
    examples = {name: _examples(name, given, ids) for name, given in settings.names.items()}
    return Returns(cells, ids, candidates, turnout, examples, _shapes(settings, inputs, ids))


def _keep_votes_for_candidates(rows: _Rows, source: Source) -> None:
    names = rows.lines["candidate"]
    rows.drop(~names.isin(filter(is_choice, names.unique())).to_numpy()[rows.line], "not a candidate")
    real = [name for name, total in source.is_total.items() if not total]
    rows.drop((is_total(rows.ids) & ~rows.ids.isin(real)).to_numpy()[rows.precinct], "not a precinct")
    rows.drop(np.isnan(rows.votes), "votes is empty, so the candidate was not on this ballot")
    _prefer_totals(rows, "mode", "already counted in the total of all modes")
    _prefer_totals(rows, "party", "already counted in the total of all parties")
    if (repeated := ~rows.opens(rows.line)).any():
        first = (again := rows.as_read(repeated)).iloc[0]
        reject(
            again,
            f"candidate {quoted(first['candidate'])} is repeated in precinct {quoted(first['precinct'])}. "
            "Give each one row, or tell the rows apart with a county, district or mode column.",
        )


def _prefer_totals(rows: _Rows, column: str, reason: str) -> None:
    """A candidate's total is labelled as one, or has no label and equals the rest throughout the race."""
    total, bare = (
        kind.to_numpy()[rows.line] for kind in (is_total(rows.lines[column]), rows.lines[column] == "")
    )
    if not total.any() and (bare.all() or not bare.any()):
        return
    cell = np.cumsum(rows.opens(rows.runner))
    stated, added = (np.bincount(cell, rows.votes * kind)[cell] for kind in (bare, ~bare))
    beside = bare & (added > 0)
    differing = np.bincount(rows.runner, beside & ~np.isclose(stated, added))[rows.runner] > 0
    total = total | (beside & ~differing)
    rows.drop(~total & (np.bincount(cell, total)[cell] > 0), reason)


def _drop_totals(rows: _Rows, source: Source) -> None:
    """Each race is checked as a precincts table of its leader against the rest."""
    race, strength = rows.lines["race"].to_numpy()[rows.line], np.bincount(rows.runner, rows.votes)
    leads = (
        strength[rows.runner] == pd.Series(strength[rows.runner]).groupby(race).transform("max").to_numpy()
    )
    first = rows.first_of_each_ballot()
    first = first[race[first].argsort(kind="stable")]
    left, right = (
        np.bincount(rows.ballot, rows.votes * side)[rows.ballot[first]] for side in (leads, ~leads)
    )
    table = rows.origins(first).assign(
        precinct=rows.ids.array.take(rows.precinct[first]),
        district=race[first],
        left_votes=left,
        right_votes=right,
    )
    # A total that its sum proves in one race is a total in that year's others too.
    place = rows.lines["year"].to_numpy()[rows.line] * len(rows.ids) + rows.precinct
    rows.drop(np.isin(place, place[first[find_totals(table, source.is_total)]]), "a total row")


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
    nodes = len(rows.ids) + len(rows.lines)
    edges = (np.ones(len(rows.line), bool), (rows.precinct, len(rows.ids) + rows.runner))
    group = connected_components(coo_array(edges, shape=(nodes, nodes)), directed=False)[1][rows.precinct]
    apart = group != np.bincount(group).argmax()
    if apart.any():
        ids = rows.ids.iloc[np.unique(rows.precinct[apart])]
        problem = about(
            rows.as_read(apart),
            f"{counted(len(ids), 'precinct')}, such as {quoted(ids.iloc[0])}, cannot be fitted, for sharing "
            "no candidate with the rest.",
        )
        remedy = "Add a race that covers both, and keep each precinct's id across years."
        inputs.audit.refuse_unless_accepted(source, "gaps", problem, remedy)
        rows.drop(apart, "the precinct shares no candidate with the rest")


def _cells(rows: _Rows) -> tuple[Cells, Integers, pd.DataFrame]:
    """The cells, which of `rows.ids` they use, and their candidates."""
    first = np.flatnonzero(rows.opens(rows.runner))
    votes, ballot = np.add.reduceat(rows.votes, first), pd.factorize(rows.ballot[first])[0]
    precinct, used = pd.factorize(rows.precinct[first], sort=True)
    candidate, standing = pd.factorize(rows.runner[first])
    candidates = runners(rows.lines).iloc[standing].reset_index(drop=True)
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


def _places(given: pd.Series, ids: pd.Series) -> Integers:
    """Each given id's index, or −1. A numeric field in a file of shapes has lost its leading zeros."""
    codes, distinct = pd.factorize(folded(given))
    known = folded(ids)
    return np.asarray(pd.Index(known).get_indexer(pd.Index(spelt_like(distinct.to_series(), known)))[codes])


def _examples(name: str, given: list[str | int], ids: pd.Series) -> Integers:
    places = _places(pd.Series(map(str, given)), ids)
    if places.min() < 0:
        raise InputError(
            f'names."{name}": precinct "{given[places.argmin()]}" has no usable returns. '
            f'Give ids as the returns do, such as "{ids.iloc[0]}".'
        )
    return places


def _shapes(settings: Settings, inputs: Inputs, ids: pd.Series) -> pd.DataFrame | None:
    if settings.shapes is None:
        return None
    shapes = read_shapes(inputs, settings.shapes, "precinct")
    places = _places(shapes["precinct"], ids)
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
