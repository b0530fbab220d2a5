import pandas as pd
import pytest

from electorate.cluster.errors import InputError
from tests.jobs.sections import blocks_of, mark_names


@pytest.fixture(scope="module")
def shapes(planted):
    shapely = pytest.importorskip("shapely")
    corners = [divmod(index, 15) for index in range(len(planted.precincts))]
    squares = [shapely.box(east, north, east + 1, north + 1).wkb for east, north in corners]
    return pd.DataFrame({"precinct": planted.precincts, "geometry": squares})


def test_the_section_maps_the_first_and_last_year(planted, fit, shapes):
    result = fit(planted.returns, shapes=shapes[1:], holdout=0.1)
    blocks = blocks_of("blocs", result)
    assert "P000" in result.remarks[0]
    for title in ("Blocs on the map", "Divide 1 on the map", "Divide 2 on the map"):
        assert [axes.get_title() for axes in blocks[title].figure.axes[:2]] == ["2008", "2020"]
    for year, names in zip((2008, 2020), mark_names(blocks["Blocs on the map"]), strict=True):
        rows = result["blocs"][result["blocs"]["year"] == year][1:]
        assert names == list(rows["precinct"] + ": " + rows["bloc"])
    assert len(blocks["Each bloc's share of the voters"].figure.axes[0].lines) == 3
    assert blocks["Moves between blocs"].rows["Precincts"].sum() == len(result["changes"])
    assert blocks["Candidates at the ends of divide 2"].rows["Score"].is_monotonic_increasing
    assert "stability was not tested" in result.findings[0]


def test_every_precinct_and_candidate_is_listed(full):
    blocks = blocks_of("blocs", full)
    listed, latest = blocks["Every precinct"].rows, full["blocs"].query("year == 2020")
    assert (
        listed[["Precinct", "Bloc", "Confidence"]].to_numpy().tolist()
        == latest[["precinct", "bloc", "firmness"]].to_numpy().tolist()
    )
    assert list(listed.dropna(subset="Began in")["Precinct"]) == list(full["changes"]["precinct"])
    votes, one = blocks["How each bloc voted"].rows, full["support"].iloc[-1]
    assert len(votes) == len(full["candidate_scores"])
    keys = [one["candidate"], f"2020 general, {one['office']}, district {one['district']}"]
    own = votes[(votes[["Candidate", "Race"]] == keys).all(axis=1)]
    assert own[f"{one['bloc']} precincts"].item() == pytest.approx(one["share"])


def test_a_renamed_precinct_is_found_under_its_old_name(planted, fit):
    returns = planted.returns
    renamed = returns["precinct"].mask((returns["year"] == 2008) & (returns["precinct"] == "P007"), "p7")
    blocks = blocks_of("blocs", fit(returns.assign(precinct=renamed)))
    rows = blocks["Precincts that are listed under another name"].rows
    assert rows.to_numpy().tolist() == [["p7", "P007", 2008, 2008]]


def test_one_year_and_one_dimension_need_one_panel_and_no_shapes(planted, fit):
    blocks = blocks_of("blocs", fit(planted.returns.query("year == 2020"), dimensions=1))
    assert list(blocks["Every precinct"].rows) == ["Precinct", "Bloc", "Divide 1"]
    assert not any("map" in title or "Moves" in title for title in blocks)
    assert len(blocks["Precincts' scores in 2020"].figure.axes) == 1


def test_shapes_that_match_no_precinct_are_refused(planted, fit, shapes):
    with pytest.raises(InputError, match="no id matches"):
        fit(planted.returns, shapes=shapes.assign(precinct="x" + shapes["precinct"]))


def test_shapes_match_precincts_whatever_their_padding_and_separators(planted, fit, shapes):
    returns = planted.returns.query("year == 2020")
    padded = returns.assign(precinct=returns["precinct"].str.replace("P", "01-"))
    numbered = {
        "path": shapes.assign(ward=1, division=range(300)),
        "columns": {"precinct": "ward + division"},
    }
    result = fit(padded, shapes=numbered)
    assert result["shapes"]["precinct"].tolist() == [f"01-{division:03}" for division in range(300)]
    assert result["shapes"]["geometry"].tolist() == shapes["geometry"].tolist()
