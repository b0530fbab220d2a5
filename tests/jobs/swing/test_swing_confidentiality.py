"""No cell of a survey or voter file gets out. The files are simulated, with canaries in their cells."""

import gzip
import json
import re
import subprocess
import sys
import traceback
from pathlib import Path

import pandas as pd
import pytest

from electorate.jobs import api
from tests.commands import latest
from tests.conftest import ROOT

CANARY = re.compile(r"canary|73519\.?46", re.I)
NUMBER = 7351946


def faulty_files(panel):
    """By name: the file's bytes, the input's other keys, and a part of the error."""

    def text(frame=panel, **options):
        return frame.to_csv(index=False, **options).encode()

    def with_cell(column, value):
        return text(panel.assign(**{column: panel[column].astype(object).mask(panel.index == 5, value)}))

    header, rows = text().split(b"\n", 1)
    return {
        "headerless": (text(header=False), "", "no column"),
        "near-miss": (text(panel.rename(columns={"party_id": "party_id canary"})), "", "similar header"),
        "shifted": (header.replace(b"name,", b"") + b",name\n" + rows, "", ""),
        "short": (text() + b"Canary,1 Canary Road\n" + rows, "", "fewer fields"),
        "long": (text() + b"Canary," * 30 + b"\n", "", "31 fields"),
        "text": (with_cell("age", "Canary"), "", "row 7: age is text"),
        "far": (with_cell("party_id", NUMBER), "", "row 7: party_id is off the scale"),
        "where": (text(), ', where = { name = "nobody" }', "no row passes"),
        "where-column": (text(header=False), ", where = { ward = 1 }", "`where` tests"),
        "json": (b'{"Canary": 1}', "", "not a table"),
        "gzip": (gzip.compress(text()) + b"Canary", "", "cannot be unpacked. Fetch or export it again.$"),
    }, {
        "weight": (with_cell("survey_weight", "Canary"), "", "row 7: survey_weight is"),
        "party": (with_cell("last_vote", "Canary"), "", "two parties"),
        "midway": (with_cell("midway_intention", "Canary"), "", "row 7: midway_intention"),
    }


def stored_texts(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        content = path.read_bytes()
        # A figure's base64 may spell anything.
        text = re.sub(r"base64,[\w+/=]+", "", content.decode(errors="replace"))
        yield path, pd.read_parquet(path).to_csv() if content.startswith(b"PAR1") else text


def test_no_cell_reaches_the_store_or_the_logs(quick, tmp_path):
    panel = quick.pop("survey")
    panel.insert(0, "name", [f"Canary {row}" for row in panel.index])
    panel["survey_weight"] *= NUMBER / panel["survey_weight"][9] / 100
    # These fit, with warnings and excluded rows.
    panel["region"] = "Canary " + panel["region"]
    panel["interest"] = panel["interest"].astype(str).mask(panel.index < 9, "Canary")
    panel.loc[3, quick["predictors"]] = panel.loc[4, "last_vote"] = None
    (tmp_path / "good").write_text(panel.to_csv(index=False) + "Compiled by: Canary\n")
    keys = quick | {"id": "respondent", "weight": "survey_weight"}
    shared = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    plan, errors = f'[swing.good]\n{shared}survey = "good"\nvoter_file = "good"\n', {}
    either, surveys = faulty_files(panel)
    for role, other, files in (("survey", "voter_file", either | surveys), ("voter_file", "survey", either)):
        for name, (content, more, error) in files.items():
            (tmp_path / name).write_bytes(content)
            plan += f'[swing.{role}-{name}]\n{shared}{other} = "good"\n{role} = {{ path = "{name}"{more} }}\n'
            errors[f"{role}-{name}"] = error
    (tmp_path / "plan.toml").write_text(plan)

    programs, output = Path(sys.executable).parent, tmp_path / "results"
    for command in (
        [programs / "electorate", "check", "plan.toml"],
        [programs / "dask-submit", ROOT / "jobs" / "fit_all.py", "plan.toml", "--output", output],
    ):
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert "row 7: age is text" in ran.stdout + ran.stderr
        assert not CANARY.search(ran.stdout + ran.stderr)
    texts = dict(stored_texts(output))
    assert {"report.html", "latest.json", "voter_scores.parquet"} <= {path.name for path in texts}
    assert [path for path, text in texts.items() if CANARY.search(text)] == []
    fits = json.loads((output / latest(output)["manifest"]).read_text())["fits"]
    assert {
        name: fits[name]["error"] for name in errors if not re.search(errors[name], fits[name]["error"])
    } == {}


def test_a_librarys_error_loses_its_text(quick):
    class Unprintable:
        def __str__(self):
            raise ValueError(self.name)

    (cell := Unprintable()).name = "Canary"
    with pytest.raises(RuntimeError, match="ValueError") as raised:
        api.fit("swing", **quick, voter_file=quick["survey"].assign(age=cell))
    assert not CANARY.search("".join(traceback.format_exception(raised.value)))
