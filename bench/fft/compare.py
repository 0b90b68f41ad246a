"""Times Fourier transforms beside CuPy's or SciPy's. Usage: compare.py cuda|cpu [WORD...]"""

import functools
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from fft.cases import ON_CPU, ON_GPU, Case
from measure import report, time_call

import lanewise as lw


def with_options(module: Any, **options: Any) -> Any:
    names = lw.fft.__all__
    return SimpleNamespace(**{n: functools.partial(getattr(module, n), **options) for n in names})


def measure(title: str, case: Case, xp: Any, peer: str, peer_fft: Any, ours: Any) -> None:
    def random(shape: tuple[int, ...], dtype: str) -> Any:
        draw = functools.partial(xp.random.standard_normal, shape)
        return (draw() if dtype.startswith("float") else draw() + 1j * draw()).astype(dtype)

    def wait(_: Any) -> None:
        lw.default_device().synchronize() if xp is np else xp.cuda.runtime.deviceSynchronize()

    theirs = random(case.shape, case.dtype), random(case.filter_shape, "complex64")
    # Copies, because work on another library's memory cannot be put off.
    given = [lw.eval(lw.from_dlpack(each, copy=True)) for each in theirs]
    expected = case.work(peer_fft, *theirs)
    works = {peer: lambda: case.work(peer_fft, *theirs)}
    for subject, fft in ours.items():
        works[subject] = functools.partial(lambda fft: lw.eval(case.work(fft, *given)), fft)
        error = xp.linalg.norm((xp.from_dlpack(works[subject]()) - expected).ravel())
        assert error < 20 * xp.finfo(expected.dtype).eps * xp.linalg.norm(expected.ravel()), title
    for _ in range(2):
        for subject, work in works.items():
            report(title, subject, time_call(work, wait))


def main(device: str, words: list[str]) -> None:
    if device == "cuda":
        import cupy

        ours = {"lanewise": lw.fft, "portable": with_options(lw.fft, portable=True)}
        cases, subjects = ON_GPU, (cupy, "cupy", cupy.fft, ours)
    else:
        import scipy.fft

        peer = with_options(scipy.fft, workers=len(os.sched_getaffinity(0)))
        cases, subjects = ON_CPU, (np, "SciPy", peer, {"lanewise": lw.fft})
    with lw.Device(device).use():
        for title, case in cases.items():
            if all(word in title for word in words):
                measure(title, case, *subjects)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
