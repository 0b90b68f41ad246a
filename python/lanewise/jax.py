"""Functions of Lanewise's tensors as operations of JAX. Importing this imports JAX."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from lanewise import _core, _public
from lanewise._errors import wrong_value
from lanewise._wrapped import (
    Form,
    Wrapped,
    on_stream,
    refuse_arguments,
    require_function,
    sample,
)

__all__ = ["wrap"]

# `transposed` is set if `function` gives tangents. It is then linear in its last arguments.
_call = Primitive("lanewise_call")
_call.multiple_results = True


class _Output:
    """A buffer that XLA wants written. JAX's own types are taken for read-only."""

    def __init__(self, buffer: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = buffer.__dlpack__, buffer.__dlpack_device__


def _is_float(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def _shapes(*arrays: Any, function: Wrapped, transposed: Wrapped | None = None) -> list[Any]:
    forms = [Form(tuple(x.shape), _core.as_dtype(x.dtype.name, "wrap")) for x in arrays]
    device = _core.Device("cpu") if jax.default_backend() == "cpu" else _core.default_device()
    return [
        jax.core.ShapedArray(shape, jax.dtypes.canonicalize_dtype(str(dtype)))
        for shape, dtype in function.result_forms(forms, device)
    ]


def _run(*arrays: Any, function: Wrapped, transposed: Wrapped | None = None) -> Any:
    caller = _core.Caller()  # XLA calls back on threads of its own.

    def callback(context: Any, outputs: Sequence[Any], *inputs: Any) -> None:
        targets = [_core.borrow(_Output(x), None) for x in outputs]
        device = targets[0].device

        def into_targets(*tensors: _core.Tensor) -> _core.Tensor:
            for target, result in zip(targets, function(tensors), strict=True):
                _require_like(result, target)
                target[...] = result
            return _core.zeros(0)

        is_on_host = _core.is_on_host(outputs[0])
        with on_stream(device, 0 if is_on_host else context.stream):
            try:
                Wrapped(into_targets).run(inputs)
            finally:
                if is_on_host:  # XLA takes its memory back at once.
                    device.synchronize()

    results = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in _shapes(*arrays, function=function)]
    return buffer_callback(lambda *given: caller.run(lambda: callback(*given)), results)(*arrays)


def _require_like(result: _core.Tensor, target: _core.Tensor) -> None:
    if result.shape != target.shape:
        raise wrong_value(
            f"a wrapped function gives the shape {result.shape}, where it gave {target.shape}.",
            "make its results' shapes depend on its arguments' shapes alone.",
        )


def _tangents(
    primals: Sequence[Any], tangents: Sequence[Any], *, function: Wrapped, transposed: Any
) -> tuple[Any, Any]:
    moving = tuple(k for k, x in enumerate(tangents) if not isinstance(x, ad.Zero))
    results = _call.bind(*primals, function=function, transposed=transposed)
    changes = _call.bind(
        *primals,
        *(sample(jax.lax.stop_gradient(x).reshape(-1)) for x in results),
        *(tangents[k] for k in moving),
        function=function.tangent(len(primals), moving),
        transposed=(function.pullback(len(primals), moving), len(primals) + len(results)),
    )
    return results, [
        change if _is_float(result) else ad.Zero(jax.typeof(result).to_tangent_aval())
        for result, change in zip(results, changes, strict=True)
    ]


def _transpose(seeds: Sequence[Any], *arguments: Any, function: Wrapped, transposed: Any) -> Any:
    pullback, count = transposed
    forms = _shapes(
        *(x.aval if ad.is_undefined_primal(x) else x for x in arguments), function=function
    )
    filled = [
        jnp.zeros(form.shape, form.dtype)
        if isinstance(seed, ad.Zero) or not _is_float(form)
        else seed
        for seed, form in zip(seeds, forms, strict=True)
    ]
    changes = _call.bind(*arguments[:count], *filled, function=pullback, transposed=None)
    return [None] * count + [
        change if ad.is_undefined_primal(x) else None
        for x, change in zip(arguments[count:], changes, strict=True)
    ]


def _one_by_one(arrays: Sequence[Any], axes: Sequence[int | None], **settings: Any) -> Any:
    def call(rows: list[Any]) -> Any:
        given = iter(rows)
        chosen = [x if axis is None else next(given) for x, axis in zip(arrays, axes, strict=True)]
        return _call.bind(*chosen, **settings)

    mapped = [jnp.moveaxis(x, k, 0) for x, k in zip(arrays, axes, strict=True) if k is not None]
    results = jax.lax.map(call, mapped)
    return results, [0] * len(results)


_call.def_abstract_eval(_shapes)
_call.def_impl(jax.jit(_run, static_argnames=("function", "transposed")))
mlir.register_lowering(_call, mlir.lower_fun(_run, multiple_results=True))
ad.primitive_jvps[_call] = _tangents
ad.primitive_transposes[_call] = _transpose
batching.primitive_batchers[_call] = _one_by_one


def wrap(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f`, from tensors to a tensor or a tuple of them, as a function of JAX's arrays.

    It reads and writes XLA's own memory, runs on XLA's stream, is differentiable, and works under
    `jax.jit`. `f` must depend on its arguments alone, and cannot write to them: a backward pass
    runs it again.
    """
    require_function(f)
    function = Wrapped(f)

    @functools.wraps(f)
    def wrapped(*arrays: Any) -> Any:
        kinds = jax.Array | np.ndarray | np.generic | float | int
        if not arrays or not all(isinstance(x, kinds) for x in arrays):
            raise refuse_arguments(arrays, "JAX's arrays")
        results = _call.bind(*map(jnp.asarray, arrays), function=function, transposed=None)
        return results[0] if len(results) == 1 else tuple(results)

    return wrapped


_public.publish(__name__)
