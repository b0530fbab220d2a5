"""Returns to each state's two-party votes, on precincts that keep one id in all years."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.core.settings import suggestion
from electorate.jobs.core.wording import MAJOR_PARTIES, UNNAMED, Parties, examples, quoted
from electorate.jobs.inputs.alignment import aligned
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.crosswalk import with_all_shares
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.geography import as_locations, holds_shapes, locate, read_map
from electorate.jobs.inputs.returns.linking import link_precincts
from electorate.jobs.inputs.returns.linking.tables import places_of
from electorate.jobs.inputs.returns.pairs import pair_off
from electorate.jobs.inputs.returns.read import Returns, read_returns
from electorate.jobs.positions.data import RACE, SCORES, VOTES, WHOLE_STATE, Map, StateReturns
from electorate.jobs.positions.settings import OfficeMap, Settings

# Above any state's ballots for decades. Memory grows with the square of the races.
MOST_RACES = 10_000
# A larger share of a state's votes that belongs to no precinct deserves a warning.
_FEW_UNPLACED = 0.02
# No real race has this share of its votes in large precincts that are tied or unanimous.
_LARGE_PRECINCT, _MOST_ODD = 200, 0.25
_TEXT = ["state", "county", "town", "precinct", "office", "district", "left_candidate", "right_candidate"]


def load(settings: Settings, inputs: Inputs) -> dict[str, StateReturns]:
    read = [
        read_returns(
            inputs, source.model_copy(update={"candidates": source.candidates or settings.candidates})
        )
        for source in settings.returns
    ]
    rows = pd.concat(
        [_two_party(returns).assign(source=at) for at, returns in enumerate(read)], ignore_index=True
    )
    _check_sources(rows)
    rows = _of_contested_years(inputs.audit, rows)
    maps = {name: _placed(inputs, name, source, read, rows) for name, source in settings.maps.items()}
    parties = settings.parties or (MAJOR_PARTIES if any(map(_gives_parties, read)) else UNNAMED)
    return {
        str(state): _state_returns(
            inputs.audit, own, {name: one for name, (where, one) in maps.items() if where == state}, parties
        )
        for state, own in rows.groupby("state")
    }


def _gives_parties(returns: Returns) -> bool:
    """A precincts table has only sides, and other returns may be paired off by their scores alone."""
    return "pairs" not in returns.layouts and {"left", "right"} <= set(returns.runners["side"])


def _two_party(returns: Returns) -> pd.DataFrame:
    """A race that is no duel of the two sides counts as unopposed: it only shows who lives where."""
    pairs = pair_off(returns, uncontested=True)
    returns.audit.record(pairs.ledger.excluded_in_brief())
    rows = pairs.table
    if rows.empty:
        raise InputError(
            f"{returns.ballots.ledger.lines[FILE].iloc[0]}: no general election has a Democrat or a "
            "Republican. Add a party column, or give the candidates' scores."
        )
    rows["town"] = returns.ballots.places.text("town").take(rows["place"].to_numpy()).to_pandas()
    rows = rows.astype(dict.fromkeys(_TEXT, "str"))
    # Some files give a statewide race by congressional district.
    rows.loc[rows.groupby("race")["district"].transform("nunique") > 1, "district"] = ""
    twice = rows.groupby(["state", *RACE])["stage"].transform("nunique") > 1
    if twice.any():
        rows.loc[twice, "office"] += " (" + rows["stage"][twice].astype("str") + ")"
    rows["office"] = rows["office"].replace("", "unnamed office")
    duel = rows["contested"] & (rows["head_to_head"] | (rows["seats"] > 1))
    duel &= ~_miscounted(returns.audit, rows, duel)
    totals = rows.groupby("race")[VOTES].transform("sum")
    cast, left_won = rows[[*VOTES, "other_votes"]].sum(axis=1), totals["left_votes"] >= totals["right_votes"]
    for side, won in zip(VOTES, (left_won, ~left_won), strict=True):
        rows[side] = rows[side].where(duel, cast * won)
    return rows[[*_TEXT, "level", "year", "place", *VOTES, *SCORES, FILE, ROW]].assign(
        contested=duel, wide="coded" in returns.layouts and rows.groupby("state")[FILE].nunique().max() == 1
    )


def _miscounted(audit: Audit, rows: pd.DataFrame, duel: "pd.Series[bool]") -> "pd.Series[bool]":
    """The races in which one side's counts were lost, or copied from the other's, in many large precincts."""
    cast = rows["left_votes"] + rows["right_votes"]
    odd = (rows["left_votes"] == rows["right_votes"]) | (rows["left_votes"] * rows["right_votes"] == 0)
    odd &= duel & (cast >= _LARGE_PRECINCT)
    faulty = (cast * odd).groupby(rows["race"]).transform("sum") > _MOST_ODD * cast.groupby(
        rows["race"]
    ).transform("sum")
    if faulty.any():
        races = examples((rows["office"][faulty] + " " + rows["district"][faulty]).str.strip(), 9)
        problem = (
            f"in {races}, many large precincts are tied or unanimous. Such races count as not contested."
        )
        audit.warn(about(rows[faulty & odd], problem))
    return faulty


def _check_sources(rows: pd.DataFrame) -> None:
    for key, unknown in (("year", 0), ("state", "")):
        if (lacking := rows[key] == unknown).any() and not lacking.all():
            if key == "state" and rows[key].nunique() == 2:
                rows[key] = rows[key].max()
            else:
                reject(
                    rows[lacking].head(1),
                    f"this file gives no {key}, as others do. Set `{key}` on its input.",
                )
    if rows["source"].max():
        own = rows.drop_duplicates(["source", "state", "year", "office", "precinct", "level"])
        if (again := own.duplicated(["state", "year", "office", "precinct", "level"])).any():
            reject(
                own[again],
                f"another input has votes for {quoted(own['office'][again].iloc[0])} in this precinct and "
                "year. Give each file once or, if it is another election, give each its `year`, `office` "
                "and `state`.",
            )
    if (races := rows.groupby(["state", *RACE]).ngroups) > MOST_RACES:
        raise InputError(
            f"The returns have {races:,} races, and the limit is {MOST_RACES:,}. Fit fewer states at a "
            "time, or choose offices with `where`."
        )


def _of_contested_years(audit: Audit, rows: pd.DataFrame) -> pd.DataFrame:
    informative = rows["contested"] & (rows["level"] == "precinct")
    if not informative.any():
        raise InputError(
            f"{rows[FILE].iloc[0]}: no race has precincts' votes for both a left and a right candidate. Give "
            "returns by precinct of a general election, with parties or `candidates`."
        )
    idle = ~informative.groupby([rows["state"], rows["year"]]).transform("any")
    if idle.any():
        years = examples(rows["state"][idle] + " " + rows["year"][idle].astype("str"), 9)
        audit.warn(f"No race is contested in the precincts of {years}, which was left out.")
        audit.record(rows[idle][[FILE, ROW, "precinct", *RACE]].assign(reason="no contested race that year"))
    return rows[~idle]


def _placed(
    inputs: Inputs, name: str, source: OfficeMap, read: list[Returns], rows: pd.DataFrame
) -> tuple[str, pd.DataFrame]:
    """The map's state, and its year, precinct, district, share and office."""
    offices, states = rows["office"].unique(), rows["state"].unique()
    if name in (WHOLE_STATE, *offices):
        raise UsageError(f"maps: {quoted(name)} is the name of a map in the returns. Choose another.")
    if source.office is not None and source.office.casefold() not in map(str.casefold, offices):
        raise UsageError(
            f"maps.{name}: the returns have no office {quoted(source.office)}. "
            f"{suggestion(source.office, offices)}"
        )
    state = states[0] if len(states) == 1 else (source.state or "").upper()
    if state not in states:
        raise UsageError(f"maps.{name}: give its `state`, one of {examples(states, 60)}.")
    own = rows[(rows["state"] == state) & (rows["level"] == "precinct")]
    sizes = own.groupby("year")["precinct"].nunique()
    year = source.year or sizes.index[sizes > 0.8 * sizes.max()].max()
    if (own := own[own["year"] == year]).empty:
        raise UsageError(f"maps.{name}: the returns have no precincts of {year}.")
    parts = []
    for at, places in own.groupby("source")["place"]:
        returns = read[int(str(at))]
        located = as_locations(returns.source) if holds_shapes(source.path) else None
        table = read_map(inputs, source, source.locations or located)
        needed = np.isin(np.arange(len(returns.ballots.places)), places)
        found = locate(inputs, source, table, returns.ballots.places, needed)
        parts.append(found.assign(precinct=returns.ballots.places.ids.to_numpy()[found["place"]]))
    found = pd.concat(parts, ignore_index=True).drop_duplicates(["precinct", "district"])
    found = with_all_shares(inputs, source, f"maps.{name}", found, "precinct")
    return state, found[["precinct", "district", "share"]].assign(year=year, office=source.office)


def _state_returns(
    audit: Audit, rows: pd.DataFrame, maps: dict[str, pd.DataFrame], parties: Parties
) -> StateReturns:
    by_race = rows.groupby(RACE)
    races = by_race[["left_candidate", "right_candidate", *SCORES]].first()
    races["left_share"] = by_race["left_votes"].sum() / by_race[VOTES].sum().sum(axis=1)
    rows = _in_precincts(audit, rows)
    units = _units(audit, rows)

    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        return (
            table
            if units is None
            else table.merge(units).drop(columns="precinct").rename(columns={"unit": "precinct"})
        )

    rows = renamed(rows)
    return StateReturns(
        votes=rows.drop(_misaligned(audit, rows))[["precinct", *RACE, *VOTES]],
        races=races.reset_index(),
        counties=rows[rows["county"] != ""].groupby("precinct")["county"].min(),
        maps={name: Map(renamed(table), table["office"].iloc[0]) for name, table in maps.items()},
        parties=parties,
    )


def _in_precincts(audit: Audit, rows: pd.DataFrame) -> pd.DataFrame:
    """Each candidate's votes that only a town or county reports are shared out as the precincts' own were.

    Early and postal voters lean one way, so without them every precinct of the place would lean the other.
    """
    whole = rows["level"] != "precinct"
    precincts, cast = rows[~whole].copy(), rows[VOTES].to_numpy().sum()
    for level, keys in {"town": ["county", "town"], "county": ["county"], "district": []}.items():
        if (larger := rows[rows["level"] == level]).empty:
            continue
        home = pd.concat([precincts, larger]).groupby([*RACE, *keys]).ngroup()
        own, extra = (part[VOTES].groupby(home).sum() for part in (precincts, larger))
        # Where the precincts hold little of the vote, they are no guide to the rest.
        extra = extra[extra.sum(axis=1) <= 9 * own.sum(axis=1).reindex(extra.index)]
        growth = (extra / own.where(own > 0)).fillna(0)
        precincts[VOTES] *= 1 + growth.reindex(home[precincts.index], fill_value=0).to_numpy()
        stranded = larger[~home[larger.index].isin(extra.index)]
        reason = f"reported only for a whole {level}"
        audit.record(
            stranded[[FILE, ROW, "precinct", *RACE]].assign(votes=stranded[VOTES].sum(axis=1), reason=reason)
        )
    label = rows[FILE].iloc[0]
    lost = 1 - precincts[VOTES].to_numpy().sum() / cast
    if (shared := rows[VOTES][whole].to_numpy().sum() / cast - lost) >= 0.001:
        audit.notes.append(
            f"{label}: {shared:.1%} of the votes are reported by town or county, and were shared among its "
            "precincts."
        )
    if lost > _FEW_UNPLACED:
        audit.doubt(
            f"{label}: {lost:.1%} of the votes are in places with no precincts. They count in each race's "
            "result, but positions, expected shares and maps leave those voters out."
        )
    return precincts


def _units(audit: Audit, rows: pd.DataFrame) -> pd.DataFrame | None:
    """year, precinct and unit, if ids change. Nothing is combined, since districts need single precincts."""
    # A wide file has all of a precinct's years in one row.
    if rows["year"].nunique() == 1 or (rows["source"].nunique() == 1 and rows["wide"].all()):
        return None
    elections = {year: places_of(own) for year, own in rows.groupby("year")}
    links = link_precincts(elections, complete=False)
    links = links.without_combining(pd.Index(links.table["unit"]))
    votes = links.table["votes"]
    if votes[links.table["method"] != "same id"].sum() > _FEW_UNPLACED * votes.sum():
        audit.notes.append(links.sentence)
    if (links.table["unit"] == links.table["precinct"]).all():
        return None
    return links.table[["precinct", "unit"]].assign(year=links.table["election"].astype(int))


def _misaligned(audit: Audit, rows: pd.DataFrame) -> list[int]:
    """The rows of the widely held contests that most others disagree with."""

    def wide() -> Iterator[tuple[tuple[int, str], pd.DataFrame]]:
        precincts = rows.groupby("year")["precinct"].nunique()
        for _, own in rows[rows["contested"]].groupby(["year", "office"]):
            year, office = own["year"].iloc[0], own["office"].iloc[0]
            if len(own) > precincts[year] / 2:
                yield (year, office), own[[FILE, ROW, "precinct", *RACE, *VOTES]]

    tables = dict(wide())
    kept = aligned(tables, audit) if tables else {}
    return [row for contest in tables.keys() - kept.keys() for row in tables[contest].index]
