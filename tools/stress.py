"""Runs the long stress tests on every device present, several at a time.

Arguments choose jobs by the start of their names, as in `kernels.cuda threads`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("LANEWISE_BUILD", ROOT / "build" / "release"))
DEVICES = ("cuda", "hip", "webgpu", "cpu")


@dataclass(frozen=True)
class Job:
    name: str
    program: str
    tests: str
    settings: dict[str, object] = field(default_factory=dict)
    alone: bool = False  # It takes or measures a device's whole memory, or the driver's handles.


def in_shards(job: Job, variable: str, count: int, size: int) -> Iterator[Job]:
    for first in range(1, count + 1, size):
        part = {"LANEWISE_FUZZ_SEED": first, variable: min(size, count + 1 - first)}
        yield replace(job, settings=job.settings | part)


def jobs_for(device: str) -> Iterator[Job]:
    def stress(name: str, tests: str, alone: bool = False, **settings: object) -> Job:
        named = {f"LANEWISE_STRESS_{key}": value for key, value in settings.items()}
        return Job(f"{name}.{device}", "stress_tests", f"{tests}*/{device}", named, alone)

    yield stress("huge", "Huge.", alone=True, HUGE=1)
    yield stress("exhaustion", "Memory.RunningOut", alone=True)
    yield stress("endurance", "Memory.StaysFlat", OPERATIONS=1_000_000)
    # Each failure needs a new device, and a GPU's Vulkan driver opens only so many.
    scarce = device == "webgpu" and has_gpu()
    yield stress("failures", "Failures.", alone=scarce, EVERY_CALL=int(not scarce))
    yield stress("threads", "Threads.", ROUNDS=300)
    yield stress("lifetimes", "Lifetimes.", ROUNDS=1000)

    on_cpu = device == "cpu"
    # Random kernels never repeat, so they would only churn the disk cache.
    kernels = Job(f"kernels.{device}", "fuzz_tests", f"*/{device}", {"LANEWISE_CACHE_MB": 0})
    yield from in_shards(
        kernels, "LANEWISE_FUZZ_KERNELS", *((10_000, 1000) if on_cpu else (5000, 313))
    )
    if on_cpu:  # LLVM takes a tenth of a second for a usual one.
        settings = kernels.settings | {"LANEWISE_FUZZ_SMALL": 1}
        small = replace(kernels, name=f"{kernels.name}.small", settings=settings)
        yield from in_shards(small, "LANEWISE_FUZZ_KERNELS", 90_000, 3000)
    programs = Job(f"programs.{device}", "tensor_tests", f"Programs.*/{device}")
    yield from in_shards(
        programs, "LANEWISE_FUZZ_PROGRAMS", *((20_000, 1000) if on_cpu else (1000, 125))
    )


def has_gpu() -> bool:
    return any(map(is_present, ("cuda", "hip")))


def is_present(device: str) -> bool:
    return run(Job("", "conformance_tests", f"Memory.BoolsAreBytes/{device}"))[0] != "skipped"


def run(job: Job) -> tuple[str, str]:
    """The verdict, and the output."""
    done = subprocess.run(
        [BUILD / "tests" / job.program, f"--gtest_filter={job.tests}", "--gtest_brief=1"],
        env=os.environ | {name: str(value) for name, value in job.settings.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    return {0: "passed", 77: "skipped"}.get(done.returncode, "FAILED"), done.stdout


def run_and_report(job: Job) -> bool:
    start = time.monotonic()
    verdict, output = run(job)
    passed = verdict != "FAILED"
    settings = " ".join(f"{name}={value}" for name, value in job.settings.items())
    # The library warns of each failure that a test provokes.
    noise = ("lanewise: ", "Fix: ", *(["["] if passed else []))
    notes = [line for line in output.splitlines() if not line.startswith(noise)]
    headline = f"{verdict} in {time.monotonic() - start:.0f} s: {job.name} {settings}"
    print("\n  ".join([headline, *notes[-40:]]), flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev stress", description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--parallel", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    jobs = [Job("killed", "stress_tests", "Killed.*", {"LANEWISE_STRESS_ROUNDS": 1000})]
    jobs += [job for device in DEVICES if is_present(device) for job in jobs_for(device)]
    jobs = [job for job in jobs if job.name.startswith(tuple(options.names))]
    if not jobs:
        parser.error("no job has such a name.\nFix: choose as in kernels, or kernels.cpu.")
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(options.parallel) as pool:
        os.environ["LANEWISE_CACHE_DIR"] = cache
        outcomes = [run_and_report(job) for job in jobs if job.alone]
        outcomes += pool.map(run_and_report, [job for job in jobs if not job.alone])
    print(f"{outcomes.count(True)} of {len(outcomes)} jobs passed.")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
