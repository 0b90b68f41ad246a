// `Sampler`: how a foreign shader reads a texture between and beyond its texels.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include "lanewise/core/export.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// How a shader reads a texture. It is bound like any other argument.
struct Sampler {
  /// The nearest texel, or a blend of those around the position.
  enum class Filter : std::uint8_t { nearest, linear };
  /// What lies past an edge: the edge's texels, the texture again, or its reflection.
  enum class Address : std::uint8_t { clamp, repeat, mirror };

  Filter filter = Filter::nearest;
  Address address = Address::clamp;

  /// By the enumerators' names.
  static Sampler named(std::string_view filter, std::string_view address);
  /// The names that `named` takes.
  std::string_view filter_name() const;
  std::string_view address_name() const;

  auto operator<=>(const Sampler& other) const = default;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
