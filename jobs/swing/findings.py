"""A swing fit's tables, summed up in sentences and headline numbers."""

import pandas as pd

from electorate.jobs.core.result import Result

_FEW_TO_VALIDATE = 30
_FEW_EFFECTIVE = 0.25


def with_findings(tables: dict[str, pd.DataFrame]) -> Result:
    summary = tables["summary"].to_dict("records")[0]
    metrics = tables["metrics"].set_index("learner").to_dict("index")
    ensemble, gam = metrics["ensemble"], metrics["gam"]
    informative = ensemble["auc_low"] > 0.5

    findings = [
        f"{summary['swing_voters']:,} of {summary['respondents']:,} respondents are swing voters, "
        f"for a swing rate of {summary['swing_rate']:.1%}.",
        f"On held-out respondents the ensemble's AUC is {ensemble['auc']:.3f} (90% interval "
        f"{ensemble['auc_low']:.3f} to {ensemble['auc_high']:.3f}), against the additive baseline's "
        f"{gam['auc']:.3f}. Its Brier skill is {ensemble['brier_skill']:.3f}.",
        f"Calling scores of {ensemble['threshold']:.3f} or more finds {ensemble['sensitivity']:.0%} of swing "
        f"voters, and wrongly calls {1 - ensemble['specificity']:.0%} of the others.",
    ]
    needed = tables["importance"].query("low > 0")["predictor"].head(3)
    if informative and len(needed):
        findings.append(f"The scores rely most on {', '.join(needed)}.")

    warnings = []
    if not informative:
        warnings.append("The ensemble's AUC cannot be told from chance. Do not use these scores.")
    if summary["validation_swing_voters"] < _FEW_TO_VALIDATE:
        warnings.append(
            f"Only {summary['validation_swing_voters']} swing voters are held out, so the metrics and their "
            "intervals are rough."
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
            "GAM AUC": gam["auc"],
        },
        diagnostics={
            "auc_low": ensemble["auc_low"],
            "validation_swing_voters": summary["validation_swing_voters"],
        },
        converged=informative,
        warnings=warnings,
    )
