"""What a running fit is given: randomness, the cluster, and the fits that it builds on."""

import operator
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from electorate.cluster.sidecars import Function, holds_gil
from electorate.cluster.tasks import Tasks
from electorate.jobs.core.result import Result

Outcome = TypeVar("Outcome")


def random_stream(seed: int, label: str, index: int = 0) -> np.random.Generator:
    """The random numbers of one chain, restart or replicate, wherever and whenever it runs."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(label.encode()), index)))


def _seeded(index: int, seed: int, label: str, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    return function(random_stream(seed, label, index), *arguments)


@dataclass
class Context:
    """`upstream` holds the results of the fits that the settings name; `timings` goes to the manifest.

    `loading` makes the call that parses the inputs, wherever that is best done. `crowded` says that other
    fits keep the submitter's interpreter busy. `name` is the fit's, for the `fit` column of a long table.
    """

    seed: int = 0
    tasks: Tasks = field(default_factory=Tasks)
    upstream: Mapping[str, Result] = field(default_factory=dict)
    loading: Callable[[Callable[[], Any]], Any] = operator.call
    crowded: bool = False
    name: str = ""
    timings: dict[str, float] = field(default_factory=dict)

    def random(self, label: str, index: int = 0) -> np.random.Generator:
        return random_stream(self.seed, label, index)

    def aside(self, function: Function) -> Function:
        """Mark a task that spends its time in Python, and so should leave a crowded interpreter."""
        return holds_gil(function) if self.crowded else function

    def repeat(
        self, label: str, count: int, function: Callable[..., Outcome], *arguments: Any, batch: int = 1
    ) -> list[Outcome]:
        """Fan out `function(random, *arguments)`, `count` times: chains, restarts or replicates."""
        return self.tasks.map(_seeded, range(count), batch, self.seed, label, function, *arguments)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the wall-clock seconds of a block to the timing of that name."""
        began = time.perf_counter()
        yield
        self.timings[name] = self.timings.get(name, 0.0) + time.perf_counter() - began
