// The exceptions that the library throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "lanewise/core/export.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The base of every exception. `what()` states the problem and ends with a `Fix:` sentence.
class Error : public std::runtime_error {
 public:
  Error(const std::string& problem, const std::string& fix);
};

/// An argument of the wrong kind: its element type, its rank, or the number of arguments.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// An argument of the right kind with a value that cannot work.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// A kernel or shader that is not valid.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// Something valid that this device lacks, or that passes one of its limits.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// A derivative that cannot be taken, or that would be wrong.
class NotDifferentiable : public Error {
 public:
  using Error::Error;
};

/// An allocation that does not fit. The device stays usable.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A device that is missing, or a failure in its driver.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A failure inside a running kernel. The launching thread's next launch or wait throws it, and so
/// does the first read of each array that the launch wrote. The device stays usable.
class KernelFault : public Error {
 public:
  /// Where it happened. `index` and `shape` are empty unless an array access failed.
  struct Details {
    std::string kernel;
    std::string file;
    int line = 0;
    std::vector<std::int64_t> lane;
    std::vector<std::int64_t> index;
    std::vector<std::int64_t> shape;
  };

  KernelFault(const std::string& problem, const std::string& fix, Details details);
  /// Where it happened.
  const Details& details() const { return details_; }

 private:
  Details details_;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
