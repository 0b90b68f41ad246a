// From an index to a selection.
#include "tensor/index/selection.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/operands/broadcast.hpp"

namespace lanewise::detail::tensor {
namespace {

int axes_named_by(const IndexPart& part) {
  if (const auto* chooser = std::get_if<Tensor>(&part.value))
    return chooser->dtype() == bool_ ? chooser->rank() : 1;
  return std::get<Subscript>(part.value).kind <= Subscript::Kind::slice ? 1 : 0;
}

/// Splits an index into a view, and tensors of positions for some of its axes.
class IndexReader {
 public:
  IndexReader(const Tensor& x, const IndexList& index, const char* action)
      : x_(x), action_(action), unnamed_(x.rank()) {
    for (const IndexPart& part : index.parts) unnamed_ -= axes_named_by(part);
    if (unnamed_ < 0) {
      throw ValueError(fmt::format("{}: a tensor of shape {} is given indices for {} axes.", action,
                                   to_string(x.shape()), x.rank() - unnamed_),
                       "give at most one index for each axis; a mask counts for all of its own.");
    }
    bool in_run = false;
    for (const IndexPart& part : index.parts) {
      const auto* chooser = std::get_if<Tensor>(&part.value);
      // Beside tensors, a plain position counts as one of rank 0.
      const bool chooses =
          chooser != nullptr || std::get<Subscript>(part.value).kind == Subscript::Kind::position;
      if (chooses && !in_run) first_chosen = ++runs_ == 1 ? view_rank_ : 0;
      in_run = chooses;
      chooser != nullptr ? add(*chooser) : add(std::get<Subscript>(part.value));
      axis_ += axes_named_by(part);
    }
  }

  std::vector<Subscript> basic;
  std::vector<std::pair<int, Tensor>> positions;  // With the axis of the view.
  int first_chosen = 0;
  bool may_repeat = false;

 private:
  void add(const Subscript& part) {
    basic.push_back(part);
    if (part.kind == Subscript::Kind::ellipsis) axis_ += unnamed_;
    view_rank_ += part.kind == Subscript::Kind::ellipsis   ? unnamed_
                  : part.kind == Subscript::Kind::position ? 0
                                                           : 1;
  }

  void add(const Tensor& chooser) {
    if (chooser.dtype() != bool_) {
      require_positions(x_, chooser, action_);
      may_repeat = true;
      return choose(Slice{}, chooser);
    }
    require_same_device(x_, chooser, action_);
    const Shape& shape = chooser.shape();
    if (axis_ + shape.rank() > x_.rank() ||
        !std::equal(
            shape.begin(), shape.end(), x_.shape().begin() + axis_,
            [](std::int64_t own, std::int64_t covered) { return own == covered || own == 0; })) {
      throw ValueError(fmt::format("{}: a mask of shape {} is used from axis {} of the shape {}.",
                                   action_, to_string(shape), axis_, to_string(x_.shape())),
                       "give the mask the sizes of the axes that it covers.");
    }
    const DType type = position_type(chooser.size());
    if (shape.rank() == 0) return choose(newaxis, find_nonzero(reshape(chooser, 1), type)[0]);
    for (const Tensor& found : find_nonzero(chooser, type)) choose(Slice{}, found);
  }

  void choose(const Subscript& part, const Tensor& chooser) {
    positions.emplace_back(view_rank_, chooser);
    add(part);
  }

  const Tensor& x_;
  const char* action_;
  int unnamed_;
  int axis_ = 0;
  int view_rank_ = 0;
  int runs_ = 0;  // Of neighbouring entries that choose. If several, their axes go first.
};

}  // namespace

void require_positions(const Tensor& x, const Tensor& positions, const char* action) {
  require_same_device(x, positions, action);
  if (is_integer(positions.dtype())) return;
  throw TypeError(fmt::format("{}: the indices hold {}, not integers.", action,
                              lanewise::to_string(positions.dtype())),
                  "convert them with lw::astype.");
}

Selection select_along(const Tensor& x, const Tensor& positions, int axis) {
  Selection selection{x, positions.shape(), {}};
  for (int other = 0; other < x.rank(); ++other) selection.sources.push_back({{}, other});
  selection.sources[axis].positions = positions;
  return selection;
}

Selection select_by(const Tensor& x, const IndexList& index, const char* action) {
  const IndexReader reader(x, index, action);
  Shape chosen;
  for (const auto& [axis, positions] : reader.positions) {
    const std::optional<Shape> common = broadcast_shapes(chosen, positions.shape());
    if (!common) {
      throw ValueError(fmt::format("{}: indices of the shapes {} and {} do not broadcast.", action,
                                   to_string(chosen), to_string(positions.shape())),
                       "counting from the last axis, their sizes must be equal or 1.");
    }
    chosen = *common;
  }
  Selection selection{x.subscript(reader.basic), {}, {}, reader.first_chosen, chosen.rank(),
                      reader.may_repeat};
  selection.sources.resize(selection.array.rank());
  for (const auto& [axis, positions] : reader.positions)
    selection.sources[axis].positions = positions;

  int whole = 0;
  const auto place_chosen = [&] {
    if (whole++ != reader.first_chosen) return;
    for (const std::int64_t size : chosen) selection.shape.push_back(size);
  };
  for (int axis = 0; axis < selection.array.rank(); ++axis) {
    if (selection.sources[axis].positions) continue;
    place_chosen();
    selection.sources[axis].axis = selection.shape.rank();
    selection.shape.push_back(selection.array.shape()[axis]);
  }
  place_chosen();
  for (Selection::Source& source : selection.sources) {
    if (!source.positions) continue;
    for (int axis = reader.first_chosen + chosen.rank(); axis < selection.shape.rank(); ++axis)
      source.positions = expand_dims(*source.positions, -1);
    source.positions = broadcast_to(*source.positions, selection.shape);
  }
  return selection;
}

}  // namespace lanewise::detail::tensor
