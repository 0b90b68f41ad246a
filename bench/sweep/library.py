"""Usage: library.py LIBRARY DEVICE EXPONENTS [WORKLOAD...]. Times the sweep in one library."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
from machine import BUILD
from measure import end_turn, report, time_call, wait_for_turn
from sweep.workloads import WORKLOADS, Shape, Workload

sys.path.append(str(BUILD / "python"))

# Below this size torch.compile's guards alone take longer than eager PyTorch's whole call.
WORTH_COMPILING = 10**7


class Library:
    """NumPy, and the pattern for the others."""

    module = "numpy"

    def __init__(self, device: str) -> None:
        self.device = device
        self.xp = import_module(self.module)

    def random(self, shape: Shape) -> Any:
        return self.xp.random.default_rng().random(shape, dtype="float32")

    def prepare(self, workload: Workload, n: int) -> Callable[..., Any] | None:
        return partial(workload.function, self.xp)

    def wait(self, result: Any) -> None:
        pass

    def check(self, workload: Workload, arrays: list[Any], result: Any) -> None:
        pass

    def free(self) -> None:
        pass


class CuPy(Library):
    module = "cupy"

    def wait(self, _: Any) -> None:
        self.xp.cuda.Device().synchronize()

    def free(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()


class Torch(Library):
    module = "torch"

    def random(self, shape: Shape) -> Any:
        return self.xp.rand(shape, device=self.device)

    def wait(self, _: Any) -> None:
        self.xp.cuda.synchronize()

    def free(self) -> None:
        self.xp.cuda.empty_cache()


class TorchCompile(Torch):
    def prepare(self, workload: Workload, n: int) -> Callable[..., Any] | None:
        if not workload.generated or n < WORTH_COMPILING:
            return None
        self.xp._dynamo.config.recompile_limit = 1000
        compiled = partial(self.xp.compile(workload.function, dynamic=False), self.xp)
        compiled(*map(self.random, workload.shapes(n)))
        return compiled


class Jax(Library):
    module = "jax.numpy"

    def __init__(self, device: str) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        super().__init__(device)
        self.jax = import_module("jax")
        self.jax.config.update("jax_default_matmul_precision", "highest")
        # Its own generator would compile for every shape.
        self.source = CuPy(device) if find_spec("cupy") else Library(device)

    def random(self, shape: Shape) -> Any:
        values = self.source.random(shape)
        self.source.wait(values)
        copy = self.xp.array(self.xp.from_dlpack(values), device=self.jax.devices()[0])
        return copy.block_until_ready()

    def prepare(self, workload: Workload, n: int) -> Callable[..., Any] | None:
        types = [self.jax.ShapeDtypeStruct(shape, "float32") for shape in workload.shapes(n)]
        function = self.jax.jit(partial(workload.function, self.xp))
        compiled: Callable[..., Any] = function.lower(*types).compile()
        return compiled

    def wait(self, result: Any) -> None:
        result.block_until_ready()

    def free(self) -> None:
        self.source.free()


class Lanewise(Library):
    module = "lanewise"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.handle = self.xp.Device(device)
        self.generator = self.xp.random.Generator(1)
        self.judge = CuPy(device) if device == "cuda" and find_spec("cupy") else Library(device)

    def random(self, shape: Shape) -> Any:
        return self.generator.uniform(shape, device=self.handle)

    def prepare(self, workload: Workload, _: int) -> Callable[..., Any] | None:
        xp, function, start = self.xp, workload.function, self.xp.eval
        return lambda *arrays: start(function(xp, *arrays))

    def wait(self, _: Any) -> None:
        self.handle.synchronize()

    def check(self, workload: Workload, arrays: list[Any], result: Any) -> None:
        """Every element, against CuPy or NumPy."""
        xp = self.judge.xp

        def fetch(x: Any) -> Any:
            # Of a copy, because Lanewise stops deferring work on memory that it has shared.
            return xp.from_dlpack(x + 0) if isinstance(self.judge, CuPy) else x.numpy()

        expected = workload.function(xp, *(fetch(x).astype(workload.judged_in) for x in arrays))
        got, expected = fetch(result).reshape(-1), expected.reshape(-1)
        tolerance, step = workload.tolerance, 1 << 24
        for start in range(0, max(got.size, expected.size), step):
            part = slice(start, start + step)
            if not xp.allclose(got[part], expected[part], rtol=tolerance, atol=tolerance / 100):
                raise SystemExit(f"wrong result in {workload.name}, from element {start}")
        if workload.uses_blas and not isinstance(self.judge, CuPy):
            time.sleep(0.3)  # The threads of NumPy's BLAS spin for a while, and would take a core.

    def free(self) -> None:
        self.judge.free()
        self.handle.release_cached_memory()


LIBRARIES = {
    "lanewise": Lanewise,
    "numpy": Library,
    "cupy": CuPy,
    "torch": Torch,
    "torch.compile": TorchCompile,
    "jax": Jax,
}


def cases(exponents: str, names: list[str]) -> Iterator[tuple[Workload, int]]:
    for exponent in map(int, exponents):
        for workload in WORKLOADS:
            if 10**exponent <= workload.largest and (not names or workload.name in names):
                yield workload, exponent


def main() -> None:
    name, device, exponents, *names = sys.argv[1:]
    library = LIBRARIES[name](device)
    prepared = [(w, k, library.prepare(w, 10**k)) for w, k in cases(exponents, names)]
    library.free()
    wait_for_turn()
    arrays: list[Any] = []
    for workload, exponent, function in prepared:
        if function is None:
            continue
        shapes = workload.shapes(10**exponent)
        if [tuple(array.shape) for array in arrays] != shapes:
            arrays.clear()
            if exponent == 9:
                library.free()
            arrays += map(library.random, shapes)
        library.check(workload, arrays, function(*arrays))
        taken = time_call(partial(function, *arrays), library.wait)
        report(f"{workload.name} {device} {exponent}", name, taken)
    end_turn()


if __name__ == "__main__":
    main()
