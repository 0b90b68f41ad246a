"""The cuda device beside hand-written CUDA, PyTorch, CuPy and JAX, in one run."""

import os
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
from results import BUILD, Results, Target, measure

N = 2**28
TARGETS = [
    Target("add", ["torch"], 1.03),
    Target("add, odd size", ["lanewise"], 1.05, peer_workload="add"),
    Target("add, misaligned", ["torch"]),
    Target("tanh chain", ["torch", "torch.compile", "cupy.fuse", "jax"], 1.05),
    Target("heat", ["cuda"], 1.0),
    Target("heat", ["unchecked"], 1.03),
    Target("heat, odd size", ["cuda"], 1.0),
    Target("gather", ["unchecked"], 1.1),
    Target("gather, cached", ["unchecked"], 1.1),
    Target("n-body", ["cuda"], 1.05),
    Target("histogram", ["cuda"], 1.05),
    Target("launch", ["cuda"], 1.15),
    Target("graph", ["cuda"], 1.1),
    Target("first launch", ["nvrtc"], 1.25),
    Target("first launch", ["nvrtc, plain source"]),
    Target("first launch", ["lanewise"], 0.1, subject="from disk"),
    Target("upload", ["torch"], 1 / 3),
    Target("download", ["torch"], 0.5),
    Target("round trip", ["torch"], 0.5),
]


def chain(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return xp.tanh(a * b + c) * 0.5 + xp.sqrt(a)


def measure_torch(results: Results) -> None:
    torch = import_module("torch")

    def time(workload: str, work: Any, calls: int = 10, subject: str = "torch") -> None:
        results.add(workload, subject, measure(work, torch.cuda.synchronize, calls))

    a, b, c = (torch.rand(N, device="cuda") for _ in range(3))
    compiled = torch.compile(lambda a, b, c: chain(torch, a, b, c))
    time("tanh chain", lambda: chain(torch, a, b, c))
    time("tanh chain", lambda: compiled(a, b, c), subject="torch.compile")
    time("add", lambda: a.add_(b))
    time("add, misaligned", lambda: a[1:].add_(b[:-1]))
    host, part = torch.rand(N // 4), a[: N // 4]
    time("upload", lambda: part.copy_(host), 2)
    time("download", lambda: host.copy_(part), 2)
    ints = torch.arange(100, dtype=torch.int32)
    time("round trip", lambda: (ints.cuda() + 1).cpu(), 500)


def measure_cupy(results: Results) -> None:
    cupy = import_module("cupy")
    a, b, c = (cupy.random.rand(N, dtype=cupy.float32) for _ in range(3))
    fused = cupy.fuse(kernel_name="chain")(lambda a, b, c: chain(cupy, a, b, c))
    wait = cupy.cuda.Device().synchronize
    results.add("tanh chain", "cupy.fuse", measure(lambda: fused(a, b, c), wait, 10))


def measure_jax(results: Results) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = import_module("jax")
    a, b, c = (jax.random.uniform(jax.random.key(seed), (N,)) for seed in range(3))
    compiled = jax.jit(lambda a, b, c: chain(jax.numpy, a, b, c))
    last = [a]

    def work() -> None:
        last[0] = compiled(a, b, c)

    results.add("tanh chain", "jax", measure(work, lambda: last[0].block_until_ready(), 10))


def main() -> int:
    program = BUILD / "bench" / "cuda" / "bench_cuda"
    if subprocess.run([program, "--probe"], check=False).returncode != 0:
        print("The cuda benchmarks are skipped.")
        return 0
    results = Results()
    passed = results.run([program])
    for package, peer in (("torch", measure_torch), ("cupy", measure_cupy), ("jax", measure_jax)):
        if find_spec(package) is not None:
            peer(results)
    results.print_table(TARGETS)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
