#include "compute/foreign/spirv/module.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "compute/foreign/spirv/tools.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

std::vector<Word> key_of(Op op, Id type, const std::vector<Word>& operands) {
  std::vector<Word> key = operands;
  key.insert(key.end(), {op, type});
  return key;
}

}  // namespace

std::string Instruction::text_at(std::size_t place) const {
  return reinterpret_cast<const char*>(from(place).data());
}

bool Instruction::is_atomic() const {
  return is_in(OpAtomicLoad, OpAtomicXor) || is_in(OpAtomicFMinEXT, OpAtomicFMaxEXT) ||
         op == OpAtomicFAddEXT;
}

std::vector<Word> with_text(std::vector<Word> operands, const std::string& text) {
  const std::size_t start = operands.size();
  operands.resize(start + text.size() / sizeof(Word) + 1);
  std::memcpy(&operands[start], text.data(), text.size());
  return operands;
}

Module::Module(Words words, std::string its_subject)
    : subject(std::move(its_subject)), version(words[1]), bound_(words[3]) {
  for (Instruction& instruction : parse(words, subject)) add(std::move(instruction));
}

void Module::add(Instruction instruction) {
  const Instruction& it = instruction;
  if (it.type != 0) types_[it.id] = it.type;
  if (it.op == OpNop || it.op == OpLine || it.op == OpNoLine) return;
  std::vector<Instruction>* section = &preamble;
  if (it.op == OpFunction || !code.empty()) {
    section = &code;
  } else if (it.op == OpName || it.op == OpMemberName) {
    named_[{it[0], it.op == OpName ? no_member : it[1]}] = names.size();
    section = &names;
  } else if (it.is_in(OpDecorate, OpGroupMemberDecorate) || it.op == OpDecorateId ||
             it.is_in(OpDecorateString, OpMemberDecorateString)) {
    if (it.op == OpDecorate) decorated_[{it[0], no_member, it[1]}] = decorations.size();
    if (it.op == OpMemberDecorate) decorated_[{it[0], it[1], it[2]}] = decorations.size();
    section = &decorations;
  } else if (it.is_in(OpSourceContinued, OpSourceExtension) || it.op == OpModuleProcessed) {
    return;
  } else if (it.op == OpTypeForwardPointer ||
             (it.id != 0 && it.op != OpExtInstImport && it.op != OpString)) {
    declare(std::move(instruction));
    return;
  }
  section->push_back(std::move(instruction));
}

std::vector<Word> Module::words() const {
  std::vector<Word> words = {MagicNumber, version, 0, bound_, 0};
  const auto write = [&](const auto& section) {
    for (const Instruction& it : section) {
      const std::size_t length = 1 + it.operands.size() + (it.type != 0) + (it.id != 0);
      if (length > 0xffff) refuse("a value with more than 65,532 parts", "copy it in a loop.");
      words.push_back(static_cast<Word>(length) << WordCountShift | it.op);
      if (it.type != 0) words.push_back(it.type);
      if (it.id != 0) words.push_back(it.id);
      words.insert(words.end(), it.operands.begin(), it.operands.end());
    }
  };
  write(preamble);
  write(names);
  write(decorations);
  write(declarations);
  write(code);
  return words;
}

void Module::refuse(const std::string& what, const std::string& fix) const {
  throw Unsupported(fmt::format("{} uses {}, which cannot run on WebGPU.", subject, what), fix);
}

Instruction& Module::entry_point() {
  return *std::ranges::find(preamble, OpEntryPoint, &Instruction::op);
}

Id Module::standard_functions() {
  const std::string name = "GLSL.std.450";
  for (const Instruction& it : preamble) {
    if (it.op == OpExtInstImport && it.text_at(0) == name) return it.id;
  }
  const auto place = std::ranges::find(preamble, OpMemoryModel, &Instruction::op);
  return preamble.insert(place, {OpExtInstImport, 0, new_id(), with_text({}, name)})->id;
}

const Instruction* Module::find(Id id) const {
  const auto found = declared_.find(id);
  return found == declared_.end() ? nullptr : &declarations[found->second];
}

const Instruction& Module::operator[](Id id) const {
  if (const Instruction* const found = find(id)) return *found;
  refuse(fmt::format("%{} in place of a type or a constant", id), "check it with spirv-val.");
}

Id Module::declare(Instruction instruction) {
  const Instruction& it = declarations.emplace_back(std::move(instruction));
  if (it.id == 0) return 0;
  declared_[it.id] = declarations.size() - 1;
  if (it.type != 0) types_[it.id] = it.type;
  if (it.is_in(OpTypeVoid, OpTypeSampledImage) || it.is_in(OpTypePointer, OpTypeFunction) ||
      it.is_in(OpConstantTrue, OpConstantNull)) {
    unique_.emplace(key_of(it.op, it.type, it.operands), it.id);
  }
  return it.id;
}

void Module::redeclare(const std::function<bool(Instruction&)>& keep) {
  declared_.clear();
  unique_.clear();
  for (Instruction& it : std::exchange(declarations, {})) {
    if (keep(it)) declare(std::move(it));
  }
}

Id Module::type_of(Id value) const {
  const auto found = types_.find(value);
  return found == types_.end() ? 0 : found->second;
}

std::string Module::name(Id id, Word member) const {
  const auto found = named_.find({id, member});
  return found == named_.end() ? "" : names[found->second].text_at(member == no_member ? 1 : 2);
}

void Module::set_name(Id id, const std::string& name) {
  const auto [place, is_new] = named_.emplace(std::pair(id, no_member), names.size());
  if (is_new) names.emplace_back();
  names[place->second] = {OpName, 0, 0, with_text({id}, name)};
}

std::optional<Word> Module::decoration(Id id, Decoration kind, Word member) const {
  const auto found = decorated_.find({id, member, kind});
  if (found == decorated_.end()) return std::nullopt;
  const Words rest = decorations[found->second].from(member == no_member ? 2 : 3);
  return rest.empty() ? 0 : rest[0];
}

void Module::decorate(Id id, Decoration kind, std::optional<Word> value, Word member) {
  const auto [place, is_new] = decorated_.emplace(std::tuple(id, member, kind), decorations.size());
  if (is_new) decorations.emplace_back();
  Instruction& it = decorations[place->second];
  it = member == no_member ? Instruction{OpDecorate, 0, 0, {id, kind}}
                           : Instruction{OpMemberDecorate, 0, 0, {id, member, kind}};
  if (value) it.operands.push_back(*value);
}

Id Module::unique(Op op, Id type, std::vector<Word> operands) {
  const auto found = unique_.find(key_of(op, type, operands));
  return found != unique_.end() ? found->second
                                : declare({op, type, new_id(), std::move(operands)});
}

Id Module::type(DType scalar, Word components) {
  if (components > 1) return unique(OpTypeVector, 0, {type(scalar), components});
  if (scalar == bool_) return unique(OpTypeBool, 0, {});
  const Word width = bits_of(scalar);
  return is_float(scalar) ? unique(OpTypeFloat, 0, {width})
                          : unique(OpTypeInt, 0, {width, is_signed(scalar) ? 1U : 0U});
}

Id Module::variable(Word space, Id type) {
  return declare({OpVariable, pointer(space, type), new_id(), {space}});
}

Id Module::constant(Id type, Bits bits) {
  if (const Word count = components(type); count > 1) {
    return unique(OpConstantComposite, type,
                  std::vector(count, constant(part_type(type, 0), bits)));
  }
  const DType kind = scalar(type);
  bits = wrap(bits, kind);
  if (kind == bool_) return unique(bits != 0 ? OpConstantTrue : OpConstantFalse, type, {});
  std::vector operands = {static_cast<Word>(bits)};
  if (size_of(kind) == 8) operands.push_back(static_cast<Word>(bits >> 32));
  return unique(OpConstant, type, operands);
}

DType Module::scalar(Id type) const {
  const Instruction& it = (*this)[type];
  if (it.op == OpTypeBool) return bool_;
  if (it.op == OpTypeFloat) return it[0] == 16 ? float16 : it[0] == 32 ? float32 : float64;
  if (it.is_in(OpTypeVector, OpTypeMatrix)) return scalar(it[0]);
  if (it.op != OpTypeInt)
    refuse(fmt::format("the type %{} in place of a number", type), "check it with spirv-val.");
  const int size = static_cast<int>(it[0] / 8);
  return it[1] != 0 ? signed_of_size(size) : unsigned_of_size(size);
}

Word Module::components(Id type) const {
  return (*this)[type].op == OpTypeVector ? (*this)[type][1] : 1;
}

std::uint64_t Module::part_count(Id type) const {
  const Instruction& it = (*this)[type];
  if (it.op == OpTypeStruct) return it.operands.size();
  if (it.op == OpTypeArray) return bits(it[1]).value_or(1);
  return it.is_in(OpTypeVector, OpTypeMatrix) ? it[1] : 1;
}

Id Module::part_type(Id type, std::uint64_t index) const {
  const Instruction& it = (*this)[type];
  if (it.op == OpTypeStruct) return it[index];
  return it.is_in(OpTypeVector, OpTypeRuntimeArray) ? it[0] : type;
}

std::optional<Bits> Module::bits(Id id) const {
  const Instruction* const it = find(id);
  if (it == nullptr || !it->is_in(OpConstantTrue, OpConstantNull) ||
      !(*this)[it->type].is_in(OpTypeBool, OpTypeFloat)) {
    return std::nullopt;
  }
  if (it->op != OpConstant) return it->op == OpConstantTrue ? 1 : 0;
  const Bits high = it->operands.size() > 1 ? (*it)[1] : 0;
  return wrap(high << 32 | (*it)[0], scalar(it->type));
}

}  // namespace lanewise::detail::foreign::spirv
