// A shader that the user wrote in a device's own language, with what its declarations say.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/core/dtype.hpp"

namespace lanewise::detail {

class TypeSet {
 public:
  TypeSet() = default;
  TypeSet(DType type) : bits_(1U << static_cast<int>(type)) {}

  bool is_empty() const { return bits_ == 0; }
  bool contains(DType type) const { return (bits_ & TypeSet(type).bits_) != 0; }
  void operator|=(TypeSet other) { bits_ |= other.bits_; }

 private:
  unsigned bits_ = 0;
};

struct ForeignShader {
  enum class Language : std::uint8_t { wgsl, spirv, cuda };
  enum class Usage : std::uint8_t { uniform, read, write };

  /// A buffer that the shader declares. In CUDA, `binding` is a parameter's position.
  struct Slot {
    int group = 0;
    int binding = 0;
    std::string name;
    Usage usage = Usage::read;
    std::uint64_t least_bytes = 0;
    TypeSet types = {};  // Of the scalars in it. Empty if they are not known.

    /// Text such as `binding 1 ("y")`.
    std::string describe() const;
  };

  Language language = Language::wgsl;
  std::string source;  // Text, or SPIR-V's words.
  std::string entry;
  std::vector<std::pair<std::string, double>> constants;  // Keyed as the driver wants them.
  std::vector<Slot> slots;         // Those that the entry point uses, by group and binding.
  std::vector<Slot> unused_slots;  // The rest.
  std::uint64_t shared_bytes = 0;
  std::uint32_t group[3] = {1, 1, 1};  // Only for CUDA, whose source does not state it.

  /// The start of a message, such as `WGSL shader "scale"`.
  std::string describe() const;
};

}  // namespace lanewise::detail
