"""Derivatives of launches: arithmetic, control flow and loops, and gradients inside a kernel."""

import math

import numpy as np
import pytest
from gradient_support import both_modes, close, jacobian, mapping, uniform

import lanewise as lw
from lanewise import In, InOut, Out


def test_values_arrays_and_vectors(real):
    vec3, mat3 = lw.Vec[real, 3], lw.Mat[real, 3, 3]

    @lw.kernel
    def turn(gain: real, shift: vec3, m: In[mat3], p: In[vec3], out: Out[vec3]):
        i = lw.index()
        out[i] = gain * lw.normalize(lw.inverse(m[i]) @ p[i]) + lw.cross(shift, p[i])

    def f(gain, shift, m, p):
        out = lw.empty_like(p)
        turn.launch(len(p), gain, shift, m, p, out)
        return out

    m = uniform(real, 5, 3, 3) + 3 * lw.eye(3, dtype=real)
    lw.check_gradient(f, uniform(real), uniform(real, 3), m, uniform(real, 5, 3))


def test_structs_keep_their_integers(real):
    @lw.struct
    class Body:
        place: lw.Vec[real, 2]
        steps: lw.int32
        mass: real

    @lw.kernel
    def move(like: Body, bodies: InOut[Body]):
        i = lw.index()
        for _ in range(bodies[i].steps):
            bodies[i].place *= bodies[i].mass * like.mass

    @lw.kernel
    def weigh(bodies: In[Body], out: InOut[real]):
        lw.atomic_add(out[0], bodies[lw.index()].place.x)

    def f(bodies):
        total = lw.zeros(1, dtype=real)
        move.launch(2, Body(mass=0.5), bodies)
        weigh.launch(2, bodies, total)
        return total[0]

    given = [Body((1, 1), 2, 3), Body((5, 1), 1, 4)]
    slopes = lw.grad(f)(lw.Buffer(np.array(given, Body.dtype))).numpy()
    assert slopes["place"].tolist() == [[2.25, 0], [2, 0]]
    assert slopes["mass"].tolist() == [1.5, 2.5]
    assert slopes["steps"].tolist() == [0, 0]


def test_an_arm_that_is_not_taken_gives_exactly_zero(real):
    def chosen(x):
        a = lw.select(x > 0, lw.sqrt(x), 0)
        b = lw.sqrt(max(x, 0.0) if x > 1 else 0.0)
        if x < 0:
            return a + lw.log(-x)
        return a + b

    both_modes(mapping(chosen, real), [-2, 0, 0.25, 4], [-0.5, 0, 1, 0.5], real)


def test_special_points_of_composite_functions(real):
    vec2, mat2 = lw.Vec[real, 2], lw.Mat[real, 2, 2]
    tiny, huge = (1e-30, 1e30) if real == lw.float32 else (1e-200, 1e200)
    cases = [
        (lambda x: lw.length(vec2(3 * x, 4 * x)), [0, tiny, -huge, 1], [0, 5, -5, 5]),
        (lambda x: lw.normalize(vec2(x, tiny)).x * tiny, [0], [1]),
        (lambda x: lw.determinant(mat2(x, tiny, 0, 3)), [2, tiny], [3, 3]),
        (lambda x: lw.inverse(mat2(x, tiny, 0, 1))[0, 0], [2], [-0.25]),
        (lambda x: lw.logaddexp(x, 1.0), [1, 1 + math.log(3)], [0.5, 0.75]),
        (lambda x: x % 2, [4, -3.5], [1, 1]),
        (lambda x: lw.nextafter(x, 9.0) + abs(x), [0, 2], [1, 2]),
        (lambda x: lw.clamp(x, 0, 1) + lw.floor(x) + lw.sign(x), [-1, 0.5, 2], [0, 1, 0]),
        (lambda x: lw.stop_gradient(x) * x, [3], [3]),
    ]
    for function, points, slopes in cases:
        both_modes(mapping(function, real), points, slopes, real)


@pytest.mark.parametrize("edge", ["clamp", "stored"])
def test_sample_has_a_slope_at_whole_coordinates(real, edge):
    boundary = getattr(lw.Boundary, edge)()

    @lw.kernel
    def warp(image: In[real, 2], where: In[real], out: Out[real]):
        i = lw.index()
        out[i] = lw.sample(image, (1, where[i]), boundary)

    def f(image, where):
        out = lw.empty_like(where)
        warp.launch(len(where), image, where, out)
        return out

    image = lw.asarray([[0, 0, 0], [1, 3, 8]], dtype=real)
    slopes = [2, 2, 5, 5 if edge == "stored" else 0]
    both_modes(lambda where: f(image, where), [0, 0.5, 1, 2], slopes, real)
    lw.check_gradient(f, image, lw.asarray([0.25, 1.5], dtype=real))


@pytest.mark.parametrize("half", [lw.float16, lw.bfloat16])
def test_sixteen_bit_floats_sum_their_slopes_in_float32(device, half):
    @lw.kernel
    def spread(x: In[half], y: InOut[half]):
        i = lw.index()
        y[i] = y[i] * x[0] + x[1]

    def f(x, y):
        spread.launch(4096, x, y)
        return lw.sum(lw.astype(y, lw.float32))

    x, y = lw.full(2, 3, dtype=half), lw.full(4096, 0.5, dtype=half)
    dx, dy = (lw.astype(each, lw.float32).numpy() for each in lw.grad(f, (0, 1))(x, y))
    assert dx.tolist() == [2048, 4096]
    assert set(dy) == {3}


def test_loops_that_leave_early(real):
    def orbit(x):
        p, k = x, 0
        while True:
            k += 1
            if k % 3 == 0:
                continue
            for j in range(5, 0, -2):
                if j * k > 20:
                    break
                p = lw.sin(p) + x / j
            if k > 6 and x > 0:
                return p * p
            if k > 40:
                break
        return p

    lw.check_gradient(mapping(orbit, real), lw.asarray([-0.7, -0.3, 0.4, 0.8], dtype=real))


@pytest.mark.parametrize("count", [0, 1, 31, 32, 33, 34, 700])
def test_a_recurrence_of_any_length(real, count):
    @lw.kernel
    def grow(n: int, x: In[real], out: Out[real]):
        i = lw.index()
        p = x[i]
        for _ in range(n):
            p = p / (1 + p)
        out[i] = p

    def f(x):
        out = lw.empty_like(x)
        grow.launch(2, count, x, out)
        return out

    x = np.array([0.01, 0.002])
    both_modes(f, x, 1 / (1 + count * x) ** 2, real)


@pytest.mark.parametrize("count", [5, 40])
def test_only_the_nearest_of_many_gets_a_slope(real, count):
    vec2 = lw.Vec[real, 2]

    @lw.kernel
    def nearest(points: In[vec2], centres: In[vec2], out: Out[real]):
        least = 9.0
        for k in range(len(centres)):
            least = min(least, lw.length(points[lw.index()] - centres[k]))
        out[lw.index()] = least

    def distances(points, centres):
        out = lw.empty(7, dtype=real)
        nearest.launch(7, points, centres, out)
        return out

    points, centres = uniform(real, 7, 2), uniform(real, count, 2)
    apart = points.numpy()[:, None] - centres.numpy()
    chosen = np.linalg.norm(apart, axis=2).argmin(1)
    away = apart[range(7), chosen] / np.linalg.norm(apart[range(7), chosen], axis=1)[:, None]
    weights = np.arange(7.0) - 2
    by_centres = np.zeros((count, 2))
    np.subtract.at(by_centres, chosen, weights[:, None] * away)

    def pull(w):
        return lw.vjp(distances, points, centres)[1](w)

    got = pull(lw.asarray(weights, dtype=real))
    close(got[0], weights[:, None] * away, real)
    close(got[1], by_centres, real)
    # A cotangent of zero is skipped, but its own derivative is not.
    zeros = lw.zeros(7, dtype=real)
    close(lw.jvp(pull, (zeros,), (lw.asarray(weights, dtype=real),))[1][1], by_centres, real)
    close(lw.grad(lambda w: lw.sum(pull(w)[0]))(zeros), away.sum(1), real)


def test_a_million_iterations_need_little_memory():
    count = 10**6

    def recurrence(x):
        p = x
        for _ in range(count):
            p = p / (1 + p)
        return p

    def series(x):
        total, k = 0.0, 0
        while k < count:
            k += 1
            total += x * x / count
        return total

    with lw.Device("cpu").use():
        x = np.array([1e-6, 3e-6])
        both_modes(mapping(recurrence, lw.float64), x, 1 / (1 + count * x) ** 2, lw.float64)
        both_modes(mapping(series, lw.float64), x, 2 * x, lw.float64)


def test_derivatives_of_a_gradient(host_device):
    real = lw.float64

    @lw.kernel
    def grow(n: int, table: In[int], x: In[real], out: Out[real]):
        i = lw.index()
        p = x[table[i]]
        for _ in range(n):
            p = p / (1 + p)
        out[table[i]] = p

    def f(x):
        out = lw.empty_like(x)
        grow.launch(3, 40, lw.asarray([1, 0, 1], dtype=lw.int32), x, out)
        return lw.sum(out)

    x = np.array([0.01, 0.02])
    both_modes(lw.grad(f), x, -80 / (1 + 40 * x) ** 3, real)
    third = lw.grad(lambda p: lw.sum(lw.grad(lambda q: lw.sum(lw.grad(f)(q)))(p)))
    close(third(lw.asarray(x, dtype=real)), 9600 / (1 + 40 * x) ** 4, real)


def test_values_keep_their_bits(real):
    def mixed(x):
        square = x * x
        return lw.exp(square * 3 + x) + x * 1.1 - lw.length(lw.Vec[real, 2](x, square)) * x

    f, x = mapping(mixed, real), uniform(real, 200)
    plain = f(x).numpy().tobytes()
    assert lw.jvp(f, (x,), (x,))[0].numpy().tobytes() == plain
    assert lw.vjp(f, x)[0].numpy().tobytes() == plain


def test_prints_and_checks_happen_once(host_device, capfd):
    @lw.kernel
    def noisy(x: In[float], y: Out[float]):
        print("lane", lw.index())
        lw.check(x[0] > 0, "x must be positive")
        y[0] = x[0] * x[0]

    def f(x):
        y = lw.empty_like(x)
        noisy.launch(1, x, y)
        return y

    both_modes(f, [3], [6], lw.float32)
    host_device.synchronize()
    assert capfd.readouterr().out.count("lane 0") == 2
    with pytest.raises(lw.KernelFault, match="x must be positive"):
        lw.jvp(f, (-lw.ones(1),), (lw.ones(1),))
        host_device.synchronize()


def test_gradients_inside_a_kernel(real):
    vec2 = lw.Vec[real, 2]

    @lw.struct
    class Spring:
        rest: real
        turns: lw.int32

    def energy(p, spring):
        stretch = lw.length(p) - spring.rest
        total = 0.0
        for _ in range(spring.turns):
            total += stretch * stretch
        return total

    force = lw.grad(energy)

    @lw.kernel
    def pull(p: In[vec2], weights: In[real], out: Out[real, 2]):
        i = lw.index()
        x = p[i].x
        value, (along, spring) = lw.value_and_grad(energy, (0, 1))(p[i], Spring(1, 3))
        slope, other = lw.grad(lambda t: (t * t * x * weights[1], t + 1), has_aux=True)(x)
        curve = lw.grad(lw.grad(lambda t: t**3))(x)
        found = (value, along.x, force(p[i], Spring(1, 3)).y, spring.rest, slope, other, curve)
        for k, each in enumerate(found):
            out[i, k] = each

    def f(p, weights):
        out = lw.empty((len(p), 7), dtype=real)
        pull.launch(len(p), p, weights, out)
        return out

    p, weights = lw.asarray([[3, 4], [0, 0]], dtype=real), lw.asarray([0, 2], dtype=real)
    close(f(p, weights), [[48, 14.4, 19.2, -24, 36, 4, 18], [3, 0, 0, 6, 0, 1, 0]], real)
    lw.check_gradient(f, p[:1], weights)


def test_a_function_with_its_own_array_inside_a_kernel(real):
    def power(x):
        terms = lw.Local[real](4)
        terms[0] = x
        for k in range(1, 4):
            terms[k] = terms[k - 1] * x
        return terms[3]

    slope = lw.grad(power)
    f = mapping(lambda x: slope(x), real)
    close(f(lw.asarray([2], dtype=real)), [32], real)
    close(jacobian(f, [2], real), [[48]], real)


def test_functions_that_were_wrapped_for_tensors_inside_a_kernel(reference):
    cube = lw.checkpoint(lambda p: p * p * p)
    f = mapping(lambda x: lw.grad(cube)(x) + lw.checkpoint(cube)(x), lw.float64)
    close(jacobian(f, [2], lw.float64), [[24]], lw.float64)

    rounded = lw.custom_vjp(lambda p: lw.round(p))
    rounded.defvjp(lambda p: (lw.round(p), None), lambda _, change: (change,))
    with pytest.raises(lw.CompileError, match=r"test_kernel_gradients.py.*custom_vjp"):
        mapping(lambda x: rounded(x), lw.float64)

    def as_the_fix_says(x):
        return lw.stop_gradient(lw.round(x)) + lw.stop_gradient(x * x) * (x - lw.stop_gradient(x))

    f = mapping(as_the_fix_says, lw.float64)
    close(f(lw.asarray([2.25], dtype=lw.float64)), [2], lw.float64)
    close(jacobian(f, [2.25], lw.float64), [[2.25**2]], lw.float64)


def test_a_gradient_in_a_helper_a_branch_and_a_loop(host_device):
    def slope(table, n, x):
        def recurrence(p):
            for _ in range(n):
                p = p / (table[0] + p)
            return p

        return lw.grad(recurrence)(x)

    def total(x):
        table, found = lw.Local[lw.float64](1), 0.0
        table[0] = 1
        for n in range(39, 41):
            found += lw.select(x > 0, slope(table, n, x), 0) + (slope(table, 2, x) if x > 1 else 0)
        return found

    f, x = mapping(total, lw.float64), np.array([0.01, 2])
    expected = 1 / (1 + 39 * x) ** 2 + 1 / (1 + 40 * x) ** 2 + [0, 2 / 25]
    close(f(lw.asarray(x)), expected, lw.float64)
    lw.check_gradient(lw.checkpoint(f), x)


REFUSED_IN_KERNELS = {
    "writes .y., which is not its own": (
        "def f(p):\n  y[0] = p\n  return p\n y[1] = lw.grad(f)(x[0])"
    ),
    "holds no floats": "y[0] = lw.grad(lambda k: x[k])(lw.index())",
    "function that gives": "y[0] = lw.grad(lambda p: (p, p))(x[0])",
    "stop_gradient is given": "y[0] = lw.stop_gradient(x)[0]",
    "grad is given the array": "y[0] = lw.grad(lambda p: p[0] * p[1][0])((x[0], x))[0]",
    "the positions 1": "y[0] = lw.grad(lambda p: p, 1)(x[0])",
    "jvp, vjp and": "y[0] = lw.jvp(lambda p: p, (x[0],), (x[1],))[1]",
    "history of an array": (
        "def f(p):\n  own = lw.Local[float](2)\n  for k in range(len(x)):\n"
        "   own[k % 2] = p * own[0] + 1\n  return own[1]\n y[0] = lw.grad(f)(x[0])"
    ),
}


@pytest.mark.parametrize("problem", REFUSED_IN_KERNELS)
def test_what_a_kernel_cannot_take_the_gradient_of(problem):
    source = f"def k(x: lw.In[float], y: lw.Out[float]):\n {REFUSED_IN_KERNELS[problem]}"
    with pytest.raises((lw.NotDifferentiable, lw.CompileError), match=problem):
        lw.kernel(source)


REFUSED = {
    "old value of an atomic reaches": "y[i] = lw.atomic_add(total[0], x[i])",
    "needs the old value of an atomic": "y[lw.atomic_add(count[0], 1)] = x[i]",
    "other than atomic_add": "lw.atomic_max(total[0], x[i])",
    "become a float again": "y[i] = lw.bit_cast(lw.bit_cast(x[i], lw.int32) >> 1, lw.float32)",
    "stored as an integer": "count[i] = lw.bit_cast(x[i], lw.int32)",
}


def launcher(statement):
    kernel = lw.kernel(
        "def k(x: In[float], y: InOut[float], total: InOut[float], count: InOut[int]):\n"
        f" i = lw.index()\n {statement}"
    )
    arrays = lw.zeros(2), lw.zeros(2), lw.zeros(2, dtype=lw.int32)

    def f(x):
        kernel.launch(2, x, *arrays)
        return lw.sum(arrays[0]) + arrays[1][0]

    return f, arrays


@pytest.mark.parametrize("problem", REFUSED)
def test_refusals_come_before_any_work(reference, problem):
    f, arrays = launcher(REFUSED[problem])
    with pytest.raises(lw.NotDifferentiable, match=rf"(?s):3\): .*{problem}.*Fix:"):
        lw.grad(f)(lw.ones(2))
    assert not any(x.numpy().any() for x in arrays)


def test_groups_that_the_library_chooses_are_refused(reference):
    with pytest.raises(lw.NotDifferentiable, match="uses local_index, but states no group size"):
        lw.grad(launcher("y[i] = x[lw.local_index()]")[0])(lw.ones(2))


@pytest.mark.parametrize(
    ("statement", "slope"),
    [
        ("y[i] = x[i] * (1 if lw.bit_cast(x[i], lw.int32) < 0 else 2)", 2),
        ("y[i] = 3 * x[i]; count[i] = lw.bit_cast(lw.stop_gradient(x[i]), lw.int32)", 3),
        ("y[i] = x[i]; lw.atomic_max(count[0], lw.atomic_add(count[1], int(x[i])))", 1),
    ],
)
def test_bits_and_atomics_that_do_not_matter(reference, statement, slope):
    assert lw.grad(launcher(statement)[0])(lw.ones(2)).numpy().tolist() == [slope] * 2
