"""Random numbers from Philox4x32-10: `Generator` for tensors, and the functions for kernels.

In a kernel, each number is a pure function of three integers: a seed, a position such as the
lane's, and which draw it is at that position. Use each triple once, or let a `Sequence` count.
"""

from typing import TYPE_CHECKING, Any, ClassVar

from lanewise import _core
from lanewise._compiler.builtins import in_kernels
from lanewise._compiler.position import here, is_compiling
from lanewise._compiler.scalars import KernelValue, Var, componentwise, term
from lanewise._core import Distribution, Generator, Recorder, SequenceState
from lanewise._errors import refusal
from lanewise._spellings import missing_draw

__all__ = ["Generator", "Sequence", "integers", "normal", "philox", "uniform"]


if not TYPE_CHECKING:
    __getattr__ = missing_draw


def _draw(distribution: Distribution, dtype: Any, *operands: Any) -> Any:
    if not is_compiling():
        bounds = "low, high, " if distribution is Distribution.integers else ""
        raise refusal(
            f"lw.random.{distribution.name} is called outside a kernel.",
            f"for a tensor, write lw.random.Generator(seed).{distribution.name}({bounds}shape).",
        )

    def one(*scalars: Any) -> Var:
        return Var(Recorder.draw(distribution, dtype, [term(each) for each in scalars], here()))

    return componentwise(one, *operands)


@in_kernels
def uniform(seed: Any, position: Any, draw: Any = 0, *, dtype: Any = _core.float32) -> Any:
    """A uniform float from 0 up to 1, which is left out."""
    return _draw(Distribution.uniform, dtype, seed, position, draw)


@in_kernels
def normal(seed: Any, position: Any, draw: Any = 0, *, dtype: Any = _core.float32) -> Any:
    """A normal float, with the mean 0 and the standard deviation 1."""
    return _draw(Distribution.normal, dtype, seed, position, draw)


@in_kernels
def integers(
    low: Any, high: Any, seed: Any, position: Any, draw: Any = 0, *, dtype: Any = _core.int32
) -> Any:
    """An integer from `low` up to `high`, which is left out. An empty range is a fault."""
    return _draw(Distribution.integers, dtype, seed, position, draw, low, high)


@in_kernels
def philox(counter: tuple[Any, Any, Any, Any], key: tuple[Any, Any]) -> tuple[Any, ...]:
    """Four uint32 words, from a counter of four and a key of two."""
    return tuple(map(Var, Recorder.philox([term(word) for word in (*counter, *key)])))


@in_kernels
class Sequence(KernelValue):
    """In a kernel: draws 0, 1, 2... of one seed and position, in the order that the lane asks.

    The count is a variable of the kernel. So all its names, and the functions that it is passed
    to, share that count, and none repeats another's numbers.
    """

    _fixes: ClassVar[dict[str, str]] = {
        "join": "make one Sequence before the branch or the loop, and choose its seed or position.",
        "number": "draw from it, as with its uniform().",
    }

    def __init__(self, seed: Any, position: Any) -> None:
        where = here()
        self._state = SequenceState(term(seed), term(position), where)

    def _description(self) -> str:
        return "a random Sequence"

    def _next(self, distribution: Distribution, dtype: Any, *bounds: Any) -> Any:
        def one(*scalars: Any) -> Var:
            return Var(self._state.next(distribution, dtype, list(map(term, scalars)), here()))

        return componentwise(one, *bounds)

    def uniform(self, *, dtype: Any = _core.float32) -> Any:
        """A uniform float from 0 up to 1, which is left out."""
        return self._next(Distribution.uniform, dtype)

    def normal(self, *, dtype: Any = _core.float32) -> Any:
        """A normal float, with the mean 0 and the standard deviation 1."""
        return self._next(Distribution.normal, dtype)

    def integers(self, low: Any, high: Any, *, dtype: Any = _core.int32) -> Any:
        """An integer from `low` up to `high`, which is left out. Vectors take a draw for each."""
        return self._next(Distribution.integers, dtype, low, high)
