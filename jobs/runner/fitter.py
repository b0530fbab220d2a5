"""Where a fit runs: in the submitter, which fans its work out, or whole on one worker.

Reading, fanning out and encoding cost the submitter a tenth of a small fit's time, so it could keep only
about ten workers busy. In a long plan, small fits therefore go to the workers whole. Where the
plan is long or its inputs are large, the other fits' inputs are parsed on a worker too.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from electorate.cluster.redact import safe_url
from electorate.cluster.sidecars import holds_gil
from electorate.cluster.store.records import Facts
from electorate.cluster.store.tables import ParquetTables
from electorate.cluster.tasks import Tasks
from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.large_inputs import LARGE_BYTES
from electorate.jobs.runner.plan import PlannedFit
from electorate.jobs.runner.samples import sample_files

# A plan's last fits fan out, and so fill the workers that the others leave idle: one for each thread, up to
# this many. Each holds its data in the submitter.
FANNED_OUT = 10
# A shorter plan would not repay the start of the embedded cluster's side processes.
LONG_PLAN = 20
# Reading this much keeps an interpreter busy for about as long as a side process takes to start.
CROWDING_BYTES = 2_000_000


@dataclass(frozen=True)
class Fitted:
    """A fit as the store takes it."""

    facts: Facts
    tables: ParquetTables
    attachments: dict[str, bytes]


def _fitted(fit: PlannedFit, inputs: Inputs, context: Context) -> Fitted:
    with context.stage("total"):
        result = fit.model.fit(fit.name, fit.settings, inputs, context)
    facts = Facts.model_validate({**vars(result), "timings": context.timings})
    return Fitted(
        facts, ParquetTables(result.tables, result.long_tables), sample_files(inputs.audit.elections)
    )


def _fitted_whole(fit: PlannedFit, inputs: Inputs, seed: int) -> Fitted:
    return _fitted(fit, inputs, Context(seed))


class Fitter:
    """Fits the fits of one plan, which are given by name and in order."""

    def __init__(self, names: Sequence[str], seed: int) -> None:
        self.seed = seed
        self._long, self._others = len(names) > LONG_PLAN, len(names) - 1
        self._later = {name: later for later, name in enumerate(reversed(names))}
        self._sizes: list[int] = []

    @property
    def crowded(self) -> bool:
        """Whether fits would queue for the submitter's GIL. A lone fit waits for its Python work anyway."""
        # The fits that are yet to start are taken to read as much as those that have.
        return self._long or fmean(self._sizes or [0]) * self._others >= CROWDING_BYTES

    def __call__(
        self,
        fit: PlannedFit,
        inputs: Inputs,
        tasks: Tasks,
        upstream: Mapping[str, Result],
        guard: AbstractContextManager[None] | None = None,
    ) -> Fitted:
        """`inputs` has fetched the fit's files. With a `guard`, they are parsed here and inside it."""
        self._sizes.append(size := inputs.files.fetched_bytes)
        # The workers would get the inputs' URLs, so any with a password or a signature stay here.
        may_travel = all(safe_url(url) == url for url in inputs.files.urls)
        early = self._long and self._later[fit.name] >= min(tasks.threads or FANNED_OUT, FANNED_OUT)
        if may_travel and not upstream and early and size < LARGE_BYTES:
            return tasks.run(holds_gil(_fitted_whole), fit, inputs, self.seed)

        def loading(parse: Callable[[], Any]) -> Any:
            if guard is None:
                return tasks.run(holds_gil(parse)) if may_travel and self.crowded else parse()
            with guard:
                return parse()

        return _fitted(fit, inputs, Context(self.seed, tasks, upstream, loading, self.crowded))
