#include "ir/verify.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "ir/text.hpp"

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

struct Flaw {
  Value value;
  const char* problem;
};

class Verifier {
 public:
  explicit Verifier(const Program& program)
      : program_(program), homes_(program.instrs.size(), hidden), passed_(program.instrs.size()) {}

  void check_block(const Block& block, Value parent, Value loop) {
    Value owner = no_value;  // The last statement that a `result` may follow.
    for (const Value value : block) {
      const Instr& instr = program_[value];
      current_ = value;
      check_operands(instr);
      if (has(instr.op, trait::named))
        require(instr.array < std::ssize(program_.arrays), "names no array");
      if (is_access(instr.op)) check_access(instr);
      if (instr.op == Op::result) check_reader(instr, owner);
      if (instr.op == Op::argument) check_reader(instr, parent);
      if (instr.op == Op::call) check_call(instr);
      if (has(instr.op, trait::passes)) {
        require(instr.op != Op::yield || value == block.back(), "does not end its block");
        check_passed(instr, instr.op == Op::yield ? parent : loop);
      }
      if (instr.op == Op::call || instr.op == Op::barrier) owner = value;
      if (info(instr.op).result != Result::nothing) homes_[value] = function_;
      if (!has(instr.op, trait::nests)) continue;
      check_nested(value, instr, parent, loop);
      owner = value;
    }
    for (const Value value : block) homes_[value] = hidden;
  }

 private:
  static constexpr Value hidden = no_value - 1;

  void require(bool condition, const char* problem) const {
    if (!condition) throw Flaw{current_, problem};
  }

  void check_nested(Value value, const Instr& instr, Value parent, Value loop) {
    if (is_loop(instr.op)) {
      check_passed(instr, loop = value);
    } else if (instr.op == Op::function) {
      require(parent == no_value, "is not at the top of the kernel");
      function_ = value;
    }
    for (const Block* block : {&instr.body, &instr.else_body}) {
      if (block == &instr.else_body && instr.op != Op::if_) break;
      check_block(*block, value, loop);
      current_ = value;
      require(instr.result_count() == 0 || program_.ends_in_jump(*block) ||
                  !program_.yielded(*block).empty(),
              "has a block that yields nothing");
    }
    homes_[value] = hidden;
    if (instr.op == Op::function) function_ = no_value;
  }

  /// All that pass values to one statement must agree with the first.
  void check_passed(const Instr& instr, Value target) {
    require(target != no_value, "has no statement to leave");
    require(instr.passed_count() == program_[target].result_count(), "passes the wrong count");
    std::vector<DType> types;
    for (int k = instr.first_passed(); k < std::ssize(instr.args); ++k)
      types.push_back(type_of(instr, k));
    if (passed_[target].empty()) passed_[target] = types;
    require(passed_[target] == types, "passes a value of the wrong type");
  }

  void check_reader(const Instr& instr, Value owner) const {
    require(instr.args[0] == owner && program_[owner].op != Op::barrier,
            "is away from its statement");
    if (program_[owner].op == Op::call) owner = program_[owner].args[0];
    const Instr& statement = program_[owner];
    if (instr.op == Op::argument && !is_loop(statement.op)) {
      return require(statement.op == Op::function && instr.bits < static_cast<Bits>(statement.axis),
                     "reads no argument");
    }
    require(instr.bits < static_cast<Bits>(statement.result_count()), "reads no result");
    require(passed_[owner].empty() || passed_[owner][instr.bits] == instr.type,
            "has the wrong type");
  }

  void check_call(const Instr& instr) const {
    const Instr& function = program_[instr.args[0]];
    const std::span<const Value> all = program_.functions();
    require(std::ranges::find(all, instr.args[0]) < std::ranges::find(all, function_),
            "calls no earlier function");
    require(instr.passed_count() == function.axis, "passes the wrong count");
    for (const Value value : function.body) {
      const Instr& inner = program_[value];
      if (inner.op != Op::argument) continue;
      require(type_of(instr, 1 + static_cast<int>(inner.bits)) == inner.type,
              "passes a value of the wrong type");
    }
  }

  DType type_of(const Instr& instr, int position) const {
    return program_[instr.args[position]].type;
  }

  void check_operands(const Instr& instr) const {
    const OpInfo& op = info(instr.op);
    require(op.operands < 0 || op.operands == std::ssize(instr.args),
            "has the wrong operand count");
    require(instr.passed_count() >= 0, "has the wrong operand count");
    const bool names_statement =
        instr.op == Op::argument || instr.op == Op::result || instr.op == Op::call;
    for (int k = names_statement ? 1 : 0; k < std::ssize(instr.args); ++k) {
      require(instr.args[k] < homes_.size() && homes_[instr.args[k]] == function_,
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
    for (int k = 0; instr.op == Op::for_ && k < 3; ++k)
      require(is_integer(instr.type) && type_of(instr, k) == instr.type, "has the wrong type");
    if (instr.op == Op::require) {
      require(type_of(instr, 0) == instr.type && type_of(instr, 1) == bool_, "has the wrong type");
    }
    if (instr.op == Op::bit_cast) {
      require(size_of(instr.type) == size_of(type_of(instr, 0)), "changes the size");
    }
  }

  void check_access(const Instr& instr) const {
    const Array& array = program_.arrays[instr.array];
    require(instr.field < std::ssize(array.element.fields), "names no field");
    require(array.is_writable() || !is_memory_write(instr.op), "writes a read-only array");
    const DType type = array.element.fields[instr.field].type;
    require(info(instr.op).result == Result::nothing || instr.type == type, "has the wrong type");
    const int indices = is_checked_access(instr.op) ? array.rank : 1;
    const bool has_switch = has(instr.op, trait::switched);
    require(indices <= std::ssize(instr.args), "has too few indices");
    for (int k = 0; k < std::ssize(instr.args); ++k) {
      const DType expected = (has_switch || instr.op == Op::read_vector) && k == 1 ? bool_ : type;
      require(k < indices ? is_integer(type_of(instr, k)) : type_of(instr, k) == expected,
              "has an operand of the wrong type");
    }
  }

  const Program& program_;
  std::vector<Value> homes_;  // Of each value that is in scope: its function, or `no_value`.
  std::vector<std::vector<DType>> passed_;
  Value function_ = no_value;
  Value current_ = 0;
};

}  // namespace

std::string find_flaw(const Program& program) {
  try {
    Verifier(program).check_block(program.body, no_value, no_value);
  } catch (const Flaw& flaw) {
    return fmt::format("an instruction {} in\n{}", flaw.problem, print(program, flaw.value));
  }
  return {};
}

void verify(const Program& program) {
  if (const std::string flaw = find_flaw(program); !flaw.empty()) internal_error(flaw);
}

}  // namespace lanewise::detail::ir
