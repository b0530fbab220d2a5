"""The report section of a blocs fit."""

import pandas as pd

from electorate.jobs.blocs import charts
from electorate.jobs.blocs.findings import MODEL_NAMES, extremes
from electorate.jobs.core.result import Result
from electorate.jobs.report.blocks import Block, Paragraph, Table

EXTREMES = 6


def _moves(result: Result) -> Table:
    changes = result["changes"].assign(firm=lambda rows: rows["firmness"] >= 0.9)
    moves = changes.groupby(["first_bloc", "last_bloc"])["firm"].agg(["size", "sum"]).nlargest(10, "size")
    rows = moves.reset_index().set_axis(["From", "To", "Precincts", "Firm"], axis=1)
    if changes["firmness"].isna().all():
        return Table("Precincts that changed bloc", rows.drop(columns="Firm"))
    return Table(
        "Precincts that changed bloc", rows, "A firm move recurs in 90% of refits on resampled races."
    )


def _extreme_candidates(result: Result, dimension: int, share: float) -> Table:
    negative, positive = extremes(result.tables, dimension, EXTREMES)
    ends = pd.concat([negative, positive[::-1]])
    rows = {
        "Candidate": ends["candidate"],
        "Party": ends["party"],
        "Race": (ends["office"] + ", district " + ends["district"]).where(
            ends["district"] != "", ends["office"]
        ),
        "Election": ends["year"].astype(str) + " " + ends["election"],
        "Score": ends[f"score_{dimension}"],
    }
    return Table(
        f"The extremes of dimension {dimension}",
        pd.DataFrame({header: column for header, column in rows.items() if (column != "").any()}),
        f"This dimension holds {share:.0%} of the variance of the scores. A candidate beats their own "
        "average in precincts whose score has the same sign as theirs.",
        {"Score": "+z.2f"},
    )


def _validation(validation: pd.DataFrame) -> Table:
    by_method = validation.pivot(index="dimensions", columns="method", values="deviance")
    names = {
        method: name[0].upper() + name[1:] for method, name in MODEL_NAMES.items() if method in by_method
    }
    return Table(
        "Deviance on held-out votes",
        by_method[list(names)]
        .rename(columns=names)
        .rename_axis(index="Dimensions", columns=None)
        .reset_index(),
        f"Lower is better. Each model was fitted without these {validation['cells'].iloc[0]:,} vote counts.",
        dict.fromkeys(names.values(), ",.0f"),
    )


def section(result: Result) -> list[Block]:
    summary = result["summary"].iloc[0]
    blocks: list[Block] = [
        Paragraph(
            f"The {MODEL_NAMES[summary['method']]} model scores {summary['precincts']:,} precincts by their "
            f"votes for {summary['candidates']:,} candidates, and those that vote alike form a bloc. It sees "
            "no map and no demographics: any names come from the plan."
        )
    ]
    maps = charts.maps(result) if "shapes" in result.tables else []
    blocks += [*maps[:1], charts.turnout(result), charts.scatter(result)]
    if len(result["changes"]):
        blocks.append(_moves(result))
    for dimension, share in zip(
        result["dimensions"]["dimension"], result["dimensions"]["share"], strict=True
    ):
        blocks += [*maps[dimension : dimension + 1], _extreme_candidates(result, dimension, share)]
    if "validation" in result.tables:
        blocks.append(_validation(result["validation"]))
    return blocks
