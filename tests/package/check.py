"""Usage: check.py CMAKE BUILD COMPILER [--fetch].

Packs the build with CPack, unpacks it elsewhere, and builds and runs the README's program against
that copy, by find_package and by pkg-config; and the MPI program of docs/grids.md. With --fetch it
also builds the committed project through FetchContent, which takes minutes.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def run(*command, **settings):
    return subprocess.check_output(command, env=os.environ | settings, text=True)


def unpack(cmake, build, folder):
    run(Path(cmake).with_name("cpack"), "--config", f"{build}/CPackConfig.cmake", "-B", folder)
    (archive,) = folder.glob("lanewise-*.tar.gz")
    home = folder / "moved here"
    home.mkdir()
    run("tar", "-xf", archive, "-C", home, "--strip-components=1")
    return home


def check_program(program):
    """The run also writes a profile, which must be a valid trace."""
    trace = program.with_name("trace.json")
    assert run(program, LANEWISE_PROFILE=str(trace), LANEWISE_CACHE_MB="0") == "12 24 36\n"
    spans = [event for event in json.loads(trace.read_text()) if event["ph"] == "X"]
    assert {"kernel", "copy", "compile"} <= {span["cat"] for span in spans}, spans
    assert all(span["ts"] >= 0 and span["dur"] >= 0 for span in spans), spans


def check_command(home):
    """The dynamic loader's log shows which copies it uses."""
    command = [home / "bin" / "lanewise", "devices"]
    settings = os.environ | {"LD_DEBUG": "libs"}
    done = subprocess.run(command, env=settings, capture_output=True, text=True, check=True)
    loaded = re.findall(r"calling init: (.*/lib(?:lanewise|wgpu_native)\.so)", done.stderr)
    assert loaded
    assert all(path.startswith(str(home)) for path in loaded), loaded
    assert "webgpu:0" not in done.stdout or len(loaded) == 2


def check_mpi(home, programs):
    assert "libmpi" not in run("ldd", programs / "user")
    if any(home.rglob("liblanewise_mpi.so")):
        alone = {
            "OMPI_MCA_ess_singleton_isolated": "1",
            "OMPI_MCA_btl": "self",
            "OMPI_MCA_pml": "ob1",
        }
        assert run(programs / "user_of_mpi", LANEWISE_CACHE_MB="0", **alone) == "heat: 1.000\n"


def main():
    cmake, build, compiler, *flags = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = folder / "main.cpp"
        readme = (HERE.parents[1] / "README.md").read_text()
        source.write_text(re.search(r"```cpp\n(.*?)```", readme, re.DOTALL)[1])
        grids = (HERE.parents[1] / "docs" / "grids.md").read_text()
        (folder / "mpi.cpp").write_text(re.search(r"```cpp\n(#include.*?)```", grids, re.DOTALL)[1])

        def check_project(way, option):
            options = [option, f"-DCMAKE_CXX_COMPILER={compiler}", f"-DUSER_SOURCE={source}"]
            options.append(f"-DMPI_SOURCE={folder / 'mpi.cpp'}")
            run(cmake, "-GNinja", "-S", HERE, "-B", folder / way, *options)
            run(cmake, "--build", folder / way)
            check_program(folder / way / "user")
            assert run(folder / way / "embedding", LANEWISE_CACHE_MB="0") == "saxpy\n"

        home = unpack(cmake, build, folder)
        check_command(home)
        check_project("found", f"-DCMAKE_PREFIX_PATH={home}")
        check_mpi(home, folder / "found")

        (description,) = home.rglob("lanewise.pc")
        found = run(
            "pkg-config", "--cflags", "--libs", "lanewise", PKG_CONFIG_PATH=str(description.parent)
        )
        run(compiler, "-std=c++20", source, *shlex.split(found), "-o", folder / "plain")
        check_program(folder / "plain")

        if "--fetch" in flags:
            check_project("fetched", f"-DFETCH_FROM={HERE.parents[1].as_uri()}")


if __name__ == "__main__":
    main()
