"""CUDA C++ from Python. Expected values come from NumPy."""

import ctypes

import numpy as np
import pytest

import lanewise as lw

pytestmark = pytest.mark.parametrize("device", ["cuda", "hip"], indirect=True)

AXPY = """
template <class T> __global__ void axpy(int n, T a, const T* x, T* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
"""


@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_numbers_take_their_parameters_types(device, name, dtype):
    x = np.arange(100, dtype=dtype)
    y = lw.asarray(np.zeros(100, dtype))
    axpy = lw.Shader.cuda(AXPY, entry=f"axpy<{name}>", block=64)
    axpy.launch(2, {0: 100, 1: 0.1, 2: x, 3: y})
    np.testing.assert_array_equal(y.numpy(), dtype(0.1) * x)


def test_wrong_arguments_are_named(device):
    axpy = lw.Shader.cuda(AXPY, entry="axpy<float>")
    y = lw.asarray(np.zeros(4, np.float32))
    right = {0: 4, 1: 2, 2: y, 3: y}
    with pytest.raises(ValueError, match=r"parameter 0 \(int n\).*2147483648"):
        axpy.launch(1, right | {0: 2**31})
    with pytest.raises(TypeError, match=r"int n"):
        axpy.launch(1, right | {0: 4.5})
    with pytest.raises(TypeError, match=r"const T\* x.*float32.*float64"):
        axpy.launch(1, right | {2: np.zeros(4)})


class Scaling(ctypes.Structure):
    _fields_ = (("n", ctypes.c_int), ("gain", ctypes.c_double))


@pytest.mark.parametrize(
    "scaling",
    [Scaling(3, 1.5), np.array((3, 1.5), np.dtype([("n", "i4"), ("gain", "f8")], align=True))],
    ids=["ctypes", "numpy"],
)
def test_structs_constants_headers_and_shared_memory(device, tmp_path, scaling):
    (tmp_path / "scaling.h").write_text("struct Scaling { int n; REAL gain; };\r\n")
    source = """
    #include "scaling.h"
    __constant__ float shift[3];
    __global__ void f(Scaling s, const int* none, double* out) {
      extern __shared__ double room[];
      room[threadIdx.x] = s.gain * shift[threadIdx.x] + (none ? 100 : 0);
      __syncthreads();
      out[threadIdx.x] = room[s.n - 1 - threadIdx.x];
    }
    """
    shader = lw.Shader.cuda(
        source, block=3, include=[tmp_path], defines={"REAL": "double"}, shared_bytes=24
    )
    shift, out = np.float32([1, 2, 4]), lw.asarray(np.zeros(3))
    shader.launch(1, {0: scaling, 1: None, 2: out, "shift": shift})
    np.testing.assert_array_equal(out.numpy(), 1.5 * shift[::-1])


def test_a_view_with_gaps_needs_its_pitch(device):
    source = """
    __global__ void twice(float* x, int pitch) { x[blockIdx.x * pitch + threadIdx.x] *= 2; }
    """
    twice = lw.Shader.cuda(source, block=5)
    expected = np.arange(32, dtype=np.float32).reshape(4, 8)
    x = lw.asarray(expected.copy())
    twice.launch(4, {0: x[:, 1:6], 1: 8})
    expected[:, 1:6] *= 2
    np.testing.assert_array_equal(x.numpy(), expected)
    with pytest.raises(ValueError, match="32 bytes or 8 elements"):
        twice.launch(4, {0: x[:, 1:6], 1: 5})
    with pytest.raises(ValueError, match="contiguous copy"):
        twice.launch(4, {0: x.T, 1: 8})


def test_a_64_bit_constant_is_exact(device):
    out = lw.zeros(1, dtype=lw.uint64)
    source = "__global__ void f(unsigned long long* o) { *o = K; }"
    lw.Shader.cuda(source, constants={"K": 0x9E3779B97F4A7C15}).launch(1, {0: out})
    assert out.item() == 0x9E3779B97F4A7C15
