// The memory of an array's fixed-point sums, and the code that uses it.
//
// The *words* are an array of the same shape. Those of one element are either its fields, or lie
// along an extra last axis. That axis can be the slowest in memory, so that neighbouring lanes
// reach neighbouring words, whose atomics a GPU does together.
//
// For a parameter, the *tags* are another view of the words, which is only read. Sums never change
// a tag, and a stale one costs a survey only an atomic. So that view counts as restricted, and the
// passes that combine atomics find nothing but atomics on the words.
#pragma once

#include <algorithm>
#include <functional>

#include "passes/reproducible/fixed_point.hpp"

namespace lanewise::detail::passes {

class Accumulators {
 public:
  /// For these fields of an array's element. With short atomics, each word is two fields.
  Accumulators(const ElementType& element, const std::vector<int>& fields, bool has_short_atomics,
               bool its_has_axis);

  /// These take an access to the array, with its operands in `out`. The first gives the upper half
  /// of the last word there, which the others need.
  ir::Expr read_tag(ir::Builder& out, const ir::Instr& access) const;
  /// For a survey: up to the tag of a sum's term, or for any other access to the private one.
  void raise_tag(ir::Builder& out, const ir::Instr& access, ir::Expr seen, bool is_sum) const;
  void add(ir::Builder& out, const ir::Instr& sum, ir::Expr seen, ir::Expr drop) const;

  /// A field of an array, and for the words a position on their extra axis.
  struct Place {
    int array, field, position = -1;
  };
  /// Adds one element's words to it.
  void finish(ir::Builder& out, int array, ir::Expr drop,
              const std::function<ir::Expr(Place)>& read,
              const std::function<void(Place, ir::Expr)>& write) const;

  bool has(int field) const { return std::ranges::count(slots_, field, &Slot::field) != 0; }

  bool has_axis;
  /// If parameters that overlap share their words, the one that finishes them all. Otherwise -1.
  int leader = -1;
  int word_count = 0;
  ElementType words_type, tags_type;
  /// Arrays. Without tags, those are read from the words.
  int words = -1, tags = -1;
  /// A bit for each axis on which no sum's index is computed, as in `grid[i, j, 2]`.
  unsigned component_axes = ~0U;

 private:
  struct Slot {
    int field;
    FixedPoint format;
    int first_word;

    int last_word() const { return first_word + format.word_count() - 1; }
  };

  const Slot& slot_of(const ir::Instr& access) const;
  Place place_of(int word, bool is_upper_half = false) const;

  bool is_halved_;
  std::vector<Slot> slots_;
};

}  // namespace lanewise::detail::passes
