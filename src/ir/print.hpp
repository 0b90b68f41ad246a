// The IR as text.
#pragma once

#include <string>

#include "ir/program.hpp"

namespace lanewise::detail::ir {

/// Everything that decides what a program does, and no names: equal texts behave alike.
std::string print(const Program& program);

}  // namespace lanewise::detail::ir
