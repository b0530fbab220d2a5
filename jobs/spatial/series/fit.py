"""Compare spatial fits of one electorate across elections."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import UNNAMED, capitalized, counted, percent
from electorate.jobs.inputs.ids import district_key
from electorate.jobs.inputs.returns.linking import Links, link_precincts
from electorate.jobs.inputs.returns.linking.tables import places_of
from electorate.jobs.spatial.findings import (
    METRIC_NAMES,
    Tables,
    at_k,
    led_by_office,
    scale_is_identified,
    validation_findings,
    wild_districts,
)
from electorate.jobs.spatial.polarization import with_intervals
from electorate.jobs.spatial.series.load import SeriesData
from electorate.jobs.spatial.series.prediction import (
    predicted_districts,
    prediction_errors,
    root_mean_square,
    total_errors,
)
from electorate.jobs.spatial.series.settings import Settings
from electorate.jobs.spatial.settings import fewest_resamples, headline
from electorate.jobs.spatial.validation import validated

ROSE, FELL, UNCLEAR = "rose", "fell", "unclear"
_NO_INTERVALS = "there are no intervals"
_ONE_K = "only one number of clusters was fitted, and the change may depend on it"
# More of the precincts than this change district only when the map is redrawn.
_REDRAWN_SHARE = 0.1

PairLinks = dict[tuple[str, str], Links]


def _verdict(before: pd.DataFrame, after: pd.DataFrame, population: str) -> tuple[str, str]:
    """Both tables have value, low and high for the same values of K."""
    if before["low"].hasnans or after["low"].hasnans:
        return UNCLEAR, _NO_INTERVALS
    direction = np.sign(after["value"] - before["value"])
    if direction.min() < 0 < direction.max():
        return UNCLEAR, "the direction depends on the number of clusters"
    rose, fell = after["low"] > before["high"], after["high"] < before["low"]
    if not (rose.all() or fell.all()):
        return UNCLEAR, "the intervals overlap"
    if population == "voters" and len(before) == 1:
        return UNCLEAR, _ONE_K
    return ROSE if rose.all() else FELL, "the intervals are apart, whatever the number of clusters"


def changes(trend: pd.DataFrame, elections: list[str], wild: Collection[str] = ()) -> pd.DataFrame:
    """A verdict on each figure from one election to the next, and from the first to the last.

    Args:
        wild: The elections in which a candidate has a wild score.
    """
    spans = dict.fromkeys([*pairwise(elections), (elections[0], elections[-1])])
    rows = []
    for (population, metric), figure in trend.groupby(["population", "metric"], sort=False):
        by_election = {name: rows.set_index("k") for name, rows in figure.groupby("election")}
        for earlier, later in spans:
            if earlier in by_election and later in by_election:
                verdict = _verdict(by_election[earlier], by_election[later], str(population))
                if population == "candidates" and verdict[0] != UNCLEAR and {earlier, later} & {*wild}:
                    verdict = UNCLEAR, "a candidate's outlying score could explain it"
                rows.append((population, metric, earlier, later, *verdict))
    return pd.DataFrame(rows, columns=["population", "metric", "earlier", "later", "verdict", "reason"])


def _at_level(name: str, result: Result, level: float) -> Result:
    """The fit, with its polarization's intervals at the series' level."""
    if result.level == level:
        return result
    resamples, fewest = result.tables.get("polarization_resamples"), fewest_resamples(level)
    if resamples is None or resamples["resample"].max() < fewest:
        raise InputError(
            f'"{name}" has too few stored resamples for {percent(level)} intervals. Fit it again with a '
            f"`bootstrap` of at least {fewest}."
        )
    polarization = with_intervals(result["polarization"], resamples, level)
    return replace(result, tables={**result.tables, "polarization": polarization}, level=level)


def fit(data: SeriesData, settings: Settings, context: Context) -> Result:
    elections = {name: _at_level(name, context.upstream[name], settings.level) for name in settings.fits}
    ks = sorted(set.intersection(*(set(result["summary"]["k"]) for result in elections.values())))
    if not ks:
        raise InputError(
            f"{', '.join(elections)} have no number of clusters in common. Give them the same `clusters`."
        )
    main = headline(ks)

    def stacked(table: str) -> pd.DataFrame:
        frames = {name: result[table].drop(columns="fit") for name, result in elections.items()}
        rows = pd.concat(frames, names=["election", None]).reset_index("election")
        return rows[rows["k"].isin(ks)]

    trend = stacked("polarization")[["election", "k", "population", "metric", "value", "low", "high", "note"]]
    places = {name: places_of(at_k(result.tables, main)["precincts"]) for name, result in elections.items()}
    links = {
        pair: link_precincts({name: places[name] for name in pair}, data.crosswalks, complete=False)
        for pair in pairwise(elections)
    }
    predicted, warnings = _predictions(elections, links, ks)
    districts, on_last_map = stacked("districts"), _on_last_map(elections, links, main)
    remarks = []
    if earlier := [name for name in elections if name not in on_last_map]:
        redrawn = f"The map was redrawn between {earlier[-1]} and {on_last_map[0]}."
        if data.measures:
            raise InputError(
                f"{redrawn} A measure cannot describe the districts of both. Move `validation` to the "
                "spatial fits, or give `fits` of one map."
            )
        remarks.append(f"{redrawn} Districts are averaged only over the elections since.")
    pooled = _pooled(districts[districts["election"].isin(on_last_map)])
    validation, lacking = validated(pooled, data.measures, settings.level)
    summary = pd.DataFrame(
        {"k": k} | total_errors(context, predicted[predicted["k"] == k], settings.level) for k in ks
    ).assign(elections=len(elections), headline=[k == main for k in ks], **_shared_names(elections))
    tables = {
        "summary": summary,
        "trend": trend,
        "changes": changes(
            trend,
            settings.fits,
            [name for name, one in elections.items() if wild_districts(one["precincts"])],
        ),
        "prediction": prediction_errors(predicted),
        "predicted_districts": predicted,
        "districts": pooled,
    } | validation
    return Result(
        tables,
        findings=[
            *_findings(tables, main),
            *(f"{' and '.join(pair)}: {found.sentence}" for pair, found in links.items() if found.changed),
        ],
        estimates={
            f"K={k} {method} error": float(error)
            for method in ("baseline", "rule")
            for k, error in summary.set_index("k")[f"{method}_error"].dropna().items()
        },
        converged=all(result.converged for result in elections.values()),
        warnings=warnings,
        remarks=[*remarks, *lacking],
    )


def _shared_names(elections: dict[str, Result]) -> dict[str, str]:
    """The parties and the office, where all the fits agree on them."""
    names = {}
    for column, unnamed in (UNNAMED.columns | {"office": ""}).items():
        given = {result["summary"].iloc[0].get(column, unnamed) for result in elections.values()}
        names[column] = given.pop() if len(given) == 1 else unnamed
    return names


def _pooled(districts: pd.DataFrame) -> pd.DataFrame:
    """Each district's average over the elections, under its first spelling."""
    spelling = (
        districts["district"].groupby(district_key(districts["district"]).to_numpy()).transform("first")
    )
    return (
        districts.assign(district=spelling.to_numpy())
        .groupby(["k", "district"], as_index=False)
        .agg(elections=("election", "size"), mean=("mean", "mean"), left_share=("left_share", "mean"))
    )


def _with_units(elections: dict[str, Result], links: Links, name: str, k: int) -> pd.DataFrame:
    precincts = at_k(elections[name].tables, k)["precincts"]
    return precincts.assign(unit=links.units(name, precincts["precinct"]))


def _on_last_map(elections: dict[str, Result], links: PairLinks, k: int) -> list[str]:
    """The elections since districts' names last came to mean other places."""
    names = list(elections)
    for pair, found in reversed(links.items()):
        before, after = (
            table[["unit"]].assign(district=district_key(table["district"])).drop_duplicates()
            for table in (_with_units(elections, found, name, k) for name in pair)
        )
        # Districts that are named after their candidates get new names each year, and are never averaged.
        both = before[before["district"].isin(after["district"])].merge(after, on="unit")
        stayed = (both["district_x"] == both["district_y"]).groupby(both["unit"]).any()
        if 1 - stayed.mean() > _REDRAWN_SHARE:
            return names[names.index(pair[1]) :]
    return names


def _predictions(
    elections: dict[str, Result], links: PairLinks, ks: list[int]
) -> tuple[pd.DataFrame, list[str]]:
    tables, warnings = [], []
    for (earlier, later), found in links.items():
        for k in ks:
            before, after = (_with_units(elections, found, name, k) for name in (earlier, later))
            districts = predicted_districts(at_k(elections[earlier].tables, k)["clusters"], before, after)
            tables.append(
                districts.assign(k=k, earlier=earlier, later=later)[["k", "earlier", "later", *districts]]
            )
        shared, precincts = tables[-1]["precincts"].sum(), elections[later]["summary"]["precincts"].iloc[0]
        if shared < precincts / 2:
            warnings.append(
                f"Only {shared:,} of the {precincts:,} precincts of {later} are in {earlier} too, and the "
                "prediction covers those alone. If the precincts were redrawn, give `crosswalks`."
            )
    return pd.concat(tables, ignore_index=True), warnings


def _findings(tables: dict[str, pd.DataFrame], k: int) -> list[str]:
    at_main = at_k(tables, k)
    first, *others = _change_findings(tables["changes"], at_main["trend"])
    return [
        led_by_office(at_main, first),
        *map(capitalized, others),
        *_prediction_findings(at_main),
        *validation_findings(at_main, scale_is_identified(at_main["trend"])),
    ]


def _change_findings(changes: pd.DataFrame, trend: pd.DataFrame) -> list[str]:
    elections = list(trend["election"].unique())
    loose = [name for name in elections if not scale_is_identified(trend[trend["election"] == name])]
    sentences = []
    for row in changes[changes["verdict"] != UNCLEAR].to_dict("records"):
        doubted = row["population"] == "voters" and {row["earlier"], row["later"]} & {*loose}
        caveat = ", though their positions are unreliable" if doubted else ""
        sentences.append(
            f"among {row['population']}, the {METRIC_NAMES[row['metric']].lower()} {row['verdict']} from "
            f"{row['earlier']} to {row['later']}{caveat}."
        )
    if sentences:
        return sentences
    span, reasons = f"from {elections[0]} to {elections[-1]}", set(changes["reason"])
    if reasons == {_NO_INTERVALS}:
        return [f"without intervals, these fits cannot show whether polarization changed {span}."]
    caveats = []
    if loose:
        caveats.append(
            f" A real one could be missed, since voters' positions are unreliable in {len(loose)} of the "
            f"{len(elections)} elections."
        )
    if _ONE_K in reasons:
        caveats.append(" Voters seem to have moved: to confirm it, fit several numbers of `clusters`.")
    return [f"there is no clear change in polarization {span}.{''.join(caveats)}"]


def _prediction_findings(tables: Tables) -> list[str]:
    [totals] = tables["summary"].to_dict("records")
    if pd.isna(totals["difference"]):
        return []
    races = len(tables["predicted_districts"])
    rule, baseline = (root_mean_square(totals[f"{method}_error"], races) for method in ("rule", "baseline"))
    if pd.isna(totals["low"]):
        verdict = "There are too few districts to say which is better"
    elif totals["low"] > 0 or totals["high"] < 0:
        verdict = f"The model is clearly {'worse' if totals['low'] > 0 else 'better'}"
    else:
        verdict = "Neither is clearly better"
    return [
        f"Predicting {counted(races, 'race')} from the election before, in the precincts contested both "
        f"times, the model with {counted(totals['k'], 'cluster')} typically misses the vote by {rule:.1f} "
        f'points, and "same as last time" by {baseline:.1f}. {verdict}.'
    ]
