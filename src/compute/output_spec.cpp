// Reads the sizes and formats that describe the outputs of `compute_with_buffers`.
#include <algorithm>
#include <charconv>

#include "core/report.hpp"
#include "lanewise/compute/compute_with_buffers.hpp"

namespace lanewise {
namespace {

constexpr std::string_view formats = "bBhHiIef";
constexpr DType format_types[] = {int8, uint8, int16, uint16, int32, uint32, float16, float32};

[[noreturn]] void throw_malformed(int binding, std::string_view text) {
  throw ValueError(fmt::format("output {} is described as \"{}\".", binding, text),
                   "give its sizes and then a format, joined by x, as in \"100xi\" or \"4x4xf\".");
}

Shape shape_in(int binding, std::string_view text) {
  if (text.size() < 3 || text[text.size() - 2] != 'x') throw_malformed(binding, text);
  Shape shape;
  const char* const format = &text.back();
  for (const char* next = text.data(); next != format; ++next) {
    std::int64_t size = 0;
    const auto [end, error] = std::from_chars(next, format, size);
    if (error != std::errc() || *end != 'x') throw_malformed(binding, text);
    shape.push_back(size);
    next = end;
  }
  return shape;
}

}  // namespace

OutputSpec::OutputSpec(int binding, const Shape& shape, char format)
    : binding_(binding), shape_(shape) {
  if (formats.find(format) == std::string_view::npos) {
    throw ValueError(fmt::format("output {} has the format '{}'.", binding, format),
                     "use one of b B h H i I e f.");
  }
  if (shape.rank() == 0 || *std::ranges::min_element(shape) < 1) {
    throw ValueError(fmt::format("output {} has the shape {}.", binding, to_string(shape)),
                     "give one or more sizes of at least 1.");
  }
  type_ = format_types[formats.find(format)];
  std::int64_t bytes = size_of(type_);
  for (const std::int64_t size : shape) {
    if (!__builtin_mul_overflow(bytes, size, &bytes)) continue;
    throw ValueError(fmt::format("output {} has the shape {}, which is more than 2^63 - 1 bytes.",
                                 binding, to_string(shape)),
                     "give smaller sizes.");
  }
}

OutputSpec::OutputSpec(int binding, std::string_view text)
    : OutputSpec(binding, shape_in(binding, text), text.empty() ? ' ' : text.back()) {}

std::size_t ComputedArray::count_of(std::size_t element_bytes) const {
  if (bytes.size() % element_bytes == 0) return bytes.size() / element_bytes;
  throw TypeError(fmt::format("an output of {} bytes is read as elements of {} bytes.",
                              bytes.size(), element_bytes),
                  "use the type that the shader wrote.");
}

}  // namespace lanewise
