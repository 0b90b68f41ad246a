// The errors that only Python tells apart, and refusing a Python object.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "lanewise/core/error.hpp"

namespace lanewise::python {

/// Raised as both `IndexError` and `ValueError`.
struct IndexError : Error {
  explicit IndexError(const Error& cause) : Error(cause) {}
  using Error::Error;
};

struct BufferError : Error {
  explicit BufferError(const Error& cause) : Error(cause) {}
  using Error::Error;
};

/// A short text for an object, such as `'abc' (str)`.
std::string describe(nanobind::handle object);

/// Throws `TypeError`: "`function` needs `wanted`, but is given ...".
[[noreturn]] void refuse(std::string_view function, std::string_view wanted, nanobind::handle given,
                         const std::string& fix);

}  // namespace lanewise::python
