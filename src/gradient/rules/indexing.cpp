// Gathers and scatters, each of which is the other's transpose.
#include "lanewise/tensor/indexing.hpp"

#include <algorithm>

#include "derive/slopes.hpp"
#include "gradient/derivative.hpp"
#include "gradient/rules/kinds.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "tensor/index/selection.hpp"
#include "tensor/index/tally.hpp"

namespace lanewise::detail::gradient {
namespace {

using tensor::converted;
using tensor::Gather;
using tensor::Selection;

/// A selection without its tensors.
struct Pattern {
  /// Appends the tensors of positions.
  Pattern(const Selection& selection, std::vector<Tensor>& positions)
      : shape(selection.shape),
        first_chosen(selection.first_chosen),
        chosen_count(selection.chosen_count),
        may_repeat(selection.may_repeat) {
    for (const Selection::Source& source : selection.sources) {
      axes.push_back(source.positions ? -1 : source.axis);
      if (source.positions) positions.push_back(*source.positions);
    }
  }

  Selection of(const Tensor& array, std::span<const Tensor> positions) const {
    Selection selection{array, shape, {}, first_chosen, chosen_count, may_repeat};
    auto next = positions.begin();
    for (const std::int64_t axis : axes) {
      selection.sources.push_back(axis < 0 ? Selection::Source{*next++}
                                           : Selection::Source{{}, static_cast<int>(axis)});
    }
    return selection;
  }

  Shape shape;
  Shape axes;  // As in `tensor::Operation`.
  int first_chosen, chosen_count;
  bool may_repeat;
};

/// Its operands are the array, the values, and then the positions.
class Scatter final : public Operation {
 public:
  Scatter(const Pattern& pattern, int ports, bool adds)
      : pattern_(pattern), ports_(ports), adds_(adds) {}

  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    scatter_selected(pattern_.of(operands[0].view, positions_in(operands)), operands[1].view,
                     adds_);
    return {};
  }

  Flow flow(Mode /*mode*/, const Ports& /*active*/) const override {
    Flow flow{Ports(ports_), Ports(ports_, true)};
    flow.carries[0] = true;
    flow.keeps[0] = flow.keeps[1] = false;
    return flow;
  }

  std::vector<Tensor> push(Forward& step) const override {
    step.run();
    const std::optional<Change> tangent = step.tangent(1);
    if (!tangent && adds_) return {};
    const Tensor target = step.in_place(0);
    // A copy is apart from the target.
    scatter_selected(pattern_.of(target, positions_in(step.operands())),
                     tangent ? astype(tangent->values, target.dtype()) : zeros_in(target), adds_);
    return {};
  }

  void pull(Backward& step) const override {
    std::vector<Tensor> positions;
    for (int port = 2; port < ports_; ++port) positions.push_back(step.kept(port));
    std::optional<Change> chosen = step.is_wanted(1) ? step.peek(0) : std::nullopt;
    if (chosen) {
      const Selection selection = pattern_.of(chosen->values, positions);
      chosen->values = read_selected(selection, Gather::scatter);
      if (!adds_ && pattern_.may_repeat && pattern_.chosen_count != 0) {
        *chosen = {where(find_last_writers(selection), chosen->values, 0), Gaps::masked};
      }
    }
    if (!adds_ && step.is_wanted(0)) {
      const Tensor target = step.in_place(0);
      scatter_selected(pattern_.of(target, positions), zeros_in(target), false);
    }
    if (chosen) step.add(1, *chosen);
  }

 private:
  static std::vector<Tensor> positions_in(std::span<const Operand> operands) {
    std::vector<Tensor> positions;
    for (const Operand& operand : operands.subspan(2)) positions.push_back(operand.view);
    return positions;
  }
  Tensor zeros_in(const Tensor& target) const {
    return zeros_for(pattern_.shape, target.dtype(), target.device());
  }

  Pattern pattern_;
  int ports_;
  bool adds_;
};

}  // namespace

Tensor perform_gather(const Selection& selection, Gather function) {
  std::vector<Tensor> given;
  const Pattern pattern(selection, given);
  const Tensor& x = selection.array;
  // Atomics need 32 bits, and an array that repeats no element. Distinct positions need none.
  const bool adds_in_place =
      pattern.may_repeat && !is_half(x.dtype()) && std::ranges::count(x.strides(), 0) == 0;
  const auto apply = [pattern, function](const Tensor& array, LinearMap::Constants positions) {
    return read_selected(pattern.of(array, positions), function);
  };
  const auto transpose = [pattern, adds_in_place, shape = x.shape()](
                             Backward& step, const Change& change, LinearMap::Constants positions) {
    const DType type = change.values.dtype();
    const Tensor totals = adds_in_place
                              ? step.in_place(0)
                              : zeros(shape, derive::change_type(type), change.values.device());
    scatter_selected(pattern.of(totals, positions), converted(change.values, totals.dtype()),
                     pattern.may_repeat);
    if (!adds_in_place) step.add(0, {converted(totals, type), Gaps::masked});
  };
  return perform_linear({apply, transpose}, x, given);
}

void perform_scatter(const Selection& selection, const Tensor& values, bool adds) {
  std::vector<Tensor> positions;
  const Pattern pattern(selection, positions);
  std::vector<Operand> operands{{selection.array, true}, {values}};
  for (const Tensor& each : positions) operands.push_back({each});
  perform(std::make_shared<Scatter>(pattern, operands.size(), adds), operands);
}

Tensor perform_tally(const Tensor& bins, const Tensor& weights, std::int64_t count) {
  return perform_linear({[count](const Tensor& terms, LinearMap::Constants constants) {
                           return tensor::tally_weights(constants[0], terms, count);
                         },
                         [](Backward& step, const Change& change, LinearMap::Constants constants) {
                           step.add(0, {take(change.values, constants[0]), change.gaps});
                         }},
                        weights, {&bins, 1});
}

}  // namespace lanewise::detail::gradient
