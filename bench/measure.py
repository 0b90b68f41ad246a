"""Timing and output for the benchmark programs in Python. results.py reads the output."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import NoReturn


def measure(work: Callable[[], object], synchronize: Callable[[], object], calls: int) -> float:
    """Microseconds for one call, timed as measure.hpp does. Long calls get fewer batches."""

    def batch() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        synchronize()
        return (time.perf_counter() - start) * 1e6 / calls

    batch()
    times = [batch()]
    times += [batch() for _ in range(2 if times[0] > 50_000 else 6)]
    return statistics.median(times)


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
