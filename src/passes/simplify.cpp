// Gives equal values one name, and decides what their operands or their ranges decide.
#include <algorithm>
#include <optional>

#include "ir/joins.hpp"
#include "passes/algebra.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class Simplifier : public Rewriter {
 public:
  /// `facts` are there once accesses have been lowered.
  Simplifier(const Program& source, const Facts* facts)
      : Rewriter(source),
        is_lowered_(facts != nullptr),
        joins_(source),
        algebra_(out, facts),
        writers_(
            source.functions_with([](const Instr& each) { return ir::is_memory_write(each.op); })),
        writes_(source.arrays.size() + 1),
        writes_overlapping_(std::ranges::any_of(source.arrays, [](const ir::Array& array) {
          return array.is_writable() && !array.restricted;
        })) {}

 private:
  /// Functions come first, so that they share no values with their callers.
  void rewrite_body() override {
    for (const Value function : in.functions()) function_for(function);
    rewrite_block(in.body);
  }

  void rewrite_block(const Block& block) override {
    const std::size_t mark = algebra_.mark();
    Rewriter::rewrite_block(block);
    algebra_.forget_since(mark);
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (ir::is_pure(instr.op)) return algebra_.make(translated(instr));
    switch (instr.op) {
      case Op::if_: return rewrite_branch(value, instr);
      case Op::argument:
      case Op::result: return rewrite_reader(value, instr);
      case Op::check:
        return algebra_.is(arg(instr, 0), 1) ? ir::no_value : algebra_.make(translated(instr));
      case Op::fault: return rewrite_fault(instr);
      case Op::read:
        if (algebra_.is(arg(instr, 1), 0)) return algebra_.constant(instr.type, 0);
        [[fallthrough]];
      case Op::load: return algebra_.make(translated(instr), version_of(instr.array));
      case Op::for_:
        if (is_empty(instr)) return replace_results(value, passed_by(instr));
        break;
      default: break;
    }
    if (ir::has(instr.op, ir::trait::switched) && algebra_.is(arg(instr, 1), 0))
      return algebra_.constant(instr.type, 0);
    if (ir::is_loop(instr.op))
      in.walk(value, [&](Value, const Instr& inner) { note_writes(inner); });
    note_writes(instr);
    if (instr.op == Op::write && !in.is_tuned && algebra_.is(arg(instr, 1), 1)) {
      algebra_.equate({Op::read,
                       arg(instr, 2).type(),
                       {arg(instr, 0), arg(instr, 1)},
                       instr.array,
                       instr.field},
                      version_of(instr.array), arg(instr, 2));
    }
    return copy(value, instr);
  }

  bool is_empty(const Instr& loop) {
    return algebra_.is(arg(loop, 2), 1) &&
           (arg(loop, 0).value == arg(loop, 1).value ||
            algebra_.range(arg(loop, 0)).low >= algebra_.range(arg(loop, 1)).high);
  }

  /// Only a lane's first fault is reported, so a later one on the same condition adds nothing.
  Value rewrite_fault(const Instr& instr) {
    const Instr key{.op = Op::fault, .args = {arg(instr, 0)}};
    if (algebra_.is(arg(instr, 0), 0) || algebra_.find(key, 0)) return ir::no_value;
    const Value made = out.emit(translated(instr));
    algebra_.equate(key, 0, made);
    return made;
  }

  Value rewrite_branch(Value value, const Instr& instr) {
    const Expr condition = arg(instr, 0);
    if (algebra_.is(condition, 0)) return replace_results(value, splice(instr.else_body));
    if (algebra_.is(condition, 1)) return replace_results(value, splice(instr.body));
    if (instr.is_rare() && instr.field != 0 && only_computes(instr.body) &&
        only_computes(instr.else_body))
      return share_branch(value, instr);
    if (!is_lowered_ || in.is_tuned || instr.bits != 0 || instr.field > 4 ||
        !is_trifling(instr.body) || !is_trifling(instr.else_body))
      return copy(value, instr);
    Block results = splice(instr.body);
    const Block otherwise = splice(instr.else_body);
    for (std::size_t k = 0; k < results.size(); ++k) {
      results[k] = algebra_.make({.op = Op::select,
                                  .type = out.at(results[k]).type(),
                                  .args = {condition, results[k], otherwise[k]}});
    }
    return replace_results(value, std::move(results));
  }

  bool only_computes(const Block& arm) const {
    return std::ranges::all_of(
        arm, [&](Value value) { return in[value].op == Op::yield || ir::is_pure(in[value].op); });
  }

  /// Equal branches have equal results, as those of a sine and a cosine of one angle do.
  Value share_branch(Value value, const Instr& instr) {
    Instr key{.op = Op::if_};
    in.walk(value, [&](Value, const Instr& inner) {
      key.args.insert(
          key.args.end(),
          {static_cast<Value>(inner.op) << 8 | static_cast<Value>(inner.type),
           static_cast<Value>(inner.bits), static_cast<Value>(inner.bits >> 32),
           static_cast<Value>(inner.array), static_cast<Value>(inner.field << 4 | inner.axis)});
      for (const Value operand : inner.args)
        key.args.push_back(operand < value ? new_value[operand] : ~(operand - value));
    });
    if (const std::optional<Value> earlier = algebra_.find(key, 0))
      return replace_results(value, shared_results_[*earlier]);
    const Value made = copy(value, instr);
    algebra_.equate(key, 0, made);
    return replace_results(value, shared_results_[made] = out.results(made));
  }

  /// Whether computing it in every lane costs less than a branch.
  bool is_trifling(const Block& arm) const {
    constexpr int longest = 3;
    return std::ranges::all_of(arm,
                               [&](Value value) {
                                 const Op op = in[value].op;
                                 return op == Op::yield ||
                                        (ir::is_pure(op) && !ir::is_math(op) && op != Op::sqrt &&
                                         !ir::has(op, ir::trait::divides));
                               }) &&
           in.count_operations(arm) <= longest;
  }

  /// A join that is only ever given one value, or itself, is that value.
  Value rewrite_reader(Value value, const Instr& instr) {
    const ir::Join& join = joins_[joins_.read_by(value)];
    const Op owner = in[join.owner].op;
    if (owner == Op::function || join.sources.empty()) return copy(value, instr);
    const Value first = join.sources.front();
    const bool is_constant = in[first].op == Op::constant;
    const bool is_single = std::ranges::all_of(join.sources, [&](Value source) {
      return source == first || source == join.argument ||
             (is_constant && in.is_constant(source, in[first].bits));
    });
    if (is_single && is_constant) return algebra_.constant(instr.type, in[first].bits);
    // A program that a pass has made is numbered in the order of its text.
    return is_single && first < join.owner ? new_value[first] : copy(value, instr);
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
    if (instr.op == Op::barrier || instr.op == Op::declare ||
        (instr.op == Op::call && writers_[instr.args[0]]))
      ++fences_;
  }

  bool is_lowered_;
  ir::Joins joins_;
  Algebra algebra_;
  std::unordered_map<Value, Block> shared_results_;
  std::vector<bool> writers_;  // The functions that write to memory.
  std::vector<Bits> writes_;   // So far. The last serves all arrays that may overlap.
  bool writes_overlapping_;    // Whether one of those is writable.
  Bits fences_ = 0;            // After each, any writable array may have changed.
};

}  // namespace

Program simplify(const Program& program) { return Simplifier(program, nullptr).run(); }
Program simplify_offsets(const Program& program, const Context& context) {
  return Simplifier(program, &context.facts).run();
}

}  // namespace lanewise::detail::passes
