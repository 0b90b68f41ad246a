// Rewrites barriers, and builds the operations on subgroups from those that WGSL has.
#include "compute/foreign/spirv/subgroups.hpp"

#include <limits>

#include "compute/foreign/spirv/passes.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

Id lanes_below(Builder& out, Id count) {
  Module& module = out.module;
  return out.assemble(module.type(uint32, 4), [&](Word k) {
    const Id start = module.word(32 * k);
    const Id here = out.apply(OpISub, out.call(GLSLstd450UMax, {count, start}), start);
    const Id some = out.apply_bits(OpISub, out.apply(OpShiftLeftLogical, module.word(1), here), 1);
    return out.select(out.compare_bits(OpULessThan, here, 32), some, module.word(~Word{0}));
  });
}

namespace {

class Subgroups : public Builder {
 public:
  Subgroups(Module& its_module, bool on_lavapipe)
      : Builder(its_module), on_lavapipe_(on_lavapipe) {}

  std::optional<Id> lower(const Instruction& it) {
    if (it.is_in(OpControlBarrier, OpMemoryBarrier)) return barrier(it);
    if (!it.is_in(OpGroupNonUniformElect, OpGroupNonUniformQuadSwap)) return std::nullopt;
    if (it.is_in(OpGroupNonUniformIAdd, OpGroupNonUniformLogicalXor)) return combine(it);
    switch (it.op) {
      case OpGroupNonUniformAll:
      case OpGroupNonUniformAny:
      case OpGroupNonUniformBallot: return std::nullopt;
      case OpGroupNonUniformElect: return is_as_first(lane());
      case OpGroupNonUniformAllEqual:
        return emit(OpGroupNonUniformAll, it.type, {it[0], is_as_first(to_number(it[1]))});
      case OpGroupNonUniformInverseBallot: return holds(*this, it[1], lane());
      case OpGroupNonUniformBallotBitExtract: return holds(*this, it[1], resize(uint32, it[2]));
      case OpGroupNonUniformBallotBitCount: return resize(module.scalar(it.type), count(it));
      case OpGroupNonUniformBallotFindLSB:
      case OpGroupNonUniformBallotFindMSB: return resize(module.scalar(it.type), find(it));
      default: return resize(module.scalar(it.type), exchange(it));
    }
  }

 private:
  Id scope() { return module.word(ScopeSubgroup); }
  Id lane() { return input(BuiltInSubgroupLocalInvocationId); }
  /// naga passes no bools between lanes.
  Id to_number(Id value) { return scalar_of(value) == bool_ ? resize(uint32, value) : value; }

  /// naga takes a barrier's scope from the kinds of memory that it orders.
  Id barrier(const Instruction& it) {
    const Word known = MemorySemanticsUniformMemoryMask | MemorySemanticsWorkgroupMemoryMask |
                       MemorySemanticsImageMemoryMask;
    Word places = module.bits(it.operands.back()).value_or(0) & known;
    const bool waits = it.op == OpControlBarrier;
    const bool of_subgroup = waits && module.bits(it[0]) == ScopeSubgroup;
    if (on_lavapipe_) {
      // Version 22.3 takes every barrier for the workgroup's, and abandons the subgroups that pass
      // more of them than the first. Its lanes run in step, on a CPU whose memory is coherent.
      if (!waits || of_subgroup) return 0;
      places = known;
    }
    if (of_subgroup) places |= MemorySemanticsSubgroupMemoryMask;
    if (!waits && places == 0) return 0;
    if ((places & known) == 0) places |= MemorySemanticsWorkgroupMemoryMask;
    std::vector operands = {module.word(ScopeWorkgroup),
                            module.word(places | MemorySemanticsAcquireReleaseMask)};
    if (waits) operands.insert(operands.begin(), it[0]);
    return emit(it.op, 0, operands);
  }

  Id is_as_first(Id value) {
    const Id first = emit(OpGroupNonUniformBroadcastFirst, type_of(value), {scope(), value});
    const Id same = compare(is_float(scalar_of(value)) ? OpFOrdEqual : OpIEqual, value, first);
    return module.components(type_of(same)) == 1 ? same : emit(OpAll, module.type(bool_), {same});
  }

  static Id holds(Builder& out, Id lanes, Id index) {
    const Id word = out.emit(OpVectorExtractDynamic, out.type_of(index),
                             {lanes, out.apply_bits(OpShiftRightLogical, index, 5)});
    const Id moved = out.apply(OpShiftRightLogical, word, out.apply_bits(OpBitwiseAnd, index, 31));
    return out.resize(bool_, out.apply_bits(OpBitwiseAnd, moved, 1));
  }

  /// One past the last lane that an operation takes in.
  Id end_of(Word operation) {
    if (operation == GroupOperationReduce) return input(BuiltInSubgroupSize);
    return apply_bits(OpIAdd, lane(), operation == GroupOperationInclusiveScan ? 1 : 0);
  }

  Id count(const Instruction& it) {
    const Id lanes = apply(OpBitwiseAnd, it[2], lanes_below(*this, end_of(it[1])));
    const Id counts = emit(OpBitCount, type_of(lanes), {lanes});
    Id total = part(counts, 0);
    for (Word k = 1; k < 4; ++k) total = apply(OpIAdd, total, part(counts, k));
    return total;
  }

  Id find(const Instruction& it) {
    const bool lowest = it.op == OpGroupNonUniformBallotFindLSB;
    const Id lanes = apply(OpBitwiseAnd, it[1], lanes_below(*this, end_of(GroupOperationReduce)));
    Id found = module.word(~Word{0});
    for (Word step = 0; step < 4; ++step) {
      const Word k = lowest ? 3 - step : step;
      const Id word = part(lanes, k);
      const Id here = apply_bits(
          OpIAdd, call(lowest ? GLSLstd450FindILsb : GLSLstd450FindUMsb, {word}), Bits{32} * k);
      found = select(resize(bool_, word), here, found);
    }
    return found;
  }

  Id exchange(const Instruction& it) {
    const Id value = to_number(it[1]);
    if (it.op == OpGroupNonUniformBroadcastFirst)
      return emit(it.op, type_of(value), {it[0], value});
    Id index = resize(uint32, it[2]);
    Op op = it.op;
    if (op == OpGroupNonUniformQuadBroadcast) {
      index = apply(OpBitwiseOr, index, apply_bits(OpBitwiseAnd, lane(), ~Word{3}));
      op = OpGroupNonUniformShuffle;
    } else if (op == OpGroupNonUniformQuadSwap) {
      index = apply_bits(OpIAdd, index, 1);
      op = OpGroupNonUniformShuffleXor;
    } else if (op == OpGroupNonUniformBroadcast && !module.bits(index)) {
      op = OpGroupNonUniformShuffle;
    }
    return emit(op, type_of(value), {it[0], value, index});
  }

  Id identity(Op op, Id type) {
    const DType scalar = module.scalar(type);
    const Bits top = Bits{1} << (bits_of(scalar) - 1);
    constexpr double infinity = std::numeric_limits<double>::infinity();
    switch (op) {
      case OpGroupNonUniformIMul:
      case OpGroupNonUniformFMul: return module.real(type, 1);
      case OpGroupNonUniformSMin: return module.constant(type, top - 1);
      case OpGroupNonUniformSMax: return module.constant(type, top);
      case OpGroupNonUniformFMin: return module.real(type, infinity);
      case OpGroupNonUniformFMax: return module.real(type, -infinity);
      case OpGroupNonUniformUMin:
      case OpGroupNonUniformBitwiseAnd: return module.constant(type, ~Bits{0});
      default: return module.constant(type, 0);
    }
  }

  static Id step(Builder& in, Op op, Id a, Id b) {
    constexpr Op plain[] = {OpIAdd, OpFAdd, OpIMul, OpFMul};
    constexpr GLSLstd450 extremes[] = {GLSLstd450SMin, GLSLstd450UMin, GLSLstd450FMin,
                                       GLSLstd450SMax, GLSLstd450UMax, GLSLstd450FMax};
    constexpr Op bitwise[] = {OpBitwiseAnd, OpBitwiseOr, OpBitwiseXor};
    if (op < OpGroupNonUniformSMin) return in.apply(plain[op - OpGroupNonUniformIAdd], a, b);
    if (op < OpGroupNonUniformBitwiseAnd)
      return in.call(extremes[op - OpGroupNonUniformSMin], {a, b});
    return in.apply(bitwise[op - OpGroupNonUniformBitwiseAnd], a, b);
  }

  /// A function that combines the values of the active lanes from one number up to another.
  Id folding(Op op, Id type) {
    Id& function = foldings_[{op, type}];
    if (function != 0) return function;
    const Id word = module.type(uint32);
    const auto body = [&](Builder& in, const std::vector<Id>& parameters) {
      const Id active = in.emit(OpGroupNonUniformBallot, module.type(uint32, 4),
                                {scope(), module.constant(module.type(bool_), 1)});
      const Id total = in.local(identity(op, type));
      const Id next = in.local(module.word(0));
      in.repeat([&] {
        const Id index = in.load(next);
        const Id value = in.emit(OpGroupNonUniformShuffle, type, {scope(), parameters[0], index});
        Id counts = holds(in, active, index);
        counts =
            in.apply(OpLogicalAnd, counts, in.compare(OpUGreaterThanEqual, index, parameters[1]));
        counts = in.apply(OpLogicalAnd, counts, in.compare(OpULessThan, index, parameters[2]));
        const Id before = in.load(total);
        in.store(total, in.select(counts, step(in, op, before, value), before));
        const Id after = in.apply_bits(OpIAdd, index, 1);
        in.store(next, after);
        return in.compare(OpUGreaterThanEqual, after, in.input(BuiltInSubgroupSize));
      });
      return in.load(total);
    };
    return function = define(type, {type, word, word}, body);
  }

  /// WGSL scans only sums and products, and has no clusters.
  Id combine(const Instruction& it) {
    const Op op = it.op < OpGroupNonUniformLogicalAnd ? it.op : static_cast<Op>(it.op - 3);
    const Id value = to_number(it[2]);
    const Id type = type_of(value);
    const bool clustered = it[1] == GroupOperationClusteredReduce;
    if (it[1] > GroupOperationClusteredReduce)
      module.refuse("a partitioned subgroup operation", "use a ballot and shuffles.");
    if (it[1] == GroupOperationReduce || (!clustered && op < OpGroupNonUniformSMin))
      return resize(module.scalar(it.type), emit(op, type, {it[0], it[1], value}));
    const Bits size = clustered ? module.bits(it[3]).value_or(1) : 0;
    const Id start = clustered ? apply_bits(OpBitwiseAnd, lane(), ~(size - 1)) : module.word(0);
    const Id end = clustered ? apply_bits(OpIAdd, start, size) : end_of(it[1]);
    return resize(module.scalar(it.type),
                  emit(OpFunctionCall, type, {folding(op, type), value, start, end}));
  }

  bool on_lavapipe_;
  std::map<std::pair<Op, Id>, Id> foldings_;
};

}  // namespace

void lower_subgroups(Module& module, bool on_lavapipe) {
  Subgroups subgroups(module, on_lavapipe);
  subgroups.rewrite([&](const Instruction& it) { return subgroups.lower(it); });
}

}  // namespace lanewise::detail::foreign::spirv
