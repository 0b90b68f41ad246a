// Atomic operations that naga cannot translate, done under locks. It has none for the least or the
// greatest of floats, and version 29 aborts if the result of a compare-and-swap is used.
#pragma once

#include "compute/foreign/spirv/builder.hpp"

namespace lanewise::detail::foreign::spirv {

inline constexpr Word lock_count = 4096;

/// The buffer that follows the slots: two words for `watch_loops`, and then the locks.
Id declare_spare(Module& module, std::size_t binding);

/// A function that does `op` to a word of a variable from `declare_words`, and returns what the
/// word held. It takes the word's index, the operand, and the value to compare with.
Id define_locked(Builder& out, Op op, Id words, Id spare);

/// The operands of an atomic operation that orders nothing else.
std::vector<Id> relaxed(Module& module, Word space, spv::Op op, Id pointer,
                        const std::vector<Id>& values);

}  // namespace lanewise::detail::foreign::spirv
