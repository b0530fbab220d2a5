"""What a reader is told, against the tables."""

import io
from datetime import date

import numpy as np
import pytest
from matplotlib.colors import to_hex

from electorate.jobs.api import fit
from electorate.jobs.polls.section import section
from electorate.jobs.polls.simulate import simulate_cycle
from electorate.jobs.report.blocks import Table
from electorate.jobs.report.style import LEFT, RIGHT

both_methods = pytest.mark.parametrize("method", ["pooled", "beta"])
THREE_POLLSTERS = [{"pollster": name} for name in ("Acme", "Other", "Third")]


def tables(result):
    return {block.title: block.rows for block in section(result) if isinstance(block, Table)}


@both_methods
def test_pollsters_are_coloured_against_the_consensus(fit_rows, method):
    rows = [row | {"dem": 40, "rep": rep} for row, rep in zip(THREE_POLLSTERS, (44, 52, 54), strict=True)]
    result = fit_rows(*rows, method=method)
    assert (result["pollsters"]["rep_share"] > 0.5).all()
    [(dots, names)] = result.figures["pollsters"].named
    colours = {name.split(":")[0]: to_hex(c) for name, c in zip(names, dots.get_facecolors(), strict=True)}
    assert colours == {"Third": RIGHT, "Other": RIGHT, "Acme": LEFT}


@pytest.mark.parametrize("count", [60, 100])
def test_no_pollster_is_left_out(count):
    day = date(2024, 11, 5)
    result = fit(
        "polls", polls=simulate_cycle(np.random.default_rng(0), day, 900, count)[0], election_day=day
    )
    leans = result["pollsters"].set_index("pollster")["lean"]
    shown = tables(result)["Each pollster’s lean"].set_index("Pollster")["Lean, points"]
    assert shown.to_dict() == pytest.approx((100 * leans).to_dict())
    [(dots, names)] = result.figures["pollsters"].named
    assert len(names) == count
    np.testing.assert_allclose(dots.get_offsets()[:, 0], 100 * leans[[name.split(":")[0] for name in names]])


def test_both_parties_chances_and_intervals_are_shown(simulated):
    result = fit("polls", **simulated)
    summary, shown = result["summary"].iloc[0], tables(result)
    democrats = shown["The forecast for 2024-11-05"].set_index("Party").loc["Democrats"]
    assert democrats[["Seats low", "Change in seats high"]].tolist() == [
        435 - summary["seats_high"],
        222 - summary["seats_low"],
    ]
    seats = shown["The chance of at least so many seats"]
    republican = seats.set_index("Republican seats")["Chance of at least this many"][218]
    democratic = seats.set_index("Democratic seats")["Chance that Democrats win at least this many"][218]
    assert republican == pytest.approx(summary["rep_majority"])
    assert [democratic, democrats["Chance of a majority"]] == pytest.approx([1 - republican] * 2)


@both_methods
@pytest.mark.parametrize("keys", [{"seats_held": 220}, {"as_of": "2026-10-01"}])
def test_the_section_draws_a_single_poll(fit_rows, method, keys):
    figures = fit_rows({}, method=method, **keys).figures
    for figure in figures.values():
        figure.savefig(io.BytesIO(), format="svg")
    assert [label.get_text() for label in figures["pollsters"].axes[0].get_yticklabels()] == ["Acme (1)"]


def test_a_missing_sample_size_or_seats_held_is_no_cause_for_caution(fit_rows):
    result = fit_rows(*THREE_POLLSTERS, {"pollster": "Fourth", "sample_size": None})
    assert (len(result.remarks), result.verdict.label) == (2, "Passed")


@pytest.mark.parametrize(
    ("rows", "keys", "caveat"),
    [
        ([{}], {}, "only 1 pollster"),
        ([row | {"end_date": "2026-08-02"} for row in THREE_POLLSTERS], {}, "the last poll is 92 days old"),
        (THREE_POLLSTERS, {"method": "beta", "sampling_error_only": True}, "sampling error alone"),
        ([*THREE_POLLSTERS, {"pollster": "Typo", "dem": 4.5}], {}, "discounts 1 of the 4 polls"),
    ],
)
def test_a_grave_doubt_is_in_every_finding(fit_rows, rows, keys, caveat):
    result = fit_rows(*rows, seats_held=220, **keys)
    assert (len(result.doubts), result.verdict.label) == (1, "Use with caution")
    assert [caveat in finding for finding in result.findings] == [True] * 3
