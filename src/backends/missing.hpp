// What a backend lists when it has found no device.
#pragma once

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

struct Missing {
  const char* name;
  const char* description;

  /// `reason` has no full stop. `has_gpu` says that the machine has one all the same.
  std::vector<Candidate> operator()(const std::string& reason, const char* fix,
                                    bool has_gpu) const {
    return {{{.name = name,
              .description = description,
              .reason = reason + ".",
              .fix = fix,
              .is_gpu = has_gpu}}};
  }
};

}  // namespace lanewise::detail
