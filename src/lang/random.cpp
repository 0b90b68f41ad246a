// Records the draws of random numbers.
#include "lanewise/lang/random.hpp"

#include "core/report.hpp"
#include "lang/philox.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail {

Handle random_number(Distribution distribution, DType type, const Operand* place, Location where) {
  Recorder& recorder = Recorder::current();
  const bool whole = distribution == Distribution::integers;
  if (whole ? !is_integer(type) : !is_float(type)) {
    recorder.fail(recorder.site(where),
                  fmt::format("these random numbers cannot have the type {}.", to_string(type)),
                  "use a float type for uniform and normal, and an integer type for integers.");
  }
  const auto words = [&](const Operand& given) -> WordPair {
    const auto word = [&](Bits bits) { return recorder.builder.constant(uint32, bits); };
    const Number value =
        given.is_literal() ? given.number : Number(recorder.read(given.handle).type(), 0);
    if (!is_integer(value.type)) {
      recorder.fail(recorder.site(where), "a seed, a position and a draw must be integers.",
                    "convert the value to an integer type.");
    }
    if (given.is_literal()) return {word(value.bits), word(value.bits >> 32)};
    return words_of(recorder.read(given.handle));
  };
  const WordPair seed = words(place[0]);
  const WordPair position = words(place[1]);
  const RandomBlock block = random_block(seed, position, words(place[2]));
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
  const ir::Expr low = bound(place[3], 0);
  const ir::Expr last = bound(place[4], 1);
  valid = valid & (low <= last);
  return recorder.hold(recorder.builder.require(
      integer_from(block, low, last), valid,
      {.file = where.file,
       .line = where.line,
       .text = "random::integers needs low < high, and a type that holds the numbers between"}));
}

void philox_block(const Handle* words, Handle* result) {
  Recorder& recorder = Recorder::current();
  const auto word = [&](int k) { return recorder.read(words[k], uint32); };
  const RandomBlock counter = {word(0), word(1), word(2), word(3)};
  const RandomBlock block = philox(counter, {word(4), word(5)});
  for (int k = 0; k < 4; ++k) result[k] = recorder.hold(block[k]);
}

}  // namespace lanewise::detail
