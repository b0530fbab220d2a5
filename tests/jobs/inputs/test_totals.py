"""Simulated precincts with totals added: what is read must be the precincts alone."""

import numpy as np
import pandas as pd
import pytest

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.precincts import read_precincts
from electorate.jobs.inputs.source import Source

VOTES = ["left_votes", "right_votes"]


def precincts(seed=0, count=240):
    random, number = np.random.default_rng(seed), np.arange(count)
    size = random.integers(150, 1500, count)
    left = random.binomial(size, random.uniform(0.15, 0.85, count))
    towns = [f"{'ABCDEFGH'[at // 30]}{'klmnop'[at % 30 // 5]}ton" for at in number]
    district = 1 + number // 60
    return pd.DataFrame(
        {
            "precinct": [f"{town} {1 + at % 5}" for at, town in enumerate(towns)],
            "town": towns,
            "state": "Zedland",
            "district": district.astype(str),
            "left_votes": left,
            "right_votes": size - left,
            "left_position": -district / 4,
            "right_position": 1.0,
        }
    )


def with_totals(table, by, name, place="below"):
    groups = table.groupby(by)
    totals = groups.last().assign(**groups[VOTES].sum()).reset_index()
    totals["precinct"] = totals[by].map(name.format)
    rows = table.index.to_series().groupby(table[by])
    totals.index = {"below": rows.max() + 0.5, "above": rows.min() - 0.5}.get(place, rows.max() + 1e6)
    both = pd.concat([table, totals]).sort_index(kind="stable", ignore_index=True)
    return both.sample(frac=1, random_state=0) if place == "shuffled" else both


def read(table, **keys):
    return read_precincts(Inputs(), Source(path=table, **keys))


def assert_reads_as(table, truth, **keys):
    columns = ["precinct", *VOTES]
    assert read(table, **keys)[columns].to_numpy().tolist() == sorted(truth[columns].to_numpy().tolist())


@pytest.mark.parametrize("place", ["below", "above", "last", "shuffled"])
@pytest.mark.parametrize(
    ("by", "name"),
    [
        *(("district", name) for name in ("District {} Total", "TOTAL", "CD {}", "Gesamt {}", "9999{}")),
        *(("town", name) for name in ("{} Subtotal", "Total for {}", "{}", "{} (all)")),
        *(("state", name) for name in ("Grand Total", "{}")),
    ],
)
def test_totals_are_left_out_under_any_name_and_in_any_order(by, name, place):
    assert_reads_as(with_totals(precincts(), by, name, place), precincts())


@pytest.mark.parametrize("names", [("{} Total", "District {} Total", "Total"), ("{}", "CD {}", "{}")])
def test_totals_of_totals(names):
    truth = precincts()
    levels = zip(("town", "district", "state"), names, strict=True)
    upper = [with_totals(truth, by, name, "last")[len(truth) :] for by, name in levels]
    assert_reads_as(pd.concat([truth, *upper]), truth)


def test_a_total_needs_no_candidates_and_is_accounted_for(inputs):
    table = with_totals(precincts(), "district", "District {} Total")
    table.loc[table["precinct"].str.endswith("Total"), ["district", "left_position", "right_position"]] = None
    assert len(read_precincts(inputs, Source(path=table))) == 240
    excluded = inputs.audit.excluded()[["source_row", "reason"]].to_numpy().tolist()
    assert excluded == [[row, "a total row"] for row in (62, 123, 184, 245)]


def test_a_precinct_needs_its_candidates():
    table = precincts()
    table.loc[3, "left_position"] = None
    with pytest.raises(InputError, match="row 5: left_position is empty"):
        read(table)


@pytest.mark.parametrize("name", ["District {} Total", "CD {}"])
def test_a_total_that_does_not_add_up_is_refused_until_it_is_settled(name):
    truth = precincts()
    table = with_totals(truth, "district", name)
    table.loc[60, "left_votes"] += 7
    with pytest.raises(InputError, match=f'row 62: .*is_total = {{ "{name.format(1)}" = true }}'):
        read(table)
    assert_reads_as(table, truth, is_total={name.format(1): True})
    assert_reads_as(table, truth, is_total={"*": True})
    assert_reads_as(table, table.drop(index=[121, 182, 243]), is_total={name.format(1): False})


@pytest.mark.parametrize(
    ("by", "name", "lost", "total"), [("town", "{}", 1, "Akton"), ("district", "CD {}", 59, "CD 1")]
)
def test_a_total_whose_parts_are_not_all_there_is_refused(by, name, lost, total):
    table = with_totals(precincts(), by, name)[lost:]
    with pytest.raises(InputError, match=f'"{total}" may be a total'):
        read(table)
    assert_reads_as(table, precincts()[lost:], is_total={"*": True})


def test_a_typing_slip_is_refused():
    table = precincts()
    table.loc[5, VOTES] *= 100
    with pytest.raises(InputError, match=r"row 7: .*over ten times"):
        read(table)


@pytest.mark.parametrize("name", ["Total Wine Plaza", "Sum Creek", "All Saints", "Wards 1 and 2 Combined"])
def test_a_precinct_may_have_the_word_in_its_name(name):
    table = precincts()
    table.loc[7, "precinct"] = name
    assert_reads_as(table, table)


def test_tables_without_totals_lose_nothing():
    for seed in range(50):
        assert_reads_as(precincts(seed), precincts(seed))
