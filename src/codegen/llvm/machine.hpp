// The processor that code is generated for.
#pragma once

#include <string>
#include <string_view>

#include "passes/target.hpp"

namespace lanewise::detail::llvm_ir {

/// A narrow vector, for lanes that each walk a row of their own.
inline constexpr int few_lanes = 4;

/// All three are in LLVM's spelling.
struct Machine {
  std::string triple;
  std::string cpu;
  std::string features;  // Such as "+avx2,-avx512f".

  bool has(std::string_view feature) const;
  int register_bytes() const;
  /// The lanes in a vector, and in a subgroup. Two registers of float32 hide each other's latency.
  int lanes() const { return register_bytes() / 2; }
  /// Whether loads and stores of this size take a mask.
  bool masks_accesses(int bytes) const;
  /// Whether masked stores are as cheap as plain ones, and gathers and scatters take masks.
  bool has_mask_registers() const { return has("avx512f"); }
  /// Whether any byte of a page can be read if one can. Arm may tag memory in smaller parts.
  bool guards_only_pages() const { return triple.starts_with("x86_64"); }
  /// On AArch64, LLVM makes `x < y ? x : y` an `fminnm`, which gives -0 for either order of zeros.
  bool mistakes_choices() const { return triple.starts_with("aarch64"); }
  /// AMD's, known by SSE4a, take up to six times as long as a scalar access for each lane.
  bool has_slow_gathers() const { return has("sse4a"); }
  Target target() const;
};

}  // namespace lanewise::detail::llvm_ir
