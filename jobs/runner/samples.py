"""Compare a plan's elections with each other, from a small sample that is stored with each fit.

The samples let a reused fit take part without its inputs being parsed again.
"""

import io
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Version
from electorate.jobs.inputs.alignment import ElectionSample, compare_elections

SAMPLES = "samples.npz"
_READERS = 8


def sample_files(elections: Sequence[ElectionSample]) -> dict[str, bytes]:
    """The attachment of a fit that read these elections."""
    if not elections:
        return {}
    packed = io.BytesIO()
    arrays = {
        f"{at}.{field}": value for at, one in enumerate(elections) for field, value in vars(one).items()
    }
    np.savez(packed, allow_pickle=False, **arrays)
    return {SAMPLES: packed.getvalue()}


def _unpacked(content: bytes) -> list[ElectionSample]:
    elections: dict[str, dict[str, Any]] = {}
    for key, array in np.load(io.BytesIO(content)).items():
        at, _, field = key.partition(".")
        elections.setdefault(at, {})[field] = array if array.ndim else array.item()
    return [ElectionSample(**fields) for fields in elections.values()]


def disagreements(store: Store, versions: Mapping[str, Version]) -> dict[str, list[str]]:
    """Warnings by fit. The versions must all be of this code, since the samples' layout may change."""
    names = [name for name, version in versions.items() if SAMPLES in version.sizes]
    with ThreadPoolExecutor(_READERS) as pool:
        contents = pool.map(lambda name: store.attachment(versions[name], SAMPLES), names)
        samples = {
            name: _unpacked(content.read()) for name, content in zip(names, contents, strict=True) if content
        }
    return compare_elections(samples)
