"""Split the survey, train the ensemble, and evaluate and explain it on the held-out rows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.cluster.store.tables import LongTable
from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.swing.ensemble import Model, Stack, train
from electorate.jobs.swing.explain import importance, interactions
from electorate.jobs.swing.findings import voter_file_finding, with_findings
from electorate.jobs.swing.load import Survey
from electorate.jobs.swing.outcome import FULL, TEMPORARY
from electorate.jobs.swing.sample import Sample, draw_training
from electorate.jobs.swing.settings import Settings
from electorate.jobs.swing.validation import Evaluation, Validation, evaluate, rates_by_decile, roc_table
from electorate.jobs.swing.voters import answer_columns
from electorate.kernels.arrays import Floats

VOTER_CHUNK = 10_000
_INTERACTION_CANDIDATES = 12


def _score_chunk(answers: Floats, ensemble: Model) -> Floats:
    return ensemble.score(answers)


def _voter_scores(
    voters: LongTable, predictors: int, ensemble: Model, threshold: float, context: Context
) -> tuple[LongTable, int]:
    """The table, and how many of its scores reach the threshold."""
    columns, called = answer_columns(predictors), 0

    def scored(wave: pd.DataFrame) -> pd.DataFrame:
        nonlocal called
        answers = np.ascontiguousarray(wave[columns])
        chunks = [answers[at : at + VOTER_CHUNK] for at in range(0, len(wave), VOTER_CHUNK)]
        scores = np.concatenate(context.tasks.map(_score_chunk, chunks, 1, ensemble))
        called += int((scores >= threshold).sum())
        return wave.drop(columns=columns).assign(score=scores, called=scores >= threshold)

    table = voters.changed(scored, fit=context.name)
    return table, called


def _scores(survey: Survey, training: NDArray[np.bool_], stack: Stack, evaluated: Evaluation) -> pd.DataFrame:
    scores = np.empty(len(training))
    scores[training], scores[~training] = stack.out_of_fold, evaluated.scores
    return survey.people.assign(
        sample=np.where(training, "training", "validation"),
        # Rescaled, since no cell of the survey is stored.
        weight=survey.sample.weight / survey.sample.weight.mean(),
        outcome=survey.sample.swung.astype(int),
        score=scores,
        called=scores >= evaluated.threshold,
    ).sort_values([FILE, ROW])


def _summary(
    survey: Survey, held_out: Sample, evaluated: dict[str, Evaluation], settings: Settings
) -> pd.DataFrame:
    kinds, weight = survey.people["behaviour"], survey.sample.weight
    counts = {
        "respondents": len(kinds),
        "effective_respondents": weight.sum() ** 2 / (weight @ weight),
        "swing_voters": int(survey.sample.swung.sum()),
        "swing_rate": survey.sample.swing_rate,
        "validation_respondents": len(held_out),
        "validation_swing_voters": int(held_out.swung.sum()),
    }
    if settings.votes:
        counts |= {"full_defectors": (kinds == FULL).sum(), "temporary_defectors": (kinds == TEMPORARY).sum()}
    gain = evaluated["ensemble"].auc_above(evaluated["gam"], "auc_above_gam", settings.level)
    return pd.DataFrame([counts | gain])


def _predictors(survey: Survey) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "predictor": [predictor.name for predictor in survey.predictors],
            "kind": np.where(survey.sample.categorical, "category", "number"),
            "distinct": pd.DataFrame(survey.sample.answers).nunique(),
            "missing_share": np.isnan(survey.sample.answers).mean(axis=0),
        }
    )


def _by_decile(
    key: str, pairs: dict[str, tuple[Floats, Floats]], weight: Floats, level: float
) -> pd.DataFrame:
    """One table of the rates of each named pair of scores and indicator."""
    tables = {name: rates_by_decile(*pair, weight, level) for name, pair in pairs.items()}
    return pd.concat(tables, names=[key]).reset_index(key)


def _ablation(
    training: Sample, validation: Validation, intact: Evaluation, settings: Settings, context: Context
) -> pd.DataFrame:
    rows = []
    for name, kept in settings.ablations().items():
        refit = train(training.predictors(kept), settings, context).ensemble
        evaluated = context.tasks.run(evaluate, refit, validation, kept)
        change = evaluated.auc_above(intact, "auc_change", settings.level)
        rows.append({"subset": name, "predictors": len(kept), **evaluated.metrics(settings.level), **change})
    return pd.DataFrame(rows)


def fit(survey: Survey, settings: Settings, context: Context) -> Result:
    in_training = draw_training(survey.sample.swung, settings.training_share, context.random("split"))
    training, held_out = survey.sample.rows(in_training), survey.sample.rows(~in_training)
    with context.stage("train"):
        stack = train(training, settings, context, alone=[*settings.learners, "gam"])

    with context.stage("validate"):
        validation = context.tasks.share(Validation.draw(held_out, settings.bootstrap, context))
        models = {"ensemble": stack.ensemble, **stack.members}
        evaluated = dict(
            zip(models, context.tasks.map(evaluate, models.values(), 1, validation), strict=True)
        )
    intact = evaluated["ensemble"]
    outcomes = {name: (model.scores, held_out.swung) for name, model in evaluated.items()}
    indicators = {name: (intact.scores, values[~in_training]) for name, values in survey.indicators.items()}
    chosen = stack.tuning[stack.tuning["chosen"]].drop(columns="chosen")
    tables = {
        "summary": _summary(survey, held_out, evaluated, settings),
        "metrics": pd.DataFrame(
            [{"learner": name, **model.metrics(settings.level)} for name, model in evaluated.items()]
        ),
        "weights": pd.DataFrame(stack.weights.items(), columns=["learner", "weight"]).merge(chosen),
        "tuning": stack.tuning,
        "scores": _scores(survey, in_training, stack, intact),
        "predictors": _predictors(survey),
        "roc": roc_table(evaluated, held_out),
        "calibration": _by_decile("learner", outcomes, held_out.weight, settings.level),
    }
    if indicators:
        tables["indicators"] = _by_decile("indicator", indicators, held_out.weight, settings.level)

    ensemble = context.tasks.share(stack.ensemble)
    with context.stage("explain"):
        named = {name: settings.positions([name]) for name in [*settings.predictors, *settings.groups]}
        losses = importance(
            named, ensemble, validation, intact, settings.permutations, settings.level, context
        )
        is_group = losses.index.isin(settings.groups)
        tables["importance"] = losses[~is_group].reset_index(names="predictor")
        if settings.groups:
            tables["group_importance"] = losses[is_group].reset_index(names="group")
        leading = {name: named[name][0] for name in losses.index[~is_group][:_INTERACTION_CANDIDATES]}
        tables["interactions"] = interactions(
            leading, ensemble, held_out.answers, intact.scores, held_out.weight, context
        )

    if settings.ablations():
        with context.stage("ablate"):
            tables["ablation"] = _ablation(training, validation, intact, settings, context)
    result = with_findings(tables, settings.level)
    if survey.voters:
        with context.stage("score"):
            scores, called = _voter_scores(
                survey.voters, len(survey.predictors), ensemble, intact.threshold, context
            )
        finding = voter_file_finding(len(scores), called, result.converged)
        result.long_tables, result.findings = {"voter_scores": scores}, [*result.findings, finding]
    return result
