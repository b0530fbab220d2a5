"""Calibration and the backtest, through their commands."""

import io
import tomllib
from datetime import date

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

from electorate.cluster.errors import InputError
from electorate.jobs.api import fit
from electorate.jobs.cli.polls import polls as command
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from electorate.jobs.polls.backtest import scores
from electorate.jobs.polls.calibrate import estimate_errors, fit_seats_curve, pool_effects
from electorate.jobs.polls.constants import built_in, constants_table
from electorate.jobs.polls.history import house_totals
from electorate.jobs.polls.pooled import PollFilter
from electorate.jobs.polls.simulate import ERRORS, simulate_cycle
from tests.conftest import ROOT

YEARS = range(2030, 2046, 2)
RCP = "polls/rcp_generic_ballot_2006_2016.csv"
HOUSE = "demographics/1976-2022-house.csv"


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def printed(*arguments):
    outcome = run(*arguments, "--format", "csv")
    assert outcome.exit_code == 0, outcome.output
    return pd.read_csv(io.StringIO(outcome.stdout))


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Simulated cycles whose seats are 220 + 6 for each point + 0.3 for each seat held."""
    folder, random = tmp_path_factory.mktemp("cycles"), np.random.default_rng(5)
    days = [date(year, 11, 5) for year in YEARS]
    tables, shares = zip(*(simulate_cycle(random, day, 250) for day in days), strict=True)
    results = pd.DataFrame({"election_day": days, "rep_vote": shares, "dem_vote": 1 - np.array(shares)})
    results["seats_held"] = random.integers(180, 250, len(days))
    results["rep_seats"] = round(
        220 + 600 * (results["rep_vote"] - 0.5) + 0.3 * (results["seats_held"] - 217.5)
    )
    pd.concat(tables).to_csv(folder / "polls.csv", index=False)
    results.to_csv(folder / "results.csv", index=False)
    return folder / "polls.csv", folder / "results.csv"


@pytest.fixture(scope="module")
def calibrated(planted):
    return printed("calibrate", *planted, "--seats-since", 2030)


@pytest.fixture(scope="module")
def real_cycles(real_data):
    files = [real_data / RCP, real_data / "polls/house_national_results_2006_2016.csv"]
    return [*files, "--house", real_data / HOUSE, "--same", "gallup_ht=gallup", "--same", "gallup_lt=gallup"]


def test_calibration_recovers_planted_constants(calibrated):
    found = calibrated.iloc[0]
    tolerances = dict.fromkeys(
        ["daily_drift", "lean_sd", "poll_noise", "registered_effect", "adults_effect"], 0.25
    )
    for name, tolerance in (tolerances | {"lean_half_life_days": 0.5}).items():
        assert found[name] == pytest.approx(getattr(ERRORS, name), rel=tolerance), name
    # Eight cycles leave it in doubt, and its root mean square over that doubt errs on the wide side.
    assert 0.5 < found["population_sd"] / ERRORS.population_sd < 2
    assert found["shared_error"] == pytest.approx(0.014, rel=0.5)
    assert found[["even_seats", "seats_per_point"]].tolist() == pytest.approx([220, 6], abs=0.3)
    assert found["held_weight"] == pytest.approx(0.3, abs=0.02)


def simulated_filter(random, count, errors):
    polls, _ = simulate_cycle(random, date(2024, 11, 5), count, errors=errors)
    polls[["dem", "rep"]] /= 100
    share = polls["rep"] / (polls["dem"] + polls["rep"])
    return PollFilter(
        polls.assign(end_date=pd.to_datetime(polls["end_date"]), rep_share=share, new_fieldwork=1)
    )


@pytest.mark.parametrize("between", [0.005, 0.02])
def test_many_cycles_recover_how_much_population_effects_vary(between):
    random, truth = np.random.default_rng(0), ERRORS.model_copy(update={"population_sd": between})
    found = estimate_errors([simulated_filter(random, 250, truth) for _ in range(50)])
    assert found.population_sd == pytest.approx(between, rel=0.25)


def test_few_polls_collapse_no_variance_and_still_cover_a_new_cycles_effects():
    random, truth = np.random.default_rng(0), ERRORS.model_copy(update={"population_sd": 0.012})
    effects = stats.norm([truth.registered_effect, truth.adults_effect], truth.population_sd)
    covered = []
    for _ in range(40):
        found = estimate_errors([simulated_filter(random, 30, truth) for _ in range(4)])
        for name in ("daily_drift", "lean_sd", "lean_half_life_days", "poll_noise", "population_sd"):
            assert 1 / 5 < getattr(found, name) / getattr(truth, name) < 5, name
        low, high = stats.norm([found.registered_effect, found.adults_effect], found.effect_sds).interval(0.9)
        covered.append(effects.cdf(high) - effects.cdf(low))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.05)


def test_pooled_effects_match_brute_force_integration():
    effects = np.array([[-0.01, -0.03], [-0.025, -0.02], [0.0, -0.045]])
    covariances = np.array([[[1, 0.5], [0.5, 4]], [[2, 0.3], [0.3, 1]], [[1, 0], [0, 9]]]) * 0.004**2
    axis, sds = np.linspace(-0.2, 0.16, 181), np.geomspace(0.0002, 0.18, 40)
    means = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    mass = stats.norm.pdf(np.log(sds / 0.01))[:, None] * np.ones(len(means))
    for effect, covariance in zip(effects, covariances, strict=True):
        mass *= [stats.multivariate_normal(effect, covariance + sd**2 * np.eye(2)).pdf(means) for sd in sds]
    mass /= mass.sum()
    mean = mass.sum(axis=0) @ means
    expected = [np.sqrt(mass.sum(axis=1) @ sds**2), *mean, *np.sqrt(mass.sum(axis=0) @ (means - mean) ** 2)]
    assert list(pool_effects(effects, covariances).values()) == pytest.approx(expected, rel=0.01)


def test_no_built_in_set_takes_a_populations_effect_as_known():
    assert min(min(constants.effect_sds) for constants in built_in()) > 0.005


def test_constants_from_the_first_release_are_used_with_a_doubt(fit_rows, calibrated):
    result = fit_rows({}, constants=calibrated.drop(columns=["registered_se", "adults_se"]))
    assert result["constants"]["population_sd"].item() == calibrated["population_sd"][0]
    assert any("calibrate` again" in doubt for doubt in result.doubts)


def test_a_plan_with_the_constants_repeats_the_backtest(planted, calibrated, tmp_path):
    options = ("--seats-since", 2030, "--days", 30, "--level", 0.8)
    scored = printed("backtest", *planted, *options).set_index(["method", "year"])
    calibrated.to_csv(tmp_path / "constants.csv", index=False)
    held = int(pd.read_csv(planted[1])["seats_held"][2])
    keys = {"election_day": "2034-11-05", "as_of": "2034-10-06", "seats_held": held, "level": 0.8}
    summary = fit("polls", polls=planted[0], constants=tmp_path / "constants.csv", **keys)["summary"].iloc[0]
    columns = ["rep_share", "low", "high", "rep_seats", "seats_low", "seats_high"]
    assert summary[columns].tolist() == pytest.approx(scored.loc[("pooled", 2034), columns].tolist())


def test_a_cycle_cannot_reach_its_own_constants(planted, calibrated, tmp_path):
    polls, results = (pd.read_csv(path) for path in planted)
    polls.loc[polls["end_date"].str.startswith("2034"), "rep"] -= 10
    results.loc[2, ["rep_vote", "rep_seats"]] = [0.3, 130]
    results.loc[3, "seats_held"] = 130
    polls.to_csv(tmp_path / "polls.csv", index=False)
    results.to_csv(tmp_path / "results.csv", index=False)
    changed = printed("calibrate", tmp_path / "polls.csv", tmp_path / "results.csv", "--seats-since", 2030)
    same = (changed.drop(columns="without") == calibrated.drop(columns="without")).all(axis=1)
    assert changed["without"][same].tolist() == [2034]


def test_bad_constants_are_refused(fit_rows, calibrated):
    with pytest.raises(InputError, match="row 2: shared_error"):
        fit_rows({}, constants=calibrated.assign(shared_error=1.7))
    with pytest.raises(InputError, match='no row whose "without" is 2026 or empty'):
        fit_rows({}, constants=calibrated.iloc[1:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda results: results.head(3), "needs 3 elections besides 2030, but only 2"),
        (lambda results: results.assign(rep_vote=100 * results["rep_vote"]), "same unit"),
        (lambda results: results.assign(election_day=[f"5/11/{year}" for year in YEARS]), "not in November"),
        (lambda results: results.assign(rep_seats=500), "out of 435"),
    ],
)
def test_bad_results_end_with_a_message(planted, tmp_path, change, message):
    change(pd.read_csv(planted[1])).to_csv(tmp_path / "results.csv", index=False)
    outcome = run("backtest", planted[0], tmp_path / "results.csv")
    assert outcome.exit_code == 1
    assert message in outcome.stderr


def test_the_seats_scatter_is_the_error_on_elections_left_out():
    random = np.random.default_rng(0)
    columns = {"rep_share": (0.5, 0.03), "rep_seats": (218, 20), "seats_held": (218, 20)}
    elections = pd.DataFrame({name: random.normal(*normal, 8) for name, normal in columns.items()}, YEARS)
    misses = [
        np.polyval(np.polyfit(*elections.drop(year)[["rep_share", "rep_seats"]].to_numpy().T, 1), share)
        - seats
        for year, share, seats, _ in elections.itertuples()
    ]
    scatter = fit_seats_curve(elections, None).vote_only_seats_sd
    assert scatter == pytest.approx(np.sqrt(np.mean(np.square(misses))))


def test_house_totals_add_fusion_lines_and_need_whole_elections():
    lines = [
        ("Ada", "REPUBLICAN", 40),
        ("Ada", "CONSERVATIVE", 15),
        (None, "DEMOCRAT", 45),
        (None, "GREEN", 20),
    ]
    house = pd.DataFrame(
        [(district, *line) for district in range(435) for line in lines],
        columns=["district", "candidate", "party", "candidatevotes"],
    ).assign(year=2030, state_po="XX", stage="GEN", runoff="FALSE")
    assert house_totals(Source(path=house), Inputs()).loc[2030].tolist() == [0.55, 435]
    for broken, message in (
        (house.iloc[4:], "434 districts"),
        (house.replace({"DEMOCRAT": "WHIG"}), "major party"),
    ):
        with pytest.raises(InputError, match=message):
            house_totals(Source(path=broken), Inputs())


@pytest.mark.parametrize(
    "extra",
    [
        ("BLANK VOTE", None, 90, False),
        ("Bo", "DEMOCRAT", 40, False),
        ("Cy", "DEMOCRAT", 90, True),
    ],
    ids=["blank ballots", "a repeated row", "a special election"],
)
def test_house_totals_count_only_the_regular_elections_votes(extra):
    lines = [("Ada", "GOP", 60, False), ("Bo", "DEMOCRAT", 40, False), extra]
    house = pd.DataFrame(
        [(district, *line) for district in range(435) for line in lines],
        columns=["district", "candidate", "party", "candidatevotes", "special"],
    ).assign(year=2030, state_po="XX", stage="GEN", runoff="FALSE")
    assert house_totals(Source(path=house), Inputs()).loc[2030].tolist() == [0.6, 435]


def test_house_totals_match_the_record(real_data):
    totals = house_totals(Source(path=real_data / HOUSE), Inputs())
    record = {1984: 182, 1994: 230, 2002: 229, 2004: 232, 2006: 202}
    record |= {2010: 242, 2014: 247, 2020: 213, 2022: 222}
    assert totals["rep_seats"][list(record)].tolist() == list(record.values())
    assert totals["rep_share"][2010] == pytest.approx(51.7 / (51.7 + 44.9), abs=0.001)


def test_calibrate_repeats_our_earlier_output_the_built_in_constants(real_cycles):
    expected = constants_table(built_in()).astype({"without": float})
    pd.testing.assert_frame_equal(printed("calibrate", *real_cycles), expected, rtol=0.01)


def test_the_backtest_repeats_our_earlier_output_in_the_docs(real_cycles, real_data):
    forecasts = printed("backtest", *real_cycles, "--days", 1)
    pooled, beta = scores(forecasts).to_dict("records")
    assert [beta["share_error"], beta["seat_error"]] == pytest.approx([1.5, 15], rel=0.03)
    assert [pooled["share_error"], pooled["seat_error"]] == pytest.approx([1.43, 12.6], rel=0.01)
    assert (pooled["shares_covered"], pooled["seats_covered"], beta["seats_covered"]) == (5, 6, 6)

    eve = forecasts[forecasts["method"] == "pooled"].set_index("year")
    slopes = constants_table(built_in()).set_index("without")["seats_per_point"][eve.index].to_numpy()
    at_true_vote = eve["rep_seats"] + slopes * 100 * (eve["actual_share"] - eve["rep_share"])
    assert (at_true_vote - eve["actual_seats"]).abs().mean() == pytest.approx(7.2, abs=0.05)

    average = pd.read_csv(real_data / "polls/538_generic_topline_historical.csv")
    average = average.set_index(pd.to_datetime(average["modeldate"])).sort_index()
    share = average["rep_estimate"] / (average["rep_estimate"] + average["dem_estimate"])
    eves = pd.to_datetime(
        ["2006-11-06", "2008-11-03", "2010-11-01", "2012-11-05", "2014-11-03", "2016-11-07"]
    )
    theirs = 100 * np.abs(share.asof(eves).to_numpy() - eve["actual_share"]).mean()
    assert pooled["share_error"] < theirs == pytest.approx(1.48, abs=0.005)


@pytest.mark.parametrize("party", ["dem", "rep"])
def test_a_slipped_decimal_point_in_the_latest_real_poll_changes_little(real_data, party):
    polls = pd.read_csv(real_data / "polls/538_generic_polllist_2022_cycle.csv")
    keys = {"election_day": "2022-11-08", "seats_held": 213}
    clean = fit("polls", polls=polls, **keys)
    polls.loc[clean["polls"]["source_row"].iloc[-1] - 2, party] /= 10
    assert fit("polls", polls=polls, **keys).estimates == pytest.approx(clean.estimates, rel=0.01)


def test_the_real_plan_repeats_our_earlier_output(real_data):
    plan = tomllib.loads((ROOT / "jobs/polls.toml").read_text())["polls"]
    results = {
        name: fit("polls", **keys | {"polls": real_data / keys["polls"]}) for name, keys in plan.items()
    }
    april = results["april-2010-beta"]["summary"].iloc[0]
    assert (round(april["rep_seats"]), april["seats_low"], april["seats_high"]) == (231, 213, 248)
    adults = results["eve-2010"]["populations"].set_index("population").loc["adults"]
    assert adults["high"] - adults["low"] > 0.02, "five polls cannot say more"
    listed = results["september-2022"]
    assert listed["polls"]["versions"].sum() + len(listed["excluded"]) == 1035
    assert len(listed["pollsters"]) == 60
