"""Products, scans, sorts and counts beside the best library that is installed."""

from pathlib import Path

from machine import BUILD, installed
from results import Results, python
from suite import Suite
from table import Ratio, Table

PROGRAM = BUILD / "bench" / "algorithms" / "bench_algorithms"
PEER = Path(__file__).with_name("peer.py")
PEERS = {"cuda": ["torch", "cupy", "jax"], "cpu": ["numpy"]}
PEERS["webgpu"] = PEERS["cuda"]


def run_with_peers(results: Results, device: str) -> None:
    results.run([PROGRAM, device])
    results.run_in_turn(python(PEER, peer) for peer in installed(*PEERS[device]))


def on(device: str, workload: str, target: float | None = None) -> Ratio:
    return Ratio(workload, PEERS[device], target, device, workload.removeprefix("portable "))


def growth(workload: str) -> Ratio:
    return Ratio(workload, ["cuda"], None, "cuda", f"{workload}, a tenth", "a tenth as many")


CUDA_ROWS = {
    "matmul, 4,096³": on("cuda", "matmul", 1.03),
    "matmul, 8,192³, float16": on("cuda", "matmul, f16", 1.03),
    "Portable matmul, 4,096³": on("cuda", "portable matmul", 1 / 0.75),
    "The same, 4,095 × 4,097 × 4,093": on("cuda", "portable matmul, odd"),
    "Matrix × vector, 16,384²": on("cuda", "matrix x vector", 1.03),
    "10,000 products of 8 × 8": on("cuda", "8 x 8 products", 1),
    "Cumulative sum, 2^28": on("cuda", "cumulative sum", 1),
    "Sort, 2^26": on("cuda", "sort", 1.25),
    "Histogram, 2^28 into 256 bins": on("cuda", "histogram", 1),
    "`bincount` of 2^28 bytes": on("cuda", "bincount", 1),
    "Growth of the cumulative sum": growth("cumulative sum"),
    "Growth of the sort": growth("sort"),
    "Growth of the histogram": growth("histogram"),
}
WEBGPU_ROWS = {
    "matmul, 4,096³": on("webgpu", "portable matmul", 2),
    "The same, 4,095 × 4,097 × 4,093": on("webgpu", "portable matmul, odd"),
    "Matrix × vector, 16,384²": on("webgpu", "matrix x vector"),
    "10,000 products of 8 × 8": on("webgpu", "8 x 8 products"),
    "Cumulative sum, 2^28": on("webgpu", "cumulative sum"),
    "Sort, 2^26": on("webgpu", "sort"),
    "The same, against `cuda`": Ratio("sort", ["cuda"], 1.4, "webgpu"),
    "Histogram, 2^28 into 256 bins": on("webgpu", "histogram"),
    "`bincount` of 2^28 bytes": on("webgpu", "bincount"),
}
CPU_ROWS = {
    "matmul, 2,048³": on("cpu", "matmul", 1.1),
    "Matrix × vector, 4,096²": on("cpu", "matrix x vector"),
    "Cumulative sum, 2^24": on("cpu", "cumulative sum", 1),
    "Sort, 2^24": on("cpu", "sort", 1.25),
    "Histogram, 2^24 into 256 bins": on("cpu", "histogram"),
}
SUITE = Suite(
    {
        "cuda": lambda results: run_with_peers(results, "cuda"),
        "webgpu": lambda results: results.run([PROGRAM, "webgpu"]),
        "cpu": lambda results: run_with_peers(results, "cpu"),
    },
    [
        Table("algorithms", ["cuda"], CUDA_ROWS),
        Table("webgpu", ["webgpu", "cuda"], WEBGPU_ROWS),
        Table("cpu", ["cpu"], CPU_ROWS),
    ],
)
