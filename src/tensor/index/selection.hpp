// The elements that an index chooses, and the kernels that read and write them.
#pragma once

#include "lanewise/tensor/indexing.hpp"
#include "tensor/graph/operation.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::tensor {

struct Selection {
  /// Where the position on an axis of `array` comes from: a tensor with `shape`, or else an axis.
  struct Source {
    std::optional<Tensor> positions;
    int axis = 0;
  };

  /// The same elements of another array with that shape.
  Selection of(const Tensor& other) const {
    Selection same = *this;
    same.array = other;
    return same;
  }

  Tensor array;
  Shape shape;                  // Of the chosen elements.
  std::vector<Source> sources;  // For each axis of `array`.
  /// The axes of `shape` along which the tensors of positions vary.
  int first_chosen = 0;
  int chosen_count = 0;
  bool may_repeat = true;
};

/// Follows NumPy's rules for advanced indexing.
Selection select_by(const Tensor& x, const IndexList& index, const char* action);

/// That of `take_along_axis`, for two tensors that differ in size only on `axis`.
Selection select_along(const Tensor& x, const Tensor& positions, int axis);

/// Throws unless it holds integers and is on the device of `x`.
void require_positions(const Tensor& x, const Tensor& positions, const char* action);
/// `nonzero`, with any integer type for the results.
std::vector<Tensor> find_nonzero(const Tensor& x, DType type);

Tensor read_selected(const Selection& selection, Gather function);
/// Stores or adds `values`, which have the selection's shape and type, and are apart from it.
void scatter_selected(const Selection& selection, const Tensor& values, bool adds);
/// Which of the chosen elements are the last to name their position.
Tensor find_last_writers(const Selection& selection);

/// For a processor. Where a position repeats, its last value stays, or all are added in turn.
void write_in_order(const Selection& selection, const Tensor& values, bool adds);
/// Whether that still uses several threads, or whole vectors.
bool is_parallel_in_order(const Selection& selection);
/// A plain store, or an atomic.
enum class Write : std::uint8_t { store, add, max };
/// `values` and `when` have the selection's shape.
void write_selected(const Selection& selection, const Tensor& values, Write how,
                    const std::optional<Tensor>& when, const char* action);

}  // namespace lanewise::detail::tensor
