// Adds work before and after the entry point.
#include <algorithm>

#include "compute/foreign/spirv/builder.hpp"
#include "compute/foreign/spirv/passes.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

/// `body` gets a function that writes a call of the old entry point.
void wrap_entry(Module& module,
                const std::function<void(Builder&, const std::function<void()>&)>& body) {
  const Id nothing = module.unique(OpTypeVoid, 0, {});
  const Id old = module.entry_point()[1];
  Builder out(module);
  const Id wrapper = out.define(nothing, {}, [&](Builder& in, const std::vector<Id>&) {
    body(in, [&] { in.emit(OpFunctionCall, nothing, {old}); });
    return 0;
  });
  module.entry_point().operands[1] = wrapper;
  std::ranges::find(module.preamble, OpExecutionMode, &Instruction::op)->operands[0] = wrapper;
  out.rewrite([](const Instruction&) { return std::nullopt; });
}

}  // namespace

void clear_shared(Module& module) {
  std::vector<Id> variables;
  for (Instruction& it : module.declarations) {
    if (it.op != OpVariable || it[0] != StorageClassWorkgroup || it.operands.size() == 1) continue;
    variables.push_back(it.id);
    it.operands.pop_back();
  }
  if (variables.empty()) return;
  wrap_entry(module, [&](Builder& in, const std::function<void()>& run) {
    in.when(in.compare_bits(OpIEqual, in.input(BuiltInLocalInvocationIndex), 0), [&] {
      for (const Id variable : variables) in.store(variable, module.null(module.pointee(variable)));
    });
    const Id group = module.word(ScopeWorkgroup);
    in.emit(OpControlBarrier, 0, {group, group, module.word(MemorySemanticsWorkgroupMemoryMask)});
    run();
  });
}

void watch_loops(Module& module, Id report) {
  wrap_entry(module, [&](Builder& in, const std::function<void()>& run) {
    const auto word = [&](Word k) { return in.chain(report, {module.word(0), module.word(k)}); };
    run();
    const Id zero = in.load(word(1));
    const Id one = in.apply_bits(OpIAdd, zero, 1);
    // It goes 0, 1, 4, so that no compiler can count the turns.
    const Id turns = in.local(zero);
    in.repeat([&] {
      const Id next = in.apply_bits(OpIAdd, in.apply_bits(OpIMul, in.load(turns), 3), 1);
      in.store(turns, next);
      return in.compare(OpUGreaterThan, next, one);
    });
    in.when(in.compare_bits(OpINotEqual, in.load(turns), 4), [&] { in.store(word(0), one); });
  });
}

}  // namespace lanewise::detail::foreign::spirv
