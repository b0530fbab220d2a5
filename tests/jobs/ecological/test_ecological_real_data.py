import tomllib

import pandas as pd
import pytest

from electorate.jobs.api import fit
from electorate.jobs.core.crosstabs.assumptions import built_in
from electorate.jobs.ecological.calibrate import calibrate, cross_validate
from electorate.jobs.ecological.estimate import estimate
from electorate.jobs.ecological.known import read_known, scores
from tests.conftest import ROOT

PLAN = tomllib.loads((ROOT / "jobs" / "ecological.toml").read_text())["ecological"]


@pytest.fixture(autouse=True)
def _in_the_data(real_data, monkeypatch):
    monkeypatch.chdir(real_data)


def known(kind, pattern, prefix=""):
    files = [f"crosstabs/{prefix}{name}.parquet" for name in ("groups", "choices", "truth")]
    return read_known(*files, None if prefix else "crosstabs/unit_truth.parquet", kind, pattern)


def transition_scores(tables):
    assumed = built_in("transitions")
    estimates = [estimate(table.contest, "transitions", assumed) for table in tables]
    assert all(one.odds.converged for one in estimates)
    return pd.DataFrame(scores(*pair, assumed) for pair in zip(tables, estimates, strict=True))


def test_split_tickets_with_the_built_in_constants():
    scored = transition_scores(known("transitions", "^(NZ|SCO)_"))
    assert len(scored) == 247
    assert scored["error_index"].mean() <= 5.5
    assert 0.87 <= scored["coverage"].mean() <= 0.93
    assert scored["width"].mean() <= 0.17


def test_unmerged_split_tickets():
    scored = transition_scores(known("transitions", "^(NZ_2002|SCO_2007)_(13|37)", "unmerged_"))
    assert scored["error_index"].mean() < 8
    assert scored["coverage"].mean() > 0.8


def test_demographic_tables_each_left_out_of_the_calibration():
    tables = known("groups", "^(senc|reg|nc_)")
    scored = cross_validate(tables, "groups").set_index("table")
    assert scored["error_index"]["senc"] <= 1.8
    assert scored["error_index"].mean() <= 2.3
    assert scored["coverage"].mean() >= 0.85
    assert 0.85 <= scored["unit_coverage"].mean() <= 0.95
    assert dict(calibrate(tables, "groups")) == pytest.approx(dict(built_in("groups")), abs=0.03)


def test_santa_clara_agrees_with_pyei():
    support = fit("ecological", **PLAN["santa-clara"])["support"].set_index(["group", "choice"])
    for cell, published in {("Indian", "Kolstad"): 0.27, ("East Asian", "Nadeem"): 0.17}.items():
        assert support["low"][cell] < published < support["high"][cell]
        assert support["share"][cell] == pytest.approx(published, abs=0.11)


def test_georgia_from_alarms_file_as_published():
    keys = PLAN["georgia"]
    result = fit(
        "ecological", **keys | {"choices": {"path": keys["choices"], "office": "President", "year": 2020}}
    )
    turnout, counties = result["turnout"].set_index("group")["turnout"], result["performance"]
    assert 0.15 < turnout["Hispanic"] < 0.3 < turnout["Black"] < turnout["White"]
    assert result["polarization"].query("group == 'White' and other_group == 'Black'")["polarized"].item()
    # Biden carried 30 of the 159 counties.
    assert counties.query("group == 'Black'")["wins"].agg(["sum", "size"]).tolist() == [30, 159]


def test_georgias_voters_stayed_with_their_party():
    support = fit("ecological", **PLAN["georgia-2016-to-2020"])["support"].query("loyal")
    assert list(support["group"].str[:3] + support["choice"].str[:3]) == ["CLIBID", "TRUTRU"]
    assert (support["share"] > 0.9).all()


def test_loyalty_between_two_elections_is_not_read_off_the_noise_in_their_counts():
    keys = {
        key: {"path": "national/mn_2020_vtd.csv.gz", "office": "President", "year": year}
        for key, year in (("groups", 2016), ("choices", 2020))
    }
    assert (
        fit("ecological", kind="transitions", draws=100, **keys)["support"].query("loyal")["share"] > 0.9
    ).all()
