from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from electorate.cluster.errors import InputError
from electorate.jobs import api
from electorate.jobs.spatial.series.fit import changes
from electorate.jobs.spatial.simulate import EXAMPLE_TRUTH, simulated_precincts
from tests.jobs.sections import blocks_of

QUICK = {"restarts": 10, "chains": 2, "draws": 300, "bootstrap": 20}
WIDER = EXAMPLE_TRUTH * [[1], [1.6], [1.6]]
SURVEY = pd.DataFrame({"district": [f"TX{n:02d}" for n in range(1, 24)], "value": np.sin(np.arange(23))})
MEASURE = {"name": "survey", "path": SURVEY, "prefix": "TX"}


@pytest.fixture(scope="module")
def fits():
    truths = {"first": EXAMPLE_TRUTH, "same": EXAMPLE_TRUTH, "wider": WIDER}
    return {
        name: api.fit(
            "spatial", precincts=simulated_precincts(0, truth=truth, year=year), clusters=[4, 5], **QUICK
        )
        for year, (name, truth) in enumerate(truths.items())
    }


@pytest.fixture(scope="module")
def series(fits):
    return api.fit("series", fits=list(fits), upstream=fits, validation=[MEASURE])


def test_only_the_planted_change_is_stated(series):
    variance = series["changes"].query("population == 'voters' and metric == 'variance'")
    assert variance.set_index(["earlier", "later"])["verdict"].to_dict() == {
        ("first", "same"): "unclear",
        ("same", "wider"): "rose",
        ("first", "wider"): "rose",
    }


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        ([9, 1], "depends on the number"),
        ([9, 5.5], "overlap"),
        ([9], "only one number"),
        ([9, np.nan], "no intervals"),
    ],
)
def test_no_trend_is_stated_without_grounds(later, reason):
    value = np.array([5] * len(later) + later)
    trend = pd.DataFrame({"election": np.repeat(["a", "b"], len(later)), "k": [*range(len(later))] * 2})
    trend = trend.assign(population="voters", metric="variance", value=value, low=value - 1, high=value + 1)
    [row] = changes(trend, ["a", "b"]).itertuples()
    assert row.verdict == "unclear"
    assert reason in row.reason


def test_a_wild_score_makes_no_trend_among_candidates():
    trend = pd.DataFrame({"election": ["a", "b"], "value": [0, 9], "low": [-1, 8], "high": [1, 10]})
    trend = trend.assign(k=4, population="candidates", metric="excess_kurtosis")
    assert [changes(trend, ["a", "b"], wild).verdict[0] for wild in ([], ["b"])] == ["rose", "unclear"]


def test_a_series_inherits_its_fits_doubts(fits):
    doubted = fits | {"same": replace(fits["same"], warnings=["Planted."], converged=False)}
    series = api.fit("series", fits=["first", "same"], upstream=doubted)
    assert "same: Planted." in series.warnings
    assert not series.converged


def test_the_rule_predicts_when_the_model_is_true(series):
    errors = series["prediction"].set_index(["k", "later"]).loc[(4, "same")]
    assert errors["rule_error"] < 0.001 < 0.1 < errors["baseline_error"]


def test_validation_pools_the_elections_and_reports_what_it_lacks(fits, series):
    districts = pd.concat(fit["districts"].query("k == 4") for fit in fits.values())
    pooled = districts.groupby(districts["district"].astype(int))[["mean", "left_share"]].mean()[:23]
    rows = series["validation"].query("k == 4").set_index("estimate")
    for estimate, values in (("model", pooled["mean"]), ("vote share", -pooled["left_share"])):
        line = stats.linregress(values, SURVEY["value"])
        margin = stats.norm.ppf(0.95) / np.sqrt(23 - 3)
        expected = [line.rvalue, *np.tanh(np.arctanh(line.rvalue) + np.array([-margin, margin])), line.pvalue]
        assert list(rows.loc[estimate, ["correlation", "low", "high", "p_value"]]) == pytest.approx(expected)
    assert "lacks 1 of 24 districts" in series.remarks[0]


def with_columns(result, **makers):
    """The fit as if its file had other ids."""
    tables = {
        name: table.assign(**{column: make for column, make in makers.items() if column in table})
        for name, table in result.tables.items()
    }
    return replace(result, tables=tables)


def test_districts_are_pooled_with_or_without_leading_zeros(fits, series):
    padded = with_columns(fits["same"], district=lambda table: table["district"].str.zfill(2))
    other = api.fit("series", fits=list(fits), upstream=fits | {"same": padded}, validation=[MEASURE])
    for name in ("districts", "validation", "summary"):
        pd.testing.assert_frame_equal(other[name], series[name])
    assert other.warnings == series.warnings


def test_districts_are_not_averaged_across_a_new_map(fits):
    redrawn = with_columns(
        fits["same"], district=lambda table: table["district"].replace(list("123"), list("231"))
    )
    keys = {"fits": ["first", "same"], "upstream": fits | {"same": redrawn}}
    pooled, last = (result["districts"].query("k == 4") for result in (api.fit("series", **keys), redrawn))
    assert dict(pooled[["district", "mean"]].to_numpy()) == dict(last[["district", "mean"]].to_numpy())
    with pytest.raises(InputError, match="redrawn between first and same"):
        api.fit("series", validation=[MEASURE], **keys)


def test_respelt_or_crosswalked_precincts_predict_as_before(fits, series):
    ids = fits["same"]["precincts"]["precinct"].drop_duplicates()
    crosswalk = pd.DataFrame({"precinct": "new 9" + ids.str[1:], "earlier_precinct": ids})
    expected = series["predicted_districts"].query("later == 'same'").drop(columns="fit")
    for prefix, crosswalks in (("Precinct 0", {}), ("new 9", {"same": crosswalk})):
        renamed = with_columns(
            fits["same"], precinct=lambda table, new=prefix: new + table["precinct"].str[1:]
        )
        result = api.fit(
            "series", fits=["first", "same"], crosswalks=crosswalks, upstream=fits | {"same": renamed}
        )
        pd.testing.assert_frame_equal(result["predicted_districts"].drop(columns="fit"), expected)


def test_fits_that_share_no_precincts_predict_nothing(fits):
    renamed = with_columns(fits["same"], precinct=lambda table: "new 9" + table["precinct"].str[1:])
    apart = api.fit("series", fits=["first", "same"], upstream=fits | {"same": renamed})
    assert apart["summary"][["rule_error", "difference", "low"]].isna().all(axis=None)
    assert not any("Predicting" in finding for finding in apart.findings)


def test_the_difference_in_errors_has_the_districts_bootstrap_interval(series):
    rows = series["predicted_districts"].query("k == 4")
    gaps = (rows["rule"] - rows["left_share"]) ** 2 - (rows["baseline"] - rows["left_share"]) ** 2
    by_district = gaps.groupby(rows["district"]).sum()
    bounds = stats.bootstrap([by_district], np.sum, confidence_level=0.9, method="percentile", rng=0)
    summary = series["summary"].set_index("k").loc[4]
    assert summary["difference"] == pytest.approx(gaps.sum())
    assert [summary["low"], summary["high"]] == pytest.approx(bounds.confidence_interval, rel=0.05)


@pytest.mark.parametrize(
    ("clusters", "survey", "reason"),
    [
        (1, SURVEY, "with `clusters` at 1, the model puts every district in the same place"),
        (2, SURVEY.loc[SURVEY.index.repeat(range(1, 24))].assign(value=0.1), "the same in every district"),
        (2, SURVEY[:3], "fewer than 4 districts"),
    ],
)
def test_no_correlation_is_made_of_rounding_noise_or_a_few_districts(clusters, survey, reason):
    keys = QUICK | {"bootstrap": 0, "clusters": clusters, "validation": [MEASURE | {"path": survey}]}
    result = api.fit("spatial", precincts=simulated_precincts(0), **keys)
    assert np.isnan(result["validation"].set_index("estimate").loc["model", "correlation"])
    assert not any("correlate" in finding for finding in result.findings)
    assert any(reason in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("prefix", "message"), [("4", '"401", "4001" are the same district'), ("04", 'begins with "04"')]
)
def test_a_prefix_that_picks_no_state_or_several_is_refused(prefix, message):
    codes = pd.DataFrame({"district": ["401", "402", "4001"], "value": [1, 2, 3]})
    measure = {"name": "codes", "path": codes, "prefix": prefix}
    with pytest.raises(InputError, match=message):
        api.fit("spatial", precincts=simulated_precincts(0), validation=[measure])


def test_respondents_are_averaged_by_weight():
    people = pd.DataFrame(
        {"district": ["1", "01", "2", "1"], "value": [10, 50, None, 9], "weight": [3, 1, 1, None]}
    )
    keys = QUICK | {"bootstrap": 0, "validation": [{"name": "people", "path": people}]}
    result = api.fit("spatial", precincts=simulated_precincts(0), **keys)
    assert result["validation_districts"][["district", "value"]].to_numpy().tolist() == [["1", 20.0]]
    assert result["validation"]["correlation"].isna().all()
    assert len(result["excluded"]) == 2


def test_fits_need_a_k_in_common(fits):
    other = api.fit("spatial", precincts=simulated_precincts(0), clusters=1, **QUICK)
    with pytest.raises(InputError, match="no number of clusters in common"):
        api.fit("series", fits=["first", "other"], upstream=fits | {"other": other})


def test_sections_draw_the_optional_figures(fits, series):
    assert "Fit by number of clusters" in blocks_of("spatial", fits["first"])
    blocks = blocks_of("series", series)
    assert {"Polarization by election", "Districts against survey"} <= blocks.keys()
    assert list(blocks["What changed"].rows["Change"] != "Unclear") == sorted(
        series["changes"]["verdict"] != "unclear", reverse=True
    )
    panels = blocks["Predicted and actual vote"].figure.axes
    assert len({limits for axes in panels for limits in (axes.get_xlim(), axes.get_ylim())}) == 1


def test_findings_state_the_planted_change_and_the_typical_miss(series):
    assert "Among voters, the variance rose from first to wider." in series.findings
    rows = series["predicted_districts"].query("k == 4")
    miss = 100 * np.sqrt(np.mean((rows["rule"] - rows["left_share"]) ** 2))
    assert any(f"misses the vote by {miss:.1f} points" in finding for finding in series.findings)


def test_a_loose_scale_is_a_caveat_of_each_finding_about_voters(fits):
    def findings(later):
        loose = with_columns(fits[later], note="scale barely identified")
        return api.fit("series", fits=["first", later], upstream=fits | {later: loose}).findings

    assert "unreliable in 1 of the 2 elections" in findings("same")[0]
    about_voters = [finding for finding in findings("wider") if "Among voters" in finding]
    assert {finding.rpartition(", ")[2] for finding in about_voters} == {
        "though their positions are unreliable."
    }


def test_parties_are_named_only_if_every_fit_agrees(fits):
    named = {name: with_columns(fit, left_party="Greens") for name, fit in fits.items()}
    for upstream, party in ((named, "Greens"), (named | {"same": fits["same"]}, "the left")):
        series = api.fit("series", fits=["first", "same"], upstream=upstream)
        assert set(series["summary"]["left_party"]) == {party}


def test_level_sets_every_interval_whatever_the_fits_had(fits, series):
    half = api.fit("series", fits=list(fits), upstream=fits, validation=[MEASURE], level=0.5)
    for table in ("summary", "validation"):
        assert (half[table].eval("high - low") < series[table].eval("high - low")).all()
    figure = "k == 5 and population == 'voters' and metric == 'variance'"
    quartiles = fits["same"]["polarization_resamples"].query(figure)["value"].quantile([0.25, 0.75])
    [bounds] = half["trend"].query(f"{figure} and election == 'same'")[["low", "high"]].to_numpy()
    np.testing.assert_allclose(bounds, quartiles)
    with pytest.raises(InputError, match="`bootstrap` of at least 40"):
        api.fit("series", fits=list(fits), upstream=fits, level=0.95)
