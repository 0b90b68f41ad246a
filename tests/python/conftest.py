"""Fixtures that run a test on every device that is present."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest
from hypothesis import HealthCheck, settings

import lanewise as lw

# The library reads it at its first launch. It turns on bounds checks in the library's own kernels.
os.environ.setdefault("LANEWISE_CHECK_LIBRARY", "1")

SPIRV = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Block Block
OpMemberDecorate %Block 0 Offset 0
OpDecorate %out DescriptorSet 0
OpDecorate %out Binding 0
%void = OpTypeVoid
%Function = OpTypeFunction %void
%int = OpTypeInt 32 1
%Block = OpTypeStruct %int
%ToBlock = OpTypePointer StorageBuffer %Block
%ToInt = OpTypePointer StorageBuffer %int
%out = OpVariable %ToBlock StorageBuffer
%zero = OpConstant %int 0
%answer = OpConstant %int 258
%main = OpFunction %void None %Function
%start = OpLabel
%place = OpAccessChain %ToInt %out %zero
OpStore %place %answer
OpReturn
OpFunctionEnd
"""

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
def real(device):
    """The widest float type of each device."""
    return lw.float32 if device.name.startswith("webgpu") else lw.float64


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
def spirv():
    """The bytes of a module that writes the int 258 to binding 0."""
    if shutil.which("spirv-as") is None:
        pytest.skip("spirv-as is not installed")
    command = ["spirv-as", "--target-env", "vulkan1.1", "-o", "-", "-"]
    return subprocess.check_output(command, input=SPIRV.encode())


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
