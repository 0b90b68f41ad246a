"""`@lw.struct`."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from lanewise._bundles import Bundle, is_parameter_only, parameter_type
from lanewise._compiler.records import Fields
from lanewise._compiler.scalars import FLOATS
from lanewise._core import Role
from lanewise._errors import wrong_type
from lanewise._kernel import caller_scope
from lanewise._types import (
    ArrayType,
    NearType,
    StructType,
    evaluate_annotation,
    fields_of,
    host_value,
)


class ArrayStruct(Bundle):
    _kinds: ClassVar[dict[str, Any]]

    @classmethod
    def _members(cls) -> Mapping[str, Any]:
        return cls._kinds

    @classmethod
    def _in_kernel(cls, parts: Mapping[str, Any]) -> Any:
        return Fields(cls.__name__, vars(cls), parts)

    def __init__(self, /, *values: Any, **named: Any) -> None:
        kind, given = type(self), dict(zip(self._kinds, values, strict=False))
        if len(values) > len(self._kinds) or any(k in given or k not in self._kinds for k in named):
            raise wrong_type(
                f"struct {kind.__name__} is given {len(values)} values and {list(named)}.",
                f"give each of {', '.join(self._kinds)} at most once.",
            )
        vars(self).update({name: vars(kind).get(name) for name in self._kinds} | given | named)

    def _float_fields(self) -> dict[str, Any]:
        """What can have a derivative. The host's numbers get their field's type."""
        found = {}
        for name, kind in self._kinds.items():
            value = getattr(self, name)
            if kind is float:
                found[name] = float(value) if isinstance(value, int) else value
            elif isinstance(value, ArrayStruct):
                found[name] = value
            elif isinstance(kind, ArrayType) and any(
                t in FLOATS for t, _ in fields_of(kind.element)
            ):
                is_hosts = kind.role is Role.single and isinstance(
                    value, int | float | tuple | list | np.void
                )
                if not is_hosts:
                    found[name] = value
                elif not isinstance(kind.element, StructType):
                    found[name] = host_value(kind.element, value)
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._kinds and not hasattr(type(self), name):
            raise wrong_type(
                f"struct {type(self).__name__} has no field {name}.",
                f"use one of {', '.join(self._kinds)}.",
            )
        super().__setattr__(name, value)


def _array_struct(cls: type, fields: Mapping[str, Any]) -> type:
    kinds = {}
    for name, annotation in fields.items():
        subject = f"field {name} of struct {cls.__name__}"
        if isinstance(annotation, NearType):
            raise wrong_type(
                f"{subject} is a Near.", "give the grid's cells a struct type instead."
            )
        kinds[name] = parameter_type(annotation, subject)
    own = {k: v for k, v in vars(cls).items() if k not in ("__dict__", "__weakref__")}
    made = type(cls.__name__, (ArrayStruct,), own | {"_kinds": kinds})
    # The defaults may be arrays, which `dataclass` would refuse.
    defaults = {name: own[name] for name in kinds if name in own}
    for name in defaults:
        delattr(made, name)
    dataclasses.dataclass(made, init=False, eq=False)
    for name, value in defaults.items():
        setattr(made, name, value)
    return made


def struct(cls: type) -> Any:
    """Makes a class with annotated fields a type for kernels, where its methods work too.

    With fields of numbers, vectors, matrices and such structs, it is an element type, with C's
    layout on every device. Its `dtype` is NumPy's structured dtype, and calling it makes one value.

    If a field is an array, such as `x: lw.In[float]`, it is a struct of arrays: one parameter of a
    kernel. Calling it gathers the arguments for a launch.
    """
    if not isinstance(cls, type) or cls.__bases__ != (object,):
        raise wrong_type(f"@lw.struct is given {cls!r}.", "put it on a class without bases.")
    scope = caller_scope()
    fields = {
        name: evaluate_annotation(annotation, scope, f"{cls.__name__}.{name}")
        for name, annotation in cls.__annotations__.items()
    }
    if any(map(is_parameter_only, fields.values())):
        return _array_struct(cls, fields)
    return StructType(cls.__name__, fields, vars(cls))
