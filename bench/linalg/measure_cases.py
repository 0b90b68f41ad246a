"""Times the cases on one device, each beside its peers. Further arguments pick cases by title."""

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries import Peer
from linalg.cases import ON_CPU, ON_CUDA, PORTABLE, SMALL_SVDS, Case
from measure import report, time_call

import lanewise as lw

OPTIONS: dict[str, dict[str, Any]] = {"svd": {"full_matrices": False}}
SCIPY_OPTIONS: dict[str, dict[str, Any]] = {
    "cholesky": {"lower": True},
    "qr": {"mode": "economic"},
    "eigh": {"driver": "evd"},
    **OPTIONS,
}


def listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple) else [results]


def time_ours(case: Case, operands: list[Any], portable: bool) -> float:
    given = [lw.asarray(x) for x in operands]
    function = getattr(lw.linalg, case.function)

    def work() -> Any:
        return lw.eval(
            *listed(function(*given, portable=portable, **OPTIONS.get(case.function, {})))
        )

    case.check(operands, [x.numpy() for x in listed(work())])
    return time_call(work, lambda _: lw.default_device().synchronize())


def work_on_cuda(peer: Peer, case: Case, operands: list[Any]) -> Callable[[], Any]:
    # PyTorch's `_ex` forms do not wait to learn of a failure either.
    linalg = peer.xp.linalg
    function = getattr(linalg, f"{case.function}_ex", None) or getattr(linalg, case.function)
    return partial(function, *map(peer.upload, operands), **OPTIONS.get(case.function, {}))


def work_on_cpu(case: Case, operands: list[Any]) -> tuple[str, Callable[[], Any]]:
    """SciPy has no slogdet, and NumPy is the faster for batches."""
    if case.function == "slogdet" or len(case.shape) == 3 or not find_spec("scipy"):
        function = getattr(np.linalg, case.function)
        return "numpy", partial(function, *operands, **OPTIONS.get(case.function, {}))
    function = getattr(import_module("scipy.linalg"), case.function)
    return "SciPy", partial(function, *operands, **SCIPY_OPTIONS.get(case.function, {}))


def main(device: str, *words: str) -> None:
    peers = [
        Peer(name, "float32") for name in ("torch", "cupy") if device == "cuda" and find_spec(name)
    ]
    for case in ON_CPU if device == "cpu" else dict.fromkeys([SMALL_SVDS, *ON_CUDA, *PORTABLE]):
        if words and not any(word in case.title for word in words):
            continue
        operands = case.operands()
        report(case.title, "lanewise", time_ours(case, operands, False))
        if device == "cuda" and case in PORTABLE:
            report(case.title, "portable", time_ours(case, operands, True))
        # CuPy loops over most batches on the host.
        for peer in peers[: 1 if len(case.shape) == 3 and case.function in ("qr", "svd") else 2]:
            work = work_on_cuda(peer, case, operands)
            try:
                peer.wait(work())
            except RuntimeError as error:  # cuSOLVER's eigh fails on the largest batches.
                print(f"{peer.name} cannot do {case.title}: {error!s:.80}")
                continue
            report(case.title, peer.name, time_call(work, peer.wait))
            peer.release()
        if device == "cpu":
            name, work = work_on_cpu(case, operands)
            time.sleep(0.2)  # Each has an OpenBLAS of its own, whose threads spin for a while.
            report(case.title, name, time_call(work, lambda _: None))
            time.sleep(0.2)


if __name__ == "__main__":
    with lw.Device(sys.argv[1]).use():
        main(*sys.argv[1:])
