"""Ecological inference through the Python API: its speed beside its peers, and its accuracy.

Name parts to run only those, as in `python -m benchmarks.ecological scale`. `pyei` needs the peers extra.
"""

import sys
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.jobs.api import fit
from electorate.jobs.core.crosstabs.assumptions import built_in
from electorate.jobs.core.intervals import interval
from electorate.jobs.ecological.simulate import simulate

FOLDER = DATA / "crosstabs"
DEMOGRAPHIC = ("senc", "reg", "nc_raceparty")
RACES = ["white", "black", "hisp", "asian"]


@cache
def by_table(name):
    return dict(list(pd.read_parquet(FOLDER / f"{name}.parquet").groupby("table")))


def fitted(table, prefix="", **keys):
    inputs = {name: by_table(prefix + name)[table] for name in ("groups", "choices")}
    return fit("ecological", **inputs, kind="groups" if table in DEMOGRAPHIC else "transitions", **keys)


def scores(support, truth):
    cells = truth.merge(support, "left", on=["group", "choice"], suffixes=("_true", "")).fillna({"votes": 0})
    cells["true"] = cells["votes_true"] / cells.groupby("group")["votes_true"].transform("sum")
    shares = cells.dropna(subset="true")
    return {
        "error_index": 50 * (cells["votes"] - cells["votes_true"]).abs().sum() / cells["votes_true"].sum(),
        "coverage": shares["true"].between(shares["low"] - 1e-9, shares["high"] + 1e-9).mean(),
        "width": (shares["high"] - shares["low"]).mean(),
    }


def print_scores(title, rows):
    means = pd.DataFrame(rows).mean()
    print(f"{title}: " + ", ".join(f"{name} {value:.3f}" for name, value in means.items()), flush=True)


def pyei():
    """On one of the smallest split-ticket tables, with PyEI's defaults."""
    table = "NZ_2008_36"
    people = by_table("groups")[table].pivot(index="group", columns="unit", values="population")
    votes = by_table("choices")[table].pivot(index="choice", columns="unit", values="votes")
    total, model = (
        people.sum().to_numpy(),
        import_module("pyei.r_by_c").RowByColumnEI("multinomial-dirichlet"),
    )
    shares = (people.to_numpy() / total, votes.to_numpy() / total)
    theirs, _ = cpu_seconds(lambda: model.fit(*shares, total, progressbar=False, random_seed=0))
    ours, result = cpu_seconds(lambda: fitted(table), repeats=5)
    print_ratio(f"{table} with intervals, beside PyEI", ours, theirs, target=1000)
    low, high = interval(model.sampled_voting_prefs, 0.9)
    cells = pd.MultiIndex.from_product([people.index, votes.index]).to_frame(index=False)
    counts = model.sampled_voting_prefs.mean(axis=0) * people.sum(axis=1).to_numpy()[:, None]
    peer = cells.assign(votes=counts.ravel(), low=low.ravel(), high=high.ravel())
    for name, support in (("ours", result["support"]), ("PyEI", peer)):
        print_scores(f"  {name}", [scores(support, by_table("truth")[table])])


def fastei():
    """Its times were recorded in R on this kind of machine, so they are not of this run."""
    peer = pd.read_csv(FOLDER / "peer_scores.csv").query("method == 'fastei with bootstrap'")
    peer["ours"] = [cpu_seconds(lambda table=table: fitted(table), repeats=3)[0] for table in peer["table"]]
    for senc, rows in peer.groupby(peer["table"] == "senc"):
        title = "senc" if senc else f"Mean of {len(rows)} split-ticket tables"
        print_ratio(f"{title}, beside fastei's record", rows["ours"].mean(), rows["cpu_seconds"].mean(), 10)


def known():
    """With the built-in constants, which have seen the merged and the demographic tables."""
    for prefix in ("", "unmerged_"):
        truths = {table: rows for table, rows in by_table(prefix + "truth").items() if table[0].isupper()}
        results = [(fitted(table, prefix), truth) for table, truth in truths.items()]
        rows = [
            scores(result["support"], truth) | {"converged": result.converged} for result, truth in results
        ]
        print_scores(f"{len(rows)} {prefix}split tickets", rows)
    for table in DEMOGRAPHIC:
        print_scores(table, [scores(fitted(table)["support"], by_table("truth")[table])])
    for table in ("mpls_mayor2013", "mpls_park2013"):
        truth = by_table("truth")[table]
        twice = [(name, name) for name in {*truth["group"]} & {*truth["choice"]} - {"Other", "undervote"}]
        for title, pairs in ((table, []), ("  with no candidate ranked twice", twice)):
            print_scores(title, [scores(fitted(table, impossible=pairs)["support"], truth)])


def ages():
    """The census gives each race's adults and children by precinct: real tables that no constant has seen."""
    rows = []
    for path in sorted((DATA / "national").glob("*.csv.gz")):
        precincts = pd.read_csv(path, dtype={"GEOID20": str}).set_index("GEOID20").rename_axis("unit")
        people, adults = (
            precincts[[f"{who}_{race}" for race in RACES]].set_axis(RACES, axis=1) for who in ("pop", "vap")
        )
        cells = {"adult": adults, "child": people - adults}
        choices = pd.DataFrame({name: counts.sum(axis=1) for name, counts in cells.items()})
        truth = pd.DataFrame({name: counts.sum() for name, counts in cells.items()}).stack()
        support = fit("ecological", groups=people.reset_index(), choices=choices.reset_index(), draws=200)[
            "support"
        ]
        truth = truth.rename_axis(["group", "choice"]).reset_index(name="votes")
        goodman = support["goodman"] * support.groupby("group")["votes"].transform("sum")
        rows.append(
            scores(support, truth) | {"goodman": scores(support.assign(votes=goodman), truth)["error_index"]}
        )
    print_scores(f"Age by race in {len(rows)} states", rows)


def simulated(elections=200):
    """Neighbours vote alike whatever their group, but a unit's make-up moves them all."""
    alike = dict.fromkeys("ab", (0.5, 0.5))
    # The sd of a log odds ratio's bias in the known tables is twice that of a cell.
    typical = 2 * built_in("groups").bias_sd
    for place_sd in (0, 0.2):
        biases = np.random.default_rng(0).normal(0, typical, elections)
        made = (
            simulate(alike, "xy", place_sd=place_sd, context=bias, seed=seed)
            for seed, bias in enumerate(biases)
        )
        pairs = pd.concat(
            fit("ecological", groups=one.groups, choices=one.choices)["polarization"] for one in made
        )
        print(f"Simulated, alike, place sd {place_sd}: called polarized in {pairs['polarized'].mean():.1%}")
    for place_sd in (0, 0.1, 0.2):
        rows = []
        for seed in range(20):
            one = simulate({"a": (0.9, 0.1), "b": (0.3, 0.7)}, "xy", place_sd=place_sd, seed=seed)
            truth = (
                one.truth.query("choice in ['x', 'y']")
                .groupby(["group", "choice"], as_index=False)["votes"]
                .sum()
            )
            rows.append(scores(fit("ecological", groups=one.groups, choices=one.choices)["support"], truth))
        print_scores(f"Simulated, 90% against 30% and no aggregation bias, place sd {place_sd}", rows)


def scale():
    """The 2020 presidential vote, as one contest, on more and more of the nation's precincts."""
    precincts = pd.concat(
        pd.read_csv(path, dtype={"GEOID20": str}) for path in sorted((DATA / "national").glob("*"))
    )
    votes = {party: precincts.filter(regex=f"^pre_20_{party}").sum(axis=1) for party in ("dem", "rep")}
    precincts = precincts.filter(regex="^(GEOID20|vap)").assign(**votes).sample(frac=1, random_state=0)
    for units in (1570, 1570, 15_700, len(precincts)):
        some = precincts.head(units)
        keys = {"groups": some, "choices": {"path": some, "choices": list(votes)}}
        seconds, result = cpu_seconds(lambda keys=keys: fit("ecological", **keys))
        print(f"{units:,} precincts: {seconds:.2f} s, {1e6 * seconds / units:.0f} µs each", flush=True)
    print(*result.findings, *result.warnings, sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pyei, fastei, known, ages, simulated, scale)}
    for name in sys.argv[1:] or parts:
        parts[name]()
