"""The `lanewise` command."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import lanewise as lw

WGSL = """\ufeff// Größe × 2\r
override GAIN: f32 = 1.0;\r
@group(0) @binding(0) var<storage, read> x: array<f32>;\r
@group(0) @binding(1) var<storage, read_write> y: array<f32>;\r
@group(1) @binding(0) var<uniform> offset: f32;\r
@compute @workgroup_size(1) fn other() {}\r
@compute @workgroup_size(2)\r
fn scale(@builtin(global_invocation_id) at: vec3<u32>) { y[at.x] = GAIN * x[at.x] + offset; }\r
"""
CUDA = """\ufeff// Größe\r
extern "C" __global__ void scale(const float* x, float* y) {\r
  y[blockIdx.x * 2 + threadIdx.x] = GAIN * x[blockIdx.x * 2 + threadIdx.x] + 10;\r
}\r
"""
SCALE = [
    "--in",
    "0=a b.npy",
    "--out",
    "1=2x2xf:c=d:e.npy",
    "--groups",
    "2",
    "--constant",
    "GAIN=1.5",
]


@pytest.fixture
def command(tmp_path):
    np.save(tmp_path / "a b.npy", np.float32([2, 4, 6, 8]))
    np.save(tmp_path / "ten.npy", np.float32(10))
    (tmp_path / "my shader.wgsl").write_bytes(WGSL.encode())

    def run(*arguments, status=0, **settings):
        done = subprocess.run(
            [sys.executable, "-m", "lanewise", *arguments],
            cwd=tmp_path,
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        assert status == 0 or (not done.stdout and "\nFix: " in done.stderr)
        return done.stdout if status == 0 else done.stderr

    return run


def test_devices_lists_limits_or_a_fix(command):
    listed = json.loads(command("devices", "--json"))
    assert [each["name"] for each in listed] == [info.name for info in lw.devices()]
    assert all(
        each["limits"]["group_lanes"] if each["available"] else each["fix"] for each in listed
    )
    text = command("devices", LANEWISE_LLVM='no "such" library')
    assert "cpu: not available" in text
    assert "reference: " in text
    assert json.loads(command("devices", "--json", LANEWISE_LLVM='"\\\n'))


def test_run_takes_wgsl_with_a_byte_order_mark_and_crlf(webgpu, command, tmp_path):
    command("run", *SCALE, "my shader.wgsl", "--in", "1.0=ten.npy", "--entry", "scale")
    assert np.load(tmp_path / "c=d:e.npy").tolist() == [[13, 16], [19, 22]]
    message = command(
        "run", "my shader.wgsl", *SCALE, "--entry", "scale", "--device", "reference", status=1
    )
    assert "cannot run on reference" in message


def test_run_takes_spirv(webgpu, spirv, command, tmp_path):
    (tmp_path / "s.spv").write_bytes(spirv)
    command("run", "s.spv", "--out", "0=4:b.npy", "--groups", "1,1,1")
    assert np.load(tmp_path / "b.npy").tolist() == [2, 1, 0, 0]


PICTURES = """
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var nearest: sampler;
@group(0) @binding(2) var result: texture_storage_2d<FORMAT, write>;
var<push_constant> gain: f32;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) at: vec3u) {
  let seen = textureSampleLevel(source, nearest, (vec2f(at.xy) + vec2(1.5, 0.5)) / vec2(5, 3), 0);
  textureStore(result, at.xy, vec4(gain * seen.rgb, seen.a));
}"""


@pytest.mark.parametrize("stored", ["rgba8unorm", "rgba32float"])
@pytest.mark.parametrize("channels", [1, 3])
def test_run_takes_pictures_and_suffixes_in_either_case(
    webgpu, command, tmp_path, stored, channels
):
    image = np.random.default_rng(1).integers(0, 127, (3, 5, channels), dtype=np.uint8)
    lw.write_png(tmp_path / "IN.PNG", lw.asarray(image))
    (tmp_path / "SHIFT.WGSL").write_text(PICTURES.replace("FORMAT", stored))
    arguments = "run SHIFT.WGSL --in source=IN.PNG --sampler 1=nearest,repeat --value gain=2"
    command(*arguments.split(), "--out", "2=3x5:out.Png", "--groups", "5,3")
    expected = np.full((3, 5, 4), 255)
    expected[..., :3] = 2 * np.roll(image, -1, axis=1)
    assert lw.read_png(tmp_path / "out.Png").numpy().tolist() == expected.tolist()
    assert "--groups" in command(*arguments.split(), "--out", "2=3x5:out.npy", status=2)


def test_run_takes_glsl_with_its_includes(webgpu, command, tmp_path):
    (tmp_path / "shaders").mkdir()
    (tmp_path / "shaders" / "base.h").write_text("const int base = 40;\n")
    (tmp_path / "shaders" / "sum.Comp").write_text(
        '#version 450\n#extension GL_GOOGLE_include_directive : require\n#include "base.h"\n'
        "layout(binding = 0) buffer Out { int o[]; }; void main() { o[0] = base + MORE; }\n"
    )
    command("run", "shaders/sum.Comp", "--define", "MORE=2", "--out", "0=1xi:b.npy")
    assert np.load(tmp_path / "b.npy").tolist() == [42]


def test_run_takes_a_vector_for_a_loose_uniform(webgpu, command, tmp_path):
    (tmp_path / "s.comp").write_text(
        "uniform vec4 d; layout(binding = 0) buffer O { float o; }; void main() { o = d.w; }"
    )
    command("run", "s.comp", "--in", "d=a b.npy", "--out", "0=1xf:b.npy")
    assert np.load(tmp_path / "b.npy").tolist() == [8]


def test_run_refuses_a_file_of_the_wrong_type(webgpu, command, tmp_path):
    np.save(tmp_path / "a b.npy", np.float64([2, 4, 6, 8]))
    arguments = ["run", *SCALE, "my shader.wgsl", "--value", "1.0=10", "--entry", "scale"]
    assert '"x") holds float32, but is given float64' in command(*arguments, status=1)
    lw.write_png(tmp_path / "a.png", lw.zeros((4, 4), dtype=lw.uint8))
    arguments[2] = "0=a.png"
    assert "a.png has uint8" in command(*arguments, status=1)


def test_run_takes_cuda(cuda, command, tmp_path):
    (tmp_path / "scale.cu").write_bytes(CUDA.encode())
    command("run", "scale.cu", *SCALE, "--block", "2", "--device", "cuda")
    assert np.load(tmp_path / "c=d:e.npy").tolist() == [[13, 16], [19, 22]]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 2, "subcommand"),
        ("devices --wide", 2, "--wide"),
        ("run a.wgsl", 2, "--out"),
        ("run a.wgsl --out 1=4xq:b.npy", 2, "4xq"),
        ("run a.wgsl --out 1=4:b.npy --groups 1,,2", 2, "1,,2"),
        ("run a.wgsl --out 1=4:b.npy --in a.npy", 2, "BINDING=FILE"),
        ("run a.wgsl --out 1=4:b.npy --constant GAIN=x", 2, "GAIN=x"),
        ("run a.wgsl --out 1=4:b.npy", 1, "a.wgsl"),
        ("run ten.npy --out 1=4:b.npy", 1, "UTF-8"),
        ("bench --device nothing", 1, "nothing"),
    ],
)
def test_misuse_and_failure_have_their_own_status(command, arguments, status, words):
    assert words in command(*arguments.split(), status=status)


def test_each_help_has_an_example(command):
    for words in ([], ["devices"], ["run"], ["bench"], ["cache"]):
        assert "Example" in command(*words, "--help")


def test_bench_fills_the_cache_and_clear_removes_only_its_entries(host_device, command, tmp_path):
    settings = {"LANEWISE_CACHE_DIR": str(tmp_path)}
    row = command("bench", "--device", host_device.name, **settings).splitlines()[1].split()
    assert row[0] == host_device.name
    assert float(row[1]) > 0
    entries = len(list(tmp_path.glob("*.lwcode")))
    assert (entries > 0) == (host_device.name == "cpu")
    assert f"entries: {entries}\n" in command("cache", "info", **settings)
    assert f"Removed {entries} " in command("cache", "clear", **settings)
    assert len(list(tmp_path.iterdir())) == 3
