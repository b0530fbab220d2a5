"""How far a fit can be trusted, in the same words in the terminal, the report and a notebook."""

from collections.abc import Iterator
from enum import Enum

from electorate.cluster.store.records import Published, Snapshot, Version
from electorate.jobs.core.settings import suggestion
from electorate.jobs.core.wording import run_time

UNDRAWN = "Its section of the report could not be drawn"


class Verdict(Enum):
    """From the gravest down, each with its label and its meaning."""

    FAILED = "Failed", "Its last run stopped with an error."
    UNRELIABLE = "Do not rely on it", "It, or a fit that it builds on, failed its diagnostics."
    STALE = "Out of date", "It is an earlier result, which could not be brought up to date."
    CAUTION = "Use with caution", "It finished, but something limits what can be concluded from it."
    PASSED = "Passed", "It passed its checks. Its model’s assumptions still apply."

    def __init__(self, label: str, meaning: str) -> None:
        self.label, self.meaning = label, meaning

    @classmethod
    def of(cls, converged: bool, doubted: bool, stale: bool = False) -> "Verdict":
        if not converged:
            return cls.UNRELIABLE
        return cls.STALE if stale else cls.CAUTION if doubted else cls.PASSED


def labels(fit: Version) -> list[str]:
    """What a reader must know before using a fit's numbers."""
    marks = {
        "stale": isinstance(fit, Published) and fit.stale,
        "failed diagnostics": not fit.converged,
        "simulated": fit.simulated,
    }
    return [label for label, applies in marks.items() if applies]


def _ancestors(results: Snapshot, name: str) -> dict[str, Published]:
    """The fits that one builds on, directly or not, if the store still has the very results that it used."""
    found: dict[str, Published] = {}
    for other, fingerprint in results.fits[name].upstream.items():
        if other in results.fits and results.fits[other].fingerprint == fingerprint:
            found |= {other: results.fits[other], **_ancestors(results, other)}
    return found


def _disagreements(fit: Published) -> list[str]:
    return [warning for warning in fit.run_warnings if not warning.startswith(UNDRAWN)]


def doubts(results: Snapshot, name: str) -> Iterator[str]:
    """What needs attention about one fit, the gravest first."""
    fit, failure = results.fits.get(name), results.failures.get(name)
    if failure:
        yield f"Failed: {failure.error}"
    if fit is None:
        return
    if fit.stale:
        reason = "" if failure else f" {fit.stale_reason}"
        yield f"Stale: its last good result, of {run_time(fit.fitted_by)}, is kept.{reason}"
    own = [warning for warning in fit.warnings if warning not in fit.remarks]
    yield from own if own or fit.converged else ["It failed its diagnostics."]
    yield from _disagreements(fit)
    # A fit's warnings hold those of its ancestors, but not what a run found afterwards.
    for other, ancestor in _ancestors(results, name).items():
        yield from (f"{other}: {warning}" for warning in _disagreements(ancestor))


def remarks(results: Snapshot, name: str) -> list[str]:
    """The warnings that do not put the result in doubt."""
    fit = results.fits.get(name)
    return [*fit.remarks, *(one for one in fit.run_warnings if one.startswith(UNDRAWN))] if fit else []


def verdict(results: Snapshot, name: str) -> Verdict:
    if name in results.failures:
        return Verdict.FAILED
    fit = results.fits[name]
    converged = all(one.converged for one in (fit, *_ancestors(results, name).values()))
    return Verdict.of(converged, any(doubts(results, name)), fit.stale)


def why_absent(url: str, results: Snapshot, name: str) -> str:
    """For a name that is not among the fits."""
    if name in results.failures:
        return f'"{name}" has no results, because it failed: {results.failures[name].error}'
    return f'{url} has no fit "{name}". {suggestion(name, results.fits | results.failures)}'
