"""The source of version_1.lwk, which uses every word of the format.

The two files beside this one stand for what users have stored, so they are never written again.
tests/python/exported_checks.py says what each kernel must give. The kernel from_cpp is that
of tests/conformance/library_test.cpp, and has the words that Python does not use.
"""

import lanewise as lw

f32, i32 = lw.float32, lw.int32
vec2, vec3 = lw.Vec[f32, 2], lw.Vec[f32, 3]


@lw.kernel
def saxpy(a: f32, x: lw.In[f32], y: lw.InOut[f32]):
    i = lw.index()
    y[i] += a * x[i]


@lw.kernel
def integers(x: lw.In[i32], y: lw.In[i32], out: lw.Out[i32, 2]):
    i = lw.index()
    a, b = x[i], y[i]
    results = (
        *(a + b, a - b, a * b, a // b, a % b, lw.mul_high(a, b), -a, abs(a)),
        *(min(a, b), max(a, b), a & b, a | b, a ^ b, ~a, a << 3, a >> 3, lw.popcount(a)),
        *(lw.countl_zero(a), lw.countr_zero(a), lw.reverse_bits(a), a == b, a != b, a < b, a <= b),
        *(a > 0 and b > 0, a > 0 or b > 0, lw.int8(a), lw.uint16(a), lw.lane_count(), x.shape[0]),
    )
    for k, result in enumerate(results):
        out[i, k] = i32(result)


@lw.kernel
def floats(x: lw.In[f32], y: lw.In[f32], out: lw.Out[f32, 2]):
    i = lw.index()
    a, b = x[i], y[i]
    results = (
        *(a / b, lw.fma(a, b, a), lw.sqrt(a), lw.floor(9 * a), lw.ceil(9 * a), lw.trunc(9 * a)),
        *(lw.round(9 * a), lw.exp(a), lw.exp2(a), lw.expm1(a), lw.log(a), lw.log2(a), lw.log10(a)),
        *(lw.log1p(a), lw.sin(a), lw.cos(a), lw.tan(a), lw.asin(a), lw.acos(a), lw.atan(a)),
        *(lw.sinh(a), lw.cosh(a), lw.tanh(a), lw.asinh(a), lw.acosh(1 + a), lw.atanh(a), lw.erf(a)),
        *(a**b, lw.atan2(a, b), lw.hypot(a, b), lw.copysign(a, -b), lw.fmod(a, b), lw.isnan(a)),
        *(lw.bit_cast(lw.bit_cast(a, i32) ^ 1, f32), lw.float16(a), lw.bfloat16(a)),
        *(lw.fast.exp2(a), lw.fast.log2(a), lw.fast.sin(a), lw.fast.cos(a), lw.fast.sqrt(a)),
        *(lw.fast.rsqrt(a), lw.fast.divide(a, b)),
    )
    for k, result in enumerate(results):
        out[i, k] = f32(result)


def scramble(x):
    for k in tuple(range(60)):
        x = (x ^ lw.uint32(k)) * lw.uint32(2654435761) + (x >> 7)
    return x


@lw.kernel
def control(n: lw.In[i32], steps: lw.Out[i32], hashes: lw.Out[lw.uint32]):
    i = lw.index()
    value, count = n[i], 0
    lw.check(value > 0, "a number is not positive")
    while True:
        if value <= 1:
            break
        value = 3 * value + 1 if value % 2 else value // 2
        count += 1
    for k in range(n[i], 0, -3):
        if k % 2:
            continue
        count += 1000
    steps[i] = count
    mixed = lw.uint32(n[i])
    for _ in tuple(range(24)):
        mixed = scramble(mixed)
    hashes[i] = mixed
    if n[i] == 27:
        print(f"{n[i]} takes {count % 1000} steps")


@lw.kernel(group=64)
def groups(x: lw.In[i32], out: lw.Out[i32, 2], totals: lw.InOut[i32]):
    i, own = lw.index(), lw.local_index()
    shared, kept = lw.Shared[i32](64), lw.Local[i32](3)
    shared[own] = kept[own % 3] = x[i]
    lw.barrier()
    out[i, 0] = shared[63 - own] + kept[0]
    out[i, 1] = lw.group_inclusive_sum(x[i])
    out[i, 2] = lw.group_exclusive_sum(x[i])
    out[i, 3] = lw.group_max(x[i])
    out[i, 4] = 10 * lw.group_index() + lw.group_count()
    lw.atomic_add(totals[0], x[i])
    lw.atomic_min(totals[1], x[i])
    lw.atomic_max(totals[2], x[i])
    lw.atomic_and(totals[3], x[i] | 6)
    lw.atomic_or(totals[4], x[i])
    lw.atomic_xor(totals[5], x[i])
    lw.atomic_exchange(totals[6], lw.atomic_load(totals[8]))
    lw.atomic_compare_exchange(totals[7], 0, 5)


@lw.kernel
def subgroups(x: lw.In[i32], out: lw.Out[i32, 2]):
    i = lw.index()
    out[i, 0] = lw.subgroup_size()
    out[i, 1] = lw.subgroup_lane()
    out[i, 2] = lw.subgroup_sum(x[i])
    out[i, 3] = lw.subgroup_inclusive_max(x[i])
    out[i, 4] = lw.subgroup_shuffle(x[i], 1)
    out[i, 5] = lw.popcount(lw.subgroup_ballot(x[i] > 0))
    out[i, 6] = lw.group_size() > 0


@lw.struct
class Particle:
    x: vec3
    alive: lw.uint8
    phase: lw.complex64
    mass: lw.float64


@lw.kernel(bounds="quiet")
def particles(wind: vec3, first: Particle, all: lw.InOut[Particle]):
    i = lw.index()
    all[i].x += wind * all[i].alive
    all[i].phase *= first.phase
    all[i].mass += first.mass + f32(all[i + 1000].alive)


@lw.kernel
def product(a: lw.In[f32, 2], b: lw.In[f32, 2], c: lw.Out[f32, 2], peaks: lw.Out[f32, 2]):
    i, j = lw.group_index(2)
    total = lw.Tile[f32](16, 16)
    for k in range((a.shape[1] + 15) // 16):
        total = lw.mma(a.tile((i, k), (16, 16)), b.tile((j, k), (16, 16)).T, total)
    c.store((i, j), total + f32(lw.arange(16)))
    if j == 0:
        rows = a.tile((i, 0), (16, 64), fill=-lw.inf)
        peaks.store((i, 0), lw.max(rows, axis=1, keepdims=True))


@lw.kernel
def norms(x: lw.In[vec3], y: lw.Out[f32]):
    i = lw.index()
    y[i] = lw.length(x[i]) * lw.stop_gradient(x[i].x)


@lw.kernel
def searches(grid: lw.PointGrid, mesh: lw.Mesh, x: lw.In[vec3], out: lw.Out[f32, 2]):
    i = lw.index()
    for _ in grid.near(x[i]):
        out[i, 0] += 1
    out[i, 1] = mesh.closest(x[i]).distance


@lw.stencil
def heat(u: lw.Near[f32], rate: f32):
    return u[0, 0] + rate * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])


@lw.stencil
def swirl(v: lw.Near[vec2], count: lw.Near[i32]):
    table = lw.Local[f32](2)
    table[count[0] & 1] = v[2].x
    return vec2(v[-1].y + table[0], lw.index()), count[0] + 1


KERNELS = [saxpy, integers, floats, control, groups, subgroups, particles, product, norms, searches]
CONTENTS = {each.__name__: each for each in [*KERNELS, heat, swirl]}
