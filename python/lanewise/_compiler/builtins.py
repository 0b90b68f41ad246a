"""What Python's, math's, NumPy's and the tensors' functions mean in a kernel."""

from __future__ import annotations

import cmath
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from lanewise import _array_api, _core
from lanewise._compiler.arrays import Array
from lanewise._compiler.control import Range
from lanewise._compiler.expressions import any_of, unrolled
from lanewise._compiler.merging import choose_or_refuse
from lanewise._compiler.printing import print_line
from lanewise._compiler.scalars import (
    FLOATS,
    Complex,
    Var,
    as_complex,
    cast,
    componentwise,
    dtype_of,
    function,
    is_complex,
    negation,
    operation,
    term,
    truth,
)
from lanewise._compiler.source import frozen
from lanewise._compiler.tiles import Tile
from lanewise._core import Op, Recorder
from lanewise._errors import refusal
from lanewise._public import unwrapped

Function = TypeVar("Function", bound=Callable[..., Any])

# Both are by `id`, because not all that can be called can be hashed.
_NATIVES: dict[int, tuple[Any, Callable[..., Any]]] = {}
_PURE = {
    id(each): each
    for each in (
        *(
            abs,
            all,
            any,
            bool,
            complex,
            divmod,
            enumerate,
            float,
            getattr,
            hasattr,
            int,
            isinstance,
        ),
        *(len, list, max, min, pow, range, reversed, round, sorted, str, sum, tuple, type, zip),
        *(each for module in (math, cmath) for each in vars(module).values() if callable(each)),
        *(np.finfo, np.iinfo, _array_api.finfo, _array_api.iinfo),
        *(getattr(_core.Boundary, name) for name in vars(_core.Boundary) if name[0] != "_"),
    )
}
_READING_METHODS = {"bit_length", "conjugate", "count", "get", "index", "items", "keys", "values"}


def in_kernels(implementation: Function) -> Function:
    """Lets kernels call a function of this library, which works on their values directly."""
    define(implementation, implementation)
    return implementation


def define(spelling: Any, implementation: Callable[..., Any]) -> None:
    _NATIVES[id(spelling)] = (spelling, implementation)


def native(callee: Any) -> Callable[..., Any] | None:
    return _NATIVES.get(id(unwrapped(callee)), (None, None))[1]


def is_pure(callee: Any) -> bool:
    """Whether calling it once, at compile time, is the same as calling it in every lane."""
    owner = getattr(callee, "__self__", None)
    if isinstance(owner, str | int | complex | tuple | dict):
        return isinstance(owner, str) or callee.__name__ in _READING_METHODS
    return id(unwrapped(callee)) in _PURE or isinstance(callee, np.ufunc)


def call_on_host(callee: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
    if callee is reversed and isinstance(arguments[0], range):
        return arguments[0][::-1]
    if callee in (enumerate, list, reversed, sorted, tuple, zip):
        arguments = tuple(each if isinstance(each, int) else unrolled(each) for each in arguments)
    result = callee(*arguments, **named)
    return frozen(tuple(result) if isinstance(result, Iterator) else result)


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    def one(test: Any, a: Any, b: Any) -> Any:
        test = truth(test)
        return choose_or_refuse(test, a, b) if isinstance(test, Var) else a if test else b

    if isinstance(condition, Var | int | float) and Tile not in (type(if_true), type(if_false)):
        return one(condition, if_true, if_false)
    return componentwise(one, condition, if_true, if_false)


def clip(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else function("maximum", x, min)
    return x if max is None else function("minimum", x, max)


def _to_int(x: Any, rounding: str | None = None) -> Any:
    if isinstance(x, Var) and x.value.is_from_integers:
        x = cast(x, _core.float64)  # So that `math.ceil(n / k)` is exact.
    if dtype_of(x) in FLOATS:
        whole = _core.int64 if dtype_of(x) is _core.float64 and isinstance(x, Var) else _core.int32
        return cast(function(rounding, x) if rounding else x, whole)
    return cast(x, dtype_of(x) if dtype_of(x).itemsize >= 4 else _core.int32)


def _to_float(x: Any) -> Any:
    return Var(Recorder.to_float(term(x)))


def _as_real(x: Any) -> Any:
    return x if dtype_of(x) in FLOATS else x / 1


def extreme(name: str, *values: Any) -> Any:
    items = unrolled(values[0]) if len(values) == 1 else values
    return functools.reduce(functools.partial(function, name), items)


def _range(*ends: Any) -> Range:
    return Range(0, *ends) if len(ends) == 1 else Range(*ends)


def _reversed(items: Any) -> Any:
    if not isinstance(items, Range):
        return unrolled(items)[::-1]
    if type(items.step) is not int or items.step != 1:
        raise refusal("a range with a step is reversed.", "write it with a negative step.")
    signed = _core.result_type(dtype_of(items.start, items.stop), _core.int32)
    return Range(cast(items.stop, signed) - 1, cast(items.start, signed) - 1, -1)


def _log(x: Any, base: Any = None) -> Any:
    if base is None:
        return function("log", x)
    return function("log", x) / (function("log", base) if isinstance(base, Var) else math.log(base))


def _make_complex(real: Any, imag: Any = 0.0) -> Any:
    if is_complex(real) or is_complex(imag):
        return real + 1j * imag
    return Complex((as_complex(real).real, as_complex(imag).real))


def _angle(z: Any) -> Any:
    return function("atan2", *reversed(as_complex(z).parts))


def _of_complex(name: str, z: Any) -> Any:
    return function(name, as_complex(z))


def _define_complex() -> None:
    for name in _core.elementwise_names():
        if hasattr(cmath, name):
            define(getattr(cmath, name), functools.partial(_of_complex, name))
    for module in (_core, np):
        define(module.real, lambda z: z.real)
        define(module.imag, lambda z: z.imag)
        define(module.conj, lambda z: z.conjugate())
        define(module.angle, _angle)
    define(complex, _make_complex)
    define(_core.make_complex, _make_complex)
    define(cmath.phase, _angle)
    define(cmath.rect, lambda r, phi: r * Complex((function("cos", phi), function("sin", phi))))


def _define_all() -> None:
    for name in _core.elementwise_names():
        for module in (_core, np, math):
            # math's remainder is IEEE's, and NumPy's reciprocal keeps integers.
            differs = (module, name) in ((math, "remainder"), (np, "reciprocal"))
            if hasattr(module, name) and not differs:
                define(getattr(module, name), functools.partial(function, name))
    for dtype in vars(_core).values():
        if isinstance(dtype, _core.DType) and hasattr(np, dtype.name):
            define(getattr(np, dtype.name), functools.partial(cast, dtype=dtype))
    meanings: dict[Any, Callable[..., Any]] = {
        abs: lambda x: abs(x),
        all: lambda items: negation(any_of(map(negation, unrolled(items)))),
        any: lambda items: any_of(unrolled(items)),
        bool: truth,
        divmod: lambda a, b: (a // b, a % b),
        enumerate: lambda items, start=0: tuple(enumerate(unrolled(items), start)),
        float: _to_float,
        int: lambda x: _to_int(x),
        len: lambda items: items.shape[0] if isinstance(items, Array) else len(items),
        list: unrolled,
        max: functools.partial(extreme, "maximum"),
        min: functools.partial(extreme, "minimum"),
        pow: lambda base, exp: base**exp,
        print: print_line,
        range: _range,
        reversed: _reversed,
        round: lambda x: _to_int(x, "round"),
        sum: lambda items, start=0: sum(unrolled(items), start),
        tuple: unrolled,
        zip: lambda *rows, strict=False: tuple(zip(*map(unrolled, rows), strict=strict)),
        math.ceil: lambda x: _to_int(x, "ceil"),
        math.degrees: lambda x: x * (180 / math.pi),
        math.fabs: lambda x: abs(_as_real(x)),
        math.floor: lambda x: _to_int(x, "floor"),
        math.fmod: lambda x, y: operation(Op.fmod, x, y),
        math.log: _log,
        math.pow: lambda x, y: _as_real(x) ** y if isinstance(x, Var) else x ** _as_real(y),
        math.radians: lambda x: x * (math.pi / 180),
        math.trunc: lambda x: _to_int(x),
        np.clip: clip,
        np.where: select,
        _core.astype: cast,
        _core.clip: clip,
        _core.where: select,
    }
    for spelling, implementation in meanings.items():
        define(spelling, implementation)
    for module, name, op in ((math, "exp2", Op.exp2), (np, "exp2", Op.exp2), (math, "fma", Op.fma)):
        if hasattr(module, name):
            define(getattr(module, name), functools.partial(operation, op))


_define_all()
_define_complex()
