// SPIRV-Tools folds only the operations on 32-bit integers and bools, so they are all folded here.
#include <algorithm>
#include <cmath>

#include "compute/foreign/reflect.hpp"
#include "compute/foreign/spirv/limits.hpp"
#include "compute/foreign/spirv/passes.hpp"
#include "compute/foreign/spirv/tools.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

/// What SPIR-V leaves undefined, such as a division by zero, gives zero.
std::optional<Bits> fold_integers(Op op, Number left, Number right) {
  const auto as = [](DType (*type)(int), Number number) {
    return wrap(number.bits, type(size_of(number.type)));
  };
  const Bits a = as(unsigned_of_size, left);
  const Bits b = as(unsigned_of_size, right);
  const auto x = static_cast<std::int64_t>(as(signed_of_size, left));
  const auto y = static_cast<std::int64_t>(as(signed_of_size, right));
  const std::int64_t rest = y == 0 || y == -1 ? 0 : x % y;
  switch (op) {
    case OpUConvert: return a;
    case OpSConvert: return x;
    case OpSNegate: return -a;
    case OpNot:
    case OpLogicalNot: return ~a;
    case OpIAdd: return a + b;
    case OpISub: return a - b;
    case OpIMul: return a * b;
    case OpUDiv: return b == 0 ? 0 : a / b;
    case OpUMod: return b == 0 ? 0 : a % b;
    case OpSDiv: return y == -1 ? -a : y == 0 ? 0 : x / y;
    case OpSRem: return rest;
    case OpSMod: return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
    case OpShiftLeftLogical: return b < 64 ? a << b : 0;
    case OpShiftRightLogical: return b < 64 ? a >> b : 0;
    case OpShiftRightArithmetic: return b < 64 ? x >> b : 0;
    case OpBitwiseOr:
    case OpLogicalOr: return a | b;
    case OpBitwiseAnd:
    case OpLogicalAnd: return a & b;
    case OpBitwiseXor: return a ^ b;
    case OpIEqual:
    case OpLogicalEqual: return a == b;
    case OpINotEqual:
    case OpLogicalNotEqual: return a != b;
    case OpULessThan: return a < b;
    case OpULessThanEqual: return a <= b;
    case OpUGreaterThan: return a > b;
    case OpUGreaterThanEqual: return a >= b;
    case OpSLessThan: return x < y;
    case OpSLessThanEqual: return x <= y;
    case OpSGreaterThan: return x > y;
    case OpSGreaterThanEqual: return x >= y;
    default: return std::nullopt;
  }
}

class Folder {
 public:
  explicit Folder(Module& module) : module_(module) {}

  /// The plain constant that an `OpSpecConstantOp` comes to.
  Id fold(const Instruction& it) {
    const auto op = static_cast<Op>(it[0]);
    if (op == OpCompositeExtract) {
      Id value = it[1];
      for (const Word index : it.from(2)) value = part(value, index);
      return value;
    }
    if (op == OpCompositeInsert) return insert(it[1], it[2], it.from(3));
    if (op == OpSelect && module_.bits(it[1])) return it[number(it[1]).bits != 0 ? 2 : 3];
    const Id scalar = module_.type(module_.scalar(it.type));
    std::vector<Id> parts;
    for (Word k = 0; k < module_.components(it.type); ++k) {
      parts.push_back(op == OpVectorShuffle ? shuffled(it, k)
                      : op == OpSelect
                          ? part(it[number(part(it[1], k)).bits != 0 ? 2 : 3], k)
                          : module_.constant(scalar, fold_scalars(it, part(it[1], k),
                                                                  part(it.operands.back(), k))));
    }
    return parts.size() == 1 ? parts[0] : module_.unique(OpConstantComposite, it.type, parts);
  }

  /// The validator does not check the operands of these operations.
  void require(bool holds) const {
    if (holds) return;
    throw CompileError(module_.subject + " has an OpSpecConstantOp whose operands do not suit it.",
                       "compile it again.");
  }

 private:
  Number number(Id id) const {
    require(module_.bits(id).has_value());
    return {module_.scalar(module_.type_of(id)), *module_.bits(id)};
  }

  Id part(Id id, Word index) {
    if (module_.bits(id)) return id;
    const Instruction& whole = module_[id];
    if (whole.op == OpConstantComposite && index < whole.operands.size()) return whole[index];
    require(whole.op == OpConstantNull && index < module_.part_count(whole.type));
    return module_.null(module_.part_type(whole.type, index));
  }

  Id insert(Id value, Id whole, Words indices) {
    if (indices.empty()) return value;
    const Id type = module_.type_of(whole);
    require(!module_.bits(whole));
    check_length(module_, copied_ += module_.part_count(type));
    std::vector<Id> parts;
    for (Word k = 0; k < module_.part_count(type); ++k) {
      parts.push_back(k == indices[0] ? insert(value, part(whole, k), indices.subspan(1))
                                      : part(whole, k));
    }
    return module_.unique(OpConstantComposite, type, parts);
  }

  Id shuffled(const Instruction& it, Word k) {
    require(3 + k < it.operands.size());
    const Word index = it[3 + k] == no_member ? 0 : it[3 + k];
    const Word first = module_.components(module_.type_of(it[1]));
    return index < first ? part(it[1], index) : part(it[2], index - first);
  }

  Bits fold_scalars(const Instruction& it, Id left, Id right) const {
    const auto op = static_cast<Op>(it[0]);
    if (op == OpFConvert) return convert(number(left), module_.scalar(it.type));
    if (op == OpQuantizeToF16) {
      const double rounded = to_double({float16, convert(number(left), float16)});
      return convert(std::abs(rounded) < 0x1p-14 ? std::copysign(0.0, rounded) : rounded, float32);
    }
    if (const std::optional<Bits> bits = fold_integers(op, number(left), number(right)))
      return *bits;
    module_.refuse(name_of(op) + " on specialisation constants", "compute it in a function.");
  }

  Module& module_;
  std::uint64_t copied_ = 0;
};

/// The user's values, by the constants' ids in the module.
std::map<Id, Number> given_values(const Module& module, ForeignShader& shader) {
  std::vector<Override> overrides;
  std::vector<Id> constants;
  for (const Instruction& it : module.declarations) {
    const std::optional<Word> key = module.decoration(it.id, DecorationSpecId);
    if (!key || !it.is_in(OpSpecConstantTrue, OpSpecConstant)) continue;
    overrides.push_back(
        {module.name(it.id), to_int(module, *key, "constant id"), module.scalar(it.type)});
    constants.push_back(it.id);
  }
  apply_constants(shader, overrides);
  // Constants may share an id, and then share its value.
  std::map<int, Number> by_key;
  for (const Override& declared : overrides) {
    if (declared.value) by_key[*declared.id] = *declared.value;
  }
  std::map<Id, Number> values;
  for (std::size_t k = 0; k < overrides.size(); ++k) {
    if (by_key.contains(*overrides[k].id)) values[constants[k]] = by_key[*overrides[k].id];
  }
  return values;
}

/// A constant that is decorated as the workgroup's size overrules the execution mode.
void settle_group_size(Module& module) {
  const Id entry = module.entry_point()[1];
  std::vector<Word> size;
  const auto add = [&](Words ids) {
    size.clear();
    for (const Id id : ids)
      size.push_back(static_cast<Word>(std::min<Bits>(module.bits(id).value_or(0), ~Word{0})));
  };
  std::erase_if(module.preamble, [&](const Instruction& it) {
    if (it.op != OpExecutionMode && it.op != OpExecutionModeId) return false;
    if (it[1] == ExecutionModeLocalSize) size.assign(it.operands.begin() + 2, it.operands.end());
    if (it[1] == ExecutionModeLocalSizeId) add(it.from(2));
    return it[1] == ExecutionModeLocalSize || it[1] == ExecutionModeLocalSizeId;
  });
  for (const Instruction& it : module.declarations) {
    if (it.op != OpVariable && module.decoration(it.id, DecorationBuiltIn) == BuiltInWorkgroupSize)
      add(it.operands);
  }
  constexpr Word most = 1 << 16;  // Far more than any device's, and products cannot overflow.
  if (size.size() != 3 || std::ranges::min(size) == 0 || std::ranges::max(size) > most) {
    throw ValueError(fmt::format("{} has a workgroup whose size is not from 1 to {} on each axis.",
                                 module.subject, most),
                     "correct its local size, or the constants that set it.");
  }
  const auto after = std::ranges::find(module.preamble, OpEntryPoint, &Instruction::op) + 1;
  module.preamble.insert(
      after, {OpExecutionMode, 0, 0, {entry, ExecutionModeLocalSize, size[0], size[1], size[2]}});
}

}  // namespace

void specialise(Module& module, ForeignShader& shader) {
  const std::map<Id, Number> given = given_values(module, shader);
  Folder folder(module);
  module.redeclare([&](Instruction& it) {
    Id plain = 0;
    if (given.contains(it.id)) {
      plain = module.constant(it.type, convert(given.at(it.id), module.scalar(it.type)));
    } else if (it.op == OpSpecConstantOp) {
      plain = folder.fold(it);
      folder.require(module.type_of(plain) == it.type && module[plain].op != OpVariable);
    } else if (it.is_in(OpSpecConstantTrue, OpSpecConstantComposite)) {
      it.op = static_cast<Op>(it.op - OpSpecConstantTrue + OpConstantTrue);
    } else if (it.op == OpUndef) {
      it.op = OpConstantNull;
    }
    if (plain != 0) it = {module[plain].op, it.type, it.id, module[plain].operands};
    return true;
  });
  settle_group_size(module);
  // Newer validators refuse a negative index, even in code that the constants turn off.
  for (Instruction& it : module.code) {
    for (std::size_t k = 1; it.is_chain() && k < it.operands.size(); ++k) {
      if (module.bits(it[k]).value_or(0) >> 63 != 0) it.operands[k] = module.word((1U << 31) - 1);
    }
  }
  std::erase_if(module.decorations, [](const Instruction& it) {
    return it.op == OpDecorate && (it[1] == DecorationSpecId ||
                                   (it[1] == DecorationBuiltIn && it[2] == BuiltInWorkgroupSize));
  });
  module.reread();
}

}  // namespace lanewise::detail::foreign::spirv
