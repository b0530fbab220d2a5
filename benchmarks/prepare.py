"""Time `prepare`, and the reading of a precincts table, against pyarrow reading the same simulated file.

python -m benchmarks.prepare [MILLIONS OF ROWS...]
"""

import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.timing import cpu_seconds, print_ratio
from electorate.jobs.inputs.prepare import prepare
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.precincts import read_precincts
from electorate.jobs.inputs.source import Source

REPEATS = 3
DISTRICTS = 435
CHUNK_PRECINCTS = 20_000
PAIR = [(0, "DEM"), (1, "REP")]
BALLOT = [*PAIR, (0, "WFP"), (1, "CON"), (2, "LIB")]
# Each shape lists a precinct's rows, as office, candidate, party and vote mode.
SHAPES = {
    "four offices, with fusion": [
        (office, *line, "TOTAL")
        for office in ("U.S. House", "Governor", "U.S. Senate", "Sheriff")
        for line in BALLOT
    ],
    "one office, by vote mode": [
        ("U.S. House", *line, mode) for line in BALLOT for mode in ("ELECTION DAY", "EARLY", "MAIL", "TOTAL")
    ],
    "one office, two rows a precinct": [("U.S. House", *line, "TOTAL") for line in PAIR],
}


def people():
    letters = np.random.default_rng(0).choice(list("abcdefghiklmnoprstuvy"), (3 * DISTRICTS, 2, 7))
    return [["".join(word).title() for word in person] for person in letters]


def write_candidates(path):
    number = np.arange(3 * DISTRICTS)
    names = [f"{last}, {first}".upper() for first, last in people()]
    position = np.array([-1, 1, 0.5])[number % 3] + number / 1e4
    pd.DataFrame({"candidate": names, "position": position, "district": number // 3 + 1}).to_csv(path)


def write_returns(path, rows, ballot):
    random, names = np.random.default_rng(1), pa.array([" ".join(person) for person in people()])
    office, runner, party, mode = (np.array(column) for column in zip(*ballot, strict=True))
    precincts = rows // len(ballot)
    with path.open("wb") as file:
        for start in range(0, precincts, CHUNK_PRECINCTS):
            numbers = np.arange(start, min(start + CHUNK_PRECINCTS, precincts))
            place, line = np.divmod(np.arange(len(numbers) * len(ballot)), len(ballot))
            district = numbers[place] * DISTRICTS // precincts
            votes = random.poisson(np.where(np.isin(party, ["DEM", "REP"]), 120, 6)[line])
            if len(set(mode)) > 1:
                votes[3::4] = votes.reshape(-1, 4)[:, :3].sum(axis=1)
            columns = {
                "county": pa.array([f"County {n * 3000 // precincts}" for n in numbers]).take(place),
                "precinct": pa.array([f"Precinct {n:07}" for n in numbers]).take(place),
                "office": pa.array(office).take(line),
                "district": district + 1,
                "party": pa.array(party).take(line),
                "candidate": names.take(3 * district + runner[line]),
                "mode": pa.array(mode).take(line),
                "votes": votes,
            }
            csv.write_csv(
                pa.table(columns), file, csv.WriteOptions(include_header=start == 0, quoting_style="none")
            )


def measure(returns, candidates):
    """Both CPU times, then our mean time outside the kernel and our peak memory in GiB."""
    before = resource.getrusage(resource.RUSAGE_SELF)
    ours, _ = cpu_seconds(
        lambda: len(prepare(returns, office="U.S. House", candidates=candidates).precincts), REPEATS
    )
    after = resource.getrusage(resource.RUSAGE_SELF)
    peer, _ = cpu_seconds(lambda: len(csv.read_csv(returns).to_pandas()), REPEATS)
    peak = after.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return ours, peer, (after.ru_utime - before.ru_utime) / REPEATS, peak


def time_precincts(path, count):
    """A table whose ids are not in alphabetical order, so that it must be sorted."""
    random, district = np.random.default_rng(2), np.arange(count) * DISTRICTS // count
    columns = {
        "precinct": [f"County {n * 3000 // count}:Precinct {n}" for n in range(count)],
        "district": district + 1,
        "left_votes": random.integers(20, 900, count),
        "right_votes": random.integers(20, 900, count),
        "left_position": random.normal(-1, 0.3, DISTRICTS).round(3)[district],
        "right_position": random.normal(1, 0.3, DISTRICTS).round(3)[district],
    }
    csv.write_csv(pa.table(columns), path)
    repeats = 20 if count < 10_000 else 2
    ours, _ = cpu_seconds(lambda: len(read_precincts(Inputs(), Source(path=path))), repeats)
    peer, _ = cpu_seconds(lambda: len(csv.read_csv(path).to_pandas()), repeats)
    print_ratio(f"reading and checking {count:,} precincts, against pyarrow's read", ours, peer)


def main():
    with tempfile.TemporaryDirectory() as folder:
        returns, candidates = Path(folder, "returns.csv"), Path(folder, "candidates.csv")
        write_candidates(candidates)
        for millions in map(float, sys.argv[1:] or [3]):
            for shape, ballot in SHAPES.items():
                write_returns(returns, int(millions * 1e6), ballot)
                # A process of its own, so that its peak memory is this case's.
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    ours, peer, user, peak = pool.submit(measure, returns, candidates).result()
                size = f"{millions:g}M rows, {user:.2f} s in user mode, peak {peak:.2f} GiB"
                print_ratio(f"{shape} ({size}), against pyarrow's read", ours, peer, target=1 / 3)
        for count in (3_500, 175_000, 1_750_000):
            time_precincts(Path(folder, "precincts.csv"), count)


if __name__ == "__main__":
    main()
