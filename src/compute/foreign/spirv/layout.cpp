#include "compute/foreign/spirv/layout.hpp"

#include <algorithm>

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

constexpr std::uint64_t most_bytes = std::uint64_t{1} << 32;
constexpr std::uint64_t most_native_bytes = 1 << 29;

}  // namespace

Layout::Extent Layout::extent(const Placed& whole) {
  const Instruction& type = module_[whole.type];
  if (type.op == OpTypeStruct) return struct_of(type.id).extent;
  if (type.is_in(OpTypeBool, OpTypeFloat)) {
    const DType scalar = module_.scalar(type.id);
    const bool widened = scalar == bool_ || (rule_ == Rule::wgsl && is_integer(scalar));
    const std::uint64_t bytes = std::max(size_of(scalar), widened ? 4 : 1);
    return {bytes, bytes, scalar};
  }
  if (!type.is_in(OpTypeVector, OpTypeMatrix) && !type.is_in(OpTypeArray, OpTypeRuntimeArray))
    return {};
  Extent all = extent(part(whole, 0));
  const std::uint64_t count = std::min(module_.part_count(type.id), most_bytes);
  // Asking `stride` about an array's padded elements would measure each level twice.
  const bool follows = type.op != OpTypeVector && rule_ != Rule::declared;
  const std::uint64_t step = follows ? all.padded() : stride(whole);
  all.bytes = std::min(all.bytes + std::min((count - 1) * step, most_bytes), most_bytes);
  if (type.op == OpTypeVector && rule_ != Rule::packed) all.alignment *= count == 2 ? 2 : 4;
  return all;
}

Placed Layout::part(const Placed& whole, std::uint64_t index) const {
  const Id type = module_.part_type(whole.type, index);
  if (rule_ != Rule::declared) return {type};
  if (module_[whole.type].op != OpTypeStruct) return {type, whole.matrix_stride, whole.row_major};
  Id inner = type;
  while (module_[inner].is_in(OpTypeArray, OpTypeRuntimeArray)) inner = module_[inner][0];
  if (module_[inner].op != OpTypeMatrix) return {type};
  const auto member = static_cast<Word>(index);
  return {type, module_.decoration(whole.type, DecorationMatrixStride, member).value_or(0),
          module_.decoration(whole.type, DecorationRowMajor, member).has_value()};
}

std::uint64_t Layout::offset(const Placed& whole, std::uint64_t index) {
  return module_[whole.type].op == OpTypeStruct ? struct_of(whole.type).offsets.at(index)
                                                : index * stride(whole);
}

std::uint64_t Layout::stride(const Placed& whole) {
  const Op op = module_[whole.type].op;
  if (rule_ != Rule::declared) return extent(part(whole, 0)).padded();
  if (op != OpTypeVector && op != OpTypeMatrix)
    return module_.decoration(whole.type, DecorationArrayStride).value_or(0);
  return (op == OpTypeVector) == whole.row_major ? whole.matrix_stride
                                                 : size_of(module_.scalar(whole.type));
}

std::uint64_t Layout::footprint(const Placed& whole) {
  const Extent all = extent(whole);
  return module_.is_plain(whole.type) ? all.bytes : all.padded();
}

const Layout::Struct& Layout::struct_of(Id type) {
  if (const auto known = structs_.find(type); known != structs_.end()) return known->second;
  Struct made;
  std::uint64_t end = 0;
  for (Word member = 0; member < module_.part_count(type); ++member) {
    const Placed placed = part({type}, member);
    const Extent its = extent(placed);
    const std::uint64_t start = rule_ == Rule::declared
                                    ? module_.decoration(type, DecorationOffset, member).value_or(0)
                                    : Extent{end, its.alignment}.padded();
    made.offsets.push_back(start);
    end = start + footprint(placed);
    made.extent.bytes = std::min(std::max(made.extent.bytes, start + its.bytes), most_bytes);
    made.extent.alignment = std::max(made.extent.alignment, its.alignment);
    made.extent.types |= its.types;
  }
  return structs_[type] = made;
}

bool Layout::is_native(const Placed& whole, Word space) {
  const Op op = module_[whole.type].op;
  if (module_.is_plain(whole.type)) {
    const DType scalar = module_.scalar(whole.type);
    return size_of(scalar) >= 4 || (scalar == float16 && space != StorageClassPushConstant);
  }
  if (whole.row_major || extent(whole).bytes > most_native_bytes) return false;
  const std::uint64_t row = space == StorageClassUniform ? 16 : 1;
  if (op != OpTypeStruct) {
    return stride(whole) == extent(part(whole, 0)).padded() && stride(whole) % row == 0 &&
           is_native(part(whole, 0), space);
  }
  std::uint64_t end = 0;
  for (Word member = 0; member < module_.part_count(whole.type); ++member) {
    const Placed placed = part(whole, member);
    const std::uint64_t start = offset(whole, member);
    const std::uint64_t unit = module_.is_plain(placed.type) ? 1 : row;
    if (start < end || start % std::max(extent(placed).alignment, unit) != 0 ||
        !is_native(placed, space)) {
      return false;
    }
    end = start + Extent{footprint(placed), unit}.padded();
  }
  return true;
}

}  // namespace lanewise::detail::foreign::spirv
