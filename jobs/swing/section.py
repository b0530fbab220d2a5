"""The report section of a swing fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from electorate.jobs.core.result import Result
from electorate.jobs.report.blocks import Block, Chart, Heading, Table, headed
from electorate.jobs.report.style import (
    CATEGORIES,
    DASHED,
    INK,
    MUTED,
    named_rows,
    new_figure,
    percent_ticks,
    shortened,
)

_TITLES = {"knn": "Nearest neighbours", "svm": "SVM", "gam": "GAM baseline"}
_COMPARED = {"ensemble": CATEGORIES[0], "gam": CATEGORIES[1]}
_MOST_BARS = 20


def _title(learner: str) -> str:
    return _TITLES.get(learner, learner.replace("_", " ").capitalize())


def _ranges(title: str, values: pd.DataFrame, label: str, how_to_read: str, mark: float = 0) -> Chart:
    """A dot and a line for each named row of (value, low, high), beside a dashed line at `mark`."""
    value, low, high = values.head(_MOST_BARS).to_numpy().T
    figure, axes, places = named_rows(values.index[:_MOST_BARS])
    axes.axvline(mark, **DASHED)
    axes.hlines(places, low, high, color=CATEGORIES[0])
    axes.plot(value, places, "o", color=INK, markersize=4)
    axes.set(xlabel=label)
    return Chart(title, figure, how_to_read)


def _metrics(result: Result) -> Table:
    rows = result["metrics"].merge(result["weights"][["learner", "weight"]], how="left")
    headers = {
        "weight": "Weight",
        "auc": "AUC",
        "brier_skill": "Brier skill",
        "mcc": "MCC",
        "cross_entropy": "Cross-entropy",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
    }
    return Table(
        "Performance on held-out respondents",
        headed(rows.assign(Model=rows["learner"].map(_title)), "Model", **headers),
        "Weight is the learner's share of the ensemble. Lower is better for cross-entropy, and higher for "
        "the other measures. The metrics table has an interval for each.",
        dict.fromkeys(headers.values(), "z.3f"),
    )


def _draw_rates(axes: Axes, across: pd.Series, rates: pd.DataFrame, colour: str) -> None:
    axes.vlines(across, rates["low"], rates["high"], color=colour, linewidth=1)
    axes.plot(across, rates["rate"], "o-", color=colour, markersize=3.5, linewidth=1)
    percent_ticks(axes.yaxis)


def _curves(result: Result) -> Chart:
    figure, (roc, calibration) = new_figure(columns=2)
    for learner, colour in _COMPARED.items():
        curve, rates = (
            result[table][result[table]["learner"] == learner] for table in ("roc", "calibration")
        )
        roc.plot(1 - curve["specificity"], curve["sensitivity"], color=colour, label=_title(learner))
        _draw_rates(calibration, rates["mean_score"], rates, colour)
    for axes in (roc, calibration):
        axes.axline((0, 0), slope=1, **DASHED)
    roc.set(title="ROC", xlabel="Share of steady voters called", ylabel="Share of swing voters called")
    roc.legend(loc="lower right")
    calibration.set(title="Calibration", xlabel="Mean score in the decile", ylabel="Swing rate")
    percent_ticks(calibration.xaxis)
    return Chart(
        "ROC and calibration curves",
        figure,
        "On the left, a curve further above the diagonal tells swing voters apart better. On the right, "
        "points on the diagonal mean that scores can be read as probabilities; lines are 90% intervals.",
    )


def _score_spread(result: Result) -> Chart:
    figure, (axes,) = new_figure(height=2.6)
    scores = result["scores"].query("sample == 'validation'")
    edges = np.linspace(0, scores["score"].max(), 31).tolist()
    for outcome, label, colour in ((0, "Steady voters", MUTED), (1, "Swing voters", CATEGORIES[0])):
        people = scores[scores["outcome"] == outcome]
        share = people["weight"] / people["weight"].sum()
        axes.hist(people["score"], edges, weights=share, color=colour, alpha=0.6, label=label)
    threshold = result["metrics"].set_index("learner")["threshold"]["ensemble"]
    axes.axvline(threshold, color=INK, linewidth=0.8, linestyle="--", label="Threshold")
    axes.set(xlabel="Score", ylabel="Share of the group")
    percent_ticks(axes.yaxis)
    axes.legend()
    return Chart("Scores of held-out respondents", figure, "The less the two groups overlap, the better.")


def _indicators(rates: pd.DataFrame) -> Chart:
    by_name = rates.groupby("indicator", sort=False)
    columns = min(2, len(by_name))
    rows = -(-len(by_name) // columns)
    figure, panels = new_figure(columns, rows, height=2.4 * rows)
    for axes, (name, deciles) in zip(panels, by_name, strict=False):
        _draw_rates(axes, deciles["decile"], deciles, CATEGORIES[0])
        axes.axhline(np.average(deciles["rate"], weights=deciles["weight"]), **DASHED)
        axes.set(title=shortened(str(name)), xlabel="Score decile", xticks=range(1, 11), ylim=(0, None))
    for axes in panels[len(by_name) :]:
        axes.set_axis_off()
    return Chart(
        "Outside indicators by score decile",
        figure,
        "The ensemble was not trained on these. A rate that rises with the score means that the score "
        "measures a wider tendency. Lines are 90% intervals, and the dashed line is the overall rate.",
    )


def _interactions(pairs: pd.DataFrame) -> Chart:
    strongest = pairs.head(10)
    figure, (axes,) = new_figure(height=0.9 + 0.24 * len(strongest))
    names = strongest["first"].map(shortened) + " × " + strongest["second"].map(shortened)
    axes.barh(range(len(names)), strongest["strength"], tick_label=names, color=CATEGORIES[0])
    axes.set(xlabel="Strength, in log odds")
    axes.invert_yaxis()
    return Chart(
        "Strongest pairwise interactions",
        figure,
        "A long bar means that one predictor's effect on the score depends on the other, as under a "
        "cross-pressure.",
    )


def section(result: Result) -> Iterator[Block]:
    metrics = result["metrics"].sort_values("auc", ascending=False)
    yield Heading("How good the scores are")
    yield _metrics(result)
    yield _ranges(
        "AUC of each model",
        metrics.set_index(metrics["learner"].map(_title))[["auc", "auc_low", "auc_high"]],
        "AUC on held-out respondents",
        "AUC is the chance that a swing voter outscores a steady one. Lines are 90% intervals, and the "
        "dashed line is chance.",
        mark=0.5,
    )
    yield _curves(result)
    yield _score_spread(result)
    if len(result.tables.get("indicators", ())):
        yield _indicators(result["indicators"])
    yield Heading("What the scores rely on")
    for table, key in (("importance", "predictor"), ("group_importance", "group")):
        if table in result.tables:
            yield _ranges(
                f"Importance by {key}",
                result[table].set_index(key)[["importance", "low", "high"]],
                "AUC lost when shuffled",
                f"The further right, the more the scores rely on the {key}. Lines are 90% intervals. "
                "Predictors that stand in for each other share their credit.",
            )
    if "ablation" in result.tables:
        yield _ranges(
            "Refits on fewer predictors",
            result["ablation"].set_index("subset")[["auc_change", "auc_change_low", "auc_change_high"]],
            "Change in AUC from the full ensemble",
            "Each is a new ensemble. One near the dashed line does as well without the predictors that "
            "it lacks. Lines are 90% intervals.",
        )
    if len(result["interactions"]):
        yield _interactions(result["interactions"])
