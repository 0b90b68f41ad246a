// Random numbers inside a kernel. Each is a pure function of three integers: a seed, a position
// such as the lane's, and which draw it is at that position. Use each triple once.
#pragma once

#include "lanewise/lang/vec.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

enum class Distribution : std::uint8_t { uniform, normal, integers };

/// `place` has the seed, the position and the draw; for `integers`, then also the two bounds.
Handle random_number(Distribution distribution, DType type, const Operand* place, Location where);
/// Four words of the counter and two of the key give four.
void philox_block(const Handle* words, Handle* result);

template <class T, class Seed, class Position, class Draw, class... Bounds>
Var<T> draw_number(Distribution distribution, Location where, const Seed& seed,
                   const Position& position, const Draw& draw, const Bounds&... bounds) {
  static_assert(is_integer(typing_of<Seed>.type) && is_integer(typing_of<Position>.type) &&
                    is_integer(typing_of<Draw>.type),
                "lanewise: a seed, a position and a draw are integers. Fix: use lw::cast<int>.");
  const Operand place[] = {operand(seed), operand(position), operand(draw),
                           operand_as<dtype_of<T>>(bounds)...};
  return Var<T>(random_number(distribution, dtype_of<T>, place, where));
}

}  // namespace detail

namespace random {

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw, on which the others are built.
inline Vec<U32, 4> philox(const Vec<U32, 4>& counter, const Vec<U32, 2>& key) {
  const detail::Handle words[] = {counter[0].handle(), counter[1].handle(), counter[2].handle(),
                                  counter[3].handle(), key[0].handle(),     key[1].handle()};
  detail::Handle block[4];
  detail::philox_block(words, block);
  return {U32(block[0]), U32(block[1]), U32(block[2]), U32(block[3])};
}

/// A uniform float from 0 up to 1, which is left out.
template <detail::Scalar T = float, detail::AnyScalar Seed, detail::AnyScalar Position,
          detail::AnyScalar Draw = int>
Var<T> uniform(const Seed& seed, const Position& position, const Draw& draw = 0,
               detail::Location where = detail::Location::here()) {
  return detail::draw_number<T>(detail::Distribution::uniform, where, seed, position, draw);
}

/// A normal float, with the mean 0 and the standard deviation 1.
template <detail::Scalar T = float, detail::AnyScalar Seed, detail::AnyScalar Position,
          detail::AnyScalar Draw = int>
Var<T> normal(const Seed& seed, const Position& position, const Draw& draw = 0,
              detail::Location where = detail::Location::here()) {
  return detail::draw_number<T>(detail::Distribution::normal, where, seed, position, draw);
}

/// An integer from `low` up to `high`, which is left out. An empty range is a fault.
template <detail::Scalar T = int, detail::AnyScalar Low, detail::AnyScalar High,
          detail::AnyScalar Seed, detail::AnyScalar Position, detail::AnyScalar Draw = int>
Var<T> integers(const Low& low, const High& high, const Seed& seed, const Position& position,
                const Draw& draw = 0, detail::Location where = detail::Location::here()) {
  return detail::draw_number<T>(detail::Distribution::integers, where, seed, position, draw, low,
                                high);
}

}  // namespace random
}  // namespace lanewise
LANEWISE_EXPORT_END
