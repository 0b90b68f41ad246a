// The structs of DLPack 1.0, under names that cannot collide with its own header.
#pragma once

#include <cstdint>

#include "platform/dlpack_devices.hpp"

namespace lanewise::detail::dlpack {

/// `DLDataType`.
struct Type {
  enum Code : std::uint8_t {
    signed_ = 0,
    unsigned_ = 1,
    float_ = 2,
    bfloat = 4,
    complex = 5,
    boolean = 6
  };

  Code code;
  std::uint8_t bits;
  std::uint16_t lanes;

  bool operator==(const Type& other) const = default;
};

/// `DLTensor`.
struct View {
  void* data;
  Place place;
  std::int32_t rank;
  Type type;
  const std::int64_t* shape;
  const std::int64_t* strides;  // In elements; null for row-major order.
  std::uint64_t byte_offset;
};

/// `DLManagedTensor`.
struct Unversioned {
  View view;
  void* context;
  void (*deleter)(Unversioned*);
};

/// `DLManagedTensorVersioned`. Only the members before `flags` are the same in every version.
struct Versioned {
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t copied = 2;

  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  View view;
};

}  // namespace lanewise::detail::dlpack
