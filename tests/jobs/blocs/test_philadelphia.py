"""The plan in jobs/blocs.toml, against Tannen's published results."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from electorate.jobs import api

PLAN = Path(__file__).parents[3] / "jobs" / "blocs.toml"
PROGRESSIVES = "Wealthy Progressives"
CITY_HALL = (-75.1636, 39.9526)


def fit_plan(real_data, where=None, **changes):
    keys = tomllib.loads(PLAN.read_text())["blocs"]["philadelphia"]
    keys["returns"]["path"] = real_data / keys["returns"]["path"]
    keys["returns"]["where"] = [clause | (where or {}) for clause in keys["returns"]["where"]]
    return api.fit("blocs", **keys | {"shapes": None, "restarts": 1, "holdout": 0, "bootstrap": 0} | changes)


def by_year(result):
    return result["blocs"].pivot(index="precinct", columns="year", values="bloc")


@pytest.fixture(scope="module")
def result(real_data):
    return fit_plan(real_data, holdout=0.1)


@pytest.fixture(scope="module")
def published(real_data):
    blocs = pd.read_csv(real_data / "philadelphia" / "published_blocs_2019.csv", index_col="warddiv")
    return blocs.replace({"Hispanic North Philly": "Hispanic and In-Between"}).sort_index()


def test_the_posts_selection_converges_to_its_deviance(result):
    summary = result["summary"].iloc[0]
    assert (summary["precincts"], summary["candidates"]) == (1703, 353)
    assert summary["deviance"] <= 1_107_000
    assert summary["svd_deviance"] == pytest.approx(1_490_752, rel=2e-4)
    assert result.converged
    assert result.warnings == []


def test_the_first_dimension_runs_from_republicans_to_fattah_and_el_shabazz(result):
    ranked = result["candidate_scores"].sort_values("score_1")
    names = (ranked["candidate"] + " " + ranked["year"].astype(str)).tolist()
    assert set(ranked["party"][:20]) == {"REPUBLICAN"}
    assert {"SAM KATZ 2003", "JOHN MCCAIN 2008", "MITT ROMNEY 2012"} <= set(names[:6])
    assert names[-2:] == ["TARIQ KARIM EL SHABAZZ 2017", "CHAKA FATTAH 2007"]


def test_each_divisions_usual_bloc_agrees_with_the_published_one(result, published):
    # The published blocs pool every year since 2002, so they are compared with the most frequent of ours.
    assert (by_year(result).mode(axis=1)[0] == published["cat"]).mean() >= 0.8


def test_center_citys_progressive_bloc_spreads_outward(result, published):
    miles = np.hypot((published["x"] - CITY_HALL[0]) * 53, (published["y"] - CITY_HALL[1]) * 69)
    progressive = by_year(result) == PROGRESSIVES
    core, ring = progressive[miles < 0.75].mean(), progressive[miles.between(1.25, 2.5)].mean()
    assert min(core[2002], core[2020]) > 0.8
    assert ring[2020] > 2 * ring[2002]


def test_the_dynamic_model_predicts_held_out_ballots_best(result):
    deviance = result["validation"].set_index("method")["deviance"]
    assert deviance["dynamic"] < 0.95 * deviance["static"] < 0.95 * deviance["svd"]


def test_adding_elections_keeps_the_labels_signs_and_order(real_data, result):
    # Without names, so that the ordering alone must hold the labels in place.
    earlier = fit_plan(real_data, {"year": {"max": 2016}}, names={}, seed=1)
    named = dict(zip(earlier["centres"]["bloc"], result["centres"]["bloc"], strict=True))
    both = earlier["blocs"].merge(result["blocs"], on=["precinct", "year"])
    assert (both["bloc_x"].map(named) == both["bloc_y"]).mean() > 0.95
    scores = earlier["precinct_scores"].merge(result["precinct_scores"], on=["precinct", "year"])
    for dimension in (1, 2, 3):
        assert scores[f"score_{dimension}_x"].corr(scores[f"score_{dimension}_y"]) > 0.95
