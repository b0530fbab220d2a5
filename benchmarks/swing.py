"""Tuning and stacking against scikit-learn's GridSearchCV and StackingClassifier, at the paper's size.

Both sides get the same simulated respondents, encoding, learners, grids and folds, on one core.
The peer's forests are scikit-learn's own, which do not thin the steady voters.
With --panel, this checks the default fit's accuracy on the VOTER panel over five seeds instead.
With --voters, it times dask-submit on long voter files, and gives its peak memory on Linux.
"""

import json
import os
import subprocess
import sys
import time
import tomllib
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.jobs import api
from electorate.jobs.core.context import Context
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.swing import learners, linear, trees
from electorate.jobs.swing.encoding import Encoder
from electorate.jobs.swing.ensemble import draw_folds, train
from electorate.jobs.swing.load import load
from electorate.jobs.swing.sample import Sample, draw_training
from electorate.jobs.swing.settings import Settings
from electorate.jobs.swing.simulate import VOTES, simulate

ROOT = Path(__file__).parent.parent
NEURAL = {"alpha": learners.NEURAL_PENALTY, "learning_rate_init": learners.NEURAL_RATE}
BOOSTING = {
    "learning_rate": trees.LEARNING_RATE,
    "subsample": trees.BOOSTING_ROWS,
    "max_features": trees.BOOSTING_COLUMNS,
    "min_samples_leaf": trees.BOOSTING_LEAF,
}


def unweighted(answers, categorical, swung):
    return Sample(answers, categorical, swung, np.ones(len(swung)))


class Encode(TransformerMixin, BaseEstimator):
    def __init__(self, categorical):
        self.categorical = categorical

    def fit(self, answers, swung):
        self.encoder_ = Encoder(unweighted(answers, self.categorical, swung))
        return self

    def transform(self, answers):
        return self.encoder_(answers)


class Borrowed(ClassifierMixin, BaseEstimator):
    """One of our learners at one penalty, for the two that scikit-learn lacks."""

    def __init__(self, learner, categorical, penalty=1.0):
        self.learner, self.categorical, self.penalty = learner, categorical, penalty

    def fit(self, answers, swung):
        self.classes_ = np.unique(swung)
        sample = unweighted(answers, self.categorical, swung)
        self.encoder_ = Encoder(sample)
        self.stages_ = self.learner(self.encoder_.design(sample), [self.penalty], None, 0)
        return self

    def predict_proba(self, answers):
        (swing,) = self.stages_(self.encoder_(answers))
        return np.column_stack([1 - swing, swing])

    def predict(self, answers):
        return self.classes_[self.predict_proba(answers).argmax(axis=1)]


def searches(training, settings):
    """Each learner as an estimator, with its grid."""

    def encoded(model, grid, *steps):
        pipeline = Pipeline([("encode", Encode(training.categorical)), *steps, ("model", model)])
        return pipeline, {key if "__" in key else f"model__{key}": values for key, values in grid.items()}

    forest = {
        "n_estimators": settings.forest_trees,
        "min_samples_leaf": trees.FOREST_LEAF,
        "random_state": 0,
    }
    forest_grid = {"max_features": settings.forest_features, "min_samples_split": settings.forest_node_size}
    variance = Encoder(training)(training.answers).var(axis=0).sum()
    batch = learners.batch_size(len(training) - len(training) // settings.folds)
    return {
        "probit": (Borrowed(linear.probit, training.categorical), {"penalty": settings.probit_ridge}),
        "knn": encoded(KNeighborsClassifier(), {"n_neighbors": settings.knn_neighbours}),
        "interaction_network": (
            Borrowed(learners.interaction_network, training.categorical),
            {"penalty": settings.network_penalty},
        ),
        "svm": encoded(
            LinearSVC(dual=False, tol=1e-2),
            {"C": settings.svm_cost, "kernel__gamma": [gamma / variance for gamma in settings.svm_gamma]},
            ("kernel", Nystroem(n_components=linear.LANDMARKS, random_state=0)),
        ),
        "neural_network": encoded(
            MLPClassifier(batch_size=batch, random_state=0, **NEURAL),
            {"hidden_layer_sizes": settings.neural_units, "max_iter": settings.neural_epochs},
        ),
        "random_forest": encoded(RandomForestClassifier(**forest), forest_grid),
        "boosting": encoded(
            GradientBoostingClassifier(random_state=0, **BOOSTING),
            {"max_depth": settings.boosting_depth, "n_estimators": settings.boosting_trees},
        ),
        "extra_trees": encoded(ExtraTreesClassifier(**forest), forest_grid),
    }


def search_and_stack(training, settings):
    everyone = np.arange(len(training))
    folds = [(np.delete(everyone, rows), rows) for rows in draw_folds(training, settings, Context())]
    tuned = []
    for name, (estimator, grid) in searches(training, settings).items():
        # The stack refits each learner, so the search need not.
        search = GridSearchCV(estimator, grid, scoring="roc_auc", cv=folds, refit=False, error_score="raise")
        tuned.append(
            (name, estimator.set_params(**search.fit(training.answers, training.swung).best_params_))
        )
    return StackingClassifier(tuned, cv=folds).fit(training.answers, training.swung)


def speed():
    panel, predictors = simulate()
    # StackingClassifier takes one round of folds only.
    settings = Settings(survey=panel, votes=VOTES, predictors=predictors, repeats=1, forest_trees=100)
    sample = load(settings, Inputs()).sample
    in_training = draw_training(sample.swung, settings.training_share, Context().random("split"))
    training, held_out = sample.rows(in_training), sample.rows(~in_training)
    print(f"Simulated: {len(training):,} training rows, {len(predictors)} predictors, {settings.folds} folds")

    # A small fit first, so that compiling the kernels is not timed.
    train(training.rows(np.arange(300)), settings, Context(), alone=settings.learners)
    warnings.simplefilter("ignore", ConvergenceWarning)
    our_time, our_scores = cpu_seconds(
        lambda: train(training, settings, Context()).ensemble.score(held_out.answers)
    )
    peer_time, peer_scores = cpu_seconds(
        lambda: search_and_stack(training, settings).predict_proba(held_out.answers)[:, 1]
    )
    print_ratio("Tune, stack and score", our_time, peer_time, target=10)
    ours, peer = (roc_auc_score(held_out.swung, scores) for scores in (our_scores, peer_scores))
    print(f"Validation AUC: ours {ours:.4f}, peer {peer:.4f}")


def voter_files():
    """The cheapest learner, so that the time is that of reading, checking and storing the file."""
    panel, predictors = simulate(respondents=3000, predictors=17)
    keys = {"survey": "panel.csv", "voter_file": "voters.csv", "votes": VOTES, "predictors": predictors}
    keys |= {"id": "respondent", "learners": ["probit"], "folds": 2, "repeats": 1, "permutations": 1}
    plan = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    voters = simulate(respondents=100_000, predictors=17, seed=1)[0][predictors]
    for size in (110_000_000, 1_100_000_000):
        with TemporaryDirectory() as folder:
            panel.to_csv(f"{folder}/panel.csv", index=False)
            Path(folder, "plan.toml").write_text(f"[swing.voters]\nsimulated = true\n{plan}")
            rows = 0
            with Path(folder, "voters.csv").open("wb") as file:
                while file.tell() < size:
                    ids = [f"v{row:09}" for row in range(rows, rows + len(voters))]
                    options = csv.WriteOptions(include_header=not rows, quoting_style="none")
                    csv.write_csv(pa.table(voters.assign(respondent=ids)), file, options)
                    rows += len(voters)
            began = time.perf_counter()
            command = [
                Path(sys.executable).with_name("dask-submit"),
                ROOT / "jobs" / "fit_all.py",
                "plan.toml",
            ]
            _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
            assert status == 0
            print(
                f"A simulated voter file of {size / 1e9:g} GB, {rows:,} rows by 17 predictors: "
                f"{time.perf_counter() - began:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU-seconds, "
                f"and {usage.ru_maxrss / 1024:,.0f} MiB at most in one process",
                flush=True,
            )


def panel_accuracy():
    (plan,) = tomllib.loads((ROOT / "jobs" / "swing.toml").read_text())["swing"].values()
    keys = {key: plan[key] for key in ("votes", "predictors", "missing")} | {"survey": DATA / plan["survey"]}
    metrics = {}
    for seed in range(5):
        seconds, result = cpu_seconds(lambda seed=seed: api.fit("swing", seed=seed, **keys))
        metrics[seed] = result["metrics"].set_index("learner")
        print(f"Seed {seed}: {seconds:.0f} CPU-seconds", flush=True)
    table = pd.DataFrame({seed: rows["auc"] for seed, rows in metrics.items()})
    skill = pd.DataFrame({seed: rows["brier_skill"] for seed, rows in metrics.items()})
    print(table.assign(mean_auc=table.mean(axis=1), brier_skill=skill.mean(axis=1)).round(4).to_string())
    means = table.mean(axis=1)
    for title, value, least in [
        ("Ensemble's mean AUC", means["ensemble"], 0.82),
        ("Above the GAM", means["ensemble"] - means["gam"], 0.04),
        ("Above the best single learner", means["ensemble"] - means.drop("ensemble").max(), -0.01),
        ("Least Brier skill", skill.loc["ensemble"].min(), 0),
    ]:
        print(f"{title}: {value:.4f} (target {least:g}: {'met' if value >= least else 'MISSED'})")


def main():
    if "--panel" in sys.argv:
        panel_accuracy()
    elif "--voters" in sys.argv:
        voter_files()
    else:
        speed()


if __name__ == "__main__":
    main()
