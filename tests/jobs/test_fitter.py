"""Fits that run whole on a worker."""

import pickle
import shutil

import pytest

from electorate.cluster.tasks import Tasks
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import sources_in
from electorate.jobs.runner import fitter
from electorate.jobs.runner.fitter import FANNED_OUT, LONG_PLAN, Fitter
from electorate.jobs.runner.plan import read_plan
from electorate.jobs.runner.registry import MODELS
from tests.toy import write_numbers, write_plan

EARLIER = [f"earlier-{number}" for number in range(LONG_PLAN)]
LATER = [f"later-{number}" for number in range(FANNED_OUT)]


def fetched(plan, name):
    inputs = Inputs(plan.base)
    inputs.files.hashes(sources_in(plan.fits[name].settings))
    return inputs


@pytest.mark.parametrize("model", ["positions", "blocs", "demographics"])
def test_a_whole_fit_is_one_task_needs_no_disk_and_gives_the_same_files(model, electorate, client, tmp_path):
    electorate("init", tmp_path / "plan", "--model", model)
    plan = read_plan(str(tmp_path / "plan" / "plan.toml"))
    name = next(iter(plan.fits))
    fit, whole, fanned = plan.fits[name], Tasks(client), Tasks(client)
    sent = pickle.dumps(fetched(plan, name))
    expected = Fitter([name, *LATER], seed=3)(fit, fetched(plan, name), fanned, {})
    shutil.rmtree(tmp_path / "plan")
    found = Fitter([*EARLIER, name, *LATER], seed=3)(fit, pickle.loads(sent), whole, {})
    assert whole.submitted == 1 < fanned.submitted
    assert {name: file.read() for name, file in found.tables.files.items()} == {
        name: file.read() for name, file in expected.tables.files.items()
    }
    assert found.facts.model_dump(exclude={"timings"}) == expected.facts.model_dump(exclude={"timings"})


@pytest.mark.usefixtures("toy")
def test_only_early_fits_with_small_inputs_run_whole(client, tmp_path, monkeypatch):
    for name, count in {"large": 9, "small": 2, "last": 2}.items():
        write_numbers(tmp_path, name, *range(1, count + 1))
    plan = read_plan(write_plan(tmp_path, large={}, small={}, last={}))
    fit = Fitter([*EARLIER, *plan.fits, *LATER[1:]], seed=0)
    monkeypatch.setattr(fitter, "LARGE_BYTES", fetched(plan, "large").files.fetched_bytes)
    tasks = {name: Tasks(client) for name in plan.fits}
    fits = [fit(planned, fetched(plan, name), tasks[name], {}) for name, planned in plan.fits.items()]
    assert [fitted.facts.estimates["total"] for fitted in fits] == [45, 3, 3]
    assert [name for name in tasks if tasks[name].submitted == 1] == ["small"]
    narrow = Tasks(client, threads=2)
    fit(plan.fits["last"], fetched(plan, "last"), narrow, {})
    assert narrow.submitted == 1


@pytest.mark.usefixtures("toy")
def test_once_inputs_are_large_a_worker_parses_them_and_reports_on_them(client, tmp_path, monkeypatch):
    write_numbers(tmp_path, "first", 0, 5, 2000)
    plan = read_plan(write_plan(tmp_path, first={}))
    monkeypatch.setattr(fitter, "CROWDING_BYTES", fetched(plan, "first").files.fetched_bytes)
    lone, crowded = Tasks(client), Tasks(client)
    for tasks, names in ((lone, ["first"]), (crowded, ["first", "second"])):
        fitted = Fitter(names, seed=0)(plan.fits["first"], fetched(plan, "first"), tasks, {})
        assert fitted.facts.warnings == ["Some values are over 1000."]
        assert fitted.tables["excluded"]["reason"].tolist() == ["it is zero"]
    assert crowded.submitted == lone.submitted + 1


def test_every_models_parsed_inputs_can_come_back_from_a_worker():
    for model in MODELS.values():
        for keys in model.example().values():
            data = model.load(model.settings(**keys), Inputs())
            assert type(pickle.loads(pickle.dumps(data))) is type(data)
