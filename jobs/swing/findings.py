"""A swing fit's tables, summed up in sentences and headline numbers."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import percent

_FEW_TO_VALIDATE = 30
_FEW_EFFECTIVE = 0.25


def ranked_deciles(calibration: pd.DataFrame) -> pd.DataFrame:
    """The ensemble's, highest first, with the shares of all respondents and swing voters down to each."""
    rows = calibration[calibration["learner"] == "ensemble"].sort_values("decile", ascending=False)
    swing = rows["weight"] * rows["rate"]
    return rows.assign(
        reached=rows["weight"].cumsum() / rows["weight"].sum(), found=swing.cumsum() / swing.sum()
    )


def _rate(summary: dict[Any, Any]) -> str:
    weighted = ", weighted" if round(summary["effective_respondents"]) < summary["respondents"] else ""
    return (
        f"{summary['swing_rate']:.1%} of respondents are swing voters ({summary['swing_voters']:,} of "
        f"{summary['respondents']:,}{weighted})"
    )


def _auc(metrics: dict[Any, Any], level: float) -> str:
    return (
        f"A swing voter outscores a steady one {metrics['auc']:.0%} of the time (the AUC, with a "
        f"{percent(level)} interval of {metrics['auc_low']:.0%} to {metrics['auc_high']:.0%})"
    )


def _what_the_scores_do(
    tables: dict[str, pd.DataFrame], summary: dict[Any, Any], metrics: dict[Any, Any], level: float
) -> Iterator[str]:
    ensemble, top = metrics["ensemble"], ranked_deciles(tables["calibration"]).iloc[0]
    held_out, baseline = summary["validation_swing_voters"], metrics["gam"]["auc"]
    end = f", but that rests on only {held_out} swing voters." if held_out < _FEW_TO_VALIDATE else "."
    yield (
        f"{_rate(summary)}. Among respondents held out from training, the {top['reached']:.0%} with the "
        f"highest scores include {top['found']:.0%} of the swing voters{end}"
    )
    yield f"{_auc(ensemble, level)}, against {baseline:.0%} for a model with no interactions{end}"
    yield (
        f"Flagging everyone with a score of {ensemble['threshold']:.1%} or more finds "
        f"{ensemble['sensitivity']:.0%} of swing voters, and wrongly flags {1 - ensemble['specificity']:.0%} "
        f"of steady voters{end}"
    )
    if len(needed := tables["importance"].query("low > 0")["predictor"].head(3)):
        yield f"The scores rely most on {', '.join(needed)}{end}"


def voter_file_finding(people: int, flagged: int, informative: bool) -> str:
    end = "." if informative else ", but the scores are not shown to beat chance."
    return f"Of {people:,} people scored in the voter file, {flagged:,} are flagged as likely to swing{end}"


def with_findings(tables: dict[str, pd.DataFrame], level: float) -> Result:
    summary = tables["summary"].to_dict("records")[0]
    metrics = tables["metrics"].set_index("learner").to_dict("index")
    ensemble = metrics["ensemble"]
    informative = ensemble["auc_low"] > 0.5

    if informative:
        findings, warnings = list(_what_the_scores_do(tables, summary, metrics, level)), []
    else:
        findings = [
            f"{_rate(summary)}, but the predictors are not shown to tell who they are.",
            f"{_auc(ensemble, level)}, where chance gives 50%.",
        ]
        warnings = ["The scores’ accuracy cannot be told from chance. Do not use them."]
    if summary["validation_swing_voters"] < _FEW_TO_VALIDATE:
        warnings.append(
            f"Only {summary['validation_swing_voters']} swing voters are held out from training, so the "
            "measures of accuracy and their intervals are rough."
        )
    if summary["effective_respondents"] < _FEW_EFFECTIVE * summary["respondents"]:
        warnings.append(
            f"The survey weights are so uneven that {summary['respondents']:,} respondents count as "
            f"{summary['effective_respondents']:,.0f}. Consider trimming the largest."
        )
    return Result(
        tables,
        findings=findings,
        estimates={
            "swing rate": summary["swing_rate"],
            "ensemble AUC": ensemble["auc"],
            "ensemble Brier skill": ensemble["brier_skill"],
            "GAM AUC": metrics["gam"]["auc"],
        },
        diagnostics={
            "auc_low": ensemble["auc_low"],
            "validation_swing_voters": summary["validation_swing_voters"],
        },
        converged=informative,
        warnings=warnings,
    )
