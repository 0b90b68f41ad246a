// In SPIR-V an operation says how it reads its integers; in naga their types do, and none is
// narrower than a word. Nor can naga regroup bits into other components, or join vectors of bools.
#include <algorithm>

#include "compute/foreign/spirv/builder.hpp"
#include "compute/foreign/spirv/passes.hpp"
#include "compute/foreign/spirv/tools.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

/// The bits of one scalar as another of the same size.
Id recast(Builder& out, DType scalar, Id value) {
  Module& module = out.module;
  const DType from = out.scalar_of(value);
  if (from == scalar || (from != float16 && scalar != float16))
    return out.cast_scalars(scalar, value);
  const Id pair = module.type(float32, 2);
  if (scalar == float16) {
    const Id both = out.call(GLSLstd450UnpackHalf2x16, {out.resize(uint32, value)}, pair);
    return out.resize(float16, out.part(both, 0));
  }
  const Id wide = out.resize(float32, value);
  const Id both = out.compose(pair, {wide, wide});
  return out.resize(scalar, out.call(GLSLstd450PackHalf2x16, {both}, module.type(uint32)));
}

std::optional<Id> regroup(Builder& out, const Instruction& it) {
  if (it.is_in(OpLogicalOr, OpLogicalAnd) && out.module.components(it.type) > 1) {
    return out.assemble(it.type, [&](Word k) {
      const Id first = out.part(it[0], k);
      return out.apply(it.op, first, out.part(it[1], k));
    });
  }
  if (it.op != OpBitcast) return std::nullopt;
  const DType from = out.scalar_of(it[0]);
  const DType to = out.module.scalar(it.type);
  if (size_of(from) == size_of(to) && from != float16 && to != float16) return std::nullopt;
  const DType from_bits = unsigned_of_size(size_of(from));
  const DType to_bits = unsigned_of_size(size_of(to));
  const auto source = [&](Word k) { return recast(out, from_bits, out.part(it[0], k)); };
  return out.assemble(it.type, [&](Word k) {
    if (size_of(from) >= size_of(to)) {
      const Word pieces = size_of(from) / size_of(to);
      const Id moved =
          out.apply_bits(OpShiftRightLogical, source(k / pieces), Bits{k % pieces} * bits_of(to));
      return recast(out, to, out.resize(to_bits, moved));
    }
    const Word pieces = size_of(to) / size_of(from);
    Id whole = out.resize(to_bits, source(k * pieces));
    for (Word piece = 1; piece < pieces; ++piece) {
      const Id bits = out.resize(to_bits, source(k * pieces + piece));
      whole = out.apply(OpBitwiseOr, whole,
                        out.apply_bits(OpShiftLeftLogical, bits, Bits{piece} * bits_of(from)));
    }
    return recast(out, to, whole);
  });
}

/// Whether an operation reads its integers as signed. Nothing if it has no such rule.
std::optional<bool> reads_signed(const Module& module, const Instruction& it) {
  if (it.op == OpExtInst) {
    switch (it[1]) {
      case GLSLstd450SAbs:
      case GLSLstd450SSign:
      case GLSLstd450SMin:
      case GLSLstd450SMax:
      case GLSLstd450SClamp:
      case GLSLstd450FindSMsb:
      case GLSLstd450Ldexp: return true;
      case GLSLstd450UMin:
      case GLSLstd450UMax:
      case GLSLstd450UClamp:
      case GLSLstd450FindUMsb:
      case GLSLstd450FindILsb: return false;
      default:
        if (it[1] < GLSLstd450PackSnorm4x8 || it[1] > GLSLstd450UnpackUnorm4x8) return std::nullopt;
        return false;
    }
  }
  switch (it.op) {
    case OpConvertFToS:
    case OpConvertSToF:
    case OpSConvert:
    case OpSNegate:
    case OpSDiv:
    case OpSGreaterThan:
    case OpSGreaterThanEqual:
    case OpSLessThan:
    case OpSLessThanEqual:
    case OpShiftRightArithmetic:
    case OpBitFieldSExtract:
    case OpGroupNonUniformSMin:
    case OpGroupNonUniformSMax: return true;
    case OpConvertFToU:
    case OpConvertUToF:
    case OpUConvert:
    case OpUDiv:
    case OpUMod:
    case OpUGreaterThan:
    case OpUGreaterThanEqual:
    case OpULessThan:
    case OpULessThanEqual:
    case OpShiftRightLogical:
    case OpBitFieldUExtract:
    case OpGroupNonUniformUMin:
    case OpGroupNonUniformUMax: return false;
    case OpIAdd:
    case OpISub:
    case OpIMul:
    case OpShiftLeftLogical:
    case OpBitwiseOr:
    case OpBitwiseXor:
    case OpBitwiseAnd:
    case OpNot:
    case OpBitCount: return is_signed(module.scalar(it.type));
    case OpIEqual:
    case OpINotEqual: return is_signed(module.scalar(module.type_of(it[0])));
    default: return std::nullopt;
  }
}

std::optional<Id> match_signs(Builder& out, Instruction& it) {
  Module& module = out.module;
  const std::optional<bool> is_signed = reads_signed(module, it);
  const bool counts_bits = it.is_in(OpShiftRightLogical, OpShiftLeftLogical) ||
                           it.is_in(OpBitFieldInsert, OpBitFieldUExtract);
  const bool picks = it.is_in(OpVectorExtractDynamic, OpVectorInsertDynamic);
  const std::size_t first = it.op == OpExtInst || it.op > OpGroupNonUniformElect ? 2 : 0;
  const std::size_t end = picks                       ? it.operands.size() - 1
                          : !counts_bits              ? it.operands.size()
                          : it.op == OpBitFieldInsert ? 2
                                                      : 1;
  for (std::size_t k = end; k < it.operands.size(); ++k) it.operands[k] = out.resize(uint32, it[k]);
  if (!is_signed) return std::nullopt;
  const auto with_sign = [&](Id type) {
    const DType scalar = module.scalar(type);
    if (!is_integer(scalar)) return type;
    return module.like(type, (*is_signed ? signed_of_size : unsigned_of_size)(size_of(scalar)));
  };
  for (std::size_t k = first; k < end; ++k)
    it.operands[k] = out.cast(with_sign(out.type_of(it[k])), it[k]);
  if (with_sign(it.type) == it.type) return std::nullopt;
  return out.cast(it.type, out.emit(it.op, with_sign(it.type), it.operands));
}

bool is_narrow(const Instruction& type) { return type.op == OpTypeInt && type[0] < 32; }

/// A narrow integer is held in a word, extended as its type's sign says.
std::optional<Id> extend(Builder& out, const Instruction& it) {
  const Module& module = out.module;
  const bool computes = it.is_in(OpConvertFToU, OpShiftLeftLogical) ||
                        it.is_in(OpNot, OpBitCount) || it.op == OpExtInst ||
                        it.is_in(OpGroupNonUniformIAdd, OpGroupNonUniformIMul);
  if (!computes || !module.is_plain(it.type) || !is_integer(module.scalar(it.type)))
    return std::nullopt;
  const DType scalar = module.scalar(it.type);
  const bool stays_a_word = it.is_in(OpUConvert, OpSConvert) && size_of(scalar) <= 4 &&
                            size_of(out.scalar_of(it[0])) <= 4;
  const Id value = out.emit(stays_a_word ? OpCopyObject : it.op, it.type, it.operands);
  if (size_of(scalar) >= 4) return value;
  if (!is_signed(scalar)) return out.apply_bits(OpBitwiseAnd, value, ~Bits{0});
  const Id spare = out.module.constant(out.module.like(it.type, uint32), 32 - bits_of(scalar));
  return out.apply(OpShiftRightArithmetic, out.apply(OpShiftLeftLogical, value, spare), spare);
}

}  // namespace

void lower_integers(Module& module) {
  Builder out(module);
  out.rewrite([&](const Instruction& it) { return regroup(out, it); });
  out.rewrite([&](Instruction& it) { return match_signs(out, it); });
  if (std::ranges::none_of(module.declarations, is_narrow)) return;
  out.rewrite([&](const Instruction& it) { return extend(out, it); });

  // Widening leaves types that are declared twice, so the first takes the place of the second.
  std::unordered_map<Id, Id> first;
  const auto rename = [&](Instruction& it) {
    if (first.contains(it.type)) it.type = first[it.type];
    for (const std::size_t place : it.id_places) {
      if (first.contains(it[place])) it.operands[place] = first[it[place]];
    }
  };
  module.redeclare([&](Instruction& it) {
    rename(it);
    if (is_narrow(it)) it.operands[0] = 32;
    if (it.type != 0 || it.is_in(OpTypeArray, OpTypeStruct)) return true;
    first[it.id] = module.unique(it.op, 0, it.operands);
    return false;
  });
  std::ranges::for_each(module.code, rename);
  std::erase_if(module.decorations, [&](const Instruction& it) { return first.contains(it[0]); });
  module.reread();
}

}  // namespace lanewise::detail::foreign::spirv
