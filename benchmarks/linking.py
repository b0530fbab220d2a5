"""Link rates on real pairs of elections, and false links where the truth is planted.

python -m benchmarks.linking
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, cpu_seconds
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.linking import link_precincts
from electorate.jobs.inputs.returns.linking.tables import places_of
from electorate.jobs.inputs.returns.pairs import two_party
from electorate.jobs.inputs.returns.read import ReturnsSource, read_returns

STATES = ("pa", "tx", "ny", "mn", "ga", "oh")
TOWN_SIZE = 8
# The share of towns, counties or precincts that a scenario changes.
CHANGED = 0.2


def on_same_ground(state, rng):
    """The real presidential votes of 2016 and 2020 on 2020's precincts, in invented towns."""
    table = pd.read_csv(DATA / "national" / f"{state}_2020_vtd.csv.gz", dtype={"GEOID20": str})
    table = table.sort_values("GEOID20", ignore_index=True)
    starts = (rng.random(len(table)) < 1 / TOWN_SIZE) | (table["county"] != table["county"].shift())
    names = np.array(["".join(word).title() for word in rng.choice(list("abcdeiklmnorstu"), (len(table), 8))])
    places = table[["state", "county"]].assign(town=names[starts.cumsum() - 1], ground=table.index)
    places["number"] = places.groupby("town").cumcount() + 1
    years = []
    for year in ("16", "20"):
        left, right = (table.filter(like=f"pre_{year}_{party}").sum(axis=1) for party in ("dem", "rep"))
        years.append(places.assign(votes=left + right, left_share=left / (left + right)))
    return [year[(years[0]["votes"] > 0) & (years[1]["votes"] > 0)] for year in years]


def some(values, rng):
    distinct = values.unique()
    return values.isin(distinct[rng.random(len(distinct)) < CHANGED])


def unchanged(later, rng):
    return later


def shuffled(later, rng):
    numbers = later.groupby("town")["number"].transform(rng.permutation)
    return later.assign(number=numbers.where(some(later["town"], rng), later["number"]))


def shifted(later, rng):
    numbers = later.groupby("town")["number"].transform(lambda numbers: np.roll(numbers, 1))
    return later.assign(number=numbers.where(some(later["town"], rng), later["number"]))


def split(later, rng):
    """A part of some precincts gets its town's next number."""
    parts = later[rng.random(len(later)) < CHANGED / 4]
    parts = parts.assign(votes=parts["votes"] * rng.uniform(0.3, 0.6, len(parts)))
    parts["number"] = (
        parts["town"].map(later.groupby("town")["number"].max()) + 1 + parts.groupby("town").cumcount()
    )
    return pd.concat([later.assign(votes=later["votes"].sub(parts["votes"], fill_value=0)), parts])


def merged(later, rng):
    """Some towns join their precincts in twos, and number them from 1."""
    return later.assign(number=later["number"].mask(some(later["town"], rng), (later["number"] + 1) // 2))


def spelt(table, form):
    names = [form.format(*parts) for parts in zip(table["town"], table["number"], strict=True)]
    return table.assign(precinct=table["county"] + ":" + names)


def planted(change, form, numbered=False):
    """Shares of the later votes: linked one to one, falsely so, and not in one unit with their own past."""
    rng, found = np.random.default_rng(0), []
    for state in STATES:
        earlier, later = on_same_ground(state, rng)
        if numbered:
            earlier, later = (
                year.assign(town=year["county"], number=year.groupby("county").cumcount() + 1)
                for year in (earlier, later)
            )
        earlier = spelt(earlier, "{1}" if numbered else "{0} Township, Precinct {1}")
        later = spelt(change(later, rng), form)
        links = link_precincts({2016: earlier, 2020: later})
        past = links.units(2016, earlier["precinct"]).set_axis(earlier["ground"])
        found.append(
            later.assign(
                direct=links.units(2020, later["precinct"], "method").isin(["same id", "tidied id"]),
                astray=links.units(2020, later["precinct"]) != later["ground"].map(past),
            )
        )
    rows = pd.concat(found)
    direct, false, astray = (
        rows["votes"][chosen].sum()
        for chosen in (rows["direct"], rows["direct"] & rows["astray"], rows["astray"])
    )
    return {
        "linked": direct / rows["votes"].sum(),
        "false": false / direct,
        "astray": astray / rows["votes"].sum(),
    }


def print_planted():
    forms = {
        "same spelling": ("{0} Township, Precinct {1}", False),
        "respelt": ("{0} TWP #{1:03}", False),
        "numbers only": ("{1}", True),
    }
    rows = {
        (change.__name__, name): planted(change, *form)
        for change in (unchanged, shuffled, shifted, split, merged)
        for name, form in forms.items()
    }
    print(pd.DataFrame(rows).T.to_string(float_format="{:.2%}".format))


def real_places(path, *offices):
    sources = (ReturnsSource(path=str(path), office=office, repeats="sum") for office in offices)
    return places_of(
        pd.concat((two_party(read_returns(Inputs(), one)) for one in sources), ignore_index=True)
    )


def real_pairs():
    """Each pair's name, and its two elections' places."""
    for state, maps in (("pa", ["us house"]), ("mi", []), ("mn", ["us house", "state house"])):
        earlier = real_places(DATA / f"ballots/2022-{state}-local-precinct-general.zip", "governor", *maps)
        later = real_places(DATA / f"ballots/{state}24.zip", "president", *maps)
        yield f"{state.upper()} 2022 to 2024", (earlier, later)
    files = {int(path.name[:4]): path for path in sorted(DATA.glob("albany/*general*"))}
    albany = {
        year: real_places(path, "governor" if year % 4 else "president") for year, path in files.items()
    }
    for earlier, later in pairwise(albany):
        yield f"Albany {earlier} to {later}", (albany[earlier], albany[later])


def print_real():
    rows = {}
    for name, years in real_pairs():
        table = link_precincts(dict(enumerate(years))).table
        table = table.merge(
            pd.concat(dict(enumerate(years)), names=["election"])
            .reset_index("election")
            .drop(columns="votes")
        )
        direct = table["method"].isin(["same id", "tidied id"])
        shares = table[direct].pivot(index="unit", columns="election", values="left_share")
        large = table[direct].groupby("unit")["votes"].min() >= 100
        by_method = table.groupby("method")["votes"].sum() / table["votes"].sum()
        rows[name] = {
            "precincts": len(years[1]),
            "units": table["unit"].nunique(),
            **by_method.reindex(["same id", "tidied id", "combined", "unlinked"], fill_value=0),
            "correlation": shares.corr().iloc[0, 1] if direct.any() else np.nan,
            "with 100 votes": shares[large].corr().iloc[0, 1] if direct.any() else np.nan,
        }
    print(pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:.3f}".format))


def print_speed():
    rng = np.random.default_rng(0)
    states = [on_same_ground(path.name[:2], rng) for path in sorted((DATA / "national").glob("*.csv.gz"))]
    for step in (4, 1):
        earlier, later = (pd.concat(year[::step], ignore_index=True) for year in zip(*states, strict=True))
        years = {2016: spelt(earlier, "{0} Township {1}"), 2020: spelt(split(later, rng), "{0} TWP #{1:03}")}
        seconds, _ = cpu_seconds(lambda years=years: link_precincts(years))
        print(f"{len(earlier):,} precincts, respelt and split: {seconds:.1f} CPU seconds")


if __name__ == "__main__":
    print_real()
    print_planted()
    print_speed()
