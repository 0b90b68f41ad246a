// The words of format version 1, and what each means to this release. A file holds the words, never
// the numbers of an enumeration. No word may change its meaning or go: when the IR changes, the
// reader must translate. docs/file-format.md lists them.
#pragma once

#include <algorithm>
#include <array>

#include "io/library/wire.hpp"
#include "ir/slope_marks.hpp"

namespace lanewise::detail::io {

template <class T, std::size_t Count>
struct Words {
  std::array<std::string_view, Count> words;
  std::array<T, Count> meanings;

  T read(Reader& in) const { return meanings[in.word(words)]; }
  void write(Writer& out, T meaning) const {
    const auto found = std::ranges::find(meanings, meaning);
    require_form(found != meanings.end(), "it uses something that the format has no word for");
    out.text(words[found - meanings.begin()]);
  }
};

inline constexpr Words<DType, 13> type_words = {
    {"float32", "int32", "bool", "int8", "int16", "int64", "uint8", "uint16", "uint32", "uint64",
     "float16", "bfloat16", "float64"},
    {float32, int32, bool_, int8, int16, int64, uint8, uint16, uint32, uint64, float16, bfloat16,
     float64}};
inline constexpr Words<Role, 6> role_words = {
    {"value", "in", "out", "inout", "shared", "local"},
    {Role::value, Role::in, Role::out, Role::inout, Role::shared, Role::local}};
inline constexpr Words<bool, 2> kind_words = {{"kernel", "stencil"}, {false, true}};
inline constexpr Words<Bits, 3> choice_words = {{"plain", "rare", "slope"}, {0, 1, ir::slope_mark}};
inline constexpr Words<Bounds, 3> bounds_words = {
    {"report", "quiet", "unchecked"}, {Bounds::report, Bounds::quiet, Bounds::unchecked}};
inline constexpr Words<Atomic, 9> atomic_words = {
    {"add", "min", "max", "and", "or", "xor", "load", "exchange", "compare_exchange"},
    {Atomic::add, Atomic::min, Atomic::max, Atomic::bit_and, Atomic::bit_or, Atomic::bit_xor,
     Atomic::load, Atomic::exchange, Atomic::compare_exchange}};
inline constexpr Words<Op, 9> combiner_words = {
    {"add", "sub", "mul", "min", "max", "and", "or", "xor", "cast"},
    {Op::add, Op::sub, Op::mul, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor, Op::cast}};
inline constexpr Words<GroupPart, 3> part_words = {
    {"inclusive", "exclusive", "total"},
    {GroupPart::inclusive, GroupPart::exclusive, GroupPart::total}};

/// What follows an instruction's operands, in this order.
namespace detail_of {
enum : std::uint16_t {
  array = 1 << 0,
  field = 1 << 1,
  axis = 1 << 2,
  sides = 1 << 3,
  arguments = 1 << 4,
  results = 1 << 5,
  part = 1 << 6,
  combiner = 1 << 7,
  atomic = 1 << 8,
  choice = 1 << 9,
  position = 1 << 10,
  value = 1 << 11,
  flag = 1 << 12,
  body = 1 << 13,
  else_body = 1 << 14,
};
}  // namespace detail_of

struct OperationWord {
  std::string_view word;
  Op op;
  unsigned details = 0;
};

std::span<const OperationWord> operation_words();
/// Both throw `Malformed` for an operation that a file cannot hold.
const OperationWord& operation_named(std::string_view word);
const OperationWord& word_for(Op op);

}  // namespace lanewise::detail::io
