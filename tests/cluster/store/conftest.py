import pandas as pd
import pytest

from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Facts, Outcome, Recipe
from electorate.cluster.store.tables import ParquetTables
from tests.servers import bucket, minio

__all__ = ["bucket", "minio"]


@pytest.fixture(params=["disk", "s3"])
def store(request, tmp_path):
    return Store(
        str(tmp_path / "out") if request.param == "disk" else f"{request.getfixturevalue('bucket')}/out"
    )


@pytest.fixture
def fitted():
    """Give a run one fit whose table holds `value`, reusing it if it can."""

    def outcome(run, name, value):
        recipe = Recipe(
            name=name, model="any", settings={"value": value}, inputs=[], seed=0, code="", upstream={}
        )
        found = run.reusable(recipe)
        version = found or run.save(
            recipe, Facts(), ParquetTables({"table": pd.DataFrame({"value": [value]})})
        )
        return {name: Outcome(model="any", status="reused" if found else "fitted", seconds=0, result=version)}

    return outcome


@pytest.fixture
def values(store):
    """Each fit's value in the latest results, or in those of a run."""
    return lambda run=None: {
        name: store.tables(fit)["table"]["value"].item() for name, fit in store.snapshot(run).fits.items()
    }
