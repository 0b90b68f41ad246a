// One pass of a transform, with its sizes. kernels/form.hpp explains them.
#pragma once

#include <tuple>

#include "fft/kernels/form.hpp"

namespace lanewise::detail::fourier {

/// Names an array of complex constants.
struct Table {
  enum class Kind : std::uint8_t {
    none,
    roots,         // exp(-2 pi i k / length)
    stage_roots,   // For each stage, its twiddle r of butterfly k at r * done + k; then for the way
                   // back.
    column_roots,  // Those of a column, and then `padded` twiddles for each row. One radix is the
                   // columns.
    chirp,         // exp(-pi i k^2 / length)
    filter,        // The spectrum, of `padded` terms, that Bluestein's convolution multiplies by.
  };

  bool operator<(const Table& other) const {
    return std::tie(kind, length, padded, radices, is_reproducible) <
           std::tie(other.kind, other.length, other.padded, other.radices, other.is_reproducible);
  }

  Kind kind = Kind::none;
  std::int64_t length = 0, padded = 0;
  std::vector<int> radices = {};
  bool is_reproducible = false;  // Of a filter, which a transform computes.
};

struct Side {
  std::int64_t extent = 0, limit = 0;
  double sign = 1;  // Of the imaginary parts.
};

struct Pass {
  /// The real numbers that it writes.
  std::int64_t result_size() const {
    return before * store.extent * after * (form.store.is_real() ? 1 : 2);
  }
  /// Whether each line writes just what it reads.
  bool may_be_in_place() const {
    return form.load.fold == Fold::none && form.store.fold == Fold::none &&
           load.extent == store.extent && (done == parts || length == 1);
  }

  PassForm form;
  std::int64_t before = 1, parts = 1, after = 1, done = 1, length = 1;
  std::int64_t real_length = 0;
  Side load = {}, store = {};
  double scale = 1;
  /// Those of a processor's strategies, for which they are no part of the code.
  std::vector<int> radices = {};
  Table roots = {}, weights = {}, filter = {};
  /// Without these, the roots that fold a real signal are computed.
  Table real_roots = {};
  /// Its time for each element, where a plain copy takes 1.
  double cost = 1;
};

}  // namespace lanewise::detail::fourier
