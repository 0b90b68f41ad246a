// The memory of an array's exact sums, and the code that uses it.
//
// Two *planes* have the array's shape. An element of the first has the first word of each field
// that is added to, which is all that most terms touch. The second has the other words.
//
// For a parameter, the *tags* are another view of the second plane, which is only read. Sums never
// change a tag, and a stale one costs a survey only an atomic. So that view counts as restricted,
// and the passes that combine atomics find nothing but atomics on the planes.
#pragma once

#include <array>
#include <functional>

#include "passes/reproducible/fixed_point.hpp"

namespace lanewise::detail::passes {

class Accumulators {
 public:
  /// For these fields of an array's element. With short atomics, a word is two fields of a plane.
  Accumulators(const ElementType& element, const std::vector<int>& fields, bool has_short_atomics);

  /// These take an access to the array, with its operands in `out`. The first gives the upper half
  /// of the last word there, which the others need.
  ir::Expr read_tag(ir::Builder& out, const ir::Instr& access) const;
  /// For a survey: up to the tag of a sum's term, or for any other access to the private one.
  void raise_tag(ir::Builder& out, const ir::Instr& access, ir::Expr seen, bool is_sum) const;
  void add(ir::Builder& out, const ir::Instr& sum, ir::Expr seen, ir::Expr drop) const;

  /// Adds one element's words to it. `read` and `write` take an array and a field.
  void finish(ir::Builder& out, int array, ir::Expr drop,
              const std::function<ir::Expr(int, int)>& read,
              const std::function<void(int, int, ir::Expr)>& write) const;

  std::array<ElementType, 2> plane_types;
  ElementType tags_type;
  /// Arrays. Without tags, those are read from the second plane.
  std::array<int, 2> planes = {-1, -1};
  int tags = -1;

 private:
  struct Word {
    int plane, field;  // Of its lower half, if it has two.
  };
  struct Slot {
    int field;
    FixedPoint format;
    std::vector<Word> words = {};
  };

  const Slot& slot_of(const ir::Instr& access) const;
  ir::Expr update(ir::Builder& out, const ir::Instr& like, Atomic kind, Word word,
                  ir::Expr value) const;
  static Word upper_half(Word word) { return {word.plane, word.field + 1}; }

  bool is_halved_;
  std::vector<Slot> slots_;
};

}  // namespace lanewise::detail::passes
