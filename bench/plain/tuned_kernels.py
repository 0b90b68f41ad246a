"""The plain kernels as a CUDA programmer would tune them. tuned.py says what their text may use.

A workload that is not here is bound by arithmetic or by gathers. It is tuned only by constant
sizes and fast math, as all of these are too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Tuned:
    """The body of a kernel with 256 threads a block. It is tried with each value of `N`."""

    body: str
    blocks: Callable[[Any], tuple[int, ...]]  # How many, with x first, from the sizes and `N`.
    choices: tuple[int, ...] = (1,)
    helpers: str = ""


# 16-byte loads, a sum in the thread and the block, and one atomic a block.
DOT = """
  float total = 0;
  #pragma unroll 4
  for (int i = 4 * THREAD; i < i_end; i += 1024 * gridDim.x) {
    const Four a = load4(x + i), b = load4(y + i);
    EACH(e, 4) total += a[e] * b[e];
  }
  total = group_sum(total);
  if (LANE == 0) atomicAdd(out, total);
"""

# Nine threads walk N sorted particles. Each keeps three cells of one column in registers, and
# adds a cell with one 16-byte atomic when the particles have passed it.
PARTICLES = """
  const int first = THREAD / 9 * N, a = THREAD % 9 / 3, b = THREAD % 3;
  if (first >= i_end) return;
  Four sums[3] = {};
  int held = -1;
  for (int i = first; i < first + N; ++i) {
    const vec3 p = load3(position + 3 * i), v = load3(velocity + 3 * i);
    const int x = int(p.x - 0.5f), y = int(p.y - 0.5f), z = int(p.z - 0.5f);
    const int cell = ((x + a) * side + y + b) * side + z;
    for (int step = 0; step < 3 && held >= 0 && held != cell; ++step, ++held) {
      add4(grid + 4 * held, sums[0]);
      sums[0] = sums[1], sums[1] = sums[2], sums[2] = {};
    }
    held = cell;
    const float across = spline(p.x - x, a) * spline(p.y - y, b) * mass;
    EACH(c, 3) {
      const float share = across * spline(p.z - z, c);
      sums[c][0] += share * v.x, sums[c][1] += share * v.y, sums[c][2] += share * v.z;
      sums[c][3] += share;
    }
  }
  EACH(c, 3) add4(grid + 4 * (held + c), sums[c]);
"""
SCATTER = """
HELPER float spline(float f, int node) {
  const float d = f - 1.5f + 0.5f * node;
  return node == 1 ? 0.75f - d * d : 0.5f * d * d;
}

HELPER void add4(float* target, Four v) {
#if __CUDA_ARCH__ >= 900
  atomicAdd(reinterpret_cast<float4*>(target), float4{v[0], v[1], v[2], v[3]});
#else
  EACH(e, 4) atomicAdd(target + e, v[e]);
#endif
}
"""

# A thread makes N rows of four pixels, which share their loads.
CONVOLUTION = """
  const int j = 4 * THREAD, top = N * blockIdx.y;
  if (j >= columns) return;
  float w[49];
  EACH(k, 49) w[k] = weights[k];
  Four totals[N] = {};
  EACH(r, N + 6) {
    const float* row = image + min(max(top + r - 3, 0), rows - 1) * columns + j;
    Four left = load4(row - 4 * (j > 0)), right = load4(row + 4 * (j + 4 < columns));
    const Four middle = load4(row);
    float line[12];
    EACH(e, 4) {
      line[e] = j > 0 ? left[e] : middle[0];
      line[4 + e] = middle[e];
      line[8 + e] = j + 4 < columns ? right[e] : middle[3];
    }
    EACH(o, N) if (r - o >= 0 && r - o < 7)
      EACH(b, 7) EACH(e, 4) totals[o][e] += w[(r - o) * 7 + b] * line[e + b + 1];
  }
  EACH(o, N) store4(out + (top + o) * columns + j, totals[o]);
"""

# N points in registers, and the centres in shared memory.
NEAREST = """
  __shared__ float4 shared[count * axes / 4];
  float* near = reinterpret_cast<float*>(shared);
  for (int k = LANE; k < count * axes; k += 256) near[k] = centres[k];
  __syncthreads();
  const int i = N * THREAD;
  Four own[N][axes / 4];
  float least[N];
  int best[N] = {};
  EACH(p, N) least[p] = 1e30f;
  EACH(p, N) EACH(d, axes / 4) own[p][d] = load4(points + (i + p) * axes + 4 * d);
  for (int c = 0; c < count; ++c) {
    float distance[N] = {};
    EACH(d, axes / 4) {
      const Four centre = load4(near + c * axes + 4 * d);
      EACH(p, N) EACH(e, 4) distance[p] += (own[p][d][e] - centre[e]) * (own[p][d][e] - centre[e]);
    }
    EACH(p, N) if (distance[p] < least[p]) best[p] = c, least[p] = distance[p];
  }
  EACH(p, N) label[i + p] = best[p];
"""

# The row is read once, into registers.
LAYER_NORM = """
  const int start = blockIdx.x * columns + 4 * LANE;
  Four row[columns / 1024];
  float total = 0, squares = 0;
  EACH(c, columns / 1024) row[c] = load4(x + start + 1024 * c);
  EACH(c, columns / 1024) EACH(e, 4) total += row[c][e];
  const float mean = group_sum(total) / columns;
  EACH(c, columns / 1024) EACH(e, 4) squares += (row[c][e] - mean) * (row[c][e] - mean);
  const float scale = 1 / sqrtf(group_sum(squares) / columns + 1e-5f);
  EACH(c, columns / 1024) {
    const Four g = load4(gain + 4 * LANE + 1024 * c), b = load4(bias + 4 * LANE + 1024 * c);
    EACH(e, 4) row[c][e] = (row[c][e] - mean) * scale * g[e] + b[e];
    store4(y + start + 1024 * c, row[c]);
  }
"""

# N threads share a row, so that their loads are adjacent.
CSR = """
  const int i = min(THREAD / N, i_end - 1), end = starts[i + 1];
  float total = 0;
  #pragma unroll 4
  for (int entry = starts[i] + LANE % N; entry < end; entry += N)
    total += values[entry] * x[columns[entry]];
  for (int step = N / 2; step > 0; step /= 2) total += __shfl_xor_sync(~0u, total, step);
  if (LANE % N == 0 && THREAD / N < i_end) y[i] = total;
"""

# Two buffers of shared tiles, and 4N × 4N sums in each thread's registers.
PRODUCT = """
template <int rows, int columns, int depth, bool along_depth, class A, class B, class Store>
HELPER void product(A a, B b, Store store) {
  constexpr int side = 64 * N, loads = 8 * side / 256;
  __shared__ float4 shared[2][2][8][side / 4 + 1];
  const auto tile = [&](int turn, int factor, int k) {
    return reinterpret_cast<float*>(shared[turn][factor][k]);
  };
  const int top = side * blockIdx.y, left = side * blockIdx.x;
  const int y = 4 * (LANE / 16), x = 4 * (LANE % 16);
  float next[2][loads];
  const auto k_of = [](int at) { return along_depth ? at % 8 : at / side; };
  const auto i_of = [](int at) { return along_depth ? at / 8 : at % side; };
  const auto fetch = [&](int start) {
    EACH(l, loads) {
      const int at = 256 * l + LANE, i = top + i_of(at), j = left + at % side;
      next[0][l] = a(rows % side ? min(i, rows - 1) : i, start + k_of(at));
      next[1][l] = b(start + at / side, columns % side ? min(j, columns - 1) : j);
    }
  };
  float sums[4 * N][4 * N] = {};
  fetch(0);
  for (int start = 0, turn = 0; start < depth; start += 8, turn ^= 1) {
    EACH(l, loads) {
      const int at = 256 * l + LANE;
      tile(turn, 0, k_of(at))[i_of(at)] = next[0][l];
      tile(turn, 1, at / side)[at % side] = next[1][l];
    }
    __syncthreads();
    if (start + 8 < depth) fetch(start + 8);
    EACH(k, 8) {
      Four u[N], v[N];
      EACH(p, N) u[p] = load4(tile(turn, 0, k) + 64 * p + y);
      EACH(p, N) v[p] = load4(tile(turn, 1, k) + 64 * p + x);
      EACH(r, 4 * N) EACH(c, 4 * N) sums[r][c] += u[r / 4][r % 4] * v[c / 4][c % 4];
    }
  }
  EACH(r, 4 * N) EACH(c, 4 * N) {
    const int i = top + r / 4 * 64 + y + r % 4, j = left + c / 4 * 64 + x + c % 4;
    if (i < rows && j < columns) store(i, j, sums[r][c]);
  }
}
"""
GEMM = """
  product<i_end, columns, depth, true>(
      [&](int i, int k) { return a[i * depth + k]; },
      [&](int k, int j) { return b[k * columns + j]; },
      [&](int i, int j, float sum) {
        out[i * columns + j] = alpha * sum + beta * c[i * columns + j];
      });
"""
COVARIANCE = """
  product<n, n, count, false>([&](int i, int s) { return samples[s * n + i] - mean[i]; },
                              [&](int s, int j) { return samples[s * n + j] - mean[j]; },
                              [&](int i, int j, float sum) { out[i * n + j] = sum / (count - 1); });
"""

# Four cells of a row and their clamped neighbours, in 16-byte loads.
CROSS = """
struct Cross { Four here, north, south, west, east; };

template <int rows, int columns>
HELPER Cross cross(const float* cells, int i, int j) {
  const float* row = cells + i * columns + j;
  const Four here = load4(row);
  return {here, load4(row - columns * (i > 0)), load4(row + columns * (i < rows - 1)),
          {row[-(j > 0)], here[0], here[1], here[2]},
          {here[1], here[2], here[3], row[3 + (j + 4 < columns)]}};
}
"""
HOTSPOT = """
  const int j = 4 * THREAD;
  if (j >= columns) return;
  EACH(r, N) {
    const int i = N * blockIdx.y + r;
    const Cross t = cross<rows, columns>(heat, i, j);
    Four cell = load4(power + i * columns + j);
    EACH(e, 4) {
      const float here = t.here[e], vertical = t.north[e] + t.south[e] - 2 * here;
      const float horizontal = t.west[e] + t.east[e] - 2 * here;
      cell[e] = here + step * (cell[e] + vertical / ry + horizontal / rx + (ambient - here) / rz);
    }
    store4(out + i * columns + j, cell);
  }
"""
SRAD = """
  const int i = blockIdx.y, j = 4 * THREAD, at = i * columns + j, plane = rows * columns;
  if (j >= columns) return;
  Cross t = cross<rows, columns>(image, i, j);
  Four result;
  EACH(e, 4) {
    const float here = t.here[e], north = t.north[e] -= here, south = t.south[e] -= here;
    const float west = t.west[e] -= here, east = t.east[e] -= here;
    const float gradient =
        (north * north + south * south + west * west + east * east) / (here * here);
    const float laplacian = (north + south + west + east) / here, mean = 1 + 0.25f * laplacian;
    const float variation = (0.5f * gradient - 0.0625f * laplacian * laplacian) / (mean * mean);
    result[e] = min(max(1 / (1 + (variation - speckle) / (speckle * (1 + speckle))), 0.0f), 1.0f);
  }
  store4(slopes + at, t.north), store4(slopes + plane + at, t.south);
  store4(slopes + 2 * plane + at, t.west), store4(slopes + 3 * plane + at, t.east);
  store4(diffusion + at, result);
"""
# A thread marches through N planes, and keeps three of them in registers.
STENCIL = """
  const int j = 4 * THREAD / nk, k = 4 * THREAD % nk, first = 1 + N * blockIdx.y, plane = nj * nk;
  if (j == 0 || j >= nj - 1) return;
  Four below = load4(u + (first - 1) * plane + j * nk + k);
  EACH(r, N) if (const int i = first + r; i < ni - 1) {
    const Cross t = cross<nj, nk>(u + i * plane, j, k);
    const Four above = load4(u + (i + 1) * plane + j * nk + k);
    Four cell;
    EACH(e, 4) {
      const float around = below[e] + above[e] + t.north[e] + t.south[e] + t.west[e] + t.east[e];
      cell[e] = side * around - centre * t.here[e];
    }
    float* target = out + i * plane + j * nk + k;
    if (k > 0 && k + 4 < nk) store4(target, cell);
    else EACH(e, 4) if (k + e > 0 && k + e < nk - 1) target[e] = cell[e];
    below = t.here;
  }
"""

# Each block counts in shared memory.
HISTOGRAM = """
  __shared__ int own[256];
  own[LANE] = 0;
  __syncthreads();
  #pragma unroll 4
  for (int i = THREAD; i < i_end / 4; i += 256 * gridDim.x) {
    const int4 v = reinterpret_cast<const int4*>(values)[i];
    atomicAdd(own + v.x, 1), atomicAdd(own + v.y, 1);
    atomicAdd(own + v.z, 1), atomicAdd(own + v.w, 1);
  }
  __syncthreads();
  atomicAdd(counts + LANE, own[LANE]);
"""

# The samples are packed in shared memory, and each serves N voxels of a thread.
MRI_Q = """
  __shared__ float4 packed[samples];
  for (int s = LANE; s < samples; s += 256)
    packed[s] = {6.2831853f * kx[s], 6.2831853f * ky[s], 6.2831853f * kz[s], magnitude[s]};
  __syncthreads();
  const int i = N * THREAD;
  float cosines[N] = {}, sines[N] = {};
  #pragma unroll 8
  for (int s = 0; s < samples; ++s) {
    const float4 k = packed[s];
    EACH(p, N) {
      const float angle = k.x * x[i + p] + k.y * y[i + p] + k.z * z[i + p];
      cosines[p] += k.w * cosf(angle), sines[p] += k.w * sinf(angle);
    }
  }
  EACH(p, N) real[i + p] = cosines[p], imaginary[i + p] = sines[p];
"""

# A block for each row.
GESUMMV = """
  float total = 0;
  EACH(c, n / 1024) {
    const int j = 1024 * c + 4 * LANE, at = blockIdx.x * n + j;
    const Four u = load4(a + at), v = load4(b + at), w = load4(x + j);
    EACH(e, 4) total += (alpha * u[e] + beta * v[e]) * w[e];
  }
  total = group_sum(total);
  if (LANE == 0) y[blockIdx.x] = total;
"""

# A block's window is in shared memory as a word for each position, and one instruction takes the
# differences of four bytes.
SAD = """
  constexpr int span = 2 * reach + 1;
  __shared__ unsigned char bytes[span + 3][span + 3];
  __shared__ unsigned words[(span + 3) * span];
  const int i = blockIdx.y, j = blockIdx.x;
  for (int at = LANE; at < (span + 3) * (span + 3); at += 256) {
    const int a = at / (span + 3), b = at % (span + 3);
    const int y = min(max(4 * i + a - reach, 0), rows - 1);
    bytes[a][b] = reference[y * columns + min(max(4 * j + b - reach, 0), columns - 1)];
  }
  unsigned own[4];
  EACH(a, 4) own[a] = reinterpret_cast<const unsigned*>(frame + (4 * i + a) * columns)[j];
  __syncthreads();
  for (int at = LANE; at < (span + 3) * span; at += 256) {
    const unsigned char* p = &bytes[at / span][at % span];
    words[at] = p[0] | p[1] << 8 | p[2] << 16 | unsigned(p[3]) << 24;
  }
  __syncthreads();
  for (int k = LANE; k < k_end; k += 256) {
    int total = 0;
    EACH(a, 4) total += __vsadu4(own[a], words[k + a * span]);
    sums[(i * j_end + j) * k_end + k] = total;
  }
"""

# A thread makes all the moments of a row. They leave through shared memory, in adjacent stores.
LTIMES = """
  __shared__ float4 shared[k_end * directions / 4];
  __shared__ float results[256 * k_end];
  float* near = reinterpret_cast<float*>(shared);
  for (int at = LANE; at < k_end * directions; at += 256) near[at] = ell[at];
  __syncthreads();
  float totals[k_end] = {};
  #pragma unroll 4
  for (int d = 0; d < directions; d += 4) {
    const Four v = load4(psi + THREAD * directions + d);
    EACH(k, k_end) {
      const Four w = load4(near + k * directions + d);
      EACH(e, 4) totals[k] += w[e] * v[e];
    }
  }
  EACH(k, k_end) results[LANE * k_end + k] = totals[k];
  __syncthreads();
  EACH(k, k_end) phi[(blockIdx.x * k_end + k) * 256 + LANE] = results[k * 256 + LANE];
"""

# Four elements a thread, in 16-byte loads.
STATE_EQUATION = """
  const int i = 4 * THREAD;
  const Four low = load4(u + i), high = load4(u + i + 4), b = load4(y + i), c = load4(z + i);
  float w[10] = {};
  EACH(e, 4) w[e] = low[e], w[4 + e] = high[e];
  w[8] = u[i + 8], w[9] = u[i + 9];
  Four result;
  EACH(e, 4) {
    const float near = w[e + 3] + r * (w[e + 2] + r * w[e + 1]);
    const float far = w[e + 6] + q * (w[e + 5] + q * w[e + 4]);
    result[e] = w[e] + r * (c[e] + r * b[e]) + t * (near + t * far);
  }
  store4(x + i, result);
"""


def up(count: int, each: int) -> int:
    return -(-count // each)


def tiles(s: Any) -> tuple[int, ...]:
    return up(s.j_end, 64 * s.N), up(s.i_end, 64 * s.N)


KERNELS = {
    "dot": Tuned(DOT, lambda s: (s.N,), (512, 1024)),
    "particles": Tuned(PARTICLES, lambda s: (up(s.i_end // s.N * 9, 256),), (8, 32), SCATTER),
    "convolution": Tuned(CONVOLUTION, lambda s: (up(s.columns, 1024), s.rows // s.N), (4, 8)),
    "nearest": Tuned(NEAREST, lambda s: (s.i_end // s.N // 256,), (2, 4)),
    "layer_norm": Tuned(LAYER_NORM, lambda s: (s.i_end,)),
    "csr": Tuned(CSR, lambda s: (up(s.i_end * s.N, 256),), (2, 4, 8)),
    "gemm": Tuned(GEMM, tiles, (1, 2), PRODUCT),
    "hotspot": Tuned(HOTSPOT, lambda s: (up(s.columns, 1024), s.rows // s.N), (1, 4), CROSS),
    "histogram": Tuned(HISTOGRAM, lambda s: (s.N,), (512, 1024)),
    "mri_q": Tuned(MRI_Q, lambda s: (s.i_end // s.N // 256,), (1, 2)),
    "gesummv": Tuned(GESUMMV, lambda s: (s.n,)),
    "stencil": Tuned(STENCIL, lambda s: (up(s.nj * s.nk, 1024), up(s.ni - 2, s.N)), (2, 8), CROSS),
    "srad": Tuned(SRAD, lambda s: (up(s.columns, 1024), s.rows), helpers=CROSS),
    "sad": Tuned(SAD, lambda s: (s.j_end, s.i_end)),
    "covariance": Tuned(COVARIANCE, tiles, (1, 2), PRODUCT),
    "ltimes": Tuned(LTIMES, lambda s: (s.i_end * s.j_end // 256,)),
    "state_equation": Tuned(STATE_EQUATION, lambda s: (s.i_end // 1024,)),
}
