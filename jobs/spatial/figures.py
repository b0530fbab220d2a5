"""The spatial model's figures. Each takes the tables of one K, unless it compares several."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm
from matplotlib.ticker import LogLocator, MaxNLocator

from electorate.jobs.core.wording import percent
from electorate.jobs.report.blocks import Chart, slug
from electorate.jobs.report.maps import Basemap, Fill, colour_bar
from electorate.jobs.report.marks import label_points, name_marks
from electorate.jobs.report.style import (
    CATEGORIES,
    INK,
    LEFT,
    LEFT_TO_RIGHT,
    MUTED,
    RIGHT,
    diagonal,
    named_rows,
    new_figure,
    percent_ticks,
    shortened,
)
from electorate.jobs.spatial.findings import (
    Tables,
    parties_of,
    scale_is_identified,
    wild_districts,
    with_interval,
)
from electorate.jobs.spatial.polarization import density

POSITION = "Position, from left to right"
PARAMETER_NAMES = {"weight": "Share of precincts", "mean": "Mean position", "sd": "Standard deviation"}
_TRACED_DRAWS = 200
_MOST_NAMED_ROWS, _MOST_LABELS = 40, 4
# Every fit's map of the vote has this range either side of a tie, so that elections can be compared.
_VOTE_RANGE = 0.3


def scale_for_variances(axes: Axes) -> None:
    """A log scale across, unless the range is so narrow that it would have one tick or none."""
    axes.set_xscale("log")
    axes.xaxis.set(major_formatter="{x:,g}", major_locator=LogLocator(numticks=4))
    if np.divide(*axes.get_xlim()[::-1]) < 10:
        axes.set_xscale("linear")
        axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.minorticks_off()


def per_voter(precincts: pd.DataFrame, values: pd.Series, by: str) -> pd.Series:
    """The mean in each district or precinct, weighted by voters, of the values that are there."""
    voters = (precincts["left_votes"] + precincts["right_votes"]).where(values.notna())
    sums = pd.DataFrame({"weighted": values * voters, "voters": voters}).groupby(precincts[by]).sum()
    return sums["weighted"] / sums["voters"]


def with_candidates(tables: Tables) -> pd.DataFrame:
    """The districts, with the positions of their two candidates."""
    precincts = tables["precincts"]
    sides = {
        side: per_voter(precincts, precincts[side], "district")
        for side in ("left_position", "right_position")
    }
    return tables["districts"].join(pd.DataFrame(sides), on="district")


def ranked_districts(tables: Tables, level: float) -> Chart:
    rows, parties = with_candidates(tables).sort_values("mean", kind="stable"), parties_of(tables)
    if named := len(rows) <= _MOST_NAMED_ROWS:
        figure, axes, at = named_rows(rows["district"], row_height=0.17)
    else:
        figure, [axes] = new_figure(height=5)
        at = np.arange(len(rows)) + 1
        axes.invert_yaxis()
    size, names = 22 if named else 5, "District " + rows["district"]
    axes.hlines(at, rows["low"], rows["high"], color=MUTED, linewidth=1.5 if named else 0.4)
    for column, party, colour in zip(
        ("left_position", "right_position"), parties, (LEFT, RIGHT), strict=True
    ):
        marks = axes.scatter(
            rows[column], at, size, colour, marker="s", label=f"Candidate for {shortened(party)}"
        )
        name_marks(marks, names + f": candidate for {party} at " + rows[column].map("{:z.2f}".format))
    stated = list(map(with_interval, rows["mean"], rows["low"], rows["high"]))
    voters = axes.scatter(rows["mean"], at, size, INK, label="Mean voter", zorder=3)
    name_marks(voters, names + ": mean voter at " + stated)
    axes.set(xlabel=POSITION, ylabel="District" if named else "District's rank, from the left")
    figure.legend(loc="outside upper center", ncols=2, handletextpad=0)
    bars = f" Bars are {percent(level)} intervals." if rows["low"].notna().any() else ""
    wild = " One with an outlying candidate is less sure than it looks." * bool(
        wild_districts(tables["precincts"])
    )
    return Chart(
        "Each district's voters and candidates",
        figure,
        f"Districts are ranked by their mean voter.{bars}{wild}",
        "districts",
    )


def electorate(tables: Tables) -> Chart:
    clusters = tables["clusters"]
    sides = [
        tables["precincts"].drop_duplicates(["district", side])[side]
        for side in ("left_position", "right_position")
    ]
    positions = np.concatenate(sides)
    low, high = positions.min() - np.ptp(positions) / 2, positions.max() + np.ptp(positions) / 2
    at = np.linspace(low, high, 300)
    parts = density(at, *(clusters[column].to_numpy() for column in ("voter_share", "mean", "sd")))
    figure, [axes] = new_figure(height=3.6)
    bins = np.linspace(low, high, 33)
    for side, party, colour in zip(sides, parties_of(tables), (LEFT, RIGHT), strict=True):
        heights = np.histogram(side, bins)[0] / positions.size / (bins[1] - bins[0])
        axes.stairs(
            heights, bins, fill=True, color=colour, alpha=0.3, label=f"Candidates for {shortened(party)}"
        )
    for number, part in enumerate(parts):
        axes.plot(at, part, color=MUTED, linewidth=1, label=None if number else "Voters of one cluster")
    axes.plot(at, parts.sum(axis=0), color=INK, linewidth=2.2, label="All voters")
    axes.set(xlabel=POSITION, ylabel="Density", xlim=(low, high))
    figure.legend(loc="outside upper center", ncols=2)
    unseen = 1 - np.trapezoid(parts.sum(axis=0), at)
    beyond = f" The fit puts {unseen:.0%} of voters beyond the edges." if unseen >= 0.02 else ""
    doubt = "" if scale_is_identified(tables["polarization"]) else " Here the curves are unreliable."
    return Chart(
        "Voters and candidates",
        figure,
        "The black curve is where voters stand, the sum of the grey clusters. Bars are candidates."
        f"{beyond}{doubt}",
    )


def over_k(summary: pd.DataFrame, polarization: pd.DataFrame, level: float) -> Chart:
    figure, [fit, spread] = new_figure(2, height=2.8)
    at, label = np.arange(len(summary)), "Number of clusters"
    for column, name, marker, colour in (
        ("log_posterior", "All districts", "o", INK),
        ("held_out_log_likelihood", "Districts left out", "s", CATEGORIES[0]),
    ):
        gain = (summary[column] - summary[column].iloc[0]) / summary["precincts"]
        fit.plot(gain, at, marker=marker, color=colour, label=name)
    fit.set(xlabel="Gain in log probability per precinct", ylabel=label)
    fit.set_yticks(at[:: 1 + len(at) // 12], summary["k"].iloc[:: 1 + len(at) // 12])
    fit.legend(loc="upper left")
    variance = polarization.query("population == 'voters' and metric == 'variance'")
    spread.sharey(fit)
    spread.hlines(at, variance["low"], variance["high"], color=MUTED)
    spread.plot(variance["value"], at, "o", color=INK)
    spread.set(xlabel="Variance of voters' positions", ylabel=label)
    scale_for_variances(spread)
    return Chart(
        "Fit by number of clusters",
        figure,
        "More clusters always fit better. They are worth having while they also predict districts that were "
        f"left out of the fit. On the right, bars are {percent(level)} intervals.",
        "number_of_clusters",
    )


def search(tables: Tables) -> Chart:
    figure, [starts, traces] = new_figure(2, height=3)
    best, restarts = tables["summary"]["log_posterior"].iloc[0], tables["restarts"]
    for column, label, colour in (
        ("raw_log_posterior", "First pass", CATEGORIES[1]),
        ("log_posterior", "Final", INK),
    ):
        gaps = np.sort(np.maximum(best - restarts[column], 0))
        starts.plot(np.arange(len(gaps)) + 1, gaps, color=colour, label=label)
    starts.set_yscale("symlog", linthresh=1)
    starts.yaxis.set_major_formatter("{x:,g}")
    starts.set(xlabel="Searches, best first", ylabel="Log probability below the best", ylim=(-0.3, None))
    starts.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1, handlelength=1.2)
    slowest = tables["parameters"].sort_values("ess").iloc[0]
    name = f"{slowest['parameter']}_{slowest['cluster']}"
    draws = tables["draws"].pivot(index="draw", columns="chain", values=name)
    draws = draws.iloc[:: max(len(draws) // _TRACED_DRAWS, 1), : len(CATEGORIES)]
    traces.set_prop_cycle(color=CATEGORIES)
    traces.plot(draws, linewidth=0.5, alpha=0.8)
    traces.set(
        xlabel="Draw", ylabel=PARAMETER_NAMES[slowest["parameter"]], title=f"Cluster {slowest['cluster']}"
    )
    return Chart(
        "Searches and chains",
        figure,
        "On the left, each search starts at random, and zero means that it found the best fit. The first "
        "pass is Powell's method, and expectation-maximization finishes it. On the right, the sampler's "
        "chains for the slowest parameter should overlap in one even band.",
    )


def predicted_against_actual(
    axes: Axes, rows: pd.DataFrame, column: str, names: pd.Series, colour: str
) -> None:
    """Districts' shares for the left."""
    marks = axes.scatter(rows[column], rows["left_share"], s=14, color=colour)
    name_marks(marks, map("{}: {:.1%}, predicted {:.1%}".format, names, rows["left_share"], rows[column]))
    percent_ticks(axes.xaxis, axes.yaxis)


def predictive(tables: Tables) -> Chart:
    bins, districts = tables["share_histogram"], tables["districts"]
    party = shortened(parties_of(tables).left)
    figure, [shares, fitted] = new_figure(2, height=3.1)
    shares.fill_between(
        bins["left_share"], bins["low"], bins["high"], color=CATEGORIES[0], alpha=0.5, label="Model"
    )
    shares.plot(bins["left_share"], bins["observed"], color=INK, label="Actual")
    shares.set(xlabel=fill(f"Vote for {party}", 30), ylabel="Precincts")
    shares.margins(y=0.25)
    shares.set_ylim(bottom=0)
    percent_ticks(shares.xaxis)
    shares.legend(ncols=2, loc="upper center", columnspacing=1, handlelength=1.2)
    predicted_against_actual(
        fitted, districts, "predicted_left_share", "District " + districts["district"], INK
    )
    diagonal(fitted)
    misses = (districts["predicted_left_share"] - districts["left_share"]).abs()
    # Among many dots, a label would hide some.
    worst = districts.loc[misses.nlargest(_MOST_LABELS if len(districts) <= _MOST_NAMED_ROWS else 0).index]
    label_points(fitted, worst["predicted_left_share"], worst["left_share"], worst["district"])
    fitted.set(xlabel="Predicted from candidates alone", ylabel=fill(f"Actual vote for {party}", 30))
    return Chart(
        "The model against the actual vote",
        figure,
        "If the model were true, the black line would mostly stay inside the band of simulated elections. On "
        "the right, each dot is a district. One that lies far from the diagonal has atypical voters.",
        "predictive_checks",
    )


def against_measure(name: str, points: pd.DataFrame, position: str, vote: str) -> Chart:
    figure, [model, plain] = new_figure(2, height=2.7)
    plain.sharey(model)
    for axes, column, label, text in (
        (model, "mean", position, "District {}: mean voter at {:z.2f}"),
        (plain, "right_share", vote, "District {}: {:.1%} of the vote"),
    ):
        marks = axes.scatter(points[column], points["value"], s=14, color=INK)
        name_marks(marks, map(text.format, points["district"], points[column]))
        axes.set_xlabel(fill(label, 30))
        axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        axes.label_outer()
    percent_ticks(plain.xaxis)
    model.set_ylabel(fill(shortened(name), 24))
    return Chart(
        f"Districts against {name}",
        figure,
        "Each dot is a district. The closer the dots lie to a line, the better the agreement.",
        f"against_{slug(name)}",
    )


def maps(shapes: pd.DataFrame, tables: Tables, area: str) -> Iterator[Chart]:
    """Of each "district" or "precinct": the vote and, where the fit can place them, voters and candidates."""
    precincts, party, ids = tables["precincts"], parties_of(tables).left, shapes[area]
    basemap = Basemap(shapes["geometry"], ids)
    colours = LEFT_TO_RIGHT.with_extremes(bad="white")

    def filled(values: pd.Series, scale: ScalarMappable, spec: str, words: str, lacking: str) -> Fill:
        values = values.reindex(ids)
        texts = [lacking if np.isnan(value) else f"{value:{spec}}{words}" for value in values]
        return Fill(scale.to_rgba(values.to_numpy()), list(f"{area.title()} " + ids + ": " + texts))

    if area == "district":
        votes = tables["districts"].set_index("district")["left_share"]
    else:
        shares = precincts["left_votes"] / (precincts["left_votes"] + precincts["right_votes"])
        votes = per_voter(precincts, shares, area)
    scale = ScalarMappable(CenteredNorm(0.5, _VOTE_RANGE), colours.reversed().with_extremes(bad="white"))
    figure = basemap.draw({"": filled(votes, scale, ".1%", f" for {party}", "no usable race")})
    bar = colour_bar(figure, scale, f"Two-party vote for {party}")
    percent_ticks(bar.long_axis)
    reading = (
        f"A white {area} has no race in the fit. All elections have the same colour range.{basemap.note}"
    )
    yield Chart(f"The vote by {area}", figure, reading, f"{area}_vote_map")

    if not scale_is_identified(tables["polarization"]):
        return
    trusted = precincts[~precincts["district"].isin(wild_districts(precincts))]
    positions = {
        title: per_voter(trusted, trusted[column], area)
        for title, column in (("Mean voter", "mean"), ("Candidates, weighted by votes", "candidate_position"))
    }
    # Zero is not the centre of every scale, and a few far-off clusters would wash out every other colour.
    centre = float(precincts.drop_duplicates(["district", "midpoint"])["midpoint"].median())
    reach = 1.5 * float((pd.concat(positions) - centre).abs().quantile(0.75))
    scale = ScalarMappable(CenteredNorm(centre, reach), colours)
    figure = basemap.draw(
        {title: filled(values, scale, "z.2f", "", "no position") for title, values in positions.items()}
    )
    colour_bar(figure, scale, POSITION)
    reading = (
        f"Grey is midway between the candidates of a typical race. A white {area} has no race in the fit, or "
        f"a candidate with an outlying score.{basemap.note}"
    )
    yield Chart(f"Positions by {area}", figure, reading, f"{area}_position_map")
