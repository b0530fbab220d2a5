import re

import numpy as np
import pandas as pd
import pytest

from electorate.jobs.api import fit
from electorate.jobs.ecological.section import section
from electorate.jobs.ecological.simulate import example, simulate
from electorate.jobs.report.blocks import Chart, Table
from electorate.jobs.report.fragment import section_html
from electorate.jobs.report.style import report_style

KEYS = example()["example-ecological"]
RATES = {"a": (0.8, 0.1), "b": (0.1, 0.6)}


def drawn(result):
    with report_style():
        blocks = list(section(result))
    tables = {block.title: block for block in blocks if isinstance(block, Table)}
    return tables, {block.name: block.figure for block in blocks if isinstance(block, Chart)}


@pytest.fixture(scope="module")
def result():
    return fit("ecological", **KEYS, level=0.95)


def test_every_precinct_and_district_is_listed_with_its_interval(result):
    tables, _ = drawn(result)
    for title, source, header, place, value in (
        ("Votes by precinct", "units", "Precinct", "unit", "votes"),
        ("Support in every district", "districts", "District", "district", "share"),
    ):
        table = tables[title]
        cells = result[source].query("contest == 'Mayor' and group == 'Black' and choice == 'Party A'")
        listed = table.rows.query("Contest == 'Mayor'").set_index(header).loc[cells[place]]
        columns = ["Black for its first choice", *table.intervals["Black for its first choice"]]
        tolerance = 0.5 if value == "votes" else 1e-4
        np.testing.assert_allclose(listed[columns], cells[[value, "low", "high"]], atol=tolerance)
    assert max(len(one.rows.columns) - 2 * len(one.intervals) for one in tables.values()) <= 8


def test_a_large_fit_lists_each_precinct_once_though_contests_cover_different_areas():
    made = simulate(RATES, "xy", units=1500)
    number = made.choices["unit"].str.removeprefix("precinct-").astype(int)
    choices = made.choices.assign(contest=np.select([number <= 1100, number <= 1400], ["A", "B"], "C"))
    choices = pd.concat([choices, choices[number > 1390].assign(contest="D")])
    tables, _ = drawn(fit("ecological", groups=made.groups, choices=choices, draws=100))
    largest, others = (
        tables[title].rows for title in ("Votes by precinct: A", "Votes in the other precincts")
    )
    assert sorted([*largest["Precinct"], *others["Precinct"]]) == sorted(made.groups["unit"].unique())
    cast = made.choices.groupby("unit")["votes"].sum()
    assert list(others["Votes cast"]) == list(cast[others["Precinct"]])


def test_figures_show_the_tables_numbers(result):
    _, figures = drawn(result)
    support = result["support"].set_index(["contest", "group", "choice"])
    share, low, high = support.loc[("Primary", "White", "Candidate 1"), ["share", "low", "high"]]
    named = {
        name: point
        for marks, names in figures["contests"].named
        for name, point in zip(names, marks.get_offsets(), strict=True)
    }
    assert (
        named[f"Primary: {share:.0%} ({low:.0%} to {high:.0%}) of White voters for Candidate 1"][0] == share
    )
    rows = result["performance"].query("contest == 'Mayor' and group == 'Black'")
    np.testing.assert_allclose(
        figures["districts"].named[0][0].get_offsets(), rows[["people_share", "margin"]]
    )
    assert [len(names) for _, names in figures["precincts"].named] == [200] * 3
    assert all(axes.get_xlabel() for figure in figures.values() for axes in figure.axes)


@pytest.mark.parametrize(("kind", "figures"), [("groups", 7), ("transitions", 4)])
def test_the_page_has_the_level_and_plain_words_and_keeps_names_as_text(kind, figures):
    groups = KEYS["groups"].replace("Black", "_$<b>{x}$")
    result = fit("ecological", **KEYS | {"groups": groups}, kind=kind, level=0.8, draws=200)
    page = section_html(section(result))
    assert (page.count("<img"), "<b>" in page) == (figures, False)
    words = re.sub("<[^>]*>", " ", page) + " ".join(result.findings)
    assert set(re.findall(r"(\d+)% interval", words)) == {"80"}
    assert not re.search(r"\bunits?\b", words, re.IGNORECASE)


def test_findings_set_an_uncertain_preference_apart():
    made = simulate(RATES | {"c": (0.3, 0.3)}, "xy", mixing=(1, 1, 0.05))
    findings = fit("ecological", groups=made.groups, choices=made.choices).findings
    assert findings[0].startswith("Voting is polarized: a and b voters prefer different candidates.")
    assert [phrase in findings[1] for phrase in ("of a voters chose x", "of c voters")] == [True, False]
    assert "it is uncertain whom c voters preferred" in findings[2]


def test_findings_from_a_few_precincts_say_so():
    made = simulate(RATES, "xy", units=6, mixing=0.2)
    result = fit("ecological", groups=made.groups, choices=made.choices)
    assert "under 10 precincts" in result.doubts[0]
    assert all("rests on under 10 precincts" in finding for finding in result.findings)


def test_the_largest_switch_is_the_planted_one():
    made = simulate({"x": (0.95, 0.05), "y": (0.3, 0.7)}, "xy", place_sd=0)
    findings = fit("ecological", groups=made.groups, choices=made.choices, kind="transitions").findings
    assert findings[1].startswith("The largest estimated switch is from y to x:")
