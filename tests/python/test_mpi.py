"""What Lanewise owes to MPI, its thread level and its communicators, and gradients over ranks."""

import os
from pathlib import Path

import pytest

# ruff: noqa: F401, F811
from test_grids import mpirun


def test_duplicates_of_freed_communicators_are_freed(mpirun):
    done = mpirun(
        2,
        """
        freed = []
        key = MPI.Comm.Create_keyval(copy_fn=True, delete_fn=lambda *_: freed.append(1))
        for _ in range(20):
            own = comm.Dup()
            own.Set_attr(key, True)
            v = lw.Grid((4, 4), halo=1, comm=own)
            own.Free()
            v.exchange()
        assert len(freed) >= 20 + 15, len(freed)
        """,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("level", "outcome"), [("funneled", "SERIALIZED"), ("serialized", "None")])
def test_another_thread_needs_its_level_of_mpi(mpirun, monkeypatch, level, outcome):
    monkeypatch.setenv("MPI4PY_RC_THREAD_LEVEL", level)
    done = mpirun(
        2,
        """
        from concurrent.futures import ThreadPoolExecutor
        print(ThreadPoolExecutor().submit(u.exchange).exception(), flush=True)
        u.exchange()
        """,
    )
    assert done.returncode == 0 and done.stdout.count(outcome) == 2, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("ranks", "device", "size", "count"), [(4, "reference", 9, 8), (2, "cpu", 24, 1)]
)
def test_ranks_find_the_gradients_of_one_process(mpirun, ranks, device, size, count):
    count *= max(int(os.environ.get("LANEWISE_GRID_GRADIENTS", "0")) // 100, 1)
    done = mpirun(
        ranks,
        f"""
        import pathlib, sys
        sys.path.append({str(Path(__file__).parent)!r})
        from random_stencils import Problem, loss_of

        def derivatives(problem, ranks):
            function, arguments = problem.function(ranks)
            slopes = lw.grad(loss_of(function), range(len(arguments)))(*arguments)
            along = lw.jvp(loss_of(function), arguments, arguments)[1]
            return [lw.all_reduce(x, "sum", ranks).numpy() for x in [*slopes, along]]

        folder = pathlib.Path(__file__).with_name(str(comm.rank))
        folder.mkdir()
        agreed = 0
        for seed in range({count}):
            problem = Problem(seed, folder, least={size}, most={size + 3})
            if problem.rank == 1:
                problem.shape = (problem.shape[0] * 4,)
            try:
                *slopes, along = derivatives(problem, comm)
            except lw.NotDifferentiable as refusal:
                assert "both periodic and stored" in str(refusal)
                continue
            terms = zip(slopes, problem.function()[1], strict=True)
            by_reverse = sum(np.sum(slope * argument.numpy()) for slope, argument in terms)
            assert np.isclose(by_reverse, along, 1e-9, 1e-9), problem
            if not problem.reads_halos:  # Otherwise the ranks' losses count some cells twice.
                for found, expected in zip(slopes, derivatives(problem, MPI.COMM_SELF)):
                    assert np.allclose(found, expected, 1e-9, 1e-9), problem
            agreed += 1
        assert agreed > 0.9 * {count}
        """,
        LANEWISE_DEVICE=device,
        LANEWISE_THREADS="4",  # With fewer, the way back takes one step in a pass.
    )
    assert done.returncode == 0, done.stderr


def test_ranks_need_not_agree_on_what_carries_a_derivative(mpirun):
    done = mpirun(
        3,
        """
        @lw.stencil
        def square(v: lw.Near[lw.float64]):
            return v[-1] ** 2

        def heard(x):
            v = lw.Grid((6,), halo=1, dtype=lw.float64, boundary=lw.Boundary.mirror(), comm=comm)
            if comm.rank == 0:
                v.interior()[1] = x
            square.advance(2, v)
            v.exchange()
            # Cell 3 is in the last rank's halo.
            return v.padded()[0] if comm.rank == 2 else lw.zeros((), dtype=lw.float64)

        x = lw.asarray(2.0, dtype=lw.float64)
        first = comm.rank == 0
        for function in heard, lw.checkpoint(heard):
            assert lw.grad(function)(x).item() == (32 if first else 0)
        assert lw.jvp(heard, (x,), (x,))[1].item() == (64 if comm.rank == 2 else 0)
        assert lw.grad(lw.grad(heard))(x).item() == (48 if first else 0)

        def largest(x):
            return lw.all_reduce(x * (comm.rank + 1), "max", comm) / comm.size

        assert np.isclose(lw.grad(largest)(x).item(), 3 if comm.rank == 2 else 0)
        assert np.isclose(lw.jvp(largest, (x,), (x,))[1].item(), 2)
        """,
        LANEWISE_DEVICE="reference",
    )
    assert done.returncode == 0, done.stderr
