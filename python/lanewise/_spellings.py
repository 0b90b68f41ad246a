"""What NumPy's names are called here, for the error that a missing one raises."""

from __future__ import annotations

from typing import NoReturn

_SPELLINGS = {
    "absolute": "lw.abs",
    "amax": "lw.max",
    "amin": "lw.min",
    "append": "lw.concat([x, more])",
    "arccos": "lw.acos",
    "arccosh": "lw.acosh",
    "arcsin": "lw.asin",
    "arcsinh": "lw.asinh",
    "arctan": "lw.atan",
    "arctan2": "lw.atan2",
    "arctanh": "lw.atanh",
    "argpartition": "lw.top_k",
    "argwhere": "lw.stack(lw.nonzero(x), axis=1)",
    "around": "x.round(decimals)",
    "array": "lw.asarray(obj, copy=True)",
    "array_split": "slices, or lw.unstack",
    "asanyarray": "lw.asarray",
    "ascontiguousarray": "x.copy()",
    "atleast_1d": "lw.reshape or lw.expand_dims",
    "atleast_2d": "lw.reshape or lw.expand_dims",
    "average": "lw.mean, or lw.sum(x * weights) / lw.sum(weights)",
    "bitwise_not": "lw.bitwise_invert",
    "bool_": "lw.bool",
    "cdouble": "lw.complex128",
    "column_stack": "lw.stack(vectors, axis=1)",
    "compress": "x[mask]",
    "concatenate": "lw.concat",
    "conjugate": "lw.conj",
    "copy": "x.copy()",
    "copyto": "target[...] = source",
    "corrcoef": "z @ z.T / z.shape[1], where the rows of z are standardised",
    "cov": "d @ d.T / (d.shape[1] - 1), where the rows of d are centred",
    "csingle": "lw.complex64",
    "cumprod": "lw.cumulative_prod, or x.cumprod()",
    "cumsum": "lw.cumulative_sum, or x.cumsum()",
    "deg2rad": "x * (lw.pi / 180)",
    "degrees": "x * (180 / lw.pi)",
    "delete": "x[mask]",
    "diag": "lw.linalg.diagonal(matrix), or lw.where(lw.eye(n, dtype=lw.bool), vector, 0)",
    "diagonal": "lw.linalg.diagonal",
    "digitize": 'lw.searchsorted(bins, x, side="right")',
    "divmod": "divmod(x, y)",
    "double": "lw.float64",
    "dstack": "lw.stack(arrays, axis=2)",
    "dtype": "lw.DType",
    "ediff1d": "lw.diff",
    "extract": "x[mask]",
    "fabs": "lw.abs",
    "fill_diagonal": 'lw.einsum("ii->i", x)[...] = value',
    "fix": "lw.trunc",
    "flatnonzero": "lw.nonzero(x.ravel())[0]",
    "fliplr": "lw.flip(x, axis=1)",
    "flipud": "lw.flip(x, axis=0)",
    "float_power": "lw.pow",
    "half": "lw.float16",
    "hstack": "lw.concat(arrays, axis=1), or axis=0 for vectors",
    "identity": "lw.eye",
    "indices": 'lw.meshgrid(*ranges, indexing="ij")',
    "inner": "lw.tensordot(a, b, axes=(-1, -1))",
    "int_": "lw.int64",
    "intp": "lw.int64",
    "invert": "lw.bitwise_invert",
    "iscomplexobj": 'lw.isdtype(x.dtype, "complex floating")',
    "issubdtype": "lw.isdtype",
    "left_shift": "lw.bitwise_left_shift",
    "logspace": "10 ** lw.linspace(start, stop, num)",
    "mgrid": 'lw.meshgrid(*ranges, indexing="ij")',
    "mod": "lw.remainder",
    "ndarray": "lw.Tensor",
    "ndim": "x.ndim",
    "outer": "lw.linalg.outer",
    "partition": "lw.top_k or lw.sort",
    "polyfit": "lw.linalg.lstsq(x[:, None] ** powers, y)",
    "power": "lw.pow",
    "promote_types": "lw.result_type",
    "ptp": "lw.max(x) - lw.min(x)",
    "put": "x[indices] = values",
    "rad2deg": "x * (180 / lw.pi)",
    "radians": "x * (lw.pi / 180)",
    "ravel": "x.ravel()",
    "right_shift": "lw.bitwise_right_shift",
    "rint": "lw.round",
    "rot90": "lw.flip(x, axis=1).T",
    "shape": "x.shape",
    "single": "lw.float32",
    "size": "x.size",
    "split": "slices, or lw.unstack",
    "swapaxes": "x.swapaxes(a, b)",
    "trace": "lw.linalg.trace",
    "transpose": "lw.permute_dims, or x.T",
    "trapezoid": "lw.sum((y[1:] + y[:-1]) * lw.diff(x)) / 2",
    "true_divide": "lw.divide",
    "unique": "lw.unique_values, lw.unique_counts, lw.unique_inverse or lw.unique_all",
    "unravel_index": "divmod(position, columns)",
    "vdot": "lw.vecdot(a.ravel(), b.ravel())",
    "vstack": "lw.concat(arrays), or lw.stack for vectors",
}

_DRAWS = {
    "default_rng": "lw.random.Generator(seed)",
    "rand": "lw.random.Generator(seed).uniform(shape)",
    "randint": "lw.random.Generator(seed).integers(low, high, shape)",
    "randn": "lw.random.Generator(seed).normal(shape)",
    "random": "lw.random.Generator(seed).uniform(shape)",
    "seed": "lw.random.Generator(seed)",
    "standard_normal": "lw.random.Generator(seed).normal(shape)",
}


def _refuse(module: str, spellings: dict[str, str], name: str) -> NoReturn:
    fix = f".\nFix: write {spellings[name]}." if name in spellings else ""
    raise AttributeError(f"module {module!r} has no attribute {name!r}{fix}", name=name)


def missing_name(name: str) -> NoReturn:
    _refuse("lanewise", _SPELLINGS, name)


def missing_in_linalg(name: str) -> NoReturn:
    spellings = {
        "LinAlgError": "lw.KernelFault, and call x.device.synchronize() inside the try",
        "multi_dot": "lw.einsum, which chooses the order",
    }
    _refuse("lanewise.linalg", spellings, name)


def missing_draw(name: str) -> NoReturn:
    _refuse("lanewise.random", _DRAWS, name)
