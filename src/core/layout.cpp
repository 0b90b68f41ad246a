#include "lanewise/core/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <vector>

#include "core/report.hpp"
#include "lanewise/core/host_view.hpp"

namespace lanewise::detail {
namespace {

/// Any of 0, `step`, ..., `count * step` bytes.
struct Term {
  std::int64_t step;
  std::int64_t count;
};

/// Whether one choice from each term can add up to a number in [low, high]. The terms have
/// decreasing steps and add up to at most `reach`.
bool can_sum_to(std::span<const Term> terms, std::int64_t reach, std::int64_t low,
                std::int64_t high, int& budget) {
  if (high < 0 || low > reach) return false;
  if (terms.empty() || --budget < 0) return true;
  const auto [step, count] = terms.front();
  const std::int64_t rest = reach - step * count;
  const std::int64_t least = std::max<std::int64_t>(0, (low - rest + step - 1) / step);
  for (std::int64_t k = least; k <= std::min(count, high / step); ++k) {
    if (can_sum_to(terms.subspan(1), rest, low - k * step, high - k * step, budget)) return true;
  }
  return false;
}

}  // namespace

Layout Layout::contiguous(const Shape& shape, std::int64_t offset) {
  shape.size();  // Refuses sizes whose strides would overflow.
  Layout layout{shape, shape, offset};
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return layout;
}

bool Layout::is_empty() const { return std::find(shape.begin(), shape.end(), 0) != shape.end(); }

bool Layout::is_contiguous() const {
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != stride) return is_empty();
    stride *= shape[axis];
  }
  return true;
}

std::int64_t Layout::first() const {
  std::int64_t position = offset;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (strides[axis] < 0) position += (shape[axis] - 1) * strides[axis];
  }
  return position;
}

std::int64_t Layout::last() const {
  std::int64_t position = offset;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (strides[axis] > 0) position += (shape[axis] - 1) * strides[axis];
  }
  return position;
}

bool may_overlap_itself(const Layout& layout) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (layout.shape[axis] > 1)
      axes.emplace_back(std::abs(layout.strides[axis]), layout.shape[axis]);
  }
  std::ranges::sort(axes);
  std::int64_t span = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= span) return !layout.is_empty();
    span += stride * (size - 1);
  }
  return false;
}

bool may_overlap(const Layout& a, std::int64_t a_element_bytes, const Layout& b,
                 std::int64_t b_element_bytes, std::int64_t distance) {
  if (a.is_empty() || b.is_empty()) return false;
  // Walk up from the first element of `a` and down from the last of `b`, and look for a meeting.
  Term terms[2 * max_rank];
  int used = 0;
  std::int64_t reach = 0;
  const auto add_axes = [&](const Layout& layout, std::int64_t element_bytes) {
    for (int axis = 0; axis < layout.shape.rank(); ++axis) {
      const Term term{std::abs(layout.strides[axis]) * element_bytes, layout.shape[axis] - 1};
      if (term.step == 0 || term.count == 0) continue;
      reach += term.step * term.count;
      Term* place = std::find_if(terms, terms + used, [&](Term t) { return t.step <= term.step; });
      if (place != terms + used && place->step == term.step) {
        place->count += term.count;
      } else {
        std::copy_backward(place, terms + used, terms + used + 1);
        *place = term;
        ++used;
      }
    }
  };
  add_axes(a, a_element_bytes);
  add_axes(b, b_element_bytes);
  const std::int64_t gap = distance + b.last() * b_element_bytes - a.first() * a_element_bytes;
  int budget = 4096;
  return can_sum_to({terms, terms + used}, reach, gap - a_element_bytes + 1,
                    gap + b_element_bytes - 1, budget);
}

Layout strided_layout(const Shape& shape, const Shape& strides) {
  shape.size();
  if (strides.rank() != shape.rank()) {
    throw ValueError(
        fmt::format("the shape {} is given the strides {}.", to_string(shape), to_string(strides)),
        "give one stride for each axis.");
  }
  return {shape, strides};
}

Layout layout_for(std::size_t count, const Shape& shape) {
  if (static_cast<std::size_t>(shape.size()) != count) {
    throw ValueError(fmt::format("{} elements cannot have the shape {}, which holds {}.", count,
                                 to_string(shape), shape.size()),
                     "give sizes whose product is the number of elements.");
  }
  return Layout::contiguous(shape);
}

}  // namespace lanewise::detail
