"""The package works away from its checkout, built from just the files that the Dockerfile copies."""

import shutil
import site
import sys
import venv
from pathlib import Path

import pandas as pd
import pytest

from electorate.cluster.version import code_version
from electorate.jobs import api
from electorate.jobs.runner.registry import MODELS
from tests.cluster.processes import inherited_environment
from tests.cluster.published import latest, published_tables
from tests.conftest import ROOT
from tests.servers import program

ANALYSIS = """
import sys
from typing import reveal_type

import electorate

assert not {"dask", "numpy", "pandas", "pydantic"} & sys.modules.keys()
try:
    reveal_type(electorate.fit("no such model"))
except electorate.UsageError:
    assert electorate.prepare.__module__ == "electorate.jobs.inputs.prepare"
else:
    sys.exit(1)
"""


def copied_by_dockerfile():
    lines = [line.split() for line in (ROOT / "deploy/Dockerfile").read_text().splitlines()]
    copies = [words[1:-1] for words in lines if words[:1] == ["COPY"] and not words[1].startswith("--from")]
    return {name for names in copies for name in names}


def checkouts_summary():
    keys = MODELS["polls"].example()["example-polls"]
    return api.fit("polls", name="example-polls", **keys)["summary"]


def test_the_build_context_is_what_the_dockerfile_copies():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in lines
    assert {line[1:] for line in lines if line.startswith("!")} == copied_by_dockerfile()


@pytest.mark.parametrize("route", ["wheel", "git", "editable"])
def test_an_installed_package_runs_the_job(route, processes, tmp_path):
    environment = inherited_environment()
    environment.pop("PYTHONPATH", None)

    def run(*command):
        return processes.start(*command, environment=environment).expect(0)

    source = tmp_path / "source"
    source.mkdir()
    for name in copied_by_dockerfile():
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, source)

    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if route == "wheel":
        run(*pip, "wheel", "--no-deps", source)
        package = list(tmp_path.glob("*.whl"))
    elif route == "editable":
        package = ["--editable", source]
    else:
        git = [program("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        run(*git, "init")
        run(*git, "add", ".")
        run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Sources")
        package = [f"git+{source.as_uri()}"]

    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    run(*pip, "--python", home / "bin/python", "install", "--no-deps", *package)
    [installed] = home.glob("lib/*/site-packages")
    # This lends our dependencies, but not the editable install, whose own .pth file is never read.
    (installed / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    location = run(home / "bin/python", "-c", "import electorate.cluster as c; print(c.__file__)")
    assert Path(location.strip()).is_relative_to(source if route == "editable" else installed)

    (tmp_path / "analysis.py").write_text(ANALYSIS)
    run(home / "bin/python", "analysis.py")
    if route == "editable":
        return

    shutil.rmtree(source)
    assert {path.name.partition("-")[0] for path in installed.iterdir()} == {"electorate", "dependencies.pth"}
    if route == "wheel":
        mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", home / "bin/python"]
        assert "electorate.jobs.runner.notebook.FitResult" in run(*mypy, "analysis.py")

    # This model compiles quickly, and reads a file that the package must carry.
    run(home / "bin/electorate", "init", ".", "--model", "polls")
    if route == "wheel":
        run(home / "bin/electorate", "fit", "plan.toml")
    else:
        run(home / "bin/dask-submit", installed / "electorate/jobs/fit_all.py", "plan.toml")
    results = tmp_path / "results"
    summary = published_tables(results)["example-polls", "summary"]
    pd.testing.assert_frame_equal(summary, checkouts_summary(), check_dtype=False)
    fit = latest(results)["fits"]["example-polls"]
    assert (fit["code"], fit["run_warnings"]) == (code_version(), [])
    assert "<html" in (results / latest(results)["report"]).read_text()
