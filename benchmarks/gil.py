"""The share of a fit's CPU time on the embedded cluster during which a thread holds the job's GIL.

    python -m benchmarks.gil positions                     # a model's simulated example
    python -m benchmarks.gil jobs/positions.toml --only NAME --where
    python -m benchmarks.gil --check                       # the method, on work whose answer is known

Linux interrupts the running thread after every few milliseconds of CPU time, and a compiled handler asks
whether that thread holds the GIL. Waiting costs no CPU time, so other load on the machine does not matter.
A share of s leaves work for at most 1/s cores. Side processes have GILs of their own, so their time counts
only towards the total.
"""

import argparse
import ctypes
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory, TemporaryFile

import numba
import numpy as np
import pandas as pd
import psutil

from benchmarks.timing import DATA
from electorate.cluster.connect import connected
from electorate.cluster.limits import collect_less_often
from electorate.cluster.store.reading import Store
from electorate.jobs.runner.job import example_plan, run_plan
from electorate.jobs.runner.plan import read_plan
from electorate.jobs.runner.registry import MODELS

TARGET = 0.05
INTERVAL = 0.002
OURS = re.compile(r"/((?:jobs|cluster|kernels)/.+)")

libc = ctypes.CDLL(None)


def c_function(name, arguments):
    return ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_size_t] * arguments)((name, libc))


has_gil, thread_id = c_function("PyGILState_Check", 0), c_function("gettid", 0)
pause, read_clock = c_function("usleep", 1), c_function("clock_gettime", 2)
fill, write = c_function("memset", 3), c_function("write", 3)
# A signal handler may not allocate, so each thread has a record waiting for it.
RECORDS = np.zeros(2**16, [("seconds", "i8"), ("nanoseconds", "i8"), ("held", "i8"), ("thread", "i8")])
RECORDS["thread"] = np.arange(len(RECORDS))


@dataclass
class Usage:
    samples: int
    held_seconds: float
    own_seconds: float
    side_seconds: float

    @property
    def share(self):
        return self.held_seconds / (self.own_seconds + self.side_seconds)


def side_seconds():
    job = psutil.Process()
    ended = job.cpu_times().children_user + job.cpu_times().children_system
    return ended + sum(sum(child.cpu_times()[:4]) for child in job.children(recursive=True))


@contextmanager
def interrupted(handler):
    libc.signal(signal.SIGPROF, ctypes.c_void_p(handler.address))
    signal.setitimer(signal.ITIMER_PROF, INTERVAL, INTERVAL)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, signal.SIG_IGN)


def recorder(descriptor, holders_only):
    """A signal handler. After a holder's record it may pause, so that a reader can ask for the GIL."""
    first, count, size = RECORDS.ctypes.data, len(RECORDS), RECORDS.itemsize
    held_at, clock = RECORDS.dtype.fields["held"][1], time.CLOCK_THREAD_CPUTIME_ID

    @numba.cfunc("void(intc)")
    def sample(_):
        held, record = has_gil(), first + thread_id() % count * size
        if held or not holders_only:
            read_clock(clock, record)
            fill(record + held_at, held, 1)
            write(descriptor, record, size)
            if holders_only:
                pause(1000)

    return sample


def usage_of(work):
    with TemporaryFile("a+b") as log:
        handler = recorder(log.fileno(), holders_only=False)
        own, side = time.process_time(), side_seconds()
        with interrupted(handler):
            work()
        own, side = time.process_time() - own, side_seconds() - side
        log.seek(0)
        samples = pd.DataFrame(np.frombuffer(log.read(), RECORDS.dtype))
    # Linux signals some threads more often, so a sample stands for its thread's time since the last.
    spent = (samples.seconds + samples.nanoseconds / 1e9).groupby(samples.thread).diff().fillna(INTERVAL)
    return Usage(len(samples), own * np.average(samples.held, weights=spent), own, side)


def holders_in(work):
    """The project's functions, innermost first, where each interrupted holder next lets go of the GIL."""
    stacks, (reading, writing) = [], os.pipe()

    def watch():
        while record := os.read(reading, RECORDS.itemsize):
            frames, holder = sys._current_frames(), np.frombuffer(record, RECORDS.dtype)["thread"][0]
            for thread in threading.enumerate():
                running = thread.ident in frames and thread.native_id and thread is not watcher
                if running and thread.native_id % len(RECORDS) == holder:
                    codes = (frame.f_code for frame, _ in traceback.walk_stack(frames[thread.ident]))
                    found = ((OURS.search(code.co_filename), code.co_name) for code in codes)
                    stacks.append([(path[1], function) for path, function in found if path])

    handler, usual = recorder(writing, holders_only=True), sys.getswitchinterval()
    (watcher := threading.Thread(target=watch, daemon=True)).start()
    sys.setswitchinterval(1e-4)
    with interrupted(handler):
        work()
    sys.setswitchinterval(usual)
    os.close(writing)
    watcher.join()
    return stacks


def print_holders(stacks, most=25):
    innermost = Counter(stack[0] if stack else ("Dask and other", "threads") for stack in stacks)
    anywhere = Counter(frame for stack in stacks for frame in set(stack))
    for title, counts in (("itself or in libraries", innermost), ("with all that it calls", anywhere)):
        print(f"Share of the held time, by function, {title}:")
        for (path, function), count in counts.most_common(most):
            print(f"  {count / len(stacks):6.1%}  {path} {function}")


def python_loop(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(10_000))


@numba.njit(nogil=True)
def kernel(steps):
    value = 0.5
    for _ in range(steps):
        value = np.cos(value)
    return value


def kernel_loop(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        kernel(1_000_000)


def check():
    kernel(1)

    def mixed(in_python, in_kernel):
        with ThreadPoolExecutor(4) as pool:
            for _ in range(2):
                pool.submit(python_loop, in_python)
                pool.submit(kernel_loop, in_kernel)

    for seconds in ((1.0, 0.0), (0.0, 1.0), (0.5, 1.5), (0.1, 1.9)):
        usage = usage_of(partial(mixed, *seconds))
        print(f"Planted {seconds[0] / sum(seconds):.1%}, measured {usage.share:.1%}")


def measure(plan, only, options):
    """The first run pays for imports, compiling and starting processes, and is left out."""
    with TemporaryDirectory() as folder, connected(threads=options.threads):

        def run(repeats=options.repeats):
            for _ in range(repeats):
                manifest = run_plan(plan, Store(folder), only=only, force=True, report=options.report)
                for name, outcome in manifest.fits.items():
                    if outcome.error:
                        raise SystemExit(f"{name} failed: {outcome.error}")

        run(1)
        usage = usage_of(run)
        stacks = holders_in(run) if options.where else []
    print(
        f"{', '.join(only) or plan.label}: the GIL is held for {usage.share:.1%} of the CPU time "
        f"(target under {TARGET:.0%}: {'met' if usage.share < TARGET else 'MISSED'}). A run holds it for "
        f"{usage.held_seconds / options.repeats:.2f} s, of {usage.own_seconds / options.repeats:.2f} s in "
        f"the job and {usage.side_seconds / options.repeats:.2f} s in side processes; "
        f"{usage.samples} samples."
    )
    if options.where:
        print_holders(stacks)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", default=list(MODELS), help="plans, or names of models")
    parser.add_argument("--only", action="append", default=[], help="a fit of the plan; may be repeated")
    parser.add_argument("--data", default=str(DATA), help="where a plan's relative paths start")
    parser.add_argument("--threads", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=1, help="more runs give a short fit more samples")
    parser.add_argument("--report", action="store_true", help="draw the report too")
    parser.add_argument("--where", action="store_true", help="list the functions that hold the GIL")
    parser.add_argument("--check", action="store_true", help="measure planted shares instead")
    options = parser.parse_args()
    if options.check:
        return check()
    collect_less_often()
    for target in options.targets:
        example = target in MODELS
        with example_plan() if example else nullcontext(read_plan(target, options.data)) as plan:
            measure(plan, [f"example-{target}"] if example else options.only, options)
    return None


if __name__ == "__main__":
    main()
