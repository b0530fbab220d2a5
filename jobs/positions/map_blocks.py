"""The report's blocks on maps: their districts, and how they turn votes into seats."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import Parties, capitalized, chance, percent
from electorate.jobs.positions.data import FEWEST_SEATS, TYPICAL, WHOLE_STATE
from electorate.jobs.positions.names import MAP, MainMap, main_maps, map_names
from electorate.jobs.report.blocks import Block, Chart, Heading, Table, headed
from electorate.jobs.report.marks import label_points, name_marks
from electorate.jobs.report.style import DASHED, INK, LEFT, RIGHT, new_figure, percent_ticks

_LABELLED = 5
# Along an axis, there is room for about this many letters.
_AXIS_LETTERS = 90


def map_blocks(result: Result, parties: Parties) -> Iterator[Block]:
    races = result["races"].rename(columns={"office": "map", "left_share": "actual"})
    districts = result["districts"].merge(races[[*MAP, "district", "actual"]], how="left")
    maps, others = list(main_maps(result.tables)), districts
    for one in maps:
        own = one.rows(districts)
        others = others.drop(own.index)
        yield Heading(one.name + " (not the whole map)" * (not one.whole))
        yield _districts_chart(own, parties, result.level)
        yield _districts_table(f"Every district: {one.name}", own, parties)
    if "maps" in result.tables:
        yield Heading("Votes into seats")
        yield _curves(result, maps, parties)
        yield _metrics(result, parties)
    yield Heading("Other maps and years" if maps else "Districts")
    others = others.assign(name=map_names(others, result["contests"]))
    # No one stands in the average contest, so these would claim a certainty that no real race has.
    others.loc[others["map"] == WHOLE_STATE, ["share_low", "share_high", "left_wins"]] = np.nan
    yield _districts_table(
        f"Every {'other ' * bool(maps)}district, and the whole state", others, parties, name="Map"
    )


def _districts_table(title: str, districts: pd.DataFrame, parties: Parties, **first: str) -> Table:
    share, wins = f"Expected share for {parties.left}", f"Chance for {parties.left}"
    intervals = {share: ("share_low", "share_high"), "Median voter": ("low", "high")}
    return Table(
        title,
        headed(
            districts.round(4).assign(voters=districts["voters"].round()),
            *(end for ends in intervals.values() for end in ends),
            **first,
            district="District",
            left_share=share,
            actual="Actual share",
            left_wins=wins,
            median="Median voter",
            voters="Voters",
        ),
        "The chance is that of winning with typical candidates. Only a contested race has an actual share."
        + " A whole state’s share is that of its average contest." * bool(first),
        {share: ".1%", "Actual share": ".1%", wins: chance, "Median voter": ".3f", "Voters": ",.0f"},
        intervals,
    )


def _districts_chart(districts: pd.DataFrame, parties: Parties, level: float) -> Chart:
    figure, (axes,) = new_figure(height=3.6)
    ordered = districts.sort_values("left_share", kind="stable", ignore_index=True)
    rank, size = ordered.index + 1, np.clip(1200 / len(ordered), 6, 30)
    shown, fought = ordered["actual"].fillna(ordered["left_share"]), ordered["actual"].notna()
    colours = list(np.where(ordered["left_share"] > 0.5, LEFT, RIGHT))
    bars = axes.vlines(
        rank, ordered["share_low"], ordered["share_high"], colours, alpha=0.35, lw=size / 6 + 0.6
    )
    name_marks(
        bars,
        (
            f"District {row['district']}: expected {row['left_share']:.1%} for {parties.left}"
            + f", actual {row['actual']:.1%}" * bool(pd.notna(row["actual"]))
            for row in ordered.to_dict("records")
        ),
    )
    # A line of markers is far smaller in SVG than a scatter plot.
    if fought.any():
        axes.plot(rank[fought], shown[fought], "o", ms=size**0.5, mew=0, color=INK, label="Actual result")
    if not fought.all():
        label = "Not contested: expected share" if fought.any() else "Expected share"
        axes.plot(
            rank[~fought],
            shown[~fought],
            "o",
            ms=1.2 * size**0.5,
            mew=0.8,
            mfc="white",
            color=INK,
            label=label,
        )
    axes.axhline(0.5, **DASHED)
    axes.set(
        xlabel=f"Districts, from the safest for {parties.right} to the safest for {parties.left}",
        ylabel=f"Share for {parties.left}",
    )
    if len(ordered) * (ordered["district"].str.len().max() + 0.8) <= _AXIS_LETTERS:
        axes.set_xticks(rank, list(ordered["district"]), fontsize=np.clip(200 / len(ordered), 7, 10))
    else:
        axes.set_xticks([])
        far = (shown - ordered["left_share"]).abs()[fought].nlargest(_LABELLED).index
        label_points(
            axes, rank[far], shown[far], ordered["district"][far], above=(shown > ordered["left_share"])[far]
        )
    percent_ticks(axes.yaxis)
    axes.legend(loc="upper left")
    return Chart(
        "Districts",
        figure,
        f"Each bar is a district, and spans what typical candidates would get in {percent(level)} of races.",
        name="districts",
    )


def _curves(result: Result, maps: list[MainMap], parties: Parties) -> Chart:
    columns = len(maps) if len(maps) < 4 else 2
    rows = len(maps) // columns
    figure, panels = new_figure(columns, rows, height=0.5 + 2.4 * rows)
    for one, axes in zip(maps, panels, strict=True):
        curve, metrics = one.rows(result["seats_votes"]), one.rows(result["maps"])
        typical = metrics[metrics["basis"] == TYPICAL].set_index("metric")["value"]
        axes.fill_between(
            curve["left_share"], curve["low"], curve["high"], color=LEFT, alpha=0.2, linewidth=0
        )
        axes.plot(curve["left_share"], curve["left_seats"], color=LEFT)
        share, seats = typical[["left_share", "left_seats"]]
        name_marks(
            axes.scatter([share], [seats], 25, INK, zorder=3),
            [f"{share:.1%} of the vote, and {seats:.1f} of {one.seats} seats, for {parties.left}"],
        )
        axes.axhline(one.seats / 2, **DASHED)
        axes.axvline(0.5, **DASHED)
        axes.set_title(fill(one.name, 66 // columns, max_lines=3), fontsize=9)
        axes.set(ylim=(0, one.seats), ylabel=f"Seats, of {one.seats:,}")
        axes.xaxis.set_major_locator(MaxNLocator(12 // columns - 1, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        percent_ticks(axes.xaxis)
    figure.supxlabel(f"Share of the vote for {parties.left}", fontsize=10)
    return Chart(
        f"Seats and votes for {parties.left}",
        figure,
        "The dot is the result with typical candidates, and the curve shows the seats if all districts swung "
        "alike from there. A map that treats both sides alike passes through the cross.",
        name="seats_votes",
    )


def _metrics(result: Result, parties: Parties) -> Table:
    metrics = {
        "left_share": (f"Share for {parties.left}", ".1%"),
        "left_seats": (f"Seats for {parties.left}", ".1f"),
        "efficiency_gap": ("Efficiency gap", "+z.1%"),
        "mean_median": ("Mean-median difference", "+z.1%"),
    }
    maps = result["maps"].assign(name=map_names(result["maps"], result["contests"]))
    keys = ["name", "seats", "basis", "map"]
    wide = maps.pivot_table(["value", "low", "high"], keys, "metric", sort=False)
    rows = (
        wide["value"]
        .join(wide["low"].add_suffix("_low"))
        .join(wide["high"].add_suffix("_high"))
        .reset_index()
    )
    intervals = {header: (f"{metric}_low", f"{metric}_high") for metric, (header, _) in metrics.items()}
    return Table(
        "Fairness of every whole map",
        headed(
            rows.assign(basis=rows["basis"].map(capitalized)),
            *(end for ends in intervals.values() for end in ends),
            name="Map",
            seats="Seats",
            basis="Basis",
            **{metric: header for metric, (header, _) in metrics.items()},
        ),
        "The efficiency gap is the difference in the two sides’ wasted votes, as a share of all votes. The "
        f"mean-median difference is the median district’s share less the mean. Both favour {parties.left} "
        f"when positive, and mean little with under {FEWEST_SEATS} seats. “As voted” takes the real results, "
        "and fills in only the seats that were not contested.",
        dict(metrics.values()),
        intervals,
    )
