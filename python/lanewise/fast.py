"""The hardware's float32 approximations, for kernels. They differ between devices."""

import math
from typing import Any

from lanewise._compiler.builtins import in_kernels
from lanewise._compiler.scalars import operation
from lanewise._core import Op

__all__ = ["cos", "divide", "exp", "exp2", "log", "log2", "pow", "rsqrt", "sin", "sqrt"]


@in_kernels
def exp2(x: Any) -> Any:
    """2 to the power `x`."""
    return operation(Op.fast_exp2, x)


@in_kernels
def log2(x: Any) -> Any:
    """The logarithm to base 2."""
    return operation(Op.fast_log2, x)


@in_kernels
def sin(x: Any) -> Any:
    """The sine, for small angles."""
    return operation(Op.fast_sin, x)


@in_kernels
def cos(x: Any) -> Any:
    """The cosine, for small angles."""
    return operation(Op.fast_cos, x)


@in_kernels
def sqrt(x: Any) -> Any:
    """The square root."""
    return operation(Op.fast_sqrt, x)


@in_kernels
def rsqrt(x: Any) -> Any:
    """`1 / sqrt(x)`."""
    return operation(Op.fast_rsqrt, x)


@in_kernels
def divide(a: Any, b: Any) -> Any:
    """`a / b`."""
    return operation(Op.fast_div, a, b)


@in_kernels
def exp(x: Any) -> Any:
    """e to the power `x`."""
    return exp2(x * math.log2(math.e))


@in_kernels
def log(x: Any) -> Any:
    """The natural logarithm."""
    return log2(x) * math.log(2)


@in_kernels
def pow(base: Any, exponent: Any) -> Any:
    """`base ** exponent`, for a positive base."""
    return exp2(exponent * log2(base))
