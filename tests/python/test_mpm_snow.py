"""The physics of examples/mpm_snow.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw

pytestmark = pytest.mark.parametrize("device", ["cpu", "cuda", "hip"], indirect=True)


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "mpm_snow.py"))


def test_snow_falls_freely_without_strain(device, example):
    snow = example["Snow"](32, speed=0)
    start = snow.p.x.numpy()
    snow.advance(0.1)
    np.testing.assert_allclose(snow.p.v.numpy() - [0, -0.98], 0, atol=1e-3)
    np.testing.assert_allclose(snow.p.x.numpy() - start - [0, -9.8 * 0.1**2 / 2], 0, atol=3e-4)
    assert (snow.p.volume.numpy() == 1).all()


def totals(snow):
    """Momentum, angular momentum with the particles' own spin, and kinetic energy."""
    x, v, flow = (np.asarray(part, float) for part in (snow.p.x, snow.p.v, snow.p.flow))
    spin = (flow[:, 1, 0] - flow[:, 0, 1]) / (4 * len(snow.nodes) ** 2)
    return v.mean(0), np.mean(x[:, 0] * v[:, 1] - x[:, 1] * v[:, 0] + spin), np.mean(v**2)


def test_a_collision_keeps_both_momenta_and_packs_the_snow(device, example):
    snow = example["Snow"](32, gravity=0)
    before = totals(snow)
    snow.advance(0.1)
    after = totals(snow)
    np.testing.assert_allclose(after[0], before[0], atol=1e-4)
    np.testing.assert_allclose(after[1], before[1], rtol=1e-3)
    assert after[2] < 0.6 * before[2]
    assert snow.p.volume.numpy().min() < 0.97
    stretches = np.linalg.svd(snow.p.elastic.numpy(), compute_uv=False)
    assert 0.975 - 1e-5 < stretches.min() < stretches.max() < 1.0075 + 1e-5


def test_the_program_leaves_the_snow_on_the_ground(device, example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    snow = example["main"](quick=True)
    assert lw.read_png("mpm_snow.png").shape == (64, 256, 3)
    assert np.median(snow.p.x.numpy()[:, 1]) < 0.3
    assert totals(snow)[2] < 0.1
