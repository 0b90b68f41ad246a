"""docs/reference is what tools/reference/write.py makes of today's docstrings and headers."""

import importlib.util
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from test_public_names import listed_names

import lanewise as lw

ROOT = Path(__file__).resolve().parents[2]


def pages_in(folder):
    return {page.name: page.read_text("utf-8") for page in folder.glob("*.md")}


PAGES = pages_in(ROOT / "docs" / "reference")


def test_the_pages_are_current_and_every_name_is_described(tmp_path):
    if not importlib.util.find_spec("clang") and not os.environ.get("CI"):
        pytest.skip("libclang is not installed")
    command = [sys.executable, ROOT / "tools" / "reference" / "write.py", tmp_path]
    subprocess.run(command, check=True)
    made = pages_in(tmp_path)
    stale = sorted(name for name in {*made, *PAGES} if made.get(name) != PAGES.get(name))
    assert not stale, "docs/reference/README.md has the command that writes these again"


def test_every_listed_python_name_has_an_entry():
    text = "".join(page for name, page in PAGES.items() if name.startswith("python-"))
    shown = set(re.findall(r"^#+ `(.*?)`$", text, re.M)) | set(re.findall(r"^(\S+)  #", text, re.M))
    owners = {
        "Device.info": "DeviceInfo",
        "Device.info.limits": "DeviceLimits",
        "Device.memory_stats()": "MemoryStats",
        "Tensor.read_async()": "PendingRead",
        "kernel()": "Kernel",
    }
    missing = set()
    for path in listed_names():
        owner, _, name = path.rpartition(".")
        owner = owners.get(owner, owner)
        # A padded array's attributes are its constructor's arguments.
        if (
            not owner.endswith("()")
            and not {path, f"{owner.replace('lanewise', 'lw')}.{name}"} & shown
        ):
            missing.add(path)
    assert missing == set()


def test_a_page_says_what_help_does():
    entry = PAGES["python-tensors.md"].partition("### `lw.sum`")[2].partition("###")[0]
    assert lw.sum.__doc__ in entry
    for parameter in inspect.signature(lw.sum).parameters.values():
        assert f"    {parameter},\n" in entry


def test_the_cpp_pages_have_what_is_public_and_no_more():
    text = "".join(page for name, page in PAGES.items() if name.startswith("cpp-"))
    for public in ("class Kernel", "PointGrid::In", "LANEWISE_STRUCT", "atomic_xor", "shape64"):
        assert public in text
    for internal in ("detail", "launch_with", "Location", "Handle", "static_assert"):
        assert not re.search(rf"\b{internal}\b", text), internal
