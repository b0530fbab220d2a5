"""Fixtures that call the command line in this process."""

import json
import logging
from contextlib import nullcontext

import fsspec
import pandas as pd
import pytest
from click.testing import CliRunner

from electorate.jobs.cli import main
from electorate.jobs.runner.registry import MODELS
from tests.toy import TOY


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setitem(MODELS, "toy", TOY)


@pytest.fixture
def electorate(monkeypatch):
    """Call a command and check its exit status. Fits run without a cluster, which is quicker to start."""
    monkeypatch.setattr("electorate.jobs.runner.job.connected", nullcontext)
    monkeypatch.setattr(logging.getLogger(), "handlers", [])

    def call(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        return result

    yield call
    logging.captureWarnings(False)


def read_json(url):
    with fsspec.open(str(url), use_listings_cache=False) as file:
        return json.load(file)


def latest(output):
    return read_json(f"{output}/latest.json")


def statuses(output):
    """What the last run did with each fit."""
    return {
        name: fit["status"]
        for name, fit in read_json(f"{output}/{latest(output)['manifest']}")["fits"].items()
    }


def table(output, name, title="summary"):
    """A table, read as an outside reader would."""
    with fsspec.open(f"{output}/{latest(output)['fits'][name]['tables'][title]}") as file:
        return pd.read_parquet(file)


def totals(output):
    return {name: table(output, name)["total"].item() for name in latest(output)["fits"]}
