import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from electorate.cluster.errors import InputError, UnreachableError
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from tests.servers import bucket, free_port, minio  # noqa: F401

ID = [Column("id")]


def test_a_glob_on_s3_sees_tonights_files(minio, bucket):  # noqa: F811
    source = Source(path="in/*.csv")
    for night in (1, 2):
        minio.filesystem().pipe(f"{bucket}/data/in/{night}.csv", f"id\n0{night}\n".encode())
        inputs = Inputs(f"{bucket}/data")
        assert len(inputs.files.hashes([source])) == night
    assert inputs.table(source, ID)[[FILE, "id"]].to_numpy().tolist() == [
        ["in/1.csv", "01"],
        ["in/2.csv", "02"],
    ]
    with pytest.raises(InputError, match="no such file"):
        inputs.table(Source(path="absent.csv"), ID)


@pytest.mark.parametrize("path", ["a.csv", "*.csv"])
def test_an_outage_is_not_a_missing_file(bucket, monkeypatch, path):  # noqa: F811
    for variable in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("ELECTORATE_STORE_TIMEOUT", "1")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with pytest.raises(UnreachableError):
        Inputs(bucket).files.hashes([Source(path=path)])


def test_a_web_address_keeps_its_credentials_out_of_the_label(write, tmp_path):
    write("id\n01\n")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host, inputs = f"127.0.0.1:{server.server_port}", Inputs()
        source = Source(path=f"http://me:secret@{host}/table.csv?token=secret")
        try:
            assert list(inputs.files.hashes([source])) == [f"http://***@{host}/table.csv?***"]
            assert inputs.table(source, ID)["id"].tolist() == ["01"]
        finally:
            server.shutdown()
