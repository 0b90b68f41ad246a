"""`PointGrid`, `Bvh` and `Mesh`. Each is also the type of a kernel's parameter."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn

import numpy as np

from lanewise import _core
from lanewise._bundles import Bundle
from lanewise._compiler import queries
from lanewise._core import Device, DType, Role, SpatialKind, Tensor
from lanewise._creation import asarray
from lanewise._errors import wrong_type
from lanewise._types import ArrayType, ConstType, GridType

# A kernel is recorded for each form that it is given: the coordinates' type, and their axes.
_FORM = "form"
_USUAL_FORM = "float32 3"


def _read_form(form: str) -> tuple[DType, int]:
    name, axes = form.split()
    return getattr(_core, name), int(axes)


@functools.cache
def _members_of(kind: SpatialKind, form: str) -> Mapping[str, Any]:
    arrays = {
        name: ArrayType(Role.in_, dtype if count == 1 else GridType(dtype, (count,)), 1)
        for name, dtype, count in _core.spatial_parts(kind, *_read_form(form))
    }
    return {_FORM: ConstType(str, _USUAL_FORM)} | arrays


def _only_in_kernels(name: str) -> NoReturn:
    raise wrong_type(f"{name} is called outside a kernel.", "call it on a kernel's parameter.")


class _Structure(Bundle):
    _kind: ClassVar[SpatialKind]
    _searched: ClassVar[type[queries.Searched]]
    _built: Any

    @classmethod
    def _members(cls) -> Mapping[str, Any]:
        return _members_of(cls._kind, _USUAL_FORM)

    @classmethod
    def _members_given(cls, constants: Mapping[str, Any]) -> Mapping[str, Any]:
        return _members_of(cls._kind, constants[_FORM])

    @classmethod
    def _in_kernel(cls, parts: Mapping[str, Any]) -> Any:
        arrays = {name: part for name, part in parts.items() if name != _FORM}
        return cls._searched(cls._kind, *_read_form(parts[_FORM]), arrays)

    def _parts(self) -> Mapping[str, Any]:
        form = f"{self.dtype.name} {self.axes}"
        return dict(zip(self._members(), (form, *self._built.arrays()), strict=True))

    def _beside(self, coordinates: Any) -> Tensor:
        """Host data goes to this one's device. A list also takes its type."""
        if isinstance(coordinates, list | tuple):
            return asarray(coordinates, dtype=self.dtype, device=self.device)
        return _on(self.device, coordinates)

    @property
    def dtype(self) -> DType:
        """The type of the coordinates."""
        dtype: DType = self._built.dtype
        return dtype

    @property
    def axes(self) -> int:
        """How many coordinates a position has: 2 or 3."""
        return int(self._built.axes)

    @property
    def device(self) -> Device:
        """The device that holds it."""
        device: Device = self._built.device
        return device

    def __len__(self) -> int:
        return int(self._built.size)

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"<{name} of {len(self)}, with {self.axes} axes of {self.dtype}, on {self.device}>"

    def __reduce__(self) -> NoReturn:
        raise wrong_type(
            f"a {type(self).__name__} cannot be copied or pickled.",
            "keep its coordinates, and build another from them.",
        )


def _on(device: Device | None, given: Any) -> Tensor:
    """Host data is copied to the device."""
    if isinstance(given, np.ndarray) and _core.is_recording():
        raise wrong_type(
            "a NumPy array is built from while a graph is recorded, which would freeze its values.",
            "make a tensor of it before the recording, and change that in place.",
        )
    return asarray(given, device=device if isinstance(given, np.ndarray | list | tuple) else None)


def _corners(box: Any, axes: int) -> tuple[list[float], list[float]]:
    """A number stands for all axes."""
    try:
        low, high = (np.asarray(corner, float) for corner in box)
        return tuple(  # type: ignore[return-value]
            [float(x) for x in (corner if corner.ndim else [corner] * axes)]
            for corner in (low, high)
        )
    except (TypeError, ValueError):
        raise wrong_type(
            f"PointGrid is given the box {box!r}.", "give two corners, as in box=((0, 0), (1, 2))."
        ) from None


class PointGrid(_Structure):
    """Finds the points within `radius` of a position. It keeps its own copy of them.

    `points` are (n, 2) or (n, 3), of float32 or float64. With `box=(low, high)` space repeats
    between those corners, except on an axis from -inf to inf. The host does not wait.
    """

    _kind, _searched = SpatialKind.point_grid, queries.PointGrid

    def __init__(self, points: Any, radius: float, box: Any = None) -> None:
        rows = _on(None, points)
        corners = None if box is None else _corners(box, rows.shape[-1] if rows.ndim == 2 else 0)
        self._built = _core.BuiltPointGrid(rows, radius, corners)

    def update(self, points: Any) -> None:
        """Builds it again, for any number of points."""
        self._built.update(self._beside(points))

    @property
    def order(self) -> Tensor:
        """The points' positions as int32, in an order that puts neighbours together."""
        order: Tensor = self._built.order()
        return order

    @property
    def radius(self) -> float:
        """The distance within which points are found."""
        return float(self._built.radius)

    def near(self, position: Any) -> Any:
        """In a kernel's `for`: each point within the radius, once, in a fixed order."""
        _only_in_kernels("near")

    def offsets(self, position: Any) -> Any:
        """The same points, each with the vector from the position to its nearest image."""
        _only_in_kernels("offsets")


class Bvh(_Structure):
    """A tree of boxes, whose corners are (n, 2) or (n, 3). It keeps its own copy of them."""

    _kind, _searched = SpatialKind.bvh, queries.Bvh

    def __init__(self, lows: Any, highs: Any) -> None:
        first = _on(None, lows)
        self._built = _core.BuiltBvh(first, _on(first.device, highs))

    def update(self, lows: Any, highs: Any) -> None:
        """Builds it again, for any number of boxes."""
        self._built.update(self._beside(lows), self._beside(highs))

    def overlapping(self, low: Any, high: Any) -> Any:
        """In a kernel's `for`: each box that overlaps or touches this one."""
        _only_in_kernels("overlapping")

    def along(self, origin: Any, direction: Any, limit: Any = np.inf) -> Any:
        """In a kernel's `for`: each box on a ray, up to a distance."""
        _only_in_kernels("along")


class Mesh(_Structure):
    """Triangles, as (m, 3) indices of (n, 3) vertices. It keeps its own copy of them.

    A query's result has `found`, `distance`, `face`, `point`, `normal` and `weights`.
    """

    _kind, _searched = SpatialKind.mesh, queries.Mesh

    def __init__(self, vertices: Any, triangles: Any) -> None:
        first = _on(None, vertices)
        self._built = _core.BuiltMesh(first, _on(first.device, triangles))

    def update(self, vertices: Any) -> None:
        """Builds it again, with the same triangles."""
        self._built.update(self._beside(vertices))

    def ray(self, origin: Any, direction: Any, limit: Any = np.inf) -> Any:
        """In a kernel: the first triangle on a ray, from either side, up to a distance."""
        _only_in_kernels("ray")

    def closest(self, position: Any, limit: Any = np.inf) -> Any:
        """In a kernel: the nearest point of the triangles, up to a distance."""
        _only_in_kernels("closest")

    def inside(self, position: Any) -> Any:
        """In a kernel: whether a closed mesh encloses the position."""
        _only_in_kernels("inside")
