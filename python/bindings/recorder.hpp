// Values of the kernel that is being recorded, as the compiler in `lanewise._compiler` holds them.
#pragma once

#include <nanobind/stl/vector.h>

#include "bindings/convert.hpp"
#include "lang/recorder.hpp"

namespace lanewise::python {

struct Value {
  detail::Handle handle;
  DType type;
};

struct Where {
  operator detail::Location() const { return {file.c_str(), line}; }
  std::string file;
  int line;
};

struct Element {
  const detail::ElementType* type;
};

/// A `Value`, or a Python number. That keeps all its digits, but counts as int32 or float32.
struct Term {
  /// Throws unless it converts without a cast.
  const detail::Operand& as(DType type) const;

  detail::Operand operand;
  detail::Typing typing;
};
LANEWISE_READER(Term, "lanewise._core.Value | float");

/// The class whose static methods are the recording calls.
struct RecordingCalls {};
using RecorderClass = nb::class_<RecordingCalls>;

void bind_arithmetic(RecorderClass& recorder);

}  // namespace lanewise::python
