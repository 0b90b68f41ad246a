"""What a kernel cannot do with a tile is refused at its line."""

import runpy

import pytest

import lanewise as lw

KERNEL = """import lanewise as lw
@lw.kernel{options}
def wrong(x: lw.InOut[lw.float32, 2], n: lw.InOut[lw.int32, 2], v: lw.In[lw.Vec[lw.float32, 2]]):
    t = x.tile((0, 0), (8, 16))
    {statement}
    x.store((0, 0), t)
"""


def launch(folder, statement, options=""):
    (folder / "wrong.py").write_text(KERNEL.format(statement=statement, options=options))
    kernel = runpy.run_path(str(folder / "wrong.py"))["wrong"]
    kernel.launch(1, lw.zeros((8, 8)), lw.zeros((8, 8), dtype=lw.int32), lw.zeros((8, 2)))


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("t = x.tile((0, 0), (100, 48))", r"shape \(100, 48\).*\nFix: use \(128, 64\)"),
        ("t = lw.Tile[lw.float32](2, 2, 2)", r"one or two sides.*\nFix: use \(2, 2\)"),
        ("t = lw.Tile[lw.float32](4096, 4096)", r"Fix: use \(1024, 1024\)"),
        ("t = lw.Tile[lw.float32](0)", r"Fix: use \(1,?\)"),
        ("t = t + lw.arange(x.shape[0])", "constant|integer"),
        ("t = t + t.T", r"\(8, 16\) and \(16, 8\) cannot be broadcast"),
        ("t = t - lw.max(t, axis=1)", r"\(8, 16\) and \(8,?\).*\n.*keepdims"),
        ("t = t @ t", r"such as \(8, 16\) and \(16, 16\)"),
        ("t = lw.mma(t, t.T, t)", r"tile of float32 with the shape \(8, 8\)"),
        ("t = lw.mma(t, lw.float16(t).T)", "factors of float32 and float16"),
        ("t = lw.mma(t, 2)", "mma takes a tile"),
        ("t = lw.sum(t, axis=2)", "from -2 to 1"),
        ("t = x.tile(0, (8, 16))", "has rank 2, but is given 1 indices"),
        ("t = x[0].tile((), (8, 16))", "has rank 2, but is given 1 indices"),
        ("lw.mma(t.T, t)", "is not used"),
        ("t = lw.zeros((8, 16))", r"Fix: .*lw\.Tile\[T\]"),
        ("t = lw.dot(t, t)", "Fix: multiply tiles with @"),
        ("t = lw.where(0 < t < 1, t, 0)", "Fix: combine masks with &"),
        ("t = t + lw.sum(t, axis=(0, 1))", "takes one axis"),
        ("t = t + lw.arange(0, 16)", "takes only a length"),
        ("t = t.sum()", r"as in lw\.sum"),
        ("lw.atomic_add(x.tile((0, 0), (8, 16)), t)", r"Fix: write array\.atomic_add"),
        ("t = x.tile((0.5, 0), (8, 16))", "must be an integer"),
        ("t = x.tile((t, 0), (8, 16))", "tile of shape .* is used as a number"),
        ("t = v.tile(0, 8)", "no parameter that holds numbers"),
        ("n.store((0, 0), t)", "float32 is used where int32"),
        ("t = n.tile((0, 0), (8, 16), fill=0.5)", "float32 is used where int32"),
        ("x.store((0, 0), 1.0)", "store takes a tile"),
        ("x[0, 0] = t", "tile of shape .* is used as a number"),
        ("t[0, 0] = 1", "a part of a tile is assigned to"),
        ("t = t[1]", "is indexed or sliced"),
        ("t = t[:, :4]", "is indexed or sliced"),
        ("if t > 0: t = -t", "tile of shape .* is used where the truth"),
        ("for row in t: pass", "is unpacked"),
        ("print(t)", "tile of shape"),
        ("lw.barrier()", "lanes are the compiler's"),
        ("t = t + lw.subgroup_sum(1.0)", "lanes are the compiler's"),
    ],
)
def test_a_wrong_statement_is_refused(reference, tmp_path, statement, words):
    with pytest.raises(lw.CompileError, match=rf"(?s)wrong\.py:5\).*({words})") as caught:
        launch(tmp_path, statement)
    assert "\nFix: " in str(caught.value)


def test_a_name_keeps_its_shape_around_a_loop(reference, tmp_path):
    with pytest.raises(lw.CompileError, match=r"\(8, 16\) on one path.*\(16, 8\) on another"):
        launch(tmp_path, "for _ in range(n[0, 0]): t = t.T")


def test_run_needs_the_shape_of_an_out(reference):
    @lw.kernel
    def double(x: lw.In[lw.float32], y: lw.Out[lw.float32]):
        y.store(0, (2 * x.tile(0, 4)[..., None])[..., 0])

    with pytest.raises(ValueError, match="gives no Out its shape"):
        double.run(1, [1, 2, 3])
    assert double.run(1, [1, 2, 3], out=[3]).tolist() == [2, 4, 6]


def test_a_group_size_is_refused(reference, tmp_path):
    with pytest.raises(lw.CompileError, match=r"wrong\.py:4\).*states a group size"):
        launch(tmp_path, "pass", "(group=64)")


def test_a_product_too_large_for_a_gpu_is_refused(device, tmp_path):
    if device.name in ("cpu", "reference"):
        pytest.skip("a processor holds any tile")
    product = "x.store((0, 0), x.tile((0, 0), (256, 16)) @ x.tile((0, 0), (16, 256)))"
    with pytest.raises(lw.Unsupported, match=r"wrong\.py:5\).*256 by 256.*\nFix: use 256 by 128"):
        launch(tmp_path, product)


def test_a_stencil_has_no_tiles(reference):
    with pytest.raises(lw.CompileError, match="tiles"):

        @lw.stencil
        def step(u: lw.Near[lw.float32]):
            return u[0, 0] + float(lw.sum(lw.arange(4)))

        step.advance(1, lw.Grid((4, 4), halo=1))
