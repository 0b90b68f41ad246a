"""The functions whose results have names, or whose arguments NumPy takes in several forms."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lanewise import _core
from lanewise._core import Tensor
from lanewise._errors import wrong_type


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class KeySums(NamedTuple):
    keys: Tensor
    sums: Tensor


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


def unique_counts(x: Tensor, /) -> UniqueCounts:
    """Each value once, ascending, and how often it occurs. It waits."""
    return UniqueCounts(*_core.unique_counts(x))


def unique_inverse(x: Tensor, /) -> UniqueInverse:
    """Each value once, ascending, and each element's position among them. It waits."""
    return UniqueInverse(*_core.unique_inverse(x))


def unique_all(x: Tensor, /) -> UniqueAll:
    """The results of `unique_inverse` and `unique_counts`, and where each value first occurs."""
    return UniqueAll(*_core.unique_all(x))


def sum_by_key(keys: Tensor, values: Tensor, /) -> KeySums:
    """Each key once, ascending, and the sum of its values, or of its rows of them. It waits."""
    return KeySums(*_core.sum_by_key(keys, values))


def top_k(x: Tensor, k: int, /, axis: int = -1, *, largest: bool = True) -> TopK:
    """The `k` largest or smallest elements along an axis, in order, and their positions."""
    return TopK(*_core.top_k(x, k, axis, largest))


def _quantiles(q: Any, whole: int, x: Tensor, *options: Any) -> Tensor:
    shares = np.asarray(q)
    if shares.dtype.kind not in "iuf":
        raise wrong_type(f"a quantile is asked for at {q!r}.", "give a number, or a list of them.")
    result = _core.quantiles(x, (shares.astype(float).ravel() / whole).tolist(), *options)
    return _core.reshape(result, shares.shape + result.shape[1:])


def quantile(
    x: Tensor, q: Any, /, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """The values below which the shares `q` of the elements lie. NaN propagates.

    The methods are NumPy's "linear", "lower", "higher", "nearest" and "midpoint".
    """
    return _quantiles(q, 1, x, axis, method, keepdims, False)


def nanquantile(
    x: Tensor, q: Any, /, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`quantile` of the elements that are not NaN."""
    return _quantiles(q, 1, x, axis, method, keepdims, True)


def percentile(
    x: Tensor, q: Any, /, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`quantile`, with `q` from 0 to 100."""
    return _quantiles(q, 100, x, axis, method, keepdims, False)


def nanpercentile(
    x: Tensor, q: Any, /, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`nanquantile`, with `q` from 0 to 100."""
    return _quantiles(q, 100, x, axis, method, keepdims, True)


def allclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere. It waits."""
    return bool(_core.all(_core.isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a: Tensor, b: Tensor, equal_nan: bool = False) -> bool:
    """Whether two tensors have one shape and equal elements. It waits."""
    if isinstance(a, Tensor) and isinstance(b, Tensor) and a.shape != b.shape:
        return False
    same = _core.equal(a, b)
    return bool(_core.all(same | (_core.isnan(a) & _core.isnan(b)) if equal_nan else same))
