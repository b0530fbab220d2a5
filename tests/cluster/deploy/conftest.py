import pytest

from tests.cluster.deploy.control_plane import ControlPlane, Namespace
from tests.cluster.processes import Processes


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("kubernetes")) as processes:
        yield ControlPlane(processes)


@pytest.fixture
def namespace(plane):
    return Namespace(plane)
