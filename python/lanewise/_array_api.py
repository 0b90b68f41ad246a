"""The array API standard's questions about dtypes and devices."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

from lanewise import _core
from lanewise._core import Device, DType, Tensor
from lanewise._errors import wrong_type, wrong_value

_ALL = [each for each in vars(_core).values() if isinstance(each, DType)]
_KINDS = {
    "bool": ("bool",),
    "signed integer": ("int",),
    "unsigned integer": ("uint",),
    "integral": ("int", "uint"),
    "real floating": ("float", "bfloat"),
    "complex floating": (),
    "numeric": ("int", "uint", "float", "bfloat"),
}
_FRACTION_BITS = {"float16": 10, "bfloat16": 7, "float32": 23, "float64": 52}


@dataclasses.dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclasses.dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype(given: Any, function: str) -> DType:
    return given.dtype if isinstance(given, Tensor) else _core.as_dtype(given, function)


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float dtype, or of a tensor's."""
    dtype = _dtype(type, "finfo")
    if dtype.name not in _FRACTION_BITS:
        raise wrong_type(f"finfo is given {dtype}.", "use iinfo for integers.")
    bits, fraction = 8 * dtype.itemsize, _FRACTION_BITS[dtype.name]
    highest_exponent = 2 ** (bits - fraction - 2) - 1
    largest = (2 - 2.0**-fraction) * 2.0**highest_exponent
    return FloatInfo(bits, 2.0**-fraction, largest, -largest, 2.0 ** (1 - highest_exponent), dtype)


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer dtype, or of a tensor's."""
    dtype = _dtype(type, "iinfo")
    if not isdtype(dtype, "integral"):
        raise wrong_type(f"iinfo is given {dtype}.", "use finfo for floats.")
    bits = 8 * dtype.itemsize
    least = -(2 ** (bits - 1)) if isdtype(dtype, "signed integer") else 0
    return IntegerInfo(bits, least + 2**bits - 1, least, dtype)


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether a dtype is another, of a kind such as "integral", or any of a tuple of those."""
    own = _core.as_dtype(dtype, "isdtype")
    if isinstance(kind, tuple):
        return any(isdtype(own, each) for each in kind)
    if not isinstance(kind, str):
        return own is _core.as_dtype(kind, "isdtype")
    if kind not in _KINDS:
        raise wrong_value(f"there is no kind {kind!r}.", f"use one of {', '.join(_KINDS)}.")
    return own.name.startswith(_KINDS[kind])


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype in which tensors, dtypes and Python numbers meet."""
    numbers = [each for each in arrays_and_dtypes if type(each) in (bool, int, float)]
    dtypes = [
        _dtype(x, "result_type") for x in arrays_and_dtypes if type(x) not in (bool, int, float)
    ]
    if not dtypes:
        raise wrong_value("result_type is given no tensor or dtype.", "give at least one.")
    result: DType = functools.reduce(_core.promote, dtypes)
    if float in map(type, numbers) and not isdtype(result, "real floating"):
        return _core.float64
    return _core.int64 if int in map(type, numbers) and result is _core.bool_ else result


def can_cast(from_: Any, to: Any, /) -> bool:
    """Whether promotion takes a dtype, or a tensor's, to another."""
    target = _core.as_dtype(to, "can_cast")
    return _core.promote(_dtype(from_, "can_cast"), target) is target


class NamespaceInfo:
    """The array API standard's description of this library."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 8}

    def default_device(self) -> Device:
        return _core.default_device()

    def devices(self) -> list[Device]:
        return [Device(info.name) for info in _core.devices() if info.available]

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        return {"real floating": _core.float32, "integral": _core.int64, "indexing": _core.int64}

    def dtypes(self, *, device: Device | None = None, kind: Any = None) -> dict[str, DType]:
        missing = Device(device or _core.default_device()).info.missing_types
        return {
            each.name: each
            for each in _ALL
            if each not in missing and (kind is None or isdtype(each, kind))
        }
