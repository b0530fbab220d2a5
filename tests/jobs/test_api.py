import re
import shlex
import shutil

import pandas as pd
import pytest

from electorate.cluster.errors import UsageError
from electorate.jobs import api
from electorate.jobs.spatial.simulate import simulated_precincts
from tests.commands import table
from tests.conftest import ROOT
from tests.toy import write_numbers, write_plan


def run_examples(page):
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)), names)
    return names


def test_the_documented_examples_run(client, electorate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    electorate("init", "mine", "--model", "polls")
    electorate("fit", "mine/plan.toml", "--no-report")
    with client.as_current():
        names = run_examples("python.md")
    assert list(names["series"]["prediction"]["later"]) == ["second"]
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert type(names["stored"]) is type(names["result"])

    draws, posterior = names["result"]["draws"], names["posterior"].posterior
    third = draws.query("chain == 3").sort_values("draw")["mean_2"]
    assert list(posterior["mean"].sel(chain=3, mean_dim="2")) == list(third)
    assert names["summary"].loc["sd[1]", "mean"] == pytest.approx(draws["sd_1"].mean(), abs=0.01)
    with pytest.raises(UsageError, match=r"no k = 3. It has 4"):
        names["result"].to_arviz(k=3)


def test_the_tutorial_goes_from_a_published_file_to_a_figure(electorate, real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "tutorial.md").read_text()
    shutil.copy(real_data / "ballots" / "2022-mn-local-precinct-general.zip", tmp_path)
    for command in re.findall(r"(?m)^electorate (.*)", page):
        electorate(*shlex.split(command, comments=True))
    names = run_examples("tutorial.md")
    assert (tmp_path / "districts.pdf").read_bytes().startswith(b"%PDF")
    assert f"has {len(names['house'])} districts" in page
    assert f"{len(names['unopposed'])} of them" in page
    assert (names["wider"]["districts"]["high"] > names["result"]["districts"]["high"]).mean() > 0.95


@pytest.mark.usefixtures("toy")
def test_a_stored_fit_shows_itself_as_text_and_says_what_is_missing(electorate, tmp_path):
    write_numbers(tmp_path, "a", 1, label="<b>$x")
    write_numbers(tmp_path, "b", -1)
    electorate("fit", write_plan(tmp_path, a={}, b={}), "--output", tmp_path / "out", "--no-report", status=1)
    fits = api.open(tmp_path / "out")
    assert repr(fits).endswith("b (toy): Failed\n  a (toy): Passed")
    assert "The total is 1, starting with &lt;b&gt;$x." in (shown := fits["a"]._repr_html_())
    assert ("<b>" in shown, shown.count("<img")) == (False, 1)
    assert fits["a"].figures["b_x"]._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(KeyError, match=r"because it failed: b.csv, row 2"):
        fits["b"]
    with pytest.raises(UsageError, match="no posterior draws"):
        fits["a"].to_arviz()


def test_a_dataframe_gives_the_tables_of_a_plan(electorate, tmp_path):
    precincts, keys = simulated_precincts(0), {"restarts": 10, "draws": 100, "bootstrap": 20}
    precincts.to_csv(tmp_path / "precincts.csv", index=False)
    settings = "".join(f"{key} = {value}\n" for key, value in keys.items())
    (tmp_path / "plan.toml").write_text(f'[spatial.mine]\nprecincts = "precincts.csv"\n{settings}')
    electorate("fit", tmp_path / "plan.toml", "--output", tmp_path / "out", "--seed", 7, "--no-report")
    for name, frame in api.fit("spatial", name="mine", seed=7, precincts=precincts, **keys).tables.items():
        pd.testing.assert_frame_equal(table(tmp_path / "out", "mine", name), frame, check_exact=True)


def test_a_missing_upstream_fit_is_named():
    with pytest.raises(UsageError, match="builds on the fit"):
        api.fit("series", fits=["a", "b"])
