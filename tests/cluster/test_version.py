import sys

import pytest

from electorate.cluster.version import code_version
from tests.cluster.processes import copy_of_the_code


@pytest.mark.parametrize(
    ("path", "edit", "same"),
    [
        ("kernels/compiler.py", lambda text: text + b"#", False),
        ("jobs/spatial/new.py", lambda _: b"", False),
        ("kernels/compiler.py", lambda text: text.replace(b"\n", b"\r\n"), True),
        ("jobs/my-plan.toml", lambda _: b"[spatial.mine]", True),
        ("jobs/.ipynb_checkpoints/api-checkpoint.py", lambda _: b"pass", True),
        ("jobs/results/latest.json", lambda _: b"{}", True),
    ],
)
def test_only_the_code_decides_the_version(processes, tmp_path, path, edit, same):
    file = copy_of_the_code(tmp_path) / "electorate" / path
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(edit(file.read_bytes() if file.exists() else b""))
    ask = "from electorate.cluster.version import code_version; print(code_version())"
    version = processes.start(sys.executable, "-c", ask, PYTHONPATH=tmp_path).expect(0).strip()
    assert (version == code_version()) == same
