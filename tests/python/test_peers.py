"""Sharing memory with PyTorch, CuPy and JAX, where they are installed.

In the tests of order, one side's work is slow, so that a missing wait gives a wrong number.
"""

import contextlib
import os

import numpy as np
import pytest
from conftest import open_device

import lanewise as lw

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
N = 1 << 20


@lw.kernel
def slowly_add(x: lw.In[float], y: lw.InOut[float], rounds: int):
    """y += x, after a long calculation: `late` is `i`, which no compiler can tell."""
    i = lw.index()
    noise = lw.uint32(i)
    for _ in range(rounds):
        noise = noise * noise + 12345
    late = i + lw.int32(noise == 0)  # No square is -12345, modulo 8.
    y[late] += x[late]


class Torch:
    def __init__(self, where):
        self.torch, self.where = pytest.importorskip("torch"), where
        if where == "cuda" and not self.torch.cuda.is_available():
            pytest.skip("PyTorch has no GPU")
        self.from_dlpack = self.torch.from_dlpack

    def array(self, host):
        return self.torch.tensor(host, device=self.where)

    def host(self, x):
        return x.cpu().numpy()

    def address(self, x):
        return x.data_ptr()

    def side_stream(self):
        stream = self.torch.cuda.Stream()
        return self.torch.cuda.stream(stream), stream.cuda_stream


class CuPy:
    def __init__(self, where):
        if where != "cuda":
            pytest.skip("CuPy works only on GPUs")
        self.cupy = pytest.importorskip("cupy")
        self.from_dlpack, self.array = self.cupy.from_dlpack, self.cupy.array
        self.host = self.cupy.asnumpy

    def address(self, x):
        return x.data.ptr

    def side_stream(self):
        stream = self.cupy.cuda.Stream(non_blocking=True)
        return stream, stream.ptr


class Jax:
    def __init__(self, where):
        self.jax = pytest.importorskip("jax")
        try:
            self.device = self.jax.devices(where)[0]
        except RuntimeError:
            pytest.skip(f"JAX has no {where} device")
        self.from_dlpack, self.host = self.jax.numpy.from_dlpack, np.asarray

    def array(self, host):
        return self.jax.device_put(host, self.device)

    def address(self, x):
        return x.unsafe_buffer_pointer()


@pytest.fixture(params=["cpu", "cuda"])
def where(request):
    device = open_device(request.param)
    with device.use():
        yield request.param
    device.synchronize()


def rounds_for(where):
    return 20_000 if where == "cuda" else 2


def slow_count(peer, where):
    """An array of the peer's that will hold its positions, once much work has run."""
    x = peer.array(np.arange(N, dtype=np.float32))
    large = peer.array(np.zeros((64 if where == "cuda" else 1, N), np.float32))
    for _ in range(100 if where == "cuda" else 1):
        large = large + 1
    return x + large[0] - (100 if where == "cuda" else 1)


@pytest.mark.parametrize("library", [Torch, CuPy, Jax])
def test_a_round_trip_copies_nothing(where, library):
    peer, host = library(where), np.arange(64, dtype=np.float32).reshape(8, 8)
    theirs = peer.array(host)
    ours = lw.from_dlpack(theirs)
    back = peer.from_dlpack(lw.asarray(theirs, copy=False) if library is not Jax else ours + 0)
    assert ours.device == lw.Device(where)
    assert ours.__dlpack_device__() == tuple(theirs.__dlpack_device__())
    np.testing.assert_array_equal(ours.T.numpy(), host.T)
    np.testing.assert_array_equal(peer.host(back), host)
    if library is Jax:
        with pytest.raises(ValueError, match="read-only"):
            ours += 1
    else:
        assert peer.address(back) == peer.address(theirs)
        assert lw.from_dlpack(theirs[2:, 1::2].T)[1, 0].item() == 19
        assert peer.host(peer.from_dlpack(ours[2:, 1::2].T))[1, 0] == 19


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "bfloat16", "float64"])
def test_pytorchs_dtypes_cross_both_ways(where, dtype):
    peer = Torch(where)
    theirs = peer.array([0, 1, 1]).to(getattr(peer.torch, dtype))
    for ours in (lw.from_dlpack(theirs), lw.asarray(theirs)):
        assert ours.dtype is getattr(lw, dtype)
        assert peer.torch.equal(peer.from_dlpack(lw.roll(ours, 1)), theirs.roll(1))


@pytest.mark.parametrize("library", [Torch, CuPy, Jax])
@pytest.mark.parametrize("our_stream", [False, True], ids=["ours default", "ours side"])
@pytest.mark.parametrize("their_stream", [False, True], ids=["theirs default", "theirs side"])
def test_the_handshake_orders_both_directions(where, library, our_stream, their_stream):
    peer = library(where)
    if their_stream and (library is Jax or where == "cpu"):
        pytest.skip("there is no stream to choose")
    theirs = peer.side_stream()[0] if their_stream else contextlib.nullcontext()
    with lw.Stream().use() if our_stream else contextlib.nullcontext(), theirs:
        for _ in range(2):  # The first round compiles, which hides races.
            y = lw.zeros(N)
            slowly_add.launch(N, slow_count(peer, where), y, rounds_for(where))
            np.testing.assert_array_equal(peer.host(peer.from_dlpack(y) * 2), 2 * np.arange(N))


@pytest.mark.parametrize("library", [Torch, CuPy])
def test_default_streams_keep_order_without_a_handshake(where, library):
    peer = library(where)
    for _ in range(2):
        y = peer.array(np.zeros(N, np.float32))
        ours, ones = lw.from_dlpack(y), lw.eval(lw.ones(N))
        y += slow_count(peer, where)
        ours *= 2
        slowly_add.launch(N, ones, y, rounds_for(where))
        np.testing.assert_array_equal(peer.host(y + 1), 2 * np.arange(N) + 2)


@pytest.mark.parametrize("library", [Torch, CuPy])
def test_a_native_stream_is_shared(cuda, library):
    peer = library("cuda")
    theirs, handle = peer.side_stream()
    stream = lw.Stream.from_native(cuda, handle)
    assert stream.native_handle == handle
    with theirs, stream.use():
        for _ in range(2):
            y = peer.array(np.ones(N, np.float32))
            slowly_add.launch(N, slow_count(peer, "cuda"), y, rounds_for("cuda"))
            np.testing.assert_array_equal(peer.host(y * 2), 2 * np.arange(N) + 2)
    del stream  # Before the driver's stream.


def test_a_temporary_is_not_reused_while_a_kernel_reads_it(cuda):
    peer, stream = Torch("cuda"), lw.Stream()
    with stream.use():
        y = lw.zeros(N)
        for _ in range(3):
            slowly_add.launch(N, peer.torch.ones(N, device="cuda"), y, rounds_for("cuda"))
            peer.torch.full((N,), 1000.0, device="cuda")  # It would take the same memory.
    assert (y.numpy() == 3).all()
    cuda.synchronize()
    held = peer.torch.cuda.memory_allocated()
    slowly_add.launch(N, peer.torch.ones(N, device="cuda"), y, 2)
    cuda.synchronize()
    assert peer.torch.cuda.memory_allocated() == held


def test_a_launch_refuses_a_tensor_that_tracks_gradients(cuda):
    y = Torch("cuda").array([1.0, 2.0]).requires_grad_()
    with pytest.raises(BufferError, match="gradient"):
        slowly_add.launch(2, lw.ones(2), y, 2)
    assert y.tolist() == [1, 2]


def test_a_cuda_shader_takes_pytorchs_tensors(cuda):
    x = Torch("cuda").array([1.0, 2.0])
    source = 'extern "C" __global__ void scale(float* x) { x[threadIdx.x] *= GAIN; }'
    lw.Shader.cuda(source, constants={"GAIN": 3}, block=2).launch(1, {0: x})
    assert x.tolist() == [3, 6]


@lw.kernel
def add_one(y: lw.InOut[float]):
    y[lw.index()] += 1


@lw.kernel
def gather_twice(at: lw.In[int], x: lw.In[float], y: lw.Out[float]):
    lw.atomic_add(y[lw.index()], 2 * x[at[lw.index()]])


@pytest.mark.parametrize("library", [Torch, CuPy])
@pytest.mark.parametrize("way", ["launch", "our stream", "borrowed", "operator", "graph", "given"])
def test_work_on_an_array_keeps_order_with_its_librarys_current_stream(cuda, library, way):
    peer = library("cuda")
    for _ in range(2):
        y = (
            peer.from_dlpack(ours := lw.zeros(N))
            if way == "given"
            else peer.array(np.zeros(N, "f4"))
        )
        ours = ours if way == "given" else lw.from_dlpack(y)
        ones = lw.eval(lw.ones(N))

        def slowly(target, ones=ones):
            slowly_add.launch(N, ones, target, rounds_for("cuda"))

        graph = lw.Graph.record(cuda, lambda y=y: slowly(y))
        cuda.synchronize()
        peer.host(y)
        own = lw.Stream().use() if way == "our stream" else contextlib.nullcontext()
        with peer.side_stream()[0], own:
            y[...] = slow_count(peer, "cuda")
            if way == "graph":
                graph.launch()
            elif way == "operator":
                slowly(late := lw.zeros(N))
                ours += late
            else:
                slowly(y if way in ("launch", "our stream") else ours)
            np.testing.assert_array_equal(peer.host(y * 2), 2 * np.arange(N) + 2)


def test_eight_launches_on_a_side_stream_follow_each_other(cuda):
    torch = Torch("cuda").torch
    for _ in range(3):
        with torch.cuda.stream(torch.cuda.Stream()):
            y = torch.zeros(1 << 28, device="cuda")
            for _ in range(8):
                add_one.launch(len(y), y)
            assert y[-1].item() == 8


def test_a_tensor_follows_a_launch_on_a_stream_that_is_gone(cuda):
    peer, y = CuPy("cuda"), lw.zeros(N)
    for _ in range(3):
        with peer.side_stream()[0]:
            slowly_add.launch(N, peer.cupy.ones(N, "f4"), y, rounds_for("cuda"))
        peer.cupy.get_default_memory_pool().free_all_blocks()
    assert (y.numpy() == 3).all()


@pytest.mark.parametrize("way", ["launch", "borrowed", "operator", "write", "graph"])
def test_overwriting_a_tensor_that_autograd_saved_is_pytorchs_own_error(where, way):
    peer = Torch(where)
    weight, x = peer.array([1.0, 2.0]).requires_grad_(), peer.array([3.0, 4.0])
    ours = lw.from_dlpack(x)
    graph = lw.Graph.record(ours.device, lambda: add_one.launch(2, x))
    loss = (weight * x).sum()
    slowly_add.launch(2, x, lw.zeros(2), 1)  # Reading it changes nothing.
    loss.backward(retain_graph=True)
    {
        "launch": lambda: add_one.launch(2, x),
        "borrowed": lambda: add_one.launch(2, ours),
        "operator": lambda: ours.__iadd__(1),
        "write": lambda: ours.write(np.zeros(2, np.float32)),
        "graph": graph.launch,
    }[way]()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_launches_join_pytorchs_graph_capture(cuda):
    torch = Torch("cuda").torch
    at = torch.arange(4, dtype=torch.int32, device="cuda")
    x, total = torch.ones(4, device="cuda"), torch.zeros(4, device="cuda")
    between = lw.zeros(4) + 5  # It is still pending.
    ours = lw.Graph.record(cuda, lambda: lw.from_dlpack(total).__imul__(10))
    shader = lw.Shader.cuda("__global__ void f(float* x) { x[threadIdx.x] -= 1; }", block=4)
    fresh = lw.kernel(
        "def k(x: lw.In[float], y: lw.InOut[float]): y[lw.index()] += x[lw.index()] + 0.0"
    )
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x += 1
        gather_twice.launch(4, at, x, between)
        add_one.launch(4, between)
        fresh.launch(4, between, total)
        ours.launch()
        shader.launch(1, {0: total})
        x *= 3
    del fresh, ours, shader
    assert total.tolist() == [0] * 4
    graph.replay()
    graph.replay()
    assert total.tolist() == [(49 + 15) * 10 - 1] * 4
    assert (between + 0).numpy().tolist() == [15] * 4

    at[2] = 9
    torch.cuda._sleep(10**8)  # So that the replay is still to come.
    graph.replay()
    with pytest.raises(lw.KernelFault, match=r"index \(9\)"):
        cuda.synchronize()


def test_a_launch_joins_cupys_graph_capture(cuda):
    peer = CuPy("cuda")
    y, (stream, _) = peer.array(np.zeros(4, np.float32)), peer.side_stream()
    peer.host(y)
    with stream:
        stream.begin_capture()
        add_one.launch(4, y)
        graph = stream.end_capture()
        for _ in range(3):
            graph.launch()
        assert peer.host(y).tolist() == [3] * 4


def test_other_work_on_an_array_is_refused_during_a_capture(cuda):
    torch = Torch("cuda").torch
    x, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x += 1
        with pytest.raises(ValueError, match="captures a graph"):
            lw.sum(lw.from_dlpack(x))
    graph.replay()
    assert x.tolist() == [1] * 4


def test_pytorch_is_not_given_negative_strides(where):
    peer, x = Torch(where), lw.arange(4)
    for take in (peer.from_dlpack, peer.torch.utils.dlpack.from_dlpack):
        with pytest.raises(BufferError, match="negative strides"):
            take(x[::-1])
    assert peer.from_dlpack(lw.asarray(x[::-1], copy=True)).tolist() == [3, 2, 1, 0]
    assert peer.from_dlpack(x[:1][::-1]).tolist() == [0]


def test_a_tensor_that_pytorch_negates_by_a_flag_is_refused(where):
    x = Torch(where).array([1j, 2j]).conj().imag
    for take in (
        lw.from_dlpack,
        lw.asarray,
        lambda x: add_one.launch(2, x),
        lambda x: add_one.launch(1, x[:1]),
        lambda x: add_one.run(2, x),
    ):
        with pytest.raises((BufferError, RuntimeError), match="resolve_neg"):
            take(x)
    assert lw.asarray(x.resolve_neg()).numpy().tolist() == [-1, -2]
