import pytest

from tests.cluster.processes import PROGRAMS, Processes, copy_of_the_code
from tests.cluster.published import published_tables
from tests.servers import bucket, minio

__all__ = ["bucket", "minio"]

PLAN = """
[spatial.small]
precincts = "precincts.csv"
simulated = true
clusters = 2
chains = 4
draws = 200
restarts = 40
bootstrap = 20
"""


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def other_code(tmp_path_factory):
    folder = copy_of_the_code(tmp_path_factory.mktemp("other-code"))
    with (folder / "electorate/kernels/compiler.py").open("a") as source:
        source.write("CHANGED = True\n")
    return folder


@pytest.fixture(scope="session")
def example_plan(tmp_path_factory):
    """A small simulated fit, with its inputs beside it."""
    from electorate.jobs.spatial.simulate import simulated_precincts

    folder = tmp_path_factory.mktemp("example")
    simulated_precincts(0).to_csv(folder / "precincts.csv", index=False)
    (folder / "plan.toml").write_text(PLAN)
    return folder / "plan.toml"


@pytest.fixture(scope="session")
def undisturbed(example_plan, tmp_path_factory):
    """The example's tables from the embedded cluster."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with Processes(folder) as processes:
        processes.start(PROGRAMS / "electorate", "fit", example_plan, "--no-report").expect(0)
    return published_tables(folder / "results")
