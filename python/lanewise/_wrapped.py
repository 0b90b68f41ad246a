"""A function of tensors as another library sees it: shapes, and derivatives of any order."""

from __future__ import annotations

import atexit
import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lanewise import _core
from lanewise._core import Device, DType, Kernel, Stream, Tensor
from lanewise._errors import wrong_type
from lanewise._gradients import jvp, of_some, stop_gradient, vjp
from lanewise._kernel import kernel
from lanewise._language import check
from lanewise._types import In

Positions = tuple[int, ...]
_IMPURE = (
    "it gave other results when it ran again for a derivative, so it depends on more than its "
    "arguments. Pass random numbers, and all else that changes, as arguments"
)


class Form(NamedTuple):
    shape: tuple[int, ...]
    dtype: DType


FormRule = Callable[[Sequence[Form], Device], list[Form]]


def is_float(dtype: DType) -> bool:
    return _core.isdtype(dtype, ("real floating", "complex floating"))


def sample(row: Any) -> Any:
    """About a thousand elements of any library's vector."""
    return row[:: row.shape[0] // 1024 + 1]


@functools.cache
def _checker() -> Kernel:
    def wrapped_function(is_same: In[_core.bool_]) -> None:  # type: ignore[valid-type, type-arg]
        check(is_same[0], _IMPURE)  # type: ignore[index]

    return kernel(wrapped_function)


def _require_same(results: Sequence[Tensor], samples: Sequence[Tensor]) -> None:
    """As a fault, so that the host does not wait. Atomics may round in another order."""
    for result, then in zip(results, stop_gradient(samples), strict=True):
        if not is_float(result.dtype) or result.size == 0:
            continue
        now = stop_gradient(sample(_core.reshape(result, -1)))
        size = _core.max(_core.where(_core.isfinite(then), abs(then), 0))
        allowed = size * (0.05 if result.dtype.itemsize == 2 else 1e-3)
        _checker().launch(1, ~_core.any(abs(now - then) > allowed, keepdims=True))


class Wrapped:
    """From a list of tensors to another. Each derivative is such a function again."""

    def __init__(self, function: Callable[..., Any], forms: FormRule | None = None) -> None:
        self._function, self._form_rule = function, forms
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
        if self._form_rule is not None:
            return self._form_rule(forms, device)
        if (key := tuple(forms)) not in self._forms:
            with device.use():
                given = [_core.full(x.shape, int(is_float(x.dtype)), dtype=x.dtype) for x in forms]
                self._forms[key] = [Form(x.shape, x.dtype) for x in self(given)]
        return self._forms[key]

    def tangent(self, count: int, moving: Positions) -> Wrapped:
        """Takes the `count` arguments, a `sample` of each result, and the tangents at `moving`."""

        def push(*tensors: Tensor) -> Any:
            partial, primals = self._of_some(tensors[:count], moving)
            results, changes = jvp(partial, primals, tensors[-len(moving) :])
            _require_same(results, tensors[count : -len(moving)])
            return changes

        derived = Wrapped(push, lambda forms, device: self.result_forms(forms[:count], device))
        return self._derived.setdefault(("tangent", count, moving), derived)

    def pullback(self, count: int, moving: Positions) -> Wrapped:
        """The same, with the results' cotangents last. It gives those at `moving`."""

        def pull(*tensors: Tensor) -> Any:
            partial, primals = self._of_some(tensors[:count], moving)
            results, pullback = vjp(partial, *primals)
            _require_same(results, tensors[count : -len(results)])
            return pullback(tensors[-len(results) :])

        derived = Wrapped(pull, lambda forms, _: [forms[k] for k in moving])
        return self._derived.setdefault(("pullback", count, moving), derived)

    def _of_some(
        self, tensors: Sequence[Tensor], moving: Positions
    ) -> tuple[Callable[..., Any], list[Tensor]]:
        return of_some(lambda *given: self(given), tensors, moving), [tensors[k] for k in moving]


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
            atexit.register(_streams.pop, key, None)  # Before its library destroys it.
        stack.enter_context(_streams[key].use())
    return stack
