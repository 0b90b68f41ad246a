// The adjoint as one linear stencil, whose coefficients are the slopes of each result by each read.
//
//   u' = u + k * c * (u(-1) + u(+1))      gives      ū = ū' + w(+1) * ū'(+1) + w(-1) * ū'(-1)
//                                                    c̄ += s * ū'
//
// `w = k * c` is the same at every step, and is stored once. `s = k * (u(-1) + u(+1))` is stored
// for each step, and is all the history that there is. Slopes that are the same in every cell are
// not stored. So the adjoint knows nothing of the boundaries' values, and its steps fuse.
#include "grid/dataflow.hpp"
#include "grid/derivative/adjoint.hpp"

namespace lanewise::detail::grid {
namespace {

using ir::Expr;
using Uses = std::set<Use>;

/// Past this, a cell has so many slopes that storing its fields costs less.
constexpr int heaviest_cell = 250;

bool is_light(const Recipe& recipe) {
  int cost = 0;
  const bool is_special = recipe.program.any_of(recipe.program.body, [&](const ir::Instr& instr) {
    cost += cost_of(instr.op);
    return ir::is_loop(instr.op) || instr.op == Op::declare || instr.op == Op::require;
  });
  return !is_special && cost <= heaviest_cell;
}

/// The results and the slopes of one cell.
class Slopes {
 public:
  struct Slope {
    int result, input;
    bool has_gaps;
    Use use = {};
  };

  Slopes(const CellFunction& cell, const Activity& activity) {
    StageWriter writer(cell.recipe, cell.rank);
    const ir::Block inputs = cell.read(writer);
    ir::Block values;
    for (int k = 0; k < cell.result_count(); ++k) {
      if (!activity.results[k]) continue;
      ir::Block seeds(cell.result_count(), ir::no_value);
      seeds[k] = writer.out.constant(cell.recipe.results[k], 1);
      const derive::Derived derived = derive::emit_pullback(writer.out, cell.piece, inputs,
                                                            cell.wanted(activity), seeds, false);
      if (values.empty()) values = derived.outputs;
      for (int input = 0; input < std::ssize(inputs); ++input) {
        if (derived.changes[input] == ir::no_value) continue;
        all.push_back({k, input, derived.has_gaps});
        values.push_back(derived.changes[input]);
      }
    }
    for (const ir::Value value : values) writer.write(0, value, StageWriter::Kind::plain);
    source = writer.finish();
    const Recipe& recipe = source.stencil->recipe.with_marks();
    if (!is_straight(recipe)) return;
    graph = unroll(recipe, {}, {});
    for (std::size_t k = 0; k < all.size(); ++k)
      all[k].use = graph.results[cell.result_count() + k].use;
    for (const Node& node : graph.nodes) {
      varies.push_back(node.op == Op::load ? cell.varies(source.inputs[node.array])
                                           : std::ranges::any_of(node.args, [&](const Use& arg) {
                                               return varies[arg.node];
                                             }));
    }
  }

  const Node& operator[](const Use& use) const { return graph.nodes[use.node]; }
  bool is_uniform(const Use& use) const { return (*this)[use].varies == std::array<bool, 3>{}; }

  /// The values to store at each step: the slopes themselves, or else the cells that they read.
  Uses history() const {
    const Uses slopes = condensed(frontier([&](const Use& use) { return varies[use.node]; },
                                           [&](const Use& use) { return !varies[use.node]; }));
    const Uses cells = frontier([&](const Use& use) { return (*this)[use].op == Op::load; },
                                [&](const Use& use) { return !varies[use.node]; });
    return bytes_of(cells) < bytes_of(slopes) ? cells : slopes;
  }

  /// The values to store once.
  Uses constants(const Uses& stored) const {
    return condensed(
        frontier([&](const Use& use) { return !varies[use.node]; },
                 [&](const Use& use) { return is_uniform(use) || stored.contains(use); }));
  }

  Stage source;
  Dataflow graph;
  std::vector<Slope> all;
  std::vector<bool> varies;  // For each node, whether it changes from step to step.

 private:
  /// The first values that `is_wanted` on each way down from a slope, unless that `ends` before.
  template <class IsWanted, class Ends>
  Uses frontier(const IsWanted& is_wanted, const Ends& ends) const {
    Uses found, seen;
    std::vector<Use> pending;
    pending.reserve(all.size());
    for (const Slope& slope : all) pending.push_back(slope.use);
    while (!pending.empty()) {
      const Use use = pending.back();
      pending.pop_back();
      if (ends(use) || !seen.insert(use).second) continue;
      if (is_wanted(use)) found.insert(use);
      for (int k = 0; k < std::ssize((*this)[use].args) && !is_wanted(use); ++k)
        pending.push_back(graph.operand(use, k));
    }
    return found;
  }

  /// The values from which this one follows cheaply, each from the one before it alone.
  std::vector<Use> lineage(const Use& use) const {
    Uses operands;
    for (int k = 0; k < std::ssize((*this)[use].args); ++k) {
      if (!is_uniform(graph.operand(use, k))) operands.insert(graph.operand(use, k));
    }
    const bool follows = operands.size() == 1 && cost_of((*this)[use].op) <= cost_of(Op::max);
    std::vector<Use> line = follows ? lineage(*operands.begin()) : std::vector<Use>();
    line.push_back(use);
    return line;
  }

  /// Replaces values such as `w` and `2 - 4 * w` by the last one from which they all follow.
  Uses condensed(const Uses& uses) const {
    std::map<Use, std::vector<Use>> families;
    for (const Use& use : uses) {
      const std::vector<Use> line = lineage(use);
      std::vector<Use>& common = families.try_emplace(line[0], line).first->second;
      common.erase(std::ranges::mismatch(common, line).in1, common.end());
    }
    Uses kept;
    for (const auto& [first, common] : families) kept.insert(common.back());
    return kept;
  }

  int bytes_of(const Uses& uses) const {
    int bytes = 0;
    for (const Use& use : uses) bytes += size_of((*this)[use].type);
    return bytes;
  }
};

/// Writes the values of a graph into a stage, as another cell has them.
class Emitter {
 public:
  /// It reads those in `stored` from their slots.
  Emitter(StageWriter& writer, const Slopes& slopes, std::map<Use, int> stored = {},
          const Triple& inset = {})
      : writer_(writer), slopes_(slopes), stored_(std::move(stored)), inset_(inset) {}

  Expr value(const Use& use, const Triple& distance = {}) {
    const auto key = std::pair(use, slopes_.is_uniform(use) ? Triple{} : distance);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    const Expr made = emit(use, distance);
    return known_[key] = made;
  }

 private:
  Expr emit(const Use& use, const Triple& distance) {
    const Node& node = slopes_[use];
    if (const auto found = stored_.find(use); found != stored_.end()) {
      return slopes_.varies[use.node] ? writer_.read_feed(found->second, node.type, distance)
                                      : writer_.read(found->second, node.type, distance);
    }
    const Stage& source = slopes_.source;
    switch (node.op) {
      case Op::load: return writer_.read(source.inputs[node.array], node.type, use.at);
      case Op::index: return writer_.query(node.op, node.axis);
      case Op::lane_count: return writer_.query(node.op, node.axis) - 2 * inset_[node.axis];
      case Op::param:
        return writer_.value(source.inputs[node.array],
                             source.stencil->recipe.program.arrays[node.array].element, node.field);
      default: break;
    }
    ir::Builder& out = writer_.out;
    ir::Instr instr{.op = node.op, .type = node.type, .bits = node.bits};
    for (int k = 0; k < std::ssize(node.args); ++k)
      instr.args.push_back(value(slopes_.graph.operand(use, k), distance));
    if (node.op == Op::mul) return product(out.at(instr.args[0]), out.at(instr.args[1]));
    return out.emit(std::move(instr));
  }

  StageWriter& writer_;
  const Slopes& slopes_;
  std::map<Use, int> stored_;
  Triple inset_;
  std::map<std::pair<Use, Triple>, Expr> known_;
};

/// Stores `uses`, and steps the fields in `state`, and those that either needs.
Stage write_forward(const CellFunction& cell, const Slopes& slopes, const Uses& uses,
                    const std::map<Use, int>& slots, const std::vector<int>& state = {}) {
  StageWriter writer(cell.recipe, cell.rank);
  Emitter emitter(writer, slopes);
  for (int k = 0; k < cell.result_count() && cell.iterates; ++k) {
    const bool is_asked = std::ranges::count(state, cell.destination(k)) != 0;
    writer.write(cell.destination(k), emitter.value(slopes.graph.results[k].use),
                 is_asked ? StageWriter::Kind::state : StageWriter::Kind::state_if_read);
  }
  for (const Use& use : uses)
    writer.write(slots.at(use), emitter.value(use), StageWriter::Kind::plain);
  return writer.finish();
}

Stage write_back(const Adjoint& adjoint, const CellFunction& cell, const Slopes& slopes,
                 const std::map<Use, int>& slots) {
  StageWriter writer(cell.recipe, cell.rank, adjoint.readers.inset);
  Emitter emitter(writer, slopes, slots, adjoint.readers.inset);
  for (const Adjoint::Sum& sum : adjoint.sums) {
    Readers::Sum total = adjoint.start(writer, cell, sum);
    for (const Slopes::Slope& slope : slopes.all) {
      const CellFunction::Input& input = cell.inputs[slope.input];
      if (input.parameter != sum.parameter || input.field != sum.field) continue;
      const int seed = adjoint.seeds[slope.result];
      total = adjoint.readers.add(writer, total, input, [&](const Triple& distance) {
        const DType type = adjoint.type_of(sum.slot);
        const Expr cotangent = writer.read(seed, adjoint.type_of(seed), distance);
        return through_slope(converted(cotangent, type),
                             converted(emitter.value(slope.use, distance), type), slope.has_gaps);
      });
    }
    adjoint.finish(writer, cell, sum, total);
  }
  return writer.finish();
}

}  // namespace

bool write_by_slopes(Adjoint& adjoint, const CellFunction& cell) {
  if (!is_light(cell.recipe)) return false;
  const Slopes slopes(cell, adjoint.activity);
  if (slopes.graph.results.empty()) return false;
  const Uses history = slopes.history();
  const Uses constants = slopes.constants(history);
  std::map<Use, int> slots;
  for (const Uses* uses : {&history, &constants}) {
    for (const Use& use : *uses) slots[use] = adjoint.add_slot(slopes[use].type);
  }
  if (!constants.empty()) adjoint.prepare = write_forward(cell, slopes, constants, slots);
  if (!history.empty()) {
    const Stage& replay = adjoint.replay.emplace(write_forward(cell, slopes, history, slots));
    adjoint.onward = write_forward(cell, slopes, {}, slots, replay.outputs);
  }
  adjoint.back = {write_back(adjoint, cell, slopes, slots)};
  const auto fits = [](const std::optional<Stage>& stage) {
    return !stage || stage->size() <= most_arrays;
  };
  return fits(adjoint.prepare) && fits(adjoint.replay) && fits(adjoint.back[0]);
}

}  // namespace lanewise::detail::grid
