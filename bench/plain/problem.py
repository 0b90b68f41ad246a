"""What a workload consists of: a kernel, the same algorithm in plain C++, and their data."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lanewise as lw

Array = NDArray[Any]
SCALES = ["gpu", "cpu", "tiny"]
# Random data repeats after this prime, because copying is far faster than drawing.
PERIOD = 4_194_301


@dataclass(frozen=True)
class Output:
    """An array that the kernel writes. It starts as zeros."""

    shape: tuple[int, ...]
    dtype: str = "float32"


Argument = Array | Output | int | float


@dataclass(frozen=True)
class Problem:
    """One launch. The peer's text sees the arguments and the sizes under these names."""

    lanes: tuple[int, ...]  # Or the groups, if the workload states a group size.
    arguments: Mapping[str, Argument]  # In the order of the kernel's parameters.
    sizes: Mapping[str, int] = field(default_factory=dict)  # What the kernel reads from shapes.

    def outputs(self) -> list[str]:
        return [name for name, value in self.arguments.items() if isinstance(value, Output)]


class Data:
    """Chooses a problem's sizes, and draws its arrays."""

    def __init__(self, scale: str, odd: bool = False) -> None:
        self.scale, self.odd = scale, odd
        self.random = np.random.default_rng(1)

    def size(self, gpu: int, cpu: int, tiny: int) -> int:
        size = (gpu, cpu, tiny)[SCALES.index(self.scale)]
        return (size - 1) | 1 if self.odd else size

    def is_full_size(self) -> bool:
        return self.scale == "gpu" and not self.odd

    def uniform(self, *shape: int, low: float = 0, high: float = 1) -> Array:
        drawn = self.random.uniform(low, high, min(math.prod(shape), PERIOD))
        return np.resize(drawn.astype(np.float32), shape)

    def integers(self, *shape: int, low: int = 0, high: int) -> Array:
        drawn = self.random.integers(low, high, min(math.prod(shape), PERIOD), np.int32)
        return np.resize(drawn, shape)


@dataclass(frozen=True)
class Workload:
    function: Callable[..., None]  # The kernel, before `lw.kernel`.
    problem: Callable[[Data], Problem]
    peer: str  # The statements of one lane. peers.py describes what they may use.
    helpers: str = ""  # The types and functions that those statements need.
    group: int | None = None
    tolerance: float = 1e-4  # As a share of the largest value in the peer's result.
    outliers: float = 0  # The share of elements in which rounding may change a decision.

    @property
    def name(self) -> str:
        return self.function.__name__

    def define(self) -> lw.Kernel:
        return lw.kernel(self.function, group=self.group or ())

    @cached_property
    def kernel(self) -> lw.Kernel:
        return self.define()

    def launch_size(self, problem: Problem) -> Any:
        return lw.Groups(*problem.lanes) if self.group else problem.lanes


def upload(problem: Problem, device: lw.Device) -> dict[str, Any]:
    """The arguments, with the arrays on the device."""

    def place(value: Argument) -> Any:
        if isinstance(value, Output):
            return lw.zeros(value.shape, dtype=getattr(lw, value.dtype), device=device)
        return lw.asarray(value, device=device) if isinstance(value, np.ndarray) else value

    return {name: place(value) for name, value in problem.arguments.items()}
