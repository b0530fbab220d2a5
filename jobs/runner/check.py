"""Read and check every input of a plan, fitting nothing."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import repeat

from electorate.jobs.core.wording import error_text
from electorate.jobs.inputs.alignment import ElectionSample, compare_elections
from electorate.jobs.inputs.columns import ROWS
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.plan import Plan, PlannedFit
from electorate.jobs.runner.refit import fetched

_READERS = 4


@dataclass
class Checked:
    """`excluded` counts the unused rows by reason."""

    error: str | None
    warnings: list[str]
    excluded: dict[str, int] = field(default_factory=dict)
    elections: list[ElectionSample] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_plan(plan: Plan) -> dict[str, Checked]:
    with ThreadPoolExecutor(_READERS) as pool:
        checks = dict(zip(plan.fits, pool.map(_check, plan.fits.values(), repeat(plan.base)), strict=True))
    for name, warnings in compare_elections({name: one.elections for name, one in checks.items()}).items():
        checks[name].warnings += warnings
    return checks


def _check(fit: PlannedFit, base: str) -> Checked:
    inputs = Inputs(base)
    try:
        fetched(fit, inputs)
        fit.model.load(fit.settings, inputs)
    except Exception as error:
        return Checked(error_text(error), inputs.audit.warnings)
    excluded = inputs.audit.excluded()
    counts = excluded.assign(rows=excluded.get(ROWS, 1)).groupby("reason")["rows"].sum()
    reasons = {str(reason): rows for reason, rows in counts.sort_values(ascending=False).items()}
    return Checked(None, inputs.audit.warnings, reasons, inputs.audit.elections, inputs.audit.notes)
