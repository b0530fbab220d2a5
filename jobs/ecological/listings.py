"""The tables of the report section."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import chance, percent
from electorate.jobs.ecological.contest import DEPARTED, DID_NOT_VOTE
from electorate.jobs.ecological.cross_checks import HOMOGENEOUS
from electorate.jobs.ecological.views import FitView, PrecinctView
from electorate.jobs.report.blocks import Format, Table, headed

_MOST_GROUPS = 5
# A national report holds fifty fits. Past this many rows, it lists only a fit's largest contests and groups.
_FEW_ROWS = 1000
_REST = "`electorate show` prints every contest, group and choice."


def _labels(view: FitView) -> dict[str, str]:
    """The headers of the columns that name a cell. One contest needs none."""
    names = ("From", "To") if view.transitions else ("Group", "Candidate")
    contest = {"contest": "Contest"} if len(view.contests) > 1 else {}
    return contest | dict(zip(("group", "choice"), names, strict=True))


def _first_labels(view: FitView) -> dict[str, str]:
    return _labels(view) | {"choice": "Most went to" if view.transitions else "Candidate of choice"}


def _percentages(*headers: str) -> dict[str, Format]:
    return dict.fromkeys(headers, ".1%")


def candidates_of_choice(view: FitView, turnout: pd.DataFrame) -> Table:
    rates = headed(turnout, "contest", "group", "turnout", low="turnout_low", high="turnout_high")
    headers = _first_labels(view) | {"share": "Support", "probability": "Chance of being first"}
    intervals = {"Support": ("low", "high")}
    note = (
        "A group’s candidate of choice, or first choice, is the one that it is estimated to have given the "
        f"most votes. Support is that candidate’s share of the group’s voters. Brackets hold {view.level} "
        "intervals."
    )
    if (turnout["turnout"] < 1).any():
        headers["turnout"], intervals["Turnout"] = "Turnout", ("turnout_low", "turnout_high")
        note += " Turnout is of all the people counted, who may include some that cannot vote."
    ends = [end for pair in intervals.values() for end in pair]
    formats = _percentages("Support", "Turnout") | {"Chance of being first": chance}
    rows = headed(view.first.merge(rates), *ends, **headers)
    return Table("Candidates of choice", rows, note, formats, intervals)


def all_support(view: FitView) -> Table:
    share = "Share" if view.transitions else "Support"
    bounds = {"bound_low": "Lowest possible", "bound_high": "Highest possible"}
    return Table(
        "Every flow" if view.transitions else "Support for every candidate",
        headed(view.support, "low", "high", **_labels(view), votes="Votes", share=share, **bounds),
        f"Shares are of the group’s voters, with {view.level} intervals. The lowest and highest that the "
        "precincts’ totals allow are the Duncan-Davis bounds, which rest on no assumption.",
        _percentages(share, *bounds.values()) | {"Votes": ",.0f"},
        {share: ("low", "high")},
    )


def polarization(view: FitView, pairs: pd.DataFrame) -> Table:
    verdicts = np.select(
        [pairs["polarized"] & pairs["certain"], pairs["polarized"]],
        ["Yes, by the bounds", "Yes"],
        "Not shown",
    )
    choices = pairs["choice"] + " and " + pairs["other_choice"]
    rows = pairs.assign(
        group=pairs["group"] + " and " + pairs["other_group"],
        choice=choices.mask(pairs["choice"] == pairs["other_choice"], "Both " + pairs["choice"]),
        verdict=verdicts,
    ).sort_values("polarized", ascending=False, kind="stable")
    headers = _labels(view) | {"group": "Groups", "choice": "Candidates of choice", "verdict": "Polarized"}
    return Table(
        "Polarization between each pair of groups",
        headed(rows, **headers, probability="Chance that they differ", times_typical="Bias to overturn"),
        "The chance is that the two prefer different candidates, and that neighbours of the two groups "
        "differ too. “Yes” needs a chance high enough to allow for the number of pairs. “Not shown” does not "
        "mean that they vote alike. The last column is the aggregation bias that would undo the finding, as "
        "a multiple of its typical size.",
        {"Chance that they differ": chance, "Bias to overturn": ".1f"},
    )


def _by_group(
    title: str, note: str, view: FitView, rows: pd.DataFrame, keys: dict[str, str], value: str, form: str
) -> Table:
    """A row for each of the `keys`, and a column for each group's `value` for its first choice."""
    shown = view.groups if len(rows) <= _FEW_ROWS * len(view.groups) else view.large_groups
    parts = dict(list(rows.groupby("group", sort=False)))
    groups = [group for group in shown if group in parts][:_MOST_GROUPS]
    keys = ({"contest": "Contest"} if rows["contest"].nunique() > 1 else {}) | keys
    wide, intervals = rows[list(keys)].drop_duplicates(), {}
    for at, group in enumerate(groups):
        choices = parts[group]["choice"].unique()
        choice = choices[0] if len(choices) == 1 else "its first choice"
        header = f"{group} {'to' if view.transitions else 'for'} {choice}"
        low, high = intervals[header] = f"low {at}", f"high {at}"
        wide = wide.merge(headed(parts[group], *keys, **{value: header}, low=low, high=high), how="left")
    if len(groups) < len(parts):
        note += " The smallest groups are left out."
    return Table(
        title,
        wide.rename(columns=keys),
        f"{note} {_REST}",
        dict.fromkeys(intervals, form) | {"Votes cast": ",.0f"},
        intervals,
    )


def _places(rows: pd.DataFrame) -> dict[str, str]:
    return ({"map": "Map"} if rows["map"].nunique() > 1 else {}) | {"district": "District"}


def district_support(view: FitView, districts: pd.DataFrame) -> Table:
    rows = districts.merge(view.first[["contest", "group", "choice"]]).round(4)
    note = (
        "The share of each group’s voters in the district that went to the group’s first choice over all "
        f"districts, with its {view.level} interval."
    )
    return _by_group("Support in every district", note, view, rows, _places(rows), "share", ".0%")


def district_performance(view: FitView, performance: pd.DataFrame) -> Iterator[Table]:
    rows = performance.assign(majority=performance["people_share"] > 0.5)
    counts = rows.groupby(["map", "contest", "group"], sort=False, as_index=False).agg(
        Districts=("wins", "size"), majority=("majority", "sum"), won=("wins", "sum")
    )
    headers = {"map": "Map", **_first_labels(view), "Districts": "Districts"}
    yield Table(
        "Districts won by each group’s first choice",
        headed(view.first.merge(counts), **headers, majority="Group is the majority in", won="Won in"),
        "A majority is over half of a district’s people. A candidate wins where it had the most votes.",
    )
    places = _places(rows) | {"group": "Group"}
    means = {"people_share": "Share of people", "voter_share": "Share of voters", "margin": "Mean margin"}
    each = rows.groupby(list(places), sort=False).agg(
        **{column: (column, "mean") for column in means}, contests=("wins", "size"), won=("wins", "sum")
    )
    yield Table(
        "How every district performs for each group",
        headed(each.reset_index().round(4), **places, **means, contests="Contests", won="Won"),
        "The margin is the lead of the group’s first choice among all of the district’s voters, and Won "
        "counts the contests in which that candidate led. Shares and margins are means over the contests. "
        "The share of voters is an estimate.",
        _percentages(*means.values()) | {"Mean margin": "+.1%"},
    )


def _first_choice_votes(view: FitView, precincts: PrecinctView) -> Iterator[pd.DataFrame]:
    cast = precincts.votes[..., [choice not in (DID_NOT_VOTE, DEPARTED) for choice in precincts.choices]]
    known = {"contest": precincts.contest, "unit": precincts.names, "cast": cast.sum(axis=(1, 2)).round()}
    for group, choice in view.first_choices(precincts.contest).items():
        cell = slice(None), *precincts.place(group, choice)
        counts = {"votes": precincts.votes[cell], "low": precincts.low[cell], "high": precincts.high[cell]}
        yield pd.DataFrame({**known, "group": group, "choice": choice, **counts}).round()


def _precinct_table(title: str, note: str, view: FitView, parts: list[PrecinctView]) -> Table:
    rows = pd.concat([rows for part in parts for rows in _first_choice_votes(view, part)])
    title += f": {parts[0].contest}" if len(parts) == 1 else ""
    return _by_group(title, note, view, rows, {"unit": "Precinct", "cast": "Votes cast"}, "votes", ",.0f")


def precinct_votes(view: FitView, units: pd.DataFrame, largest: PrecinctView) -> Iterator[Table]:
    """Each precinct is listed in at least one contest, also where contests cover different areas."""
    listed = [
        largest,
        *(PrecinctView(units, one) for one in view.contests[1 : _FEW_ROWS // len(largest.names)]),
    ]
    note = (
        f"The estimated number of votes that each group gave its first choice, with its {view.level} "
        "interval. A precinct’s interval does not allow for the aggregation bias that may remain."
    )
    some = " Only the contests with the most votes are listed." if len(listed) < len(view.contests) else ""
    yield _precinct_table("Votes by precinct", note + some, view, listed)
    rest, others = units[~units["unit"].isin(np.concatenate([one.names for one in listed]))], []
    for contest in view.contests[len(listed) :]:
        if rest["contest"].eq(contest).any():
            others.append(PrecinctView(rest, contest))
            rest = rest[~rest["unit"].isin(others[-1].names)]
    if others:
        note = "These have no usable votes in the contests above. Each is listed in the largest that it has."
        yield _precinct_table("Votes in the other precincts", note, view, others)


def cross_checks(view: FitView) -> Table:
    methods = {
        "share": "This model",
        "goodman_unbounded": "Goodman",
        "homogeneous": "Homogeneous",
    }
    return Table(
        "Support by three methods",
        headed(view.first, "low", "high", **_first_labels(view), **methods, homogeneous_units="Precincts"),
        "Goodman’s ecological regression can fall outside 0 to 100%. Homogeneous precincts are those where "
        f"the group is at least {percent(HOMOGENEOUS)} of the people. Their vote is given as counted, and "
        "the last column is their number. Neither method corrects for aggregation bias. A blank means that "
        "it gives no answer.",
        _percentages(*methods.values()),
        {"This model": ("low", "high")},
    )
