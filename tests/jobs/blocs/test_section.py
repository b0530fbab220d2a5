import io

import pandas as pd
import pytest

from electorate.cluster.errors import InputError
from electorate.jobs.blocs.section import section
from electorate.jobs.report.blocks import Chart, Table


@pytest.fixture(scope="module")
def shapes(planted):
    shapely = pytest.importorskip("shapely")
    corners = [divmod(index, 15) for index in range(len(planted.precincts))]
    squares = [shapely.box(east, north, east + 1, north + 1).wkb for east, north in corners]
    return pd.DataFrame({"precinct": planted.precincts, "geometry": squares})


def drawn(result):
    """The section's charts and tables by title, once every chart has been rendered."""
    blocks = {block.title: block for block in section(result) if isinstance(block, Chart | Table)}
    for block in blocks.values():
        if isinstance(block, Chart):
            block.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return blocks


def test_the_section_maps_the_first_and_last_year(planted, fit, shapes):
    result = fit(planted.returns, shapes=shapes[1:], holdout=0.1)
    blocks = drawn(result)
    assert "P000" in result.warnings[0]
    for title in ("Blocs on the map", "Dimension 1 on the map", "Dimension 2 on the map", "Precinct scores"):
        assert [axes.get_title() for axes in blocks[title].figure.axes[:2]] == ["2008", "2020"]
    assert len(blocks["Turnout by bloc"].figure.axes[0].lines) == 3
    assert blocks["Precincts that changed bloc"].rows["Precincts"].sum() == len(result["changes"])
    assert blocks["The extremes of dimension 2"].rows["Score"].astype(float).is_monotonic_increasing


def test_one_year_and_one_dimension_need_one_panel_and_no_shapes(planted, fit):
    blocks = drawn(fit(planted.returns.query("year == 2020"), dimensions=1))
    assert list(blocks) == ["Turnout by bloc", "Precinct scores", "The extremes of dimension 1"]
    assert len(blocks["Precinct scores"].figure.axes) == 1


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
