"""Timing and output for the benchmark programs in Python. results.py reads the output."""

import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

Call = Callable[[], object]
BATCH_SECONDS = 0.004


def time_batch(work: Call, synchronize: Call, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    synchronize()
    return (time.perf_counter() - start) * 1e6 / calls


def measure(work: Call, synchronize: Call, calls: int) -> float:
    """Microseconds for one call, timed as measure.hpp does. Long calls get fewer batches."""
    time_batch(work, synchronize, calls)
    times = [time_batch(work, synchronize, calls)]
    times += [time_batch(work, synchronize, calls) for _ in range(2 if times[0] > 50_000 else 6)]
    return statistics.median(times)


def time_call(work: Call, wait: Callable[[Any], None]) -> float:
    """The median of several batches, each long enough to hide the wait for its last result."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            work()
        wait(work())
        return (time.perf_counter() - start) / calls

    once = batch(1)
    if once > 0.1:
        return 1e6 * batch(1)
    calls = math.ceil(BATCH_SECONDS / batch(math.ceil(BATCH_SECONDS / once / 4)))
    return 1e6 * statistics.median(batch(calls) for _ in range(5))


def compare(works: Mapping[tuple[str, str], Call], synchronize: Call, calls: int) -> None:
    """Reports small calls, by workload and subject. They take turns batch by batch, because a
    shared host's speed can change by half within a tenth of a second."""
    rounds = [[time_batch(work, synchronize, calls) for work in works.values()] for _ in range(26)]
    for key, times in zip(works, zip(*rounds[1:], strict=True), strict=True):
        report(*key, statistics.median(times))


def report(workload: str, subject: str, microseconds: float) -> None:
    print("result", workload, subject, microseconds, sep="\t", flush=True)


def wait_for_turn() -> None:
    """Ends the preparation, which other programs do at the same time. Timing follows."""
    print("ready", flush=True)
    sys.stdin.readline()


def end_turn() -> NoReturn:
    """Exits without the seconds that the array libraries take to unload."""
    sys.stdout.flush()
    os._exit(0)
