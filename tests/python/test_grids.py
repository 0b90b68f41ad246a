"""Grids, stencils and the padded arrays of `compat`, against NumPy."""

import os
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw
from lanewise.compat import Array2D, Array3D

PADS = {
    "wrap": lw.Boundary.periodic(),
    "edge": lw.Boundary.clamp(),
    "symmetric": lw.Boundary.mirror(),
    "constant": lw.Boundary.constant(0),
}


def cells(*shape, dtype=np.int32):
    return np.random.default_rng(0).integers(0, 100, shape).astype(dtype)


@given(
    axes=st.lists(
        st.tuples(st.integers(1, 5), st.integers(0, 7), st.sampled_from(sorted(PADS))),
        min_size=1,
        max_size=3,
    )
)
def test_exchange_pads_as_numpy_does(reference, axes):
    shape, halo, modes = zip(*axes, strict=True)
    expected = cells(*shape)
    grid = lw.Grid(shape, halo=halo, dtype=lw.int32, boundary=[PADS[mode] for mode in modes])
    grid.scatter(expected)
    grid.exchange()
    for axis, mode in enumerate(modes):
        widths = [(halo[k],) * 2 if k == axis else (0, 0) for k in range(len(shape))]
        expected = np.pad(expected, widths, mode)
    assert np.array_equal(grid.padded().numpy(), expected)


def larger(a, b):
    if a > b:
        return a
    return b


@pytest.mark.parametrize("mode", ["wrap", "symmetric"])
def test_advance_matches_numpy(device, mode):
    @lw.stencil
    def rule(u: lw.Near[lw.int32], k: lw.int32, weight: lw.Near[lw.int32]):
        i, j = lw.index(2)
        total = i - j
        for offset in (-1, 1):
            total += larger(u[offset, 0], u[0, offset])
        return (total * weight[0, 0] + k) % 101

    expected, weights = cells(21, 37), cells(37, 21).T
    u = lw.Grid(expected.shape, halo=1, dtype=np.int32, boundary=PADS[mode])
    weight = lw.Grid(expected.shape, dtype=np.int32)
    u.scatter(expected)
    weight.scatter(weights)
    rule.advance(4, u, lw.asarray(7, dtype=lw.int32), weight)
    i, j = np.indices(expected.shape)
    for _ in range(4):
        p = np.pad(expected, 1, mode)
        total = np.maximum(p[:-2, 1:-1], p[1:-1, :-2]) + np.maximum(p[2:, 1:-1], p[1:-1, 2:])
        expected = ((total + i - j) * weights + 7) % 101
    assert np.array_equal(u.gather(), expected)


@pytest.mark.parametrize("steps", [3, 13])
def test_a_last_single_step_finds_the_halo_of_a_grid_that_is_only_read(device, steps):
    @lw.stencil
    def shift(u: lw.Near[lw.int32], c: lw.Near[lw.int32]):
        return u[0, -1] + c[1, 1]

    u, c = (lw.Grid((8, 8), halo=1, dtype=np.int32, boundary=PADS["wrap"]) for _ in range(2))
    expected, added = np.zeros((8, 8), np.int32), cells(8, 8)
    c.interior()[...] = lw.asarray(added)
    shift.advance(steps, u, c)
    for _ in range(steps):
        expected = np.roll(expected, 1, 1) + np.roll(added, (-1, -1), (0, 1))
    assert np.array_equal(u.gather(), expected)


def test_apply_takes_structs_and_gives_several_results(device):
    @lw.struct
    class Line:
        slope: lw.float32
        start: lw.float32

    @lw.stencil
    def rule(u: lw.Near[lw.float32], line: Line):
        return u[1] * line.slope + line.start, u[0] > 1, 5

    u = lw.Grid(3, halo=1, boundary=lw.Boundary.constant(-1))
    large, five = lw.Grid(3, dtype=lw.bool), lw.Grid(3, dtype=lw.int32)
    u.interior()[:] = lw.asarray([1.0, 2.0, 3.0], dtype=lw.float32)
    rule.apply(u, Line(2, 0.5), out=(u, large, five))
    assert u.gather().tolist() == [4.5, 6.5, -1.5]
    assert large.gather().tolist() == [False, True, True]
    assert five.gather().tolist() == [5, 5, 5]
    assert (u.shape, u.halo, u.origin(), u.dtype, u.device) == (
        (3,),
        (1,),
        (0,),
        lw.float32,
        device,
    )


def test_bad_calls_are_refused(reference):
    @lw.stencil
    def far(u: lw.Near[lw.float32], k: lw.float32):
        return k * u[0, 2]

    u, thin = lw.Grid((4, 4), halo=2), lw.Grid((4, 4), halo=1)
    for kind, words, call in [
        (ValueError, r'stencil "far".*\(0, 2\).*\(1, 1\)', lambda: far.advance(1, thin, 1)),
        (TypeError, "not given a grid", lambda: far.advance(1, np.ones((4, 4)), 1)),
        (TypeError, "takes 2 arguments", lambda: far.advance(1, u, 1, 2)),
        (TypeError, "needs a number", lambda: far.advance(1, u, "1")),
        (TypeError, "advance", lambda: far.advance(u, 1)),
        (TypeError, "out", lambda: far.apply(u, 1, out=u.interior())),
        (TypeError, "like a function", lambda: far(u, 1)),
        (ValueError, r"\(2, 8\)", lambda: u.scatter(np.ones((2, 8), np.float32))),
        (TypeError, "communicator", lambda: lw.Grid(4, comm="world")),
        (ValueError, "mean", lambda: lw.all_reduce(u.interior(), "mean", None)),
    ]:
        with pytest.raises(kind, match=f"(?s){words}.*Fix: ") as caught:
            call()
        assert isinstance(caught.value, lw.Error)


def test_bad_stencils_are_refused():
    def varying(u: lw.Near[lw.float32], k: lw.int32):
        return u[k]

    def silent(u: lw.Near[lw.float32]):
        pass

    def with_array(u: lw.In[lw.float32]):
        return u[0]

    for function, words in [(varying, "constant"), (silent, "None"), (with_array, "neither")]:
        with pytest.raises(lw.CompileError, match=f"(?s)test_grids.py.*{words}.*Fix: "):
            lw.stencil(function)
    with pytest.raises(lw.CompileError, match=r"lw\.stencil"):
        lw.kernel(silent)


@pytest.mark.parametrize(("dtype", "kind"), [(np.float32, "f4"), (np.uint8(0), "u1")])
def test_array2d_moves_regions(device, dtype, kind):
    stream = lw.Stream()
    inner, padded = cells(3, 5, dtype=kind), cells(7, 7, dtype=kind)
    array = Array2D(stream, 5, 3, 1, 2, inner, dtype)
    assert np.array_equal(array.download(stream), inner)
    assert np.array_equal(array.download(stream, extent=(0, 0, 7, 7)), np.pad(inner, [(2,), (1,)]))

    array = Array2D(stream, 5, 3, 1, 2, padded, dtype)
    array.upload(stream, inner[:2, :3], extent=(4, 1, 3, 2))
    padded[1:3, 4:7] = inner[:2, :3]
    given = np.zeros((7, 2), kind).T
    assert array.download(stream, given, asynch=True, extent=(0, 1, 7, 2)) is given
    new = array.download(stream, asynch=True)
    array.upload(stream, inner)
    stream.synchronize()
    assert np.array_equal(given, padded[1:3]) and np.array_equal(new, padded[2:5, 1:6])


def test_transfers_of_one_host_array_keep_their_order(device):
    stream, ones = lw.Stream(), np.ones((2, 2), np.float32)
    a, b, c = (Array2D(stream, 2, 2, 0, 0, k * ones) for k in (1, 2, 3))
    host = a.download(stream, asynch=True)
    c.upload(stream, host)
    a.download(stream, host, asynch=True)
    b.download(stream, host)
    device.synchronize()
    assert np.array_equal(host, 2 * ones) and np.array_equal(c.download(stream), ones)


def test_array3d_counts_x_first(device):
    inner = cells(2, 3, 4, dtype=np.float32)
    array = Array3D(None, 4, 3, 2, 1, 0, 2, inner)
    assert array.data.shape == (6, 3, 6)
    assert np.array_equal(array.download(None, extent=(2, 1, 3, 3, 2, 1)), inner[1:, 1:, 1:])


def test_arrays_refuse_wrong_shapes_and_overruns(reference):
    stream = lw.Stream()
    array, turned = Array2D(stream, 5, 3, 1, 1), np.zeros((5, 3), np.float32)
    for call in [
        lambda: Array2D(stream, 5, 3, 1, 1, turned),
        lambda: array.upload(stream, turned),
        lambda: array.download(stream, turned),
        lambda: array.download(stream, turned, asynch=True),
        lambda: array.download(stream, extent=(3, 0, 5, 1)),
        lambda: array.download(stream, extent=(-1, 0, 1, 1)),
        lambda: array.download(stream, extent=(0, 0, 1)),
    ]:
        with pytest.raises(ValueError, match="Fix: "):
            call()


ON_RANKS = """
    import numpy as np
    from mpi4py import MPI
    import lanewise as lw

    @lw.stencil
    def shift(u: lw.Near[lw.int32]):
        return u[1, -1]

    comm, start = MPI.COMM_WORLD, np.arange(29 * 31, dtype=np.int32).reshape(29, 31)
    u = lw.Grid(start.shape, halo=1, dtype=lw.int32, boundary=lw.Boundary.periodic(), comm=comm)
"""


@pytest.fixture
def mpirun(tmp_path):
    if shutil.which("mpirun") is None:
        pytest.skip("mpirun is not installed")
    if subprocess.run([sys.executable, "-c", "import mpi4py"], check=False).returncode != 0:
        pytest.skip("mpi4py is not installed")
    settings = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    settings |= {"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_oob_tcp_if_include": "lo"}
    settings |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "LANEWISE_THREADS": "1"}

    def run(ranks, source, **more):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(ON_RANKS) + textwrap.dedent(source))
        command = ["mpirun", "-n", str(ranks), sys.executable, script]
        environment = os.environ | settings | more
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=120, check=False
        )

    return run


@pytest.mark.parametrize(("ranks", "ending"), [(3, ""), (4, "MPI.Finalize()")])
def test_ranks_share_a_grid(mpirun, ranks, ending):
    done = mpirun(
        ranks,
        f"""
        u.scatter(start if comm.rank == 1 else None, root=1)
        shift.advance(5, u)
        expected = np.roll(start, (-5, 5), (0, 1))
        assert u.interior()[0, 0].item() == expected[u.origin()]
        assert lw.all_reduce(lw.sum(u.interior()), "sum", comm).item() == start.sum()
        whole = u.gather()
        assert np.array_equal(whole, expected) if comm.rank == 0 else whole is None
        print("agreed", flush=True)
        {ending}
        """,
    )
    assert done.returncode == 0 and done.stdout.count("agreed") == ranks, done.stderr


def test_an_exception_on_one_rank_ends_the_job(mpirun):
    done = mpirun(2, "assert comm.rank == 0, 'bad luck'\nshift.advance(5, u)")
    assert done.returncode != 0
    assert "bad luck" in done.stderr and "rank 1 stopped" in done.stderr
