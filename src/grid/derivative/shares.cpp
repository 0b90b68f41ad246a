// The adjoint of any stencil, in two kinds of stage. In the first, each cell runs its code
// backwards once, and stores the share of each of its reads. In the second, each gathers its
// readers' shares.
#include "grid/derivative/adjoint.hpp"

namespace lanewise::detail::grid {
namespace {

ir::Expr seed_of(StageWriter& writer, const Adjoint& adjoint, int result, DType type) {
  const int slot = adjoint.seeds[result];
  return converted(writer.read(slot, adjoint.type_of(slot)), type);
}

/// Each of these gives the shares of the inputs that are `wanted`, or `ir::no_value`.
ir::Block by_pullback(StageWriter& writer, const Adjoint& adjoint, const CellFunction& cell,
                      const std::vector<bool>& wanted) {
  ir::Block cotangents(cell.result_count(), ir::no_value);
  for (int k = 0; k < cell.result_count(); ++k) {
    if (adjoint.seeds[k] >= 0) cotangents[k] = seed_of(writer, adjoint, k, cell.recipe.results[k]);
  }
  derive::Piece piece = cell.piece;
  piece.wants_outputs = false;
  return derive::emit_pullback(writer.out, piece, cell.read(writer), wanted, cotangents, true)
      .changes;
}

/// It runs the code once for each input, but needs no history of its loops.
ir::Block by_tangents(StageWriter& writer, const Adjoint& adjoint, const CellFunction& cell,
                      const std::vector<bool>& wanted) {
  ir::Block shares(wanted.size(), ir::no_value);
  for (std::size_t input = 0; input < wanted.size(); ++input) {
    if (!wanted[input]) continue;
    const DType type = cell.inputs[input].type;
    ir::Block tangents(wanted.size(), ir::no_value);
    tangents[input] = writer.out.constant(type, 1);
    const ir::Block slopes =
        derive::emit_tangents(writer.out, cell.piece, cell.read(writer), tangents, true).changes;
    for (int k = 0; k < cell.result_count(); ++k) {
      if (slopes[k] == ir::no_value || adjoint.seeds[k] < 0) continue;
      const ir::Expr slope = converted(writer.out.at(slopes[k]), type);
      const ir::Expr term = through_slope(seed_of(writer, adjoint, k, type), slope, true);
      shares[input] = shares[input] == ir::no_value ? term : writer.out.at(shares[input]) + term;
    }
  }
  return shares;
}

/// Calls `visit` with the items in turn, as many at once as leave `others` arrays to a kernel.
template <class Visit>
void in_batches(std::span<const int> items, int others, const Visit& visit) {
  const std::size_t most = std::max(most_arrays - others, 4);
  do {
    const std::span<const int> batch = items.first(std::min(most, items.size()));
    items = items.subspan(batch.size());
    visit(batch);
  } while (!items.empty());
}

/// Gives the slot of each input's share, or -1.
std::vector<int> write_shares(Adjoint& adjoint, const CellFunction& cell) {
  auto* pull_back = by_pullback;
  const auto all_shares = [&] {
    StageWriter scratch(cell.recipe, cell.rank);
    return pull_back(scratch, adjoint, cell, cell.wanted(adjoint.activity));
  };
  ir::Block all;
  try {
    all = all_shares();
  } catch (const NotDifferentiable&) {
    pull_back = by_tangents;
    all = all_shares();
  }
  std::vector<int> inputs, slots(all.size(), -1);
  for (int k = 0; k < std::ssize(all); ++k) {
    if (all[k] != ir::no_value) inputs.push_back(k);
  }
  if (inputs.empty()) return slots;
  in_batches(inputs, cell.slot_count(), [&](std::span<const int> batch) {
    StageWriter writer(cell.recipe, cell.rank);
    std::vector<bool> wanted(all.size());
    for (const int k : batch) wanted[k] = true;
    const ir::Block shares = pull_back(writer, adjoint, cell, wanted);
    for (const int k : batch)
      writer.write(slots[k] = adjoint.add_slot(cell.inputs[k].type), shares[k],
                   StageWriter::Kind::plain);
    adjoint.back.push_back(writer.finish());
  });
  return slots;
}

void write_gathers(Adjoint& adjoint, const CellFunction& cell, const Adjoint::Sum& sum,
                   const std::vector<int>& slots) {
  std::vector<int> inputs;
  for (int k = 0; k < std::ssize(slots); ++k) {
    const CellFunction::Input& input = cell.inputs[k];
    if (slots[k] >= 0 && input.parameter == sum.parameter && input.field == sum.field)
      inputs.push_back(k);
  }
  const DType type = adjoint.type_of(sum.slot);
  bool is_first = true;
  in_batches(inputs, 2, [&](std::span<const int> batch) {
    StageWriter writer(cell.recipe, cell.rank, adjoint.readers.inset);
    Readers::Sum total = is_first ? adjoint.start(writer, cell, sum) : writer.read(sum.slot, type);
    for (const int k : batch) {
      total = adjoint.readers.add(writer, total, cell.inputs[k], [&](const Triple& distance) {
        return converted(writer.read(slots[k], cell.inputs[k].type, distance), type);
      });
    }
    is_first ? adjoint.finish(writer, cell, sum, total)
             : writer.write(sum.slot, *total, StageWriter::Kind::sum);
    adjoint.back.push_back(writer.finish());
    is_first = false;
  });
}

void write_onward(Adjoint& adjoint, const CellFunction& cell) {
  const auto is_read = [&](int field) { return cell.varies(field) && adjoint.reads(field); };
  if (std::ranges::none_of(cell.recipe.fields, is_read)) return;
  StageWriter writer(cell.recipe, cell.rank);
  const ir::Block none(cell.inputs.size(), ir::no_value);
  const ir::Block results =
      derive::emit_tangents(writer.out, cell.piece, cell.read(writer), none, false).outputs;
  for (int k = 0; k < cell.result_count(); ++k) {
    const int field = cell.destination(k);
    writer.write(field, results[k],
                 is_read(field) ? StageWriter::Kind::state : StageWriter::Kind::state_if_read);
  }
  adjoint.onward = writer.finish();
}

}  // namespace

void write_by_shares(Adjoint& adjoint, const CellFunction& cell) {
  const std::vector<int> slots = write_shares(adjoint, cell);
  for (const Adjoint::Sum& sum : adjoint.sums) write_gathers(adjoint, cell, sum, slots);
  write_onward(adjoint, cell);
}

}  // namespace lanewise::detail::grid
