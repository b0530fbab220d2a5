import ast
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from electorate.jobs.runner.registry import MODELS
from tests.conftest import ROOT

FORBIDDEN = {
    "kernels": ("electorate.cluster", "electorate.jobs", "pandas", "dask", "distributed", "fsspec"),
    "cluster": ("electorate.kernels", "electorate.jobs"),
}
MODEL_FOLDERS = {(model.package or model.name).split(".")[0] for model in MODELS.values()}
LAYERS = [{"core"}, {"inputs"}, {"report"}, MODEL_FOLDERS, {"runner"}, {"api"}, {"cli"}, {"fit_all"}]
# What one model may import of another.
PUBLIC_FACES = ("electorate.jobs.positions.leans.",)
# Users import these by their paths. Each stands above the packages of its own folder.
ENTRY_POINTS = {"jobs/api", "jobs/fit_all", "jobs/inputs/prepare"}
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def sources(*folders):
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    assert paths
    return [(path.relative_to(ROOT).with_suffix(""), name) for path in paths for name in imports(path)]


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_kernels_and_cluster_import_nothing_above_them(layer):
    assert [pair for pair in sources(layer) if pair[1].startswith(FORBIDDEN[layer])] == []


def test_each_part_of_jobs_imports_only_from_the_layers_below_it():
    assert {path.stem for path in (ROOT / "jobs").glob("[a-z]*") if path.suffix in ("", ".py")} == set(HEIGHT)
    ours = [
        (path, name.split(".")[2])
        for path, name in sources("jobs")
        if name.startswith("electorate.jobs.") and not name.startswith(PUBLIC_FACES)
    ]
    assert [
        (str(path), part)
        for path, part in ours
        if part != path.parts[1] and HEIGHT[part] >= HEIGHT[path.parts[1]]
    ] == []


def test_no_packages_import_each_other():
    needs = defaultdict(set)
    for path, name in sources("jobs", "cluster", "kernels"):
        parts = name.split(".")[1:]
        folders = [parts[:end] for end in range(1, len(parts)) if ROOT.joinpath(*parts[:end]).is_dir()]
        if name.startswith("electorate.") and path.as_posix() not in ENTRY_POINTS:
            needs[path.parts[:-1]] |= {tuple(folders[-1])} - {path.parts[:-1]}
    assert needs
    TopologicalSorter(needs).prepare()


def test_only_the_command_line_uses_click_or_rich():
    users = {path.parts[1] for path, name in sources("jobs") if name.split(".")[0] in ("click", "rich")}
    assert users == {"cli"}


def test_tests_import_nothing_from_benchmarks():
    assert [pair for pair in sources("tests") if pair[1].split(".")[0] == "benchmarks"] == []
