"""The methods that NumPy's arrays have. Each is another spelling of a function."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise import _core, linalg
from lanewise._core import Tensor
from lanewise._creation import asarray
from lanewise._errors import wrong_type

_FUNCTIONS = (
    "all", "any", "argmax", "argmin", "argsort", "astype", "clip", "conj", "max", "mean", "min",
    "nonzero", "prod", "repeat", "round", "searchsorted", "squeeze", "std", "sum", "take", "var",
)  # fmt: skip


def _one_or_many(sizes: tuple[Any, ...]) -> Any:
    return sizes[0] if len(sizes) == 1 else sizes


def _along(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    return (_core.reshape(x, -1), 0) if axis is None else (x, axis)


def _on_host(x: Tensor) -> np.ndarray[Any, Any]:
    """NumPy has no bfloat16."""
    return (_core.astype(x, _core.float32) if x.dtype == _core.bfloat16 else x).numpy()


def dot(a: Any, b: Any) -> Any:
    """NumPy's `dot`: over the last axis of `a`, and the only or the last but one of `b`."""
    if 0 in (getattr(a, "ndim", 0), getattr(b, "ndim", 0)):
        return _core.multiply(a, b)
    return _core.tensordot(a, b, (-1, max(b.ndim - 2, 0)))


class _Methods:
    def copy(self: Any) -> Any:
        """A copy, in row-major order."""
        return _core.astype(self, self.dtype)

    def reshape(self: Any, *shape: Any, copy: bool | None = None) -> Any:
        """`lw.reshape`. The sizes may also be given one by one."""
        return _core.reshape(self, _one_or_many(shape), copy=copy)

    def ravel(self: Any) -> Any:
        """With one axis. It is a view of a contiguous tensor, and a copy of any other."""
        return _core.reshape(_core.contiguous(self), -1)

    def flatten(self: Any) -> Any:
        """A copy with one axis."""
        return _core.reshape(self, -1, copy=True)

    def transpose(self: Any, *axes: Any) -> Any:
        """A view with the axes in this order, or else reversed."""
        order = _one_or_many(axes) if axes else None
        return self.T if order is None else _core.permute_dims(self, order)

    def swapaxes(self: Any, axis1: int, axis2: int, /) -> Any:
        """A view with two axes exchanged."""
        if self.ndim != 0 and axis1 % self.ndim == axis2 % self.ndim:
            return _core.moveaxis(self, axis1, axis2)
        return _core.moveaxis(self, (axis1, axis2), (axis2, axis1))

    def cumsum(self: Any, axis: int | None = None, dtype: Any = None) -> Any:
        """The running sum along an axis, or of the flattened tensor."""
        return _core.cumulative_sum(*_along(self, axis), dtype=dtype)

    def cumprod(self: Any, axis: int | None = None, dtype: Any = None) -> Any:
        """The running product along an axis, or of the flattened tensor."""
        return _core.cumulative_prod(*_along(self, axis), dtype=dtype)

    def sort(self: Any, axis: int = -1) -> None:
        """Sorts in place."""
        self[...] = _core.sort(self, axis)

    def fill(self: Any, value: Any, /) -> None:
        """Sets every element."""
        self[...] = value

    def diagonal(self: Any, offset: int = 0) -> Any:
        """`lw.linalg.diagonal`, which takes the last two axes."""
        return linalg.diagonal(_matrix(self, "diagonal"), offset=offset)

    def trace(self: Any, offset: int = 0) -> Any:
        """`lw.linalg.trace`, which takes the last two axes."""
        return linalg.trace(_matrix(self, "trace"), offset=offset)

    def tolist(self: Any) -> Any:
        """Nested lists of Python's numbers. It waits."""
        return _on_host(self).tolist()

    def __round__(self: Any, decimals: int | None = None) -> Any:
        return round(self.item()) if decimals is None else _core.round(self, decimals)

    def __divmod__(self: Any, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __contains__(self: Any, value: Any) -> bool:
        return bool(_core.any(self == value))

    def __reduce__(self: Any) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
        return unpickled, (_on_host(self), self.dtype.name, self.device.name)

    def __array_function__(
        self: Any, function: Any, types: Any, arguments: tuple[Any, ...], named: dict[str, Any]
    ) -> Any:
        """NumPy's functions work on a copy on the host, and do not call these methods."""
        calls_method = function.__name__ in _CALL_METHODS
        if calls_method and arguments and isinstance(arguments[0], Tensor):
            return function(np.asarray(arguments[0]), *arguments[1:], **named)
        plain = getattr(function, "__wrapped__", None)
        return NotImplemented if plain is None else plain(*arguments, **named)


def _matrix(x: Tensor, name: str) -> Tensor:
    if x.ndim <= 2:
        return x
    raise wrong_type(
        f"{name} is asked of the shape {x.shape}, where NumPy and the standard take other axes.",
        f"call lw.linalg.{name}, which takes the last two.",
    )


def unpickled(values: np.ndarray[Any, Any], dtype: str, device: str) -> Tensor:
    """Pickles name this function, so it keeps its place and its arguments."""
    try:
        place = _core.Device(device)
    except _core.DeviceError:
        place = _core.default_device()
        warnings.warn(f"a tensor from {device}, which is missing, goes to {place}.", stacklevel=2)
    return asarray(values, dtype=dtype, device=place)


def _part(function: Callable[[Any], Any], doc: str) -> property:
    def assign(self: Any, value: Any) -> None:
        function(self)[...] = value

    return property(function, assign, doc=doc)


_MEMBERS: dict[str, Any] = {
    **{name: _core.Method(getattr(_core, name)) for name in _FUNCTIONS},
    **{name: member for name, member in vars(_Methods).items() if callable(member)},
    "conjugate": _core.Method(_core.conj),
    "dot": dot,
    "real": _part(_core.real, "A view of the real parts. It can be assigned to."),
    "imag": _part(_core.imag, "The imaginary parts: a view if it is complex, and else zeros."),
    "itemsize": property(lambda x: x.dtype.itemsize, doc="The bytes of one element."),
    "nbytes": property(lambda x: x.size * x.dtype.itemsize, doc="The bytes of all elements."),
}
_CALL_METHODS = {*_MEMBERS, "amax", "amin", "angle", "around", "moveaxis", "rollaxis"}
for _name, _member in _MEMBERS.items():
    setattr(Tensor, _name, _member)
