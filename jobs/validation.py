"""Compare district estimates with outside measures, always beside the same figure for raw vote share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.problems import examples, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from electorate.jobs.intervals import TAILS

FEWEST_DISTRICTS = 4
_COLUMNS = (
    Column("district", aliases=("congdist", "cd"), blanks=True),
    Column("value", "number", blanks=True),
    Column("weight", "number", required=False, minimum=0),
)


class Measure(Source):
    """A table of district, value and optionally weight. A district's rows are averaged."""

    name: str = Field(description="What to call this measure in the results.")
    prefix: str = Field("", description='Text to remove before each district, such as "48" or "TX".')


def district_key(districts: "pd.Series[str]") -> "pd.Series[str]":
    """Districts for joining two files, where "07" and "7" are the same."""
    return districts.str.replace(r"^0+(?=\d)", "", regex=True).str.casefold()


def read_measure(inputs: Inputs, measure: Measure) -> "pd.Series[float]":
    """The measure by `district_key`."""
    rows = inputs.table(measure, _COLUMNS)
    if rows["value"].isna().all():
        reject(rows, "value is empty in every row. Check `columns`.")
    label = rows[FILE].iloc[0]
    rows = inputs.exclude(rows, rows["value"].isna() | rows["district"].isna(), "no district or no value")
    foreign = ~rows["district"].str.casefold().str.startswith(measure.prefix.casefold())
    rows = inputs.exclude(rows, foreign, f'district does not begin with "{measure.prefix}"')
    rows = rows.assign(
        district=district_key(rows["district"].str[len(measure.prefix) :]), weight=rows.get("weight", 1.0)
    ).sort_values(["district", "value", "weight"])
    sums = rows.assign(value=rows["value"] * rows["weight"]).groupby("district")[["value", "weight"]].sum()
    return (sums["value"] / sums["weight"]).dropna().rename(label)


def read_measures(inputs: Inputs, measures: Sequence[Measure]) -> dict[str, "pd.Series[float]"]:
    return {measure.name: read_measure(inputs, measure) for measure in measures}


def distinct_names(measures: list[Measure]) -> list[Measure]:
    """A validator for a settings field."""
    if len({measure.name for measure in measures}) < len(measures):
        raise ValueError("give each measure its own name")
    return measures


def correlation(first: "pd.Series[float]", second: "pd.Series[float]") -> dict[str, float]:
    """Pearson's r with Fisher's 90% interval and a two-sided p-value, and Spearman's rank correlation."""
    from scipy import stats

    if len(first) < FEWEST_DISTRICTS or first.nunique() < 2 or second.nunique() < 2:
        return dict.fromkeys(("correlation", "low", "high", "p_value", "rank_correlation"), np.nan)
    pearson = stats.pearsonr(first, second)
    low, high = pearson.confidence_interval(TAILS[1] - TAILS[0])
    return {
        "correlation": float(pearson.statistic),
        "low": float(low),
        "high": float(high),
        "p_value": float(pearson.pvalue),
        "rank_correlation": float(stats.spearmanr(first, second).statistic),
    }


def validated(
    districts: pd.DataFrame, measures: dict[str, "pd.Series[float]"]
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
        for k, pairs in joined.groupby("k"):
            both = pairs.dropna(subset="value")
            rows += [
                {"k": k, "measure": name, "estimate": estimate, "districts": len(both)}
                | correlation(both[column], both["value"])
                for estimate, column in (("model", "mean"), ("vote share", "right_share"))
            ]
    return {"validation": pd.DataFrame(rows), "validation_districts": pd.concat(points)}, warnings


def validation_findings(validation: pd.DataFrame) -> list[str]:
    """A sentence for each measure, from the `validation` rows of one K."""
    pairs = validation.dropna(subset="correlation").pivot(index="measure", columns="estimate")
    return [
        f"District positions correlate at {row['correlation', 'model']:.2f} "
        f"({row['low', 'model']:.2f} to {row['high', 'model']:.2f}) with {name}; "
        f"raw vote share does at {row.get(('correlation', 'vote share'), np.nan):.2f}."
        for name, row in pairs.iterrows()
    ]
