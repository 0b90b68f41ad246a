#include "derive/tile_changes.hpp"

#include <limits>
#include <optional>

#include "ir/slope_marks.hpp"

namespace lanewise::detail::derive {
namespace {

/// The same tile in the type that it was widened from, if that is `type`.
std::optional<Expr> before_widening(Expr tile, DType type) {
  if (tile.type() == type) return tile;
  const Instr made = tile.builder->program()[tile];
  if (made.op != Op::cast && made.op != Op::tile_turn) return std::nullopt;
  const Expr source = tile.builder->at(made.args[0]);
  if (made.op == Op::cast) return source.type() == type ? std::optional(source) : std::nullopt;
  const std::optional<Expr> narrow = before_widening(source, type);
  return narrow ? std::optional(turned(*narrow)) : std::nullopt;
}

Expr largest_along(Expr tile, Sides sides, int axis) {
  return ir::without_slope(reduced(Op::max, tile.builder->apply(Op::abs, {tile}), sides, axis));
}

Expr zero_unless_finite(Expr tile, Expr is_idle) {
  ir::Builder& out = *tile.builder;
  const Expr is_finite =
      out.apply(Op::abs, {tile}) < tile.like(std::numeric_limits<double>::infinity());
  return out.select(is_idle & ~is_finite, tile.like(0), tile);
}

/// A power of two that takes a float32 magnitude near to the top of float16's range, and its
/// inverse.
std::pair<Expr, Expr> scales_for(Expr largest) {
  constexpr int fraction_bits = 23, bias = 127, top = 14, farthest = 80;
  ir::Builder& out = *largest.builder;
  const Expr exponent = ((largest.bit_cast(int32) >> fraction_bits) & 255) - bias;
  const Expr wanted = exponent.like(top) - exponent;
  const Expr shift = out.select(largest == 0, wanted.like(0),
                                min(max(wanted, wanted.like(-farthest)), wanted.like(farthest)));
  const auto power = [](Expr each) { return ((each + bias) << fraction_bits).bit_cast(float32); };
  return {power(shift), power(-shift)};
}

/// `shape` is a product without operands. Its factor `position` is a change, which is rounded to
/// the type of the other so that the same units multiply them. Changes are often too small for
/// float16, so each row or column that is summed is scaled for that by a power of two.
Change multiply(Instr shape, int position, Expr change, Expr other) {
  ir::Builder& out = *change.builder;
  const auto product_with = [&](Expr factor) {
    shape.args = {other, other, change.like(0)};
    shape.args[position] = factor;
    return out.emit(shape);
  };
  const DType type = other.type();
  if (const std::optional<Expr> exact = before_widening(change, type))
    return {product_with(*exact), true};
  if (type != float16) return {product_with(change.cast(type)), true};
  const auto [up, down] =
      scales_for(largest_along(change, operand_sides(shape, position), 1 - position));
  return {product_with((change * up).cast(type)) * down, true};
}

Instr product_like(const Instr& product, Sides sides, int depth) {
  return {.op = Op::tile_product,
          .type = product.type,
          .field = depth,
          .axis = sides.code(),
          .bits = product.bits,
          .site = product.site};
}

}  // namespace

Expr turned(Expr tile) { return tile.builder->apply(Op::tile_turn, {tile}); }

Expr reduced(Op op, Expr tile, Sides sides, int axis) {
  if (sides[axis] == 1) return tile;
  return tile.builder->emit({.op = Op::tile_reduce,
                             .type = tile.type(),
                             .args = {tile},
                             .field = axis,
                             .axis = sides.code(),
                             .bits = static_cast<Bits>(op)});
}

Change sum_to(ir::Builder& out, Change change, Sides wide, Sides own) {
  for (const int axis : {1, 0}) {
    if (!change || own[axis] == wide[axis]) continue;
    change.value = reduced(Op::add, out.at(change.value), wide, axis);
    wide[axis] = 1;
  }
  return change;
}

Change accumulate(ir::Builder& out, Change a, Change b, Sides sides) {
  if (!a || !b) return sum_of(out, a, b);
  Instr term = out.program()[b.value];
  if (term.op != Op::tile_product || Sides::of(term) != sides ||
      !out.program().is_constant(term.args[2], 0))
    return sum_of(out, a, b);
  term.args[2] = a.value;
  return {out.emit(std::move(term)), a.has_gaps && b.has_gaps};
}

Change push_factor(ir::Builder& out, const Instr& product, int position, Change change,
                   Expr other) {
  if (!change) return {};
  return multiply(product_like(product, Sides::of(product), product.field), position,
                  out.at(change.value), other);
}

// A factor that is not finite spoils a whole row or column of the result. If that is not used, as
// beyond an array's edge, its cotangents are all 0, and must give 0.
Change pull_factor(ir::Builder& out, const Instr& product, int position, Change change,
                   Expr other) {
  const Sides sides = Sides::of(product);
  const Expr given = out.at(change.value);
  const Expr is_unused = largest_along(given, sides, position) == 0;
  return multiply(product_like(product, operand_sides(product, position), sides[1 - position]),
                  position, given, turned(zero_unless_finite(other, is_unused)));
}

bool has_pole(Op op) {
  return op == Op::sqrt || op == Op::fast_sqrt || op == Op::pow || op == Op::asin ||
         op == Op::acos || op == Op::acosh || op == Op::atan2;
}

Change tamed(ir::Builder& out, Change change, Expr is_idle) {
  return {zero_unless_finite(out.at(change.value), is_idle), true};
}

Expr is_blank(const Instr& product, int position, Expr other) {
  const Sides sides = operand_sides(product, 1 - position);
  return largest_along(other.cast(product.type), sides, position) == 0;
}

std::int64_t bytes_in_thread(DType type, Sides sides) {
  // A group has from one subgroup to 256 threads, and grows once each holds 32 elements.
  const int threads = std::clamp(sides.size() / 32, 32, 256);
  return std::int64_t{size_of(type)} * std::max(sides.size() / threads, 1);
}

}  // namespace lanewise::detail::derive
