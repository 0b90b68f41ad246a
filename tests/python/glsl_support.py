"""What the tests of GLSL share."""

import numpy as np
import pytest

import lanewise as lw

TYPES = {"float32": "float", "float64": "double", "float16": "float16_t"}
TYPES |= {
    f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
EXTENSIONS = [
    *("EXT_shader_explicit_arithmetic_types", "EXT_scalar_block_layout", "EXT_shader_atomic_float"),
    *("EXT_null_initializer", "EXT_shader_image_load_formatted", "KHR_memory_scope_semantics"),
    *(f"KHR_shader_subgroup_{name}" for name in ("vote", "ballot", "arithmetic", "clustered")),
    *(f"KHR_shader_subgroup_{name}" for name in ("shuffle", "shuffle_relative", "quad")),
]
START = "#version 460\n" + "".join(f"#extension GL_{name} : enable\n" for name in EXTENSIONS)


def glsl(source, **options):
    try:
        return lw.Shader.glsl(source if "#version" in source else START + source, **options)
    except lw.Unsupported as error:
        if "built without" in str(error):
            pytest.skip("this build has no glslang")
        raise


def run(source, bindings, groups=1, **options):
    """Launches it over device copies of the arrays, and gives what they then hold."""
    given = {
        key: lw.asarray(value) if isinstance(value, np.ndarray) else value
        for key, value in bindings.items()
    }
    glsl(source, **options).launch(groups, given)
    return {key: value.numpy() for key, value in given.items() if isinstance(value, lw.Tensor)}


def each(statements, dtype, declarations="", lanes="", **inputs):
    """Lane i has element i of each input by its name, and sets `r`, which is of `dtype`."""
    count = len(next(iter(inputs.values())))
    arrays = {**inputs, "r": np.zeros(count, dtype)}
    source = f"layout({lanes or f'local_size_x = {count}'}) in;\n"
    reads = "uint i = gl_LocalInvocationIndex;"
    for k, (name, array) in enumerate(arrays.items()):
        scalar = TYPES[array.dtype.name]
        source += f"layout(binding = {k}) buffer B{k} {{ {scalar} all_{name}[]; }};\n"
        reads += f" {scalar} {name} = all_{name}[i];"
    source += f"{declarations}\nvoid main() {{ {reads}\n{statements}; all_r[i] = r; }}"
    return run(source, dict(enumerate(arrays.values())))[len(inputs)]
