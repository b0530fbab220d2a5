"""Linking, on simulated counties in which each precinct's `ground` is known."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from electorate.jobs.inputs.returns.linking import link_precincts
from electorate.jobs.inputs.returns.linking.tables import places_of

TOWNS = ["Ashby", "Saint Clair", "North Bend", "Watervliet", "La Grange", "Dunmore"]


def election(seed, form="{town} Township, Precinct {number}"):
    """Two counties of six towns of 12 precincts. The seed draws the election's noise and swing."""
    table = pd.MultiIndex.from_product(
        [["Elm", "Oak"], TOWNS, range(1, 13)], names=["county", "town", "number"]
    ).to_frame(index=False)
    lasting, passing = np.random.default_rng(0), np.random.default_rng(seed)
    size, share = lasting.lognormal(6.5, 0.4, len(table)), lasting.uniform(0.2, 0.8, len(table))
    votes = np.round(size * passing.uniform(0.6, 1) * passing.lognormal(0, 0.04, len(table)))
    left_share = share + passing.normal(0, 0.04) + passing.normal(0, 0.015, len(table))
    return named(table.assign(ground=table.index, votes=votes, left_share=left_share), form)


def named(table, form="{town} Township, Precinct {number}"):
    return table.assign(
        precinct=[f"{row['county']}:{form.format(**row)}" for row in table.to_dict("records")]
    )


def linked(earlier, later, crosswalk=None, **options):
    """The later table with its `unit` and `method`, and whether it is `home` with its own past."""
    links = link_precincts({1: earlier, 2: later}, None if crosswalk is None else {2: crosswalk}, **options)
    found = later.assign(**{name: links.units(2, later["precinct"], name) for name in ("unit", "method")})
    past = links.units(1, earlier["precinct"]).set_axis(earlier["ground"])
    return found.assign(home=found["unit"] == found["ground"].map(past))


def in_ashby(table):
    return (table["county"] == "Elm") & (table["town"] == "Ashby")


def split(table, row, **changes):
    table = table.assign(votes=table["votes"].mask(table.index == row, table["votes"] / 2))
    return named(pd.concat([table, table.loc[[row]].assign(**changes)], ignore_index=True))


def test_the_same_ids_are_left_alone():
    links = link_precincts({year: election(year) for year in (1, 2, 3)})
    assert (links.table["unit"] == links.table["precinct"]).all()
    assert set(links.table["method"]) == {"same id"}
    assert not links.changed


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("City of Ann Arbor, Ward 1, Precinct 10", "ANN ARBOR CITY 10 Ward 1"),
        ("Cascade Charter Township Precinct 4", "CASCADE TWP 4 Ward 0"),
        ("ALB W1 E2", "0002 Albany WD 1 ED 2"),
        ("0147 Waervliet WD 1 ED 3", "0155 WATERVLIET WARD 1 ED 3"),
        ("St. James Township", "SAINT JAMES TOWNSHIP 13"),
        ("North LaGrange Pct. #02", "N La Grange 2"),
        ("Troy Second Ward, District III", "TROY W-2 D-3"),
        ("Troy 2nd Ward 3rd Precinct", "Troy 2-3"),
        ("Dorr Township, Precinct 1- HOP", "DORR TOWNSHIP 1"),
        ("Doña Ana 7A", "DONA ANA 007-a"),
        ("012 Lincoln School", "Lincoln School"),
        ("Lee:LEE_ward0_precinctA", "Lee Precinct A"),
        ("Eight", "Precinct Eight"),
        ("101.0", "Precinct 0101"),
    ],
)
def test_spellings_of_one_precinct(earlier, later):
    tables = {
        at: pd.DataFrame({"precinct": [f"Elm:{name}", "Elm:Zion 1", "Elm:Zion 2"], "votes": [500, 300, 900]})
        for at, name in enumerate((earlier, later))
    }
    table = link_precincts(tables).table.set_index(["election", "precinct"])
    assert table.loc[(0, f"Elm:{earlier}"), ["unit", "method"]].tolist() == [f"Elm:{later}", "tidied id"]


def test_a_city_is_not_its_township_and_a_ward_is_not_a_precinct():
    names = [
        ["Ada 1-2", "Ada 2-1", "Ada Twp", "Ada City"],
        ["ADA P2 W1", "ADA P1 W2", "Town of Ada", "City of Ada"],
    ]
    links = link_precincts(
        {at: pd.DataFrame({"precinct": ids, "votes": 100}) for at, ids in enumerate(names)}
    )
    assert links.units(0, pd.Series(names[0])).tolist() == names[1]


@pytest.mark.parametrize("form", ["{ground:04} {town} TWP #{number:02}", "Town of {town} ED{number}"])
def test_respelt_ids_are_all_found(form):
    found = linked(election(1), election(2, form))
    assert found["home"].all()
    assert set(found["method"]) == {"tidied id"}


@pytest.mark.parametrize("numbered", [1, 2])
def test_a_serial_number_before_a_numeric_id_is_passed_over(numbered):
    years = [election(year, "{ground}9 " * (year == numbered) + "{number}-{ground}") for year in (1, 2)]
    assert linked(*years).eval("home and method == 'tidied id'").all()


def test_a_county_may_be_spelt_otherwise_or_joined_by_another_separator():
    later = election(2)
    for ids in (later["precinct"].str.replace(":", " COUNTY:"), later["precinct"].str.replace(":", "-")):
        found = linked(election(1).drop(columns="county"), later.assign(precinct=ids).drop(columns="county"))
        assert found["home"].all()
        assert found["unit"].is_unique


def test_counties_and_states_that_reuse_ids_stay_apart():
    tables = {year: election(year) for year in (1, 2)}
    tables = {year: table.assign(precinct=table["precinct"].str[4:]) for year, table in tables.items()}
    both = {
        year: pd.concat([table.assign(state="AA"), table.assign(state="BB")])
        for year, table in tables.items()
    }
    assert link_precincts(both).table["unit"].value_counts().tolist() == [2] * 288


@pytest.mark.parametrize("form", ["{town} Township, Precinct {number}", "{town} {number}"])
def test_a_renumbered_town_is_combined_though_its_ids_agree(form):
    later = election(2)
    later = named(later.assign(number=later["number"].mask(in_ashby(later), later["number"] % 12 + 1)), form)
    found = linked(election(1), later)
    assert found["home"].all()
    assert ((found["method"] == "combined") == in_ashby(found)).all()


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("number", [13, "3B"])
def test_a_split_precinct_is_combined_with_its_parent_alone(number, complete):
    found = linked(election(1), split(election(2), 2, number=number), complete=complete)
    assert found["home"].all()
    assert found["ground"][found["method"] == "combined"].tolist() == [2, 2]


def test_a_town_that_halves_its_precincts_is_combined():
    later = election(2)
    later = named(later.assign(number=later["number"].mask(in_ashby(later), (later["number"] + 1) // 2)))
    found = linked(election(1), later)
    assert found["home"].all()
    assert set(found["method"][~in_ashby(found)]) == {"same id"}


def test_numbers_link_renamed_precincts_only_if_their_votes_agree():
    earlier, later = election(1, "{ground} {town} School"), election(2, "{ground} Grace Church")
    assert linked(earlier, later).eval("home and method == 'tidied id'").all()
    shuffled = later.assign(
        precinct=later.groupby("county")["precinct"].transform(lambda ids: ids.to_numpy()[::-1])
    )
    assert linked(earlier, shuffled).eval("home and method == 'combined'").all()


def test_with_no_id_in_common_the_units_are_counties_or_their_unchanged_districts():
    earlier, later = election(1), election(2, "{ground}00")
    assert linked(earlier, later)["unit"].nunique() == 2
    kept = linked(*(table.assign(district=table["ground"] // 36) for table in (earlier, later)))
    assert kept["home"].all()
    assert kept["unit"].nunique() == 4
    redrawn = linked(
        earlier.assign(district=earlier["ground"] // 36), later.assign(district=later["ground"] // 50)
    )
    assert redrawn["home"].all()


@pytest.mark.parametrize("complete", [True, False])
def test_districts_that_were_uncontested_in_turn_are_not_taken_for_each_other(complete):
    earlier, later = (election(year).assign(district=lambda table: table["ground"] // 12) for year in (1, 2))
    found = linked(earlier.query("district != 0"), later.query("district != 1"), complete=complete)
    assert (found["method"] == np.where(found["district"] == 0, "unlinked", "same id")).all()


def test_a_new_precinct_joins_its_town_only_if_the_elections_are_complete():
    later = named(pd.concat([election(2), election(2).head(1).assign(number=13, votes=9)], ignore_index=True))
    assert linked(election(1), later, complete=False)["method"].tolist() == ["same id"] * 144 + ["unlinked"]
    found = linked(election(1), later).query("method != 'same id'")
    assert found["method"].tolist() == ["combined"] * 2
    assert in_ashby(found).all()


def test_an_election_of_one_town_does_not_break_the_chain():
    part = election(2, "{town} {number}")
    links = link_precincts(
        {1: election(1), 2: part[in_ashby(part)], 3: election(3, "{town} #{number}")}, complete=False
    )
    assert links.table["unit"].nunique() == 144
    assert set(links.table["method"]) == {"tidied id"}


def test_a_crosswalk_overrides_ids_and_its_slivers_join_nothing():
    earlier, later = election(1), election(2)
    later["precinct"] = np.roll(later["precinct"], 1)
    main = pd.DataFrame(
        {"precinct": later["precinct"], "earlier_precinct": earlier["precinct"], "share": 0.98}
    )
    slivers = main.assign(earlier_precinct=np.roll(earlier["precinct"], 5), share=0.02)
    found = linked(earlier, later, pd.concat([main, slivers], ignore_index=True))
    assert found.eval("home and method == 'crosswalk'").all()
    assert found["unit"].is_unique


def test_a_scrambled_crosswalk_is_not_believed():
    earlier, later = election(1), election(2, "x{ground}00")
    wrong = earlier.groupby("county")["precinct"].transform(lambda ids: ids.to_numpy()[::-1])
    found = linked(earlier, later, pd.DataFrame({"precinct": later["precinct"], "earlier_precinct": wrong}))
    assert found.eval("home and method == 'combined'").all()


@given(
    st.lists(
        st.lists(
            st.tuples(st.text("aW1 :0", max_size=6), st.sampled_from([0, 1, 500])), min_size=1, max_size=8
        ),
        min_size=1,
        max_size=3,
    ),
    st.booleans(),
)
def test_any_ids_get_one_unit_each_whatever_their_order(lists, complete):
    tables = dict(enumerate(pd.DataFrame(rows, columns=["precinct", "votes"]) for rows in lists))
    table = link_precincts(tables, complete=complete).table
    assert table["votes"].sum() == sum(votes for rows in lists for _, votes in rows)
    assert len(table) == sum(places["precinct"].nunique() for places in tables.values())
    assert (
        (table.groupby("unit")["election"].transform("nunique") == 1) == (table["method"] == "unlinked")
    ).all()
    backwards = link_precincts({at: places[::-1] for at, places in tables.items()}, complete=complete)
    pd.testing.assert_frame_equal(backwards.table, table)


def test_several_offices_give_the_widest_ones_votes_and_a_map_each():
    table = pd.DataFrame(
        [
            ("a", "U.S. House", "1", 30, 10),
            ("a", "U.S. House", "2", 5, 5),
            ("b", "U.S. House", "3", 90, 0),
            ("a", "Governor", None, 25, 35),
            ("b", "Governor", None, 60, 20),
        ],
        columns=["precinct", "office", "district", "left_votes", "right_votes"],
    )
    assert places_of(table).to_dict("list") == {
        "precinct": ["a", "b"],
        "votes": [60, 80],
        "left_share": [25 / 60, 0.75],
        "district_us house": ["1", "3"],
    }


@pytest.fixture
def match(electorate, tmp_path):
    def run(earlier, later, *options, status=0):
        for name, table in (("earlier", earlier), ("later", later)):
            left = (table["votes"] * table["left_share"]).round()
            prepared = table[["precinct"]].assign(left_votes=left, right_votes=table["votes"] - left)
            prepared.to_csv(tmp_path / f"{name}.csv", index=False)
        files = (tmp_path / "earlier.csv", tmp_path / "later.csv")
        output = electorate("match", *files, "--to", tmp_path / "links.csv", *options, status=status).output
        return output if status else (pd.read_csv(tmp_path / "links.csv"), output)

    return run


def test_match_shares_out_every_precinct_of_both_years(match, tmp_path):
    earlier, later = election(1), named(split(election(2), 2, number=13), "{town} {number}")
    table, output = match(earlier, later)
    for ids, share, places in (("precinct", "share", later), ("earlier_precinct", "earlier_share", earlier)):
        assert table.groupby(ids)[share].sum().to_dict() == pytest.approx(
            dict.fromkeys(places["precinct"], 1)
        )
    combined = table.query("method == 'combined'")
    assert combined["precinct"].tolist() == ["Elm:Ashby 13", "Elm:Ashby 3"]
    assert combined["earlier_share"].tolist() == pytest.approx([0.5, 0.5])
    assert f"{earlier['votes'][2] + 2 * later['votes'][2]:,.0f} (" in output

    (tmp_path / "links.csv").rename(tmp_path / "known.csv")
    again, _ = match(earlier, later, "--crosswalk", tmp_path / "known.csv")
    pd.testing.assert_frame_equal(again, table.replace("tidied id", "crosswalk"))


def test_match_links_each_voter_once(electorate, tmp_path):
    def prepared(places):
        left = (places["votes"] * places["left_share"]).round()
        votes = {"left_votes": left, "right_votes": places["votes"] - left}
        return places[["precinct"]].assign(**votes, office="Governor", level="precinct")

    earlier, later = prepared(election(1)), prepared(election(2))
    oak = earlier["precinct"].str.startswith("Oak:")
    pools = earlier.head(2).assign(precinct=["Elm:Absentee", "Oak:Total"], level="county", left_votes=9000)
    respelt = earlier.head(3).assign(precinct=["Elm:A-1", "Elm:A-2", "Elm:A-3"], office="State House")
    pd.concat([earlier[~oak], pools, respelt]).to_csv(tmp_path / "a.csv", index=False)
    pd.concat([later, pools.head(1)]).to_csv(tmp_path / "b.csv", index=False)
    output = electorate("match", tmp_path / "a.csv", tmp_path / "b.csv", "--to", tmp_path / "c.csv").output
    links = pd.read_csv(tmp_path / "c.csv")
    assert sorted(links["precinct"]) == sorted(later["precinct"])
    assert set(links.query("method == 'combined'")["earlier_precinct"]) == {"Oak:Total"}
    assert set(links["earlier_precinct"]) == {*earlier["precinct"][~oak], "Oak:Total"}
    assert "Elm:Absentee" in output
    assert "Elm:A-1" in output


def test_match_by_shapes_gives_shares_of_area(match, tmp_path):
    earlier, later = election(1), election(2, "x{ground}00")
    edges = np.arange(145.0)
    moved = np.where(edges == 1, 1.25, edges + 0.01)
    for name, table, at in (("old", earlier, edges), ("new", later, moved)):
        boxes = shapely.box(at[:-1] / 100, 0, at[1:] / 100, 0.01)
        geopandas.GeoDataFrame(table[["precinct"]], geometry=boxes, crs=4326).to_file(
            tmp_path / f"{name}.geojson"
        )
    shapes = ("--earlier-shapes", tmp_path / "old.geojson", "--later-shapes", tmp_path / "new.geojson")
    table, _ = match(earlier, later, *shapes)
    assert set(table["method"]) == {"shapes"}
    assert table["unit"].nunique() == 143
    assert table.query("precinct == 'Elm:x000'")["share"].tolist() == pytest.approx(
        [0.99 / 1.24, 0.25 / 1.24]
    )


def test_match_refuses_what_it_cannot_use(match, tmp_path):
    earlier, later = election(1), election(2)
    assert "no place in common" in match(
        earlier.query("county == 'Elm'"), later.query("county == 'Oak'"), status=1
    )
    assert "replace an input" in match(earlier, later, "--to", tmp_path / "later.csv", status=2)
    assert "go together" in match(earlier, later, "--later-shapes", "x.geojson", status=2)
    (tmp_path / "other.csv").write_text("precinct,earlier_precinct\nq,r\n")
    assert "no earlier_precinct" in match(earlier, later, "--crosswalk", tmp_path / "other.csv", status=1)
