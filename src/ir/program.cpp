#include "ir/program.hpp"

#include <fmt/core.h>

namespace lanewise::detail::ir {

const OpInfo& info(Op op) {
  static constexpr OpInfo table[] = {
#define LANEWISE_OP_ROW(name, operands, domain, result, effect) \
  {#name, operands, Domain::domain, Result::result, Effect::effect},
      LANEWISE_DETAIL_OPS(LANEWISE_OP_ROW)
#undef LANEWISE_OP_ROW
  };
  return table[static_cast<int>(op)];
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

int Program::count_operations() const {
  int count = 0;
  walk(body, [&](Value, const Instr& instr) {
    if (instr.op != Op::constant && instr.op != Op::uniform) ++count;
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
