"""The math that exists only in kernels. The tensors' elementwise functions work there too."""

from __future__ import annotations

from typing import Any

from lanewise import _core, _methods, linalg
from lanewise._compiler import builtins, scalars
from lanewise._compiler.arrays import Array
from lanewise._compiler.builtins import in_kernels
from lanewise._compiler.position import here
from lanewise._compiler.records import Grid, as_grid, from_fields
from lanewise._compiler.scalars import FLOATS, Var, componentwise, operation, term
from lanewise._core import Algebra, DType, Linear, Op, Recorder, Tensor
from lanewise._errors import refusal
from lanewise._quaternions import Quaternion
from lanewise._types import GridType, StructType

LARGEST_INVERSE = Algebra.largest_inverse()


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Chooses one of two values. A load in the other does not fault. Neither may have effects."""
    return builtins.select(condition, if_true, if_false)


builtins.define(select, builtins.select)


@in_kernels
def cast(value: Any, dtype: DType) -> Any:
    """Converts, as `lw.int32(value)` does. Integers wrap, floats saturate, and NaN gives 0.

    A product that is cast to its own type is rounded there, and not fused into a sum.
    """
    return scalars.cast(value, dtype)


@in_kernels
def bit_cast(value: Any, dtype: DType) -> Any:
    """The same bits as another type of the same size."""
    return componentwise(lambda each: Var(Recorder.bit_cast(term(each), dtype)), value)


@in_kernels
def clamp(value: Any, low: Any, high: Any) -> Any:
    """`min(max(value, low), high)`."""
    return builtins.clip(value, low, high)


@in_kernels
def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    return operation(Op.fma, a, b, c)


@in_kernels
def fmod(a: Any, b: Any) -> Any:
    """The exact remainder that has the sign of `a`."""
    return operation(Op.fmod, a, b)


@in_kernels
def exp2(x: Any) -> Any:
    """2 to the power `x`."""
    return 2.0**x if isinstance(x, Tensor) else operation(Op.exp2, x)


@in_kernels
def mul_high(a: Any, b: Any) -> Any:
    """The upper half of the full product of two integers."""
    return operation(Op.mul_high, a, b)


@in_kernels
def popcount(x: Any) -> Any:
    """The number of bits that are set."""
    return operation(Op.popcount, x)


@in_kernels
def countl_zero(x: Any) -> Any:
    """The number of zero bits above the highest that is set."""
    return operation(Op.countl_zero, x)


@in_kernels
def countr_zero(x: Any) -> Any:
    """The number of zero bits below the lowest that is set."""
    return operation(Op.countr_zero, x)


@in_kernels
def reverse_bits(x: Any) -> Any:
    """The bits in reverse order."""
    return operation(Op.reverse_bits, x)


@in_kernels
def sample(image: Any, position: Any, boundary: Any) -> Any:
    """Interpolates linearly at `(y, x)`. The image's elements lie at whole coordinates."""
    if not isinstance(image, Array) or image.ndim != 2:
        raise refusal("sample is given no array of rank 2.", "declare it as lw.In[lw.float32, 2].")

    if isinstance(image.dtype, StructType):
        raise refusal(
            f"sample is given an array of {image.dtype.name}.",
            "use numbers, vectors or matrices, or interpolate by hand with at.",
        )
    y, x = position
    extended = boundary or _core.Boundary.stored()
    fields = [
        Var(each)
        for each in Algebra.sample(
            image.handle, list(map(term, image.prefix)), term(y), term(x), extended, here()
        )
    ]
    if isinstance(image.dtype, GridType):
        return from_fields(GridType(fields[0].dtype, image.dtype.shape), iter(fields))
    return fields[0] if len(fields) == 1 else scalars.Complex(fields)


def _vector(value: Any) -> Any:
    if len(as_grid(value).shape) != 1:
        raise refusal("a matrix is used as a vector.", "index a row, or multiply with @.")
    return as_grid(value)


@in_kernels
def dot(a: Any, b: Any) -> Any:
    """The dot product of two vectors in a kernel or quaternions, or NumPy's `dot` of tensors."""
    if isinstance(a, Quaternion) and isinstance(b, Quaternion):
        return a.components() @ b.components()
    if isinstance(a, Tensor) or isinstance(b, Tensor):
        return _methods.dot(a, b)
    return _vector(a) @ _vector(b)


@in_kernels
def cross(a: Any, b: Any) -> Any:
    """The cross product of two vectors of three components, or of tensors of them."""
    if isinstance(a, Tensor):
        return linalg.cross(a, b)
    a, b = _vector(a), _vector(b)
    if len(a) != 3 or len(b) != 3:
        raise refusal(f"cross is given {len(a)} and {len(b)} components.", "give it three of each.")
    return Grid(map(Var, Algebra.cross_product(a.terms(), b.terms())))


def _linear(function: Linear, grid: Grid) -> list[Var]:
    return [Var(each) for each in Recorder.linear(function, *grid.terms())]


@in_kernels
def length(a: Any) -> Any:
    """A vector's Euclidean length. It neither overflows nor underflows unless the result does."""
    if isinstance(a, Quaternion):
        return a.length()
    return _linear(Linear.length, _vector(a))[0]


@in_kernels
def normalize(a: Any) -> Any:
    """`a / length(a)`, for a vector of any size. It is NaN for the zero vector."""
    if isinstance(a, Quaternion):
        return a.normalize()
    return Grid(_linear(Linear.normalize, _vector(a)))


def _square(m: Any) -> Grid:
    grid = as_grid(m)
    if grid.shape != (len(grid), len(grid)) or len(grid) > LARGEST_INVERSE:
        raise refusal(
            f"{grid._description()} has no determinant or inverse here.",
            f"use a square matrix of at most {LARGEST_INVERSE} rows.",
        )
    return grid


@in_kernels
def determinant(m: Any) -> Any:
    """The determinant of a square matrix of up to four rows."""
    return _linear(Linear.determinant, _square(m))[0]


@in_kernels
def inverse(m: Any) -> Any:
    """The inverse of a quaternion, or of a matrix by cofactors. A singular one gives inf or NaN."""
    if isinstance(m, Quaternion):
        return m.inverse()
    grid = _square(m)
    if grid.dtype not in FLOATS:
        raise refusal(f"inverse is given {grid._description()}.", "convert it to floats.")
    return from_fields(grid.kind, iter(_linear(Linear.inverse, grid)))
