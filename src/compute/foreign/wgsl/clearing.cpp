#include "compute/foreign/wgsl/clearing.hpp"

#include <fmt/core.h>

namespace lanewise::detail::foreign::wgsl {
namespace {

/// Sorts stores by how many elements they stand for, over all the arrays that they are in.
struct Stores {
  void add(const std::string& place, const Type& type, std::uint64_t count) {
    const Module::Descent descent(module, 1);
    if (type.kind == Type::Kind::array) {
      add(fmt::format("{}[{} / {}u % {}u]", place, index, count, type.count), *type.element,
          count * type.count);
    } else if (type.kind == Type::Kind::record) {
      for (const Type::Member& member : type.members)
        add(fmt::format("{}.{}", place, member.name), *member.type, count);
    } else {
      by_count[count] += type.kind == Type::Kind::atomic
                             ? fmt::format("atomicStore(&{}, {}());", place, spell(type.scalar))
                             : fmt::format("{} = {}();", place, spelling.type(type));
    }
  }

  const Module& module;
  const Spelling& spelling;
  std::string index;
  std::map<std::uint64_t, std::string> by_count = {};
};

}  // namespace

Clearing clear_variables(Semantics& semantics, const Spelling& spelling,
                         const std::vector<const Node*>& variables, std::uint64_t lanes) {
  constexpr std::uint64_t most_unrolled = 4;
  Stores stores{semantics.module, spelling, spelling.own("element")};
  for (const Node* variable : variables)
    stores.add(spelling.name_of(*variable), *semantics.type_of(*variable), 1);
  const std::string lane = spelling.own("lane");
  Clearing clearing;
  for (const auto& [count, body] : stores.by_count) {
    if (count > most_unrolled * lanes) {
      clearing.statements += fmt::format("for (var {0} = {1}; {0} < {2}u; {0} += {3}u) {{ {4} }}",
                                         stores.index, lane, count, lanes, body);
      clearing.has_loops = true;
      continue;
    }
    for (std::uint64_t first = 0; first < count; first += lanes) {
      if (first + lanes > count)
        clearing.statements += fmt::format("if {} < {}u", lane, count - first);
      clearing.statements +=
          fmt::format("{{ let {} = {} + {}u; {} }}", stores.index, lane, first, body);
    }
  }
  clearing.statements += "workgroupBarrier();";
  return clearing;
}

}  // namespace lanewise::detail::foreign::wgsl
