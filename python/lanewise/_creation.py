"""Tensors from other arrays."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._core import Device, DType, Tensor
from lanewise._errors import wrong_type, wrong_value

DeviceLike = Device | str | None


def asarray(
    obj: Any, /, dtype: Any = None, *, device: DeviceLike = None, copy: bool | None = None
) -> Tensor:
    """A tensor from a tensor, a DLPack or CUDA array, a buffer, a number or nested lists.

    Host data is copied to `device`, or to the default one; `copy=False` shares it with `cpu`
    instead. What is on a GPU stays there and is shared. Python's floats give float32, and
    its complex numbers complex64, unless the largest is out of its range. Host numbers
    that an integer `dtype` cannot hold are refused.
    """
    wanted = None if dtype is None else _core.as_dtype(dtype, "asarray")
    if type(obj) is np.ndarray and copy is not False:
        return _upload(obj, wanted, device)
    if not hasattr(obj, "__dlpack_device__") and hasattr(obj, "__cuda_array_interface__"):
        obj = _core.borrow_cuda_array(obj)
        if not isinstance(obj, Tensor):
            raise wrong_type(
                "asarray is given an array of structs.", "pass it to a kernel as it is."
            )
    if isinstance(obj, Tensor) or (
        hasattr(obj, "__dlpack_device__") and (copy is False or not _core.is_on_host(obj))
    ):
        return _converted(_shared(obj, device), wanted, device, copy)
    if copy is False:
        raise wrong_value(f"asarray cannot share a {type(obj).__name__}.", "leave out copy=False.")
    if hasattr(obj, "__dlpack_device__") and str(getattr(obj, "dtype", "")).endswith("bfloat16"):
        # NumPy cannot take these.
        return _converted(_shared(obj, device), wanted, device or _core.default_device(), True)
    return _upload(_numpy_array(obj, wanted), wanted, device)


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares another library's memory. Host memory is on `cpu`."""
    if not hasattr(x, "__dlpack_device__"):
        raise wrong_type(
            f"from_dlpack is given a {type(x).__name__}.", "pass the array itself, or use asarray."
        )
    return _converted(_shared(x, device), None, device, copy)


def _shared(x: Any, device: DeviceLike) -> Tensor:
    return x if isinstance(x, Tensor) else _core.borrow(x, device)


def _converted(x: Tensor, dtype: DType | None, device: DeviceLike, copy: bool | None) -> Tensor:
    target = x.device if device is None else Device(device)
    if copy is False and (target != x.device or dtype not in (None, x.dtype)):
        raise wrong_value(
            f"{x.dtype} on {x.device} needs a copy to become {dtype or x.dtype} on {target}.",
            "leave out copy=False.",
        )
    return _core.astype(x, dtype or x.dtype, copy=bool(copy), device=target)


def _numpy_array(obj: Any, dtype: DType | None) -> np.ndarray[Any, Any]:
    is_python = isinstance(obj, list | tuple | range | int | float | complex) and not hasattr(
        obj, "dtype"
    )
    try:
        array = np.asanyarray(memoryview(obj) if isinstance(obj, bytes) else obj)
    except (ValueError, OverflowError) as error:
        raise wrong_value(
            f"asarray cannot read a {type(obj).__name__}: {str(error).rstrip('.')}.",
            "give rows of one length, with numbers that fit the dtype.",
        ) from None
    if is_python and dtype is not None and array.dtype.kind in "fO":
        return _from_mixed_numbers(obj, array, dtype)
    if is_python and dtype is None and array.dtype in (np.float64, np.complex128):
        leaves = set(_leaf_types(obj))
        if leaves and leaves <= {int, bool}:
            raise wrong_value(
                "asarray is given integers that need both int64 and uint64.", "state a dtype."
            )
        if leaves <= {int, bool, float, complex}:
            parts = np.abs(array.reshape(-1).view(np.float64))
            if not _core.fits_default_float(parts.max(initial=0, where=np.isfinite(parts))):
                return array
            return array.astype(np.float32 if array.dtype.kind == "f" else np.complex64)
    return array


def _from_mixed_numbers(
    obj: Any, array: np.ndarray[Any, Any], dtype: DType
) -> np.ndarray[Any, Any]:
    """Reads large integers again, which NumPy has rounded to floats or kept as objects."""
    is_object = array.dtype.kind == "O"
    if _is_integer(dtype) and (is_object or np.any(np.abs(array, dtype=np.float64) >= 2**53)):
        items = np.asarray(obj, object)
        whole = [_core.stored_integer(item, dtype) for item in items.flat]
        return np.array(whole, dtype.dtype).reshape(items.shape)
    if is_object:
        return np.array([_core.stored_float(item) for item in array.flat]).reshape(array.shape)
    return array


def _is_integer(dtype: DType) -> bool:
    return dtype.name.startswith(("int", "uint"))


def _leaf_types(obj: Any) -> Iterator[type]:
    if not isinstance(obj, list | tuple | range):
        yield type(obj)
    elif (types := set(map(type, obj))).isdisjoint((list, tuple, range)):
        yield from types
    else:
        for item in obj:
            yield from _leaf_types(item)


def _upload(array: np.ndarray[Any, Any], dtype: DType | None, device: DeviceLike) -> Tensor:
    if dtype is None:
        return _core.upload(array, device)
    narrows = False
    if _is_integer(dtype) and array.dtype != dtype.dtype:
        _core.require_fit(array, dtype)
        narrows = array.itemsize >= dtype.itemsize
    # NumPy rounds as the devices do, and a device may lack the array's own type.
    is_real = array.dtype.kind in "biuf"
    if (is_real and (narrows or dtype in (_core.float16, _core.float32))) or (
        dtype == _core.complex64 and (is_real or array.dtype.kind == "c")
    ):
        with np.errstate(over="ignore"):
            array = array.astype(dtype.dtype, copy=False)
    return _core.astype(_core.upload(array, device), dtype, copy=False)
