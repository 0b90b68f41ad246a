#include "tensor/operands/operands.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/report.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "passes/facts.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::detail::tensor {

const Target& target_of(const Tensor& x) { return x.storage()->device.backend->target; }

bool has_type(const Device& device, DType type) {
  return std::ranges::count(device.info().missing_types, type) == 0;
}

int usual_group(const Device& device) {
  return static_cast<int>(std::bit_floor(0U + std::min(device.info().limits.group_lanes, 256)));
}

void require_supported(const Device& device, DType type, const char* action) {
  if (has_type(device, type)) return;
  throw Unsupported(
      fmt::format("{} needs {}, which {} lacks.", action, lanewise::to_string(type), device.name()),
      "convert the operands to a 32-bit type with lw::astype.");
}

void require_same_device(const Tensor& a, const Tensor& b, const char* action) {
  if (a.device() == b.device()) return;
  throw ValueError(fmt::format("{}: one tensor is on {}, and another on {}.", action,
                               a.device().name(), b.device().name()),
                   "move one with tensor.to(device).");
}

Tensor converted(const Tensor& x, DType type) { return x.dtype() == type ? x : astype(x, type); }

Tensor reinterpreted(const Tensor& x, DType type) {
  ArrayRef array = x.evaluated();
  array.element = &scalar_element(type);
  return Storage::wrap(array);
}

Tensor with_last(const Tensor& x, const std::vector<int>& axes) {
  std::vector<int> places(axes.size());
  std::iota(places.begin(), places.end(), x.rank() - static_cast<int>(axes.size()));
  return moveaxis(x, axes, places);
}

Tensor around_axis(const Tensor& x, int axis) {
  Shape parts{1, x.shape()[axis], 1};
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis) parts[other < axis ? 0 : 2] *= x.shape()[other];
  }
  return reshape(x, parts);
}

DType position_type(std::int64_t size) { return size > narrow_index_limit / 2 ? int64 : int32; }

void require_real(DType type, const char* action) {
  if (!is_complex(type)) return;
  throw TypeError(fmt::format("{} does not take {}.", action, to_string(type)),
                  "apply it to lw::real, lw::imag or lw::abs of the tensor.");
}

void require_kept_parts(DType from, DType to, const char* action) {
  if (!is_complex(from) || is_complex(to) || to == bool_) return;
  throw TypeError(fmt::format("{}: {} would lose its imaginary part in {}.", action,
                              to_string(from), to_string(to)),
                  "take the real part or the absolute value first, or use a complex type.");
}

DType type_of(const TensorOperand& operand) {
  if (!operand.is_number) return operand.tensor.dtype();
  if (operand.imaginary) return promote(operand.number.type, complex64);
  return operand.kind == NumberKind::huge_integer ? int64 : operand.number.type;
}

}  // namespace lanewise::detail::tensor
