// Sums of floats as integers, which come out the same in any order.
//
// A sum has a *tag*, the largest exponent among its terms, which is found first. Each term is then
// cut into parts, from that exponent down, and each part is added to a 64-bit *word*:
//
//   float32    | room for carries | 34 bits |   | tag | room | 25 bits |
//   float64    | room for carries | 34 bits |   | room | 34 bits |   | tag | room | 22 bits |
//
// Only what lies below the last word is lost. The room is for 2^29 terms, and with more, each word
// *drops* some bits. A term that is near the largest has no part but the first.
#pragma once

#include <vector>

#include "ir/builder.hpp"

namespace lanewise::detail::passes {

class FixedPoint {
 public:
  using Expr = ir::Expr;

  explicit FixedPoint(DType type) : type_(type) {}

  /// The bits to drop for a uint64 count of terms, as uint32.
  static Expr drop_for(Expr count);

  int word_count() const { return type_ == float32 ? 2 : 3; }
  /// Tags are uint32. That of no terms, or of -0 alone, is 0.
  Expr tag_of(Expr term) const;
  /// Above every term's: the element is not summed in words at all.
  int private_tag() const { return special_tag() + 1; }
  /// A tag as the upper half of the last word, and back, whatever has been added to that word.
  Expr packed(Expr tag) const { return tag << tag_shift(); }
  Expr unpacked(Expr upper_half) const;

  /// As uint64. The term's own tag must not be above `tag`.
  std::vector<Expr> parts_of(Expr term, Expr tag, Expr drop) const;
  /// `old` plus the sum that the words hold. Their tag is neither 0 nor private.
  Expr total(Expr old, const std::vector<Expr>& words, Expr drop) const;

 private:
  int fraction_bits() const { return type_ == float32 ? 23 : 52; }
  /// That of infinities and NaN. The first word then counts +inf, the last -inf, and both NaN.
  int special_tag() const { return type_ == float32 ? 255 : 2047; }
  int tag_shift() const { return type_ == float32 ? 23 : 20; }
  Expr bits_in(int word, Expr drop) const;
  Expr exponent_of(Expr term) const;
  /// The float whose field of the exponent is this uint32.
  Expr with_exponent(Expr field) const;

  DType type_;
};

}  // namespace lanewise::detail::passes
