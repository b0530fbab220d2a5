import tomllib

import numpy as np
import pandas as pd
import pytest

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.api import fit
from electorate.jobs.ecological.simulate import simulate

MADE = simulate({"a": (0.5, 0.1), "b": (0.2, 0.5), "c": (0.2, 0.2)}, ["Ann Lee", "Bo Kim"], units=60)
PEOPLE = MADE.groups.pivot(index="unit", columns="group", values="population").reset_index()
VOTES = MADE.choices.pivot(index="unit", columns="choice", values="votes").reset_index()


def fitted(groups=MADE.groups, choices=MADE.choices, **keys):
    return fit("ecological", groups=groups, choices=choices, draws=100, **keys)


def assert_as_usual(result, tolerance=1e-9):
    np.testing.assert_allclose(result["support"]["share"], fitted()["support"]["share"], atol=tolerance)


def changed(table, column, rows, value):
    table = table.astype({column: object})
    table.loc[rows, column] = value
    return table


def test_every_layout_gives_one_result():
    assert_as_usual(fitted(PEOPLE, VOTES))
    everything = PEOPLE.merge(VOTES).eval("everyone = a + b + c")
    groups = {"path": everything, "groups": {"a": "a", "b": "b", "c": "everyone - a - b"}}
    assert_as_usual(fitted(groups, {"path": everything, "choices": ["Ann Lee", "Bo Kim"]}))
    assert_as_usual(fitted(choices=MADE.choices.assign(unit=MADE.choices["unit"].str.upper())), 1e-6)


@pytest.mark.parametrize(("whole", "digits"), [(1, 7), (100, 1)])
def test_shares_of_a_total(whole, digits):
    shares = PEOPLE.merge(VOTES).set_index("unit")
    total = shares[list("abc")].sum(axis=1)
    shares = (whole * shares.div(total, axis=0)).round(digits).assign(n=total).reset_index()
    groups = {"path": shares, "groups": list("abc")}
    choices = {"path": shares, "choices": ["Ann Lee", "Bo Kim"], "total": "n"}
    assert_as_usual(fitted(groups | {"total": "n"}, choices), 0.002)
    with pytest.raises(InputError, match="not shares"):
        fitted(groups, choices)


def test_one_id_that_looks_like_a_census_prefix_is_kept_whole():
    people, votes = (changed(table, "unit", 0, "1719500US01") for table in (PEOPLE, VOTES))
    assert "1719500US01" in set(fitted(people, votes)["units"]["unit"])


def test_rounding_makes_no_abstention_and_loses_no_unit():
    made = simulate({"a": (0.8, 0.2), "b": (0.3, 0.7)}, "xy", units=40)
    noise = np.random.default_rng(0).uniform(0.99, 1.01, len(made.groups))
    result = fitted(made.groups.assign(population=made.groups["population"] * noise), made.choices)
    assert (result["turnout"]["turnout"] == 1).all()
    assert result["units"]["votes"].sum() == pytest.approx(made.choices["votes"].sum())
    assert (len(result["excluded"]), result.warnings) == (0, [])


def test_a_few_units_with_more_votes_than_people_are_scaled_and_many_refused():
    result = fitted(PEOPLE, changed(VOTES, "Ann Lee", 0, 2100))
    assert list(result["scaled"]["unit"]) == [VOTES["unit"][0]]
    assert ("more votes than people" in result.remarks[0], result.doubts) == (True, [])
    assert result["support"].query("choice == 'Ann Lee'")["votes"].sum() == pytest.approx(
        VOTES["Ann Lee"][1:].sum() + 2100
    )
    tripled = MADE.choices.assign(votes=3 * MADE.choices["votes"])
    with pytest.raises(InputError, match=r'more votes than people.*accept = \["sums"\]'):
        fitted(choices=tripled)
    assert len(fitted(choices={"path": tripled, "accept": ["sums"]})["scaled"]) > 50


def test_every_unused_row_is_accounted_for():
    small = VOTES.sort_values("Ann Lee")["unit"].iloc[:3].tolist()
    people = PEOPLE[PEOPLE["unit"] != small[0]]
    votes = pd.concat(
        [VOTES[VOTES["unit"] != small[1]], VOTES.head(1).assign(unit="empty", **{"Ann Lee": 0, "Bo Kim": 0})]
    )
    result = fitted(people, votes)
    assert dict(result["excluded"][["unit", "reason"]].to_numpy()) == {
        small[0]: "no population for this precinct",
        small[1]: "the precinct is in no contest",
        "empty": "no votes",
    }
    assert len(result.warnings) == 2


def test_a_row_of_totals_is_no_unit():
    tables = [
        pd.concat([table, table.sum(numeric_only=True).to_frame().T.assign(unit="State")])
        for table in (PEOPLE, VOTES)
    ]
    assert_as_usual(fitted(*tables))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"groups": PEOPLE.head(50)}, r"% of the votes are in unusable precincts"),
        ({"groups": PEOPLE.assign(unit=range(60))}, "no unit can be used.*same ids"),
        ({"groups": PEOPLE.eval("everyone = a + b + c")}, '"everyone" is the sum of the others'),
        ({"groups": PEOPLE.merge(VOTES)}, "groups and choices too"),
        ({"groups": PEOPLE[["unit", "a"]]}, "two groups"),
        ({"groups": changed(PEOPLE, "b", 3, "lots")}, 'row 5.*"lots"'),
        ({"groups": MADE.groups.iloc[1:]}, "a row is missing"),
        ({"choices": pd.concat([MADE.choices, MADE.choices.head(1)])}, "row 122.*repeated"),
        ({"choices": changed(MADE.choices, "votes", 2, -4)}, "row 4"),
        ({"choices": [VOTES, VOTES]}, "Name each with `contest`"),
        ({"impossible": [("a", "Ann Lea")]}, 'Did you mean "Ann Lee"'),
        ({"impossible": [(group, "Bo Kim") for group in "abc"]}, 'every pair with "Bo Kim"'),
        ({"covariates": PEOPLE.head(59)}, "no row for unit"),
        ({"covariates": changed(PEOPLE, "b", 3, "lots")}, 'row 5: "b" is empty or no number'),
        ({"districts": pd.concat([PEOPLE.assign(district=1), PEOPLE.head(1).assign(district=2)])}, "`share`"),
        ({"districts": PEOPLE.head(40).assign(district=1)}, "lacks 20 of 60"),
    ],
)
def test_faulty_inputs_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        fitted(**keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"assumptions": {"conformty": 0}}, 'Did you mean "conformity"'),
        ({"assumptions": {"bias_sd": -1}}, "bias_sd"),
        ({"loyal": {"a": "Bo Kim"}}, "transitions"),
        ({"level": 90}, "For 90%, give 0.9"),
    ],
)
def test_faulty_keys_are_named(keys, message):
    with pytest.raises(UsageError, match=message):
        fitted(**keys)


def test_a_census_download_and_published_returns(tmp_path):
    people = PEOPLE.assign(unit=[f"130010000{number:02}" for number in range(60)])
    census = pd.DataFrame({"GEO_ID": "7000000US" + people["unit"], "NAME": "Voting District"}).assign(
        P4_001N=people.eval("a + b + c"),
        P4_002N=people["c"],
        P4_005N=people["a"],
        P4_006N=people["b"],
        P4_008N=0,
    )
    labels = pd.DataFrame([["Geography", "Geographic Area Name", *[" !!Total:"] * 5]], columns=census.columns)
    pd.concat([labels, census]).to_csv(tmp_path / "P4.csv", index=False)
    returns = VOTES.assign(unit=people["unit"]).melt("unit", var_name="candidate", value_name="votes")
    returns = returns.rename(columns={"unit": "precinct"})
    offices = pd.concat(
        [
            returns.assign(office="Mayor"),
            returns.head(70).assign(office="Sheriff", candidate=lambda rows: rows["candidate"] + "son"),
        ]
    )
    offices.to_csv(tmp_path / "returns.csv", index=False)
    result = fitted(tmp_path / "P4.csv", tmp_path / "returns.csv")
    support = result["support"].query("contest == 'Mayor'")
    assert list(result["summary"]["contest"]) == ["Mayor", "Sheriff"]
    assert list(support["group"].unique()) == ["White", "Black", "Hispanic"]
    np.testing.assert_allclose(support["share"], fitted()["support"]["share"], atol=1e-6)


def test_boundaries_place_the_units():
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    halves = geopandas.GeoDataFrame(
        {"district": ["west", "east"]}, geometry=shapely.box([0, 1], 0, [1, 2], 1), crs=4326
    )
    points = pd.DataFrame({"precinct": PEOPLE["unit"], "longitude": [0.5] * 20 + [1.5] * 40, "latitude": 0.5})
    districts = fitted(districts={"plan": {"path": halves, "locations": points}})["districts"]
    west = districts.query("district == 'west'").groupby("choice")["votes"].sum()
    np.testing.assert_allclose(west, VOTES.head(20).sum(numeric_only=True))


def test_calibration_learns_planted_conformity_and_scores_each_election(electorate, tmp_path):
    """The gap in log odds is 2, and the context adds half of it again."""
    rates, files = {"a": (0.73, 0.27), "b": (0.27, 0.73)}, {"groups": [], "choices": [], "truth": []}
    for seed, table in enumerate(["east_1", "east_2", "west_1", "west_2"]):
        made = simulate(rates, "xy", units=300, place_sd=0.3, context=1, seed=seed)
        for name, rows in made._asdict().items():
            files[name].append(rows.assign(table=table))
    for name, parts in files.items():
        pd.concat(parts).to_parquet(tmp_path / f"{name}.parquet")
    paths = [tmp_path / f"{name}.parquet" for name in files]
    learnt = tomllib.loads(electorate("ecological", "calibrate", *paths, "--unit-truth", paths[2]).stdout)
    assert learnt["assumptions"]["bias_sd"] == pytest.approx(0.5, abs=0.1)
    assert learnt["assumptions"]["unit_spread"] < 1
    refitted = fitted(made.groups, made.choices, **learnt)
    assert refitted["summary"]["conformity"].item() == pytest.approx(0.5, abs=0.15)
    lines = electorate("ecological", "backtest", *paths, "--format", "csv").stdout.split()
    assert [line.split(",")[:2] for line in lines[1:]] == [["east", "2"], ["west", "2"], ["all", "4"]]
    assert float(lines[-1].split(",")[2]) < 2
    assert (
        "two elections" in electorate("ecological", "backtest", *paths, "--tables", "east", status=1).stderr
    )
