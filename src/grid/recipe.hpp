// A stencil as it was recorded: the code for one cell, and the cells that it reads.
#pragma once

#include <optional>

#include "grid/axes.hpp"
#include "ir/program.hpp"
#include "lanewise/grid/stencil.hpp"

namespace lanewise::detail::grid {

class GridState;

/// A plane, or else a value.
struct StencilArgument {
  GridState* grid = nullptr;
  Argument value = {};
};

/// In its program a field is an array that is loaded at constant offsets, and result `k` is a store
/// to the array `first_result + k`. Its products are fused already, and no schedule fuses more, so
/// all give the same bits.
struct Recipe {
  Recipe(const std::string& name, const std::vector<Parameter>& parameters,
         const std::function<StencilResults()>& body, Location where);
  /// Of a program that is in that form already.
  explicit Recipe(ir::Program prepared);
  /// Of one from a file. Throws `CompileError` as recording would.
  Recipe(ir::Program prepared, std::vector<ElementType> parameters,
         std::vector<ElementType> its_results);

  /// The start of a message, such as `stencil (heat.cpp:14)`.
  LANEWISE_EXPORT std::string describe() const;
  bool is_field(int array) const { return program.arrays[array].role == Role::in; }
  DType type_of(int array) const { return program.arrays[array].element.fields[0].type; }
  /// Of a load from a field.
  Triple offset_of(const ir::Instr& load) const;
  /// The same with the code that only derivatives need: see `ir/slope_marks.hpp`.
  const Recipe& with_marks() const { return marked_ != nullptr ? *marked_ : *this; }
  /// The results that replace the first fields in a pass of several steps.
  int updated() const { return static_cast<int>(results.size()) - taps; }
  bool is_updated(int field) const { return updated() > 0 && field <= fields[updated() - 1]; }
  /// Whether some array is another one at each step.
  bool has_series() const { return feeds + taps > 0; }
  bool is_feed(int field) const { return feeds > 0 && field >= fields[fields.size() - feeds]; }

  ir::Program program;
  /// Its parameters with an int32 value in place of each field, for checking the other values.
  ir::Interface values;
  int rank = 0;  // Or 0 if it suits any.
  int first_result = 0;
  std::vector<DType> results;
  /// The parameters and results as the user wrote them. Each field of these types is one here, so a
  /// value, which stays whole, has that of an int32.
  std::vector<ElementType> written_parameters, written_results;
  std::vector<int> fields;     // Their positions among the parameters.
  std::vector<Triple> radius;  // For each parameter, its farthest read on each axis.
  Triple widest{};             // The greatest of those.

  // Only the stencils that derivatives are made of set the rest.

  /// The last fields, which have another array for each step.
  int feeds = 0;
  /// The last results, which update no field, and are stored in another array at each step.
  int taps = 0;
  /// The last of the other results. Each adds to its own field, which nothing else reads.
  int sums = 0;
  /// For each parameter, whether more than sums depends on it, so that it needs a deep halo.
  std::vector<bool> spreads;
  /// Set if it uses positions only to test for the edges, and ignores what it reads beyond them.
  /// The tests are alike for all cells that are `widest` and this much more inside.
  std::optional<Triple> inset;

 private:
  void find_arrays();
  void require_within_limits() const;
  void survey();

  std::shared_ptr<const Recipe> marked_;
};

/// The parameters that schedules add to a stencil's own and its results.
inline constexpr int frame_parameters = 19;

}  // namespace lanewise::detail::grid
