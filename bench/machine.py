"""What this machine has: the build, the devices and the peers."""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("LANEWISE_BUILD", ROOT / "build" / "release")).resolve()
PROBE = BUILD / "bench" / "bench_probe"
COMPILER = os.environ.get("CXX", "g++")
# The flags that a C++ peer is tried with. g++ prefers 256 bits even where there are 512.
VECTOR_WIDTHS = [[], ["-mprefer-vector-width=512"]] if platform.machine() == "x86_64" else [[]]


@dataclass(frozen=True)
class Hardware:
    description: str
    cores: int
    emulated: bool = False  # A GPU's interface on the processor, as lavapipe is.


def first_line(*command: str) -> str:
    """What a program prints first, or "" if it is missing or fails."""
    if shutil.which(command[0]) is None:
        return ""
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, timeout=60)
    return done.stdout.partition("\n")[0] if done.returncode == 0 else ""


@cache
def hardware(device: str) -> Hardware | None:
    """None if there is no such device, after the probe has printed why."""
    kind, _, description = first_line(str(PROBE), device).partition("\t")
    if not kind:
        return None
    cores = len(os.sched_getaffinity(0))
    if device == "cpu":
        cores = int(os.environ.get("LANEWISE_THREADS", cores))
        description = f"{cores} core{'s' * (cores > 1)} of {description}"
    elif device == "cuda":
        driver = first_line("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
        description += f", driver {driver}" if driver else ""
    return Hardware(description, cores, emulated=device != "cpu" and kind != "gpu")


def package_of(peer: str) -> str:
    return peer.partition(".")[0].removesuffix("-py")


def installed(*peers: str) -> list[str]:
    return [peer for peer in peers if find_spec(package_of(peer)) is not None]


@cache
def version(package: str) -> str:
    """Found without an import, which would take seconds. CuPy's name ends in its CUDA's."""
    for name in (package, f"{package}-cuda13x", f"{package}-cuda12x"):
        for distribution in metadata.distributions(name=name):
            return distribution.version.partition("+")[0]
    return ""
