"""The series of the spatial model's two simulated elections."""

from typing import Any


def example() -> dict[str, dict[str, Any]]:
    return {"example-series": {"fits": ["example-spatial", "example-spatial-later"]}}
