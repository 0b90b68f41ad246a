// A stencil's code as a function of numbers, which is what `derive` takes, and its tangent.
#pragma once

#include "derive/derive.hpp"
#include "grid/derivative/stage.hpp"

namespace lanewise::detail::grid {

/// What carries a derivative. Over several steps, that is whatever does so at any of them.
struct Activity {
  bool has_results() const { return std::ranges::count(results, true) != 0; }

  std::vector<bool> parameters;
  std::vector<bool> results;
};

class CellFunction {
 public:
  /// A field's cell at a distance, or one number of a value.
  struct Input {
    int parameter;
    Triple at;
    int field;
    DType type;

    auto operator<=>(const Input& other) const = default;
  };

  /// With `its_iterates`, the results replace the first fields. Otherwise they go to the targets.
  CellFunction(const Recipe& its_recipe, int its_rank, bool its_iterates);

  /// The slot that a result is stored in.
  int destination(int result) const;
  /// Those of the user's stencil.
  int slot_count() const { return recipe.program.parameter_count + result_count(); }
  int result_count() const { return static_cast<int>(recipe.results.size()); }
  bool varies(int parameter) const;

  /// All the inputs.
  ir::Block read(StageWriter& writer) const;
  /// For each input, whether it carries a derivative.
  std::vector<bool> wanted(const Activity& activity) const;
  /// From the parameters that carry a derivative at the start.
  Activity activity(const std::vector<bool>& active) const;
  /// Steps the tangents, whose slots follow the user's in the same order, and as much of the
  /// stencil's own state as they need.
  Stage tangent(const Activity& activity) const;

  const Recipe& recipe;
  const int rank;
  const bool iterates;
  std::vector<Input> inputs;
  derive::Piece piece;

 private:
  ir::Expr read(StageWriter& writer, const Input& input, int first_slot) const;
  derive::Derived emit_tangents(StageWriter& writer, const Activity& activity) const;
};

/// The same stencil, reading field `same[k]` wherever it read field `k`.
Recipe with_fields_merged(const Recipe& recipe, const std::vector<int>& same);

}  // namespace lanewise::detail::grid
