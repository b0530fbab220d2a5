import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib import rc_context
from scipy.special import expit
from scipy.stats import norm

from electorate.jobs.api import fit
from electorate.jobs.core.crosstabs.assumptions import built_in
from electorate.jobs.ecological.simulate import simulate
from electorate.jobs.report.style import STYLE
from electorate.jobs.runner.registry import MODELS

RATES = {"a": (0.45, 0.05, 0.05), "b": (0.1, 0.5, 0.1), "c": (0.05, 0.1, 0.15)}
LOYAL = {"x": (0.85, 0.1, 0.05), "y": (0.05, 0.8, 0.15), "z": (0.1, 0.2, 0.7)}


def fitted(made, **keys):
    return fit("ecological", **{"groups": made.groups, "choices": made.choices, **keys})


def beside_truth(result, made):
    truth = made.truth.groupby(["group", "choice"], as_index=False).agg(true_votes=("votes", "sum"))
    cells = result["support"].merge(truth)
    return cells.assign(true=cells["true_votes"] / cells.groupby("group")["true_votes"].transform("sum"))


@pytest.fixture(scope="module")
def made():
    return simulate(RATES, "xyz", place_sd=0.25, context=0.5)


@pytest.fixture(scope="module")
def result(made):
    return fitted(made)


def test_planted_support_and_turnout_are_recovered():
    made = simulate(RATES, "xyz", units=400, place_sd=0)
    result = fitted(made)
    cells = beside_truth(result, made)
    np.testing.assert_allclose(cells["share"], cells["true"], atol=0.015)
    np.testing.assert_allclose(result["turnout"]["turnout"], [0.55, 0.7, 0.3], atol=0.01)
    first = result["preferred"].query("probability > 0.5")
    assert list(first["group"] + first["choice"]) == ["ax", "by", "cz"]
    assert (result.converged, result.warnings) == (True, [])


def test_each_unit_adds_up_to_both_margins(made, result):
    units = result["units"]
    for label in ("group", "choice"):
        sums, true = (rows.groupby(["unit", label])["votes"].sum() for rows in (units, made.truth))
        np.testing.assert_allclose(sums, true, atol=1e-6)
    summed = (
        units.groupby(["group", "choice"], as_index=False)["votes"]
        .sum()
        .merge(result["support"], on=["group", "choice"])
    )
    np.testing.assert_allclose(summed["votes_x"], summed["votes_y"])


def test_intervals_hold_the_truth_inside_the_bounds(made, result):
    assert beside_truth(result, made).eval("bound_low <= low <= true <= high <= bound_high").all()
    assert result["support"].eval("low <= share <= high").all()
    assert result["turnout"].eval("bound_low <= low <= turnout <= high <= bound_high").all()
    cells = result["units"].merge(made.truth, on=["unit", "group", "choice"], suffixes=("", "_true"))
    assert cells.eval("low <= votes_true <= high").mean() > 0.85


def test_gaps_and_chances_follow_from_the_draws(result):
    draws = result["draws"]
    gap = draws["share[election, b, y]"] - draws["share[election, c, y]"]
    gaps = result["gaps"].set_index(["choice", "group", "other_group"])[["gap", "low", "high"]]
    np.testing.assert_allclose(gaps.loc[("y", "b", "c")][1:], gap.quantile([0.05, 0.95]), atol=0.003)
    assert list(gaps.loc[("y", "c", "b")]) == list(-gaps.loc[("y", "b", "c")].iloc[[0, 2, 1]])
    leads = draws.filter(like=", c, ").idxmax(axis=1) == "share[election, c, z]"
    assert result["preferred"]["probability"].iloc[-1] == pytest.approx(leads.mean())


def test_a_higher_level_widens_every_interval(made, result):
    narrow, wide = (one["support"].eval("high - low") for one in (result, fitted(made, level=0.99)))
    assert (wide > narrow).all()


def test_cross_checks_match_their_definitions():
    made = simulate(LOYAL, "xyz", mixing=0.3)
    people = made.groups.pivot(index="unit", columns="group", values="population")
    votes, size = (
        made.choices.query("choice == 'x'").set_index("unit")["votes"][people.index],
        people.sum(axis=1),
    )
    support = fitted(made)["support"].query("choice == 'x'")
    regression = sm.WLS(votes / size, people.div(size, axis=0), size).fit()
    np.testing.assert_allclose(support["goodman_unbounded"], regression.params)
    alike = people["y"] / size >= 0.9
    assert support["homogeneous_units"].iloc[1] == alike.sum() > 0
    assert support["homogeneous"].iloc[1] == pytest.approx(votes[alike].sum() / size[alike].sum())


def test_conformity_undoes_most_of_the_bias_that_misleads_goodman():
    made = simulate({"a": (0.75, 0.25), "b": (0.35, 0.65)}, "xy", units=500, place_sd=0.3, context=1.1)
    cells = beside_truth(fitted(made), made)
    assert (
        (cells["share"] - cells["true"]).abs().max()
        < 0.03
        < 0.07
        < (cells["goodman"] - cells["true"]).abs().min()
    )


def test_a_covariate_removes_its_confounding():
    random = np.random.default_rng(0)
    income = random.normal(size=400)
    a = random.binomial(1000, expit(income + random.normal(size=400)))
    x = random.binomial(1000, expit(0.6 * income))
    table = pd.DataFrame({"unit": range(400), "a": a, "b": 1000 - a, "x": x, "y": 1000 - x})
    keys = {"groups": table[["unit", "a", "b"]], "choices": table[["unit", "x", "y"]]}
    true = np.average(x / 1000, weights=a)
    assert fit("ecological", **keys)["support"]["share"][0] > true + 0.05
    covariates = pd.DataFrame({"unit": range(400), "income": income, "side": ["east", "west"] * 200})
    assert fit("ecological", **keys, covariates=covariates)["support"]["share"][0] == pytest.approx(
        true, abs=0.01
    )


@pytest.mark.parametrize("place_sd", [0, 0.2])
def test_aggregation_bias_alone_is_seldom_called_polarization(place_sd):
    # Evenly spaced quantiles stand for biases of the known tables' size, not left to luck.
    biases = norm(0, 2 * built_in("groups").bias_sd).ppf((np.arange(30) + 0.5) / 30)
    alike = dict.fromkeys("ab", (0.5, 0.5))
    verdicts = [
        fitted(simulate(alike, "xy", place_sd=place_sd, context=bias, seed=seed))["polarization"][
            "polarized"
        ].item()
        for seed, bias in enumerate(biases)
    ]
    assert np.mean(verdicts) <= 0.1


def test_the_overturning_bias_is_where_a_first_choice_changes():
    made = simulate({"a": (0.95, 0.05), "b": (0.33, 0.67)}, "xy", mixing=(1, 3), place_sd=0)
    result = fitted(made)
    pair, curve = result["polarization"].iloc[0], result["sensitivity"]
    assert pair["polarized"]
    assert (pair["choice"], pair["other_choice"]) == ("x", "y")
    assert curve["bias"].iloc[-1] == pytest.approx(np.log(19 * 67 / 33), rel=0.1)
    # With no difference within units, each group's vote is that of its neighbourhoods.
    people = made.groups.pivot(index="unit", columns="group", values="population")
    share = made.choices.query("choice == 'x'").set_index("unit")["votes"] / people.sum(axis=1)
    assert curve["lead"].iloc[-1] == pytest.approx(
        2 * np.average(share[people.index], weights=people["a"]) - 1, abs=0.01
    )
    assert curve[["lead", "other_lead"]][curve["bias"] < pair["overturning_bias"]].gt(0).all(axis=None)
    assert "Voting is polarized: a and b voters prefer different candidates." in result.findings[0]


def test_groups_that_the_units_cannot_tell_apart_get_wide_intervals():
    made = simulate({"a": (0.9, 0.1), "b": (0.3, 0.7)}, "xy", units=2000, mixing=2000)
    result = fitted(made)
    assert (result["support"].eval("high - low") > 0.3).all()
    assert not result["polarization"]["polarized"].any()


def test_districts_are_sums_of_their_units(made, result):
    units = made.groups["unit"].unique()
    plan = pd.DataFrame({"unit": units, "district": np.arange(200) // 20 + 1, "share": 1.0})
    plan = pd.concat([plan, plan.head(1).assign(district=10, share=3.0)])
    mapped = fitted(made, districts={"plan": plan, "whole": plan.assign(district="all")})
    parts = result["units"].merge(
        plan.assign(share=plan["share"] / plan.groupby("unit")["share"].transform("sum"))
    )
    expected = parts.query("choice != 'Did not vote'").eval("votes = votes * share")
    districts = mapped["districts"].query("map == 'plan'")
    np.testing.assert_allclose(
        districts["votes"], expected.groupby(["district", "group", "choice"])["votes"].sum()
    )
    whole = mapped["districts"].query("map == 'whole'")
    np.testing.assert_allclose(
        whole[["share", "low", "bound_high"]], result["support"][["share", "low", "bound_high"]], atol=1e-3
    )
    tally = expected.groupby(["district", "choice"])["votes"].sum().unstack()
    performance = mapped["performance"].query("map == 'plan' and group == 'a'")
    np.testing.assert_allclose(performance["vote_share"], tally["x"] / tally.sum(axis=1))
    assert list(performance["wins"]) == list(tally.idxmax(axis=1) == "x")


def test_contests_depend_on_neither_each_other_nor_workers_nor_row_order(made, client):
    other = simulate(RATES, "pqr", election=1).choices.assign(contest="second")
    both = pd.concat([made.choices.assign(contest="election"), other])
    here = fitted(made, choices=both)
    shuffled = {
        "groups": made.groups.sample(frac=1, random_state=0),
        "choices": both.sample(frac=1, random_state=0),
    }
    there = fit("ecological", **shuffled, client=client)
    for name, table in here.tables.items():
        pd.testing.assert_frame_equal(table, there[name], check_exact=True)
    pd.testing.assert_frame_equal(here["support"].head(9), fitted(made)["support"], check_exact=True)


def test_transitions_find_each_groups_own_choice_and_read_alike_both_ways():
    made = simulate(LOYAL, ["first", "second", "third"], mixing=3, place_sd=0)
    result = fitted(made, kind="transitions")
    cells = beside_truth(result, made)
    assert list(cells.query("loyal")["choice"]) == ["first", "second", "third"]
    np.testing.assert_allclose(cells["share"], cells["true"], atol=0.03)
    swapped = {"group": "choice", "population": "votes", "choice": "group", "votes": "population"}
    back = fit(
        "ecological",
        kind="transitions",
        groups=made.choices.rename(columns=swapped),
        choices=made.groups.rename(columns=swapped),
    )
    np.testing.assert_allclose(
        back["support"]["votes"].to_numpy().reshape(3, 3).T.ravel(), cells["votes"], rtol=1e-3
    )
    stated = fitted(made, kind="transitions", loyal={"x": "third"})["support"].query("loyal")
    assert list(stated["group"] + stated["choice"]) == ["xthird"]


def test_transitions_have_new_and_departed_voters():
    made = simulate(LOYAL, "xyz", place_sd=0)
    growth = made.choices["unit"].str.endswith(("1", "2", "3")).map({True: 1.2, False: 0.9})
    later = made.choices.assign(votes=made.choices["votes"] * growth)
    flows = fitted(made, choices=later, kind="transitions")["support"].pivot(
        index="group", columns="choice", values="votes"
    )
    change = later.groupby("unit")["votes"].sum() - made.groups.groupby("unit")["population"].sum()
    assert flows.loc["New voters"].sum() == pytest.approx(change[change > 0].sum())
    assert flows["Departed voters"].sum() == pytest.approx(-change[change < 0].sum())
    assert flows.loc["New voters", "Departed voters"] == 0
    assert flows.loc["x", "x"] / flows.loc["x", list("xyz")].sum() == pytest.approx(0.85, abs=0.07)


def test_impossible_cells_are_empty_unless_a_unit_forces_them():
    made = simulate({"x": (0, 0.7, 0.3), "y": (0.6, 0, 0.4), "z": (0.5, 0.5, 0)}, "xyz", mixing=3, place_sd=0)
    keys = {"kind": "transitions", "impossible": [(name, name) for name in "xyz"]}
    result = fitted(made, **keys)
    cells = beside_truth(result, made)
    assert not cells.query("group == choice")[["votes", "high"]].any(axis=None)
    np.testing.assert_allclose(cells["share"], cells["true"], atol=0.05)
    assert result.warnings == []
    odd = {
        "unit": "odd",
        "group": list("xyz"),
        "choice": list("xyz"),
        "population": [10, 2, 0],
        "votes": [9, 3, 0],
    }
    groups, choices = (pd.concat([rows, pd.DataFrame(odd)[rows.columns]]) for rows in made[:2])
    forced = fit("ecological", groups=groups, choices=choices, **keys)
    assert ("force 7.0 votes" in forced.remarks[0], forced.doubts) == (True, [])
    wrong = fitted(simulate(LOYAL, "xyz", mixing=0.3), **keys)
    assert "calls impossible" in wrong.doubts[0]


@pytest.mark.parametrize("kind", ["groups", "transitions"])
@pytest.mark.parametrize(
    ("people", "votes"),
    [
        ({"a": [10], "b": [5]}, {"x": [3], "y": [9]}),
        ({"a": [500, 0], "b": [0, 700]}, {"x": [500, 0], "y": [0, 700]}),
        ({"a": [500, 300], "b": [100, 700]}, {"x": [300, 200]}),
        ({"a": [500, 300], "b": [100, 700]}, {"x": [600, 1000]}),
        ({"a": [500, 300], "b": [100, 700], "c": [0, 0]}, {"x": [300, 200], "y": [0, 0], "z": [9, 90]}),
        ({"a": [5e8, 3e8], "b": [1, 7e8]}, {"x": [3e8, 2e8], "y": [1e8, 1]}),
    ],
    ids=["one unit", "apart", "one candidate", "unanimous", "empty", "huge"],
)
def test_degenerate_tables_give_numbers_and_a_report(people, votes, kind):
    groups, choices = (pd.DataFrame(side).rename_axis("unit").reset_index() for side in (people, votes))
    result = fit("ecological", groups=groups, choices=choices, kind=kind, draws=100)
    assert result["support"].eval("bound_low <= low <= share <= high <= bound_high").all()
    assert result["units"].eval("0 <= low <= votes <= high").all()
    assert result.converged
    with rc_context(STYLE):
        assert len(list(MODELS["ecological"].section(result))) > 4
