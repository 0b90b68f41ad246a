// Which strided views a kernel can take: rows with gaps, if it is told how far apart they are.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "lanewise/runtime/array_ref.hpp"

namespace lanewise::detail::cuda_source {

struct Complaint {
  std::string problem;  // It goes after the name of the parameter.
  std::string fix;
};

/// Nothing if each pitch of the array is among `told`: in bytes, in its elements, or in the
/// kernel's, which have `kernel_element_bytes`. The pitch of planes may also be in rows.
std::optional<Complaint> check_pitches(const ArrayRef& array, std::int64_t kernel_element_bytes,
                                       std::span<const std::int64_t> told);

}  // namespace lanewise::detail::cuda_source
