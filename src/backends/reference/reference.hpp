// The `reference` device: an interpreter that defines the right answer, and finds races.
#pragma once

#include <vector>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

std::vector<Candidate> discover_reference();

/// An interpreter of programs lowered for `target`, with which tests check the passes.
std::unique_ptr<Backend> make_interpreter(const Target& target);

}  // namespace lanewise::detail
