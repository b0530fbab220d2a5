"""A result as Python's users get it: one that shows itself, and gives its figures and its draws."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from electorate.jobs.core.result import Result
from electorate.jobs.core.verdicts import Verdict
from electorate.jobs.report.templates import template
from electorate.jobs.runner.plan import model_named
from electorate.jobs.runner.reporting import draw_section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ELEMENT = re.compile(r"(\w+)\[(.*)\]", re.DOTALL)


@dataclass(kw_only=True, repr=False)
class FitResult(Result):
    """What `fit` returns and `open` holds. In a notebook, it shows its section of the report.

    Attributes:
        name: The fit's name.
        model: Its model's name.
        verdict: How far it can be trusted, as the report labels it.
    """

    name: str
    model: str
    verdict: Verdict

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The report's figures by name, as Matplotlib figures to change or save."""
        from electorate.jobs.report.fragment import section_figures

        return section_figures(model_named(self.model).section(self))

    def to_arviz(self, **choice: Any) -> Any:
        """The draws, as the `posterior` of an InferenceData or, from ArviZ 1 on, of a DataTree.

        Args:
            choice: For a spatial fit, `k`. By default it is the K that the findings are about.

        Raises:
            UsageError: The model has no posterior draws.
        """
        import arviz
        import xarray

        draws = model_named(self.model).draws(self, **choice).sort_values(["chain", "draw"])
        places = {axis: draws[axis].unique() for axis in ("chain", "draw")}
        shape = [len(place) for place in places.values()]
        variables: dict[str, Any] = {}
        vectors: dict[str, dict[str, str]] = defaultdict(dict)
        for column in draws.columns.drop(["fit", *places]):
            if element := _ELEMENT.fullmatch(column):
                vectors[element[1]][element[2]] = column
            else:
                variables[column] = (list(places), draws[column].to_numpy().reshape(shape))
        for name, columns in vectors.items():
            values = draws[list(columns.values())].to_numpy().reshape(*shape, -1)
            variables[name] = xarray.DataArray(values, {**places, f"{name}_dim": list(columns)})
        posterior = xarray.Dataset(variables, places)
        # Python 3.11 gets ArviZ 0, whose functions refuse a DataTree.
        if arviz.__version__.startswith("0."):
            return arviz.InferenceData(posterior=posterior)
        return xarray.DataTree.from_dict({"posterior": posterior})

    def __repr__(self) -> str:
        lines = [*self.findings, *(f"! {warning}" for warning in self.warnings)]
        title = f"{self.name} ({self.model}{', simulated' * self.simulated}): {self.verdict.label}"
        return "\n  ".join([title, *lines, f"Tables: {', '.join(self.tables)}"])

    def _repr_html_(self) -> str:
        return template("notebook.html").render(
            result=self,
            verdict=self.verdict,
            title=model_named(self.model).title,
            section=draw_section(self.model, self),
        )
