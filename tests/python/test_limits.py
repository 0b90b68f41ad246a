"""Both sides of each limit on a Python kernel, and code that is long or deep within them."""

import runpy
import threading

import numpy as np
import pytest

import lanewise as lw
from lanewise._compiler import expressions


def kernel_of(*lines):
    body = "".join(f"\n    {line}" for line in lines)
    return lw.kernel(f"def f(x: lw.In[int], out: lw.Out[int]):\n    i = lw.index(){body}")


def result_of(*lines):
    return kernel_of(*lines).run(3, [5, 6, 7]).tolist()


def assert_refused(complaint, *lines):
    with pytest.raises(lw.CompileError, match=f"{complaint}.*\nFix: "):
        kernel_of(*lines)


def depth_of(n):
    return 1 if n == 1 else 1 + depth_of(n - 1)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def leaves(node, depth):
    return 1 if depth == 0 else leaves(2 * node, depth - 1) + leaves(2 * node + 1, depth - 1)


def magnitude(value):
    if value < 0:
        return -value
    return value


def test_calls_nest_40_deep(reference):
    assert result_of("out[i] = depth_of(40)") == [40] * 3
    assert_refused("41 deep, and the limit is 40", "out[i] = depth_of(41)")


def test_4096_items_are_unrolled(reference):
    assert result_of("out[i] = len([k for k in range(4096)])") == [4096] * 3
    assert_refused("4097 items .* 4096", "out[i] = len([k for k in range(4097)])")


def test_a_lane_indexes_a_table_of_1024(reference):
    assert result_of("out[i] = tuple(range(1024))[1023 - i]") == [1023, 1022, 1021]
    assert_refused("1025 items", "out[i] = tuple(range(1025))[i]")


def test_a_vector_has_1024_components_and_a_struct_64_kib():
    row = lw.Vec[lw.float64, 1024]
    with pytest.raises(lw.Error, match=r"(?s)1025.*Fix: .*1024"):
        lw.Vec[lw.float32, 1025]

    def kernel_with(rows):
        fields = {f"row{k}": row for k in range(rows)}
        element = lw.struct(type("Rows", (), {"__annotations__": fields}))

        @lw.kernel
        def count(x: lw.In[element], out: lw.Out[int]):
            out[0] = len(x)

        return count

    assert "count" in repr(kernel_with(8))
    with pytest.raises(lw.Error, match="73728 bytes, and the limit is 65536"):
        kernel_with(9)


def test_host_code_that_records_nothing_is_stopped(reference, monkeypatch):
    monkeypatch.setattr(expressions, "MOST_STEPS", 5000)
    assert result_of("out[i] = fibonacci(39)") == [63245986] * 3
    assert_refused("limit of 5000", "out[i] = leaves(1, 30)")
    assert_refused("limit of 5000", "r = tuple(range(999))", "[0 for a in r for b in r for c in r]")


def test_a_kernel_has_128_parameters(reference):
    def kernel_with(count):
        names = [f"a{k}" for k in range(count - 1)]
        parameters = "".join(f"{name}: int, " for name in names)
        return lw.kernel(f"def f({parameters}out: lw.Out[int]): out[0] = {' + '.join(names)}")

    assert kernel_with(128).run(1, *range(127))[0] == sum(range(127))
    with pytest.raises(lw.CompileError, match="129 parameters, and the limit is 128"):
        kernel_with(129)


def test_127_arrays_are_passed_or_the_devices_limit_is_named(device):
    names = [f"a{k}" for k in range(127)]
    parameters = "".join(f"{name}: lw.In[int], " for name in names)
    total = " + ".join(f"{name}[0]" for name in names)
    kernel = lw.kernel(f"def f({parameters}out: lw.Out[int]): out[0] = {total}")
    whole, out = lw.arange(127, dtype=lw.int32), lw.zeros(1, dtype=lw.int32)
    kernel.launch(1, *(whole[k : k + 1] for k in range(127)), out)
    assert out.item() == sum(range(127))
    if "webgpu" in device.name and not device.info.is_gpu:
        with pytest.raises(lw.Unsupported, match="128 allocations"):
            kernel.run(1, *([k] for k in range(127)))


def test_webgpu_passes_16_kib_of_values(webgpu):
    def total(count, size):
        names = [f"a{k}" for k in range(count)]
        parameters = "".join(f"{name}: lw.Vec[int, {size}], " for name in names)
        terms = " + ".join(f"sum({name})" for name in names)
        kernel = lw.kernel(f"def f({parameters}out: lw.Out[int]): out[0] = {terms}")
        return kernel.run(1, *[[1] * size] * count)[0]

    assert total(2, 80) == 160
    with pytest.raises(lw.Unsupported, match="at most 16384"):
        total(5, 1000)


def test_a_stencil_has_109_parameters_and_results(reference, tmp_path):
    def stencil_with(values):
        parameters = "".join(f", a{k}: float" for k in range(values))
        source = tmp_path / f"wide{values}.py"
        source.write_text(f"def f(u: lw.Near[float]{parameters}): return u[0] + a{values - 1}")
        return lw.stencil(runpy.run_path(source, {"lw": lw})["f"])

    grid = lw.Grid(2)
    stencil_with(107).advance(1, grid, *range(107))
    assert grid.interior().numpy().tolist() == [106, 106]
    with pytest.raises(lw.CompileError, match=r"(?s)109 parameters and 1 results.*up to 109"):
        stencil_with(108)


def test_an_array_has_8_axes(reference):
    assert lw.asarray(np.zeros((1,) * 8)).ndim == 8
    for make in (lambda: lw.asarray(np.zeros((1,) * 9)), lambda: lw.In[int, 9]):
        with pytest.raises(lw.Error, match="8"):
            make()


def test_a_long_sum_needs_no_recursion(reference):
    assert result_of("out[i] = " + " + ".join(["i"] * 2000)) == [0, 2000, 4000]


def test_code_too_deep_for_python_is_refused():
    assert_refused("recursion limit", "out[i] = " + "-" * 900 + "i")
    assert_refused("too deeply", "out[i] = " + "-" * 100_000 + "i")


def test_a_chain_of_choices_that_ends_in_a_branch_is_not_exponential(reference):
    chain = "".join(f"{k} if i == {k + 1} else " for k in range(40))
    assert result_of(f"out[i] = {chain}magnitude(-x[i])") == [5, 0, 1]


def test_a_long_elif_chain_works_on_a_thread_with_a_small_stack(host_device):
    arms = [f"elif x[i] == {k}: out[i] = {2 * k}" for k in range(100)]
    results = []

    def work():
        with host_device.use():
            results.append(result_of("if i < 0: pass", *arms))

    usual = threading.stack_size(512 << 10)
    thread = threading.Thread(target=work)
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert results == [[10, 12, 14]]


def test_a_helper_is_recorded_once_however_often_it_is_called(host_device):
    """Inlined, these would be 2^17 copies, far past the limit on operations."""
    source = "def step0(x):\n    return (x ^ (x >> 7)) * 5 + 1\n"
    for n in range(1, 18):
        source += f"def step{n}(x):\n    return step{n - 1}(step{n - 1}(x))\n"
    source += "def f(out: lw.Out[lw.uint32]):\n    out[lw.index()] = step17(lw.uint32(lw.index()))"
    expected = 0
    for _ in range(2**17):
        expected = ((expected ^ (expected >> 7)) * 5 + 1) % 2**32
    assert lw.kernel(source).run(1).tolist() == [expected]
