"""The sweep's workloads, written once for every array library, and their odd shapes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]


def matrix(n: int) -> tuple[int, int]:
    """About `n` elements, in sides that are odd and unequal."""
    rows = (math.isqrt(n) * 9 // 10) | 1
    return rows, (n // rows) | 1


def flat(count: int) -> Callable[[int], list[Shape]]:
    return lambda n: [(n + 3,)] * count


def rows_of(length: int) -> Callable[[int], list[Shape]]:
    return lambda n: [((n // length) | 1, length)]


def one_matrix(n: int) -> list[Shape]:
    return [matrix(n)]


def and_turned(n: int) -> list[Shape]:
    return [matrix(n), matrix(n)[::-1]]


def and_row(n: int) -> list[Shape]:
    return [matrix(n), matrix(n)[1:]]


def softmax(xp: Any, a: Any) -> Any:
    if hasattr(xp, "softmax"):
        return xp.softmax(a, axis=1)
    powers = xp.exp(a - xp.max(a, axis=1, keepdims=True))
    return powers / xp.sum(powers, axis=1, keepdims=True)


def running_sum(xp: Any, a: Any, axis: int) -> Any:
    return (xp.cumsum if hasattr(xp, "cumsum") else xp.cumulative_sum)(a, axis=axis)


def heat_step(_: Any, u: Any) -> Any:
    centre = u[1:-1, 1:-1]
    return centre + 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre)


@dataclass(frozen=True)
class Workload:
    name: str
    shapes: Callable[[int], list[Shape]]
    function: Callable[..., Any]  # Of the library's namespace, and an array for each shape.
    generated: bool = True  # Whether a compiler makes code of its own for it.
    largest: int = 10**9
    judged_in: str = "float64"  # The type in which another library finds the right result.
    tolerance: float = 1e-4
    uses_blas: bool = False


WORKLOADS = [
    Workload("`a + b`", flat(2), lambda _, a, b: a + b),
    Workload("`a[::2] + b[1::2]`", flat(2), lambda _, a, b: a[:-1:2] + b[1::2]),
    Workload("`a + row`", and_row, lambda _, a, row: a + row),
    Workload("`a + b.T`", and_turned, lambda _, a, b: a + b.T),
    Workload("Rows of 3, plus a row", lambda n: [*rows_of(3)(n), (3,)], lambda _, a, b: a + b),
    Workload(
        "The `tanh` chain",
        flat(3),
        lambda xp, a, b, c: xp.tanh(a * b + c) * 0.5 + xp.sqrt(a),
        judged_in="float32",
    ),
    Workload("A heat step, by slices", one_matrix, heat_step),
    Workload("Sum", flat(1), lambda xp, a: xp.sum(a)),
    Workload("`sum((a - b)**2)`", flat(2), lambda xp, a, b: xp.sum((a - b) ** 2)),
    Workload("`argmax`", flat(1), lambda xp, a: xp.argmax(a), tolerance=0),
    Workload("Row sums", one_matrix, lambda xp, a: xp.sum(a, axis=1)),
    Workload("Column sums", one_matrix, lambda xp, a: xp.sum(a, axis=0)),
    Workload("Sums of rows of 3", rows_of(3), lambda xp, a: xp.sum(a, axis=1)),
    Workload("Sums of 3 columns", rows_of(3), lambda xp, a: xp.sum(a, axis=0)),
    Workload("Softmax of rows", one_matrix, softmax),
    Workload("Cumulative sum", flat(1), lambda xp, a: running_sum(xp, a, 0), False),
    Workload("The same, down columns", one_matrix, lambda xp, a: running_sum(xp, a, 0), False),
    Workload("Sort", flat(1), lambda xp, a: xp.sort(a), False, judged_in="float32", tolerance=0),
    Workload("Matrix times vector", and_row, lambda _, a, b: a @ b, False, uses_blas=True),
    Workload("matmul", and_turned, lambda _, a, b: a @ b, False, 10**8, uses_blas=True),
]
