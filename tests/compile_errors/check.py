"""Usage: check.py COMPILER [CASE...]. Each case of cases.cpp must fail to compile, with a short
report whose only error is the library's own, and has a fix."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).with_name("cases.cpp")
MOST_LINES = 19


def precompiled(compiler, folder):
    """Gives a command that need not parse the library again for each case."""
    include = SOURCE.parents[2] / "include"
    flags, header = ["-std=c++20", f"-I{include}"], folder / "lanewise" / "lanewise.hpp.gch"
    header.parent.mkdir()
    subprocess.run(
        [
            compiler,
            *flags,
            "-w",
            "-xc++-header",
            include / "lanewise" / "lanewise.hpp",
            "-o",
            header,
        ],
        check=True,
    )
    is_clang = "clang" in subprocess.check_output([compiler, "--version"], text=True)
    return [compiler, *(["-include-pch", header] if is_clang else [f"-I{folder}"]), *flags]


def compile_case(compiler, number):
    command = [*compiler, "-fsyntax-only", f"-DCASE={number}", SOURCE]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def fault_of(result, words):
    """What is wrong with a compiler's report, if anything."""
    lines = result.stderr.splitlines()
    errors = [line for line in lines if re.search(r":\d+: (fatal )?error: ", line)]
    if result.returncode == 0:
        return "it compiles"
    if len(errors) != 1:
        return f"it has {len(errors)} errors"
    if words and not re.search(r"static.assert.*lanewise: .*Fix: ", errors[0]):
        return "its error is not a static_assert with a fix"
    if words not in errors[0]:
        return f'its error lacks "{words}"'
    return f"it has {len(lines)} lines" if len(lines) > MOST_LINES else None


def main(compiler, *chosen):
    control = compile_case(compiler, 0)
    assert control.returncode == 0, control.stderr
    cases = dict(re.findall(r"CASE == (\d+)(?: +// (.*))?", SOURCE.read_text()))
    assert cases
    failures = 0
    for number in chosen or cases:
        result = compile_case(compiler, number)
        if fault := fault_of(result, cases[number]):
            print(f"case {number}: {fault}\n{result.stderr}", flush=True)
            failures += 1
    print(f"{failures} of {len(chosen or cases)} cases fail")
    return 1 if failures else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(precompiled(sys.argv[1], Path(scratch)), *sys.argv[2:]))
