"""Usage, as root: check_wheel.py WHEEL TREE.

TREE is a system with nothing but Python. The README's programs run inside it, from the wheel. The
wheel also runs on this system, beside the LLVM of Numba and that of Mesa.
"""

import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

README = Path(__file__).parents[2] / "README.md"

USERS_OF_LLVM = [
    "import numba; assert numba.njit(lambda n: 6 * n)(7) == 42",
    "import lanewise as lw; assert int(lw.sum(lw.arange(9, device='cpu') ** 2)) == 204",
    "import lanewise as lw; assert int(lw.sum(lw.ones(5, device='webgpu'))) == 5",
]


def check_contents(wheel, site):
    assert wheel.stat().st_size < 60e6
    assert "-cp311-abi3-manylinux" in wheel.name
    for library in (site / "lanewise").glob("*.so*"):
        symbols = subprocess.check_output(["nm", "-DC", library], text=True)
        assert "llvm::" not in symbols, library


def check_readme(tree):
    source = "".join(re.findall(r"```python\n(.*?)```", README.read_text(), re.S))
    settings = ["PYTHONPATH=/site", "LANEWISE_DEVICE=cpu", "LANEWISE_CACHE_MB=0"]
    command = ["chroot", tree, "env", "-i", *settings, "python3", "/site/readme.py"]
    (tree / "site" / "readme.py").write_text(f"import lanewise as lw\n{source}")
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", source, re.M)
    assert promised
    assert subprocess.check_output(command, text=True).splitlines() == promised


def check_beside_others(site):
    settings = os.environ | {"PYTHONPATH": str(site), "LANEWISE_CACHE_MB": "0"}
    for order in itertools.permutations(USERS_OF_LLVM):
        subprocess.run([sys.executable, "-B", "-c", "\n".join(order)], env=settings, check=True)


def main():
    wheel, tree = Path(sys.argv[1]), Path(sys.argv[2])
    site = tree / "site"
    shutil.rmtree(site, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--target", site, wheel], check=True)
    check_contents(wheel, site)
    check_readme(tree)
    check_beside_others(site)
    print(f"{wheel} works, and has {wheel.stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
