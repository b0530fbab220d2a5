"""The headline sentences and numbers of a fit, read off its tables."""

from collections.abc import Mapping

import pandas as pd

Tables = Mapping[str, pd.DataFrame]

MODEL_NAMES = {"svd": "static SVD", "static": "static Poisson", "dynamic": "dynamic Poisson"}


def extremes(tables: Tables, dimension: int, count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The candidates at the negative and the positive end, most extreme first.

    Those who stood in under a quarter as many precincts as the widest race are passed over.
    """
    candidates = tables["candidate_scores"]
    broad = candidates[candidates["precincts"] >= candidates["precincts"].max() / 4]
    count = min(count, len(broad) // 2)
    return broad.nsmallest(count, f"score_{dimension}"), broad.nlargest(count, f"score_{dimension}")


def _latest_turnout(tables: Tables) -> pd.DataFrame:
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


def findings(tables: Tables) -> list[str]:
    summary, latest, changes = tables["summary"].iloc[0], _latest_turnout(tables), tables["changes"]
    shares = ", ".join(f"{row.bloc} {row.share:.0%}" for row in latest.itertuples())
    low, high = (
        " and ".join(end["candidate"] + " " + end["year"].astype(str)) for end in extremes(tables, 1, 2)
    )
    sentences = [
        f"Shares of turnout in {latest['year'].iloc[0]} ({latest['election'].iloc[0]}): {shares}.",
        f"The strongest divide among the {summary['precincts']:,} precincts runs from {low} to {high}.",
    ]
    if summary["method"] == "dynamic":
        span = f"{summary['first_year']} to {summary['last_year']}"
        sentence = f"Precincts that changed bloc from {span}: {len(changes):,}"
        if len(changes):
            move = changes.groupby(["first_bloc", "last_bloc"]).size().reset_index(name="count")
            largest = move.nlargest(1, "count").iloc[0]
            sentence += (
                f", including {largest['count']:,} from {largest['first_bloc']} to {largest['last_bloc']}"
            )
        sentences.append(sentence + ".")
    held_out = _held_out(tables)
    if "dynamic" in held_out:
        helps = held_out["dynamic"] < held_out["static"]
        sentences.append(
            f"Letting precincts drift {'improves' if helps else 'does not improve'} predictions: "
            f"held-out deviance is {held_out['dynamic']:,.0f}, against {held_out['static']:,.0f}."
        )
    return sentences


def estimates(tables: Tables) -> dict[str, float]:
    latest = _latest_turnout(tables)
    return {
        "deviance": float(tables["summary"]["deviance"].iloc[0]),
        "precincts that changed bloc": float(len(tables["changes"])),
        **{
            f"latest turnout share of {bloc}": share
            for bloc, share in zip(latest["bloc"], latest["share"], strict=True)
        },
        **{f"held-out deviance, {MODEL_NAMES[method]}": value for method, value in _held_out(tables).items()},
    }
