"""Structs of arrays. Each is one parameter of a kernel, and many for the runtime."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from lanewise._core import Role
from lanewise._errors import refusal, wrong_type
from lanewise._types import ArrayType, ConstType, NearType, element_type


class Bundle:
    """The base of the host's classes whose instances are arguments for such a parameter."""

    @classmethod
    def _members(cls) -> Mapping[str, Any]:
        """The parameter type of each part."""
        raise NotImplementedError

    def _parts(self) -> Mapping[str, Any]:
        """The argument for each."""
        return {name: getattr(self, name) for name in self._members()}

    @classmethod
    def _members_given(cls, constants: Mapping[str, Any]) -> Mapping[str, Any]:
        """The same types, once the values of the `Const` parts are known."""
        return cls._members()

    @classmethod
    def _in_kernel(cls, parts: Mapping[str, Any]) -> Any:
        raise NotImplementedError


def is_bundle(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Bundle)


def is_parameter_only(annotation: Any) -> bool:
    """Whether no array's element could have this type."""
    return is_bundle(annotation) or isinstance(annotation, ArrayType | ConstType)


def parameter_type(annotation: Any, subject: str) -> Any:
    """A plain `float` stays, since its width depends on the kernel's other parameters."""
    if isinstance(annotation, ConstType | NearType) or is_bundle(annotation) or annotation is float:
        return annotation
    if not isinstance(annotation, ArrayType):
        return ArrayType(Role.single, element_type(annotation, subject), 0)
    if annotation.role in (Role.shared, Role.local):
        raise refusal(f"{subject} is Shared or Local.", "make that inside the kernel.")
    return dataclasses.replace(annotation, rank=1 if annotation.rank is None else annotation.rank)


def leaves(
    members: Mapping[str, Any], constants: Mapping[str, Any] | None = None, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """The parameters that are no bundles, with names such as "p.x", as `constants` has too."""
    for name, kind in members.items():
        if not is_bundle(kind):
            yield prefix + name, kind
            continue
        path = f"{prefix}{name}."
        own = {
            key.removeprefix(path): v
            for key, v in (constants or {}).items()
            if key.startswith(path)
        }
        yield from leaves(kind._members_given(own) if own else kind._members(), constants, path)


def assembled(kind: Any, name: str, values: Mapping[str, Any]) -> Any:
    """What the kernel's function gets for a parameter, from the values of the leaves."""
    if not is_bundle(kind):
        return values[name]
    members = kind._members().items()
    return kind._in_kernel({k: assembled(each, f"{name}.{k}", values) for k, each in members})


def is_left_out(kind: Any, for_run: bool) -> bool:
    return for_run and isinstance(kind, ArrayType) and kind.role is Role.out


def add_arguments(
    kernel: object, kind: Any, name: str, given: Any, for_run: bool, flat: list[Any]
) -> None:
    """Appends the arguments of a bundle's leaves."""
    if not isinstance(given, kind):
        raise wrong_type(
            f'{kernel}: "{name}" is a {kind.__name__}, but is given {type(given).__name__}.',
            f"make one with {kind.__name__}(...).",
        )
    parts = given._parts()
    for key, member in kind._members().items():
        part = parts[key]
        if is_bundle(member):
            add_arguments(kernel, member, f"{name}.{key}", part, for_run, flat)
        elif is_left_out(member, for_run):
            if part is not None:
                raise wrong_type(
                    f'{kernel}: run is given "{name}.{key}", which is an Out.',
                    "leave it out and take run's result, or call launch.",
                )
        elif part is None and not isinstance(member, ConstType):
            raise wrong_type(
                f'{kernel}: "{name}.{key}" has not been set.', "give the struct every field."
            )
        else:
            flat.append(part)
