"""Tune each learner by cross-validation, and stack the predictions that the tuning already made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

from electorate.jobs.core.context import Context
from electorate.jobs.swing.calibration import Calibration, stacking_weights
from electorate.jobs.swing.encoding import Design, Encoder, Predict
from electorate.jobs.swing.learners import Learner, learner_named
from electorate.jobs.swing.metrics import auc
from electorate.jobs.swing.sample import Sample
from electorate.jobs.swing.settings import Settings
from electorate.kernels.arrays import Floats, Integers

# Rows predicted at a time, which bounds the memory of kernel features and neighbour lists.
BLOCK = 8192
# A task takes as many fits as add up to this many answers, so that it outlasts the cost of scheduling it.
ANSWERS_PER_TASK = 1_000_000


@dataclass(frozen=True)
class _Job:
    """One fit of a learner, at each `staged` value."""

    learner: Learner
    staged: list[Any]
    outer: Any
    seed: int

    def fit(self, design: Design) -> Predict:
        return self.learner.fit(design, self.staged, self.outer, self.seed)


def _predicted(predict: Predict, encoder: Encoder, answers: Floats) -> Floats:
    """(stages, rows) raw probabilities."""
    return np.hstack([predict(encoder(answers[at : at + BLOCK])) for at in range(0, len(answers), BLOCK)])


def _refit(job: _Job, training: Sample) -> Callable[[Floats], Floats]:
    encoder = Encoder(training)
    return partial(_predicted, job.fit(encoder.design(training)), encoder)


def _predict_held_out(task: tuple[Integers, list[_Job]], training: Sample) -> list[Floats]:
    """Fit each job to all training rows but those that one fold holds out."""
    held_out, jobs = task
    rest = training.rows(np.delete(np.arange(len(training)), held_out))
    encoder = Encoder(rest)
    design, answers = encoder.design(rest), training.answers[held_out]
    return [_predicted(job.fit(design), encoder, answers) for job in jobs]


def draw_folds(training: Sample, settings: Settings, context: Context) -> list[Integers]:
    """The rows that each fold holds out, round after round."""
    splitter = RepeatedStratifiedKFold(
        n_splits=settings.folds,
        n_repeats=settings.repeats,
        random_state=int(context.random("folds").integers(2**31)),
    )
    return [held_out for _, held_out in splitter.split(training.swung, training.swung)]


@dataclass(frozen=True)
class Model:
    """A learner at its best hyperparameters, or the ensemble of them, fitted to all training rows."""

    predict: Callable[[Floats], Floats]
    calibration: Calibration

    def score(self, answers: Floats) -> Floats:
        return self.calibration.score(self.predict(answers).ravel())


def _mixed(members: list[tuple[float, Model]], answers: Floats) -> Floats:
    return np.asarray(np.sum([weight * member.score(answers) for weight, member in members], axis=0))


@dataclass(frozen=True)
class Stack:
    """Everything that is learnt from the training rows.

    Attributes:
        members: The learners that have weight, and those that were asked for alone.
        weights: Each stacked learner's weight.
        tuning: Each setting tried, with its mean AUC over the folds.
        out_of_fold: The ensemble's score of each training row, from the folds that held it out.
    """

    ensemble: Model
    members: dict[str, Model]
    weights: dict[str, float]
    tuning: pd.DataFrame
    out_of_fold: Floats


def _seed(name: str, fold: int, context: Context) -> int:
    return int(context.random(name, fold).integers(2**31))


def _cross_validate(
    learners: dict[str, Learner],
    folds: list[Integers],
    shared: Sample,
    batch: int,
    settings: Settings,
    context: Context,
) -> dict[str, list[Floats]]:
    """For each learner and fold: the (outer × staged values, held-out rows) raw probabilities."""
    fits = [(name, value) for name, learner in learners.items() for value in learner.outer(settings)]
    tasks = []
    for fold, held_out in enumerate(folds):
        seeds = {name: _seed(name, fold, context) for name in learners}
        jobs = [
            _Job(learners[name], learners[name].staged(settings), value, seeds[name]) for name, value in fits
        ]
        tasks += [(held_out, jobs[at : at + batch]) for at in range(0, len(jobs), batch)]
    outcomes = chain.from_iterable(context.tasks.map(_predict_held_out, tasks, 1, shared))
    found: dict[str, list[Floats]] = {name: [] for name in learners}
    for _, (name, learner) in product(folds, learners.items()):
        found[name].append(np.vstack([next(outcomes) for _ in learner.outer(settings)]))
    return found


def _mean_aucs(by_fold: list[Floats], folds: list[Integers], training: Sample) -> Floats:
    aucs = []
    for rows, candidates in zip(folds, by_fold, strict=True):
        swung, weight = training.swung[rows], training.weight[rows]
        aucs.append([auc(scores, swung, weight) for scores in candidates])
    return np.asarray(np.mean(aucs, axis=0))


def train(training: Sample, settings: Settings, context: Context, alone: Sequence[str] = ()) -> Stack:
    """Tune, stack, calibrate and refit. The learners in `alone` are refitted even if they get no weight."""
    shared, folds = context.tasks.share(training), draw_folds(training, settings, context)
    learners = {name: learner_named(name, settings) for name in [*settings.learners, *alone]}
    batch = 1 + ANSWERS_PER_TASK // training.answers.size
    tuning, finals, predictions = [], {}, {}
    for name, by_fold in _cross_validate(learners, folds, shared, batch, settings, context).items():
        learner, aucs = learners[name], _mean_aucs(by_fold, folds, training)
        grid, best = list(product(learner.outer(settings), learner.staged(settings))), int(aucs.argmax())
        tuning += [(name, learner.label(*values), aucs[at], at == best) for at, values in enumerate(grid)]
        outer, staged = grid[best]
        finals[name] = _Job(learner, [staged], outer, _seed(name, len(folds), context))
        predictions[name] = np.concatenate([candidates[best] for candidates in by_fold])

    rows = np.concatenate(folds)
    swung, weight = training.swung[rows], training.weight[rows]
    calibrations = {name: Calibration.fit(raw, swung, weight) for name, raw in predictions.items()}
    # Least squares would pass over a learner that ranks well but is timid, as forests are.
    scores = np.array([calibrations[name].score(predictions[name]) for name in settings.learners])
    mix = stacking_weights(scores, swung, weight)
    weights: dict[str, float] = dict(zip(settings.learners, mix.tolist(), strict=True))

    needed = [name for name in finals if weights.get(name) or name in alone]
    refits = context.tasks.map(_refit, [finals[name] for name in needed], 1, shared)
    members = {name: Model(refit, calibrations[name]) for name, refit in zip(needed, refits, strict=True)}
    weighted = [(share, members[name]) for name, share in weights.items() if share]
    ensemble = Model(partial(_mixed, weighted), Calibration.fit(mix @ scores, swung, weight))
    out_of_fold = np.bincount(rows, ensemble.calibration.score(mix @ scores)) / settings.repeats
    table = pd.DataFrame(tuning, columns=["learner", "setting", "cv_auc", "chosen"])
    return Stack(ensemble, members, weights, table, out_of_fold)
