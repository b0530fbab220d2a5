"""Prepare every state's file in `ballots/` with no options, and hold its House races against official totals.

python -m benchmarks.ballots [PART OF A FILE'S NAME...]
"""

import re
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from pyarrow import csv

from benchmarks.timing import DATA, cpu_seconds
from electorate import InputError, prepare
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.official import AGREES, SHORT, STRANGERS
from electorate.jobs.inputs.returns.read import IN_DOUBT, ReturnsSource, read_returns

OFFICIAL = DATA / "demographics" / "1976-2022-house.csv"
LAST_OFFICIAL_YEAR = 2022
# The other verdicts may be the reader's doing, so they count as wrong.
SOURCES_OWN = (SHORT, STRANGERS)
REPEATS = 3


def read_all(path):
    returns = read_returns(Inputs(), ReturnsSource(path=path))
    return returns.votes, returns.excluded


def timed(archive, folder):
    """The unpacked file's rows, and the CPU seconds of our read and of pyarrow's."""
    with zipfile.ZipFile(archive) as packed:
        name = next(name for name in packed.namelist() if name.endswith(".csv") and "MACOSX" not in name)
        path = Path(folder, "returns.csv")
        path.write_bytes(packed.read(name))
    peer, rows = cpu_seconds(lambda: len(csv.read_csv(path).to_pandas()), REPEATS)
    return rows, cpu_seconds(lambda: len(read_all(path)), REPEATS)[0], peer


def verdicts(archive, year):
    """The table's cells from races to House races, and whether any race is wrong."""
    prepared = prepare(archive, **({"totals": OFFICIAL} if year <= LAST_OFFICIAL_YEAR else {}))
    table, excluded = prepared.precincts, prepared.excluded
    votes = table["left_votes"] + table["right_votes"]
    doubted = excluded["votes"][excluded["reason"] == IN_DOUBT].sum() / prepared.votes_in
    pooled = votes[table["level"] != "precinct"].sum() / votes.sum()
    cells = [len(table.groupby(["office", "district"])), f"{pooled:.1%}", f"{doubted:.1%}"]
    if prepared.checks is None:
        return [*cells, "no official totals", ""], False
    races = prepared.checks.groupby(["district", "verdict"], sort=False)["gap"].sum().reset_index()
    missed = races[races["verdict"] != AGREES]
    gaps = [
        f"{verdict}: "
        + ", ".join(f"{row.district or 'at large'} ({row.gap:+.1%})" for row in rows.itertuples())
        for verdict, rows in missed.groupby("verdict")
    ]
    agreeing = f"{len(races) - len(missed)} of {len(races)}"
    return [*cells, agreeing, "; ".join(gaps)], not missed["verdict"].isin(SOURCES_OWN).all()


def main():
    archives = sorted((DATA / "ballots").glob("*.zip"))
    refused, wrong, times = [], [], []
    print("| File | Rows | × pyarrow | Races | Pooled | In doubt | House races in 0.5% | Gaps by district |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for archive in archives:
            if sys.argv[1:] and not any(part in archive.name for part in sys.argv[1:]):
                continue
            year = 2000 + int(re.search(r"(\d\d)\b", archive.name)[1])
            name = f"{re.search('[a-z]{2}', archive.name)[0].upper()} {year}"
            try:
                cells, faulty = verdicts(archive, year)
            except InputError as error:
                refused.append(name)
                print(f"| {name} | refused: {str(error).splitlines()[0]} |", flush=True)
                continue
            wrong += [name] * faulty
            times.append(timed(archive, folder))
            rows, ours, peer = times[-1]
            print(f"| {name} | {rows:,} | {ours / peer:.1f} | {' | '.join(map(str, cells))} |", flush=True)
    rows, ours, peer = np.array(times).T
    print(f"\nRefused: {refused or 'none'} (at most 2). Wrong: {wrong or 'none'} (none may be).")
    print(
        f"Reading took {ours.sum():.1f} s, {ours.sum() / peer.sum():.2f} times pyarrow's {peer.sum():.1f} s. "
        f"{np.count_nonzero(ours <= 3 * peer)} of {len(ours)} files met the aim of 3 times."
    )


if __name__ == "__main__":
    main()
