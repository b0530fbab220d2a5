"""What the findings and the report say of a simulated state, against the stored tables."""

import arviz
import numpy as np
import pandas as pd
import pytest

import electorate
from electorate.jobs.positions.simulate import simulated_state
from tests.jobs.positions.planted import QUICK
from tests.jobs.sections import blocks_of

STATE = simulated_state(np.random.default_rng(3), districts=30, precincts=10, years=(2020, 2022)).returns
RETURNS = STATE.drop(columns=["left_position", "right_position"])


@pytest.fixture(scope="module")
def result():
    """Two states, two years, and a map of the user's in the second state."""
    smaller = RETURNS[RETURNS.precinct < "00100"]
    pairs = smaller[smaller.office == "State House"].drop_duplicates("precinct")[["precinct", "district"]]
    return electorate.fit(
        "positions",
        returns=[{"path": RETURNS, "state": "OH"}, {"path": smaller, "state": "PA"}],
        maps={"plan B": {"path": pairs.assign(district=(pairs.district + 1) // 2), "state": "PA"}},
        parties=["Greens", "Blues"],
        level=0.8,
        **QUICK,
    )


@pytest.fixture(scope="module")
def blocks(result):
    return blocks_of("positions", result)


def metric(result, name, basis="typical candidates"):
    [row] = (
        result["maps"]
        .query("state == 'OH' and year == 2022 and metric == @name and basis == @basis")
        .itertuples()
    )
    return row


def test_findings_name_the_map_the_parties_and_the_level(result):
    assert result.findings[0].startswith(
        'Pennsylvania, 2022, under the map "plan B": with typical State House candidates, Greens would get'
    )
    seats, gap = metric(result, "left_seats"), metric(result, "efficiency_gap", "as voted")
    assert result.findings[1].startswith("Ohio State House, 2022: with typical candidates")
    assert (
        f"{seats.value:.0f} of 30 districts (80% interval {seats.low:.0f} to {seats.high:.0f})"
        in result.findings[1]
    )
    assert f"favours {'Greens' if gap.value > 0 else 'Blues'} by {abs(gap.value):.1%}" in result.findings[1]


def test_every_district_race_and_precinct_is_listed_once(result, blocks):
    listed = pd.concat(block.rows for title, block in blocks.items() if "district" in title.partition(":")[0])
    assert sorted(listed["Median voter"]) == sorted(result["districts"]["median"].round(4))
    races = blocks["Every contested race"].rows.set_index("Race")
    assert len(races) == races.index.nunique() == len(result["races"])
    [governor] = result["races"].query("state == 'OH' and year == 2020 and office == 'Governor'").itertuples()
    assert races.Overperformance["Ohio Governor, 2020"] == 100 * governor.overperformance
    assert blocks["Every precinct"].rows.Precinct.tolist() == result["precincts"].precinct.tolist()
    fairness = blocks["Fairness of every whole map"].rows.set_index(["Map", "Basis"])
    assert (
        fairness.loc[("Ohio State House, 2022", "As voted"), "efficiency_gap_low"]
        == metric(result, "efficiency_gap", "as voted").low
    )


def test_each_bar_names_its_own_district(result):
    [(bars, names)] = result.figures["districts_ohio_state_house_2022"].named
    drawn = {
        name.partition(":")[0]: tuple(bar[:, 1]) for name, bar in zip(names, bars.get_segments(), strict=True)
    }
    own = result["districts"].query("state == 'OH' and year == 2022 and map == 'State House'")
    assert drawn == {f"District {row.district}": (row.share_low, row.share_high) for row in own.itertuples()}


def test_the_draws_give_the_tables_intervals_and_mix(result):
    draws = result.to_arviz()
    posterior = draws.posterior
    assert (posterior.sizes["chain"], posterior.sizes["draw"]) == (QUICK["chains"], QUICK["draws"])
    [district] = (
        result["districts"].query("map == 'plan B' and year == 2022 and district == '2'").itertuples()
    )
    median = posterior["median"].sel(median_dim='Pennsylvania, 2022, under the map "plan B": 2')
    np.testing.assert_allclose(np.quantile(median, [0.1, 0.9]), [district.low, district.high], atol=1e-4)
    seats = posterior["left_seats"].sel(left_seats_dim="Ohio State House, 2022")
    assert float(seats.mean()) == pytest.approx(metric(result, "left_seats").value)
    between = posterior["between_precincts"].sel(between_precincts_dim="all 2020")
    assert np.median(between) == pytest.approx(result["polarization"].value[0])
    assert arviz.rhat(draws)["median"].max() < 1.05


def test_a_map_that_lacks_seats_is_not_called_whole():
    last = RETURNS[RETURNS.year == 2022]
    result = electorate.fit("positions", returns=last[last.district.fillna(0) <= 20], **QUICK)
    assert "the left would win about" in result.findings[0]
    assert "of the 20 districts in the returns, which are not the whole map" in result.findings[0]
    assert len(blocks_of("positions", result)["Every district: State House, 2022"].rows) == 20


@pytest.mark.parametrize("offices", [["Governor", "Auditor"], ["State House"]])
def test_returns_with_no_map_or_no_statewide_contest_and_no_year_are_shown(offices):
    returns = RETURNS[(RETURNS.year == 2022) & RETURNS.office.isin(offices)].drop(columns="year")
    result = electorate.fit("positions", returns=returns, **QUICK)
    blocks = blocks_of("positions", result)
    assert len(blocks["Every contested race"].rows) == len(result["races"])
    assert blocks["Geographic polarization"].rows.Where.tolist() == ["All precincts"]
    assert ("Districts" in blocks) == ("State House" in offices)
    assert result.to_arviz().posterior["between_precincts_dim"].values.tolist() == ["all"]
