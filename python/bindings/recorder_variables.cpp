// Records what holds and chooses a Python kernel's values. A loose float stays loose through them.
#include <algorithm>

#include "bindings/recorder_types.hpp"
#include "lang/accesses.hpp"

namespace lanewise::python {
namespace {

using namespace detail;

constexpr const char* in_kernel = "a kernel";

/// A value of `type` that stands for any of `terms`, from `make(type)`.
template <class Make>
Value holding(DType type, const Terms& terms, const Make& make) {
  Value value{make(type), type, {}, std::ranges::any_of(terms, &Term::is_copy)};
  if (!is_loose(type, terms)) return value;
  value.loose = {make(float64), std::ranges::any_of(terms, [](const Term& term) {
                   return term.loose && term.loose->from_integers;
                 })};
  return value;
}

Value record_copy(Given<Term> given, Given<DType> wanted) {
  const Term term = given.read(in_kernel);
  return holding(wanted.read(in_kernel), {term},
                 [&](DType type) { return make_variable(term.as(type), type); });
}

Value record_variable_outside(int depth, Given<Term> like, Given<DType> wanted) {
  return holding(wanted.read(in_kernel), {like.read(in_kernel)},
                 [&](DType type) { return Recorder::current().hold_outside(depth, type); });
}

void record_assignment(const Value& target, Given<Term> given) {
  const Term term = given.read(in_kernel);
  assign(target.handle, term.as(target.type));
  if (target.loose) assign(target.loose->wide, term.as(float64));
}

Value record_select(const Value& condition, Given<Term> if_true, Given<Term> if_false,
                    Given<DType> wanted) {
  const Terms arms = {if_true.read(in_kernel), if_false.read(in_kernel)};
  return holding(wanted.read(in_kernel), arms, [&](DType type) {
    return choose(type, condition.handle, arms[0].as(type), arms[1].as(type));
  });
}

/// It can be stored to only if the items are an array's.
Value record_pick(const std::vector<Given<Term>>& given, Given<DType> wanted, const Value& index,
                  const Where& where) {
  Terms items;
  for (const Given<Term>& item : given) items.push_back(item.read(in_kernel));
  return holding(wanted.read(in_kernel), items, [&](DType type) {
    std::vector<Handle> handles;
    for (const Term& item : items) {
      const bool is_ready = !item.typing.literal && item.typing.type == type;
      handles.push_back(is_ready ? item.operand.handle : make_variable(item.as(type), type));
    }
    Handle result;
    pick(handles.data(), static_cast<int>(handles.size()), 1, index.handle, where, &result);
    if (std::ranges::count(handles, 0, &Handle::place) != 0) result.place = 0;
    return result;
  });
}

Value record_position(const Value& index, int count, const Where& where) {
  Recorder& recorder = Recorder::current();
  const ir::Expr position = position_among(recorder, count, index.handle, where);
  return {recorder.hold(position), position.type()};
}

}  // namespace

void bind_variables(RecorderClass& recorder) {
  recorder.def_static("copy", record_copy)
      .def_static("variable_outside", record_variable_outside)
      .def_static("assign", record_assignment)
      .def_static("select", record_select)
      .def_static("pick", record_pick)
      .def_static("position_among", record_position);
}

}  // namespace lanewise::python
