"""`lw.Quat` against SciPy's rotations, in kernels and on the host."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

import lanewise as lw

quat, vec3 = lw.Quat[lw.float32], lw.Vec[lw.float32, 3]
RANDOM = np.random.default_rng(3)
# Both sides of where a series takes over, and both ends.
ANGLES = np.array([0, 1e-20, 1e-6, 0.009, 0.011, 0.019, 0.021, 1, 2, 3, np.pi - 1e-3, np.pi - 1e-6])
AXES = np.concatenate([RANDOM.normal(size=(len(ANGLES) - 3, 3)), np.eye(3)])
AXES /= np.linalg.norm(AXES, axis=1, keepdims=True)
TURNS = Rotation.from_rotvec(AXES * ANGLES[:, None])
OTHERS = Rotation.from_quat(RANDOM.normal(size=(len(ANGLES), 4)))
POINTS = RANDOM.normal(size=(len(ANGLES), 3))


def in_kernel(function, result, *kinds):
    """Launches `function` on the elements of tensors, and gives a tensor."""
    first, second = kinds[0], kinds[-1]

    @lw.kernel
    def each(a: lw.In[first], b: lw.In[second], out: lw.Out[result]):
        i = lw.index()
        out[i] = function(*(a[i], b[i])[: len(kinds)])

    def launch(*arrays):
        given = [lw.astype(lw.asarray(x), result.component) for x in arrays]
        out = lw.empty((len(given[0]), *result.shape), dtype=result.component)
        each.launch(len(out), given[0], given[-1], out)
        return out

    return launch


@pytest.fixture
def apply(real):
    """Gives what a function makes of each row, which must be alike in a kernel and on the host."""
    kinds = {(4,): lw.Quat[real], (3,): lw.Vec[real, 3], (3, 3): lw.Mat[real, 3, 3]}

    def both(function, shape, *arrays):
        arrays = [np.asarray(x, real.dtype) for x in arrays]
        types = [kinds[x.shape[1:]] for x in arrays]
        found = in_kernel(function, kinds[shape], *types)(*arrays).numpy()
        rows = [
            [kind(x) for kind, x in zip(types, row, strict=True)]
            for row in zip(*arrays, strict=True)
        ]
        return np.array([found, [function(*row) for row in rows]])

    return both


def assert_near(found, expected, *, signed=True, relative=False):
    if not signed:
        expected = expected * np.sign(np.sum(found * expected, axis=-1, keepdims=True))
    size = np.abs(expected).max(axis=-1, keepdims=True) if relative else 1
    errors = np.abs(found - expected) / np.finfo(found.dtype).eps
    assert (errors <= 16 * size).all(), errors.max(axis=-1)


@pytest.mark.parametrize("scale", [1, -3, 1e30, 1e-30])
def test_any_multiple_rotates_as_scipy_does(apply, scale):
    q = OTHERS.as_quat() * scale
    assert_near(apply(lambda q, v: q.rotate(v), (3,), q, POINTS), OTHERS.apply(POINTS))
    assert_near(apply(lambda q: q.to_matrix(), (3, 3), q), OTHERS.as_matrix())
    assert_near(apply(lambda q: lw.normalize(q), (4,), q), OTHERS.as_quat() * np.sign(scale))
    inverses = apply(lambda q: lw.inverse(q), (4,), q)
    assert_near(inverses, OTHERS.as_quat() * [-1, -1, -1, 1] / scale, relative=True)


def test_products_compose(apply):
    a, b = TURNS.as_quat(), OTHERS.as_quat()
    found = apply(lambda a, b: a * b.conjugate(), (4,), a, b)
    assert_near(found, (TURNS * OTHERS.inv()).as_quat(), signed=False)
    sums = apply(lambda a, b: -a * lw.dot(a, b) + 2 * b - a / lw.length(b * 4), (4,), a, b)
    assert_near(sums, -a * np.sum(a * b, axis=1, keepdims=True) + 2 * b - a / 4)


def axis_times_angle(q):
    axis, angle = q.to_axis_angle()
    return axis * angle


def test_small_angles_and_half_turns_keep_their_digits(apply, real):
    kind, q, vectors = lw.Quat[real], TURNS.as_quat(), AXES * ANGLES[:, None]
    for function in (axis_times_angle, lambda q: q.to_rotation_vector()):
        assert_near(apply(function, (3,), -q), vectors, relative=True)
    made = apply(lambda v: kind.from_rotation_vector(v), (4,), vectors)
    assert_near(made, q)
    assert_near(made[..., :3], q[:, :3], relative=True)
    pairs = 5 * AXES, np.stack([ANGLES] * 3, axis=1)
    assert_near(apply(lambda axis, v: kind.from_axis_angle(axis, v[0]), (4,), *pairs), q)
    turns = Rotation.concatenate([TURNS, OTHERS, Rotation.from_rotvec(np.pi * np.eye(3))])
    made = apply(lambda m: kind.from_matrix(m), (4,), turns.as_matrix())
    assert_near(made, turns.as_quat(), signed=False)
    assert (made[..., 3] >= 0).all()
    assert apply(lambda q: q.to_axis_angle().axis, (3,), q[:1]).tolist() == [[[1, 0, 0]]] * 2


@pytest.mark.parametrize("t", [0, 0.3, 1])
def test_slerp_takes_the_shorter_way(apply, t):
    ends = OTHERS * TURNS  # The first is equal to its start.
    pairs = [Rotation.concatenate([OTHERS[k], ends[k]]) for k in range(len(ANGLES) - 1)]
    expected = np.array([Slerp([0, 1], pair)(t).as_quat() for pair in pairs])
    for sign in (1, -1):
        a, b = OTHERS.as_quat()[:-1], sign * ends.as_quat()[:-1]
        assert_near(apply(lambda a, b: a.slerp(b, t), (4,), a, b), expected, signed=False)


def test_gradients_exist_at_the_identity_and_at_equal_ends(host_device):
    kind, vector = lw.Quat[lw.float64], lw.Vec[lw.float64, 3]

    def chain(a, v):
        b = a * kind.from_rotation_vector(v)
        middle = kind.from_matrix(a.slerp(-b, 0.3).to_matrix())
        return middle.to_rotation_vector() + lw.inverse(b).rotate(v + 1)

    launch = in_kernel(chain, vector, kind, vector)
    a, v = lw.asarray(TURNS.as_quat()[:8]), lw.asarray((AXES * ANGLES[:, None])[7::-1] * 0.5)
    lw.check_gradient(launch, a, v)
    lw.check_gradient(launch, a, lw.zeros_like(v))


def test_a_torque_is_the_gradient_by_a_rotation_vector(device):
    def height(turn, point):
        return quat.from_rotation_vector(turn).rotate(point).z

    found = in_kernel(lambda p: lw.grad(height)(vec3(0), p), vec3, vec3)(POINTS.astype("f"))
    assert_near(found.numpy(), np.cross(POINTS, [0, 0, 1]))


@lw.struct
class Body:
    turns: lw.int32
    orientation: quat


TILT = quat.from_axis_angle((1, 0, 0), 0.25)


def test_quaternions_are_fields_parameters_globals_and_variables(device):
    def turned(q, step):
        return step * q

    @lw.kernel
    def spin(bodies: lw.InOut[Body], step: quat):
        i = lw.index()
        total = quat.identity()
        for _ in range(bodies[i].turns):
            total = turned(total, step)
        if i == 2:
            total *= TILT
        bodies[i].orientation = total * bodies[i].orientation
        bodies[i].orientation.w *= 1

    start = [Body(k, quat(OTHERS[k].as_quat())) for k in range(3)]
    found = spin.run(3, start, quat.from_rotation_vector((0, 0.5, 0)))["orientation"]
    steps = Rotation.from_rotvec([[0, 0.5 * k, 0] for k in range(3)])
    tilts = Rotation.from_rotvec([[0, 0, 0], [0, 0, 0], [0.25, 0, 0]])
    assert_near(found, (steps * tilts * OTHERS[:3]).as_quat(), signed=False)
    assert np.array([TILT, quat.identity()]).shape == (2, 4)


def test_a_matrix_that_is_no_rotation_is_an_error(device):
    launch = in_kernel(lambda m: quat.from_matrix(m), quat, lw.Mat[lw.float32, 3, 3])
    for matrix in (-np.eye(3, dtype="f"), 2 * np.eye(3, dtype="f")):
        with pytest.raises(ValueError, match="not a rotation"):
            quat.from_matrix(matrix)
        with pytest.raises(lw.KernelFault, match="not a rotation"):
            launch(matrix[None])
            device.synchronize()


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("q * v", r"q.rotate\(v\)"),
        ("v * q", r"q.rotate\(v\)"),
        ("q + 1", "make both quaternions"),
        ("q / q", "lw.inverse"),
        ("lw.sin(q)", "take a component"),
        ("q.rotate(v.xy)", r"shape \(3,\)"),
        ("q.slerp(v, 0.5)", "make both quaternions"),
        ("q if v.x else lw.Vec[float, 4](q)", "on one path"),
    ],
)
def test_misuse_is_refused(expression, message):
    with pytest.raises(lw.CompileError, match=message):
        lw.kernel(f"def f(q: quat, v: vec3):\n r = {expression}")


def test_misuse_on_the_host_is_refused():
    for misuse in (
        lambda: lw.Quat[lw.int32],
        lambda: quat(1, 2, 3),
        lambda: TILT * np.ones(3),
        lambda: TILT.rotate([[1, 2, 3]]),
    ):
        with pytest.raises(TypeError, match="Fix: "):
            misuse()
    with pytest.raises(AttributeError):
        TILT.w = 1
