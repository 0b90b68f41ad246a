#include "tensor/tiled_elementwise.hpp"

#include <algorithm>
#include <bit>

#include "tensor/job.hpp"
#include "tensor/turn_block.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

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
  TiledKernel(ir::Builder& builder, const Space& space, const Tiling& tiling)
      : out_(builder), space_(space), tiling_(tiling) {
    builder.program().rank = 3;
    builder.program().group = {1, tiling.down, tiling.across};
    space.declare(builder);
    // One more column keeps a column of the tile out of a single bank.
    for (const int input : tiling.turned) {
      tiles_.push_back(add_shared(builder, space.fused.arrays[input].element->fields[0].type,
                                  std::int64_t{tiling.side} * (tiling.side + 1)));
    }
    const DType type = space.index_type();
    outer_ = space.unflatten(builder, builder.query(Op::index, type, 0), space.rank() - 2);
    for (const int k : {0, 1}) {
      corner_[k] = builder.query(Op::group_index, type, 1 + k) * tiling.side;
      left_[k] = space.extent(builder, space.rank() - 2 + k) - corner_[k];
    }
    const Expr whole = (left_[0] >= tiling.side) & (left_[1] >= tiling.side);
    space.is_on_gpu() ? void(builder.if_(
                            whole, [&] { emit_whole(); }, [&] { emit_loops(); }))
                      : emit_blocks();
  }

 private:
  Position at(Expr row, Expr column) const {
    Position position = outer_;
    position.push_back(corner_[0] + row.cast(corner_[0].type()));
    position.push_back(corner_[1] + column.cast(corner_[1].type()));
    return position;
  }

  Position cell(Expr row, Expr column) const { return {column * (tiling_.side + 1) + row}; }

  Expr size_on(int axis) const {
    return min(left_[axis], left_[axis].like(tiling_.side)).cast(int32);
  }

  /// Calls `visit(slow, fast)` for each of this thread's places in the square, unrolled.
  template <class Visit>
  void each_place(const Visit& visit) {
    const Expr slow = out_.query(Op::local_index, int32, 1);
    const Expr fast = out_.query(Op::local_index, int32, 2) * tiling_.width;
    for (int row = 0; row < tiling_.side; row += tiling_.down) {
      for (int k = 0; k < tiling_.width; ++k) visit(slow + row, fast + k);
    }
  }

  Expr evaluate(const Position& in_tile, const std::function<Expr(int)>& read_straight) {
    return space_.fused.emit(out_, [&](int input) {
      const auto found = std::ranges::find(tiling_.turned, input);
      return found == tiling_.turned.end()
                 ? read_straight(input)
                 : emit_load(out_, tiles_[found - tiling_.turned.begin()], in_tile);
    });
  }

  void finish(Expr row, Expr column, const Position& in_tile) {
    const Expr result =
        evaluate(in_tile, [&](int input) { return space_.read(out_, input, at(row, column)); });
    emit_store(out_, space_.target_parameter(), at(row, column), result);
  }

  /// A GPU starts all its loads before the barrier, so that they are in flight together.
  void emit_whole() {
    const int inputs = static_cast<int>(space_.fused.arrays.size());
    std::vector<Expr> straight;
    std::vector<Expr> turned;
    each_place([&](Expr slow, Expr fast) {
      for (const int input : tiling_.turned)
        turned.push_back(space_.read(out_, input, at(fast, slow)));
      for (int input = 0; input < inputs; ++input)
        straight.push_back(space_.read(out_, input, at(slow, fast)));
    });
    auto next = turned.begin();
    each_place([&](Expr slow, Expr fast) {
      for (const int tile : tiles_) emit_store(out_, tile, cell(fast, slow), *next++);
    });
    out_.apply(Op::barrier, {});
    std::size_t first = 0;
    each_place([&](Expr slow, Expr fast) {
      const Expr result =
          evaluate(cell(slow, fast), [&](int input) { return straight[first + input]; });
      emit_store(out_, space_.target_parameter(), at(slow, fast), result);
      first += inputs;
    });
  }

  /// A processor's group is one vector. It fills whole blocks of as many lines, and turns each in
  /// place, so that no access is a gather.
  void emit_blocks() {
    const int lanes = tiling_.across;
    const Expr lane = out_.query(Op::local_index, int32, 2);
    const Expr zero = lane.like(0);
    const Expr rows = size_on(0);
    const Expr columns = size_on(1);
    const auto blocks = [&](Expr size) { return (size + (lanes - 1)) / lanes; };
    const auto place = [&](Expr line, Expr block) {
      return line * tiling_.side + block * lanes + lane;
    };
    for (std::size_t k = 0; k < tiles_.size(); ++k) {
      const DType type = space_.fused.arrays[tiling_.turned[k]].element->fields[0].type;
      out_.for_(zero, blocks(columns), [&](Expr band) {
        out_.for_(band * lanes, (band + 1) * lanes, [&](Expr column) {
          out_.for_(zero, blocks(rows), [&](Expr block) {
            const Expr row = block * lanes + lane;
            const Expr value = out_.variable(out_.constant(type, 0));
            out_.if_((row < rows) & (column < columns), [&] {
              out_.set(value, space_.read(out_, tiling_.turned[k], at(row, column)));
            });
            emit_store(out_, tiles_[k], {place(column, block)}, out_.get(value));
          });
        });
        out_.for_(zero, blocks(rows), [&](Expr block) {
          turn_block(tiles_[k], place(band * lanes, block), tiling_.side, lanes);
        });
      });
    }
    out_.for_(zero, rows, [&](Expr row) {
      out_.for_(zero, blocks(columns), [&](Expr band) {
        const Expr column = band * lanes + lane;
        out_.if_(column < columns, [&] {
          finish(row, column, {place(band * lanes + (row & (lanes - 1)), row / lanes)});
        });
      });
    });
  }

  /// Short code, for the few squares that an edge cuts.
  void emit_loops() {
    const auto each_inside = [&](int slow_axis, const auto& visit) {
      const auto along = [&](int axis, int group_axis, int step, const auto& body) {
        const Expr size = size_on(axis);
        out_.for_(size.like(0), (size + (step - 1)) / step, [&](Expr round) {
          const Expr place = round * step + out_.query(Op::local_index, int32, group_axis);
          out_.if_(place < size, [&] { body(place); });
        });
      };
      along(slow_axis, 1, tiling_.down, [&](Expr slow) {
        along(1 - slow_axis, 2, tiling_.across, [&](Expr fast) { visit(slow, fast); });
      });
    };
    each_inside(1, [&](Expr column, Expr row) {
      for (std::size_t k = 0; k < tiles_.size(); ++k)
        emit_store(out_, tiles_[k], cell(row, column),
                   space_.read(out_, tiling_.turned[k], at(row, column)));
    });
    out_.apply(Op::barrier, {});
    each_inside(0, [&](Expr row, Expr column) { finish(row, column, cell(row, column)); });
  }

  ir::Builder& out_;
  const Space& space_;
  const Tiling& tiling_;
  std::vector<int> tiles_;
  Position outer_;
  Expr corner_[2];
  Expr left_[2];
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

  std::string key = space.key() + key_of(tiling.side, tiling.width, tiling.across, tiling.down,
                                         space.is_on_gpu());
  for (const int input : tiling.turned) key += static_cast<char>(input);
  const auto kernel = library_kernel(key, "tiled elementwise",
                                     [&](ir::Builder& out) { TiledKernel(out, space, tiling); });
  const Shape& shape = space.shape();
  const auto squares = [&](int of) { return (shape[of] - 1) / tiling.side + 1; };
  space.launch(
      *kernel,
      {{shape.size() / shape[last] / shape[last - 1], squares(last - 1), squares(last)}, true});
}

}  // namespace lanewise::detail::tensor
