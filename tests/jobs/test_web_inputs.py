"""Inputs that a plan names by URL or by glob."""

import pytest

from tests.commands import latest, statuses, table, totals
from tests.servers import free_port, web_server
from tests.toy import write_numbers, write_plan

pytestmark = pytest.mark.usefixtures("toy")

NUMBERS = b"label,value\nx,0\ny,4\n"
SECRET = "hunter2hunter2"


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for variable in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(variable, raising=False)
        monkeypatch.delenv(variable.upper(), raising=False)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def fit(electorate, tmp_path, output):
    def run(*options, status=0, **fits):
        return electorate("fit", write_plan(tmp_path, **fits), "--output", output, *options, status=status)

    return run


def serve_numbers(request):
    status = next((code for code in (403, 404) if str(code) in request.path.partition("?")[0]), 200)
    return status, {}, b"label,value\nx,-1\n" if "bad" in request.path else NUMBERS


@pytest.mark.parametrize("ending", [".csv?sig=it's{}", ".csv?{}", " 2.csv?sig={}", ".csv?a=b c&sig={}"])
def test_a_urls_secret_reaches_nothing_stored_or_shown(fit, output, ending):
    with web_server(serve_numbers) as address:
        names = ("good", "bad", "403", "404")
        fits = {name: {"numbers": f"{address}/{name}{ending.format(SECRET)}"} for name in names}
        said = fit(status=1, **fits).output
    assert totals(output) == {"good": 4}
    assert "HTTP status 403" in latest(output)["failures"]["403"]["error"]
    assert "no such file" in latest(output)["failures"]["404"]["error"]
    [source] = table(output, "good", "excluded")["source_file"]
    assert source.startswith(f"{address}/good")
    texts = [file.read_text() for file in output.rglob("*") if file.suffix in (".json", ".html")]
    assert not any(SECRET in text for text in (said, source, *texts))


def test_a_new_signature_on_the_same_file_refits_nothing(fit, output):
    with web_server(serve_numbers) as address:
        for signature in ("monday", "tuesday"):
            fit("--no-report", a={"numbers": f"{address}/a.csv?sig={signature}"})
    assert statuses(output) == {"a": "reused"}


def test_settings_that_differ_only_in_a_urls_query_do_not_share_a_result(electorate, tmp_path, output):
    urls = [f"https://x.example/v?id={number}" for number in (3, 10)]
    (tmp_path / "a.csv").write_text(f"label,value\n{urls[0]},1\n{urls[1]},2\n")
    for url, total in zip(urls, (2, 1), strict=True):
        plan = f'[toy.a]\nnumbers = {{ path = "a.csv", where = {{ label = {{ not = "{url}" }} }} }}'
        (tmp_path / "plan.toml").write_text(plan)
        electorate("fit", tmp_path / "plan.toml", "--output", output, "--no-report")
        assert totals(output) == {"a": total}
    assert "a part that is hidden" in electorate("diff", output).output


def test_a_dead_host_fails_only_its_own_fits_and_is_waited_for_once(fit, output, monkeypatch):
    monkeypatch.setenv("ELECTORATE_STORE_TIMEOUT", "1")
    dead = f"http://127.0.0.1:{free_port()}"
    fits = {f"dead-{place}": {"numbers": f"{dead}/{place}.csv"} for place in range(6)}
    fit("--no-report", status=1, **fits, alive={})
    assert totals(output) == {"alive": 3}
    errors = [failure["error"] for failure in latest(output)["failures"].values()]
    assert "no answer for 1 s" in errors[0]
    assert "no answer for 0 s" in errors[5]


def test_the_proxy_variables_are_obeyed(fit, output, monkeypatch):
    with web_server(serve_numbers) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        fit("--no-report", a={"numbers": f"http://127.0.0.1:{free_port()}/a.csv"})
    assert totals(output) == {"a": 4}


def test_an_input_too_large_to_hold_arrives_whole(fit, output, bucket, minio):
    content = b"label,value,note\n" + (b"x,1," + b"n" * 1000 + b"\n") * 20_000
    minio.filesystem().pipe_file(f"{bucket}/a.csv", content)
    with web_server(lambda _: (200, {}, content)) as address:
        fit("--no-report", web={"numbers": f"{address}/a.csv"}, s3={"numbers": f"{bucket}/a.csv"})
    assert totals(output) == {"web": 20_000, "s3": 20_000}


def test_a_glob_reads_neither_hidden_folders_nor_the_store(fit, output, tmp_path):
    for folder in ("polls/2020", "polls/.ipynb_checkpoints", "polls/2020/_temporary"):
        (tmp_path / folder).mkdir(parents=True)
        write_numbers(tmp_path / folder, "a", 5)
    fit("--no-report", a={"numbers": "polls/**/*.csv"})
    table(output, "a", "rows").to_parquet(tmp_path / "polls/copy.parquet")
    hidden = {"numbers": "polls/.ipynb_checkpoints/*.csv"}
    fit("--no-report", b={"numbers": "**/*.parquet"}, c=hidden)
    assert totals(output) == {"a": 5, "b": 5, "c": 5}
