"""Usage: extract.py OUTPUT PAGE... Writes a C++ test that runs the examples of each page.

A page's examples run in order, and each sees the variables of those before it. Whole programs, and
examples that need MPI, are left to their own tests. One that declares a struct goes
before the test.
"""

import re
import sys
from pathlib import Path

START = """#undef NDEBUG
#include <cassert>
#include <cmath>
#include <complex>
#include <filesystem>
#include "support/devices.hpp"
"""
STRUCT = re.compile("LANEWISE_(STRUCT|ARRAYS)")
BACKENDS = {"Shader::wgsl(": "webgpu", "Shader::cuda(": "cuda"}
# It opens the device that the page's examples speak to, in a folder for their files.
OPEN = """TEST(Docs, {name}) {{
  std::optional<lw::Device> opened;
  try {{
    opened = {device};
  }} catch (const lw::DeviceError& error) {{
    GTEST_SKIP() << error.what();
  }}
  lw::Device device = *opened;
  auto on_device = device.use();
  std::filesystem::current_path(testing::TempDir());
"""


def test_of(page):
    text = page.read_text()
    found = [
        f'#line {text[: block.start(1)].count(chr(10)) + 1} "{page}"\n{block[1]}'
        for block in re.finditer(r"```cpp\n(.*?)```", text, re.DOTALL)
        if "int main" not in block[1] and "MPI_" not in block[1]
    ]
    structs = "".join(filter(STRUCT.search, found))
    blocks = ["{\n" + block for block in found if not STRUCT.search(block)]
    if not blocks:
        return ""
    needed = [name for call, name in BACKENDS.items() if call in "".join(blocks)]
    device = f'lw::Device("{needed[0]}")' if needed else "lw::default_device()"
    start = OPEN.format(name=page.stem.title().replace("-", ""), device=device)
    return structs + start + "".join(blocks) + "device.synchronize();" + "}" * len(blocks) + "}\n"


if __name__ == "__main__":
    output, *pages = map(Path, sys.argv[1:])
    output.write_text(START + "".join(map(test_of, pages)))
