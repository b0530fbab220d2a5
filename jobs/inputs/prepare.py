"""Published returns to a precincts table, with an account of every vote."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.settings import checked_keys
from electorate.jobs.core.wording import examples
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.frames import with_plain_text
from electorate.jobs.inputs.plausibility import check_precincts
from electorate.jobs.inputs.problems import reject_all
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.ledger import categorical, combinations
from electorate.jobs.inputs.returns.names import Likeness
from electorate.jobs.inputs.returns.pairs import pair_off
from electorate.jobs.inputs.returns.read import Returns, check_totals, nothing_left, read_returns
from electorate.jobs.inputs.returns.recipe import ReturnsSource
from electorate.jobs.inputs.returns.vocabulary import AT_LARGE

_COLUMNS = [
    *("precinct", "district", "left_votes", "right_votes", "left_position", "right_position"),
    *("left_candidate", "right_candidate", FILE, ROW, "level", "state", "county", "year", "office"),
]


@dataclass
class Prepared:
    """What preparing gave.

    Attributes:
        precincts: A row for each precinct and district, with the two candidates' votes, positions and names.
        excluded: Each line of the office that was not used, with its `votes` and `reason`.
        matches: Each `name` in the returns that was matched to a `candidate` who is spelt otherwise.
        votes_in: The sum of all the office's counts in the returns, total rows included.
        warnings: What is legal but may be wrong, each a plain sentence.
        files: Where the inputs lie.
        checks: With `totals`, each race's leaders' `votes` and `official` votes, with a `gap` and `verdict`.
    """

    precincts: pd.DataFrame
    excluded: pd.DataFrame
    matches: pd.DataFrame
    votes_in: float
    warnings: list[str]
    files: list[str]
    checks: pd.DataFrame | None = None

    @property
    def votes_used(self) -> float:
        return float(self.precincts["left_votes"].sum() + self.precincts["right_votes"].sum())

    @property
    def votes_excluded(self) -> float:
        return float(self.excluded["votes"].sum())

    @property
    def balance(self) -> str:
        parts = (self.votes_in, self.votes_used, self.votes_excluded)
        votes_in, used, excluded = (f"{votes:,.2f}".removesuffix(".00") for votes in parts)
        return f"{votes_in} votes in = {used} used + {excluded} excluded"


def prepare(
    returns: Any, /, *, office: str | list[str] | None = None, candidates: Any = None, **keys: Any
) -> Prepared:
    """Turn published returns into a precincts table.

    Args:
        returns: A DataFrame, a path, a glob or a list of paths.
        office: Such as "U.S. House". Its other spellings are found too. By default, every office.
        candidates: Their positions, as a DataFrame, a path, or an input such as {"path": ..., "where": ...}.
            Without them, left is the Democrat and right the Republican.
        keys: Any other key of a plan's input, such as `year`, `totals`, `districts`, `names` or `columns`.

    Raises:
        UsageError: A key is unknown or has a bad value.
        InputError: An input cannot be used, or is ambiguous.
    """
    keys |= {"path": returns, "office": office, "candidates": candidates}
    inputs = Inputs()
    source = checked_keys(ReturnsSource, keys, "prepare")
    prepared = prepare_source(inputs, source)
    table = prepared.precincts
    checked = table[(table["level"] == "precinct") & table["main"]]
    if len(checked):
        check_precincts(
            inputs.audit,
            source,
            checked.assign(precinct=checked["precinct"].astype("str"), district=checked["label"]),
        )
    prepared.precincts = with_plain_text(table.drop(columns=["main", "label"]))
    return prepared


def prepare_source(inputs: Inputs, source: ReturnsSource) -> Prepared:
    returns = read_returns(inputs, source.model_copy(update={"totals": None}), party_primaries=False)
    scored = bool(source.offices and source.candidates)
    if scored and len(years := sorted(set(returns.races["year"]))) > 1:
        label = returns.ballots.ledger.lines[FILE].iloc[0]
        raise InputError(f"{label}: it has that office in {examples(map(str, years), 12)}. Give the year.")
    pairs = pair_off(returns, uncontested=False, scored=scored)
    unplaced = f"The candidates have no position for {examples(_in_races(returns, pairs.unplaced), 8)}."
    if len(pairs.unplaced):
        inputs.audit.warn(f"{unplaced} Their races were left out.")
    if len(pairs.crowded):
        crowded = examples(_in_races(returns, pairs.crowded), 8)
        inputs.audit.warn(
            f"Only two candidates of each race are used, though {crowded} came a strong third or better."
        )
    excluded = pairs.ledger.excluded()
    if pairs.table.empty:
        advice = [] if source.candidates else ["Without `candidates`, the returns must give the parties."]
        reject_all([nothing_left(excluded), *([unplaced] if len(pairs.unplaced) else advice)])
    checks = check_totals(inputs, source.totals, returns.races, pairs.runners) if source.totals else None
    audit, votes_in = inputs.audit, pairs.ledger.votes_in
    table = _precincts(returns, pairs.table)
    return Prepared(table, excluded, _matches(returns), votes_in, audit.warnings, inputs.files.urls, checks)


def _in_races(returns: Returns, runners: np.ndarray) -> list[str]:
    chosen = returns.runners.take(runners[:100])
    return [
        f"{name} in {returns.races['label'][race]}"
        for name, race in zip(chosen["candidate"], chosen["race"], strict=True)
    ]


def _district_label(state: str, district: str, at_large: bool) -> str:
    """Such as "3", or "TX-3" in a table of several states."""
    return "-".join(filter(None, (state, district or (AT_LARGE if at_large else "")))) or "statewide"


def _precincts(returns: Returns, table: pd.DataFrame) -> pd.DataFrame:
    """The pairs with ids and districts that are unique across states, in their order within each office."""
    races, race, several = returns.races, table["race"].to_numpy(), returns.ballots.places.several_states
    seat, first = combinations(race, table["district"].cat.codes.to_numpy())
    states = races["state"].to_numpy()[race[first]] if several else [""] * len(first)
    labels = list(
        map(
            _district_label, states, table["district"].array[first], races["at_large"].to_numpy()[race[first]]
        )
    )
    table["district"] = categorical(labels, seat)
    if several:
        table["precinct"] = categorical(returns.ballots.places.full_ids, table["place"].to_numpy())
    table["main"] = races["main"].to_numpy()[race]
    one_office = races["contest"].nunique() == races["state"].nunique()
    table["label"] = table["district"] if one_office else categorical(races["label"], race)
    year = table["year"].to_numpy()
    table["year"] = pd.arrays.IntegerArray(year, year == 0)
    keys = [year, table["office"].cat.codes, table["precinct"].cat.codes, table["district"].cat.codes]
    order = combinations(*map(np.asarray, keys))[0].argsort(kind="stable")
    unscored = returns.source.candidates is None and table["left_position"].isna().all()
    absent = ["left_position", "right_position"] * bool(unscored)
    absent += [name for name in ("state", "county") if table[name].cat.categories.tolist() == [""]]
    return (
        table[[*(name for name in _COLUMNS if name not in absent), "main", "label"]]
        .take(order)
        .reset_index(drop=True)
    )


def _matches(returns: Returns) -> pd.DataFrame:
    ballots, found = returns.ballots, []
    leaders = returns.runners[(returns.runners["rank"] < 2) & returns.runners["position"].notna()]
    races = returns.races[["state", "district", "at_large"]].take(leaders["race"].to_numpy()).to_numpy()
    for at, (state, district, at_large) in zip(ballots.runner_person[leaders.index], races, strict=True):
        label = _district_label(state if ballots.places.several_states else "", district, at_large)
        for one in (ballots.people[at], *ballots.people[at].spellings):
            if (known := one.match.sure) and known.name.casefold() != one.name.casefold():
                found.append((label, one.name, known.name, one.match.likeness is Likeness.SAME_WORDS))
    return pd.DataFrame(found, columns=["district", "name", "candidate", "same_words"])
