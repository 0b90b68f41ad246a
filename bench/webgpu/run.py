"""Kernels and copies on `webgpu`, beside the `cuda` device and wgpu-py."""

from pathlib import Path

from machine import BUILD, installed
from results import Results, python
from suite import Suite
from table import Ratio, Table

SHADER = """
@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<i32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) at: vec3<u32>) { y[at.x] = x[at.x] + 1; }
"""


def on_webgpu(results: Results) -> None:
    side, floats = 2**14, 2**26
    if results.hardware.emulated:
        print("This is a software adapter: the sizes are small, and the targets are for GPUs.")
        side, floats = 2**9, 2**22
    results.run([BUILD / "bench" / "webgpu" / "bench_webgpu", str(side), str(floats), SHADER])
    results.run([BUILD / "bench" / "webgpu" / "bench_foreign_launch"])
    if installed("wgpu-py"):
        results.run(python(Path(__file__).with_name("peer.py"), str(floats), SHADER))
        scale = 1 if results.hardware.emulated else 64
        results.run(python(Path(__file__).with_name("shaders.py"), str(scale)))


ROWS = {
    "`a[i] += b[i]`, 2^28": Ratio("add", ["cuda"], 1 / 0.85),
    "Heat kernel, 16,384²": Ratio("heat", ["cuda"], 1 / 0.85),
    "A launch": Ratio("launch", ["cuda"]),
    "`compute_with_buffers`, 100 ints": Ratio(
        "compute_with_buffers", ["wgpu-py"], peer_title="{}, pipeline kept"
    ),
    "The same, beside wgpu-py's function of that name": Ratio(
        "compute_with_buffers", ["wgpu-py"], 0.1, peer_workload="one call"
    ),
    "Download of 256 MiB with `read_into`": Ratio("download", ["wgpu-py"], 0.2),
    "The same with `read`, into new memory": Ratio(
        "download, new memory", ["wgpu-py"], 0.2, peer_workload="download"
    ),
    "Upload of 256 MiB": Ratio("upload", ["wgpu-py"]),
    "A foreign launch, beside wgpu-native's own calls": Ratio("foreign launch", ["raw"], 1.1),
    "Foreign WGSL: 400 passes over 128 MiB": Ratio("shader: stream", ["wgpu-py"], 1.02),
    "Foreign WGSL: 10 sums over all pairs of 65,536": Ratio("shader: pairs", ["wgpu-py"], 1.02),
    "The same in tiles, which Lanewise clears": Ratio("shader: tiled pairs", ["wgpu-py"]),
}
SUITE = Suite(
    {"webgpu": on_webgpu}, [Table("kernels on webgpu", ["webgpu"], ROWS)], runs_emulated=True
)
