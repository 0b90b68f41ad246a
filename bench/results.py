"""Runs benchmark programs, and collects what they print. The fields of a line are tab-separated:

result   WORKLOAD SUBJECT MICROSECONDS
sample   KEY NUMBER...    Part of a result, on which all the programs must agree.
version  NAME VERSION     Of a tool that is not a Python package.
ready                     See `Results.run_in_turn`.
"""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from machine import BUILD, Hardware

Command = Sequence[str | Path]


def python(script: Path, *arguments: str) -> Command:
    return [sys.executable, script, *arguments]


def empty_caches(folder: str) -> dict[str, str]:
    """The environment in which no compiler finds earlier work, or leaves helpers running."""
    folders = ("LANEWISE_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
    settings = {"CUDA_CACHE_DISABLE": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    return os.environ | settings | {name: f"{folder}/{name}" for name in folders}


@dataclass
class Results:
    """What one suite measured on one device. A subject measured several ways keeps its best."""

    hardware: Hardware
    run_id: str = ""  # Times are compared only within a run.
    times: dict[str, dict[str, float]] = field(default_factory=dict)  # By workload and subject.
    samples: dict[str, list[float]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def add(self, workload: str, subject: str, microseconds: float) -> None:
        row = self.times.setdefault(workload, {})
        row[subject] = min(microseconds, row.get(subject, microseconds))

    def fail(self, reason: str) -> None:
        print(f"FAILED: {reason}", flush=True)
        self.failures.append(reason)

    def check(self, key: str, sample: list[float]) -> None:
        first = self.samples.setdefault(key, sample)
        pairs = zip(first, sample, strict=True)
        if not all(math.isclose(a, b, rel_tol=1e-3, abs_tol=1e-4) for a, b in pairs):
            self.fail(f"{key}: one subject gives {first}, and another {sample}")

    def read(self, lines: Iterable[str]) -> None:
        """Reads to the end, or to a line that says "ready"."""
        for line in lines:
            match line.rstrip("\n").split("\t"):
                case ["ready"]:
                    return
                case ["result", workload, subject, microseconds]:
                    self.add(workload, subject, float(microseconds))
                case ["sample", key, *numbers]:
                    self.check(key, [float(number) for number in numbers])
                case ["version", name, number]:
                    self.versions[name] = number
                case fields:
                    print(*fields, sep=": ", flush=True)

    def run(self, command: Command) -> None:
        """Runs one program, with empty caches. It fails by its exit status."""
        self.run_in_turn([command])

    def run_in_turn(self, commands: Iterable[Command]) -> None:
        """Lets programs prepare at the same time, and then times them one after another.

        Each imports and compiles, prints "ready", and waits for its input to end.
        """
        with ExitStack() as stack:
            settings = empty_caches(stack.enter_context(tempfile.TemporaryDirectory()))
            paths = [settings.get("PYTHONPATH"), str(BUILD / "python")]
            settings["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            pipe, started = subprocess.PIPE, []
            for command in commands:
                process = subprocess.Popen(
                    command, env=settings, stdin=pipe, stdout=pipe, text=True
                )
                stack.enter_context(process)
                stack.callback(process.terminate)
                started.append((command, process))
            for _, process in started:
                self.read(process.stdout or [])
            for command, process in started:
                if process.stdin is not None:
                    process.stdin.close()
                self.read(process.stdout or [])
                if process.wait() != 0:
                    words = " ".join(map(str, command))
                    self.fail(f"{words:.200} ended with status {process.returncode}")
