"""Sparse matrices and their products, against SciPy and dense NumPy."""

import numpy as np
import pytest
from gradient_support import close, uniform

import lanewise as lw

scipy_sparse = pytest.importorskip("scipy.sparse")


def with_lengths(lengths, columns, dtype=np.float32):
    random = np.random.default_rng(len(lengths))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    picked = np.concatenate([random.choice(columns, n, replace=False) for n in lengths])
    values = random.uniform(-1, 1, len(rows)).astype(dtype)
    return scipy_sparse.csr_array((values, (rows, picked)), (len(lengths), columns))


def assert_same(a, expected):
    expected = expected.tocsr()
    expected.sum_duplicates()
    assert (a.shape, a.nnz) == (expected.shape, expected.nnz)
    np.testing.assert_array_equal(a.row_offsets.numpy(), expected.indptr)
    np.testing.assert_array_equal(a.columns.numpy(), expected.indices)
    np.testing.assert_array_equal(a.values.numpy(), expected.data)


def sum_in_pieces(terms):
    """The order that docs/sparse.md states."""
    while len(terms) > 32:
        terms = np.array([sum_in_pieces(terms[k : k + 32]) for k in range(0, len(terms), 32)])
    return np.cumsum(terms)[-1] if len(terms) else 0


def test_triplets_are_sorted_and_summed(device):
    random = np.random.default_rng(0)
    rows, columns = random.integers(0, 9, 200), random.integers(0, 13, 200)
    rows[:70], columns[:70] = 4, 4
    values = random.integers(-9, 9, 200).astype(np.float32)
    expected = scipy_sparse.coo_array((values, (rows, columns)), (11, 13))
    a = lw.sparse.from_triplets(rows, columns, values, (11, 13))
    assert_same(a, expected)
    assert_same(a.T, expected.T)
    np.testing.assert_array_equal(a.diagonal().numpy(), expected.diagonal())
    np.testing.assert_array_equal(a.T.diagonal().numpy(), expected.diagonal())
    np.testing.assert_array_equal(a.to_scipy().toarray(), expected.toarray())


def test_repeats_are_summed_in_their_given_order(host_device):
    a = lw.sparse.from_triplets([0, 1, 0, 1, 0, 1], [0] * 6, [1e8, 1, -1e8, 1e8, 1, -1e8], (2, 1))
    assert a.values.tolist() == [1, 0]


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok"])
def test_scipys_formats_convert(reference, form):
    given = with_lengths([2, 0, 3], 4, np.float64)
    assert_same(lw.sparse.asarray(scipy_sparse.csr_matrix(given).asformat(form)), given)
    assert lw.sparse.asarray(given.asformat(form), lw.float32).dtype == lw.float32


def test_positions_past_32_bits_keep_their_order(host_device):
    n = 900_000_000
    a = lw.sparse.from_triplets([9, 2, 9], [n - 1, n - 2, 0], [1.0, 2.0, 3.0], (10, n))
    assert (a.columns.tolist(), a.values.tolist()) == ([n - 2, 0, n - 1], [2, 3, 1])


def test_rows_of_any_length_are_summed_in_the_stated_order(device):
    lengths = [0, 1, 31, 32, 33, 64, 65, *[0] * 1100, 1024, 1025, 3, 2500, *range(40), 0]
    given = with_lengths(lengths, 3000)
    x = np.random.default_rng(1).uniform(-1, 1, (3000, 2)).astype(np.float32)
    a = lw.sparse.asarray(given)
    vector, matrix = (a @ lw.asarray(x)[:, 1]).numpy(), (a @ lw.asarray(x)).numpy()
    np.testing.assert_allclose(matrix, given.astype(float) @ x, atol=2e-5)
    np.testing.assert_allclose(vector, given.astype(float) @ x[:, 1], atol=2e-5)
    if not device.name.startswith("webgpu"):
        terms = np.split(given.data * x[given.indices, 1], given.indptr[1:-1])
        np.testing.assert_array_equal(vector, [sum_in_pieces(row) for row in terms])
        np.testing.assert_array_equal(matrix[:, 1], vector)


def test_dense_operands_have_any_strides(device):
    given = with_lengths([3, 0, 40, 5], 50)
    a, x = lw.sparse.asarray(given), uniform(lw.float32, 100, 50)
    for view in (x[:5].T, x[::-2, ::-7], x[7], x[:50, :1], lw.broadcast_to(x[0, :3], (50, 3))):
        np.testing.assert_allclose((a @ view).numpy(), given @ view.numpy(), atol=1e-5)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (2, 3)])
def test_matrices_without_entries(device, shape):
    a = lw.sparse.from_triplets([], [], [], shape)
    assert_same(a.T, scipy_sparse.csr_array(shape[::-1]))
    assert (a @ lw.ones(shape[1])).tolist() == [0] * shape[0]
    assert (a @ lw.ones((shape[1], 0))).shape == (shape[0], 0)
    assert a.diagonal().tolist() == [0] * min(shape)


def test_one_entry_reads_only_its_own_column(device):
    a = lw.sparse.from_triplets([1], [1], [3.0], (3, 2))
    assert (a @ lw.asarray([np.nan, 2])).tolist() == [0, 6, 0]
    assert a.diagonal().tolist() == [0, 3]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("int8", "int8"),
        ("bool", "bool"),
        ("int32", "float32"),
        ("float16", "float16"),
        ("complex64", "float64"),
        ("float32", "complex64"),
        ("complex64", "complex64"),
    ],
)
def test_types_promote_as_numpys_do(reference, left, right):
    def typed(values, name):
        values = np.array(values)
        return (values + 1j * values[::-1] if "complex" in name else values).astype(name)

    values, x = typed([100, 2, 3, 0], left), typed([[2, 1], [0, 5]], right)
    a = lw.sparse.from_triplets([1, 0, 0, 0], [1, 0, 1, 0], values, (2, 2))
    dense = np.array([[values[1] + values[3], values[2]], [0, values[0]]], left)
    for side in (x, x[0]):
        np.testing.assert_array_equal((a @ lw.asarray(side)).numpy(), dense @ side, strict=True)
    np.testing.assert_array_equal(a.diagonal().numpy(), dense.diagonal(), strict=True)


def test_values_can_change_and_the_pattern_cannot(reference):
    rows, values = lw.asarray([0, 1], dtype=lw.int32), lw.asarray([1.0, 2.0])
    a = lw.sparse.from_triplets(rows, rows, values, (2, 2))
    rows[...], values[...] = 99, 0
    earlier = a.T
    a.values[0] = 5
    assert (a @ lw.ones(2)).tolist() == [5, 2]
    assert earlier.values.tolist() == [1, 2]
    for array in (a.columns, a.row_offsets):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 7


@pytest.mark.parametrize(("row", "column"), [(3, 0), (0, 4), (-1, 0), (0, 1 << 32)])
def test_an_index_outside_gives_its_position(device, row, column):
    with pytest.raises(ValueError, match=rf"triplet 1 is at \({row}, {column}\).*\(3, 4\)"):
        lw.sparse.from_triplets([0, row, 7], [0, column, 7], [1.0, 2.0, 3.0], (3, 4))


def test_mistakes_are_refused_with_advice(reference):
    make = lw.sparse.from_triplets
    a = make([0], [0], [1.0], (2, 3))
    for error, words, call in [
        (ValueError, "three vectors", lambda: make([0], [0, 1], [1.0], (2, 2))),
        (TypeError, "as integers", lambda: make([0.0], [0], [1.0], (2, 2))),
        (ValueError, "rows and of columns", lambda: make([0], [0], [1.0], (2,))),
        (lw.Unsupported, "blocks", lambda: make([0], [0], [1.0], (2, 1 << 31))),
        (ValueError, "vector of 3", lambda: a @ lw.ones(2)),
        (TypeError, "lw.asarray", lambda: a @ np.ones(3)),
        (ValueError, "each stored entry", lambda: a.with_values(lw.ones(2))),
        (TypeError, "from_triplets", lambda: lw.sparse.asarray(np.eye(2))),
        (
            ValueError,
            "with_values",
            lambda: lw.Graph.record(None, lambda: make([0], [0], [1.0], (1, 1))),
        ),
    ]:
        with pytest.raises(error, match=f"Fix: .*{words}"):
            call()


@pytest.mark.parametrize("sides", [(), (3,)])
def test_gradients_by_the_values_and_by_x(device, real, sides):
    given = with_lengths([2, 0, 40, 1], 45, np.float64)
    a = lw.sparse.asarray(given, real)
    x, weights = uniform(real, 45, *sides), uniform(real, 4, *sides)

    def loss(values, x):
        return lw.sum((a.with_values(values) @ x) * weights)

    slopes = []
    graph = lw.Graph.record(device, lambda: slopes.extend(lw.grad(loss, (0, 1))(a.values, x)))
    graph.launch()
    outer = weights.numpy().reshape(4, -1) @ x.numpy().reshape(45, -1).T
    close(slopes[0], outer[given.nonzero()], real)
    close(slopes[1], given.T @ weights.numpy(), real)


def test_derivatives_nest_and_pass_through_every_part(reference):
    def loss(values, x):
        a = lw.sparse.from_triplets([1, 0, 1, 2, 1], [1, 2, 0, 2, 1], values, (3, 3))
        return lw.sum((a.T @ (a @ x)) ** 2) + lw.sum(a.diagonal() ** 3)

    point = uniform(lw.float64, 5), uniform(lw.float64, 3, 2)
    lw.check_gradient(loss, *point)
    lw.check_gradient(lw.grad(loss, (0, 1)), *point)


def test_an_unused_row_has_no_slope_even_if_it_is_nan(reference):
    a = lw.sparse.from_triplets([0, 1], [0, 1], [2.0, np.nan], (2, 2))
    slopes = lw.grad(lambda v, x: (a.with_values(v) @ x)[0], (0, 1))
    assert [s.tolist() for s in slopes(a.values, lw.asarray([3, np.inf]))] == [[3, 0], [2, 0]]


def test_values_are_changed_in_place(reference):
    a = lw.sparse.from_triplets([0, 1], [1, 0], [1.0, 2.0], (2, 2))
    a.values *= 2
    assert (a @ lw.ones(2)).tolist() == [2, 4]
    with pytest.raises(TypeError, match="to_scipy"):
        lw.asarray(a)
