// What a backend lists when it has found no device.
#pragma once

#include "runtime/backend.hpp"

namespace lanewise::detail {

struct Missing {
  const char* name;
  const char* description;

  /// `reason` has no full stop.
  std::vector<Candidate> operator()(const std::string& reason, const char* fix) const {
    return {{{.name = name, .description = description, .reason = reason + ".", .fix = fix}}};
  }
};

}  // namespace lanewise::detail
