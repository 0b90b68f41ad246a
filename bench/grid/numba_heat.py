"""The periodic heat equation as a parallel Numba loop, on two arrays that change places."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

numba = import_module("numba")
prange = numba.prange


@numba.njit(parallel=True, fastmath={"contract"})
def step(u: Any, out: Any) -> None:
    rows, n = u.shape
    k, four = np.float32(0.1), np.float32(4)
    for row in prange(rows):
        i = np.int64(row)
        above, own, below, result = u[i - 1], u[i], u[(i + 1) % rows], out[i]
        for j in range(n - 2):
            around = above[j + 1] + below[j + 1] + own[j] + own[j + 2]
            result[j + 1] = own[j + 1] + k * (around - four * own[j + 1])
        for j in (0, n - 1):
            around = above[j] + below[j] + own[j - 1] + own[(j + 1) % n]
            result[j] = own[j] + k * (around - four * own[j])


@cache
def spare(shape: tuple[int, ...]) -> Any:
    return np.zeros(shape, np.float32)


def advance(steps: int, fields: tuple[Any, ...]) -> tuple[Any, ...]:
    """`steps` is even, so the result is in the array that was given."""
    u, other = fields[0], spare(fields[0].shape)
    for _ in range(steps):
        step(u, other)
        u, other = other, u
    return (u,)
