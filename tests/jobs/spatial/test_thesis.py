"""The thesis's six elections, with default settings."""

from functools import cache

import numpy as np
import pytest

from electorate.jobs import api
from electorate.jobs.core.context import Context
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.load import load
from electorate.jobs.spatial.resampling import refitted
from electorate.jobs.spatial.search import explored, highest, polished, powell_restart
from electorate.jobs.spatial.settings import Settings
from tests.jobs.spatial.reference import BEST_KNOWN_MODES

YEARS = (2006, 2008, 2010)
ELECTIONS = [f"{state}_{year}" for state in ("tx", "ny") for year in YEARS]


def house_file(data, election):
    state, year = election.split("_")
    return data / f"nahm/{state}_data/{election}/precline_{state}_house_{year}.csv"


def loaded(data, election):
    return ElectionArrays.of(load(Settings(precincts=house_file(data, election)), Inputs()).precincts)


def best_known(election, k):
    return BEST_KNOWN_MODES[election][str(k)]["log_posterior"]


@cache
def fitted(data, election):
    return api.fit("spatial", precincts=house_file(data, election), bootstrap=40)


@pytest.mark.parametrize("election", ELECTIONS)
def test_the_default_fit_finds_our_best_earlier_mode_and_converges(real_data, election):
    summary = fitted(real_data, election)["summary"].iloc[0]
    assert summary["log_posterior"] > best_known(election, 4) - 0.5
    assert summary["max_rhat"] < 1.01
    assert summary["min_ess"] >= 4000


@pytest.mark.parametrize("election", ELECTIONS)
@pytest.mark.parametrize("k", [2, 8])
def test_moves_reach_our_best_earlier_mode_from_a_tenth_of_the_restarts(real_data, election, k):
    arrays, context = loaded(real_data, election), Context()
    reached = [restart.polished for restart in context.repeat("-restart", 20, powell_restart, arrays, k)]
    assert highest(explored(context, "", arrays, reached)).log_posterior > best_known(election, k) - 0.5


def test_new_yorks_variance_matches_our_earlier_output_and_is_flagged(real_data):
    result = fitted(real_data, "ny_2008")
    variance = result["polarization"].query("population == 'voters' and metric == 'variance'").iloc[0]
    assert variance["value"] == pytest.approx(546, abs=2)
    assert "barely identified" in variance["note"]
    assert "cannot show where voters stand" in result.findings[0]


def test_a_rival_mode_with_real_mass_is_reported(real_data):
    result = fitted(real_data, "ny_2006")
    assert "fit nearly as well" in result.doubts[0]
    assert "fit nearly as well" in result.findings[0]


def test_a_refit_can_leave_the_mode_that_it_starts_in(real_data):
    arrays = loaded(real_data, "tx_2008")
    worst = min(
        (restart.polished for restart in Context().repeat("-restart", 40, powell_restart, arrays, 4)),
        key=lambda m: m[1],
    )
    stayed = polished(worst.mixture, arrays.votes).log_posterior
    copies = np.ones(arrays.districts, int)
    assert (
        refitted(np.random.default_rng(0), arrays, copies, worst.mixture[None]).log_posterior > stayed + 1000
    )


@pytest.mark.parametrize(
    ("state", "baseline", "rule"),
    [("tx", [0.011, 0.161], [0.044, 0.239]), ("ny", [0.046, 0.143], [0.052, 0.142])],
)
def test_prediction_errors_match_an_independent_script(real_data, state, baseline, rule):
    fits = {str(year): fitted(real_data, f"{state}_{year}") for year in YEARS}
    errors = api.fit("series", fits=list(fits), upstream=fits)["prediction"]
    np.testing.assert_allclose(errors["baseline_error"], baseline, atol=0.0006)
    np.testing.assert_allclose(errors["rule_error"], rule, atol=0.0006)
