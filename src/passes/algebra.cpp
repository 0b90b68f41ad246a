#include "passes/algebra.hpp"

#include <array>
#include <bit>
#include <string_view>

#include "ir/evaluate.hpp"
#include "ir/slope_marks.hpp"

namespace lanewise::detail::passes {

using ir::Instr;
using ir::Value;

namespace {

/// Whether `term` is `chain`, or one of the last in a chain such as `((a & b) & c) & d`.
bool has_term(const ir::Program& program, Op op, Value chain, Value term) {
  for (int depth = 0; depth < 32 && chain != term && program[chain].op == op; ++depth) {
    if (program[chain].args[1] == term) return true;
    chain = program[chain].args[0];
  }
  return chain == term;
}

}  // namespace

std::size_t Algebra::Hash::operator()(const Key& key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof(Bits)});
}

Algebra::Key Algebra::key_of(const Instr& instr, Bits version) {
  Key key;
  key.reserve(4 + instr.args.size());
  key = {static_cast<Bits>(instr.op) << 8 | static_cast<Bits>(instr.type), instr.bits,
         static_cast<Bits>(instr.array) << 32 | static_cast<Bits>(instr.field) << 8 | instr.axis,
         version};
  key.insert(key.end(), instr.args.begin(), instr.args.end());
  return key;
}

std::optional<Value> Algebra::find(const Instr& instr, Bits version) const {
  const auto found = known_.find(key_of(instr, version));
  return found != known_.end() ? std::optional(found->second) : std::nullopt;
}

void Algebra::equate(const Instr& instr, Bits version, Value value) {
  const auto [entry, is_new] = known_.try_emplace(key_of(instr, version), value);
  if (is_new) scope_.push_back(&entry->first);
}

void Algebra::forget_since(std::size_t mark) {
  for (; scope_.size() > mark; scope_.pop_back()) known_.erase(known_.find(*scope_.back()));
}

std::optional<Bits> Algebra::constant_of(Value value) const {
  return made(value).op == Op::constant ? std::optional(made(value).bits) : std::nullopt;
}

Value Algebra::make(Instr instr, Bits version) {
  if (ir::is_arithmetic(instr.op)) {
    if (ir::has(instr.op, ir::trait::commutes) && constant_of(instr.args[0]))
      std::swap(instr.args[0], instr.args[1]);
    const Value simpler = reduce(instr);
    if (simpler != ir::no_value) return simpler;
  }
  const auto [entry, is_new] = known_.try_emplace(key_of(instr, version));
  if (is_new) {
    entry->second = out_.emit(std::move(instr));
    scope_.push_back(&entry->first);
  }
  return entry->second;
}

Value Algebra::make(Op op, Value a, Value b) {
  return make({.op = op, .type = made(a).type, .args = {a, b}});
}

Value Algebra::constant(DType type, Bits bits) {
  return make({.op = Op::constant, .type = type, .bits = wrap(bits, type)});
}

/// A simpler value than `instr`, if there is one.
Value Algebra::reduce(const Instr& instr) {
  const Value first = instr.args[0];
  std::array<Bits, 3> constants{};
  std::size_t known = 0;
  for (; known < instr.args.size() && constant_of(instr.args[known]); ++known)
    constants[known] = made(instr.args[known]).bits;
  if (known == instr.args.size()) {
    return constant(instr.type, ir::evaluate(instr.op, made(first).type, instr.type, constants[0],
                                             constants[1], constants[2]));
  }
  if (instr.op == Op::select) {
    if (ir::is_slope_mark(instr)) return ir::no_value;
    if (known > 0) return instr.args[constants[0] != 0 ? 1 : 2];
    return instr.args[1] == instr.args[2] ? instr.args[1] : ir::no_value;
  }
  if (is_float(made(first).type)) return ir::no_value;
  if (instr.op == Op::bit_not && made(first).op == Op::bit_not) return made(first).args[0];
  if (instr.op == Op::cast && made(first).op == Op::cast && is_integer(instr.type)) {
    // Converting there and back loses nothing unless the middle type is narrower.
    const Value source = made(first).args[0];
    if (made(source).type == instr.type && is_integer(made(first).type) &&
        size_of(made(first).type) >= size_of(instr.type))
      return source;
  }
  if (const Value simpler = apply_ranges(instr); simpler != ir::no_value) return simpler;
  if (instr.args.size() == 2 && constant_of(instr.args[1])) {
    const Value simpler = apply_identity(instr.op, first, instr.args[1]);
    if (simpler != ir::no_value) return simpler;
  }
  return lifts_constants_ && is_integer(instr.type) ? lift_constant(instr) : ir::no_value;
}

Value Algebra::apply_ranges(const Instr& instr) {
  if (is_float(instr.type)) return ir::no_value;
  if (const Interval own = ranges_.of(instr); own.low == own.high)
    return constant(instr.type, static_cast<Bits>(own.low));
  const Value x = instr.args.front();
  const Value y = instr.args.back();
  const Interval a = ranges_[x];
  const Interval b = ranges_[y];
  switch (instr.op) {
    case Op::eq:
    case Op::le: return x == y ? constant(bool_, 1) : ir::no_value;
    case Op::ne:
    case Op::lt:
    case Op::sub: return x == y ? constant(instr.type, 0) : ir::no_value;
    case Op::bit_and:
    case Op::bit_or: return has_term(out_.program(), instr.op, x, y) ? x : ir::no_value;
    case Op::abs: return a.low >= 0 ? x : ir::no_value;
    case Op::min: return a.high <= b.low ? x : b.high <= a.low ? y : ir::no_value;
    case Op::max: return a.high <= b.low ? y : b.high <= a.low ? x : ir::no_value;
    case Op::rem: return a.low >= 0 && a.high < b.low ? x : ir::no_value;
    case Op::floor_div: return a.low >= 0 && b.low >= 0 ? make(Op::div, x, y) : ir::no_value;
    case Op::floor_mod: return a.low >= 0 && b.low >= 0 ? make(Op::rem, x, y) : ir::no_value;
    default: return ir::no_value;
  }
}

Value Algebra::apply_identity(Op op, Value x, Value number) {
  const Bits bits = made(number).bits;
  const DType type = made(x).type;
  const bool all_ones = bits == wrap(~Bits{0}, type);
  const bool rounds_down = op == Op::floor_div || op == Op::floor_mod || ranges_[x].low >= 0;
  if (ir::has(op, ir::trait::divides) && lifts_constants_ && rounds_down &&
      std::has_single_bit(bits) && bits <= highest_bits(type)) {
    return op == Op::div || op == Op::floor_div
               ? make(Op::shr, x, constant(type, std::countr_zero(bits)))
               : make(Op::bit_and, x, constant(type, bits - 1));
  }
  switch (op) {
    case Op::add:
    case Op::bit_xor:
    case Op::shl:
    case Op::shr: return bits == 0 ? x : ir::no_value;
    case Op::sub: return make(Op::add, x, constant(type, -bits));
    case Op::mul: return bits == 1 ? x : bits == 0 ? number : ir::no_value;
    case Op::div: return bits == 1 ? x : ir::no_value;
    case Op::bit_and: return all_ones ? x : bits == 0 ? number : ir::no_value;
    case Op::bit_or: return bits == 0 ? x : all_ones ? number : ir::no_value;
    default: return ir::no_value;
  }
}

/// The two terms of `value`, if it is `x + constant`.
std::optional<std::pair<Value, Value>> Algebra::split_sum(Value value) const {
  if (made(value).op != Op::add || !constant_of(made(value).args[1])) return std::nullopt;
  return std::pair(made(value).args[0], made(value).args[1]);
}

Value Algebra::lift_constant(const Instr& instr) {
  const auto left = split_sum(instr.args[0]);
  if (instr.op == Op::index_cast && left) {
    // The sum is in range, so taking a small positive term off it cannot wrap.
    const Bits term = made(left->second).bits;
    if (term >= 1U << 20) return ir::no_value;
    const Value base = make({.op = Op::index_cast, .type = instr.type, .args = {left->first}});
    return make(Op::add, base, constant(instr.type, term));
  }
  if (instr.op != Op::add && instr.op != Op::sub && instr.op != Op::mul) return ir::no_value;
  const Value other = instr.args[1];
  if (left && constant_of(other)) {
    const Value base = instr.op == Op::mul ? make(Op::mul, left->first, other) : left->first;
    return make(Op::add, base, make(instr.op, left->second, other));
  }
  if (instr.op == Op::mul) return ir::no_value;
  if (left) return make(Op::add, make(instr.op, left->first, other), left->second);
  if (const auto right = split_sum(other))
    return make(instr.op, make(instr.op, instr.args[0], right->first), right->second);
  return ir::no_value;
}

}  // namespace lanewise::detail::passes
