#!/usr/bin/env python3
"""Builds the parsers with libFuzzer, ASan and UBSan, and fuzzes each in turn.

It needs what `install_fuzzer` in tools/install.sh installs. Corpora and findings stay in
build/fuzz; `build/fuzz/fuzzer --PARSER FILE` runs a finding again.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build" / "fuzz"
COMPILER = "clang++-19"
PARSERS = ["npy", "output_spec", "wgsl", "cuda", "spirv", "glsl", "cache", "exported"]
SOURCES = [
    *(f"src/core/{name}.cpp" for name in ("element", "error", "format_numbers", "half", "hash")),
    *(f"src/core/{name}.cpp" for name in ("cgroups", "float_mode", "number", "process", "system")),
    *("src/core/host_memory.cpp", "src/core/shape.cpp", "src/core/stack.cpp"),
    *("src/io/file.cpp", "src/io/npy_header.cpp", "src/compute/output_spec.cpp"),
    *(f"src/runtime/driver/{n}.cpp" for n in ("foreign_shader", "texture_format", "type_set")),
    "src/runtime/device/disk_cache.cpp",
    *("src/compute/foreign/reflect.cpp", "src/compute/foreign/*/*.cpp"),
    *(f"src/compute/cuda/{name}.cpp" for name in ("binary", "includes", "names", "probe")),
    *(f"src/io/library/{name}.cpp" for name in ("archive", "*_definition", "soundness")),
    *(f"src/io/library/{name}.cpp" for name in ("vocabulary", "wire")),
    *(f"src/{layer}/**/*.cpp" for layer in ("ir", "lang", "math", "passes")),
    *("tests/parsers/*harness.cpp", "tests/parsers/fuzzer.cpp"),
]
# Newer versions of glslang lack some of these.
GLSLANG = ["SPIRV", "glslang-default-resource-limits", "glslang", "MachineIndependent"]
GLSLANG += ["GenericCodeGen", "OGLCompiler", "OSDependent"]
SANITIZE = "-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all"
RULES = f"""
rule compile
  command = {COMPILER} -std=c++20 -O1 -gline-tables-only {SANITIZE} -D_GLIBCXX_ASSERTIONS $
    -DLANEWISE_HAS_SPIRV_TOOLS -DLANEWISE_HAS_GLSLANG -Wno-deprecated-declarations $
    -DLANEWISE_TESTS='"{ROOT}/tests"' $
    -I../../include -I../../src -I../../tests -MD -MF $out.d -c $in -o $out$more
  depfile = $out.d
rule link
  command = {COMPILER} {SANITIZE} $in -lfmt $glslang -lSPIRV-Tools-opt -lSPIRV-Tools -o $out
"""
LIMITS = ["-max_len=65536", "-timeout=5", "-malloc_limit_mb=256", "-rss_limit_mb=2048"]


def has_library(name: str) -> bool:
    found = subprocess.check_output([COMPILER, f"-print-file-name=lib{name}.a"], text=True)
    return Path(found.strip()).is_absolute()


def build() -> None:
    sources = [path.relative_to(ROOT) for name in SOURCES for path in sorted(ROOT.glob(name))]
    sources = [source for source in sources if source.name != "absent.cpp"]
    steps = []
    for source in sources:
        steps.append(f"build {source}.o: compile ../../{source}")
        if source.parent.name == "glsl":  # glslang is built without RTTI.
            steps.append("  more = $ -fno-sanitize=vptr")
    steps.append("build fuzzer: link " + " ".join(f"{source}.o" for source in sources))
    steps.append("  glslang = " + " ".join(f"-l{name}" for name in GLSLANG if has_library(name)))
    BUILD.mkdir(parents=True, exist_ok=True)
    (BUILD / "build.ninja").write_text(RULES + "\n".join(steps) + "\n")
    jobs = len(os.sched_getaffinity(0))
    if subprocess.run(["ninja", "--quiet", f"-j{jobs}"], cwd=BUILD, check=False).returncode != 0:
        sys.exit("The fuzzer does not build.\nFix: mend the errors above.")


def fuzz(parser: str, seconds: int) -> bool:
    corpus = BUILD / "corpus" / parser
    corpus.mkdir(parents=True, exist_ok=True)
    command = [str(BUILD / "fuzzer"), f"--{parser}", str(corpus), f"-max_total_time={seconds}"]
    command += [*LIMITS, f"-artifact_prefix={BUILD}/{parser}-", "-print_final_stats=1"]
    command.append("-print_funcs=0")
    done = subprocess.run(command, stderr=subprocess.PIPE, check=False)
    log = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        report = [line for line in log.splitlines() if not re.match(r"#\d+\t|INFO: ", line)]
        print(*(line[:300] for line in report[-120:]), sep="\n")
    runs = re.search(r"number_of_executed_units: (\d+)", log)
    outcome = "passed" if done.returncode == 0 else "FAILED"
    print(f"{parser}: {outcome} after {int(runs[1]) if runs else 0:,} inputs", flush=True)
    return done.returncode == 0


def main() -> int:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parsers", nargs="*", help=f"of {', '.join(PARSERS)}; by default all")
    arguments.add_argument("--seconds", type=int, default=60, help="for each parser")
    options = arguments.parse_args()
    if unknown := [name for name in options.parsers if name not in PARSERS]:
        arguments.error(f"there is no parser {unknown[0]}.\nFix: choose from {', '.join(PARSERS)}.")
    if options.seconds < 1:
        arguments.error(f"--seconds is {options.seconds}.\nFix: give at least 1.")
    if shutil.which(COMPILER) is None:
        sys.exit(f"There is no {COMPILER}.\nFix: run `source tools/install.sh; install_fuzzer`.")
    build()
    outcomes = [fuzz(parser, options.seconds) for parser in options.parsers or PARSERS]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
