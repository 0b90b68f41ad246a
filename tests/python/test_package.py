"""The wheel, its stubs and docstrings, the docs' snippets and the example."""

import os
import re
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import lanewise as lw
from lanewise import compat

ROOT = Path(__file__).parents[2]


def test_the_wheel_works_outside_the_checkout(tmp_path, run_script):
    if "LANEWISE_BUILD" not in os.environ:
        pytest.skip("LANEWISE_BUILD names no build to pack; ./dev test sets it")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--wheel-dir", tmp_path]
    options += ["--config-settings=cmake.source-dir=tests/python/prebuilt"]
    subprocess.run([*pip, "wheel", *options, ROOT], check=True)
    (wheel,) = tmp_path.glob(f"lanewise-{lw.__version__}-*.whl")
    assert {"lanewise/py.typed", "lanewise/_core.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    home = tmp_path / "installed here"
    subprocess.run(
        [*pip, "install", "--no-deps", "--no-index", "--target", home, wheel], check=True
    )
    has_webgpu = any(info.available and "webgpu" in info.name for info in lw.devices())
    printed = run_script(
        f"""
        import lanewise as lw, lanewise.compat

        with lw.Device("{"webgpu" if has_webgpu else "reference"}").use():
            print(lw.kernel("def f(x: lw.Out[int]): x[lw.index()] = 7").run(2))
        print(lw.__file__, open("/proc/self/maps").read())
        """,
        PYTHONPATH=str(home),
    )
    assert printed.startswith(f"[7 7]\n{home}")
    libraries = set(re.findall(r" (/.*)/(liblanewise|libwgpu_native)\.so", printed))
    assert {folder for folder, _ in libraries} == {str(home / "lanewise")}
    assert len(libraries) == 1 + has_webgpu
    command = [home / "bin" / "lanewise", "--version"]
    version = subprocess.check_output(
        command, env=os.environ | {"PYTHONPATH": str(home)}, text=True
    )
    assert version.strip() == lw.__version__


def test_each_public_name_is_listed_and_described():
    exported = {name for name in vars(lw) if name[0] != "_"} - {"compat", "torch", "jax"}
    assert exported == set(lw.__all__)
    for module in (lw, lw.fast, lw.random, compat):
        for name in module.__all__:
            value = getattr(module, name)
            assert not callable(value) or value.__doc__, name


def test_the_k_means_example_finds_the_clusters(device, capsys):
    if device.name == "reference":
        pytest.skip("the interpreter is too slow for it")
    runpy.run_path(str(ROOT / "examples" / "kmeans.py"), run_name="__main__")
    assert "match NumPy's" in capsys.readouterr().out


def test_the_attention_example_matches_numpy(device, capsys):
    runpy.run_path(str(ROOT / "examples" / "attention.py"), run_name="__main__")
    assert capsys.readouterr().out.count("of NumPy's") == 2


def test_the_shape_fitting_example_approaches_the_shape(tmp_path):
    picture = tmp_path / "shape.png"
    command = [sys.executable, ROOT / "examples" / "shape_fitting.py", "40", picture]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert int(re.search(r"fell (\d+) times", printed)[1]) >= 10
    assert lw.read_png(picture).shape[:2] == (256, 384)
