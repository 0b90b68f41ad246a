#include "passes/interval.hpp"

#include <algorithm>
#include <optional>

namespace lanewise::detail::passes {
namespace {

using Bound = Interval::Bound;

Interval truth(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

template <class Function>
Interval corners(const Interval& a, const Interval& b, const Function& function) {
  const auto [low, high] = std::minmax({function(a.low, b.low), function(a.low, b.high),
                                        function(a.high, b.low), function(a.high, b.high)});
  return {low, high};
}

Bound floor_divide(Bound a, Bound b) { return a / b - (a % b < 0 ? 1 : 0); }

/// The least number of the form 2^k - 1 that is at least `value`.
Bound fill_bits(Bound value) {
  Bound mask = 0;
  while (mask < value) mask = mask * 2 + 1;
  return mask;
}

std::optional<Interval> apply_bool(Op op, const Interval& a, const Interval& b) {
  const bool apart = a.meet(b).is_empty();
  const bool equal = a.low == a.high && b.is(a.low);
  switch (op) {
    case Op::eq: return truth(equal, apart);
    case Op::ne:
    case Op::bit_xor: return truth(apart, equal);
    case Op::lt: return truth(a.high < b.low, a.low >= b.high);
    case Op::le: return truth(a.high <= b.low, a.low > b.high);
    case Op::bit_not: return truth(a.is(0), a.is(1));
    case Op::bit_and: return truth(a.is(1) && b.is(1), a.is(0) || b.is(0));
    case Op::bit_or: return truth(a.is(1) || b.is(1), a.is(0) && b.is(0));
    default: return std::nullopt;
  }
}

/// The exact range, as if nothing wrapped.
std::optional<Interval> apply_exact(Op op, const Interval& a, const Interval& b) {
  constexpr Bound large = Bound{1} << 63;  // Products of smaller numbers fit a `Bound`.
  const bool small_count = b.low >= 0 && b.high < 62;
  switch (op) {
    case Op::add: return Interval{a.low + b.low, a.high + b.high};
    case Op::sub: return Interval{a.low - b.high, a.high - b.low};
    case Op::neg: return Interval{-a.high, -a.low};
    case Op::abs: return Interval{std::max({a.low, -a.high, Bound{0}}), std::max(a.high, -a.low)};
    case Op::min: return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::max: return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::cast: return a;
    case Op::popcount:
    case Op::countl_zero:
    case Op::countr_zero: return Interval{0, 64};
    case Op::mul:
      if (a.high > large || b.high > large) break;
      return corners(a, b, [](Bound x, Bound y) { return x * y; });
    case Op::shl:
      if (!small_count) break;
      return corners(a, b, [](Bound x, Bound y) { return x * (Bound{1} << y); });
    case Op::shr:
      if (!small_count) break;
      return corners(a, b, [](Bound x, Bound y) { return x >> y; });
    case Op::div:
      if (b.low <= 0) break;
      return corners(a, b, [](Bound x, Bound y) { return x / y; });
    case Op::floor_div:
      if (b.low <= 0) break;
      return corners(a, b, floor_divide);
    case Op::rem:
    case Op::floor_mod:
      if (b.low <= 0) break;
      if (a.low >= 0) return a.high < b.low ? a : Interval{0, std::min(a.high, b.high - 1)};
      return Interval{op == Op::rem ? 1 - b.high : 0, b.high - 1};
    case Op::bit_and:
      if (a.low < 0 && b.low < 0) break;
      return Interval{0, a.low < 0 ? b.high : b.low < 0 ? a.high : std::min(a.high, b.high)};
    case Op::bit_or:
    case Op::bit_xor:
      if (a.low < 0 || b.low < 0) break;
      return Interval{0, fill_bits(std::max(a.high, b.high))};
    default: break;
  }
  return std::nullopt;
}

}  // namespace

Interval Interval::of_type(DType type) {
  if (!is_integer(type)) return {0, 1};
  return {exactly(type, lowest_bits(type)).low, exactly(type, highest_bits(type)).low};
}

Interval Interval::exactly(DType type, Bits bits) {
  if (is_float(type)) return of_type(type);
  const Bound value = is_signed(type) ? Bound{static_cast<std::int64_t>(bits)} : Bound{bits};
  return {value, value};
}

Interval Interval::hull(const Interval& other) const {
  if (is_empty() || other.is_empty()) return is_empty() ? other : *this;
  return {std::min(low, other.low), std::max(high, other.high)};
}

Interval Interval::meet(const Interval& other) const {
  return {std::max(low, other.low), std::min(high, other.high)};
}

Interval apply_interval(Op op, DType result, const Interval& a, const Interval& b) {
  const Interval all = Interval::of_type(result);
  if (a.is_empty() || b.is_empty()) return all;
  const std::optional<Interval> exact =
      result == bool_ ? apply_bool(op, a, b) : apply_exact(op, a, b);
  if (!exact) return all;
  // A sum whose every value wraps, as an unsigned `x + -1` may, is still one range.
  const Bound turn = op == Op::add && exact->low > all.high ? all.high - all.low + 1 : 0;
  const Interval wrapped{exact->low - turn, exact->high - turn};
  return all.holds(wrapped) ? wrapped : all;
}

bool may_wrap(Op op, DType result, const Interval& a, const Interval& b) {
  const std::optional<Interval> exact = apply_exact(op, a, b);
  return a.is_empty() || b.is_empty() || !exact || !Interval::of_type(result).holds(*exact);
}

}  // namespace lanewise::detail::passes
