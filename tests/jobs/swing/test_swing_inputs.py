import numpy as np
import pandas as pd
import pyreadstat
import pytest

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs import api
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.swing import load as loading
from electorate.jobs.swing.outcome import behaviour
from electorate.jobs.swing.settings import Settings


def loaded(keys, **changes):
    inputs = Inputs()
    return loading.load(Settings(**keys | changes), inputs), inputs


def behaviours(rows, **keys):
    frame = pd.DataFrame(rows).rename(columns="wave{}".format)
    settings = Settings(survey="unread", votes=list(frame), predictors=["wave0"], **keys)
    frame = frame.assign(source_file="panel.csv", source_row=frame.index + 2)
    return behaviour(frame, settings.votes, settings).fillna("unknown").tolist()


def with_outcome(keys, **columns):
    panel = keys["survey"]
    survey = panel.assign(swung=(panel["first_vote"] != panel["last_vote"]).astype(int)).assign(**columns)
    return keys | {"survey": survey, "votes": None, "outcome": "swung"}


def test_full_and_temporary_defectors():
    cases = {
        ("D", "D", "D"): "steady",
        ("R", None, "r"): "steady",
        ("D", "D", "R"): "full defector",
        ("R", "Undecided", "D"): "full defector",
        ("D", "R", "D"): "temporary defector",
        ("R", "Don’t know", "R"): "temporary defector",
        ("D", "R", None): "unknown",
        ("Not sure", "R", "R"): "unknown",
    }
    assert behaviours(list(cases)) == list(cases.values())


def test_parties_by_name_or_by_column():
    rows = [("Obama", "Clinton"), ("Obama", "Trump"), ("Romney", "Johnson"), ("Romney", "Trump")]
    expected = ["steady", "full defector", "unknown", "steady"]
    assert behaviours(rows, left=["Obama", "Clinton"], right=["Romney", "Trump"]) == expected
    reverse = {"left": {"wave0": [1], "wave1": [2]}, "right": {"wave0": [2], "wave1": ["1"]}}
    assert behaviours([(1, 2), (1, 1), (2, 3), (2, 1)], **reverse) == expected


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (
            [("Obama", "Clinton"), ("Romney", "Trump")],
            {},
            r"hold 4 answers.*rows \[2, 3\].*`left` and `right`",
        ),
        ([(0, 0, 0), (1, 9, 1)], {}, "row 3: wave1 is neither party"),
        ([(1, 2), (2, 1)], {}, "100% of voters change sides.*in reverse"),
        ([("D", "D"), ("R", "R")], {"left": ["D"], "right": ["Rep"]}, "nobody's wave0 is among the `right`"),
        ([("D", "D"), ("R", "R")], {"left": ["D", "R"], "right": ["R"]}, "both `left` and `right`"),
    ],
)
def test_ambiguous_votes_are_refused(rows, keys, message):
    with pytest.raises(InputError, match=message):
        behaviours(rows, **keys)


@pytest.mark.parametrize(
    ("swung", "message"),
    [
        (0, "one class.*swing voters"),
        (1, "one class.*steady voters"),
        (np.nan, "no respondent has a usable answer"),
        (np.arange(900) < 8, "too few swing voters: 8 of 900.*3 folds need 6"),
        (np.arange(900) % 3, "row 4: swung is neither 1 nor 0"),
    ],
)
def test_an_unusable_outcome_is_refused(quick, swung, message):
    with pytest.raises(InputError, match=message):
        loaded(with_outcome(quick, swung=swung))


@pytest.mark.parametrize("spelling", [{0: "No", 1: "yes"}, {0: False, 1: True}, {0: "0.0", 1: "1"}])
def test_spellings_of_an_outcome(quick, spelling):
    plain = loaded(with_outcome(quick))[0].sample
    spelt = loaded(with_outcome(quick, swung=lambda panel: panel["swung"].map(spelling)))[0].sample
    np.testing.assert_array_equal(spelt.swung, plain.swung)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"votes": None}, "either outcome"),
        ({"outcome": "split_ticket"}, "either outcome"),
        ({"left": ["Democrat"]}, "both left and right"),
        ({"predictors": ["age", "age"]}, "listed twice"),
        ({"predictors": ["age", "last_vote"]}, 'built from "last_vote"'),
        ({"predictors": ["midway_intention"], "known_before": ["midway_intention"]}, "built from"),
        ({"votes": None, "outcome": "age"}, 'built from "age"'),
        ({"groups": {"views": ["economi"]}}, 'groups names "economi"'),
        ({"groups": {"age": ["age"]}}, "name of a predictor"),
        ({"missing": {"aeg": [99]}}, 'missing names "aeg"'),
        ({"predictors": ["age"], "without": ["age"]}, "leaves no predictor"),
    ],
)
def test_inconsistent_keys_are_refused(quick, changes, message):
    with pytest.raises(UsageError, match=message):
        api.fit("swing", **quick | changes)


def test_every_row_is_used_or_excluded(quick):
    panel = quick["survey"]
    panel.loc[0, "last_vote"] = None
    panel.loc[[1, 2], "survey_weight"] = [0, np.nan]
    survey, inputs = loaded(quick, weight="survey_weight")
    assert inputs.audit.excluded()["source_row"].tolist() == [2, 3, 4]
    assert sorted(survey.people["source_row"]) == list(range(5, 902))
    assert inputs.audit.warnings == []


@pytest.mark.parametrize(("name", "cells"), [("age", 50), ("interest", 1)])
def test_text_in_a_quantity_is_refused_until_it_is_listed_as_missing(quick, name, cells):
    panel = quick["survey"]
    refused = panel.index < cells
    blank = loaded(quick, survey=panel.assign(**{name: panel[name].mask(refused)}))[0].sample
    quick["survey"] = panel.assign(**{name: panel[name].astype(str).mask(refused, "Refused")})
    with pytest.raises(InputError, match=f"row 2: {name} is text.*`missing`"):
        loaded(quick)
    np.testing.assert_array_equal(loaded(quick, missing=["refused"])[0].sample.answers, blank.answers)


@pytest.mark.parametrize(
    ("spelling", "scale", "shift"), [("{},5", 1, 0.5), ("{}%", 1, 0), ("{},000.00", 1000, 0)]
)
def test_a_refusal_does_not_turn_formatted_numbers_into_categories(quick, spelling, scale, shift):
    panel, refused = quick["survey"], quick["survey"].index < 20
    plain = loaded(quick, survey=panel.assign(interest=(panel["interest"] * scale + shift).mask(refused)))[0]
    written = panel["interest"].astype(int).map(spelling.format).mask(refused, "Refused")
    spelt = loaded(quick, survey=panel.assign(interest=written), missing=["Refused"])[0]
    assert spelt.predictors == plain.predictors
    np.testing.assert_array_equal(spelt.sample.answers, plain.sample.answers)


def test_an_ambiguous_number_beside_a_refusal_is_refused(quick, tmp_path):
    written = quick["survey"]["age"].map("{},000".format).mask(lambda age: age.index < 20, "Refused")
    quick["survey"].assign(age=written).to_csv(path := tmp_path / "panel.csv", sep=";", index=False)
    with pytest.raises(InputError, match=r"panel\.csv: age is .*Set decimal"):
        loaded(quick, survey=path, missing=["Refused"])
    survey, _ = loaded(quick, survey={"path": path, "decimal": "."}, missing=["Refused"])
    assert np.nanmax(survey.sample.answers) == 89_000


@pytest.mark.parametrize(
    ("age", "message"),
    [
        (lambda panel: panel["respondent"], "has 900 categories"),
        (lambda panel: panel["interest"].astype(str).mask(panel.index < 9, "Skipped"), "read as categories"),
        (40, "the same for every respondent"),
    ],
)
def test_doubtful_predictors_are_pointed_out(quick, age, message):
    (warning,) = loaded(quick, survey=quick["survey"].assign(age=age))[1].audit.warnings
    assert message in warning


@pytest.mark.parametrize(
    ("added", "message"),
    [
        (["why"], "why may leak the outcome: alone it gives an AUC of 1.00"),
        (["first_vote", "last_vote"], "first_vote and last_vote may leak the outcome: together"),
    ],
)
def test_a_leak_is_refused_until_it_is_known_before(quick, added, message):
    keys = with_outcome(quick, why=lambda panel: panel["age"].where(panel["swung"] == 1))
    keys["predictors"] = quick["predictors"] + added
    with pytest.raises(InputError, match=f"{message}.*known_before"):
        loaded(keys)
    assert len(loaded(keys, known_before=added)[0].predictors) == 7 + len(added)


def test_repeated_respondents_are_refused(quick):
    assert loaded(quick, predictors=["party_id", "interest"])[1].audit.warnings == []
    quick["survey"] = pd.concat([quick["survey"], quick["survey"][:300]])
    with pytest.raises(InputError, match=r"listed more than once.*twins"):
        loaded(quick)
    assert len(loaded(quick, survey={"path": quick["survey"], "accept": ["twins"]})[0].sample) == 1200
    with pytest.raises(InputError, match="row 902: this respondent is in an earlier row"):
        loaded(quick, id="respondent")


@pytest.mark.parametrize(
    ("votes", "earlier", "later"),
    [
        (["vote12_2012", "plan_2016", "vote_2016"], "age.2014", "news.2016"),
        (["vote_2012", "plan_2015", "vote_2016"], "age.2012", "news.2015"),
        (["vote_2012", "plan_2015", "vote_2016"], "age.2011", "news.2020"),
        (["w1_vote", "w2_plan", "w3_vote"], "w1_view2", "news_Wave2"),
        (["vote12", "plan15", "vote16"], "q40", "news16"),
    ],
)
def test_a_later_wave_is_refused_by_its_name(quick, votes, earlier, later):
    names = dict(zip([*quick["votes"], "age", "interest"], [*votes, earlier, later], strict=True))
    keys = {
        "survey": quick["survey"].rename(columns=names),
        "votes": votes,
        "predictors": [votes[0], earlier, later],
    }
    with pytest.raises(InputError, match=rf'^DataFrame: the predictor {later} may leak.*= \["{later}"\].$'):
        loaded(keys)
    assert len(loaded(keys, known_before=[later])[0].predictors) == 3


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_stata_and_spss_files_give_the_same_sample(quick, tmp_path, write):
    panel, path = quick["survey"], str(tmp_path / "panel")
    codes = {"Democrat": 1, "Republican": 2, "Undecided": 8}
    labels = {column: {code: party for party, code in codes.items()} for column in quick["votes"]}
    write(
        panel.assign(**{column: panel[column].map(codes) for column in labels}),
        path,
        variable_value_labels=labels,
    )
    expected = loaded(quick)[0].sample
    for changes in ({"survey": path, "undecided": [8]}, {"survey": {"path": path, "labels": True}}):
        sample = loaded(quick, **changes)[0].sample
        np.testing.assert_array_equal(sample.answers, expected.answers)
        np.testing.assert_array_equal(sample.swung, expected.swung)


@pytest.mark.parametrize("limit", ["MOST_RESPONDENTS", "MOST_COLUMNS"])
def test_a_survey_over_a_limit_is_refused(quick, monkeypatch, limit):
    monkeypatch.setattr(loading, limit, 8)
    with pytest.raises(InputError, match="over the limit of 8"):
        loaded(quick)


def one_item(answers, **keys):
    survey = pd.DataFrame({"item": np.resize(answers, 400), "swung": np.arange(400) // 200})
    return loaded({"survey": survey, "outcome": "swung", "predictors": ["item"]}, **keys)[0].sample.answers


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        (range(1, 8), [998]),
        (range(1, 8), [777, 998]),
        (range(1, 8), [9]),
        (range(1, 8), [100]),
        (range(1, 8), [-9, -8, -5]),
        (range(1, 8), [-5]),
        (range(1, 6), [8, 9]),
        (range(11), [88]),
        (range(-3, 4), [-9]),
        ([0, 1], [9]),
        ([1, 2], [-1]),
        (range(18, 90), [-9]),
        (range(0, 101, 5), [-1]),
        (range(0, 101, 5), [997]),
        (range(10_000, 200_000, 5000), [9_999_999]),
    ],
)
def test_a_code_off_the_scale_is_refused_until_it_is_settled(scale, codes):
    answers = [*scale, *codes]
    with pytest.raises(InputError, match=f"row {len(scale) + 2}: item is off the scale.*`missing`.*verified"):
        one_item(answers)
    assert set(one_item(answers, missing=codes).ravel()) & set(answers) == set(scale)
    assert set(one_item(answers, verified=["item"]).ravel()) == set(answers)


@pytest.mark.parametrize(
    "answers",
    [
        range(-3, 4),
        [-2, -1, 1, 2],
        range(-20, 50),
        range(18, 100),
        [0, 1, 5, 10, 20, 50, 1000],
        [*range(20_000, 90_000, 1000), 2_500_000],
        [*[0, 1, 2, 3] * 60, 4, 5, 6, 8],
    ],
)
def test_real_answers_are_not_taken_for_codes(answers):
    assert set(one_item(answers).ravel()) == set(answers)


@pytest.mark.parametrize("unit", ["-", "points"])
def test_a_row_of_units_is_no_respondent(quick, tmp_path, unit):
    panel = quick["survey"]
    units = pd.DataFrame([dict.fromkeys(panel.select_dtypes("number"), unit)])
    pd.concat([units, panel]).to_csv(tmp_path / "survey.csv", index=False)
    with pytest.raises(InputError, match="row 2: this is a row of units"):
        loaded(quick, survey=str(tmp_path / "survey.csv"))
