"""Structs of arrays as kernels' parameters."""

import numpy as np
import pytest

import lanewise as lw

vec2 = lw.Vec[lw.float32, 2]


@lw.struct
class Motion:
    velocity: lw.In[vec2]
    step: float = 0.5

    def shift(self, i):
        return self.velocity[i] * self.step


@lw.struct
class Cloud:
    position: lw.InOut[vec2]
    motion: Motion
    height: lw.Out[lw.float32]
    axis: lw.Const[int] = 1

    @property
    def count(self):
        return len(self.position)


def height_of(cloud, i):
    return cloud.position[i][cloud.axis]


@lw.kernel
def move(offset: int, cloud: Cloud, scale: lw.float32):
    i = lw.index()
    cloud.position[i] += cloud.motion.shift(i + offset)
    cloud.height[i] = height_of(cloud, i) * scale + float(cloud.count)


def test_nested_structs_with_methods_defaults_and_constants(device):
    x, v = lw.asarray([[1.0, 2.0], [3.0, 4.0]]), lw.asarray([[2.0, 4.0], [6.0, 8.0]])
    cloud = Cloud(x, Motion(v), lw.empty(2))
    move.launch(2, 0, cloud, 10)
    assert (x.tolist(), cloud.height.tolist()) == ([[2, 4], [6, 8]], [42, 82])
    cloud.axis, cloud.motion.step = 0, lw.asarray(1.0)
    move.launch(2, 0, cloud, 10)
    assert (cloud.height.tolist(), cloud.count) == ([42, 122], 2)


def test_run_takes_host_arrays_and_no_out(reference):
    x, heights = move.run(1, 0, Cloud([[1, 2]], Motion(step=2, velocity=[[1, 1]])), 1)
    assert (x.tolist(), heights.tolist()) == ([[3, 4]], [5])


def test_a_plain_float_follows_the_other_parameters(reference):
    @lw.struct
    class Scaled:
        values: lw.InOut[lw.float64]
        factor: float

    @lw.kernel
    def scale(s: Scaled, extra: float):
        s.values[lw.index()] *= s.factor + extra

    assert scale.run(1, Scaled([1.0], 0.1), 0.2).tolist() == [0.1 + 0.2]


def test_a_struct_of_arrays_is_a_tree_for_grad(device):
    def total(motion):
        cloud = Cloud(lw.zeros((2, 2)), motion, lw.empty(2))
        move.launch(2, 0, cloud, 10)
        return lw.sum(cloud.height)

    slopes = lw.grad(total)(Motion(lw.asarray([[2.0, 4.0], [6.0, 8.0]])))
    assert (slopes.velocity.tolist(), slopes.step.item()) == ([[0, 5], [0, 5]], 120)


def test_grad_passes_on_the_fields_that_are_no_floats(reference):
    @lw.struct
    class Scene:
        x: lw.In[vec2]
        grid: lw.PointGrid
        pull: vec2 = (0, -10)
        scale: lw.float32 = 2
        count: int = 3

    x = lw.ones((1, 2))
    given = Scene(x, lw.PointGrid(x, 1))
    slopes = lw.grad(lambda s: lw.sum(s.x * s.pull) * s.scale * s.count)(given)
    assert (slopes.x.tolist(), slopes.pull.tolist(), slopes.scale.item()) == (
        [[0, -60]],
        [6, 6],
        -30,
    )
    assert (slopes.grid, slopes.count) == (given.grid, 3)


def test_errors_name_the_field(reference):
    x, heights = lw.zeros((2, 2)), lw.zeros(2)
    for error, words, action in [
        (TypeError, '"cloud" is a Cloud, but is given tuple', lambda: move.launch(2, 0, (x,), 1)),
        (TypeError, "takes 3 arguments, but 2", lambda: move.launch(2, 0, Cloud())),
        (TypeError, '"cloud.height" has not', lambda: move.launch(2, 0, Cloud(x, Motion(x)), 1)),
        (TypeError, '"cloud.motion" is a Motion', lambda: move.launch(2, 0, Cloud(x, x), 1)),
        (TypeError, "which is an Out", lambda: move.run(2, 0, Cloud(x, Motion(x), heights), 1)),
        (TypeError, "has no field speed", lambda: setattr(Motion(), "speed", 1)),
        (TypeError, "1 values and", lambda: Motion(x, velocity=x)),
        (TypeError, "holds arrays", lambda: lw.In[Motion]),
        (
            TypeError,
            '"cloud.motion.velocity" holds',
            lambda: move.launch(2, 0, Cloud(x, Motion(lw.zeros((2, 3))), heights), 1),
        ),
        (
            lw.KernelFault,
            '"cloud.motion.velocity"',
            lambda: move.run(2, 1, Cloud(np.zeros((2, 2), "f"), Motion(np.zeros((2, 2), "f"))), 1),
        ),
    ]:
        with pytest.raises(error, match=f"(?s){words}.*Fix: "):
            action()


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("m.step = 1.0", "is assigned to"),
        ("m.velocity[0] = m.velocity[1]", "read-only"),
        ("m.speed[0]", "has no field speed"),
    ],
)
def test_misuse_in_a_kernel_is_refused(statement, words):
    with pytest.raises(lw.CompileError, match=words):
        lw.kernel(f"def f(m: Motion):\n    {statement}")
