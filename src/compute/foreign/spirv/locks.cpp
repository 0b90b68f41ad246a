#include "compute/foreign/spirv/locks.hpp"

#include "compute/foreign/spirv/word_array.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

Id combine(Builder& in, Op op, Id old, Id value, Id expected) {
  const auto real = [&](Id bits) { return in.cast_scalars(float32, bits); };
  switch (op) {
    case OpAtomicCompareExchange: return in.select(in.compare(OpIEqual, old, expected), value, old);
    case OpAtomicIAdd: return in.apply(OpIAdd, old, value);
    case OpAtomicISub: return in.apply(OpISub, old, value);
    case OpAtomicAnd: return in.apply(OpBitwiseAnd, old, value);
    case OpAtomicOr: return in.apply(OpBitwiseOr, old, value);
    case OpAtomicXor: return in.apply(OpBitwiseXor, old, value);
    case OpAtomicSMin: return in.call(GLSLstd450SMin, {old, value});
    case OpAtomicUMin: return in.call(GLSLstd450UMin, {old, value});
    case OpAtomicSMax: return in.call(GLSLstd450SMax, {old, value});
    case OpAtomicUMax: return in.call(GLSLstd450UMax, {old, value});
    case OpAtomicFAddEXT:
    case OpAtomicFMinEXT:
    case OpAtomicFMaxEXT: break;
    default: return value;
  }
  const Id a = real(old);
  const Id b = real(value);
  if (op == OpAtomicFAddEXT) return in.apply(OpFAdd, a, b);
  const Id wins = in.compare(op == OpAtomicFMinEXT ? OpFOrdLessThan : OpFOrdGreaterThan, b, a);
  const Id lost = in.emit(OpIsNan, in.type_of(wins), {a});
  return in.select(in.apply(OpLogicalOr, wins, lost), value, old);
}

/// Any choice is right that gives a word one lock. This one keeps workgroups' own words apart.
Id choose_lock(Builder& in, Word space, Id index) {
  if (space == StorageClassWorkgroup) {
    const Id group = in.input(BuiltInWorkgroupId, 3);
    for (Word axis = 0; axis < 3; ++axis)
      index = in.apply(OpIAdd, index, in.apply_bits(OpIMul, in.part(group, axis), 61 + 200 * axis));
  }
  return in.apply_bits(OpIAdd, in.apply_bits(OpBitwiseAnd, index, lock_count - 1), 2);
}

}  // namespace

Id declare_spare(Module& module, std::size_t binding) {
  const Id variable = declare_words(module, StorageClassStorageBuffer, 0);
  module.decorate(variable, DecorationDescriptorSet, 0);
  module.decorate(variable, DecorationBinding, static_cast<Word>(binding));
  return variable;
}

Id define_locked(Builder& out, Op op, Id words, Id spare) {
  Module& module = out.module;
  const Id word = module.type(uint32);
  const Word space = module[words][0];
  return out.define(word, {word, word, word}, [&](Builder& in, const std::vector<Id>& given) {
    const Id zero = module.word(0);
    const Id lock = choose_lock(in, space, given[0]);
    const auto set_lock = [&](Word value) {
      return in.emit(OpAtomicExchange, word,
                     relaxed(module, StorageClassStorageBuffer, OpAtomicExchange,
                             in.chain(spare, {zero, lock}), {module.word(value)}));
    };
    const auto on_word = [&](Op which, Id type, const std::vector<Id>& values) {
      return in.emit(which, type,
                     relaxed(module, space, which, in.chain(words, {zero, given[0]}), values));
    };
    const auto fence = [&] {
      in.emit(OpMemoryBarrier, 0,
              {module.word(ScopeDevice),
               module.word(MemorySemanticsUniformMemoryMask | MemorySemanticsWorkgroupMemoryMask)});
    };
    const Id result = in.local(zero);
    const Id done = in.local(zero);
    in.repeat([&] {
      in.when(in.compare(OpIEqual, set_lock(1), zero), [&] {
        fence();
        const Id old = on_word(OpAtomicLoad, word, {});
        on_word(OpAtomicStore, 0, {in.cast(word, combine(in, op, old, given[1], given[2]))});
        in.store(result, old);
        fence();
        // No compiler knows that this gives 1. One that did could move the block past the loop,
        // where a lane would hold the lock while it waits for its neighbours.
        in.store(done, set_lock(0));
      });
      return in.resize(bool_, in.load(done));
    });
    return in.load(result);
  });
}

std::vector<Id> relaxed(Module& module, Word space, Op op, Id pointer,
                        const std::vector<Id>& values) {
  const Id none = module.word(MemorySemanticsMaskNone);
  std::vector operands = {
      pointer, module.word(space == StorageClassWorkgroup ? ScopeWorkgroup : ScopeDevice), none};
  if (op == OpAtomicCompareExchange) operands.push_back(none);
  operands.insert(operands.end(), values.begin(), values.end());
  return operands;
}

}  // namespace lanewise::detail::foreign::spirv
