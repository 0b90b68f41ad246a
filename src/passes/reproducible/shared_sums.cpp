// A group does for its shared memory what a launch does for its parameters. A *stretch* is a run of
// statements that the whole group reaches, with sums and no barrier. It becomes:
//
//   rehearse, and raise the tags | add to the words | add the words to the array, and clear them
#include <algorithm>

#include "passes/passes.hpp"
#include "passes/reproducible/sums.hpp"

namespace lanewise::detail::passes {
namespace {

/// For 2^33 terms on one element, which would take a group minutes.
constexpr int dropped_bits = 4;

class SharedSums : public Rewriter {
 public:
  SharedSums(const Program& source, const SettleOptions& options, std::map<int, Accumulators> sums)
      : Rewriter(source), options_(options), sums_(std::move(sums)) {
    for (auto& [array, own] : sums_) {
      ir::Array words = in.arrays[array];
      words.element = own.words_type;
      words.zeroed = true;
      own.words = out.add_array(std::move(words));
    }
  }

 private:
  using Place = Accumulators::Place;
  using Statements = std::span<const Value>;
  enum class Phase : std::uint8_t { between, rehearsing, adding };

  bool is_sum(const Instr& instr) const {
    return is_float_sum(in, instr) && sums_.contains(instr.array);
  }
  bool has_sum(Value statement) const {
    return in.any_of(statement, [&](const Instr& instr) { return is_sum(instr); });
  }
  bool joins_group(Value statement) const {
    return in.any_of(statement, [&](const Instr& instr) { return in.joins_group(instr); });
  }
  /// Whether it can end the block that it is in.
  bool leaves(Value statement) const {
    const Instr& instr = in[statement];
    const auto any_leaves = [&](const Block& block) {
      return std::ranges::any_of(block, [&](Value each) { return leaves(each); });
    };
    return ir::is_jump(instr.op) ||
           (instr.op == Op::if_ && (any_leaves(instr.body) || any_leaves(instr.else_body)));
  }
  bool ends_stretch(Value statement) const {
    return joins_group(statement) || leaves(statement) || in[statement].op == Op::yield;
  }

  /// A write that the rehearsal needs, and that would be seen after it; or `no_value`.
  Value lasting_write(Statements stretch) const {
    const Rehearsal rehearsal(in, stretch, true, options_.restricted);
    for (const Value write : rehearsal.writes()) {
      const auto declares = [&](const Instr& instr) {
        return instr.op == Op::declare && instr.array == in[write].array;
      };
      if (std::ranges::none_of(stretch, [&](Value each) { return in.any_of(each, declares); }))
        return write;
    }
    return ir::no_value;
  }

  /// The longest that starts with the first of these, and that can be rehearsed.
  Statements stretch_from(Statements rest) const {
    const auto up_to = [&](std::size_t last) {
      while (last + 1 < rest.size() && in[rest[last + 1]].op == Op::result) ++last;
      return rest.first(last + 1);
    };
    std::vector<std::size_t> ends;
    for (std::size_t k = 0; k < rest.size() && !ends_stretch(rest[k]); ++k) {
      if (has_sum(rest[k])) ends.push_back(k);
    }
    const auto too_long = std::ranges::partition_point(
        ends, [&](std::size_t last) { return lasting_write(up_to(last)) == ir::no_value; });
    if (too_long != ends.begin()) return up_to(*(too_long - 1));
    if (ends.empty()) {
      refuse_irreproducible(in, in[rest[0]].site,
                            "a branch both adds floats to a Shared array and leaves a loop",
                            "give each a branch of its own");
    }
    refuse_irreproducible(
        in, in[lasting_write(up_to(0))].site,
        "floats are added to a Shared array that depend on what is written here, in the "
        "same loop or branch",
        "compute them first, and add them in a loop of their own");
  }

  void rewrite_block(const Block& block) override {
    if (phase_ != Phase::between) return Rewriter::rewrite_block(block);
    for (Statements rest = block; !rest.empty() && !out.has_jumped();) {
      const bool starts = has_sum(rest[0]) && !joins_group(rest[0]);
      const Statements next = starts ? stretch_from(rest) : rest.first(1);
      starts ? rewrite_stretch(next) : visit(next[0]);
      rest = rest.subspan(next.size());
    }
  }

  void rewrite_stretch(Statements stretch) {
    const Rehearsal rehearsal(in, stretch, true, options_.restricted);
    rehearsal_ = &rehearsal;
    for (const Phase phase : {Phase::rehearsing, Phase::adding}) {
      phase_ = phase;
      for (const Value statement : stretch) visit(statement);
      out.apply(Op::barrier, {});
    }
    phase_ = Phase::between;
    for (const auto& [array, own] : sums_) {
      if (std::ranges::count(rehearsal.sums(), array, [&](Value sum) { return in[sum].array; }) !=
          0)
        finish(array, own);
    }
    out.apply(Op::barrier, {});
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op == Op::declare && sums_.contains(instr.array))
      out.emit({.op = Op::declare, .array = sums_.at(instr.array).words});
    const bool rehearses = phase_ == Phase::rehearsing;
    if (is_sum(instr) || (rehearses && rehearsal_->is_private(value))) {
      const Accumulators& own = sums_.at(instr.array);
      const Instr access = translated(instr);
      const Expr seen = own.read_tag(out, access);
      rehearses ? own.raise_tag(out, access, seen, is_sum(instr))
                : own.add(out, access, seen, out.constant(uint32, dropped_bits));
    }
    const bool stays = rehearses ? rehearsal_->keeps(value) : !is_sum(instr);
    return stays ? copy(value, instr) : out.constant(instr.type, 0).value;
  }

  void finish(int array, const Accumulators& own) {
    const Expr lane = out.flat_local_index();
    const std::int64_t size = in.arrays[array].shape.size(), lanes = in.group.size();
    out.for_(lane.like(0), lane.like((size - 1) / lanes + 1), [&](Expr round) {
      const Expr offset = round * lanes + lane;
      out.if_(offset < size, [&] {
        own.finish(
            out, array, out.constant(uint32, dropped_bits),
            [&](Place place) { return out.read(place.array, offset, place.field); },
            [&](Place place, Expr total) { out.write(place.array, offset, total, place.field); });
        for (int field = 0; const Field& each : own.words_type.fields)
          out.write(own.words, offset, out.constant(each.type, 0), field++);
      });
    });
  }

  const SettleOptions& options_;
  std::map<int, Accumulators> sums_;
  Phase phase_ = Phase::between;
  const Rehearsal* rehearsal_ = nullptr;
};

}  // namespace

Program settle_shared_sums(const Program& program, const SettleOptions& options) {
  std::map<int, Accumulators> sums = accumulators_for(program, true, options);
  if (sums.empty()) return program;
  return remove_dead_code_and_loads(SharedSums(program, options, std::move(sums)).run());
}

}  // namespace lanewise::detail::passes
