"""Times the cases on one device, each beside its peer. Further arguments pick cases by title."""

import sys
from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries import Peer
from measure import report, time_call
from sparse.cases import GROWTH, ON_CPU, ON_CUDA, STEPS, Case

import lanewise as lw

del sys.modules["sparse"]  # SciPy would take this folder for the array library of that name.


def seven_point(side: int, dtype: str) -> lw.sparse.Matrix:
    cells = lw.arange(side**3, dtype=lw.int32)[:, None]
    steps = lw.asarray([-side * side, -side, -1, 0, 1, side, side * side], dtype=lw.int32)
    moved = cells // lw.maximum(abs(steps), 1) % side + lw.sign(steps)
    inside = (moved >= 0) & (moved < side)
    values = lw.astype(lw.where(steps == 0, 6, -1), dtype)
    rows, columns, values = (x[inside] for x in lw.broadcast_arrays(cells, cells + steps, values))
    return lw.sparse.from_triplets(rows, columns, values, (side**3, side**3))


def seven_point_product(x: Any) -> Any:
    side = round(len(x) ** (1 / 3))
    u = x.reshape(side, side, side, -1)
    y = 6 * u
    for axis in range(3):
        target, source = np.moveaxis(y, axis, 0), np.moveaxis(u, axis, 0)
        target[1:] -= source[:-1]
        target[:-1] -= source[1:]
    return y.reshape(x.shape)


@lru_cache(maxsize=1)
def build(matrix: str, size: int, dtype: str) -> tuple[lw.sparse.Matrix, Callable[[Any], Any]]:
    """The matrix, and its product on the host, which does not go through it."""
    if matrix == "7-point":
        return seven_point(size, dtype), seven_point_product
    random = np.random.default_rng(0)
    # With the power law, half of the rows have up to 3 entries, and a few a quarter of all columns.
    lengths = np.minimum(2 * (1 + random.pareto(1.1, size)), size // 4).astype(np.int32)
    rows = np.repeat(np.arange(size, dtype=np.int32), lengths if matrix == "power-law" else 100)
    columns = random.integers(0, size, len(rows), np.int32)
    values = random.random(len(rows)).astype(dtype)
    exact = import_module("scipy.sparse").coo_array((values, (rows, columns)), (size, size))
    return lw.sparse.from_triplets(rows, columns, values, (size, size)), exact.__matmul__


def take_steps(solver: Callable[..., lw.Tensor], a: lw.sparse.Matrix, b: lw.Tensor) -> lw.Tensor:
    try:
        solver(a, b, rtol=0, maxiter=STEPS)
    except lw.NotConverged as error:
        stopped: Any = error
        assert stopped.steps == STEPS
        return lw.asarray(stopped.iterate)
    raise AssertionError("a residual of exactly 0 cuts the steps short")


def peers_work(case: Case, peer: Peer | None, a: lw.sparse.Matrix, x: Any) -> Callable[[], Any]:
    package = "cupyx.scipy.sparse" if peer else "scipy.sparse"
    matrix = import_module(package).csr_matrix(a.to_scipy())
    # cuSPARSE is given the order that CuPy would otherwise copy it to.
    x = peer.xp.asfortranarray(peer.upload(x)) if peer else x
    if case.work == "product":
        return partial(matrix.__matmul__, x)
    solver = getattr(import_module(f"{package}.linalg"), case.work)
    return lambda: solver(matrix, x, rtol=0, maxiter=STEPS)[0]


def measure_case(case: Case, peer: Peer | None, has_peer: bool) -> float:
    """Gives the time for each entry."""
    a, product = build(case.matrix, case.size, case.dtype)
    shape = (a.shape[1], case.right_columns) if case.right_columns else a.shape[1]
    x = np.random.default_rng(1).random(shape).astype(case.dtype)
    given = lw.asarray(x)
    work = partial(a.__matmul__, given)
    if case.work != "product":
        work = partial(take_steps, getattr(lw.linalg, case.work), a, given)
    results = [work().numpy()]
    time = time_call(work, lambda _: a.device.synchronize())
    report(case.title, "lanewise", time)
    if has_peer:
        theirs = peers_work(case, peer, a, x)
        results.append(peer.download(theirs()) if peer else theirs())
        wait = peer.wait if peer else lambda _: None
        report(case.title, peer.name if peer else "SciPy", time_call(theirs, wait))
    if case.work == "product":
        expected = product(x.astype(np.float64))
        limit = np.finfo(case.dtype).eps ** 0.6
        for found in results:
            np.testing.assert_allclose(found, expected, rtol=limit, atol=limit)
    else:
        # The error's energy falls with each step, from 0 at the start, to what the peer reaches.
        energies = [np.vdot(y, product(y.astype(np.float64)) / 2 - x) for y in results]
        assert energies[0] < 0
        np.testing.assert_allclose(energies, energies[0], rtol=1e-3)
    return time / a.nnz


def main(device: str, *words: str) -> None:
    cases = ON_CPU if device == "cpu" else ON_CUDA
    peer = Peer("cupy", "float64") if device == "cuda" else None
    smaller = {large: small for small, large in GROWTH[device]}
    each_entry: dict[Case, float] = {}
    every = dict.fromkeys([*cases, *smaller.values(), *smaller])
    for case in sorted(every, key=lambda case: (case.matrix, case.size, case.dtype)):
        if words and not any(word in case.title for word in words):
            continue
        each_entry[case] = measure_case(case, peer, case in cases)
        if smaller.get(case) in each_entry:
            entries = build(case.matrix, case.size, case.dtype)[0].nnz
            report(case.title, "scaled", each_entry[smaller[case]] * entries)


if __name__ == "__main__":
    with lw.Device(sys.argv[1]).use():
        main(*sys.argv[1:])
