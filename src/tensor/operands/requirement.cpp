#include "tensor/operands/requirement.hpp"

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {

// A fault belongs to the arrays that its launch wrote, and to what is computed from them.
Tensor requiring(const Tensor& holds, const Tensor& result, const std::string& problem) {
  const auto body = [](const AnyLanes& /*launch*/, const AnyArray& given, const AnyArray& passed,
                       const std::string& message) {
    check(given[0], message);
    passed[0] = given[0];
  };
  const Tensor passed = empty(1, bool_, holds.device());
  run_kernel({"requirement"}, 1, body, as_in(reshape(all(holds), 1)), as_inout(passed),
             fixed(problem));
  return where(passed(0), result, false);
}

}  // namespace lanewise::detail::tensor
