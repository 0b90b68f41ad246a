"""Textures and samplers, against NumPy."""

import numpy as np
import pytest

import lanewise as lw

OUT = "@group(0) @binding(9) var<storage, read_write> o: array<vec4f>;"
MAIN = """@compute @workgroup_size(1)
    fn main(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) n: vec3u)"""
FORMATS = [
    (f"{channels}{bits}{kind}", len(channels), np.dtype(f"{letter}{bits // 8}"))
    for channels in ("r", "rg", "rgba")
    for kind, letter, sizes in [
        ("unorm", "u", (8, 16)),
        ("snorm", "i", (8, 16)),
        ("uint", "u", (8, 16, 32)),
        ("sint", "i", (8, 16, 32)),
        ("float", "f", (16, 32)),
    ]
    for bits in sizes
]
INVERT = f"""
    @group(0) @binding(0) var source: texture_2d<f32>;
    @group(0) @binding(1) var result: texture_storage_2d<rgba8unorm, write>;
    {MAIN} {{ textureStore(result, at.xy, 1 - textureLoad(source, at.xy, 0)); }}"""


def picture(*shape, dtype=np.uint8):
    return np.random.default_rng(1).integers(0, 127, shape).astype(dtype)


def loaded(texture, declared, coordinates, groups):
    out = lw.zeros((*groups[::-1], 4))
    lw.Shader.wgsl(f"""{OUT} @group(0) @binding(0) var t: {declared};
        {MAIN} {{ o[(at.z * n.y + at.y) * n.x + at.x] = vec4f(textureLoad(t, {coordinates})); }}
    """).launch(groups, {0: texture, 9: out})
    return out.numpy()


@pytest.mark.parametrize(("name", "channels", "dtype"), FORMATS, ids=[each[0] for each in FORMATS])
def test_each_format_holds_its_image(webgpu, name, channels, dtype):
    image = picture(3, 67, channels, dtype=dtype)
    given = image if channels > 1 else image[..., 0]
    texture = lw.Texture(given, format=name)
    np.testing.assert_array_equal(texture.read(), given, strict=True)
    scalar = {"uint": "u32", "sint": "i32"}.get(name[-4:], "f32")
    scale = np.iinfo(dtype).max if name.endswith("norm") else 1
    seen = loaded(texture, f"texture_2d<{scalar}>", "at.xy, 0", (67, 3))
    np.testing.assert_allclose(seen[..., :channels], image / scale, rtol=1e-5)


def test_srgb_and_bgra_are_decoded(webgpu):
    image = picture(2, 3, 4)
    seen = loaded(lw.Texture(image, "bgra8unorm-srgb"), "texture_2d<f32>", "at.xy, 0", (3, 2))
    coded = image[..., [2, 1, 0]] / 255
    linear = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    np.testing.assert_allclose(seen[..., :3], linear, atol=2e-3)


@pytest.mark.parametrize(
    ("size", "layered", "declared", "coordinates"),
    [
        ((70,), False, "texture_1d<f32>", "at.x, 0"),
        ((70,), False, "texture_storage_1d<r32float, read>", "at.x"),
        ((4, 1), False, "texture_2d<f32>", "at.xy, 0"),
        ((3, 5), False, "texture_depth_2d", "at.xy, 0"),
        ((2, 3, 5), False, "texture_3d<f32>", "at, 0"),
        ((2, 3, 5), False, "texture_storage_3d<r32float, read_write>", "at"),
        ((2, 3, 5), True, "texture_2d_array<f32>", "at.xy, at.z, 0"),
    ],
)
def test_axes_go_from_z_to_x(webgpu, size, layered, declared, coordinates):
    image = picture(*size, dtype=np.float32)
    texture = lw.Texture(image, "r32float", layered=layered)
    assert texture.shape == size
    np.testing.assert_array_equal(loaded(texture, declared, coordinates, size[::-1])[..., 0], image)


@pytest.mark.parametrize("address", ["clamp", "repeat", "mirror"])
@pytest.mark.parametrize("smooth", ["nearest", "linear"])
def test_a_sampler_filters_and_addresses(webgpu, smooth, address):
    row = np.float16([1, 2, 4, 8])
    out = lw.zeros((24, 4))
    lw.Shader.wgsl(f"""{OUT} @group(0) @binding(0) var t: texture_2d<f32>;
        @group(0) @binding(1) var s: sampler;
        {MAIN} {{ o[at.x] = textureSampleLevel(t, s, vec2((f32(at.x) + 0.5) / 8 - 1, 0.5), 0); }}
    """).launch(
        24,
        {
            0: lw.Texture(row[None], "r16float"),
            1: lw.Sampler(filter=smooth, address=address),
            9: out,
        },
    )
    wide = np.pad(row, 8, {"clamp": "edge", "repeat": "wrap", "mirror": "symmetric"}[address])
    at = (np.arange(24) + 0.5) / 2 + 4
    expected = (
        np.interp(at - 0.5, np.arange(20), wide) if smooth == "linear" else wide[at.astype(int)]
    )
    np.testing.assert_allclose(out.numpy()[:, 0], expected, rtol=1e-2)


def test_a_cube_has_six_layers(webgpu):
    faces = lw.Texture(
        np.arange(6, dtype=np.float16).repeat(4).reshape(6, 2, 2), "r16float", layered=True
    )
    out = lw.zeros((1, 4))
    lw.Shader.wgsl(f"""{OUT} @group(0) @binding(0) var t: texture_cube<f32>;
        @group(0) @binding(1) var s: sampler;
        {MAIN} {{ o[0] = textureSampleLevel(t, s, vec3(0, -1, 0), 0); }}
    """).launch(1, {0: faces, 1: lw.Sampler(), 9: out})
    assert out.numpy()[0, 0] == 3


def test_tensors_and_textures_keep_order_in_a_graph(webgpu):
    image = picture(5, 7, 4)
    x = lw.asarray(image)
    source, result = (lw.Texture.zeros((5, 7), "rgba8unorm") for _ in range(2))
    assert not result.read().any()
    shader = lw.Shader.wgsl(INVERT)

    def step():
        source.write(x[::-1] + 1)
        shader.launch((7, 5), {0: source, 1: result})
        x[...] = result.to_tensor()

    graph = lw.Graph.record(webgpu, step)
    for _ in range(3):
        graph.launch()
        image = 255 - (image[::-1] + 1)
    np.testing.assert_array_equal(x.numpy(), image)


def test_a_tensor_from_a_texture_is_a_copy(webgpu):
    image = picture(4, 64, 4)
    texture = lw.Texture(lw.asarray(image, device="cpu"), "rgba8unorm")
    before = texture.to_tensor() + 1
    texture.write(image * 0)
    np.testing.assert_array_equal(before.numpy(), image + 1)


def test_a_fault_reaches_a_texture(webgpu):
    @lw.kernel
    def beyond(x: lw.Out[lw.float32]):
        x[lw.index() + 1] = 1.0

    x = lw.zeros(4)
    with pytest.raises(lw.KernelFault):
        beyond.launch(4, x)
        lw.Texture(x, "r32float").read()


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (
            lambda: lw.Texture(picture(2, 2, 4), "rgb8unorm"),
            ValueError,
            "rgb8unorm.*\n.*rgba8unorm",
        ),
        (lambda: lw.Texture(picture(2, 2, 3), "rgba8unorm"), ValueError, "4 channels"),
        (
            lambda: lw.Texture(np.zeros((2, 2, 4), "f4"), "rgba8unorm"),
            TypeError,
            "uint8, but is given float32",
        ),
        (lambda: lw.Texture.zeros((0, 2), "r8unorm"), ValueError, "at least 1"),
        (lambda: lw.Texture.zeros((2, 2, 2, 2), "r8unorm"), ValueError, "three axes"),
        (lambda: lw.Texture.zeros((1, 10**6), "r8unorm"), lw.Unsupported, "1000000 texels in x"),
        (
            lambda: lw.Texture.zeros(2, "r8unorm", device="cpu"),
            lw.Unsupported,
            "cpu has no textures",
        ),
        (
            lambda: lw.Texture.zeros((2, 3), "r8unorm").write(picture(3, 2)),
            ValueError,
            "same shape",
        ),
        (lambda: lw.Sampler(filter="cubic"), ValueError, "nearest, linear"),
    ],
)
def test_a_wrong_texture_is_refused(webgpu, make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_a_wrong_binding_is_refused_by_name(webgpu):
    shader = lw.Shader.wgsl(INVERT)
    good = lw.Texture.zeros((2, 2), "rgba8unorm")
    for source, result, error, words in [
        (good, good, ValueError, '"source".* overlaps .*"result"'),
        (lw.zeros(4), good, TypeError, '"source".* is not given a Texture'),
        (lw.Texture.zeros(2, "r8unorm"), good, ValueError, '"source".*\n.*two axes'),
        (lw.Texture.zeros((2, 2), "r8uint"), good, TypeError, '"source".* holds float32.*r8uint'),
        (good, lw.Texture.zeros((2, 2), "r32float"), TypeError, '"result".* holds rgba8unorm'),
    ]:
        with pytest.raises(error, match=words):
            shader.launch(1, {0: source, 1: result})
    assert not good.read().any()


def test_a_format_that_the_device_lacks_is_named(webgpu, run_script):
    printed = run_script(
        f"""
        import lanewise as lw
        source = lw.Texture.zeros((2, 2), "rgba8unorm")
        shader = lw.Shader.wgsl({INVERT.replace("rgba8unorm", "r8unorm")!r})
        for attempt in (
            lambda: lw.Texture.zeros(2, "r16unorm"),
            lambda: shader.launch(1, {{0: source, 1: lw.Texture.zeros((2, 2), "r8unorm")}}),
        ):
            try:
                attempt()
            except lw.Unsupported as error:
                print(error)
        """,
        LANEWISE_WEBGPU_DISABLE="texture_formats",
    )
    assert "has no textures of r16unorm" in printed
    assert '"result") is a texture of r8unorm' in printed
