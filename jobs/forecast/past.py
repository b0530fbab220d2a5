"""The `past` tables, joined into one history."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples
from electorate.jobs.forecast.data import MOST_RACES, PAIR, VOTES, History
from electorate.jobs.forecast.incumbents import past_incumbents
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.alignment import aligned
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.crosswalk import report_unmatched
from electorate.jobs.inputs.ids import district_key
from electorate.jobs.inputs.problems import reject_all
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.linking import link_precincts
from electorate.jobs.inputs.returns.linking.tables import places_of, read_crosswalks
from electorate.jobs.inputs.returns.precincts import read_precincts
from electorate.jobs.inputs.returns.vocabulary import STATEWIDE_OFFICES, standard_office

Contest = tuple[int, str]
_USUALLY_SHARED = 0.95
BY_DISTRICT = "For results by district, give the keys year, results and leans in place of past."


def one_spelling(districts: "pd.Series[str]") -> "pd.Series[str]":
    """Counties pad and capitalise a district their own way, and "07" beside "7" must not be a second seat."""
    codes, found = pd.factorize(districts, use_na_sentinel=False)
    spellings = pd.Series(found)
    chosen = spellings.groupby(district_key(spellings), dropna=False).transform("min")
    return chosen.take(codes).set_axis(districts.index)


def read_history(
    settings: Settings, inputs: Inputs, coming: pd.DataFrame
) -> tuple[History, "pd.Series[str]"]:
    """The history on the units that its contests share, and the unit of each row of the `coming` ballot."""
    tables = _read_contests(settings, inputs)
    pairs = {contest: _races_in(table, contest[1]) for contest, table in tables.items()}
    office = settings.office or _district_office(tables, pairs)
    tables = aligned(tables, inputs.audit, renumbered=list(settings.crosswalks))
    tables, coming_units = _on_shared_units(tables, coming, settings, inputs)
    _check_shared_precincts(tables, pairs, inputs)
    last_year = max(year for year, _ in tables)
    if last_year < settings.last_year and (settings.swing is not None or settings.polls is not None):
        raise InputError(
            f"The swing counts from {settings.last_year}, but that year's only contests look misaligned. "
            f"Correct them, or remove them from past and count the swing from {last_year}."
        )
    if (last_year, office) not in tables:
        inputs.audit.doubt(
            f"past has no contest for the office being forecast in {last_year}, so the swing starts from "
            "other candidates' votes, and every interval is wide. Add that contest, or name it with `office`."
        )

    contests = pd.DataFrame(list(tables), columns=["year", "office"])
    contests["by_district"] = [name == office or pairs[year, name] > 1 for year, name in tables]
    rows = pd.concat(
        table[["precinct", "id", "district", *PAIR, *VOTES]].assign(contest=index)
        for index, table in enumerate(tables.values())
    )
    rows["district"] = rows["district"].where(
        contests["by_district"].to_numpy()[rows["contest"]], "statewide"
    )
    by_race = rows.groupby(["contest", "district", *PAIR], dropna=False)
    totals = by_race[VOTES].sum()
    races = (totals["left_votes"] / totals.sum(axis=1)).reset_index(name="left_share")
    if len(races) > MOST_RACES:
        raise InputError(
            f"past has {len(races):,} races, and the limit is {MOST_RACES:,}. Check that a district's rows "
            "all give the same positions, or forecast one state at a time."
        )
    races["incumbent"] = float("nan")
    if settings.past_incumbents is not None:
        races["incumbent"] = past_incumbents(
            inputs, settings.past_incumbents, races.join(contests, on="contest"), office
        )

    # In the order of their first ids, so that a later respelling changes no random number.
    precincts = rows.groupby("precinct")["id"].first().sort_values(kind="stable").index
    precinct = precincts.get_indexer(pd.Index(rows["precinct"]))
    votes = rows[VOTES].assign(precinct=precinct, race=by_race.ngroup().to_numpy())
    votes = votes.groupby(["precinct", "race"], as_index=False).sum()
    votes["contest"] = races["contest"].to_numpy()[votes["race"]]
    contests["weight"] = 0.5 ** ((last_year - contests["year"]) / settings.half_life_years)
    history = History(precincts.rename(None), contests, races, votes, office, settings.match_incumbents)
    return history, coming_units


def _races_in(table: pd.DataFrame, office: str) -> int:
    """A statewide race may be listed by district, which only its candidates or its office then show."""
    if table[PAIR].notna().all(axis=None):
        return table.groupby(PAIR).ngroups
    return 1 if standard_office(office) in STATEWIDE_OFFICES else table["district"].nunique()


def _read_contests(settings: Settings, inputs: Inputs) -> dict[Contest, pd.DataFrame]:
    tables, problems = {}, []
    for source in sorted(settings.past, key=lambda source: source.contest):
        try:
            table = read_precincts(inputs, source, scored=False)
        except InputError as error:
            problems.append(str(error))
            continue
        label = table[FILE].iloc[0]
        table["district"] = one_spelling(table["district"])
        unopposed = (table.groupby(["district", *PAIR], dropna=False)[VOTES].transform("sum") == 0).any(
            axis=1
        )
        tables[source.contest] = inputs.audit.exclude(table, unopposed, "uncontested")
        if table["district"].nunique() == len(table) > 2:
            problems.append(
                f"{label}: it has one row for each district, and past needs precincts. {BY_DISTRICT}"
            )
        elif unopposed.all():
            problems.append(f"{label}: no race has votes for both candidates. Check the vote columns.")
    reject_all(problems)
    return tables


def _on_shared_units(
    tables: dict[Contest, pd.DataFrame], coming: pd.DataFrame, settings: Settings, inputs: Inputs
) -> tuple[dict[Contest, pd.DataFrame], "pd.Series[str]"]:
    """The contests with units for their precincts, and the units of `coming`."""
    ballot = (settings.next_year, "next")
    # A year's widest contest comes first, and takes its crosswalk.
    order = sorted(tables, key=lambda contest: (contest[0], -len(tables[contest]), contest[1]))
    places = {contest: places_of(tables[contest]) for contest in order}
    places[ballot] = coming[["precinct", "district"]].rename(columns={"district": "district_"})
    first = {contest[0]: contest for contest in reversed(places)}
    given = read_crosswalks(inputs, settings.crosswalks)
    crosswalks = {first[year]: crosswalk for year, crosswalk in given.items() if year in first}
    links = link_precincts(places, crosswalks, complete=False)
    # The next map's districts would all get the mean of a combined unit that they divide.
    districts = coming["district"].groupby(links.units(ballot, coming["precinct"])).nunique()
    links = links.without_combining(districts.index[districts > 1])
    if links.changed:
        inputs.audit.notes.append(links.sentence)
    return (
        {
            contest: table.assign(id=table["precinct"], precinct=links.units(contest, table["precinct"]))
            for contest, table in tables.items()
        },
        links.units(ballot, coming["precinct"]),
    )


def _check_shared_precincts(
    tables: dict[Contest, pd.DataFrame], pairs: dict[Contest, int], inputs: Inputs
) -> None:
    """Only the units that they share tie the contests together."""
    parts = [table["precinct"].drop_duplicates() for table in tables.values()]
    ids = pd.concat(parts, ignore_index=True)
    owner, shared = np.repeat(range(len(parts)), [len(part) for part in parts]), ids.duplicated(keep=False)
    for index, contest in enumerate(tables if len(tables) > 1 else ()):
        own = owner == index
        # Without a statewide contest, a precinct may simply have had no other contested race.
        expected = any(pairs[other] == 1 for other in tables if other != contest)
        if not shared[own].any() or (expected and shared[own].mean() < _USUALLY_SHARED):
            label = f"past, apart from {tables[contest][FILE].iloc[0]}"
            fate = "That contest alone gives their positions."
            report_unmatched(inputs, label, ids[own], shared[own], ids[~own], fate)


def _district_office(tables: dict[Contest, pd.DataFrame], pairs: dict[Contest, int]) -> str | None:
    """The one office with several pairs of candidates or, failing that, several districts."""
    offices = {office for (_, office), count in pairs.items() if count > 1} or {
        office for (_, office), table in tables.items() if table["district"].nunique() > 1
    }
    if len(offices) > 1:
        raise InputError(
            f"past has several offices with districts: {examples(sorted(offices), 9)}. Name the one to "
            "forecast with `office`, and spell it the same way in every year."
        )
    return min(offices, default=None)
