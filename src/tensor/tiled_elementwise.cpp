#include "tensor/tiled_elementwise.hpp"

#include <algorithm>
#include <bit>

#include "tensor/turn_block.hpp"

namespace lanewise::detail::tensor {
namespace {

/// A group takes a square of the last two axes. Inputs that are contiguous down its columns are
/// read that way, and turned in shared memory.
struct Tiling {
  int side = 64;
  int across = 0;  // Threads across the square, and down it.
  int down = 0;
  int width = 1;  // Adjacent elements of a thread.
  std::vector<int> turned = {};
};

class TiledKernel {
 public:
  TiledKernel(const KernelSpace& space, const Tiling& tiling)
      : launch_(space.launch), space_(space), tiling_(tiling) {
    // One more column keeps a column of the tile out of a single bank.
    for (const int input : tiling.turned) {
      tiles_.push_back(
          shared_array(space.input(input).dtype(), tiling.side * (tiling.side + 1), uninitialized));
    }
    outer_ = space.unflatten(launch_.index(0), space.rank() - 2);
    for (const int k : {0, 1}) {
      corner_[k] = launch_.group_index(1 + k) * tiling.side;
      left_[k] = space.extents[space.rank() - 2 + k] - corner_[k];
    }
  }

  static void on_gpu(const KernelSpace& space, const Tiling& tiling) {
    TiledKernel kernel(space, tiling);
    if_((kernel.left_[0] >= tiling.side) & (kernel.left_[1] >= tiling.side), [&] {
      kernel.emit_whole();
    }).else_([&] { kernel.emit_loops(); });
  }
  static void on_processor(const KernelSpace& space, const Tiling& tiling) {
    TiledKernel(space, tiling).emit_blocks();
  }

 private:
  Position at(const Value& row, const Value& column) const {
    Position position = outer_;
    position.push_back(corner_[0] + cast(row, corner_[0].dtype()));
    position.push_back(corner_[1] + cast(column, corner_[1].dtype()));
    return position;
  }

  Position cell(const Value& row, const Value& column) const {
    return {column * (tiling_.side + 1) + row};
  }

  Value size_on(int axis) const {
    return cast(min(left_[axis], left_[axis].like(tiling_.side)), int32);
  }

  /// Calls `visit(slow, fast)` for each of this thread's places in the square, unrolled.
  template <class Visit>
  void each_place(const Visit& visit) {
    const Value slow = launch_.local_index(1);
    const Value fast = launch_.local_index(2) * tiling_.width;
    for (int row = 0; row < tiling_.side; row += tiling_.down) {
      for (int k = 0; k < tiling_.width; ++k) visit(slow + row, fast + k);
    }
  }

  Value evaluate(const Position& in_tile, const std::function<Value(int)>& read_straight) {
    return space_.evaluate_with([&](int input) {
      const auto found = std::ranges::find(tiling_.turned, input);
      if (found == tiling_.turned.end()) return read_straight(input);
      return Value(tiles_[found - tiling_.turned.begin()][in_tile]);
    });
  }

  void finish(const Value& row, const Value& column, const Position& in_tile) {
    const Value result =
        evaluate(in_tile, [&](int input) { return space_.read(input, at(row, column)); });
    space_.targets[0][at(row, column)] = result;
  }

  /// A GPU starts all its loads before the barrier, so that they are in flight together.
  void emit_whole() {
    const int inputs = static_cast<int>(space_.inputs.size());
    std::vector<Value> straight;
    std::vector<Value> turned;
    each_place([&](const Value& slow, const Value& fast) {
      for (const int input : tiling_.turned) turned.push_back(space_.read(input, at(fast, slow)));
      for (int input = 0; input < inputs; ++input)
        straight.push_back(space_.read(input, at(slow, fast)));
    });
    auto next = turned.begin();
    each_place([&](const Value& slow, const Value& fast) {
      for (const AnyArray& tile : tiles_) tile[cell(fast, slow)] = *next++;
    });
    barrier();
    std::size_t first = 0;
    each_place([&](const Value& slow, const Value& fast) {
      const Value result =
          evaluate(cell(slow, fast), [&](int input) { return straight[first + input]; });
      space_.targets[0][at(slow, fast)] = result;
      first += inputs;
    });
  }

  /// A processor's group is one vector. It fills whole blocks of as many lines, and turns each in
  /// place, so that no access is a gather.
  void emit_blocks() {
    const int lanes = tiling_.across;
    const Value lane = launch_.local_index(2);
    const Value rows = size_on(0);
    const Value columns = size_on(1);
    const auto blocks = [&](const Value& size) { return (size + (lanes - 1)) / lanes; };
    const auto place = [&](const Value& line, const Value& block) {
      return line * tiling_.side + block * lanes + lane;
    };
    for (std::size_t k = 0; k < tiles_.size(); ++k) {
      const DType type = tiles_[k].dtype();
      for (const Value& band : range(blocks(columns))) {
        for (const Value& column : range(band * lanes, (band + 1) * lanes)) {
          for (const Value& block : range(blocks(rows))) {
            const Value row = block * lanes + lane;
            Value value = cast(0, type);
            if_((row < rows) & (column < columns),
                [&] { value = space_.read(tiling_.turned[k], at(row, column)); });
            tiles_[k][place(column, block)] = value;
          }
        }
        for (const Value& block : range(blocks(rows))) {
          turn_block(tiles_[k], place(band * lanes, block), tiling_.side, lanes);
        }
      }
    }
    for (const Value& row : range(rows)) {
      for (const Value& band : range(blocks(columns))) {
        const Value column = band * lanes + lane;
        if_(column < columns,
            [&] { finish(row, column, {place(band * lanes + (row & (lanes - 1)), row / lanes)}); });
      }
    }
  }

  /// Short code, for the few squares that an edge cuts.
  void emit_loops() {
    const auto each_inside = [&](int slow_axis, const auto& visit) {
      const auto along = [&](int axis, int group_axis, int step, const auto& body) {
        const Value size = size_on(axis);
        for (const Value& round : range((size + (step - 1)) / step)) {
          const Value place = round * step + launch_.local_index(group_axis);
          if_(place < size, [&] { body(place); });
        }
      };
      along(slow_axis, 1, tiling_.down, [&](const Value& slow) {
        along(1 - slow_axis, 2, tiling_.across, [&](const Value& fast) { visit(slow, fast); });
      });
    };
    each_inside(1, [&](const Value& column, const Value& row) {
      for (std::size_t k = 0; k < tiles_.size(); ++k)
        tiles_[k][cell(row, column)] = space_.read(tiling_.turned[k], at(row, column));
    });
    barrier();
    each_inside(
        0, [&](const Value& row, const Value& column) { finish(row, column, cell(row, column)); });
  }

  const AnyLanes& launch_;
  const KernelSpace& space_;
  const Tiling& tiling_;
  std::vector<AnyArray> tiles_;
  Position outer_;
  Value corner_[2];
  Value left_[2];
};

}  // namespace

int turned_axis(const Space& space, const ArrayRef& input) {
  constexpr std::int64_t worth_a_tile = 16;
  const int last = space.rank() - 1;
  if (std::abs(input.layout.strides[last]) <= 1 || space.shape()[last] < worth_a_tile) return -1;
  for (int axis = 0; axis < last; ++axis) {
    if (std::abs(input.layout.strides[axis]) == 1 && space.shape()[axis] >= worth_a_tile)
      return axis;
  }
  return -1;
}

void run_tiled(Space& space, int axis) {
  space.move_last(axis);
  space.move_last(space.rank() - 2);
  const int last = space.rank() - 1;
  const std::int64_t shared_bytes = space.device().info.limits.shared_bytes;
  const std::int64_t room = std::min<std::int64_t>(shared_bytes, 40 << 10);
  Tiling tiling;
  // Each thread has a copy of the expression for each of its elements.
  if (space.is_on_gpu() && space.fused.steps.size() > 8) tiling.side = 32;
  std::vector<const ArrayRef*> straight = {space.targets.data()};
  std::vector<const ArrayRef*> turned;
  std::int64_t bytes = 0;  // For each cell; some devices keep a word for a narrow type.
  for (const ArrayRef* input : space.inputs()) {
    const int size = std::max(input->element->size, 4);
    const bool turns = turned_axis(space, *input) >= 0 &&
                       std::abs(input->layout.strides[last - 1]) == 1 &&
                       (bytes + size) * 32 * 34 <= room;
    (turns ? turned : straight).push_back(input);
    if (turns) tiling.turned.push_back(static_cast<int>(input - space.fused.arrays.data()));
    if (turns) bytes += size;
  }
  if (bytes * 64 * 66 > room) tiling.side = 32;
  tiling.width = std::min(space.vector_width(last, straight), space.vector_width(last - 1, turned));
  tiling.across = tiling.side / tiling.width;
  // Without wide accesses, more threads share the square, and each needs fewer addresses.
  const int lanes = static_cast<int>(std::bit_floor(
      0U + std::min(tiling.width == 1 ? 1024 : 256, space.device().info.limits.group_lanes)));
  tiling.down = std::min(lanes / tiling.across, tiling.side);
  if (!space.is_on_gpu()) {
    tiling.across = space.device().backend->target.max_subgroup_size;
    tiling.down = 1;
    // Longer runs of each row let the prefetcher work.
    while (tiling.side < 224 && bytes * (tiling.side + 32) * (tiling.side + 34) <= shared_bytes)
      tiling.side += 32;
  }

  const Shape& shape = space.shape();
  const auto squares = [&](int of) { return (shape[of] - 1) / tiling.side + 1; };
  space.launch("tiled elementwise", {1, tiling.down, tiling.across},
               {shape.size() / shape[last] / shape[last - 1], squares(last - 1), squares(last)},
               space.is_on_gpu() ? TiledKernel::on_gpu : TiledKernel::on_processor, fixed(tiling));
}

}  // namespace lanewise::detail::tensor
