// What a backend that speaks CUDA C++ offers for a user's source: compilers, and a loader.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace lanewise::detail {

/// A compiler, set up for one kind of GPU. It needs no GPU.
struct CudaCompiler {
  enum class Output : std::uint8_t { elf, ptx };

  /// Its version, options and hardware, for the key of the disk cache.
  std::string id;
  /// Where it finds headers, after the user's folders.
  std::vector<std::string> folders;
  /// Whether the GPU is newer than the compiler, and so must be given PTX.
  bool needs_ptx = false;
  /// Takes the text and the user's folders. Throws `CompileError` with the compiler's log.
  std::function<std::string(const std::string&, const std::vector<std::string>&, Output)> compile;
};

/// One kernel of a compiled source, and the resources that its launches ask for.
struct CudaEntry {
  std::string description;  // The start of a message.
  const std::string& image;
  std::string symbol;
  std::array<unsigned, 3> block;
  std::int64_t shared_bytes;
};

}  // namespace lanewise::detail
