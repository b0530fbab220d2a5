"""Compare spatial fits of one electorate across elections."""

from itertools import pairwise

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.context import Context
from electorate.jobs.result import Result
from electorate.jobs.series.prediction import predicted_districts, prediction_errors
from electorate.jobs.series.settings import Settings
from electorate.jobs.series.trends import UNCLEAR, changes
from electorate.jobs.spatial.metrics import METRIC_NAMES
from electorate.jobs.spatial.settings import headline
from electorate.jobs.validation import validated, validation_findings


def fit(measures: dict[str, "pd.Series[float]"], settings: Settings, context: Context) -> Result:
    elections = {name: context.upstream[name] for name in settings.fits}
    ks = sorted(set.intersection(*(set(result["summary"]["k"]) for result in elections.values())))
    if not ks:
        raise InputError(f"{', '.join(elections)} have no K in common. Give them the same `clusters`.")
    main = headline(ks)

    def stacked(table: str) -> pd.DataFrame:
        frames = {name: result[table].drop(columns="fit") for name, result in elections.items()}
        rows = pd.concat(frames, names=["election", None]).reset_index("election")
        return rows[rows["k"].isin(ks)]

    trend = stacked("polarization")[["election", "k", "population", "metric", "value", "low", "high", "note"]]
    predicted, warnings = _predictions(elections, ks)
    pooled = (
        stacked("districts")
        .groupby(["k", "district"], as_index=False)
        .agg(elections=("election", "size"), mean=("mean", "mean"), left_share=("left_share", "mean"))
    )
    validation, lacking = validated(pooled, measures)
    errors = prediction_errors(predicted)
    totals = errors.groupby("k")[["baseline_error", "rule_error"]].sum().reindex(ks)
    summary = totals.reset_index().assign(elections=len(elections), headline=[k == main for k in ks])
    tables = {
        "summary": summary,
        "trend": trend,
        "changes": changes(trend, settings.fits),
        "prediction": errors,
        "predicted_districts": predicted,
        "districts": pooled,
    } | validation
    return Result(
        tables,
        findings=_findings(tables, main),
        estimates={
            f"K={k} {name.replace('_', ' ')}": float(error)
            for name, column in totals.items()
            if isinstance(name, str)
            for k, error in column.dropna().items()
        },
        warnings=[*warnings, *lacking],
    )


def _predictions(elections: dict[str, Result], ks: list[int]) -> tuple[pd.DataFrame, list[str]]:
    tables, warnings = [], []
    for earlier, later in pairwise(elections):
        inputs = (
            elections[earlier]["clusters"],
            elections[earlier]["precincts"],
            elections[later]["precincts"],
        )
        for k in ks:
            districts = predicted_districts(*(table[table["k"] == k] for table in inputs))
            tables.append(
                districts.assign(k=k, earlier=earlier, later=later)[["k", "earlier", "later", *districts]]
            )
        shared, precincts = tables[-1]["precincts"].sum(), elections[later]["summary"]["precincts"].iloc[0]
        if shared < precincts / 2:
            warnings.append(
                f"Only {shared:,} of the {precincts:,} precincts of {later} are in {earlier} too, and the "
                "prediction covers those alone. Check that both use the same ids."
            )
    return pd.concat(tables, ignore_index=True), warnings


def _findings(tables: dict[str, pd.DataFrame], k: int) -> list[str]:
    clear = tables["changes"][tables["changes"]["verdict"] != UNCLEAR]
    sentences = [
        f"Among {row['population']}, {METRIC_NAMES[row['metric']].lower()} {row['verdict']} from "
        f"{row['earlier']} to {row['later']}."
        for row in clear.to_dict("records")
    ] or ["No change in polarization is shown to lie outside its intervals and to hold whatever K is."]
    totals = tables["summary"].set_index("k").loc[k]
    if totals.notna().all():
        sentences.append(
            f"Predicting the next election, the clusters' squared error is {totals['rule_error']:.3f}; "
            f'that of "same as last time" is {totals["baseline_error"]:.3f}.'
        )
    if "validation" in tables:
        sentences += validation_findings(tables["validation"][tables["validation"]["k"] == k])
    return sentences
