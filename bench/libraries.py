"""The array libraries that the benchmarks measure Lanewise beside."""

import os
import time
from functools import cache
from importlib import import_module
from typing import Any

from measure import measure, report


@cache
def generator(xp: Any) -> Any:
    """CuPy's is slow to make."""
    return xp.random.default_rng()


class Peer:
    """One library: its arrays, its compiler if it has one, and its way to wait."""

    def __init__(self, name: str, dtype: str) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        modules = {"jax": "jax.numpy", "numba": "numpy"}
        self.name = name
        self.xp = import_module(modules.get(name, name.partition(".")[0]))
        self.dtype = getattr(self.xp, dtype)

    def random(self, *shape: int) -> Any:
        if self.name.startswith("torch"):
            return self.xp.rand(shape, device="cuda", dtype=self.dtype)
        if self.name == "jax":
            random = import_module("jax.random")
            return random.uniform(random.key(time.time_ns() % 1000), shape, self.dtype)
        return generator(self.xp).random(shape, dtype="float32").astype(self.dtype)

    def softmax(self, a: Any) -> Any:
        if self.name.startswith("torch"):
            return a.softmax(1)
        powers = self.xp.exp(a - a.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def compile(self, workload: str, function: Any) -> Any:
        if self.name == "torch.compile":
            return self.xp.compile(function, dynamic=False)
        if self.name == "jax":
            return import_module("jax").jit(function, donate_argnums=(0,) * ("+=" in workload))
        if self.name == "cupy.fuse":
            return self.xp.fuse(kernel_name="fused")(function)
        if self.name == "numba":
            return import_module("numba_loops").LOOPS.get(workload)
        return function

    def wait(self, result: Any) -> None:
        if self.name.startswith("torch"):
            self.xp.cuda.synchronize()
        elif self.name == "jax":
            result.block_until_ready()
        elif self.name.startswith("cupy"):
            self.xp.cuda.Device().synchronize()

    def upload(self, values: Any) -> Any:
        if self.name.startswith("torch"):
            return self.xp.from_numpy(values).cuda()
        return self.xp.asarray(values)

    def download(self, array: Any) -> Any:
        if self.name.startswith("torch"):
            return array.cpu().numpy()
        return (
            array.get() if self.name.startswith("cupy") else import_module("numpy").asarray(array)
        )

    def release(self) -> None:
        """Leaves the GPU's memory to the other programs. JAX has no way to."""
        if self.name.startswith("torch"):
            self.xp.cuda.empty_cache()
        elif self.name.startswith("cupy"):
            self.xp.get_default_memory_pool().free_all_blocks()

    def call(self, workload: str, function: Any, arguments: list[Any]) -> Any:
        """An update in place may give a new array, which then takes the old one's place."""
        result = function(*arguments)
        if "+=" in workload:
            arguments[0] = result
        return result

    def warm(self, workload: str, function: Any, arguments: list[Any]) -> float:
        """Makes the first call, which compiles. Gives its microseconds."""
        self.wait(arguments[-1])
        start = time.perf_counter()
        self.wait(self.call(workload, function, arguments))
        return (time.perf_counter() - start) * 1e6

    def report(self, workload: str, function: Any, arguments: list[Any], calls: int) -> None:
        """Times a function, and prints the line that results.py reads."""
        last = [None]

        def work() -> None:
            last[0] = self.call(workload, function, arguments)

        for _ in range(2):
            start = time.perf_counter()
            work()
            self.wait(last[0])
        if time.perf_counter() - start > 0.005:
            calls = 1  # Batches only hide the cost of waiting.
        report(workload, self.name, measure(work, lambda: self.wait(last[0]), calls))
