import json

import fsspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from electorate.cluster.errors import UsageError
from electorate.jobs.runner.plan import parse_plan, read_plan
from electorate.jobs.runner.registry import MODELS
from tests.toy import Toy

pytestmark = pytest.mark.usefixtures("toy")

ONE_FIT = '[toy.a]\nnumbers = "a.csv"\n'


def problems(text):
    with pytest.raises(UsageError) as caught:
        parse_plan(text if isinstance(text, bytes) else text.encode(), "plan.toml")
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE_FIT + "scael = 2", 'plan.toml, [toy.a]: unknown key "scael". Did you mean "scale"?'),
        ('[toy.a]\nnumbers = { path = "a", were = {} }', 'unknown key "numbers.were". Did you mean "where"?'),
        (ONE_FIT + 'more = ["a", { path = "b", colums = {} }]', '"more[2].colums". Did you mean "columns"?'),
        (ONE_FIT + "more = [{ where = {} }]", "more[1].path: this key is required."),
        (
            ONE_FIT + "scale = 1.5",
            "scale: should be an integer, got a number with a fractional part, or a list.",
        ),
        ("[toy.a]", "numbers: this key is required."),
        ("[tyo.a]", 'unknown model "tyo". Did you mean "toy"?'),
        ("seed = 1\n" + ONE_FIT, 'unknown key "seed"'),
        ('[toy]\nnumbers = "a.csv"', "needs a table with a name"),
        ('[[toy]]\nnumbers = "a.csv"', "needs a table with a name"),
        ("", "has no fits"),
        (ONE_FIT + "scale =\xa02", "That line is 'scale =\\xa02'."),
        (ONE_FIT + ONE_FIT, "line 3"),
        ('[toy.a]\nnumbers = "C:\\data\\a.csv"', "single quotes"),
        (ONE_FIT.encode("utf-16"), "Save it as UTF-8"),
        (ONE_FIT + 'on = "aa"', 'the plan has no toy fit "aa". Did you mean "a"?'),
        (ONE_FIT + 'on = "a"', "circle: a -> a"),
        (ONE_FIT + 'on = "b"\n[toy.b]\nnumbers = "b.csv"\non = "a"', "in a circle"),
    ],
)
def test_a_wrong_plan_is_explained(text, message):
    assert message in problems(text)


@pytest.mark.parametrize("name", ["..", "../up", "a/b", "a b", "", "a.", "-a", "a*", "a\n", "x" * 101])
def test_a_name_must_be_safe_as_an_object_key(name):
    assert "a name has up to 100" in problems(f'[toy.{json.dumps(name)}]\nnumbers = "a.csv"')


def test_names_and_upstream_models_are_checked_across_models(monkeypatch):
    monkeypatch.setitem(MODELS, "other", Toy("other", "Other"))
    other = '[other.{}]\nnumbers = "a.csv"\n'
    assert "taken by [toy.a]" in problems(ONE_FIT + other.format("a"))
    assert '"b" is a other fit. Name a toy fit.' in problems(other.format("b") + ONE_FIT + 'on = "b"')


def test_every_fits_problems_come_at_once():
    assert len(problems(ONE_FIT + "x = 1\ny = 2\n[toy.b]\n[nothing.c]").splitlines()) == 4


def test_a_plan_saved_on_windows_is_read_from_any_url(tmp_path):
    with fsspec.open("memory://plans/nightly.toml", "wb") as file:
        file.write(ONE_FIT.replace("\n", "\r\n").encode("utf-8-sig"))
    plan = read_plan("memory://plans/nightly.toml")
    assert (plan.base, plan.fits["a"].settings.numbers.path) == ("memory://plans", "a.csv")
    assert read_plan("memory://plans/nightly.toml", data="memory://data").base == "memory://data"
    with pytest.raises(UsageError, match="no such folder"):
        read_plan("memory://plans/nightly.toml", data=str(tmp_path / "absent"))


def test_a_missing_plan_is_a_bad_call(tmp_path):
    for path in (tmp_path / "absent.toml", tmp_path, "nonsense://plan.toml"):
        with pytest.raises(UsageError):
            read_plan(str(path))


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value) if isinstance(value, str | bool) else str(value)


VALUES = st.recursive(
    st.integers()
    | st.floats()
    | st.booleans()
    | st.dates()
    | st.times()
    | st.sampled_from(["a", "a.csv", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["path", "columns", "where", "year", "office", "x"]), inner, max_size=3
        )
    ),
    max_leaves=5,
)


@pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(data=st.data())
def test_any_keys_give_a_plan_or_our_own_error(model, data):
    fields = model.settings.model_fields
    # With the required keys filled in, the checks that span several keys get their turn.
    keys = {key: "a.csv" for key, field in fields.items() if field.is_required()}
    keys |= data.draw(st.dictionaries(st.sampled_from([*fields, "x"]), VALUES, max_size=3))
    text = f"[{model.name}.a]\n" + "\n".join(f"{key} = {_toml(value)}" for key, value in keys.items())
    _parses_or_explains(text.encode())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.binary(max_size=40) | st.text("[]toy.a=\"'{}1,\n#", max_size=30).map(str.encode))
def test_any_bytes_give_a_plan_or_our_own_error(content):
    _parses_or_explains(content)


def _parses_or_explains(content):
    try:
        outcome = parse_plan(content, "plan.toml")
    except UsageError as error:
        outcome = str(error).startswith("plan.toml")
    assert outcome


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("[forecast.a]\nswing = -5", "swing: should be greater than or equal to -0.3. For -5%, give -0.05."),
        ("[forecast.a]\nswing = 0.4", "swing: should be less than or equal to 0.3."),
        ("[spatial.a]\nchains = -5", "chains: should be greater than or equal to 1."),
        ('[polls.a]\nelection_day = "11/8/2022"', "election_day: should be a date, written as 2022-11-08."),
    ],
)
def test_a_percentage_or_another_spelling_of_a_date_is_told_the_right_form(table, message):
    with pytest.raises(UsageError) as refusal:
        parse_plan(table.encode(), "plan.toml")
    assert any(line.endswith(message) for line in str(refusal.value).splitlines())
