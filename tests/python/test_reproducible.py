"""The reproducible scope: what it refuses, where it holds, and whole programs in it."""

import re
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest

# ruff: noqa: F401, F811
from test_grids import mpirun

import lanewise as lw

F32, I32 = lw.float32, lw.int32
EXAMPLES = Path(__file__).parents[2] / "examples"


def hash_in(text):
    return re.search(r"hash is (\w{16})", text)[1]


@lw.kernel
def hurries(x: lw.InOut[F32], n: lw.InOut[I32]):
    x[lw.index()] = lw.fast.sin(x[lw.index()])


@lw.kernel
def sums_a_subgroup(x: lw.InOut[F32], n: lw.InOut[I32]):
    x[lw.index()] = lw.subgroup_sum(x[lw.index()])


@lw.kernel
def asks_for_its_group(x: lw.InOut[F32], n: lw.InOut[I32]):
    n[lw.index()] = lw.local_index()


@lw.kernel
def takes_a_turn(x: lw.InOut[F32], n: lw.InOut[I32]):
    x[lw.atomic_add(n[0], 1)] = lw.index()


@lw.kernel
def exchanges(x: lw.InOut[F32], n: lw.InOut[I32]):
    lw.atomic_exchange(n[0], lw.index())


@lw.kernel
def mixes_kinds(x: lw.InOut[F32], n: lw.InOut[I32]):
    lw.atomic_add(n[lw.index() % 2], 1)
    lw.atomic_max(n[1], 2)


@lw.kernel(group=4)
def adds_as_it_leaves(x: lw.InOut[F32], n: lw.InOut[I32]):
    total = lw.Shared[F32](1)
    for k in range(3):
        lw.barrier()
        if x[0] > k:
            lw.atomic_add(total[0], 0.1)
            break
    lw.barrier()
    n[lw.index()] = int(total[0])


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (hurries, "fast functions"),
        (sums_a_subgroup, "subgroups differ"),
        (asks_for_its_group, "size the device chooses"),
        (takes_a_turn, "old value"),
        (exchanges, "exchange"),
        (mixes_kinds, "two kinds"),
        (adds_as_it_leaves, "leaves a loop"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(reference, kernel, reason):
    x, n = lw.ones(4), lw.zeros(4, dtype=I32)
    with lw.reproducible():
        pattern = rf"test_reproducible.py:\d+\) cannot be reproducible: .*{reason}.*\nFix: "
        with pytest.raises(lw.Unsupported, match=pattern):
            kernel.launch(4, x, n)
        assert (x.numpy().tolist(), n.numpy().tolist()) == ([1] * 4, [0] * 4)
        with lw.reproducible(False):
            kernel.launch(4, x, n)


def test_stencils_graphs_and_gradients_are_refused_too(reference):
    @lw.stencil
    def rough(u: lw.Near[F32]):
        return lw.fast.exp2(u[0])

    def through_a_kernel(x):
        x = x + 0
        hurries.launch(4, x, lw.zeros(4, dtype=I32))
        return x

    x = lw.eval(lw.ones(4))
    graph = lw.Graph.record(reference, lambda: x.__iadd__(1))
    with lw.reproducible():
        for attempt in (
            lambda: rough.advance(1, lw.Grid((4,))),
            lambda: lw.jvp(through_a_kernel, (x,), (x,)),
            graph.launch,
        ):
            with pytest.raises(lw.Unsupported, match="reproducible"):
                attempt()


def test_kinds_of_atomics_must_not_meet_through_two_arguments(reference):
    @lw.kernel
    def both(a: lw.InOut[I32], b: lw.InOut[I32]):
        lw.atomic_add(a[0], 1)
        lw.atomic_max(b[0], lw.index())

    n = lw.zeros(2, dtype=I32)
    with lw.reproducible():
        both.launch(9, n[:1], n[1:])
        with pytest.raises(lw.Unsupported, match="two kinds"):
            both.launch(9, n, n)
    assert n.numpy().tolist() == [9, 8]


def test_the_way_back_keeps_the_scope_of_each_step(reference):
    places, weights = lw.zeros(3, dtype=I32), lw.asarray([1e8, 1, -1e8], dtype=F32)

    def loss(x):
        with lw.reproducible():
            return lw.sum(x[places] * weights)

    assert lw.grad(loss)(lw.ones(1)) == 1


def test_a_batch_of_products_ignores_its_strides(device):
    if device.name.startswith("webgpu"):
        pytest.skip("it only has to repeat itself")
    a, b = (np.random.default_rng(0).normal(size=s).astype("f4") for s in ((5, 3, 600), (600, 4)))

    def results(left):
        product, pullback = lw.vjp(lambda w: left @ w, lw.asarray(b))
        return product.numpy().tobytes() + pullback(product)[0].numpy().tobytes()

    with lw.reproducible():
        assert results(lw.asarray(a)) == results(lw.permute_dims(lw.asarray(a.T.copy()), (2, 1, 0)))


def test_a_shader_is_refused(webgpu):
    shader = lw.Shader.wgsl("@compute @workgroup_size(1) fn main() {}")
    with lw.reproducible(), pytest.raises(lw.Unsupported, match="cannot be reproducible"):
        shader.launch(1, {})


def test_the_scope_is_a_threads_and_the_variable_a_processes(run_script):
    seen = []
    with lw.reproducible():
        thread = threading.Thread(target=lambda: seen.append(lw.is_reproducible()))
        thread.start()
        thread.join()
        seen.append(lw.is_reproducible())
    assert seen == [False, True]
    script = "import lanewise as lw; print(lw.is_reproducible())"
    assert run_script(script, LANEWISE_REPRODUCIBLE="1") == "True\n"


def test_a_result_keeps_the_scope_that_made_it(device):
    x = lw.eval(lw.asarray(np.random.default_rng(0).normal(size=(9, 3001)).astype("f4")))
    with lw.reproducible():
        inside, later = lw.sum(x @ x.T @ x).item(), lw.sum(x @ x.T @ x)
    assert later.item() == inside


def test_reductions_over_a_grid(device):
    cells = np.random.default_rng(0).normal(size=(5, 7, 2)).astype("f4")
    u = lw.Grid((5, 7), halo=1, dtype=lw.Vec[F32, 2])
    u.padded()[...] = 1e9
    u.interior()[...] = lw.asarray(cells)
    np.testing.assert_array_equal(u.sum().numpy(), cells.sum((0, 1), "f8").astype("f4"))
    np.testing.assert_allclose(u.mean().numpy(), cells.mean((0, 1), "f8"), rtol=3e-7)
    np.testing.assert_array_equal(u.min().numpy(), cells.min((0, 1)))
    assert u.max(u.interior()[..., 1] ** 2) == (cells[..., 1] ** 2).max()
    assert u.sum(lw.astype(u.interior()[..., 0] > 0, I32)) == (cells[..., 0] > 0).sum()
    slope = lw.grad(lambda x: u.mean(x * x))(lw.asarray(cells[..., 0]))
    np.testing.assert_allclose(slope.numpy(), 2 * cells[..., 0] / 35, rtol=1e-6)
    ties = cells[..., 0] > 1
    slope = lw.grad(lambda x: u.max(x))(lw.asarray(np.minimum(cells[..., 0], 1)))
    np.testing.assert_allclose(slope.numpy(), ties / ties.sum(), rtol=1e-6)
    lw.check_gradient(lambda k: u.sum(lw.sin(u.interior() * u.broadcast(k))), lw.ones(2))
    with pytest.raises(ValueError, match=r"values of shape \(7, 9, 2\)"):
        u.sum(u.padded())


def test_the_split_over_ranks_changes_nothing(mpirun):
    script = """
        import hashlib
        import numpy as np

        @lw.stencil
        def react(u: lw.Near[lw.float32], k: lw.float32):
            around = u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0]
            return u[0, 0] + k * around + 0.01 * lw.sin(u[0, 0])

        def results(comm):
            whole = np.random.default_rng(0).normal(size=(13, 18)).astype("f4") ** 5
            u = lw.Grid(whole.shape, halo=1, boundary=lw.Boundary.periodic(), comm=comm)
            u.scatter(whole)

            def loss(cells, k):
                v = lw.Grid(whole.shape, halo=1, boundary=lw.Boundary.periodic(), comm=comm)
                v.interior()[...] = cells
                react.advance(5, v, k)
                react.advance(1, v, k)
                x = lw.clip(v.interior() * v.broadcast(k), -9, 1)
                spread = v.mean((x - v.broadcast(v.mean(x))) ** 4)
                return (spread + v.max(x) + v.min(x)) * (comm.rank == 0)

            by_cells, by_k = lw.grad(loss, (0, 1))(u.interior(), lw.full((), 0.2))
            found = [u.sum(), u.mean(), u.min(), u.max(), u.sum(by_cells * u.interior())]
            return [x.item() for x in (*found, lw.all_reduce(by_k, "sum", comm))]

        with lw.Device("cpu").use(), lw.reproducible():
            alone, split = results(MPI.COMM_SELF), results(comm)
        assert alone == split and all(alone), (alone, split)
        """
    for ranks in (3, 4):
        done = mpirun(ranks, script)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_inversion_has_one_hash_on_any_ranks(mpirun, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = (
        f"import runpy; runpy.run_path({str(EXAMPLES / 'wave_inversion.py')!r})['main'](True, comm)"
    )
    settings = {"LANEWISE_REPRODUCIBLE": "1", "LANEWISE_DEVICE": "cpu"}
    alone, split = (mpirun(ranks, script, **settings) for ranks in (1, 3))
    assert hash_in(alone.stdout) == hash_in(split.stdout), split.stderr


@pytest.mark.parametrize("name", ["sph_dam_break", "mpm_snow", "navier_stokes", "wave_inversion"])
@pytest.mark.parametrize("device", ["cpu", "cuda", "hip"], indirect=True)
def test_an_example_has_one_hash(device, name, run_script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    path = str(EXAMPLES / f"{name}.py")
    with lw.reproducible():
        runpy.run_path(path)["main"](quick=True)
    others = run_script(
        f"import runpy; runpy.run_path({path!r})['main'](quick=True)",
        LANEWISE_REPRODUCIBLE="1",
        LANEWISE_DEVICE="cpu",
        LANEWISE_THREADS="1",
    )
    assert hash_in(capsys.readouterr().out) == hash_in(others)
