"""The plan for the whole country."""

from electorate.jobs.inputs.source import sources_in
from electorate.jobs.runner.plan import read_plan
from tests.conftest import ROOT

FITS = read_plan(str(ROOT / "jobs" / "nation.toml")).fits


def test_it_reads_every_states_file(real_data):
    read = {source.path for fit in FITS.values() for source in sources_in(fit.settings)}
    files = [*real_data.glob("ballots/*"), *real_data.glob("national/*")]
    assert {path for path in read if path.startswith(("ballots/", "national/"))} == {
        file.relative_to(real_data).as_posix() for file in files
    }


def test_its_forecast_is_the_one_that_is_backtested():
    house = read_plan(str(ROOT / "jobs" / "house.toml")).fits
    for name in ("ballot-2022", "house-2022"):
        assert FITS[name].settings == house[name].settings
