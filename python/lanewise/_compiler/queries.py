"""A `PointGrid`, a `Bvh` or a `Mesh` inside a kernel."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

from lanewise import _core
from lanewise._compiler.position import here
from lanewise._compiler.records import Grid, parts_of
from lanewise._compiler.scalars import KernelValue, Var, is_scalar, term
from lanewise._errors import refusal


class Hit(NamedTuple):
    found: Any
    distance: Any
    face: Any
    point: Any
    normal: Any
    weights: Any

    def __bool__(self) -> NoReturn:
        raise refusal("a query's whole result is tested.", "test its found.")


@dataclasses.dataclass(eq=False)
class Query(KernelValue):
    """What a `for` goes through."""

    start: Callable[[], _core.Search]

    def _description(self) -> str:
        return "what a query finds"

    def __iter__(self) -> NoReturn:
        raise refusal(
            f"{self._description()} has no fixed length.", "go through it in a for statement."
        )

    def begin(self) -> tuple[Any, Callable[[], None]]:
        """Opens the loop. Gives its item, and what closes it."""
        search = self.start()
        position, *offset = map(Var, search.begin())
        return ((position, Grid(offset)) if offset else position), search.end


class Searched(KernelValue):
    name: str

    def __init__(
        self, kind: _core.SpatialKind, dtype: _core.DType, axes: int, parts: Mapping[str, Any]
    ) -> None:
        self.dtype, self.axes, self._parts = dtype, axes, parts
        self._calls = _core.Searched(kind, dtype, axes, next(iter(parts.values())).handle)

    def _description(self) -> str:
        return f"a {self.name}"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{self._description()} has no attribute {name} in a kernel")

    def _point(self, vector: Any) -> list[Any]:
        if is_scalar(vector):
            raise refusal(
                f"a {self.name} is asked about one number.", "give it a vector, as in x[i]."
            )
        return [term(part) for part in parts_of(vector, (self.axes,))]


class PointGrid(Searched):
    name = "PointGrid"

    @property
    def order(self) -> Any:
        return self._parts["order"]

    @property
    def radius(self) -> Var:
        return Var(self._calls.radius())

    def _search(self, position: Any, with_offsets: bool) -> Query:
        point, where = self._point(position), here()
        return Query(lambda: self._calls.near(point, with_offsets, where))

    def near(self, position: Any) -> Query:
        return self._search(position, with_offsets=False)

    def offsets(self, position: Any) -> Query:
        return self._search(position, with_offsets=True)


class Bvh(Searched):
    name = "Bvh"

    def overlapping(self, low: Any, high: Any) -> Query:
        corners, where = (self._point(low), self._point(high)), here()
        return Query(lambda: self._calls.overlapping(*corners, where))

    def along(self, origin: Any, direction: Any, limit: Any = math.inf) -> Query:
        ray, where = (self._point(origin), self._point(direction), term(limit)), here()
        return Query(lambda: self._calls.along(*ray, where))


def _hit(rows: list[list[_core.Value]]) -> Hit:
    return Hit(*map(Var, rows[0]), *(Grid(map(Var, row)) for row in rows[1:]))


class Mesh(Searched):
    name = "Mesh"

    def ray(self, origin: Any, direction: Any, limit: Any = math.inf) -> Hit:
        return _hit(
            self._calls.ray(self._point(origin), self._point(direction), term(limit), here())
        )

    def closest(self, position: Any, limit: Any = math.inf) -> Hit:
        return _hit(self._calls.closest(self._point(position), term(limit), here()))

    def inside(self, position: Any) -> Var:
        return Var(self._calls.inside(self._point(position), here()))
