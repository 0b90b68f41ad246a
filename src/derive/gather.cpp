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

namespace lanewise::detail::derive {
namespace {

const Tap& tap_at(const std::vector<Tap>& taps, Value atomic) {
  return *std::ranges::lower_bound(taps, atomic, {}, &Tap::atomic);
}

class Gatherer : public ExcerptWriter {
 public:
  Gatherer(const ExcerptFinder& finder, const std::map<int, Slot>& slots,
           const std::vector<Tap>& taps)
      : ExcerptWriter(finder, slots), taps_(taps), first_(in[taps[0].atomic]) {
    out.program().arrays[first_.array].role = Role::out;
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
    for (const Tap& tap : taps_) {
      Numbers offsets(in.rank);
      for (const Guess& index : tap.indices) {
        if (index.axis >= 0) offsets[index.axis] = index.offset;
      }
      excerpts_[offsets].insert(tap.excerpt.begin(), tap.excerpt.end());
      totals_[constants_of(tap)] = out.variable(out.constant(first_.type, 0));
    }
    for (int axis = 0; axis < in.rank; ++axis) {
      const auto [least, most] = std::ranges::minmax(
          excerpts_ | std::views::keys |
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
      for (const Guess& index : taps_[0].indices)
        indices.push_back(index.axis < 0 ? out.constant(int32, constants[indices.size()])
                                         : position(index.axis));
      draft.store(first_.array, indices, out.get(total), first_.site);
    }
  }

  /// Calls `act(tap, term)` in the code of the lane that each tap would come from.
  template <class Act>
  void for_each_term(const Act& act) {
    for (const auto& [offsets, excerpt] : excerpts_) {
      std::vector<Expr> lane;
      for (int axis = 0; axis < in.rank; ++axis) lane.push_back(position(axis) - offsets[axis]);
      emit_excerpt(excerpt, lane, [&](Value atomic) {
        act(tap_at(taps_, atomic), out.at(new_value[in[atomic].args.back()]));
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

  const std::vector<Tap>& taps_;
  std::map<Numbers, Excerpt> excerpts_;  // By the offsets.
  const Instr& first_;
  std::map<Numbers, Value> totals_;  // By the indices that are constants.
};

/// The taps of the lanes at the edges, in one rare branch. As a kernel of its own, it leaves the
/// rest of the adjoint short enough to be widened. A lane tests several rows together, and has
/// one copy of the taps for them all.
class Strays : public ExcerptWriter {
 public:
  Strays(const ExcerptFinder& finder, const std::map<int, Slot>& slots,
         const std::vector<Tap>& taps)
      : ExcerptWriter(finder, slots), taps_(taps) {
    out.program().arrays[in[taps[0].atomic].array].role = Role::inout;
    out.program().is_tuned = true;
    for (const Tap& tap : taps) excerpt_.insert(tap.excerpt.begin(), tap.excerpt.end());
  }

 private:
  using Tests = std::set<Value>;  // Each is named by its index, which decides the guess.

  void rewrite_body() override {
    for (int axis = 0; axis < in.rank; ++axis) lane_.push_back(position(axis));
    const Expr first = position(0) * Gather::rows_of_strays;
    const Expr is_at_edge = out.variable(out.boolean(false));
    for (int row = 0; row < Gather::rows_of_strays; ++row) {
      lane_[0] = first + row;
      Tests made;
      emit_excerpt(excerpt_, lane_, [&](Value atomic) {
        const bool is_in_branch = !std::ranges::binary_search(in.body, atomic);
        out.set(is_at_edge, out.get(is_at_edge) | strays(atomic, is_in_branch ? nullptr : &made));
      });
    }
    out.if_rarely(out.get(is_at_edge), [&] {
      const Expr count = min(lanes_on(0) - first, first.like(Gather::rows_of_strays));
      out.for_(first, first + count, [&](Expr row) {
        lane_[0] = row;
        emit_excerpt(excerpt_, lane_, [&](Value atomic) {
          out.if_(strays(atomic), [&] { out.emit(translated(in[atomic])); });
        });
      });
    });
  }

  /// It leaves out the tests that have been `made`, and adds its own.
  Expr strays(Value atomic, Tests* made = nullptr) {
    const std::vector<Guess>& indices = tap_at(taps_, atomic).indices;
    Expr differs = out.boolean(false);
    for (int k = 0; k < std::ssize(indices); ++k) {
      if (indices[k].is_sure || (made != nullptr && !made->insert(in[atomic].args[k]).second))
        continue;
      const Expr given = arg(in[atomic], k);
      const Expr guessed = lane_[indices[k].axis] + indices[k].offset;
      differs = differs | (given != guessed.cast(given.type()));
    }
    return differs;
  }

  const std::vector<Tap>& taps_;
  Excerpt excerpt_;
  std::vector<Expr> lane_;
};

}  // namespace

std::optional<Gather> extract_gather(Adjoint& adjoint, int array, const std::set<int>& own) {
  const Program flat = tidy(unroll_sums(adjoint.program, array));
  const ExcerptFinder finder(flat, own);
  const std::vector<Tap> taps = find_taps(finder, array);
  if (taps.empty()) return std::nullopt;
  Gatherer gatherer(finder, adjoint.slots, taps);
  const Program kernel = tidy(gatherer.run());
  // It has the terms twice, and runs one copy.
  if (kernel.count_operations() / 2 > flat.count_operations() + atomic_cost * std::ssize(taps))
    return std::nullopt;
  std::set<Value> atomics;
  for (const Tap& tap : taps) atomics.insert(tap.atomic);
  adjoint.program = without(flat, atomics);
  Gather gather{finish(kernel, gatherer.draft.slots), std::vector<int>(flat.rank)};
  Strays edges(finder, adjoint.slots, taps);
  const Program strays = tidy(edges.run());
  if (strays.contains(Op::atomic)) gather.strays = finish(strays, edges.draft.slots);
  for (int axis = 0; axis < flat.arrays[array].rank; ++axis) {
    const int along = taps[0].indices[axis].axis;
    if (along >= 0) gather.axes[along] = axis;
  }
  return gather;
}

}  // namespace lanewise::detail::derive
