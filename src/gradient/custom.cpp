// Functions whose derivative the user gives.
#include <algorithm>

#include "core/report.hpp"
#include "gradient/derivative.hpp"
#include "gradient/pairs.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/tensor/complex.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "runtime/memory/observer.hpp"

namespace lanewise::detail::gradient {
namespace {

/// What a tensor is, without its values.
struct Form {
  explicit Form(const Tensor& x) : shape(x.shape()), type(x.dtype()), device(x.device()) {}
  Tensor zeros() const { return zeros_for(shape, type, device); }

  Shape shape;
  DType type;
  Device device;
};

/// Its results are the outputs, and then the residuals.
class Custom final : public Operation {
 public:
  Custom(CustomRule rule, const Tensors& arguments)
      : rule_(std::move(rule)), inputs_(arguments.begin(), arguments.end()) {}

  bool is_composite() const override { return true; }

  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    Tensors arguments;
    for (const Operand& operand : operands) arguments.push_back(operand.view);
    auto [results, residuals] = rule_.forward(arguments);
    if (!residual_count_) {
      outputs_ = {results.begin(), results.end()};
      residual_count_ = residuals.size();
    }
    if (results.size() != outputs_.size() || residuals.size() != residual_count_) {
      throw NotDifferentiable("a forward rule gives other tensors when a checkpoint runs it again.",
                              "make it depend on its arguments alone.");
    }
    results.insert(results.end(), residuals.begin(), residuals.end());
    for (Tensor& result : results) result = copy_of(result);
    return results;
  }

  Flow flow(Mode /*mode*/, const Ports& /*active*/) const override {
    Flow flow{Ports(inputs_.size()), Ports(first_residual())};
    flow.carries.resize(first_residual(), true);
    flow.carries.resize(port_count(), false);
    flow.keeps.resize(port_count(), true);
    return flow;
  }

  // The backward rule is linear in the cotangents, and its transpose is the forward derivative.
  std::vector<Tensor> push(Forward& step) const override {
    Tensors results = step.run();
    const Tensors residuals(results.begin() + std::ssize(outputs_), results.end());
    Tensors zeros, tangents;
    for (const Form& output : outputs_) zeros.push_back(output.zeros());
    for (int port = 0; port < std::ssize(inputs_); ++port) {
      const std::optional<Change> tangent = step.tangent(port);
      tangents.push_back(tangent ? tangent->values : inputs_[port].zeros());
    }
    const Linearized backward([&](const Tensors& seeds) { return pulled(residuals, seeds); },
                              zeros);
    auto port = static_cast<int>(inputs_.size());
    for (const Tensor& change : backward.pull(tangents)) step.set(port++, {change, Gaps::masked});
    return results;
  }

  void pull(Backward& step) const override {
    Tensors cotangents, residuals;
    auto port = static_cast<int>(inputs_.size());
    for (const Form& output : outputs_) {
      const std::optional<Change> change = step.take(port++);
      const Tensor seed = change ? change->values : output.zeros();
      cotangents.emplace_back(seed.storage(), seed.layout(), false);
    }
    while (port < port_count()) residuals.push_back(step.kept(port++));
    const Tensors changes = pulled(residuals, cotangents);
    for (port = 0; port < std::ssize(changes); ++port) {
      if (step.is_wanted(port)) step.add(port, {changes[port], Gaps::masked});
    }
  }

  std::size_t output_count() const { return outputs_.size(); }

 private:
  int first_residual() const { return static_cast<int>(inputs_.size() + outputs_.size()); }
  int port_count() const {
    return first_residual() + static_cast<int>(residual_count_.value_or(0));
  }

  Tensors pulled(const Tensors& residuals, const Tensors& cotangents) const {
    const std::vector<std::optional<Tensor>> given = rule_.backward(residuals, cotangents);
    if (given.size() != inputs_.size()) {
      throw ValueError(fmt::format("a backward rule gives {} cotangents for {} tensors.",
                                   given.size(), inputs_.size()),
                       "return a tuple with one for each argument.");
    }
    Tensors changes;
    for (const std::optional<Tensor>& change : given) {
      const Form& input = inputs_[changes.size()];
      const bool counts = change && is_float(input.type);
      if (counts && (change->shape() != input.shape || change->device() != input.device)) {
        throw ValueError(
            fmt::format("a backward rule gives the shape {} on {} for an argument of {} on {}.",
                        to_string(change->shape()), change->device().name(), to_string(input.shape),
                        input.device.name()),
            "give each cotangent its argument's shape and device; sum over broadcast axes.");
      }
      changes.push_back(counts ? astype(*change, input.type) : input.zeros());
    }
    return changes;
  }

  CustomRule rule_;
  std::vector<Form> inputs_;
  // The first run sets these.
  mutable std::vector<Form> outputs_;
  mutable std::optional<std::size_t> residual_count_;
};

/// What a rule's tensors are, beside their pairs of real numbers.
struct Pairings {
  Pairing arguments, results, residuals;
};

CustomRule on_pairs(const CustomRule& rule, const std::shared_ptr<Pairings>& known) {
  const auto forward = [=](const Tensors& pairs) {
    auto [results, residuals] = rule.forward(known->arguments.whole(pairs));
    known->results = Pairing(results);
    known->residuals = Pairing(residuals);
    return std::pair(in_pairs(std::move(results)), in_pairs(std::move(residuals)));
  };
  const auto backward = [=](const Tensors& residuals, const Tensors& cotangents) {
    std::vector<std::optional<Tensor>> changes = rule.backward(
        known->residuals.whole(residuals), conjugates(known->results.whole(cotangents)));
    for (std::size_t k = 0; k < changes.size(); ++k) {
      if (std::optional<Tensor>& change = changes[k]) {
        change = known->arguments.is_complex_at(k)
                     ? view_as_real(conj(astype(*change, promote(change->dtype(), complex64))))
                     : real(*change);
      }
    }
    return changes;
  };
  return {{}, forward, backward};
}

}  // namespace

Tensors call_with(const CustomRule& rule, const Tensors& arguments) {
  const auto is_active = [](const Tensor& x) { return is_followed(x); };
  if (observer() == nullptr || std::ranges::none_of(arguments, is_active))
    return rule.plain(arguments);
  std::vector<Operand> operands;
  const Tensors pairs = in_pairs(arguments);
  for (const Tensor& argument : pairs) operands.push_back({argument});
  const auto known = std::make_shared<Pairings>(Pairings{Pairing(arguments), {}, {}});
  const auto operation = std::make_shared<Custom>(on_pairs(rule, known), pairs);
  Tensors results = perform(operation, operands);
  results.resize(operation->output_count());
  return known->results.whole(std::move(results));
}

}  // namespace lanewise::detail::gradient
