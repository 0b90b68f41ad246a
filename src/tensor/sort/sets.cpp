// Sets of values, from sorted runs.
#include "lanewise/tensor/sets.hpp"

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/index/selection.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

Tensor ascending_order(const Tensor& row) {
  if (!is_complex(row.dtype())) return argsort(row);
  const Tensor by_imaginary = argsort(imag(row));
  return take(by_imaginary, argsort(take(real(row), by_imaginary)));
}

/// The runs of equal values among a tensor's sorted elements.
class Runs {
 public:
  /// Sorting is quicker if it need not keep the `order`.
  Runs(const Tensor& x, bool keeps_order) : shape_(x.shape()) {
    const Tensor row = reshape(x, x.size());
    if (keeps_order || is_complex(x.dtype())) order_ = ascending_order(row);
    sorted_ = keeps_order || is_complex(x.dtype()) ? take(row, order_) : sort(row);
    is_first_ = concat({ones(std::min<std::int64_t>(x.size(), 1), bool_, x.device()),
                        sorted_(Slice{1}) != sorted_(Slice{0, -1})});
    starts_ = nonzero(is_first_)[0];
  }

  Tensor values() const { return take(sorted_, starts_); }
  Tensor indices() const { return take(order_, starts_); }
  Tensor counts() const {
    return diff(starts_, {.append = full(1, sorted_.size(), int64, sorted_.device())});
  }
  Tensor inverse() const {
    const Tensor runs = empty(sorted_.shape(), int64, sorted_.device());
    Selection places = select_along(runs, order_, 0);
    places.may_repeat = false;
    scatter_selected(places, cumulative_sum(is_first_) - 1, false);
    return reshape(runs, shape_);
  }
  /// Of the rows of integers that go with the elements. Running totals may wrap, and do no harm.
  Tensor whole_sums(const Tensor& rows) const {
    const Tensor totals =
        cumulative_sum(take(rows, order_, 0), {.axis = 0, .include_initial = true});
    return diff(take(totals, starts_, 0), {.axis = 0, .append = totals(Slice{-1})});
  }

 private:
  Shape shape_;
  Tensor order_, sorted_, is_first_, starts_;
};

Tensor is_among(const Tensor& x, const Tensor& members) {
  if (members.size() == 0) return zeros(x.shape(), bool_, x.device());
  if (is_complex(promote(x.dtype(), members.dtype()))) {
    const Tensor runs = Runs(concat({reshape(x, x.size()), members}), true).inverse();
    return reshape(is_among(runs(Slice{0, x.size()}), runs(Slice{x.size()})), x.shape());
  }
  const Tensor table = sort(members);
  return take(table, minimum(searchsorted(table, x), table.size() - 1)) == x;
}

}  // namespace

Tensor unique_values(const Tensor& x) { return Runs(x, false).values(); }

UniqueCounts unique_counts(const Tensor& x) {
  const Runs runs(x, false);
  return {runs.values(), runs.counts()};
}

UniqueInverse unique_inverse(const Tensor& x) {
  const Runs runs(x, true);
  return {runs.values(), runs.inverse()};
}

UniqueAll unique_all(const Tensor& x) {
  const Runs runs(x, true);
  return {runs.values(), runs.indices(), runs.inverse(), runs.counts()};
}

Tensor isin(const TensorOperand& x, const TensorOperand& members) {
  if (x.is_number && members.is_number)
    throw TypeError("isin is given two numbers.", "make one a tensor.");
  if (members.is_number) return apply_function(Function::equal, x, members);
  if (x.is_number) return any(apply_function(Function::equal, x, members));
  require_same_device(x.tensor, members.tensor, "isin");
  return is_among(x.tensor, reshape(members.tensor, members.tensor.size()));
}

KeySums sum_by_key(const Tensor& keys, const Tensor& values) {
  require_same_device(keys, values, "sum_by_key");
  if (keys.rank() != 1 || values.rank() == 0 || values.shape()[0] != keys.size()) {
    throw ValueError(fmt::format("sum_by_key: the keys have the shape {}, and the values {}.",
                                 to_string(keys.shape()), to_string(values.shape())),
                     "give one axis of keys, and a value or a row of values for each.");
  }
  const Runs runs(keys, true);
  const Tensor distinct = runs.values();
  const DType type = values.dtype();
  if (!is_inexact(type)) return {distinct, runs.whole_sums(values)};
  Shape shape = values.shape();
  shape[0] = distinct.size();
  // An atomic adds to a growing total, whose rounding would soon swallow each float32 term.
  const DType wide = promote(type, target_of(keys).binds_allocations ? float32 : float64);
  const Tensor sums = zeros(shape, wide, keys.device());
  scatter_add(sums, runs.inverse(), converted(values, wide));
  return {distinct, converted(sums, type)};
}

}  // namespace lanewise
