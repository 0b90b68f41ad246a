// How a lowered program's arrays and launch values reach a WGSL shader.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::wgsl {

/// What an adapter adds to standard WGSL, and how it departs from it.
struct Features {
  bool int64 = false;
  bool float64 = false;  // Only with `int64`, through which its bits are reached.
  bool subgroups = false;
  int push_constant_bytes = 0;
  /// A software adapter. Its `fma` rounds twice, and it may end long loops early.
  bool emulated = false;
};

/// An array of 32-bit words: an allocation, or a shared or local array. WebGPU refuses to bind one
/// buffer both read-only and writable, so all the arrays in an allocation use one store.
struct Store {
  std::string name;
  Role role = Role::in;       // `in`, `inout`, `shared` or `local`.
  int binding = -1;           // One of the launch's bindings that lie in the allocation.
  std::int64_t bytes = 0;     // Of a shared or local array.
  bool atomic = false;        // Lanes update its words, or write parts of them.
  bool signed_words = false;  // Its words are `atomic<i32>`, for a signed minimum or maximum.
  bool float_words = false;   // Its words are `atomic<f32>`, and are only added to.
  bool vectors = false;       // Its words are grouped as `vec4<u32>`.

  bool is_bound() const { return binding >= 0; }
};

/// The shader takes the bound stores in order from `@binding(1)`, and one block of words: a zero,
/// the kernel's id, the program's uniforms (low word first), and the byte offset of each of
/// `bases`.
struct Signature {
  std::vector<Store> stores;
  std::vector<int> store_of;  // For each array; -1 if the program never touches it.
  std::vector<DType> uniforms;
  std::vector<int> bases;  // The launch's bindings that the program touches.
  /// Whether the shader ends by finding out if the driver cut a loop short.
  bool watches_loops = false;
  int fault_claim = -1;  // The stores that it then reports through.
  int fault_record = -1;

  /// The names of the block's words, in order.
  std::vector<std::string> word_names() const;
};

Signature plan_signature(const ir::Program& program, const Features& features);

/// Whether a block of words goes by push constants. Otherwise it is a uniform at `@binding(0)`.
inline bool is_pushed(std::size_t words, const Features& features) {
  return 4 * words <= static_cast<std::size_t>(features.push_constant_bytes);
}

/// Declares a block of words as a variable.
std::string declare_words(const std::vector<std::string>& names, const Features& features,
                          const char* variable = "launch");

}  // namespace lanewise::detail::wgsl
