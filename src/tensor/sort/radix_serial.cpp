// A radix pass in which one lane takes each tile.
#include <algorithm>

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "tensor/sort/batches.hpp"
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

constexpr int digits = RadixPass::digits;

class TileKernel {
 public:
  TileKernel(ir::Builder& out, const Job& job, const PassArguments& arguments, Job::Argument given,
             Expr tile_size, DType count_type)
      : out_(out),
        arguments_(arguments),
        given_(given),
        row_(job.group_index(0)),
        tile_(job.group_index(1)),
        size_(tile_size.cast(tile_.type())),
        zero_(out.constant(count_type, 0)),
        next_(add_shared(out, count_type, digits)) {}

  void count(const Job::Argument& table) {
    each_digit([&](Expr digit) { emit_store(out_, next_, {digit}, zero_); });
    each_element([](Expr /*place*/, Expr /*pattern*/, Expr /*target*/) {});
    each_digit([&](Expr digit) { table.store({row_, tile_, digit}, load(next_, digit)); });
  }

  void move(const Job::Argument& totals) {
    find_starts(totals);
    each_element([&](Expr place, Expr pattern, Expr target) {
      if (arguments_.moved_patterns) arguments_.moved_patterns.store({row_, target}, pattern);
      if (arguments_.moved_positions)
        arguments_.moved_positions.store({row_, target}, arguments_.origin_of(row_, place));
    });
  }

 private:
  Expr load(int array, Expr position) const { return emit_load(out_, array, {position}); }

  template <class Visit>
  void each_digit(const Visit& visit) const {
    out_.for_(out_.constant(int32, 0), out_.constant(int32, digits), visit);
  }

  /// `totals` are the running totals of the counts, over the tiles.
  void find_starts(const Job::Argument& totals) const {
    const Expr start = out_.variable(zero_);
    each_digit([&](Expr digit) {
      const Expr earlier = out_.select(tile_ > 0, totals({row_, tile_ - 1, digit}), zero_);
      emit_store(out_, next_, {digit}, out_.get(start) + earlier);
      out_.set(start, out_.get(start) + totals({row_, totals.shape(1) - 1, digit}));
    });
  }

  /// Gives each element the next place of its digit.
  template <class Visit>
  void each_element(const Visit& visit) const {
    const Expr begin = tile_ * size_;
    const Expr end = min(begin + size_, arguments_.patterns.shape(1));
    each_in_row(given_ ? given_ : arguments_.patterns, row_, begin, end,
                [&](Expr place, Expr value) {
                  const Expr digit = given_ ? value.cast(int32) : arguments_.digit_of(value);
                  const Expr target = load(next_, digit);
                  emit_store(out_, next_, {digit}, target + 1);
                  visit(place, given_ ? arguments_.patterns({row_, place}) : value, target);
                });
  }

  ir::Builder& out_;
  const PassArguments& arguments_;
  Job::Argument given_;
  Expr row_, tile_, size_, zero_;
  int next_;  // For each digit.
};

/// Long tiles give each digit long runs of memory.
int tile_size_for(const Tensor& rows) {
  if (is_on_gpu(rows)) return 4096;  // A GPU may cut a long loop short.
  const std::int64_t length = rows.shape()[1];
  return static_cast<int>(std::clamp<std::int64_t>(length / 64, 1 << 13, 1 << 20));
}

}  // namespace

Tensor move_serially(const RadixPass& pass, const std::optional<Tensor>& given) {
  const std::int64_t rows = pass.patterns.shape()[0];
  const std::int64_t length = pass.patterns.shape()[1];
  const int tile_size = tile_size_for(pass.patterns);
  const Shape tiles{rows, divide_up(length, tile_size)};
  const DType count_type = position_type(length);
  Tensor counts = empty({rows, tiles[1], digits}, count_type, pass.patterns.device());

  for (const bool moves : {false, true}) {
    Job job(moves ? "serial radix move" : "serial radix count");
    const PassArguments arguments(job, pass, moves);
    const Job::Argument table = moves ? job.reads(counts) : job.writes(counts);
    const Job::Argument size = job.takes(tile_size);
    const Job::Argument bytes = given ? job.reads(*given) : Job::Argument();
    job.launch(tiles, {1, 1}, arguments.key(), [&](ir::Builder& out) {
      TileKernel kernel(out, job, arguments, bytes, size.value(), count_type);
      moves ? kernel.move(table) : kernel.count(table);
    });
    if (!moves && tiles[1] > 1) counts = cumulative_sum(counts, {.axis = 1, .dtype = count_type});
  }
  return counts;
}

}  // namespace lanewise::detail::tensor
