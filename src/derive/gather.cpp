// An element computes what each of its neighbours would have added to it:
//
//   atomic_add(dx[i - 1], f(i)); atomic_add(dx[i + 1], g(i))
//   becomes    dx[e] = f(e + 1) + g(e - 1)
//
// An offset need only be a good guess. The gather takes a term where the index is what was guessed,
// and the atomic stays for the lanes where it is not.
#include "derive/gather.hpp"

#include <algorithm>
#include <ranges>

#include "derive/changes.hpp"
#include "derive/taps.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::derive {
namespace {

/// An atomic is worth this many of the operations that neighbours repeat.
constexpr int atomic_cost = 40;

class TapRewriter : public passes::Rewriter {
 public:
  TapRewriter(const Program& source, const ir::Joins& joins, const std::vector<Tap>& its_taps,
              const std::map<int, Slot>& slots)
      : Rewriter(source), taps(its_taps), joins_(joins) {
    draft.slots = slots;
  }

  Draft draft{out};

 protected:
  /// For a kernel with other lanes. Its launch would clear an `Out` that it does not write.
  void drop_groups_and_outputs() {
    ir::Program& kernel = out.program();
    kernel.group = {};
    kernel.cooperative = false;
    for (ir::Array& array : kernel.arrays) {
      if (array.role == Role::out) array.role = Role::inout;
    }
  }

  /// Emits the members of a slice, each by `emit(value, instr)`.
  template <class Emit>
  void emit_slice(const Block& block, const std::set<Value>& slice, const Emit& emit) {
    for (const Value value : block) {
      const Instr& instr = in[value];
      for (int k = 0; instr.op == Op::yield && k < instr.passed_count(); ++k) {
        const Value join = joins_.fed_by(value) + k;
        if (slice.contains(join)) out.set(variables_.at(join), arg(instr, k));
      }
      if (!slice.contains(value)) continue;
      if (instr.op != Op::if_) {
        new_value[value] = instr.op == Op::result
                               ? out.get(variables_.at(joins_.read_by(value))).value
                               : emit(value, instr);
        continue;
      }
      for (int k = 0; k < instr.result_count(); ++k) {
        const Value join = joins_.first_of(value) + k;
        variables_[join] = out.variable(out.constant(joins_[join].type, 0));
      }
      out.if_(
          arg(instr, 0), [&] { emit_slice(instr.body, slice, emit); },
          [&] { emit_slice(instr.else_body, slice, emit); });
    }
  }

  const Tap* tap_at(Value value) const {
    const auto found = std::ranges::lower_bound(taps, value, {}, &Tap::atomic);
    return found != taps.end() && found->atomic == value ? &*found : nullptr;
  }
  Expr position(int axis, DType type = int32) { return out.query(Op::index, type, axis); }
  Expr lanes_on(int axis, DType type = int32) {
    return draft.ask({Slot::Kind::lanes, 0, axis}, type);
  }

  const std::vector<Tap>& taps;

 private:
  const ir::Joins& joins_;
  std::map<Value, Value> variables_;
};

class Gatherer : public TapRewriter {
 public:
  Gatherer(const Program& source, const ir::Joins& joins, const std::vector<Tap>& its_taps,
           const std::map<int, Slot>& slots)
      : TapRewriter(source, joins, its_taps, slots), first_(in[taps[0].atomic]) {
    drop_groups_and_outputs();
    ir::Program& kernel = out.program();
    kernel.bounds = Bounds::quiet;  // Lanes beyond the launch are computed, and then left out.
    kernel.arrays[first_.array].role = Role::out;
  }

 private:
  using Numbers = std::vector<std::int64_t>;

  static Numbers constants_of(const Tap& tap) {
    Numbers constants;
    for (const Guess& index : tap.indices) constants.push_back(index.axis < 0 ? index.offset : 0);
    return constants;
  }

  void rewrite_body() override {
    Expr is_inside = out.boolean(true);
    for (const Tap& tap : taps) {
      Numbers offsets(in.rank);
      for (const Guess& index : tap.indices) {
        if (index.axis >= 0) offsets[index.axis] = index.offset;
      }
      slices_[offsets].insert(tap.slice.begin(), tap.slice.end());
      totals_[constants_of(tap)] = out.variable(out.constant(first_.type, 0));
    }
    for (int axis = 0; axis < in.rank; ++axis) {
      const auto [least, most] = std::ranges::minmax(
          slices_ | std::views::keys |
          std::views::transform([&](const Numbers& each) { return each[axis]; }));
      is_inside = is_inside & (position(axis) >= most) & (position(axis) < lanes_on(axis) + least);
    }
    // Most elements get every term, and need no test of each.
    const Expr is_plain = out.variable(is_inside);
    for_each_term([&](const Tap& tap, Expr) {
      for (const Expr test : tests_of(tap)) out.set(is_plain, out.get(is_plain) & test);
    });
    out.if_rarely(~out.get(is_plain), [&] {
      for_each_term([&](const Tap& tap, Expr term) {
        Expr arrives = out.boolean(true);
        for (const Expr test : tests_of(tap)) arrives = arrives & test;
        for (const Guess& index : tap.indices) {
          if (index.axis < 0) continue;
          arrives = arrives & (as_unsigned(position(index.axis) - index.offset) <
                               as_unsigned(lanes_on(index.axis)));
        }
        add(tap, out.select(arrives, term, term.like(0)));
      });
    });
    out.inside(out.current_block().back(), true,
               [&] { for_each_term([&](const Tap& tap, Expr term) { add(tap, term); }); });
    for (const auto& [constants, total] : totals_) {
      Block indices;
      for (const Guess& index : taps[0].indices)
        indices.push_back(index.axis < 0 ? out.constant(int32, constants[indices.size()])
                                         : position(index.axis));
      draft.store(first_.array, indices, out.get(total), first_.site);
    }
  }

  /// Calls `act(tap, term)` in the code of the lane that each tap would come from.
  template <class Act>
  void for_each_term(const Act& act) {
    for (const auto& entry : slices_) {
      emit_slice(in.body, entry.second, [&](Value value, const Instr& instr) -> Value {
        if (instr.op == Op::index)
          return position(instr.axis, instr.type) - entry.first[instr.axis];
        if (instr.op == Op::lane_count) return lanes_on(instr.axis, instr.type);
        Instr member = translated(instr);
        if (instr.op == Op::load) member.site = out.add_site(in.sites[instr.site]);
        if (tap_at(value) == nullptr) return out.emit(std::move(member));
        act(*tap_at(value), out.at(member.args.back()));
        return no_value;
      });
    }
  }

  /// Whether the indices that were guessed are this element's.
  std::vector<Expr> tests_of(const Tap& tap) {
    std::vector<Expr> tests;
    for (int k = 0; k < std::ssize(tap.indices); ++k) {
      const Expr given = arg(in[tap.atomic], k);
      if (!tap.indices[k].is_sure)
        tests.push_back(given == position(tap.indices[k].axis).cast(given.type()));
    }
    return tests;
  }

  void add(const Tap& tap, Expr term) {
    const Value total = totals_.at(constants_of(tap));
    out.set(total, sum_of(out, {out.get(total)}, {term}).value);
  }

  std::map<Numbers, std::set<Value>> slices_;  // By the offsets.
  const Instr& first_;
  std::map<Numbers, Value> totals_;  // By the indices that are constants.
};

/// The taps of the lanes at the edges, in one rare branch. As a kernel of its own, it leaves the
/// rest of the adjoint short enough to be widened. It has a loop instead, which compiles sooner.
class Strays : public TapRewriter {
 public:
  Strays(const Program& source, const ir::Joins& joins, const std::vector<Tap>& its_taps,
         const std::map<int, Slot>& slots)
      : TapRewriter(source, joins, its_taps, slots) {
    drop_groups_and_outputs();
    out.program().is_tuned = true;
  }

 private:
  void rewrite_body() override {
    std::set<Value> slice;
    for (const Tap& tap : taps) slice.insert(tap.slice.begin(), tap.slice.end());
    const auto for_each_tap = [&](const auto& act) {
      emit_slice(in.body, slice, [&](Value value, const Instr& instr) -> Value {
        if (instr.op == Op::index) return lane_on(instr.axis).cast(instr.type);
        if (instr.op == Op::lane_count) return lanes_on(instr.axis, instr.type);
        if (tap_at(value) == nullptr) return out.emit(translated(instr));
        act(*tap_at(value));
        return no_value;
      });
    };
    const Expr first = position(0) * Gather::rows_of_strays;
    out.for_(
        first, first + min(lanes_on(0) - first, first.like(Gather::rows_of_strays)), [&](Expr row) {
          row_ = row;
          const Expr is_at_edge = out.variable(out.boolean(false));
          for_each_tap(
              [&](const Tap& tap) { out.set(is_at_edge, or_strays(out.get(is_at_edge), tap)); });
          out.if_rarely(out.get(is_at_edge), [&] {
            for_each_tap([&](const Tap& tap) {
              out.if_(or_strays(out.boolean(false), tap),
                      [&] { out.emit(translated(in[tap.atomic])); });
            });
          });
        });
  }

  Expr lane_on(int axis) { return axis == 0 ? row_ : position(axis); }

  Expr or_strays(Expr differs, const Tap& tap) {
    for (int k = 0; k < std::ssize(tap.indices); ++k) {
      const Guess& index = tap.indices[k];
      const Expr given = arg(in[tap.atomic], k);
      if (!index.is_sure)
        differs = differs | (given != (lane_on(index.axis) + index.offset).cast(given.type()));
    }
    return differs;
  }

  Expr row_;
};

/// The adjoint without its taps.
class Remainder : public TapRewriter {
 public:
  using TapRewriter::TapRewriter;

 private:
  Value rewrite(Value value, const Instr& instr) override {
    return tap_at(value) != nullptr ? no_value : copy(value, instr);
  }
};

}  // namespace

std::optional<Gather> extract_gather(Adjoint& adjoint, int parameter) {
  const int array =
      std::ranges::find_if(adjoint.slots, [&](const auto& entry) {
        return entry.second.kind == Slot::Kind::change && entry.second.item == parameter;
      })->first;
  const Program flat = tidy(unroll_sums(adjoint.program, array));
  const ir::Joins joins(flat);
  const std::vector<Tap> taps = find_taps(flat, joins, array);
  if (taps.empty()) return std::nullopt;
  Gatherer gatherer(flat, joins, taps, adjoint.slots);
  const Program kernel = tidy(gatherer.run());
  // It has the terms twice, and runs one copy.
  if (kernel.count_operations() / 2 > flat.count_operations() + atomic_cost * std::ssize(taps))
    return std::nullopt;
  adjoint.program = tidy(Remainder(flat, joins, taps, adjoint.slots).run());
  Gather gather{finish(kernel, gatherer.draft.slots), parameter, std::vector<int>(flat.rank)};
  Strays finder(flat, joins, taps, adjoint.slots);
  const Program strays = tidy(finder.run());
  if (strays.contains(Op::atomic)) gather.strays = finish(strays, finder.draft.slots);
  for (int axis = 0; axis < flat.arrays[array].rank; ++axis) {
    const int along = taps[0].indices[axis].axis;
    if (along >= 0) gather.axes[along] = axis;
  }
  return gather;
}

}  // namespace lanewise::detail::derive
