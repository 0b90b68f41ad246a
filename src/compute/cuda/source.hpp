// A user's CUDA C++ with its options, checked as far as that needs no compiler.
#pragma once

#include "compute/cuda/names.hpp"
#include "lanewise/compute/shader.hpp"

namespace lanewise::detail::cuda_source {

struct Source {
  Source(std::string_view source, const ShaderOptions& options);

  /// The start of a message, such as `CUDA shader "scale"`.
  std::string describe() const;

  std::string text;  // Its lines end in "\n".
  std::string macros;
  FunctionName entry;                // Its name is empty if none is given.
  std::vector<std::string> folders;  // Absolute, so that the current folder may change.
  std::array<unsigned, 3> block = {1, 1, 1};
  std::int64_t shared_bytes;
  std::vector<std::int64_t> integers;  // Those that macros stand for.

 private:
  void take_block(const Xyz& size);
  void take_macros(const ShaderOptions& options);
};

std::string describe_shader(const std::string& entry);

}  // namespace lanewise::detail::cuda_source
