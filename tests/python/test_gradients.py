"""`grad` and its kin: their signatures, writes in place, refusals, rules of one's own, memory."""

import collections
import dataclasses
import gc
import math
import threading
import weakref

import numpy as np
import pytest

import lanewise as lw

X = np.array([0.5, -1.0, 2.0])


def close(got, wanted):
    np.testing.assert_allclose(np.asarray(got), wanted, rtol=2e-5, atol=1e-6)


def tensor(values=X):
    return lw.asarray(values, dtype=lw.float32)


def cubes(x):
    return lw.sum(x**3)


def test_trees_positions_and_aux(device):
    Layer = collections.namedtuple("Layer", "weight bias")

    def loss(scale, model, *, shift):
        layer = model["layers"][0]
        total = scale * lw.sum(layer.weight * layer.weight) + shift * layer.bias
        return total, {"size": layer.weight.size, "twice": layer.weight * 2}

    model = {"layers": [Layer(tensor(), 4.0)], "unused": tensor([1, 2]), "nothing": None}
    (value, aux), (by_model, by_scale) = lw.value_and_grad(loss, (-1, 0), has_aux=True)(
        3.0, model, shift=5
    )
    close(value, 3 * 5.25 + 20)
    close(by_scale, 5.25)
    close(by_model["layers"][0].weight, 6 * X)
    close(by_model["layers"][0].bias, 5)
    close(by_model["unused"], [0, 0])
    assert by_model["nothing"] is None and aux["size"] == 3
    close(aux["twice"].numpy(), 2 * X)


def test_any_order_in_any_mix(reference):
    slope = lw.sin
    for wanted in [math.cos(1), -math.sin(1), -math.cos(1), math.sin(1)]:
        slope = lw.grad(slope)
        close(slope(1.0), wanted)
    close(lw.jvp(lw.grad(cubes), (tensor(),), (tensor([1, 0, 2]),))[1], 6 * X * [1, 0, 2])
    close(lw.grad(lambda x: lw.jvp(cubes, (x,), (x,))[1])(tensor()), 9 * X**2)
    # The inner derivative must not see the outer one's argument as its own.
    close(lw.grad(lambda x: x * lw.grad(lambda y: x + y)(x))(2.0), 1)
    # At a minimum the cotangents are 0, and still have slopes.
    close(lw.grad(lw.grad(lambda x: lw.where(x < 1, (x * 3) ** 2, 0)))(0.0), 18)


def test_an_argument_is_apart_from_its_other_names(device):
    x = tensor()
    close(lw.grad(lambda y: lw.sum(x * y))(x), X)
    by_first, by_second = lw.grad(lambda a, b: lw.sum(a * a * b), (0, 1))(x, x)
    close(by_first, 2 * X * X)
    close(by_second, X * X)
    close(lw.grad(cubes)(lw.broadcast_to(x[1:], (2, 2))), [3 * X[1:] ** 2] * 2)
    same, pullback = lw.vjp(lambda a: a, x)
    same += 1
    seed = tensor()
    slope = pullback(seed)[0]
    slope *= 2
    close(x, X)
    close(seed, X)


@pytest.mark.parametrize("part", [slice(None), slice(1, None)])
def test_writes_to_arguments_reach_the_caller(device, part):
    def square_in_place(x):
        x[0] = x[0] * x[0]
        x *= 2
        return lw.sum(x)

    x, wanted = tensor(), X.copy()
    slope = lw.grad(square_in_place)(x[part])
    close(slope, [4 * X[part][0], *[2] * (len(X[part]) - 1)])
    wanted[part][0] **= 2
    wanted[part] *= 2
    close(x, wanted)


def test_a_pullback_keeps_the_values_that_it_saw(device):
    x, factor = tensor(), tensor([1, 2, 3])
    result, pullback = lw.vjp(lambda a: lw.exp(a * factor), x)
    wanted = np.exp(X * [1, 2, 3]) * [1, 2, 3]
    for written in (x, factor, result):
        written[1:] = 7
        close(pullback(lw.ones(3))[0], wanted)
    close(lw.grad(lambda a: lw.sum(pullback(a)[0] * a))(x), 2 * wanted * [0.5, 7, 7])


def test_host_control_flow_and_printing(device):
    lines = []

    def newton(a):
        root = a * 1
        while abs(root * root - a) > 1e-5:
            root = (root + a / root) / 2
            lines.append((f"{root:.2f}", str(root), int(root), float(lw.floor(root))))
        return root + float(lw.stop_gradient(root))

    close(lw.grad(newton)(9.0), 1 / 6)
    assert lines[0] == ("5.00", "5.0", 5, 5.0)


@pytest.mark.parametrize("use", ["lw.where(lw.isnan(rows[:, :1]), 0, y)", "y[:1]", "y[[0]]"])
def test_an_unused_row_of_a_product_may_hold_anything(device, use):
    rows = tensor([[1, 2], [math.nan, math.inf]])

    def loss(w):
        return lw.sum(eval(use, {"lw": lw, "rows": rows, "y": lw.tanh(rows @ w) @ w}))

    w = tensor([[0.1, 0.2], [0.3, -0.1]])
    close(lw.grad(loss)(w), lw.grad(lambda w: lw.sum(lw.tanh(rows[:1] @ w) @ w))(w).numpy())


def test_other_types_and_devices(host_device):
    def mixed(x):
        wide = lw.astype(x, lw.float64).to("reference") * lw.arange(3, device="reference")
        return lw.sum(wide.to(host_device)) + lw.sum(lw.astype(x, lw.int32))

    slope = lw.grad(mixed)(lw.asarray(X, dtype=lw.float16))
    assert slope.dtype == lw.float16
    close(slope, [0, 1, 2])
    close(lw.grad(lw.atan)(lw.asarray(300, dtype=lw.float16)), np.float16(1 / 90001))
    picks = lw.zeros(5000, dtype=lw.int32)  # A float16 total would stop at 2,048.
    assert lw.grad(lambda x: lw.sum(x[picks]))(lw.ones(2, dtype=lw.float16))[0].item() == 5000


def on_another_thread(x):
    caught = []

    def work():
        try:
            x * 2
        except lw.Error as error:
            caught.append(error)

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    raise caught[0]


def into_numpy(x):
    lw.from_dlpack(np.zeros(3, "float32"))[...] = x


LOSSES = {
    "float": (lambda x: float(x[0]), "stop_gradient"),
    "math": (lambda x: math.sin(lw.sum(x)), "stop_gradient"),
    "numpy": (lambda x: (x * 2).numpy(), "stop_gradient"),
    "asarray": (lambda x: lw.asarray([x[0], x[1]]), "stop_gradient"),
    "dlpack": (np.from_dlpack, "stop_gradient"),
    "read_async": (lambda x: x.read_async(), "stop_gradient"),
    "histogram's edges": (lw.histogram, "stop_gradient"),
    "shared memory": (into_numpy, "host or another library"),
    "thread": (on_another_thread, "another thread"),
    "graph": (lambda x: lw.Graph.record(None, lambda: x.__imul__(2)), "record the whole call"),
}


@pytest.mark.parametrize("name", LOSSES)
def test_no_derivative_is_lost_in_silence(name):
    lose, advice = LOSSES[name]
    with lw.Device("cpu").use():
        x = tensor()
        with pytest.raises(lw.NotDifferentiable, match=advice):
            lw.grad(lambda a: (lose(a), lw.sum(a))[1])(x)
        close(x.numpy(), X)
        close(lw.grad(cubes)(x), 3 * X**2)


def test_a_graph_or_a_shader_needs_a_rule(webgpu):
    shader = lw.Shader.wgsl("""
        @group(0) @binding(0) var<storage, read> x: array<f32>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) { y[id.x] = x[id.x] * x[id.x]; }
    """)

    def square(x):
        y = lw.zeros(3)
        shader.launch((3, 1, 1), {0: x, 1: y})
        return y

    with pytest.raises(lw.NotDifferentiable, match="custom_vjp"):
        lw.vjp(square, tensor())
    ruled = lw.custom_vjp(square)
    ruled.defvjp(lambda x: (square(x), x), lambda x, seed: (2 * x * seed,))
    close(lw.grad(lambda x: lw.sum(ruled(x)))(tensor()), 2 * X)

    state = lw.zeros(3)
    graph = lw.Graph.record(None, lambda: state.__imul__(2))
    with pytest.raises(lw.NotDifferentiable, match="graph"):
        lw.vjp(lambda x: (state.__iadd__(x), graph.launch()), tensor())


def test_constants_overwrite_derivatives(device):
    def function(x):
        y, z = x * 2, x * 3
        y[1:].write(np.float32([5, 6]))
        z[...] = 1
        return lw.sum(y * y) * z.numpy().sum() + lw.sum(lw.histogram(x, range=(0, 1))[0])

    close(lw.grad(function)(tensor()), [12, 0, 0])


def test_bad_calls(reference):
    x = tensor()
    for error, text, call in [
        (TypeError, "reduce the result", lambda: lw.grad(lw.sin)(x)),
        (TypeError, "has_aux", lambda: lw.grad(lambda a: (cubes(a), 1))(x)),
        (TypeError, "a pair", lambda: lw.grad(cubes, has_aux=True)(x)),
        (TypeError, "int32", lambda: lw.grad(cubes)(lw.arange(3, dtype=lw.int32))),
        (TypeError, "str", lambda: lw.grad(cubes)("x")),
        (TypeError, "function itself", lambda: lw.grad(cubes(x))),
        (TypeError, "two tuples", lambda: lw.jvp(cubes, x, x)),
        (ValueError, "by position", lambda: lw.grad(cubes)(x=x)),
        (ValueError, "once", lambda: lw.grad(cubes, (0, 0))(x)),
        (ValueError, "shape", lambda: lw.vjp(lw.sin, x)[1](x[1:])),
        (ValueError, "nesting", lambda: lw.vjp(lw.sin, x)[1]((x, x))),
        (ValueError, "float64", lambda: lw.jvp(cubes, (x,), (lw.astype(x, lw.float64),))),
        (ValueError, "defvjp", lambda: lw.custom_vjp(cubes)(x)),
        (ZeroDivisionError, "", lambda: lw.grad(lambda a: a * (1 / 0))(x)),
    ]:
        with pytest.raises(error, match=text or None):
            call()
    close(x.numpy(), X)
    close(lw.grad(lambda a: cubes(a[0]), allow_int=True)((x, lw.arange(2)))[1], [0, 0])


def test_custom_rules(device):
    def soft(scale, x, parts):
        return {"y": scale * lw.log1p(lw.exp(x)) * parts[0]}

    def forward(scale, x, parts):
        return ruled(scale, x, parts), (x, parts[0], "text")

    def backward(scale, residuals, seed):
        x, factor, _ = residuals
        return scale * seed["y"] * factor / (1 + lw.exp(-x)), None

    ruled = lw.custom_vjp(soft, nondiff_argnums=(0,))
    ruled.defvjp(forward, backward)

    def total(x):
        return lw.sum(ruled(2, x, parts=[tensor([1, 1, 3])])["y"])

    x, sigmoid = tensor([0, 100, 1]), 1 / (1 + np.exp([0, -100, -1]))
    close(lw.grad(total)(x), 2 * sigmoid * [1, 1, 3])
    close(lw.grad(lw.checkpoint(total))(x), 2 * sigmoid * [1, 1, 3])
    curvature = 2 * sigmoid * (1 - sigmoid) * [1, 1, 3]
    close(lw.jvp(lw.grad(total), (x,), (lw.ones(3),))[1], curvature)
    close(lw.grad(lambda x: lw.sum(lw.grad(total)(x)))(x), curvature)


def test_custom_rules_that_would_be_wrong(reference):
    def with_rules(function, backward):
        ruled = lw.custom_vjp(function)
        ruled.defvjp(lambda x: (function(x), None), backward)
        return ruled

    def captures(x):
        return lw.sum(with_rules(lambda y: x * y, lambda _, seed: (seed,))(x))

    with pytest.raises(lw.NotDifferentiable, match="pass that value as an argument"):
        lw.grad(captures)(tensor())
    with pytest.raises(ValueError, match="read-only"):
        lw.vjp(with_rules(lambda y: y.__iadd__(1), lambda _, seed: (seed,)), tensor())
    with pytest.raises(ValueError, match="shape"):
        lw.grad(with_rules(lw.sum, lambda _, seed: (seed,)))(tensor())
    with pytest.raises(ValueError, match="a tuple of 1 belongs"):
        lw.grad(with_rules(lw.sum, lambda _, seed: seed))(tensor())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_check_gradient_finds_what_is_wrong(reference, dtype):
    x = np.linspace(1, 2, 300, dtype=dtype)
    factors = lw.ones(300, dtype=dtype)
    ruled = lw.custom_vjp(lw.sin)
    ruled.defvjp(lambda a: (lw.sin(a), a), lambda a, seed: (seed * lw.cos(a) * factors,))
    lw.check_gradient(lambda a, power: ruled(a) ** power, x, 2)
    factors[7] = 1.2
    for wrong in (ruled, lambda a: a * lw.stop_gradient(a)):
        with pytest.raises(ValueError, match="finite differences give"):
            lw.check_gradient(wrong, x)


def test_a_checkpoint_repeats_what_ran_and_not_the_function(device):
    state, calls = lw.zeros(3), []

    def function(x, wrap):
        state[...] = 1
        for k in range(3):

            @wrap
            def step():
                calls.append(k)  # noqa: B023
                state[1:] *= wrap(lw.sin)(x[1:] * k + state[:-1])  # noqa: B023

            step()
        return lw.sum(state * state)

    plain = lw.grad(function)(tensor(), lambda f: f).numpy()
    assert np.count_nonzero(plain) == 2
    close(lw.grad(function)(tensor(), lw.checkpoint), plain)
    assert calls == [0, 1, 2] * 2
    lw.check_gradient(lw.grad(lw.checkpoint(lambda x: cubes(lw.sin(x)))), tensor())


def peak_arrays(work, size):
    """How many arrays of that size are in use at most, sampled whenever `work` calls back."""
    device, samples = lw.default_device(), []
    gc.collect()
    device.synchronize()
    before = device.memory_stats().in_use
    work(lambda: samples.append(device.memory_stats().in_use - before))
    return max(samples) / (4 * size)


def test_only_needed_values_are_kept(host_device):
    size = 1 << 12
    x = lw.eval(lw.ones(size))

    def steps(step, count):
        def run(a):
            for _ in range(count):
                a = lw.eval(step(a))
            return a

        return run

    def kept_by(function):
        return peak_arrays(lambda sample: (lw.vjp(function, x), sample()), size)

    assert kept_by(steps(lambda a: a * 0.5 + lw.roll(a, 1), 36)) <= 2
    assert 35 <= kept_by(steps(lw.sin, 36)) <= 37
    assert kept_by(steps(lw.checkpoint(steps(lw.sin, 6)), 6)) <= 7

    def history(a, wrap=lambda f: f):
        rows = lw.zeros((37, size))
        rows[0] = a
        for k in range(36):
            wrap(lambda k: rows.__setitem__(k + 1, lw.sin(rows[k])))(k)
        return rows

    assert kept_by(history) <= 2.2 * 37
    assert kept_by(lambda a: history(a, lw.checkpoint)) <= 3.2 * 37
    forward = steps(lambda a: lw.sin(a), 36)
    assert (
        peak_arrays(lambda sample: lw.jvp(lambda a: (forward(a), sample()), (x,), (x,)), size) <= 40
    )


def test_a_training_step_in_a_graph(device):
    rows, weights = tensor([[1, 2, 0], [0, 1, -1]]), tensor()
    losses = lw.zeros(())

    def step():
        value, slope = lw.value_and_grad(lambda w: lw.sum((rows @ w) ** 2))(weights)
        losses[...] += value
        weights[...] -= 0.05 * slope

    graph = lw.Graph.record(device, step)
    wanted, total, matrix = X.copy(), 0, rows.numpy()
    for _ in range(3):
        graph.launch()
        total += np.sum((matrix @ wanted) ** 2)
        wanted -= 0.1 * matrix.T @ matrix @ wanted
    close(weights, wanted)
    close(losses, total)


def test_threads_take_derivatives_of_one_tensor_at_once(host_device):
    x, found = tensor(), []

    def work(k):
        for _ in range(30):
            found.append(lw.grad(lambda a: lw.sum(a * x) * k)(x).numpy() / k)

    threads = [threading.Thread(target=work, args=(k,)) for k in (1, 2, 3, 4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    close(found, [X] * 120)


def test_writes_to_arguments_that_share_elements_are_refused(reference):
    def function(a, b):
        a[0] = 10
        return lw.sum(a * b)

    x = tensor([1, 2, 3, 4])
    with pytest.raises(lw.NotDifferentiable, match="shares elements"):
        lw.grad(function, (0, 1))(x[:2], x[1:3])
    for part in (x, x[:2]):
        with pytest.raises(lw.NotDifferentiable, match="shares elements"):
            lw.grad(lambda a, b: function(a, b) + function(b, a))(part, part)
    x = tensor([1, 2, 3, 4])
    close(lw.grad(function, (0, 1))(x[::2], x[1::2])[1], [10, 3])


@pytest.mark.parametrize("dtype", [lw.float16, lw.bfloat16])
@pytest.mark.parametrize("part", [slice(None), slice(1)])
def test_many_uses_of_16_bit_floats_add_up(reference, dtype, part):
    def total(w):
        return sum(lw.sum(w[part], dtype=lw.float32) for _ in range(2560))

    assert lw.grad(total)(lw.ones(20, dtype=dtype))[0].item() == 2560


def test_a_rule_sees_its_settings_and_residuals_as_they_were(reference):
    Saved = dataclasses.make_dataclass("Saved", ["factor"], frozen=True)
    first, second = tensor(2), tensor(3)
    ruled = lw.custom_vjp(lambda scale, x: scale * second * x, nondiff_argnums=(0,))
    ruled.defvjp(
        lambda scale, x: (scale * second * x, Saved(second)),
        lambda scale, saved, seed: (scale * saved.factor * seed,),
    )

    def function(model):
        result = ruled(first, model.factor)
        first[...], second[...] = 10, 10
        return result

    close(lw.grad(function)(Saved(1.0)).factor, 6)


def test_check_gradient_takes_a_rule_that_uses_the_host(reference):
    def ruled(factor):
        function = lw.custom_vjp(lw.sin)
        function.defvjp(
            lambda x: (lw.sin(x), x), lambda x, seed: (factor * np.cos(x.numpy()) * seed.numpy(),)
        )
        return function

    lw.check_gradient(ruled(1), X)
    with pytest.raises(lw.NotDifferentiable, match="stop_gradient"):
        lw.check_gradient(lambda x: x.numpy(), X)
    with pytest.raises(ValueError, match="finite differences give"):
        lw.check_gradient(ruled(1.01), X)


@pytest.mark.parametrize("transform", [lw.grad, lw.value_and_grad, lw.checkpoint, lw.custom_vjp])
def test_a_dropped_function_frees_what_it_captured_without_the_collector(transform):
    def function(x):
        return lw.sum(x)

    watched, made = weakref.ref(function), transform(function)
    gc.disable()
    try:
        del function, made
        assert watched() is None
    finally:
        gc.enable()
