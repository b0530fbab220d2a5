import tomllib

import pytest

from electorate.jobs.core.plan_text import assignment
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.report.page import setting_rows


def test_inputs_are_listed_as_the_plan_gave_them():
    past = [
        {"path": "a.csv", "year": 2020, "office": "house"},
        {"path": "b.csv", "where": {"special": False}, "year": 2022, "office": "house"},
    ]
    rows = dict(setting_rows(Settings(past=past, next="next.csv", swing=0).model_dump(mode="json")))
    assert [tomllib.loads(f"x = {rows[key]}")["x"] for key in ("past[1]", "past[2]")] == past
    assert (rows["next"], rows["swing"], rows["match_incumbents"]) == ("next.csv", "0.0", "false")
    assert "polls" not in rows


@pytest.mark.parametrize(
    "value",
    [
        [{"path": f"data/past-{year}.csv", "year": year} for year in range(2000, 2020)],
        {"Center City": [f"precinct {number}" for number in range(30)], "East": ["1"], "West": {}},
    ],
)
def test_a_long_value_is_written_on_short_lines(value):
    text = assignment("key", value)
    assert tomllib.loads(text) == {"key": value}
    assert max(map(len, text.splitlines())) <= 100
