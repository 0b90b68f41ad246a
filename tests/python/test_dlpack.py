"""DLPack on the host: with NumPy, and with capsules that NumPy would never make."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw


@lw.kernel
def add_to(x: lw.In[int], y: lw.InOut[int]):
    y[lw.index()] += x[lw.index()]


class Managed(ctypes.Structure):
    """DLManagedTensorVersioned."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("type", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Producer:
    """Two rows of three int32, out of the numbers 0 to 11."""

    NAME = b"dltensor_versioned"

    def __init__(self, **fields):
        self.memory, self.deletions = np.arange(12, dtype=np.int32), []
        usual = {"version": (1, 0), "device": (1, 0), "type": (0, 32, 1, 0), "ndim": 2}
        self.managed = Managed(
            deleter=dict(Managed._fields_)["deleter"](self.deletions.append),
            data=self.memory.ctypes.data,
            shape=(ctypes.c_int64 * 2)(2, 3),
            **usual | fields,
        )

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **_):
        types = (ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        new_capsule = ctypes.PYFUNCTYPE(*types)(("PyCapsule_New", ctypes.pythonapi))
        return new_capsule(ctypes.addressof(self.managed), self.NAME, None)


class Unversioned:
    """Speaks the protocol from before DLPack 1.0."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("wrap", [lambda same: same, Unversioned], ids=["1.0", "unversioned"])
def test_a_round_trip_shares_the_memory(host_device, dtype, wrap):
    array = np.arange(24).astype(dtype).reshape(4, 6)[::-1, 1::2].T
    tensor = lw.from_dlpack(wrap(array))
    back = np.from_dlpack(wrap(tensor))
    assert tensor.device == host_device
    assert (back.ctypes.data, back.strides) == (array.ctypes.data, array.strides)
    assert_array_equal(tensor.numpy(), array, strict=True)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [[0, 1, 2], [3, 4, 5]]),
        ({"byte_offset": 8}, [[2, 3, 4], [5, 6, 7]]),
        ({"byte_offset": 44, "strides": (ctypes.c_int64 * 2)(-1, -4)}, [[11, 7, 3], [10, 6, 2]]),
        ({"ndim": 0, "byte_offset": 4}, 1),
    ],
)
def test_offsets_and_strides_give_the_right_elements(host_device, fields, expected):
    producer = Producer(**fields)
    tensor = lw.from_dlpack(producer)
    assert (tensor + 0).numpy().tolist() == expected
    assert not producer.deletions
    del tensor
    assert len(producer.deletions) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"version": (2, 0)},
        {"type": (5, 32, 1, 0)},
        {"ndim": 9},
        {"byte_offset": 1},
        {"device": (7, 0)},
    ],
)
def test_a_tensor_that_cannot_be_taken_is_refused_and_given_back(fields):
    producer = Producer(**fields)
    with pytest.raises(lw.Error, match=r"(?s)DLPack.*\nFix: "):
        lw.from_dlpack(producer)
    assert len(producer.deletions) == 1


def test_work_on_shared_memory_is_not_deferred(host_device):
    array = np.ones(3, np.float32)
    imported = lw.asarray(array, copy=False) * 2
    array[:] = 5
    tensor = lw.ones(3)
    earlier, view = tensor * 3, np.from_dlpack(tensor)
    later = tensor * 4
    view[:] = 7
    assert [x[0].item() for x in (imported, earlier, later, tensor)] == [2, 3, 4, 7]


def test_launches_take_numpy_arrays_in_place_and_see_overlaps(host_device):
    array = np.arange(2000, dtype=np.int32)
    add_to.launch(1000, array[:1000], array[1000:])
    assert_array_equal(array[1000:], 1000 + 2 * np.arange(1000))
    expected = array[1:] + array[:-1]
    target = lw.from_dlpack(array[1:])
    target += lw.from_dlpack(array[:-1])
    assert_array_equal(array[1:], expected)


def test_read_only_memory_stays_so(host_device):
    array = np.arange(3, dtype=np.int32)
    repeated = np.lib.stride_tricks.as_strided(array, (3,), (0,))
    array.flags.writeable = False
    for source in (array, repeated):
        with pytest.raises(ValueError, match="read-only"):
            add_to.launch(3, np.zeros(3, np.int32), source)
    assert not np.from_dlpack(lw.from_dlpack(array)).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        lw.from_dlpack(array).__dlpack__()


def test_each_side_keeps_the_other_alive(host_device):
    array = np.arange(3.0)
    watch, view = weakref.ref(array), np.from_dlpack(lw.from_dlpack(array)[1:])
    lw.from_dlpack(array).__dlpack__(max_version=(1, 0))  # A capsule that nothing takes.
    del array
    gc.collect()
    assert view.tolist() == [1, 2]
    assert watch() is not None
    del view
    assert watch() is None


def test_copies_are_made_only_on_request(device):
    array, tensor = np.zeros(2, np.float32), lw.ones(2)
    np.from_dlpack(tensor, device="cpu", copy=True)[:] = 5
    lw.from_dlpack(array, device=device, copy=True)[:] = 5
    assert (array.tolist(), tensor.numpy().tolist()) == ([0, 0], [1, 1])
    assert lw.from_dlpack(np.zeros((0, 2))).shape == (0, 2)
    if tensor.__dlpack_device__() != (1, 0):
        with pytest.raises(BufferError, match="without a copy"):
            np.from_dlpack(tensor, device="cpu", copy=False)
        with pytest.raises(ValueError, match="needs a copy"):
            lw.asarray(array, device=device, copy=False)
