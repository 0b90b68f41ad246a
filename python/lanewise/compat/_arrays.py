"""Padded arrays with explicit streams, which count their axes from x."""

from __future__ import annotations

import contextlib
import operator
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._core import Grid, Stream, Tensor
from lanewise._errors import wrong_type, wrong_value

HostArray = np.ndarray[Any, Any]


class _Downloads:
    """The asynchronous downloads that have not reached their arrays yet, oldest first."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pending: list[tuple[HostArray, _core.PendingRead]] = []
        _core.call_after_synchronize(self.deliver)

    def add(self, array: HostArray, read: _core.PendingRead) -> None:
        with self._lock:
            self._pending.append((array, read))

    def deliver(self, needed: HostArray | None = None) -> None:
        """Fills the arrays whose data has come, and waits for those that overlap `needed`."""
        with self._lock:
            for entry in list(self._pending):
                array, read = entry
                if read.ready() or (needed is not None and np.may_share_memory(array, needed)):
                    self._pending = [other for other in self._pending if other is not entry]
                    read.get()


_downloads = _Downloads()


def _on(stream: Stream | None) -> Any:
    if stream is not None and not isinstance(stream, Stream):
        raise wrong_type(f"{stream!r} is used as a stream.", "pass an lw.Stream, or None.")
    return contextlib.nullcontext() if stream is None else stream.use()


class _PaddedArray:
    def __init__(
        self,
        stream: Stream | None,
        sizes: Sequence[int],
        halos: Sequence[int],
        cpu_data: Any,
        dtype: Any,
    ) -> None:
        with _on(stream):
            self._grid = Grid(
                sizes[::-1],
                halo=halos[::-1],
                dtype=dtype.dtype if isinstance(dtype, np.generic) else dtype,
                device=None if stream is None else stream.device,
            )
        if cpu_data is None:
            return
        shape, padded = np.shape(cpu_data), self.data.shape
        if shape not in (self._grid.shape, padded):
            raise wrong_value(
                f"cpu_data has the shape {shape}.",
                f"give it the interior's shape {self._grid.shape}, or the padded {padded}.",
            )
        self.upload(stream, cpu_data, (0,) * len(shape) + shape[::-1] if shape == padded else None)

    @property
    def data(self) -> Tensor:
        """A view of the cells and their halo."""
        return self._grid.padded()

    def _region(self, extent: Sequence[int] | None) -> Tensor:
        if extent is None:
            return self._grid.interior()
        data, numbers = self.data, [operator.index(number) for number in extent]
        starts, sizes = numbers[: data.ndim][::-1], numbers[data.ndim :][::-1]
        ranges = [slice(start, start + size) for start, size in zip(starts, sizes, strict=False)]
        overruns = any(part.stop > limit for part, limit in zip(ranges, data.shape, strict=False))
        if len(numbers) != 2 * data.ndim or min(numbers) < 0 or overruns:
            raise wrong_value(
                f"the extent {tuple(numbers)} does not fit the padded sizes {data.shape[::-1]}.",
                "give a start on each axis and then a size on each, x first.",
            )
        return data[tuple(ranges)]

    def upload(
        self, stream: Stream | None, cpu_data: Any, extent: Sequence[int] | None = None
    ) -> None:
        """Copies a host array to a region. It may be changed as soon as the call returns."""
        array = np.asarray(cpu_data)
        _downloads.deliver(array)
        with _on(stream):
            self._region(extent).write(array)

    def download(
        self,
        stream: Stream | None,
        cpu_data: HostArray | None = None,
        asynch: bool = False,
        extent: Sequence[int] | None = None,
    ) -> HostArray:
        """Copies a region to `cpu_data` or a new array, and returns that.

        With `asynch` it does not wait, and the array is complete after `stream.synchronize()`.
        """
        region = self._region(extent)
        array = np.empty(region.shape, region.dtype.dtype) if cpu_data is None else cpu_data
        _downloads.deliver(array)
        with _on(stream):
            if asynch:
                _downloads.add(array, region.read_async(array))
            else:
                region.read_into(array)
        return array


class Array2D(_PaddedArray):
    """`nx` by `ny` cells inside a halo. Host arrays have the shape (ny, nx).

    An extent is (x, y, width, height) in padded coordinates, and defaults to the interior.
    """

    def __init__(
        self,
        stream: Stream | None,
        nx: int,
        ny: int,
        x_halo: int,
        y_halo: int,
        cpu_data: Any = None,
        dtype: Any = np.float32,
    ) -> None:
        self.nx, self.ny, self.x_halo, self.y_halo = nx, ny, x_halo, y_halo
        super().__init__(stream, (nx, ny), (x_halo, y_halo), cpu_data, dtype)


class Array3D(_PaddedArray):
    """`nx` by `ny` by `nz` cells inside a halo. Host arrays have the shape (nz, ny, nx).

    An extent is (x, y, z, width, height, depth) in padded coordinates.
    """

    def __init__(
        self,
        stream: Stream | None,
        nx: int,
        ny: int,
        nz: int,
        x_halo: int,
        y_halo: int,
        z_halo: int,
        cpu_data: Any = None,
        dtype: Any = np.float32,
    ) -> None:
        self.nx, self.ny, self.nz = nx, ny, nz
        self.x_halo, self.y_halo, self.z_halo = x_halo, y_halo, z_halo
        super().__init__(stream, (nx, ny, nz), (x_halo, y_halo, z_halo), cpu_data, dtype)
