"""The array libraries that the benchmarks measure Lanewise beside."""

import os
import time
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from results import measure


def installed(*peers: str) -> list[str]:
    return [peer for peer in peers if find_spec(peer.split(".")[0]) is not None]


class Peer:
    """One library: its arrays, its compiler if it has one, and its way to wait."""

    def __init__(self, name: str, dtype: str) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        modules = {"torch.compile": "torch", "jax": "jax.numpy", "numba": "numpy"}
        self.name = name
        self.xp = import_module(modules.get(name, name))
        self.dtype = getattr(self.xp, dtype)

    def random(self, *shape: int) -> Any:
        if self.name.startswith("torch"):
            return self.xp.rand(shape, device="cuda", dtype=self.dtype)
        if self.name == "jax":
            random = import_module("jax.random")
            return random.uniform(random.key(time.time_ns() % 1000), shape, self.dtype)
        return self.xp.random.default_rng().random(shape, dtype="float32").astype(self.dtype)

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
        if self.name == "numba":
            return import_module("numba_loops").LOOPS.get(workload)
        return function

    def wait(self, result: Any) -> None:
        if self.name.startswith("torch"):
            self.xp.cuda.synchronize()
        elif self.name == "jax":
            result.block_until_ready()
        elif self.name == "cupy":
            self.xp.cuda.Device().synchronize()

    def call(self, workload: str, function: Any, arguments: list[Any]) -> Any:
        """An update in place may give a new array, which then takes the old one's place."""
        result = function(*arguments)
        if "+=" in workload:
            arguments[0] = result
        return result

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
        microseconds = measure(work, lambda: self.wait(last[0]), calls)
        print("result", workload, self.name, microseconds, sep="\t", flush=True)
