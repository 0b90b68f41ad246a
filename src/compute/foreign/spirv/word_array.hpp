// Memory that naga cannot declare as it is laid out, or that several variables view. It is declared
// as an array of words, and each access works out where its scalars are.
#pragma once

#include "compute/foreign/spirv/builder.hpp"
#include "compute/foreign/spirv/layout.hpp"
#include "compute/foreign/spirv/origins.hpp"

namespace lanewise::detail::foreign::spirv {

/// A variable that holds a block of words. A storage buffer's has no stated length.
Id declare_words(Module& module, Word space, std::uint64_t bytes);

class WordArray {
 public:
  /// With `always_atomic`, every load and store is atomic. With a buffer of `locks`, every atomic
  /// operation that writes takes one.
  WordArray(Builder& builder, Word space, Layout::Rule rule, std::uint64_t bytes,
            bool always_atomic, Id locks);

  Id variable() const { return variable_; }

  Id load(const Origin& origin);
  void store(const Origin& origin, Id value);
  /// `value` is what an operation other than a load takes.
  Id atomic(const Instruction& it, const Origin& origin, Id value);
  Id length(const Origin& origin, Word member);

 private:
  /// The sum of its three parts, of which the first two may be missing.
  struct Address {
    Placed placed;
    Id words = 0;
    Id bytes = 0;
    std::uint64_t fixed = 0;
  };
  /// Where a scalar starts: its word, and its bit in that.
  struct Spot {
    Id word;
    Id shift;
  };
  /// The bits of a word that a store sets.
  struct Patch {
    Word mask = 0;
    Id bits = 0;
  };

  Address locate(const Origin& origin);
  Address part_of(Address whole, std::uint64_t index);
  Spot spot_of(const Address& address);
  Id sum(Id a, Id b);
  Id pointer_to(Id word);
  Id apply(spv::Op op, Id word, std::vector<Id> values);
  Id load_word(Id word);
  void store_word(Id word, Id value);
  Id load_at(const Address& address);
  void store_at(const Address& address, Id value, std::map<std::uint64_t, Patch>& patches);
  void patch(Id word, Id mask, Id bits);

  Builder& out_;
  Module& module_;
  Word space_;
  Layout layout_;
  bool always_atomic_;
  Id locks_;
  Id variable_;
  std::map<Op, Id> locked_;
};

}  // namespace lanewise::detail::foreign::spirv
