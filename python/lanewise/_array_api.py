"""The objects that answer the array API standard's questions."""

from __future__ import annotations

import dataclasses
from typing import Any

from lanewise import _core
from lanewise._core import Device, DType, isdtype

_STANDARD = [
    each
    for each in vars(_core).values()
    if isinstance(each, DType) and each not in (_core.float16, _core.bfloat16)
]


@dataclasses.dataclass(frozen=True)
class FloatInfo:
    """What `finfo` gives. `eps` is the step from 1 to the next number, and `min` is `-max`."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclasses.dataclass(frozen=True)
class IntegerInfo:
    """What `iinfo` gives: the width of a type, and its greatest and least values."""

    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float dtype, or of a tensor's."""
    return FloatInfo(*_core.float_limits(type))


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer dtype, or of a tensor's."""
    return IntegerInfo(*_core.integer_limits(type))


class NamespaceInfo:
    """What `__array_namespace_info__()` gives: the array API's description of this library."""

    def capabilities(self) -> dict[str, Any]:
        """Which of the standard's optional features exist."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 8}

    def default_device(self) -> Device:
        """`lw.default_device()`."""
        return _core.default_device()

    def devices(self) -> tuple[Device, ...]:
        """The devices that are available."""
        return tuple(Device(info.name) for info in _core.devices() if info.available)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        """The dtype that each kind of number gets."""
        return {
            "real floating": _core.float32,
            "complex floating": _core.complex64,
            "integral": _core.int64,
            "indexing": _core.int64,
        }

    def dtypes(self, *, device: Device | None = None, kind: Any = None) -> dict[str, DType]:
        """The standard's dtypes that a device has, by name. `kind` is as for `isdtype`."""
        missing = Device(device or _core.default_device()).info.missing_types
        return {
            each.name: each
            for each in _STANDARD
            if each not in missing and (kind is None or isdtype(each, kind))
        }
