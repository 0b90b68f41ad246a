"""Usage: check.py MPIRUN RANKS_TESTS FINITE_VOLUME DEVICE. Runs both programs on 1 to 4 ranks.

On a GPU the ranks share it. It exits with 77 if the device is not available.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

MPIRUN, TESTS, APPLICATION, DEVICE = sys.argv[1:]
SETTINGS = {
    "LANEWISE_DEVICE": DEVICE,
    "LANEWISE_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI leaks.
}


def run(ranks, *command):
    done = subprocess.run(
        [MPIRUN, "-n", str(ranks), *map(str, command)],
        env=os.environ | SETTINGS,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=200,
        check=False,
    )
    return done.returncode, done.stdout


def expect_failure(ranks, command, *words):
    status, output = run(ranks, *command)
    assert status != 0 and all(word in output for word in (*words, "Fix: ")), output


def check_netcdf(path):
    """The file holds three snapshots of a circular dam break, which keeps its mass."""
    try:
        from scipy.io import netcdf_file
    except ImportError:
        print("SciPy is missing, so the netCDF file is compared but not read")
        return
    with netcdf_file(path, mmap=False) as file:
        h = file.variables["h"][:].astype(float)
        assert list(file.variables["time"][:]) == [0, 0.5, 1]
        assert h.shape == (3, 45, 64) and file.variables["x"][0] == 40 / 64 / 2
        assert h[0, 22, 32] == 2.5 and h[2, 22, 32] < 1 and h[2, 0, 0] == 0.5
        assert abs(h[2].sum() / h[0].sum() - 1) < 1e-6


def check_application(folder):
    command = [APPLICATION, "--columns", 64, "--rows", 45, "--time", 1, "--snapshots", 2]
    hashes = set()
    for ranks in (1, 3, 4):
        status, output = run(ranks, *command, "--output", folder / f"{ranks}.nc")
        if "built without netCDF" in output:
            print("The application lacks netCDF, so its fields are not compared")
            return
        assert status == 0 and "100%" in output and f"{ranks} rank(s)" in output, output
        assert (folder / f"{ranks}.nc").read_bytes() == (folder / "1.nc").read_bytes()
        hashes.add(re.search(r"hash is (\w+)", output)[1])
    assert len(hashes) == 1, hashes
    check_netcdf(folder / "1.nc")
    expect_failure(2, [*command, "--output", folder / "no" / "1.nc"], "cannot write")
    expect_failure(1, [APPLICATION, "--scheme", "magic"], "magic", "hll2")


def main():
    status, output = run(1, TESTS, "--gtest_filter=Ranks.ReduceTensors")
    if status != 0 and "is not available" in output:
        print(output)
        return 77
    # Without a GPU, WebGPU is what checks the GPU schedules on parts of a grid, but slowly.
    is_brief = DEVICE == "webgpu"
    for ranks in (4,) if is_brief else (1, 2, 3, 4):
        status, output = run(ranks, TESTS, "--gtest_brief=1")
        assert status == 0 and output.count("[  PASSED  ]") == ranks, output
    if is_brief:
        return 0
    only = [TESTS, "--gtest_also_run_disabled_tests"]
    expect_failure(3, [*only, "--gtest_filter=*.Catches*"], "rank 1 stopped", "int32")
    expect_failure(3, [*only, "--gtest_filter=*.Faults*"], "rank 2", "unwelcome")
    with tempfile.TemporaryDirectory() as folder:
        check_application(Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main())
