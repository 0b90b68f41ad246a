"""Usage: check.py COMPILER. Each case of cases.cpp must fail to compile, with its own message."""

import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("cases.cpp")


def compile_case(number):
    include = SOURCE.parents[2] / "include"
    command = [
        sys.argv[1],
        "-std=c++20",
        "-fsyntax-only",
        f"-I{include}",
        f"-DCASE={number}",
        SOURCE,
    ]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def main():
    control = compile_case(0)
    assert control.returncode == 0, control.stderr
    cases = re.findall(r"CASE == (\d+) +// (.*)", SOURCE.read_text())
    assert cases
    for number, words in cases:
        result = compile_case(number)
        errors = [
            line for line in result.stderr.splitlines() if "error" in line and "Fix: " in line
        ]
        assert result.returncode != 0, f"case {number} compiles"
        assert any(words in line for line in errors), f"case {number}:\n{result.stderr}"
    print(f"{len(cases)} cases are refused")


if __name__ == "__main__":
    main()
