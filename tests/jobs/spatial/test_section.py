import numpy as np
import pandas as pd
import pytest

from electorate.jobs import api
from electorate.jobs.spatial.simulate import simulated_precincts
from tests.jobs.sections import blocks_of, mark_names

shapely = pytest.importorskip("shapely")

QUICK = {"restarts": 10, "chains": 2, "draws": 300, "bootstrap": 20}
PRECINCTS = simulated_precincts(0)
SHAPES = pd.DataFrame(
    {
        "district": PRECINCTS["district"].unique(),
        "geometry": shapely.to_wkb([shapely.box(east, 40, east + 1, 41) for east in range(24)]),
    }
)


def fit(precincts=PRECINCTS, **keys):
    return api.fit("spatial", precincts=precincts, shapes=SHAPES, **QUICK | keys)


@pytest.fixture(scope="module")
def result():
    return fit(parties=["Greens", "Blues"], office="STATE HOUSE")


@pytest.fixture(scope="module")
def blocks(result):
    return blocks_of("spatial", result)


def test_the_office_and_parties_are_named(result, blocks):
    assert result.findings[0].startswith("State House: the mean voter")
    assert "for Greens" in result.findings[0]
    votes = PRECINCTS.query("district == '7'")[["left_votes", "right_votes"]].sum()
    [names] = mark_names(blocks["The vote by district"])
    assert f"District 7: {votes['left_votes'] / votes.sum():.1%} for Greens" in names


def test_every_district_and_precinct_is_listed(result, blocks):
    table, districts = blocks["Every district"], result["districts"]
    shown = table.rows[["District", "Mean voter", *table.intervals["Mean voter"]]]
    assert shown.to_numpy().tolist() == districts[["district", "mean", "low", "high"]].to_numpy().tolist()
    np.testing.assert_allclose(
        table.rows["Left candidate"], PRECINCTS.drop_duplicates("district")["left_position"]
    )
    listed = blocks["Every precinct"].rows
    assert list(listed["Precinct"]) == list(PRECINCTS["precinct"])
    assert dict(listed[["Precinct", "Cluster"]].to_numpy()) == dict(
        result["precincts"][["precinct", "cluster"]].to_numpy()
    )


def test_maps_are_centred_between_the_candidates_on_any_scale(blocks):
    sides = ("left_position", "right_position")
    moved = fit(PRECINCTS.assign(**{side: PRECINCTS[side] + 4 for side in sides}))
    charts = [one["Positions by district"] for one in (blocks, blocks_of("spatial", moved))]
    assert np.mean(charts[1].figure.axes[-1].get_xlim()) == pytest.approx(4, abs=0.15)
    colours = [[marks.get_facecolor() for marks, _ in chart.figure.named] for chart in charts]
    np.testing.assert_allclose(*colours, atol=0.05)


def test_an_outlying_score_is_marked_wherever_it_counts():
    odd = PRECINCTS["right_position"].mask(PRECINCTS["district"] == "4", 4.5)
    result = fit(PRECINCTS.assign(right_position=odd))
    assert 'that side in district "4".' in " ".join(result.doubts)
    assert "outlying scores may distort" in result.findings[1]
    # The outlier also loosens the scale, which would leave no map of positions.
    result["polarization"]["note"] = ""
    blocks = blocks_of("spatial", result)
    assert list(blocks["Every district"].rows.query("Note != ''")["District"]) == ["4"]
    for names in mark_names(blocks["Positions by district"]):
        assert [name for name in names if "no position" in name] == ["District 4: no position"]


def test_a_loose_scale_puts_no_position_in_a_finding_or_on_a_map():
    survey = {"name": "Survey", "path": pd.DataFrame({"district": range(1, 25), "value": range(24)})}
    result = fit(simulated_precincts(0, districts=5, precincts=300), validation=[survey])
    assert "cannot show where voters stand" in result.findings[0]
    assert not any("mean voter" in one or "Voters' positions" in one for one in result.findings)
    assert "unreliable" in next(one for one in result.findings if one.startswith("Survey"))
    assert any(doubt.startswith("Voters' positions are unreliable") for doubt in result.doubts)
    blocks = blocks_of("spatial", result)
    assert "Positions by district" not in blocks
    assert {"Vote for the left", "Mean voter (unreliable)"} <= {*blocks["Every district"].rows}
