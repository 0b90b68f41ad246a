"""The `lanewise` command, which is a program that the package carries."""

import os
import sys
from pathlib import Path


def main() -> None:
    """Replaces this process by the program."""
    program = Path(__file__).with_name("lanewise")
    os.execv(program, ["lanewise", *sys.argv[1:]])


if __name__ == "__main__":
    main()
