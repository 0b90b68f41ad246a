// Within a block, a thread's atomics on one element become one, and sums into neighbouring floats
// become one vector atomic:
//
//   atomic_add(cell.x, a); atomic_add(cell.y, b)    becomes    update_vector(cell, a, b)
//
// Each happens where the last of its members was, which `find_accumulated` allows.
#include <algorithm>
#include <map>

#include "ir/evaluate.hpp"
#include "passes/alignment.hpp"
#include "passes/atomics.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class AtomicMerger : public Rewriter {
 public:
  AtomicMerger(const Program& source, const Context& context)
      : Rewriter(source), context_(context), accumulated_(find_accumulated(source)) {}

 private:
  /// The atomics on each element, by its distance in bytes from a common base.
  using Family = std::map<std::int64_t, Block>;
  /// The elements of one merged atomic, each with its members.
  using Bundle = std::vector<Block>;

  void rewrite_block(const Block& block) override {
    std::map<std::tuple<int, Value, Bits>, Family> families;
    const auto close = [&] {
      for (const auto& [key, family] : families) find_bundles(std::get<1>(key), family);
      families.clear();
    };
    for (const Value value : block) {
      const Instr& instr = in[value];
      if (in.any_of(value, [](const Instr& inner) { return ir::is_jump(inner.op); })) close();
      if (instr.op != Op::update || !accumulated_[instr.array]) continue;
      const SplitOffset offset = split_offset(in, instr.args[0]);
      const ElementType& element = in.arrays[instr.array].element;
      if (std::abs(offset.constant) > narrow_index_limit) continue;
      Block& members =
          families[{instr.array, offset.base, instr.bits}]
                  [offset.constant * element.size + element.fields[instr.field].offset];
      if (members.empty() || in[members[0]].args[1] == instr.args[1]) members.push_back(value);
    }
    close();
    Rewriter::rewrite_block(block);
  }

  /// In bytes, for an offset of `base` plus a constant that adds none.
  int widest_for(const Instr& update, Value base) const {
    if (!can_add_as_vector(in, context_, update)) return 0;
    return std::min(16, known_alignment(in, base) * in.arrays[update.array].element.alignment());
  }

  void find_bundles(Value base, const Family& family) {
    for (auto next = family.begin(); next != family.end();) {
      Bundle bundle{next->second};
      for (int bytes = widest_for(in[next->second[0]], base); bytes >= 8 && bundle.size() == 1;
           bytes /= 2) {
        Bundle run;
        for (int at = 0; at < bytes && next->first % bytes == 0; at += 4) {
          const auto found = family.find(next->first + at);
          if (found != family.end() && in[found->second[0]].type == float32)
            run.push_back(found->second);
        }
        if (std::ssize(run) * 4 == bytes) bundle = std::move(run);
      }
      std::advance(next, bundle.size());
      Value last = 0;
      for (const Block& members : bundle) {
        last = std::max(last, members.back());
        for (const Value member : members) bundles_[member].clear();
      }
      bundles_[last] = std::move(bundle);
    }
  }

  Value rewrite(Value value, const Instr& instr) override {
    const auto found = bundles_.find(value);
    if (found == bundles_.end()) return copy(value, instr);
    std::vector<Instr> singles;
    for (const Block& members : found->second) {
      Instr& single = singles.emplace_back(translated(in[members[0]]));
      for (const Value member : std::span(members).subspan(1)) {
        single.args[2] = single.args[3] =
            out.apply(ir::combining_op(static_cast<Atomic>(instr.bits)),
                      {single.args[2], arg(in[member], 2)});
      }
    }
    if (singles.size() == 1) out.emit(singles[0]);
    if (singles.size() > 1) emit_vector(singles);
    return ir::no_value;
  }

  void emit_vector(std::vector<Instr>& singles) {
    Instr vector = singles[0];
    vector.op = Op::update_vector;
    vector.args.resize(2);
    for (const Instr& single : singles) {
      if (single.args[1] != singles[0].args[1])
        vector.args[1] = out.at(vector.args[1]) & out.at(single.args[1]);
      vector.args.push_back(single.args[2]);
    }
    const Expr together = out.at(vector.args[1]);
    out.emit(std::move(vector));
    if (together.value == singles[0].args[1]) return;
    out.if_rarely(~together, [&] {
      for (const Instr& single : singles) out.emit(single);
    });
  }

  const Context& context_;
  std::vector<bool> accumulated_;
  std::map<Value, Bundle> bundles_;  // At the last member of each. The others have an empty one.
};

}  // namespace

bool can_add_as_vector(const Program& program, const Context& context, const Instr& update) {
  // Those that are put off, or go to a private copy, are cheap already.
  return meeting_of(update) == Meeting::never &&
         program.arrays[update.array].private_elements == 0 &&
         context.target.float_atomics == FloatAtomics::vectors && update.type == float32 &&
         static_cast<Atomic>(update.bits) == Atomic::add &&
         context.facts.parameters[update.array].aligned;
}

Program merge_atomics(const Program& program, const Context& context) {
  if (program.is_tuned || !program.contains(Op::update)) return program;
  return AtomicMerger(program, context).run();
}

}  // namespace lanewise::detail::passes
