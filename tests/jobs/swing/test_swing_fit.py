import tomllib

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from electorate.jobs import api
from electorate.jobs.report.blocks import Chart
from electorate.jobs.swing.section import section
from electorate.jobs.swing.settings import Settings
from electorate.jobs.swing.simulate import simulate
from tests.conftest import ROOT

CROSS_PRESSURES = (("party_id", "economy"), ("party_id", "immigration"))
PLANTED = ("party_id", "economy", "immigration", "interest")
ALL_LEARNERS = {
    "learners": Settings.model_fields["learners"].default,
    "forest_trees": 15,
    "forest_features": [0.3],
    "boosting_depth": [3],
    "boosting_trees": [10, 25],
    "neural_epochs": [3, 6],
    "svm_gamma": [1],
    "svm_cost": [0.2],
}


def fit(keys, **changes):
    return api.fit("swing", **keys | changes)


def metrics(result):
    return result["metrics"].set_index("learner")


def test_planted_cross_pressures_are_found_at_the_papers_size(quick):
    panel, predictors = simulate()
    result = fit(
        quick | ALL_LEARNERS,
        survey=panel,
        predictors=predictors,
        folds=2,
        indicators=["split_ticket"],
        groups={"planted": ["economy", "immigration"], "idle": ["issue_1", "issue_2", "region"]},
        subsets={"the four": list(PLANTED), "idle only": ["idle"]},
    )
    assert set(result["importance"]["predictor"][:4]) == set(PLANTED)
    assert (
        tuple(zip(result["interactions"]["first"], result["interactions"]["second"], strict=True))[:2]
        == CROSS_PRESSURES
    )
    planted, idle = result["group_importance"].itertuples()
    assert (planted.group, planted.low > 0.05, abs(idle.importance) < 0.01) == ("planted", True, True)
    four, idle_only = result["ablation"].itertuples()
    assert abs(four.auc_change) < 0.015
    assert idle_only.auc_change_high < -0.1
    assert result["summary"]["auc_above_gam_low"][0] > 0.05

    calibration = result["calibration"].query("learner == 'ensemble'")
    assert (calibration["rate"] - calibration["mean_score"]).abs().mean() < 0.02
    assert result["indicators"]["low"].iloc[-1] > result["indicators"]["high"].iloc[0]
    assert result["weights"]["weight"].sum() == pytest.approx(1)
    assert (result.converged, result.warnings) == (True, [])
    assert sum(isinstance(block, Chart) for block in section(result)) == 8


def test_shuffled_labels_score_at_chance(quick):
    panel, predictors = simulate(respondents=3000, predictors=7)
    shuffled = np.random.default_rng(0).permutation(panel["first_vote"] != panel["midway_intention"])
    result = fit(
        quick | ALL_LEARNERS,
        survey=panel.assign(swung=shuffled),
        predictors=predictors,
        votes=None,
        outcome="swung",
    )
    swing = result["summary"]["validation_swing_voters"][0]
    assert (metrics(result)["auc"] - 0.5).abs().max() < 3 / np.sqrt(12 * swing)
    assert metrics(result)["brier_skill"].max() < 0.01
    training = result["scores"].query("sample == 'training'")
    assert roc_auc_score(training["outcome"], training["score"]) < 0.58
    assert not result.converged
    assert "cannot be told from chance" in result.warnings[0]
    assert "not shown to tell who they are" in result.findings[0]
    assert "flag" not in " ".join(result.findings).lower()


def test_validation_rows_reach_no_fitting_step(quick):
    keys = (
        quick
        | ALL_LEARNERS
        | {
            "id": "respondent",
            "weight": "survey_weight",
            "voter_file": quick["survey"][:50],
            "verified": ["age"],
        }
    )
    before = fit(keys)
    held_out = (before["scores"]["sample"] == "validation").to_numpy()
    panel = quick["survey"].copy()
    panel.loc[held_out, ["age", "economy", "region", "survey_weight"]] = [140, np.nan, "Abroad", 9.0]
    after = fit(keys, survey=panel)
    assert metrics(after)["auc"]["ensemble"] != metrics(before)["auc"]["ensemble"]
    for table in ("tuning", "weights", "voter_scores"):
        pd.testing.assert_frame_equal(after[table], before[table], check_exact=True)
    assert metrics(after)["threshold"].equals(metrics(before)["threshold"])
    assert after["scores"]["score"][~held_out].equals(before["scores"]["score"][~held_out])


def test_workers_and_the_order_of_rows_change_nothing(quick, client):
    keys = (
        quick
        | ALL_LEARNERS
        | {"weight": "survey_weight", "indicators": ["split_ticket"], "repeats": 2, "folds": 2}
    )
    here = fit(keys)
    there = fit(keys, survey=quick["survey"][::-1], client=client)
    for table in here.tables.keys() - {"scores"}:
        pd.testing.assert_frame_equal(there[table], here[table], check_exact=True)
    np.testing.assert_array_equal(there["scores"]["score"][::-1], here["scores"]["score"])
    assert not fit(quick, seed=1)["scores"]["sample"].equals(here["scores"]["sample"])


def test_the_reported_auc_is_that_of_the_weighted_scores(quick):
    result = fit(quick, weight="survey_weight")
    rows = result["scores"].assign(given=quick["survey"]["survey_weight"]).query("sample == 'validation'")
    for weight in ("weight", "given"):
        expected = roc_auc_score(rows["outcome"], rows["score"], sample_weight=rows[weight])
        assert metrics(result)["auc"]["ensemble"] == pytest.approx(expected)


def test_the_level_sets_every_interval(quick):
    keys = quick | {"indicators": ["split_ticket"], "groups": {"two": ["economy", "age"]}, "without": ["two"]}
    usual, narrow = fit(keys), fit(keys, level=0.5)
    checked = set()
    for name, table in usual.tables.items():
        for low in table.filter(regex="(^|_)low$"):
            high = low.removesuffix("low") + "high"
            assert (narrow[name][high] - narrow[name][low]).sum() < 0.7 * (table[high] - table[low]).sum(), (
                low
            )
            checked.add(name)
    assert checked == {
        "summary", "metrics", "calibration", "indicators", "importance", "group_importance", "ablation"
    }  # fmt: skip
    assert "50% interval" in " ".join(narrow.findings)


def test_the_smallest_survey_with_one_predictor_that_gives_the_outcome_away(quick):
    panel = pd.DataFrame({"swung": np.arange(40) < 14}).assign(
        told=lambda rows: rows["swung"].map({True: "a", False: "b"})
    )
    result = fit(
        quick | ALL_LEARNERS,
        survey={"path": panel, "accept": ["twins"]},
        votes=None,
        outcome="swung",
        predictors=["told"],
        known_before=["told"],
    )
    assert metrics(result).loc["ensemble", ["auc", "mcc"]].tolist() == pytest.approx([1, 1])
    assert np.isfinite(metrics(result).drop(columns="fit")).all(axis=None)
    assert list(section(result))


def test_the_voter_panel(real_data):
    """One seed with lighter grids. `benchmarks.swing --panel` runs the defaults over five."""
    (plan,) = tomllib.loads((ROOT / "jobs" / "swing.toml").read_text())["swing"].values()
    lighter = {"repeats": 1, "folds": 3, "permutations": 2, "forest_trees": 50, "subsets": {}, "without": []}
    result = fit(plan | ALL_LEARNERS | lighter, survey=real_data / plan["survey"])
    assert result["summary"].loc[0, ["respondents", "swing_voters"]].tolist() == [6529, 395]
    filled_rows = pd.read_csv(real_data / plan["survey"], na_values=" ").dropna(how="all")
    assert len(result["scores"]) + len(result["excluded"]) == len(filled_rows)
    auc = metrics(result)["auc"]
    assert auc["ensemble"] >= max(0.82, auc["gam"] + 0.04, auc.max() - 0.01)
    assert metrics(result)["brier_skill"]["ensemble"] > 0
    assert result.warnings == []
