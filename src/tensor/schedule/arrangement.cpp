#include "tensor/schedule/arrangement.hpp"

#include <algorithm>
#include <cstdlib>

namespace lanewise::detail::tensor {
namespace {

/// A tile's elements are this far apart at most, if they are to share accesses.
constexpr std::int64_t longest_stride = 4;

}  // namespace

Affine guide_of(const Body& body) {
  const std::vector<Access> accesses = body.accesses();
  const auto elements = [](const Access& access) { return access.bytes / access.element_bytes; };
  return body.places[std::ranges::max_element(accesses, {}, elements)->place].index;
}

bool walks_as_one(const Body& body, const Place& place, std::span<const int> axes) {
  for (std::size_t k = 1; k < axes.size(); ++k) {
    if (place.index.by[axes[k - 1]] != place.index.by[axes[k]] * body.axes[axes[k]].size)
      return false;
  }
  return true;
}

std::vector<int> arrange(Body& body, Axis::Role role, const Affine& guide) {
  std::vector<int> list = body.axes_in(role);
  if (list.empty()) return {body.add(Axis{1, role})};
  // An axis along which the guide repeats says nothing about memory, and goes first.
  std::ranges::stable_sort(list, std::greater(), [&](int axis) {
    return static_cast<std::uint64_t>(std::abs(guide.by[axis])) - 1;
  });
  for (std::size_t k = list.size() - 1; k > 0; --k) {
    const std::span<const int> pair(&list[k - 1], 2);
    if (!std::ranges::all_of(body.places,
                             [&](const Place& place) { return walks_as_one(body, place, pair); }))
      continue;
    body.axes[pair[1]].size *= body.axes[pair[0]].size;
    body.axes[pair[0]] = {1, Axis::Role::none};
    for (Place& place : body.places) place.index.by[pair[0]] = 0;
    list.erase(list.begin() + static_cast<std::ptrdiff_t>(k) - 1);
  }
  body.annotate();
  return list;
}

void join_axes(Body& body, std::vector<int>& list, std::size_t first) {
  if (first + 1 >= list.size()) return;
  Axis whole{1, body.axes[list[first]].role};
  whole.digits.assign(list.begin() + static_cast<std::ptrdiff_t>(first), list.end());
  for (const int digit : whole.digits) {
    whole.size *= body.axes[digit].size;
    body.axes[digit].role = Axis::Role::none;
  }
  const int number = body.add(whole);
  for (Place& place : body.places) {
    if (!walks_as_one(body, place, whole.digits)) continue;
    place.index.by[number] = place.index.by[list.back()];
    for (const int digit : whole.digits) place.index.by[digit] = 0;
  }
  list.resize(first);
  list.push_back(number);
  body.annotate();
}

int widest_tile(const Body& body, int axis, const Machine& machine) {
  int largest = 0;
  for (const Access& access : body.accesses()) {
    const std::int64_t stride = std::abs(body.places[access.place].index.by[axis]);
    // Wider tiles than 8 cost more registers than they save.
    if (stride != 0 && stride <= longest_stride)
      largest = std::max({largest, access.element_bytes, 2});
  }
  return largest == 0 || body.is_small() ? 1 : std::max(machine.target.vector_bytes / largest, 1);
}

bool may_stray(const Body& body, const Place& place, const ArrayInfo& array) {
  const Box box = body.box();
  return place.index.least(box) < 0 || place.index.greatest(box) >= array.size;
}

bool is_aligned(const Body& body, const std::vector<ArrayInfo>& arrays, int axis, int tile) {
  const std::vector<bool> is_speculative = body.speculative_steps();
  const std::vector<int>& digits = body.axes[axis].digits;
  const bool has_whole_digit = !digits.empty() && body.axes[digits.back()].size % tile == 0;
  AxisSet along = only(axis);
  for (const int digit : digits) along |= only(digit);
  double all = 0, aligned = 0;
  for (const Access& access : body.accesses()) {
    const Place& place = body.places[access.place];
    if ((place.index.axes() & along) == 0) continue;
    all += access.bytes;
    const int fastest = has_whole_digit && place.index.by[axis] == 0 ? digits.back() : axis;
    const std::int64_t stride = std::abs(place.index.by[fastest]);
    std::int64_t others = access.step < 0 && stride == 1 ? place.index.start : 0;
    for (int k = 0; k < max_axes; ++k) others |= k != fastest ? place.index.by[k] : 0;
    for (const std::int64_t picked : place.picked) others |= picked;
    const ArrayInfo& array = arrays[access.array];
    if (access.step >= 0 && is_speculative[access.step] && may_stray(body, place, array))
      others |= array.size;
    if (stride != 0 && stride <= longest_stride && array.is_aligned && others % tile == 0) {
      aligned += access.bytes;
    } else if (access.step < 0) {
      return false;  // No cache makes up for scattered stores.
    }
  }
  return aligned >= 0.7 * all;
}

void tile_inner_axes(Body& body, const std::vector<ArrayInfo>& arrays, const Machine& machine) {
  for (const int number : body.axes_in(Axis::Role::inner)) {
    Axis& axis = body.axes[number];
    if (axis.has_fixed_order) continue;
    const int tile = machine.is_gpu() ? std::min(widest_tile(body, number, machine), 4) : 4;
    if (axis.size % tile == 0 && (!machine.is_gpu() || is_aligned(body, arrays, number, tile)))
      axis.tile = tile;
    axis.walk.levels = levels_for(axis.tiles());
  }
}

}  // namespace lanewise::detail::tensor
