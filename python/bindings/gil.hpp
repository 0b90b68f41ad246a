// Running the library without Python's global lock.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "core/float_mode.hpp"
#include "runtime/streams/interruption.hpp"

namespace lanewise::python {

/// While it lives, other Python threads run, and Ctrl-C interrupts this one's waits.
///
/// Every call that takes one of the library's locks is made under it. The holder of such a lock may
/// need the GIL, to give an array back to the library that lent it.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  detail::DefaultFloatMode mode_;
  detail::InterruptionScope interruption_;
  PyThreadState* state_;
};

/// For a call from the library back into Python. A daemon thread that is too late for that sleeps.
class WithGil {
 public:
  WithGil();

 private:
  nanobind::gil_scoped_acquire gil_;
};

/// At exit, Python before 3.14 unwinds each daemon thread that asks for the GIL, and C++ frames
/// that may not throw then abort the process. This has such a thread sleep instead, as later
/// versions do.
void spare_daemon_threads();

template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

/// A handle whose destructor may wait, as that of a stream does.
template <class T>
class Waiting {
 public:
  Waiting(T handle) : handle_(std::move(handle)) {}
  Waiting(const Waiting&) = default;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() {
    if (NB_CALL(gil_check)()) without_gil([&] { handle_.reset(); });
  }

  const T& operator*() const { return *handle_; }
  const T* operator->() const { return &*handle_; }

 private:
  std::optional<T> handle_;
};

}  // namespace lanewise::python
