#include <fmt/format.h>

#include <cmath>

#include "ir/text.hpp"

namespace lanewise::detail::ir {
namespace {

using lanewise::to_string;

template <class Subject>
std::string print_options(const Subject& subject) {
  std::vector<int> defaults;
  const Subject usual{};
  each_option(usual, [&](const char*, int value) { defaults.push_back(value); });
  std::string text;
  auto next = defaults.begin();
  each_option(subject, [&]<class T>(const char* word, const T& value) {
    if (static_cast<int>(value) == *next++) return;
    text += fmt::format(" {}", word);
    if (!std::is_same_v<T, bool> || !value) text += fmt::format("={}", static_cast<int>(value));
  });
  return text;
}

std::string print_array(const Array& array) {
  std::string text = role_names[static_cast<int>(array.role)];
  for (const Field& field : array.element.fields) {
    text += fmt::format(" {}", to_string(field.type));
    if (!array.element.is_scalar()) text += fmt::format("@{}", field.offset);
  }
  if (!array.element.is_scalar()) text += fmt::format(" bytes={}", array.element.size);
  if (!array.is_global()) text += fmt::format(" shape={}", fmt::join(array.shape, ","));
  return text + print_options(array);
}

std::string print_constant(Number number) {
  const bool is_nan = is_float(number.type) && std::isnan(to_double(number));
  std::string text = is_nan ? fmt::format("{:#x}", number.bits) : detail::to_string(number);
  if (number.type == int32 || number.type == bool_) return text;
  return fmt::format("{}:{}", text, to_string(number.type));
}

/// Numbers the values in the order of the text. A constant is written where it is used.
class Printer {
 public:
  Printer(const std::vector<Instr>& instrs, Value marked, std::string& text)
      : instrs_(instrs), marked_(marked), numbers_(instrs.size(), -1), text_(text) {}

  void print(const Block& block, int depth) {
    const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
    for (const Value value : block) {
      const Instr& instr = instrs_[value];
      if (instr.op == Op::constant) continue;
      text_ += indent;
      print_line(value, instr);
      text_ += value == marked_ ? "  <--\n" : "\n";
      print(instr.body, depth + 1);
      if (!instr.else_body.empty()) text_ += indent + "else\n";
      print(instr.else_body, depth + 1);
    }
  }

  std::string name(Value value) const {
    if (value >= instrs_.size()) return "%?";
    const Instr& instr = instrs_[value];
    return instr.op == Op::constant ? print_constant({instr.type, instr.bits})
                                    : fmt::format("%{}", numbers_[value]);
  }

  void print_operation(const Instr& instr) {
    text_ += info(instr.op).name;
    const bool names_array = has(instr.op, trait::named);
    if (names_array) text_ += fmt::format(" a{}", instr.array);
    if (names_array && instr.field != 0) text_ += fmt::format(".{}", instr.field);
    for (const Value arg : instr.args) text_ += " " + name(arg);
    if (!names_array && instr.field != 0) text_ += fmt::format(" field={}", instr.field);
    if (instr.axis != 0) text_ += fmt::format(" axis={}", instr.axis);
    if (has(instr.op, trait::atomic)) {
      text_ += fmt::format(" kind={}", atomic_names[instr.bits]);
    } else if (has(instr.op, trait::by_op)) {
      text_ += fmt::format(" kind={}", info(static_cast<Op>(instr.bits)).name);
    } else if (instr.bits != 0) {
      text_ += fmt::format(" bits={}", instr.bits);
    }
    const bool reports = has(instr.op, trait::checked) || instr.op == Op::require ||
                         instr.op == Op::overflows || instr.op == Op::check ||
                         instr.op == Op::fault || instr.op == Op::print;
    if (reports && instr.site != 0) text_ += fmt::format(" site={}", instr.site);
  }

 private:
  void print_line(Value value, const Instr& instr) {
    const bool has_value = info(instr.op).result != Result::nothing;
    const bool is_owner = has(instr.op, trait::nests) && instr.result_count() != 0;
    if (has_value || is_owner || instr.op == Op::function || instr.op == Op::call) {
      numbers_[value] = count_++;
      text_ += name(value);
      text_ += has_value ? fmt::format(": {} = ", to_string(instr.type)) : " = ";
    }
    print_operation(instr);
  }

  const std::vector<Instr>& instrs_;
  Value marked_;
  std::vector<int> numbers_;
  std::string& text_;
  int count_ = 0;
};

}  // namespace

std::string print(const Program& program, Value marked) {
  std::string text = "kernel" + print_options<Interface>(program);
  if (program.group.rank() != 0) text += fmt::format(" group={}", fmt::join(program.group, ","));
  if (program.bounds != Bounds::report)
    text += fmt::format(" bounds={}", bounds_names[static_cast<int>(program.bounds)]);
  if (program.widening.count() != 1) {
    text += fmt::format(" lanes={}",
                        fmt::join(std::span(program.widening.lanes).first(program.rank), ","));
  }
  text += "\n";
  for (int k = 0; k < std::ssize(program.arrays); ++k) {
    text += fmt::format("  {} a{} {}\n", k < program.parameter_count ? "parameter" : "array", k,
                        print_array(program.arrays[k]));
  }
  for (const auto& [array, slow_axis, fast_axis, slow, fast] : program.tile_maps)
    text += fmt::format("  tile_map {},{},{},{},{}\n", array, slow_axis, fast_axis, slow, fast);
  Printer host(program.prelude, no_value, text);
  for (const Instr& instr : program.prelude) {
    // Its values are named by their positions, which `computed` gives.
    Instr bare = instr;
    bare.args.clear();
    text += fmt::format("  prelude {} ", to_string(instr.type));
    host.print_operation(bare);
    text += instr.args.empty() ? "\n" : fmt::format(" of={}\n", fmt::join(instr.args, ","));
  }
  for (const auto& [op, type, array, field, axis] : program.uniforms) {
    text += fmt::format("  uniforms {} ", to_string(type));
    host.print_operation({.op = op, .array = array, .field = field, .axis = axis});
    text += "\n";
  }
  Printer(program.instrs, marked, text).print(program.body, 1);
  return text;
}

}  // namespace lanewise::detail::ir
