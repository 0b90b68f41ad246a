"""Algorithms from Rodinia, Parboil, PolyBench and RAJAPerf, on which the passes were tuned."""

import math

from plain.problem import Data, Output, Problem, Workload

import lanewise as lw
from lanewise import In, InOut, Out, float32, int32


def gemm(
    alpha: float32,
    a: In[float32, 2],
    b: In[float32, 2],
    beta: float32,
    c: In[float32, 2],
    out: Out[float32, 2],
) -> None:
    i, j = lw.index(2)
    total = 0.0
    for k in range(a.shape[1]):
        total += a[i, k] * b[k, j]
    out[i, j] = alpha * total + beta * c[i, j]


def gemm_problem(data: Data) -> Problem:
    n = data.size(2048, 320, 24)
    a, b, c = (data.uniform(n, n, low=-1) for _ in range(3))
    arguments = {"alpha": 1.5, "a": a, "b": b, "beta": 1.2, "c": c, "out": Output((n, n))}
    return Problem((n, n), arguments, {"depth": n, "columns": n})


GEMM = """
  float total = 0;
  SIMD(reduction(+ : total))
  for (int k = 0; k < depth; ++k) total += a[i * depth + k] * b[k * columns + j];
  out[i * columns + j] = alpha * total + beta * c[i * columns + j];
"""


def hotspot(
    heat: In[float32, 2],
    power: In[float32, 2],
    step: float32,
    rx: float32,
    ry: float32,
    rz: float32,
    ambient: float32,
    out: Out[float32, 2],
) -> None:
    i, j = lw.index(2)
    rows, columns = heat.shape
    here = heat[i, j]
    vertical = heat[max(i - 1, 0), j] + heat[min(i + 1, rows - 1), j] - 2 * here
    horizontal = heat[i, max(j - 1, 0)] + heat[i, min(j + 1, columns - 1)] - 2 * here
    out[i, j] = here + step * (
        power[i, j] + vertical / ry + horizontal / rx + (ambient - here) / rz
    )


def hotspot_problem(data: Data) -> Problem:
    n = data.size(8192, 2048, 40)
    arrays = {"heat": data.uniform(n, n, low=320, high=345), "power": data.uniform(n, n)}
    numbers = {"step": 0.3, "rx": 10.0, "ry": 12.0, "rz": 80.0, "ambient": 300.0}
    arguments = {**arrays, **numbers, "out": Output((n, n))}
    return Problem((n, n), arguments, {"rows": n, "columns": n})


HOTSPOT = """
  const float* row = heat + i * columns;
  const float here = row[j];
  const float vertical =
      heat[max(i - 1, 0) * columns + j] + heat[min(i + 1, rows - 1) * columns + j] - 2 * here;
  const float horizontal = row[max(j - 1, 0)] + row[min(j + 1, columns - 1)] - 2 * here;
  out[i * columns + j] = here + step * (power[i * columns + j] + vertical / ry + horizontal / rx +
                                        (ambient - here) / rz);
"""


def histogram(values: In[int32], counts: InOut[int32]) -> None:
    lw.atomic_add(counts[values[lw.index()]], 1)


def histogram_problem(data: Data) -> Problem:
    n = data.size(2**24, 2**19, 2**10)
    return Problem((n,), {"values": data.integers(n, high=256), "counts": Output((256,), "int32")})


HISTOGRAM = "atomicAdd(&counts[values[i]], 1);"


def mri_q(
    kx: In[float32],
    ky: In[float32],
    kz: In[float32],
    magnitude: In[float32],
    x: In[float32],
    y: In[float32],
    z: In[float32],
    real: Out[float32],
    imaginary: Out[float32],
) -> None:
    i = lw.index()
    cosines, sines = 0.0, 0.0
    for s in range(len(magnitude)):
        angle = 2 * math.pi * (kx[s] * x[i] + ky[s] * y[i] + kz[s] * z[i])
        cosines += magnitude[s] * math.cos(angle)
        sines += magnitude[s] * math.sin(angle)
    real[i], imaginary[i] = cosines, sines


def mri_q_problem(data: Data) -> Problem:
    n, samples = data.size(2**18, 2**12, 128), data.size(2048, 256, 16)
    arguments = {
        **{name: data.uniform(samples, low=-16, high=16) for name in ("kx", "ky", "kz")},
        "magnitude": data.uniform(samples),
        **{name: data.uniform(n, low=-0.5, high=0.5) for name in "xyz"},
        "real": Output((n,)),
        "imaginary": Output((n,)),
    }
    return Problem((n,), arguments, {"samples": samples})


MRI_Q = """
  float cosines = 0, sines = 0;
  SIMD(reduction(+ : cosines, sines))
  for (int s = 0; s < samples; ++s) {
    const float angle = 6.2831853f * (kx[s] * x[i] + ky[s] * y[i] + kz[s] * z[i]);
    cosines += magnitude[s] * cosf(angle);
    sines += magnitude[s] * sinf(angle);
  }
  real[i] = cosines, imaginary[i] = sines;
"""


def gesummv(
    alpha: float32,
    a: In[float32, 2],
    beta: float32,
    b: In[float32, 2],
    x: In[float32],
    y: Out[float32],
) -> None:
    i = lw.index()
    first, second = 0.0, 0.0
    for j in range(len(x)):
        first += a[i, j] * x[j]
        second += b[i, j] * x[j]
    y[i] = alpha * first + beta * second


def gesummv_problem(data: Data) -> Problem:
    n = data.size(8192, 2048, 48)
    a, b, x = data.uniform(n, n), data.uniform(n, n), data.uniform(n, low=-1)
    arguments = {"alpha": 1.5, "a": a, "beta": 1.2, "b": b, "x": x, "y": Output((n,))}
    return Problem((n,), arguments, {"n": n})


GESUMMV = """
  float first = 0, second = 0;
  SIMD(reduction(+ : first, second))
  for (int j = 0; j < n; ++j) {
    first += a[i * n + j] * x[j];
    second += b[i * n + j] * x[j];
  }
  y[i] = alpha * first + beta * second;
"""


def stencil(u: In[float32, 3], centre: float32, side: float32, out: InOut[float32, 3]) -> None:
    i, j, k = lw.index(3)
    ni, nj, nk = u.shape
    if 0 < i < ni - 1 and 0 < j < nj - 1 and 0 < k < nk - 1:
        around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
        out[i, j, k] = side * (around + u[i, j, k - 1] + u[i, j, k + 1]) - centre * u[i, j, k]


def stencil_problem(data: Data) -> Problem:
    ni, n = data.size(256, 64, 6), data.size(512, 256, 16)
    u = data.uniform(ni, n, n)
    arguments = {"u": u, "centre": 1 / 6, "side": 1 / 36, "out": Output(u.shape)}
    return Problem(u.shape, arguments, {"ni": ni, "nj": n, "nk": n})


STENCIL = """
  if (0 < i && i < ni - 1 && 0 < j && j < nj - 1 && 0 < k && k < nk - 1) {
    const int at = (i * nj + j) * nk + k;
    const float around = u[at - nj * nk] + u[at + nj * nk] + u[at - nk] + u[at + nk];
    out[at] = side * (around + u[at - 1] + u[at + 1]) - centre * u[at];
  }
"""

WORKLOADS = [
    Workload(gemm, gemm_problem, GEMM),
    Workload(hotspot, hotspot_problem, HOTSPOT, tolerance=1e-6),
    Workload(histogram, histogram_problem, HISTOGRAM, tolerance=0),
    Workload(mri_q, mri_q_problem, MRI_Q),
    Workload(gesummv, gesummv_problem, GESUMMV),
    Workload(stencil, stencil_problem, STENCIL),
]
