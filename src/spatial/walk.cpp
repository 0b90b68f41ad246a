#include "spatial/walk.hpp"

#include <cmath>

#include "lanewise/tensor/dtypes.hpp"
#include "spatial/tree.hpp"

namespace lanewise::detail::spatial {

Walk::Walk(const Parameters& tree, Location where)
    : boxes_(tree.part(0)),
      links_(tree.part(1)),
      axes_(tree.form.axes),
      where_(where),
      trail_(make_point(3, [](int) { return cast(0, uint32); })) {
  tree.require_sound(where);
}

Value Walk::link(const Value& node, int which) const {
  return links_.field(which)[known_below(node, links_.shape() - 1)];
}

Value Walk::has_waiting_child() const { return (trail_[0] | trail_[1] | trail_[2]) != 0U; }

Value Walk::begin(const BoxTest& test) {
  begin_loop(where_);
  // Lanes meet again after this loop, so that they test their leaves together.
  begin_loop(where_);
  if_(is_done_here_, [&] {
    if_(!has_waiting_child(), [] { break_(); });
    go_to_waiting_child();
  });
  is_done_here_ = at_ == no_child;
  if_(at_ >= 0, [&] { go_down(test); });
  if_((at_ < 0) & (at_ != no_child), [] { break_(); });
  end_block();
  if_(is_done_here_, [] { break_(); });
  is_done_here_ = true;
  return ~at_;
}

void Walk::go_down(const BoxTest& test) {
  const Value node = known_below(at_, boxes_.shape() - 1);
  const Point corners = fields_of(boxes_, node, 0, 4 * axes_);
  const auto corner = [&](int which) {
    return make_point(axes_, [&](int k) { return corners[which * axes_ + k]; });
  };
  const Value left_child = link(at_, 0), right_child = link(at_, 1);
  const Verdict left = test({corner(0), corner(1)}), right = test({corner(2), corner(3)});
  is_done_here_ = !(left.passes | right.passes);
  Value goes_right = !left.passes;
  if (left.nearness && right.nearness)
    goes_right |= right.passes & (*right.nearness < *left.nearness);
  const Value child = select(goes_right, right_child, left_child);
  if_(!is_done_here_, [&] {
    for (const int k : {2, 1}) trail_[k] = trail_[k] << 1 | trail_[k - 1] >> 31;
    trail_[0] = trail_[0] << 1 | cast(left.passes & right.passes, uint32);
    parent_ = at_;
    at_ = child;
  });
}

void Walk::go_to_waiting_child() {
  while_([&] { return (trail_[0] & 1U) == 0U; },
         [&] {
           for (const int k : {0, 1}) trail_[k] = trail_[k] >> 1 | trail_[k + 1] << 31;
           trail_[2] >>= 1;
           at_ = parent_;
           parent_ = link(parent_, parent_link);
         });
  trail_[0] ^= 1U;
  at_ ^= link(parent_, 0) ^ link(parent_, 1);
}

Ray::Ray(const Point& its_origin, const Point& its_direction, const Value& limit,
         const char* subject, Location where)
    : origin(its_origin), direction(unit(its_direction)) {
  check(is_finite(origin) & is_finite(direction) & !isnan(limit),
        std::string(subject) + " is given a ray with a NaN, an infinity or no direction", where);
  // A finite inverse never makes a NaN.
  const double least = 4 * finfo(limit.dtype()).smallest_normal;
  inverse_ = make_point(origin.size(), [&](int k) {
    const Value slope = stop_gradient(direction[k]);
    return 1 / select(abs(slope) < least, least, slope);
  });
}

Verdict Ray::meets(const Box& box, const Value& limit, bool is_exact) const {
  Value enters = limit.like(0), leaves = limit, is_level = cast(true, bool_);
  for (std::size_t k = 0; k < origin.size(); ++k) {
    const Value start = stop_gradient(origin[k]);
    const Value first = (box.low[k] - start) * inverse_[k],
                second = (box.high[k] - start) * inverse_[k];
    const Value is_parallel = is_exact ? direction[k] == 0 : cast(false, bool_);
    enters = select(is_parallel, enters, max(enters, min(first, second)));
    leaves = select(is_parallel, leaves, min(leaves, max(first, second)));
    is_level &= (!is_parallel) | ((box.low[k] <= start) & (start <= box.high[k]));
  }
  return {is_level & (enters <= leaves * (1 + 8 * finfo(limit.dtype()).eps)), enters};
}

}  // namespace lanewise::detail::spatial
