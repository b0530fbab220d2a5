"""The contract that each registered model keeps, from its example to its section of the report."""

import io
import re

import pyarrow.parquet as pq
import pytest
from matplotlib.text import Text

from electorate.jobs import api
from electorate.jobs.runner.plan import read_plan
from electorate.jobs.runner.registry import MODELS
from tests.commands import latest
from tests.conftest import ROOT

FIXED_COLUMNS = {
    "positions": {
        "summary": "precincts races max_rhat min_ess",
        "precincts": "precinct position low high",
        "districts": "map year district median low high left_share share_low share_high contested",
        "races": "year office district left_share expected_left_share overperformance low high",
        "polarization": "year metric value low high",
        "scale": "parameter value low high",
    },
    "spatial": {
        "summary": "k log_posterior precincts max_rhat min_ess",
        "clusters": "k cluster weight mean sd voter_share",
        "draws": "k chain draw",
        "restarts": "k restart log_posterior",
        "modes": "k",
        "precincts": "k precinct cluster",
        "districts": "k",
        "polarization": "k population metric value low high",
    },
    "demographics": {"groups": "group support low high"},
    "ecological": {
        "support": "contest group choice votes share low high bound_low bound_high",
        "turnout": "contest group turnout low high",
        "units": "contest unit group choice votes",
        "preferred": "contest group choice probability",
        "gaps": "contest choice group other_group gap low high",
    },
    "polls": {
        "summary": "rep_share low high rep_seats seats_low seats_high",
        "seats": "",
        "trend": "",
        "pollsters": "",
    },
    "swing": {
        "metrics": "learner auc brier_skill mcc cross_entropy",
        "weights": "",
        "scores": "",
        "importance": "",
    },
    "blocs": {
        "summary": "deviance",
        "blocs": "precinct year bloc",
        "precinct_scores": "",
        "candidate_scores": "",
        "turnout": "",
    },
    "forecast": {"districts": "district left_share low high left_wins"},
}


@pytest.mark.parametrize("model", MODELS)
def test_every_key_is_described(model):
    assert [key for key, field in MODELS[model].settings.model_fields.items() if not field.description] == []


def test_the_built_in_example_gives_every_models_tables_and_section(electorate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = electorate("fit").stdout
    results = latest("results")
    page = (tmp_path / "results" / results["report"]).read_text()
    assert {fit["model"] for fit in results["fits"].values()} == set(MODELS)
    for name, fit in results["fits"].items():
        assert (fit["simulated"], fit["converged"], fit["run_warnings"]) == (True, True, []), name
        assert fit["findings"], name
        assert fit["estimates"], name
        assert f"{name} ({fit['model']}, simulated)" in printed
        assert "<img" in page.partition(f'<section id="fit-{name}">')[2].partition("</section>")[0], name
        for table, columns in {"excluded": "reason", **FIXED_COLUMNS.get(fit["model"], {})}.items():
            found = pq.read_schema(f"results/{fit['tables'][table]}").names
            assert {"fit", *columns.split()} <= set(found), (name, table)
        for table, path in fit["tables"].items():
            assert set(pq.read_table(f"results/{path}", columns=["fit"])["fit"].to_pylist()) <= {name}
            electorate("show", "results", name, table, "--limit", 2, "--format", "json")

    documented = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs" / "results.md").read_text(), re.DOTALL)[1],
        documented,
    )
    assert list(documented["summary"]["fit"]) == ["example-polls"]

    # `init` writes the very same plan and inputs, so there is nothing left to fit.
    electorate("init", "mine")
    electorate("check", "mine/plan.toml")
    assert f"\n{len(results['fits'])} reused in" in electorate("fit", "mine/plan.toml").stdout

    monkeypatch.chdir("mine")
    check_in_python(api.open(tmp_path / "results"), read_plan("plan.toml"))


def test_the_defaults_that_init_comments_out_are_the_real_ones(electorate, tmp_path):
    electorate("init", tmp_path)
    plan = tmp_path / "plan.toml"
    before = read_plan(str(plan))
    text, count = re.subn(r"(?m)^# (\w+ = (?!\.\.\.).*)$", r"\1", plan.read_text())
    plan.write_text(text)
    assert count > 0
    assert read_plan(str(plan)) == before

    assert "exists already" in electorate("init", tmp_path, status=2).stderr
    assert plan.read_text() == text


def overprinted(figure):
    """The texts that a figure draws over others, or off its edge."""
    boxes, draw = {}, Text.draw

    def noted(text, renderer):
        if text.get_visible() and text.get_text().strip() and text.get_rotation() % 90 == 0:
            boxes[text] = text.get_window_extent(renderer).padded(-1)
        draw(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", noted)
        figure.set_layout_engine("none")
        figure.draw_without_rendering()
    return [
        text.get_text()
        for text, box in boxes.items()
        if box.count_overlaps(list(boxes.values())) > 1
        or not all(figure.bbox.contains(*end) for end in box.get_points())
    ]


def widths(result):
    """The summed width of each kind of interval in a result's tables."""
    return {
        (name, low): (table[low.replace("low", "high")] - table[low]).sum()
        for name, table in result.tables.items()
        for low in table.columns
        if re.search(r"(^|_)low$", low) and "bound" not in low and table[low].notna().any()
    }


def check_in_python(opened, plan):
    """Each stored example gives its figures and draws, and a lower level narrows all its intervals."""
    narrow = {}
    for name, fit in plan.fits.items():
        result, keys = opened[name], fit.settings.model_dump(exclude_unset=True) | {"level": 0.6}
        narrow[name] = api.fit(fit.model.name, upstream=narrow, **keys)
        before, after = widths(result), widths(narrow[name])
        assert before, name
        assert [key for key in before if not after[key] < before[key]] == [], name
        assert not re.search(r"90% (interval|range)|nine \w* ?(of|in) ten", narrow[name]._repr_html_()), name
        for key, figure in result.figures.items():
            assert overprinted(figure) == [], (name, key)
        figure.savefig(pdf := io.BytesIO(), format="pdf")
        assert pdf.getvalue().startswith(b"%PDF")
        if result.model not in ("series", "swing", "blocs"):
            assert result.to_arviz().posterior.sizes["draw"] >= 100, name
