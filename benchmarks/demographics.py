"""The demographics model beside PyEI, on two data sets whose true answers are known.

`--no-peer` skips PyEI, which takes minutes.
"""

import sys
from importlib import import_module

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.jobs.api import fit
from electorate.jobs.core.intervals import interval
from electorate.jobs.demographics.simulate import GROUPS, simulate
from tests.jobs.demographics.reference import mean_support, planned

RACES = {"white": "wh", "black": "bl", "natam": "natam"}
PARTIES = ["dem", "rep", "non"]


def registration_keys(counties):
    """King's counties as plan keys: the registered stand for Democrats, and the rest for Republicans."""
    black, registered = counties["X"] * counties["N"], counties["Y"] * counties["N"]
    table = pd.DataFrame(
        {
            "unit": counties.index,
            "black": black,
            "white": counties["N"] - black,
            "dem_votes": registered,
            "rep_votes": counties["N"] - registered,
        }
    )
    return {
        "population": {"path": table, "groups": ["black", "white"]},
        "results": table,
        "keep_unanimous": True,
    }


def pyei_parties(precincts, **sampling):
    """Draws (draws, groups, parties) of the shares who are Democrats, Republicans and neither."""
    from pyei.r_by_c import RowByColumnEI

    total = precincts["total"].to_numpy()
    groups, parties = (precincts[names].to_numpy().T / total for names in (list(RACES), PARTIES))
    model = RowByColumnEI("multinomial-dirichlet")
    model.fit(groups, parties, total, progressbar=False, random_seed=0, **sampling)
    return model.sampled_voting_prefs


def pyei_registration(counties, **sampling):
    from pyei.two_by_two import TwoByTwoEI

    model = TwoByTwoEI("king99_pareto_modification")
    columns = (counties[name].to_numpy() for name in "XYN")
    model.fit(*columns, progressbar=False, random_seed=0, **sampling)
    return np.column_stack(model.sampled_voting_prefs)


def print_accuracy(title, truth, estimate, low, high):
    cells = [
        f"{mid:.3f} ({below:.3f} to {above:.3f})"
        for mid, below, above in zip(estimate, low, high, strict=True)
    ]
    print(
        f"  {title}: {', '.join(cells)}; mean error {100 * np.abs(estimate - truth).mean():.1f} points; "
        f"holds {((low <= truth) & (truth <= high)).sum()} of {len(truth)}",
        flush=True,
    )


def timed_peer(function, table):
    """CPU seconds and draws, or None for both under --no-peer."""
    if "--no-peer" in sys.argv:
        return None, None
    import_module("pyei")  # Not part of the time.
    return cpu_seconds(lambda: function(table))


def compare(title, truth, keys, peer_seconds, peer_draws, target):
    seconds, result = cpu_seconds(lambda: fit("demographics", **keys), repeats=3)
    groups = result["groups"]
    print(f"{title}: {', '.join(groups['group'])}; truth {truth.round(3)}")
    print_accuracy(f"ours, {seconds:.3f} s", truth, groups["support"], groups["low"], groups["high"])
    bounds = groups[["bound_low", "bound_high"]].to_numpy().T
    print_accuracy("Duncan-Davis bounds and their middle", truth, bounds.mean(axis=0), *bounds)
    if peer_draws is not None:
        print_accuracy(
            f"PyEI, {len(peer_draws)} draws", truth, peer_draws.mean(axis=0), *interval(peer_draws, 0.9)
        )
        print_ratio("  Fit with intervals", seconds, peer_seconds, target)


def north_carolina():
    """One PyEI fit answers both questions, since it models all three registrations."""
    precincts = pd.read_csv(DATA / "demographics/eiPack_senc.tab", sep=" ")
    seconds, draws = timed_peer(pyei_parties, precincts)
    counts = np.array([[precincts[race + party].sum() for party in PARTIES] for race in RACES.values()])
    for title, rivals in (("Republicans", ["rep"]), ("everyone else", ["rep", "non"])):
        table = precincts.assign(
            unit=precincts.index, dem_votes=precincts["dem"], rep_votes=precincts[rivals].sum(axis=1)
        )
        keys = {"population": {"path": table, "groups": list(RACES)}, "results": table}
        sides = slice(1 + len(rivals))
        truth = counts[:, 0] / counts[:, sides].sum(axis=1)
        shares = None if draws is None else draws[..., 0] / draws[..., sides].sum(axis=-1)
        compare(f"eiPack_senc.tab, Democrats against {title}", truth, keys, seconds, shares, target=100)


def southern_counties():
    counties = pd.read_csv(DATA / "demographics/eco_reg.txt", sep=" ")
    people = np.array([counties["X"], 1 - counties["X"]]) * counties["N"].to_numpy()
    truth = np.average(counties[["W1", "W2"]].T, weights=people, axis=1)
    seconds, draws = timed_peer(pyei_registration, counties)
    compare("eco_reg.txt, registered", truth, registration_keys(counties), seconds, draws, target=2)


def published_values():
    published = pd.read_csv(DATA / "demographics/published_preference_2010_2018.csv", index_col=[0, 1]).iloc[
        :, 0
    ]
    for year in range(2010, 2019, 2):
        keys = planned(f"house-{year}", DATA) | {"previous": None}
        seconds, result = cpu_seconds(lambda keys=keys: fit("demographics", **keys), repeats=2)
        gaps = (100 * result["groups"].set_index("group")["support"] - published[year]).dropna()
        summary = result["summary"].iloc[0]
        print(
            f"House {year}: {summary['units']:.0f} districts, largest of {len(gaps)} gaps to the source "
            f"{gaps.abs().max():.2f} points, overdispersion {summary['overdispersion']:,.0f}, {seconds:.2f} s"
        )


def simulated_coverage(elections=100):
    support, quick = (0.55, 0.35, 0.8), {"restarts": 2, "bootstrap": 200, "chains": 2, "draws": 250}
    for lean in (0.05, 0.2, 0.5):
        truth = pd.Series(mean_support(support, lean), GROUPS)
        groups = pd.concat(
            fit("demographics", **simulate(support, local_lean=lean, seed=seed), **quick)["groups"]
            for seed in range(elections)
        )
        groups["truth"] = groups["group"].map(truth)
        bias = (100 * (groups["support"] - groups["truth"])).groupby(groups["group"]).mean()
        held = {
            f"{kind}low": f"{groups['truth'].between(groups[f'{kind}low'], groups[f'{kind}high']).mean():.0%}"
            for kind in ("", "bootstrap_", "posterior_")
        }
        print(
            f"Simulated, lean {lean}: bias in points {bias.round(1).to_dict()}; coverage {held}", flush=True
        )


def scale():
    for units in (17_500, 175_000):
        keys = simulate((0.55, 0.35, 0.8), units=units)
        seconds, _ = cpu_seconds(lambda keys=keys: fit("demographics", **keys))
        print(f"Simulated, {units:,} units and 3 groups: {seconds:.1f} s", flush=True)


def main():
    north_carolina()
    southern_counties()
    published_values()
    simulated_coverage()
    scale()


if __name__ == "__main__":
    main()
