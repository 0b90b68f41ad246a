"""Products, scans, sorts and counts beside the best library that is installed, in one run.

Arguments choose among the parts cuda, webgpu and cpu.
"""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries import installed
from results import BUILD, Results, Target

PROGRAM = BUILD / "bench" / "algorithms" / "bench_algorithms"
WORKLOADS = ["matmul", "matmul, f16", "portable matmul", "portable matmul, odd", "matrix x vector"]
WORKLOADS += ["8 x 8 products", "cumulative sum", "sort", "histogram", "bincount"]
LIMITS = {
    "cuda": {
        "matmul": 1.03,
        "matmul, f16": 1.03,
        "portable matmul": 1 / 0.75,
        "matrix x vector": 1.03,
    }
    | {
        "8 x 8 products": 1.0,
        "cumulative sum": 1.0,
        "sort": 1.25,
        "histogram": 1.0,
        "bincount": 1.0,
    },
    "webgpu": {"portable matmul": 2.0},
    "cpu": {"matmul": 1.1, "cumulative sum": 1.0, "sort": 1.25},
}


def targets(device: str, peers: list[str]) -> list[Target]:
    rows = []
    for name in WORKLOADS:
        theirs = name.removeprefix("portable ") if name.startswith("portable") else None
        rows.append(Target(name, peers, LIMITS[device].get(name), device, theirs))
    # Ten times the size should take no more than ten times as long, with room for the caches.
    scaling = ("cumulative sum", "sort", "histogram")
    return rows + [Target(name, [device], None, device, f"{name}, a tenth") for name in scaling]


def main() -> int:
    results = Results()
    passed = True
    measured: set[str] = set()
    for device in sys.argv[1:] or LIMITS:
        if subprocess.run([PROGRAM, device], check=False).returncode != 0:
            continue
        passed &= results.run([PROGRAM, device, "run"])
        peers = installed("numpy") if device == "cpu" else installed("torch", "cupy", "jax")
        for peer in sorted(set(peers) - measured):
            passed &= results.run([sys.executable, Path(__file__).with_name("peer.py"), peer])
        measured |= set(peers)
        results.print_table(targets(device, peers))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
