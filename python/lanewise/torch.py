"""Functions of Lanewise's tensors as operations of PyTorch. Importing this imports PyTorch."""

import functools
import uuid
import weakref
from collections.abc import Callable, Sequence
from typing import Any, cast

import torch

from lanewise import _core, _public
from lanewise._errors import wrong_value
from lanewise._wrapped import Form, Wrapped, on_stream, refuse_arguments, require_function, sample

__all__ = ["wrap"]

# A compiled graph has a function's name. No other process has the same, so none takes that graph
# from PyTorch's disk cache.
_functions: weakref.WeakValueDictionary[str, Wrapped] = weakref.WeakValueDictionary()
_callers: dict[str, _core.Caller] = {}  # Of the backward passes in such graphs.
_compiled: set[Wrapped] = set()  # They stay.


def _named(function: Wrapped) -> str:
    _functions[name := uuid.uuid4().hex] = function
    return name


def _device_of(x: torch.Tensor) -> _core.Device:
    if x.device.type != "cuda":
        return _core.Device(x.device.type)
    return _core.Device(f"{'hip' if torch.version.hip else 'cuda'}:{x.device.index}")


def _is_inexact(x: torch.Tensor) -> bool:
    return bool(x.is_floating_point() or x.is_complex())


def _run(function: Wrapped, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    first = tensors[0]
    stream = torch.cuda.current_stream(first.device).cuda_stream if first.is_cuda else 0
    with on_stream(_device_of(first), stream):
        results = function.run([x.detach().resolve_neg().resolve_conj() for x in tensors])
        return [torch.from_dlpack(x) for x in results]


def _cotangents(
    call: Callable[[Wrapped, list[torch.Tensor]], Sequence[torch.Tensor]],
    context: Any,
    wanted: Sequence[bool],
    seeds: Sequence[torch.Tensor | None],
) -> list[torch.Tensor | None]:
    saved = context.saved_tensors
    moving = tuple(k for k, is_wanted in enumerate(wanted) if is_wanted)
    # PyTorch's complex cotangents are the conjugates of ours.
    filled = [
        saved[0].new_zeros(shape, dtype=dtype) if seed is None else seed.conj_physical()
        for seed, (shape, dtype) in zip(seeds, context.forms, strict=True)
    ]
    pullback = context.function.pullback(len(wanted), moving)
    found = iter(context.caller.run(lambda: call(pullback, [*saved, *filled])))
    return [next(found).conj_physical() if is_wanted else None for is_wanted in wanted]


def _remember(
    context: Any, function: Wrapped, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]
) -> list[torch.Tensor]:
    context.function, context.forms = function, [(x.shape, x.dtype) for x in outputs]
    context.caller = _core.Caller()  # A GPU's backward pass runs on a thread of PyTorch's.
    saved = [*inputs, *(sample(x.detach().reshape(-1)).clone() for x in outputs)]
    context.save_for_backward(*saved)
    return saved


class _Call(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Outside torch.compile. Unlike an operator, it can have a forward mode."""

    @staticmethod
    def forward(function: Wrapped, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(_run(function, tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.save_for_forward(*_remember(ctx, inputs[0], inputs[1:], output))
        ctx.mark_non_differentiable(*(x for x in output if not _is_inexact(x)))

    @staticmethod
    def backward(ctx: Any, *seeds: torch.Tensor | None) -> Any:
        return None, *_cotangents(_call_eagerly, ctx, ctx.needs_input_grad[1:], seeds)

    @staticmethod
    def jvp(ctx: Any, *given: torch.Tensor | None) -> Any:
        saved, tangents = ctx.saved_tensors, given[1:]
        moving = tuple(k for k in range(len(tangents)) if _is_inexact(saved[k]))
        changes = _call_eagerly(
            ctx.function.tangent(len(tangents), moving), [*saved, *(tangents[k] for k in moving)]
        )
        return tuple(x if _is_inexact(x) else None for x in changes)

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], function: Wrapped, *tensors: Any) -> Any:
        if info.batch_size == 0:
            raise wrong_value("a wrapped function is mapped over no elements.", "skip the call.")
        pairs = list(zip(tensors, axes[1:], strict=True))
        rows = [
            _call_eagerly(function, [x if axis is None else x.select(axis, k) for x, axis in pairs])
            for k in range(info.batch_size)
        ]
        return tuple(map(torch.stack, zip(*rows, strict=True))), 0


def _call_eagerly(function: Wrapped, tensors: list[torch.Tensor]) -> Sequence[torch.Tensor]:
    return list(_Call.apply(function, *tensors))


@torch.library.custom_op("lanewise::call", mutates_args=())
def _operator(name: str, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    caller = _callers.get(name) or _core.Caller()
    return cast(list[torch.Tensor], caller.run(lambda: _run(_functions[name], tensors)))


@_operator.register_fake
def _shapes(name: str, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    _compiled.add(_functions[name])
    forms = [
        Form(tuple(map(int, x.shape)), _core.as_dtype(str(x.dtype).removeprefix("torch."), "wrap"))
        for x in tensors
    ]
    return [
        tensors[0].new_empty(shape, dtype=getattr(torch, str(dtype)))
        for shape, dtype in _functions[name].result_forms(forms, _device_of(tensors[0]))
    ]


def _set_up(ctx: Any, inputs: tuple[str, list[torch.Tensor]], output: list[torch.Tensor]) -> None:
    _remember(ctx, _functions[inputs[0]], inputs[1], output)


def _backward(ctx: Any, seeds: list[torch.Tensor | None]) -> Any:
    def call(function: Wrapped, tensors: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        _callers[name := _named(function)] = ctx.caller
        return list(_operator(name, tensors))

    return None, _cotangents(call, ctx, ctx.needs_input_grad[1], seeds)


_operator.register_autograd(_backward, setup_context=_set_up)


def wrap(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f`, from tensors to a tensor or a tuple of them, as a function of PyTorch's tensors.

    It copies nothing, runs on PyTorch's current stream, is differentiable, and works under
    `torch.compile`. `f` must depend on its arguments alone, and cannot write to them: a backward
    pass runs it again.
    """
    require_function(f)
    function = Wrapped(f)
    name = _named(function)

    @functools.wraps(f)
    def wrapped(*tensors: torch.Tensor) -> Any:
        if not tensors or not all(isinstance(x, torch.Tensor) for x in tensors):
            raise refuse_arguments(tensors, "PyTorch's tensors")
        if torch.compiler.is_compiling():
            results = _operator(name, list(tensors))
        else:
            results = _call_eagerly(function, list(tensors))
        return results[0] if len(results) == 1 else tuple(results)

    return wrapped


_public.publish(__name__)
