"""Fits that run whole on a worker."""

import pickle
import shutil

import pytest

from electorate.cluster.tasks import Tasks
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import sources_in
from electorate.jobs.runner import fitter
from electorate.jobs.runner.fitter import FANNED_OUT, Fitter
from electorate.jobs.runner.plan import read_plan
from tests.toy import write_numbers, write_plan

LATER = [f"later-{number}" for number in range(FANNED_OUT)]


def fetched(plan, name):
    inputs = Inputs(plan.base)
    inputs.files.hashes(sources_in(plan.fits[name].settings))
    return inputs


@pytest.mark.parametrize("model", ["spatial", "blocs", "demographics"])
def test_a_whole_fit_is_one_task_needs_no_disk_and_gives_the_same_files(model, electorate, client, tmp_path):
    electorate("init", tmp_path / "plan", "--model", model)
    plan = read_plan(str(tmp_path / "plan" / "plan.toml"))
    name = next(iter(plan.fits))
    fit, whole, fanned = plan.fits[name], Tasks(client), Tasks(client)
    sent = pickle.dumps(fetched(plan, name))
    expected = Fitter([name], seed=3)(fit, fetched(plan, name), fanned, {})
    shutil.rmtree(tmp_path / "plan")
    found = Fitter([name, *LATER], seed=3)(fit, pickle.loads(sent), whole, {})
    assert whole.submitted == 1 < fanned.submitted
    assert {name: file.read() for name, file in found.tables.files.items()} == {
        name: file.read() for name, file in expected.tables.files.items()
    }
    assert found.facts.model_dump(exclude={"timings"}) == expected.facts.model_dump(exclude={"timings"})


@pytest.mark.usefixtures("toy")
def test_a_long_fit_fans_out_after_all_and_so_do_larger_ones(client, tmp_path, monkeypatch):
    for name, count in {"long": 5, "larger": 9, "smaller": 2}.items():
        write_numbers(tmp_path, name, *range(1, count + 1))
    plan = read_plan(write_plan(tmp_path, long={}, larger={}, smaller={}))
    fit, tried_whole = Fitter([*plan.fits, *LATER], seed=0), []

    class Watched(Tasks):
        def run(self, function, planned, *arguments):
            tried_whole.append(planned.name)
            return super().run(function, planned, *arguments)

    monkeypatch.setattr(fitter, "PATIENCE_SECONDS", -1)
    fits = [fit(planned, fetched(plan, name), Watched(client), {}) for name, planned in plan.fits.items()]
    assert [fitted.facts.estimates["total"] for fitted in fits] == [15, 45, 3]
    assert tried_whole == ["long", "smaller"]
