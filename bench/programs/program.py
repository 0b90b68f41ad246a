"""What a whole array program is, for the benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Sizes:
    """Turns a program's sizes on a GPU into those of a run."""

    is_odd: bool
    is_small: bool  # For a processor.

    def __call__(self, size: int, shrink: int = 1) -> int:
        return (size // shrink if self.is_small else size) + (3 if self.is_odd else 0)


@dataclass(frozen=True)
class Array:
    """Uniform from `low` to `high`. Integers stay below `high`."""

    shape: Shape
    low: float = -1
    high: float = 1
    dtype: str = "float32"


@dataclass(frozen=True)
class Program:
    title: str
    function: Callable[..., Any]  # Of a library's namespace and the arrays. It may give a tuple.
    arrays: Callable[[Sizes], list[Array]]
    updates: int = 0  # How many of its first arrays it changes in place, and gives back.
    tolerance: float = 1e-4  # Relative to a result's largest element.
    reference: Callable[..., Any] | None = None  # For the check, if NumPy cannot run `function`.

    @property
    def name(self) -> str:
        return self.function.__name__
