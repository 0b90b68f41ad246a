"""Usage: shaders.py SCALE. Times the same WGSL under Lanewise and under wgpu-py, in turns."""

import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import lanewise as lw

sys.path.insert(0, str(Path(__file__).parents[1]))
from measure import Call, compare

START = """
@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4f>;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_index) lane: u32) {
"""
PULL = "let d = other - x[at.x]; let r = inverseSqrt(dot(d, d) + 0.1); sum += d * r * r * r;"
STREAM = (
    START
    + """for (var k = 0u; k < 4u; k++) {
    let i = at.x + k * (arrayLength(&x) / 4u); y[i] = 2.0 * x[i] + 1.0; } }"""
)
PAIRS = (
    START
    + f"""var sum = vec4f();
    for (var k = 0u; k < arrayLength(&x); k++) {{ let other = x[k]; {PULL} }}
    y[at.x] = sum; }}"""
)
# Lanewise clears the tile first, as the specification says, and wgpu-py does not.
TILED = (
    "var<workgroup> tile: array<vec4f, 256>;"
    + START
    + f"""var sum = vec4f();
    for (var first = 0u; first < arrayLength(&x); first += 256u) {{
      tile[lane] = x[first + lane];
      workgroupBarrier();
      for (var k = 0u; k < 256u; k++) {{ let other = tile[k]; {PULL} }}
      workgroupBarrier();
    }}
    y[at.x] = sum; }}"""
)


def under_wgpu_py(device: Any, source: str, x: Any, groups: int, launches: int) -> Call:
    buffers = [device.create_buffer_with_data(data=x, usage="STORAGE|COPY_SRC") for _ in range(2)]
    module = device.create_shader_module(code=source)
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
    entries = [{"binding": k, "resource": {"buffer": each}} for k, each in enumerate(buffers)]
    bound = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def run() -> object:
        encoder = device.create_command_encoder()
        commands = encoder.begin_compute_pass()
        commands.set_pipeline(pipeline)
        commands.set_bind_group(0, bound)
        for _ in range(launches):
            commands.dispatch_workgroups(groups)
        commands.end()
        device.queue.submit([encoder.finish()])
        return np.frombuffer(device.queue.read_buffer(buffers[1], 0, 16), np.float32)

    return run


def under_lanewise(source: str, x: Any, groups: int, launches: int) -> Call:
    shader = lw.Shader.wgsl(source)
    given, result = (lw.asarray(x, device="webgpu") for _ in range(2))

    def run() -> object:
        for _ in range(launches):
            shader.launch(groups, {0: given, 1: result})
        return result[0].numpy()

    return run


def main() -> None:
    scale = int(sys.argv[1])
    device = import_module("wgpu").gpu.request_adapter_sync().request_device_sync()
    for name, source, count, per_lane, launches in [
        ("stream", STREAM, scale << 17, 4, 400),
        ("pairs", PAIRS, scale << 10, 1, 10),
        ("tiled pairs", TILED, scale << 10, 1, 10),
    ]:
        x = np.random.default_rng(1).random((count, 4), np.float32)
        d = x.astype(np.float64) - x[0] if per_lane == 1 else x[:1]
        expected = (
            (d * ((d * d).sum(1, keepdims=True) + 0.1) ** -1.5).sum(0)
            if per_lane == 1
            else 2 * x[0] + 1
        )
        groups = count // 256 // per_lane
        launches = max(launches * scale // 64, 1)
        works = {
            (f"shader: {name}", "lanewise"): under_lanewise(source, x, groups, launches),
            (f"shader: {name}", "wgpu-py"): under_wgpu_py(device, source, x, groups, launches),
        }
        warm = time.perf_counter() + 0.6  # Vulkan lowers an idle GPU's clock.
        while time.perf_counter() < warm:
            for work in works.values():
                np.testing.assert_allclose(
                    np.asarray(work()), expected, rtol=1e-2, atol=1e-5 * count * (per_lane == 1)
                )
        compare(works, lambda: None, 1)


if __name__ == "__main__":
    main()
