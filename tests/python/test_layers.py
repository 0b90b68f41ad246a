"""tools/check_layers.py, on small trees."""

import runpy
from pathlib import Path

import pytest

check = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "check_layers.py"))["check"]

SOUND = {
    "src/CMakeLists.txt": "foreach(layer low high)\nset(high_folders first second)",
    "src/high/first/a.cpp": '#include "high/first/b.hpp"\n#include "low/c.hpp"',
    "src/high/second/d.cpp": '#include "high/first/a.hpp"',
    "include/lanewise/low/e.hpp": "LANEWISE_EXPORT_BEGIN\nnamespace lanewise {}",
}


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("src/low/c.cpp", '#include "high/first/a.hpp"', "in a later layer"),
        ("src/high/first/f.cpp", '#include "high/second/d.hpp"', "in a later folder"),
        ("src/high/first/b.cpp", '#include "high/first/a.hpp"', "has a cycle"),
        ("src/high/g.cpp", "", "in none of its layer's folders"),
        ("src/low/c.cpp", "#include <unistd.h>", "the system's header"),
        ("include/lanewise/low/h.hpp", "namespace lanewise {}", "would be hidden"),
    ],
)
def test_each_fault_is_found_alone(tmp_path, path, text, words):
    for name, contents in (SOUND | {path: text}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(contents)
    (problem,) = check(tmp_path)
    assert words in problem
