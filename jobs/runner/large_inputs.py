"""Keep one input that exhausts the submitter's memory from blocking a plan for ever.

What a file will need is not known until it is parsed, and a process that is killed can say nothing. So a run
notes in its claim which large input it is parsing, and later runs read the claims that were left behind.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from electorate.cluster.errors import InputError
from electorate.cluster.limits import memory_limit
from electorate.cluster.store.run import Run

# Parquet may take over 100 times its size.
LARGE_BYTES = 5_000_000
# One kill may have been a machine's failure, or the claim may be of a run that is still going.
_KILLS_TO_CONVICT = 2

# Taking turns bounds the memory, and leaves one suspect.
_parsing = threading.Lock()


@contextmanager
def parsing_large_inputs(run: Run, fingerprint: str, forced: bool) -> Iterator[None]:
    attempt = f"{fingerprint} in {memory_limit()} bytes"
    with _parsing:
        kills = sum(claim.parsing == attempt and not claim.error for claim in run.store.claims().values())
        if kills >= _KILLS_TO_CONVICT and not forced:
            raise InputError(
                f"{kills} runs were killed while reading this fit's inputs, which seem to need more than "
                f"this machine's {memory_limit() / 2**30:.1f} GiB of memory. Give the job more, or split the "
                "files. --force tries again."
            )
        run.note_parsing(attempt)
        try:
            yield
        finally:
            run.note_parsing(None)
