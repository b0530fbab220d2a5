"""Compare district estimates with outside measures, always beside the same figure for raw vote share."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field

from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.ids import district_key
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source

FEWEST_DISTRICTS = 4
_COLUMNS = (
    Column("district", aliases=("congdist", "cd"), blanks=True),
    Column("value", "number", blanks=True),
    Column("weight", "number", required=False, minimum=0, blanks=True),
)


class Measure(Source):
    """A table of district, value and optionally weight. A district's rows are averaged."""

    name: str = Field(description="What to call this measure in the results.")
    prefix: str = Field("", description='Text to remove before each district, such as "48" or "TX".')


def _distinct_names(measures: list[Measure]) -> list[Measure]:
    if len({measure.name for measure in measures}) < len(measures):
        raise ValueError("give each measure its own name")
    return measures


Measures = Annotated[list[Measure], AfterValidator(_distinct_names)]


def _read_measure(inputs: Inputs, measure: Measure) -> "pd.Series[float]":
    """The measure by `district_key`."""
    rows = inputs.table(measure, _COLUMNS)
    blank = rows.filter(["district", "value", "weight"]).isna().any(axis=1)
    if blank.all():
        reject(rows, "every row has an empty district, value or weight. Check `columns`.")
    label = rows[FILE].iloc[0]
    rows = inputs.audit.exclude(rows, blank, "no district, value or weight")
    rows = _with_keys(inputs.audit, rows, measure.prefix)
    rows = rows.assign(weight=rows.get("weight", 1.0)).sort_values(["district", "value", "weight"])
    if not rows["weight"].any():
        reject(rows, "weight is 0 in every row. Check `columns`.")
    sums = rows.assign(value=rows["value"] * rows["weight"]).groupby("district")[["value", "weight"]].sum()
    return (sums["value"] / sums["weight"]).dropna().rename(label)


def _with_keys(audit: Audit, rows: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """The rows whose district begins with `prefix`, with the `district_key` of the rest in its place."""
    foreign = ~rows["district"].str.casefold().str.startswith(prefix.casefold())
    if foreign.all():
        reject(rows, f"none of the districts {examples(rows['district'])} begins with {quoted(prefix)}.")
    rows = audit.exclude(rows, foreign, f'district does not begin with "{prefix}"')
    keys = district_key(rows["district"].str[len(prefix) :])
    # In codes that have lost their leading zero, Arizona's 401 and Oklahoma's 4001 both begin with 4.
    if prefix.isdigit() and (merged := rows["district"].groupby(keys).transform("nunique") > 1).any():
        alike = rows[keys == keys[merged].iloc[0]]
        reject(
            alike,
            f"without the prefix {quoted(prefix)}, {examples(alike['district'])} are the same district. "
            "Choose one state's rows with `where`.",
        )
    return rows.assign(district=keys)


def read_measures(inputs: Inputs, measures: Sequence[Measure]) -> dict[str, "pd.Series[float]"]:
    return {measure.name: _read_measure(inputs, measure) for measure in measures}


def _varies(values: "pd.Series[float]") -> bool:
    """Averages of equal numbers differ in their last digits, and that noise must not be correlated."""
    return bool(values.max() - values.min() > 1e-9 * values.abs().max())


def correlation(first: "pd.Series[float]", second: "pd.Series[float]", level: float) -> dict[str, float]:
    """Pearson's r with Fisher's interval and a two-sided p-value, and Spearman's rank correlation."""
    from scipy import stats

    if len(first) < FEWEST_DISTRICTS or not (_varies(first) and _varies(second)):
        return dict.fromkeys(("correlation", "low", "high", "p_value", "rank_correlation"), np.nan)
    pearson = stats.pearsonr(first, second)
    low, high = pearson.confidence_interval(level)
    return {
        "correlation": float(pearson.statistic),
        "low": float(low),
        "high": float(high),
        "p_value": float(pearson.pvalue),
        "rank_correlation": float(stats.spearmanr(first, second).statistic),
    }


def validated(
    districts: pd.DataFrame, measures: dict[str, "pd.Series[float]"], level: float
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The validation tables and their warnings, for `districts` with k, district, mean and left_share."""
    if not measures:
        return {}, []
    ours = districts[["k", "district", "mean"]].assign(right_share=1 - districts["left_share"])
    rows: list[dict[str, Any]] = []
    points, warnings = [], []
    for name, values in measures.items():
        joined = ours.assign(measure=name, value=district_key(ours["district"]).map(values).astype(float))
        if len(lacking := joined["district"][joined["value"].isna()].unique()):
            warnings.append(
                f'{values.name}: the measure "{name}" lacks {len(lacking)} of {ours["district"].nunique()} '
                f"districts ({examples(lacking)}), which its correlations leave out. "
                f"Its own districts are {examples(values.index)}."
            )
        points.append(joined.dropna(subset="value"))
        warnings += _obstacles(name, points[-1])
        for k, pairs in joined.groupby("k"):
            both = pairs.dropna(subset="value")
            rows += [
                {"k": k, "measure": name, "estimate": estimate, "districts": len(both)}
                | correlation(both[column], both["value"], level)
                for estimate, column in (("model", "mean"), ("vote share", "right_share"))
            ]
    return {"validation": pd.DataFrame(rows), "validation_districts": pd.concat(points)}, warnings


def _obstacles(name: str, points: pd.DataFrame) -> list[str]:
    """Why a measure lacks a correlation with the model's district means, if it does."""
    flat = [str(k) for k, pairs in points.groupby("k") if not _varies(pairs["mean"])]
    if points["district"].nunique() < FEWEST_DISTRICTS:
        reason = f"it shares fewer than {FEWEST_DISTRICTS} districts with the fit"
    elif not _varies(points["value"]):
        reason = "it is the same in every district"
    elif flat:
        reason = f"with `clusters` at {', '.join(flat)}, the model puts every district in the same place"
    else:
        return []
    return [f'There is no correlation to give for the measure "{name}": {reason}.']
