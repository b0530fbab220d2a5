import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.stats import norm, t

from electorate.cluster.errors import InputError
from electorate.jobs.api import fit
from electorate.jobs.demographics.change import shapley_effects
from electorate.jobs.demographics.simulate import GROUPS, example, simulate
from electorate.jobs.report.blocks import Table
from electorate.jobs.runner.registry import MODELS
from tests.jobs.demographics.reference import mean_support

SUPPORT = pd.Series((0.55, 0.35, 0.8), GROUPS)


def quick(**keys):
    return fit("demographics", **{"bootstrap": 100, "restarts": 3, **keys})


def wide(people, dem_votes, **keys):
    """Plan keys for units where everyone votes."""
    table = pd.DataFrame(people).assign(dem_votes=dem_votes)
    table = table.assign(unit=table.index, rep_votes=table[list(people)].sum(axis=1) - dem_votes)
    return {"population": {"path": table, "groups": list(people)}, "results": table, **keys}


def test_planted_support_and_turnout_are_recovered():
    keys = simulate(SUPPORT, units=1000, local_lean=0)
    result = quick(**keys)
    groups = result["groups"].set_index("group").loc[list(GROUPS)]
    np.testing.assert_allclose(groups["support"], SUPPORT, atol=0.004)
    np.testing.assert_allclose(groups["turnout"], keys["turnout"]["turnout"], atol=0.01)
    assert result["summary"]["overdispersion"].item() == pytest.approx(1, abs=0.15)
    assert result.converged
    assert result.warnings == []
    # The model is exactly true here, so resampling and the Hessian must agree.
    variances = result["covariance"].query("group == other_group")
    np.testing.assert_allclose(variances["covariance"], variances["inverse_hessian"], rtol=0.5)


def test_the_level_sets_every_interval():
    keys = {**simulate(SUPPORT), "turnout": None}
    narrow, wide = (quick(**keys, level=level)["groups"] for level in (0.5, 0.95))
    for low in narrow.filter(regex="(?<!bound_)low$"):
        high = low.replace("low", "high")
        assert ((wide[high] - wide[low]) > 1.5 * (narrow[high] - narrow[low])).all(), low


def test_intervals_hold_the_truth_where_the_likelihood_is_biased():
    truth = pd.Series(mean_support(SUPPORT, 0.5), GROUPS)
    groups = pd.concat(quick(**simulate(SUPPORT, local_lean=0.5, seed=seed))["groups"] for seed in range(15))
    true = groups["group"].map(truth)
    assert true.between(groups["low"], groups["high"]).mean() > 0.8
    assert true.between(groups["bootstrap_low"], groups["bootstrap_high"]).mean() < 0.7
    assert groups.eval("(high - low) / (bound_high - bound_low)").max() < 0.6


def test_regression_matches_refitting_without_each_unit():
    random = np.random.default_rng(0)
    people = random.integers(50, 900, (2, 20))
    dem_votes = np.array([0.3, 0.6]) @ people + random.normal(0, 20, 20)
    groups = quick(**wide({"a": people[0], "b": people[1]}, dem_votes))["groups"]
    scale = people.sum(axis=0) ** -0.5

    def least_squares(kept):
        return np.linalg.lstsq((people * scale).T[kept], (dem_votes * scale)[kept])[0]

    support = least_squares(slice(None))
    error = np.linalg.norm([least_squares(np.arange(20) != unit) - support for unit in range(20)], axis=0)
    np.testing.assert_allclose(groups["regression_support"], support)
    np.testing.assert_allclose(groups["regression_high"], support + t(18).ppf(0.95) * error)


@pytest.mark.parametrize("second", [0.6, 1.1], ids=["inside", "on a bound"])
def test_posterior_matches_quadrature(second):
    people = np.random.default_rng(0).integers(2, 9, (2, 12))
    dem_votes = np.array([0.3, second]) @ people
    result = quick(**wide({"a": people[0], "b": people[1]}, dem_votes), draws=4000)
    axis = np.linspace(0, 1, 601)[1::2]
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    mass = norm.pdf(dem_votes, grid @ people, np.sqrt((grid * (1 - grid)) @ people)).prod(axis=1)
    mean = np.average(grid, weights=mass, axis=0)
    sd = np.sqrt(np.average((grid - mean) ** 2, weights=mass, axis=0))
    draws = result["draws"][["support[a]", "support[b]"]]
    assert result.converged
    assert (abs(draws.mean() - mean) < 4 * sd / np.sqrt(result.diagnostics["min_ess"])).all()
    np.testing.assert_allclose(draws.std(), sd, rtol=0.06)


def test_voters_add_up_to_each_units_votes():
    keys = simulate(SUPPORT, units=30)
    results = keys["results"].assign(total_votes=lambda rows: rows["dem_votes"] + rows["rep_votes"] + 150)
    result = quick(**keys | {"results": results})
    sums = result["unit_groups"].groupby("unit").sum(numeric_only=True).loc[results["unit"]]
    np.testing.assert_allclose(sums["voters"], results["total_votes"])
    np.testing.assert_allclose(sums["two_party_voters"], results["total_votes"] - 150)


def test_turnout_is_estimated_without_a_turnout_table():
    keys = simulate(SUPPORT, units=400, local_lean=0)
    groups = quick(**keys | {"turnout": None})["groups"].set_index("group").loc[list(GROUPS)]
    true = keys["turnout"].set_index("group")["turnout"]
    np.testing.assert_allclose(groups["turnout"], true, atol=0.05)
    np.testing.assert_allclose(groups["support"], SUPPORT, atol=0.03)
    assert true.between(groups["turnout_low"], groups["turnout_high"]).all()
    assert quick(**keys)["groups"]["turnout_low"].isna().all()


@pytest.mark.parametrize(
    ("support", "sentence"),
    [
        ((0.5, 0.05, 0.95), r"is highest among Non-white, .*, and lowest among Other white"),
        ((0.3, 0.3, 0.95), r"is highest among Non-white, at [^,]*$"),
        ((0.5, 0.25, 0.75), r"is higher among Non-white than among Other white\.$"),
        ((0.5, 0.45, 0.55), "cannot rank"),
    ],
)
def test_the_headline_ranks_only_groups_that_it_can_separate(support, sentence):
    assert re.search(sentence, quick(**simulate(support, local_lean=0)).findings[0])


def test_bounds_match_a_linear_programme():
    people = np.random.default_rng(0).integers(1, 100, (3, 6))
    dem_votes = np.rint(people.sum(axis=0) * np.linspace(0.1, 0.9, 6))
    groups = quick(**wide(dict(zip("abc", people, strict=True)), dem_votes))["groups"]
    limits = {"A_eq": np.tile(np.eye(6), 3), "b_eq": dem_votes, "bounds": [(0, n) for n in people.ravel()]}
    for index, group in groups.iterrows():
        share = np.repeat(np.eye(3)[index], 6) / people[index].sum()
        assert group["bound_low"] == pytest.approx(linprog(share, **limits).fun, abs=1e-9)
        assert group["bound_high"] == pytest.approx(-linprog(-share, **limits).fun)


@pytest.mark.parametrize("wobble", [0, 5])
def test_only_the_collinear_groups_are_named(wobble):
    random = np.random.default_rng(0)
    men, others = random.integers(200, 900, (2, 80))
    women = men + random.integers(-wobble, wobble + 1, 80)
    dem_votes = 0.3 * men + 0.6 * women + 0.7 * others + random.normal(0, 40, 80)
    result = quick(**wide({"men": men, "women": women, "others": others}, dem_votes))
    assert any("to the next: men, women." in warning for warning in result.warnings)
    assert pd.Series([0.3, 0.6]).between(*(result["groups"][end][:2] for end in ("low", "high"))).all()
    others = result["groups"].iloc[2]
    assert 0.6 < others["regression_low"] < others["regression_high"] < 0.8
    assert others["bound_low"] + 0.1 < others["low"] < 0.7 < others["high"] < others["bound_high"] - 0.1
    assert "cannot rank" in result.findings[0]


def test_a_group_in_one_unit_gets_a_wide_interval():
    random = np.random.default_rng(0)
    many, few = np.full(40, 1000), np.eye(40)[0] * 1000
    result = quick(**wide({"many": many, "few": few}, random.binomial(many, 0.4) + 0.7 * few))
    few = result["groups"].iloc[1]
    assert (few["low"], few["high"]) == (few["bound_low"], few["bound_high"])
    assert any("fewer than 10 areas" in warning and "few." in warning for warning in result.warnings)


def test_support_stays_within_what_the_votes_allow():
    # Group a must be Republican where it is most of a unit, and Democratic where it is not.
    a = np.repeat([950, 400, 0], 20)
    dem_votes = np.repeat([200, 950, 100], 20)
    group = quick(**wide({"a": a, "b": 1000 - a}, dem_votes))["groups"].iloc[0]
    least, most = np.array([150 + 350, 200 + 400]) / (950 + 400)
    assert not least < group["likelihood_support"] < most
    assert (group["low"], group["high"]) == pytest.approx((least, most))
    assert group["low"] <= group["support"] <= group["high"]


@pytest.mark.parametrize("digits", [7, 2])
def test_groups_from_rounded_shares_keep_every_unit(digits):
    random = np.random.default_rng(0)
    shares, size = random.dirichlet([1, 1, 1], 40), random.integers(500, 1500, 40)
    dem_votes = np.rint(shares @ [0.3, 0.5, 0.8] * size)
    keys = wide(dict(zip("abc", shares.round(digits).T * size, strict=True)), dem_votes)
    result = quick(**keys | {"results": keys["results"].assign(rep_votes=size - dem_votes)})
    assert len(result["units"]) == 40
    np.testing.assert_allclose(result["groups"]["support"], [0.3, 0.5, 0.8], atol=0.005)


def test_absent_rows_are_zeros_only_where_the_plan_says_so():
    keys = simulate(SUPPORT, units=40)
    people = keys["population"]
    people.loc[:30:3, "population"] = 0
    sparse = people[people["population"] > 0]
    keys["results"].loc[:10, ["dem_votes", "rep_votes"]] //= 10
    with pytest.raises(InputError, match='a row is missing for group "Graduates"'):
        quick(**keys | {"population": sparse})
    accepted = quick(**keys | {"population": {"path": sparse, "accept": ["zeros"]}})
    pd.testing.assert_frame_equal(accepted["groups"], quick(**keys)["groups"])


def test_tables_depend_on_neither_workers_nor_row_order(client):
    keys = simulate(SUPPORT, units=40)
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in keys.items()}
    here, there = quick(**keys), quick(**shuffled, client=client)
    for name, table in here.tables.items():
        pd.testing.assert_frame_equal(table, there[name], check_exact=True)


def change_to(keys, earlier=None):
    upstream = {"before": quick(**earlier or simulate(SUPPORT, units=400, local_lean=0))}
    return quick(**keys, previous="before", upstream=upstream)


@pytest.mark.parametrize(
    ("cause", "moved"),
    [
        ("population", {"growth": (1, 1, 1.6)}),
        ("turnout", {"turnout": (0.68, 0.52, 0.65)}),
        ("preference", {"support": SUPPORT + 0.03}),
    ],
)
def test_a_planted_change_goes_to_its_cause(cause, moved):
    result = change_to(simulate(**{"support": SUPPORT, **moved}, units=400, local_lean=0))
    change = result["change"].set_index("cause")["change"]
    total = change.pop("total")
    assert total > 0.015
    assert change.sum() == pytest.approx(total)
    assert change[cause] == pytest.approx(total, abs=0.002)
    assert result["group_change"][f"{cause}_effect"].sum() == pytest.approx(change[cause])


def test_uncontested_units_are_no_change_in_population():
    keys = simulate(SUPPORT, units=400, local_lean=0)
    keys["results"].loc[keys["results"].eval("dem_votes > 1.3 * rep_votes"), "rep_votes"] = 0
    change = change_to(keys | {"keep_unanimous": False})["change"].set_index("cause")["change"]
    assert change["population"] == pytest.approx(0, abs=1e-12)
    assert change["coverage"] == pytest.approx(change["total"], abs=0.003)
    assert change["total"] < -0.01


def test_lasting_leans_cancel_in_the_change():
    result = change_to(simulate(SUPPORT, election=1), simulate(SUPPORT))
    assert (result["group_change"].eval("high - low") < result["groups"].eval("high - low") / 2).all()


def test_intervals_hold_the_change_where_the_likelihood_is_biased():
    later = (0.5, 0.45, 0.65)
    truth = pd.Series(mean_support(later, 0.5) - mean_support(SUPPORT, 0.5), GROUPS)
    groups = pd.concat(
        change_to(
            simulate(later, local_lean=0.5, seed=seed, election=1),
            simulate(SUPPORT, local_lean=0.5, seed=seed),
        )["group_change"]
        for seed in range(6)
    )
    assert groups["group"].map(truth).between(groups["low"], groups["high"]).mean() > 0.7
    assert groups.eval("high - low").mean() < 0.06


def test_split_averages_every_order():
    before, after = (list(side) for side in np.random.default_rng(0).uniform(0.1, 0.9, (2, 4, 3)))
    expected = np.zeros(4)
    for order in permutations(range(4)):
        state = list(before)
        for cause in order:
            expected[cause] -= np.average(state[3], weights=np.prod(state[:3], axis=0)) / 24
            state[cause] = after[cause]
            expected[cause] += np.average(state[3], weights=np.prod(state[:3], axis=0)) / 24
    np.testing.assert_allclose(shapley_effects(before, after).sum(axis=1), expected)


def test_a_change_needs_the_same_groups():
    keys = simulate(SUPPORT, units=30) | {"turnout": None}
    keys["population"] = keys["population"].replace("Graduates", "College")
    with pytest.raises(InputError, match='has the group "College"'):
        change_to(keys)


def test_the_examples_section_shows_every_group_and_area():
    results = {}
    for name, keys in example().items():
        results[name] = fit("demographics", **keys, level=0.95, upstream=results)
        assert results[name].warnings == []
    result = results["example-demographics"]
    blocks = list(MODELS["demographics"].section(result))
    tables = {block.title: block.rows for block in blocks if isinstance(block, Table)}
    assert tables["Groups"]["Democratic share"].tolist() == result["groups"]["support"].tolist()
    assert tables["Every area"]["Area"].tolist() == result["units"]["unit"].tolist()
    [(dots, names)] = result.figures["fit"].named
    np.testing.assert_allclose(dots.get_offsets(), result["units"][["fitted_share", "dem_share"]])
    assert [name.split(":")[0] for name in names] == result["units"]["unit"].tolist()
    assert dots.axes.get_xlim() == dots.axes.get_ylim()
    texts = [text for block in blocks for text in vars(block).values() if isinstance(text, str)]
    said = " ".join([*result.findings, *texts])
    assert "95% interval" in said
    assert not re.search(r"\bunits?\b|90%", said)
    change = 100 * result["change"].set_index("cause")["change"]
    assert f"rose by {change['total']:.1f} points" in result.findings[1]
    assert f"{change['turnout']:+.1f} from turnout" in result.findings[1]


def test_the_change_follows_the_level():
    narrow, wide = (change_to(simulate(SUPPORT, election=1) | {"level": level}) for level in (0.5, 0.95))
    for table in ("change", "group_change"):
        assert wide[table].eval("high - low").sum() > 1.5 * narrow[table].eval("high - low").sum()


def test_a_change_is_not_explained_by_groups_that_cannot_be_told_apart():
    men, others = np.random.default_rng(0).integers(200, 900, (2, 80))
    people = {"men": men, "women": men + np.arange(80) % 3, "others": others}
    result = change_to(wide(people, men + 0.7 * others), wide(people, 0.8 * men + 0.7 * others))
    assert result.findings[1].endswith("too little about some groups to be sure why.")
