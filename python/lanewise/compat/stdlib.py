"""pyshader's math, on scalars and vectors. A shader can use these names without importing them."""

import math
from collections.abc import Callable
from typing import Any

from lanewise import _kernel_math
from lanewise._compiler.builtins import in_kernels, select
from lanewise._compiler.scalars import function
from lanewise._kernel_math import clamp, cross, dot, exp2, length, normalize

# fmt: off
__all__ = [
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "ceil", "clamp", "cos",
    "cosh", "cross", "degrees", "distance", "exp", "exp2", "face_forward", "floor", "fract",
    "length", "log", "log2", "matrix_inverse", "max", "min", "mix", "nclamp", "nmax", "nmin",
    "normalize", "pow", "radians", "reflect", "round", "round_even", "sign", "sin", "sinh",
    "smooth_step", "sqrt", "step", "tan", "tanh", "trunc",
]
# fmt: on


def _elementwise(name: str) -> Callable[..., Any]:
    def unary(x: Any, /) -> Any:
        return function(name, x)

    def binary(x: Any, y: Any, /) -> Any:
        return function(name, x, y)

    made = binary if name in ("pow", "atan2", "minimum", "maximum") else unary
    made.__doc__ = f"`lw.{name}` of each component."
    return in_kernels(made)


abs, sign, sqrt, pow = map(_elementwise, ["abs", "sign", "sqrt", "pow"])
floor, ceil, trunc, round = map(_elementwise, ["floor", "ceil", "trunc", "round"])
sin, cos, tan = map(_elementwise, ["sin", "cos", "tan"])
asin, acos, atan, atan2 = map(_elementwise, ["asin", "acos", "atan", "atan2"])
sinh, cosh, tanh = map(_elementwise, ["sinh", "cosh", "tanh"])
asinh, acosh, atanh = map(_elementwise, ["asinh", "acosh", "atanh"])
exp, log, log2 = map(_elementwise, ["exp", "log", "log2"])
min, max = map(_elementwise, ["minimum", "maximum"])
round_even = round
matrix_inverse = _kernel_math.inverse


@in_kernels
def fract(x: Any) -> Any:
    """`x - floor(x)`."""
    return x - floor(x)


@in_kernels
def radians(degrees: Any) -> Any:
    """An angle in radians."""
    return degrees * (math.pi / 180)


@in_kernels
def degrees(radians: Any) -> Any:
    """An angle in degrees."""
    return radians * (180 / math.pi)


@in_kernels
def mix(x: Any, y: Any, a: Any) -> Any:
    """Blends from `x` at 0 to `y` at 1."""
    return x * (1 - a) + y * a


@in_kernels
def step(edge: Any, x: Any) -> Any:
    """0 below the edge, and else 1."""
    return select(x < edge, 0.0, 1.0)


@in_kernels
def smooth_step(edge0: Any, edge1: Any, x: Any) -> Any:
    """A cubic rise from 0 to 1 between two edges."""
    t = clamp((x - edge0) / (edge1 - edge0), 0.0, 1.0)
    return t * t * (3 - 2 * t)


@in_kernels
def distance(p0: Any, p1: Any) -> Any:
    """The length of the difference."""
    return length(p0 - p1)


@in_kernels
def face_forward(n: Any, i: Any, n_ref: Any) -> Any:
    """`n` if `i` points against `n_ref`, and else `-n`."""
    return select(dot(n_ref, i) < 0, n, -n)


@in_kernels
def reflect(i: Any, n: Any) -> Any:
    """The direction of `i` after a mirror with the unit normal `n`."""
    return i - 2 * dot(n, i) * n


def _ignoring_nan(extreme: Callable[..., Any], x: Any, y: Any) -> Any:
    return select(function("isnan", x), y, select(function("isnan", y), x, extreme(x, y)))


@in_kernels
def nmin(x: Any, y: Any) -> Any:
    """`min`, which takes a number over NaN."""
    return _ignoring_nan(min, x, y)


@in_kernels
def nmax(x: Any, y: Any) -> Any:
    """`max`, which takes a number over NaN."""
    return _ignoring_nan(max, x, y)


@in_kernels
def nclamp(x: Any, min_val: Any, max_val: Any) -> Any:
    """`clamp`, which takes a number over NaN."""
    return nmin(nmax(x, min_val), max_val)
