"""Usage: wave_equation.py LIBRARY DEVICE. Times the gradient of a wave by its speed field, in
`lanewise` or `jax`, and reports its memory in MiB."""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
import numpy as np
from machine import BUILD
from measure import end_turn, report, time_call, wait_for_turn

sys.path.append(str(BUILD / "python"))
import lanewise as lw

STEPS = 256
DT = 0.5
Field = lw.Near[lw.float32]


@lw.stencil
def wave(now: Field, before: Field, speed: Field) -> Any:
    around = now[-1, 0] + now[1, 0] + now[0, -1] + now[0, 1] - 4 * now[0, 0]
    return 2 * now[0, 0] - before[0, 0] + (speed[0, 0] * DT) ** 2 * around, now[0, 0]


def inputs(size: int) -> list[Any]:
    """The speed, and the cells at the start. Both are smooth, so that rounding matters little."""
    y, x = np.mgrid[:size, :size] * (2 * np.pi / size)
    waves = np.sin(size // 32 * x) * np.cos(size // 64 * y)
    return [np.float32(1 + 0.1 * np.sin(3 * x + y)), np.float32(waves)]


class Lanewise:
    def __init__(self, device: str, arrays: list[Any]) -> None:
        self.device = lw.Device(device)
        self.arrays = [lw.asarray(array, device=self.device) for array in arrays]

    def energy(self, steps: int, speed: Any, start: Any) -> Any:
        now, before, c = (
            lw.Grid(start.shape, halo=1, boundary=lw.Boundary.periodic(), device=self.device)
            for _ in range(3)
        )
        now.interior()[...], before.interior()[...], c.interior()[...] = start, start, speed
        wave.advance(steps, now, before, c)
        return lw.sum(now.interior() ** 2)

    def forward(self) -> Callable[[], Any]:
        return lambda: lw.eval(self.energy(STEPS, *self.arrays))

    def gradient(self, steps: int) -> Callable[[], Any]:
        return lambda: lw.eval(*lw.value_and_grad(partial(self.energy, steps))(*self.arrays))

    def wait(self, result: Any) -> None:
        self.device.synchronize()

    def download(self, array: Any) -> Any:
        return array.numpy()

    def peak_bytes(self, steps: int) -> int:
        """With the inputs. The peak never falls, so shorter runs come first."""
        self.wait(self.gradient(steps)())
        return int(self.device.memory_stats().peak)


class Jax:
    def __init__(self, device: str, arrays: list[Any]) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        os.environ["JAX_PLATFORMS"] = device
        self.jax = import_module("jax")
        self.arrays = [self.jax.device_put(array) for array in arrays]

    def energy(self, steps: int, speed: Any, start: Any) -> Any:
        roll, weight = self.jax.numpy.roll, (speed * DT) ** 2

        def step(state: Any, _: None) -> Any:
            now, before = state
            around = roll(now, 1, 0) + roll(now, -1, 0) + roll(now, 1, 1) + roll(now, -1, 1)
            return (2 * now - before + weight * (around - 4 * now), now), None

        (now, _), _ = self.jax.lax.scan(step, (start, start), length=steps)
        return (now**2).sum()

    def compile(self, function: Any) -> Any:
        return self.jax.jit(function).lower(*self.arrays).compile()

    def forward(self) -> Callable[[], Any]:
        return partial(self.compile(partial(self.energy, STEPS)), *self.arrays)

    def gradient(self, steps: int) -> Any:
        both = self.compile(self.jax.value_and_grad(partial(self.energy, steps)))
        return partial(both, *self.arrays)

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)

    def download(self, array: Any) -> Any:
        return np.asarray(array)

    def peak_bytes(self, steps: int) -> int:
        """With the inputs. It runs nothing."""
        use = self.gradient(steps).func.memory_analysis()
        return int(use.argument_size_in_bytes + use.output_size_in_bytes + use.temp_size_in_bytes)


def main() -> None:
    name, device = sys.argv[1:]
    size = 2048 if device == "cuda" else 512
    subject = (Lanewise if name == "lanewise" else Jax)(device, inputs(size))
    forward, gradient = subject.forward(), subject.gradient(STEPS)
    subject.wait(forward())
    value, slope = map(subject.download, gradient())
    largest = np.abs(slope).max()
    # Each cell's slope is a sum of terms that cancel, so it is compared by the size of the largest.
    cells = 1 + slope[:: size // 4 + 1, :: size // 4 + 3].ravel() / largest
    print("sample", f"wave {device}", value, largest, *cells, sep="\t", flush=True)
    wait_for_turn()
    report(f"wave {device}", name, time_call(forward, subject.wait))
    report(f"wave gradient {device}", name, time_call(gradient, subject.wait))
    report(f"memory of wave gradient {device}", name, subject.peak_bytes(STEPS) / 2**20)
    report(f"memory of long wave gradient {device}", name, subject.peak_bytes(10 * STEPS) / 2**20)
    end_turn()


if __name__ == "__main__":
    main()
