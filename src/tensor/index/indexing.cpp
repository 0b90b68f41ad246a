#include "lanewise/tensor/indexing.hpp"

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/single_element.hpp"
#include "tensor/index/selection.hpp"
#include "tensor/operands/broadcast.hpp"
#include "tensor/operands/observer.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

/// A copy if it shares memory with `target`, which is about to change.
Tensor apart_from(const Tensor& target, const Tensor& x) {
  return share_bytes(x.evaluated(), target.evaluated()) ? eval(copy_of(x)) : x;
}

/// `values` with the type of `x`, converted as `assign` or `+=` would.
Tensor as_values(const Tensor& x, const TensorOperand& values, bool adds, const char* action) {
  require_writable(x, action);
  if (!values.is_number) require_same_device(x, values.tensor, action);
  if (!values.is_number && values.tensor.dtype() == x.dtype()) return apart_from(x, values.tensor);
  Tensor result = zeros(values.is_number ? Shape() : values.tensor.shape(), x.dtype(), x.device());
  adds ? update_in_place(result, Function::add, values) : result.assign(values);
  return result;
}

/// Leading axes of size 1 may be left over, as in NumPy.
Tensor stretched(Tensor values, const Shape& shape, const char* action) {
  const Shape given = values.shape();
  while (values.rank() > shape.rank() && values.shape()[0] == 1) values = values(0);
  if (broadcast_shapes(values.shape(), shape) == shape) return broadcast_to(values, shape);
  throw ValueError(fmt::format("{}: the values have the shape {}, and the index chooses {}.",
                               action, to_string(given), to_string(shape)),
                   "counting from the last axis, each size must be the chosen one or 1.");
}

Selection select_to_write(const Tensor& x, IndexList index, const char* action) {
  for (IndexPart& part : index.parts) {
    if (auto* chooser = std::get_if<Tensor>(&part.value)) *chooser = apart_from(x, *chooser);
  }
  return select_by(x, index, action);
}

/// The chosen positions are numbered by their turns. Both have size 1 on the other axes.
struct Turns {
  Tensor own, last;  // The second is the highest that names the same position.
};

// The table's entries for the positions that are not named are never touched.
Turns turns_of(const Selection& selection, const char* action) {
  std::vector<Subscript> along_chosen(selection.shape.rank(), Slice{0, 1});
  for (int k = 0; k < selection.chosen_count; ++k)
    along_chosen[selection.first_chosen + k] = Slice{};
  Selection claims;
  Shape table;
  for (int axis = 0; axis < selection.array.rank(); ++axis) {
    if (const std::optional<Tensor>& positions = selection.sources[axis].positions) {
      table.push_back(selection.array.shape()[axis]);
      claims.sources.push_back({positions->subscript(along_chosen)});
      claims.shape = claims.sources.back().positions->shape();
    }
  }
  const Device device = selection.array.device();
  const DType type = position_type(claims.shape.size());
  const Tensor turns = reshape(arange(0, claims.shape.size(), 1, type, device), claims.shape);
  claims.array = empty(table, type, device);
  write_selected(claims, broadcast_to(zeros({}, type, device), claims.shape), Write::store, {},
                 action);
  write_selected(claims, turns, Write::max, {}, action);
  return {turns, read_selected(claims, Gather::scatter)};
}

/// Reproducible sums take time and scratch for all of the array that they go to. So a few go to a
/// copy of the chosen elements, each to that of its position's last turn.
void add_few(const Selection& selection, const Tensor& values) {
  const auto [own, last] = turns_of(selection, "scatter_add");
  Shape shape{1, own.size(), 1};
  for (int axis = 0; axis < selection.first_chosen; ++axis) shape[0] *= selection.shape[axis];
  shape[2] = values.size() / shape[0] / shape[1];
  const Tensor totals = eval(reshape(copy_of(read_selected(selection, Gather::scatter)), shape));
  const Selection places =
      select_by(totals, IndexList({Slice{}, reshape(last, -1)}), "scatter_add");
  write_selected(places, reshape(values, shape), Write::add, {}, "scatter_add");
  write_selected(selection, reshape(totals, selection.shape), Write::store,
                 broadcast_to(last == own, selection.shape), "scatter_add");
}

}  // namespace

Tensor tensor::find_last_writers(const Selection& selection) {
  const auto [own, last] = turns_of(selection, "scatter");
  return broadcast_to(last == own, selection.shape);
}

void tensor::scatter_selected(const Selection& selection, const Tensor& values, bool adds) {
  if (values.size() == 0) return;
  if (is_complex(values.dtype())) {
    scatter_selected(selection.of(real(selection.array)), real(values), adds);
    return scatter_selected(selection.of(imag(selection.array)), imag(values), adds);
  }
  if (TensorObserver* const following = observer_of(selection.array, values))
    return following->scatter(selection, values, adds);
  const bool can_go_in_order = !is_on_gpu(values) && selection.chosen_count != 0;
  if (adds) {
    const bool is_fixed_point = is_float(values.dtype()) && is_reproducible();
    if (is_fixed_point && selection.chosen_count != 0 && selection.array.layout().is_contiguous() &&
        selection.array.size() > std::max<std::int64_t>(8 * values.size(), 1 << 16))
      return add_few(selection, values);
    // A processor's atomics are slow. A view with gaps needs them, as it may overlap itself.
    if (can_go_in_order && !is_fixed_point && selection.array.layout().is_contiguous() &&
        is_parallel_in_order(selection))
      return write_in_order(selection, values, true);
    return write_selected(selection, values, Write::add, {}, "scatter_add");
  }
  const bool is_one_value = values.layout().first() == values.layout().last();
  const bool has_order = selection.may_repeat && !is_one_value;
  const bool has_rows = selection.first_chosen + selection.chosen_count < selection.shape.rank();
  if (can_go_in_order && (has_order || has_rows)) return write_in_order(selection, values, false);
  std::optional<Tensor> when;
  if (has_order && selection.chosen_count != 0) when = find_last_writers(selection);
  write_selected(selection, values, Write::store, when, "scatter");
}

Tensor gather(const Tensor& x, const IndexList& index) {
  return read_selected(select_by(x, index, "gather"), Gather::gather);
}

void scatter(const Tensor& x, const IndexList& index, TensorOperand values) {
  const Tensor source = as_values(x, values, false, "scatter");
  // One value under a whole mask needs no positions, and so no wait.
  const auto* mask = index.parts.size() == 1 ? std::get_if<Tensor>(&index.parts[0].value) : nullptr;
  if (mask != nullptr && mask->dtype() == bool_ && mask->shape() == x.shape() && source.rank() == 0)
    return x.assign(where(*mask, source, x));
  const Selection selection = select_to_write(x, index, "scatter");
  scatter_selected(selection, stretched(source, selection.shape, "scatter"), false);
}

void scatter_add(const Tensor& x, const IndexList& index, TensorOperand values) {
  const Tensor source = as_values(x, values, true, "scatter_add");
  if (size_of(x.dtype()) < 4) {
    // Atomics need 32 bits.
    const DType wide = is_float(x.dtype()) ? float32 : int32;
    const Tensor totals = astype(x, wide);
    scatter_add(totals, index, astype(source, wide));
    return x.assign(astype(totals, x.dtype()));
  }
  const Selection selection = select_to_write(x, index, "scatter_add");
  scatter_selected(selection, stretched(source, selection.shape, "scatter_add"), true);
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  if (!axis) return take(reshape(x, x.size()), indices, 0);
  require_positions(x, indices, "take");
  std::vector<IndexPart> parts(detail::resolve(*axis, x.rank(), "take")[0], Slice{});
  parts.emplace_back(indices);
  return read_selected(select_by(x, IndexList(std::move(parts)), "take"), Gather::take);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  constexpr const char* action = "take_along_axis";
  require_positions(x, indices, action);
  axis = detail::resolve(axis, x.rank(), action)[0];
  Shape shape = x.shape();
  shape[axis] = 1;
  const std::optional<Shape> common = broadcast_shapes(shape, indices.shape());
  if (indices.rank() != x.rank() || !common) {
    throw ValueError(fmt::format("{}: indices of shape {} do not suit a tensor of shape {}.",
                                 action, to_string(indices.shape()), to_string(x.shape())),
                     "give them its rank, and on the other axes its sizes or 1.");
  }
  shape = *common;
  shape[axis] = x.shape()[axis];
  return read_selected(select_along(broadcast_to(x, shape), broadcast_to(indices, *common), axis),
                       Gather::take_along_axis);
}

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.rank() != 0) return find_nonzero(x, int64);
  throw ValueError("nonzero: a tensor of rank 0 has no positions.", "reshape it to one axis.");
}

}  // namespace lanewise
