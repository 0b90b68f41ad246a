#include "derive/activity.hpp"

#include <algorithm>

#include "derive/slopes.hpp"
#include "ir/slope_marks.hpp"
#include "passes/data_flow.hpp"

namespace lanewise::detail::derive {

std::vector<int> sloped_operands(const Program& program, const Instr& instr) {
  const auto is_real = [&](int k) { return is_float(program[instr.args[k]].type); };
  if (ir::is_memory_write(instr.op)) {
    const int stored = program.arrays[instr.array].rank;
    return is_real(stored) ? std::vector{stored} : std::vector<int>();
  }
  if (!is_float(instr.type)) return {};
  switch (instr.op) {
    case Op::select: return ir::is_slope_mark(instr) ? std::vector{2} : std::vector{1, 2};
    case Op::tile_product: return {0, 1, 2};
    case Op::cast:
    case Op::tile_turn:
    case Op::tile_spread:
    case Op::tile_reduce:
    case Op::group_scan:
    case Op::subgroup_reduce:
    case Op::subgroup_scan:
    case Op::subgroup_shuffle: return is_real(0) ? std::vector{0} : std::vector<int>();
    default: break;
  }
  std::vector<int> positions;
  for (int k = 0; k < std::ssize(instr.args); ++k) {
    if (has_slope(instr.op, k)) positions.push_back(k);
  }
  return positions;
}

Activity::Activity(const Subject& its_subject, const std::vector<bool>& active,
                   const std::vector<bool>& seeded, const std::vector<bool>& reads_first)
    : subject(its_subject),
      first_cell_{static_cast<Value>(joins.size())},
      sees_writes_(program.instrs.size()),
      is_written_(program.arrays.size()),
      carries_(program.arrays.size()) {
  for (const ir::Array& array : program.arrays)
    first_cell_.push_back(first_cell_.back() + static_cast<Value>(array.element.fields.size()));
  std::vector<bool> written(first_cell_.back());
  find_written(program.body, written, reads_first);

  const auto is_given = [&](int array) {
    return array < program.parameter_count && active[array] &&
           program.arrays[array].role != Role::out;
  };
  Block sources, results;
  for (int k = 0; k < program.parameter_count; ++k) {
    const std::vector<Field>& fields = program.arrays[k].element.fields;
    for (int field = 0; field < std::ssize(fields); ++field) {
      if (!is_float(fields[field].type)) continue;
      const Value cell = cell_of({.array = k, .field = field});
      if (is_given(k)) sources.push_back(cell);
      if (is_written(k) && (seeded.empty() || seeded[k])) results.push_back(cell);
    }
  }
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (instr.op == Op::load && is_float(instr.type) && is_given(instr.array))
      sources.push_back(value);
  });
  const Edges slopes = edges(false);
  varied_ = follow(slopes, std::move(sources), true);
  useful_ = follow(slopes, std::move(results), false);

  for (int k = 0; k < std::ssize(program.arrays); ++k) {
    for (Value cell = first_cell_[k]; cell < first_cell_[k + 1]; ++cell)
      carries_[k] = carries_[k] || is_active(cell);
  }
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (instr.op == Op::load && is_active(value)) carries_[subject.homes[instr.array]] = true;
  });
  refuse_atomics();
  refuse_bits();
}

Value Activity::cell_of(const Instr& access) const {
  const bool is_whole = access.array < program.parameter_count && subject.is_aliased(access.array);
  return first_cell_[subject.homes[access.array]] + (is_whole ? 0 : access.field);
}

bool Activity::is_mirrored(Value access) const {
  const Instr& instr = program[access];
  if (!ir::is_memory_write(instr.op)) return instr.op == Op::load && is_active(access);
  const ir::Array& array = program.arrays[instr.array];
  if (!is_float(array.element.fields[instr.field].type)) return false;
  if (instr.op == Op::atomic && static_cast<Atomic>(instr.bits) == Atomic::load) return false;
  // A value without a derivative still replaces one that had it.
  return array.is_global() ? carries(instr.array) : is_active(cell_of(instr));
}

bool Activity::has_any_winner(const Instr& instr) const {
  return instr.op == Op::atomic && program.sites[instr.site].text == any_winner;
}

void Activity::find_written(const Block& block, std::vector<bool>& written,
                            const std::vector<bool>& reads_first) {
  const auto note = [&](Value, const Instr& instr) {
    if (!ir::is_memory_write(instr.op)) return;
    written[cell_of(instr)] = true;
    is_written_[subject.homes[instr.array]] = true;
  };
  for (const Value value : block) {
    const Instr& instr = program[value];
    if (ir::is_loop(instr.op)) program.walk(value, note);
    if (instr.op == Op::load) {
      const bool is_first = instr.array < std::ssize(reads_first) && reads_first[instr.array];
      const Role role = program.arrays[instr.array].role;
      const bool starts_given = role == Role::in || role == Role::inout;
      sees_writes_[value] = !starts_given || (written[cell_of(instr)] && !is_first);
    }
    if (instr.op == Op::atomic) sees_writes_[value] = true;
    note(value, instr);
    find_written(instr.body, written, reads_first);
    find_written(instr.else_body, written, reads_first);
  }
}

/// Those that derivatives follow, or else those that integers do.
Activity::Edges Activity::edges(bool of_bits) const {
  Edges found;
  const auto suits = [&](DType type) { return of_bits ? is_integer(type) : is_float(type); };
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (ir::is_access(instr.op)) {
      const ir::Array& array = program.arrays[instr.array];
      if (!suits(array.element.fields[instr.field].type)) return;
      if (ir::is_memory_write(instr.op)) found.emplace_back(instr.args[array.rank], cell_of(instr));
      if (sees_writes_[value]) found.emplace_back(cell_of(instr), value);
    } else if (instr.op == Op::argument || instr.op == Op::result) {
      found.emplace_back(joins.read_by(value), value);
    } else if (!of_bits) {
      for (const int k : sloped_operands(program, instr)) found.emplace_back(instr.args[k], value);
    } else if (suits(instr.type) && instr.op != Op::for_) {
      for (const Value operand : instr.args) found.emplace_back(operand, value);
    }
  });
  for (auto join = static_cast<Value>(program.instrs.size()); join < joins.size(); ++join) {
    if (!suits(joins[join].type)) continue;
    for (const Value source : joins[join].sources) found.emplace_back(source, join);
  }
  return found;
}

std::vector<bool> Activity::follow(const Edges& edges, Block pending, bool forwards) const {
  std::vector<Block> next(first_cell_.back());
  for (const auto& [from, to] : edges)
    forwards ? next[from].push_back(to) : next[to].push_back(from);
  return passes::reachable(next, std::move(pending));
}

void Activity::refuse_atomics() const {
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (instr.op != Op::atomic || has_any_winner(instr)) return;
    if (is_active(value)) {
      subject.refuse(
          instr.site,
          "the old value of an atomic reaches a result. It depends on the order of the "
          "lanes, so it has no derivative.",
          "read the sum in a later launch, or pass the old value through stop_gradient.");
    }
    if (is_mirrored(value) && static_cast<Atomic>(instr.bits) != Atomic::add) {
      subject.refuse(instr.site,
                     "an atomic other than atomic_add changes " + program.arrays[instr.array].name +
                         ", which carries a derivative.",
                     "store each lane's value and reduce them with tensors' functions, or give the "
                     "derivative with custom_vjp.");
    }
  });
}

/// The bits of a float may be compared, or used as an index. If they become a float again, here or
/// in another launch, its slope would be lost.
void Activity::refuse_bits() const {
  Block casts;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (instr.op == Op::bit_cast && varied_[instr.args[0]]) casts.push_back(value);
  });
  if (casts.empty()) return;
  const std::vector<bool> holds_bits = follow(edges(true), casts, true);
  Block floats;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    const bool converts = instr.op == Op::cast || instr.op == Op::bit_cast;
    if (converts && useful_[value] && (holds_bits[value] || holds_bits[instr.args[0]]))
      floats.push_back(value);
  });
  const std::vector<bool> is_spoilt = follow(edges(false), floats, true);
  // Arithmetic has no line of its own, so the message names the store.
  program.walk(program.body, [&](Value, const Instr& instr) {
    if (!ir::is_memory_write(instr.op) || !program.arrays[instr.array].is_global()) return;
    const Value stored = instr.args[program.arrays[instr.array].rank];
    const bool returns = is_spoilt[stored] && useful_[cell_of(instr)];
    if (!returns && !holds_bits[stored]) return;
    subject.refuse(instr.site,
                   std::string("the bits of a float that carries a derivative ") +
                       (returns ? "become a float again, which reaches this result."
                                : "are stored as an integer."),
                   "compute with the float itself, or take the bits of stop_gradient(x).");
  });
}

}  // namespace lanewise::detail::derive
