#include "ir/verify.hpp"

#include "core/report.hpp"
#include "ir/print.hpp"

namespace lanewise::detail::ir {
namespace {

bool in_domain(Domain domain, DType type) {
  switch (domain) {
    case Domain::number: return type != bool_;
    case Domain::integer: return is_integer(type);
    case Domain::real: return is_float(type);
    case Domain::bits: return !is_float(type);
    case Domain::boolean: return type == bool_;
    default: return true;
  }
}

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program), visible_(program.instrs.size()) {}

  void check_block(const Block& block, bool in_loop) {
    for (const Value value : block) {
      const Instr& instr = program_[value];
      current_ = value;
      check_operands(instr);
      if (is_access(instr.op)) check_access(instr);
      require(in_loop || (instr.op != Op::break_ && instr.op != Op::continue_),
              "is outside a loop");
      visible_[value] = info(instr.op).result != Result::nothing;
      check_block(instr.body, in_loop || is_loop(instr.op));
      check_block(instr.else_body, in_loop);
      if (instr.op == Op::for_) visible_[value] = false;
    }
    for (const Value value : block) visible_[value] = false;
  }

 private:
  void require(bool condition, const char* problem) const {
    if (condition) return;
    internal_error(fmt::format("%{} {} in\n{}", current_, problem, print(program_)));
  }

  DType type_of(const Instr& instr, int position) const {
    return program_[instr.args[position]].type;
  }

  void check_operands(const Instr& instr) const {
    const OpInfo& op = info(instr.op);
    require(op.operands < 0 || op.operands == std::ssize(instr.args),
            "has the wrong operand count");
    for (int k = 0; k < std::ssize(instr.args); ++k) {
      require(instr.args[k] < visible_.size() && visible_[instr.args[k]],
              "uses an invisible value");
      const bool wants_variable = k == 0 && (instr.op == Op::get || instr.op == Op::set);
      require((program_[instr.args[k]].op == Op::variable) == wants_variable, "misuses a variable");
      if (op.domain == Domain::mixed) continue;
      require(type_of(instr, k) == type_of(instr, 0) && in_domain(op.domain, type_of(instr, k)),
              "has an operand of the wrong type");
    }
    if (op.result == Result::same) require(instr.type == type_of(instr, 0), "has the wrong type");
    if (instr.op == Op::select) {
      require(type_of(instr, 0) == bool_ && type_of(instr, 1) == instr.type &&
                  type_of(instr, 2) == instr.type,
              "selects between different types");
    }
    if (instr.op == Op::require) {
      require(type_of(instr, 0) == instr.type && type_of(instr, 1) == bool_, "has the wrong type");
    }
    if (instr.op == Op::bit_cast) {
      require(size_of(instr.type) == size_of(type_of(instr, 0)), "changes the size");
    }
  }

  void check_access(const Instr& instr) const {
    require(instr.array < std::ssize(program_.arrays), "names no array");
    const Array& array = program_.arrays[instr.array];
    require(instr.field < std::ssize(array.element.fields), "names no field");
    require(array.is_writable() || !is_memory_write(instr.op), "writes a read-only array");
    const DType type = array.element.fields[instr.field].type;
    require(info(instr.op).result == Result::nothing || instr.type == type, "has the wrong type");
    const int indices = is_checked_access(instr.op) ? array.rank : 1;
    const bool has_switch = instr.op >= Op::read && instr.op <= Op::update;
    require(indices <= std::ssize(instr.args), "has too few indices");
    for (int k = 0; k < std::ssize(instr.args); ++k) {
      const DType expected = has_switch && k == 1 ? bool_ : type;
      require(k < indices ? is_integer(type_of(instr, k)) : type_of(instr, k) == expected,
              "has an operand of the wrong type");
    }
  }

  const Program& program_;
  std::vector<bool> visible_;
  Value current_ = 0;
};

}  // namespace

void verify(const Program& program) { Verifier(program).check_block(program.body, false); }

}  // namespace lanewise::detail::ir
