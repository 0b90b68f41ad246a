"""Collects timings from benchmark programs and Python peers, and prints them against targets."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("LANEWISE_BUILD", Path(__file__).parents[1] / "build" / "release"))


@dataclass(frozen=True)
class Target:
    """`subject` should take at most `limit` times as long as the fastest of `peers`."""

    workload: str
    peers: Sequence[str]
    limit: float | None = None
    subject: str = "lanewise"
    peer_workload: str | None = None


class Results:
    """Microseconds by workload and subject. A subject measured several ways keeps its best."""

    def __init__(self) -> None:
        self.times: dict[tuple[str, str], float] = {}

    def add(self, workload: str, subject: str, microseconds: float) -> None:
        key = (workload, subject)
        self.times[key] = min(microseconds, self.times.get(key, microseconds))

    def run(self, command: Sequence[str | Path]) -> bool:
        """Runs a program that reports as bench/measure.hpp does, with empty caches."""
        with tempfile.TemporaryDirectory() as cache:
            settings = {"LANEWISE_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
            done = subprocess.run(
                command, env=os.environ | settings, stdout=subprocess.PIPE, text=True, check=False
            )
        for line in done.stdout.splitlines():
            kind, *fields = line.split("\t")
            if kind == "result":
                self.add(fields[0], fields[1], float(fields[2]))
            else:
                print(line.replace("\t", ": "))
        return done.returncode == 0

    def compare(self, target: Target) -> tuple[float, str, float] | None:
        """The ratio to the fastest peer, that peer and its time, if both sides were measured."""
        ours = self.times.get((target.workload, target.subject))
        workload = target.peer_workload or target.workload
        known = [(self.times[workload, p], p) for p in target.peers if (workload, p) in self.times]
        if ours is None or not known:
            return None
        theirs, peer = min(known)
        return ours / theirs, peer + (f" ({workload})" if target.peer_workload else ""), theirs

    def print_table(self, targets: Sequence[Target]) -> None:
        print("\n| Workload | Lanewise, µs | Peer | Peer, µs | Ratio | Target |")
        print("| --- | ---: | --- | ---: | ---: | --- |")
        several = len({target.subject for target in targets}) > 1
        for target in targets:
            ours = self.times.get((target.workload, target.subject))
            if ours is None:
                continue
            named = several and target.subject != "lanewise"
            row = f"| {target.workload}{f', {target.subject}' if named else ''} | {ours:,.1f} |"
            if (found := self.compare(target)) is None:
                print(f"{row} not installed | | | |")
                continue
            ratio, peer, theirs = found
            verdict = ""
            if target.limit is not None:
                verdict = f"{target.limit:.2f}, {'met' if ratio <= target.limit else 'missed'}"
            print(f"{row} {peer} | {theirs:,.1f} | {ratio:.3f} | {verdict} |", flush=True)


def measure(work: Callable[[], object], synchronize: Callable[[], object], calls: int) -> float:
    """Microseconds for one call, timed as bench/measure.hpp does."""
    times = []
    for _ in range(8):
        start = time.perf_counter()
        for _ in range(calls):
            work()
        synchronize()
        times.append((time.perf_counter() - start) * 1e6 / calls)
    return statistics.median(times[1:])
