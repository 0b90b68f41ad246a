#include "derive/excerpt.hpp"

#include <algorithm>

namespace lanewise::detail::derive {

ExcerptFinder::ExcerptFinder(const Program& its_program, const std::set<int>& own)
    : program(its_program), joins(program), parents_(program.instrs.size(), no_value) {
  std::set<int> unwritten = program.contains(Op::barrier) ? std::set<int>() : own;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    for (const Value child : instr.body) parents_[child] = value;
    for (const Value child : instr.else_body) parents_[child] = value;
    if (instr.op == Op::load &&
        (program.arrays[instr.array].role == Role::in || unwritten.contains(instr.array)))
      early_loads_.insert(value);
    if (!ir::is_loop(instr.op) && !ir::is_memory_write(instr.op)) return;
    program.walk(value, [&](Value, const Instr& inner) {
      if (ir::is_memory_write(inner.op)) unwritten.erase(inner.array);
    });
  });
}

Block ExcerptFinder::loops_around(Value value) const {
  Block loops;
  for (Value outer = parents_[value]; outer != no_value; outer = parents_[outer]) {
    if (ir::is_loop(program[outer].op)) loops.insert(loops.begin(), outer);
  }
  return loops;
}

std::optional<Excerpt> ExcerptFinder::find(Value atomic) const {
  const auto jumps = [](const Instr& instr) { return ir::is_jump(instr.op); };
  const Block loops = loops_around(atomic);
  if (!loops.empty() && program.any_of(loops[0], jumps)) return std::nullopt;
  Excerpt excerpt;
  for (Block pending{atomic}; !pending.empty();) {
    const Value node = pending.back();
    pending.pop_back();
    if (node == no_value || !excerpt.insert(node).second) continue;
    for (const Value input : joins.inputs(node)) pending.push_back(input);
    pending.push_back(joins.is_join(node) ? joins[node].owner : parents_[node]);
    if (joins.is_join(node) || node == atomic) continue;
    const Op op = program[node].op;
    const bool is_free = op == Op::load   ? early_loads_.contains(node)
                         : op == Op::for_ ? std::ranges::count(loops, node) != 0
                                          : ir::is_pure(op) && !ir::sees_grouping(op);
    if (!is_free && op != Op::if_ && op != Op::result) return std::nullopt;
  }
  return excerpt;
}

ExcerptWriter::ExcerptWriter(const ExcerptFinder& finder, const std::map<int, Slot>& slots)
    : Rewriter(finder.program), joins_(finder.joins) {
  draft.slots = slots;
  ir::Program& kernel = out.program();
  kernel.group = {};
  kernel.cooperative = false;
  // It may compute lanes that the adjoint lacks, and leave them out.
  kernel.bounds = Bounds::quiet;
  for (ir::Array& array : kernel.arrays) {
    if (array.role == Role::out || array.role == Role::inout) array.role = Role::in;
  }
}

Value ExcerptWriter::emit_member(const Instr& instr, const std::vector<Expr>& lane) {
  if (instr.op == Op::index) return lane[instr.axis].cast(instr.type);
  if (instr.op == Op::lane_count) return lanes_on(instr.axis, instr.type);
  Instr member = translated(instr);
  if (instr.op == Op::load) member.site = out.add_site(in.sites[instr.site]);
  return out.emit(std::move(member));
}

void ExcerptWriter::emit_excerpt(const Excerpt& excerpt, const std::vector<Expr>& lane,
                                 const std::function<void(Value)>& act) {
  std::map<Value, Value> variables;
  const std::function<void(const Block&)> emit = [&](const Block& block) {
    for (const Value value : block) {
      const Instr& instr = in[value];
      for (int k = 0; instr.op == Op::yield && k < instr.passed_count(); ++k) {
        const Value join = joins_.fed_by(value) + k;
        if (excerpt.contains(join)) out.set(variables.at(join), arg(instr, k));
      }
      if (!excerpt.contains(value)) continue;
      if (instr.op == Op::for_) {
        emit(instr.body);
      } else if (instr.op == Op::atomic) {
        act(value);
      } else if (instr.op == Op::result) {
        new_value[value] = out.get(variables.at(joins_.read_by(value)));
      } else if (instr.op != Op::if_) {
        new_value[value] = emit_member(instr, lane);
      } else {
        for (int k = 0; k < instr.result_count(); ++k) {
          const Value join = joins_.first_of(value) + k;
          variables[join] = out.variable(out.constant(joins_[join].type, 0));
        }
        out.if_(arg(instr, 0), [&] { emit(instr.body); }, [&] { emit(instr.else_body); });
      }
    }
  };
  emit(in.body);
}

Program without(const Program& program, const std::set<Value>& atomics) {
  struct Remover : passes::Rewriter {
    Remover(const Program& source, const std::set<Value>& gone) : Rewriter(source), gone(gone) {}
    Value rewrite(Value value, const Instr& instr) override {
      return gone.contains(value) ? no_value : copy(value, instr);
    }
    const std::set<Value>& gone;
  };
  return tidy(Remover(program, atomics).run());
}

}  // namespace lanewise::detail::derive
