"""The models, and the shape that each has.

A model is a folder with five modules, each imported only when it is needed:

    settings.py   class Settings(FitSettings)
    load.py       load(settings, inputs) -> the model's checked data
    fit.py        fit(data, settings, context) -> Result
    section.py    section(result) -> the blocks of its report section
    simulate.py   example() -> the plan keys of each simulated example fit, with DataFrames as inputs

`to_arviz` converts a model's `draws` table, or, with `chooses_draws`, what `draws(result)` in draws.py gives.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from electorate.cluster.errors import UsageError
from electorate.cluster.imports import import_in_turn

if TYPE_CHECKING:
    import pandas as pd

    from electorate.jobs.core.context import Context
    from electorate.jobs.core.result import Result
    from electorate.jobs.core.settings import FitSettings
    from electorate.jobs.inputs.reader import Inputs
    from electorate.jobs.report.blocks import Block


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    package: str | None = None
    chooses_draws: bool = False

    def _part(self, module: str, member: str) -> Any:
        return getattr(import_in_turn(f"electorate.jobs.{self.package or self.name}.{module}"), member)

    @property
    def settings(self) -> type[FitSettings]:
        return cast("type[FitSettings]", self._part("settings", "Settings"))

    def load(self, settings: FitSettings, inputs: Inputs) -> object:
        """Read and check every input. Raises InputError."""
        return self._part("load", "load")(settings, inputs)

    def fit(self, name: str, settings: FitSettings, inputs: Inputs, context: Context) -> Result:
        """Load and fit, then add what all fits share: its name, `excluded`, and others' warnings."""
        with context.stage("load"):
            # If a worker parses the inputs, its audit comes back with the data.
            data, inputs.audit = context.loading(lambda: (self.load(settings, inputs), inputs.audit))
        result: Result = self._part("fit", "fit")(data, settings, replace(context, name=name))
        tables = {**result.tables, "excluded": inputs.audit.excluded()}

        def named(frame: pd.DataFrame) -> pd.DataFrame:
            table = frame.reset_index(drop=True)
            table.insert(0, "fit", name)
            return table

        audit = inputs.audit
        remarks = [*result.remarks, *(warning for warning in audit.warnings if warning not in audit.doubts)]
        earlier = {other: context.upstream[other] for other in settings.upstream()}
        own = (*result.doubts, *audit.doubts)
        # In a chain of fits that all have one doubt, the last need not repeat it for each.
        inherited = [
            f"{other}: {doubt}"
            for other, fit in earlier.items()
            for doubt in fit.doubts
            if not doubt.endswith(own)
        ]
        return replace(
            result,
            tables={table: named(frame) for table, frame in tables.items()},
            findings=[*result.findings, *audit.notes],
            warnings=list(dict.fromkeys([*own, *inherited, *remarks])),
            remarks=remarks,
            level=settings.level,
            simulated=settings.simulated or any(fit.simulated for fit in earlier.values()),
        )

    def section(self, result: Result) -> Iterator[Block]:
        yield from self._part("section", "section")(result)

    def draws(self, result: Result, **choice: Any) -> pd.DataFrame:
        """chain, draw, and a column for each parameter. An element of a vector is named `vector[label]`."""
        if self.chooses_draws:
            return cast("pd.DataFrame", self._part("draws", "draws")(result, **choice))
        if "draws" not in result.tables:
            raise UsageError(f"This {self.name} fit has no posterior draws. Its tables hold its intervals.")
        if choice:
            raise UsageError(f"A {self.name} fit has one set of draws, so give no {', '.join(choice)}.")
        return result["draws"]

    def example(self) -> dict[str, dict[str, Any]]:
        return cast("dict[str, dict[str, Any]]", self._part("simulate", "example")())


MODELS = {
    model.name: model
    for model in (
        Model("positions", "Voters' positions"),
        Model("spatial", "Spatial voting mixture", chooses_draws=True),
        Model("series", "Elections over time", "spatial.series"),
        Model("demographics", "Demographic preferences"),
        Model("ecological", "Ecological inference"),
        Model("polls", "Generic ballot"),
        Model("swing", "Swing voters"),
        Model("blocs", "Voting blocs"),
        Model("forecast", "District forecast", chooses_draws=True),
    )
}
