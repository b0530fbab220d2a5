"""Read and check every input of a plan, fitting nothing."""

from dataclasses import dataclass, field

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.inputs.across import compare_elections
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.plan import Plan


@dataclass
class Checked:
    """`excluded` counts the unused rows by reason."""

    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    excluded: dict[str, int] = field(default_factory=dict)


def check_plan(plan: Plan) -> dict[str, Checked]:
    checks, elections = {}, {}
    for name, fit in plan.fits.items():
        inputs = Inputs(plan.base)
        try:
            fit.model.load(fit.settings, inputs)
        except (InputError, UsageError) as error:
            checks[name] = Checked(str(error), inputs.warnings)
        else:
            elections[name] = inputs.elections
            reasons = inputs.excluded()["reason"].value_counts()
            checks[name] = Checked(None, inputs.warnings, {str(why): rows for why, rows in reasons.items()})
    for name, warnings in compare_elections(elections).items():
        checks[name].warnings += warnings
    return checks
