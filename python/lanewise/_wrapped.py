"""A function of tensors as another library sees it: shapes, and derivatives of any order."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lanewise import _core
from lanewise._core import Device, DType, Stream, Tensor
from lanewise._errors import wrong_type
from lanewise._gradients import jvp, vjp

Positions = tuple[int, ...]


class Form(NamedTuple):
    shape: tuple[int, ...]
    dtype: DType


def is_float(dtype: DType) -> bool:
    return _core.isdtype(dtype, "real floating")


class Wrapped:
    """From a list of tensors to another. Each derivative is such a function again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._forms: dict[tuple[Form, ...], list[Form]] = {}
        self._derived: dict[tuple[str, int, Positions], Wrapped] = {}

    def __call__(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        result = self._function(*tensors)
        results = list(result) if isinstance(result, tuple | list) else [result]
        if results and all(isinstance(x, Tensor) for x in results):
            return results
        raise wrong_type(
            f"a wrapped function gives a {type(result).__name__}.",
            "return a Lanewise tensor, or a tuple of them.",
        )

    def run(self, arrays: Sequence[Any]) -> list[Tensor]:
        """On another library's arrays, which it only reads."""
        return _core.call_on_loan(self, [_core.borrow(array, None) for array in arrays])

    def result_forms(self, forms: Sequence[Form], device: Device) -> list[Form]:
        """Found once for these arguments, by running it on ones, and on zeros for integers."""
        if (key := tuple(forms)) not in self._forms:
            with device.use():
                given = [_core.full(x.shape, int(is_float(x.dtype)), dtype=x.dtype) for x in forms]
                self._forms[key] = [Form(x.shape, x.dtype) for x in self(given)]
        return self._forms[key]

    def tangent(self, count: int, moving: Positions) -> Wrapped:
        """From the `count` arguments and the tangents of those at `moving`, to the results'."""

        def push(*tensors: Tensor) -> Any:
            partial, primals = self._of_some(tensors[:count], moving)
            return jvp(partial, primals, tensors[count:])[1]

        return self._derived.setdefault(("tangent", count, moving), Wrapped(push))

    def pullback(self, count: int, moving: Positions) -> Wrapped:
        """From the `count` arguments and the results' cotangents, to those at `moving`."""

        def pull(*tensors: Tensor) -> Any:
            partial, primals = self._of_some(tensors[:count], moving)
            return vjp(partial, *primals)[1](tensors[count:])

        return self._derived.setdefault(("pullback", count, moving), Wrapped(pull))

    def _of_some(
        self, tensors: Sequence[Tensor], moving: Positions
    ) -> tuple[Callable[..., Any], list[Tensor]]:
        def partial(*chosen: Tensor) -> list[Tensor]:
            by_position = dict(zip(moving, chosen, strict=True))
            return self([by_position.get(k, x) for k, x in enumerate(tensors)])

        return partial, [tensors[k] for k in moving]


def require_function(f: Any) -> None:
    if not callable(f):
        raise wrong_type(f"wrap is given a {type(f).__name__}.", "pass a function of tensors.")


def refuse_arguments(arguments: Sequence[Any], library: str) -> Exception:
    kinds = ", ".join(type(x).__name__ for x in arguments) or "nothing"
    return wrong_type(
        f"a wrapped function takes {library}, but is given {kinds}.",
        "fix the other arguments with functools.partial before you wrap it.",
    )


_streams: dict[tuple[str, int], Stream] = {}


def on_stream(device: Device, handle: int) -> contextlib.ExitStack:
    """Makes the device the default, and sends its work to a driver's stream unless that is 0."""
    stack = contextlib.ExitStack()
    stack.enter_context(device.use())
    if handle != 0:
        if (key := (device.name, handle)) not in _streams:
            _streams[key] = Stream.from_native(device, handle)
        stack.enter_context(_streams[key].use())
    return stack
