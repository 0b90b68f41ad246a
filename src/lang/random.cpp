// Records the draws of random numbers.
#include "lanewise/lang/random.hpp"

#include "core/report.hpp"
#include "lanewise/lang/random_sequence.hpp"
#include "lang/philox.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail {
namespace {

WordPair words_in(const Operand& given, Location where) {
  Recorder& recorder = Recorder::current();
  const auto word = [&](Bits bits) { return recorder.builder.constant(uint32, bits); };
  const Number value =
      given.is_literal() ? given.number : Number(recorder.read(given.handle).type(), 0);
  if (!is_integer(value.type)) {
    recorder.fail(recorder.site(where), "a seed, a position and a draw must be integers.",
                  "convert the value to an integer type.");
  }
  if (given.is_literal()) return {word(value.bits), word(value.bits >> 32)};
  return words_of(recorder.read(given.handle));
}

Handle number_from(const RandomBlock& block, Distribution distribution, DType type,
                   const Operand* bounds, Location where) {
  Recorder& recorder = Recorder::current();
  const bool whole = distribution == Distribution::integers;
  if (whole ? !is_integer(type) : !is_float(type)) {
    recorder.fail(recorder.site(where),
                  fmt::format("these random numbers cannot have the type {}.", to_string(type)),
                  "use a float type for uniform and normal, and an integer type for integers.");
  }
  if (!whole) {
    return recorder.hold(distribution == Distribution::uniform ? uniform_from(block, type)
                                                               : normal_from(block, type));
  }
  // `high` may be one past the type's range, so the bounds are checked in their own types.
  ir::Expr valid = recorder.builder.boolean(true);
  const auto bound = [&](const Operand& given, int less) {
    const Number number = given.number;
    if (given.is_literal() ? is_float(number.type) : is_float(recorder.read(given.handle).type())) {
      recorder.fail(recorder.site(where), "random::integers is given a bound that is a float.",
                    "convert it to an integer.");
    }
    if (given.is_literal()) {
      const Number end(number.type == uint64 && number.bits != 0 ? uint64 : int64,
                       number.bits - less);
      valid = valid & recorder.builder.boolean(fits(end, type) &&
                                               (less == 0 || number.bits != lowest_bits(int64) ||
                                                number.type == uint64));
      return recorder.builder.constant(type, end);
    }
    const ir::Expr own = recorder.read(given.handle);
    const ir::Expr end = own - less;
    const ir::Expr converted = end.cast(type);
    valid =
        valid & (end <= own) & (converted.cast(own.type()) == end) & ((converted < 0) == (end < 0));
    return converted;
  };
  const ir::Expr low = bound(bounds[0], 0);
  const ir::Expr last = bound(bounds[1], 1);
  valid = valid & (low <= last);
  return recorder.hold(recorder.builder.require(
      integer_from(block, low, last), valid,
      {.file = where.file,
       .line = where.line,
       .text = "random::integers needs low < high, and a type that holds the numbers between"}));
}

}  // namespace

Handle random_number(Distribution distribution, DType type, const Operand* place, Location where) {
  const WordPair seed = words_in(place[0], where);
  const WordPair position = words_in(place[1], where);
  return number_from(random_block(seed, position, words_in(place[2], where)), distribution, type,
                     place + 3, where);
}

SequenceState start_sequence(const Operand& seed, const Operand& position, Location where) {
  const auto hold = [&](const Operand& given, Handle* variables) {
    for (const ir::Expr word : words_in(given, where))
      *variables++ = Recorder::current().hold(word);
  };
  SequenceState state;
  hold(seed, state.seed);
  hold(position, state.position);
  hold(Number(0), state.draw);
  return state;
}

Handle next_random(const SequenceState& state, Distribution distribution, DType type,
                   const Operand* bounds, Location where) {
  Recorder& recorder = Recorder::current();
  const auto read = [&](const Handle* words) {
    return WordPair{recorder.read(words[0]), recorder.read(words[1])};
  };
  const WordPair seed = read(state.seed), position = read(state.position), draw = read(state.draw);
  const ir::Expr low = draw[0] + 1;
  recorder.builder.set(recorder.variable(state.draw[0]), low);
  recorder.builder.set(recorder.variable(state.draw[1]), draw[1] + (low == 0).cast(uint32));
  return number_from(random_block(seed, position, draw), distribution, type, bounds, where);
}

void philox_block(const Handle* words, Handle* result) {
  Recorder& recorder = Recorder::current();
  const auto word = [&](int k) { return recorder.read(words[k], uint32); };
  const RandomBlock counter = {word(0), word(1), word(2), word(3)};
  const RandomBlock block = philox(counter, {word(4), word(5)});
  for (int k = 0; k < 4; ++k) result[k] = recorder.hold(block[k]);
}

}  // namespace lanewise::detail
