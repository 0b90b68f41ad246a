"""Each library, behind the names that the programs use."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from programs.program import Array, Program

Call = Callable[..., Any]


def put(target: Any, index: Any, value: Any) -> Any:
    target[index] = value
    return target


def namespace(module: Any, **own: Call) -> Any:
    """A module of its own, which torch.compile sees through."""
    result = type(module)("namespace")
    names = [name for name in dir(module) if not name.startswith("_")]
    vars(result).update({name: getattr(module, name) for name in names}, put=put)
    vars(result).update(own)
    return result


class Torch:
    def __init__(self, device: str) -> None:
        self.device = device
        self.torch = torch = import_module("torch")

        def pad(x: Any, widths: Any) -> Any:
            return torch.nn.functional.pad(x, [end for pair in reversed(widths) for end in pair])

        def value_and_grad(function: Call) -> Call:
            return lambda *given: torch.func.grad_and_value(function)(*given)[::-1]

        self.xp = namespace(
            torch,
            min=lambda x, axis=(), keepdims=False: torch.amin(x, axis, keepdims),
            max=lambda x, axis=(), keepdims=False: torch.amax(x, axis, keepdims),
            var=lambda x, axis, keepdims=False: torch.var(x, axis, correction=0, keepdim=keepdims),
            minimum=lambda x, limit: torch.clamp(x, max=limit),
            maximum=lambda x, limit: torch.clamp(x, min=limit),
            roll=lambda x, shift, axis=0: torch.roll(x, shift, axis),
            take_along_axis=lambda x, indices, axis: torch.gather(x, axis, indices),
            pad=pad,
            value_and_grad=value_and_grad,
        )

    def random(self, array: Array) -> Any:
        values = self.torch.empty(array.shape, device=self.device).uniform_(array.low, array.high)
        if array.dtype == "int64":
            values.clamp_(max=array.high - 1)
        return values.to(getattr(self.torch, array.dtype))

    def prepare(self, program: Program, arrays: list[Any]) -> Call:
        return partial(program.function, self.xp)

    def wait(self, result: Any) -> None:
        if self.device == "cuda":
            self.torch.cuda.synchronize()

    def free(self) -> None:
        if self.device == "cuda":
            self.torch.cuda.empty_cache()

    def peak_bytes(self, function: Call, arrays: list[Any]) -> int | None:
        return None


class TorchCompile(Torch):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        # What any first use takes is not counted against a program.
        self.torch.compile(lambda x: x * x.sum())(self.random(Array((64,))))

    def prepare(self, program: Program, arrays: list[Any]) -> Call:
        return partial(self.torch.compile(program.function, dynamic=False), self.xp)


class Jax:
    def __init__(self, device: str) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        os.environ["JAX_PLATFORMS"] = device
        self.jax = import_module("jax")
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.xp = namespace(
            self.jax.numpy,
            put=lambda x, index, value: x.at[index].set(value),
            value_and_grad=self.jax.value_and_grad,
        )

    def random(self, array: Array) -> Any:
        # Its own generator would compile for every shape.
        values = import_module("numpy").random.default_rng().random(array.shape, dtype="float32")
        values *= array.high - array.low
        values += array.low
        return self.jax.device_put(values.astype(array.dtype.replace("int64", "int32"), copy=False))

    def prepare(self, program: Program, arrays: list[Any]) -> Call:
        function = self.jax.jit(
            partial(program.function, self.xp), donate_argnums=range(program.updates)
        )
        compiled: Call = function.lower(*arrays).compile()
        return compiled

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)

    def free(self) -> None:
        pass

    def peak_bytes(self, function: Any, arrays: list[Any]) -> int | None:
        """Beyond the arguments."""
        use = function.memory_analysis()
        return int(use.output_size_in_bytes + use.temp_size_in_bytes - use.alias_size_in_bytes)


class Lanewise:
    def __init__(self, device: str) -> None:
        self.lw = lw = import_module("lanewise")
        self.device = lw.Device(device)
        self.generator = lw.random.Generator(1)
        self.xp = namespace(lw)
        self.wait(lw.sum(self.random(Array((64,)))))

    def random(self, array: Array) -> Any:
        values = self.generator.uniform(array.shape, device=self.device)
        values = values * (array.high - array.low) + array.low
        if array.dtype == "int64":
            values = self.lw.minimum(values, array.high - 1)
        return self.lw.eval(self.lw.astype(values, array.dtype))

    def prepare(self, program: Program, arrays: list[Any]) -> Call:
        def call(*given: Any) -> Any:
            results = program.function(self.xp, *given)
            return self.lw.eval(*results) if isinstance(results, tuple) else self.lw.eval(results)

        return call

    def wait(self, result: Any) -> None:
        self.device.synchronize()

    def free(self) -> None:
        self.device.release_cached_memory()

    def peak_bytes(self, function: Call, arrays: list[Any]) -> int | None:
        """All that the pool takes from the driver. On the host it gives some back at once."""
        self.free()
        before = self.device.memory_stats().in_use
        self.wait(function(*arrays))
        after = self.device.memory_stats()
        return int(after.in_use + after.cached - before)


Subject = Torch | Jax | Lanewise
SUBJECTS: dict[str, Callable[[str], Subject]] = {
    "lanewise": Lanewise,
    "torch": Torch,
    "torch.compile": TorchCompile,
    "jax": Jax,
}
