// Writes SPIR-V instructions, and replaces those of a module.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include "compute/foreign/spirv/module.hpp"

namespace lanewise::detail::foreign::spirv {

/// Its code joins the module in `rewrite`. Operations on values work on scalars and vectors alike.
class Builder {
 public:
  explicit Builder(Module& its_module) : module(its_module) {}

  void add(Instruction instruction);
  /// An instruction without a type has no result.
  Id emit(spv::Op op, Id type, std::vector<Word> operands);
  Id type_of(Id value) const { return module.type_of(value); }
  DType scalar_of(Id value) const { return module.scalar(type_of(value)); }

  /// These give the type of their first operand.
  Id apply(spv::Op op, Id a, Id b) { return emit(op, type_of(a), {a, b}); }
  Id apply_bits(spv::Op op, Id a, Bits b) { return apply(op, a, module.constant(type_of(a), b)); }
  Id call(GLSLstd450 function, std::vector<Id> arguments, Id type = 0);
  Id invert(Id value) { return emit(spv::OpLogicalNot, type_of(value), {value}); }

  Id compare(spv::Op op, Id a, Id b) { return emit(op, module.like(type_of(a), bool_), {a, b}); }
  Id compare_bits(spv::Op op, Id a, Bits b) {
    return compare(op, a, module.constant(type_of(a), b));
  }
  Id select(Id condition, Id yes, Id no);
  /// The same bits as another type.
  Id cast(Id type, Id value);
  Id cast_scalars(DType scalar, Id value) {
    return cast(module.like(type_of(value), scalar), value);
  }
  /// Converts an integer to an integer, keeping its low bits and filling with zeros; a float to a
  /// float; or a bool to and from 0 and 1.
  Id resize(DType scalar, Id value);

  /// A scalar is its own only part.
  Id part(Id value, Word index);
  Id compose(Id type, const std::vector<Id>& parts);
  /// A value of this type, with `make(k)` as its part k.
  Id assemble(Id type, const std::function<Id(Word)>& make);

  Id chain(Id variable, const std::vector<Id>& indices);
  Id load(Id pointer) { return emit(spv::OpLoad, module.pointee(pointer), {pointer}); }
  void store(Id pointer, Id value) { emit(spv::OpStore, 0, {pointer, value}); }
  /// Reads a built-in input, as unsigned integers.
  Id input(spv::BuiltIn which, Word components = 1);

  /// Adds a function that returns what `body` does, which is 0 for nothing. Only there may the
  /// three below be used.
  Id define(Id result, const std::vector<Id>& parameter_types,
            const std::function<Id(Builder&, const std::vector<Id>&)>& body);
  Id local(Id first_value);
  void when(Id condition, const std::function<void()>& body);
  /// Runs `body` until the value that it returns is true.
  void repeat(const std::function<Id()>& body);

  /// Gives each instruction in the module's functions to `replace`, and then reads the module
  /// again. It returns nothing to keep the instruction, after any that it has written; else the
  /// value that takes its place, or 0.
  void rewrite(const std::function<std::optional<Id>(Instruction&)>& replace);

  Module& module;

 private:
  void label(Id id) { add({spv::OpLabel, 0, id}); }

  std::vector<Instruction> code_;
  std::vector<Instruction> functions_;
  std::size_t first_block_ = 0;
};

}  // namespace lanewise::detail::foreign::spirv
