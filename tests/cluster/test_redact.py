import pytest

from electorate.cluster.redact import redacted


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ftp://ann:p@ss@127.0.0.1/a.csv, row 2", "ftp://***@127.0.0.1/a.csv, row 2"),
        ("s3://KEY:se/cr+et@bucket/a.csv", "s3://***@bucket/a.csv"),
        (
            "http://127.0.0.1/a.csv?X-Amz-Signature=abc&x=1: no such file.",
            "http://127.0.0.1/a.csv?***: no such file.",
        ),
        ("url='http://127.0.0.1/a?token=abc'", "url='http://127.0.0.1/a?***'"),
        ("The key hunter2/x+y was refused.", "The key *** was refused."),
        ("s3://bucket/ann@2020/tx_200?.csv", "s3://bucket/ann@2020/tx_200?.csv"),
        ("http://127.0.0.1:9000/ann@2020/a.csv", "http://127.0.0.1:9000/ann@2020/a.csv"),
        ("The latest test passed.", "The latest test passed."),
    ],
)
def test_credentials_go_and_nothing_else(text, expected, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2/x+y")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    assert redacted(text) == expected
    assert redacted(expected) == expected
