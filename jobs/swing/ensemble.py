"""Tune each learner by cross-validation, and stack the predictions that the tuning already made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.model_selection import RepeatedStratifiedKFold

from electorate.cluster.sidecars import holds_gil
from electorate.jobs.core.context import Context, random_stream
from electorate.jobs.swing.calibration import Calibration, stacking_weights
from electorate.jobs.swing.encoding import Encoder, encode
from electorate.jobs.swing.learners import Predict, learner_named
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
    """One fit of a learner's path, to all training rows but those `held_out`."""

    learner: str
    shape: Any
    stops: list[Any]
    fold: int
    held_out: Integers


@dataclass(frozen=True)
class Fitted:
    encoder: Encoder
    path: Predict

    def predict(self, answers: Floats) -> Floats:
        """(stops, rows) raw probabilities."""
        starts = range(0, len(answers), BLOCK)
        return np.hstack([self.path(self.encoder(answers[at : at + BLOCK])) for at in starts])


def _fit(job: _Job, training: Sample, settings: Settings, seed: int) -> Fitted:
    encoder, design = encode(training.rows(np.delete(np.arange(len(training)), job.held_out)))
    own_seed = int(random_stream(seed, job.learner, job.fold).integers(2**31))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return Fitted(
            encoder, learner_named(job.learner, settings).fit(design, job.stops, job.shape, own_seed)
        )


def _predict_held_out(job: _Job, training: Sample, settings: Settings, seed: int) -> Floats:
    return _fit(job, training, settings, seed).predict(training.answers[job.held_out])


def draw_folds(training: Sample, settings: Settings, context: Context) -> list[Integers]:
    """The rows that each fold holds out, round after round."""
    splitter = RepeatedStratifiedKFold(
        n_splits=settings.folds,
        n_repeats=settings.repeats,
        random_state=int(context.random("folds").integers(2**31)),
    )
    return [held_out for _, held_out in splitter.split(training.swung, training.swung)]


@dataclass(frozen=True)
class Member:
    """A learner at its best setting, fitted to all training rows."""

    fitted: Fitted
    calibration: Calibration

    def score(self, answers: Floats) -> Floats:
        return self.calibration.score(self.fitted.predict(answers)[0])


@dataclass(frozen=True)
class Ensemble:
    """What scoring needs: the members that have weight, and the calibration of their mix."""

    members: list[tuple[float, Member]]
    calibration: Calibration

    def score(self, answers: Floats) -> Floats:
        mix = np.sum([weight * member.score(answers) for weight, member in self.members], axis=0)
        return self.calibration.score(mix)


@dataclass(frozen=True)
class Stack:
    """Everything that is learnt from the training rows.

    Attributes:
        members: The learners that have weight, and those that were asked for alone.
        weights: Each stacked learner's weight.
        tuning: Each setting tried, with its mean AUC over the folds.
        out_of_fold: The ensemble's score of each training row, from the folds that held it out.
    """

    ensemble: Ensemble
    members: dict[str, Member]
    weights: dict[str, float]
    tuning: pd.DataFrame
    out_of_fold: Floats


def _tune(
    name: str, predictions: list[Floats], folds: list[Integers], training: Sample, settings: Settings
) -> tuple[pd.DataFrame, _Job, Floats]:
    """A learner's tuning table, its final fit, and its out-of-fold predictions at the best setting."""
    learner = learner_named(name, settings)
    grid = [(shape, stop) for shape in learner.shapes(settings) for stop in learner.stops(settings)]
    by_fold = [np.vstack(predictions[fold :: len(folds)]) for fold in range(len(folds))]
    aucs = np.mean(
        [
            [auc(scores, training.swung[rows], training.weight[rows]) for scores in candidates]
            for rows, candidates in zip(folds, by_fold, strict=True)
        ],
        axis=0,
    )
    best = int(np.argmax(aucs))
    labels = [
        ("" if shape is None else f"{learner.shapes_key} = {shape:g}, ") + f"{learner.stops_key} = {stop:g}"
        for shape, stop in grid
    ]
    table = pd.DataFrame(
        {"learner": name, "setting": labels, "cv_auc": aucs, "chosen": np.arange(len(grid)) == best}
    )
    shape, stop = grid[best]
    final = _Job(name, shape, [stop], len(folds), np.zeros(0, dtype=int))
    return table, final, np.concatenate([candidates[best] for candidates in by_fold])


def train(training: Sample, settings: Settings, context: Context, alone: Sequence[str] = ()) -> Stack:
    """Tune, stack, calibrate and refit. The learners in `alone` are refitted even if they get no weight."""
    # Workers need the grids, and not the DataFrames that inputs may be.
    grids = settings.model_copy(update={"survey": None, "voter_file": None})
    shared = context.tasks.share(training)
    folds = draw_folds(training, settings, context)
    predict = holds_gil(_predict_held_out) if len(training) >= SIDE_PROCESS_ROWS else _predict_held_out
    pending = {}
    for name in dict.fromkeys([*settings.learners, *alone]):
        learner = learner_named(name, settings)
        jobs = [
            _Job(name, shape, learner.stops(settings), fold, held_out)
            for shape in learner.shapes(settings)
            for fold, held_out in enumerate(folds)
        ]
        pending[name] = context.tasks.start(predict, jobs, 1, shared, grids, context.seed)
    tables, finals, predictions = {}, {}, {}
    for name, wait in pending.items():
        tables[name], finals[name], predictions[name] = _tune(name, wait(), folds, training, settings)

    rows = np.concatenate(folds)
    swung, weight = training.swung[rows], training.weight[rows]
    calibrations = {name: Calibration.fit(raw, swung, weight) for name, raw in predictions.items()}
    # Least squares would pass over a learner that ranks well but is timid, as forests are.
    scores = np.array([calibrations[name].score(predictions[name]) for name in settings.learners])
    mix = stacking_weights(scores, swung, weight)
    weights: dict[str, float] = dict(zip(settings.learners, mix.tolist(), strict=True))

    needed = [name for name in finals if weights.get(name) or name in alone]
    refits = context.tasks.map(_fit, [finals[name] for name in needed], 1, shared, grids, context.seed)
    members = {name: Member(refit, calibrations[name]) for name, refit in zip(needed, refits, strict=True)}
    ensemble = Ensemble(
        [(share, members[name]) for name, share in weights.items() if share],
        Calibration.fit(mix @ scores, swung, weight),
    )
    out_of_fold = np.bincount(rows, ensemble.calibration.score(mix @ scores)) / settings.repeats
    return Stack(ensemble, members, weights, pd.concat(tables.values()), out_of_fold)
