"""Arrays inside a kernel: parameters, and shared and local memory."""

from __future__ import annotations

import dataclasses
import functools
import operator
from typing import Any, NoReturn

from lanewise import _core
from lanewise._compiler.merging import map_scalars
from lanewise._compiler.position import here
from lanewise._compiler.records import Grid, converted, from_fields
from lanewise._compiler.scalars import KernelValue, Record, Var, term
from lanewise._compiler.tiles import Tile
from lanewise._core import DType, Recorder, Role, Tiles
from lanewise._errors import refusal
from lanewise._types import ArrayType, ElementType, core_element


@dataclasses.dataclass(frozen=True, eq=False)
class Array(KernelValue):
    name: str
    role: Role
    dtype: ElementType
    handle: _core.ArrayHandle
    rank: int
    fixed_shape: tuple[int, ...] | None = None
    prefix: tuple[Any, ...] = ()  # The indices so far, in `m[i][j]`.

    def _description(self) -> str:
        return f"the array {self.name}"

    @property
    def ndim(self) -> int:
        return self.rank - len(self.prefix)

    def _extents(self, dtype: DType) -> tuple[Any, ...]:
        if self.fixed_shape is not None:
            return self.fixed_shape[len(self.prefix) :]
        axes = range(len(self.prefix), self.rank)
        return tuple(Var(Recorder.extent(self.handle, axis, dtype)) for axis in axes)

    @property
    def shape(self) -> tuple[Any, ...]:
        return self._extents(_core.int32)

    @property
    def shape64(self) -> tuple[Any, ...]:
        return self._extents(_core.int64)

    @property
    def size(self) -> Any:
        """Of 64 bits if it is a product, which the limits on each axis do not bound."""
        return functools.reduce(operator.mul, self.shape64, 1) if self.ndim != 1 else self.shape[0]

    def _indices(self, key: Any) -> tuple[Any, ...]:
        given = tuple(key) if isinstance(key, tuple | Grid) else (key,)
        if any(isinstance(index, slice) or index is Ellipsis for index in given):
            raise refusal(
                f"{self.name} is sliced.",
                "index it with integers, in a loop, or pass the slice as a parameter.",
            )
        return self.prefix + given

    def _load(self, indices: tuple[Any, ...], boundary: Any) -> Any:
        fields = Recorder.load(self.handle, list(map(term, indices)), boundary, here())
        return from_fields(self.dtype, map(Var, fields))

    def __getitem__(self, key: Any) -> Any:
        indices = self._indices(key)
        if len(indices) < self.rank:
            return dataclasses.replace(self, prefix=indices)
        return self._load(indices, None)

    def at(self, index: Any, boundary: Any) -> Any:
        """The value at any position, with the array extended by `boundary`."""
        return self._load(self._indices(index), boundary or _core.Boundary.stored())

    def tile(self, position: Any, shape: Any, fill: Any = 0) -> Any:
        """The tile of this shape, on the last axes, where `position` counts tiles."""
        indices = list(map(term, self._indices(position)))
        return Tile.of(Tiles.load(self.handle, indices, shape, term(fill), here()))

    def _write(self, position: Any, tile: Any, adds: bool) -> None:
        indices = list(map(term, self._indices(position)))
        Tiles.store(self.handle, indices, Tile.required(tile, "store").handle(), adds, here())

    def store(self, position: Any, tile: Any) -> None:
        """Writes a tile, but for what lies beyond the array."""
        self._write(position, tile, adds=False)

    def atomic_add(self, position: Any, tile: Any) -> None:
        """Adds a tile, to which other groups may be adding too."""
        self._write(position, tile, adds=True)

    def replace(self, element: Any, value: Any) -> None:
        """Replaces an element that was loaded from here."""
        if self.role is Role.in_:
            raise refusal(
                f"{self.name} is assigned to, but is read-only.", "make it lw.InOut or lw.Out."
            )
        if not isinstance(element, Var | Record):
            raise refusal(f"a whole row of {self.name} is assigned to.", "index every axis.")
        store_changes(element, value)

    def __iter__(self) -> NoReturn:
        raise refusal(
            f"{self._description()} is unpacked, but its length is not known at compile time.",
            "loop over range(len(...)), or over the array itself.",
        )

    def __eq__(self, other: object) -> NoReturn:
        raise refusal(f"{self._description()} is compared.", "compare its elements.")


def store_changes(element: Var | Record, value: Any) -> None:
    """Writes the scalars in which `value` is not `element`, which is an array's."""

    def store_scalar(old: Var, new: Var) -> Var:
        if new is not old:
            Recorder.store(old.value, new.value)
        return new

    kind = element.kind if isinstance(element, Record) else element.dtype
    map_scalars(store_scalar, element, converted(value, kind))


def declare(kind: ArrayType, *shape: Any, uninitialized: bool = False) -> Array:
    """Calls `lw.Shared[...]` or `lw.Local[...]`."""
    if kind.role not in (Role.shared, Role.local):
        raise refusal("a parameter's type is called.", "make arrays with lw.Shared or lw.Local.")
    given = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    sizes = tuple(map(operator.index, given))
    rank = len(sizes) if kind.rank is None else kind.rank
    element = core_element(kind.element)
    handle = Recorder.declare(kind.role, element, rank, sizes, not uninitialized, here())
    return Array(f"of shape {sizes}", kind.role, kind.element, handle, rank, sizes)


def parameter(position: int, name: str, kind: ArrayType) -> Any:
    """The value of one of the kernel's parameters."""
    if kind.role is Role.single:
        fields = Recorder.parameter_fields(position, core_element(kind.element))
        return from_fields(kind.element, map(Var, fields))
    assert kind.rank is not None
    return Array(name, kind.role, kind.element, Recorder.parameter_array(position), kind.rank)
