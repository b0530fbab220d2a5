"""How the polarization figures are named and stated."""

import math

from electorate.jobs.core.wording import cell_text

METRIC_NAMES = {
    "mean": "Mean position",
    "variance": "Variance (dispersion)",
    "excess_kurtosis": "Excess kurtosis (lower is more bimodal)",
    "modes": "Number of modes",
    "within_variance": "Variance within clusters (lower is more constraint)",
    "consolidation": "Share of variance between groups (consolidation)",
}


def with_interval(value: float, low: float, high: float, note: str = "") -> str:
    """Such as "545 (1.10 to 7,981; scale barely identified)"."""
    bounds = "" if math.isnan(low) else f"{cell_text(low)} to {cell_text(high)}"
    aside = "; ".join(filter(None, (bounds, note)))
    return f"{cell_text(value)} ({aside})" if aside else cell_text(value)
