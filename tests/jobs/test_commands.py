import csv
import io
import json
import subprocess
import sys

import pytest

from electorate.jobs.cli.rows import print_rows
from tests.commands import latest
from tests.toy import write_numbers, write_plan

pytestmark = pytest.mark.usefixtures("toy")


@pytest.fixture
def output(electorate, tmp_path):
    """A store with two runs, between which a's input and b's scale changed."""
    output = tmp_path / "out"
    electorate("fit", write_plan(tmp_path, a={}, b={}, c={}), "--output", output, "--no-report")
    write_numbers(tmp_path, "a", 10, 0.123456789012345, label="=1+1")
    electorate("fit", write_plan(tmp_path, a={}, b={"scale": 2}, c={}), "--output", output, "--no-report")
    return output


@pytest.fixture
def rows(electorate):
    return lambda *arguments: json.loads(electorate(*arguments, "--format", "json").stdout)


def test_show_lists_fits_then_tables_then_rows(output, rows, electorate):
    assert [(row["fit"], row["status"]) for row in rows("show", output)] == [
        (name, "current") for name in "abc"
    ]
    assert {row["table"]: row["rows"] for row in rows("show", output, "a")} == {
        "summary": 1,
        "rows": 2,
        "excluded": 0,
    }
    assert [row["value"] for row in rows("show", output, "a", "rows")] == [
        10,
        pytest.approx(0.123456789012345, 1e-14),
    ]
    assert rows("show", output, "a", "excluded") == []
    assert electorate("show", output, "b", "rows", "--limit", 1).stdout.split() == (
        ["fit", "label", "value", "negated", "b", "first", "1", "-1"]
    )


def test_show_reads_an_earlier_run(output, rows):
    first = rows("runs", output)[0]["run"]
    assert rows("show", output, "a", "summary", "--run", first[-6:])[0]["total"] == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["aa"], 'Did you mean "a"?'),
        (["a", "sumary"], 'Did you mean "summary"?'),
        (["--run", "x"], "No finished runs"),
    ],
)
def test_show_explains_a_wrong_name(output, electorate, words, message):
    assert message in electorate("show", output, *words, status=2).stderr


@pytest.mark.parametrize("command", [["show"], ["runs"], ["diff"], ["report"], ["prune", "--keep", 1]])
def test_a_folder_without_results_is_a_bad_call(electorate, tmp_path, command):
    assert "Check the path" in electorate(*command, tmp_path / "absent", status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_csv_keeps_text_from_becoming_a_formula_and_numbers_as_numbers(output, electorate, rows, capsys):
    printed = electorate("show", output, "a", "rows", "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(printed)))[1] == ["a", "'=1+1", "10.0", "-10.0"]
    assert rows("show", output, "a", "rows")[0]["label"] == "=1+1"

    risky, safe = ["+A1", "-2+3", "@SUM(1)", " =1", "\t1"], ["-1.5", "007", "a\r=b"]
    print_rows(["=header"], [[text] for text in risky + safe], "csv")
    cells = [cell for (cell,) in csv.reader(io.StringIO(capsys.readouterr().out, newline=""))]
    assert cells == ["'=header", *(f"'{text}" for text in risky), *safe]


@pytest.mark.parametrize("row_format", ["table", "csv"])
def test_text_from_a_file_cannot_drive_the_terminal(capsys, row_format):
    print_rows(["label\x9b"], [["\x1b]0;title\x07[red]"]], row_format)
    assert capsys.readouterr().out.splitlines() == ["label\\x9b", "\\x1b]0;title\\x07[red]"]


def test_a_printed_table_lines_up_and_keeps_a_log_posteriors_decimals(capsys):
    print_rows(["x"], [[-3003767.126], [0.5]])
    assert capsys.readouterr().out.splitlines()[1:] == ["-3,003,767.13", "         0.50000"]


def test_diff_says_what_moved_and_why(output, rows, electorate):
    a, b = rows("diff", output)
    assert (a["fit"], a["before"], a["causes"]) == ("a", 3, "input a.csv changed")
    assert b == {
        "fit": "b",
        "estimate": "total",
        "before": 3,
        "after": 6,
        "change": 3,
        "causes": "scale went from 1 to 2",
    }
    first, second = (run["run"] for run in rows("runs", output))
    assert rows("diff", output, second, first)[1]["change"] == -3
    assert "nothing moved" in electorate("diff", output, second, second).stdout
    electorate("prune", output, "--keep", 1)
    assert rows("diff", output) == [a, b]


def test_runs_counts_what_each_run_did(output, rows):
    assert [(run["status"], run["fitted"], run["reused"]) for run in rows("runs", output)] == [
        ("ok", 3, 0),
        ("ok", 2, 1),
    ]


def test_forget_drops_a_fit_that_left_the_plan(output, electorate, rows):
    electorate("forget", output, "cc", status=2)
    electorate("forget", output, "c")
    assert set(latest(output)["fits"]) == {"a", "b"}
    assert [(row["fit"], row["causes"]) for row in rows("diff", output)] == [("c", "it is gone")]
    electorate("prune", output, "--keep", 1)
    assert list(output.glob("fits/c/*")) == []


def test_check_reports_every_fits_problems_and_warnings(electorate, tmp_path):
    write_numbers(tmp_path, "negative", 1, -1)
    write_numbers(tmp_path, "odd", 0, 2000)
    plan = write_plan(tmp_path, negative={}, absent={"numbers": "gone.csv"}, odd={"fault": "fit"})
    printed = electorate("check", plan, status=1).stdout
    for expected in (
        "negative.csv, row 3",
        "gone.csv",
        "odd: ok",
        "over 1000",
        "1 row excluded: it is zero",
        "2 failed",
    ):
        assert expected in printed
    electorate("check", plan, "--only", "odd")


def test_a_file_in_place_of_the_output_is_a_bad_call(electorate, output):
    assert "Check the path" in electorate("show", output / "latest.json", status=2).stderr


def test_a_forgotten_plan_leaves_real_results_alone(electorate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    electorate("fit", write_plan(tmp_path, a={}), "--no-report")
    assert "No PLAN was given" in electorate("fit", status=2).stderr
    assert list(latest("results")["fits"]) == ["a"]


def test_the_report_is_not_saved_under_another_formats_name(electorate, output, tmp_path):
    assert "HTML" in electorate("report", output, "--to", tmp_path / "report.pdf", status=2).stderr
    assert not (tmp_path / "report.pdf").exists()


@pytest.mark.parametrize("name", ["plan.toml", "notes", "index.html"])
def test_the_report_replaces_only_an_earlier_report(electorate, output, tmp_path, name):
    (mine := tmp_path / name).write_text("mine")
    electorate("report", output, "--to", mine, status=2)
    assert mine.read_text() == "mine"
    for _ in range(2):
        electorate("report", output, "--to", tmp_path / "page.html")


def test_reading_a_table_starts_no_thread_that_could_abort_the_exit(output):
    program = f"""
import psutil, pyarrow.parquet
from electorate.cluster.store.reading import Store
store = Store({str(output)!r})
fit, before = store.snapshot().fits["a"], psutil.Process().num_threads()
print(store.arrow_table(fit, "rows").num_rows > 0, psutil.Process().num_threads() - before)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True 0\n"


def test_an_empty_output_is_refused(electorate, tmp_path):
    assert "it is empty" in electorate("fit", write_plan(tmp_path, a={}), "--output", "", status=2).stderr


def loaded_by(*arguments):
    script = (
        "import sys; from electorate.jobs.cli import main; main(standalone_mode=False); "
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_help_and_show_load_no_heavy_library(output):
    heavy = {"dask", "distributed", "numba", "sklearn", "matplotlib", "scipy"}
    assert loaded_by("--help") & {"click", "pandas", "numpy", *heavy} == {"click"}
    assert loaded_by("show", output, "a", "rows") & {"pyarrow", *heavy} == {"pyarrow"}
