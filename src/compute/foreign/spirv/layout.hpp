// Where the parts of a SPIR-V type lie in memory.
#pragma once

#include "compute/foreign/spirv/module.hpp"
#include "runtime/driver/type_set.hpp"

namespace lanewise::detail::foreign::spirv {

/// A type, with what the struct around it says of its matrices.
struct Placed {
  Id type;
  Word matrix_stride = 0;
  bool row_major = false;
};

class Layout {
 public:
  enum class Rule : std::uint8_t {
    declared,  // By its decorations.
    packed,    // As C lays out arrays of its scalars.
    wgsl       // As the driver lays out variables, where no integer is narrower than a word.
  };
  struct Extent {
    std::uint64_t bytes = 0;  // To the end of its last scalar, and at most 4 GiB.
    std::uint64_t alignment = 1;
    TypeSet types = {};

    std::uint64_t padded() const { return (bytes + alignment - 1) / alignment * alignment; }
  };

  Layout(const Module& module, Rule rule) : module_(module), rule_(rule) {}

  /// An array of no stated length counts as one element.
  Extent extent(const Placed& whole);
  Placed part(const Placed& whole, std::uint64_t index) const;
  std::uint64_t offset(const Placed& whole, std::uint64_t index);
  /// Of an array, a matrix or a vector.
  std::uint64_t stride(const Placed& whole);

  /// Whether naga can declare a block in this storage class just as it is laid out.
  bool is_native(const Placed& whole, Word space);

 private:
  struct Struct {
    Extent extent;
    std::vector<std::uint64_t> offsets;
  };
  const Struct& struct_of(Id type);
  /// What it takes from the struct around it.
  std::uint64_t footprint(const Placed& whole);

  const Module& module_;
  Rule rule_;
  std::map<Id, Struct> structs_;
};

}  // namespace lanewise::detail::foreign::spirv
