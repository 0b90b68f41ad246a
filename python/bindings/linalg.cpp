// Linear algebra, for `lanewise.linalg`.
#include "lanewise/linalg/linalg.hpp"

#include <nanobind/stl/tuple.h>

#include "bindings/define.hpp"
#include "bindings/recorder_types.hpp"
#include "lanewise/linalg/in_kernels.hpp"

namespace lanewise::python {

LANEWISE_READER(linalg::NormOrder, "float | typing.Literal['fro', 'nuc']");

linalg::NormOrder Reader<linalg::NormOrder>::read(nb::handle object, const char* function) {
  if (!nb::isinstance<nb::str>(object)) return Reader<double>::read(object, function);
  const std::string name = Reader<std::string>::read(object, function);
  if (name == "fro" || name == "nuc")
    return name == "fro" ? linalg::Norm::frobenius : linalg::Norm::nuclear;
  throw ValueError(std::string(function) + " is given the order '" + name + "'.",
                   "use a number, 'fro' or 'nuc'.");
}

namespace {

using Tolerance = std::optional<detail::TensorOperand>;
using Two = std::tuple<Tensor, Tensor>;

template <Tensor (*Function)(const Tensor&, const linalg::Options&)>
Tensor plain(Tensor x, bool portable) {
  return Function(x, {portable});
}

template <class Result, Result (*Function)(const Tensor&, const linalg::Options&)>
Two paired(Tensor x, bool portable) {
  const auto [first, second] = Function(x, {portable});
  return {first, second};
}

template <auto Function>
Tensor tolerant(Tensor x, Tolerance rtol, bool portable) {
  return Function(x, {std::move(rtol), portable});
}

Two qr(Tensor x, bool is_complete, bool portable) {
  const auto [q, r] =
      linalg::qr(x, {is_complete ? linalg::QrMode::complete : linalg::QrMode::reduced, portable});
  return {q, r};
}

std::tuple<Tensor, Tensor, Tensor> svd(Tensor x, bool full_matrices, bool portable) {
  const auto [u, s, vh] = linalg::svd(x, {full_matrices, portable});
  return {u, s, vh};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> lstsq(Tensor a, Tensor b, Tolerance rtol,
                                                 bool portable) {
  const auto [x, residuals, rank, values] = linalg::lstsq(a, b, {std::move(rtol), portable});
  return {x, residuals, rank, values};
}

/// Matrices as their rows' entries, and their numbers of columns.
using Given2d = std::tuple<std::vector<Given<Term>>, int>;
using Recorded = std::tuple<std::vector<Value>, int>;

std::vector<Recorded> decompose(detail::Decomposition kind, const std::vector<Given2d>& given,
                                const Where& where) {
  Terms all;
  for (const auto& [entries, columns] : given) {
    for (const Given<Term>& entry : entries) all.push_back(entry.read("a decomposition"));
  }
  const DType type = type_under(detail::TypeRule::real, all, "a decomposition",
                                detail::Recorder::current().default_float());
  std::vector<detail::SmallMatrix> operands;
  auto term = all.begin();
  for (const auto& [entries, columns] : given) {
    operands.push_back({static_cast<int>(entries.size()) / columns, columns, {}});
    for (std::size_t k = 0; k < entries.size(); ++k)
      operands.back().entries.emplace_back(
          detail::convert_to(detail::Op::cast, type, term++->towards(type)), type);
  }
  std::vector<Recorded> results;
  for (const detail::SmallMatrix& found : record_decomposition(kind, operands, where)) {
    std::vector<Value> entries;
    entries.reserve(found.entries.size());
    for (const lanewise::Value& entry : found.entries) entries.push_back({entry.handle(), type});
    results.emplace_back(entries, found.columns);
  }
  return results;
}

struct Linalg {};

/// As `define`, for a static method whose arguments are all given by position.
template <class Result, class... Parameters>
void add(nb::class_<Linalg>& scope, const char* name, Result (*function)(Parameters...)) {
  scope.def_static(name, reading(name, function),
                   (static_cast<void>(sizeof(Parameters)), nb::arg().none())...);
}

}  // namespace

void bind_linalg(nb::module_& module) {
  using linalg::NormOrder;
  using Eig = linalg::EigResult<Tensor>;
  nb::enum_<detail::Decomposition>(module, "Decomposition")
      .value("cholesky", detail::Decomposition::cholesky)
      .value("qr", detail::Decomposition::qr)
      .value("complete_qr", detail::Decomposition::complete_qr)
      .value("eigh", detail::Decomposition::eigh)
      .value("svd", detail::Decomposition::svd)
      .value("reduced_svd", detail::Decomposition::reduced_svd)
      .value("polar", detail::Decomposition::polar)
      .value("solve", detail::Decomposition::solve);
  nb::class_<Linalg> all(module, "Linalg");
  all.def_static("largest_in_kernels", [] { return detail::largest_decomposition; });
  all.def_static("decompose", decompose);
  add(
      all, "cholesky",
      +[](Tensor x, bool upper, bool portable) { return linalg::cholesky(x, {upper, portable}); });
  add(all, "qr", qr);
  add(all, "eigh", paired<Eig, linalg::eigh>);
  add(all, "eigvalsh", plain<linalg::eigvalsh>);
  add(all, "eig", paired<Eig, linalg::eig>);
  add(all, "eigvals", plain<linalg::eigvals>);
  add(all, "svd", svd);
  add(all, "polar", paired<PolarResult<Tensor>, polar>);
  add(all, "svdvals", plain<linalg::svdvals>);
  add(
      all, "solve",
      +[](Tensor a, Tensor b, bool portable) { return linalg::solve(a, b, {portable}); });
  add(all, "inv", plain<linalg::inv>);
  add(all, "det", plain<linalg::det>);
  add(all, "slogdet", paired<linalg::SlogdetResult, linalg::slogdet>);
  add(
      all, "matrix_power", +[](Tensor x, std::int64_t n, bool portable) {
        return linalg::matrix_power(x, n, {portable});
      });
  add(all, "matrix_rank", tolerant<linalg::matrix_rank>);
  add(all, "pinv", tolerant<linalg::pinv>);
  add(all, "lstsq", lstsq);
  add(
      all, "matrix_norm", +[](Tensor x, bool keepdims, NormOrder order, bool portable) {
        return linalg::matrix_norm(x, {keepdims, order, portable});
      });
  add(
      all, "norm", +[](Tensor x, std::optional<NormOrder> order, Axes axis, bool keepdims) {
        return linalg::norm(x, {order, std::move(axis), keepdims});
      });
  add(
      all, "cond",
      +[](Tensor x, NormOrder order, bool portable) { return linalg::cond(x, {order, portable}); });
  add(all, "cross", linalg::cross);
  add(all, "outer", linalg::outer);
  add(all, "diagonal", linalg::diagonal);
  add(
      all, "trace", +[](Tensor x, std::int64_t offset, std::optional<DType> type) {
        return linalg::trace(x, {offset, type});
      });
}

}  // namespace lanewise::python
