// Values of the kernel that is being recorded, as the compiler in `lanewise._compiler` holds them.
#pragma once

#include <nanobind/stl/vector.h>

#include "bindings/convert.hpp"
#include "lang/recorder.hpp"

namespace lanewise::python {

/// A float32 that only has that type for want of a float operand to follow, such as a choice
/// between two literals, is *loose*. It is recorded in float64 as well, for any 64-bit value that
/// it meets. The form that nothing uses is removed with the dead code.
struct Loose {
  detail::Handle wide;
  /// It comes from math on integers, so an integer that is made from it takes the wide form too.
  bool from_integers = false;
};

struct Value {
  detail::Handle handle;
  DType type;
  std::optional<Loose> loose = {};
  bool is_copy = false;  // Of an element, which a name now holds.
};

struct Where {
  operator detail::Location() const { return {file.c_str(), line}; }
  std::string file;
  int line;
};

struct Element {
  const detail::ElementType* type;
};

/// A `Value`, or a Python number. That keeps all its digits, but counts as int32 or as the kernel's
/// default float.
struct Term {
  /// Its best form for becoming a `type`.
  detail::Operand towards(DType type) const;
  /// The same, but it throws unless that needs no cast.
  detail::Operand as(DType type) const;

  detail::Operand operand;
  detail::Typing typing;
  std::optional<Loose> loose = {};
  bool is_copy = false;
};
LANEWISE_READER(Term, "lanewise._core.Value | float");

/// The class whose static methods are the recording calls.
struct RecordingCalls {};
using RecorderClass = nb::class_<RecordingCalls>;

void bind_arithmetic(RecorderClass& recorder);
void bind_variables(RecorderClass& recorder);
void bind_tiles(nb::module_& module);
void bind_calls(nb::module_& module);

}  // namespace lanewise::python
