import re

import numpy as np
import pytest

from electorate.jobs import api
from electorate.jobs.report.blocks import Chart, Table
from electorate.jobs.report.fragment import section_html
from electorate.jobs.report.style import report_style
from electorate.jobs.swing.findings import voter_file_finding
from electorate.jobs.swing.section import section
from electorate.jobs.swing.simulate import simulate


def test_the_section_and_headline_agree_with_the_scores(quick):
    survey = simulate(respondents=2000, predictors=7)[0]
    result = api.fit("swing", **quick | {"survey": survey}, indicators=["split_ticket"], level=0.8)
    with report_style():
        blocks = list(section(result))
    tables = {block.title: block for block in blocks if isinstance(block, Table)}

    held_out = result["scores"].query("sample == 'validation'").sort_values("score", ascending=False)
    deciles = tables["Working down from the highest scores"].rows
    found = (held_out["outcome"].cumsum() / held_out["outcome"].sum()).iloc[
        deciles["Respondents"].cumsum() - 1
    ]
    np.testing.assert_allclose(deciles["Swing voters so far"], found)
    assert f"the 10% with the highest scores include {found.iloc[0]:.0%} of the swing" in result.findings[0]

    accuracy = tables["Accuracy of each model’s scores"]
    shown = accuracy.rows[["AUC", *accuracy.intervals["AUC"]]]
    np.testing.assert_array_equal(shown, result["metrics"][["auc", "auc_low", "auc_high"]])
    assert sorted(tables["Every predictor"].rows["Predictor"]) == sorted(quick["predictors"])

    figures = {block.name: block.figure for block in blocks if isinstance(block, Chart)}
    assert all(axes.get_xlabel() for figure in figures.values() for axes in figure.axes)
    assert figures["indicators"].axes[0].get_ylabel()
    assert all(axes.get_xlim() == axes.get_ylim() for axes in figures["calibration"].axes)

    words = re.sub("<[^>]*>", " ", section_html(section(result))) + " ".join(result.findings)
    assert set(re.findall(r"(\d+)% interval", words)) == {"80"}
    assert not re.search(r"\bcall(ed|s|ing)\b|metrics table", words)


@pytest.mark.parametrize("informative", [True, False])
def test_flags_from_useless_scores_carry_the_caveat(informative):
    assert ("not shown to beat chance" in voter_file_finding(900, 277, informative)) != informative
