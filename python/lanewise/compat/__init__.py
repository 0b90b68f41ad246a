"""Calls that programs written for other libraries can use after changing their imports."""

# fmt: off
# ruff: noqa: I001, RUF022
from lanewise import _public
from lanewise._core import CompileError as ShaderError, compute_with_buffers
from lanewise.compat import stdlib
from lanewise.compat._arrays import Array2D, Array3D
from lanewise.compat._python2shader import python2shader
from lanewise.compat._shader_types import (
    RES_BUFFER, RES_INPUT, RES_UNIFORM, Array, Matrix, Struct, Vector, boolean, bvec2, bvec3, bvec4,
    f16, f32, f64, i16, i32, i64, ivec2, ivec3, ivec4, mat2, mat3, mat4, shadertype_as_ctype, u8,
    vec2, vec3, vec4,
)

__all__ = [
    "Array", "Matrix", "RES_BUFFER", "RES_INPUT", "RES_UNIFORM", "ShaderError", "Struct", "Vector",
    "boolean", "bvec2", "bvec3", "bvec4", "compute_with_buffers", "f16", "f32", "f64", "i16", "i32",
    "i64", "ivec2", "ivec3", "ivec4", "mat2", "mat3", "mat4", "python2shader",
    "shadertype_as_ctype", "stdlib", "u8", "vec2", "vec3", "vec4", "Array2D", "Array3D",
]

_public.publish(__name__)
_public.publish(stdlib.__name__)
