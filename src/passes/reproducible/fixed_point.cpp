#include "passes/reproducible/fixed_point.hpp"

#include <limits>

namespace lanewise::detail::passes {
namespace {

using ir::Expr;

constexpr int room = 29, most_dropped = 20;
constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace

Expr FixedPoint::drop_for(Expr count) {
  const Expr zeros = count.builder->apply(Op::countl_zero, {count}).cast(int32);
  const Expr excess = zeros.like(64 - room) - zeros;
  return min(max(excess, excess.like(0)), excess.like(most_dropped)).cast(uint32);
}

Expr FixedPoint::bits_in(int word, Expr drop) const {
  return drop.like((word + 1 < word_count() ? 63 : 31 + tag_shift()) - room) - drop;
}

Expr FixedPoint::exponent_of(Expr term) const {
  return (as_unsigned(term) >> fraction_bits()).cast(uint32) & special_tag();
}

Expr FixedPoint::with_exponent(Expr field) const {
  return (field.cast(unsigned_of_size(size_of(type_))) << fraction_bits()).bit_cast(type_);
}

Expr FixedPoint::tag_of(Expr term) const {
  const Expr exponent = exponent_of(term);
  const Expr counts = as_unsigned(term) != as_unsigned(term.like(-0.0));
  return max(exponent, counts.cast(uint32));
}

// The sum below the tag is signed, so it may have borrowed from it.
Expr FixedPoint::unpacked(Expr upper_half) const {
  return (upper_half + (1 << (tag_shift() - 1))) >> tag_shift();
}

std::vector<Expr> FixedPoint::parts_of(Expr term, Expr tag, Expr drop) const {
  ir::Builder& out = *term.builder;
  const Expr bits = as_unsigned(term), exponent = exponent_of(term);
  const Expr fraction = (bits & ((Bits{1} << fraction_bits()) - 1)).cast(uint64);
  const Expr is_negative = bits >= as_unsigned(term.like(-0.0));
  // Its leading bit is bit 62, and `shift` brings the bits of the next word to the bottom.
  const Expr significand = (fraction | (exponent != 0).cast(uint64) << fraction_bits())
                           << (62 - fraction_bits());
  Expr shift = (tag + 63 - max(exponent, exponent.like(1))).cast(int32);
  const Expr is_finite = exponent != special_tag();

  std::vector<Expr> parts;
  for (int word = 0; word < word_count(); ++word) {
    const Expr width = bits_in(word, drop);
    shift = shift - width.cast(int32);
    Expr part = significand >> shift.cast(uint64);
    if (word > 0 && type_ == float64)
      part = out.select(shift < 0, significand << (-shift).cast(uint64), part);
    if (word > 0) part = part & ((part.like(1) << width.cast(uint64)) - 1);
    const Expr counted = ~is_finite & ((fraction != 0) | (word == 0 ? ~is_negative : is_negative));
    parts.push_back(out.select(tag == special_tag(), counted.cast(uint64),
                               out.select(is_negative, -part, part)));
  }
  return parts;
}

Expr FixedPoint::total(Expr old, const std::vector<Expr>& words, Expr drop) const {
  ir::Builder& out = *old.builder;
  const int bias = special_tag() / 2, last = word_count() - 1;
  const Expr tag = unpacked((words[last] >> 32).cast(uint32));
  const Expr lowest = (words[last] - (packed(tag).cast(uint64) << 32)).cast(int64);
  const auto unit_of = [&](int word) {
    return with_exponent(tag.like(bias) - bits_in(word, drop));
  };

  // The sum is `high + low`, in units of the first word.
  Expr rest = lowest.cast(type_) * unit_of(last);
  for (int word = last - 1; word > 0; --word)
    rest = (words[word].cast(int64).cast(type_) + rest) * unit_of(word);
  const Expr first = words[0].cast(int64), rounded = first.cast(type_);
  rest = (first - rounded.cast(int64)).cast(type_) + rest;
  const Expr high = rounded + rest, low = rest - (high - rounded);

  // Fused, so that a sum beyond the largest float can still cancel the old value.
  const Expr unit = unit_of(0) * old.like(2), scale = with_exponent(tag);
  const Expr nearly = out.apply(Op::fma, {high * unit, scale, old});
  // What that has rounded away, by Knuth's method, unless there is an infinity on the way.
  const Expr taken = nearly - old;
  const Expr lost = (old - (nearly - taken)) + (high * unit * scale - taken);
  const Expr is_known = out.apply(Op::abs, {lost}) < lost.like(infinity);
  const Expr finite =
      nearly + out.apply(Op::fma, {low * unit, scale, out.select(is_known, lost, lost.like(0))});

  const Expr special = out.select(lowest == 0, old.like(infinity),
                                  out.select(first == 0, old.like(-infinity),
                                             old.like(std::numeric_limits<double>::quiet_NaN())));
  return out.select(tag == special_tag(), old + special, finite);
}

}  // namespace lanewise::detail::passes
