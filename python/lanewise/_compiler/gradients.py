"""`grad`, `value_and_grad` and `stop_gradient` inside a kernel."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from lanewise._compiler.merging import map_scalars, scalars_of, with_values
from lanewise._compiler.position import here
from lanewise._compiler.scalars import (
    Complex,
    KernelValue,
    Record,
    Var,
    as_declared,
    describe,
    dtype_of,
    is_number,
    is_scalar,
)
from lanewise._core import Differentiation
from lanewise._errors import refusal, wrong_type, wrong_value

Call = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]
_ATTRIBUTE = "_in_kernels"


@dataclasses.dataclass(eq=False)
class Gradient(KernelValue):
    """What `grad` or `value_and_grad` gives, as a kernel calls it."""

    function: Any
    argnums: int | Sequence[int]
    has_aux: bool
    with_value: bool

    def _description(self) -> str:
        return "a gradient function"

    def record(self, call: Call, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """`call` records a call of any function."""
        positions = positions_in(self.argnums, len(arguments), "grad")
        chosen = tuple(map_scalars(_firm, _require_data(arguments[k], "grad")) for k in positions)
        run = Differentiation([scalar.value for scalar in scalars_of(chosen)])
        own = dict(zip(positions, with_values(chosen, run.inputs), strict=True))
        result = call(self.function, tuple(own.get(k, x) for k, x in enumerate(arguments)), named)
        is_pair = isinstance(result, tuple) and len(result) == 2
        value = result[0] if self.has_aux and is_pair else result
        if not is_scalar(value) or (self.has_aux and not is_pair):
            raise refusal(
                f"a gradient is taken of a function that gives {describe(result)}.",
                "return one float, or with has_aux=True a pair of one and anything else.",
            )
        slopes = _conjugates(with_values(chosen, run.finish(_firm(value).value, here())))
        found = slopes if isinstance(self.argnums, Sequence) else slopes[0]
        if self.with_value:
            return result, found
        return (found, result[1]) if self.has_aux else found


def positions_in(argnums: Any, count: int, action: str) -> list[int]:
    """Those among `count` arguments that `argnums` names."""
    try:
        given = list(map(operator.index, argnums if isinstance(argnums, Sequence) else [argnums]))
    except TypeError:
        raise wrong_type(
            f"{action} is given the positions {argnums!r}.", "give an int, or a tuple of them."
        ) from None
    positions = [k % count for k in given if -count <= k < count]
    if len(set(positions)) != len(given):
        raise wrong_value(
            f"{action} is given the positions {argnums!r}, and {count} positional arguments.",
            "name each position once, and pass those arguments by position.",
        )
    return positions


def stand_in(on_host: Any, in_kernels: Any) -> None:
    """Gives what a kernel calls in place of a function of tensors."""
    # By its id, since a cycle would keep the tensors that it captures alive.
    setattr(on_host, _ATTRIBUTE, (id(on_host), in_kernels))


def called_for(function: Any) -> Any:
    """The function's stand-in, or else itself."""
    # `functools.wraps` hands attributes on to a wrapper, which keeps their owner alive.
    owner, other = getattr(function, "__dict__", {}).get(_ATTRIBUTE, (None, None))
    return called_for(other) if owner == id(function) else function


def checkpoint(fun: Any, **_options: Any) -> Any:
    """A kernel's derivative chooses for itself what to keep."""
    return fun


def for_tensors_only(*_arguments: Any, **_named: Any) -> NoReturn:
    raise refusal(
        "jvp, vjp and custom_vjp are for functions of tensors, and a kernel cannot call them.",
        "in a kernel, use grad. For a slope of your own, return "
        "stop_gradient(value) + stop_gradient(slope) * (x - stop_gradient(x)).",
    )


def grad(fun: Any, argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Gradient:
    return Gradient(fun, argnums, has_aux, with_value=False)


def value_and_grad(fun: Any, argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Gradient:
    return Gradient(fun, argnums, has_aux, with_value=True)


def stop_gradient(x: Any) -> Any:
    def stop(scalar: Any) -> Any:
        return Var(Differentiation.stop(scalar.value)) if isinstance(scalar, Var) else scalar

    return map_scalars(stop, _require_data(x, "stop_gradient"))


def _require_data(value: Any, action: str) -> Any:
    if isinstance(value, Record | tuple):
        for part in value.parts if isinstance(value, Record) else value:
            _require_data(part, action)
    elif not is_number(value):
        raise refusal(
            f"{action} is given {describe(value)}.",
            "in a kernel, give it numbers, vectors, matrices, structs or tuples of them.",
        )
    return value


def _conjugates(slopes: Any) -> Any:
    """As in JAX, the gradient by a complex number is the conjugate of the slopes by its parts."""
    if isinstance(slopes, tuple):
        return tuple(map(_conjugates, slopes))
    return slopes.conjugate() if isinstance(slopes, Complex) else slopes


def _firm(scalar: Any) -> Var:
    return as_declared(scalar, dtype_of(scalar))
