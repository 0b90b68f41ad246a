#include "compute/foreign/spirv/word_array.hpp"

#include "compute/foreign/spirv/locks.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

Id declare_words(Module& module, Word space, std::uint64_t bytes) {
  const Word stride = space == StorageClassUniform ? 16 : 4;
  Instruction array{OpTypeRuntimeArray, 0, module.new_id(), {module.type(uint32, stride / 4)}};
  if (space != StorageClassStorageBuffer) {
    array.op = OpTypeArray;
    array.operands.push_back(module.word(static_cast<Word>((bytes + stride - 1) / stride)));
  }
  const Id block = module.declare({OpTypeStruct, 0, module.new_id(), {module.declare(array)}});
  module.decorate(array.id, DecorationArrayStride, stride);
  module.decorate(block, DecorationBlock);
  module.decorate(block, DecorationOffset, 0, 0);
  return module.variable(space, block);
}

WordArray::WordArray(Builder& builder, Word space, Layout::Rule rule, std::uint64_t bytes,
                     bool always_atomic, Id locks)
    : out_(builder),
      module_(builder.module),
      space_(space),
      layout_(module_, rule),
      always_atomic_(always_atomic),
      locks_(locks),
      variable_(declare_words(module_, space, bytes)) {}

Id WordArray::sum(Id a, Id b) { return a == 0 ? b : out_.apply(OpIAdd, a, b); }

WordArray::Address WordArray::part_of(Address whole, std::uint64_t index) {
  whole.fixed += layout_.offset(whole.placed, index);
  whole.placed = layout_.part(whole.placed, index);
  return whole;
}

WordArray::Address WordArray::locate(const Origin& origin) {
  Address address{{module_.pointee(origin.variable)}};
  for (const Id index : origin.indices) {
    if (const std::optional<Bits> known = module_.bits(index)) {
      address = part_of(address, *known);
      continue;
    }
    const std::uint64_t stride = layout_.stride(address.placed);
    Id& total = stride % 4 == 0 ? address.words : address.bytes;
    const Id count = out_.resize(uint32, index);
    total = sum(total, out_.apply_bits(OpIMul, count, stride % 4 == 0 ? stride / 4 : stride));
    address = part_of(address, 0);
  }
  return address;
}

WordArray::Spot WordArray::spot_of(const Address& address) {
  const Id word = sum(address.words, module_.word(static_cast<Word>(address.fixed / 4)));
  const auto rest = static_cast<Word>(address.fixed % 4);
  if (address.bytes == 0) return {word, module_.word(8 * rest)};
  const Id byte = out_.apply_bits(OpIAdd, address.bytes, rest);
  return {sum(word, out_.apply_bits(OpShiftRightLogical, byte, 2)),
          out_.apply_bits(OpShiftLeftLogical, out_.apply_bits(OpBitwiseAnd, byte, 3), 3)};
}

Id WordArray::pointer_to(Id word) {
  const Id first = module_.word(0);
  if (space_ != StorageClassUniform) return out_.chain(variable_, {first, word});
  return out_.chain(variable_, {first, out_.apply_bits(OpShiftRightLogical, word, 2),
                                out_.apply_bits(OpBitwiseAnd, word, 3)});
}

Id WordArray::apply(Op op, Id word, std::vector<Id> values) {
  if (locks_ != 0 && op != OpAtomicLoad) {
    Id& function = locked_[op];
    if (function == 0) function = define_locked(out_, op, variable_, locks_);
    values.resize(2, values[0]);
    return out_.emit(OpFunctionCall, module_.type(uint32), {function, word, values[0], values[1]});
  }
  return out_.emit(op, op == OpAtomicStore ? 0 : module_.type(uint32),
                   relaxed(module_, space_, op, pointer_to(word), values));
}

Id WordArray::load_word(Id word) {
  return always_atomic_ ? apply(OpAtomicLoad, word, {}) : out_.load(pointer_to(word));
}

void WordArray::store_word(Id word, Id value) {
  if (always_atomic_) {
    apply(OpAtomicStore, word, {value});
  } else {
    out_.store(pointer_to(word), value);
  }
}

Id WordArray::load_at(const Address& address) {
  const Id type = address.placed.type;
  if (!module_[type].is_in(OpTypeBool, OpTypeFloat))
    return out_.assemble(type, [&](Word k) { return load_at(part_of(address, k)); });
  const DType scalar = module_.scalar(type);
  const auto [word, shift] = spot_of(address);
  const Id bits = load_word(word);
  if (scalar == bool_) return out_.resize(bool_, bits);
  if (size_of(scalar) == 4) return out_.cast(type, bits);
  if (size_of(scalar) == 8) {
    return out_.cast(type, out_.compose(module_.type(uint32, 2),
                                        {bits, load_word(out_.apply_bits(OpIAdd, word, 1))}));
  }
  return out_.cast(type, out_.resize(unsigned_of_size(size_of(scalar)),
                                     out_.apply(OpShiftRightLogical, bits, shift)));
}

Id WordArray::load(const Origin& origin) { return load_at(locate(origin)); }

/// Other lanes may be writing the rest of the word.
void WordArray::patch(Id word, Id mask, Id bits) {
  apply(OpAtomicAnd, word, {out_.emit(OpNot, module_.type(uint32), {mask})});
  apply(OpAtomicOr, word, {bits});
}

void WordArray::store_at(const Address& address, Id value,
                         std::map<std::uint64_t, Patch>& patches) {
  const Id type = address.placed.type;
  if (!module_[type].is_in(OpTypeBool, OpTypeFloat)) {
    for (Word k = 0; k < module_.part_count(type); ++k)
      store_at(part_of(address, k), out_.part(value, k), patches);
    return;
  }
  if (module_.scalar(type) == bool_) value = out_.resize(uint32, value);
  const int size = size_of(out_.scalar_of(value));
  const auto [word, shift] = spot_of(address);
  if (size >= 4) {
    const Id words = out_.cast(module_.type(uint32, size / 4), value);
    store_word(word, out_.part(words, 0));
    if (size == 8) {
      const Id next = out_.apply_bits(OpIAdd, word, 1);
      store_word(next, out_.part(words, 1));
    }
    return;
  }
  const Word mask = (1U << 8 * size) - 1;
  const Id bits =
      out_.apply(OpShiftLeftLogical,
                 out_.resize(uint32, out_.cast_scalars(unsigned_of_size(size), value)), shift);
  if (address.bytes != 0)
    return patch(word, out_.apply(OpShiftLeftLogical, module_.word(mask), shift), bits);
  Patch& gathered = patches[address.fixed / 4];
  gathered = {gathered.mask | mask << 8 * (address.fixed % 4), sum(gathered.bits, bits)};
}

void WordArray::store(const Origin& origin, Id value) {
  const Address address = locate(origin);
  std::map<std::uint64_t, Patch> patches;
  store_at(address, value, patches);
  for (const auto& [offset, gathered] : patches) {
    const Id word = sum(address.words, module_.word(static_cast<Word>(offset)));
    if (gathered.mask == ~Word{0}) {
      store_word(word, gathered.bits);
    } else {
      patch(word, module_.word(gathered.mask), gathered.bits);
    }
  }
}

Id WordArray::atomic(const Instruction& it, const Origin& origin, Id value) {
  const Address address = locate(origin);
  const DType scalar = module_.scalar(address.placed.type);
  if (size_of(scalar) != 4) {
    module_.refuse(std::string("an atomic operation on ") + to_string(scalar) + " in this place",
                   "use 32 bits; or 64-bit integers in a plain array, and no compare-and-swap.");
  }
  const Id type = module_.type(uint32);
  const Id word = spot_of(address).word;
  std::vector<Id> values;
  if (value != 0) values.push_back(out_.cast(type, value));
  if (it.op == OpAtomicCompareExchange) values.push_back(out_.cast(type, it[5]));
  const Id old = apply(it.op, word, values);
  return it.type == 0 ? 0 : out_.cast(it.type, old);
}

Id WordArray::length(const Origin& origin, Word member) {
  const Address array = part_of(locate(origin), member);
  const Id words = out_.emit(OpArrayLength, module_.type(uint32), {variable_, 0});
  const Id bytes = out_.apply_bits(OpISub, out_.apply_bits(OpIMul, words, 4), array.fixed);
  return out_.apply_bits(OpUDiv, bytes, layout_.stride(array.placed));
}

}  // namespace lanewise::detail::foreign::spirv
