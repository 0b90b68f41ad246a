"""Kernels with tiles, beside Triton's and OpenBLAS."""

from pathlib import Path

from machine import installed, version
from programs.attention import ATTENTION
from programs.run import LIBRARY, PEERS
from results import Results, python
from suite import Suite
from table import Ratio, Table

HERE = Path(__file__).parent
NINE_TENTHS = 1 / 0.9  # Of the peer's speed.


def on_cuda(results: Results) -> None:
    if installed("torch", "triton") == ["torch", "triton"]:
        results.versions["Triton"] = version("triton")
        results.run(python(HERE / "on_cuda.py"))
    cases = ["attention", "attention+"]
    results.run_in_turn(
        [
            python(LIBRARY, "lanewise", "cuda", *cases, "long_attention"),
            *(python(LIBRARY, name, "cuda", *cases) for name in installed(*PEERS)),
        ]
    )


def beside_triton(workload: str, target: float = NINE_TENTHS) -> Ratio:
    return Ratio(workload, ["triton"], target, peer_title="Triton")


GPU_ROWS = {
    "Matmul, float16, 8,192³": beside_triton("matmul float16"),
    "The same, beside cuBLAS": Ratio("matmul float16", ["torch"]),
    "The same in bfloat16": beside_triton("matmul bfloat16"),
    "Matmul, float16, 4,097 × 4,103 × 4,099": beside_triton("odd matmul float16"),
    "Those sizes, beside cuBLAS": Ratio("odd matmul float16", ["torch"]),
    "Those sizes in bfloat16": beside_triton("odd matmul bfloat16"),
    "Attention, float16, 64 × 4,096 × 128": beside_triton("attention"),
    "The same, beside PyTorch's FlashAttention 2": Ratio("attention", ["FlashAttention 2"], 1),
    "The same, beside cuDNN": Ratio("attention", ["cuDNN"]),
    "Causal attention": beside_triton("causal attention"),
    "Causal, beside FlashAttention 2": Ratio("causal attention", ["FlashAttention 2"], 1),
    "Causal, beside cuDNN": Ratio("causal attention", ["cuDNN"]),
    ATTENTION.title: Ratio("attention cuda", PEERS, 1.15),
    "The same, 67 × 2,051 × 67": Ratio("attention+ cuda", PEERS),
    "Its memory, in MiB": Ratio("memory of attention cuda", ["jax"]),
    "Its memory at ten times the length": Ratio(
        "memory of long_attention cuda",
        ["lanewise"],
        10.5,
        peer_workload="memory of attention cuda",
        peer_title="2,048",
    ),
}
for name in ("layer norm", "softmax"):
    for title, kind in {
        "32,768 × 4,096": "float32",
        "float16": "float16",
        "131,072 × 1,001": "odd",
    }.items():
        GPU_ROWS[f"{name.capitalize()}, {title}"] = beside_triton(f"{name} {kind}", 1.03)
CPU_ROWS = {
    "Matmul, 2,048³": Ratio("matmul float32", ["OpenBLAS"], 1 / 0.7),
    "The same, 2,045 × 2,039 × 2,043": Ratio("odd matmul float32", ["OpenBLAS"], 1 / 0.7),
}

SUITE = Suite(
    {"cuda": on_cuda, "cpu": lambda results: results.run(python(HERE / "on_cpu.py"))},
    [Table("tiles on cuda", ["cuda"], GPU_ROWS), Table("tiles on cpu", ["cpu"], CPU_ROWS)],
)
