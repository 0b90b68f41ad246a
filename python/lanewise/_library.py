"""Kernels and stencils in a file.

The runtime knows a struct only as numbers at offsets. So the notes of each entry keep, as JSON,
what Python needs beyond that: the members' names, and the values of `Const` parameters.
"""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from lanewise import _core
from lanewise._bundles import Bundle, is_bundle, leaves
from lanewise._core import DType, Kernel, Role
from lanewise._errors import wrong_type, wrong_value
from lanewise._kernel import Definition
from lanewise._stencil import Stencil
from lanewise._types import ArrayType, ConstType, GridType, StructType, fields_of

Path = str | os.PathLike[str]
Fields = list[tuple[DType, int]]


def _note_of(kind: Any) -> Any:
    if isinstance(kind, StructType):
        return {name: _note_of(member) for name, (member, _) in kind.members.items()}
    return [kind.component.name, *kind.shape] if isinstance(kind, GridType) else kind.name


def _type_from(note: Any, name: str) -> Any:
    if isinstance(note, dict):
        return StructType(name, {key: _type_from(member, key) for key, member in note.items()})
    if not isinstance(note, list):
        return _core.as_dtype(note, name)
    if not 0 < len(note) - 1 <= 2 or not 0 < note[1] * note[-1] <= 1 << 20:
        raise ValueError(note)
    return GridType(_core.as_dtype(note[0], name), tuple(note[1:]))


def _noted_type(note: Any, name: str) -> Any:
    """None if there is no note, or it names no type."""
    try:
        return None if note is None else _type_from(note, name)
    except (TypeError, ValueError, RecursionError):
        return None


class _FlatStruct(StructType):
    """A struct from C++, whose numbers are called f0, f1 and so on."""

    def __init__(self, name: str, size: int, fields: Fields) -> None:
        super().__init__(name, {f"f{k}": kind for k, (kind, _) in enumerate(fields)})
        self.members = {f"f{k}": field for k, field in enumerate(fields)}
        self.itemsize = size
        self.dtype = np.dtype(
            {
                "names": list(self.members),
                "formats": [kind.dtype for kind, _ in fields],
                "offsets": [offset for _, offset in fields],
                "itemsize": size,
            }
        )


def _element(note: Any, name: str, size: int, fields: Fields, is_complex: bool) -> Any:
    """Nothing has verified the note, so it counts only if it agrees with the fields."""
    first = fields[0][0]
    if is_complex:
        return _core.result_type(first, 1j)
    noted = _noted_type(note, name)
    if noted is not None and noted.itemsize == size and list(fields_of(noted)) == fields:
        return noted
    if fields != [(first, at) for at in range(0, size, first.itemsize)]:
        return _FlatStruct(name, size, fields)
    return first if len(fields) == 1 else GridType(first, (len(fields),))


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, bool | int | float | str)


class StoredDefinition(Definition):
    """Of what came from a file, and so has no function."""

    def __init__(self, subject: str, rows: Sequence[tuple[Any, ...]], notes: str) -> None:
        self._subject, self.notes = subject, notes
        try:
            noted = json.loads(notes)
            self._types, self._compiled_in = dict(noted["types"]), dict(noted["constants"])
            self.results = [_noted_type(note, "a result") for note in noted.get("results", ())]
        except (TypeError, ValueError, KeyError, RecursionError):
            self._types, self._compiled_in = {}, {}
        self.passed = [
            (name.strip('"'), ArrayType(role, _element(self._types.get(str(k)), *element), None))
            for k, (name, role, *element) in enumerate(rows)
        ]
        self.constants = {}

    def __str__(self) -> str:
        return self._subject

    def unbundled(self, arguments: Sequence[Any], for_run: bool) -> tuple[Any, ...]:
        if not any(isinstance(given, Bundle) for given in arguments):
            return tuple(arguments)
        names = [name for name, kind in self.passed if not (for_run and kind.role is Role.out)]
        flat: list[Any] = []
        for given in arguments:
            owner = names[len(flat)].partition(".")[0] if len(flat) < len(names) else ""
            parts = (
                self._parts(given, owner, for_run) if isinstance(given, Bundle) else [("", given)]
            )
            for name, part in parts:
                if name in names and names.index(name) != len(flat):
                    raise wrong_type(
                        f'{self} takes {", ".join(names)}, but is given "{name}" in another place.',
                        "declare the struct's fields in the order of the exported one.",
                    )
                flat.append(part)
        return tuple(flat)

    def _parts(self, bundle: Bundle, path: str, for_run: bool) -> Iterator[tuple[str, Any]]:
        parts = bundle._parts()
        for key, kind in bundle._members().items():
            part, name = parts[key], f"{path}.{key}"
            if is_bundle(kind) and isinstance(part, Bundle):
                yield from self._parts(part, name, for_run)
            elif not isinstance(kind, ConstType):
                if not (for_run and getattr(kind, "role", None) is Role.out):
                    yield name, part
            elif self._compiled_in.get(name, part) != part:
                raise wrong_value(
                    f'{self} was exported with "{name}" as {self._compiled_in[name]!r}, but is '
                    f"given {part!r}.",
                    "export it once for each value.",
                )


class StoredStencilDefinition(StoredDefinition):
    def struct_dtype(self, position: int) -> np.dtype[Any] | None:
        """The recording has a parameter for each number, so only the note has the struct."""
        kind = _noted_type(self._types.get(str(position)), "a cell")
        return kind.dtype if isinstance(kind, StructType) else None


class Library:
    """A loaded file of kernels and stencils, which `lw.export` or C++ has written."""

    def __init__(self, file: _core.LoadedFile) -> None:
        if not isinstance(file, _core.LoadedFile):
            raise wrong_type(f"Library is given {file!r}.", "call Library.load.")
        self._file = file

    @staticmethod
    def load(
        source: Path | bytes | bytearray | memoryview, /, *, machine_code: bool = True
    ) -> Library:
        """Verifies and opens a file, from its path or its bytes.

        Machine code in a file can do whatever a shared library can. With `machine_code=False` it is
        ignored, and the kernels are compiled from their verified IR.
        """
        return Library(_core.LoadedFile.load(source, machine_code))

    def kernel(self, name: str, /) -> Kernel:
        """It takes no argument for a `Const` parameter, whose value is compiled in."""
        recorded, *rest = self._file.entry(name, False)
        definition = StoredDefinition(*rest)
        roles = [kind.role for _, kind in definition.passed]
        has_bundles = any("." in key for key, _ in definition.passed)
        return _core.make_kernel(definition, recorded, roles, None, has_bundles)

    def stencil(self, name: str, /) -> Stencil:
        """It runs on grids as the original does."""
        recorded, *rest = self._file.entry(name, True)
        stencil = Stencil.__new__(Stencil)
        stencil._definition, stencil._recorded = StoredStencilDefinition(*rest), recorded
        return stencil

    def kernels(self) -> list[str]:
        """Their names, in the order in which they were exported."""
        return self._file.kernels()

    def stencils(self) -> list[str]:
        """Their names, in the order in which they were exported."""
        return self._file.stencils()

    def targets(self) -> list[str]:
        """Those whose machine code was accepted. That of another release is ignored."""
        return self._file.targets()

    def __getitem__(self, name: str) -> NoReturn:
        raise wrong_type("a Library is indexed.", f"call kernel({name!r}) or stencil({name!r}).")

    def __str__(self) -> str:
        return self._file.text()

    def __repr__(self) -> str:
        return f"<Library of {', '.join(self.kernels() + self.stencils()) or 'nothing'}>"


def _notes(definition: Definition, constants: Any, is_stencil: bool) -> str:
    if isinstance(definition, StoredDefinition):
        return definition.notes
    values, kinds = {}, [kind for _, kind in definition.passed]
    if not is_stencil and definition.constants:
        values = dict(zip(definition.constants, definition.constants_from(constants), strict=True))
        kinds = [k for _, k in leaves(definition._declared, values) if not isinstance(k, ConstType)]
    elements = enumerate(getattr(kind, "element", None) for kind in kinds)
    types = {k: _note_of(each) for k, each in elements if isinstance(each, GridType | StructType)}
    plain = {name: value for name, value in values.items() if _is_plain(value)}
    results = [_note_of(k) if isinstance(k, StructType) else None for k in definition.results]
    return json.dumps({"types": types, "constants": plain, "results": results})


def _row(name: Any, given: Any) -> tuple[str, Any, Any, str]:
    subject, constants = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    if isinstance(name, str) and isinstance(given, Stencil):
        return name, given._recorded, None, _notes(given._definition, None, True)
    if not isinstance(name, str) or not isinstance(subject, Kernel):
        raise wrong_type(
            f"export is given {given!r} under the name {name!r}.",
            "map each name to a kernel, a stencil, or a kernel with its constants, as in "
            '{"blur": (blur, {"radius": 2})}.',
        )
    return name, subject, constants, _notes(_core.definition_of(subject), constants, False)


def _takes_one_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # It has no signature to check.
        pass
    return True


def export(
    path: Path,
    contents: Mapping[str, Kernel | Stencil | tuple[Kernel, dict[str, Any]]],
    /,
    targets: Sequence[str] = (),
    *,
    example: Callable[[Library], object] | None = None,
) -> None:
    """Writes kernels and stencils to a file, for `Library.load` in Python or C++.

    A kernel with `Const` parameters comes in a pair with their values. For each of `targets`, such
    as "cuda:sm_90" and "cpu:x86-64-v3", the file also gets machine code. `example(library)` is
    called once for each, with a default device that runs nothing and reads zeros, and the file gets
    the code for all that it launches.
    """
    if not isinstance(contents, Mapping):
        raise wrong_type(f"export is given {contents!r}.", 'pass a dict, as in {"step": step}.')
    if not isinstance(targets, list | tuple) or not all(isinstance(t, str) for t in targets):
        raise wrong_type(f"export's targets are {targets!r}.", 'pass a list, as in ["cuda:sm_90"].')
    if example is not None and not _takes_one_argument(example):
        raise wrong_type(
            f"export's example is {example!r}.", "pass a function of one argument, the library."
        )
    rows = [_row(name, given) for name, given in contents.items()]
    call = None if example is None else lambda file: example(Library(file))
    _core.export_rows(path, rows, list(targets), call)
