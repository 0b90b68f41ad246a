#include "tensor/elementwise_kernels.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "tensor/space.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;
using Position = std::vector<ir::Value>;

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
    builder.if_(whole, [&] { emit_whole(); }, [&] { emit_edge(); });
  }

 private:
  Position at(Expr row, Expr column) const {
    Position position = outer_;
    position.push_back(corner_[0] + row.cast(corner_[0].type()));
    position.push_back(corner_[1] + column.cast(corner_[1].type()));
    return position;
  }

  Position cell(Expr row, Expr column) const { return {row * (tiling_.side + 1) + column}; }

  /// Calls `visit(slow, fast)` for each of this thread's places in the square, unrolled.
  template <class Visit>
  void each_place(const Visit& visit) {
    const Expr slow = out_.query(Op::local_index, int32, 1);
    const Expr fast = out_.query(Op::local_index, int32, 2) * tiling_.width;
    for (int row = 0; row < tiling_.side; row += tiling_.down) {
      for (int k = 0; k < tiling_.width; ++k) visit(slow + row, fast + k);
    }
  }

  Expr evaluate(Expr row, Expr column, const std::function<Expr(int)>& read_straight) {
    return space_.fused.emit(out_, [&](int input) {
      const auto found = std::ranges::find(tiling_.turned, input);
      return found == tiling_.turned.end()
                 ? read_straight(input)
                 : emit_load(out_, tiles_[found - tiling_.turned.begin()], cell(row, column));
    });
  }

  /// A GPU starts all its loads before the barrier, so that they are in flight together.
  void emit_whole() {
    const bool early = space_.device().backend->target.placement == Placement::hardware;
    const int inputs = static_cast<int>(space_.fused.arrays.size());
    std::vector<Expr> straight;
    std::vector<Expr> turned;
    each_place([&](Expr slow, Expr fast) {
      for (const int input : tiling_.turned)
        turned.push_back(space_.read(out_, input, at(fast, slow)));
      for (int input = 0; early && input < inputs; ++input)
        straight.push_back(space_.read(out_, input, at(slow, fast)));
    });
    auto next = turned.begin();
    each_place([&](Expr slow, Expr fast) {
      for (const int tile : tiles_) emit_store(out_, tile, cell(fast, slow), *next++);
    });
    out_.apply(Op::barrier, {});
    std::size_t first = 0;
    each_place([&](Expr slow, Expr fast) {
      const Expr result = evaluate(slow, fast, [&](int input) {
        return early ? straight[first + input] : space_.read(out_, input, at(slow, fast));
      });
      emit_store(out_, space_.target_parameter(), at(slow, fast), result);
      first += inputs;
    });
  }

  /// Few squares are cut by an edge, so they get short code.
  void emit_edge() {
    const Expr lane = out_.flat_local_index();
    const int lanes = tiling_.across * tiling_.down;
    const auto each_inside = [&](bool down_columns, const auto& visit) {
      out_.for_(lane.like(0), lane.like(tiling_.side * tiling_.side / lanes), [&](Expr round) {
        const Expr place = as_unsigned(round * lanes + lane);
        const Expr slow = (place / tiling_.side).cast(int32);
        const Expr fast = (place % tiling_.side).cast(int32);
        const Expr row = down_columns ? fast : slow;
        const Expr column = down_columns ? slow : fast;
        out_.if_((row.cast(left_[0].type()) < left_[0]) & (column.cast(left_[1].type()) < left_[1]),
                 [&] { visit(row, column); });
      });
    };
    each_inside(true, [&](Expr row, Expr column) {
      for (std::size_t k = 0; k < tiles_.size(); ++k)
        emit_store(out_, tiles_[k], cell(row, column),
                   space_.read(out_, tiling_.turned[k], at(row, column)));
    });
    out_.apply(Op::barrier, {});
    each_inside(false, [&](Expr row, Expr column) {
      const Expr result = evaluate(
          row, column, [&](int input) { return space_.read(out_, input, at(row, column)); });
      emit_store(out_, space_.target_parameter(), at(row, column), result);
    });
  }

  ir::Builder& out_;
  const Space& space_;
  const Tiling& tiling_;
  std::vector<int> tiles_;
  Position outer_;
  Expr corner_[2];
  Expr left_[2];
};

/// The axis, other than the last, along which an input is contiguous; or -1.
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
  const std::int64_t room =
      std::min<std::int64_t>(space.device().info.limits.shared_bytes, 40 << 10);
  Tiling tiling;
  // Each thread has a copy of the expression for each of its elements.
  if (space.fused.steps.size() > 8) tiling.side = 32;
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
  const bool narrow =
      tiling.width == 1 && space.device().backend->target.placement == Placement::hardware;
  const int lanes = std::min(narrow ? 1024 : 256, space.device().info.limits.group_lanes);
  tiling.down = std::min(lanes / tiling.across, tiling.side);

  std::string key =
      space.key() + fmt::format("{} {} {} {}", tiling.side, tiling.width, tiling.down,
                                static_cast<int>(space.device().backend->target.placement));
  for (const int input : tiling.turned) key += static_cast<char>(input);
  const auto kernel = library_kernel(key, "tiled elementwise",
                                     [&](ir::Builder& out) { TiledKernel(out, space, tiling); });
  const Shape& shape = space.shape();
  const auto squares = [&](int of) { return (shape[of] - 1) / tiling.side + 1; };
  space.launch(
      *kernel,
      {{shape.size() / shape[last] / shape[last - 1], squares(last - 1), squares(last)}, true});
}

bool reads_other_elements_of(const Fused& fused, const ArrayRef& target) {
  return std::ranges::any_of(fused.arrays, [&](const ArrayRef& input) {
    return (input.allocation != target.allocation || input.layout != target.layout) &&
           share_bytes(input, target);
  });
}

}  // namespace

std::shared_ptr<KernelState> plain_kernel(const Space& space) {
  return library_kernel(space.key(), "elementwise", [&](ir::Builder& out) {
    out.program().rank = space.rank();
    space.declare(out);
    Position position;
    for (int axis = 0; axis < space.rank(); ++axis)
      position.push_back(out.query(Op::index, space.index_type(), axis));
    emit_store(out, space.target_parameter(), position, space.evaluate(out, position));
  });
}

void run_elementwise(Fused fused, const ArrayRef& target) {
  Space space(std::move(fused), {target});
  space.sort_by(target.layout.strides);
  space.merge_axes();
  if (reads_other_elements_of(space.fused, space.targets[0])) {
    const ArrayRef whole = allocate_array(space.device(), *target.element, space.shape());
    run_elementwise(std::move(space.fused), whole);
    return run_elementwise(fuse(whole), space.targets[0]);
  }
  for (const ArrayRef& input : space.fused.arrays) {
    if (const int axis = turned_axis(space, input); axis >= 0) return run_tiled(space, axis);
  }
  space.launch(*plain_kernel(space), {space.shape()});
}

}  // namespace lanewise::detail::tensor
