"""Fourier transforms, beside CuPy's and PyTorch's, which are cuFFT's, and SciPy's on all cores."""

from pathlib import Path

from fft import cases
from machine import installed, version
from results import Results, python
from suite import Suite
from table import Ratio, Table

COMPARE = Path(__file__).parent / "compare.py"
PEERS = ["cupy", "torch"]


def on_cuda(results: Results) -> None:
    if installed(*PEERS) == PEERS:
        results.run(python(COMPARE, "cuda"))


def on_cpu(results: Results) -> None:
    if installed("scipy"):
        results.versions["SciPy"] = version("scipy")
        results.run(python(COMPARE, "cpu"))


def own_target(title: str) -> float:
    return (
        1
        if title in cases.FUSED
        else 1.3
        if title in cases.POWERS_OF_TWO | cases.HELD_OUT_POWERS
        else 2
    )


DEFAULT = {t: Ratio(t, PEERS, 1 if t in cases.FUSED else 1.05) for t in cases.ON_GPU}
PORTABLE = {t: Ratio(t, PEERS, own_target(t), "portable") for t in cases.ON_GPU}

SUITE = Suite(
    {"cuda": on_cuda, "cpu": on_cpu},
    [
        Table("fft on cuda", ["cuda"], DEFAULT),
        Table("portable fft on cuda", ["cuda"], PORTABLE),
        Table("fft on cpu", ["cpu"], {t: Ratio(t, ["SciPy"], 1.1) for t in cases.ON_CPU}),
    ],
)
