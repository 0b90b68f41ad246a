"""Products, scans, sorting, indexing and random numbers, against NumPy."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal

import lanewise as lw

f32, i32 = lw.float32, lw.int32
SHAPES = arrays.array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=4)
many = settings(max_examples=200)


def same(tensor, expected):
    assert_array_equal(tensor.numpy(), expected, strict=True)


@st.composite
def indices(draw, shape):
    """Any mix of slices, integers, arrays and masks."""
    parts, axis, count = [], 0, draw(st.integers(0, 3))
    while axis < len(shape) and (not parts or draw(st.integers(0, 5))):
        size = shape[axis]
        kind = draw(
            st.sampled_from(
                ["slice", "new", "mask", "flag"] + ["one", "array", "array"] * (size > 0)
            )
        )
        covered = {"new": 0, "flag": 0, "mask": draw(st.integers(1, len(shape) - axis))}.get(
            kind, 1
        )
        positions = st.integers(-size, max(size - 1, 0))
        layout = st.sampled_from([(count,), (2, 1), ()])
        choices = {
            "slice": st.slices(size),
            "new": st.none(),
            "flag": st.just(True),
            "one": positions,
            "array": arrays.arrays(np.int64, layout, elements=positions),
            "mask": arrays.arrays(np.bool_, shape[axis : axis + covered]),
        }
        parts.append(draw(choices[kind]))
        axis += covered
        if len(parts) == 4:
            break
    return tuple(parts)


@many
@given(st.data(), SHAPES)
def test_any_index_reads_writes_and_adds_as_in_numpy(reference, data, shape):
    host = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    key = data.draw(indices(shape))
    x = lw.asarray(host)
    try:
        expected = np.array(host[key])
    except IndexError:
        with pytest.raises(IndexError, match="Fix"):
            x[key]
        return
    same(x[key], expected)
    values = 100 + np.arange(expected.size, dtype=np.int32).reshape(expected.shape)
    host[key] = values
    x[key] = values
    same(x, host)
    np.add.at(host, key, values)
    lw.scatter_add(x, key, values)
    same(x, host)


@many
@given(
    st.data(), arrays.arrays(st.sampled_from([np.float32, np.int8, np.uint16, np.bool_]), SHAPES)
)
def test_sorts_and_running_extremes_match_numpy(reference, data, host):
    axis = data.draw(st.integers(-host.ndim, host.ndim - 1))
    x = lw.asarray(host)
    order = lw.argsort(x, axis=axis)
    same(order, np.argsort(host, axis=axis, kind="stable"))
    same(lw.sort(x, axis=axis), np.sort(host, axis=axis))
    same(lw.take_along_axis(x, order, axis=axis), np.sort(host, axis=axis))
    same(lw.cumulative_max(x, axis=axis), np.maximum.accumulate(host, axis=axis))
    same(lw.unique_values(x), np.unique(host, equal_nan=False))
    for got, expected in zip(lw.nonzero(x), np.nonzero(host), strict=True):
        same(got, expected)


@given(arrays.mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0, max_side=3))
def test_matmul_broadcasts_as_numpy_does(reference, shapes):
    a, b = (
        np.arange(np.prod(shape), dtype=np.int32).reshape(shape) for shape in shapes.input_shapes
    )
    same(lw.asarray(a) @ lw.asarray(b), np.asarray(a @ b))


def test_each_function_takes_its_options(device):
    host = np.array([[3, 1, 2], [1, 1, 0]], dtype=np.int32)
    x = lw.asarray(host)
    same(
        lw.cumulative_sum(x, axis=1, dtype=i32, include_initial=True),
        np.cumulative_sum(host, axis=1, dtype=np.int32, include_initial=True),
    )
    same(lw.sort(x, axis=0, descending=True), -np.sort(-host, axis=0))
    same(lw.take(x, lw.asarray([2, 0]), axis=1), host[:, [2, 0]])
    same(x[:, []], host[:, []])
    same(lw.vecdot(x, x), np.vecdot(host, host))
    same(lw.matmul(x, x.T, portable=True), host @ host.T)
    assert lw.searchsorted(x[0], 2, side="right", sorter=lw.argsort(x[0])).item() == 2
    same(lw.bincount(x[1], minlength=3), np.bincount(host[1], minlength=3))
    for options in ({"bins": 3}, {"bins": 4, "range": (-1, 3)}, {"bins": [0, 1, 3]}):
        for got, expected in zip(
            lw.histogram(x, **options), np.histogram(host, **options), strict=True
        ):
            assert_array_equal(got.numpy(), expected)
    alias = x
    x @= 2 * lw.eye(3, dtype=i32)
    x[x > 2] -= 1
    same(alias, np.int32([[5, 2, 3], [2, 2, 0]]))
    with pytest.raises(lw.KernelFault, match=r"\(0, 7\)"):
        x[[0], [7]].numpy()


def test_kernels_draw_what_generators_do_and_sum_over_groups(device):
    seed = 2**63 + 5

    @lw.kernel(group=64)
    def draw(flat: lw.Out[f32], dice: lw.Out[i32], before: lw.Out[i32], word: lw.Out[lw.uint32]):
        i = lw.index()
        flat[i] = lw.random.uniform(seed, i)
        dice[i] = lw.random.integers(1, 7, seed, i, 1)
        before[i] = lw.group_exclusive_sum(dice[i]) - lw.group_max(dice[i])
        word[i] = lw.random.philox((0, 0, 0, 0), (0, 0))[3]

    flat, dice, before, word = draw.run(64)
    generator = lw.random.Generator(seed)
    same(generator.uniform(64), flat)
    same(generator.integers(1, 7, 64), dice)
    assert_array_equal(before, np.cumsum(dice) - dice - dice.max())
    assert word[0] == 0x9B00DBD8  # Random123's known answer.
    assert generator.normal((2, 3), dtype=lw.float16).dtype == lw.float16


def test_nothing_is_narrowed_or_truncated_on_the_way(reference):
    same(lw.asarray([np.float64([1e-60, 1e60])]), np.float64([[1e-60, 1e60]]))
    same(lw.bincount(lw.asarray(np.uint8([2, 0, 1]).view(bool))), np.int64([1, 2]))
    with pytest.raises(ValueError, match="uint64"):
        lw.asarray([2**63 + 1, 1])
    with pytest.raises(TypeError, match="Fix"):
        lw.scatter_add(lw.asarray([5]), [0], np.array([-0.5]))
    with pytest.raises(ValueError, match="sorter"):
        lw.searchsorted(lw.asarray([3, 1, 2]), 2, sorter=lw.asarray([1, 2]))

    @lw.kernel
    def round_down(x: lw.InOut[lw.float64]):
        x[0] = math.floor(x[0])

    assert round_down.run(1, [3e10 + 0.5]) == 3e10


@pytest.mark.parametrize("shape", [(9, 3), (9, 32), (9, 77), (5, 9, 70), (4, 9, 1), (3, 9)])
def test_rows_and_columns_that_repeat_are_all_added(device, shape):
    random = np.random.default_rng(0)
    host = random.integers(-9, 9, shape).astype("float32")
    key = (slice(None),) * shape.index(9) + (random.integers(-9, 9, 101).astype("int32"),)
    values = random.integers(-9, 9, host[key].shape).astype("float32")
    x = lw.asarray(host)
    lw.scatter_add(x, key, values)
    np.add.at(host, key, values)
    same(x, host)
    key[-1][50] = 9
    with pytest.raises(lw.KernelFault, match=r"scatter_add.*9"):
        lw.scatter_add(x, key, values)
        device.synchronize()


@pytest.mark.parametrize(
    "dtype", ["int8", "uint16", "int32", "int64", "float16", "float32", "float64"]
)
@pytest.mark.parametrize("length", [5, 100, 129])
def test_many_short_rows_sort_stably(host_device, dtype, length):
    values = np.random.default_rng(length).integers(-20, 20, (37, length)).astype(dtype)
    if values.dtype.kind == "f":
        values[::2, ::3], values[::3, ::4], values[1, 1] = -0.0, -np.nan, np.nan
    x = lw.asarray(values)
    assert lw.sort(x).numpy().tobytes() == np.sort(values, stable=True).tobytes()
    assert np.array_equal(lw.argsort(x).numpy(), np.argsort(values, stable=True))
    descending = np.argsort(-values.astype("float64"), stable=True)
    expected = np.take_along_axis(values, descending, axis=1)
    assert lw.sort(x, descending=True).numpy().tobytes() == expected.tobytes()


@pytest.mark.parametrize("shape", [(50,), (50, 3), (50, 70), (4, 50, 33)])
def test_the_last_value_for_a_position_stays(device, shape):
    random = np.random.default_rng(1)
    index = (slice(None),) * (len(shape) == 3) + (random.integers(-50, 50, 200, "int32"),)
    expected = np.zeros(shape, "int32")
    values = random.integers(0, 1000, expected[index].shape, "int32")
    x = lw.asarray(expected)
    x[index], expected[index] = lw.asarray(values), values
    assert np.array_equal(x.numpy(), expected)
    index[-1][7] = 50
    with pytest.raises(lw.KernelFault, match="50"):
        x[index] = lw.asarray(values)
        device.synchronize()


@pytest.mark.parametrize("density", [0, 0.001, 0.5, 1])
def test_nonzero_spans_chunks(device, density):
    mask = np.random.default_rng(2).random((3, 4099)) < density
    for got, right in zip(lw.nonzero(lw.asarray(mask)), np.nonzero(mask), strict=True):
        assert np.array_equal(got.numpy(), right)


def test_a_large_matrix_times_a_vector_takes_any_strides(device):
    random = np.random.default_rng(3)
    m, v = (random.integers(-9, 9, shape).astype("float32") for shape in [(200, 210), 420])
    for text in ["m @ v[:210]", "m.T @ v[:400:2]", "v[:200] @ m[:, 1:]", "v[::-2] @ m.T"]:
        got = eval(text, {"m": lw.asarray(m), "v": lw.asarray(v)})
        assert np.array_equal(got.numpy(), eval(text, {"m": m, "v": v})), text
