import os
from pathlib import Path

import pytest
from hypothesis import settings

# No S3 client may ask a metadata address for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


def unavailable(reason):
    """Skip a test that lacks its data or its server. In CI, which must run everything, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public election data. A file that is missing from it fails its test."""
    folder = Path(os.environ.get("ELECTORATE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        unavailable(f"no real data at {folder}; set ELECTORATE_DATA")
    return folder.resolve()


@pytest.fixture(scope="module")
def client():
    """Two threaded workers on loopback. Left running, their use of `random` would alarm Hypothesis."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected
