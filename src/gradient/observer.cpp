#include "gradient/observer.hpp"

#include "core/report.hpp"
#include "gradient/launch.hpp"
#include "gradient/marks.hpp"
#include "gradient/rules/rules.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/work/transfers.hpp"
#include "tensor/defer/defer.hpp"

namespace lanewise::detail::gradient {
namespace {

using tensor::Deferral;
using tensor::Kind;

class Follower final : public tensor::TensorObserver {
  bool follows(const Allocation& allocation) override { return is_followed(allocation); }
  bool follows(const Tensor& x) override { return is_followed(x); }

  void launch(const std::shared_ptr<KernelState>& kernel, const LaunchCounts& counts,
              std::span<const Argument> arguments) override {
    perform_launch(kernel, counts, arguments);
  }

  void copy(const ArrayRef& target, const ArrayRef& source) override {
    if (!is_followed(*target.allocation) && !is_followed(*source.allocation))
      return copy_array(target, source);
    const DType type = float_type_in(*target.element);
    const Tensor to = as_scalars(target, type);
    to.assign(reshape(as_scalars(source, type), to.shape()));
  }

  Tensor defer(const Deferral& deferral, std::span<const TensorOperand> operands) override {
    switch (deferral.operation.kind) {
      case Kind::map:
        return (is_complex(deferral.operation.operand_type) ? perform_complex_map : perform_map)(
            deferral, operands);
      case Kind::join: return perform_join(deferral, operands);
      case Kind::product: return perform_product(deferral, operands);
      default: internal_error("a node has no derivative");
    }
  }

  Tensor reduce(tensor::Statistic statistic, const Deferral& deferral,
                std::span<const TensorOperand> operands) override {
    return perform_reduction(statistic, deferral, operands);
  }

  void write(const Tensor& target, const tensor::Operation& map,
             std::vector<TensorOperand> operands) override {
    if (map.function == Function::convert) return perform_assignment(target, operands[0]);
    const Tensor value = tensor::as_one_operation([&] {
      return tensor::defer(target.storage()->device, map, map.operand_type, target.shape(),
                           operands);
    });
    operands.clear();
    perform_assignment(target, value);
  }

  Tensor gather(const tensor::Selection& selection, tensor::Gather function) override {
    return perform_gather(selection, function);
  }

  void scatter(const tensor::Selection& selection, const Tensor& values, bool adds) override {
    perform_scatter(selection, values, adds);
  }

  Tensor accumulate(tensor::Reduction kind, const Tensor& x, int axis) override {
    return perform_scan(kind, x, axis);
  }

  Tensor tally_weights(const Tensor& bins, const Tensor& weights, std::int64_t count) override {
    return perform_tally(bins, weights, count);
  }

  Tensor convolve(const Tensor& a, const Tensor& v, const tensor::Stretch& part) override {
    return perform_convolution(a, v, part);
  }

  Tensor move(const Tensor& x, const Device& device) override { return perform_move(x, device); }
};

}  // namespace

Observer& the_observer() {
  static auto& follower = *new Follower;
  return follower;
}

}  // namespace lanewise::detail::gradient
