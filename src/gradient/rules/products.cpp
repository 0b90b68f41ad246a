// Matrix products and convolutions.
#include "lanewise/tensor/products.hpp"

#include "gradient/rules/kinds.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/statistics/convolution.hpp"

namespace lanewise::detail::gradient {
namespace {

class Product final : public Deferred {
 public:
  Product(const tensor::Deferral& deferral, Given operands) : Deferred(deferral, operands) {
    for (const int port : {0, 1})
      is_turned_[port] =
          operands[port].tensor.strides()[1] == 1 && operands[port].tensor.strides()[2] > 1;
  }

  Flow flow(Mode /*mode*/, const Ports& active) const override {
    Flow flow = to_result();
    flow.keeps = {active[1], active[0]};
    return flow;
  }

  std::vector<Tensor> push(Forward& step) const override {
    std::optional<Change> total;
    if (const std::optional<Change> left = step.tangent(0))
      accumulate(total, {multiply(left->values, step.operands()[1].view, false), left->gaps});
    if (const std::optional<Change> right = step.tangent(1))
      accumulate(total, {multiply(step.operands()[0].view, right->values, false), right->gaps});
    if (total) step.set(2, *total);
    return step.run();
  }

  void pull(Backward& step) const override {
    const std::optional<Change> change = step.take(2);
    if (!change) return;
    // A row of the left side, or a column of the right, that was not used may hold anything.
    const auto turned = [&](int port) {
      const Tensor x = step.kept(port);
      if (change->gaps != Gaps::masked) return matrix_transpose(x);
      const Tensor is_used = any(change->values, {port == 0 ? 2 : 1, true});
      return matrix_transpose(where(is_used || isfinite(x), x, 0));
    };
    if (step.is_wanted(0))
      step.add(0, {multiply(change->values, turned(1), is_turned_[0]), change->gaps});
    if (step.is_wanted(1))
      step.add(1, {multiply(turned(0), change->values, is_turned_[1]), change->gaps});
  }

 private:
  /// The result lies by columns if `is_turned`.
  Tensor multiply(const Tensor& a, const Tensor& b, bool is_turned) const {
    const MatmulOptions options{deferral_.operation.tf32, deferral_.operation.portable};
    if (!is_turned || is_reproducible()) return matmul(a, b, options);
    return matrix_transpose(matmul(matrix_transpose(b), matrix_transpose(a), options));
  }

  bool is_turned_[2] = {};  // Whether an operand lies by columns, as its cotangent then should.
};

/// Its derivatives are convolutions too, so they need no more memory than its operands.
class Convolution final : public Operation {
 public:
  Convolution(const Tensor& a, const Tensor& v, tensor::Stretch part)
      : part_(part), sizes_{a.size(), v.size()} {}

  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    return {convolution(operands[0].view, operands[1].view, part_)};
  }

  Flow flow(Mode /*mode*/, const Ports& active) const override {
    return {{false, false, true}, {active[1], active[0], false}};
  }

  std::vector<Tensor> push(Forward& step) const override {
    std::optional<Change> total;
    for (const int port : {0, 1}) {
      if (const std::optional<Change> own = step.tangent(port))
        accumulate(total,
                   {convolution(own->values, step.operands()[1 - port].view, part_), own->gaps});
    }
    if (total) step.set(2, *total);
    return step.run();
  }

  void pull(Backward& step) const override {
    const std::optional<Change> change = step.take(2);
    for (const int port : {0, 1}) {
      if (!change || !step.is_wanted(port)) continue;
      const tensor::Stretch own{sizes_[1 - port] - 1 - part_.start, sizes_[port]};
      step.add(port, {convolution(change->values, flip(step.kept(1 - port)), own), change->gaps});
    }
  }

 private:
  tensor::Stretch part_;
  std::int64_t sizes_[2];
};

}  // namespace

Tensor perform_convolution(const Tensor& a, const Tensor& v, const tensor::Stretch& part) {
  const Operand operands[] = {{a}, {v}};
  return perform(std::make_shared<Convolution>(a, v, part), operands)[0];
}

Tensor perform_product(const tensor::Deferral& deferral, Given operands) {
  return Deferred::perform(std::make_shared<Product>(deferral, operands), operands);
}

}  // namespace lanewise::detail::gradient
