// Maps. A function that is one operation of the IR has that operation's slopes.
#include "lanewise/tensor/elementwise.hpp"
#include "derive/slopes.hpp"
#include "derive/terms.hpp"
#include "gradient/rules/algebra.hpp"
#include "gradient/rules/kinds.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lang/elementwise.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::gradient {
namespace {

using derive::Term;
using tensor::converted;

std::optional<Op> op_for(Function function) {
  if (function == Function::half_power) return Op::sqrt;
  if (function == Function::remainder) return Op::fmod;
  return direct_op(function);
}

/// Whether the derivative passes through unchanged.
bool is_identity(Function function) {
  return function == Function::convert || function == Function::positive ||
         function == Function::nextafter;
}

bool has_slope(Function function, int position) {
  if (function == Function::where) return position != 0;
  if (is_identity(function)) return position == 0;
  if (const std::optional<Op> op = op_for(function)) return derive::has_slope(*op, position);
  return function != Function::sign;
}

/// The share of the operand at `position` in a `logaddexp`.
Term share_of(derive::Algebra& algebra, int position) {
  const Term own = algebra.operand(position), other = algebra.operand(1 - position);
  const Term zero = algebra.number(0), one = algebra.number(1);
  // Equal infinities have no difference.
  const Term lead = select((own == other) & call(Op::is_nan, own - other), zero, own - other);
  const Term tail = call(Op::exp, select(lead < zero, lead, -lead));
  return select(lead < zero, tail, one) / (one + tail);
}

Term scaled(Function function, int position, Term change, bool has_gaps) {
  if (const std::optional<Op> op = op_for(function))
    return derive::scaled(*op, position, change, has_gaps);
  derive::Algebra& algebra = *change.algebra;
  const auto slope = [&] {
    if (function == Function::logaddexp) return share_of(algebra, position);
    if (function == Function::reciprocal) return -(algebra.result() * algebra.result());
    const Term x = algebra.operand(0);
    if (function == Function::square) return x + x;
    if (function == Function::third_power) return algebra.number(3) * (x * x);
    return algebra.number(4) * (x * x * x);
  };
  return derive::times(change, slope(), has_gaps);
}

class Map final : public Deferred {
 public:
  using Deferred::Deferred;

  Flow flow(Mode /*mode*/, const Ports& active) const override {
    Flow flow = to_result();
    derive::Listener needs;
    bool moves = false;
    for (int position = 0; flow.carries.back() && position < std::ssize(slots_); ++position) {
      const int port = slots_[position].port;
      if (port < 0 || !active[port] || !has_slope(function(), position)) continue;
      moves = true;
      if (function() == Function::where) {
        needs.operand(0);
      } else if (!is_identity(function())) {
        scaled(function(), position, needs.number(0), false);
      }
    }
    flow.carries.back() = moves;
    for (const int position : needs.asked) {
      const int port = position < 0 ? result_port() : slots_[position].port;
      if (port >= 0) flow.keeps[port] = true;
    }
    return flow;
  }

  std::vector<Tensor> push(Forward& step) const override {
    std::vector<Tensor> results = step.run();
    const auto value_at = [&](int port) {
      return port == result_port() ? results[0] : step.operands()[port].view;
    };
    std::optional<Change> total;
    for (int position = 0; position < std::ssize(slots_); ++position) {
      const int port = slots_[position].port;
      if (port < 0 || !has_slope(function(), position)) continue;
      if (const std::optional<Change> tangent = step.tangent(port))
        accumulate(total, through(position, *tangent, value_at));
    }
    // Always a copy, so that the operand's tangent can still be written in place.
    if (total) step.set(result_port(), {astype(total->values, deferral_.type), total->gaps});
    return results;
  }

  void pull(Backward& step) const override {
    const std::optional<Change> change = step.take(result_port());
    for (int position = 0; change && position < std::ssize(slots_); ++position) {
      const int port = slots_[position].port;
      if (port < 0 || !step.is_wanted(port) || !has_slope(function(), position)) continue;
      const Change part = through(position, *change, [&](int kept) { return step.kept(kept); });
      step.add(port, {converted(part.values, types_[port]), part.gaps});
    }
  }

 private:
  Function function() const { return deferral_.operation.function; }

  /// `change` times the slope by one operand. `value_at` gives a port's value.
  Change through(int position, const Change& change,
                 const std::function<Tensor(int)>& value_at) const {
    if (is_identity(function())) return {converted(change.values, deferral_.type), change.gaps};
    if (function() == Function::where) {
      const Tensor test = value_at(0);
      return {position == 1 ? where(test, change.values, 0) : where(test, 0, change.values),
              Gaps::masked};
    }
    TensorAlgebra algebra(derive::change_type(deferral_.type), change.values.device(),
                          [&](int which) {
                            if (which < 0) return TensorOperand(value_at(result_port()));
                            const Slot& slot = slots_[which];
                            return slot.port < 0 ? TensorOperand(slot.number) : value_at(slot.port);
                          });
    const Term result =
        scaled(function(), position, algebra.term(change.values), change.gaps != Gaps::none);
    const std::optional<Op> op = op_for(function());
    return {broadcast_to(algebra.tensor(result), deferral_.shape),
            op && derive::leaves_gaps(*op) ? std::max(change.gaps, Gaps::some) : change.gaps};
  }
};

}  // namespace

Tensor perform_map(const tensor::Deferral& deferral, Given operands) {
  return Deferred::perform(std::make_shared<Map>(deferral, operands), operands);
}

}  // namespace lanewise::detail::gradient
