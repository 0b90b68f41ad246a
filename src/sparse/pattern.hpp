// Where a matrix has entries. It never changes, so matrices share it and all that follows from it.
#pragma once

#include <memory>
#include <mutex>

#include "sparse/partition.hpp"

namespace lanewise::detail::sparse {

/// Rows, columns and entries each stay below this, so that rows, pieces and terms together can be
/// counted in an int32.
inline constexpr std::int64_t size_limit = 1'000'000'000;

class Pattern {
 public:
  /// Both tensors are int32, and are its own from now on. It waits.
  Pattern(const Shape& its_shape, const Tensor& its_offsets, const Tensor& its_columns);

  struct Transposed {
    std::shared_ptr<const Pattern> pattern;
    Tensor order;  // For each of its entries, the position of the original.
  };
  /// These two are worked out at their first use, even in a recording, and are then kept.
  const Transposed& transposed() const;
  const Tensor& entry_rows() const;

  const Shape shape;
  const Tensor offsets, columns;  // Read-only, because the kernels do not check them.
  const Partition partition;

 private:
  template <class T, class Make>
  const T& cached(std::optional<T>& slot, const Make& make) const;

  mutable std::mutex mutex_;
  mutable std::optional<Transposed> transposed_;
  mutable std::optional<Tensor> entry_rows_;
};

/// The pattern of entries that are in row-major order.
std::shared_ptr<const Pattern> compress(const Shape& shape, const Tensor& rows,
                                        const Tensor& columns);

}  // namespace lanewise::detail::sparse
