// A stencil as it was recorded: the code for one cell, and the cells that it reads.
#pragma once

#include "grid/axes.hpp"
#include "ir/program.hpp"
#include "lanewise/grid/stencil.hpp"

namespace lanewise::detail::grid {

/// In its program a field is an array that is loaded at constant offsets, and result `k` is a store
/// to the array `first_result + k`. Its products are fused already, and no schedule fuses more, so
/// all give the same bits.
struct Recipe {
  Recipe(const std::string& name, const std::vector<Parameter>& parameters,
         const std::function<std::vector<Handle>()>& body, Location where);

  /// The start of a message, such as `stencil (heat.cpp:14)`.
  std::string describe() const;
  bool is_field(int array) const { return program.arrays[array].role == Role::in; }
  DType type_of(int array) const { return program.arrays[array].element.fields[0].type; }
  /// Of a load from a field.
  Triple offset_of(const ir::Instr& load) const;

  ir::Program program;
  /// Its parameters with an int32 value in place of each field, for checking the other values.
  ir::Interface values;
  int rank = 0;  // Or 0 if it suits any.
  int first_result = 0;
  std::vector<DType> results;
  std::vector<int> fields;     // Their positions among the parameters.
  std::vector<Triple> radius;  // For each parameter, its farthest read on each axis.
  Triple widest{};             // The greatest of those.
};

/// The parameters that schedules add to a stencil's own and its results.
inline constexpr int frame_parameters = 19;

}  // namespace lanewise::detail::grid
