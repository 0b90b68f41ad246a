// Reductions over a whole grid.
#include "grid/whole.hpp"

#include "core/report.hpp"
#include "gradient/marks.hpp"
#include "grid/cells.hpp"
#include "grid/derivative/ports.hpp"
#include "grid/derivative/sweep.hpp"
#include "grid/ranks.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "runtime/launch/reproducible_kernel.hpp"
#include "runtime/work/waits.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise {
namespace detail::grid {
namespace {

std::vector<int> first_axes(int count) {
  std::vector<int> list;
  while (std::ssize(list) < count) list.push_back(static_cast<int>(list.size()));
  return list;
}

// The cells' axes come last in the launch, so that neighbouring lanes add to one element.
void sum_kernel(const AnyLanes& lanes, const AnyArray& values, const AnyArray& totals) {
  const std::vector<Value> position = lanes.position();
  atomic_add(totals[std::vector(position.begin(), position.begin() + totals.rank())],
             cast(values[position], totals.dtype()));
}

/// A linear map between values of `shape`, whose first `axes` are a rank's cells, and one value.
class OverCells : public gradient::Operation {
 public:
  OverCells(Shape shape, int axes, Communicator comm)
      : shape_(shape), axes_(axes), comm_(std::move(comm)) {}

  bool is_collective() const override { return comm_.size() > 1; }

  gradient::Flow flow(gradient::Mode /*mode*/, const gradient::Ports& active) const override {
    return {{false, on_any_rank(comm_, active)[0]}};
  }

 protected:
  static Tensor tangent_of(gradient::Forward& step) {
    const std::optional<gradient::Change> own = step.tangent(0);
    return own ? own->values : zeros_like(step.operands()[0].view);
  }

  Shape shape_;
  int axes_;
  Communicator comm_;
};

/// A value that all ranks have, at each of this rank's cells.
class Broadcast final : public OverCells {
 public:
  using OverCells::OverCells;

  std::vector<Tensor> run(std::span<const gradient::Operand> operands) const override {
    return {copy_of(broadcast_to(operands[0].view, shape_))};
  }

  std::vector<Tensor> push(gradient::Forward& step) const override;

  // The first rank gets it all, so that the ranks' gradients add up without rounding.
  void pull(gradient::Backward& step) const override {
    const Tensor all = sum_over_ranks(step.in_place(1), axes_, comm_);
    if (step.is_wanted(0) && comm_.rank() == 0) step.add(0, {all, gradient::Gaps::masked});
  }
};

Tensor spread(const Tensor& value, const Shape& shape, const Communicator& comm) {
  if (is_complex(value.dtype()))
    return tensor::by_parts(value, [&](const Tensor& part) { return spread(part, shape, comm); });
  if (!is_float(value.dtype()) || !is_watched()) return broadcast_to(value, shape);
  const gradient::Operand operand{value};
  return gradient::perform(std::make_shared<Broadcast>(shape, shape.rank() - value.rank(), comm),
                           {&operand, 1})[0];
}

std::vector<Tensor> Broadcast::push(gradient::Forward& step) const {
  step.set(1, {spread(tangent_of(step), shape_, comm_), gradient::Gaps::masked});
  return step.run();
}

class Sum final : public OverCells {
 public:
  using OverCells::OverCells;

  std::vector<Tensor> run(std::span<const gradient::Operand> operands) const override {
    const Tensor& values = operands[0].view;
    Shape kept;
    for (int axis = axes_; axis < shape_.rank(); ++axis) kept.push_back(shape_[axis]);
    std::vector<int> last = first_axes(axes_);
    for (int& axis : last) axis += kept.rank();
    const ArrayRef terms = moveaxis(values, first_axes(axes_), last).evaluated();
    const Tensor totals = eval(zeros(kept, promote(values.dtype(), float32), values.device()));

    const ThreadChoice exact(Reproducible::yes);
    std::optional<PooledSums> pooled;
    if (comm_.size() > 1) {
      pooled.emplace([&](const ArrayRef& array, PooledSums::By by) {
        const Tensor own = Storage::wrap(array);
        const Reduce op = by == PooledSums::By::sum ? Reduce::sum : Reduce::max;
        own.assign(astype(all_reduce(own, op, comm_), own.dtype()));
      });
    }
    launch_library({"sum of a grid"}, terms.layout.shape, sum_kernel, as_in(terms),
                   as_inout(totals));
    return {astype(totals, values.dtype())};
  }

  std::vector<Tensor> push(gradient::Forward& step) const override {
    step.set(1, {sum_over_ranks(tangent_of(step), axes_, comm_), gradient::Gaps::masked});
    return step.run();
  }

  // Every rank has used this rank's terms.
  void pull(gradient::Backward& step) const override {
    const Tensor all = spread(all_reduce(step.in_place(1), Reduce::sum, comm_), shape_, comm_);
    if (step.is_wanted(0)) step.add(0, {all, gradient::Gaps::masked});
  }
};

/// The grid's own cells, unless `values` are given.
Tensor values_for(const lanewise::Grid& grid, const std::optional<Tensor>& values,
                  const char* action) {
  if (!values) return grid.interior();
  const GridLayout& layout = grid.cells().geometry();
  const Shape own = to_shape(layout.size, layout.rank);
  if (values->rank() < own.rank() || !std::equal(own.begin(), own.end(), values->shape().begin())) {
    throw ValueError(fmt::format("a grid's {} is given values of shape {}, for cells of shape {}.",
                                 action, to_string(values->shape()), to_string(own)),
                     "give values whose first axes are those of interior().");
  }
  return *values;
}

Tensor extreme_of(const lanewise::Grid& grid, const Tensor& values, Reduce op) {
  const ReduceOptions over{first_axes(grid.shape().rank())};
  const Tensor plain = stop_gradient(values);
  Tensor found = all_reduce(op == Reduce::min ? min(plain, over) : max(plain, over), op,
                            grid.cells().geometry().comm);
  if (!is_float(found.dtype())) return found;
  if (!is_watched()) return found + 0;  // That settles which zero it is.
  // A zero with the slope: all the cells that tie share it equally, on whichever ranks they are.
  const Tensor ties = (plain == found) && isfinite(plain);
  const DType wide = promote(values.dtype(), float32);
  const Tensor zero = grid.sum(astype(where(ties, values - plain, 0), wide)) /
                      maximum(grid.sum(astype(ties, wide)), 1);
  return found + astype(zero, found.dtype());
}

}  // namespace

Tensor sum_over_ranks(const Tensor& values, int axes, const Communicator& comm) {
  if (is_complex(values.dtype())) {
    return tensor::by_parts(values,
                            [&](const Tensor& part) { return sum_over_ranks(part, axes, comm); });
  }
  if (!is_float(values.dtype()))
    return all_reduce(sum(values, {first_axes(axes)}), Reduce::sum, comm);
  if (comm.size() > 1) {
    require_may_wait(values.device().state());
    std::string kind = to_string(values.dtype());
    for (int axis = axes; axis < values.rank(); ++axis)
      kind += fmt::format(" x {}", values.shape()[axis]);
    if (!comm.ranks()->agree_on(kind)) {
      throw ValueError(fmt::format("a grid's sum on rank {} is given {} for each cell, and another "
                                   "rank's values differ.",
                                   comm.rank(), kind),
                       "give every rank's values the same type, and the same further axes.");
    }
  }
  const gradient::Operand operand{values};
  return gradient::perform(std::make_shared<Sum>(values.shape(), axes, comm), {&operand, 1})[0];
}

}  // namespace detail::grid

using namespace detail::grid;

Tensor Grid::sum(const std::optional<Tensor>& values) const {
  return sum_over_ranks(values_for(*this, values, "sum"), shape().rank(), cells_->geometry().comm);
}

Tensor Grid::mean(const std::optional<Tensor>& values) const {
  const Tensor terms = values_for(*this, values, "mean");
  if (!detail::is_half(terms.dtype())) return sum(terms) / static_cast<double>(shape().size());
  return astype(mean(astype(terms, float32)), terms.dtype());
}

Tensor Grid::broadcast(const Tensor& value) const {
  const GridLayout& layout = cells_->geometry();
  Shape shape = to_shape(layout.size, layout.rank);
  for (const std::int64_t size : value.shape()) shape.push_back(size);
  return spread(value, shape, layout.comm);
}

Tensor Grid::min(const std::optional<Tensor>& values) const {
  return extreme_of(*this, values_for(*this, values, "min"), Reduce::min);
}

Tensor Grid::max(const std::optional<Tensor>& values) const {
  return extreme_of(*this, values_for(*this, values, "max"), Reduce::max);
}

}  // namespace lanewise
