"""The whole House of 2018 against the same model in PyMC, and forecasts from precincts of growing size."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.jobs.api import fit
from electorate.jobs.core.context import Context
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.district_races import Races
from electorate.jobs.forecast.elections import Simulator
from electorate.jobs.forecast.fit import past_of_districts
from electorate.jobs.forecast.heavy_tails import T_SCALE, T_VARIANCE
from electorate.jobs.forecast.load import load
from electorate.jobs.forecast.national import national_swing
from electorate.jobs.forecast.polling import fit_poll_errors, poll_averages
from electorate.jobs.forecast.priors import DEGREES
from electorate.jobs.forecast.races import fit_races, noise_sd_per_scale, regression_of, traits_of
from electorate.jobs.forecast.simulate import simulate_state
from electorate.jobs.forecast.tally import tally
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.plan import read_plan
from electorate.kernels import regression

PLAN = Path(__file__).parent.parent / "jobs/house.toml"
CHAINS, TUNE, DRAWS = 2, 400, 1000


def pymc_sampler(races, model, simulator):
    """A call that samples the past races and the next election together. The polls' errors are ours."""
    import nutpie
    import pymc as pm

    level, terms, group, prior_scale = regression_of(races.past, priors.SLOPES, races.residual_sd)
    field, (swing, swing_sd, seen) = simulator.field, simulator.swing.by_day.iloc[-1]
    coming = races.next.loc[field.districts["seat"]]
    polled, gap, error = poll_averages(simulator.district, simulator.gap, simulator.poll_covariance)
    shift = np.isin(np.arange(len(coming)), polled) * field.if_polled
    centre = field.outlook.expected + field.per_swing * swing + shift - shift.mean()
    whitening = np.linalg.inv(np.linalg.cholesky(error))

    def unit_t(name, size=None):
        return pm.StudentT(name, nu=DEGREES, sigma=T_VARIANCE**-0.5, shape=size)

    with pm.Model() as peer:
        sd, values, mean = {}, {}, 0
        for name, term in terms.items():
            design = term.design.toarray()
            sd[name] = pm.HalfNormal(f"{name}_sd", term.sd) if term.learnt else term.sd
            values[name] = term.mean + sd[name] * pm.Normal(name, shape=design.shape[1])
            mean += (
                values[name][design.argmax(axis=1)] if name in ("contest", "state") else design @ values[name]
            )
        weight = priors.NOISE_PRIOR_RACES / 2
        scale = pm.InverseGamma("variance", weight, weight * prior_scale**2) ** 0.5
        pm.StudentT("level", nu=regression.DEGREES, mu=mean, sigma=scale[group], observed=level)

        state, traits = pd.factorize(coming["state"])[0], traits_of(coming).to_numpy()
        shared = sum(
            (values[name][0] - model.slopes[name].mean()) * coming[name].to_numpy() for name in priors.SLOPES
        )
        # Our contests' draws are centred on another mean, which `centre` has.
        shared += pm.Normal("last_contest", 0, model.contests[:, -1].std())
        shared += priors.INCUMBENCY_STEP_SD * unit_t("step") * coming["incumbency"].to_numpy()
        shared += sd["similar"] * (traits @ unit_t("traits", traits.shape[1]))
        shared += sd["state"] * unit_t("states", len(set(state)))[state]
        shared += field.per_swing * priors.MEAN_SEAT_SD * unit_t("mean_seat")
        national = field.per_swing * swing_sd * T_SCALE * pm.StudentT("national", nu=DEGREES)
        noise_group = coming["record"].to_numpy(int) * (1 + (shift != 0))
        noise_sd = pm.Deterministic("noise_sd", noise_sd_per_scale() * scale[noise_group])
        noise = pm.Deterministic("noise", noise_sd[polled] * unit_t("own", len(polled)))
        asked = (shared + seen * national)[polled] + noise
        pm.Normal("polls", whitening @ asked, 1, observed=whitening @ (gap + shift.mean()))
        pm.Deterministic("probit", centre + shared + national)
    compiled = nutpie.compile_pymc_model(peer)
    return polled, partial(
        nutpie.sample, compiled, chains=CHAINS, cores=1, seed=0, tune=TUNE, draws=DRAWS, progress_bar=False
    )


def least_ess(*series):
    """Of arrays whose first axes are chain and draw."""
    columns = np.dstack([np.atleast_3d(one) for one in series])
    return array_stats.ess(np.moveaxis(columns, -1, 0), method="bulk").min()


def against_pymc():
    plan = read_plan(str(PLAN), str(DATA))
    polls, house = plan.fits["ballot-2018"], plan.fits["house-2018"]
    context = Context(
        upstream={polls.name: polls.model.fit(polls.name, polls.settings, Inputs(plan.base), Context())}
    )
    settings = house.settings
    ours, result = cpu_seconds(lambda: house.model.fit(house.name, settings, Inputs(plan.base), context), 2)
    data = load(settings, Inputs(plan.base))
    races, past = Races(data, data.leans, 2018), past_of_districts(data, settings, context)
    sampling, _ = cpu_seconds(partial(fit_races, context, races.past, priors.SLOPES, races.residual_sd))
    random, swing = np.random.default_rng(0), national_swing(settings, context, past.last_national_share)
    errors = fit_poll_errors(data.polls.dropna(subset="result"))
    polled_now = data.polls[data.polls.year == 2018]
    simulator = Simulator(past.field, swing, polled_now, errors)

    def simulate():
        today = simulator.on(swing.as_of)
        return tally(random, simulator, past.chamber, settings.draws, today, today, [])

    simulating, tallied = cpu_seconds(simulate)
    compiling, (polled, sampler) = cpu_seconds(partial(pymc_sampler, races, past.model, simulator))
    peer, trace = cpu_seconds(sampler)
    drawn = {name: values.to_numpy() for name, values in trace.posterior.items()}
    noise = drawn["noise_sd"] * T_VARIANCE**-0.5 * random.standard_t(DEGREES, drawn["probit"].shape)
    noise[..., polled] = drawn["noise"]
    safe = simulator.field.districts["safe"].to_numpy()
    wins = np.where(safe == 0, drawn["probit"] + noise, safe) > 0
    seats, gaps = wins.sum(axis=2), np.abs(wins.mean(axis=(0, 1)) - result["districts"].left_wins)
    summary = result["summary"].iloc[0]
    print(f"Seats: ours {summary.left_seats:.1f} ({summary.seats_low} to {summary.seats_high}), ", end="")
    print(f"PyMC {seats.mean():.1f} ({np.quantile(seats, 0.05):.0f} to {np.quantile(seats, 0.95):.0f})")
    print(f"Districts' chances differ by {gaps.mean():.3f} on average, and {gaps.max():.3f} at most")
    assert gaps.mean() < 0.02

    # Tuning is paid once. Each further draw costs what nutpie's own steps say.
    steps = trace.sample_stats["n_steps"].sum() / trace.warmup_sample_stats["n_steps"].sum()
    tuning = peer / (1 + float(steps))

    def peer_seconds(ess, wanted):
        return tuning + (peer - tuning) * wanted / ess

    our_ess = result.diagnostics["min_ess"]
    peer_ess = least_ess(
        *(drawn[name] for name in (*priors.SLOPES, "contest", "state_sd", "similar_sd", "variance"))
    )
    our_seats_ess = min(least_ess(tallied.seats.reshape(4, -1)), settings.draws)
    print(f"nutpie: {peer:.0f} s for {CHAINS * DRAWS} draws, after {compiling:.0f} s to compile")
    print(f"Effective draws of seats: ours {our_seats_ess:.0f}, nutpie {least_ess(seats):.0f}")
    print(
        f"Of the worst parameter: ours {our_ess:.0f}, nutpie {peer_ess:.0f}. nutpie's times below are scaled."
    )
    for title, part, theirs in (
        ("elections", sampling + simulating, peer_seconds(least_ess(seats), our_seats_ess)),
        ("parameters", sampling, peer_seconds(peer_ess, our_ess)),
    ):
        print_ratio(f"To the same effective {title}, our whole fit", ours, theirs, 50)
        print_ratio(f"To the same effective {title}, our draws alone", part, theirs)
        around = compiling + ours - sampling - simulating
        print_ratio(
            "  Whole fits, where PyMC's compiles, and reads and stores as we do", ours, theirs + around
        )


def main():
    against_pymc()
    for districts, precincts in ((30, 15_000), (435, 175_000)):
        state = simulate_state(np.random.default_rng(0), districts=districts, precincts=precincts)
        seconds, _ = cpu_seconds(
            partial(fit, "forecast", past=state.past(2024), next=state.ballot(2024)), 1 + (districts < 100)
        )
        print(f"{precincts:,} simulated precincts in {districts} districts, six contests: {seconds:.1f} s")


if __name__ == "__main__":
    main()
