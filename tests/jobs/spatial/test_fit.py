import numpy as np
import pandas as pd
import pytest
from scipy import special

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs import api
from electorate.jobs.core.context import Context
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.registry import MODELS
from electorate.jobs.spatial.settings import Settings
from electorate.jobs.spatial.simulate import EXAMPLE_TRUTH, simulated_precincts
from tests.jobs.spatial import reference

QUICK = {"restarts": 20, "chains": 4, "draws": 300, "bootstrap": 20}
PRECINCTS = simulated_precincts(0)


def fit(precincts=PRECINCTS, **keys):
    return api.fit("spatial", precincts=precincts, **QUICK | keys)


@pytest.fixture(scope="module")
def result():
    return fit()


def assert_same_tables(first, second):
    assert first.tables.keys() == second.tables.keys()
    for name in first.tables:
        pd.testing.assert_frame_equal(first[name], second[name], check_exact=True, obj=name)


def test_planted_parameters_are_recovered(result):
    clusters = result["clusters"]
    np.testing.assert_allclose(clusters["weight"], EXAMPLE_TRUTH[0], atol=0.07)
    np.testing.assert_allclose(clusters[["mean", "sd"]].T, EXAMPLE_TRUTH[1:], atol=0.04)
    assert clusters["left_share"].is_monotonic_increasing
    assert result.converged
    assert result.warnings == []


def test_tables_follow_from_the_reported_clusters(result):
    rows, parameters = result["precincts"], result["clusters"][["weight", "mean", "sd"]].to_numpy().T
    columns = rows[["left_votes", "right_votes", "midpoint"]].to_numpy().T
    assert result["summary"]["log_posterior"].item() == pytest.approx(
        reference.log_posterior(*columns, *parameters), abs=1e-6
    )
    chances, voters = (
        special.softmax(reference.scores(*columns, *parameters), axis=0),
        columns[:2].sum(axis=0),
    )
    np.testing.assert_array_equal(rows["cluster"], chances.argmax(axis=0) + 1)
    np.testing.assert_allclose(result["clusters"]["voter_share"], np.average(chances, axis=1, weights=voters))
    inside = (rows["district"] == "7").to_numpy()
    assert result["districts"].set_index("district").loc["7", "mean"] == pytest.approx(
        np.average((parameters[1] @ chances)[inside], weights=voters[inside])
    )
    weight, mean, sd = parameters
    [midpoint] = rows["midpoint"][inside].unique()
    assert result["districts"].set_index("district").loc["7", "predicted_left_share"] == pytest.approx(
        weight @ special.ndtr((midpoint - mean) / sd)
    )
    assert list(result["districts"]["district"]) == [str(number) for number in range(1, 25)]
    restarts = result["restarts"]
    assert len(restarts) == 20
    assert (restarts["log_posterior"] >= restarts["raw_log_posterior"]).all()


def test_a_cluster_and_shuffled_rows_give_the_same_tables(result, client):
    assert_same_tables(result, fit(PRECINCTS.sample(frac=1, random_state=1), client=client))


def test_another_seed_gives_other_draws_of_the_same_mode(result):
    other = fit(seed=1, bootstrap=0)
    assert not other["draws"].equals(result["draws"])
    np.testing.assert_allclose(other["clusters"]["mean"], result["clusters"]["mean"], atol=1e-4)


def test_candidates_in_the_other_order_give_the_same_fit(result):
    sides = ["left_votes", "left_position", "right_votes", "right_position"]
    other_side = dict(zip(sides, sides[2:] + sides[:2], strict=True))
    swapped = pd.concat([PRECINCTS[::2].rename(columns=other_side), PRECINCTS[1::2]])
    assert_same_tables(result, fit(swapped))


def test_other_spellings_of_a_district_or_group_give_the_same_figures(result):
    respelt = PRECINCTS[::2].assign(
        district="0" + PRECINCTS["district"], group=PRECINCTS["group"].str.upper()
    )
    mixed = fit(pd.concat([respelt, PRECINCTS[1::2]]), bootstrap=0)
    assert mixed["summary"]["districts"].item() == 24
    np.testing.assert_allclose(mixed["polarization"]["value"], result["polarization"]["value"], atol=1e-4)


def test_unusable_precincts_are_excluded_and_change_nothing(result):
    extra = PRECINCTS[:2].assign(precinct=["empty", "tied"], left_votes=[0, 9], right_votes=[0, 4])
    extra.loc[1, "right_position"] = extra.loc[1, "left_position"]
    padded = fit(pd.concat([PRECINCTS, extra]))
    reasons = padded["excluded"].set_index("precinct")["reason"].to_dict()
    assert reasons == {"empty": "no votes", "tied": "tied positions"}
    pd.testing.assert_frame_equal(padded["clusters"], result["clusters"])


def test_comparing_k_prefers_the_planted_number():
    compared = fit(clusters=[6, 1, 4], bootstrap=0)
    summary = compared["summary"].set_index("k")
    assert list(summary.index) == [1, 4, 6]
    assert summary["bic"].idxmin() == summary["headline"].idxmax() == 4
    assert summary.loc[4, "held_out_log_likelihood"] > summary.loc[1, "held_out_log_likelihood"] + 1000
    assert (summary["held_out_log_likelihood"] < summary["log_likelihood"]).all()
    variance = compared["polarization"].query("population == 'voters' and metric == 'variance'")
    assert set(variance["highest_over_k"]) == {variance["value"].max()}


def test_the_thesis_recipe_keeps_the_best_point_visited(result):
    thesis = fit(recipe="thesis", bootstrap=0)
    rows = thesis["precincts"][["left_votes", "right_votes", "midpoint"]].to_numpy().T
    visited = thesis["parameters"]["metropolis"].to_numpy().reshape(3, -1)
    assert reference.log_posterior(*rows, *visited) == pytest.approx(
        thesis["chains"]["best_log_posterior"].max()
    )
    assert thesis["summary"]["log_posterior"].item() == pytest.approx(
        result["summary"]["log_posterior"].item()
    )
    assert not thesis.converged


def test_level_sets_every_interval_but_not_the_estimates(result):
    half = fit(level=0.5)
    for table, bounds in {
        "clusters": ["sd_low", "sd_high"],
        "districts": ["low", "high"],
        "checks": ["low", "high"],
        "parameters": ["conditional_low", "conditional_high"],
    }.items():
        assert (np.diff(half[table][bounds]) < np.diff(result[table][bounds])).all()
    means = result["polarization_resamples"].query("population == 'voters' and metric == 'mean'")["value"]
    assert len(means) == 20
    for fitted, tails in ((half, [0.25, 0.75]), (result, [0.05, 0.95])):
        assert fitted["polarization"].loc[0, ["low", "high"]].tolist() == pytest.approx(
            np.quantile(means, tails)
        )
    pd.testing.assert_series_equal(half["polarization"]["value"], result["polarization"]["value"])


def test_failed_diagnostics_are_flagged():
    short = fit(chains=2, draws=20, bootstrap=0)
    assert not short.converged
    assert not short["summary"]["converged"].item()
    assert "failed their diagnostics" in short.warnings[0]


def test_few_districts_get_a_note_in_place_of_intervals():
    few = fit(simulated_precincts(0, districts=3, precincts=300))
    assert few["polarization"][["low", "high"]].isna().all(axis=None)
    assert few["polarization"]["note"].str.contains("only 3 districts").all()
    assert any("positions are unreliable" in warning for warning in few.warnings)


def test_every_precinct_may_have_its_own_midpoint():
    own = fit(simulated_precincts(0, districts=500, precincts=500).drop(columns="district"), restarts=10)
    np.testing.assert_allclose(own["clusters"]["mean"], EXAMPLE_TRUTH[1], atol=0.08)


def test_checks_pass_the_true_model_and_catch_overdispersion(result):
    def excess(fitted):
        row = fitted["checks"].set_index("statistic").loc["overdispersion"]
        return row["observed"] / row["simulated"]

    assert excess(result) == pytest.approx(1, abs=0.1)
    ten_times = PRECINCTS.assign(
        left_votes=10 * PRECINCTS["left_votes"], right_votes=10 * PRECINCTS["right_votes"]
    )
    assert excess(fit(ten_times, bootstrap=0)) == pytest.approx(10, rel=0.2)


def test_the_study_recovers_its_truth():
    study = fit(study=True, bootstrap=0)["study"]
    for method in ("mode", "metropolis", "powell"):
        np.testing.assert_allclose(study[method], study["truth"], atol=0.12)
    assert not np.allclose(study["mode"], study["truth"], atol=1e-4)


def test_an_unopposed_race_is_excluded():
    third = PRECINCTS["district"] == "3"
    unopposed = fit(PRECINCTS.assign(left_votes=PRECINCTS["left_votes"].mask(third, 0)), bootstrap=0)
    assert list(unopposed["excluded"]["reason"]) == ["uncontested race"] * third.sum()
    assert any('district "3" one candidate has no votes' in warning for warning in unopposed.warnings)
    pd.testing.assert_frame_equal(unopposed["clusters"], fit(PRECINCTS[~third], bootstrap=0)["clusters"])


@pytest.mark.parametrize("bootstrap", [0, 20])
def test_votes_that_ignore_the_midpoint_leave_the_scale_unidentified(bootstrap):
    level = fit(PRECINCTS.assign(left_votes=101, right_votes=100), clusters=1, bootstrap=bootstrap)
    assert "cannot show where voters stand" in level.findings[0]
    assert any("barely responds to where the candidates stand" in warning for warning in level.warnings)


def test_midpoints_that_differ_only_by_rounding_count_once():
    district = PRECINCTS["district"].astype(int)
    half_gap, midpoint = district / 7, district % 2 / 10
    two = fit(
        PRECINCTS.assign(left_position=midpoint - half_gap, right_position=midpoint + half_gap), clusters=1
    )
    assert two["polarization"]["note"].str.contains("only 2 districts").all()


def test_groups_in_one_district_give_consolidation_no_interval():
    table = fit(PRECINCTS.assign(group=PRECINCTS["group"].where(PRECINCTS["district"] == "5")))[
        "polarization"
    ]
    [row] = table[table["low"].isna()].itertuples()
    assert (row.metric, row.note) == ("consolidation", "no interval: too few districts have a group")


def rescaled(centre, unit):
    sides = ("left_position", "right_position")
    return PRECINCTS.assign(**{side: centre + unit * PRECINCTS[side] for side in sides})


@pytest.mark.parametrize(("centre", "unit"), [(50, 20), (0, 0.01)])
def test_positions_that_the_priors_do_not_suit_are_refused(centre, unit):
    with pytest.raises(InputError, match=r'rescale the positions.*accept = \["positions"\]'):
        fit(rescaled(centre, unit), clusters=1, bootstrap=0)


def test_districts_that_have_a_shape_but_no_race_are_counted():
    shapely = pytest.importorskip("shapely")
    boxes = shapely.to_wkb([shapely.box(east, 40, east + 1, 41) for east in range(29)])
    shapes = pd.DataFrame({"district": range(1, 30), "geometry": boxes})
    assert "nothing about 5 of the 29 districts" in fit(shapes=shapes, bootstrap=0).findings[-1]


def test_points_are_refused_as_shapes():
    shapely = pytest.importorskip("shapely")
    points = pd.DataFrame({"district": ["1"], "geometry": [shapely.Point(-75, 40).wkb]})
    with pytest.raises(InputError, match="Give polygons"):
        fit(shapes=points)


def changed(row, **cells):
    table = PRECINCTS.copy()
    table.loc[row, list(cells)] = list(cells.values())
    return table


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (PRECINCTS.drop(columns="right_votes"), "right_votes"),
        (changed(5, left_votes=-3), "row 7: left_votes"),
        (changed(5, precinct="P0001"), 'row 7: precinct "P0001" is repeated'),
        (changed(900, precinct="P0001").drop(columns="district"), 'row 902: precinct "P0001" is repeated'),
        (PRECINCTS.assign(left_position=-1, right_position=0.8), "same midpoint"),
        (PRECINCTS.assign(left_votes=10**12), "row 2: there are over"),
        (PRECINCTS.assign(left_votes=0.4, right_votes=0.6), "not shares"),
        (PRECINCTS.assign(left_votes=0.46, right_votes=0.55), "not shares"),
        (PRECINCTS.assign(left_votes=45.5, right_votes=52.1), "about 100 at most"),
        (PRECINCTS.assign(left_votes=0), "one candidate has no votes at all"),
        (PRECINCTS[::500], "3 precincts cannot fill 4 clusters"),
    ],
)
def test_bad_input_names_its_file_row_and_cause(table, message, tmp_path):
    table.to_csv(tmp_path / "returns.csv", index=False)
    with pytest.raises(InputError, match=f"returns.csv.*{message}"):
        fit(tmp_path / "returns.csv")


@pytest.mark.parametrize(
    "keys",
    [
        {"clusters": 0},
        {"clusters": []},
        {"clusters": True},
        {"bootstrap": 5},
        {"bootstrap": 39, "level": 0.95},
    ],
)
def test_bad_settings_are_refused(keys):
    with pytest.raises(UsageError, match=next(iter(keys))):
        fit(**keys)


def test_a_large_election_spreads_over_more_tasks():
    def tasks_added(precincts):
        table, counts = simulated_precincts(0, precincts=precincts), []
        for restarts in (1, 25):
            context = Context()
            settings = Settings(precincts=table, clusters=1, restarts=restarts, chains=1, bootstrap=0)
            MODELS["spatial"].fit("", settings, Inputs(), context)
            counts.append(context.tasks.submitted)
        return counts[1] - counts[0]

    assert (tasks_added(1000), tasks_added(140_000)) == (0, 1)
