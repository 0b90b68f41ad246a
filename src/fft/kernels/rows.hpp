// Transforms on a processor, where each lane of a vector has a column of its own. So every
// butterfly is plain vector arithmetic with scalar twiddles, whatever the length. The columns go
// back and forth between two halves of a local array, which stays in the caches.
//
// The length and the radices are arguments, so one kernel serves many lengths.
#pragma once

#include "fft/kernels/butterflies.hpp"
#include "fft/kernels/form.hpp"

namespace lanewise::detail::fourier {

class Rows {
 public:
  /// `roots` starts with those of the length, which is an int32. `radices` is `number::radices`.
  Rows(const PassForm& form, const AnyArray& roots, const Value& length, const Value& radices);

  /// Rows are numbered through both halves. The columns start at `from`.
  Complex at(const Value& row) const { return read_complex(array_, row); }
  void put(const Value& row, const Complex& z) const { write_complex(array_, row, 0, z); }
  /// Transposes a square, which has a row for each lane.
  void turn(const Value& first) const;
  void transform();

  Value from;

 private:
  /// Does a butterfly. Its inputs start at the row `first`, the twiddle of the second is root
  /// number `turn`, and its outputs start at `target`.
  using Join = std::function<void(const Value& first, const Value& turn, const Value& target)>;

  /// One of Stockham's stages.
  void stage(const Value& radix, const Value& done, const Value& blocks, const Join& join) const;
  void fixed_stage(int radix, const Value& done, const Value& blocks) const;
  /// As `butterfly` of an odd prime, but in loops.
  void general_stage(const Value& radix, const Value& done, const Value& blocks) const;

  const PassForm& form_;
  const AnyArray& roots_;
  const AnyArray array_;
  const Value length_, radices_;
  const Value half_;  // The first row of the second half.
};

}  // namespace lanewise::detail::fourier
