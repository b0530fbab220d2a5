import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
from electorate.kernels.compiler import cache_folder, kernel

double = kernel(lambda x: 2 * x)
print(double(21), len(double.stats.cache_hits), cache_folder())
"""


@pytest.fixture
def run(tmp_path):
    """A new process's answer, whether its kernel came from the cache, and the cache's folder."""
    (script := tmp_path / "script.py").write_text(PROGRAM)

    def output(**settings):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **settings}
        return subprocess.check_output([sys.executable, script], env=environment, text=True).split()

    return output


@pytest.mark.parametrize(("ending", "share"), [("nbi", 0), ("nbi", 0.9), ("nbc", 0.5)])
def test_a_truncated_cache_is_compiled_again(run, ending, share):
    folder = run()[2]
    [file] = Path(folder).rglob(f"*.{ending}")
    os.truncate(file, int(file.stat().st_size * share))
    assert (run(), run()) == (["42", "0", folder], ["42", "1", folder])


def test_each_kind_of_cpu_has_a_cache_of_its_own(run):
    assert run()[2] != run(NUMBA_CPU_NAME="generic")[2]
