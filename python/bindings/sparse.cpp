// Sparse matrices and iterative solvers, for `lanewise.sparse` and `lanewise.linalg`.
#include "lanewise/sparse/sparse.hpp"

#include <fmt/core.h>

#include "bindings/callback.hpp"
#include "bindings/define.hpp"
#include "lanewise/sparse/solvers.hpp"

namespace lanewise::python {

using sparse::Matrix;
using Preconditioner = std::variant<linalg::Jacobi, linalg::LinearMap>;

#define LANEWISE_LINEAR_MAP                                \
  "lanewise._core.SparseMatrix | lanewise._core.Tensor | " \
  "collections.abc.Callable[[lanewise._core.Tensor], lanewise._core.Tensor]"
LANEWISE_READER(Matrix, "lanewise._core.SparseMatrix");
LANEWISE_READER(linalg::LinearMap, LANEWISE_LINEAR_MAP);
LANEWISE_READER(Preconditioner, "typing.Literal['jacobi'] | " LANEWISE_LINEAR_MAP);

Matrix Reader<Matrix>::read(nb::handle object, const char* function) {
  if (const Matrix* matrix = instance_of<Matrix>(object)) return *matrix;
  refuse(function, "a sparse matrix", object, "make one with lw.sparse.from_triplets.");
}

linalg::LinearMap Reader<linalg::LinearMap>::read(nb::handle object, const char* function) {
  if (const Matrix* matrix = instance_of<Matrix>(object)) return *matrix;
  if (const Tensor* dense = instance_of<Tensor>(object)) return *dense;
  if (PyCallable_Check(object.ptr()) == 0) {
    refuse(function, "a sparse matrix, a tensor or a function", object,
           "convert it with lw.sparse.asarray or lw.asarray.");
  }
  return [held = hold(nb::borrow<nb::callable>(object)), function](const Tensor& x) {
    const WithGil gil;
    const nb::object result = (*held)(Tensor(x));
    if (const Tensor* y = instance_of<Tensor>(result)) return *y;
    refuse(function, "a tensor from its function", result, "return the product as a tensor.");
  };
}

Preconditioner Reader<Preconditioner>::read(nb::handle object, const char* function) {
  if (!nb::isinstance<nb::str>(object)) return Reader<linalg::LinearMap>::read(object, function);
  choice_of({object}, {"jacobi"}, function);
  return linalg::Jacobi();
}

namespace {

template <auto Solver>
void define_solver(nb::module_& module, const char* name, const char* doc) {
  define(
      module, name,
      +[](linalg::LinearMap a, Tensor b, double rtol, std::optional<std::int64_t> maxiter,
          std::optional<Preconditioner> preconditioner, std::optional<Tensor> x0) {
        return Solver(a, b, {rtol, maxiter, std::move(preconditioner), std::move(x0)});
      },
      "a"_a, "b"_a, nb::kw_only(), "rtol"_a = linalg::SolverOptions().rtol,
      "maxiter"_a = nb::none(), "preconditioner"_a = nb::none(), "x0"_a = nb::none(), doc);
}

void bind_matrix(nb::module_& module) {
  using Released = nb::call_guard<WithoutGil>;
  nb::class_<Matrix> matrix(
      module, "SparseMatrix", nb::is_final(),
      "A matrix in compressed rows: a fixed pattern, and a tensor of values.");
  matrix
      .def_prop_ro(
          "shape", [](const Matrix& a) { return a.shape(); }, "The numbers of rows and of columns.")
      .def_prop_ro("dtype", &Matrix::dtype, "The type of the values.")
      .def_prop_ro("device", &Matrix::device, "The device that holds it.")
      .def_prop_ro("nnz", &Matrix::nnz, "How many entries are stored.")
      .def_prop_ro("row_offsets", &Matrix::row_offsets,
                   "Where each row's entries start, and then their end. It is read-only.")
      .def_prop_ro("columns", &Matrix::columns, "Each entry's column. It is read-only.")
      .def_prop_rw(
          "values", [](const Matrix& a) { return a.values(); },
          [](const Matrix& a, Given<detail::TensorOperand> given) {
            const detail::TensorOperand values = given.read("values");
            without_gil([&] { a.values().assign(values); });
          },
          "Each entry's value. A write to it changes the matrix.")
      .def_prop_ro("T", &Matrix::T, Released(), "The transpose, with a copy of the values.")
      .def("diagonal", &Matrix::diagonal, Released(), "A copy, with 0 where there is no entry.")
      .def("__repr__", [](const Matrix& a) {
        return fmt::format("<sparse matrix {} of {} with {} entries on {}>", to_string(a.shape()),
                           to_string(a.dtype()), a.nnz(), a.device().name());
      });
  define(
      matrix, "with_values", +[](Matrix a, Tensor values) { return a.with_values(values); },
      "values"_a, "The same pattern with these values, which it shares.");
  define(matrix, "__matmul__", +[](Matrix a, Tensor x) { return matmul(a, x); }, nb::arg().none());
}

}  // namespace

void bind_sparse(nb::module_& module) {
  bind_matrix(module);
  define(module, "from_triplets", sparse::from_triplets, "rows"_a, "columns"_a, "values"_a,
         "shape"_a.none());
  define_solver<linalg::cg>(
      module, "cg",
      "Solves `a x = b` by conjugate gradients, for a symmetric and definite `a`.\n\n"
      "`a` is a sparse or dense matrix, or a linear function that does not wait. So is "
      "`preconditioner`, which approximates the inverse; or it is 'jacobi'. The norm of `b - a x` "
      "is at most `rtol` times that of `b`, or else it raises `NotConverged`. Derivatives are "
      "those of the exact solution.");
  define_solver<linalg::bicgstab>(module, "bicgstab",
                                  "As `cg`, by BiCGSTAB, for an `a` that need not be symmetric.");
}

}  // namespace lanewise::python
