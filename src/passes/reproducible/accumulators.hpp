// The memory of an array's exact sums, and the code that uses it.
//
// The *words* are an array of the same shape, whose element has those of each field that is added
// to. For a parameter, the *tags* are a second view of that memory, which is only read. Sums never
// change a tag, and a stale one costs a survey only an atomic. So that view counts as restricted,
// and the passes that combine atomics find nothing but atomics on the words.
#pragma once

#include <functional>

#include "passes/reproducible/fixed_point.hpp"

namespace lanewise::detail::passes {

/// A struct of `count` words. With short atomics, a word is two fields.
ElementType words_element(int count, bool has_short_atomics);
/// Gives a word of such a struct from its fields.
ir::Expr read_word(const ElementType& element, int word,
                   const std::function<ir::Expr(int field)>& read);

class Accumulators {
 public:
  /// For these fields of an array's element.
  Accumulators(const ElementType& element, std::vector<int> its_fields, bool has_short_atomics);

  ElementType tags_element() const;

  /// These take an access to the array, with its operands in `out`. The first is for a survey: it
  /// raises the tag to that of a sum's term, or for any other access to the private one.
  void raise_tag(ir::Builder& out, const ir::Instr& access, bool is_sum) const;
  void add(ir::Builder& out, const ir::Instr& sum, ir::Expr drop) const;

  /// Adds one element's words to it. `read` and `write` take an array and a field.
  void finish(ir::Builder& out, int array, ir::Expr drop,
              const std::function<ir::Expr(int, int)>& read,
              const std::function<void(int, int, ir::Expr)>& write) const;

  std::vector<int> fields;
  ElementType words_type;
  int words = -1, tags = -1;  // Arrays. Without tags, they are read from the words.

 private:
  bool is_halved() const { return words_type.fields[0].type == uint32; }
  int slot_of(int field) const;
  int last_word(int slot) const { return first_words_[slot + 1] - 1; }
  ir::Expr read_upper_half(ir::Builder& out, const ir::Instr& access) const;
  ir::Expr update(ir::Builder& out, const ir::Instr& like, Atomic kind, int field,
                  ir::Expr value) const;

  std::vector<FixedPoint> formats_;
  std::vector<int> first_words_{0};  // For each of the fields, and the end.
};

}  // namespace lanewise::detail::passes
