#include "sparse/pattern.hpp"

#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/work/submit.hpp"

namespace lanewise::detail::sparse {
namespace {

Tensor read_only(const Tensor& x) { return eval(x).viewed(x.layout(), false); }

}  // namespace

Pattern::Pattern(const Shape& its_shape, const Tensor& its_offsets, const Tensor& its_columns)
    : shape(its_shape),
      offsets(read_only(its_offsets)),
      columns(read_only(its_columns)),
      partition(offsets) {}

// Threads may race to make it, so that none waits for the device under a lock.
template <class T, class Make>
const T& Pattern::cached(std::optional<T>& slot, const Make& make) const {
  std::unique_lock lock(mutex_);
  if (slot) return *slot;
  lock.unlock();
  if (is_recording()) queue_results(offsets.device().state());  // The pause must not run them.
  const RecordingScope paused(nullptr);
  T made = make();
  lock.lock();
  return slot ? *slot : slot.emplace(std::move(made));
}

const Pattern::Transposed& Pattern::transposed() const {
  return cached(transposed_, [&] {
    const Tensor order = eval(astype(argsort(columns), int32));
    const Tensor rows = owners_in(offsets, columns.size());
    return Transposed{compress({shape[1], shape[0]}, take(columns, order), take(rows, order)),
                      order};
  });
}

const Tensor& Pattern::entry_rows() const {
  return cached(entry_rows_, [&] { return owners_in(offsets, columns.size()); });
}

std::shared_ptr<const Pattern> compress(const Shape& shape, const Tensor& rows,
                                        const Tensor& columns) {
  const Tensor offsets = searchsorted(rows, count_up(shape[0] + 1, rows.device()));
  return std::make_shared<Pattern>(shape, astype(offsets, int32), astype(columns, int32));
}

}  // namespace lanewise::detail::sparse
