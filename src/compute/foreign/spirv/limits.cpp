#include "compute/foreign/spirv/limits.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "compute/foreign/spirv/words.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign {
namespace {

using namespace spirv;

constexpr int most_depth = 256;
constexpr std::uint64_t most_members = 1 << 20;

struct Tree {
  int depth = 0;
  std::uint64_t members = 0;  // Of all the structs in it.
};

/// The operands that name the types which a type is made of.
Words parts_of(Word opcode, Words operands) {
  if (opcode == op_type_struct || opcode == op_type_function) return operands.subspan(1);
  const std::size_t place = opcode == op_type_pointer ? 2 : 1;
  const bool has_one = opcode >= op_type_vector && opcode <= op_type_pointer;
  return has_one && place < operands.size() ? operands.subspan(place, 1) : Words();
}

/// The validator visits an array's elements until their offsets repeat, modulo 16.
void note_visits(Word opcode, Words operands, std::map<Word, Word>& visits) {
  if (opcode == op_decorate && operands.size() > 2 && operands[1] == array_stride)
    visits[operands[0]] = std::max(visits[operands[0]], 16 / std::gcd(operands[2], 16U));
  if (opcode != op_group_decorate) return;
  for (const Word id : operands.subspan(1)) visits[id] = std::max(visits[id], visits[operands[0]]);
}

}  // namespace

void check_spirv_limits(Words instructions, const std::string& subject) {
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
          part.members * std::max(visits[operands[0]], 1U) + (opcode == op_type_struct ? 1 : 0);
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

}  // namespace lanewise::detail::foreign
