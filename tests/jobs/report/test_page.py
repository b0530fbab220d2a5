import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import matplotlib
import pandas as pd
import pytest

from electorate.jobs import api
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import cell_text
from electorate.jobs.report.blocks import Table
from electorate.jobs.runner.reporting import draw_section
from tests.commands import latest, totals
from tests.toy import write_numbers, write_plan

pytestmark = pytest.mark.usefixtures("toy")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.ids, self.text = [], [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, text):
        self.text += re.sub(r"\s+", " ", text)


@pytest.fixture
def run(electorate, tmp_path):
    def stored_page(*options, status=0, **fits):
        electorate("fit", write_plan(tmp_path, **fits), "--output", tmp_path / "out", *options, status=status)
        report = latest(tmp_path / "out")["report"]
        return report and Page(tmp_path / "out" / report)

    return stored_page


def test_the_page_is_self_contained_and_users_text_stays_text(run, tmp_path):
    label = '"><script>alert(1)</script> $\\bad{$ {{ 7*7 }}'
    write_numbers(tmp_path, "a", 1, label=label)
    page = run(a={})
    assert page.tags.count("script") == 1
    assert page.text.count(label) == 10
    assert page.tags.count("img") == 1
    assert all(link.startswith("data:") or link.removeprefix("#") in page.ids for link in page.links)


def test_the_overview_has_findings_attention_and_what_moved(run, tmp_path):
    run(a={}, b={}, c={"fault": "mixing", "simulated": True})
    write_numbers(tmp_path, "a", 5)
    write_numbers(tmp_path, "b", -1)
    text = run("--only", "a", "--only", "b", a={}, b={}, status=1).text
    for expected in (
        "The total is 5",
        "Failed: b.csv, row 2",
        "Stale: its last good result",
        "Of 3 fits, 1 failed, 1 cannot be relied on and 1 passed its checks.",
        "The chains disagree.",
        "Simulated data.",
        "from an earlier run",
        "input a.csv changed",
        "atotal35+2",
    ):
        assert expected in text


def test_a_section_is_drawn_once_by_whichever_needs_it_first(run, electorate, tmp_path, monkeypatch):
    assert run("--no-report", a={}) is None
    electorate("report", tmp_path / "out", "--to", tmp_path / "page.html")
    assert Page(tmp_path / "page.html").tags.count("img") == 1
    run("--no-report", a={}, b={})
    assert run(a={}, b={}).tags.count("img") == 2
    monkeypatch.delattr("tests.toy.section")
    page = run(a={}, b={})
    assert page.tags.count("img") == 2
    assert "could not be drawn" not in page.text


def test_a_drawing_failure_loses_no_fit(run, electorate, tmp_path):
    write_numbers(tmp_path, "a", 4, label="undrawable")
    page = run(a={}, b={})
    assert "could not be drawn (ValueError: planted)" in page.text
    assert (page.tags.count("img"), totals(tmp_path / "out")) == (1, {"a": 4, "b": 3})
    assert (
        "could not be drawn" in electorate("report", tmp_path / "out", "--to", tmp_path / "page.html").stderr
    )


def test_the_report_is_written_through_a_link_and_not_over_it(run, electorate, tmp_path):
    run(a={})
    (tmp_path / "link.html").symlink_to(tmp_path / "page.html")
    electorate("report", tmp_path / "out", "--to", tmp_path / "link.html")
    assert "The total is 3" in Page(tmp_path / "page.html").text
    assert "is a folder" in electorate("report", tmp_path / "out", "--to", tmp_path, status=2).stderr


def test_threads_draw_alike_and_leave_matplotlibs_settings_alone():
    result = Result({"rows": pd.DataFrame({"label": ["$\\bad{$"], "value": pd.array([None], "Int64")})})
    with matplotlib.rc_context({"axes.titlesize": 30}):
        with ThreadPoolExecutor(4) as pool:
            sections = set(pool.map(draw_section, ["toy"] * 8, [result] * 8))
        assert (matplotlib.rcParams["axes.titlesize"], matplotlib.rcParams["text.parse_math"]) == (30, True)
    assert sections == {draw_section("toy", result)}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.51234, "0.512"),
        (-5012345.678, "-5,012,346"),
        (1.0042, "1.004"),
        (2008, "2008"),
        (2008.0, "2008"),
        (1.234e-7, "1.23e-07"),
        (-0.0, "0"),
        (float("nan"), ""),
        (float("inf"), "inf"),
        (True, "yes"),
        (pd.Timestamp("2016-11-08"), "2016-11-08"),
    ],
)
def test_cells_are_worded_for_people(value, text):
    assert cell_text(value) == text


def test_a_tables_formats_line_its_numbers_up(monkeypatch):
    rows = pd.DataFrame({"Share": [0.5, 0.0123, None]})
    monkeypatch.setattr("tests.toy.section", lambda _: [Table("Shares", rows, formats={"Share": ".1%"})])
    assert _cells() == ["50.0%", "1.2%", ""]


def test_an_interval_follows_its_estimate_and_no_zero_has_a_minus(monkeypatch):
    rows = pd.DataFrame({"Lean": [0.5, -1e-9], "from": [-0.25, None], "to": [0.75, None]})
    table = Table("Leans", rows, formats={"Lean": ".0%"}, intervals={"Lean": ("from", "to")})
    monkeypatch.setattr("tests.toy.section", lambda _: [table])
    assert _cells() == ["50% <small>(-25% to 75%)</small>", "0%"]


def _cells():
    return re.findall(r"<td>(.*)", draw_section("toy", Result({})))


def test_a_grave_warning_and_a_minor_one_get_different_verdicts_and_only_doubts_are_inherited(run, tmp_path):
    write_numbers(tmp_path, "minor", 5000)
    fits = {"minor": {}, "vague": {"fault": "vague"}, "unmixed": {"fault": "mixing"}}
    run(
        "--no-report",
        **fits,
        **{f"on-{name}": {"on": name} for name in fits},
        last={"on": "on-vague"},
        alike={"on": "vague", "fault": "vague"},
    )
    opened = api.open(tmp_path / "out")
    assert {name: fit.verdict.label for name, fit in opened.items()} == {
        **dict.fromkeys(["minor", "on-minor"], "Passed"),
        **dict.fromkeys(["vague", "on-vague", "last", "alike"], "Use with caution"),
        **dict.fromkeys(["unmixed", "on-unmixed"], "Do not rely on it"),
    }
    assert opened["minor"].warnings == opened["minor"].remarks == ["Some values are over 1000."]
    assert opened["on-minor"].warnings == []
    assert opened["alike"].doubts == opened["vague"].doubts
    assert opened["last"].doubts == ["on-vague: vague: The total is barely identified."]
