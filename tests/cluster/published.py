"""Read a store as an outside reader would."""

import io
import json

import fsspec
import pandas as pd


def read(output, path):
    with fsspec.open(f"{output}/{path}", "rb") as file:
        return file.read()


def latest(output):
    return json.loads(read(output, "latest.json"))


def published_tables(output):
    return {
        (name, table): pd.read_parquet(io.BytesIO(read(output, path)))
        for name, fit in latest(output)["fits"].items()
        for table, path in fit["tables"].items()
    }


def assert_published(output, expected):
    found = published_tables(output)
    assert expected
    assert found.keys() == expected.keys()
    for key, table in expected.items():
        pd.testing.assert_frame_equal(found[key], table, check_exact=True, obj=str(key))
