// How WGSL holds each scalar type.
//
// It has no narrow types: 8- and 16-bit integers are kept extended to 32 bits, and 16-bit floats as
// their pattern in a `u32`.
#pragma once

#include <string>

#include "ir/program.hpp"

namespace lanewise::detail::wgsl {

const char* type_name(DType type);
std::string name_of(ir::Value value);
std::string literal(DType type, Bits bits);
/// Whether `literal` hides it from the driver, whose algebra is wrong for 0, infinity and NaN.
bool is_hidden(DType type, Bits bits);
/// A zero that only the launch knows, of the type that `to_bits` gives.
const char* hidden_zero(DType type);

/// Wraps a 32-bit result into the range of a narrower integer type.
std::string narrowed(DType type, const std::string& value);

/// A value as a `u32`, or as a `u64` if it takes eight bytes. Unused high bits are zero.
std::string to_bits(DType type, const std::string& value);
/// The reverse. Unused high bits may hold anything.
std::string from_bits(DType type, const std::string& bits);

/// The `u64` made of two words.
std::string join_words(const std::string& low, const std::string& high);

}  // namespace lanewise::detail::wgsl
