// What the harnesses of the three shader languages share. An input is a shader's source, perhaps
// after a line of options such as "//! entry GAIN=1.5 7=2".
#pragma once

#include <optional>

#include "parsers/harness.hpp"
#include "runtime/driver/foreign_shader.hpp"

namespace parsers {

using lanewise::detail::ForeignShader;
using Language = ForeignShader::Language;

/// The shader with the input's options, before its declarations are read.
ForeignShader unread_shader(Language language, std::string_view input);
ForeignShader reflect(ForeignShader shader);

/// Nothing if it is refused. It checks what holds in every language.
std::optional<ForeignShader> reflect_and_check(Language language, std::string_view input);

/// Such as "main: 0.1 y write 4; unused 0.2 z read 0; shared 64".
std::string summary(const ForeignShader& shader);

/// The words of a SPIR-V module, from the text of its declarations and of its function "main".
std::string spirv_module(std::string_view annotations, std::string_view declarations,
                         std::string_view body = "");

}  // namespace parsers
