"""Tensor workloads from 10^3 to 10^9 elements with odd shapes, called from Python."""

from functools import partial
from pathlib import Path

from machine import installed
from results import Results, python
from suite import Suite
from sweep.workloads import WORKLOADS
from table import Matrix, Ratio

LIBRARY = Path(__file__).with_name("library.py")
PEERS = {"cuda": ["torch", "torch.compile", "cupy", "jax"], "cpu": ["numpy"]}
# At 10^9, NumPy would need 50 GB and several minutes.
EXPONENTS = {"cuda": "3456789", "cpu": "345678"}
SUPERSCRIPTS = str.maketrans("3456789", "³⁴⁵⁶⁷⁸⁹")


def measure(device: str, results: Results) -> None:
    # Compilers get a process for each size, so that they work at once.
    shares = {"torch.compile": ["7", "8", "9"], "jax": ["345", "67", "89"]}
    results.run_in_turn(
        python(LIBRARY, name, device, exponents)
        for name in ["lanewise", *installed(*PEERS[device])]
        for exponents in shares.get(name, [EXPONENTS[device]])
    )


def matrix(device: str) -> Matrix:
    def row(name: str) -> dict[str, Ratio]:
        return {
            "10" + k.translate(SUPERSCRIPTS): Ratio(f"{name} {device} {k}", PEERS[device], 1.1)
            for k in EXPONENTS[device]
        }

    return Matrix(f"sweep on {device}", [device], {w.name: row(w.name) for w in WORKLOADS})


SUITE = Suite({d: partial(measure, d) for d in PEERS}, [matrix(d) for d in PEERS])
