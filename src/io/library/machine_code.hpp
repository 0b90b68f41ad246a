// The machine code for one target, as bytes. Only the release that wrote them reads them, so their
// form is no part of the format and may change freely.
#pragma once

#include "io/library/wire.hpp"
#include "runtime/variants/stored_code.hpp"

namespace lanewise::detail::io {

std::string write_code(const StoredCode& code);
StoredCode read_code(std::string_view target, std::string_view bytes);

}  // namespace lanewise::detail::io
