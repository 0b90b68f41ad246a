"""More algorithms from Rodinia, Parboil, PolyBench and RAJAPerf, on which no pass was tuned.

They show what the passes give on kernels that their author has not seen. Do not tune on them.
"""

import math
from typing import Any

import numpy as np
from plain.peers import VEC3
from plain.problem import Data, Output, Problem, Workload

import lanewise as lw
from lanewise import In, Out, float32, int32, uint8

vec3 = lw.Vec[float32, 3]


def srad(
    image: In[float32, 2], speckle: float32, slopes: Out[float32, 3], diffusion: Out[float32, 2]
) -> None:
    i, j = lw.index(2)
    rows, columns = image.shape
    here = image[i, j]
    north, south = image[max(i - 1, 0), j] - here, image[min(i + 1, rows - 1), j] - here
    west, east = image[i, max(j - 1, 0)] - here, image[i, min(j + 1, columns - 1)] - here
    gradient = (north * north + south * south + west * west + east * east) / (here * here)
    laplacian = (north + south + west + east) / here
    mean = 1 + 0.25 * laplacian
    variation = (0.5 * gradient - 0.0625 * laplacian * laplacian) / (mean * mean)
    coefficient = 1 / (1 + (variation - speckle) / (speckle * (1 + speckle)))
    for side, slope in enumerate((north, south, west, east)):
        slopes[side, i, j] = slope
    diffusion[i, j] = min(max(coefficient, 0.0), 1.0)


def srad_problem(data: Data) -> Problem:
    n = data.size(6144, 1280, 40)
    arguments = {
        "image": data.uniform(n, n, low=1, high=math.e),
        "speckle": 0.08,
        "slopes": Output((4, n, n)),
        "diffusion": Output((n, n)),
    }
    return Problem((n, n), arguments, {"rows": n, "columns": n})


SRAD = """
  const int at = i * columns + j, plane = rows * columns;
  const float here = image[at];
  const float north = image[max(i - 1, 0) * columns + j] - here;
  const float south = image[min(i + 1, rows - 1) * columns + j] - here;
  const float west = image[i * columns + max(j - 1, 0)] - here;
  const float east = image[i * columns + min(j + 1, columns - 1)] - here;
  const float gradient =
      (north * north + south * south + west * west + east * east) / (here * here);
  const float laplacian = (north + south + west + east) / here;
  const float mean = 1 + 0.25f * laplacian;
  const float variation = (0.5f * gradient - 0.0625f * laplacian * laplacian) / (mean * mean);
  const float coefficient = 1 / (1 + (variation - speckle) / (speckle * (1 + speckle)));
  slopes[at] = north, slopes[plane + at] = south;
  slopes[2 * plane + at] = west, slopes[3 * plane + at] = east;
  diffusion[at] = min(max(coefficient, 0.0f), 1.0f);
"""


def gas(state: Any, cell: Any) -> tuple[Any, ...]:
    """The density, momentum, energy, velocity, pressure and fastest wave of a cell."""
    density, energy = state[0, cell], state[4, cell]
    momentum = vec3(state[1, cell], state[2, cell], state[3, cell])
    velocity = momentum * (1 / density)
    square = lw.dot(velocity, velocity)
    pressure = 0.4 * (energy - 0.5 * density * square)
    wave = math.sqrt(square) + math.sqrt(1.4 * pressure / density)
    return density, momentum, energy, velocity, pressure, wave


def euler_flux(
    state: In[float32, 2], neighbours: In[int32, 2], normals: In[float32, 3], flux: Out[float32, 2]
) -> None:
    i = lw.index()
    density, momentum, energy, velocity, pressure, wave = gas(state, i)
    mass, push, work = 0.0, vec3(0, 0, 0), 0.0
    for face in range(4):
        normal = vec3(normals[0, face, i], normals[1, face, i], normals[2, face, i])
        other = neighbours[face, i]
        if other < 0:
            push += normal * pressure
        else:
            density2, momentum2, energy2, velocity2, pressure2, wave2 = gas(state, other)
            viscosity = -0.1 * lw.length(normal) * (wave + wave2)
            flow, flow2 = 0.5 * lw.dot(normal, velocity), 0.5 * lw.dot(normal, velocity2)
            mass += viscosity * (density - density2) + flow * density + flow2 * density2
            push += (momentum - momentum2) * viscosity + momentum * flow + momentum2 * flow2
            push += normal * (0.5 * (pressure + pressure2))
            work += viscosity * (energy - energy2)
            work += flow * (energy + pressure) + flow2 * (energy2 + pressure2)
    for row, value in enumerate((mass, push.x, push.y, push.z, work)):
        flux[row, i] = value


def euler_flux_problem(data: Data) -> Problem:
    n = data.size(2**22, 2**18, 300)
    state = data.uniform(5, n, low=-0.5, high=0.5)
    state[0] += 1.5
    state[4] += 3
    neighbours = (np.arange(n, dtype=np.int32) + data.integers(4, n, low=-500, high=501)) % n
    neighbours[data.uniform(4, n) < 0.02] = -1
    arguments = {
        "state": state,
        "neighbours": neighbours,
        "normals": data.uniform(3, 4, n, low=-1),
        "flux": Output((5, n)),
    }
    return Problem((n,), arguments, {"n": n})


GAS = """
struct Gas { float density; vec3 momentum; float energy; vec3 velocity; float pressure, wave; };

HELPER Gas gas(const float* state, int n, int cell) {
  const float density = state[cell], energy = state[4 * n + cell];
  const vec3 momentum = {state[n + cell], state[2 * n + cell], state[3 * n + cell]};
  const vec3 velocity = momentum * (1 / density);
  const float square = dot(velocity, velocity);
  const float pressure = 0.4f * (energy - 0.5f * density * square);
  const float wave = sqrtf(square) + sqrtf(1.4f * pressure / density);
  return {density, momentum, energy, velocity, pressure, wave};
}
"""

EULER_FLUX = """
  const Gas a = gas(state, n, i);
  float mass = 0, work = 0;
  vec3 push = {0, 0, 0};
  for (int face = 0; face < 4; ++face) {
    const int at = face * n + i, other = neighbours[at];
    const vec3 normal = {normals[at], normals[4 * n + at], normals[8 * n + at]};
    if (other < 0) {
      push = push + normal * a.pressure;
    } else {
      const Gas b = gas(state, n, other);
      const float viscosity = -0.1f * length(normal) * (a.wave + b.wave);
      const float flow = 0.5f * dot(normal, a.velocity), flow2 = 0.5f * dot(normal, b.velocity);
      mass += viscosity * (a.density - b.density) + flow * a.density + flow2 * b.density;
      push = push + (a.momentum - b.momentum) * viscosity + a.momentum * flow + b.momentum * flow2;
      push = push + normal * (0.5f * (a.pressure + b.pressure));
      work += viscosity * (a.energy - b.energy);
      work += flow * (a.energy + a.pressure) + flow2 * (b.energy + b.pressure);
    }
  }
  flux[i] = mass, flux[4 * n + i] = work;
  flux[n + i] = push.x, flux[2 * n + i] = push.y, flux[3 * n + i] = push.z;
"""


def sad(frame: In[uint8, 2], reference: In[uint8, 2], reach: int32, sums: Out[int32, 3]) -> None:
    i, j, k = lw.index(3)
    rows, columns = frame.shape
    down, right = k // (2 * reach + 1) - reach, k % (2 * reach + 1) - reach
    total = 0
    for a in range(4):
        for b in range(4):
            y = min(max(4 * i + a + down, 0), rows - 1)
            x = min(max(4 * j + b + right, 0), columns - 1)
            total += abs(frame[4 * i + a, 4 * j + b] - reference[y, x])
    sums[i, j, k] = total


def sad_problem(data: Data) -> Problem:
    down, across, reach = data.size(180, 18, 3), data.size(320, 22, 4), data.size(16, 16, 2)
    rows, columns, lanes = 4 * down, 4 * across, (down, across, (2 * reach + 1) ** 2)
    frame, reference = data.integers(2, rows, columns, high=256).astype(np.uint8)
    arguments = {
        "frame": frame,
        "reference": reference,
        "reach": reach,
        "sums": Output(lanes, "int32"),
    }
    return Problem(lanes, arguments, {"rows": rows, "columns": columns})


SAD = """
  const int down = k / (2 * reach + 1) - reach, right = k % (2 * reach + 1) - reach;
  int total = 0;
  UNROLL
  for (int a = 0; a < 4; ++a)
    UNROLL
    for (int b = 0; b < 4; ++b) {
      const int y = min(max(4 * i + a + down, 0), rows - 1);
      const int x = min(max(4 * j + b + right, 0), columns - 1);
      total += abs(frame[(4 * i + a) * columns + 4 * j + b] - reference[y * columns + x]);
    }
  sums[(i * j_end + j) * k_end + k] = total;
"""


def covariance(samples: In[float32, 2], mean: In[float32], out: Out[float32, 2]) -> None:
    i, j = lw.index(2)
    total = 0.0
    for s in range(len(samples)):
        total += (samples[s, i] - mean[i]) * (samples[s, j] - mean[j])
    out[i, j] = total / float(len(samples) - 1)


def covariance_problem(data: Data) -> Problem:
    count, n = data.size(1400, 360, 20), data.size(1200, 300, 24)
    samples = data.uniform(count, n)
    arguments = {"samples": samples, "mean": samples.mean(axis=0), "out": Output((n, n))}
    return Problem((n, n), arguments, {"count": count, "n": n})


COVARIANCE = """
  float total = 0;
  SIMD(reduction(+ : total))
  for (int s = 0; s < count; ++s)
    total += (samples[s * n + i] - mean[i]) * (samples[s * n + j] - mean[j]);
  out[i * n + j] = total / (count - 1);
"""


def ltimes(ell: In[float32, 2], psi: In[float32, 3], phi: Out[float32, 3]) -> None:
    zone, band, moment = lw.index(3)
    total = 0.0
    for direction in range(ell.shape[1]):
        total += ell[moment, direction] * psi[zone, band, direction]
    phi[zone, band, moment] = total


def ltimes_problem(data: Data) -> Problem:
    zones, bands, directions = data.size(8192, 512, 3), data.size(32, 32, 4), data.size(64, 64, 8)
    lanes = (zones, bands, 25)
    arguments = {
        "ell": data.uniform(25, directions),
        "psi": data.uniform(zones, bands, directions),
        "phi": Output(lanes),
    }
    return Problem(lanes, arguments, {"directions": directions})


LTIMES = """
  const int row = i * j_end + j;
  float total = 0;
  SIMD(reduction(+ : total))
  for (int d = 0; d < directions; ++d) total += ell[k * directions + d] * psi[row * directions + d];
  phi[row * k_end + k] = total;
"""


def state_equation(
    u: In[float32],
    y: In[float32],
    z: In[float32],
    q: float32,
    r: float32,
    t: float32,
    x: Out[float32],
) -> None:
    i = lw.index()
    near = u[i + 3] + r * (u[i + 2] + r * u[i + 1])
    far = u[i + 6] + q * (u[i + 5] + q * u[i + 4])
    x[i] = u[i] + r * (z[i] + r * y[i]) + t * (near + t * far)


def state_equation_problem(data: Data) -> Problem:
    n = data.size(2**26, 2**22, 1000)
    arrays = {"u": data.uniform(n + 6), "y": data.uniform(n), "z": data.uniform(n)}
    return Problem((n,), {**arrays, "q": 0.3, "r": 0.6, "t": 0.8, "x": Output((n,))})


STATE_EQUATION = """
  const float near = u[i + 3] + r * (u[i + 2] + r * u[i + 1]);
  const float far = u[i + 6] + q * (u[i + 5] + q * u[i + 4]);
  x[i] = u[i] + r * (z[i] + r * y[i]) + t * (near + t * far);
"""

WORKLOADS = [
    Workload(srad, srad_problem, SRAD),
    Workload(euler_flux, euler_flux_problem, EULER_FLUX, VEC3 + GAS),
    Workload(sad, sad_problem, SAD, tolerance=0),
    Workload(covariance, covariance_problem, COVARIANCE),
    Workload(ltimes, ltimes_problem, LTIMES),
    Workload(state_equation, state_equation_problem, STATE_EQUATION),
]
