"""Tune each learner by cross-validation, and stack the predictions that the tuning already made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product, starmap
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.model_selection import RepeatedStratifiedKFold

from electorate.cluster.sidecars import holds_gil
from electorate.jobs.core.context import Context
from electorate.jobs.swing.calibration import Calibration, stacking_weights
from electorate.jobs.swing.encoding import encode
from electorate.jobs.swing.learners import Learner, learner_named
from electorate.jobs.swing.metrics import auc
from electorate.jobs.swing.sample import Sample
from electorate.jobs.swing.settings import Settings
from electorate.kernels.arrays import Floats, Integers

# Rows predicted at a time, which bounds the memory of kernel features and neighbour lists.
BLOCK = 8192
# With fewer training rows, starting side processes takes longer than they save.
SIDE_PROCESS_ROWS = 2000


@dataclass(frozen=True)
class _Job:
    """One fit of a learner, at each `staged` value, to all training rows but those `held_out`."""

    learner: Learner
    staged: list[Any]
    outer: Any
    seed: int
    held_out: Integers


def _fit(job: _Job, training: Sample) -> Callable[[Floats], Floats]:
    """A function from answers to (stages, rows) raw probabilities."""
    encoder, design = encode(training.rows(np.delete(np.arange(len(training)), job.held_out)))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        predict = job.learner.fit(design, job.staged, job.outer, job.seed)
    return lambda answers: np.hstack(
        [predict(encoder(answers[at : at + BLOCK])) for at in range(0, len(answers), BLOCK)]
    )


def _predict_held_out(job: _Job, training: Sample) -> Floats:
    return _fit(job, training)(training.answers[job.held_out])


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


def _start_tuning(
    name: str, folds: list[Integers], training: Sample, shared: Sample, settings: Settings, context: Context
) -> Callable[[], tuple[pd.DataFrame, _Job, Floats]]:
    """Begin a learner's cross-validation. `shared` is the cluster's handle of `training`.

    The call that it returns waits for the tuning table, the final fit's job, and the out-of-fold
    predictions at the best hyperparameters.
    """
    learner = learner_named(name, settings)
    staged, outer = learner.staged(settings), learner.outer(settings)
    *seeds, final_seed = (int(context.random(name, fold).integers(2**31)) for fold in range(len(folds) + 1))
    jobs = [_Job(learner, staged, value, *fold) for value in outer for fold in zip(seeds, folds, strict=True)]
    predict = holds_gil(_predict_held_out) if len(training) >= SIDE_PROCESS_ROWS else _predict_held_out
    wait = context.tasks.start(predict, jobs, 1, shared)

    def tuned() -> tuple[pd.DataFrame, _Job, Floats]:
        predictions, grid = wait(), list(product(outer, staged))
        by_fold = [np.vstack(predictions[fold :: len(folds)]) for fold in range(len(folds))]
        fold_aucs = [
            [auc(scores, training.swung[rows], training.weight[rows]) for scores in candidates]
            for rows, candidates in zip(folds, by_fold, strict=True)
        ]
        aucs = np.mean(fold_aucs, axis=0)
        best = int(np.argmax(aucs))
        labels, chosen = list(starmap(learner.label, grid)), np.arange(len(grid)) == best
        table = pd.DataFrame({"learner": name, "setting": labels, "cv_auc": aucs, "chosen": chosen})
        best_outer, best_staged = grid[best]
        final = _Job(learner, [best_staged], best_outer, final_seed, np.zeros(0, dtype=int))
        return table, final, np.concatenate([candidates[best] for candidates in by_fold])

    return tuned


def train(training: Sample, settings: Settings, context: Context, alone: Sequence[str] = ()) -> Stack:
    """Tune, stack, calibrate and refit. The learners in `alone` are refitted even if they get no weight."""
    shared, folds = context.tasks.share(training), draw_folds(training, settings, context)
    names = dict.fromkeys([*settings.learners, *alone])
    pending = {name: _start_tuning(name, folds, training, shared, settings, context) for name in names}
    tables, finals, predictions = {}, {}, {}
    for name, tuned in pending.items():
        tables[name], finals[name], predictions[name] = tuned()

    rows = np.concatenate(folds)
    swung, weight = training.swung[rows], training.weight[rows]
    calibrations = {name: Calibration.fit(raw, swung, weight) for name, raw in predictions.items()}
    # Least squares would pass over a learner that ranks well but is timid, as forests are.
    scores = np.array([calibrations[name].score(predictions[name]) for name in settings.learners])
    mix = stacking_weights(scores, swung, weight)
    weights: dict[str, float] = dict(zip(settings.learners, mix.tolist(), strict=True))

    needed = [name for name in finals if weights.get(name) or name in alone]
    refits = context.tasks.map(_fit, [finals[name] for name in needed], 1, shared)
    members = {name: Model(refit, calibrations[name]) for name, refit in zip(needed, refits, strict=True)}
    weighted = [(share, members[name]) for name, share in weights.items() if share]
    ensemble = Model(partial(_mixed, weighted), Calibration.fit(mix @ scores, swung, weight))
    out_of_fold = np.bincount(rows, ensemble.calibration.score(mix @ scores)) / settings.repeats
    return Stack(ensemble, members, weights, pd.concat(tables.values()), out_of_fold)
