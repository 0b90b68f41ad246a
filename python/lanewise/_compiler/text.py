"""Finds the text that a function was compiled from, which its file may no longer hold."""

from __future__ import annotations

import ast
import functools
import importlib.machinery
import inspect
import itertools
import linecache
import os
import sys
import textwrap
import threading
import time
import warnings
from collections.abc import Hashable, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

from lanewise._errors import refusal

FunctionNode = ast.FunctionDef | ast.Lambda

_source_numbers = itertools.count(1)
# CPython 3.11 raises SystemError when two threads build syntax trees at once.
_parsing = threading.RLock()
_started = time.time()
_matching_text: dict[str, str] = {}  # For each file, the last that agreed with a function.


@functools.lru_cache(maxsize=16)
def _functions_in(text: str) -> list[FunctionNode]:
    try:
        with _parsing:
            module = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    return [node for node in ast.walk(module) if isinstance(node, FunctionNode)]


def _meaning(constant: Any) -> Hashable:
    """All but the positions in the text."""
    if isinstance(constant, tuple | frozenset):
        return type(constant)(map(_meaning, constant))
    if not isinstance(constant, CodeType):
        return hex(constant) if type(constant) is int else repr(constant)
    names = (constant.co_names, constant.co_varnames, constant.co_freevars)
    return (constant.co_name, constant.co_code, names, _meaning(constant.co_consts))


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested_code(constant)


@functools.lru_cache(maxsize=16)
def _compiled_functions_in(text: str) -> set[Hashable]:
    try:
        with _parsing, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The import has given them already.
            module = compile(text, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return set()
    return {(code.co_firstlineno, _meaning(code)) for code in _nested_code(module)}


def _current_text(function: FunctionType) -> str:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    try:
        text = "".join(inspect.findsource(code)[0])
    except (OSError, IndexError):
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text and code.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
        text = sys.orig_argv[-len(sys.argv)]
    return text


def _may_have_been_edited(function: FunctionType) -> bool:
    """Whether an edit is the reason if a file compiles to other code than its function has.

    Notebooks compile their cells piece by piece, and importers such as pytest's rewrite code.
    """
    file, loader = function.__code__.co_filename, function.__globals__.get("__loader__")
    entry = linecache.cache.get(file, ())
    if len(entry) != 4 or entry[1] is None:
        return False
    return (
        type(loader) is importlib.machinery.SourceFileLoader
        or os.stat(entry[3]).st_ctime > _started
    )


def _text_of(function: FunctionType) -> str:
    code = function.__code__
    file, compiled = code.co_filename, (code.co_firstlineno, _meaning(code))
    if file in _matching_text and compiled in _compiled_functions_in(_matching_text[file]):
        return _matching_text[file]
    text = _current_text(function)
    if not _may_have_been_edited(function):
        return text
    if compiled not in _compiled_functions_in(text):
        raise refusal(
            f"{file} has changed since {function.__name__} was imported from it.",
            "reload its module with importlib.reload, or start the program again.",
        )
    _matching_text[file] = text
    return text


def _is_source_of(node: FunctionNode, code: CodeType) -> bool:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    names = [argument.arg for argument in node.args.posonlyargs + node.args.args]
    return (
        first == code.co_firstlineno
        and getattr(node, "name", "<lambda>") == code.co_name
        and names == list(code.co_varnames[: code.co_argcount])
    )


def find_node(function: FunctionType) -> FunctionNode:
    code = function.__code__
    found = [node for node in _functions_in(_text_of(function)) if _is_source_of(node, code)]
    if len(found) > 1:
        raise refusal(
            f"line {code.co_firstlineno} of {code.co_filename} has lambdas that look alike.",
            "put each on a line of its own.",
        )
    if not found:
        raise refusal(
            f"the source of {function.__name__} cannot be found in {code.co_filename}.",
            "use def in a file or a notebook, or give lw.kernel its source as a string.",
        )
    return found[0]


def run_source(text: str, scope: Mapping[str, Any]) -> Any:
    """Runs text as a module, and gives the last function that it defines."""
    text = textwrap.dedent(text.removeprefix("\N{BYTE ORDER MARK}"))
    file = f"<kernel source {next(_source_numbers)}>"
    try:
        with _parsing:
            module = ast.parse(text, file)
            code = compile(text, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise refusal(f"{file}:{error.lineno}: {error.msg}.", "correct the syntax.") from None
    except (RecursionError, MemoryError):
        raise refusal(f"{file} nests too deeply for Python.", "split the expression.") from None
    names = [node.name for node in module.body if isinstance(node, ast.FunctionDef)]
    if not names:
        raise refusal("a kernel's source defines no function.", "end it with the kernel's def.")
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    namespace = {**scope, "__name__": file}
    exec(code, namespace)
    return namespace[names[-1]]
