"""The `past` tables, joined into one history."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.forecast.alignment import Contest, aligned
from electorate.jobs.forecast.data import MOST_RACES, History
from electorate.jobs.forecast.incumbents import incumbent_sides
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.crosswalk import report_unmatched
from electorate.jobs.inputs.precincts import read_precincts
from electorate.jobs.inputs.problems import examples, reject, reject_all, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from electorate.jobs.validation import district_key

PAIR = ["left_position", "right_position"]
VOTES = ["left_votes", "right_votes"]
_USUALLY_SHARED = 0.95
_INCUMBENTS = (Column("year", "number"), Column("district"), Column("incumbent", blanks=True))


def one_spelling(districts: "pd.Series[str]") -> "pd.Series[str]":
    """Counties pad and capitalise a district their own way, and "07" beside "7" must not be a second seat."""
    return districts.groupby(district_key(districts), dropna=False).transform("min")


def read_history(settings: Settings, inputs: Inputs) -> History:
    tables = _read_contests(settings, inputs)
    pairs = {contest: table.groupby(PAIR).ngroups for contest, table in tables.items()}
    _check_shared_precincts(tables, pairs, inputs)
    office = settings.office or _district_office(tables, pairs)
    tables = aligned(tables, office, inputs)
    last_year = max(year for year, _ in tables)
    if last_year < settings.last_year and (settings.swing is not None or settings.polls is not None):
        raise InputError(
            f"The swing counts from {settings.last_year}, but that year's only contests look misaligned. "
            f"Correct them, or remove them from past and count the swing from {last_year}."
        )
    if (last_year, office) not in tables:
        inputs.warn(
            f"past has no contest for the office being forecast in {last_year}, so the swing starts from "
            "other candidates' votes, and every interval is wide. Add that contest, or name it with `office`."
        )

    contests = pd.DataFrame(list(tables), columns=["year", "office"])
    contests["by_district"] = [name == office or pairs[year, name] > 1 for year, name in tables]
    rows = pd.concat(
        table[["precinct", "district", *PAIR, *VOTES]].assign(contest=index)
        for index, table in enumerate(tables.values())
    )
    rows["district"] = rows["district"].where(
        contests["by_district"].to_numpy()[rows["contest"]], "statewide"
    )
    by_race = rows.groupby(["contest", "district", *PAIR])
    races = by_race[VOTES].sum().reset_index()
    if len(races) > MOST_RACES:
        raise InputError(
            f"past has {len(races):,} races, and the limit is {MOST_RACES:,}. Check that a district's rows "
            "all give the same positions, or forecast one state at a time."
        )
    races["incumbent"] = float("nan")
    if settings.past_incumbents is not None:
        races["incumbent"] = _incumbents(settings.past_incumbents, races, contests, office, inputs)

    precinct, precincts = pd.factorize(rows["precinct"], sort=True)
    votes = rows[VOTES].assign(precinct=precinct, race=by_race.ngroup().to_numpy())
    votes = votes.groupby(["precinct", "race"], as_index=False).sum()
    recency = 0.5 ** ((last_year - contests["year"]) / settings.half_life_years)
    return History(pd.Index(precincts), contests.assign(weight=recency), races, votes, office)


def _read_contests(settings: Settings, inputs: Inputs) -> dict[Contest, pd.DataFrame]:
    tables, problems = {}, []
    for source in sorted(settings.past, key=lambda source: source.contest):
        try:
            table = read_precincts(inputs, source)
        except InputError as error:
            problems.append(str(error))
            continue
        label = table[FILE].iloc[0]
        table["district"] = one_spelling(table["district"])
        unopposed = (table.groupby(["district", *PAIR])[VOTES].transform("sum") == 0).any(axis=1)
        tables[source.contest] = inputs.exclude(table, unopposed, "uncontested")
        if unopposed.all():
            problems.append(f"{label}: no race has votes for both candidates. Check the vote columns.")
    reject_all(problems)
    return tables


def _check_shared_precincts(
    tables: dict[Contest, pd.DataFrame], pairs: dict[Contest, int], inputs: Inputs
) -> None:
    """Only precincts that keep their ids tie the contests together."""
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


def _incumbents(
    source: Source, races: pd.DataFrame, contests: pd.DataFrame, office: str | None, inputs: Inputs
) -> "pd.Series[float]":
    table = inputs.table(source, _INCUMBENTS)
    stated = table.assign(side=incumbent_sides(table), district=district_key(table["district"]))
    require_unique(stated, ["year", "district"])
    own = races[["contest", "district"]].join(contests, on="contest")
    own = own[own["office"] == office].astype({"year": float}).reset_index(names="race")
    matched = stated.reset_index(names="line").merge(
        own.assign(district=district_key(own["district"])), on=["year", "district"]
    )
    if matched.empty:
        reject(table.head(1), f"no row names a past race. Its districts are {examples(own['district'])}.")
    inputs.exclude(table, ~table.index.to_series().isin(matched["line"]), "no such race")
    return matched.set_index("race")["side"].reindex(np.arange(len(races)))
