"""What Lanewise owes to MPI: its thread level, and its communicators back."""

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
