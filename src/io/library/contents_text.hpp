// What `lanewise inspect` prints.
#pragma once

#include "io/library/library_state.hpp"

namespace lanewise::detail::io {

/// Lines for the file, for each kernel or stencil with its parameters, and for each target.
LANEWISE_EXPORT std::string contents_text(const LibraryState& library);

}  // namespace lanewise::detail::io
