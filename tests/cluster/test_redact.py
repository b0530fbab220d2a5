import pytest

from electorate.cluster.redact import redacted, safe_url


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("ftp://ann:p@ss@127.0.0.1/a.csv", "ftp://***@127.0.0.1/a.csv"),
        ("s3://KEY:se/cr+et@bucket/a.csv", "s3://***@bucket/a.csv"),
        ("https://ann:two words?#@127.0.0.1/a.csv?x=a@b", "https://***@127.0.0.1/a.csv?***"),
        ("https://token@127.0.0.1/a.csv", "https://***@127.0.0.1/a.csv"),
        ("http://127.0.0.1/a.csv?X-Amz-Signature=abc&x=1", "http://127.0.0.1/a.csv?***"),
        ("http://127.0.0.1/a.csv?name=O'Neil&token=abc", "http://127.0.0.1/a.csv?***"),
        ("HTTP://127.0.0.1/a.csv?abc", "HTTP://127.0.0.1/a.csv?***"),
        ("http://127.0.0.1/my file.csv?token=abc", "http://127.0.0.1/my file.csv?***"),
        ("http://127.0.0.1/a.csv#token=abc", "http://127.0.0.1/a.csv#***"),
        ("http://[::1]:80/a.csv?k=a::b://c", "http://[::1]:80/a.csv?***"),
        ("abfs://box/a.csv?sv=1&sig=abc", "abfs://box/a.csv?***"),
        ("zip://a.csv::https://ann:pw@127.0.0.1/b.zip?abc", "zip://a.csv::https://***@127.0.0.1/b.zip?***"),
        ("zip://a?.csv::https://ann:pw@127.0.0.1/b.zip?abc", "zip://a?.csv::https://***@127.0.0.1/b.zip?***"),
        ("simplecache::https://127.0.0.1/b.csv?abc", "simplecache::https://127.0.0.1/b.csv?***"),
        ("s3://bucket/ann@2020/tx_200?.csv", "s3://bucket/ann@2020/tx_200?.csv"),
        ("http://127.0.0.1:9000/ann@2020/a.csv", "http://127.0.0.1:9000/ann@2020/a.csv"),
        ("data/what?#.csv", "data/what?#.csv"),
    ],
)
def test_a_url_loses_its_secrets_and_nothing_else(url, expected):
    assert safe_url(url) == safe_url(expected) == expected


def test_the_aws_variables_go_unless_they_are_ordinary_words(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2/x+y")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    assert redacted("The latest test of hunter2/x+y passed.") == "The latest test of *** passed."
