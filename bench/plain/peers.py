"""Builds a workload's peer from one text, as CUDA C++ or as C++ with OpenMP. Neither has checks.

The text is the body of a function. It sees its position as `i`, `j` and `k`, the last of which is
the fastest, and each array as a flat `__restrict__` pointer. It may also use:

HELPER          Starts the definition of a function.
SIMD(clauses)   Marks an inner loop on which a programmer would try `omp simd`.
UNROLL          Marks a short loop with a constant count.
LANE, LANES     The place in a group, and its size. There `i` counts groups. On the processor a
                group is one thread.
group_sum(v)    The sum over the group.
"""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from machine import COMPILER, VECTOR_WIDTHS
from plain.problem import Argument, Output, Problem, Workload

import lanewise as lw

Call = Callable[[], object]
C_TYPES = {"float32": "float", "int32": "int", "uint8": "unsigned char"}
# By the number of axes, with x first.
BLOCKS: dict[int, list[tuple[int, ...]]] = {
    1: [(128,), (256,), (512,)],
    2: [(32, 8), (16, 16), (128, 2)],
    3: [(32, 4, 2), (64, 4, 1), (128, 1, 1)],
}

CUDA_PRELUDE = """
#define HELPER __device__ inline
#define SIMD(...)
#define UNROLL _Pragma("unroll")
#define LANE int(threadIdx.x)

HELPER float warp_sum(float v) {
  for (int step = 16; step > 0; step /= 2) v += __shfl_xor_sync(~0u, v, step);
  return v;
}

HELPER float group_sum(float v) {
  __shared__ float sums[32];
  v = warp_sum(v);
  __syncthreads();
  if (LANE % 32 == 0) sums[LANE / 32] = v;
  __syncthreads();
  return warp_sum(LANE % 32 < LANES / 32 ? sums[LANE % 32] : 0.0f);
}
"""

# glibc declares its vector functions only under -ffast-math, so VECTOR does it here.
CPU_PRELUDE = """
#define HELPER static inline
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define UNROLL _Pragma("GCC unroll 32")
#define LANE 0
#define LANES 1

extern "C" {
VECTOR float expf(float) noexcept;
VECTOR float sinf(float) noexcept;
VECTOR float cosf(float) noexcept;
VECTOR float powf(float, float) noexcept;
float sqrtf(float) noexcept;
float fabsf(float) noexcept;
float floorf(float) noexcept;
int abs(int) noexcept;
}

template <class T> HELPER T min(T a, T b) { return b < a ? b : a; }
template <class T> HELPER T max(T a, T b) { return a < b ? b : a; }
HELPER float group_sum(float v) { return v; }

template <class T> HELPER void atomicAdd(T* target, T v) {
#pragma omp atomic
  *target += v;
}
"""

VEC3 = """
struct vec3 { float x, y, z; };
HELPER vec3 operator+(vec3 a, vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HELPER vec3 operator-(vec3 a, vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
HELPER vec3 operator*(vec3 a, vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
HELPER vec3 operator*(vec3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
HELPER float dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
HELPER float length(vec3 a) { return sqrtf(dot(a, a)); }
HELPER vec3 normalize(vec3 a) { return a * (1.0f / length(a)); }
HELPER vec3 load3(const float* p) { return {p[0], p[1], p[2]}; }
"""

SCALAR_FLAGS = ["-O3", "-march=native", "-fopenmp"]
# Without the last two, g++ joins a sine and a cosine into a call that it cannot vectorise.
VECTOR_FLAGS = [
    '-DVECTOR=__attribute__((const, simd("notinbranch")))',
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-builtin-sinf",
    "-fno-builtin-cosf",
]
# `omp simd` is tried on the lanes, and on the inner loops.
ON_LANES = ["-DSIMD(...)=", "-DSIMD_LANES"]
ON_INNER_LOOPS = ["-DSIMD(...)=PRAGMA(omp simd __VA_ARGS__)"]


def extents(problem: Problem) -> dict[str, int]:
    return {f"{axis}_end": size for axis, size in zip("ijk", problem.lanes, strict=False)}


def parameters(problem: Problem) -> dict[str, Argument]:
    return {**problem.arguments, **problem.sizes, **extents(problem)}


def signature(values: Mapping[str, Argument]) -> str:
    def c_type(value: Argument) -> str:
        if isinstance(value, Output):
            return f"{C_TYPES[value.dtype]}* __restrict__"
        if isinstance(value, np.ndarray):
            return f"const {C_TYPES[value.dtype.name]}* __restrict__"
        return type(value).__name__

    return ", ".join(f"{c_type(value)} {name}" for name, value in values.items())


def cuda_position(workload: Workload, problem: Problem) -> str:
    if workload.group:
        return "const int i = blockIdx.x;\n"
    axes = zip(reversed("ijk"[: len(problem.lanes)]), "xyz", strict=False)
    return "".join(
        f"const int {axis} = blockIdx.{d} * blockDim.{d} + threadIdx.{d};\n"
        f"if ({axis} >= {axis}_end) return;\n"
        for axis, d in axes
    )


def cuda_source(workload: Workload, problem: Problem) -> str:
    return (
        f"#define LANES {workload.group or 1}\n{CUDA_PRELUDE}{workload.helpers}\n"
        f"__global__ void peer({signature(parameters(problem))}) {{\n"
        f"{cuda_position(workload, problem)}{workload.peer}}}\n"
    )


def cpu_source(workload: Workload, problem: Problem) -> str:
    axes = "ijk"[: len(problem.lanes)]
    loops = [f"for (int {axis} = 0; {axis} < {axis}_end; ++{axis})" for axis in axes]
    if len(loops) == 1:
        loops.insert(0, "#if SIMD_LANES\n#pragma omp parallel for simd\n#else")
        loops.insert(1, "#pragma omp parallel for\n#endif")
    else:
        loops.insert(-1, "#if SIMD_LANES\n#pragma omp simd\n#endif")
        loops.insert(0, f"#pragma omp parallel for collapse({len(axes) - 1})")
    nest = "\n".join(loops)
    position = "".join(f"int {axis}, " for axis in axes)
    declared = signature(parameters(problem))
    return (
        f"{CPU_PRELUDE}{workload.helpers}\n"
        f"[[gnu::always_inline]] HELPER void lane({position}{declared}) {{"
        f"{workload.peer}}}\n"
        f'extern "C" void peer({declared}) {{\n{nest}\n'
        f"lane({', '.join([*axes, *parameters(problem)])});\n}}\n"
    )


def cuda_blocks(workload: Workload, problem: Problem) -> list[tuple[int, ...]]:
    return [(workload.group,)] if workload.group else BLOCKS[len(problem.lanes)]


def cuda_grid(workload: Workload, problem: Problem, block: tuple[int, ...]) -> tuple[int, ...]:
    if workload.group:
        return problem.lanes
    sides = zip(reversed(problem.lanes), block, strict=True)
    return tuple(-(-size // side) for size, side in sides)


def cuda_peer(
    workload: Workload, problem: Problem, arguments: Mapping[str, Any], block: tuple[int, ...]
) -> Call:
    """Compiles the peer, and gives what launches it on these tensors."""
    shader = lw.Shader.cuda(cuda_source(workload, problem), block=block)
    bindings = dict(enumerate({**parameters(problem), **arguments}.values()))
    return partial(shader.launch, cuda_grid(workload, problem, block), bindings)


def build(source: str, flags: list[str]) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder) / "peer.so")
        command = [COMPILER, *SCALAR_FLAGS, *flags, "-shared", "-fPIC", "-xc++", "-", "-o", library]
        subprocess.run([*command, "-lm"], input=source, text=True, check=True)
        return ctypes.CDLL(library)


def cpu_peers(
    workload: Workload, problem: Problem, arguments: Mapping[str, Any]
) -> list[tuple[str, Call]]:
    """Compiles each build, and gives its subject and what runs it on these tensors of `cpu`."""

    def to_c(value: Any) -> Any:
        if isinstance(value, int | float):
            return ctypes.c_float(value) if isinstance(value, float) else ctypes.c_int(value)
        return np.from_dlpack(value).ctypes.data_as(ctypes.c_void_p)

    if threads := os.environ.get("LANEWISE_THREADS"):
        os.environ.setdefault("OMP_NUM_THREADS", threads)
    places = [ON_LANES] + [ON_INNER_LOOPS] * ("SIMD(" in workload.helpers + workload.peer)
    builds = [("g++", ["-DVECTOR=", "-DSIMD(...)="])]
    builds += [("omp simd", VECTOR_FLAGS + p + width) for p in places for width in VECTOR_WIDTHS]
    with ThreadPoolExecutor() as pool:
        source = cpu_source(workload, problem)
        libraries = pool.map(partial(build, source), [flags for _, flags in builds])
    values = [to_c(value) for value in {**parameters(problem), **arguments}.values()]
    return [
        (subject, partial(library.peer, *values))
        for (subject, _), library in zip(builds, libraries, strict=True)
    ]
