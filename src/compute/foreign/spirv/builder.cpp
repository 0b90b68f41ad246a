#include "compute/foreign/spirv/builder.hpp"

#include <algorithm>
#include <utility>

#include "compute/foreign/spirv/limits.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

void Builder::add(Instruction instruction) {
  check_length(module, code_.size() + functions_.size());
  if (instruction.type != 0) module.set_type(instruction.id, instruction.type);
  code_.push_back(std::move(instruction));
}

Id Builder::emit(Op op, Id type, std::vector<Word> operands) {
  const Id id = type == 0 ? 0 : module.new_id();
  add({op, type, id, std::move(operands)});
  return id;
}

Id Builder::call(GLSLstd450 function, std::vector<Id> arguments, Id type) {
  if (type == 0) type = type_of(arguments[0]);
  arguments.insert(arguments.begin(), {module.standard_functions(), function});
  return emit(OpExtInst, type, std::move(arguments));
}

Id Builder::select(Id condition, Id yes, Id no) {
  const Id type = type_of(yes);
  if (module.components(type_of(condition)) != module.components(type))
    condition = assemble(module.like(type, bool_), [&](Word) { return condition; });
  return emit(OpSelect, type, {condition, yes, no});
}

Id Builder::cast(Id type, Id value) {
  return type_of(value) == type ? value : emit(OpBitcast, type, {value});
}

Id Builder::resize(DType scalar, Id value) {
  const Id type = module.like(type_of(value), scalar);
  const DType from = scalar_of(value);
  if (from == scalar) return value;
  if (from == bool_) return select(value, module.constant(type, 1), module.constant(type, 0));
  if (scalar == bool_) return compare_bits(OpINotEqual, value, 0);
  if (is_float(from)) return emit(OpFConvert, type, {value});
  if (size_of(from) == size_of(scalar)) return cast(type, value);
  return cast(type, emit(OpUConvert, module.like(type, unsigned_of_size(size_of(scalar))),
                         {cast_scalars(unsigned_of_size(size_of(from)), value)}));
}

Id Builder::part(Id value, Word index) {
  const Id type = module.part_type(type_of(value), index);
  return type == type_of(value) ? value : emit(OpCompositeExtract, type, {value, index});
}

Id Builder::compose(Id type, const std::vector<Id>& parts) {
  return module[type].is_in(OpTypeBool, OpTypeFloat) ? parts.at(0)
                                                     : emit(OpCompositeConstruct, type, parts);
}

Id Builder::assemble(Id type, const std::function<Id(Word)>& make) {
  check_length(module, module.part_count(type));
  std::vector<Id> parts;
  for (Word k = 0; k < module.part_count(type); ++k) parts.push_back(make(k));
  return compose(type, parts);
}

Id Builder::chain(Id variable, const std::vector<Id>& indices) {
  if (indices.empty()) return variable;
  Id type = module.pointee(variable);
  std::vector operands = {variable};
  for (const Id index : indices) {
    type = module.part_type(type, module.bits(index).value_or(0));
    operands.push_back(index);
  }
  return emit(OpAccessChain, module.pointer(module[type_of(variable)][0], type), operands);
}

Id Builder::input(BuiltIn which, Word components) {
  const Id variable = module.variable(StorageClassInput, module.type(uint32, components));
  module.decorate(variable, DecorationBuiltIn, which);
  return load(variable);
}

Id Builder::define(Id result, const std::vector<Id>& parameter_types,
                   const std::function<Id(Builder&, const std::vector<Id>&)>& body) {
  std::vector signature = parameter_types;
  signature.insert(signature.begin(), result);
  Builder inside(module);
  const Id function = inside.emit(
      OpFunction, result, {FunctionControlMaskNone, module.unique(OpTypeFunction, 0, signature)});
  std::vector<Id> parameters;
  for (const Id type : parameter_types)
    parameters.push_back(inside.emit(OpFunctionParameter, type, {}));
  inside.label(module.new_id());
  inside.first_block_ = inside.code_.size();
  const Id value = body(inside, parameters);
  inside.add(value == 0 ? Instruction{OpReturn} : Instruction{OpReturnValue, 0, 0, {value}});
  inside.add({OpFunctionEnd});
  functions_.insert(functions_.end(), inside.code_.begin(), inside.code_.end());
  return function;
}

Id Builder::local(Id first_value) {
  const Id variable = emit(OpVariable, module.pointer(StorageClassFunction, type_of(first_value)),
                           {StorageClassFunction});
  std::rotate(code_.begin() + static_cast<std::ptrdiff_t>(first_block_), code_.end() - 1,
              code_.end());
  store(variable, first_value);
  return variable;
}

void Builder::when(Id condition, const std::function<void()>& body) {
  const Id inside = module.new_id();
  const Id after = module.new_id();
  emit(OpSelectionMerge, 0, {after, SelectionControlMaskNone});
  emit(OpBranchConditional, 0, {condition, inside, after});
  label(inside);
  body();
  emit(OpBranch, 0, {after});
  label(after);
}

void Builder::repeat(const std::function<Id()>& body) {
  const Id header = module.new_id();
  const Id inside = module.new_id();
  const Id again = module.new_id();
  const Id after = module.new_id();
  emit(OpBranch, 0, {header});
  label(header);
  emit(OpLoopMerge, 0, {after, again, LoopControlMaskNone});
  emit(OpBranch, 0, {inside});
  label(inside);
  const Id done = body();
  emit(OpBranchConditional, 0, {done, after, again});
  label(again);
  emit(OpBranch, 0, {header});
  label(after);
}

void Builder::rewrite(const std::function<std::optional<Id>(Instruction&)>& replace) {
  for (Instruction& it : std::exchange(module.code, {})) {
    const std::optional<Id> value = replace(it);
    if (!value) {
      add(std::move(it));
    } else if (*value != 0 && it.id != 0) {
      add({OpCopyObject, it.type, it.id, {*value}});
    }
  }
  code_.insert(code_.end(), functions_.begin(), functions_.end());
  functions_.clear();
  module.code = std::exchange(code_, {});
  module.reread();
}

}  // namespace lanewise::detail::foreign::spirv
