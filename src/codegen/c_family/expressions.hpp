// Types, constants and arithmetic as C++ text, free of undefined behaviour.
#pragma once

#include <span>
#include <string>

#include "ir/program.hpp"

namespace lanewise::detail::c_family {

/// The type of a value. The 16-bit floats are their bits.
const char* type_name(DType type);
/// The type of an element in memory, where a bool is a byte.
const char* storage_name(DType type);

std::string literal(DType type, Bits bits);
std::string reinterpret(const std::string& value, DType from, DType to);

/// An arithmetic or fast operation. `operand` is the type of its first operand.
std::string expression(const ir::Instr& instr, DType operand, std::span<const std::string> args);

/// An atomic operation on the lvalue `element`, which gives the old value.
std::string atomic_expression(Atomic kind, DType type, const std::string& element,
                              const std::string& value, const std::string& expected);

}  // namespace lanewise::detail::c_family
