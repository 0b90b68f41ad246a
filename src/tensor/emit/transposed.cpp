// A group takes a square of the last two axes. Loads that are contiguous down its columns are made
// that way, and transposed in shared memory.
#include "tensor/emit/styles.hpp"
#include "tensor/emit/transpose_block.hpp"

namespace lanewise::detail::tensor {
namespace {

class TransposedKernel {
 public:
  TransposedKernel(const AnyLanes& lanes, Evaluator& evaluator)
      : lanes_(lanes), evaluator_(evaluator) {
    // One more column keeps a column of the square out of a single bank.
    for (const int load : transposition_.loads)
      squares_.push_back(shared_array(
          form_.steps[load].type, transposition_.side * (transposition_.side + 1), uninitialized));
    const std::vector<int>& outer = form_.tiling.outer;
    const std::vector<int> numbers = indices_.unflatten(indices_.hold_index(lanes.index(0)), outer);
    for (std::size_t k = 0; k < outer.size(); ++k) origin_[outer[k]] = {numbers[k]};
    for (const int k : {0, 1}) {
      corner_[k] = cast(lanes.group_index(1 + k), indices_.type) * transposition_.side;
      left_[k] = indices_.size(axes_[k]) - corner_[k];
    }
  }

  void emit() {
    if (!form_.tiling.is_gpu) return emit_blocks();
    if_((left_[0] >= transposition_.side) & (left_[1] >= transposition_.side), [&] {
      emit_whole();
    }).else_([&] { emit_loops(); });
  }

 private:
  Point at(const Value& row, const Value& column) {
    Point point = origin_;
    point[axes_[0]] = {indices_.hold(corner_[0] + cast(row, indices_.type))};
    point[axes_[1]] = {indices_.hold(corner_[1] + cast(column, indices_.type))};
    return point;
  }

  Value cell(const Value& row, const Value& column) const {
    return column * (transposition_.side + 1) + row;
  }
  Value size_on(int axis) const {
    return cast(min(left_[axis], left_[axis].like(transposition_.side)), int32);
  }

  Value load(std::size_t k, const Value& row, const Value& column) {
    const Indices::Block block(indices_);
    const Point point = at(row, column);
    evaluator_.compute(transposition_.loads[k], {&point, 1});
    return evaluator_.at(transposition_.loads[k], point);
  }

  void finish(const Value& row, const Value& column, const Value& in_square) {
    const Indices::Block block(indices_);
    const Point point = at(row, column);
    for (std::size_t k = 0; k < squares_.size(); ++k)
      evaluator_.define(transposition_.loads[k], point, squares_[k][in_square]);
    evaluator_.store(form_.stores, {&point, 1});
  }

  /// This thread's points, if its adjacent ones are on the axis `fast`.
  std::vector<Point> own_points(int fast) {
    const int slow = 1 - fast;
    const int line = indices_.hold(corner_[slow] + cast(lanes_.local_index(1), indices_.type));
    const int run =
        indices_.hold(cast(lanes_.group_index(1 + fast), indices_.type) * transposition_.across +
                      cast(lanes_.local_index(2), indices_.type));
    std::vector<Point> points;
    for (int offset = 0; offset < transposition_.side; offset += transposition_.down) {
      for (int k = 0; k < transposition_.width; ++k) {
        Point& point = points.emplace_back(origin_);
        point[axes_[slow]] = {line, 1, offset};
        point[axes_[fast]] = {run, transposition_.width, k};
      }
    }
    return points;
  }

  /// A GPU starts all its loads before the barrier, so that they are in flight together.
  void emit_whole() {
    const Indices::Block block(indices_);
    const std::vector<Point> down = own_points(0), across = own_points(1);
    for (const int step : transposition_.loads) evaluator_.compute(step, down);
    for (const int step : transposition_.straight_loads) evaluator_.compute(step, across);
    const auto each_cell = [&](const std::vector<Point>& points, int fast, const auto& visit) {
      for (const Point& point : points) {
        const Value slowly = lanes_.local_index(1) + point[axes_[1 - fast]].offset;
        const Value quickly =
            lanes_.local_index(2) * transposition_.width + point[axes_[fast]].offset;
        const Value place = fast == 0 ? cell(quickly, slowly) : cell(slowly, quickly);
        for (std::size_t k = 0; k < squares_.size(); ++k)
          visit(squares_[k], place, transposition_.loads[k], point);
      }
    };
    each_cell(down, 0,
              [&](const AnyArray& square, const Value& place, int step, const Point& point) {
                square[place] = evaluator_.at(step, point);
              });
    barrier();
    each_cell(across, 1,
              [&](const AnyArray& square, const Value& place, int step, const Point& point) {
                evaluator_.define(step, point, square[place]);
              });
    evaluator_.store(form_.stores, across);
  }

  /// A processor's group is one vector. It fills whole blocks of as many lines, and transposes each
  /// in place, so that no access is a gather.
  void emit_blocks() {
    const int lanes = transposition_.across;
    const Value lane = lanes_.local_index(2);
    const Value rows = size_on(0);
    const Value columns = size_on(1);
    const auto blocks = [&](const Value& size) { return (size + (lanes - 1)) / lanes; };
    const auto place = [&](const Value& line, const Value& block) {
      return line * transposition_.side + block * lanes + lane;
    };
    for (std::size_t k = 0; k < squares_.size(); ++k) {
      for (const Value& band : range(blocks(columns))) {
        for (const Value& column : range(band * lanes, (band + 1) * lanes)) {
          for (const Value& block : range(blocks(rows))) {
            const Value row = block * lanes + lane;
            Value value = cast(0, squares_[k].dtype());
            if_((row < rows) & (column < columns), [&] { value = load(k, row, column); });
            squares_[k][place(column, block)] = value;
          }
        }
        for (const Value& block : range(blocks(rows)))
          transpose_block(squares_[k], place(band * lanes, block), transposition_.side, lanes);
      }
    }
    for (const Value& row : range(rows)) {
      for (const Value& band : range(blocks(columns))) {
        const Value column = band * lanes + lane;
        if_(column < columns,
            [&] { finish(row, column, place(band * lanes + (row & (lanes - 1)), row / lanes)); });
      }
    }
  }

  /// Short code, for the few squares that an edge cuts.
  void emit_loops() {
    const auto each_inside = [&](int slow_axis, const auto& visit) {
      const auto along = [&](int axis, int group_axis, int step, const auto& body) {
        const Value size = size_on(axis);
        for (const Value& round : range((size + (step - 1)) / step)) {
          const Value place = round * step + lanes_.local_index(group_axis);
          if_(place < size, [&] { body(place); });
        }
      };
      along(slow_axis, 1, transposition_.down, [&](const Value& slow) {
        along(1 - slow_axis, 2, transposition_.across,
              [&](const Value& fast) { visit(slow, fast); });
      });
    };
    each_inside(1, [&](const Value& column, const Value& row) {
      for (std::size_t k = 0; k < squares_.size(); ++k)
        squares_[k][cell(row, column)] = load(k, row, column);
    });
    barrier();
    each_inside(
        0, [&](const Value& row, const Value& column) { finish(row, column, cell(row, column)); });
  }

  const AnyLanes& lanes_;
  Evaluator& evaluator_;
  Indices& indices_ = evaluator_.indices;
  const Form& form_ = evaluator_.form;
  const Transposition& transposition_ = form_.tiling.transposition;
  const std::vector<int>& axes_ = form_.tiling.inner;
  std::vector<AnyArray> squares_;
  Point origin_;
  Value corner_[2];
  Value left_[2];
};

}  // namespace

void emit_transposed(const AnyLanes& lanes, Evaluator& evaluator) {
  TransposedKernel(lanes, evaluator).emit();
}

}  // namespace lanewise::detail::tensor
