#include "ir/print.hpp"

#include <fmt/core.h>

namespace lanewise::detail::ir {
namespace {

using lanewise::to_string;

std::string print_array(const Array& array) {
  constexpr const char* roles[] = {"value", "in", "out", "inout", "shared", "local"};
  std::string text = fmt::format("{} rank {} of {} bytes:", roles[static_cast<int>(array.role)],
                                 array.rank, array.element.size);
  for (const Field& field : array.element.fields) {
    text += fmt::format(" {}@{}", to_string(field.type), field.offset);
  }
  if (!array.is_global()) text += ", shape " + to_string(array.shape);
  if (array.zeroed) text += ", zeroed";
  if (array.binding >= 0) text += fmt::format(", binding {}", array.binding);
  if (array.allocation >= 0) text += fmt::format(", allocation {}", array.allocation);
  if (array.restricted) text += ", restricted";
  return text;
}

std::string print_instr(Value value, const Instr& instr) {
  std::string text;
  if (info(instr.op).result != Result::nothing)
    text = fmt::format("%{}: {} = ", value, to_string(instr.type));
  text += info(instr.op).name;
  if (is_access(instr.op) || instr.op == Op::declare ||
      (instr.op >= Op::param && instr.op <= Op::stride)) {
    text += fmt::format(" a{}.{}", instr.array, instr.field);
  }
  for (const Value arg : instr.args) text += fmt::format(" %{}", arg);
  if (instr.axis != 0) text += fmt::format(" axis {}", instr.axis);
  if (instr.op == Op::constant) {
    text += " " + to_string(Number(instr.type, instr.bits));
    if (is_float(instr.type)) text += fmt::format(" ({:#x})", instr.bits);
  } else if (instr.bits != 0 || instr.op == Op::uniform || instr.op == Op::extract) {
    text += fmt::format(" #{}", instr.bits);
  }
  if (instr.site != 0 && !is_pure(instr.op)) text += fmt::format("  ; site {}", instr.site);
  return text;
}

void print_block(const Program& program, const Block& block, int depth, std::string& text) {
  const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
  for (const Value value : block) {
    const Instr& instr = program[value];
    text += indent + print_instr(value, instr) + "\n";
    print_block(program, instr.body, depth + 1, text);
    if (!instr.else_body.empty()) text += indent + "else\n";
    print_block(program, instr.else_body, depth + 1, text);
  }
}

}  // namespace

std::string print(const Program& program) {
  constexpr const char* bounds[] = {"report", "quiet", "unchecked"};
  std::string text =
      fmt::format("kernel: rank {}, group {}, bounds {}, width {}, phase {}, threads {}\n",
                  program.rank, to_string(program.group), bounds[static_cast<int>(program.bounds)],
                  program.widening.width, program.widening.phase, program.hardware_lanes);
  for (std::size_t k = 0; k < program.arrays.size(); ++k) {
    text += fmt::format("  a{}: {}\n", k, print_array(program.arrays[k]));
  }
  for (std::size_t k = 0; k < program.uniforms.size(); ++k) {
    const Uniform& uniform = program.uniforms[k];
    text += fmt::format("  #{}: {} {} a{}.{} axis {}\n", k, to_string(uniform.type),
                        info(uniform.op).name, uniform.array, uniform.field, uniform.axis);
  }
  print_block(program, program.body, 1, text);
  return text;
}

}  // namespace lanewise::detail::ir
