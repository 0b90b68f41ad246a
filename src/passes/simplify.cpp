#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "ir/evaluate.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

bool commutes(Op op) {
  return op == Op::add || op == Op::mul || op == Op::bit_and || op == Op::bit_or ||
         op == Op::bit_xor || op == Op::eq || op == Op::ne;
}

class Simplifier : public Rewriter {
 public:
  Simplifier(const Program& source, bool lift_constants)
      : Rewriter(source),
        lift_constants_(lift_constants),
        writes_(source.arrays.size() + 1),
        writes_overlapping_(std::ranges::any_of(source.arrays, [](const ir::Array& array) {
          return array.is_writable() && !array.restricted;
        })) {}

 private:
  using Key = std::vector<Bits>;

  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op == Op::if_) {
      if (const std::optional<Bits> taken = constant_of(arg(instr, 0))) {
        Rewriter::rewrite_block(*taken != 0 ? instr.body : instr.else_body);
        return ir::no_value;
      }
    }
    if (instr.op == Op::check && constant_of(arg(instr, 0)) == Bits{1}) return ir::no_value;
    if (ir::is_pure(instr.op) || instr.op == Op::load || instr.op == Op::read ||
        instr.op == Op::check)
      return make(translated(instr));
    if (ir::is_loop(instr.op))
      in.walk(value, [&](Value, const Instr& inner) { note_writes(inner); });
    note_writes(instr);
    return copy(value, instr);
  }

  void rewrite_block(const Block& block) override {
    const std::size_t mark = scope_.size();
    Rewriter::rewrite_block(block);
    for (; scope_.size() > mark; scope_.pop_back()) known_.erase(scope_.back());
  }

  Bits& writes_to(int array) {
    return in.arrays[array].restricted ? writes_[array] : writes_.back();
  }

  /// Two loads are the same only if they see the same version of their array.
  Bits version_of(int array) {
    const ir::Array& target = in.arrays[array];
    const bool can_change = target.restricted ? target.is_writable() : writes_overlapping_;
    return writes_to(array) + (can_change ? fences_ : 0);
  }

  void note_writes(const Instr& instr) {
    if (ir::is_memory_write(instr.op)) ++writes_to(instr.array);
    if (instr.op == Op::barrier || instr.op == Op::declare) ++fences_;
  }

  const Instr& made(Value value) { return out.program()[value]; }

  std::optional<Bits> constant_of(Value value) {
    return made(value).op == Op::constant ? std::optional(made(value).bits) : std::nullopt;
  }

  Value make(Instr instr) {
    if (ir::is_arithmetic(instr.op)) {
      if (commutes(instr.op) && constant_of(instr.args[0])) std::swap(instr.args[0], instr.args[1]);
      const Value simpler = reduce(instr);
      if (simpler != ir::no_value) return simpler;
    }
    Key key = {
        static_cast<Bits>(instr.op) << 8 | static_cast<Bits>(instr.type), instr.bits,
        static_cast<Bits>(instr.array) << 32 | static_cast<Bits>(instr.field) << 8 | instr.axis};
    key.insert(key.end(), instr.args.begin(), instr.args.end());
    if (ir::is_access(instr.op)) key.push_back(version_of(instr.array));
    const auto [entry, is_new] = known_.try_emplace(std::move(key));
    if (is_new) {
      entry->second = out.emit(std::move(instr));
      scope_.push_back(entry);
    }
    return entry->second;
  }
  Value make(Op op, Value a, Value b) {
    return make({.op = op, .type = made(a).type, .args = {a, b}});
  }
  Value make_constant(DType type, Bits bits) {
    return make({.op = Op::constant, .type = type, .bits = wrap(bits, type)});
  }

  /// A simpler value than `instr`, if there is one.
  Value reduce(const Instr& instr) {
    const Value first = instr.args[0];
    std::array<Bits, 3> constants{};
    std::size_t known = 0;
    for (; known < instr.args.size() && constant_of(instr.args[known]); ++known)
      constants[known] = made(instr.args[known]).bits;
    if (known == instr.args.size()) {
      return make_constant(instr.type, ir::evaluate(instr.op, made(first).type, instr.type,
                                                    constants[0], constants[1], constants[2]));
    }
    if (instr.op == Op::select) {
      if (known > 0) return instr.args[constants[0] != 0 ? 1 : 2];
      return instr.args[1] == instr.args[2] ? instr.args[1] : ir::no_value;
    }
    if (is_float(made(first).type)) return ir::no_value;
    if (instr.op == Op::bit_not && made(first).op == Op::bit_not) return made(first).args[0];
    if (instr.op == Op::cast && made(first).op == Op::cast && is_integer(instr.type)) {
      // Converting there and back loses nothing unless the middle type is narrower.
      const Value source = made(first).args[0];
      if (made(source).type == instr.type && is_integer(made(first).type) &&
          size_of(made(first).type) >= size_of(instr.type))
        return source;
    }
    if (instr.args.size() == 2 && constant_of(instr.args[1])) {
      const Value simpler = apply_identity(instr.op, first, instr.args[1]);
      if (simpler != ir::no_value) return simpler;
    }
    return lift_constants_ && is_integer(instr.type) ? lift_constant(instr) : ir::no_value;
  }

  Value apply_identity(Op op, Value x, Value constant) {
    const Bits bits = made(constant).bits;
    const bool all_ones = bits == wrap(~Bits{0}, made(x).type);
    switch (op) {
      case Op::add:
      case Op::bit_xor:
      case Op::shl:
      case Op::shr: return bits == 0 ? x : ir::no_value;
      case Op::sub: return make(Op::add, x, make_constant(made(x).type, -bits));
      case Op::mul: return bits == 1 ? x : bits == 0 ? constant : ir::no_value;
      case Op::div: return bits == 1 ? x : ir::no_value;
      case Op::bit_and: return all_ones ? x : bits == 0 ? constant : ir::no_value;
      case Op::bit_or: return bits == 0 ? x : all_ones ? constant : ir::no_value;
      default: return ir::no_value;
    }
  }

  /// The two terms of `value`, if it is `x + constant`.
  std::optional<std::pair<Value, Value>> split_sum(Value value) {
    if (made(value).op != Op::add || !constant_of(made(value).args[1])) return std::nullopt;
    return std::pair(made(value).args[0], made(value).args[1]);
  }

  Value lift_constant(const Instr& instr) {
    const auto left = split_sum(instr.args[0]);
    if (instr.op == Op::index_cast && left) {
      // The sum is in range, so taking a small positive term off it cannot wrap.
      const Bits term = made(left->second).bits;
      if (term >= 1U << 20) return ir::no_value;
      const Value base = make({.op = Op::index_cast, .type = instr.type, .args = {left->first}});
      return make(Op::add, base, make_constant(instr.type, term));
    }
    if (instr.op != Op::add && instr.op != Op::sub && instr.op != Op::mul) return ir::no_value;
    const Value other = instr.args[1];
    if (left && constant_of(other)) {
      const Value base = instr.op == Op::mul ? make(Op::mul, left->first, other) : left->first;
      return make(Op::add, base, make(instr.op, left->second, other));
    }
    if (instr.op == Op::mul) return ir::no_value;
    if (left) return make(Op::add, make(instr.op, left->first, other), left->second);
    if (const auto right = split_sum(other))
      return make(instr.op, make(instr.op, instr.args[0], right->first), right->second);
    return ir::no_value;
  }

  bool lift_constants_;
  std::map<Key, Value> known_;
  std::vector<std::map<Key, Value>::iterator> scope_;
  std::vector<Bits> writes_;  // So far. The last serves all arrays that may overlap.
  bool writes_overlapping_;   // Whether one of those is writable.
  Bits fences_ = 0;           // After each, any writable array may have changed.
};

}  // namespace

Program simplify(const Program& program) { return Simplifier(program, false).run(); }
Program simplify_offsets(const Program& program) { return Simplifier(program, true).run(); }

}  // namespace lanewise::detail::passes
