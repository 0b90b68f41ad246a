// `Sampler`: how a foreign shader reads a texture between and beyond its texels.
#pragma once

#include <compare>
#include <cstdint>

namespace lanewise {

struct Sampler {
  enum class Filter : std::uint8_t { nearest, linear };
  /// What lies past an edge: the edge's texels, the texture again, or its reflection.
  enum class Address : std::uint8_t { clamp, repeat, mirror };

  Filter filter = Filter::nearest;
  Address address = Address::clamp;

  auto operator<=>(const Sampler& other) const = default;
};

}  // namespace lanewise
