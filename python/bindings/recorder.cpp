// The calls that record a kernel's control flow and memory accesses, for `lanewise._compiler`.
#include "bindings/recorder.hpp"

#include <fmt/core.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>

#include "bindings/boundary.hpp"
#include "bindings/define.hpp"
#include "bindings/host_data.hpp"
#include "lanewise/compute/kernel.hpp"
#include "lang/lazy_operands.hpp"

namespace lanewise::python {
namespace {

using namespace detail;

constexpr const char* in_kernel = "a kernel";

using ParameterRow = std::tuple<std::string, Role, Element, int>;

Kernel record_kernel(Given<std::string> name, Given<Shape> group, Bounds bounds,
                     const std::vector<ParameterRow>& rows, const Where& where, nb::handle body) {
  KernelOptions options{name.read("kernel"), group.read("a kernel's group"), bounds};
  std::vector<Parameter> parameters;
  for (const auto& [parameter, role, element, rank] : rows) {
    options.parameters.push_back(parameter);
    parameters.push_back({role, element.type, rank});
  }
  const auto call = [](void* function) {
    const WithGil gil;
    nb::handle(static_cast<PyObject*>(function))();
  };
  return without_gil([&] { return Kernel::record(options, parameters, call, body.ptr(), where); });
}

std::vector<Value> record_load(ArrayHandle handle, const std::vector<Given<Term>>& given,
                               Given<std::optional<Boundaries>> beyond, const Where& where) {
  Recorder& recorder = Recorder::current();
  const ir::Array array = recorder.builder.program().arrays[recorder.array(handle)];
  if (std::ssize(given) != array.rank) {
    throw CompileError(
        fmt::format("{} has rank {}, but is given {} indices.", array.name, array.rank,
                    given.size()),
        "give one for each axis; a parameter states its rank, as in lw.In[lw.float32, 2].");
  }
  std::vector<Operand> indices;
  for (const Given<Term>& index : given) {
    const Term term = index.read("an index");
    if (!is_integer(term.typing.type)) {
      throw CompileError(fmt::format("an index has the type {}.", to_string(term.typing.type)),
                         "divide with //, or convert it with int(x).");
    }
    indices.push_back(term.operand);
  }
  std::vector<Handle> fields(array.element.fields.size());
  if (const std::optional<Boundaries> boundaries = beyond.read("at")) {
    load_extended(handle, indices.data(), *boundaries, where, fields.data());
  } else {
    load(handle, indices.data(), where, fields.data());
  }
  std::vector<Value> values;
  for (const Field& field : array.element.fields)
    values.push_back({fields[values.size()], field.type});
  return values;
}

Value record_atomic_on(Atomic kind, const Value& element, Given<Term> value, Given<Term> expected) {
  if (size_of(element.type) < 4 || (is_float(element.type) && kind >= Atomic::bit_and)) {
    throw CompileError(fmt::format("this atomic does not take {}.", to_string(element.type)),
                       "use a 32- or 64-bit type, and integers for the bit operations.");
  }
  return {atomic(kind, element.handle, value.read("an atomic").as(element.type),
                 expected.read("an atomic").as(element.type)),
          element.type};
}

void bind_recording_types(nb::module_& module) {
  nb::enum_<Op> ops(module, "Op");
#define LANEWISE_OP_VALUE(name, operands, domain, result, traits) {#name, Op::name},
  constexpr std::pair<const char*, Op> all_ops[] = {LANEWISE_DETAIL_OPS(LANEWISE_OP_VALUE)};
#undef LANEWISE_OP_VALUE
  for (const auto& [name, op] : all_ops) {
    if (op != Op::yield) ops.value(name, op);  // That name is a keyword of Python's.
  }
  nb::enum_<Atomic>(module, "Atomic")
      .value("load", Atomic::load)
      .value("exchange", Atomic::exchange)
      .value("compare_exchange", Atomic::compare_exchange)
      .value("add", Atomic::add)
      .value("min", Atomic::min)
      .value("max", Atomic::max)
      .value("bit_and", Atomic::bit_and)
      .value("bit_or", Atomic::bit_or)
      .value("bit_xor", Atomic::bit_xor);
  nb::enum_<GroupPart>(module, "GroupPart")
      .value("inclusive", GroupPart::inclusive)
      .value("exclusive", GroupPart::exclusive)
      .value("total", GroupPart::total);
  nb::enum_<Role>(module, "Role")
      .value("single", Role::value)
      .value("in_", Role::in)
      .value("out", Role::out)
      .value("inout", Role::inout)
      .value("shared", Role::shared)
      .value("local", Role::local);
  nb::enum_<Bounds>(module, "Bounds", "What a kernel does about an access that is out of range.")
      .value("report", Bounds::report,
             "A load gives 0, a store is dropped, and the launch has a KernelFault.")
      .value("quiet", Bounds::quiet, "The same without the exception.")
      .value("unchecked", Bounds::unchecked, "Undefined behaviour.");
  nb::class_<Value>(module, "Value")
      .def_ro("dtype", &Value::type)
      .def_prop_ro("is_element", [](const Value& self) { return self.handle.place != 0; })
      .def_ro("is_copy", &Value::is_copy)
      .def_prop_ro("is_loose", [](const Value& self) { return self.loose.has_value(); })
      .def_prop_ro("is_from_integers",
                   [](const Value& self) { return self.loose && self.loose->from_integers; })
      .def("firm",
           [](const Value& self) { return Value{self.handle, self.type, {}, self.is_copy}; })
      .def("detached", [](const Value& self) {
        return Value{{self.handle.variable, self.handle.recording}, self.type, {}, true};
      });
  nb::enum_<Linear>(module, "Linear")
      .value("length", Linear::length)
      .value("normalize", Linear::normalize)
      .value("determinant", Linear::determinant)
      .value("inverse", Linear::inverse);
  nb::class_<Where>(module, "Where")
      .def("__init__", [](Where* self, Given<std::string> file, int line) {
        new (self) Where{file.read(in_kernel), line};
      });
  nb::class_<Element>(module, "Element")
      .def("__init__", [](Element* self, std::string name, int size,
                          const std::vector<std::pair<Given<DType>, int>>& fields) {
        ElementType element{std::move(name), size, {}};
        for (const auto& [type, offset] : fields)
          element.fields.push_back({type.read("struct"), offset});
        element.is_complex = fields.size() == 1 && is_complex(element.fields[0].type);
        if (element.is_complex) element = scalar_element(element.fields[0].type);
        new (self) Element{&intern(std::move(element))};
      });
  const nb::class_<ArrayHandle> array(module, "ArrayHandle");
  const nb::class_<Recorder::Mark> mark(module, "Mark");
  const nb::class_<Kernel> recorded(module, "Recorded");
}

void bind_control(RecorderClass& recorder) {
  recorder
      .def_static("begin_if",
                  [](const Value& test, const Where& where) {
                    return Value{begin_if(test.handle, where), bool_};
                  })
      .def_static("begin_else", [](const Value& branch) { begin_else(branch.handle); })
      .def_static("begin_loop", [](const Where& where) { begin_loop(where); })
      .def_static("begin_range",
                  [](const Value& begin, const Value& end, Given<Term> step, const Where& where) {
                    return Value{begin_range(begin.type, begin.handle, end.handle,
                                             step.read("range").operand, where),
                                 begin.type};
                  })
      .def_static("end_block", end_block)
      .def_static("statement", [](Op op, const Where& where) { statement(op, where); })
      .def_static("check",
                  [](Given<Term> condition, Given<std::string> message, const Where& where) {
                    record_check(condition.read("check").as(bool_), message.read("check"), where);
                  })
      .def_static(
          "print",
          [](Given<std::string> format, const std::vector<Value>& values, const Where& where) {
            std::vector<Operand> operands(values.size());
            std::ranges::transform(values, operands.begin(), &Value::handle);
            record_print(format.read("print"), operands.data(), static_cast<int>(operands.size()),
                         where);
          })
      .def_static("depth", [] { return Recorder::current().depth(); })
      .def_static("mark", [] { return Recorder::current().mark(); })
      .def_static("rewind", [](const Recorder::Mark& mark) { Recorder::current().rewind(mark); })
      .def_static("only_computes_since",
                  [](const Recorder::Mark& mark) {
                    return only_computes(Recorder::current().builder.program(), mark.instrs);
                  })
      .def_static("has_side_effect_since",
                  [](const Recorder::Mark& mark) {
                    return find_side_effect(Recorder::current().builder.program(), mark.instrs) !=
                           nullptr;
                  })
      .def_static("require", [](const Value& value, const Value& condition, std::string text,
                                const Where& where) {
        Recorder& active = Recorder::current();
        const ir::Expr given = active.read(value.handle);
        return Value{active.hold(active.builder.require(
                         given, active.read(condition.handle),
                         {.file = where.file, .line = where.line, .text = std::move(text)})),
                     value.type};
      });
}

void bind_memory(RecorderClass& recorder) {
  recorder.def_static("parameter_array", parameter_array)
      .def_static("parameter_fields",
                  [](int position, Element element) {
                    std::vector<Value> values;
                    for (const Field& field : element.type->fields)
                      values.push_back(
                          {parameter_value(position, static_cast<int>(values.size())), field.type});
                    return values;
                  })
      .def_static("declare",
                  [](Role role, Element element, int rank, Given<Shape> shape, bool zeroed,
                     const Where& where) {
                    return declare_array(role, *element.type, rank, shape.read("an array's shape"),
                                         zeroed, where);
                  })
      .def_static("extent",
                  [](ArrayHandle array, int axis, Given<DType> given) {
                    const DType type = given.read(in_kernel);
                    return Value{array_shape(array, axis, type), type};
                  })
      .def_static("load", record_load, "array"_a, "indices"_a, "boundary"_a.none(), "where"_a)
      .def_static("store",
                  [](const Value& element, Given<Term> value) {
                    store(element.handle, value.read("an array's element").as(element.type));
                  })
      .def_static("atomic", record_atomic_on);
}

void bind_lanes(RecorderClass& recorder) {
  recorder
      .def_static("launch_query",
                  [](Op op, Given<DType> given, int axis, int rank, const Where& where) {
                    const DType type = given.read(in_kernel);
                    return Value{launch_query(op, type, axis, rank, where), type};
                  })
      .def_static("subgroup_query", [](Op op) { return Value{subgroup_query(op), int32}; })
      .def_static("subgroup_index",
                  [](const Where& where) { return Value{subgroup_position(where), int32}; })
      .def_static("subgroup_combine",
                  [](Op op, Op combine, const Value& value, const Where& where) {
                    return Value{subgroup_combine(op, combine, value.handle, where), value.type};
                  })
      .def_static("group_combine",
                  [](Op combine, GroupPart part, const Value& value, const Where& where) {
                    return Value{group_combine(combine, part, value.handle, where), value.type};
                  })
      .def_static("subgroup_shuffle",
                  [](const Value& value, Given<Term> lane, const Where& where) {
                    return Value{
                        subgroup_read(value.handle, lane.read("subgroup_shuffle").as(int32), where),
                        value.type};
                  })
      .def_static("subgroup_ballot", [](const Value& condition, const Where& where) {
        return Value{subgroup_vote(condition.handle, where), uint64};
      });
}

}  // namespace

void bind_recorder(nb::module_& module) {
  bind_recording_types(module);
  RecorderClass recorder(module, "Recorder");
  recorder.def_static("record", record_kernel);
  bind_arithmetic(recorder);
  bind_variables(recorder);
  bind_control(recorder);
  bind_memory(recorder);
  bind_lanes(recorder);
  bind_calls(module);
  bind_tiles(module);
}

}  // namespace lanewise::python
