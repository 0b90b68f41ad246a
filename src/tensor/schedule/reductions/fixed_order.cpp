// A change to any number here changes the bits of users' results.
#include "tensor/schedule/reductions/fixed_order.hpp"

#include <numeric>

#include "tensor/schedule/machine.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Groups and lanes that fill a large GPU about twice.
constexpr std::int64_t many_groups = 4096, many_lanes = 1 << 21;

struct Cut {
  int team;
  std::int64_t chunks = 1;
};

Cut cut_rows(std::int64_t count, std::int64_t results, int tile) {
  const int each = tile == 1 && count <= 1024 ? 8 : FixedOrder::round_size;
  const int team = power_to_cover(divide_up(count, each), 256);
  if (count <= 1 << 15 || results >= (count <= 1 << 18 ? 128 : 2048))
    return {count > 8192 ? 512 : team};
  const int fewest_rounds = count * results > 1 << 22 ? 4 : 1;
  return {team, std::min(many_groups / results, count / (team * each * fewest_rounds))};
}

Cut cut_columns(std::int64_t count, std::int64_t results) {
  const std::int64_t rounds = divide_up(count, FixedOrder::round_size);
  if (count <= 4096 && count * results <= many_lanes) return {power_to_cover(rounds, 128)};
  if (count <= 1024) return {power_to_cover(divide_up(rounds, 2), 32)};
  if (results >= small_kernel)
    return {power_to_cover(std::max<std::int64_t>(many_lanes / results, 8), 32)};
  const int team = 256 / power_to_cover(results % 4 == 0 ? results / 4 : results, 32);
  return {team, std::min({2 * many_lanes / (results * team), many_groups / 2, rounds / team / 2})};
}

}  // namespace

FixedOrder::FixedOrder(std::int64_t count, std::int64_t its_results, std::int64_t trailing,
                       bool may_be_cut)
    : results(its_results), is_along_rows(trailing == 1) {
  if (is_along_rows) tile = static_cast<int>(std::gcd(count, 4));
  tiles = count / tile;
  const Cut cut = count <= round_size ? Cut{1}
                  : is_along_rows     ? cut_rows(count, results, tile)
                                      : cut_columns(count, results);
  team = cut.team;
  unroll = static_cast<int>(std::min<std::int64_t>(divide_up(tiles, team), round_size / tile));
  const std::int64_t round = std::int64_t{team} * unroll;
  const std::int64_t length =
      divide_up(divide_up(tiles, std::max<std::int64_t>(cut.chunks, 1)), round) * round;
  if (may_be_cut && length < tiles) chunk_tiles = length;
}

FixedOrder FixedOrder::of_chunks(std::int64_t chunks) const {
  return {chunks, results, is_along_rows || results < 32 ? 1 : results, false};
}

std::int64_t FixedOrder::rounds() const {
  return divide_up(chunk_tiles != 0 ? chunk_tiles : tiles, std::int64_t{team} * unroll);
}

Walk FixedOrder::walk() const {
  return {.unroll = unroll,
          .levels = levels_for(rounds()),
          .is_resident = rounds() == 1 && chunk_tiles == 0,
          .is_exact = tiles % (std::int64_t{team} * unroll) == 0};
}

}  // namespace lanewise::detail::tensor
