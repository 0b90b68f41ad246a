"""The types that kernels are annotated with: arrays, constants, vectors, matrices and structs."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from lanewise import _core
from lanewise._core import DType, Role
from lanewise._errors import wrong_type, wrong_value
from lanewise._limits import MOST_COMPONENTS
from lanewise._public import publish_class

MAX_RANK = 8
PART_TYPES = {_core.complex64: _core.float32, _core.complex128: _core.float64}


class RecordType:
    """An element with several numbers in it, laid out as C lays it out."""

    name: str
    itemsize: int
    alignment: int
    members: Mapping[Any, tuple[ElementType, int]]  # Each one's type and offset.

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype with the same layout."""
        raise NotImplementedError

    def cell_type(self) -> _core.CellType:
        """As a grid takes it."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.name


ElementType = DType | RecordType


@dataclasses.dataclass(repr=False, unsafe_hash=True)
class GridType(RecordType):
    """What `Vec[T, n]` and `Mat[T, rows, columns]` give. Calling it makes a value."""

    component: DType
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        kind = "Vec" if len(self.shape) == 1 else "Mat"
        self.name = f"{kind}[{self.component}, {', '.join(map(str, self.shape))}]"
        part = GridType(self.component, self.shape[1:]) if self.shape[1:] else self.component
        self.members = {k: (part, k * part.itemsize) for k in range(self.shape[0])}
        self.itemsize = self.shape[0] * part.itemsize
        self.alignment = self.component.itemsize

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype with the same layout."""
        return np.dtype((self.component.dtype, self.shape))

    def cell_type(self) -> _core.CellType:
        return _core.CellType.of_numbers(core_element(self), self.name, self.component, self.shape)

    def value_of(self, components: Any) -> Any:
        """A kernel's value of this type, from its components as a vector or a matrix."""
        return components

    def __call__(self, *parts: Any) -> Any:
        """A value from its components or rows, or else zeros. On the host it is a NumPy array."""
        return host_value(self, parts[0] if len(parts) == 1 else parts or np.zeros(self.shape, int))


publish_class(GridType, "lanewise", "Vec[T, n]", ["__call__", "dtype"])


class StructType(RecordType):
    """What `@lw.struct` makes of a class."""

    def __init__(
        self, name: str, fields: Mapping[str, Any], namespace: Mapping[str, Any] | None = None
    ) -> None:
        if not fields:
            raise wrong_type(f"struct {name} has no fields.", "annotate some, as in x: lw.float32.")
        self.name = self.__name__ = name
        self.namespace = namespace or {}  # Its methods, and the fields' defaults.
        self.members = {}
        end, self.alignment = 0, 1
        for field, annotation in fields.items():
            kind = element_type(annotation, f"field {field} of struct {name}")
            alignment = (
                PART_TYPES.get(kind, kind).itemsize if isinstance(kind, DType) else kind.alignment
            )
            end += -end % alignment
            self.members[field] = (kind, end)
            end += kind.itemsize
            self.alignment = max(self.alignment, alignment)
        self.itemsize = end + -end % self.alignment

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        fields = [(name, kind.dtype) for name, (kind, _) in self.members.items()]
        return np.dtype(fields, align=True)

    def cell_type(self) -> _core.CellType:
        members = [
            _core.CellType.of_numbers(core_element(kind), kind.name, kind, ())
            if isinstance(kind, DType)
            else kind.cell_type()
            for kind, _ in self.members.values()
        ]
        return _core.CellType.of_struct(core_element(self), self.name, members)

    def given_fields(self, values: tuple[Any, ...], named: Mapping[str, Any]) -> dict[str, Any]:
        """The fields that a call sets, or that have a default."""
        given = dict(zip(self.members, values, strict=False))
        if len(values) > len(self.members) or any(
            name in given or name not in self.members for name in named
        ):
            raise wrong_type(
                f"struct {self.name} is given {len(values)} values and the names {list(named)}.",
                f"give each of {', '.join(self.members)} at most once.",
            )
        defaults = {name: self.namespace[name] for name in self.members if name in self.namespace}
        return defaults | given | dict(named)

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        """On the host, a NumPy record. Fields that are left out are zero."""
        record = np.zeros(1, self.dtype)
        for name, value in self.given_fields(values, named).items():
            record[name] = host_value(self.members[name][0], value)
        return record.view(np.recarray)[0]


def element_type(annotation: Any, subject: str) -> ElementType:
    """Reads an annotation. `int` is int32, and `float` is float32 or a kernel's own float."""
    if isinstance(annotation, DType | RecordType):
        return annotation
    if annotation is int or annotation is float:
        return _core.int32 if annotation is int else _core.Recorder.default_float()
    if annotation is complex:
        return _core.result_type(_core.Recorder.default_float(), 1j)
    if hasattr(annotation, "_members"):
        raise wrong_type(
            f"{subject} has the type {annotation.__name__}, which holds arrays.",
            "make that a parameter of the kernel, or a field of a struct that is one.",
        )
    if isinstance(annotation, type | np.dtype):
        return _core.as_dtype(annotation, subject)
    raise wrong_type(
        f"{subject} has the type {annotation!r}.",
        "use one such as lw.float32, lw.Vec[lw.float32, 3] or an @lw.struct.",
    )


def fields_of(kind: ElementType, offset: int = 0) -> Iterator[tuple[DType, int]]:
    if isinstance(kind, DType):
        part = PART_TYPES.get(kind, kind)
        yield from ((part, at) for at in range(offset, offset + kind.itemsize, part.itemsize))
        return
    for member, start in kind.members.values():
        yield from fields_of(member, offset + start)


def core_element(kind: ElementType) -> _core.Element:
    fields = [(kind, 0)] if isinstance(kind, DType) else list(fields_of(kind))
    return _core.Element(kind.name, kind.itemsize, fields)


def host_numbers(values: Any, dtype: DType) -> np.ndarray[Any, Any]:
    """Converts as a kernel does without a cast: nothing is truncated, and nothing wraps."""
    given, wanted = np.asarray(values), dtype.dtype
    if given.size == 0 or given.dtype.kind in {"b": "b", "i": "biu", "u": "biu", "c": "biufc"}.get(
        wanted.kind, "biuf"
    ):
        converted = given.astype(wanted)
        if wanted.kind not in "iu" or np.array_equal(converted, given):
            return converted
    raise wrong_type(
        f"values of {given.dtype} do not fit {dtype}.", "convert them, or change the type."
    )


def host_value(kind: ElementType, value: Any) -> Any:
    """One element, as NumPy holds it."""
    if isinstance(kind, StructType):
        if isinstance(value, tuple):
            return kind(*value)
        if getattr(value, "dtype", None) == kind.dtype and value.size == 1:
            return value
    elif isinstance(kind, GridType) and np.shape(value) == kind.shape:
        return host_numbers(value, kind.component)
    elif isinstance(kind, DType) and np.shape(value) == ():
        return host_numbers(value, kind)
    raise wrong_type(f"{value!r} is not one {kind.name}.", f"make one with {kind.name}(...).")


def _grid_type(arguments: Any, axes: int, example: str) -> GridType:
    component, *shape = arguments if isinstance(arguments, tuple) else (arguments,)
    kind = element_type(component, "a component")
    if not isinstance(kind, DType) or kind in PART_TYPES or [*map(type, shape)] != [int] * axes:
        raise wrong_type(f"a vector or matrix is given {arguments!r}.", f"write {example}.")
    if min(shape) < 1 or math.prod(shape) > MOST_COMPONENTS:
        raise wrong_value(
            f"a vector or matrix has the shape {tuple(shape)}.",
            f"give it 1 to {MOST_COMPONENTS} components.",
        )
    return GridType(kind, tuple(shape))


class Subscripted:
    """The base of the classes that are only written with brackets, as `Vec[lw.float32, 3]` is."""

    _example: ClassVar[str] = "lw.float32"

    def __new__(cls, *arguments: Any, **named: Any) -> Any:
        name = f"lw.{cls.__name__}"
        raise wrong_type(
            f"{name} is called without its brackets.", f"write {name}[{cls._example}]."
        )


class Vec(Subscripted):
    """`Vec[lw.float32, 3]`: a small vector. An array of them has one more axis in NumPy."""

    _example = "lw.float32, 3"

    def __class_getitem__(cls, arguments: Any) -> Any:
        return _grid_type(arguments, 1, f"lw.Vec[{cls._example}]")


class Mat(Subscripted):
    """`Mat[lw.float32, rows, columns]`: a small matrix, stored by rows."""

    _example = "lw.float32, 3, 3"

    def __class_getitem__(cls, arguments: Any) -> Any:
        return _grid_type(arguments, 2, f"lw.Mat[{cls._example}]")


def evaluate_annotation(annotation: Any, scope: Mapping[str, Any], subject: str) -> Any:
    """Annotations are text under `from __future__ import annotations`."""
    try:
        return eval(annotation, dict(scope)) if isinstance(annotation, str) else annotation
    except (NameError, AttributeError, SyntaxError) as error:
        raise wrong_type(
            f"the annotation of {subject} cannot be read: {error}.", "define its names first."
        ) from None


@dataclasses.dataclass(frozen=True)
class ArrayType:
    """`In[...]` and the like. The rank is None where none was stated."""

    role: Role
    element: ElementType
    rank: int | None

    def __call__(self, *shape: Any, **options: Any) -> Any:
        raise wrong_type("an array of a kernel is made outside one.", "use lw.zeros for a tensor.")


class _Array(Subscripted):
    _role: ClassVar[Role]

    def __class_getitem__(cls, arguments: Any) -> Any:
        element, *rank = arguments if isinstance(arguments, tuple) and arguments else (arguments,)
        if rank[1:] or not all(type(axes) is int and 0 <= axes <= MAX_RANK for axes in rank):
            raise wrong_type(
                f"lw.{cls.__name__} is given {arguments!r}.",
                f"give an element type and a rank up to {MAX_RANK}, as in [lw.float32, 2].",
            )
        kind = element_type(element, f"lw.{cls.__name__}")
        return ArrayType(cls._role, kind, rank[0] if rank else None)


class In(_Array):
    """`In[element, rank=1]`: an array parameter that the kernel only reads.

    In a kernel, every array has `shape`, `shape64`, `ndim`, `size` and `dtype`, and is indexed as
    `x[i, j]`. `at(index, boundary)` reads at any position. `tile(position, shape, fill=0)` reads a
    tile, and an array that can be written has `store(position, tile)` and
    `atomic_add(position, tile)`.
    """

    _role = Role.in_


class InOut(_Array):
    """`InOut[element, rank=1]`: an array parameter that keeps its contents."""

    _role = Role.inout


class Out(_Array):
    """`Out[element, rank=1]`: an array parameter that starts as zeros and overlaps no other."""

    _role = Role.out


class Shared(_Array):
    """`Shared[element](*shape, uninitialized=False)`: memory that a group shares."""

    _role = Role.shared


class Local(_Array):
    """`Local[element](*shape, uninitialized=False)`: memory of one lane."""

    _role = Role.local


@dataclasses.dataclass(frozen=True)
class TileType:
    """What `Tile[...]` gives."""

    dtype: DType

    def __call__(self, *shape: Any, **options: Any) -> Any:
        raise wrong_type("a tile is made outside a kernel.", "use lw.zeros for a tensor.")


class Tile(Subscripted):
    """`Tile[dtype](*shape, fill=0)`: a small array that a whole group holds as one value.

    It has `shape`, `ndim`, `size`, `dtype` and `T`, the operators, and `@`. The elementwise
    functions and reductions such as `lw.sum` take it.
    """

    def __class_getitem__(cls, dtype: Any) -> Any:
        kind = element_type(dtype, "lw.Tile")
        if not isinstance(kind, DType) or kind in PART_TYPES:
            raise wrong_type(f"lw.Tile is given {kind!r}.", "use a tile for each number in it.")
        return TileType(kind)


class NearType(ArrayType):
    """What `Near[...]` gives."""


class Near(Subscripted):
    """`Near[element]`: a stencil's parameter that takes a grid, and is read as in `u[-1, 0]`."""

    def __class_getitem__(cls, element: Any) -> Any:
        return NearType(Role.in_, element_type(element, "lw.Near"), None)


@dataclasses.dataclass(frozen=True)
class ConstType:
    kind: Any
    usual: Any = None  # What `source` takes for one that the user never sees.


class Const(Subscripted):
    """`Const[int]`: a parameter whose value is compiled in. It may be any hashable object."""

    _example = "int"

    def __class_getitem__(cls, kind: Any) -> Any:
        return ConstType(kind)
