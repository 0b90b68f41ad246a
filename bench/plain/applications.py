"""Kernels from simulation, imaging and learning, as a user first writes them."""

import itertools
import math

import numpy as np
from plain.peers import VEC3
from plain.problem import Data, Output, Problem, Workload

import lanewise as lw
from lanewise import In, InOut, Out, float32, int32

vec3, vec4 = lw.Vec[float32, 3], lw.Vec[float32, 4]


def dot(x: In[float32], y: In[float32], out: InOut[float32]) -> None:
    i = lw.index()
    lw.atomic_add(out[0], x[i] * y[i])


def dot_problem(data: Data) -> Problem:
    n = data.size(2**24, 2**19, 2**9)
    x = data.uniform(n, low=-1)
    # A small correlation keeps the sum well above its rounding errors.
    y = data.uniform(n, low=-1) + x / 64
    return Problem((n,), {"x": x, "y": y, "out": Output((1,))})


DOT = "atomicAdd(&out[0], x[i] * y[i]);"


def particles(
    position: In[vec3], velocity: In[vec3], mass: float32, grid: InOut[float32, 4]
) -> None:
    i = lw.index()
    p, v = position[i], velocity[i]
    x, y, z = int(p.x - 0.5), int(p.y - 0.5), int(p.z - 0.5)
    f = p - vec3(float(x), float(y), float(z))
    w = (0.5 * (1.5 - f) * (1.5 - f), 0.75 - (f - 1) * (f - 1), 0.5 * (f - 0.5) * (f - 0.5))
    for a, wa in enumerate(w):
        for b, wb in enumerate(w):
            for c, wc in enumerate(w):
                share = wa.x * wb.y * wc.z * mass
                lw.atomic_add(grid[x + a, y + b, z + c, 0], share * v.x)
                lw.atomic_add(grid[x + a, y + b, z + c, 1], share * v.y)
                lw.atomic_add(grid[x + a, y + b, z + c, 2], share * v.z)
                lw.atomic_add(grid[x + a, y + b, z + c, 3], share)


def particles_problem(data: Data) -> Problem:
    n, side = data.size(2**22, 2**14, 2**9), data.size(128, 20, 8)
    position = data.uniform(n, 3, low=1, high=side - 2)
    cell = (position - 0.5).astype(np.int32)
    order = np.argsort((cell[:, 0] * side + cell[:, 1]) * side + cell[:, 2])
    arguments = {
        "position": position[order],
        "velocity": data.uniform(n, 3, low=-1),
        "mass": 0.7,
        "grid": Output((side, side, side, 4)),
    }
    return Problem((n,), arguments, {"side": side})


PARTICLES = """
  const vec3 p = load3(position + 3 * i), v = load3(velocity + 3 * i);
  const int x = int(p.x - 0.5f), y = int(p.y - 0.5f), z = int(p.z - 0.5f);
  const vec3 f = p - vec3{float(x), float(y), float(z)}, one = {1, 1, 1};
  const vec3 low = one * 1.5f - f, middle = f - one, high = f - one * 0.5f;
  const vec3 w[3] = {low * low * 0.5f, one * 0.75f - middle * middle, high * high * 0.5f};
  for (int a = 0; a < 3; ++a)
    for (int b = 0; b < 3; ++b)
      for (int c = 0; c < 3; ++c) {
        const float share = w[a].x * w[b].y * w[c].z * mass;
        float* cell = grid + 4 * (((x + a) * side + y + b) * side + z + c);
        atomicAdd(cell, share * v.x);
        atomicAdd(cell + 1, share * v.y);
        atomicAdd(cell + 2, share * v.z);
        atomicAdd(cell + 3, share);
      }
"""


def convolution(image: In[float32, 2], weights: In[float32, 2], out: Out[float32, 2]) -> None:
    i, j = lw.index(2)
    rows, columns = image.shape
    total = 0.0
    for a in range(7):
        for b in range(7):
            y, x = min(max(i + a - 3, 0), rows - 1), min(max(j + b - 3, 0), columns - 1)
            total += weights[a, b] * image[y, x]
    out[i, j] = total


def convolution_problem(data: Data) -> Problem:
    n = data.size(8192, 768, 40)
    arguments = {"image": data.uniform(n, n), "weights": data.uniform(7, 7), "out": Output((n, n))}
    return Problem((n, n), arguments, {"rows": n, "columns": n})


CONVOLUTION = """
  float total = 0;
  UNROLL
  for (int a = 0; a < 7; ++a)
    UNROLL
    for (int b = 0; b < 7; ++b) {
      const int y = min(max(i + a - 3, 0), rows - 1), x = min(max(j + b - 3, 0), columns - 1);
      total += weights[a * 7 + b] * image[y * columns + x];
    }
  out[i * columns + j] = total;
"""


def nearest(
    points: In[float32, 2], centres: In[float32, 2], count: int32, axes: int32, label: Out[int32]
) -> None:
    i = lw.index()
    best, least = 0, 1e30
    for c in range(count):
        distance = 0.0
        for d in range(axes):
            difference = points[i, d] - centres[c, d]
            distance += difference * difference
        if distance < least:
            best, least = c, distance
    label[i] = best


def nearest_problem(data: Data) -> Problem:
    n, count, axes = data.size(2**20, 2**14, 256), data.size(64, 64, 8), data.size(32, 32, 8)
    arguments = {
        "points": data.uniform(n, axes),
        "centres": data.uniform(count, axes),
        "count": count,
        "axes": axes,
        "label": Output((n,), "int32"),
    }
    return Problem((n,), arguments)


NEAREST = """
  int best = 0;
  float least = 1e30f;
  for (int c = 0; c < count; ++c) {
    float distance = 0;
    SIMD(reduction(+ : distance))
    for (int d = 0; d < axes; ++d) {
      const float difference = points[i * axes + d] - centres[c * axes + d];
      distance += difference * difference;
    }
    if (distance < least) best = c, least = distance;
  }
  label[i] = best;
"""

DIRECTIONS = tuple(c for c in itertools.product((0, 1, -1), repeat=3) if 0 in c)
WEIGHTS = tuple((1 / 3, 1 / 18, 1 / 36)[sum(map(abs, c))] for c in DIRECTIONS)


def lattice(before: In[float32, 4], omega: float32, after: Out[float32, 4]) -> None:
    i, j, k = lw.index(3)
    _, ni, nj, nk = before.shape
    f = [
        before[q, (i - c[0]) % ni, (j - c[1]) % nj, (k - c[2]) % nk]
        for q, c in enumerate(DIRECTIONS)
    ]
    density, u, v, w = 0.0, 0.0, 0.0, 0.0
    for q, c in enumerate(DIRECTIONS):
        density += f[q]
        u += c[0] * f[q]
        v += c[1] * f[q]
        w += c[2] * f[q]
    u, v, w = u / density, v / density, w / density
    speed = u * u + v * v + w * w
    for q, c in enumerate(DIRECTIONS):
        along = c[0] * u + c[1] * v + c[2] * w
        balance = WEIGHTS[q] * density * (1 + 3 * along + 4.5 * along * along - 1.5 * speed)
        after[q, i, j, k] = f[q] + omega * (balance - f[q])


def lattice_problem(data: Data) -> Problem:
    n = data.size(256, 72, 10)
    before = data.uniform(19, n, n, n, low=0.04, high=0.06)
    arguments = {"before": before, "omega": 1.2, "after": Output(before.shape)}
    return Problem((n, n, n), arguments, {"ni": n, "nj": n, "nk": n})


LATTICE = f"""
  constexpr int c[19][3] = {{{", ".join(f"{{{a}, {b}, {c}}}" for a, b, c in DIRECTIONS)}}};
  constexpr float weights[19] = {{{", ".join(f"{weight}f" for weight in WEIGHTS)}}};
  float f[19], density = 0, u = 0, v = 0, w = 0;
  UNROLL
  for (int q = 0; q < 19; ++q) {{
    const int a = (i - c[q][0] + ni) % ni, b = (j - c[q][1] + nj) % nj;
    f[q] = before[((q * ni + a) * nj + b) * nk + (k - c[q][2] + nk) % nk];
    density += f[q];
    u += c[q][0] * f[q];
    v += c[q][1] * f[q];
    w += c[q][2] * f[q];
  }}
  u /= density, v /= density, w /= density;
  const float speed = u * u + v * v + w * w;
  UNROLL
  for (int q = 0; q < 19; ++q) {{
    const float along = c[q][0] * u + c[q][1] * v + c[q][2] * w;
    const float balance =
        weights[q] * density * (1 + 3 * along + 4.5f * along * along - 1.5f * speed);
    after[((q * ni + i) * nj + j) * nk + k] = f[q] + omega * (balance - f[q]);
  }}
"""


def layer_norm(x: In[float32, 2], gain: In[float32], bias: In[float32], y: Out[float32, 2]) -> None:
    row, lane, columns = lw.group_index(), lw.local_index(), x.shape[1]
    total = 0.0
    for c in range(lane, columns, 256):
        total += x[row, c]
    mean = lw.group_sum(total) / float(columns)
    squares = 0.0
    for c in range(lane, columns, 256):
        difference = x[row, c] - mean
        squares += difference * difference
    scale = 1 / math.sqrt(lw.group_sum(squares) / float(columns) + 1e-5)
    for c in range(lane, columns, 256):
        y[row, c] = (x[row, c] - mean) * scale * gain[c] + bias[c]


def layer_norm_problem(data: Data) -> Problem:
    rows, columns = data.size(32768, 1024, 4), data.size(4096, 4096, 600)
    arguments = {
        "x": data.uniform(rows, columns),
        "gain": data.uniform(columns),
        "bias": data.uniform(columns),
        "y": Output((rows, columns)),
    }
    return Problem((rows,), arguments, {"columns": columns})


LAYER_NORM = """
  const float* row = x + i * columns;
  float total = 0, squares = 0;
  SIMD(reduction(+ : total))
  for (int c = LANE; c < columns; c += LANES) total += row[c];
  const float mean = group_sum(total) / columns;
  SIMD(reduction(+ : squares))
  for (int c = LANE; c < columns; c += LANES) squares += (row[c] - mean) * (row[c] - mean);
  const float scale = 1 / sqrtf(group_sum(squares) / columns + 1e-5f);
  SIMD()
  for (int c = LANE; c < columns; c += LANES)
    y[i * columns + c] = (row[c] - mean) * scale * gain[c] + bias[c];
"""


def ray_marching(spheres: In[vec4], blend: float32, depth: Out[float32, 2]) -> None:
    i, j = lw.index(2)
    rows, columns = depth.shape
    ray = lw.normalize(vec3(float(j) / float(columns) - 0.5, float(i) / float(rows) - 0.5, 1))
    t = 0.0
    for _ in range(64):
        p = vec3(0, 0, -3) + ray * t
        distance = 100.0
        for s in range(len(spheres)):
            own = lw.length(p - spheres[s].xyz) - spheres[s].w
            h = max(blend - abs(distance - own), 0.0) / blend
            distance = min(distance, own) - h * h * blend * 0.25
        if distance < 1e-3 or t > 8:
            break
        t += distance
    depth[i, j] = t


def ray_marching_problem(data: Data) -> Problem:
    n = data.size(2048, 160, 32)
    spheres = np.hstack([data.uniform(16, 3, low=-1), data.uniform(16, 1, low=0.15, high=0.4)])
    arguments = {"spheres": spheres, "blend": 0.3, "depth": Output((n, n))}
    return Problem((n, n), arguments, {"count": 16, "rows": n, "columns": n})


RAY_MARCHING = """
  const vec3 ray = normalize({float(j) / columns - 0.5f, float(i) / rows - 0.5f, 1});
  float t = 0;
  for (int step = 0; step < 64; ++step) {
    const vec3 p = vec3{0, 0, -3} + ray * t;
    float distance = 100;
    for (int s = 0; s < count; ++s) {
      const float own = length(p - load3(spheres + 4 * s)) - spheres[4 * s + 3];
      const float h = max(blend - fabsf(distance - own), 0.0f) / blend;
      distance = min(distance, own) - h * h * blend * 0.25f;
    }
    if (distance < 1e-3f || t > 8) break;
    t += distance;
  }
  depth[i * columns + j] = t;
"""


def csr(
    starts: In[int32], columns: In[int32], values: In[float32], x: In[float32], y: Out[float32]
) -> None:
    i = lw.index()
    total = 0.0
    for entry in range(starts[i], starts[i + 1]):
        total += values[entry] * x[columns[entry]]
    y[i] = total


def csr_problem(data: Data) -> Problem:
    """Rows have 8 to 24 entries, at random places within 2,000 columns of the diagonal."""
    n = data.size(4_000_000, 250_000, 300)
    counts = data.integers(n, low=8, high=25)
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    entries = int(starts[-1])
    columns = np.repeat(np.arange(n, dtype=np.int32), counts)
    columns += data.integers(entries, low=-2000, high=2001)
    columns %= n
    arguments = {
        "starts": starts,
        "columns": columns,
        "values": data.uniform(entries),
        "x": data.uniform(n),
        "y": Output((n,)),
    }
    return Problem((n,), arguments)


CSR = """
  const int first = starts[i], end = starts[i + 1];
  float total = 0;
  SIMD(reduction(+ : total))
  for (int entry = first; entry < end; ++entry) total += values[entry] * x[columns[entry]];
  y[i] = total;
"""

WORKLOADS = [
    Workload(dot, dot_problem, DOT, tolerance=2e-3),
    Workload(particles, particles_problem, PARTICLES, VEC3),
    Workload(convolution, convolution_problem, CONVOLUTION),
    Workload(nearest, nearest_problem, NEAREST, outliers=1e-3),
    Workload(lattice, lattice_problem, LATTICE),
    Workload(layer_norm, layer_norm_problem, LAYER_NORM, group=256),
    Workload(ray_marching, ray_marching_problem, RAY_MARCHING, VEC3, tolerance=1e-3, outliers=5e-3),
    Workload(csr, csr_problem, CSR),
]
