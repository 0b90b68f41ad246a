"""Usage: library.py LIBRARY DEVICE CASE... Times programs in one library. A case is a program's
name, followed by "+" for odd sizes."""

import ctypes
import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
from machine import BUILD
from measure import end_turn, report, time_call, wait_for_turn
from programs.attention import ATTENTION, LONG_ATTENTION
from programs.held_out import HELD_OUT
from programs.program import Program, Sizes
from programs.subjects import SUBJECTS, Call, Subject, namespace
from programs.training import TRAINING
from programs.tuned import FIRST, MORE

sys.path.append(str(BUILD / "python"))

PROGRAMS = {
    program.name: program
    for program in [*FIRST, *MORE, *HELD_OUT, TRAINING, ATTENTION, LONG_ATTENTION]
}


def keep_freed_memory() -> None:
    """Otherwise the peers spend most of their time on new pages. Lanewise has a pool."""
    trim_threshold, most_mappings, most_arenas = -1, -4, -8
    for option, value in {trim_threshold: 2**31 - 1, most_mappings: 0, most_arenas: 1}.items():
        ctypes.CDLL(None).mallopt(option, value)


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def check(program: Program, function: Call, arrays: list[Any], device: str) -> None:
    """Every element of Lanewise's results, against CuPy or NumPy."""
    xp = import_module("cupy" if device == "cuda" and find_spec("cupy") else "numpy")
    own = {"concat": xp.concatenate, "atan2": xp.arctan2}

    def fetch(x: Any) -> Any:
        # Of a copy, because Lanewise stops deferring work on memory that it has shared.
        values = xp.from_dlpack(x + 0) if xp.__name__ == "cupy" else x.numpy()
        return values.astype("float32" if values.dtype.kind == "f" else values.dtype)

    reference = program.reference or program.function
    expected = as_tuple(reference(namespace(xp, **own), *map(fetch, arrays)))
    for number, (got, right) in enumerate(zip(as_tuple(function(*arrays)), expected, strict=True)):
        error = float(xp.abs(fetch(got) - right).max() / (xp.abs(right).max() + 1e-30))
        if not error <= program.tolerance:
            raise SystemExit(f"result {number} of {program.name} is off by {error}")
    if xp.__name__ == "cupy":
        xp.get_default_memory_pool().free_all_blocks()


class Case:
    def __init__(self, subject: Subject, name: str, device: str) -> None:
        self.subject, self.workload = subject, f"{name} {device}"
        self.program = PROGRAMS[name.rstrip("+")]
        self.sizes = Sizes(name.endswith("+"), device == "cpu")
        self.fill()
        start = time.perf_counter()
        self.function = subject.prepare(self.program, self.arrays)
        subject.wait(self.call())
        self.first_call = 1e6 * (time.perf_counter() - start)

    def fill(self) -> None:
        self.arrays = [self.subject.random(array) for array in self.program.arrays(self.sizes)]
        self.subject.wait(self.arrays)

    def call(self) -> Any:
        results = self.function(*self.arrays)
        self.arrays[: self.program.updates] = as_tuple(results)[: self.program.updates]
        return results

    def empty(self) -> None:
        self.arrays.clear()
        self.subject.free()


def main() -> None:
    name, device, *names = sys.argv[1:]
    if device == "cpu":
        keep_freed_memory()
    subject = SUBJECTS[name](device)
    cases = []
    for each in names:
        cases.append(case := Case(subject, each, device))
        if name == "lanewise":
            check(case.program, case.function, case.arrays, device)
        # JAX's arrays take long to make.
        if name != "jax":
            case.empty()
    wait_for_turn()
    for case in cases:
        if not case.arrays:
            case.fill()
        report(case.workload, name, time_call(case.call, subject.wait))
        report(f"first call of {case.workload}", name, case.first_call)
        if (peak := subject.peak_bytes(case.function, case.arrays)) is not None:
            report(f"memory of {case.workload}", name, max(peak / 2**20, 1))
        case.empty()
    end_turn()


if __name__ == "__main__":
    main()
