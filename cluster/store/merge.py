"""How a run's outcomes change latest.json."""

from collections.abc import Collection, Mapping

from electorate.cluster.store.records import Failure, Outcome, Published, Snapshot


def merged(
    before: Snapshot | None,
    run: str,
    outcomes: Mapping[str, Outcome],
    forgotten: Collection[str] = (),
    earlier: Collection[str] = (),
) -> tuple[dict[str, Published], dict[str, Failure]]:
    """The fits and failures after a run. For each fit, the run that started later wins.

    The `earlier` runs had published when this one started, whatever their clocks said.
    """

    def is_later(other: str) -> bool:
        return other > run and other not in earlier

    fits = dict(before.fits) if before else {}
    failures = dict(before.failures) if before else {}
    for name in forgotten:
        fits.pop(name, None)
        failures.pop(name, None)
    for name, outcome in outcomes.items():
        if name in fits and is_later(fits[name].checked_by):
            continue
        superseded = name in failures and is_later(failures[name].run)
        if outcome.result is not None:
            # Even after a later run has failed, this is the newest good result.
            fits[name] = outcome.published(run)
            if not superseded:
                failures.pop(name, None)
        elif not superseded:
            failures[name] = outcome.failure(run)
    return with_staleness(fits, failures), failures


def with_staleness(fits: Mapping[str, Published], failures: Mapping[str, Failure]) -> dict[str, Published]:
    """Mark each fit whose last refit failed, or whose upstream is gone, changed or itself stale."""
    reasons = {name: f"Its last refit failed: {failure.error}" for name, failure in failures.items()}
    for name, fit in fits.items():
        for upstream, fingerprint in fit.upstream.items():
            if upstream not in fits:
                reasons.setdefault(name, f'It builds on "{upstream}", which was forgotten.')
            elif fits[upstream].fingerprint != fingerprint:
                reasons.setdefault(name, f'It builds on an earlier result of "{upstream}".')
    while spread := {
        name: f'It builds on "{upstream}", which is stale.'
        for name, fit in fits.items()
        for upstream in fit.upstream
        if name not in reasons and upstream in reasons
    }:
        reasons |= spread
    return {
        name: fit.model_copy(update={"stale": name in reasons, "stale_reason": reasons.get(name)})
        for name, fit in fits.items()
    }
