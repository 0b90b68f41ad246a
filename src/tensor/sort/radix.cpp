// What both kinds of pass share, and the serial kind.
#include "tensor/sort/radix.hpp"

#include <algorithm>

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"

namespace lanewise::detail::tensor {

using ir::Expr;

PassArguments::PassArguments(Job& job, const RadixPass& pass, bool moves)
    : patterns(job.reads(pass.patterns)), order_(pass.order), shift_(job.takes(pass.shift)) {
  if (moves && pass.positions) positions = job.reads(*pass.positions);
  if (moves && pass.moved_patterns) moved_patterns = job.writes(*pass.moved_patterns);
  if (moves && pass.moved_positions) moved_positions = job.writes(*pass.moved_positions);
}

std::string PassArguments::key() const {
  return key_of(order_.type, order_.descending, !positions, !moved_patterns, !moved_positions);
}

Expr PassArguments::digit_of(Expr pattern) const {
  const Expr key = order_.key_of(pattern);
  // The mask on the shift spares it the test for counts past the width.
  const Expr shift = shift_.value().cast(key.type()) & (bits_of(key.type()) - 1);
  return (key >> shift).cast(int32) & (RadixPass::digits - 1);
}

Expr PassArguments::origin_of(Expr row, Expr place) const {
  return positions ? positions({row, place}).cast(place.type()) : place;
}

void move_serially(const RadixPass& pass) {
  constexpr int digits = RadixPass::digits;
  const std::int64_t rows = pass.patterns.shape()[0];
  const std::int64_t length = pass.patterns.shape()[1];
  // Long tiles give each digit long runs of memory. A GPU may cut a long loop short.
  const auto tile_size = static_cast<int>(
      is_on_gpu(pass.patterns) ? 4096 : std::clamp<std::int64_t>(length / 64, 1 << 13, 1 << 20));
  const Shape tiles{rows, divide_up(length, tile_size)};
  const DType count_type = position_type(length);
  Tensor counts = empty({rows, tiles[1], digits}, count_type, pass.patterns.device());

  for (const bool moves : {false, true}) {
    Job job(moves ? "serial radix move" : "serial radix count");
    const PassArguments arguments(job, pass, moves);
    const Job::Argument table = moves ? job.reads(counts) : job.writes(counts);
    const Job::Argument size = job.takes(tile_size);
    job.launch(tiles, {1, 1}, arguments.key(), [&](ir::Builder& out) {
      const Expr row = job.group_index(0);
      const Expr tile = job.group_index(1);
      const int next = add_shared(out, count_type, digits);
      const auto each_digit = [&](const auto& visit) {
        out.for_(out.constant(int32, 0), out.constant(int32, digits), visit);
      };
      const Expr zero = out.constant(count_type, 0);
      const Expr start = out.variable(zero);
      each_digit([&](Expr digit) {
        if (!moves) return emit_store(out, next, {digit}, zero);
        const Expr earlier = out.select(tile > 0, table({row, tile - 1, digit}), zero);
        emit_store(out, next, {digit}, out.get(start) + earlier);
        out.set(start, out.get(start) + table({row, table.shape(1) - 1, digit}));
      });
      const Expr step = size.value().cast(tile.type());
      // A processor holds a load back behind stores to unknown places, so several come first.
      const auto take = [&](Expr first, int count) {
        std::vector<Expr> patterns(count);
        for (int k = 0; k < count; ++k) patterns[k] = arguments.patterns({row, first + k});
        for (int k = 0; k < count; ++k) {
          const Expr digit = arguments.digit_of(patterns[k]);
          const Expr target = emit_load(out, next, {digit});
          emit_store(out, next, {digit}, target + 1);
          if (arguments.moved_patterns) arguments.moved_patterns.store({row, target}, patterns[k]);
          if (arguments.moved_positions)
            arguments.moved_positions.store({row, target}, arguments.origin_of(row, first + k));
        }
      };
      constexpr int batch = 8;
      const Expr begin = tile * step;
      const Expr end = min(begin + step, arguments.patterns.shape(1));
      const Expr batches = (end - begin) / batch;
      out.for_(batches.like(0), batches, [&](Expr k) { take(begin + k * batch, batch); });
      out.for_(begin + batches * batch, end, [&](Expr place) { take(place, 1); });
      if (!moves)
        each_digit(
            [&](Expr digit) { table.store({row, tile, digit}, emit_load(out, next, {digit})); });
    });
    if (!moves && tiles[1] > 1) counts = cumulative_sum(counts, {.axis = 1, .dtype = count_type});
  }
}

}  // namespace lanewise::detail::tensor
