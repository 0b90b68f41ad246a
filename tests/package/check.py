"""Usage: check.py CMAKE BUILD COMPILER.

Installs the build, moves the copy, and builds and runs the README's program against it. That run
also writes a profile, which must be a valid trace. If MPI is built, the program in docs/grids.md
is run too.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent


def main():
    cmake, build, compiler = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([cmake, "--install", build, "--prefix", folder / "first"], check=True)
        (folder / "first").rename(folder / "moved here")
        readme = (HERE.parents[1] / "README.md").read_text()
        (folder / "main.cpp").write_text(re.search(r"```cpp\n(.*?)```", readme, re.DOTALL)[1])
        grids = (HERE.parents[1] / "docs" / "grids.md").read_text()
        (folder / "mpi.cpp").write_text(re.search(r"```cpp\n(#include.*?)```", grids, re.DOTALL)[1])
        options = [
            f"-DMPI_SOURCE={folder / 'mpi.cpp'}",
            f"-DCMAKE_PREFIX_PATH={folder / 'moved here'}",
            f"-DCMAKE_CXX_COMPILER={compiler}",
            f"-DUSER_SOURCE={folder / 'main.cpp'}",
        ]
        subprocess.run([cmake, "-GNinja", "-S", HERE, "-B", folder / "build", *options], check=True)
        subprocess.run([cmake, "--build", folder / "build"], check=True)
        settings = {"LANEWISE_PROFILE": str(folder / "trace.json"), "LANEWISE_CACHE_MB": "0"}
        output = subprocess.check_output([folder / "build" / "user"], env=os.environ | settings)
        assert output == b"12 24 36\n", output

        assert b"libmpi" not in subprocess.check_output(["ldd", folder / "build" / "user"])
        if list(folder.glob("moved here/lib*/**/liblanewise_mpi.so")):
            alone = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}
            alone |= {"OMPI_MCA_pml": "ob1", "LANEWISE_CACHE_MB": "0"}
            program = folder / "build" / "user_of_mpi"
            output = subprocess.check_output([program], env=os.environ | alone)
            assert output == b"heat: 1.000\n", output

        spans = [e for e in json.loads((folder / "trace.json").read_text()) if e["ph"] == "X"]
        assert {"kernel", "copy", "compile"} <= {span["cat"] for span in spans}, spans
        assert all(span["ts"] >= 0 and span["dur"] >= 0 for span in spans), spans


if __name__ == "__main__":
    main()
