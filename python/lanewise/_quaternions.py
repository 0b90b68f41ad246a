"""`lw.Quat`: quaternions as elements, as a kernel's values, and as the host's."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np

from lanewise._compiler import position
from lanewise._compiler.records import Grid, converted, parts_of
from lanewise._compiler.scalars import FLOATS, Record, Var, describe, is_scalar, negation, term
from lanewise._core import DType, Quaternions, QuatFunction, float64
from lanewise._errors import wrong_type
from lanewise._public import publish_class
from lanewise._types import GridType, Subscripted, element_type, host_numbers


class AxisAngle(NamedTuple):
    axis: Any
    angle: Any


def _numbers(value: Any, shape: tuple[int, ...]) -> list[Any]:
    """Those of an operand that must have this shape, by rows."""
    if position.is_compiling():
        parts = parts_of(value, shape) if shape else None
        return [value] if parts is None else [x for row in parts for x in _numbers(row, shape[1:])]
    if np.shape(value) != shape:
        raise wrong_type(
            f"a quaternion's function is given the shape {np.shape(value)}.",
            f"give it the shape {shape}; work on many in a kernel.",
        )
    return list(np.ravel(host_numbers(value, float64)))


def _apply(function: QuatFunction, numbers: Iterable[Any]) -> list[Any]:
    if not position.is_compiling():
        return Quaternions.compute(function, list(map(float, numbers)))
    return list(map(Var, Quaternions.record(function, list(map(term, numbers)), position.here())))


class QuatType(GridType):
    """What `Quat[...]` gives. Calling it with x, y, z and w makes one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name = f"Quat[{self.component}]"

    def value_of(self, components: Any) -> Quaternion:
        return Quaternion(self.component, components)

    def __call__(self, *parts: Any) -> Quaternion:
        """A quaternion from x, y, z and w, or from vectors of them. Without any it is zeros."""
        flat = (np.hstack(parts),) if parts else ()
        if flat and flat[0].shape != (4,):
            raise wrong_type(
                f"lw.{self.name} takes 4 numbers, but is given {flat[0].size}.",
                "give x, y, z and w; from_axis_angle and from_rotation_vector make rotations.",
            )
        return self.value_of(super().__call__(*flat).tolist())

    def _made(self, function: QuatFunction, numbers: list[Any]) -> Any:
        if position.is_compiling():  # The host's numbers then have this type too.
            numbers = [x if isinstance(x, Var) else converted(x, self.component) for x in numbers]
        return self.value_of(_apply(function, numbers)).typed(self)

    def identity(self) -> Any:
        """The rotation that changes nothing."""
        return self.value_of((0.0, 0.0, 0.0, 1.0)).typed(self)

    def from_axis_angle(self, axis: Any, angle: Any) -> Any:
        """A turn by radians about an axis. The axis may have any length but zero."""
        return self._made(QuatFunction.from_axis_angle, _numbers(axis, (3,)) + _numbers(angle, ()))

    def from_rotation_vector(self, vector: Any) -> Any:
        """From the axis times the angle. Unlike those two, it is smooth at the identity."""
        return self._made(QuatFunction.from_rotation_vector, _numbers(vector, (3,)))

    def from_matrix(self, matrix: Any) -> Any:
        """From a 3 by 3 matrix, with a `w` that is not negative.

        A matrix that is far from any rotation is an error.
        """
        return self._made(QuatFunction.from_matrix, _numbers(matrix, (3, 3)))


class Quaternion(Record):
    """A value of a `Quat[T]`, in a kernel or on the host.

    `a * b` turns by `b` and then by `a`. Quaternions also add, subtract, and scale by a number.
    """

    _fixes: ClassVar[dict[str, str]] = {
        "number": "take a component, as in q.w; to turn a vector, write q.rotate(v).",
        "vector": "lw.Vec[T, 4](q) has its components.",
        "shape": "to turn a vector, write q.rotate(v); lw.Vec[T, 4](q) has the components.",
    }

    x = property(operator.itemgetter(0), doc="The factor of i.")
    y = property(operator.itemgetter(1), doc="The factor of j.")
    z = property(operator.itemgetter(2), doc="The factor of k.")
    w = property(operator.itemgetter(3), doc="The real part.")

    def __init__(self, dtype: DType, parts: Iterable[Any]) -> None:
        self.parts = tuple(parts)
        self.dtype: DType = self.x.dtype if isinstance(self.x, Var) else dtype

    @property
    def kind(self) -> QuatType:
        return QuatType(self.dtype, (4,))

    def rebuilt(self, parts: Iterable[Any]) -> Quaternion:
        return Quaternion(self.dtype, parts)

    def replaced(self, key: Any, value: Any) -> Quaternion:
        return self.rebuilt(self.components().replaced(key, value))

    def typed(self, kind: QuatType) -> Any:
        """With that type's components: variables in a kernel, and rounded floats on the host."""
        return converted(self, kind) if position.is_compiling() else kind(self.parts)

    def components(self) -> Any:
        """As a vector."""
        return Grid(self.typed(self.kind).parts) if position.is_compiling() else np.asarray(self)

    def with_components(self, vector: Any) -> Quaternion:
        return self.rebuilt(vector) if isinstance(vector, Grid) else self.kind(vector)

    def _vector(self, numbers: list[Any]) -> Any:
        return Grid(numbers) if position.is_compiling() else np.array(numbers, self.dtype.dtype)

    def _results(self, function: QuatFunction, *others: Any) -> Any:
        return self._vector(_apply(function, [*self.components(), *others]))

    def _other(self, other: Any, use: str) -> Any:
        if isinstance(other, Quaternion):
            return other.components()
        raise wrong_type(
            f"{use} is given a quaternion and {describe(other)}.",
            "make both quaternions; to turn a vector, write q.rotate(v).",
        )

    def rotate(self, vector: Any) -> Any:
        """The vector of three components, turned."""
        return self._results(QuatFunction.rotate, *_numbers(vector, (3,)))

    def slerp(self, other: Quaternion, t: Any) -> Quaternion:
        """Turns at a steady rate and by the shorter way, from this at `t` = 0 to `other` at 1."""
        numbers = [*self._other(other, "slerp"), *_numbers(t, ())]
        return self.with_components(self._results(QuatFunction.slerp, *numbers))

    def conjugate(self) -> Quaternion:
        """With x, y and z negated, which is the opposite rotation."""
        return self.with_components(self._results(QuatFunction.conjugate))

    def length(self) -> Any:
        """The Euclidean length of the four components."""
        (size,) = self._results(QuatFunction.length)
        return size

    def normalize(self) -> Quaternion:
        """The same rotation with length 1. Zero gives NaN."""
        return self.with_components(self._results(QuatFunction.normalize))

    def inverse(self) -> Quaternion:
        """The quaternion whose product with this one is the identity."""
        return self.with_components(self._results(QuatFunction.inverse))

    def to_matrix(self) -> Any:
        """The rotation's matrix, for columns on its right."""
        entries = list(self._results(QuatFunction.to_matrix))
        return self._vector([self._vector(entries[k : k + 3]) for k in (0, 3, 6)])

    def to_axis_angle(self) -> AxisAngle:
        """A unit vector, and an angle from 0 to pi. The identity has the axis (1, 0, 0)."""
        *axis, angle = self._results(QuatFunction.to_axis_angle)
        return AxisAngle(self._vector(axis), angle)

    def to_rotation_vector(self) -> Any:
        """The axis times the angle."""
        return self._results(QuatFunction.to_rotation_vector)

    def _scaled(self, apply: Callable[[Any, Any], Any], number: Any) -> Quaternion:
        if not (is_scalar(number) or isinstance(number, np.floating | np.integer)):
            raise wrong_type(
                f"a quaternion is scaled by {describe(number)}.",
                "to turn a vector, write q.rotate(v); to divide, multiply by lw.inverse(q).",
            )
        return self.with_components(apply(self.components(), number))

    def __mul__(self, other: Any) -> Quaternion:
        if not isinstance(other, Quaternion):
            return self._scaled(operator.mul, other)
        return self.with_components(self._results(QuatFunction.product, *other.components()))

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Quaternion:
        return self._scaled(operator.truediv, other)

    def __add__(self, other: Any) -> Quaternion:
        return self.with_components(self.components() + self._other(other, "+"))

    def __sub__(self, other: Any) -> Quaternion:
        return self.with_components(self.components() - self._other(other, "-"))

    def _refuse_operator(self, other: Any) -> NoReturn:
        raise wrong_type(
            f"a quaternion has no such operator with {describe(other)}.",
            "combine rotations with a * b, turn a vector with q.rotate(v), undo one with "
            "lw.inverse(q), and take a part of one with slerp.",
        )

    __radd__ = __rsub__ = __rtruediv__ = __matmul__ = __rmatmul__ = _refuse_operator
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = _refuse_operator
    __lt__ = __le__ = __gt__ = __ge__ = _refuse_operator

    def __neg__(self) -> Quaternion:
        return self.with_components(-self.components())

    def __eq__(self, other: object) -> Any:
        if position.is_compiling():
            return self.components() == self._other(other, "==")
        return self.parts == other.parts if isinstance(other, Quaternion) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return negation(self == other)

    def __hash__(self) -> int:
        return hash(self.parts)

    def __getitem__(self, key: int) -> Any:
        return self.parts[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray[Any, Any]:
        return np.array(self.parts, self.dtype.dtype if dtype is None else dtype)

    def __repr__(self) -> str:
        return f"{self.kind.name}{self.parts}"


class Quat(Subscripted):
    """`Quat[lw.float32]`: x i + y j + z k + w. An array of them has a last axis of 4 in NumPy."""

    def __class_getitem__(cls, dtype: Any) -> Any:
        kind = element_type(dtype, "lw.Quat")
        if not isinstance(kind, DType) or kind not in FLOATS:
            raise wrong_type(f"lw.Quat is given {kind!r}.", "write lw.Quat[lw.float32].")
        return QuatType(kind, (4,))


# fmt: off
publish_class(QuatType, "lanewise", "Quat[T]", [
    "__call__", "identity", "from_axis_angle", "from_rotation_vector", "from_matrix",
])
publish_class(Quaternion, "lanewise", "Quaternion", [
    "x", "y", "z", "w", "rotate", "slerp", "conjugate", "length", "normalize", "inverse",
    "to_matrix", "to_axis_angle", "to_rotation_vector",
])
