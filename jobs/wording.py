"""How the terminal and the report word a number and a fit's state, so that the two agree."""

import math
from collections.abc import Iterator
from datetime import date, datetime, time
from numbers import Integral, Real

from electorate.cluster.errors import ElectorateError
from electorate.cluster.store.records import Manifest, Published, Snapshot, Version, start_of


def described(error: Exception) -> str:
    """Our own errors speak for themselves; any other is a fault in the program."""
    return str(error) if isinstance(error, ElectorateError) else f"{type(error).__name__}: {error}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def chance(probability: float) -> str:
    """No forecast is sure enough to be rounded to 0% or 100%."""
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def cell_text(value: object, digits: int = 3) -> str:
    """A value for people to read. Integers may be years or ids, so they get no separators."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return _decimal(float(value), digits)
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d}" if value.time() == time() else f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, date):
        return value.isoformat()
    return f"({counted(len(value), 'byte')})" if isinstance(value, bytes) else str(value)


def _decimal(value: float, digits: int) -> str:
    size = abs(value)
    if size == 0 or math.isinf(size):
        return f"{value + 0:g}"
    if not 1e-4 <= size < 1e15:
        return f"{value:.{digits - 1}e}"
    if value.is_integer():
        return f"{value:,.0f}" if size >= 10_000 else f"{value:.0f}"
    # An R-hat of 1.004 and one of 1.014 must look different.
    places = digits if 1 <= size < 1.1 else digits - 1 - math.floor(math.log10(size))
    return f"{value:,.{max(places, digits - 3, 0)}f}"


def run_time(run: str) -> str:
    return f"{start_of(run):%Y-%m-%d %H:%M} UTC"


def labels(fit: Version) -> list[str]:
    """What a reader must know before using a fit's numbers."""
    marks = {
        "stale": isinstance(fit, Published) and fit.stale,
        "failed diagnostics": not fit.converged,
        "simulated": fit.simulated,
    }
    return [label for label, applies in marks.items() if applies]


def concerns(results: Snapshot, name: str) -> Iterator[str]:
    """What needs attention about one fit, the gravest first."""
    fit, failure = results.fits.get(name), results.failures.get(name)
    if failure:
        yield f"Failed: {failure.error}"
    if fit is None:
        return
    if fit.stale:
        reason = "" if failure else f" {fit.stale_reason}"
        yield f"Stale: its last good result, of {run_time(fit.fitted_by)}, is kept.{reason}"
    if not fit.converged and not fit.warnings:
        yield "It failed its diagnostics."
    yield from fit.warnings
    yield from fit.run_warnings


def status_in(manifest: Manifest, name: str) -> str:
    """What a run did with one of the store's fits."""
    outcome = manifest.fits.get(name)
    return outcome.status if outcome else "from an earlier run"
