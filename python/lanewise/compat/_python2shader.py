"""`python2shader`: pyshader's compute shaders, as kernels."""

from __future__ import annotations

import ast
import inspect
import math
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

from lanewise import _language
from lanewise._compiler import position
from lanewise._compiler.calls import Compiler
from lanewise._compiler.records import Grid, as_grid, construct
from lanewise._compiler.scalars import FLOATS, cast, componentwise, dtype_of, operation
from lanewise._compiler.source import outer_values
from lanewise._core import Bounds, Kernel, Op, Role
from lanewise._errors import wrong_type
from lanewise._kernel import Definition, Parameters, caller_scope
from lanewise._types import ArrayType, GridType, element_type, evaluate_annotation
from lanewise.compat import stdlib
from lanewise.compat._shader_types import BY_NAME, ArrayOf

_MATH = {name: getattr(stdlib, name) for name in stdlib.__all__}
_NAMES = BY_NAME | _MATH | {"math": math, "stdlib": stdlib}

# In x, y, z. Each workgroup has one lane.
_INPUTS: dict[str, Callable[[], tuple[Any, ...]]] = {
    "GlobalInvocationId": lambda: _language.index(3)[::-1],
    "WorkgroupId": lambda: _language.index(3)[::-1],
    "NumWorkgroups": lambda: _language.lane_count(3)[::-1],
    "LocalInvocationId": lambda: (0, 0, 0),
    "LocalInvocationIndex": lambda: (0, 0, 0),
    "WorkgroupSize": lambda: (1, 1, 1),
}


class _ShaderCompiler(Compiler):
    """Where pyshader's language is not Python's."""

    def outer_name(self, name: str) -> Any:
        is_own = name in _NAMES and name not in self.frame.source.values
        return _NAMES[name] if is_own else super().outer_name(name)

    def attribute(self, owner: Any, name: str) -> Any:
        return _MATH[name] if owner is math and name in _MATH else super().attribute(owner, name)

    def call(self, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if isinstance(function, ArrayOf):
            sized = ArrayOf(function.element, function.length or len(arguments))
            return construct(sized.as_element(), arguments, named)
        # math's functions keep a float's type, and take vectors.
        if getattr(function, "__self__", None) is math and function.__name__ in _MATH:
            function = _MATH[function.__name__]
        return super().call(function, arguments, named)

    def evaluate_List(self, node: ast.List) -> Any:
        return as_grid(self.evaluate_all(node.elts))

    def binary(self, op: ast.AST, left: Any, right: Any) -> Any:
        ranks = [len(x.shape) if isinstance(x, Grid) else 0 for x in (left, right)]
        if isinstance(op, ast.Mult | ast.MatMult) and min(ranks) >= 1 and max(ranks) == 2:
            return right @ left  # Matrices are held transposed.
        if isinstance(op, ast.FloorDiv):
            return componentwise(_truncated_quotient, left, right)
        return super().binary(op, left, right)


def _truncated_quotient(a: Any, b: Any) -> Any:
    if dtype_of(a, b) in FLOATS:
        return a // b
    if isinstance(a, int) and isinstance(b, int) and b != 0:
        return a // b if (a < 0) == (b < 0) else -(-a // b)
    return operation(Op.div, a, b)


class _Shader(Definition):
    """Each buffer and uniform is an array parameter of rank 1."""

    def __init__(self, function: FunctionType, resources: Mapping[str, tuple[Any, ...]]) -> None:
        self.resources = resources
        parameters: Parameters = {
            name: ArrayType(
                Role.inout if kind == "buffer" else Role.in_,
                held.element if isinstance(held, ArrayOf) else held,
                1,
            )
            for name, (kind, _, held) in resources.items()
            if kind != "input"
        }
        super().__init__(function, parameters, function.__name__, (), Bounds.quiet)

    def trace(self, values: Mapping[str, Any]) -> None:
        subject, code = f'shader "{self.name}"', self.function.__code__
        arguments = []
        with position.tracking(subject, position.Position(code.co_filename, code.co_firstlineno)):
            _language.index(3)  # So that `n` has three axes, whether or not the shader asks.
            for name, (kind, slot, held) in self.resources.items():
                if kind != "input":
                    arguments.append(values[name] if isinstance(held, ArrayOf) else values[name][0])
                elif isinstance(held, GridType):
                    arguments.append(construct(held, _INPUTS[slot]()[: held.shape[0]], {}))
                else:
                    arguments.append(cast(_INPUTS[slot]()[0], held))
        _ShaderCompiler(self.sources).trace(subject, self.function, arguments, is_kernel=True)


def _resource(given: inspect.Parameter, scope: Mapping[str, Any], subject: str) -> tuple[Any, ...]:
    has_annotation = given.default is given.empty
    resource = evaluate_annotation(
        given.annotation if has_annotation else given.default, scope, subject
    )
    if not isinstance(resource, tuple) or len(resource) != 3 or not isinstance(resource[0], str):
        raise wrong_type(
            f"{subject} is not described by a tuple of three.",
            'annotate it as in out: ("buffer", 0, Array(i32)).',
        )
    kind, slot, held = resource[0].lower(), resource[1], resource[2]
    if isinstance(slot, tuple) and len(slot) == 2 and slot[0] == 0:
        slot = slot[1]
    is_binding = kind in ("buffer", "uniform") and type(slot) is int and 0 <= slot < 2**31
    if not is_binding and not (kind == "input" and isinstance(slot, str) and slot in _INPUTS):
        raise wrong_type(
            f"{subject} is the resource {resource[:2]}, which is not supported.",
            f'use a "buffer" or "uniform" in group 0, or an "input" of {", ".join(_INPUTS)}.',
        )
    held = evaluate_annotation(held, _NAMES, subject)
    return (
        kind,
        slot,
        held if is_binding and isinstance(held, ArrayOf) else element_type(held, subject),
    )


def python2shader(func: Callable[..., None]) -> Kernel:
    """Compiles a compute shader in pyshader's style, for `compute_with_buffers` on any device.

    Accesses out of range are quiet, and a binding that a call leaves out is an empty array.
    """
    if not isinstance(func, FunctionType):
        raise wrong_type(f"python2shader is given {func!r}.", "give it a Python function.")
    scope = _NAMES | caller_scope() | outer_values(func)
    resources = {
        name: _resource(given, scope, f'shader "{func.__name__}": "{name}"')
        for name, given in inspect.signature(func, follow_wrapped=False).parameters.items()
    }
    bindings = [slot for kind, slot, _ in resources.values() if kind != "input"]
    if len(set(bindings)) != len(bindings):
        raise wrong_type(
            f'shader "{func.__name__}" has the bindings {bindings}.', "give each parameter its own."
        )
    return _Shader(func, resources).to_kernel(bindings)
