"""Memory and streams that another program owns."""

import ctypes
import gc
import weakref

import numpy as np
import pytest

import lanewise as lw

f32 = lw.float32


@lw.struct
class Pair:
    count: lw.int32
    value: f32


@lw.kernel
def double(x: lw.InOut[f32]):
    x[lw.index()] *= 2


@lw.kernel
def weigh(pairs: lw.InOut[Pair]):
    pairs[lw.index()].value *= f32(pairs[lw.index()].count)


class OnlyInterface:
    """As Numba's and PyCUDA's arrays, which have no DLPack."""

    def __init__(self, owner, **changes):
        self.owner = owner
        self.__cuda_array_interface__ = owner.__cuda_array_interface__ | changes


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy")


def test_a_pointer_goes_out_and_comes_back(device):
    x = lw.reshape(lw.arange(12, dtype=f32), (3, 4))
    if device.name.startswith("webgpu"):
        with pytest.raises(lw.Unsupported, match="no address"):
            lw.pointer_of(x)
        with pytest.raises(lw.Unsupported, match="no address"):
            lw.from_pointer(4096, 1, f32, device=device)
        return
    address, freed = lw.pointer_of(x[2, 1:]), []
    assert address == lw.pointer_of(x) + 9 * 4
    column = lw.from_pointer(address, 3, f32, device=device, strides=[-4], deleter=freed.append)
    double.launch(3, column)
    assert x.numpy()[:, 1].tolist() == [2, 10, 18]
    tail = column[1:]
    del column
    device.synchronize()
    assert (freed, tail.numpy().tolist()) == ([], [10, 2])
    del tail
    device.synchronize()
    assert freed == [address]


def test_host_memory_holds_numbers_and_structs(host_device):
    pairs = np.array([(2, 1.5), (3, 2)], Pair.dtype)
    buffer = lw.from_pointer(pairs.ctypes.data, 2, Pair, device=host_device)
    weigh.launch(2, buffer)
    assert (pairs["value"].tolist(), lw.pointer_of(buffer)) == ([3, 6], pairs.ctypes.data)
    fixed = lw.from_pointer(pairs.ctypes.data, 4, f32, device=host_device, read_only=True)
    with pytest.raises(ValueError, match="read-only"):
        double.launch(4, fixed)
    assert lw.from_pointer(0, (0, 3), f32, device=host_device).shape == (0, 3)


def test_a_bad_pointer_is_refused_and_stays_the_callers(host_device):
    host, freed = np.zeros(8, np.float32), []
    for address, shape, strides, words in [
        (0, 8, None, "not null"),
        (host.ctypes.data + 2, 4, None, "multiple of 4"),
        (4096, 8, None, "cannot read"),
        (host.ctypes.data, 1 << 50, None, "cannot read"),
        (host.ctypes.data, -1, None, "negative"),
        (host.ctypes.data, (2, 4), [1], "a stride for each axis"),
        (host.ctypes.data, 8, [1 << 62], "spans more"),
    ]:
        with pytest.raises(ValueError, match=words):
            lw.from_pointer(
                address, shape, f32, device=host_device, strides=strides, deleter=freed.append
            )
    with pytest.raises(TypeError, match="a number or a struct"):
        lw.from_pointer(host.ctypes.data, 8, object, device=host_device)
    for pointer in (host, ctypes.c_void_p(host.ctypes.data)):
        with pytest.raises(TypeError, match=r"(?s)an address as an int.*Fix: .*x\.ctypes\.data"):
            lw.from_pointer(pointer, 8, f32, device=host_device)
    assert freed == []


def test_an_interface_that_cannot_be_followed_is_refused():
    class Described:
        __cuda_array_interface__ = {"shape": (4,), "typestr": "<f4", "data": (4096, False)}  # noqa: RUF012

    for changes, words in [
        ({"data": None}, "no data"),
        ({"mask": Described()}, "mask"),
        ({"typestr": ">f4"}, "byte order"),
        ({"typestr": "what"}, "names no type"),
        ({"strides": (6,)}, "split its elements"),
        ({"stream": 0}, "the stream 0"),
    ]:
        with pytest.raises(BufferError, match=words):
            lw.asarray(OnlyInterface(Described(), **changes))


def test_cuda_checks_what_it_can_reach(cupy, cuda):
    host = np.ones(8, np.float32)
    with pytest.raises(ValueError, match="cannot reach"):
        lw.from_pointer(host.ctypes.data, 8, f32, device=cuda)
    memory = cupy.cuda.Memory(1 << 21)
    with pytest.raises(ValueError, match="pass the end"):
        lw.from_pointer(memory.ptr + 4, 1 << 19, f32, device=cuda)
    with pytest.raises(ValueError, match="cannot read"):
        lw.from_pointer(memory.ptr, 8, f32, device="cpu")
    pinned = np.frombuffer(cupy.cuda.alloc_pinned_memory(32), np.float32, 8)
    pinned[:] = 3
    double.launch(8, lw.from_pointer(pinned.ctypes.data, 8, f32, device=cuda))
    cuda.synchronize()
    assert pinned.tolist() == [6] * 8
    managed = cupy.ndarray(8, cupy.float32, cupy.cuda.malloc_managed(32))
    managed[:] = 4
    double.launch(8, lw.from_pointer(managed.data.ptr, 8, f32, device=cuda))
    assert managed.get().tolist() == [8] * 8


def test_cuda_arrays_are_shared_in_the_order_of_their_stream(cupy, cuda):
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.zeros(1 << 24, cupy.float32)
        for _ in range(3):
            for _ in range(50):
                x += 1
            double.launch(x.size // 2, OnlyInterface(x[::-2]))
        wrapper = OnlyInterface(x)
        shared, alive = lw.asarray(wrapper, copy=False), weakref.ref(wrapper)
        shared += 1
        assert x[-2:].get().tolist() == [151, 701]
    del wrapper
    assert alive() is not None
    del shared
    cuda.synchronize()
    gc.collect()
    assert alive() is None

    pairs = cupy.asarray(np.array([(2, 1.5), (3, 2)], Pair.dtype).view(np.int64))
    weigh.launch(2, OnlyInterface(pairs, typestr="|V8", descr=Pair.dtype.descr))
    assert pairs.get().view(Pair.dtype)["value"].tolist() == [3, 6]
    with pytest.raises(ValueError, match="read-only"):
        double.launch(1, OnlyInterface(x, data=(x.data.ptr, True)))


def test_cuda_launches_join_the_capture_of_an_adopted_stream(cupy, cuda):
    theirs = cupy.cuda.Stream(non_blocking=True)
    with theirs:
        x = cupy.ones(1000, cupy.float32)
        x += 0
    own, other = lw.ones(1000), lw.ones(4)
    with theirs, lw.Stream.from_native(cuda, theirs.ptr).use():
        double.launch(1000, own)
        lw.eval(other)
        theirs.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        x += 1
        double.launch(1000, lw.from_pointer(x.data.ptr, 1000, f32, device=cuda))
        double.launch(1000, own)
        with pytest.raises(ValueError, match=r"Graph\.record"):
            lw.eval(other + 1)
        lw.Stream.from_native(cuda, theirs.ptr).synchronize()  # It must not ruin the capture.
        graph = theirs.end_capture()
        for _ in range(3):
            graph.launch(theirs)
        assert (x.get()[999], own.numpy()[999]) == (22, 16)

        theirs.begin_capture()
        double.launch(1001, own)
        theirs.end_capture().launch(theirs)
        theirs.synchronize()
        with pytest.raises(lw.KernelFault, match="outside"):
            cuda.synchronize()
