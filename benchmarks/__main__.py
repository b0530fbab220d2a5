"""Run every benchmark against a peer, each in a process of its own."""

import subprocess
import sys

AGAINST_PEERS = (
    "positions",
    "spatial",
    "blocs",
    "demographics",
    "ecological",
    "polls",
    "swing",
    "forecast",
    "prepare",
)

failed = []
for name in AGAINST_PEERS:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
