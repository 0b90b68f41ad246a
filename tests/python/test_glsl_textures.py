"""GLSL's textures, images and samplers."""

import numpy as np
import pytest
from glsl_support import glsl, run

import lanewise as lw

pytestmark = pytest.mark.usefixtures("webgpu")
NEAREST, LINEAR = lw.Sampler(), lw.Sampler(filter="linear")


def counting(*shape, layered=False):
    """A texture whose texels hold their own places in memory."""
    values = np.arange(np.prod(shape), dtype=np.float16).reshape(shape)
    return lw.Texture(values, "r16float", layered=layered)


def evaluate(declarations, expression, bindings):
    source = f"""{declarations}
                 layout(binding = 9) buffer Out {{ vec4 y; }};
                 void main() {{ y = vec4({expression}); }}"""
    return run(source, {**bindings, 9: np.zeros(4, np.float32)})[9].tolist()


@pytest.mark.parametrize(
    ("kind", "shape", "expression", "expected"),
    [
        ("1D", (8,), "texture(t, 0.5).x", 3.5),
        ("1D", (8,), "texelFetch(t, 5, 0).x + textureSize(t, 0)", 13),
        ("Buffer", (8,), "texelFetch(t, 5).x + textureSize(t)", 13),
        ("2D", (2, 4), "texture(t, vec2(0.5, 0.25)).x", 1.5),
        ("2D", (2, 4), "textureProj(t, vec3(1, 0.5, 2)).x", 1.5),
        ("2D", (2, 4), "textureGrad(t, vec2(0.5, 0.25), vec2(0), vec2(0)).x", 1.5),
        ("2D", (2, 4), "textureLodOffset(t, vec2(0.5, 0.25), 0, ivec2(1, 1)).x", 6.5),
        ("2D", (2, 4), "texelFetchOffset(t, ivec2(1, 0), 0, ivec2(2, 1)).x", 7),
        ("2D", (2, 4), "textureGather(t, vec2(0.5))", [5, 6, 2, 1]),
        ("2D", (2, 4), "textureGatherOffset(t, vec2(0.5), ivec2(y.x + 1, 0))", [6, 7, 3, 2]),
        (
            "2D",
            (2, 4),
            "textureGatherOffsets(t, vec2(0.5),"
            "ivec2[](ivec2(0), ivec2(1), ivec2(0, 1), ivec2(-1)))",
            [1, 6, 5, 0],
        ),
        ("2D", (2, 4), "textureSize(t, 0), textureQueryLevels(t), 0", [4, 2, 1, 0]),
        ("3D", (2, 2, 4), "texture(t, vec3(0.125, 0.25, 0.5)).x", 4),
        ("2DArray", (3, 2, 4), "texture(t, vec3(0.125, 0.25, 1.7)).x", 16),
        ("2DArray", (3, 2, 4), "texelFetch(t, ivec3(1, 1, 2), 0).x", 21),
        ("2DArray", (3, 2, 4), "textureSize(t, 0), 0", [4, 2, 3, 0]),
        ("Cube", (6, 2, 2), "texture(t, vec3(0, -1, 0)).x, textureSize(t, 0), 0", [13.5, 2, 2, 0]),
        ("CubeArray", (12, 2, 2), "texture(t, vec4(1, 0, 0, 1)).x", 25.5),
        ("CubeArray", (12, 2, 2), "textureSize(t, 0), 0", [2, 2, 2, 0]),
    ],
)
def test_sampled(kind, shape, expression, expected):
    texture = counting(*shape, layered="Array" in kind or "Cube" in kind)
    result = evaluate(f"uniform sampler{kind} t;", expression, {"t": (texture, LINEAR)})
    assert result == np.broadcast_to(expected, 4).tolist()


def test_a_texture_that_is_only_fetched_from_needs_no_sampler():
    texture = lw.Texture(np.int32([[1, -2]]), "r32sint")
    declaration = "layout(binding = 0) uniform isampler2D t;"
    assert evaluate(declaration, "texelFetch(t, ivec2(1, 0), 0).x", {0: texture}) == [-2] * 4
    with pytest.raises(lw.Unsupported, match="texelFetch"):
        evaluate(declaration, "texture(t, vec2(0))", {0: (texture, NEAREST)})


def test_textures_and_samplers_go_through_functions_and_arrays():
    declarations = """
        layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler s;
        layout(binding = 2) uniform sampler2D both[2];
        float apart(texture2D a, sampler b) { return texture(sampler2D(a, b), vec2(0.5, 0)).x; }
        float joined(sampler2D a, float x) {
          for (int k = 0; k < 2; ++k) if (k > x) return texture(a, vec2(x)).x;
          return -1;
        }"""
    expression = (
        "apart(t, s), joined(both[0], 0.9), joined(both[int(y.x) + 1], 0.9), joined(both[0], 5)"
    )
    bindings = {0: counting(2, 4), 1: LINEAR}
    bindings |= {"both[0]": (counting(2, 4), NEAREST), "both[1]": (counting(2, 2), NEAREST)}
    assert evaluate(declarations, expression, bindings) == [1.5, 7, 3, -1]


@pytest.mark.parametrize(
    ("kind", "shape", "size"),
    [
        ("1D", (5,), "imageSize(t)"),
        ("2D", (3, 5), "imageSize(t).y"),
        ("3D", (2, 3, 5), "imageSize(t).z"),
        ("2DArray", (2, 3, 5), "imageSize(t).z"),
        ("Cube", (6, 3, 3), "2 * imageSize(t).y"),
        ("CubeArray", (12, 3, 3), "6 * imageSize(t).z"),
    ],
)
def test_stored(kind, shape, size):
    values = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    texture = lw.Texture(values, "r32sint", layered="Array" in kind or "Cube" in kind)
    place = ["int", "ivec2", "ivec3"][len(shape) - 1] + "(gl_GlobalInvocationID)"
    glsl(f"""layout(binding = 0, r32i) uniform iimage{kind} t;
             void main() {{ imageStore(t, {place}, imageLoad(t, {place}) * {size}); }}""").launch(
        shape[::-1], {0: texture}
    )
    assert texture.read().tolist() == (values * shape[0]).tolist()


def test_an_image_with_no_format_takes_that_of_its_texture():
    shader = glsl("""layout(binding = 0) writeonly uniform image2D t;
                     void main() { imageStore(t, ivec2(0), vec4(1, 0, 0.2, 1)); }""")
    for name, expected in [("rgba8unorm", [255, 0, 51, 255]), ("r32float", [1])]:
        texture = lw.Texture.zeros((1, 1), name)
        shader.launch(1, {0: texture})
        assert texture.read().ravel().tolist() == expected
