"""Write a kernel once; run it bounds-checked on any GPU or CPU. Tensors are built on kernels.

    import lanewise as lw

    @lw.kernel
    def saxpy(a: lw.float32, x: lw.In[lw.float32], y: lw.InOut[lw.float32]):
        i = lw.index()
        y[i] += a * x[i]

    print(saxpy.run(3, 2.0, [1, 2, 3], [10, 20, 30]))

Importing it touches no driver.
"""

# The lists are packed, and not one name a line.
# ruff: noqa: I001, RUF022
# fmt: off
import typing as _typing
from math import e, inf, nan, pi

from lanewise import _array_api, _core, fast, fft, linalg, random
from lanewise import sparse
from lanewise import _methods, _public, _spellings  # noqa: F401
from lanewise._archives import load, savez, savez_compressed
from lanewise._array_api import finfo, iinfo
from lanewise._core import (
    Boundary, Bounds, Buffer, CompileError, DType, Device, DeviceError, Error, Event, Graph, Groups,
    Indirect, Kernel, KernelFault, OutOfMemory, Shader, Stream, Tensor, Unsupported, abs, acos,
    acosh, add, all, any, arange, argmax, argmin, asin, asinh, astype, atan, atan2, atanh, bfloat16,
    bitwise_and, bitwise_invert, bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor,
    broadcast_to, ceil, clip, compute_with_buffers, concat, copysign, cos, cosh, default_device,
    is_reproducible, reproducible,
    devices, divide, empty, equal, erf, eval, exp, expand_dims, expm1, eye, flip, float16, float32,
    float64, floor, floor_divide, full, greater, greater_equal, hypot, int16, int32, int64, int8,
    isfinite, isinf, isnan, less, less_equal, linspace, log, log10, log1p, log2, logaddexp,
    logical_and, logical_not, logical_or, logical_xor, matrix_transpose, max, maximum, mean, min,
    minimum, multiply, negative, nextafter, not_equal, ones, permute_dims, positive, pow, prod,
    reciprocal, remainder, repeat, reshape, roll, round, sign, signbit, sin, sinh, softmax, sqrt,
    square, squeeze, stack, std, subtract, sum, tan, tanh, tile, trunc, uint16, uint32, uint64,
    uint8, var, vector_norm, where, zeros,
)
from lanewise._core import Grid, NotDifferentiable, Sampler, Texture, all_reduce
from lanewise._core import (
    FileError, argsort, bincount, colormap, cumulative_max, cumulative_min, cumulative_prod,
    cumulative_sum, histogram, matmul, nonzero, read_png, save, scatter_add, searchsorted,
    sort, sort_keys, take, take_along_axis, unique_values, vecdot, write_png,
)
from lanewise._core import (
    broadcast_arrays, can_cast, count_nonzero, diff, empty_like, explain, full_like, isdtype,
    meshgrid, moveaxis, ones_like, pad, result_type, tril, triu, unstack, zeros_like,
)
from lanewise._core import NotConverged, repeat_while
from lanewise._core import from_pointer, pointer_of
from lanewise._creation import asarray, from_dlpack
from lanewise._core import (
    angle, broadcast_shapes, complex64, complex128, conj, einsum, imag, make_complex, real,
    tensordot, view_as_complex, view_as_real,
)
from lanewise._core import (
    convolve, correlate, interp, isclose, isin, median, nan_to_num, nanargmax, nanargmin, nanmax,
    nanmean, nanmedian, nanmin, nanprod, nanstd, nansum, nanvar,
)
from lanewise._decompositions import polar
from lanewise._gradients import (
    check_gradient, checkpoint, custom_vjp, grad, jvp, stop_gradient, value_and_grad, vjp,
)
from lanewise._groups import (
    group_exclusive_sum, group_inclusive_max, group_inclusive_min, group_inclusive_prod,
    group_inclusive_sum, group_max, group_min, group_prod, group_sum,
)
from lanewise._kernel import kernel
from lanewise._kernel_math import (
    bit_cast, cast, clamp, countl_zero, countr_zero, cross, determinant, dot, exp2, fma, fmod,
    inverse, length, mul_high, normalize, popcount, reverse_bits, sample, select,
)
from lanewise._language import (
    atomic_add, atomic_and, atomic_compare_exchange, atomic_exchange, atomic_load, atomic_max,
    atomic_min, atomic_or, atomic_sub, atomic_xor, barrier, check, group_count, group_index,
    group_size, index, index64, lane_count, lane_count64, local_index, subgroup_all, subgroup_any,
    subgroup_ballot, subgroup_exclusive_sum, subgroup_inclusive_max, subgroup_inclusive_min,
    subgroup_inclusive_prod, subgroup_inclusive_sum, subgroup_index, subgroup_lane, subgroup_max,
    subgroup_min, subgroup_prod, subgroup_shuffle, subgroup_size, subgroup_sum,
)
from lanewise._library import Library, export
from lanewise._spatial import Bvh, Mesh, PointGrid
from lanewise._quaternions import Quat
from lanewise._statistics import (
    allclose, array_equal, nanpercentile, nanquantile, percentile, quantile, sum_by_key, top_k,
    unique_all, unique_counts, unique_inverse,
)
from lanewise._stencil import Stencil, stencil
from lanewise._structs import struct
from lanewise._tiles import mma
from lanewise._types import Const, In, InOut, Local, Mat, Near, Out, Shared, Tile, Vec

bool = _core.bool_
newaxis = None
__version__: str = _core.version
__array_api_version__ = "2025.12"
__array_namespace_info__ = _array_api.NamespaceInfo
if not _typing.TYPE_CHECKING:
    __getattr__ = _spellings.missing_name

__all__ = [
    # Devices, shaders and errors
    "Buffer", "CompileError", "Device", "DeviceError", "Error", "Event", "Graph", "KernelFault",
    "OutOfMemory", "Sampler", "Shader", "Stream", "Texture", "Unsupported", "compute_with_buffers",
    "default_device", "devices", "is_reproducible", "reproducible",
    # Kernels
    "Boundary", "Bounds", "Const", "Groups", "In", "InOut", "Indirect", "Kernel", "Local", "Mat",
    "Out", "Shared", "Vec", "atomic_add", "atomic_and", "atomic_compare_exchange",
    "atomic_exchange", "atomic_load", "atomic_max", "atomic_min", "atomic_or", "atomic_sub",
    "atomic_xor", "barrier", "bit_cast", "cast", "check", "clamp", "countl_zero", "countr_zero",
    "cross", "determinant", "dot", "exp2", "fast", "fma", "fmod", "group_count", "group_index",
    "group_size", "index", "index64", "inverse", "kernel", "lane_count", "lane_count64", "length",
    "local_index", "mul_high", "normalize", "popcount", "reverse_bits", "sample", "select",
    "struct", "subgroup_all", "subgroup_any", "subgroup_ballot", "subgroup_exclusive_sum",
    "subgroup_inclusive_max", "subgroup_inclusive_min", "subgroup_inclusive_prod",
    "subgroup_inclusive_sum", "subgroup_index", "subgroup_lane", "subgroup_max", "subgroup_min",
    "subgroup_prod", "subgroup_shuffle", "subgroup_size", "subgroup_sum",
    "group_exclusive_sum", "group_inclusive_max", "group_inclusive_min", "group_inclusive_prod",
    "group_inclusive_sum", "group_max", "group_min", "group_prod", "group_sum",
    "Tile", "mma",
    "Quat", "polar",
    # Algorithms
    "argsort", "bincount", "cumulative_max", "cumulative_min", "cumulative_prod", "cumulative_sum",
    "histogram", "matmul", "nonzero", "random", "scatter_add", "searchsorted", "sort", "take",
    "sort_keys", "take_along_axis", "unique_values", "vecdot",
    "fft", "linalg",
    "convolve", "correlate", "interp", "isin", "sum_by_key", "top_k", "unique_all", "unique_counts",
    "unique_inverse",
    # Sparse matrices and solvers
    "NotConverged", "repeat_while", "sparse",
    # Statistics
    "allclose", "array_equal", "isclose", "median", "nan_to_num", "nanargmax", "nanargmin",
    "nanmax", "nanmean", "nanmedian", "nanmin", "nanpercentile", "nanprod", "nanquantile", "nanstd",
    "nansum", "nanvar", "percentile", "quantile",
    # Files
    "FileError", "colormap", "load", "read_png", "save", "savez", "savez_compressed", "write_png",
    "Library", "export",
    # Gradients
    "NotDifferentiable", "check_gradient", "checkpoint", "custom_vjp", "grad", "jvp",
    "stop_gradient", "value_and_grad", "vjp",
    # Grids
    "Grid", "Near", "Stencil", "all_reduce", "stencil",
    # Neighbours and meshes
    "Bvh", "Mesh", "PointGrid",
    # Types and constants
    "DType", "bfloat16", "bool", "can_cast", "e", "finfo", "float16", "float32", "float64", "iinfo",
    "inf", "int16", "int32", "int64", "int8", "isdtype", "nan", "newaxis", "pi", "result_type",
    "uint16", "uint32", "uint64", "uint8",
    # Tensors
    "Tensor", "all", "any", "arange", "argmax", "argmin", "asarray", "astype", "broadcast_arrays",
    "broadcast_to", "clip", "concat", "count_nonzero", "diff", "empty", "empty_like", "eval",
    "expand_dims", "eye", "flip", "from_dlpack", "full", "full_like", "linspace",
    "matrix_transpose", "max", "mean", "meshgrid", "min", "moveaxis", "ones", "ones_like",
    "permute_dims", "prod", "repeat", "reshape", "roll", "softmax", "squeeze", "stack", "std",
    "sum", "tile", "tril", "triu", "unstack", "var", "vector_norm", "where", "zeros", "zeros_like",
    "explain", "pad", "broadcast_shapes", "einsum", "tensordot", "from_pointer", "pointer_of",
    # Complex numbers
    "angle", "complex128", "complex64", "conj", "imag", "make_complex", "real", "view_as_complex",
    "view_as_real",
    # Elementwise functions, of tensors and in kernels
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "ceil", "copysign", "cos", "cosh", "divide", "equal", "erf", "exp", "expm1", "floor",
    "floor_divide", "greater", "greater_equal", "hypot", "isfinite", "isinf", "isnan", "less",
    "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logical_and", "logical_not",
    "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative", "nextafter",
    "not_equal", "positive", "pow", "reciprocal", "remainder", "round", "sign", "signbit", "sin",
    "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc",
]

for _module in ("", ".fast", ".fft", ".linalg", ".random", ".sparse"):
    _public.publish(__name__ + _module)
# The classes that only come as results.
for _class in (
    _core.DeviceInfo, _core.DeviceLimits, _core.MemoryStats, _core.PendingRead, _core.Scope,
    _array_api.FloatInfo, _array_api.IntegerInfo, _array_api.NamespaceInfo,
):
    _public.publish_class(_class, __name__, _class.__name__)
