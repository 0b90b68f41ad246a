// The formulas behind `lanewise.Quat`, on the host and in kernels.
#include "lanewise/lang/quat.hpp"

#include "bindings/recorder_types.hpp"
#include "bindings/subjects.hpp"

namespace lanewise::python {
namespace {

using detail::QuatFunction;

std::vector<Value> record(QuatFunction function, const std::vector<Given<Term>>& given,
                          const Where& where) {
  Terms terms;
  for (const Given<Term>& number : given) terms.push_back(number.read("a quaternion"));
  const DType type = type_under(detail::TypeRule::real, terms, "a quaternion",
                                detail::Recorder::current().default_float());
  std::vector<detail::Operand> operands;
  for (const Term& term : terms) operands.push_back(term.towards(type));
  std::vector<Value> results;
  for (const detail::Handle handle : record_quat(function, type, operands, where))
    results.push_back({handle, type});
  return results;
}

struct Quaternions {};

}  // namespace

void bind_quat(nb::module_& module) {
  nb::enum_<QuatFunction>(module, "QuatFunction")
      .value("product", QuatFunction::product)
      .value("conjugate", QuatFunction::conjugate)
      .value("length", QuatFunction::length)
      .value("normalize", QuatFunction::normalize)
      .value("inverse", QuatFunction::inverse)
      .value("rotate", QuatFunction::rotate)
      .value("slerp", QuatFunction::slerp)
      .value("to_matrix", QuatFunction::to_matrix)
      .value("from_matrix", QuatFunction::from_matrix)
      .value("to_axis_angle", QuatFunction::to_axis_angle)
      .value("from_axis_angle", QuatFunction::from_axis_angle)
      .value("to_rotation_vector", QuatFunction::to_rotation_vector)
      .value("from_rotation_vector", QuatFunction::from_rotation_vector);
  nb::class_<Quaternions>(module, "Quaternions")
      .def_static("compute", detail::compute_quat)
      .def_static("record", record);
}

}  // namespace lanewise::python
