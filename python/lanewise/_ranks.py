"""Lets an mpi4py communicator carry the library's messages. Nothing here imports mpi4py."""

from __future__ import annotations

import atexit
import functools
import itertools
import sys
from typing import Any

from lanewise import _core
from lanewise._errors import wrong_type, wrong_value


class Transport:
    """`Transport` of src/grid/ranks.hpp, on a communicator that nothing else uses."""

    def __init__(self, mpi: Any, comm: Any) -> None:
        self.mpi = mpi
        self.comm = comm.Dup()
        self.rank, self.size = comm.rank, comm.size
        self.requests: dict[int, Any] = {}
        self.serves_any_thread = _serves_any_thread(mpi)

    def _started(self, request: Any) -> int:
        number = next(k for k in itertools.count() if k not in self.requests)
        self.requests[number] = request
        return number

    def send(self, peer: int, tag: int, data: memoryview) -> int:
        return self._started(self.comm.Isend(data, peer, tag))

    def receive(self, peer: int, tag: int, data: memoryview) -> int:
        return self._started(self.comm.Irecv(data, peer, tag))

    def all_gather(self, own: memoryview, everyones: memoryview) -> int:
        return self._started(self.comm.Iallgather(own, everyones))

    def test(self, number: int) -> bool:
        return self.requests[number].Test() and self.requests.pop(number) is not None

    def abort(self) -> None:
        self.mpi.COMM_WORLD.Abort(1)

    def close(self) -> None:
        self.comm.Free()

    def is_main_thread(self) -> bool:
        return bool(self.mpi.Is_thread_main())


def _serves_any_thread(mpi: Any) -> bool:
    return bool(mpi.Query_thread() >= mpi.THREAD_SERIALIZED)


@functools.cache
def _attribute_key(mpi: Any) -> Any:
    # Ranks leave at the start of `MPI.Finalize`, or at exit, before mpi4py would call that.
    atexit.register(_core.Ranks.leave_all)
    at_end = mpi.Comm.Create_keyval(delete_fn=lambda *_: _core.Ranks.leave_all())
    mpi.COMM_SELF.Set_attr(at_end, True)
    return mpi.Comm.Create_keyval(delete_fn=lambda _comm, _key, number: _core.Ranks.disown(number))


def adopt(comm: Any, function: str) -> _core.Ranks:
    """The first call for a communicator is collective."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm) or not comm:
        raise wrong_type(
            f"{function} needs a communicator, but is given {comm!r}.",
            "pass one of mpi4py's that this rank belongs to, such as MPI.COMM_WORLD.",
        )
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise wrong_value(
            "a communicator is used while MPI is not running.",
            "use it between MPI.Init and MPI.Finalize.",
        )
    _core.Ranks.require_thread(_serves_any_thread(mpi), mpi.Is_thread_main())
    key = _attribute_key(mpi)
    if comm.Get_attr(key) is None:
        comm.Set_attr(key, _core.Ranks.adopt(Transport(mpi, comm)))
    return _core.Ranks.of(comm.Get_attr(key))
