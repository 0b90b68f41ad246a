// Turns the words that kernels report into messages.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "ir/program.hpp"
#include "lanewise/core/error.hpp"

namespace lanewise::detail {

/// What the messages about a kernel need. Reports name it by its number for as long as it lives.
struct KernelNames {
  explicit KernelNames(ir::Interface interface);
  ~KernelNames();
  KernelNames(const KernelNames&) = delete;
  KernelNames& operator=(const KernelNames&) = delete;

  const ir::Interface kernel;
  std::uint32_t id;
};

/// The error for a filled `ir::fault_record`.
KernelFault describe_fault(std::span<const std::uint32_t> record);

/// The lines for the entries of an `ir::print_log`.
std::string format_prints(std::span<const std::uint32_t> entries);

}  // namespace lanewise::detail
