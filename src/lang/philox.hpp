// The code for random numbers, which kernels and tensors share.
#pragma once

#include <array>

#include "ir/builder.hpp"

namespace lanewise::detail {

/// 128 random bits.
using RandomBlock = std::array<ir::Expr, 4>;
/// A 64-bit integer as two 32-bit words, the low one first. Some devices have nothing wider.
using WordPair = std::array<ir::Expr, 2>;

/// Of any integer, as if it were first extended to 64 bits.
WordPair words_of(ir::Expr integer);

RandomBlock philox(RandomBlock counter, WordPair key);
/// The seed is the key, and the position and the draw are the counter.
RandomBlock random_block(const WordPair& seed, const WordPair& position, const WordPair& draw);

ir::Expr uniform_from(const RandomBlock& block, DType type);
ir::Expr normal_from(const RandomBlock& block, DType type);
/// From `low` through `last`.
ir::Expr integer_from(const RandomBlock& block, ir::Expr low, ir::Expr last);

}  // namespace lanewise::detail
