"""Vectors, matrices and structs inside a kernel. Each is an immutable tree of `Var`s."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from lanewise._compiler.scalars import (
    Arithmetic,
    Complex,
    KernelValue,
    Record,
    Var,
    as_complex,
    as_declared,
    cast,
    componentwise,
    describe,
    dtype_of,
    fix_for,
    is_scalar,
    negation,
    operation,
    term,
)
from lanewise._core import Algebra, DType, Op
from lanewise._errors import refusal
from lanewise._types import PART_TYPES, ElementType, GridType, RecordType, StructType


class Grid(Record, Arithmetic):
    """A vector, or a matrix, whose parts are vectors. All components have one type."""

    def __init__(self, parts: Iterable[Any]) -> None:
        self.parts = tuple(parts)
        first = self.parts[0]
        self.dtype: DType = first.dtype
        self.shape: tuple[int, ...] = (len(self.parts), *getattr(first, "shape", ()))

    @property
    def kind(self) -> GridType:
        return GridType(self.dtype, self.shape)

    @property
    def T(self) -> Grid:
        if len(self.shape) == 1:
            return self
        return Grid(Grid(column) for column in zip(*self.parts, strict=True))

    def rebuilt(self, parts: Iterable[Any]) -> Grid:
        return Grid(parts)

    def terms(self) -> list[Any]:
        """The components by rows, as the recorder takes them."""
        return [term(component) for component in _flattened(self.parts)]

    def each(self, apply: Callable[..., Any], operands: tuple[Any, ...]) -> Grid:
        columns = []
        for operand in operands:
            parts = operand if is_scalar(operand) else parts_of(operand, self.shape)
            columns.append([parts] * self.shape[0] if is_scalar(parts) else parts)
        return Grid(componentwise(apply, *row) for row in zip(*columns, strict=True))

    def _positions(self, swizzle: str) -> list[int]:
        for letters in ("xyzw"[: self.shape[0]], "rgba"[: self.shape[0]]):
            if len(self.shape) == 1 and set(swizzle) <= set(letters):
                return [letters.index(letter) for letter in swizzle]
        raise AttributeError(f"{self._description()} has no attribute {swizzle}")

    def __getattr__(self, swizzle: str) -> Any:
        parts = [self.parts[k] for k in self._positions(swizzle)]
        return parts[0] if len(parts) == 1 else Grid(parts)

    def replaced(self, key: Any, value: Any) -> Grid:
        parts = list(self.parts)
        positions = self._positions(key) if isinstance(key, str) else [operator.index(key)]
        values = [value] if len(positions) == 1 else parts_of(value, (len(positions),))
        for position, new in zip(positions, values, strict=True):
            parts[position] = converted(new, self.kind.members[0][0])
        return Grid(parts)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)

    def __eq__(self, other: object) -> Any:
        tests = [a == b for a, b in zip(self.parts, parts_of(other, self.shape), strict=True)]
        return functools.reduce(lambda a, b: operation(Op.logical_and, a, b), tests)

    def __ne__(self, other: object) -> Any:
        return negation(self == other)

    def __matmul__(self, other: Any) -> Any:
        right = as_grid(other)
        if self.shape[-1] != right.shape[0]:
            raise refusal(
                f"{self._description()} is multiplied by {right._description()}.",
                "make the left one's last size the right one's first.",
            )
        entries = Algebra.matrix_product(self.terms(), right.terms(), self.shape[-1])
        result: list[Any] = [Var(entry) for entry in entries]
        for size in reversed(self.shape[:-1] + right.shape[1:]):
            result = [Grid(result[k : k + size]) for k in range(0, len(result), size)]
        return result[0]

    def __rmatmul__(self, other: Any) -> Any:
        return as_grid(other) @ self


class Struct(Record):
    def __init__(self, kind: StructType, parts: Iterable[Any]) -> None:
        self._kind = kind
        self.parts = tuple(parts)

    @property
    def kind(self) -> StructType:
        return self._kind

    def rebuilt(self, parts: Iterable[Any]) -> Struct:
        return Struct(self._kind, parts)

    def fields(self) -> dict[str, Any]:
        return dict(zip(self._kind.members, self.parts, strict=True))

    def replaced(self, key: Any, value: Any) -> Struct:
        if key not in self._kind.members:
            raise refusal(
                f"struct {self._kind.name} has no field {key}.",
                f"use one of {', '.join(self._kind.members)}.",
            )
        return self.rebuilt(
            (self.fields() | {key: converted(value, self._kind.members[key][0])}).values()
        )

    def __eq__(self, other: object) -> Any:
        raise refusal("two structs are compared.", "compare their fields.")


class Fields(KernelValue):
    """A struct of arrays."""

    def __init__(self, name: str, namespace: Mapping[str, Any], parts: Mapping[str, Any]) -> None:
        self.name, self.parts, self.members = name, parts, {**namespace, **parts}

    def _description(self) -> str:
        return f"the struct {self.name}"


def parts_of(value: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """The parts of a vector or matrix of this shape, which may also be a tuple or a NumPy array."""
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(items, Grid) and items.shape == shape:
        return items.parts
    if isinstance(items, tuple | list) and len(items) == shape[0]:
        return tuple(items)
    raise refusal(
        f"{describe(value)} is used where a vector or matrix of shape {shape} is needed.",
        fix_for(value, "shape", "give both sides the same shape; @ is the matrix product."),
    )


def as_grid(value: Any) -> Grid:
    """From nested tuples or a NumPy array, in the type in which the components meet."""
    if isinstance(value, Grid):
        return value
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(items, tuple | list) or not items:
        raise refusal(
            f"{describe(value)} is used as a vector.",
            fix_for(value, "vector", "make one with lw.Vec."),
        )
    shape = (len(items),) if is_scalar(items[0]) else (len(items), len(items[0]))
    grid: Grid = converted(items, GridType(dtype_of(*_flattened(items)), shape))
    return grid


def form_of(kind: ElementType) -> Any:
    """What two types share if they differ at most in that of their components."""
    return (type(kind), kind.shape) if isinstance(kind, GridType) else kind


def converted(value: Any, kind: ElementType) -> Any:
    """`value` as an element of this type, without a cast. Parts that have the type are kept."""
    if isinstance(kind, DType):
        number = value.item() if isinstance(value, np.generic) else value
        if kind in PART_TYPES:
            return Complex(as_declared(part, PART_TYPES[kind]) for part in as_complex(number).parts)
        return as_declared(number, kind)
    if isinstance(kind, GridType):
        is_alike = isinstance(value, Record) and form_of(value.kind) == form_of(kind)
        parts = value.parts if is_alike else parts_of(value, kind.shape)
        return kind.value_of(Grid(converted(part, kind.members[0][0]) for part in parts))
    assert isinstance(kind, StructType)
    if isinstance(value, Struct) and value.kind is kind:
        return value
    if isinstance(value, np.void) and value.dtype == kind.dtype:
        return construct(kind, tuple(value[name] for name in kind.members), {})
    raise refusal(
        f"{describe(value)} is used where a {kind.name} is needed.",
        f"make one with {kind.name}(...).",
    )


def from_fields(kind: ElementType, fields: Iterator[Any]) -> Any:
    """The element whose scalars are the next of `fields`, each cast if it is not a `Var`."""
    if isinstance(kind, DType) and kind in PART_TYPES:
        return Complex(from_fields(PART_TYPES[kind], fields) for _ in range(2))
    if isinstance(kind, DType):
        field = next(fields)
        is_ready = isinstance(field, Var) and field.dtype is kind
        return as_declared(field, kind) if is_ready else cast(field, kind)
    parts = [from_fields(member, fields) for member, _ in kind.members.values()]
    if isinstance(kind, GridType):
        return kind.value_of(Grid(parts))
    assert isinstance(kind, StructType)
    return Struct(kind, parts)


def zero(kind: ElementType) -> Any:
    return from_fields(kind, iter(int, None))


def _flattened(values: Iterable[Any]) -> Iterator[Any]:
    for value in values.tolist() if isinstance(values, np.ndarray) else values:
        if isinstance(value, Record) and isinstance(value.kind, GridType):
            yield from _flattened(value.parts)
        elif isinstance(value, tuple | list | np.ndarray):
            yield from _flattened(value)
        else:
            yield value


def construct(kind: RecordType, values: tuple[Any, ...], named: Mapping[str, Any]) -> Any:
    """Calls a record type. A vector or matrix casts components, given one by one or in groups."""
    if isinstance(kind, StructType):
        given = kind.given_fields(values, named)
        return Struct(
            kind,
            (
                converted(given[name], member) if name in given else zero(member)
                for name, (member, _) in kind.members.items()
            ),
        )
    assert isinstance(kind, GridType)
    components = list(_flattened(values))
    count = kind.itemsize // kind.component.itemsize
    if not values or (len(components) == 1 == len(kind.shape)):
        components = (components or [0]) * count
    if named:
        raise refusal(f"{kind.name} is given names.", "give its components in order.")
    if len(components) != count:
        raise refusal(
            f"{kind.name} is given {len(components)} components.", f"give it {count}, in order."
        )
    return from_fields(kind, iter(components))
