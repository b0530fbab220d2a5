"""What the ensemble relies on, found by changing the held-out respondents' answers."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context, random_stream
from electorate.jobs.core.intervals import interval
from electorate.jobs.swing.calibration import log_odds
from electorate.jobs.swing.ensemble import BLOCK, Model
from electorate.jobs.swing.validation import Evaluation, Validation
from electorate.kernels.arrays import Floats, Integers

# Permuted rows in memory at a time.
_ROWS_AT_ONCE = 2_500_000
_INTERACTION_ROWS = 3000


def swapped_scores(
    ensemble: Model, answers: Floats, scores: Floats, predictors: list[int], donors: Integers
) -> Floats:
    """The scores when row i takes its `predictors` from row `donors[..., i]`.

    Survey items have few distinct answers. So each row is scored once for each answer that it receives,
    however many permutations there are, and not at all for its own.
    """
    pattern = np.zeros(len(answers), np.int64)
    for column in answers.T[predictors]:
        # Rows share a number while all their answers so far are the same, or missing alike.
        answer = np.unique(column, return_inverse=True)[1]
        _, holder, pattern = np.unique(
            pattern * len(answers) + answer, return_index=True, return_inverse=True
        )
    cases, case_of = np.unique(
        pattern[donors] * len(answers) + np.arange(donors.shape[-1]), return_inverse=True
    )
    received, row = np.divmod(cases, len(answers))
    case_scores = scores[row]
    changed = np.flatnonzero(received != pattern[row])
    for at in range(0, len(changed), BLOCK):
        block = changed[at : at + BLOCK]
        swapped = answers[row[block]]
        swapped[:, predictors] = answers[holder[received[block], None], predictors]
        case_scores[block] = ensemble.score(swapped)
    return np.asarray(case_scores[case_of])


def _permute(
    predictors: list[int],
    ensemble: Model,
    validation: Validation,
    intact: Evaluation,
    permutations: int,
    level: float,
    seed: int,
) -> dict[str, float]:
    """The mean loss over permutations. Its interval pairs each resample with one of the permutations."""
    answers = validation.sample.answers
    random = random_stream(seed, "permutations")
    losses, resampled_losses = [], []
    at_once = max(1, _ROWS_AT_ONCE // len(answers))
    for first in range(0, permutations, at_once):
        donors = np.array(
            [random.permutation(len(answers)) for _ in range(min(at_once, permutations - first))]
        )
        for turn, scores in enumerate(
            swapped_scores(ensemble, answers, intact.scores, predictors, donors), first
        ):
            resamples = slice(turn, None, permutations)
            measures = validation.measure(scores, intact.threshold, resamples)
            losses.append(intact.measures[0] - measures[0])
            resampled_losses.append(intact.measures[1:][resamples, 0] - measures[1:, 0])
    auc, brier_skill, mcc, cross_entropy, *_ = np.mean(losses, axis=0)
    low, high = interval(np.concatenate(resampled_losses), level)
    return {
        "importance": auc,
        "low": float(low),
        "high": float(high),
        "brier_skill_drop": brier_skill,
        "mcc_drop": mcc,
        "cross_entropy_rise": -cross_entropy,
    }


def importance(
    named: Mapping[str, list[int]],
    ensemble: Model,
    validation: Validation,
    intact: Evaluation,
    permutations: int,
    level: float,
    context: Context,
) -> pd.DataFrame:
    """The AUC lost by shuffling each named set of predictors, largest first, with the names as the index."""
    rows = context.tasks.map(
        _permute, named.values(), 2, ensemble, validation, intact, permutations, level, context.seed
    )
    return pd.DataFrame(rows, list(named)).sort_values("importance", ascending=False, kind="stable")


def _swapped_log_odds(predictors: list[int], ensemble: Model, answers: Floats, scores: Floats) -> Floats:
    donors = np.roll(np.arange(len(answers)), 1)
    return log_odds(swapped_scores(ensemble, answers, scores, predictors, donors))


def interactions(
    candidates: Mapping[str, int],
    ensemble: Model,
    answers: Floats,
    scores: Floats,
    weight: Floats,
    context: Context,
) -> pd.DataFrame:
    """The strength of each pair of `candidates`: the spread of the log odds that need both to explain.

    With answers taken from another respondent, f(both) − f(first) − f(second) + f(neither) is zero for an
    additive pair. For a product b·x·z of independent standard predictors, half its root mean square is |b|.
    """
    rows = context.random("interactions").permutation(len(answers))[:_INTERACTION_ROWS]
    pairs = list(combinations(candidates, 2))
    swaps = [*((name,) for name in candidates), *pairs]
    positions = [[candidates[name] for name in swap] for swap in swaps]
    outcomes = context.tasks.map(_swapped_log_odds, positions, 16, ensemble, answers[rows], scores[rows])
    swapped, intact = dict(zip(swaps, outcomes, strict=True)), log_odds(scores[rows])
    contrasts = [
        swapped[first, second] - swapped[first,] - swapped[second,] + intact for first, second in pairs
    ]
    strengths = [np.sqrt(np.average(contrast**2, weights=weight[rows])) / 2 for contrast in contrasts]
    table = pd.DataFrame(pairs, columns=["first", "second"], dtype=str).assign(strength=np.array(strengths))
    return table.sort_values("strength", ascending=False, kind="stable")
