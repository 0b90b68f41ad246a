"""Runs the named benchmark suites, or all of them. Each is a folder here with its own run.py."""

import subprocess
import sys
from pathlib import Path


def main() -> int:
    suites = {
        script.parent.name: script for script in sorted(Path(__file__).parent.glob("*/run.py"))
    }
    chosen = sys.argv[1:] or list(suites)
    if unknown := [name for name in chosen if name not in suites]:
        print(
            f"There is no suite {unknown[0]}.\nFix: choose from {', '.join(suites)}.",
            file=sys.stderr,
        )
        return 2
    status = 0
    for name in chosen:
        print(f"\n== {name}", flush=True)
        status |= subprocess.run([sys.executable, suites[name]], check=False).returncode
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(main())
