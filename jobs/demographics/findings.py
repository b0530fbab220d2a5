"""The headline sentences of a fit, read off its tables."""

import pandas as pd


def findings(tables: dict[str, pd.DataFrame]) -> list[str]:
    groups, summary = tables["groups"].sort_values("support"), tables["summary"].iloc[0]
    least, most = (
        f"{group['group']}, at {group['support']:.1%} ({group['low']:.1%} to {group['high']:.1%})"
        for group in (groups.iloc[0], groups.iloc[-1])
    )
    sentences = [
        f"Democratic support is highest among {most}, and lowest among {least}.",
        f"The groups predict a unit's share with a typical error of {100 * summary['share_rmse']:.1f} "
        f"points, over {summary['units']:,.0f} units.",
    ]
    if "change" in tables:
        points = 100 * tables["change"].set_index("cause")["change"]
        total = points.pop("total")
        parts = ", ".join(f"{cause} {change:+z.1f}" for cause, change in points.items())
        previous = tables["change"]["previous"].iloc[0]
        sentences.append(f"The Democratic share moved {total:+z.1f} points since {previous}: {parts}.")
    return sentences
