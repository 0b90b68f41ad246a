// Headers that real .cu files include, and that run-time compilers lack.
#pragma once

#include "backends/cuda/compiler.hpp"

namespace lanewise::detail::cuda {

/// The C library's and the CUDA runtime's, for NVRTC and hiprtc alike.
std::vector<Header> common_stand_ins();

/// Those of `headers` that no file in the user's folders replaces.
std::vector<Header> not_replaced(std::vector<Header> headers,
                                 const std::vector<std::string>& folders);

/// Changes with any of their names or texts.
std::string digest_of(std::span<const Header> headers);

}  // namespace lanewise::detail::cuda
