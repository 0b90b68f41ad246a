"""Puts a `_core.Function` or a `_core.Method` in front of all that users call.

bindings/public_calls.cpp says why. The package's own code calls what is behind them.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from lanewise import _core

_COMPILED = type(_core.sum)  # In a class, this is a static method.
_METHODS = (FunctionType, type(vars(_core.Tensor)["numpy"]))

# The module and the name under which users know each class, and the names of its members.
classes: dict[type, tuple[str, str, list[str]]] = {}
_functions: dict[Any, Any] = {}


def unwrapped(value: Any) -> Any:
    """What is behind a public function. Anything else stays as it is."""
    return value.__wrapped__ if type(value) in (_core.Function, _core.Method) else value


def _wrapped(kind: Any, target: Any, module: str, name: str, owner: str = "") -> Any:
    made = kind(target)
    made.__module__, made.__name__, made.__qualname__ = module, name, owner + name
    return made


def publish(module: str) -> None:
    """Does so for the names in a module's `__all__`. One that two modules have stays one object."""
    names = vars(sys.modules[module])
    if module != "lanewise":  # A submodule lists no name that it merely imports.
        names["__dir__"] = names["__all__"].copy
    for name in names["__all__"]:
        value = names[name]
        if type(value) in (FunctionType, _COMPILED):
            if value not in _functions:
                _functions[value] = _wrapped(_core.Function, value, module, name)
            names[name] = _functions[value]
        elif isinstance(value, type) and value not in classes:
            publish_class(value, module, name)


def publish_class(cls: type, module: str, name: str, only: Iterable[str] | None = None) -> None:
    """`only` lists the public members, if the class has others without an underscore."""
    own = [base for base in reversed(cls.__mro__) if base.__module__.startswith("lanewise")]
    members = {key: value for base in own for key, value in vars(base).items()}
    keys = [k for k in members if k[0] != "_" or k in ("__init__", "__call__")]
    keys = keys if only is None else list(only)
    classes[cls] = module, name, keys
    for key in keys:
        value = members[key]
        if type(value) in _METHODS:
            setattr(cls, key, _wrapped(_core.Method, value, module, key, f"{name}."))
        elif type(value) in (staticmethod, _COMPILED):
            target = value.__func__ if type(value) is staticmethod else value
            setattr(
                cls, key, staticmethod(_wrapped(_core.Function, target, module, key, f"{name}."))
            )
        elif type(value) is _core.Method:
            value.__module__, value.__name__, value.__qualname__ = module, key, f"{name}.{key}"
    if type(cls) is type(_core.Tensor):
        made = members["__init__"]  # nanobind gives each class one, if only to refuse.
        _core.set_constructor(cls, _wrapped(_core.Method, made, module, "__init__", f"{name}."))
