"""The webgpu device beside the cuda device and wgpu-py, in one run."""

import array
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from results import BUILD, Results, Target, measure

SHADER = """
@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<i32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) at: vec3<u32>) { y[at.x] = x[at.x] + 1; }
"""
TARGETS = [
    Target("add", ["cuda backend"], 1 / 0.85),
    Target("heat", ["cuda backend"], 1 / 0.85),
    Target("launch", ["cuda backend"]),
    Target("compute_with_buffers", ["wgpu-py"], 0.1),
    Target("download", ["wgpu-py"], 0.2),
    Target("download, new memory", ["wgpu-py"], peer_workload="download"),
    Target("upload", ["wgpu-py"]),
]


def measure_wgpu_py(results: Results, floats: int) -> None:
    wgpu = import_module("wgpu")
    compute_with_buffers = import_module("wgpu.utils.compute").compute_with_buffers
    device = wgpu.utils.get_default_device()
    print(f"wgpu-py {wgpu.__version__}: {device.adapter.summary}")
    ints = array.array("i", range(100))

    def call() -> None:
        assert compute_with_buffers({0: ints}, {1: "100xi"}, SHADER)[1][99] == 100

    host = bytearray(b"\x01" * (4 * floats))
    buffer = device.create_buffer_with_data(data=host, usage="STORAGE|COPY_SRC|COPY_DST")
    queue = device.queue

    def wait() -> None:
        queue.read_buffer(buffer, 0, 4)

    results.add("compute_with_buffers", "wgpu-py", measure(call, lambda: None, 20))
    results.add("download", "wgpu-py", measure(lambda: queue.read_buffer(buffer), lambda: None, 1))
    results.add("upload", "wgpu-py", measure(lambda: queue.write_buffer(buffer, 0, host), wait, 1))


def main() -> int:
    program = BUILD / "bench" / "webgpu" / "bench_webgpu"
    probe = subprocess.run([program], stdout=subprocess.PIPE, text=True, check=False)
    if probe.returncode != 0:
        print("The webgpu benchmarks are skipped.")
        return 0
    on_gpu = probe.stdout.strip() == "gpu"
    if not on_gpu:
        print("This is a software adapter: the sizes are small, and the targets are for GPUs.")
    side, floats = (2**14, 2**26) if on_gpu else (2**9, 2**22)
    results = Results()
    passed = results.run([program, str(side), str(floats), SHADER])
    if find_spec("wgpu") is not None:
        measure_wgpu_py(results, floats)
    results.print_table(TARGETS)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
