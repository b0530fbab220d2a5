import re

import pandas as pd
import pytest

from electorate.cluster.errors import UsageError
from electorate.jobs import api
from electorate.jobs.spatial.simulate import simulated_precincts
from tests.commands import table
from tests.conftest import ROOT


def test_the_documented_examples_run(client):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    names = {}
    with client.as_current():
        # ArviZ is no dependency of ours.
        exec("".join(block for block in blocks if "import arviz" not in block), names)
    assert list(names["series"]["prediction"]["later"]) == ["second"]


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
