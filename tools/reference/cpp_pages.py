"""The C++ pages, from what libclang finds in the public headers.

A `///` comment describes the declarations that follow it, up to a blank line or another comment. A
class is shown as its public members, with their comments. Left out are the namespace `detail`, the
members after `// Internal`, and the overloads that exist only to refuse a misuse.
"""

import dataclasses
import functools
import re
import subprocess
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from clang import cindex
from clang.cindex import AccessSpecifier, Cursor, CursorKind, TranslationUnit
from entries import Entry, Page, Section

INCLUDE = Path(__file__).resolve().parents[2] / "include"

# Each header is on the first page that has a prefix of its path.
PAGES = {
    "devices": (
        "Devices, memory and errors",
        "platform/ compute/buffer compute/stream compute/repeat_while runtime/memory core/",
    ),
    "shaders": ("Shaders and textures", "compute/shader compute/compute_with tensor/texture"),
    "tiles": ("Tiles", "lang/tile math/tilewise"),
    "generic-kernels": (
        "Generic kernels",
        "compute/generic runtime/generic runtime/array_argument lang/any_ lang/value",
    ),
    "math": (
        "Math in kernels",
        "lang/operators lang/functions math/ lang/elementwise lang/vec lang/mat lang/quat "
        "lang/complex lang/random linalg/in_kernels",
    ),
    "kernels": (
        "Kernels",
        "compute/ runtime/kernel ir/ lang/var lang/lanes lang/array lang/control lang/ runtime/",
    ),
    "algorithms": (
        "Algorithms and statistics",
        "tensor/products tensor/cumulative tensor/sorting tensor/indexing tensor/counting "
        "tensor/sets tensor/signals tensor/statistics tensor/random",
    ),
    "tensors": ("Tensors", "tensor/tensor tensor/creation tensor/elementwise tensor/"),
    "linalg": (
        "Linear algebra, sparse matrices and Fourier transforms",
        "linalg/ sparse/sparse sparse/ fft/",
    ),
    "gradients": ("Gradients", "gradient/gradient gradient/ derive/"),
    "grids": ("Grids, neighbours and meshes", "grid/grid grid/stencil grid/ spatial/"),
    "files": ("Files", "io/"),
}

_CLASSES = (
    CursorKind.CLASS_DECL,
    CursorKind.STRUCT_DECL,
    CursorKind.CLASS_TEMPLATE,
    CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
)
_ALIASES = (CursorKind.TYPE_ALIAS_DECL, CursorKind.TYPE_ALIAS_TEMPLATE_DECL)
_NOT_SHOWN = (
    CursorKind.CXX_ACCESS_SPEC_DECL,
    CursorKind.DESTRUCTOR,
    CursorKind.STATIC_ASSERT,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.USING_DECLARATION,
)
_REFUSAL = re.compile(
    r"\s*(: [^{]*)?\{\s*(if constexpr .*\s*)?"
    r"(static_assert\(\s*(detail::)?never<|(detail::)?refuse_)"
)
# The parameters by which a call learns its own place in the source, and in the recording.
_UNSEEN = re.compile(r"(, )?(Location \w+ = Location::here\(\)|Moment \w+ = \{\})")
_WIDTH = 96


@functools.cache
def _source(file: str) -> bytes:
    return Path(file).read_bytes()


@functools.cache
def _lines(file: str) -> list[str]:
    return [line.strip() for line in _source(file).decode().splitlines()]


def _header(cursor: Cursor) -> str:
    """Its path below include/lanewise, or nothing for another library's."""
    file = cursor.location.file
    return file.name.partition(f"{INCLUDE}/lanewise/")[2] if file else ""


def _text(cursor: Cursor, start: int, end: int | None = None) -> str:
    return _source(cursor.location.file.name)[start:end].decode(errors="ignore")


def _is_from_macro(cursor: Cursor) -> bool:
    return _text(cursor, cursor.location.offset, cursor.location.offset + 9) == "LANEWISE_"


def _printed(cursor: Cursor) -> str:
    """As clang prints it, for what has no text of its own. The bindings lack these calls."""
    library = cindex.conf.lib
    policy_of, printed = library.clang_getCursorPrintingPolicy, library.clang_getCursorPrettyPrinted
    policy_of.argtypes, policy_of.restype = [Cursor], cindex.c_object_p
    printed.argtypes, printed.restype = [Cursor, cindex.c_object_p], cindex._CXString
    text = cindex._CXString.from_result(printed(cursor, policy_of(cursor)))
    text = re.sub(r" (&&?|\*)(\.\.\.)?(?=\w)", r"\1\2 ", text.partition(" {\n")[0])
    return re.sub(r" \.\.\.(?=\w)", "... ", " ".join(text.split()))


def _without_brackets(text: str) -> str:
    """With dots in place of what is between angle brackets and parentheses."""
    while (dotted := re.sub(r"<[^<>()]*>|\([^()]*\)", lambda m: "." * len(m[0]), text)) != text:
        text = dotted
    return text


def _tidied(text: str) -> str:
    text = re.sub(r"\binline |\[\[\w+\]\] |/\*|\*/", "", text)
    text = re.sub(r"\b(lanewise::)?detail::(gradient::|grid::|spatial::|sparse::)?", "", text)
    return text.replace("type-parameter-0-0", "T")


def _filled(text: str) -> list[str]:
    """Lines that break only after commas."""
    lines = [""]
    for part in re.split(r"(?<=,) ", _UNSEEN.sub("", " ".join(text.split()).replace("( ", "("))):
        if lines[-1] and len(lines[-1]) + len(part) >= _WIDTH:
            lines.append("   ")
        lines[-1] += f" {part}" if lines[-1] else part
    return lines


def _laid_out(text: str) -> str:
    """A template's head and its constraint get lines of their own."""
    text, lines = _tidied(re.sub(r" *//.*", "", text)), []
    if text.startswith("template <"):
        end = re.match(r"template \.+", _without_brackets(text.replace(" < ", " . ")))
        assert end, text
        lines += _filled(text[: end.end()])
        text = text[end.end() :]
    if constraint := re.match(r"\s*(requires\b(.*(&&|\|\|)\n)*.*)\n", text):
        lines += [f"  {line}" for line in _filled(constraint[1])]
        text = text[constraint.end() :]
    return "\n".join(lines + _filled(text))


def _body_start(cursor: Cursor) -> int:
    """libclang skips most bodies, and leaves those out of the extent."""
    inner = [*cursor.get_children()]
    if cursor.kind == CursorKind.FRIEND_DECL:
        inner = [*inner[-1].get_children()]
    bodies = [each for each in inner if each.kind == CursorKind.COMPOUND_STMT]
    return int(bodies[0].extent.start.offset if bodies else cursor.extent.end.offset)


def _declaration(cursor: Cursor) -> str:
    if _is_from_macro(cursor):
        return _laid_out(_printed(cursor)) + ";"
    text = _text(cursor, cursor.extent.start.offset, _body_start(cursor))
    if cursor.kind == CursorKind.ENUM_DECL:
        indented = " " * (cursor.extent.start.column - 1) + text
        return textwrap.dedent(indented).replace("///<", "//") + ";"
    if cursor.kind in (CursorKind.CONSTRUCTOR, CursorKind.FUNCTION_TEMPLATE):
        text = re.split(r"(?<=\))\s+: ", text)[0]
    # The extent of a defaulted constructor may stop one letter short.
    return _laid_out(re.sub(r"= defaul$", "= default", text)) + ";"


def _is_shown(cursor: Cursor) -> bool:
    if not cursor.kind.is_declaration() or cursor.kind in _NOT_SHOWN:
        return False
    if cursor.kind == CursorKind.FRIEND_DECL:
        return _name(cursor).startswith("operator")
    if cursor.kind in _CLASSES:
        return bool(cursor.is_definition()) and not _only_refuses(cursor)
    if cursor.is_default_method() and not cursor.is_default_constructor():
        return False
    if "<deduction" in cursor.spelling or any(
        "Handle" in x.type.spelling for x in cursor.get_arguments()
    ):
        return False
    body = _body_start(cursor)
    return not _REFUSAL.match(_text(cursor, body, body + 400))


def _only_refuses(cls: Cursor) -> bool:
    start = cls.location.offset + len(cls.spelling)
    return bool(_REFUSAL.match(_text(cls, start, start + 400)))


def _scope(cursor: Cursor) -> str:
    """Such as "linalg::". It may be defined elsewhere than it belongs."""
    parent = cursor.semantic_parent
    return "" if parent.spelling == "lanewise" else f"{_scope(parent)}{parent.spelling}::"


def _name(cursor: Cursor) -> str:
    named = [*cursor.get_children()][-1] if cursor.kind == CursorKind.FRIEND_DECL else cursor
    name: str = named.spelling
    return name if name.startswith("operator") else name.partition("<")[0]


def _above(cursor: Cursor) -> list[str] | None:
    """The comment lines just above it, or None if it continues a run of declarations."""
    lines, k = _lines(cursor.location.file.name), cursor.extent.start.line - 2
    comments: list[str] = []
    while lines[k].startswith("//"):
        comments.insert(0, lines[k])
        k -= 1
    follows_macro = lines[k].startswith("#") or lines[k - 1].endswith("\\")
    starts_run = lines[k] in ("", "public:") or lines[k].endswith("{") or follows_macro
    return comments if comments or starts_run else None


def _described(comments: Iterable[str]) -> str:
    return "\n".join(line[4:] for line in comments if line.startswith("///"))


@dataclasses.dataclass
class Run:
    """Declarations that share a comment."""

    description: str
    cursors: list[Cursor]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(map(_name, self.cursors)))


def _runs(cursors: Iterable[Cursor]) -> list[Run]:
    runs: list[Run] = []
    line = None
    for cursor in cursors:
        # One macro may declare many.
        comments = None if cursor.extent.start.line == line else _above(cursor)
        line = cursor.extent.start.line
        if comments and comments[0].startswith("// Internal"):
            break
        if comments is not None or not runs:
            runs.append(Run(_described(comments or []), []))
        if _is_shown(cursor):
            start, shown = cursor.extent.start.offset, runs[-1].cursors
            if shown and shown[-1].extent.start.offset == start and not _is_from_macro(cursor):
                shown.pop()  # The text of `y` in `T x, y` has both.
            shown.append(cursor)
    joined: list[Run] = []
    for run in (each for each in runs if each.cursors):
        if joined and not run.description and _continues(joined[-1].names, run.names):
            joined[-1].cursors += run.cursors
        else:
            joined.append(run)
    return joined


def _continues(before: list[str], names: list[str]) -> bool:
    """Whether these are more overloads of the same."""
    return {*names} <= {*before}


def _trailing(cursor: Cursor) -> str:
    line = _lines(cursor.location.file.name)[cursor.extent.end.line - 1]
    return f"  //{line.partition('///<')[2]}" if "///<" in line else ""


class Headers:
    def __init__(self) -> None:
        self.public: dict[str, list[tuple[str, Cursor]]] = {}  # By header, with their namespaces.
        self.hidden: dict[str, list[Cursor]] = {}  # The classes and aliases in `detail`, by name.
        self.shown_in: dict[str, str] = {}  # Of those, the ones whose members a page has had.
        self.described: set[str] = set()
        self.wanted: set[str] = set()
        self.macros: dict[str, list[Cursor]] = {}
        unit = _parsed()
        for cursor in unit.cursor.get_children():
            if cursor.kind == CursorKind.NAMESPACE and cursor.spelling == "lanewise":
                self._collect(cursor)
            elif cursor.kind == CursorKind.MACRO_DEFINITION and _is_public_macro(cursor):
                self.macros.setdefault(_header(cursor), []).append(cursor)

    def _collect(self, namespace: Cursor) -> None:
        for cursor in namespace.get_children():
            if cursor.kind == CursorKind.NAMESPACE:
                self._collect(cursor)
            elif not cursor.kind.is_declaration():
                continue
            elif "detail::" in (scope := _scope(cursor)):
                if cursor.kind in _CLASSES + _ALIASES:
                    self.hidden.setdefault(cursor.spelling, []).append(cursor)
            elif cursor.kind in _CLASSES or cursor.semantic_parent.kind == CursorKind.NAMESPACE:
                self.public.setdefault(_header(cursor), []).append((scope, cursor))

    def _hidden_bases(self, cursor: Cursor) -> Iterator[Cursor]:
        """The classes in `detail` that it derives from, or is another name of."""
        if cursor.kind in _ALIASES:
            written = [_declaration(cursor).partition("using ")[2].partition(" = ")[2]]
        else:
            bases = [x for x in cursor.get_children() if x.kind == CursorKind.CXX_BASE_SPECIFIER]
            written = [base.type.spelling for base in bases]
        names = [_without_brackets(each).rstrip(".;").rpartition("::")[2] for each in written]
        for found in (each for name in names for each in self.hidden.get(name, [])):
            if found.kind in _CLASSES and found.is_definition():
                yield found
            yield from self._hidden_bases(found)

    def _require(self, scope: str, run: Run) -> None:
        """Operators, constructors and fields are explained by their class."""
        for cursor in run.cursors:
            name = _name(cursor)
            if run.description or _trailing(cursor):
                self.described.add(scope + name)
            is_special = name.startswith("operator") or scope.endswith(f"{name}::")
            if not is_special and cursor.kind != CursorKind.FIELD_DECL:
                self.wanted.add(scope + name)

    def _members(self, cls: Cursor, scope: str, constructs: bool = True) -> Iterator[str]:
        public = (
            each
            for each in cls.get_children()
            if each.kind.is_declaration() and each.extent.start.offset > cls.location.offset
            if each.access_specifier == AccessSpecifier.PUBLIC
            if constructs or _name(each) not in (cls.spelling, "operator=")
        )
        for run in _runs(public):
            self._require(f"{scope}{cls.spelling}::", run)
            comment = "".join(f"// {line}\n" for line in run.description.splitlines())
            yield comment + self._code(run, f"{scope}{cls.spelling}::")

    def _class(self, cursor: Cursor, scope: str) -> str:
        name, is_alias = cursor.spelling, cursor.kind in _ALIASES
        blocks = [] if is_alias else [*self._members(cursor, scope)]
        for k, base in enumerate(self._hidden_bases(cursor)):
            members = [*self._members(base, "detail::", is_alias and k == 0)]
            first = self.shown_in.setdefault(base.spelling, name)
            if members and first != name:
                blocks.append(f"// It also has the members that are listed for {first}.")
                break
            blocks += [re.sub(rf"\b{base.spelling}\b", name, each) for each in members]
        body = textwrap.indent("\n\n".join(blocks), "  ")
        if is_alias:
            return _declaration(cursor) + (f"\n// Its members:\n{body}" if body else "")
        head = _text(cursor, cursor.extent.start.offset, cursor.extent.end.offset)
        head = re.split(r"\s+: (public )?detail::| \{(?=\n|\};?$)", head)[0]
        return _laid_out(head) + (f" {{\n{body}\n}};" if body else " {};")

    def _code(self, run: Run, scope: str) -> str:
        """Declarations that a macro makes alike are shown once, with the others' names."""
        alike: dict[Any, tuple[str, list[str]]] = {}
        for cursor in run.cursors:
            name = _name(cursor)
            if cursor.kind in _CLASSES + _ALIASES:
                text = self._class(cursor, scope)
            else:
                text = _declaration(cursor) + _trailing(cursor)
            key = (
                " ".join(text.replace(f"{name}(", "(").split()) if _is_from_macro(cursor) else text
            )
            alike.setdefault(key, (text, []))[1].append(name)
        lines = []
        for text, names in alike.values():
            _, *others = dict.fromkeys(names)
            note = f"And likewise {', '.join(others)}." if others else ""
            lines += [
                text,
                *textwrap.wrap(note, _WIDTH, initial_indent="// ", subsequent_indent="// "),
            ]
        return "\n".join(lines)

    def section(self, header: str) -> Section:
        entries = []
        found = self.public.get(header, [])
        for scope in dict.fromkeys(prefix for prefix, _ in found):
            for run in _runs(cursor for prefix, cursor in found if prefix == scope):
                self._require(scope, run)
                names = [scope + name for name in run.names]
                entries.append(Entry(names, self._code(run, scope), run.description))
        for macro in self.macros.get(header, []):
            run = Run(_described(_above(macro) or []), [macro])
            self._require("", run)
            head = _text(macro, macro.location.offset).partition(")")[0] + ")"
            entries.append(Entry([macro.spelling], f"#define {head}", run.description))
        top = _source(f"{INCLUDE}/lanewise/{header}").decode().partition("#pragma once")[0]
        introduction = "\n".join(line[3:] for line in top.splitlines())
        return Section(f"`{header}`", "" if "Internal" in top else introduction, entries)


def _is_public_macro(cursor: Cursor) -> bool:
    name = cursor.spelling
    if not _header(cursor) or name.startswith(("LANEWISE_DETAIL_", "LANEWISE_EXPORT")):
        return False
    return not any(f"#undef {name}" in _lines(str(each)) for each in INCLUDE.rglob("*.hpp"))


def _parsed() -> TranslationUnit:
    # The library's wheel lacks a compiler's own headers, such as stddef.h.
    own = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    # MPI's header is the only one that lanewise.hpp leaves out, and it needs one name.
    files = [
        ("all.cpp", "#include <lanewise/lanewise.hpp>\n#include <lanewise/grid/mpi.hpp>\n"),
        ("/absent/mpi.h", "using MPI_Comm = struct Communicator*;\n"),
    ]
    unit = TranslationUnit.from_source(
        "all.cpp",
        ["-std=c++20", f"-I{INCLUDE}", "-I/absent", "-isystem", own],
        files,
        TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
        | TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    # A standard library that is newer than libclang may have errors which do not matter here.
    errors = [
        str(each)
        for each in unit.diagnostics
        if each.severity == each.Fatal or (each.severity == each.Error and _header(each))
    ]
    if errors:
        raise SystemExit("libclang cannot read the headers:\n" + "\n".join(errors))
    return unit


def pages() -> tuple[list[Page], list[str]]:
    """The pages, and the names that have no description."""
    headers = Headers()
    left = sorted({*headers.public, *headers.macros})
    made = []
    for name, (title, prefixes) in PAGES.items():
        chosen = []
        for prefix in prefixes.split():
            chosen += [header for header in left if header.startswith(prefix)]
            left = [header for header in left if header not in chosen]
        sections = [each for each in map(headers.section, chosen) if each.entries]
        made.append(Page(f"cpp-{name}.md", f"C++: {title}", sections))
    if left:
        raise SystemExit(f"{left} belong to no page.\nFix: add them to PAGES in {__file__}.")
    return made, sorted(headers.wanted - headers.described)
