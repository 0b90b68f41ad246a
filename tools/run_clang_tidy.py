"""Runs clang-tidy on every source that the build compiles.

Most of clang-tidy's time goes into the standard headers. So sources with the same flags are
checked together as one translation unit, and are parted only where their private names collide.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GROUP_SIZE = 24
COMPILE_ERROR = re.compile(r"^(.+?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", re.MULTILINE)

Flags = tuple[str, ...]


def parsing_flags(command: str) -> Flags:
    """The flags of a compile command that change what the source means."""
    words = shlex.split(command)
    flags: list[str] = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word == "-isystem":
            flags += [word, following]
        elif word.startswith(("-I", "-D", "-std=", "-fopenmp")):
            flags.append(word)
    return tuple(flags)


def sources_in(file: Path) -> list[Path]:
    """The sources that one of CMake's unity files includes, or else the file itself."""
    if file.parent.name != "Unity":
        return [file]
    return [Path(name).resolve() for name in re.findall(r'#include "(.+)"', file.read_text())]


def read_groups(build: Path, within: list[Path]) -> list[tuple[Flags, list[str]]]:
    sources: dict[tuple[Path, Flags], set[str]] = defaultdict(set)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        for path in sources_in(Path(entry["file"]).resolve()):
            wanted = any(path.is_relative_to(folder.resolve()) for folder in within)
            if path.suffix == ".cpp" and wanted and not path.is_relative_to(build.resolve()):
                folder = Path(*path.parent.relative_to(ROOT).parts[:2])
                sources[folder, parsing_flags(entry["command"])].add(str(path))
    groups = [
        (flags, sorted(files)[start : start + GROUP_SIZE])
        for (_, flags), files in sources.items()
        for start in range(0, len(files), GROUP_SIZE)
    ]
    return sorted(groups, key=lambda group: -len(group[1]))


def run_together(flags: Flags, files: list[str]) -> tuple[bool, str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        for number, file in enumerate(files):
            unit.write(f'#define main main_{number}\n#include "{file}"\n#undef main\n')
        unit.flush()
        config = f"--config-file={ROOT / '.clang-tidy'}"
        command = ["clang-tidy-19", "--quiet", config, unit.name, "--", *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.returncode == 0, result.stdout or result.stderr


def check(flags: Flags, files: list[str]) -> str:
    """What clang-tidy has to say about the files, or nothing."""
    passed, output = run_together(flags, files)
    if passed:
        return ""
    broken = set(COMPILE_ERROR.findall(output))
    if not broken or len(files) == 1:
        return output
    apart = [file for file in files if file in broken]
    if len(apart) in (0, len(files)):
        apart = files[len(files) // 2 :]
    return check(flags, [file for file in files if file not in apart]) + check(flags, apart)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("within", type=Path, nargs="*", help="check only these files or folders")
    arguments = parser.parse_args()
    groups = read_groups(arguments.build, arguments.within or [ROOT])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = "".join(pool.map(lambda group: check(*group), groups))
    print(findings, end="")
    print(f"clang-tidy: checked {sum(len(files) for _, files in groups)} sources")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
