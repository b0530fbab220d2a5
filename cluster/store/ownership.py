"""Keep a plan from replacing another plan's fit that happens to have the same name."""

from collections.abc import Iterable

from electorate.cluster.errors import UsageError
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import InputFile, Origin, Published


def is_of_plan(store: Store, fit: Published, plan: str, label: str) -> bool:
    """A fit without an origin has only its run's manifest to go by, which has the plan as it was typed."""
    if fit.origin:
        return fit.origin.plan == plan
    manifest = store.intact_manifest(fit.checked_by)
    return manifest is not None and manifest.plan == label


def shares_input(
    fit: Published, origin: Origin, inputs: Iterable[InputFile], upstream: Iterable[str]
) -> bool:
    """The same bytes, the same place, or the same fit to build on."""
    marks = {*origin.inputs, *upstream, *(mark for file in inputs for mark in (file.sha256, file.path))}
    places = fit.origin.inputs if fit.origin else [file.path for file in fit.inputs]
    return not marks.isdisjoint([*places, *fit.upstream, *(file.sha256 for file in fit.inputs)])


def name_taken(store: Store, fit: Published, model: str) -> UsageError:
    plan = fit.origin.plan if fit.origin else "another plan"
    whose = f"a {fit.model} fit" if fit.model != model else f"a fit of {plan}, with other inputs"
    return UsageError(
        f'In {store.url}, "{fit.name}" is already {whose}. Give this fit another name or --output, '
        f"or first drop the other with `electorate forget {store.url} {fit.name}`."
    )
