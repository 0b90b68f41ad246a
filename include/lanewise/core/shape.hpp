// Sizes along up to eight axes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "lanewise/core/export.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The most axes that an array or a launch can have.
inline constexpr int max_rank = 8;

namespace detail {

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

[[noreturn]] void throw_size_too_large(std::uint64_t size);

/// A size given in any integer type, so that `{v.size(), 4}` does not narrow.
struct Extent {
  std::int64_t value;

  template <Integer T>
  Extent(T size) : value(static_cast<std::int64_t>(size)) {
    if (std::is_unsigned_v<T> && value < 0) throw_size_too_large(static_cast<std::uint64_t>(value));
  }
};

}  // namespace detail

/// The size of each axis, in NumPy's order: the last axis is the fastest.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<detail::Extent> sizes) {
    for (const detail::Extent size : sizes) push_back(size.value);
  }
  template <detail::Integer T>
  Shape(T size) : rank_(1), sizes_{detail::Extent(size).value} {}

  /// The number of axes.
  int rank() const { return rank_; }
  /// The number of elements. Throws `ValueError` if a size is negative or the product overflows.
  std::int64_t size() const;

  /// The size of one axis.
  std::int64_t operator[](int axis) const { return sizes_[axis]; }
  std::int64_t& operator[](int axis) { return sizes_[axis]; }
  /// The sizes as a range.
  const std::int64_t* begin() const { return sizes_; }
  const std::int64_t* end() const { return sizes_ + rank_; }

  /// Adds a last axis.
  void push_back(std::int64_t size);

  bool operator==(const Shape& other) const = default;

 private:
  int rank_ = 0;
  std::int64_t sizes_[max_rank] = {};
};

/// Text such as "(768, 1024)".
std::string to_string(const Shape& shape);

}  // namespace lanewise
LANEWISE_EXPORT_END
