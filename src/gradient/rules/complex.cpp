// The maps that give one part of a complex function, from the parts of its operands.
#include "tensor/complex/complex.hpp"

#include <numbers>

#include "core/report.hpp"
#include "gradient/rules/kinds.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"

namespace lanewise::detail::gradient {
namespace {

Tensor times_i(const Tensor& z) { return make_complex(-imag(z), real(z)); }

/// The derivative by `a`, or by `b`.
Tensor slope_of(Function function, const Tensor& a, const Tensor& b, bool is_by_b) {
  switch (function) {
    case Function::multiply: return is_by_b ? a : b;
    case Function::square: return a + a;
    case Function::divide: return is_by_b ? -(a / b) / b : reciprocal(b);
    case Function::reciprocal: return -square(reciprocal(a));
    case Function::pow:
      if (is_by_b) return pow(a, b) * log(where(a == 0, 1, a));
      return b * pow(a, where(a == 0 && b == 0, 1, b - 1));
    case Function::sqrt: return reciprocal(sqrt(a)) * 0.5;
    case Function::exp:
    case Function::expm1: return exp(a);
    case Function::log: return reciprocal(a);
    case Function::log1p: return reciprocal(a + 1);
    case Function::log2: return reciprocal(a) * std::numbers::log2e;
    case Function::log10: return reciprocal(a) * std::numbers::log10e;
    case Function::sin: return cos(a);
    case Function::cos: return -sin(a);
    case Function::sinh: return cosh(a);
    case Function::cosh: return sinh(a);
    case Function::tan: return slope_of(Function::tanh, times_i(a), b, false);
    case Function::tanh: {
      const Tensor small = exp(where(real(a) < 0, a, -a));
      return square(2 * small / (1 + square(small)));
    }
    case Function::asin: return reciprocal(sqrt(1 - a)) / sqrt(a + 1);
    case Function::acos: return -slope_of(Function::asin, a, b, false);
    case Function::asinh: return slope_of(Function::asin, times_i(a), b, false);
    case Function::acosh: return reciprocal(sqrt(a - 1)) / sqrt(a + 1);
    case Function::atanh: return reciprocal(1 - a) / (a + 1);
    case Function::atan: return slope_of(Function::atanh, times_i(a), b, false);
    default: internal_error("a complex function has no slope");
  }
}

class ComplexMap final : public Deferred {
 public:
  using Deferred::Deferred;

  Flow flow(Mode /*mode*/, const Ports& active) const override {
    Flow flow = to_result();
    for (int position = 0; position < std::ssize(slots_); ++position) {
      if (slots_[position].port < 0 || !active[slots_[position].port]) continue;
      for (int other = 0; other < std::ssize(slots_); ++other) {
        if (slots_[other].port >= 0 && needs(position, other))
          flow.keeps[slots_[other].port] = true;
      }
    }
    return flow;
  }

  std::vector<Tensor> push(Forward& step) const override {
    std::optional<Change> total;
    each_port([&](int port, const auto& through) {
      if (const std::optional<Change> tangent = step.tangent(port))
        accumulate(total, through(*tangent, [&](int k) { return step.operands()[k].view; }));
    });
    if (total) step.set(result_port(), *total);
    return step.run();
  }

  void pull(Backward& step) const override {
    const std::optional<Change> change = step.take(result_port());
    each_port([&](int port, const auto& through) {
      if (change && step.is_wanted(port))
        step.add(port, through(*change, [&](int k) { return step.kept(k); }));
    });
  }

 private:
  Function function() const { return deferral_.operation.function; }
  /// Whether the slope by one part depends on another.
  bool needs(int position, int other) const {
    return function() != Function::multiply || position / 2 != other / 2;
  }

  template <class Visit>
  void each_port(const Visit& visit) const {
    for (int position = 0; position < std::ssize(slots_); ++position) {
      if (slots_[position].port < 0) continue;
      visit(slots_[position].port, [&](const Change& change, const auto& value_at) {
        return Change{times(change, slope(position, value_at)), change.gaps};
      });
    }
  }

  /// Of this part of the result, by one part of an operand.
  Tensor slope(int position, const std::function<Tensor(int)>& value_at) const {
    const auto part = [&](int k) {
      const Slot& slot = slots_[needs(position, k) ? k : k ^ 2];
      return slot.port >= 0 ? value_at(slot.port)
                            : full({}, slot.number, {}, Device(deferral_.device));
    };
    const auto operand = [&](int k) { return make_complex(part(2 * k), part(2 * k + 1)); };
    const int own = deferral_.operation.part, by = position % 2;
    const Tensor a = operand(0);
    if (function() == Function::sign) {
      // Only a change of the angle counts.
      const Tensor turn = times_i(sign(a)), size = abs(a);
      const auto of = [&](int k) { return k == 0 ? real(turn) : imag(turn); };
      return of(own) * of(by) / where(size == 0, 1, size);
    }
    const Tensor whole = slope_of(function(), a, slots_.size() > 2 ? operand(1) : a, position >= 2);
    const tensor::ComplexParts parts = tensor::parts_of(whole);
    return own == by ? parts.re : own == 1 ? parts.im : -parts.im;
  }
};

}  // namespace

Tensor perform_complex_map(const tensor::Deferral& deferral, Given operands) {
  return Deferred::perform(std::make_shared<ComplexMap>(deferral, operands), operands);
}

}  // namespace lanewise::detail::gradient
