// Each step exchanges one bit of the line's number with that bit of the lane's.
#include "tensor/turn_block.hpp"

#include <algorithm>

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

/// The lines in registers at once.
constexpr int most_lines = 4;

void exchange(Expr& low, Expr& high, int bit) {
  ir::Builder& out = *low.builder;
  const Expr lane = out.query(Op::subgroup_lane, int32);
  const Expr is_low = (lane & bit) == 0;
  const Expr next = out.select(is_low, low, shuffled(high, lane ^ bit));
  high = out.select(is_low, shuffled(low, lane ^ bit), high);
  low = next;
}

}  // namespace

void turn_block(int array, Expr first, int stride, int lanes) {
  ir::Builder& out = *first.builder;
  for (int apart = 1; apart < lanes; apart *= most_lines) {
    const int count = std::min(most_lines, lanes / apart);
    out.for_(first.like(0), first.like(lanes / count), [&](Expr k) {
      const Expr start = first + ((k & -apart) * count + (k & (apart - 1))) * stride;
      const auto place = [&](int line) { return Position{start + line * apart * stride}; };
      std::vector<Expr> lines(count);
      for (int line = 0; line < count; ++line) lines[line] = emit_load(out, array, place(line));
      for (int bit = 1; bit < count; bit *= 2) {
        for (int line = 0; line < count; ++line) {
          if ((line & bit) == 0) exchange(lines[line], lines[line + bit], bit * apart);
        }
      }
      for (int line = 0; line < count; ++line) emit_store(out, array, place(line), lines[line]);
    });
  }
}

}  // namespace lanewise::detail::tensor
