"""Kernels and stencils in a file."""

import os
import platform
import runpy
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from exported_checks import CHECKS, heat_steps, random

import lanewise as lw

HERE = Path(__file__).parent
STORED = HERE.parent / "exported"
f32 = lw.float32
TARGETS = {"cpu": "cpu:x86-64-v2", "cuda": "cuda:sm_90"}


@pytest.fixture(scope="module")
def sources():
    return runpy.run_path(str(STORED / "version_1.py"))["CONTENTS"]


@pytest.fixture(scope="module")
def version_1():
    return lw.Library.load(STORED / "version_1.lwk")


@pytest.fixture(params=TARGETS)
def target(request):
    """That of a device which is here."""
    if request.param == "cpu" and platform.machine() != "x86_64":
        pytest.skip("there are targets only for x86-64")
    if request.param == "cuda" and not any(
        name in request.getfixturevalue("cuda").info.description for name in ("H100", "H200")
    ):
        pytest.skip("this GPU is not sm_90")
    return TARGETS[request.param]


def without_compilers(target):
    missing = {"LANEWISE_LLVM": "libnone.so", "LANEWISE_NVRTC": "libnone.so"}
    path = os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")])
    return missing | {"LANEWISE_DEVICE": target.split(":")[0], "PYTHONPATH": path}


@pytest.mark.parametrize("check", CHECKS)
def test_every_release_opens_the_first_version(device, version_1, check):
    if device.name.startswith("webgpu") and check.__name__ not in ("saxpy", "product", "heat"):
        pytest.skip("it is slow to compile, or uses what WebGPU may lack")
    check(version_1)


def test_the_code_of_an_earlier_release_is_ignored(host_device):
    library = lw.Library.load(STORED / "version_1_code.lwk")
    assert library.targets() == []
    assert "machine code for cpu:x86-64-v2" in str(library)
    CHECKS[0](library)


def test_a_file_depends_only_on_its_kernels_and_can_be_exported_again(reference, sources, tmp_path):
    lw.export(tmp_path / "a.lwk", sources)
    stored = (tmp_path / "a.lwk").read_bytes()
    library = lw.Library.load(bytearray(stored))
    assert library.kernels() + library.stencils() == list(sources)
    assert str(STORED).encode() not in stored
    for check in CHECKS:
        if check.__name__ in sources:
            check(library)
    again = {name: library.kernel(name) for name in library.kernels()}
    lw.export(
        tmp_path / "b.lwk", again | {name: library.stencil(name) for name in ("heat", "swirl")}
    )
    assert (tmp_path / "b.lwk").read_bytes() == stored


def test_machine_code_needs_no_compiler(target, sources, tmp_path, run_script):
    names = ["saxpy", "integers", "groups", "subgroups", "particles", "product", "swirl", "heat"]
    lw.export(tmp_path / "a.lwk", {name: sources[name] for name in names}, [target])
    run_script(
        f"""
        import numpy as np, pytest, lanewise as lw, exported_checks as checks
        with pytest.raises(lw.DeviceError, match="NVRTC|LLVM"):
            lw.default_device()
        library = lw.Library.load("{tmp_path}/a.lwk")
        for name in {names[:-1]}:
            getattr(checks, name)(library)

        saxpy = library.kernel("saxpy")
        for count in (1, 5000, 3_000_000):
            x, y = checks.random(2, 2 * count + 1).round(1) * 10 // 1
            for part in (np.s_[:count], np.s_[1 : count + 1], np.s_[-2::-2]):
                given = lw.asarray(y)
                saxpy.launch(count, 2, lw.asarray(x)[part], given[part])
                lanes = lw.Indirect(lw.asarray(np.int32([count])))
                saxpy.launch(lanes, 1, given[part], given[part])
                expected = y.copy()
                expected[part] = 2 * (y[part] + 2 * x[part])
                assert np.array_equal(given.numpy(), expected)

        B = lw.Boundary
        for shape in ((1, 2), (150, 301)):
            for boundary, options in [
                (B.periodic(), {{}}),
                (B.clamp(), {{"mode": "edge"}}),
                (B.mirror(), {{"mode": "symmetric"}}),
                (B.mirror(-1), {{"mode": "symmetric", "sign": -1}}),
                (B.constant(-2.5), {{"mode": "constant", "constant_values": -2.5}}),
                (B.stored(), {{"mode": "constant"}}),
            ]:
                u, grid = checks.random(*shape), lw.Grid(shape, halo=(1, 3), boundary=boundary)
                grid.scatter(u)
                library.stencil("heat").advance(9, grid, 0.2)
                expected = checks.heat_steps(u, 9, **options)
                np.testing.assert_allclose(grid.gather(), expected, atol=1e-5)

        with pytest.raises(lw.Unsupported, match="(?s)no loaded file has machine code.*an example"):
            lw.sum(lw.asarray(x)).numpy()
        """,
        **without_compilers(target),
    )


def test_an_example_brings_the_code_of_gradients_and_tensors(target, sources, tmp_path, run_script):
    def example(library):
        for check in CHECKS:
            if check.__name__ in ("norms", "heat"):
                check(library)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np.testing, "assert_allclose", lambda *_, **__: None)  # It reads zeros.
        contents = {name: sources[name] for name in ("norms", "heat")}
        lw.export(tmp_path / "a.lwk", contents, [target], example=example)
    run_script(
        f"""
        import lanewise as lw, exported_checks as checks
        library = lw.Library.load("{tmp_path}/a.lwk")
        checks.norms(library)
        checks.heat(library)
        """,
        **without_compilers(target),
    )


def test_stored_code_serves_first_and_then_gives_way(target, tmp_path, run_script):
    source = "def k(x: lw.In[int], y: lw.InOut[int]):\n y[lw.index()] += 3 * x[lw.index()]"
    lw.export(tmp_path / "a.lwk", {"k": lw.kernel(source)}, [target])
    script = f"""
        import sys, time, numpy as np, lanewise as lw
        kernel = lw.Library.load("{tmp_path}/a.lwk").kernel("k")
        x, y = lw.asarray(np.arange(20, dtype=np.int32)), lw.asarray(np.zeros(10, np.int32))
        for _ in range(LAUNCHES):
            kernel.launch(10, x[::2], y)
            time.sleep(0.01)
        assert y.numpy().tolist() == [6 * LAUNCHES * k for k in range(10)]
        """
    for launches, compilations in ((1, 0), (40, 1)):
        settings = {"LANEWISE_PROFILE": str(tmp_path / "trace"), "LANEWISE_CACHE_MB": "0"}
        run_script(
            script.replace("LAUNCHES", str(launches)),
            LANEWISE_DEVICE=target.split(":")[0],
            **settings,
        )
        assert (tmp_path / "trace").read_text().count('"compile"') == compilations


def test_constants_and_structs_of_arrays(host_device, tmp_path):
    @lw.struct
    class Scaled:
        x: lw.In[f32]
        power: lw.Const[int]
        factor: f32

    @lw.kernel
    def raised(s: Scaled, shift: lw.Const[int], y: lw.Out[f32]):
        y[lw.index()] = s.factor * s.x[lw.index()] ** s.power + shift

    path = tmp_path / "a.lwk"
    with pytest.raises(ValueError, match="Const parameters"):
        lw.export(path, {"raised": raised})
    lw.export(path, {"raised": (raised, {"s.power": 2, "shift": 1})})
    kernel = lw.Library.load(path).kernel("raised")
    assert kernel.run(2, Scaled([2, 3], 2, 10)).tolist() == [41, 91]
    assert kernel.run(2, [2, 3], 10).tolist() == [41, 91]
    with pytest.raises(ValueError, match=r'"s.power" as 2, but is given 3'):
        kernel.run(2, Scaled([2, 3], 3, 10))


def test_a_struct_of_arrays_in_another_order_is_refused(host_device, tmp_path):
    @lw.struct
    class Cloud:
        x: lw.InOut[f32]
        v: lw.In[f32]

    @lw.struct
    class Turned:
        v: lw.In[f32]
        x: lw.InOut[f32]

    @lw.kernel
    def move(c: Cloud):
        c.x[lw.index()] += c.v[lw.index()]

    lw.export(tmp_path / "a.lwk", {"move": move})
    kernel = lw.Library.load(tmp_path / "a.lwk").kernel("move")
    x, v = lw.full(1, 10.0), lw.full(1, 1.0)
    with pytest.raises(TypeError, match=r'"c.v" in another place'):
        kernel.launch(1, Turned(x=x, v=v))
    kernel.launch(1, Cloud(x=x, v=v))
    assert (x.item(), v.item()) == (11, 1)


def test_a_stencil_outlives_its_library(host_device):
    heat = lw.Library.load(STORED / "version_1.lwk", machine_code=False).stencil("heat")
    u, grid = random(4, 5), lw.Grid((4, 5), halo=1, boundary=lw.Boundary.periodic())
    grid.scatter(u)
    heat.apply(grid, 0.2, out=grid)
    np.testing.assert_allclose(grid.gather(), heat_steps(u, 1), rtol=1e-5)


def test_every_damaged_byte_and_every_cut_is_refused():
    whole = (STORED / "version_1_code.lwk").read_bytes()
    for at in [*range(600), *range(600, len(whole), 97)]:
        with pytest.raises(lw.FileError, match=r"(?s)cut short.*Fix: "):
            lw.Library.load(whole[:at])
        with pytest.raises(lw.FileError, match="Fix: "):
            lw.Library.load(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :])
    for old, new in [(b"\n", b"\r\n"), (b"\r\n", b"\n")]:
        with pytest.raises(lw.FileError, match="line endings were changed"):
            lw.Library.load(whole.replace(old, new))
    with pytest.raises(lw.FileError, match="is damaged"):
        lw.Library.load(whole + b"\0")
    with pytest.raises(lw.FileError, match=r"(?s)format version 2.*newer Lanewise"):
        lw.Library.load(whole[:8] + b"\2" + whole[9:])


def test_a_file_that_is_too_large_or_none_is_refused_unread(tmp_path):
    with (tmp_path / "large.lwk").open("wb") as file:
        file.write((STORED / "version_1.lwk").read_bytes())
        file.truncate(1 << 40)
    start = time.monotonic()
    with pytest.raises(lw.FileError, match=r"large\.lwk.*the limit is"):
        lw.Library.load(tmp_path / "large.lwk")
    assert time.monotonic() - start < 20
    for path, words in [(__file__, "not a file of"), (tmp_path, "regular"), ("none", "opened")]:
        with pytest.raises(lw.FileError, match=words):
            lw.Library.load(path)


def test_a_refused_export_leaves_the_old_file(sources, version_1, tmp_path):
    path, good = tmp_path / "a.lwk", {"saxpy": sources["saxpy"]}
    path.write_bytes(b"old")
    for kind, words, contents, options in [
        (TypeError, "pass a dict", [sources["saxpy"]], {}),
        (TypeError, "map each name", {"f": print}, {}),
        (TypeError, "pass a list", good, {"targets": "cuda:sm_90"}),
        (ValueError, "cuda:sm_80", good, {"targets": ["cuda:sm_9"]}),
        (ValueError, "cpu:x86-64-v4", good, {"targets": ["cpu:z80"]}),
        (ValueError, "no target", good, {"targets": ["webgpu"]}),
        (ValueError, "twice", good, {"targets": ["cpu:x86-64-v2"] * 2}),
        (ValueError, "no targets", good, {"example": print}),
        (ZeroDivisionError, "zero", {}, {"targets": ["cpu:x86-64-v2"], "example": lambda _: 1 / 0}),
    ]:
        with pytest.raises(kind, match=words):
            lw.export(path, contents, **options)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
    with pytest.raises(ValueError, match=r'(?s)no stencil "cold".*heat, swirl'):
        version_1.stencil("cold")


def test_inspect_lists_what_a_file_holds():
    command = [Path(lw.__file__).with_name("lanewise"), "inspect"]
    lines = subprocess.check_output([*command, STORED / "version_1.lwk"], text=True).splitlines()
    assert lines[0].startswith("format 1, from Lanewise 0.1.0")
    assert lines[1].endswith("): rank 1, bounds report")
    assert lines[2:5] == ['  "a": float32', '  "x": In[float32, 1]', '  "y": InOut[float32, 1]']
    assert any(line.startswith("stencil heat") and "halo (1, 1)" in line for line in lines)
    failed = subprocess.run([*command, __file__], capture_output=True, text=True, check=False)
    assert (failed.returncode, "Fix: " in failed.stderr) == (1, True)
