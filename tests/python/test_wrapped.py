"""Functions of tensors as operations of PyTorch and JAX, under those libraries' own checkers."""

import importlib
import os

import numpy as np
import pytest
from conftest import open_device

import lanewise as lw

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
RANDOM = np.random.default_rng(5)
X, W, PICKS = RANDOM.normal(size=(5, 3)), RANDOM.normal(size=(3, 2)), np.array([4, 0, 0], "int32")


@lw.kernel
def bend(x: lw.In[lw.float64, 2], y: lw.Out[lw.float64, 2]):
    i, j = lw.index(2)
    y[i, j] = lw.sin(x[i, j]) * x[i, 0]


def model(x, w, picks):
    bent = lw.zeros_like(x)
    bend.launch(x.shape, x, bent)
    bent[1:] += x[:-1]
    return lw.tanh(bent @ w)[picks], lw.argmax(x, axis=1), lw.sum(x * x)


def expected(x, w, picks):
    bent = np.sin(x) * x[:, :1]
    bent[1:] += x[:-1]
    return np.tanh(bent @ w)[picks], np.argmax(x, axis=1), np.sum(x * x)


@pytest.fixture(params=["cpu", "cuda"])
def where(request):
    open_device(request.param)
    return request.param


@pytest.fixture
def torch(where):
    torch = pytest.importorskip("torch")
    if where == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    importlib.import_module("lanewise.torch")
    return torch


@pytest.fixture
def jax(where):
    jax = pytest.importorskip("jax")
    try:
        device = jax.devices(where)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")
    importlib.import_module("lanewise.jax")
    with jax.enable_x64(), jax.default_device(device):
        yield jax


def torch_arguments(torch, where):
    x, w = (torch.tensor(a, device=where, requires_grad=True) for a in (X, W))
    return x, w, torch.tensor(PICKS, device=where)


def test_importing_lanewise_imports_neither(run_script):
    source = "import sys, lanewise; print('torch' in sys.modules, 'jax' in sys.modules)"
    assert run_script(source) == "False False\n"


def test_torch_gradcheck(torch, where):
    wrapped, arguments = lw.torch.wrap(model), torch_arguments(torch, where)
    for got, wanted in zip(wrapped(*arguments), expected(X, W, PICKS), strict=True):
        np.testing.assert_allclose(got.detach().cpu(), wanted, rtol=1e-12)

    def floats(*given):
        return wrapped(*given)[::2]

    assert torch.autograd.gradcheck(floats, arguments, check_forward_ad=True, nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(floats, arguments, nondet_tol=1e-12)


def test_torch_compile(torch, where):
    wrapped = lw.torch.wrap(model)

    def loss(x, w, picks):
        rows, _, total = wrapped(x.cos(), w, picks)
        return rows.square().sum() + total

    def plain(x, w, picks):
        x = x.cos()
        bent = x.sin() * x[:, :1] + torch.nn.functional.pad(x[:-1], (0, 0, 1, 0))
        return (bent @ w).tanh()[picks].square().sum() + x.square().sum()

    arguments = torch_arguments(torch, where)
    got = torch.autograd.grad(torch.compile(loss, fullgraph=True)(*arguments), arguments[:2])
    torch.testing.assert_close(got, torch.autograd.grad(plain(*arguments), arguments[:2]))


def test_torch_tensors_are_shared_and_never_written(torch, where):
    x = torch.arange(6.0, device=where)
    seen = []
    same = lw.torch.wrap(lambda a: (seen.append(torch.from_dlpack(a).data_ptr()), a)[1])(x)
    assert seen == [x.data_ptr()]
    same += 1  # An argument that is returned is a copy.
    with pytest.raises(ValueError, match="read-only"):
        lw.torch.wrap(lambda a: a.__iadd__(1))(x)
    assert x.tolist() == [0, 1, 2, 3, 4, 5]
    with pytest.raises(TypeError, match="partial"):
        lw.torch.wrap(lw.add)(x, 2)


def test_torch_refuses_a_function_that_changes(torch, where):
    generator = lw.random.Generator(1)
    dropout = lw.torch.wrap(lambda a: a * (generator.uniform(a.shape) < 0.5))
    total = dropout(torch.ones(5000, device=where, requires_grad=True)).sum()
    with pytest.raises(lw.KernelFault, match="other results"):
        total.backward()
        lw.Device(where).synchronize()


def test_torch_jacobians_and_batches(torch, where):
    wrapped = lw.torch.wrap(lambda x: lw.cumulative_prod(x))
    x = torch.tensor([2.0, 0.0, 3.0], device=where)
    for jacobian in (torch.func.jacfwd, torch.func.jacrev):
        assert jacobian(wrapped)(x).tolist() == [[1, 0, 0], [0, 2, 0], [0, 6, 0]]
    mapped = torch.vmap(wrapped, 1)(torch.tensor(X, device=where))
    np.testing.assert_allclose(mapped.cpu(), np.cumprod(X, 0).T)


def test_torch_side_stream(torch, where):
    if where == "cpu":
        pytest.skip("the processor has no streams")
    wrapped = lw.torch.wrap(lambda a: lw.cumulative_sum(a) * 2)
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.ones(1 << 22, device=where, requires_grad=True)
        (wrapped(x * 3)[-1] + 1).backward()
        assert x.grad.unique().tolist() == [6]


def test_jax_check_grads(jax):
    from jax.test_util import check_grads

    wrapped = lw.jax.wrap(model)
    for got, wanted in zip(jax.jit(wrapped)(X, W, PICKS), expected(X, W, PICKS), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-12)

    def floats(x, w):
        return wrapped(x, w, PICKS)[::2]

    check_grads(floats, (X, W), order=1)
    check_grads(jax.jit(floats), (X, W), order=2)


def test_jax_jacobians_and_batches(jax):
    wrapped = lw.jax.wrap(lambda x: lw.cumulative_prod(x))
    x = np.array([2.0, 0.0, 3.0])
    for jacobian in (jax.jacfwd, jax.jacrev):
        np.testing.assert_allclose(jacobian(wrapped)(x), [[1, 0, 0], [0, 2, 0], [0, 6, 0]])
    np.testing.assert_allclose(jax.vmap(wrapped, 1)(X), np.cumprod(X, 0).T)


def test_a_fault_under_jax_reaches_the_caller(jax, where):
    wrapped = jax.jit(lw.jax.wrap(lambda x, picks: x[picks]))
    with pytest.raises(Exception, match="is outside the tensor"):
        jax.block_until_ready(wrapped(X, np.array([7], "int32")))
        lw.Device(where).synchronize()


def phases(z, x):
    return lw.exp(z * x) * lw.conj(z), lw.sum(abs(z - x))


def test_torch_gets_complex_gradients_in_its_convention(torch, where):
    z = torch.tensor(X[:2] + 1j * X[2:4], device=where, requires_grad=True)
    x = torch.tensor(X[4], device=where, requires_grad=True)
    wrapped = lw.torch.wrap(phases)
    assert torch.autograd.gradcheck(
        lambda a, b: wrapped(a.conj(), b), (z, x), check_forward_ad=True
    )
    assert torch.autograd.gradgradcheck(wrapped, (z, x))
    with pytest.raises((BufferError, RuntimeError), match="conj"):
        lw.from_dlpack(z.detach().conj())


def test_jax_gets_complex_gradients_in_its_convention(jax):
    def loss(function, z, x):
        waves, total = function(z, x)
        return (waves * (1 + 2j)).real.sum() + total

    def plain(z, x):
        return jax.numpy.exp(z * x) * z.conj(), abs(z - x).sum()

    arguments = jax.numpy.asarray(X[:2] + 1j * X[2:4]), jax.numpy.asarray(X[4])
    got, wanted = (jax.grad(loss, (1, 2))(f, *arguments) for f in (lw.jax.wrap(phases), plain))
    for ours, theirs in zip(got, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)
