"""A model that costs nothing and does as a test says, and the command line with it registered."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.settings import FitSettings
from electorate.jobs.inputs.columns import Column
from electorate.jobs.inputs.returns.precincts import read_precincts
from electorate.jobs.inputs.source import Source
from electorate.jobs.report.blocks import Chart, Heading, Paragraph, Table
from electorate.jobs.runner.registry import MODELS, Model
from tests.conftest import ROOT
from tests.servers import wait_until

_WARNINGS = {"mixing": ["The chains disagree."], "vague": ["The total is barely identified."]}


class Settings(FitSettings):
    numbers: Source
    more: list[Source] | None = None
    precincts: Source | None = None
    scale: int | list[int] = 1
    on: str | None = None
    gate: str | None = None
    fault: str | None = None

    def upstream(self):
        return {self.on: "toy"} if self.on else {}


def load(settings, inputs):
    if settings.fault == "memory":
        os.kill(os.getpid(), signal.SIGKILL)
    if settings.precincts:
        read_precincts(inputs, settings.precincts)
    rows = inputs.table(settings.numbers, [Column("label"), Column("value", "number", minimum=0)])
    if (rows["value"] > 1000).any():
        inputs.audit.warn("Some values are over 1000.")
    return inputs.audit.exclude(rows, rows["value"] == 0, "it is zero")


def _noise(random):
    return random.random()


def fit(rows, settings, context):
    if settings.gate:
        Path(f"{settings.gate}.reached").touch()
        wait_until(Path(settings.gate).exists, "the gate to open")
    if settings.fault == "fit":
        raise ZeroDivisionError("planted")
    total = rows["value"].sum() * settings.scale
    if settings.on:
        total += context.upstream[settings.on]["summary"]["total"].item()
    return Result(
        {
            "summary": pd.DataFrame({"total": [total], "noise": context.repeat("noise", 1, _noise)}),
            "rows": rows[["label", "value"]].assign(negated=-rows["value"]),
        },
        findings=[f"The total is {total:g}, starting with {rows['label'].iloc[0]}."],
        estimates={"total": total, "undefined": float("nan")},
        diagnostics={"max_rhat": 1.5 if settings.fault == "mixing" else 1.0},
        converged=settings.fault != "mixing",
        warnings=_WARNINGS.get(settings.fault, []),
    )


def section(result):
    from electorate.jobs.report.marks import name_marks
    from electorate.jobs.report.style import new_figure

    label = result["rows"]["label"].iloc[0]
    if label == "undrawable":
        raise ValueError("planted")
    rows = result["rows"]
    figure, (axes,) = new_figure(height=1.5)
    axes.set_axis_off()
    axes.set_title(label)
    name_marks(axes.scatter(rows["value"].astype(float), rows.index), rows["label"])
    return [
        Heading(label),
        Paragraph(label),
        Table(label, rows, label),
        Chart(label, figure, label),
    ]


class Toy(Model):
    def _part(self, module, member):
        return globals()[member]


TOY = Toy("toy", "Toy")


def write_plan(folder, **fits):
    """A plan of toy fits. Each reads NAME.csv, which holds 1 and 2 unless it exists already."""
    lines = []
    for name, keys in fits.items():
        if not (folder / f"{name}.csv").exists():
            write_numbers(folder, name, 1, 2)
        lines.append(f"[toy.{name}]")
        lines += [f"{key} = {json.dumps(value)}" for key, value in {"numbers": f"{name}.csv", **keys}.items()]
    (folder / "plan.toml").write_text("\n".join(lines))
    return str(folder / "plan.toml")


def write_numbers(folder, name, *values, label="first"):
    labels = [label, *(f"row {place}" for place in range(1, len(values)))]
    pd.DataFrame({"label": labels, "value": values}).to_csv(folder / f"{name}.csv", index=False)


def start(*arguments, **options):
    """`electorate ARGUMENT...` as a process of its own."""
    command = [sys.executable, "-m", "tests.toy", *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


if __name__ == "__main__":
    from electorate.jobs.cli import main
    from tests import toy

    MODELS["toy"] = toy.TOY
    main()
