import pytest

from electorate.jobs.inputs.reader import Inputs


@pytest.fixture
def inputs(tmp_path):
    return Inputs(str(tmp_path))


@pytest.fixture
def write(tmp_path):
    """Save text or bytes in the data folder, and give the name."""

    def save(content, name="table.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save
