// The files that a source may include, which are part of its key in the cache.
//
// NVRTC does not tell which files it has read. So this follows every name after the word "include",
// whatever conditions or comments are around it, into every folder that could hold it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/hash.hpp"

namespace lanewise::detail::cuda_source {

struct IncludedNames {
  std::vector<std::string> names;
  bool has_computed = false;  // As in `#include MACRO`.
};
IncludedNames included_names(std::string_view text);

struct Includes {
  Hash digest;
  /// False if the user's text names a header by a macro, so that `digest` may miss it.
  bool is_complete = true;
  std::string user_text;  // The source, and the headers that are not the compiler's.

  bool mentions(std::string_view name) const;
};
Includes follow_includes(const std::string& text, const std::vector<std::string>& user_folders,
                         const std::vector<std::string>& compiler_folders);

}  // namespace lanewise::detail::cuda_source
