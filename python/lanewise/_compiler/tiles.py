"""A tile inside a kernel: a `Var` that stands for each of its elements, and a shape."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NoReturn

from lanewise import _core
from lanewise._compiler.position import here
from lanewise._compiler.scalars import (
    Arithmetic,
    Record,
    Var,
    as_declared,
    as_var,
    describe,
    function,
    is_scalar,
)
from lanewise._core import DType, TileHandle, Tiles
from lanewise._errors import refusal


class Tile(Record, Arithmetic):
    _fixes: ClassVar[dict[str, str]] = {
        "truth": "combine masks with &, | and ~, choose with lw.where, or take lw.any or lw.all.",
        "number": "convert it with lw.astype, write it with store, or reduce it; it is no index.",
        "vector": "multiply tiles with @, and reduce them with lw.sum.",
        "print": "print a reduction of it, or store it in an array.",
        "atomic": "write array.atomic_add(position, tile).",
        "join": "start it as lw.Tile[T](m, n, fill=x), and keep that type and shape.",
    }

    def __init__(self, element: Var, shape: tuple[int, ...]) -> None:
        self.parts = (element,)
        self.shape = shape
        self.dtype: DType = element.dtype

    @staticmethod
    def of(handle: TileHandle) -> Any:
        """One without axes is a single value."""
        element = Var(handle.element)
        return Tile(element, handle.shape) if handle.shape else element

    @staticmethod
    def filled(dtype: DType, *shape: Any, fill: Any = 0) -> Tile:
        sides = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
        return Tile(as_declared(fill, dtype), Tiles.shape(sides, here()))

    @staticmethod
    def required(value: Any, taker: str) -> Tile:
        if isinstance(value, Tile):
            return value
        raise refusal(
            f"{taker} takes a tile in a kernel, and is given {describe(value)}.",
            "take one from an array with tile(position, shape), or make one with lw.Tile.",
        )

    def handle(self) -> TileHandle:
        return TileHandle(self.parts[0].value, self.shape)

    @property
    def kind(self) -> Any:
        """What two tiles must share to be held by one name."""
        return Tile, self.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Any:
        return Tile.of(Tiles.transpose(self.handle()))

    def _description(self) -> str:
        return f"a {self.dtype} tile of shape {self.shape}"

    def rebuilt(self, parts: Iterable[Any]) -> Tile:
        (element,) = parts
        return Tile(as_var(element), self.shape)

    def each(self, apply: Callable[..., Any], operands: tuple[Any, ...]) -> Tile:
        shape = self.shape
        for operand in operands:
            if not is_scalar(operand):
                shape = Tiles.broadcast(shape, Tile.required(operand, "this").shape, here())
        elements = (each.parts[0] if isinstance(each, Tile) else each for each in operands)
        return Tile(as_var(apply(*elements)), shape)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"{self._description()} has no attribute {name}. It has shape, dtype and T, and the "
            "rest are functions, as in lw.sum(t) and lw.astype(t, lw.float16)"
        )

    def __getitem__(self, key: Any) -> Any:
        """Adds axes with None, and removes those of size 1 with 0."""
        sides, shape = list(self.shape), []
        parts = key if isinstance(key, tuple) else (key,)
        for place, part in enumerate(parts):
            if part is None:
                shape.append(1)
            elif part is Ellipsis:
                later = sum(each is not None for each in parts[place + 1 :])
                shape += [sides.pop(0) for _ in range(len(sides) - later)]
            elif sides and isinstance(part, slice) and part == slice(None):
                shape.append(sides.pop(0))
            elif not (sides and type(part) is int and part == 0 and sides.pop(0) == 1):
                raise refusal(
                    f"{self._description()} is indexed or sliced.",
                    "write t[:, None] for a column, or mask it with lw.where and reduce it.",
                )
        return Tile.of(Tiles.reshape(self.handle(), (*shape, *sides), here()))

    def __iter__(self) -> NoReturn:
        raise refusal(
            f"{self._description()} is unpacked.", "use lw.sum, lw.max or another reduction."
        )

    def __eq__(self, other: object) -> Any:
        return function("equal", self, other)

    def __ne__(self, other: object) -> Any:
        return function("not_equal", self, other)

    def __invert__(self) -> Any:
        return function("logical_not" if self.dtype is _core.bool_ else "bitwise_invert", self)

    def __matmul__(self, other: Any) -> Any:
        right = Tile.required(other, "@").handle()
        return Tile.of(Tiles.multiply(self.handle(), right, None, False, here()))
