// A lane's walk along an axis that is reduced, alone or as a member of a team.
#pragma once

#include "tensor/emit/evaluator.hpp"

namespace lanewise::detail::tensor {

class Sweep {
 public:
  /// The tiles from `begin` to `end` go to the members in turn.
  struct Share {
    Value begin, end, member;
    int team;
  };

  /// One lane's state at each point, for a reduction along a whole inner axis.
  static std::vector<State> alone(Evaluator& evaluator, int reduction,
                                  const std::vector<Point>& points);

  /// `owns` says whether the lane stores: for equal runs of the points. If empty, it does.
  Sweep(Evaluator& evaluator, int axis, std::vector<Point> points, const Share& share,
        std::vector<Value> owns);

  /// Makes the stores all along, and gives this lane's state for each reduction at each point.
  std::vector<State> run(const std::vector<int>& reductions, const std::vector<Store>& stores);

 private:
  /// The tiles that a lane takes at once.
  struct Round {
    /// By tile, then by point, then by index in the tile.
    std::vector<std::vector<Point>> points;
    /// For each tile that may be past the end, whether it is not.
    std::vector<std::optional<Value>> exists;
  };

  /// Whether every round tests for the end.
  bool is_guarded() const { return !form_.walk.peels && !form_.walk.is_exact; }
  Round round_at(const Value& first, int certain_tiles);
  std::vector<State> take(const Round& round);
  std::vector<State> loop(int level, const Value& first, const Value& end);
  std::vector<Running> identities() const;
  void add(std::vector<Running>& totals, const std::vector<State>& states) const;
  const Method& method_for(std::size_t state) const;

  Evaluator& evaluator_;
  Indices& indices_ = evaluator_.indices;
  int axis_;
  const AxisForm& form_ = evaluator_.form.axes[axis_];
  std::vector<Point> points_;
  Share share_;
  std::vector<Value> owns_;
  std::vector<Round> resident_;
  std::vector<int> reductions_;
  std::vector<Store> stores_;
  int levels_ = 1;
  std::vector<int> needed_;  // The steps that those use.
};

}  // namespace lanewise::detail::tensor
