// An index is a sum of multiples of *digits*: positions of the lane, iterations of loops, and
// values of which only the range is known. Where two such sums are equal, and their largest terms
// have one factor that the rest cannot make up, those digits are equal too:
//
//   4 * i + k == 4 * j + 3, with k from 0 to 3, gives i == j
#pragma once

#include <optional>
#include <set>
#include <span>

#include "passes/interval.hpp"

namespace lanewise::detail::derive {

using passes::Interval;
using Bound = Interval::Bound;

/// Products of numbers up to this fit a `Bound`.
inline constexpr Bound huge = Bound{1} << 62;
constexpr Bound magnitude(Bound x) { return x < 0 ? -x : x; }

struct Digit {
  enum Kind : std::uint8_t { group, lane, loop, unknown };
  Kind kind;
  ir::Value which;  // An axis or an instruction.
  /// Of a digit that stands as `(digit + shift) % modulus`.
  std::int64_t shift = 0, modulus = 0;

  auto operator<=>(const Digit& other) const = default;
};

struct Multiple {
  Digit digit;
  Bound factor, count;  // The digit is below `count`.
};

/// `constant` plus its terms.
struct Form {
  Bound constant = 0;
  std::vector<Multiple> terms = {};  // The largest factor is last.

  Interval range(std::size_t count) const {
    Interval result{constant, constant};
    for (const Multiple& term : std::span(terms).first(count))
      (term.factor < 0 ? result.low : result.high) += term.factor * (term.count - 1);
    return result;
  }
  Interval range() const { return range(terms.size()); }
};

/// A digit that takes the values of a range.
Form form_of(Digit digit, Interval range);
/// `a + factor * b`, unless that is huge.
std::optional<Form> combine(Form a, Bound factor, const Form& b);
/// Whether two forms, each with digits of its own, can have one value. It adds to `equal` the
/// digits that must then agree.
bool may_be_equal(const Form& x, const Form& y, std::set<Digit>& equal);

}  // namespace lanewise::detail::derive
