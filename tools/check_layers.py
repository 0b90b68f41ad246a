"""Checks that each layer includes only itself and the layers before it in src/CMakeLists.txt,
and that only src/core/system.cpp includes the operating system's headers.

Where that file orders a layer's folders, the same holds for them, and the layer's files may form no
cycle. A header and the source of its name count as one file.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

MOVE_IT = "Fix: move the code, or pass in what it needs."
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<(lanewise/[^>]+)>)')
SYSTEM = re.compile(
    r"\s*#\s*include\s*<(sys/.*|linux/.*|csignal|csetjmp|(unistd|dlfcn|pthread|sched|fcntl|link"
    r"|spawn|malloc|glob|dirent|poll|signal|windows)\.h)>"
)


def read_layers(root: Path) -> list[str]:
    found = re.search(r"foreach\(layer\s([^)]+)\)", (root / "src/CMakeLists.txt").read_text())
    if found is None:
        sys.exit("src/CMakeLists.txt has no foreach(layer ...). Fix: list the layers there.")
    return found[1].split()


def read_folders(root: Path) -> dict[str, list[str]]:
    found = re.findall(r"set\((\w+)_folders\s([^)]+)\)", (root / "src/CMakeLists.txt").read_text())
    return {layer: folders.split() for layer, folders in found}


def layer_of(parts: tuple[str, ...], layers: list[str]) -> int | None:
    """The layer of a path below src/ or include/lanewise/. Top-level headers come after all."""
    if len(parts) == 1:
        return len(layers)
    return layers.index(parts[0]) if parts[0] in layers else None


def check_file(path: Path, base: Path, public: bool, layers: list[str]) -> Iterator[str]:
    own = layer_of(path.relative_to(base).parts, layers)
    if own is None:
        yield f"{path}: its folder is not a layer. Fix: list it in src/CMakeLists.txt."
        return
    if public and re.search(r"(?<!_BEGIN\n)^namespace lanewise\b", path.read_text(), re.M):
        yield f"{path}: its names would be hidden. Fix: put LANEWISE_EXPORT_BEGIN before them."
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        if SYSTEM.match(line) and path != base / "core" / "system.cpp":
            yield f"{path}:{number} is the system's header. Fix: add the call to core/system.hpp."
        found = INCLUDE.match(line)
        if found is None:
            continue
        name = found[1] or found[2]
        parts = Path(name).parts
        is_public = parts[0] == "lanewise"
        other = layer_of(parts[1:] if is_public else parts, layers)
        where = f'{path}:{number}: "{name}"'
        if other is None or ".." in parts or len(parts) == 1:
            yield f"{where} names no layer. Fix: give its path below src/ or include/."
        elif public and not is_public:
            yield f"{where} is not installed. Fix: include only public headers here."
        elif other > own:
            yield f"{where} is in a later layer. {MOVE_IT}"


def check_folders(layer: Path, folders: list[str]) -> Iterator[str]:
    uses: dict[Path, set[Path]] = {}
    for path in sorted(layer.rglob("*.[ch]pp")):
        own = path.relative_to(layer).with_suffix("")
        if len(own.parts) == 1 or own.parts[0] not in folders:
            yield f"{path} is in none of its layer's folders. Fix: see src/CMakeLists.txt."
            continue
        later = folders[folders.index(own.parts[0]) + 1 :]
        for name in re.findall(rf'#\s*include\s*"{layer.name}/([^"]+)"', path.read_text()):
            other = Path(name).with_suffix("")
            if other.parts[0] in later:
                yield f'{path}: "{name}" is in a later folder. {MOVE_IT}'
            elif other != own:
                uses.setdefault(own, set()).add(other)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        cycle = " includes ".join(str(file) for file in reversed(error.args[1]))
        yield f"{layer} has a cycle: {cycle}. {MOVE_IT}"


def check(root: Path) -> list[str]:
    layers = read_layers(root)
    return [
        problem
        for base, public in ((root / "src", False), (root / "include/lanewise", True))
        for path in sorted(base.rglob("*.[ch]pp"))
        for problem in check_file(path, base, public, layers)
    ] + [
        problem
        for layer, folders in read_folders(root).items()
        for problem in check_folders(root / "src" / layer, folders)
    ]


if __name__ == "__main__":
    problems = check(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent)
    sys.exit("\n".join(problems) or 0)
