// WGSL for reading, writing and updating arrays, all of which are held as 32-bit words.
#pragma once

#include <string>
#include <vector>

#include "codegen/text.hpp"
#include "codegen/wgsl/signature.hpp"

namespace lanewise::detail::wgsl {

/// The type of a store's variable.
std::string type_of(const Store& store);

/// A statement that sets the word at an index.
std::string write_word(const Store& store, const std::string& index, const std::string& bits);

/// Writes the statements for an access. If it has a result, they define it under its usual name.
void write_access(codegen::Text& text, const ir::Program& program, const Signature& signature,
                  ir::Value value);

/// The name under which `write_access` defines one element of a `read_vector`.
std::string element_name(ir::Value vector, Bits position);

}  // namespace lanewise::detail::wgsl
