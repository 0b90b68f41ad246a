"""Checks that each layer includes only itself and the layers before it in src/CMakeLists.txt,
and that only src/core/system.cpp includes the operating system's headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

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
            yield f"{where} is in a later layer. Fix: move the code, or pass in what it needs."


def check(root: Path) -> list[str]:
    layers = read_layers(root)
    return [
        problem
        for base, public in ((root / "src", False), (root / "include/lanewise", True))
        for path in sorted(base.rglob("*.[ch]pp"))
        for problem in check_file(path, base, public, layers)
    ]


if __name__ == "__main__":
    problems = check(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent)
    sys.exit("\n".join(problems) or 0)
