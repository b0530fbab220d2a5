"""The report section of a blocs fit."""

from collections.abc import Iterator

import pandas as pd

from electorate.jobs.blocs import figures
from electorate.jobs.blocs.findings import election_name, extremes, latest_turnout
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import percent
from electorate.jobs.inputs.ids import padded
from electorate.jobs.inputs.returns.vocabulary import office_title
from electorate.jobs.report.blocks import Block, Heading, Paragraph, Table, headed

EXTREMES = 6
# With more, a table would be wider than a page.
BLOCS_A_TABLE, DIVIDES_LISTED = 4, 3
METHODS = {
    "dynamic": "Precincts may change",
    "static": "Precincts fixed",
    "svd": "Fixed, by the SVD shortcut",
}


def section(result: Result) -> Iterator[Block]:
    summary = result["summary"].iloc[0]
    yield Paragraph(
        f"Precincts that vote alike form a bloc. The model compares {summary['precincts']:,} precincts by "
        f"their votes for {summary['candidates']:,} candidates. It sees no map and no demographics, so a "
        "bloc describes places, not the people in them, and any name was chosen by whoever set up the fit."
    )
    maps = figures.maps(result) if "shapes" in result.tables else []
    yield Heading("The blocs")
    yield from maps[:1]
    yield _blocs(result)
    yield figures.voter_shares(result)

    yield Heading("Precincts")
    if len(result["changes"]):
        yield _moves(result["changes"], result.level)
    yield _precincts(result)
    if "links" in result.tables and len((redrawn := _redrawn(result["links"])).rows):
        yield redrawn

    yield Heading("What divides them")
    yield Paragraph(
        "A divide is a pattern in the votes that sets some precincts against others. Each precinct and each "
        "candidate has a score on each divide, and a candidate does best where the two have the same sign."
    )
    yield figures.scatter(result)
    for dimension, share in enumerate(result["dimensions"]["share"], 1):
        yield from maps[dimension : dimension + 1]
        yield _extreme_candidates(result, dimension, share)
    yield from _support(result)

    if "validation" in result.tables:
        yield Heading("How far to trust it")
        yield _validation(result["validation"])


def _filled(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that are empty throughout."""
    return rows.loc[:, (rows.notna() & (rows != "")).any()]


def _blocs(result: Result) -> Table:
    summary, latest = result["summary"].iloc[0], latest_turnout(result.tables)
    sizes = {"last_precincts": "Precincts"}
    if summary["method"] == "dynamic":
        sizes = {f"{end}_precincts": f"Precincts in {summary[f'{end}_year']}" for end in ("first", "last")}
    share = f"Share of voters, {election_name(*latest[['year', 'election']].iloc[0])}"
    return Table(
        "Size of each bloc",
        headed(result["centres"].merge(latest, on="bloc"), "low", "high", bloc="Bloc", **sizes, share=share),
        f"Brackets hold {percent(result.level)} intervals." if latest["low"].notna().any() else "",
        {share: ".1%"},
        {share: ("low", "high")},
    )


def _candidates(rows: pd.DataFrame) -> pd.DataFrame:
    """Who each is, in the words of a table."""
    office = rows["office"].map(office_title)
    seat = (office + ", district " + rows["district"]).where(rows["district"] != "", office)
    elections = map(election_name, rows["year"], rows["election"])
    return pd.DataFrame(
        {
            "Candidate": rows["candidate"],
            "Party": rows["party"],
            "Race": list(map("{}, {}".format, elections, seat)),
        }
    )


def _support(result: Result) -> Iterator[Table]:
    keys = ["year", "election", "office", "district", "party", "candidate"]
    blocs = list(result["centres"]["bloc"])
    shares = result["support"].pivot_table("share", keys, "bloc").reindex(columns=blocs)
    shares = shares.sort_index(level="year", ascending=False, sort_remaining=False, kind="stable")
    who = _filled(_candidates(shares.index.to_frame(index=False)))
    for start in range(0, len(blocs), BLOCS_A_TABLE):
        some = shares.iloc[:, start : start + BLOCS_A_TABLE].add_suffix(" precincts")
        yield Table(
            "How each bloc voted"
            + (f", part {start // BLOCS_A_TABLE + 1}" if len(blocs) > BLOCS_A_TABLE else ""),
            who.join(some.reset_index(drop=True)),
            "Each candidate's share of the race's votes, as counted in the bloc's precincts.",
            dict.fromkeys(some.columns, ".1%"),
        )


def _moves(changes: pd.DataFrame, level: float) -> Table:
    firm = f"With {percent(level)} confidence"
    moves = (changes["firmness"] >= level).groupby([changes["first_bloc"], changes["last_bloc"]])
    rows = moves.agg(["size", "sum"]).sort_values("size", ascending=False, kind="stable").reset_index()
    rows = rows.set_axis(["From", "To", "Precincts", firm], axis=1)
    title = "Moves between blocs"
    if changes["firmness"].isna().all():
        return Table(title, rows.drop(columns=firm))
    return Table(
        title, rows, "Confidence is how often a move recurs when the races are resampled and refitted."
    )


def _precincts(result: Result) -> Table:
    latest = result["blocs"].sort_values("year").drop_duplicates("precinct", keep="last")
    changes = result["changes"][["precinct", "first_bloc", "changed_in"]]
    rows = latest.merge(result["precinct_scores"], on=["precinct", "year"]).merge(changes, "left", "precinct")
    scores = {f"score_{one}": f"Divide {one}" for one in result["dimensions"]["dimension"][:DIVIDES_LISTED]}
    rows = headed(
        rows.sort_values("precinct", key=padded),
        precinct="Precinct",
        bloc="Bloc",
        firmness="Confidence",
        first_bloc="Began in",
        changed_in="Moved in",
        **scores,
    )
    note = "Each precinct's bloc in its latest year, with its scores on the divides that are described below."
    if rows["Confidence"].notna().any():
        note += " Confidence is how often it lands in that bloc when the races are resampled and refitted."
    return Table(
        "Every precinct",
        _filled(rows),
        note,
        {"Confidence": ".0%", "Moved in": ".0f"} | dict.fromkeys(scores.values(), "+z.2f"),
    )


def _redrawn(links: pd.DataFrame) -> Table:
    years = (
        links[links["precinct"] != links["unit"]].groupby(["precinct", "unit"])["year"].agg(["min", "max"])
    )
    return Table(
        "Precincts that are listed under another name",
        headed(
            years.reset_index(),
            precinct="In the returns",
            unit="Listed as",
            min="First year",
            max="Last year",
        ),
        "A precinct that was renamed, split or merged is fitted as an area that all elections share.",
    )


def _extreme_candidates(result: Result, dimension: int, share: float) -> Table:
    negative, positive = extremes(result.tables, dimension, EXTREMES)
    ends = pd.concat([negative, positive[::-1]])
    return Table(
        f"Candidates at the ends of divide {dimension}",
        _filled(_candidates(ends).assign(Score=ends[f"score_{dimension}"])),
        f"This divide holds {share:.0%} of the variance in precincts' scores.",
        {"Score": "+z.2f"},
    )


def _validation(validation: pd.DataFrame) -> Table:
    by_method = validation.pivot(index="dimensions", columns="method", values="deviance").reset_index()
    names = {method: name for method, name in METHODS.items() if method in by_method}
    return Table(
        "Error on votes left out of the fit",
        headed(by_method, dimensions="Divides", **names),
        f"Each version of the model was fitted without {validation['cells'].iloc[0]:,} vote counts, and then "
        "predicted them. The error is the Poisson deviance, and lower is better.",
        dict.fromkeys(names.values(), ",.0f"),
    )
