import ast

import pytest

from tests.conftest import ROOT

FORBIDDEN = {
    "kernels": ("electorate.cluster", "electorate.jobs", "pandas", "dask", "distributed", "fsspec"),
    "cluster": ("electorate.kernels", "electorate.jobs"),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_imports_run_one_way(layer):
    found = [(path.name, name) for path in (ROOT / layer).rglob("*.py") for name in imports(path)]
    assert found
    assert [pair for pair in found if pair[1].startswith(FORBIDDEN[layer])] == []
