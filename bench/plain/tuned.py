"""Builds and launches a workload's tuned CUDA, through CuPy, which can ask for fast math.

Every integer of the problem is a constant. The forms are the plain peer's text in each block shape,
and the kernel of tuned_kernels.py. Beyond what peers.py gives, that may use:

THREAD          The thread's place in the grid, along x.
EACH(k, count)  An unrolled loop.
Four            Four floats, which `load4` and `store4` move in one instruction.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from plain import peers
from plain.problem import Argument, Output, Problem, Workload
from plain.tuned_kernels import KERNELS

PRELUDE = """
#define THREAD int(256 * blockIdx.x + threadIdx.x)
#define EACH(k, count) UNROLL for (int k = 0; k < (count); ++k)

struct Four {
  float values[4];
  __device__ float& operator[](int k) { return values[k]; }
  __device__ float operator[](int k) const { return values[k]; }
};

HELPER Four load4(const float* source) {
  const float4 v = *reinterpret_cast<const float4*>(source);
  return {v.x, v.y, v.z, v.w};
}

HELPER void store4(float* target, Four v) {
  *reinterpret_cast<float4*>(target) = {v[0], v[1], v[2], v[3]};
}
"""


@dataclass(frozen=True)
class Form:
    source: str
    grid: tuple[int, ...]
    block: tuple[int, ...]


def passed(problem: Problem) -> dict[str, Argument]:
    return {name: value for name, value in problem.arguments.items() if not isinstance(value, int)}


def forms(workload: Workload, problem: Problem) -> Iterator[Form]:
    sizes = {n: value for n, value in peers.parameters(problem).items() if isinstance(value, int)}
    constants = "".join(f"constexpr int {name} = {value};\n" for name, value in sizes.items())

    def source(lanes: int, helpers: str, body: str) -> str:
        return (
            f"#define LANES {lanes}\n{peers.CUDA_PRELUDE}{PRELUDE}{workload.helpers}{helpers}\n"
            f'extern "C" __global__ void peer({peers.signature(passed(problem))}) {{\n'
            f"{constants}{body}}}\n"
        )

    plain = source(workload.group or 1, "", peers.cuda_position(workload, problem) + workload.peer)
    for block in peers.cuda_blocks(workload, problem):
        yield Form(plain, peers.cuda_grid(workload, problem, block), block)
    if kernel := KERNELS.get(workload.name):
        for choice in kernel.choices:
            text = source(256, f"constexpr int N = {choice};\n{kernel.helpers}", kernel.body)
            yield Form(text, kernel.blocks(SimpleNamespace(N=choice, **sizes)), (256,))


class Peer:
    """A problem's arrays in CuPy, and the kernels that work on them."""

    def __init__(self, problem: Problem) -> None:
        self.cupy, self.problem = import_module("cupy"), problem
        self.device = self.cupy.cuda.Device()
        self.arguments = {name: self.place(value) for name, value in passed(problem).items()}

    def place(self, value: Argument) -> Any:
        if isinstance(value, Output):
            return self.cupy.zeros(value.shape, value.dtype)
        if isinstance(value, np.ndarray):
            return self.cupy.asarray(value, order="C")
        return np.float32(value)

    def launcher(self, form: Form) -> peers.Call:
        kernel = self.cupy.RawKernel(form.source, "peer", ("--std=c++17", "--use_fast_math"))
        return partial(kernel, form.grid, form.block, tuple(self.arguments.values()))

    def outputs_of(self, work: peers.Call) -> dict[str, Any]:
        outputs = {name: self.arguments[name] for name in self.problem.outputs()}
        for output in outputs.values():
            output.fill(0)
        work()
        return outputs
