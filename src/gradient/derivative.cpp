#include "gradient/derivative.hpp"

#include <algorithm>

#include "derive/slopes.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::gradient {
namespace {

/// Values for a view that repeats no element, and whose axes have falling, positive strides.
struct Ordered {
  Ordered(const Layout& given, Tensor its_values) : values(std::move(its_values)) {
    std::vector<int> repeated, backwards, order;
    view.offset = given.first();
    for (int axis = 0; axis < given.shape.rank(); ++axis) {
      if (given.shape[axis] == 1) continue;
      if (given.strides[axis] < 0) backwards.push_back(axis);
      (given.strides[axis] == 0 ? repeated : order).push_back(axis);
    }
    if (!repeated.empty()) values = sum(values, {repeated, true});
    if (!backwards.empty()) values = flip(values, backwards);
    std::ranges::sort(order, std::greater(),
                      [&](int axis) { return std::abs(given.strides[axis]); });
    Layout from{{}, {}, values.layout().offset};
    for (const int axis : order) {
      view.shape.push_back(given.shape[axis]);
      view.strides.push_back(std::abs(given.strides[axis]));
      from.shape.push_back(given.shape[axis]);
      from.strides.push_back(values.strides()[axis]);
    }
    values = Tensor(values.storage(), from, false);
  }

  /// With zeros around and between, if the view is a box in some shape of `size` elements.
  std::optional<Tensor> padded_to(std::int64_t size) const {
    if (view.shape.rank() == max_rank) return std::nullopt;
    std::vector<Padding> widths;
    std::int64_t outer = size;
    for (int axis = 0; axis <= view.shape.rank(); ++axis) {
      const bool is_real = axis < view.shape.rank();
      const std::int64_t stride = is_real ? view.strides[axis] : 1;
      const std::int64_t before = view.offset % outer / stride;
      const std::int64_t after = outer / stride - before - (is_real ? view.shape[axis] : 1);
      if (outer % stride != 0 || after < 0) {
        if (!view.is_contiguous()) return std::nullopt;
        return pad(reshape(values, -1), {{view.offset, size - view.offset - values.size()}});
      }
      if (is_real || outer > 1) widths.push_back({before, after});
      outer = stride;
    }
    return pad(std::ssize(widths) > values.rank() ? expand_dims(values, -1) : values, widths);
  }

  Layout view;
  Tensor values;
};

Tensor view_of(const Tensor& packed, Layout view, bool is_writable) {
  view.offset += packed.layout().offset;
  return {packed.storage(), view, is_writable};
}

}  // namespace

Tensor zeros_for(const Shape& shape, DType type, const Device& device) {
  return broadcast_to(zeros({}, type, device), shape);
}

std::optional<Change> Derivative::at(const Variable& variable, const Layout& view) {
  if (!values_) return std::nullopt;
  if (!variable.is_all(view)) values_ = contiguous(*values_);
  const Tensor part =
      variable.is_all(view) ? reshape(*values_, view.shape) : view_of(*values_, view, false);
  return Change{tensor::converted(part, variable.type), gaps_};
}

Change Derivative::at_or_zeros(const Variable& variable, const Layout& view) {
  if (std::optional<Change> found = at(variable, view)) return *std::move(found);
  return {zeros_for(view.shape, variable.type, Device(variable.device)), Gaps::masked};
}

void Derivative::add(const Variable& variable, const Layout& view, Change change) {
  if (view.is_empty()) return;
  std::optional<Tensor> whole;
  if (variable.is_all(view) && !is_pinned_) {
    whole = std::move(change.values);
  } else {
    const Ordered part(view, std::move(change.values));
    const bool is_all = variable.is_all(part.view);
    if (!is_pinned_ && part.values.size() >= variable.size / 8)
      whole = is_all ? part.values : part.padded_to(variable.size);
    if (!is_all) gaps_ = Gaps::masked;
    if (!whole) {
      const Tensor target = writable(variable, part.view, derive::change_type(variable.type));
      target += part.values;
    }
  }
  gaps_ = std::max(gaps_, change.gaps);
  if (!whole) return;
  values_ = values_ ? tensor::converted(*values_, derive::change_type(variable.type)) +
                          reshape(*whole, values_->shape())
                    : *std::move(whole);
}

void Derivative::replace(const Variable& variable, const Layout& view,
                         const std::optional<Change>& change) {
  if (variable.is_all(view) && !is_pinned_) *this = {};
  if (!values_) return change ? add(variable, view, *change) : void();
  const Tensor target = writable(variable, view, values_->dtype());
  change ? target.assign(change->values) : target.assign(0);
  gaps_ = std::max(gaps_, change ? change->gaps : Gaps::masked);
}

Tensor Derivative::pin(const Variable& variable, const Layout& view) {
  Tensor target = writable(variable, view, variable.type);
  gaps_ = Gaps::masked;
  is_pinned_ = true;
  return target;
}

Tensor Derivative::release(const Variable& variable, const Layout& view) {
  if (!variable.is_all(view)) return astype(at_or_zeros(variable, view).values, variable.type);
  return writable(variable, view, variable.type);
}

Tensor Derivative::writable(const Variable& variable, const Layout& view, DType type) {
  if (!values_) {
    values_ = zeros(variable.size, type, Device(variable.device));
  } else if (!is_pinned_ && (!is_alone(*values_) || values_->dtype() != type)) {
    values_ = astype(*values_, type);
  }
  return view_of(*values_, view, true);
}

}  // namespace lanewise::detail::gradient
