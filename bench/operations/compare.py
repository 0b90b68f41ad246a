"""Usage: compare.py [PATTERN]. Checks and times single operations on `cpu`, beside NumPy."""

import re
import sys
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from machine import BUILD
from measure import report
from operations.cases import EXPONENTS, Case, cases

sys.path.append(str(BUILD / "python"))
import lanewise as lw


@lru_cache(maxsize=64)
def operands(dtype: str, shape: tuple[int, ...]) -> dict[str, Any]:
    random = np.random.default_rng(1)

    def values(*sizes: int) -> Any:
        if dtype.startswith("float"):
            return random.uniform(0.01, 1, sizes).astype(dtype)
        return random.integers(*(0, 2) if dtype == "bool" else (1, 101), sizes).astype(dtype)

    return {
        **{"a": values(*shape), "b": values(*shape), "u": values(shape[0]), "v": values(shape[-1])},
        **{name: random.integers(0, n, n) for name, n in {"i": shape[0], "j": shape[-1]}.items()},
        "mask": random.random(shape) < 0.5,
        "w": random.uniform(0, 255 if dtype == "uint8" else 1e9, shape).astype(dtype),
    }


def microseconds(work: Callable[[], object]) -> float:
    """The least of a few calls, because a single call is brief beside a shared host's hiccups."""
    times: list[float] = []
    while len(times) < 3 or (sum(times) < 0.004 and len(times) < 30):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e6 * min(times)


def compare(case: Case, exponent: int) -> None:
    code = compile(case.text.replace("acosh(a)", "acosh(a + 1)"), "case", "eval")
    given = operands(case.dtype, case.shape(10**exponent))
    given = {name: given[name] for name in code.co_names if name in given}
    theirs = {"xp": np} | {name: array.copy() for name, array in given.items()}
    ours = {"xp": lw} | {name: lw.asarray(array, device="cpu") for name, array in given.items()}

    def results(names: dict[str, Any]) -> tuple[Any, ...]:
        result = eval(code, names)
        return result if isinstance(result, tuple) else (names["a"] if result is None else result,)

    tolerance = 1e-2 if case.dtype == "float16" else 1e-3
    # NumPy's sums of float16 stop growing.
    is_exact = case.dtype != "float16" or case.kind != "Reductions"
    judge = theirs if is_exact else {"xp": np, "a": given["a"].astype("float32")}
    for got, right in zip(results(ours), map(np.asarray, results(judge)), strict=True):
        if not np.allclose(
            got.numpy(), right.astype(got.dtype), tolerance, tolerance, equal_nan=True
        ):
            raise SystemExit(f"wrong result in {case.name}")
    workload = f"{case.name}, 10^{exponent}"
    works = {"lanewise": lambda: lw.eval(*results(ours)), "numpy": lambda: results(theirs)}
    for subject, work in works.items():
        if "@" in case.text:
            time.sleep(0.15)  # The threads of the other's BLAS spin for a while, and take a core.
        report(workload, subject, microseconds(work))


if __name__ == "__main__":
    np.seterr(all="ignore")
    for each in cases():
        if re.search("".join(sys.argv[1:]), f"{each.kind}: {each.name}"):
            for power in EXPONENTS:
                compare(each, power)
