#include "ir/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace lanewise::detail::ir {

int Widening::count() const {
  return std::reduce(lanes.begin(), lanes.end(), 1, std::multiplies());
}

FieldPlace Array::place_after(int field, int count) const {
  const int byte = element.fields[field].offset + count * size_of(element.fields[field].type);
  const auto found = std::ranges::find(element.fields, byte % element.size, &Field::offset);
  return {byte / element.size, static_cast<int>(found - element.fields.begin())};
}

std::string Interface::describe(int site) const {
  const std::string& path = sites[site].file;
  return fmt::format("kernel{} ({}:{})", name.empty() ? "" : " \"" + name + "\"",
                     path.substr(path.rfind('/') + 1), sites[site].line);
}

std::int64_t Interface::bytes_of(Role role) const {
  std::int64_t total = 0;
  for (const Array& array : arrays) {
    if (array.role == role) total += array.padded_bytes();
  }
  return total;
}

std::span<const Value> Program::functions() const {
  return {body.begin(), std::ranges::find_if(
                            body, [&](Value value) { return instrs[value].op != Op::function; })};
}

std::span<const Value> Program::yielded(const Block& block) const {
  if (block.empty() || instrs[block.back()].op != Op::yield) return {};
  return instrs[block.back()].args;
}

std::vector<DType> Program::result_types(Value owner) const {
  const Instr& instr = instrs[owner];
  if (instr.op == Op::call) return result_types(instr.args[0]);
  std::span<const Value> sources = std::span(instr.args).subspan(instr.first_passed());
  if (sources.empty()) sources = yielded(instr.body);
  if (sources.empty()) sources = yielded(instr.else_body);
  std::vector<DType> types;
  for (const Value source : sources) types.push_back(instrs[source].type);
  return types;
}

int Program::count_operations(const Block& block) const {
  int count = 0;
  walk(block, [&](Value, const Instr& instr) {
    const Op op = instr.op;
    if (op != Op::constant && op != Op::uniform && op != Op::argument && op != Op::result &&
        op != Op::yield)
      ++count;
  });
  return count;
}

std::vector<int> Program::count_uses() const {
  std::vector<int> uses(instrs.size());
  walk(body, [&](Value, const Instr& instr) {
    for (const Value arg : instr.args) ++uses[arg];
  });
  return uses;
}

}  // namespace lanewise::detail::ir
