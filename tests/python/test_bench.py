"""bench/run.py turns saved times into the tables and the chart of docs/performance.md."""

import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "performance.md").read_text(encoding="utf-8")
KERNELS = {
    "add": {"lanewise": 1500, "torch": 6000},
    "tanh chain": {"lanewise": 30, "torch": 90, "jax": 20},
    "upload": {"lanewise": 7},
}


def part(times, cores=16, emulated=False, **rest):
    hardware = {"description": "a test's machine", "cores": cores, "emulated": emulated}
    return {"hardware": hardware, "times": times, **rest}


def tables(page):
    return dict(re.findall(r"<!-- table: (.*?) -->\n(.*?)<!-- end of table -->", page, re.DOTALL))


def changed(page):
    return {name: text for name, text in tables(page).items() if text != tables(PAGE)[name]}


def on_every_cpu_suite(cores):
    times = {"compile": {"lanewise": 10, "numba": 40}}
    return {
        f"{suite} cpu": part(times, cores)
        for suite in ("cpu", "tensor", "algorithms", "grid", "compile")
    }


def on_every_webgpu_suite(**settings):
    parts = {"webgpu webgpu": part({"add": {"lanewise": 11, "cuda": 10}}, **settings)}
    for suite in ("tensor", "algorithms", "grid"):
        parts[f"{suite} cuda"] = part({"heat": {"cuda": 100}} if suite == "grid" else {})
        parts[f"{suite} webgpu"] = part({"heat": {"webgpu": 150}}, **settings)
    return parts


@pytest.fixture
def load(tmp_path):
    """Gives the page after loading these files' parts."""

    def run(*files, status=0):
        page = tmp_path / "page.md"
        page.write_text(PAGE, encoding="utf-8")
        paths = [tmp_path / f"{k}.json" for k in range(len(files))]
        for path, parts in zip(paths, files, strict=True):
            path.write_text(json.dumps(parts))
        command = [sys.executable, ROOT / "bench" / "run.py", "--page", page, "--load", *paths]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr) == (status, "")
        print(done.stdout)
        return page.read_text(encoding="utf-8")

    return run


def test_a_measured_table_is_replaced_and_all_else_is_kept(load):
    page = load({"cuda cuda": part(KERNELS, versions={"JAX": "1.2"})})
    table = tables(page)["kernels"]
    assert page == PAGE.replace(tables(PAGE)["kernels"], table)
    caption, _, _, _, *rows = table.splitlines()
    assert caption == "`./dev bench cuda --on cuda`, on a test's machine. With JAX 1.2."
    assert rows == [
        "| `a[i] += b[i]`, 2^28 | 1,500 | PyTorch | 6,000 | 0.250 |",
        "| `tanh(a*b + c)*0.5 + sqrt(a)`, 2^28 | 30.0 | JAX | 20.0 | 1.50 |",
        "| Upload of 256 MiB | 7.00 | | | |",
    ]


def test_the_chart_follows_the_page(load, tmp_path):
    load({"grid cuda": part({"kurganov-petrova": {"cuda": 10, "jax": 80}})})
    chart = (tmp_path / "page.svg").read_text(encoding="utf-8")
    assert re.search(r"shallow-water solver</text>\n.*>JAX</text>\n.*\n.*>8.0</text>", chart)


def test_only_the_terminal_says_which_targets_were_met(load, capsys):
    assert not re.search(r"Target|, met|missed", load({"cuda cuda": part(KERNELS)}))
    printed = capsys.readouterr().out
    assert "| 0.250 | 1.03, met |" in printed and "| 1.50 | 1.05, **missed** |" in printed


def test_failed_checks_leave_the_table_until_a_later_run_passes(load):
    failed = {"cuda cuda": part(KERNELS, failures=["wrong result in add"])}
    assert load(failed, status=1) == PAGE
    assert list(changed(load(failed, {"cuda cuda": part(KERNELS)}))) == ["kernels"]


def test_webgpu_is_compared_with_cuda_only_on_a_real_gpu_in_one_run(load):
    row = "| Heat stencil, 16,384² | 150 | `cuda` | 100 | 1.50 |"
    assert row in changed(load(on_every_webgpu_suite()))["webgpu"]
    assert "webgpu" not in changed(load(on_every_webgpu_suite(emulated=True)))
    assert "webgpu" not in changed(load(on_every_webgpu_suite(run_id="another")))


@pytest.mark.parametrize(("cores", "table"), [(2, "cpu, few cores"), (16, "cpu, many cores")])
def test_the_number_of_cores_chooses_the_table(load, cores, table):
    found = changed(load(on_every_cpu_suite(cores)))
    assert list(found) == [table]
    assert "| A first launch | 10.0 | Numba | 40.0 | 0.250 |" in found[table]


def test_a_shared_table_needs_all_its_suites_on_one_machine(load):
    parts = on_every_cpu_suite(16)
    assert load(parts | {"grid cpu": part({}, cores=2)}) == PAGE
    del parts["grid cpu"]
    assert load(parts) == PAGE


def in_bench(source):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, cwd=ROOT / "bench", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_matrix_marks_missed_targets_and_leaves_gaps_empty():
    lines = in_bench("""
        from table import Matrix, Ratio
        rows = {r: {c: Ratio(r + c, ["x", "y"], 1.1) for c in "123"} for r in "ab"}
        matrix = Matrix("name", ["cpu"], rows)
        times = {"a1": {"lanewise": 1, "x": 4, "y": 8}, "a3": {"lanewise": 6, "y": 5}}
        for judged in (True, False):
            print(*matrix.header(judged), *matrix.body(times, judged), sep="\\n")
    """)
    assert lines[0] == "| Workload | 1 | 2 | 3 |"
    assert lines[2::3] == ["| a | 0.250 | | 1.20, **missed** |", "| a | 0.250 | | 1.20 |"]


def headlines(change):
    return in_bench(f"""
        import headline, run
        made = headline.block(run.PAGE.read_text(encoding="utf-8"){change})
        print(made.refusal or made.text)
    """)


def test_the_readmes_figures_are_those_of_the_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert tables(readme)["speed"].splitlines() == headlines("")
    row = re.search(r"\| The same, beside cuDNN .*", PAGE)[0]
    other = f".replace({row!r}, '| The same, beside cuDNN | 5 | Other | 4 | 1.25 |')"
    assert "| The same attention | Other | 0.80 |" in headlines(other)
    missing = headlines(f".replace({row!r}, '')")
    assert missing == ["the page lacks some of its figures"]


def test_programs_that_disagree_fail_or_hang_are_failures():
    lines = in_bench(r"""
        from machine import Hardware
        from results import Results
        from run import run_part

        def say(value, then):
            return ["sh", "-c", f"echo ready; read _; printf 'sample\\tk\\t{value}\\n'; {then}"]

        for value, then in ((1, "true"), (2, "true"), (1, "exit 3"), (1, "exec sleep 60")):
            results = Results(Hardware("", 1))
            commands = [say(1, "true"), say(value, then)]
            run_part(lambda r: r.run_in_turn(commands), results, 1 if "sleep" in then else 0)
            print("failures:", *results.failures)
    """)
    passed, differs, exits, hangs = (line for line in lines if line.startswith("failures:"))
    assert passed == "failures:"
    assert differs == "failures: k: one subject gives [1.0], and another [2.0]"
    assert exits.endswith("ended with status 3")
    assert hangs.endswith("it was not done in 1 s")
