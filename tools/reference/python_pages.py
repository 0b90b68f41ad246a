"""The Python pages, from the signatures and docstrings that `help` shows."""

import ast
import dataclasses
import enum
import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from entries import Entry, Page, Section

import lanewise
from lanewise import _core, _public, _signatures, _wrong_calls, compat

PACKAGE = Path(lanewise.__file__).parent

# A section is a module, or the names under a comment in the package's `__all__`.
PAGES = {
    "devices": ("Devices, shaders and errors", ["Devices, shaders and errors"]),
    "kernels": ("Kernels", ["Kernels", "fast"]),
    "tensors": ("Tensors", ["Tensors", "Types and constants", "Complex numbers"]),
    "elementwise": ("Elementwise functions", ["Elementwise functions, of tensors and in kernels"]),
    "algorithms": ("Algorithms and statistics", ["Algorithms", "Statistics", "random"]),
    "linalg": (
        "Linear algebra, sparse matrices and Fourier transforms",
        ["linalg", "sparse", "Sparse matrices and solvers", "fft"],
    ),
    "gradients": ("Gradients", ["Gradients", "torch", "jax"]),
    "grids": ("Grids, neighbours and meshes", ["Grids", "Neighbours and meshes"]),
    "files": ("Files", ["Files"]),
    "compat": ("Programs from other libraries", ["compat", "compat.stdlib"]),
}
# The classes that have no name in the package, because they only come as results.
RESULTS = {
    "Devices, shaders and errors": ["DeviceInfo", "DeviceLimits", "MemoryStats", "Scope"],
    "Kernels": ["Vec[T, n]", "Quat[T]", "Quaternion"],
    "Tensors": ["PendingRead"],
    "Types and constants": ["FloatInfo", "IntegerInfo", "NamespaceInfo"],
}


def _groups() -> dict[str, list[str]]:
    listed = (PACKAGE / "__init__.py").read_text().partition("__all__ = [")[2].partition("]")[0]
    parts = re.split(r"# (.*)\n", listed)[1:]
    return {k: re.findall(r'"(\w+)"', v) for k, v in zip(parts[::2], parts[1::2], strict=True)}


def _call(name: str, form: inspect.Signature, skipped: int = 0) -> str:
    """On one line if it fits, and else with a line for each parameter."""
    form = form.replace(parameters=list(form.parameters.values())[skipped:])
    if len(text := f"{name}{form}") <= 96:
        return text
    inner, _, result = str(form)[1:].rpartition(")")
    rows = re.sub(r"(^|, )(?=\*|/|\w+(:|=|, |$))(?![^\[(]*[\])])", ",\n    ", inner)
    return f"{name}({rows[1:]},\n){result}"


def _function(name: str, function: Any, skipped: int = 0) -> Entry:
    forms = _signatures.forms_of(function)
    lines = [_call(name, form, skipped) for form in forms]
    scope = getattr(_public.unwrapped(function), "__globals__", {})
    if fields := getattr(scope.get(str(forms[0].return_annotation)), "_fields", None):
        lines.append(f"# The result is a named tuple of {', '.join(fields)}.")
    return Entry([name], "\n".join(lines), _signatures.description_of(function))


def _property(name: str, member: property) -> Entry:
    doc, kind = member.__doc__ or "", inspect.Signature.empty
    if inspect.isfunction(member.fget) or hasattr(member.fget, "__nb_signature__"):
        form = _signatures.forms_of(member.fget)[0]
        # Without a docstring, nanobind gives the signature.
        doc, kind = "" if doc.startswith("(self)") else doc, form.return_annotation
    return Entry([name], "" if kind is inspect.Signature.empty else f"{name}: {kind}", doc)


def _members(name: str, cls: type) -> Iterator[Entry]:
    if issubclass(cls, enum.Enum):
        yield from (Entry([f"{name}.{each.name}"], "", each.__doc__ or "") for each in cls)
        return
    for key in sorted(_public.classes[cls][2], key=str.lower):
        member, title = inspect.getattr_static(cls, key), f"{name}.{key}"
        if isinstance(member, property):
            yield _property(title, member)
        elif key != "__init__":
            yield _function(title, getattr(cls, key), int(isinstance(member, _core.Method)))


def _class(name: str, cls: type, is_named: bool = True) -> Entry:
    entry = Entry([name], "", inspect.cleandoc(cls.__doc__ or ""))
    if issubclass(cls, Exception):
        entry.code = f"class {cls.__name__}({', '.join(x.__name__ for x in cls.__bases__)})"
        return entry
    constructor = vars(cls).get("__init__")
    if is_named and isinstance(constructor, _core.Method):
        if _public.classes[cls][1] not in _wrong_calls.MADE_BY:
            made = _function(name, constructor, 1)
            entry.code = made.code.removesuffix(" -> None")
            entry.description += f"\n\n{made.description}".rstrip()
    elif dataclasses.is_dataclass(cls) and not _public.classes[cls][1].endswith("]"):
        entry.code = "\n".join(f"{each.name}: {each.type}" for each in dataclasses.fields(cls))
    entry.members = list(_members(name.rpartition(".")[2], cls))
    return entry


def _entries(module: ModuleType, names: Iterable[str]) -> Iterator[Entry]:
    constants = {}
    for name in sorted(names, key=lambda each: (each.lower(), each)):
        value, title = getattr(module, name), _signatures.name_of(module.__name__, name)
        if isinstance(value, type):
            yield _class(title, value)
        elif isinstance(value, _core.Function):
            yield _function(title, value)
        elif not isinstance(value, ModuleType):
            constants[title] = "a DType" if repr(value) == f"lanewise.{name}" else repr(value)
    if constants:
        code = "\n".join(f"{name}  # {value}" for name, value in constants.items())
        yield Entry(list(constants), code, "These are constants.")


def _unimported(name: str) -> Section:
    """For a module that imports PyTorch or JAX, which may be missing."""
    tree = ast.parse((PACKAGE / f"{name}.py").read_text())
    tree.body = [x for x in tree.body if isinstance(x, ast.Expr) and x is tree.body[0]] + [
        x for x in tree.body if isinstance(x, ast.FunctionDef) and x.name[0] != "_"
    ]
    scope: dict[str, Any] = {}
    exec("from collections.abc import Callable\nfrom typing import Any", scope)
    exec(compile(tree, name, "exec"), scope)
    functions = [x.name for x in tree.body if isinstance(x, ast.FunctionDef)]
    entries = [_function(f"lw.{name}.{each}", scope[each]) for each in functions]
    return Section(f"`lanewise.{name}`", scope["__doc__"], entries)


def _section(title: str, groups: dict[str, list[str]]) -> Section:
    if title in ("torch", "jax"):
        return _unimported(title)
    if title not in groups:
        module: Any = compat.stdlib if title == "compat.stdlib" else getattr(lanewise, title)
        entries = list(_entries(module, module.__all__))
        return Section(f"`lanewise.{title}`", inspect.cleandoc(module.__doc__), entries)
    by_name = {name: cls for cls, (_, name, _) in _public.classes.items()}
    results = [_class(name, by_name[name], is_named=False) for name in RESULTS.get(title, [])]
    return Section(title, "", [*_entries(lanewise, groups.pop(title)), *results])


def _undescribed(entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        yield from () if entry.description else entry.names
        yield from _undescribed(entry.members)


def pages() -> tuple[list[Page], list[str]]:
    """The pages, and the names that have no description."""
    groups = _groups()
    made = [
        Page(f"python-{name}.md", f"Python: {title}", [_section(x, groups) for x in sections])
        for name, (title, sections) in PAGES.items()
    ]
    if groups:
        raise SystemExit(f"{[*groups]} are on no page.\nFix: add them to PAGES in {__file__}.")
    entries = [entry for page in made for section in page.sections for entry in section.entries]
    return made, list(_undescribed(entries))
