"""Python's and NumPy's numbers beside tensors, against NumPy 2."""

import fractions
import math
import operator
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import lanewise as lw

INTEGERS = ["int8", "uint8", "int16", "int32", "uint32", "int64", "uint64"]
NAMES = ["bool", *INTEGERS, "float16", "float32", "float64"]
WHOLE = [0, 1, 3, -1, 100, 127, 200, 300, -129, 2**31, 2**53 + 1, 2**63 - 1, -(2**63), 2**64 - 1]
REAL = [0.0, 0.5, -2.5, 3.0, 300.75, 1e10, 1e300, math.inf, math.nan]
PYTHONS = [True, *WHOLE, 2**64, -(2**63) - 1, 2**100, *REAL]


def values_of(name):
    if name == "bool":
        return [False, True]
    if name in INTEGERS:
        return [v for v in WHOLE if np.iinfo(name).min <= v <= np.iinfo(name).max]
    return [v for v in REAL if not math.isfinite(v) or abs(v) <= float(np.finfo(name).max)]


ARRAYS = st.sampled_from([np.array(values_of(name), name) for name in NAMES])
SCALARS = st.sampled_from([np.dtype(name).type(v) for name in NAMES for v in values_of(name)])
NUMBERS = st.sampled_from(PYTHONS) | SCALARS | SCALARS.map(np.asarray)

CALLS = {
    **{
        name: lambda xp, x, a, b, name=name: getattr(operator, name)(x, a)
        for name in ["add", "sub", "mul", "and_", "eq", "ne", "lt", "ge", "iadd", "imul", "ior"]
    },
    "reflected sub": lambda xp, x, a, b: a - x,
    "reflected lt": lambda xp, x, a, b: a < x,
    "reflected eq": lambda xp, x, a, b: a == x,
    "maximum": lambda xp, x, a, b: xp.maximum(a, x),
    "where": lambda xp, x, a, b: xp.where(x == x[1], x, checked(xp, a, x)),
    "clip": lambda xp, x, a, b: xp.clip(x, *sorted([a, b], key=float)),
}


def checked(xp, number, x):
    """NumPy's `where` wraps a Python integer that its operators refuse."""
    if xp is np:
        np.add(x, number)
    return number


def compare_with_numpy(device, name, host, a, b):
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = CALLS[name](np, host.copy(), a, b)
    except (TypeError, OverflowError):
        expected = None
    try:
        got = CALLS[name](lw, lw.asarray(host), a, b).numpy()
    except lw.Unsupported:
        assert device.info.missing_types
        return
    except (TypeError, ValueError) as error:
        assert expected is None, error
        assert "\nFix: " in str(error)
        return
    if expected is None:
        # Where NumPy gives up, a comparison by value and a limit that limits nothing still work.
        assert name == "clip" or (got.dtype == bool and host.dtype == bool)
    else:
        assert_array_equal(got, expected, strict=True)


@given(name=st.sampled_from(list(CALLS)), host=ARRAYS, a=NUMBERS, b=NUMBERS)
def test_values_and_dtypes_are_numpys(device, name, host, a, b):
    compare_with_numpy(device, name, host, a, b)


@settings(max_examples=20 * settings().max_examples)
@given(name=st.sampled_from(list(CALLS)), host=ARRAYS, a=NUMBERS, b=NUMBERS)
def test_many_more_mixes_where_nothing_is_compiled(reference, name, host, a, b):
    compare_with_numpy(reference, name, host, a, b)


def test_reported_cases(device):
    if device.info.missing_types:
        pytest.skip(f"{device} lacks {device.info.missing_types}")
    assert (lw.asarray([200], dtype=lw.uint8) + np.int64(100)).item() == 300
    assert (lw.ones(1) * np.float64(0.1)).item() == 0.1
    assert lw.clip(lw.asarray([0, 3]), 0.5, 2.5).numpy().tolist() == [0.5, 2.5]
    limits = lw.asarray([300, 2], dtype=lw.int32)
    assert lw.clip(lw.asarray([1, 3], dtype=lw.uint8), limits).numpy().tolist() == [300, 3]
    with pytest.raises(ValueError, match="nan does not fit int64"):
        lw.asarray([1, 2])[0] = math.nan


@pytest.mark.parametrize(
    "call",
    [
        "xp.full(2, np.int8(3))",
        "xp.full(2, np.float64(0.1))",
        "xp.full(2, np.asarray(0.1, np.float16))",
        "xp.full(2, 2**70, dtype=xp.float32)",
        "xp.full(2, -0.75, dtype=xp.uint8)",
        "xp.asarray([np.int8(1), np.uint8(200)])",
        "xp.asarray([np.float64(0.1), 1])",
        "xp.asarray(np.float16(0.1))",
        "xp.asarray([2**63 + 1, 1.5], dtype=xp.uint64)",
        "xp.asarray([[2**70], [1]], dtype=xp.float64)",
        "xp.asarray(np.array([-128.9, 127.9]), dtype=xp.int8)",
        "xp.asarray([], dtype=xp.int8)",
        "xp.arange(np.float64(0.125), 1, 0.25)",
        "xp.linspace(np.float64(0.1), 1, 2)",
        "xp.where(xp.asarray([True, False]), np.float64(0.1), 2.0)",
        "xp.where(xp.asarray([True, False]), np.int8(1), 2)",
        "xp.asarray([1, 2], dtype=xp.uint8) / 2**70",
        "xp.asarray([1, 2], dtype=xp.int8) ** np.int16(9)",
        "xp.asarray([1, 2], dtype=xp.int8) << np.int16(9)",
        "xp.asarray([1, 2]) < 10**400",
    ],
)
def test_numbers_keep_their_types(reference, call):
    got, expected = (eval(call, {"xp": xp, "np": np}) for xp in (lw, np))
    assert_array_equal(got.numpy(), expected, strict=True)


def test_signed_and_unsigned_meet_by_value(device):
    if lw.int64 in device.info.missing_types:
        pytest.skip(f"{device} lacks int64")
    top = 2**63 - 1
    unsigned = lw.asarray([0, top - 1, top, top + 1], dtype=lw.uint64)
    signed = lw.asarray([-1, top - 1, top])
    assert lw.searchsorted(unsigned, signed).numpy().tolist() == [0, 1, 2]
    assert lw.searchsorted(signed, unsigned).numpy().tolist() == [1, 1, 2, 3]
    assert [lw.searchsorted(unsigned, v).item() for v in (top, -(2**70), 2**64)] == [2, 0, 4]
    assert lw.histogram(unsigned, signed)[0].numpy().tolist() == [1, 2]
    assert lw.where(signed > 0, 2**64 - 1, 0).numpy().tolist() == [0, 2**64 - 1, 2**64 - 1]


WRITES = [
    "t[0] = v",
    "t[...] = [1, v]",
    "t[:] = np.array([1, v])",
    "t[t > 0] = v",
    "t[[1, 0]] = v",
    "t[[1, 0]] = [v, 1]",
    "t[0] = lw.asarray(np.array([v]))[0]",
    "lw.full(2, v, dtype=t.dtype)",
    "lw.full_like(t, v)",
    "lw.asarray(v, dtype=t.dtype)",
    "lw.asarray([[1], [v]], dtype=t.dtype)",
    "lw.asarray(np.array([1, 1, v])[::2], dtype=t.dtype)",
    "lw.linspace(0, v, 2, dtype=t.dtype)",
    "lw.arange(v, v + 1.5, dtype=t.dtype)",
    "lw.Grid(2, dtype=t.dtype).interior()[...] = v",
    "lw.Grid(2, dtype=t.dtype, boundary=lw.Boundary.constant(v))",
]


@pytest.mark.parametrize("source", WRITES)
def test_integers_refuse_what_they_cannot_hold(reference, source):
    for v in (math.nan, -math.inf, 256, -1, 256.0, -1.0, np.int64(300), np.float32("inf")):
        t = lw.asarray([7, 8], dtype=lw.uint8)
        with pytest.raises(ValueError, match="\nFix: "):
            exec(source, {"lw": lw, "np": np, "t": t, "v": v})
        assert t.numpy().tolist() == [7, 8]


@pytest.mark.parametrize(
    ("source", "error", "complaint"),
    [
        ("t[0] = 2.0**63", ValueError, "does not fit int64"),
        ("t[0] = -(2**63) - 1", ValueError, "past 64 bits"),
        ("t[:] = [1, -(2**63) - 1]", ValueError, "past 64 bits"),
        ("lw.full(1, 2**64)", ValueError, "past 64 bits"),
        ("lw.ones(1) * 10**400", ValueError, "past 64 bits"),
        ("lw.where(t > 0, 2**63, -1)", ValueError, "-1 does not fit"),
        ("lw.arange(0, 1e10, 1e9, dtype=lw.int32)", ValueError, "does not fit int32"),
        ("t ** -1", ValueError, "fractions"),
        ("t += np.uint64(1)", TypeError, "in place"),
        ("t == fractions.Fraction(1)", TypeError, "a number"),
        ("t == range(1, 3)", TypeError, "lw.asarray"),
        ("t.write(np.ones(2))", TypeError, "float64"),
        ("lw.full(1, -1e300)", ValueError, "float64"),
        ("lw.linspace(0, 1e300, 3)", ValueError, "float64"),
        ("lw.arange(0, 1e300, 1e299)", ValueError, "float64"),
        ("lw.where(t > 0, 1e300, 0)", ValueError, "float64"),
    ],
)
def test_no_number_is_changed_in_silence(reference, source, error, complaint):
    with pytest.raises(error, match=complaint) as caught:
        exec(source, {"lw": lw, "np": np, "fractions": fractions, "t": lw.asarray([1, 2])})
    assert "\nFix: " in str(caught.value)


def test_a_device_equals_its_names(device):
    own = lw.zeros(1).device
    backend = own.name.partition(":")[0]
    for name in (own.name, backend):
        assert (own == name, name == own, own != name) == (True, True, False)
    assert own in ["tpu", backend]
    assert own in {own.name}
    assert own.info in lw.devices()
    for other in ("cpu" if backend != "cpu" else "reference", f"{backend}:99", backend[:-1], "", 0):
        assert (own == other, own != other) == (False, True)


@pytest.mark.parametrize("name", NAMES)
def test_a_dtype_equals_numpys(reference, name):
    t = lw.zeros((1, 2), dtype=name)
    for other in (name, np.dtype(name), np.dtype(name).type):
        assert (t.dtype == other, other == t.dtype, t.dtype != other) == (True, True, False)
    assert t.dtype in {np.dtype(name)}
    assert t.shape == (1, 2)
