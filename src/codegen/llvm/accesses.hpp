// Loads, stores and atomics for a vector of lanes.
#pragma once

#include <string>

#include "codegen/llvm/arithmetic.hpp"
#include "codegen/llvm/machine.hpp"

namespace lanewise::detail::llvm_ir {

/// One field of an array, at an offset for each lane.
struct Access {
  DType type;
  std::string base;     // Points to the field of element 0.
  std::int64_t stride;  // The bytes from one element to the next.
  Lanes offset;
  Reg running;  // The lanes that have come this far; never none.
  Reg enabled;
  bool shared_by_threads;
};

/// Lanes that are not enabled give 0.
Reg read(Writer& out, const Machine& machine, const Access& access);
void write(Writer& out, const Machine& machine, const Access& access, const Reg& value);
/// Whether the lanes take every other element, as they do for one part of complex numbers.
bool is_alternating(const Access& access);
/// Two such writes, of which the second is to the elements after the first's.
void write_pairs(Writer& out, const Machine& machine, const Access& first, const Reg& first_value,
                 const Access& second, const Reg& second_value);
/// The result is meaningless unless `used`.
Reg update(Writer& out, const Access& access, Atomic kind, const Reg& value, const Reg& expected,
           bool used);
/// Adds to two or four aligned float32 of a global array, with one exchange for each lane.
void add_neighbours(Writer& out, const Access& access, const std::vector<Reg>& terms);
/// One atomic for the whole vector, whose offset, switch and value are scalars.
void update_once(Writer& out, const Access& access, Atomic kind, const Reg& value);

}  // namespace lanewise::detail::llvm_ir
