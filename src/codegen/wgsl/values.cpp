#include "codegen/wgsl/values.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

namespace lanewise::detail::wgsl {

const char* type_name(DType type) {
  if (type == bool_) return "bool";
  if (type == float32) return "f32";
  if (type == float64) return "f64";
  if (size_of(type) == 8) return is_signed(type) ? "i64" : "u64";
  return is_signed(type) ? "i32" : "u32";
}

std::string name_of(ir::Value value) { return fmt::format("v{}", value); }

std::string literal(DType type, Bits bits) {
  if (type == bool_) return bits != 0 ? "true" : "false";
  if (is_hidden(type, bits)) {
    return from_bits(type,
                     fmt::format("{} ^ {}", literal(size_of(type) == 8 ? uint64 : uint32, bits),
                                 hidden_zero(type)));
  }
  if (type == uint64) return fmt::format("{}lu", bits);
  if (type == int64 || type == float64)
    return fmt::format("bitcast<{}>({:#x}lu)", type_name(type), bits);
  if (type == float32) {
    const auto number = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    return std::isnormal(number) ? fmt::format("{}f", number)
                                 : fmt::format("bitcast<f32>({:#x}u)", bits);
  }
  if (!is_signed(type)) return fmt::format("{}u", bits);
  return fmt::format("i32({})", static_cast<std::int64_t>(bits));
}

bool is_hidden(DType type, Bits bits) {
  return is_float(type) && !std::isnormal(to_double({type, bits}));
}

const char* hidden_zero(DType type) {
  return size_of(type) == 8 ? "u64(launch.zero)" : "launch.zero";
}

std::string narrowed(DType type, const std::string& value) {
  if (type == bool_ || size_of(type) >= 4) return value;
  if (is_signed(type)) return fmt::format("((({0}) << {1}u) >> {1}u)", value, 32 - bits_of(type));
  return fmt::format("(({}) & {:#x}u)", value, (1U << bits_of(type)) - 1);
}

std::string to_bits(DType type, const std::string& value) {
  if (type == bool_) return fmt::format("u32({})", value);
  if (is_unsigned(type) || is_half(type)) return value;
  const DType pattern = unsigned_of_size(size_of(type));
  return narrowed(pattern, fmt::format("bitcast<{}>({})", type_name(pattern), value));
}

std::string from_bits(DType type, const std::string& bits) {
  if (type == bool_) return fmt::format("({} != 0u)", narrowed(uint8, bits));
  if (is_unsigned(type) || is_half(type)) return narrowed(type, bits);
  return narrowed(type, fmt::format("bitcast<{}>({})", type_name(type), bits));
}

std::string join_words(const std::string& low, const std::string& high) {
  return fmt::format("(u64({}) | (u64({}) << 32u))", low, high);
}

}  // namespace lanewise::detail::wgsl
