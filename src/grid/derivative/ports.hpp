// The memory of a stencil's slots as the operands of an operation, and back.
#pragma once

#include "gradient/operation.hpp"
#include "grid/derivative/sweep.hpp"

namespace lanewise::detail::grid {

class SlotPorts {
 public:
  /// Each slot that has contents gets a port. It refers to the recipe.
  SlotPorts(const Recipe& recipe, std::span<const Slot> slots, const Contents& contents);

  /// A slot's port, or -1.
  int operator[](int slot) const { return ports_[slot]; }
  int parameter_count() const { return recipe_->program.parameter_count; }

  std::vector<gradient::Operand> operands(const Contents& contents,
                                          std::span<const int> written) const;
  Contents contents(std::span<const gradient::Operand> operands) const;
  /// Of a tensor that has the shape of the slot's operand.
  std::shared_ptr<Slab> slab(int slot, const Tensor& whole) const;
  /// Zeros if it has none.
  std::shared_ptr<Slab> tangent(int slot, gradient::Forward& step) const;

  gradient::Ports flags(const std::function<bool(int port)>& test) const;
  /// For each slot, whether it carries a derivative on any rank.
  std::vector<bool> agreed(const gradient::Ports& active) const;

 private:
  const ElementType& element_of(int slot) const;

  const Recipe* recipe_;
  Communicator comm_;
  std::vector<int> ports_;
};

/// Whether each flag is set on any rank. Ranks need not agree on what carries a derivative, but
/// must all take the same way back.
std::vector<bool> on_any_rank(const Communicator& comm, std::vector<bool> flags);

/// A box of a whole array, with three axes.
Tensor part_of(const Tensor& whole, const GridLayout& grid, const Box& box);
Tensor part_of(const ArrayRef& whole, const GridLayout& grid, const Box& box);

/// The layout of a derivative: a constant boundary has none.
GridLayout without_constants(GridLayout grid);

}  // namespace lanewise::detail::grid
