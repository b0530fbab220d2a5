"""The headline sentences and numbers of a fit, read off its tables."""

from collections.abc import Mapping

import pandas as pd

from electorate.jobs.core.wording import counted, percent

Tables = Mapping[str, pd.DataFrame]

MODEL_NAMES = {"svd": "static SVD", "static": "static Poisson", "dynamic": "dynamic Poisson"}


def election_name(year: int, election: str) -> str:
    """Such as "2020 general". The returns may give a kind of election, a name of their own, or neither."""
    return election if str(year) in election else f"{year} {election}".strip()


def extremes(tables: Tables, dimension: int, count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The candidates at the negative and the positive end, most extreme first.

    Those who stood in under a quarter as many precincts as the widest race are passed over.
    """
    candidates = tables["candidate_scores"]
    broad = candidates[candidates["precincts"] >= candidates["precincts"].max() / 4]
    count = min(count, len(broad) // 2)
    return broad.nsmallest(count, f"score_{dimension}"), broad.nlargest(count, f"score_{dimension}")


def latest_turnout(tables: Tables) -> pd.DataFrame:
    """The blocs' shares of the last year's largest election."""
    turnout = tables["turnout"]
    latest = turnout[turnout["year"] == turnout["year"].max()]
    largest = str(latest.groupby("election")["voters"].sum().idxmax())
    return pd.DataFrame(latest[latest["election"] == largest])


def _held_out(tables: Tables) -> dict[str, float]:
    """Held-out deviance by method, at the fitted number of dimensions."""
    if "validation" not in tables:
        return {}
    rows = tables["validation"]
    rows = rows[(rows["dimensions"] == tables["summary"]["dimensions"].iloc[0]) & (rows["cells"] > 0)]
    return dict(zip(rows["method"], rows["deviance"], strict=True))


def findings(tables: Tables, level: float) -> list[str]:
    summary = tables["summary"].iloc[0]
    latest = latest_turnout(tables).sort_values("share", ascending=False, kind="stable")
    shares = ", ".join(f"{row.bloc} {row.share:.0%}" for row in latest.itertuples())
    low, high = (
        " and ".join(end["candidate"] + " (" + end["year"].astype(str) + ")")
        for end in extremes(tables, 1, 2)
    )
    untested = "" if tables["blocs"]["firmness"].notna().any() else ", whose stability was not tested"
    sentences = [
        f"The {summary['precincts']:,} precincts form {summary['blocs']} blocs{untested}. Their shares of "
        f"the voters in the {election_name(*latest[['year', 'election']].iloc[0])} election: {shares}.",
        f"The strongest divide sets precincts that favoured {low} against those that favoured {high}.",
    ]
    held_out = _held_out(tables)
    gain = 1 - held_out["dynamic"] / held_out["static"] if "dynamic" in held_out else None
    if summary["method"] == "dynamic":
        sentences.append(_moves(tables, level, doubted=gain is not None and gain <= 0))
    if gain is not None:
        sentences.append(
            f"Letting precincts change over time {'improves' if gain > 0 else 'does not improve'} the model: "
            f"its error on votes that were left out of the fit is {abs(gain):.1%} "
            f"{'lower' if gain > 0 else 'higher'}."
        )
    return sentences


def _moves(tables: Tables, level: float, doubted: bool) -> str:
    summary, changes = tables["summary"].iloc[0], tables["changes"]
    span = f"From {summary['first_year']} to {summary['last_year']}"
    if changes.empty:
        return f"{span}, no precinct changed bloc."
    moves = changes.groupby(["first_bloc", "last_bloc"]).size().reset_index(name="count")
    largest, firmness = moves.nlargest(1, "count").iloc[0], changes["firmness"]
    firm = f", {(firmness >= level).sum():,} of them with at least {percent(level)} confidence"
    return (
        f"{span}, {counted(len(changes), 'precinct')} changed bloc{firm if firmness.notna().any() else ''}"
        f"{', though the changes may be noise' if doubted else ''}. The commonest move was from "
        f"{largest['first_bloc']} to {largest['last_bloc']} ({largest['count']:,})."
    )


def estimates(tables: Tables) -> dict[str, float]:
    latest = latest_turnout(tables)
    return {
        "deviance": float(tables["summary"]["deviance"].iloc[0]),
        "precincts that changed bloc": float(len(tables["changes"])),
        **{
            f"latest turnout share of {bloc}": share
            for bloc, share in zip(latest["bloc"], latest["share"], strict=True)
        },
        **{f"held-out deviance, {MODEL_NAMES[method]}": value for method, value in _held_out(tables).items()},
    }
