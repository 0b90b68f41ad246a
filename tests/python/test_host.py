"""The host's limits, its floating-point mode and its signals, each in a process of its own."""

import platform
import shutil
from pathlib import Path

import pytest

import lanewise as lw

pytestmark = pytest.mark.usefixtures("cpu")


@pytest.fixture
def cpu(monkeypatch):
    monkeypatch.setenv("LANEWISE_DEVICE", "cpu")


def test_running_out_of_address_space_is_always_out_of_memory(run_script):
    printed = run_script("""
        import resource
        import numpy as np
        import lanewise as lw

        def leave(mebibytes):
            mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (mapped + (mebibytes << 20), -1))

        large = lw.eval(lw.ones((4096, 8192)))
        small = lw.eval(lw.ones((256, 256)))
        strided = np.ones((8192, 4096), np.float32).T
        leave(100)
        for attempt in (
            large.numpy,
            lambda: large.to("reference"),
            lambda: large.write(strided),
            lambda: lw.eval(large + 1),
            lambda: lw.sort(large),
        ):
            try:
                attempt()
            except lw.OutOfMemory as error:
                print("Fix: " in str(error))
        print(float(lw.min(small @ small)))
    """)
    assert printed.split() == ["True"] * 5 + ["256.0"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it gives x86-64's number for the mode")
def test_the_hosts_rounding_mode_changes_nothing(run_script):
    printed = run_script("""
        import ctypes
        import lanewise as lw

        libm, upward = ctypes.CDLL("libm.so.6"), 0x800
        libm.fesetround(upward)

        @lw.kernel
        def add(a: lw.float32, b: lw.float32, y: lw.Out[lw.float32]):
            y[0] = a + b

        chosen = lw.where(lw.ones(1) > 0, 0.7, 0.0).numpy()
        results = [add.run(1, 1.0, 1e-10), add.run(1, 0.7, 0.0), chosen]
        print(*(hex(each.view("u4")[0]) for each in results), libm.fegetround() == upward)
    """)
    assert printed.split() == ["0x3f800000", "0x3f333333", "0x3f333333", "True"]


def test_nvrtc_is_looked_for_where_python_imports_from(run_script, tmp_path):
    """The file is no NVRTC, so the reason for that names the place where it was found."""
    driver = Path(lw.__file__).parents[2] / "tests/stress/libpretend_cuda.so"
    if not driver.exists():
        pytest.skip("the pretend driver is not built")
    wheel = tmp_path / "nvidia/cu40/lib"  # Python imports from the script's folder.
    wheel.mkdir(parents=True)
    shutil.copy(driver, wheel / "libnvrtc.so.40")
    printed = run_script(
        "import lanewise; print(lanewise.devices()[0].reason)",
        LANEWISE_CUDA_DRIVER=str(driver),
        LANEWISE_NVRTC="",
        PRETEND_CUDA_VERSION="40000",
    )
    assert str(wheel) in printed


INTERRUPTED = """
    import os, signal, threading, time
    import numpy as np
    import lanewise as lw

    def interrupted(work):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            work()
        except KeyboardInterrupt as error:
            return error
"""


@pytest.mark.parametrize("aliased", [False, True])
def test_ctrl_c_stops_advance_after_a_whole_step(run_script, aliased):
    script = f"""
    @lw.stencil
    def shift(u: lw.Near[lw.int32], count: lw.Near[lw.int32], other: lw.Near[lw.int32]):
        return u[1, -1], count[0, 0] + 1 + 0 * other[0, 0]

    start = np.arange(301 * 503, dtype=np.int32).reshape(301, 503)
    u, count, other = (
        lw.Grid(start.shape, halo=1, dtype=lw.int32, boundary=lw.Boundary.periodic()) for _ in "123"
    )
    u.scatter(start)
    grids = (u, count, u if {aliased} else other)
    steps = 0
    for _ in range(3):  # The first may be spent compiling.
        steps += interrupted(lambda: shift.advance(10**9, *grids)).steps_taken
    shift.advance(3, *grids)
    steps += 3
    print(steps > 3, (count.gather() == steps).all())
    print(np.array_equal(u.gather(), np.roll(start, (-steps, steps), (0, 1))))
    """
    assert run_script(INTERRUPTED + script).split() == ["True"] * 3


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_ctrl_c_stops_a_long_product(run_script, dtype):
    """On one thread, the whole would take half a minute or more."""
    script = f"""
    a = lw.eval(lw.ones((12000, 12000), dtype="{dtype}"))
    start = time.process_time()
    has_stopped = interrupted(lambda: lw.eval(a @ a)) is not None
    print(has_stopped, time.process_time() - start < 5, a[-1, -1].item())
    """
    printed = run_script(INTERRUPTED + script, LANEWISE_THREADS="1").split()
    assert printed[:2] == ["True", "True"] and float(printed[2]) == 1


def test_narrow_elements_are_read_right_beside_pages_that_cannot_be_read(run_script):
    """The vectors at both ends of each row reach outside it, also with their first lanes."""
    printed = run_script("""
        import ctypes, mmap
        import numpy as np
        import lanewise as lw

        page = mmap.PAGESIZE
        whole = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
        whole[:] = np.random.default_rng(0).integers(1, 100, 3 * page)
        for start in (whole.ctypes.data, whole.ctypes.data + 2 * page):
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(start), page, 0) == 0

        for dtype in (lw.uint8, lw.int16):

            @lw.kernel
            def shift(x: lw.In[dtype], by: lw.int32, y: lw.Out[dtype]):
                i = lw.index()
                y[i] = x[i - by] if 0 <= i - by < len(x) else 0

            readable = whole[page : 2 * page].view(str(dtype))
            for count in (1, 5, 17, 33):
                for row in (readable[:count], readable[100 : 100 + count], readable[-count:]):
                    for by in (0, 3, 40):
                        y = lw.empty(count + by + 70, dtype=dtype)
                        shift.launch(len(y), lw.from_dlpack(row), by, y)
                        assert np.array_equal(y.numpy(), np.pad(row, (by, 70)))
            table = readable[-300:].reshape(100, 3)
            print(np.array_equal(lw.max(lw.from_dlpack(table), axis=0).numpy(), table.max(0)))
    """)
    assert printed.split() == ["True", "True"]
