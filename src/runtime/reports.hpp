// Turns the words that kernels report into messages.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "ir/program.hpp"

namespace lanewise::detail {

/// The number by which reports name a kernel. Its names and sites are kept for good, since a report
/// can outlive it; kernels that agree in them share a number.
std::uint32_t register_kernel(const ir::Interface& kernel);

/// Throws the `KernelFault` for a filled `ir::fault_record`.
[[noreturn]] void throw_fault(std::span<const std::uint32_t> record);

/// The lines for the entries of an `ir::print_log`.
std::string format_prints(std::span<const std::uint32_t> entries);

}  // namespace lanewise::detail
