"""The report section of a swing fit."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import counted, percent
from electorate.jobs.report.blocks import Block, Chart, Format, Heading, Paragraph, Table, headed
from electorate.jobs.report.marks import name_marks
from electorate.jobs.report.style import (
    CATEGORIES,
    DASHED,
    INK,
    MUTED,
    diagonal,
    named_rows,
    new_figure,
    percent_ticks,
    shortened,
)
from electorate.jobs.swing.findings import ranked_deciles

_TITLES = {"knn": "Nearest neighbours", "svm": "Support vector machine", "gam": "Additive baseline"}
_COMPARED = {"ensemble": CATEGORIES[0], "gam": CATEGORIES[1]}
_MOST_BARS, _MOST_PAIRS = 20, 10


def _title(learner: str) -> str:
    return _TITLES.get(learner, learner.replace("_", " ").capitalize())


def _draw_rates(axes: Axes, across: pd.Series, rates: pd.DataFrame, colour: str) -> None:
    axes.vlines(across, rates["low"], rates["high"], color=colour, linewidth=1)
    axes.plot(across, rates["rate"], color=colour, linewidth=1)
    name_marks(
        axes.scatter(across, rates["rate"], 14, colour, clip_on=False, zorder=3),
        (
            f"Decile {decile}: {rate:.1%} ({low:.1%} to {high:.1%})"
            for decile, rate, low, high in rates[["decile", "rate", "low", "high"]].itertuples(index=False)
        ),
    )
    percent_ticks(axes.yaxis)


def _draw_deciles(axes: Axes, deciles: pd.DataFrame, label: str) -> None:
    _draw_rates(axes, deciles["decile"], deciles, CATEGORIES[0])
    axes.axhline(np.average(deciles["rate"], weights=deciles["weight"]), **DASHED)
    axes.set(xlabel="Score decile, lowest to highest", ylabel=label, xticks=range(1, 11), ylim=(0, None))


def _who_swings(result: Result, level: str) -> Iterator[Block]:
    summary, deciles = result["summary"].iloc[0], ranked_deciles(result["calibration"])
    yield Heading("How well the scores find swing voters")
    yield Paragraph(
        "A person’s score is their estimated chance of being a swing voter; everyone else is a steady voter. "
        "It comes from an ensemble, a weighted mix of several models. All that follows is measured on the "
        f"{counted(int(summary['validation_respondents']), 'respondent')} held out from training. Lines and "
        f"brackets are {level} intervals."
    )
    figure, (axes,) = new_figure(height=2.8)
    _draw_deciles(axes, deciles, "Share who swung")
    yield Chart(
        "Swing rate by score",
        figure,
        "Respondents are sorted by score into ten equal parts, the deciles. The steeper the rise, the better "
        "the scores single out swing voters. The dashed line is the overall rate.",
        "deciles",
    )
    shares = {
        "mean_score": "Mean score",
        "rate": "Share who swung",
        "reached": "Respondents so far",
        "found": "Swing voters so far",
    }
    yield Table(
        "Working down from the highest scores",
        headed(deciles, "low", "high", decile="Decile", respondents="Respondents", **shares),
        "The last two columns are running totals: contact that share of people, and you reach that share of "
        "the swing voters.",
        dict.fromkeys(shares.values(), ".1%"),
        {"Share who swung": ("low", "high")},
    )


def _ranges(title: str, values: pd.DataFrame, label: str, how_to_read: str, name: str) -> Chart:
    """A dot and a line for each named row of (value, low, high), beside a dashed line at zero."""
    shown = values.head(_MOST_BARS)
    value, low, high = shown.to_numpy().T
    figure, axes, places = named_rows(shown.index)
    axes.axvline(0, **DASHED)
    axes.hlines(places, low, high, color=CATEGORIES[0])
    name_marks(
        axes.scatter(value, places, 16, INK, zorder=3),
        ("{}: {:z.3f} ({:z.3f} to {:z.3f})".format(*row) for row in shown.itertuples()),
    )
    axes.set(xlabel=label)
    some = f" These are the first {_MOST_BARS} of {len(values)}." if len(values) > _MOST_BARS else ""
    return Chart(title, figure, how_to_read + some, name)


def _interactions(pairs: pd.DataFrame) -> Chart:
    strongest = pairs.head(_MOST_PAIRS)
    first, second = strongest["first"], strongest["second"]
    figure, axes, places = named_rows(first, row_height=0.36)
    axes.set_yticks(places, first.map(shortened) + "\nwith " + second.map(shortened), fontsize=9)
    bars = axes.barh(places, strongest["strength"], color=CATEGORIES[0])
    name_marks(bars, first + " with " + second + strongest["strength"].map(": {:.2f}".format))
    axes.set(xlabel="Strength of the interaction, in log odds")
    return Chart(
        "Predictors that act together",
        figure,
        "A long bar means that one predictor’s effect on the score depends on the other, as when a voter’s "
        "party and views pull opposite ways.",
        "interactions",
    )


def _what_matters(result: Result) -> Iterator[Block]:
    yield Heading("What the scores rely on")
    yield Paragraph(
        "Accuracy is measured by the AUC: the chance that a swing voter outscores a steady one. Guessing "
        "gives 0.5, and perfect scores give 1. A predictor’s importance is the AUC lost when its answers are "
        "shuffled among respondents. It shows what predicts swinging, which need not be what causes it."
    )
    columns, label = ["importance", "low", "high"], "AUC lost when shuffled"
    yield _ranges(
        "Importance of each predictor",
        result["importance"].set_index("predictor")[columns],
        label,
        "The further right, the more the scores rely on it. Predictors that stand in for each other share "
        "their credit.",
        "importance",
    )
    predictors = result["importance"].merge(result["predictors"])
    yield Table(
        "Every predictor",
        headed(predictors, "low", "high", predictor="Predictor", importance=label, missing_share="No answer"),
        formats={label: ".3f", "No answer": ".1%"},
        intervals={label: ("low", "high")},
    )
    if "group_importance" in result.tables:
        yield _ranges(
            "Importance of each group of predictors",
            result["group_importance"].set_index("group")[columns],
            label,
            "A group’s predictors are shuffled together, so none can stand in for another.",
            "group_importance",
        )
    if "ablation" in result.tables:
        yield _ranges(
            "Accuracy with fewer predictors",
            result["ablation"].set_index("subset")[["auc_change", "auc_change_low", "auc_change_high"]],
            "AUC, less the AUC with all predictors",
            "Each is an ensemble trained afresh. One near the dashed line does as well without the "
            "predictors that it lacks.",
            "ablation",
        )
    if len(result["interactions"]):
        yield _interactions(result["interactions"])


def _accuracy(result: Result) -> Iterator[Table]:
    rows = result["metrics"].merge(result["weights"][["learner", "weight"]], how="left")
    rows = rows.assign(learner=rows["learner"].map(_title))

    def table(title: str, note: str, **columns: tuple[str, Format]) -> Table:
        headers = {column: header for column, (header, _) in columns.items()}
        measures = [column for column in columns if f"{column}_low" in rows]
        intervals = {headers[column]: (f"{column}_low", f"{column}_high") for column in measures}
        ends = [end for pair in intervals.values() for end in pair]
        return Table(
            title, headed(rows, *ends, learner="Model", **headers), note, dict(columns.values()), intervals
        )

    yield table(
        "Accuracy of each model’s scores",
        "The additive baseline (a GAM) has no interactions, and is no part of the ensemble. Brier skill is "
        "the share of squared error removed, against giving everyone the same score. Cross-entropy is the "
        "log loss, and lower is better.",
        weight=("Weight in the ensemble", ".0%"),
        auc=("AUC", ".3f"),
        brier_skill=("Brier skill", ".3f"),
        cross_entropy=("Cross-entropy", ".3f"),
    )
    yield table(
        "Accuracy of each model’s flags",
        "A person is flagged as likely to swing if their score reaches the threshold. Sensitivity is the "
        "share of swing voters flagged, and specificity the share of steady voters not flagged. The "
        "threshold gave the highest correlation of flags with outcomes in training.",
        threshold=("Threshold", ".1%"),
        sensitivity=("Sensitivity", ".0%"),
        specificity=("Specificity", ".0%"),
        mcc=("Matthews correlation", ".2f"),
    )


def _curves(result: Result) -> Chart:
    figure, (roc, calibration) = new_figure(columns=2, height=3.7)
    for learner, colour in _COMPARED.items():
        curve, rates = (
            result[table][result[table]["learner"] == learner] for table in ("roc", "calibration")
        )
        roc.plot(1 - curve["specificity"], curve["sensitivity"], color=colour, label=_title(learner))
        _draw_rates(calibration, rates["mean_score"], rates, colour)
    for axes in (roc, calibration):
        diagonal(axes)
        percent_ticks(axes.xaxis, axes.yaxis)
    roc.set(title="ROC curve", xlabel="Steady voters flagged", ylabel="Swing voters flagged")
    calibration.set(title="Calibration", xlabel="Mean score in the decile", ylabel="Share who swung")
    figure.legend(loc="outside upper center", ncols=2)
    return Chart(
        "ROC and calibration curves",
        figure,
        "The left panel tries every threshold: a curve further above the diagonal tells swing voters apart "
        "better. On the right, points on the diagonal mean that scores can be read as chances.",
        "calibration",
    )


def _score_spread(result: Result) -> Chart:
    figure, (axes,) = new_figure(height=2.6)
    scores = result["scores"].query("sample == 'validation'")
    edges = np.linspace(0, scores["score"].max(), 31)
    for outcome, label, colour in ((0, "Steady voters", MUTED), (1, "Swing voters", CATEGORIES[0])):
        people = scores[scores["outcome"] == outcome]
        shares = np.histogram(people["score"], edges, weights=people["weight"] / people["weight"].sum())[0]
        axes.stairs(shares, edges, fill=True, color=colour, alpha=0.6, label=label)
    threshold = result["metrics"].set_index("learner")["threshold"]["ensemble"]
    axes.axvline(threshold, color=INK, linewidth=0.8, linestyle="--", label="Flagged from here")
    axes.set(xlabel="Score", ylabel="Share of those voters")
    percent_ticks(axes.xaxis, axes.yaxis)
    figure.legend(loc="outside upper center", ncols=3)
    return Chart("Scores of swing and steady voters", figure, "The less they overlap, the better.", "scores")


def _indicators(rates: pd.DataFrame) -> Chart:
    by_name = rates.groupby("indicator", sort=False)
    columns = min(2, len(by_name))
    rows = -(-len(by_name) // columns)
    figure, panels = new_figure(columns, rows, height=2.5 * rows)
    for axes, (name, deciles) in zip(panels, by_name, strict=False):
        _draw_deciles(axes, deciles, "Share who did so")
        axes.set(title=fill(shortened(str(name)), 28), ylim=(0, 1.05 * rates["high"].max()))
    for axes in panels[len(by_name) :]:
        axes.remove()
    return Chart(
        "Other signs of swing voting, by score",
        figure,
        "The scores were not trained on these. A rate that rises with the score means that the score "
        "measures a wider tendency. The dashed line is the overall rate.",
        "indicators",
    )


def section(result: Result) -> Iterator[Block]:
    yield from _who_swings(result, percent(result.level))
    yield from _what_matters(result)
    yield Heading("How far to trust it")
    yield from _accuracy(result)
    yield _curves(result)
    yield _score_spread(result)
    if len(result.tables.get("indicators", ())):
        yield _indicators(result["indicators"])
