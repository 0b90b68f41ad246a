// A group computes a tile of the result, and each thread a smaller one in registers. Slices of both
// operands pass through shared memory, in two buffers: one is multiplied while the next is loaded.
#include <algorithm>
#include <bit>
#include <cmath>

#include "lanewise/tensor/manipulation.hpp"
#include "tensor/autotune.hpp"
#include "tensor/matmul/product.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

/// Adjacent elements, which are accessed together.
constexpr int run = 4;

/// A run more in each row spreads a column over the banks.
std::int64_t shared_elements(const Tiles& tiles) {
  return std::int64_t{2} * tiles.depth * (tiles.rows + tiles.columns + 2 * run);
}

/// An operand as (batch, side, k), and how it is read.
struct Operand {
  Operand(Job& job, const Tensor& x)
      : along_k(std::abs(x.strides()[2]) <= std::abs(x.strides()[1])),
        array(job.reads(along_k ? x : matrix_transpose(x))),
        width(x.shape()[along_k ? 2 : 1] % run == 0 && x.strides()[along_k ? 2 : 1] == 1 ? run
                                                                                         : 1) {}

  bool along_k;  // Whether memory runs along k.
  Job::Argument array;
  int width;
};

/// One operand's slices, as (k, side) in shared memory.
class Stage {
 public:
  Stage(ir::Builder& builder, const Operand& operand, const Tiles& tiles, int side, Expr item,
        Expr start, Expr padding)
      : out_(builder),
        operand_(operand),
        tiles_(tiles),
        side_(side),
        shared_(add_shared(builder, padding.type(), std::int64_t{2} * tiles.depth * (side + run))),
        item_(item),
        start_(start),
        padding_(padding) {}

  /// Reads this thread's part of a slice. Past an edge it reads the last run again.
  std::vector<Expr> fetch(Expr slice, bool may_end) const {
    const Job::Argument& array = operand_.array;
    const int width = operand_.width;
    std::vector<Expr> values;
    each_run([&](Expr slow, Expr fast) {
      const Expr depth = slice * tiles_.depth;
      const Expr outer = (operand_.along_k ? start_ : depth) + slow.cast(item_.type());
      const Expr inner = (operand_.along_k ? slice * (tiles_.depth / width) : start_ / width) +
                         fast.cast(item_.type());
      const Expr runs = array.shape(2) / width;
      const Expr exists = operand_.along_k ? inner < runs : outer < array.shape(1);
      for (int k = 0; k < width; ++k) {
        values.push_back(
            array({item_, min(outer, array.shape(1) - 1), min(inner, runs - 1) * width + k})
                .cast(padding_.type()));
        if (!may_end) continue;
        // Through a variable, so that the load stays outside the choice.
        const Expr held = out_.variable(values.back());
        out_.if_(~exists, [&] { out_.set(held, padding_); });
        values.back() = out_.get(held);
      }
    });
    return values;
  }

  void put(Expr buffer, const std::vector<Expr>& values) const {
    auto next = values.begin();
    each_run([&](Expr slow, Expr fast) {
      for (int k = 0; k < operand_.width; ++k) {
        const Expr inner = fast * operand_.width + k;
        emit_store(out_, shared_,
                   {operand_.along_k ? at(buffer, inner, slow) : at(buffer, slow, inner)}, *next++);
      }
    });
  }

  /// The thread at `place` among those along this side has runs that are evenly spread over it.
  std::vector<Expr> take(Expr buffer, int k, Expr place, int count) const {
    std::vector<Expr> values(count);
    for (int j = 0; j < count; ++j)
      values[j] = emit_load(out_, shared_, {at(buffer, place.like(k), offset(place, j, count))});
    return values;
  }

  Expr offset(Expr place, int j, int count) const {
    return place * run + (j / run * (side_ / count * run) + j % run);
  }

 private:
  Expr at(Expr buffer, Expr k, Expr across) const {
    return (buffer * tiles_.depth + k) * (side_ + run) + across;
  }

  template <class Visit>
  void each_run(const Visit& visit) const {
    const int per_row = (operand_.along_k ? tiles_.depth : side_) / operand_.width;
    const int bits = std::countr_zero(static_cast<unsigned>(per_row));
    for (int first = 0; first < side_ * tiles_.depth / operand_.width; first += tiles_.lanes()) {
      const Expr lane = out_.flat_local_index();
      visit((lane >> bits) + first / per_row, (lane & (per_row - 1)) + first % per_row);
    }
  }

  ir::Builder& out_;
  const Operand& operand_;
  const Tiles& tiles_;
  int side_;
  int shared_;
  Expr item_, start_, padding_;
};

void emit_tiles(ir::Builder& out, const Job& job, const Operand& a, const Operand& b,
                const Job::Argument& c, const Tiles& tiles, bool ragged) {
  const DType type = accumulator_of_product(c.type());
  const Expr item = job.group_index(0);
  const Expr top = job.group_index(1) * tiles.rows;
  const Expr left = job.group_index(2) * tiles.columns;
  // Past the end of k the product is -0, which changes no sum.
  const Stage first(out, a, tiles, tiles.rows, item, top, out.constant(type, -0.0));
  const Stage second(out, b, tiles, tiles.columns, item, left, out.constant(type, 0));

  // Each 32 lanes are 4 by 8 threads, in the order in which neighbours share their loads.
  const Expr lane = out.flat_local_index();
  const int across = tiles.columns / tiles.thread_columns / 8;
  const Expr y = (lane >> 5) / across * 4 + ((lane >> 3) & 2) + (lane & 1);
  const Expr x = ((lane >> 5) & (across - 1)) * 8 + ((lane >> 1) & 7);

  std::vector<Expr> totals(static_cast<std::size_t>(tiles.thread_rows) * tiles.thread_columns);
  for (Expr& total : totals) total = out.variable(out.constant(type, 0));
  const Expr slices = (a.array.shape(a.along_k ? 2 : 1) + (tiles.depth - 1)) / tiles.depth;
  first.put(lane.like(0), first.fetch(item.like(0), ragged));
  second.put(lane.like(0), second.fetch(item.like(0), ragged));
  out.apply(Op::barrier, {});
  out.for_(item.like(0), slices, [&](Expr slice) {
    const Expr buffer = slice.cast(int32) & 1;
    const std::vector<Expr> next_a = first.fetch(slice + 1, ragged);
    const std::vector<Expr> next_b = second.fetch(slice + 1, ragged);
    std::vector<Expr> sums = totals;
    for (Expr& sum : sums) sum = out.get(sum);
    for (int k = 0; k < tiles.depth; ++k) {
      const std::vector<Expr> column = first.take(buffer, k, y, tiles.thread_rows);
      const std::vector<Expr> row = second.take(buffer, k, x, tiles.thread_columns);
      for (std::size_t j = 0; j < sums.size(); ++j)
        sums[j] = multiply_add(column[j / row.size()], row[j % row.size()], sums[j]);
    }
    for (std::size_t j = 0; j < sums.size(); ++j) out.set(totals[j], sums[j]);
    first.put(buffer ^ 1, next_a);
    second.put(buffer ^ 1, next_b);
    out.apply(Op::barrier, {});
  });

  for (int i = 0; i < tiles.thread_rows; ++i) {
    const Expr row = top + first.offset(y, i, tiles.thread_rows).cast(top.type());
    for (int j = 0; j < tiles.thread_columns; j += b.along_k ? 1 : b.width) {
      const Expr column = left + second.offset(x, j, tiles.thread_columns).cast(top.type());
      const int width = b.along_k ? 1 : b.width;
      out.if_((row < c.shape(1)) & (column + (width - 1) < c.shape(2)), [&] {
        for (int k = 0; k < width; ++k)
          c.store({item, row, column + k}, out.get(totals[i * tiles.thread_columns + j + k]));
      });
    }
  }
}

}  // namespace

void multiply_in_tiles(const Product& product, const Tiles& tiles) {
  Job job("tiled matmul");
  job.check_bounds(product_fault);
  const Operand a(job, product.a);
  const Operand b(job, matrix_transpose(product.b));
  const Job::Argument c = job.writes(product.c);
  const bool ragged = product.k() % tiles.depth != 0;
  job.launch(
      {product.batch(), divide_up(product.m(), tiles.rows), divide_up(product.n(), tiles.columns)},
      {1, 1, tiles.lanes()},
      key_of(tiles.rows, tiles.columns, tiles.depth, tiles.thread_rows, a.along_k, a.width,
             b.along_k, b.width, ragged),
      [&](ir::Builder& out) { emit_tiles(out, job, a, b, c, tiles, ragged); });
}

void multiply_in_tiles(const Product& product) {
  const int bytes = size_of(accumulator_of_product(product.c.dtype()));
  // Large tiles need enough groups to fill the device.
  const bool is_large = bytes == 4 && std::min(product.m(), product.n()) > 64 &&
                        product.c.size() >= std::int64_t{128} * 128 * 128;
  std::vector<Tiles> choices(std::end(all_tiles) - (is_large ? std::size(all_tiles) : 1),
                             std::end(all_tiles));
  std::erase_if(choices, [&](const Tiles& tiles) {
    const DeviceLimits& limits = product.c.device().info().limits;
    return shared_elements(tiles) * bytes > limits.shared_bytes ||
           tiles.lanes() > limits.group_lanes;
  });
  if (choices.empty()) return multiply_directly(product);
  // Below this, no number of calls that is likely would repay compiling the other choices.
  constexpr double worth_tuning = 0x1p32;
  if (static_cast<double>(product.c.size()) * static_cast<double>(product.k()) < worth_tuning)
    choices.resize(1);
  const auto scale = [](std::int64_t size) { return std::bit_width(static_cast<Bits>(size)); };
  const std::string problem =
      "matmul " + key_of(product.c.dtype(), scale(product.batch()), scale(product.m()),
                         scale(product.n()), scale(product.k()), product.a.strides()[2] == 1,
                         product.b.strides()[2] == 1,
                         (product.m() | product.n() | product.k()) % run == 0);
  run_fastest(product.c.device(), problem, static_cast<int>(choices.size()),
              [&](int choice) { multiply_in_tiles(product, choices[choice]); });
}

}  // namespace lanewise::detail::tensor
