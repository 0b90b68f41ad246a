"""Times Fourier transforms beside their peers. Usage: compare.py cuda|cpu [WORD...]"""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from fft.cases import ON_CPU, ON_GPU, Case
from measure import report, time_call

import lanewise as lw

# A library's module `fft`, and how it takes the first peer's arrays.
Subject = tuple[Any, Callable[[Any], Any]]


def with_options(module: Any, **options: Any) -> Any:
    names = lw.fft.__all__
    return SimpleNamespace(**{n: functools.partial(getattr(module, n), **options) for n in names})


def copied(x: Any) -> lw.Tensor:
    """Work on another library's memory cannot be put off, and so would not fuse."""
    return lw.eval(lw.from_dlpack(x, copy=True))


def operands(case: Case, xp: Any) -> list[Any]:
    random = xp.random.default_rng(0).standard_normal
    x = random(case.shape)
    if case.dtype.startswith("complex"):
        x = x + 1j * random(case.shape)
    x = x.astype(case.dtype)
    if case.is_half_spectrum:
        x = xp.ascontiguousarray(xp.fft.rfftn(x))
    # The filter of an image is the spectrum of a real one.
    h = (
        xp.fft.rfft2(random(case.shape))
        if len(case.filter_shape) == 2
        else xp.fft.fft(random(case.filter_shape))
    )
    return [x, xp.ascontiguousarray(h.astype("complex64"))]


def measure(
    title: str, case: Case, xp: Any, subjects: dict[str, Subject], wait: Callable[[], Any]
) -> None:
    def run(fft: Any, *given: Any) -> Any:
        result = case.work(fft, *given)
        return lw.eval(result) if isinstance(result, lw.Tensor) else result

    arrays = operands(case, xp)
    works = {
        name: functools.partial(run, fft, *map(take, arrays))
        for name, (fft, take) in subjects.items()
    }
    expected = next(iter(works.values()))()
    bound = 20 * xp.finfo(expected.dtype).eps * xp.linalg.norm(expected.ravel())
    for name, work in works.items():
        assert xp.linalg.norm((xp.from_dlpack(work()) - expected).ravel()) < bound, (title, name)
    for _ in range(3):
        for name, work in works.items():
            report(title, name, time_call(work, lambda _: wait()))


def main(device: str, words: list[str]) -> None:
    subjects: dict[str, Subject]
    if device == "cuda":
        import cupy
        import torch

        cases, xp, wait = ON_GPU, cupy, cupy.cuda.runtime.deviceSynchronize
        subjects = {"cupy": (cupy.fft, cupy.asarray), "torch": (torch.fft, torch.from_dlpack)}
        subjects["portable"] = with_options(lw.fft, portable=True), copied
    else:
        import scipy.fft

        cases, xp, wait = ON_CPU, np, lambda: None
        subjects = {
            "SciPy": (with_options(scipy.fft, workers=len(os.sched_getaffinity(0))), np.asarray)
        }
    subjects["lanewise"] = lw.fft, copied
    with lw.Device(device).use():
        for title, case in cases.items():
            if all(word in title for word in words):
                measure(title, case, xp, subjects, wait)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
