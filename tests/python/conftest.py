"""Fixtures that run a test on every device that is present."""

import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import HealthCheck, settings

import lanewise as lw

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("LANEWISE_TEST_EXAMPLES", "25")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def open_device(name):
    try:
        return lw.Device(name)
    except lw.DeviceError as error:
        # These need no special hardware, so CI must have them.
        if name in ("cpu", "webgpu") and os.environ.get("CI"):
            raise
        pytest.skip(str(error).splitlines()[0])


def _as_default(name):
    device = open_device(name)
    with device.use():
        yield device
    device.synchronize()  # A fault that the test missed fails it.


@pytest.fixture(params=["reference", "cpu", "webgpu", "cuda", "hip"])
def device(request):
    yield from _as_default(request.param)


@pytest.fixture(params=["reference", "cpu"])
def host_device(request):
    yield from _as_default(request.param)


@pytest.fixture
def reference():
    yield from _as_default("reference")


@pytest.fixture
def webgpu():
    yield from _as_default("webgpu")


@pytest.fixture
def cuda():
    yield from _as_default("cuda")


@pytest.fixture
def run_script(tmp_path):
    """Runs source as a file in a new interpreter, and gives what it printed."""

    def run(source, **environment):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source))
        done = subprocess.run(
            [sys.executable, script],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
