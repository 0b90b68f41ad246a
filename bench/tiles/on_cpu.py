"""Times a float32 product with tiles beside NumPy's, which is OpenBLAS's."""

import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from measure import report, time_call
from tiles import kernels

import lanewise as lw

SIZES = {"matmul float32": (2048, 2048, 2048), "odd matmul float32": (2045, 2039, 2043)}
TILES = [(128, 256, 64), (256, 256, 128), (256, 256, 256), (256, 512, 256)]


def measure(workload: str, m: int, n: int, k: int) -> None:
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape, np.float32) for shape in [(m, k), (k, n)])
    expected, out = a @ b, lw.empty((m, n))
    ways = kernels.matmul(lw.asarray(a), lw.asarray(b), out, tiles=TILES)
    for way in ways:
        out[...] = lw.nan
        way()
        np.testing.assert_allclose(out.numpy(), expected, atol=1e-3)
    for _ in range(3):
        report(
            workload, "OpenBLAS", time_call(lambda: np.matmul(a, b, out=expected), lambda _: None)
        )
        time.sleep(0.3)  # Its threads spin for a while.
        for way in ways:
            report(workload, "lanewise", time_call(way, lambda _: None))


if __name__ == "__main__":
    with lw.Device("cpu").use():
        for name, sizes in SIZES.items():
            measure(name, *sizes)
