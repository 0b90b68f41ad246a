// Links an x86-64 object file of `compile` into this process without LLVM. The system's loader
// takes only finished libraries, and making one needs a linker. These objects need very little:
// their code, their constants, and a few functions of the C library.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "codegen/llvm/calling.hpp"

namespace lanewise::detail::cpu {

struct LinkedObject {
  /// Throws `DeviceError` if it cannot.
  explicit LinkedObject(const std::string& object);

  llvm_ir::KernelFunction* function = nullptr;
  llvm_ir::LaunchInfo launch_info;
  std::shared_ptr<std::byte> pages;
};

}  // namespace lanewise::detail::cpu
