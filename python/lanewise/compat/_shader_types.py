"""pyshader's types, as Lanewise's. A matrix is stored by columns, so it is a transposed `Mat`."""

from __future__ import annotations

import ctypes
import dataclasses
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._compiler.builtins import in_kernels
from lanewise._errors import wrong_type
from lanewise._types import ElementType, GridType, Mat, StructType, Vec, element_type

RES_INPUT, RES_UNIFORM, RES_BUFFER = "input", "uniform", "buffer"

boolean, u8, i16, i32, i64 = _core.bool_, _core.uint8, _core.int16, _core.int32, _core.int64
f16, f32, f64 = _core.float16, _core.float32, _core.float64


@dataclasses.dataclass(frozen=True)
class ArrayOf:
    """The length is None where the buffer decides it."""

    element: ElementType
    length: int | None

    def as_element(self) -> GridType:
        """As a field of a struct, or a local value."""
        if self.length is not None and isinstance(self.element, _core.DType):
            return GridType(self.element, (self.length,))
        if self.length is not None and isinstance(self.element, GridType):
            return GridType(self.element.component, (self.length, *self.element.shape))
        raise wrong_type(
            f"an Array of {self.element} is used inside another type, or as a value.",
            "give it a length and numbers or vectors, or a binding of its own.",
        )


def _element(given: Any) -> ElementType:
    return (
        given.as_element() if isinstance(given, ArrayOf) else element_type(given, "a shader's type")
    )


@in_kernels
def Vector(length: int, component: Any) -> Any:
    """The type of a vector."""
    return Vec.__class_getitem__((component, length))


@in_kernels
def Matrix(columns: int, rows: int, component: Any) -> Any:
    """The type of a matrix, whose index gives a column."""
    return Mat.__class_getitem__((component, columns, rows))


@in_kernels
def Array(*length_and_element: Any) -> Any:
    """The type of an array: `Array(f32)`, or `Array(4, f32)` with a fixed length."""
    *length, element = length_and_element or (None,)
    if length[1:] or not all(type(count) is int and count > 0 for count in length):
        raise wrong_type(
            f"Array is given {length_and_element}.", "write Array(4, f32) or Array(f32)."
        )
    return ArrayOf(_element(element), length[0] if length else None)


def Struct(**fields: Any) -> Any:
    """The type of a struct with C's layout."""
    return StructType("Struct", {name: _element(kind) for name, kind in fields.items()})


def shadertype_as_ctype(shadertype: Any) -> Any:
    """The ctypes type with the same layout."""
    if isinstance(shadertype, ArrayOf):
        return shadertype_as_ctype(shadertype.element) * (shadertype.length or 0)
    kind = _element(shadertype)
    if isinstance(kind, StructType):
        fields = [(name, shadertype_as_ctype(member)) for name, (member, _) in kind.members.items()]
        return type(kind.name, (ctypes.Structure,), {"_fields_": fields})
    if isinstance(kind, GridType):
        return shadertype_as_ctype(kind.component) * (kind.itemsize // kind.component.itemsize)
    if kind.name.endswith("float16"):
        raise wrong_type(f"ctypes has no {kind.name}.", "use a NumPy array.")
    return np.ctypeslib.as_ctypes_type(kind.dtype)


vec2, vec3, vec4 = (Vector(length, f32) for length in (2, 3, 4))
ivec2, ivec3, ivec4 = (Vector(length, i32) for length in (2, 3, 4))
bvec2, bvec3, bvec4 = (Vector(length, boolean) for length in (2, 3, 4))
mat2, mat3, mat4 = (Matrix(size, size, f32) for size in (2, 3, 4))

# A shader can use these without importing them.
BY_NAME: dict[str, Any] = {
    **{name: each for name, each in globals().items() if isinstance(each, _core.DType | GridType)},
    **{f"mat{c}x{r}": Matrix(c, r, f32) for c in (2, 3, 4) for r in (2, 3, 4)},
    **{make.__name__: make for make in (Array, Matrix, Struct, Vector)},
}
