"""Who hears of a fault."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw


@lw.kernel
def shifted(shift: int, x: lw.In[float], y: lw.Out[float]):
    y[lw.index()] = x[lw.index() + shift]


def spoiled():
    y = lw.empty(3)
    shifted.launch(3, 1, lw.ones(3), y)
    return y


def test_a_launch_on_host_arrays_raises_at_once(host_device):
    x, y = np.ones(3, np.float32), np.zeros(3, np.float32)
    for result in (y, lw.from_dlpack(y), lw.zeros(3)):
        with pytest.raises(lw.KernelFault, match=r"index \(3\)"):
            shifted.launch(3, 1, x, result)
    graph = lw.Graph.record(host_device, lambda: shifted.launch(3, 1, x, y))
    with pytest.raises(lw.KernelFault):
        graph.launch()
    assert y.tolist() == [1, 1, 0]


def test_numpy_cannot_swallow_a_fault(device):
    y = spoiled()
    assert not np.array_equal(y, [1, 1, 0])
    with pytest.raises(lw.KernelFault):
        np.asarray(y)
    assert np.asarray(lw.ones(2)).tolist() == [1, 1]
    with pytest.raises(lw.KernelFault):
        y.numpy()
    assert np.array_equal(y, [1, 1, 0])


@pytest.mark.parametrize(
    "read",
    [
        lambda y: y.numpy(),
        lambda y: y[::2].numpy(),
        lambda y: float(lw.sum(y * 2)),
        lambda y: y[1].item(),
        lambda y: y.read_async().get(),
        lambda y: lw.sort(y).numpy(),
        repr,
    ],
)
def test_another_thread_hears_only_from_the_result(device, read):
    unrelated = lw.eval(lw.ones(3))
    with ThreadPoolExecutor(1) as other:
        y = spoiled()
        other.submit(read, unrelated).result()
        other.submit(device.synchronize).result()
        with pytest.raises(lw.KernelFault):
            other.submit(read, y).result()
        other.submit(read, y).result()
    with pytest.raises(lw.KernelFault):
        device.synchronize()


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("", 1),
        ("np.array_equal(y, y)", 1),
        ("raise SystemExit(3)", 3),
        ("try: y.numpy()\nexcept lw.KernelFault: pass", 0),
    ],
)
def test_a_fault_that_nothing_collected_fails_the_process(device, ending, status):
    source = (
        "import numpy as np, lanewise as lw\n"
        "y = lw.zeros(3)\n"
        "lw.kernel('def k(y: lw.InOut[float]): y[3] = 1').launch(1, y)\n"
        f"print('flushed')\n{ending}"
    )
    environment = os.environ | {"LANEWISE_DEVICE": device.name}
    command = [sys.executable, "-c", source]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (status, "flushed\n")
    assert ("index (3)" in done.stderr) == (status != 0)
