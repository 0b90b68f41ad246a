// A group computes a tile of the result, and each thread a smaller one in registers. Slices of both
// operands pass through shared memory, in two buffers: one is multiplied while the next is loaded.
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/report.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/autotune.hpp"
#include "tensor/matmul/product.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Adjacent elements, which are accessed together.
constexpr int run = 4;

/// A run more in each row spreads a column over the banks.
std::int64_t shared_elements(const Tiles& tiles) {
  return std::int64_t{2} * tiles.depth * (tiles.rows + tiles.columns + 2 * run);
}

/// How an operand of the shape (batch, side, k) is read.
struct Reading {
  bool along_k;  // Whether memory runs along k. Otherwise the kernel gets it transposed.
  int width;
};

Reading reading_of(const Tensor& x) {
  const bool along_k = std::abs(x.strides()[2]) <= std::abs(x.strides()[1]);
  const int last = along_k ? 2 : 1;
  return {along_k, x.shape()[last] % run == 0 && x.strides()[last] == 1 ? run : 1};
}

struct Operand : Reading {
  AnyArray array;
};

/// One operand's slices, as (k, side) in shared memory.
class Stage {
 public:
  Stage(const Operand& operand, const Tiles& tiles, int side, const Value& item, const Value& start,
        const Value& padding)
      : operand_(operand),
        tiles_(tiles),
        side_(side),
        shared_(shared_array(padding.dtype(), std::int64_t{2} * tiles.depth * (side + run),
                             uninitialized)),
        item_(item),
        start_(start),
        padding_(padding) {}

  /// Reads this thread's part of a slice. Past an edge it reads the last run again.
  std::vector<Value> fetch(const Value& slice, bool may_end) const {
    const AnyArray& array = operand_.array;
    const int width = operand_.width;
    std::vector<Value> values;
    each_run([&](const Value& slow, const Value& fast) {
      const Value depth = slice * tiles_.depth;
      const Value outer = (operand_.along_k ? start_ : depth) + cast(slow, item_.dtype());
      const Value inner = (operand_.along_k ? slice * (tiles_.depth / width) : start_ / width) +
                          cast(fast, item_.dtype());
      const Value runs = array.shape(2) / width;
      const Value exists = operand_.along_k ? inner < runs : outer < array.shape(1);
      for (int k = 0; k < width; ++k) {
        values.push_back(
            cast(array(item_, min(outer, array.shape(1) - 1), min(inner, runs - 1) * width + k),
                 padding_.dtype()));
        if (!may_end) continue;
        // Not a select, so that the load stays outside the choice.
        if_(!exists, [&] { values.back() = padding_; });
      }
    });
    return values;
  }

  void put(const Value& buffer, const std::vector<Value>& values) const {
    auto next = values.begin();
    each_run([&](const Value& slow, const Value& fast) {
      for (int k = 0; k < operand_.width; ++k) {
        const Value inner = fast * operand_.width + k;
        shared_[operand_.along_k ? at(buffer, inner, slow) : at(buffer, slow, inner)] = *next++;
      }
    });
  }

  /// The thread at `place` among those along this side has runs that are evenly spread over it.
  std::vector<Value> take(const Value& buffer, int k, const Value& place, int count) const {
    std::vector<Value> values(count);
    for (int j = 0; j < count; ++j)
      values[j] = shared_[at(buffer, place.like(k), offset(place, j, count))];
    return values;
  }

  Value offset(const Value& place, int j, int count) const {
    return place * run + (j / run * (side_ / count * run) + j % run);
  }

 private:
  Value at(const Value& buffer, const Value& k, const Value& across) const {
    return (buffer * tiles_.depth + k) * (side_ + run) + across;
  }

  template <class Visit>
  void each_run(const Visit& visit) const {
    const int per_row = (operand_.along_k ? tiles_.depth : side_) / operand_.width;
    const int bits = std::countr_zero(static_cast<unsigned>(per_row));
    for (int first = 0; first < side_ * tiles_.depth / operand_.width; first += tiles_.lanes()) {
      const Value lane = flat_local_index();
      visit((lane >> bits) + first / per_row, (lane & (per_row - 1)) + first % per_row);
    }
  }

  const Operand& operand_;
  const Tiles& tiles_;
  int side_;
  AnyArray shared_;
  Value item_, start_, padding_;
};

void tiled_kernel(const AnyLanes& launch, const AnyArray& a_array, const AnyArray& b_array,
                  const AnyArray& c, Reading a_reading, Reading b_reading, const Tiles& tiles,
                  bool ragged) {
  const Operand a{a_reading, a_array};
  const Operand b{b_reading, b_array};
  const DType type = accumulator_of_product(c.dtype());
  const Value item = launch.group_index(0);
  const Value top = launch.group_index(1) * tiles.rows;
  const Value left = launch.group_index(2) * tiles.columns;
  // Past the end of k the product is -0, which changes no sum.
  const Stage first(a, tiles, tiles.rows, item, top, cast(-0.0, type));
  const Stage second(b, tiles, tiles.columns, item, left, cast(0, type));

  // Each 32 lanes are 4 by 8 threads, in the order in which neighbours share their loads.
  const Value lane = flat_local_index();
  const int across = tiles.columns / tiles.thread_columns / 8;
  const Value y = (lane >> 5) / across * 4 + ((lane >> 3) & 2) + (lane & 1);
  const Value x = ((lane >> 5) & (across - 1)) * 8 + ((lane >> 1) & 7);

  std::vector<Value> totals(static_cast<std::size_t>(tiles.thread_rows) * tiles.thread_columns,
                            cast(0, type));
  const Value slices = (a.array.shape(a.along_k ? 2 : 1) + (tiles.depth - 1)) / tiles.depth;
  first.put(lane.like(0), first.fetch(item.like(0), ragged));
  second.put(lane.like(0), second.fetch(item.like(0), ragged));
  barrier();
  for (const Value& slice : range(slices)) {
    const Value buffer = cast(slice, int32) & 1;
    const std::vector<Value> next_a = first.fetch(slice + 1, ragged);
    const std::vector<Value> next_b = second.fetch(slice + 1, ragged);
    // Apart from the totals, which are then assigned only once in an iteration.
    std::vector<Value> sums = totals;
    for (int k = 0; k < tiles.depth; ++k) {
      const std::vector<Value> column = first.take(buffer, k, y, tiles.thread_rows);
      const std::vector<Value> row = second.take(buffer, k, x, tiles.thread_columns);
      for (std::size_t j = 0; j < totals.size(); ++j)
        sums[j] = multiply_add(column[j / row.size()], row[j % row.size()], sums[j]);
    }
    std::copy(sums.begin(), sums.end(), totals.begin());
    first.put(buffer ^ 1, next_a);
    second.put(buffer ^ 1, next_b);
    barrier();
  }

  for (int i = 0; i < tiles.thread_rows; ++i) {
    const Value row = top + cast(first.offset(y, i, tiles.thread_rows), top.dtype());
    for (int j = 0; j < tiles.thread_columns; j += b.along_k ? 1 : b.width) {
      const Value column = left + cast(second.offset(x, j, tiles.thread_columns), top.dtype());
      const int width = b.along_k ? 1 : b.width;
      if_((row < c.shape(1)) & (column + (width - 1) < c.shape(2)), [&] {
        for (int k = 0; k < width; ++k)
          c(item, row, column + k) = cast(totals[i * tiles.thread_columns + j + k], c.dtype());
      });
    }
  }
}

}  // namespace

void multiply_in_tiles(const Product& product, const Tiles& tiles) {
  const Reading a = reading_of(product.a);
  const Tensor turned_b = matrix_transpose(product.b);
  const Reading b = reading_of(turned_b);
  run_kernel(
      {.name = "tiled matmul", .group = {1, 1, tiles.lanes()}, .fix = product_fault},
      {product.batch(), divide_up(product.m(), tiles.rows), divide_up(product.n(), tiles.columns)},
      tiled_kernel, as_in(a.along_k ? product.a : matrix_transpose(product.a)),
      as_in(b.along_k ? turned_b : product.b), as_inout(product.c), fixed(a), fixed(b),
      fixed(tiles), fixed(product.k() % tiles.depth != 0));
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
  const std::string problem = fmt::format(
      "matmul {} {} {} {} {} {} {} {}", to_string(product.c.dtype()), scale(product.batch()),
      scale(product.m()), scale(product.n()), scale(product.k()), product.a.strides()[2] == 1,
      product.b.strides()[2] == 1, (product.m() | product.n() | product.k()) % run == 0);
  run_fastest(product.c.device(), problem, static_cast<int>(choices.size()),
              [&](int choice) { multiply_in_tiles(product, choices[choice]); });
}

}  // namespace lanewise::detail::tensor
