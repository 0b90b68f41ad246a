// Refuses what a `Value` or an `AnyArray` is asked to do.
#pragma once

#include "lang/recorder.hpp"

namespace lanewise::detail {

/// Throws `CompileError`. An operator has no place of its own, and is given the nearest known one.
[[noreturn]] inline void refuse(const std::string& problem, const std::string& fix,
                                Location where = {}) {
  Recorder& recorder = Recorder::current();
  recorder.fail(where.line != 0 ? recorder.site(where) : recorder.last_site(), problem, fix);
}

}  // namespace lanewise::detail
