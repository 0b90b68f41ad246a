"""The package's public names, which programs may rely on. public_names.txt lists them."""

import importlib
import inspect
import pkgutil
from pathlib import Path

import lanewise as lw
from lanewise import compat


def public(owner):
    return {name for name in dir(owner) if not name.startswith("_")}


def modules_in(package):
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        # These two import their libraries. Each has only `wrap`.
        if not found.name.startswith("_") and found.name not in ("torch", "jax"):
            yield from modules_in(importlib.import_module(f"{package.__name__}.{found.name}"))


def objects_that_calls_give():
    """Their classes are not exported, or their attributes are not their classes'."""
    device = lw.Device("reference")
    with device.use():
        return {
            "Device.info": device.info,
            "Device.info.limits": device.info.limits,
            "Device.memory_stats()": device.memory_stats(),
            "Device.use()": device.use(),
            "Tensor.read_async()": lw.zeros(1).read_async(),
            "kernel()": lw.kernel("def f(): pass"),
            "Array2D()": compat.Array2D(None, 1, 1, 0, 0),
            "Array3D()": compat.Array3D(None, 1, 1, 1, 0, 0, 0),
        }


def present_names():
    modules = list(modules_in(lw))
    owners = {module.__name__: module for module in modules} | objects_that_calls_give()
    for module in modules:
        owners |= {
            name: value
            for name in module.__all__
            if inspect.isclass(value := getattr(module, name)) and not issubclass(value, Exception)
        }
    return {f"{title}.{name}" for title, owner in owners.items() for name in public(owner)}


def listed_names():
    entries = (Path(__file__).parent / "public_names.txt").read_text().split("\n\n")
    return {f"{title}.{name}" for title, *names in map(str.split, entries) for name in names}


def test_no_public_name_is_removed():
    assert listed_names() - present_names() == set()


def test_no_name_is_exported_by_accident():
    assert present_names() - listed_names() == set()
