#include "compute/foreign/spirv/limits.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "compute/foreign/spirv/layout.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign::spirv {
namespace {

using namespace spv;

constexpr std::uint64_t most_members = 1 << 20;
constexpr std::uint64_t most_instructions = 1 << 20;
constexpr std::uint64_t most_private_bytes = 256 << 10;
constexpr std::uint64_t most_type_bytes = 1 << 30;  // naga aborts if it cannot lay a type out.

struct Tree {
  int depth = 0;
  std::uint64_t members = 0;  // Of all the structs in it.
};

/// The operands that name the types which a type is made of.
Words parts_of(Word opcode, Words operands) {
  if (opcode == OpTypeStruct || opcode == OpTypeFunction) return operands.subspan(1);
  const std::size_t place = opcode == OpTypePointer ? 2 : 1;
  const bool has_one = opcode >= OpTypeVector && opcode <= OpTypePointer;
  return has_one && place < operands.size() ? operands.subspan(place, 1) : Words();
}

/// The validator visits an array's elements until their offsets repeat, modulo 16.
void note_visits(Word opcode, Words operands, std::map<Word, Word>& visits) {
  if (opcode == OpDecorate && operands.size() > 2 && operands[1] == DecorationArrayStride)
    visits[operands[0]] = std::max(visits[operands[0]], 16 / std::gcd(operands[2], 16U));
  if (opcode != OpGroupDecorate) return;
  for (const Word id : operands.subspan(1)) visits[id] = std::max(visits[id], visits[operands[0]]);
}

struct Calls {
  std::uint64_t instructions = 0;
  std::vector<Id> callees = {};
  int depth = 0;  // Zero until the callees are counted.
};

void count_callees(const Module& module, std::map<Id, Calls>& functions, Id id, int callers) {
  Calls& function = functions[id];
  if (callers + function.depth > most_depth) {
    throw Unsupported(fmt::format("{} nests calls more than {} deep.", module.subject, most_depth),
                      "flatten them.");
  }
  if (function.depth != 0) return;
  int deepest = 0;
  for (const Id callee : function.callees) {
    count_callees(module, functions, callee, callers + 1);
    deepest = std::max(deepest, functions[callee].depth);
    check_length(module, function.instructions += functions[callee].instructions);
  }
  function.depth = deepest + 1;
}

}  // namespace

void check_types(Words instructions, const std::string& subject) {
  std::map<Word, Tree> types;
  std::map<Word, Word> visits;
  const auto tree_of = [&](Word id) {
    const auto found = types.find(id);
    return found == types.end() ? Tree{} : found->second;
  };
  std::uint64_t members = 0;
  while (!instructions.empty()) {
    const std::size_t length = instructions[0] >> 16;
    if (length == 0 || length > instructions.size()) return;  // The validator refuses this.
    const Word opcode = instructions[0] & 0xffff;
    const Words operands = instructions.subspan(1, length - 1);
    instructions = instructions.subspan(length);
    if (operands.empty()) continue;
    note_visits(opcode, operands, visits);
    for (const Word id : parts_of(opcode, operands)) {
      const Tree part = tree_of(id);
      Tree& whole = types[operands[0]];
      whole.depth = std::max(whole.depth, part.depth + 1);
      whole.members +=
          part.members * std::max(visits[operands[0]], 1U) + (opcode == OpTypeStruct ? 1 : 0);
    }
    // The first operand is the type that an instruction declares, or that of its result.
    const Tree tree = tree_of(operands[0]);
    members += tree.members;
    if (tree.depth > most_depth) {
      throw Unsupported(fmt::format("{} nests types more than {} deep.", subject, most_depth),
                        "flatten them.");
    }
    if (members > most_members) {
      throw Unsupported(fmt::format("{} has types and values of more than {} members in all, "
                                    "counting nested ones.",
                                    subject, most_members),
                        "use arrays in place of repeated members.");
    }
  }
}

void check_length(const Module& module, std::uint64_t instructions) {
  if (instructions <= most_instructions) return;
  throw Unsupported(fmt::format("{} has more than {} instructions, once its calls and its copies "
                                "of arrays are written out.",
                                module.subject, most_instructions),
                    "use loops in place of repeated calls and whole copies.");
}

void check_calls(const Module& module) {
  std::map<Id, Calls> functions;
  Id current = 0;
  for (const Instruction& it : module.code) {
    if (it.op == OpFunction) current = it.id;
    if (it.op == OpFunctionCall) functions[current].callees.push_back(it[0]);
    ++functions[current].instructions;
  }
  for (const auto& function : functions) count_callees(module, functions, function.first, 0);
}

void check_variables(const Module& module) {
  Layout layout(module, Layout::Rule::wgsl);
  std::uint64_t bytes = 0;
  const auto note = [&](const Instruction& it) {
    if (it.op == OpVariable && (it[0] == StorageClassFunction || it[0] == StorageClassPrivate))
      bytes += layout.extent({module.pointee(it.id)}).bytes;
    if (it.is_in(OpTypeArray, OpTypeStruct) && layout.extent({it.id}).bytes >= most_type_bytes)
      module.refuse("a type of 1 GiB or more", "leave out the length of a buffer's last array.");
  };
  std::ranges::for_each(module.declarations, note);
  std::ranges::for_each(module.code, note);
  if (bytes <= most_private_bytes) return;
  throw Unsupported(fmt::format("{} has {} bytes of variables in each lane, and the limit is {}.",
                                module.subject, bytes, most_private_bytes),
                    "keep large arrays in a storage buffer.");
}

}  // namespace lanewise::detail::foreign::spirv
