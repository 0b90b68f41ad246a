// The symbols of compiled code. NVIDIA's cubins and AMD's code objects are both ELF files.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace lanewise::detail::cuda_source {

struct Symbol {
  std::string_view name;
  std::uint64_t size = 0;
  std::string_view contents = {};  // Empty if it starts as zeros.
  bool is_writable = false;        // On the device.
};

/// Its views point into the binary.
struct Symbols {
  std::vector<std::string_view> kernels;
  std::vector<Symbol> variables;  // Those that the driver can find by name.
};

/// Throws `CompileError` if it is not such a file.
Symbols read_symbols(std::string_view binary);

/// For a compiler's output that is not as expected.
[[noreturn]] void refuse_binary(std::string_view reason);

}  // namespace lanewise::detail::cuda_source
