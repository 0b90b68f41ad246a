#include "codegen/llvm/calls.hpp"

#include "codegen/llvm/scalar_code.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

/// `arguments` are all vectors, and start with the mask; or they are all scalars, for one lane.
std::vector<Reg> call(Context& caller, ir::Value function, int lanes,
                      const std::vector<Reg>& arguments) {
  Writer& out = caller.out;
  const std::vector<DType> types = caller.program.result_types(function);
  const std::string name = fmt::format("f{}.{}", function, lanes);
  std::string returned;
  for (const DType type : types)
    returned += (returned.empty() ? "" : ", ") + out.type(type, lanes > 1);
  returned = "{" + returned + "}";
  const auto signature = [&](const std::vector<Reg>& regs) {
    std::string text =
        fmt::format("fastcc {} @{}({}", returned, name, common_parameters(caller.program));
    for (const Reg& reg : regs) text += ", " + out.operand(reg);
    return text + ")";
  };
  if (caller.written_functions.insert(name).second) {
    Writer inner(lanes, out.hides_comparisons);
    Context context(caller, inner, caller.program[function].body);
    std::vector<Reg> own = arguments;
    for (std::size_t k = 0; k < own.size(); ++k) own[k].name = fmt::format("%p{}", k);
    const std::vector<Reg> results =
        write_function_body(context, function, lanes > 1 ? own[0] : every_lane(),
                            {own.begin() + (lanes > 1 ? 1 : 0), own.end()});
    context.tallies.finish();
    std::string packed = "poison";
    for (std::size_t k = 0; k < results.size(); ++k)
      packed =
          inner.named("insertvalue {} {}, {}, {}", returned, packed, inner.operand(results[k]), k);
    out.define(signature(own) + " #0", inner, fmt::format("ret {} {}", returned, packed));
  }
  const std::string packed = out.named("call {}", signature(arguments));
  std::vector<Reg> results;
  results.reserve(types.size());
  for (const DType type : types)
    results.push_back(
        {type, lanes > 1, out.named("extractvalue {} {}, {}", returned, packed, results.size())});
  return results;
}

std::vector<Reg> call_for_each_lane(Context& caller, ir::Value function, const Reg& mask,
                                    const std::vector<Reg>& arguments) {
  Writer& out = caller.out;
  const std::vector<DType> types = caller.program.result_types(function);
  std::vector<std::string> buffers;
  for (const DType type : types) {
    buffers.push_back(out.stack(fmt::format("[{} x i64]", out.lanes)));
    out.store(out.splat(constant(type, 0)), buffers.back());
  }
  out.each_lane(mask, arguments, nullptr, [&](const Reg& lane, const std::vector<Reg>& own) {
    const std::vector<Reg> results = call(caller, function, 1, own);
    for (std::size_t k = 0; k < results.size(); ++k)
      out.store(results[k], out.advance(buffers[k], lane, size_of(types[k])));
    return Reg{};
  });
  std::vector<Reg> results;
  results.reserve(types.size());
  for (const DType type : types) results.push_back(out.load(type, true, buffers[results.size()]));
  return results;
}

}  // namespace

std::string common_parameters(const ir::Program& program) {
  std::string text = "ptr noalias %uniforms, ptr noalias %box, ptr noalias align 64 %scratch";
  for (std::size_t k = 0; k < program.arrays.size(); ++k) {
    const ir::Array& array = program.arrays[k];
    if (array.binding >= 0)
      text += fmt::format(", ptr {}%a{}", array.restricted ? "noalias " : "", k);
  }
  return text;
}

std::vector<Reg> write_call(Context& caller, ir::Value function, const Reg& mask,
                            std::vector<Reg> arguments) {
  Writer& out = caller.out;
  if (out.lanes == 1) return call(caller, function, 1, arguments);
  if (runs_lane_by_lane(caller.program[function]))
    return call_for_each_lane(caller, function, mask, arguments);
  arguments.insert(arguments.begin(), mask);
  for (Reg& each : arguments) each = out.splat(each);
  return call(caller, function, out.lanes, arguments);
}

}  // namespace lanewise::detail::llvm_ir
