"""Tensor expressions beside the best of the array libraries that are installed, in one run.

Arguments choose among the parts cuda, webgpu and cpu.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries import installed
from results import BUILD, Results, Target

PROGRAM = BUILD / "bench" / "tensor" / "bench_tensor"
PEERS = Path(__file__).with_name("peers.py")
GPU_SIDE, CPU_SIDE = "16384", "4096"
VARIANTS = ["f32", "odd", "f16"]
WORKLOADS = ["a += b", "a[1:] += b[:-1]", "a += row", "a += b.T", "a + b", "a + b.T", "tanh chain"]
WORKLOADS += ["sum", "row sums", "column sums", "short row sums", "sum((a - b)**2)", "softmax"]


def has(device: str) -> bool:
    return subprocess.run([PROGRAM, device], check=False).returncode == 0


def print_mean(results: Results, targets: list[Target]) -> None:
    results.print_table(targets)
    if ratios := [found[0] for target in targets if (found := results.compare(target))]:
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.3f}")


def run_cuda(results: Results) -> bool:
    peers = installed("torch", "torch.compile", "cupy", "jax")
    passed = results.run([PROGRAM, "cuda", GPU_SIDE, *VARIANTS])
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor() as pool:
        os.environ |= {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache}
        if "torch.compile" in peers:
            warm = [sys.executable, str(PEERS), "torch.compile", GPU_SIDE, "--warm"]
            list(pool.map(results.run, ([*warm, variant] for variant in VARIANTS)))
        for peer in peers:
            passed &= results.run([sys.executable, PEERS, peer, GPU_SIDE, *VARIANTS])
    for suffix, limit in (("", 1.03), (", odd", 1.1), (", f16", 1.1)):
        print_mean(results, [Target(name + suffix, peers, limit, "cuda") for name in WORKLOADS])
    results.print_table(
        [
            Target("a += b.T", ["torch", "cupy"], 0.5, "cuda"),
            Target("first call", ["torch.compile"], 1 / 3, "cuda"),
        ]
    )
    return passed


def run_webgpu(results: Results) -> bool:
    passed = results.run([PROGRAM, "webgpu", GPU_SIDE, "f32"])
    print_mean(results, [Target(name, ["cuda"], None, "webgpu") for name in WORKLOADS])
    return passed


def run_cpu(results: Results) -> bool:
    peers = installed("numpy", "numba")
    passed = results.run([PROGRAM, "cpu", CPU_SIDE, "f32"])
    for peer in peers:
        passed &= results.run([sys.executable, PEERS, peer, CPU_SIDE, "f32"])
    limits = {"a += b": 1, "a += b.T": 0.2, "tanh chain": 0.2, "heat step": 1, "sum((a - b)**2)": 1}
    results.print_table([Target(name, peers, limit, "cpu") for name, limit in limits.items()])
    return passed


def main() -> int:
    results = Results()
    parts = {"cuda": run_cuda, "webgpu": run_webgpu, "cpu": run_cpu}
    outcomes = [parts[device](results) for device in sys.argv[1:] or parts if has(device)]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
