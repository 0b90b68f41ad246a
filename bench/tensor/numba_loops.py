"""The processor's workloads as parallel Numba loops."""

from importlib import import_module
from typing import Any

import numpy as np

numba = import_module("numba")
prange = numba.prange


def add(a: Any, b: Any) -> Any:
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] += b[i, j]
    return a


def add_turned(a: Any, b: Any) -> Any:
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] += b[j, i]
    return a


def chain(a: Any, b: Any, c: Any) -> Any:
    return np.tanh(a * b + c) * np.float32(0.5) + np.sqrt(a)


def heat(u: Any) -> Any:
    out = np.empty((u.shape[0] - 2, u.shape[1] - 2), np.float32)
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            around = u[i, j + 1] + u[i + 2, j + 1] + u[i + 1, j] + u[i + 1, j + 2]
            centre = u[i + 1, j + 1]
            out[i, j] = centre + np.float32(0.1) * (around - np.float32(4) * centre)
    return out


def distance(a: Any, b: Any) -> Any:
    return ((a - b) ** 2).sum()


LOOPS = {
    workload: numba.njit(parallel=True)(loop)
    for workload, loop in (
        ("a += b", add),
        ("a += b.T", add_turned),
        ("tanh chain", chain),
        ("heat step", heat),
        ("sum((a - b)**2)", distance),
    )
}
