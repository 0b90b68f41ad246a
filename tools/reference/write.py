"""Writes docs/reference from the docstrings and the headers. `lanewise` must be importable.

It fails, after writing, if a public name has no description.
"""

import argparse
import re
import sys
from pathlib import Path

import cpp_pages
import python_pages
from entries import Page, markdown

FOLDER = Path(__file__).resolve().parents[2] / "docs" / "reference"
COMMAND = "PYTHONPATH=build/release/python .deps/venv/bin/python tools/reference/write.py"

INDEX = f"""\
# Reference

These pages list every public name, with its signature and what it does. They are generated from the
docstrings and the headers, so `help(lw.sum)` says the same. The [other pages](../../README.md)
explain the subjects, with examples.

## Python

The names follow `import lanewise as lw`. A parameter without a type takes several kinds, or a value
of a kernel.

{{python}}

## C++

The names are in the namespace `lanewise`, and come with `<lanewise/lanewise.hpp>`. A type or a
concept that a signature names, and that has no entry, is internal. You never write it: `Extent`
takes any integer, `Number` any host number, `TensorOperand` a tensor or a number, and `Index` an
integer of the host or of a kernel.

{{cpp}}

## Changing these pages

Edit the docstring or the `///` comment, build, and run the command below. `./dev test` fails while
a page is stale, or while a public name has no description.

```sh
{COMMAND}
```
"""


def _table(pages: list[Page]) -> str:
    rows = ["| Page | Sections |", "| --- | --- |"]
    for page in pages:
        sections = "; ".join(section.title for section in page.sections)
        rows.append(f"| [{re.sub('^.*?: ', '', page.title)}]({page.file}) | {sections} |")
    return "\n".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER, help="where to write")
    folder = parser.parse_args().folder
    (python, in_python), (cpp, in_cpp) = python_pages.pages(), cpp_pages.pages()
    texts = {"README.md": INDEX.format(python=_table(python), cpp=_table(cpp))}
    texts |= {page.file: markdown(page, "py", "the docstrings") for page in python}
    texts |= {page.file: markdown(page, "c++", "the headers' comments") for page in cpp}

    folder.mkdir(exist_ok=True)
    for old in (*folder.glob("python-*.md"), *folder.glob("cpp-*.md")):
        old.unlink()
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    sys.exit("\n".join(f"{name} has no description." for name in in_python + in_cpp) or None)


if __name__ == "__main__":
    main()
