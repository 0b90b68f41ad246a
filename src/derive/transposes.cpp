#include "derive/transposes.hpp"

#include <functional>

namespace lanewise::detail::derive {

MemoryTransposer::MemoryTransposer(const Slices& slices, Draft& draft, bool has_gaps)
    : slices_(slices),
      in_(slices.activity.program),
      draft_(draft),
      is_given_gaps_(has_gaps || slices.activity.pads()) {
  for (int k = 0; k < in_.parameter_count; ++k) {
    const Passage passage = slices.passages[k];
    if (passage == Passage::none) continue;
    const DType type = *float_type_of(in_.arrays[k].element);
    const Role role = passage == Passage::given    ? Role::in
                      : passage == Passage::stored ? Role::out
                                                   : Role::inout;
    const int array = draft.add_change(k, role, role == Role::inout ? change_type(type) : type);
    if (slices.usages[k].private_shape.empty()) continue;
    ir::Array sums = draft.out.program().arrays[array];
    sums.role = Role::local;
    sums.zeroed = sums.restricted = true;
    for (const std::int64_t size : slices.usages[k].private_shape) sums.shape.push_back(size);
    if (sums.shape.rank() < sums.rank)
      sums.shape.push_back(in_.arrays[k].element.size / size_of(type));
    draft.out.emit({.op = Op::declare, .array = private_sums_[array] = draft.out.add_array(sums)});
  }
}

void MemoryTransposer::add_private_sums() {
  ir::Builder& out = draft_.out;
  for (const auto& [array, sums] : private_sums_) {
    const Shape shape = out.program().arrays[sums].shape;
    Block indices;
    const std::function<void()> nest = [&] {
      if (std::ssize(indices) == shape.rank())
        return void(draft_.atomic(Atomic::add, array, indices, draft_.load(sums, indices, 0), 0));
      const Expr size = out.constant(int32, shape[static_cast<int>(indices.size())]);
      out.for_(size.like(0), size, [&](Expr index) {
        // As a rare loop it is not unrolled, which would hold every sum in a register.
        out.program().instrs[index].bits = 1;
        indices.push_back(index);
        nest();
      });
    };
    nest();
  }
}

void MemoryTransposer::declare(int array) {
  const Activity& activity = slices_.activity;
  for (int field = 0; field < std::ssize(in_.arrays[array].element.fields); ++field) {
    if (activity.is_active(activity.cell_of({.array = array, .field = field})))
      draft_.declare_change(array, field);
  }
}

/// Whether no other lane can be at the same element of the cotangent.
bool MemoryTransposer::is_own(int array, Overlap overlap) const {
  return in_.arrays[array].role == Role::local || overlap != Overlap::any_lanes;
}

void MemoryTransposer::pull_load(Value value, const Instr& access, Change change) {
  gives_gaps_ =
      gives_gaps_ || (in_.arrays[access.array].is_global() && (!change || change.has_gaps));
  if (!change) return;
  const int site = in_[value].site;
  const auto [mirror, indices] = draft_.mirror(access);
  const int array = private_sums_.contains(mirror) ? private_sums_.at(mirror) : mirror;
  const Expr term = draft_.out.at(change.value);
  const ir::Sides sides = ir::Sides::of(access);
  if (slices_.passages[access.array] == Passage::stored) {
    draft_.store(array, indices, term, site, sides);
  } else if (array != mirror || is_own(access.array, slices_.usages[access.array].loads)) {
    const Change sum = sum_of(draft_.out, {draft_.load(array, indices, site, sides)}, change);
    draft_.store(array, indices, draft_.out.at(sum.value), site, sides);
  } else {
    draft_.atomic(Atomic::add, array, indices, term, site, sides);
  }
}

Change MemoryTransposer::pull_write(Value value, const Instr& access, Change of_old) {
  ir::Builder& out = draft_.out;
  const int site = in_[value].site;
  const auto [array, indices] = draft_.mirror(access);
  const DType type = in_.arrays[access.array].element.fields[access.field].type;
  const ir::Sides sides = ir::Sides::of(access);
  if (slices_.passages[access.array] == Passage::given)
    return {draft_.load(array, indices, site, sides).cast(change_type(type)), is_given_gaps_};
  if (access.op == Op::atomic && static_cast<Atomic>(access.bits) == Atomic::add)
    return {draft_.load(array, indices, site, sides), true};
  const Expr left = or_zero(out, of_old, type);
  const auto take = [&] {
    const Expr taken = draft_.load(array, indices, site, sides);
    draft_.store(array, indices, left, site, sides);
    return taken;
  };
  if (is_own(access.array, slices_.usages[access.array].stores)) return {take(), true};
  // Of the lanes that stored one value to one element, only one may pass its cotangent on.
  if (!sides.is_tile()) return {draft_.atomic(Atomic::exchange, array, indices, left, site), true};
  const Expr taken = out.variable(left.like(0));
  out.if_(claim(access, indices, site), [&] { out.set(taken, take()); });
  return {out.get(taken), true};
}

/// Whether this group is the first that has come to a tile of the cotangent.
Expr MemoryTransposer::claim(const Instr& access, const Block& indices, int site) {
  ir::Builder& out = draft_.out;
  if (!claims_.contains(access.array)) {
    claims_[access.array] =
        draft_.add_parameter({Slot::Kind::claims, access.array, access.axis}, Role::inout,
                             scalar_element(uint32), static_cast<int>(indices.size()));
  }
  Expr group = out.constant(uint32, 0);
  for (int axis = 0; axis < in_.rank; ++axis) {
    group = group * as_unsigned(out.query(Op::group_count, int32, axis)) +
            as_unsigned(out.query(Op::group_index, int32, axis));
  }
  const Expr name = group + 1;
  const Expr owner =
      draft_.atomic(Atomic::compare_exchange, claims_.at(access.array), indices, name, site);
  return (owner == 0) | (owner == name);
}

namespace {

/// Each lane sums the changes of the lanes that read from it.
Expr shuffle_back(ir::Builder& out, Expr change, Expr source) {
  const Expr lane = out.query(Op::subgroup_lane, int32);
  const Expr count = out.query(Op::subgroup_active, int32);
  const Expr read = out.select(as_unsigned(source) < as_unsigned(count), source, lane);
  const Expr sum = out.variable(change.like(0));
  out.for_(count.like(0), count, [&](Expr reader) {
    const Expr is_mine = shuffled(read, reader) == lane;
    const Expr term = shuffled(change, reader);
    out.set(sum, out.get(sum) + out.select(is_mine, term, term.like(0)));
  });
  return out.get(sum);
}

}  // namespace

Change transpose_collective(ir::Builder& out, Instr instr, Change change) {
  const Expr given = out.at(change.value);
  if (instr.op == Op::subgroup_shuffle)
    return {shuffle_back(out, given, out.at(instr.args[1])), true};
  const bool is_scan = instr.op == Op::subgroup_scan;
  const auto mirrored = [&](Expr value) {
    if (!is_scan) return value;
    const Expr last = out.query(Op::subgroup_active, int32) - 1;
    return shuffled(value, last - out.query(Op::subgroup_lane, int32));
  };
  instr.type = given.type();
  instr.args = {mirrored(given)};
  if (instr.op == Op::group_scan) out.apply(Op::barrier, {});
  return {mirrored(out.emit(std::move(instr))), change.has_gaps};
}

}  // namespace lanewise::detail::derive
