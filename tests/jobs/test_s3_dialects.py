"""Stores whose conditional write differs from Amazon's, as MinIO behind a proxy that bends the rules."""

import http.client
import json

import pytest

from tests.commands import totals
from tests.servers import web_server
from tests.toy import write_numbers, write_plan

pytestmark = pytest.mark.usefixtures("toy")

CONDITIONS = ("if-match", "if-none-match")
UNSIGNED = ("authorization", "host", "x-amz-date", "x-amz-content-sha256", "expect")


def refusal(status, code):
    return status, {}, f"<Error><Code>{code}</Code><Message>No</Message></Error>".encode()


@pytest.fixture
def store(request, minio, bucket, monkeypatch):
    name = bucket.removeprefix("s3://")
    # The proxy changes signed headers, so it drops the signature and the bucket is opened to all.
    everything = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": f"arn:aws:s3:::{name}*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [everything]})
    minio.filesystem().call_s3("put_bucket_policy", Bucket=name, Policy=policy)

    def answer(asked):
        headers = {key.lower(): value for key, value in asked.headers.items() if key.lower() not in UNSIGNED}
        if asked.command == "PUT":
            if request.param == "ceph" and '"' in headers.get("if-match", ""):
                return refusal(412, "PreconditionFailed")
            if request.param == "refuses" and headers.keys() & CONDITIONS:
                return refusal(501, "NotImplemented")
            if request.param == "ignores":
                headers = {key: value for key, value in headers.items() if key not in CONDITIONS}
        behind = http.client.HTTPConnection(minio.endpoint.removeprefix("http://"))
        behind.request(asked.command, asked.path, asked.body, headers)
        with behind.getresponse() as reply:
            kept = ("ETag", "Content-Length", "Last-Modified", "Content-Range")
            content = reply.read()
        behind.close()
        return reply.status, {key: reply.headers[key] for key in kept if key in reply.headers}, content

    with web_server(answer) as address:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", address)
        yield f"{bucket}/out"


def publish_twice(electorate, folder, store):
    plan = write_plan(folder, a={})
    electorate("fit", plan, "--output", store, "--no-report")
    write_numbers(folder, "a", 5)
    electorate("fit", plan, "--output", store, "--no-report")
    return totals(store)


@pytest.mark.parametrize("store", ["ceph"], indirect=True)
def test_a_store_that_refuses_a_quoted_tag_works(store, electorate, tmp_path):
    assert publish_twice(electorate, tmp_path, store) == {"a": 5}


@pytest.mark.parametrize("store", ["refuses", "ignores"], indirect=True)
def test_a_store_without_conditional_writes_is_found_before_fitting(
    store, electorate, tmp_path, monkeypatch, request
):
    plan = write_plan(tmp_path, a={"gate": str(tmp_path / "plan.toml")})
    said = electorate("fit", plan, "--output", store, status=2).output
    assert f"{request.node.callspec.id} conditional writes" in said
    assert not (tmp_path / "plan.toml.reached").exists()
    assert "ELECTORATE_STORE_LOCK=file" in said
    monkeypatch.setenv("ELECTORATE_STORE_LOCK", "file")
    assert publish_twice(electorate, tmp_path, store) == {"a": 5}
