"""Derivatives of functions that use tensors, kernels and stencils, with JAX's signatures."""

from __future__ import annotations

import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from lanewise import _core
from lanewise._compiler import builtins, gradients
from lanewise._core import Buffer, Tensor
from lanewise._creation import asarray
from lanewise._errors import wrong_type, wrong_value
from lanewise._trees import Outline, as_array, mapped

Function = Callable[..., Any]


class _Flat:
    """A function of a tuple of trees, as one from a list of tensors to another."""

    def __init__(self, function: Function, arguments: Sequence[Any], has_aux: bool = False) -> None:
        self.function, self.has_aux = function, has_aux
        self.tensors: list[Tensor] = []
        self.inputs = Outline(tuple(arguments), self.tensors)
        self.outputs = Outline(None, [])
        self.aux: Any = None

    def __call__(self, tensors: list[Tensor]) -> list[Tensor]:
        result = self.function(*self.inputs.filled(tensors))
        if self.has_aux:
            if not isinstance(result, tuple | list) or len(result) != 2:
                raise wrong_type(
                    f"has_aux is set, but the function gives a {type(result).__name__}.",
                    "return a pair: the result, and anything else.",
                )
            result, self.aux = result
        outputs: list[Tensor] = []
        self.outputs = Outline(mapped(as_array, result), outputs)
        return outputs


class _Taking:
    """A derivative that is being taken. It owns the custom rules that only its tape refers to.

    The collector cannot see into a tape, so a rule there that refers back to the pullback's owner
    would keep all of them for good.
    """

    running: ClassVar[list[_Taking]] = []

    def __init__(self, rules: Sequence[Function] = ()) -> None:
        self.thread, self.rules = threading.get_ident(), list(rules)

    def __enter__(self) -> None:
        self.running.append(self)

    def __exit__(self, *_: object) -> None:
        self.running.remove(self)

    @classmethod
    def for_tape(cls, *rules: Function) -> Sequence[Function]:
        """Weak references, unless another derivative's tape may take them too."""
        running = tuple(cls.running)
        if len(running) != 1 or running[0].thread != threading.get_ident():
            return rules
        running[0].rules += rules
        return [weakref.proxy(rule) for rule in rules]


def _require_function(fun: Any, action: str) -> None:
    if not callable(fun):
        raise wrong_type(
            f"{action} is given a {type(fun).__name__}.",
            f"pass the function itself, as in lw.{action}(f).",
        )


def _changes(given: list[Any], models: Sequence[Any]) -> list[Tensor]:
    """Host numbers and arrays take their model's type and device. None gives zeros."""
    return [
        _core.zeros(shape, dtype=dtype, device=device)
        if change is None
        else change
        if isinstance(change, Tensor)
        else asarray(change, dtype=dtype, device=device)
        for change, (shape, dtype, device) in zip(given, models, strict=True)
    ]


def _forms(tensors: list[Tensor]) -> list[Any]:
    return [(x.shape, x.dtype, x.device) for x in tensors]


def of_some(fun: Function, args: Sequence[Any], positions: Sequence[int]) -> Function:
    """`fun` with the other arguments fixed."""
    others = [None if k in positions else given for k, given in enumerate(args)]

    def partial(*chosen: Any) -> Any:
        by_position = dict(zip(positions, chosen, strict=True))
        return fun(*(by_position.get(k, given) for k, given in enumerate(others)))

    return partial


def value_and_grad(
    fun: Function,
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    *,
    allow_int: bool = False,
) -> Function:
    """A function that gives the value of `fun`, which is one float, and its gradient.

    The gradient is by the argument at `argnums`, and has its structure; several give a tuple. With
    `has_aux`, `fun` gives a pair, whose second part is only passed on. With `allow_int`, tensors of
    integers get zeros.
    """
    _require_function(fun, "value_and_grad")

    @functools.wraps(fun)
    def both(*args: Any, **named: Any) -> Any:
        positions = gradients.positions_in(argnums, len(args), "grad")
        partial = of_some(functools.partial(fun, **named), args, positions)
        flat = _Flat(partial, mapped(as_array, [args[k] for k in positions]), has_aux)
        if not allow_int:
            _core.require_floats(flat.tensors, "grad")
        with _Taking():
            run = _core.Linearized(flat, flat.tensors)
            value = flat.outputs.filled(run.take_outputs())
            if not isinstance(value, Tensor):
                raise wrong_type(
                    f"grad needs a function that gives one float, but this gives a "
                    f"{type(value).__name__}.",
                    "return a tensor without axes, or set has_aux=True for a pair.",
                )
            slopes = flat.inputs.filled(run.slopes())
        return (
            (value, flat.aux) if has_aux else value,
            slopes if isinstance(argnums, Sequence) else slopes[0],
        )

    gradients.stand_in(both, gradients.value_and_grad(fun, argnums, has_aux))
    return both


def grad(
    fun: Function,
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    *,
    allow_int: bool = False,
) -> Function:
    """Like `value_and_grad`, without the value. With `has_aux` it gives (gradient, aux)."""
    _require_function(fun, "grad")
    both = value_and_grad(fun, argnums, has_aux, allow_int=allow_int)

    @functools.wraps(fun)
    def slope(*args: Any, **named: Any) -> Any:
        value, slopes = both(*args, **named)
        return (slopes, value[1]) if has_aux else slopes

    gradients.stand_in(slope, gradients.grad(fun, argnums, has_aux))
    return slope


def vjp(fun: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """The result of `fun(*primals)`, its pullback, and with `has_aux` the rest of the result.

    The pullback takes a cotangent like the result, and gives a tuple with one for each primal. It
    may be called many times.
    """
    _require_function(fun, "vjp")
    flat = _Flat(fun, mapped(as_array, primals), has_aux)
    taking = _Taking()
    with taking:
        run = _core.Linearized(flat, flat.tensors)
    tensors = run.take_outputs()
    inputs, outputs, forms = flat.inputs, flat.outputs, _forms(tensors)

    def pullback(cotangent: Any) -> Any:
        seeds = _changes(outputs.matching(cotangent, "the cotangents"), forms)
        with _Taking(taking.rules):
            return inputs.filled(run.pull(seeds))

    result = outputs.filled(tensors)
    return (result, pullback, flat.aux) if has_aux else (result, pullback)


def jvp(
    fun: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """The result of `fun(*primals)`, and its derivative in the direction of `tangents`."""
    _require_function(fun, "jvp")
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise wrong_type(
            "jvp takes its primals and its tangents as two tuples.", "write lw.jvp(f, (x,), (v,))."
        )
    flat = _Flat(fun, mapped(as_array, primals), has_aux)
    directions = _changes(flat.inputs.matching(tangents, "the tangents"), _forms(flat.tensors))
    found = _core.push_forward(flat, flat.tensors, directions)
    both = tuple(flat.outputs.filled(part) for part in found)
    return (*both, flat.aux) if has_aux else both


def stop_gradient(x: Any) -> Any:
    """The same values, without a derivative."""

    def stop(leaf: Any) -> Any:
        if isinstance(leaf, Buffer):
            return _core.buffer_like(leaf, _core.stop_gradient(_core.scalars_in(leaf)))
        return _core.stop_gradient(leaf) if isinstance(leaf, Tensor) else leaf

    return mapped(stop, x)


def checkpoint(
    fun: Function, *, prevent_cse: bool = True, static_argnums: int | Sequence[int] = ()
) -> Function:
    """The same function, whose work a backward pass does again in place of keeping its values.

    JAX's two options are taken, but change nothing: any argument may be a host value.
    """
    _require_function(fun, "checkpoint")

    @functools.wraps(fun)
    def forgetful(*args: Any, **named: Any) -> Any:
        return _core.call_in_checkpoint(functools.partial(fun, *args, **named))

    gradients.stand_in(forgetful, fun)
    return forgetful


class custom_vjp:
    """A function with a derivative of your own, which `defvjp` gives."""

    def __init__(self, fun: Function, nondiff_argnums: Sequence[int] = ()) -> None:
        _require_function(fun, "custom_vjp")
        functools.update_wrapper(self, fun)
        self._fun, self._nondiff_argnums = fun, nondiff_argnums
        self._rules: tuple[Function, Function] | None = None
        gradients.stand_in(self, custom_vjp)

    def defvjp(self, fwd: Function, bwd: Function) -> None:
        """`fwd` takes the function's arguments, and gives (result, residuals).

        `bwd` takes the arguments at `nondiff_argnums`, the residuals and the result's cotangent. It
        gives a tuple with a cotangent, or None, for each other argument.
        """
        for rule in (fwd, bwd):
            _require_function(rule, "defvjp")
        self._rules = fwd, bwd

    def __call__(self, *args: Any, **named: Any) -> Any:
        """Calls the function. Its derivative comes from the rules."""
        if self._rules is None:
            raise wrong_value(
                "a function under custom_vjp has no rules.", "call its defvjp(fwd, bwd) first."
            )
        fwd, bwd = self._rules
        if inspect.isfunction(self._fun):
            bound = inspect.signature(self._fun).bind(*args, **named)
            bound.apply_defaults()
            args, named = bound.args, bound.kwargs
        fixed = sorted(gradients.positions_in(self._nondiff_argnums, len(args), "custom_vjp"))
        moving = [k for k in range(len(args)) if k not in fixed]
        settings = [args[k] for k in fixed]
        tensors: list[Tensor] = []
        inputs = Outline(tuple(args[k] for k in moving), tensors)
        function, with_residuals = (
            of_some(functools.partial(f, **named), args, moving) for f in (self._fun, fwd)
        )
        outlines: dict[str, Outline] = {}

        def outlined(name: str, tree: Any) -> list[Tensor]:
            leaves: list[Tensor] = []
            outlines[name] = Outline(tree, leaves)
            return leaves

        def plain(leaves: list[Tensor]) -> list[Tensor]:
            return outlined("result", function(*inputs.filled(leaves)))

        def forward(leaves: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
            both = with_residuals(*inputs.filled(leaves))
            if not isinstance(both, tuple | list) or len(both) != 2:
                raise wrong_type(
                    f"a forward rule gives a {type(both).__name__}.",
                    "return the pair (result, residuals).",
                )
            return outlined("result", both[0]), outlined("residuals", (*settings, both[1]))

        def backward(residuals: list[Tensor], seeds: list[Tensor]) -> list[Tensor | None]:
            changes = bwd(
                *outlines["residuals"].filled(residuals), outlines["result"].filled(seeds)
            )
            found = inputs.matching(changes, "a backward rule's cotangents")
            return [None if change is None else asarray(change) for change in found]

        held = _Taking.for_tape(plain, forward, backward)
        results = _core.call_with_rule(held[0], held[1], held[2], tensors)
        return outlines["result"].filled(results)


def check_gradient(f: Function, *args: Any) -> None:
    """Compares reverse mode, forward mode and finite differences, and raises if they differ.

    It tries a random direction for each tensor or array of floats among `args`, and for each float.
    `f` may give any tensors. float64 gives the sharpest check.
    """
    _require_function(f, "check_gradient")

    def array_if_float(leaf: Any) -> Any:
        if isinstance(leaf, Buffer):
            raise wrong_type(
                "check_gradient cannot move a Buffer of structs.",
                "make the structs from tensors inside the function, or let it capture the Buffer.",
            )
        is_movable = isinstance(leaf, float | complex) or hasattr(leaf, "dtype")
        return as_array(leaf) if is_movable and not isinstance(leaf, type) else leaf

    flat = _Flat(f, mapped(array_if_float, args))
    with _Taking():
        _core.check_derivatives(flat, flat.tensors)


builtins.define(grad, gradients.grad)
builtins.define(value_and_grad, gradients.value_and_grad)
builtins.define(stop_gradient, gradients.stop_gradient)
builtins.define(checkpoint, gradients.checkpoint)
for _spelling in (jvp, vjp, custom_vjp):
    builtins.define(_spelling, gradients.for_tensors_only)
