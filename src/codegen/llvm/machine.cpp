#include "codegen/llvm/machine.hpp"

namespace lanewise::detail::llvm_ir {

bool Machine::has(std::string_view feature) const {
  return (features + ",").find("+" + std::string(feature) + ",") != std::string::npos;
}

int Machine::register_bytes() const {
  if (has_mask_registers()) return 64;
  return has("avx2") ? 32 : 16;
}

bool Machine::masks_accesses(int bytes) const { return has(bytes >= 4 ? "avx2" : "avx512bw"); }

Target Machine::target() const {
  return {.placement = Placement::native,
          .min_subgroup_size = lanes(),
          .max_subgroup_size = lanes(),
          .float16_casts = has("f16c") || triple.starts_with("aarch64"),
          .float_atomics = has("cx16") ? FloatAtomics::vectors : FloatAtomics::all,
          .wide_shuffles = true,
          .has_calls = true,
          .hot_operations = 2e9};
}

}  // namespace lanewise::detail::llvm_ir
