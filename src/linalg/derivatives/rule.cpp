#include "linalg/derivatives/rule.hpp"

#include <algorithm>
#include <limits>

#include "gradient/operation.hpp"
#include "lanewise/gradient/core.hpp"
#include "linalg/team/launch.hpp"
#include "tensor/operands/observer.hpp"

namespace lanewise::detail::dense {
namespace {

using gradient::Gaps;

// Derivatives see real tensors only. A complex batch is one of rank 4.
Tensor as_real(const Tensor& x) { return is_complex(x.dtype()) ? view_as_real(x) : x; }
Tensor as_batch(const Tensor& x) { return x.rank() == 4 ? view_as_complex(x) : x; }

Tensors each_of(Tensors all, Tensor (*convert)(const Tensor&)) {
  for (Tensor& x : all) x = convert(x);
  return all;
}

/// A formula may have left a change of complex numbers real.
Tensor change_of(const Tensor& change, bool has_parts) {
  const bool lacks_part = has_parts && !is_complex(change.dtype());
  return as_real(lacks_part ? make_complex(change, 0) : change);
}

class Ruled final : public gradient::Operation {
 public:
  Ruled(Rule rule, const Tensors& operands) : rule_(std::move(rule)), results_(rule_.results) {
    for (const Tensor& x : operands) shapes_.push_back(x.shape());
    type_ = operands[0].dtype();
  }

  Tensors run(std::span<const gradient::Operand> operands) const override {
    return each_of(rule_.run(batches_in(operands)), as_real);
  }

  gradient::Flow flow(gradient::Mode /*mode*/, const gradient::Ports& /*active*/) const override {
    gradient::Flow flow{gradient::Ports(shapes_.size()), gradient::Ports(shapes_.size())};
    flow.keeps[0] = rule_.needs_operand;
    flow.carries.resize(shapes_.size() + results_, true);
    flow.keeps.resize(shapes_.size() + results_, true);
    return flow;
  }

  Tensors push(gradient::Forward& step) const override {
    Tensors results = step.run();
    const Point at{batches_in(step.operands()), each_of(results, as_batch)};
    Changes given;
    for (int port = 0; port < first_result(); ++port) {
      const std::optional<gradient::Change> tangent = step.tangent(port);
      given.push_back(tangent ? std::optional(as_batch(tangent->values)) : std::nullopt);
    }
    const Tensors tangents = rule_.push(at, given);
    const Changes undefined = undefined_at(at);
    for (int k = 0; k < results_; ++k) {
      Tensor tangent = tangents[k];
      if (undefined[k]) {
        const Tensor one = ones({}, part_type(type_), tangent.device());
        tangent = tangent * where(*undefined[k], std::numeric_limits<double>::quiet_NaN(), one);
      }
      step.set(first_result() + k, {change_of(tangent, results[k].rank() == 4), Gaps::masked});
    }
    return results;
  }

  void pull(gradient::Backward& step) const override {
    Point at;
    Changes cotangents;
    if (rule_.needs_operand) at.in.push_back(as_batch(step.kept(0)));
    for (int port = first_result(); port < first_result() + results_; ++port) {
      at.out.push_back(as_batch(step.kept(port)));
      const std::optional<gradient::Change> change = step.take(port);
      cotangents.push_back(change ? std::optional(as_batch(change->values)) : std::nullopt);
    }
    if (std::ranges::count(cotangents, true, &std::optional<Tensor>::has_value) == 0) return;
    const Changes undefined = undefined_at(at);
    for (int k = 0; k < results_; ++k) {
      if (cotangents[k] && undefined[k]) cotangents[k] = checked(*cotangents[k], *undefined[k]);
    }
    const Tensors changes = rule_.pull ? rule_.pull(at, cotangents) : transposed(at, cotangents);
    for (int port = 0; port < first_result(); ++port) {
      if (step.is_wanted(port))
        step.add(port, {change_of(changes[port], is_complex(type_)), Gaps::masked});
    }
  }

 private:
  int first_result() const { return static_cast<int>(shapes_.size()); }

  static Tensors batches_in(std::span<const gradient::Operand> operands) {
    Tensors batches;
    for (const gradient::Operand& operand : operands) batches.push_back(as_batch(operand.view));
    return batches;
  }

  Changes undefined_at(const Point& at) const {
    return rule_.undefined ? rule_.undefined(at) : Changes(results_);
  }

  Tensor checked(const Tensor& cotangent, const Tensor& undefined) const {
    const Tensor is_used = any(undefined && cotangent != 0, {.axis = {1, 2}, .keepdims = true});
    const Tensor bearer = ones(is_used.shape(), part_type(type_), cotangent.device());
    require_zero(std::string("the gradient of ") + rule_.name, is_used, rule_.failure, {bearer});
    return cotangent * bearer;
  }

  Tensors transposed(const Point& at, const Changes& cotangents) const {
    Tensors origin, seeds;
    for (const Shape& shape : shapes_)
      origin.push_back(as_real(zeros(shape, type_, at.out[0].device())));
    for (const std::optional<Tensor>& cotangent : cotangents) {
      if (cotangent) seeds.push_back(as_real(*cotangent));
    }
    const auto linear = [&](const Tensors& given) {
      const Tensors batches = each_of(given, as_batch);
      const Tensors tangents = rule_.push(at, Changes(batches.begin(), batches.end()));
      Tensors wanted;
      for (int k = 0; k < results_; ++k) {
        if (cotangents[k]) wanted.push_back(change_of(tangents[k], is_complex(at.out[k].dtype())));
      }
      return wanted;
    };
    gradient::Linearized linearized(linear, origin);
    linearized.outputs.clear();
    return each_of(linearized.pull(seeds), as_batch);
  }

  Rule rule_;
  int results_;
  std::vector<Shape> shapes_;
  DType type_;
};

}  // namespace

bool has_derivative(const Tensor& x) { return tensor::observer_of(as_real(x)) != nullptr; }

Tensors follow(const Rule& rule, const Tensors& operands) {
  if (std::ranges::none_of(operands, has_derivative)) {
    const Unobserved unobserved;
    return rule.run(operands);
  }
  std::vector<gradient::Operand> views;
  for (const Tensor& x : operands) views.push_back({as_real(x)});
  return each_of(gradient::perform(std::make_shared<Ruled>(rule, operands), views), as_batch);
}

}  // namespace lanewise::detail::dense
