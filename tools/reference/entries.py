"""What a page of the reference is made of, and its Markdown."""

import dataclasses
import re
from collections.abc import Iterable, Iterator


@dataclasses.dataclass
class Entry:
    """One or more declarations that share a description."""

    names: list[str]
    code: str
    description: str
    members: list["Entry"] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Section:
    title: str
    introduction: str
    entries: list[Entry]


@dataclasses.dataclass
class Page:
    file: str
    title: str
    sections: list[Section]


def _prose(text: str) -> str:
    """Outside code, Markdown would take these characters for its own."""
    parts = re.split(r"(`[^`]*`|^    .*$)", text, flags=re.MULTILINE)
    parts[::2] = [re.sub(r"([*<])", r"\\\1", part) for part in parts[::2]]
    return "".join(parts)


def _blocks(entries: Iterable[Entry], level: int, language: str) -> Iterator[str]:
    for entry in entries:
        shown = ", ".join(f"`{name}`" for name in entry.names[:6])
        yield f"{'#' * level} {shown}{' and others' if entry.names[6:] else ''}"
        code, text = entry.code and f"```{language}\n{entry.code}\n```", _prose(entry.description)
        # Each language's own order.
        yield from (text, code) if language == "c++" else (code, text)
        yield from _blocks(entry.members, level + 1, language)


def markdown(page: Page, language: str, source: str) -> str:
    blocks = [
        f"<!-- tools/reference/write.py makes this page from {source}. Edit those. -->",
        f"# {page.title}",
        "This page is a part of the [reference](README.md).",
    ]
    for section in page.sections:
        blocks += [f"## {section.title}", _prose(section.introduction)]
        blocks += _blocks(section.entries, 3, language)
    return "\n\n".join(filter(None, blocks)) + "\n"
