"""Tensors beside NumPy."""

import copy
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

import lanewise as lw

SHAPES = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
NAMES = ["bool", "int8", "uint8", "int32", "uint32", "int64", "float16", "float32", "float64"]
WHOLE = ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor"]
OPERATORS = [*WHOLE, "truediv", "eq", "ne", "lt", "le", "gt", "ge"]


def arrays(dtype, shape):
    """Small whole numbers, whose sums and products are exact in every float."""
    return hnp.arrays(np.int8, shape, elements=st.integers(-9, 9)).map(lambda a: a.astype(dtype))


def assert_same(tensor, expected):
    expected = np.asarray(expected)
    assert (tensor.shape, tensor.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind == "f":
        assert_allclose(tensor.numpy(), expected, rtol=8 * np.finfo(expected.dtype).eps)
    else:
        assert_array_equal(tensor.numpy(), expected)


def skips(device, *dtypes):
    return any(missing == dtype for missing in device.info.missing_types for dtype in dtypes)


@given(data=st.data(), name=st.sampled_from(OPERATORS))
def test_operators_promote_and_broadcast(device, data, name):
    shapes = data.draw(hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3))
    a, b = (
        data.draw(arrays(data.draw(st.sampled_from(NAMES[1:])), s)) for s in shapes.input_shapes
    )
    if name in ("truediv", "floordiv", "mod"):
        b[b == 0] = 1
    number = data.draw(st.sampled_from([None, 3, 2.0]))
    for x, y in [(a, b)] if number is None else [(a, number), (number, b)]:
        apply = getattr(operator, name)
        ours = [lw.asarray(v) if isinstance(v, np.ndarray) else v for v in (x, y)]
        try:
            expected = apply(x, y)
        except TypeError:
            with pytest.raises(TypeError, match="\nFix: "):
                apply(*ours)
        else:
            if not skips(device, a.dtype, b.dtype, expected.dtype, np.result_type(x, y)):
                assert_same(apply(*ours), expected)


@given(data=st.data(), shape=SHAPES)
def test_basic_indexing_reads_and_writes(device, data, shape):
    host = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True, max_dims=5))
    tensor = lw.asarray(host)
    assert_same(tensor[key], host[key])
    value = data.draw(st.just(-1) | arrays(np.int32, np.shape(host[key])))
    tensor[key] = host[key] = value
    tensor[key] += 5
    host[key] += 5
    assert_same(tensor, host)


@given(data=st.data(), name=st.sampled_from(["sum", "min", "max", "any", "all", "mean", "std"]))
def test_reductions_take_any_axes(device, data, name):
    host = data.draw(arrays(np.float32, hnp.array_shapes(max_dims=3, max_side=4)))
    options = {"axis": data.draw(st.none() | hnp.valid_tuple_axes(host.ndim))}
    options["keepdims"] = data.draw(st.booleans())
    assert_same(getattr(lw, name)(lw.asarray(host), **options), getattr(np, name)(host, **options))


def test_each_elementwise_function_is_numpys(reference):
    a, b = np.linspace(0.1, 0.9, 5, dtype=np.float32), np.arange(1, 6, dtype=np.float32)
    for name in set(lw._core.elementwise_names()) - {"erf"}:
        theirs = getattr(np, name)
        operands = [b + (name != "acosh") * (a - b), b][: getattr(theirs, "nin", 1)]
        operands = [(10 * x).astype(np.int32) % 7 if "bitwise" in name else x for x in operands]
        assert_same(getattr(lw, name)(*map(lw.asarray, operands)), theirs(*operands))


# Each is valid for NumPy and for Lanewise, as `xp`, with `x` of shape (2, 3, 4).
STANDARD_CALLS = """
xp.arange(5); xp.arange(2, 9, 3, dtype=xp.int8); xp.arange(1, 0, -0.25, dtype=xp.float32)
xp.linspace(0, 1, 4, dtype=xp.float32, endpoint=False); xp.eye(2, 3, k=1, dtype=xp.int32)
xp.full((2, 1), 7); xp.full(2, True); xp.zeros((10, 0), dtype=xp.bool); xp.ones((), dtype=xp.uint8)
xp.zeros_like(x); xp.ones_like(x, dtype=xp.int8); xp.full_like(x, 2); xp.empty_like(x)[:0]
xp.asarray([[1, 2]]); xp.asarray(True); xp.asarray([1.9], dtype=xp.int8); xp.asarray(x, dtype="f2")
xp.reshape(x, (4, -1)); xp.permute_dims(x, (1, 2, 0)); xp.matrix_transpose(x); x.T; x.mT
xp.flip(x, axis=(0, 2)); xp.squeeze(x[:1], axis=0); xp.expand_dims(x, axis=-1); xp.moveaxis(x, 0, 2)
xp.broadcast_to(x[0, 0], (2, 4)); xp.broadcast_arrays(x[0, :, :1], x)[0]; xp.unstack(x, axis=1)[2]
xp.concat([x, x], axis=1); xp.concat((x, x[0]), axis=None); xp.stack([x, -x], axis=-1)
xp.tile(x, (2, 1)); xp.repeat(x, 2, axis=1); xp.roll(x, (1, -1), axis=(1, 2)); xp.roll(x, 5)
xp.repeat(x, xp.asarray([2, 0]), axis=0); xp.repeat(x, xp.asarray(3))
xp.meshgrid(x[0, 0], x[0, :, 0])[0]; xp.meshgrid(x[0, 0], x[0, :, 0], indexing="ij")[1]
xp.tril(x, k=1); xp.triu(x > 0); xp.count_nonzero(x, axis=1); xp.diff(x, n=2, axis=1, prepend=x)
xp.pad(x, 1); xp.pad(x, (0, 2), constant_values=7); xp.pad(x, ((0, 0), (1, 0), (2, 3)), "edge")
xp.pad(x, 1, "reflect"); xp.pad(x, (9, 2), "reflect"); xp.pad(x, 2, "wrap"); xp.pad(x, 7, "wrap")
xp.pad(x, 2, "symmetric"); xp.pad(x, (1, 9), "symmetric"); xp.pad(x[:0], 1); xp.pad(x[0, 0, ...], 0)
xp.where(x > 0, x, 0); xp.clip(x, -1, 2); xp.clip(x, max=x[0]); xp.astype(x, xp.int16)
xp.prod(x, axis=0); xp.sum(x > 0, dtype=xp.int32); xp.argmin(x, axis=1); xp.argmax(x, keepdims=True)
xp.var(x, axis=2, correction=1); x**2; 2**x; abs(x); +x; ~(x > 0); xp.astype(x, xp.int32) << 2
"""


@pytest.mark.parametrize(
    "call", [c.strip() for c in STANDARD_CALLS.strip().replace("\n", ";").split(";")]
)
def test_follows_the_array_api(reference, call):
    host = (np.arange(24, dtype=np.float32).reshape(2, 3, 4) * 7) % 11 - 5
    x = lw.asarray(host)
    assert_same(
        eval(call, {"xp": x.__array_namespace__(), "x": x}), eval(call, {"xp": np, "x": host})
    )


def test_softmax_and_norms(device):
    host = np.array([[1, 2, 3], [1000, 1000, 0]], np.float32)
    assert_allclose(
        lw.softmax(lw.asarray(host)), [[0.090031, 0.244728, 0.665241], [0.5, 0.5, 0]], 1e-4
    )
    assert_same(lw.vector_norm(lw.asarray(host), axis=0, ord=1), np.abs(host).sum(0))


@pytest.mark.parametrize("name", NAMES)
def test_dtypes_are_described_as_numpy_describes_them(name):
    ours, theirs = getattr(lw, name), np.dtype(name)
    assert (np.dtype(ours), ours, pickle.loads(pickle.dumps(ours))) == (theirs, theirs, ours)
    for kind in ("bool", "integral", "signed integer", "real floating", "numeric"):
        assert lw.isdtype(ours, kind) == np.isdtype(theirs, kind)
    for other in NAMES:
        assert lw.result_type(ours, other) == np.result_type(theirs, other)
        assert lw.can_cast(ours, other) == np.can_cast(theirs, other)
    assert [lw.result_type(ours, n) for n in (1, 1.0)] == [
        np.result_type(theirs, n) for n in (1, 1.0)
    ]
    if name != "bool":
        query = "finfo" if "float" in name else "iinfo"
        mine, numpys = vars(getattr(lw, query)(ours)), getattr(np, query)(theirs)
        assert mine == {field: getattr(numpys, field) for field in mine}


def test_work_behaves_as_if_it_ran_at_once(device):
    a = lw.asarray([1, 2], dtype=lw.int32)
    b = a + 10
    a[0] = 9
    assert b.numpy().tolist() == [11, 12]
    m = lw.reshape(lw.arange(10000, dtype=lw.int32), (100, 100))
    m += m.T
    assert lw.all(m == m.T)
    assert int(lw.sum(m, dtype=lw.int32)) == 99_990_000
    assert ((a - 10) % 768).numpy().tolist() == [767, 760]


def test_host_data_is_copied_whatever_its_layout(device):
    host = np.arange(24, dtype=np.float32).reshape(4, 6)
    packed = np.zeros(3, "u1,i4")
    packed["f1"] = 1, 2, 3
    for source in (
        host.T,
        host[::-1, ::2],
        host.astype(">f4"),
        packed["f1"],
        np.zeros((0, 0), "f4"),
    ):
        assert_array_equal(lw.asarray(source), source)
    tensor, target = lw.asarray(host), np.zeros((6, 4), np.float32)
    expected = host.copy()
    host[...] = -1
    pending = tensor.read_async()
    tensor.read_into(target.T)
    tensor[1:].write(host[1:])
    assert_array_equal(pending.get(), expected)
    assert pending.ready()
    assert_array_equal(target.T, expected)
    assert_array_equal(tensor.to("reference"), np.vstack([expected[:1], host[1:]]))
    assert (lw.asarray([0.5]).dtype, lw.asarray(b"ab").dtype) == (lw.float32, lw.uint8)


def test_converts_to_pythons_values(device):
    x = lw.asarray([1.5, -2])
    assert [float(x[0]), int(x[1]), bool(x[0]), len(x), x.ndim, x.size] == [1.5, -2, True, 2, 1, 2]
    assert [row.item() for row in x] == [1.5, -2]
    assert "abc"[lw.asarray(1, dtype=lw.int32)] == "b"
    assert lw.asarray(2**64 - 1, dtype=lw.uint64).item() == 2**64 - 1
    assert lw.astype(x, lw.bfloat16)[0].item() == 1.5
    assert repr(x) == f"Tensor({x.numpy()}, dtype=float32, device='{device.name}')"
    assert (np.float32(2) * x).numpy().tolist() == [3, -4]
    assert operator.eq(x, None) is False
    assert (f"{x[0]:.2f}", lw.where(x > 0, 1, 0.5).dtype) == ("1.50", lw.float32)
    twin, place = copy.deepcopy((x, device))
    twin += 1
    assert (twin[0].item(), x[0].item(), place) == (2.5, 1.5, device)


@pytest.mark.parametrize(
    ("source", "error", "complaint"),
    [
        ("x[2]", IndexError, "outside axis 0"),
        ("x[0, 0, 0]", IndexError, "3 indices"),
        ("x[::0]", ValueError, "step"),
        ("x[x]", IndexError, "mask"),
        ("x[1.0]", IndexError, "1.0"),
        ("x[2**80]", IndexError, "past 64 bits"),
        ("x + np.ones(3)", TypeError, "lw.asarray"),
        ("np.ones(3) + x", TypeError, "lw.asarray"),
        ("x == [1, 2, 3]", TypeError, "lw.asarray"),
        ("x + x.T", ValueError, "broadcast"),
        ("x + lw.zeros(3, device='cpu')", ValueError, "another on cpu"),
        ("x & x", TypeError, "lw.astype"),
        ("y = lw.broadcast_to(x[0, 0], 10**6); y += 1", ValueError, "read-only"),
        ("y = lw.arange(3); y /= 2", TypeError, "in place"),
        ("bool(x)", ValueError, "lw.any"),
        ("len(x[0, 0])", TypeError, "no length"),
        ("lw.add(1, 2)", TypeError, "a tensor"),
        ("lw.sum([1])", TypeError, "sum needs a tensor"),
        ("lw.sum(x, axis=2)", ValueError, "no axis 2"),
        ("lw.sum(x, axis='0')", TypeError, "an integer"),
        ("lw.zeros(-1)", ValueError, "-1"),
        ("lw.zeros((1,) * 9)", ValueError, "8"),
        ("lw.zeros(2**60)", MemoryError, "bytes"),
        ("lw.zeros(1, dtype=str)", TypeError, "lw.float32"),
        ("lw.zeros(1, device='tpu')", ValueError, "names no backend"),
        ("lw.reshape(x.T, 6, copy=False)", ValueError, "needs a copy"),
        ("lw.asarray([[1], [1, 2]])", ValueError, "one length"),
        ("lw.asarray([300], dtype=lw.uint8)", ValueError, "300"),
        ("lw.asarray(['a'])", TypeError, "dtype"),
        ("lw.asarray(np.ma.masked_equal([1, 2], 1))", TypeError, "masked"),
        ("lw.asarray([None])", TypeError, "object"),
        ("lw.asarray([1], copy=False)", ValueError, "cannot share"),
        ("np.asarray(x, copy=False)", ValueError, "without a copy"),
        ("x.read_into(np.zeros((2, 3)))", TypeError, "float64"),
        ("x.read_into(np.broadcast_to(np.float32(0), (2, 3)))", ValueError, "read-only"),
    ],
)
def test_a_mistake_says_how_to_fix_it(reference, source, error, complaint):
    with pytest.raises(error, match=complaint) as caught:
        exec(source, {"lw": lw, "np": np, "x": lw.zeros((2, 3))})
    assert isinstance(caught.value, lw.Error)
    assert "\nFix: " in str(caught.value)
