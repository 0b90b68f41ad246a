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
  const ir::Expr low = recorder.read(place[3], type);
  const ir::Expr high = recorder.read(place[4], type);
  record_check(recorder.hold(low < high), "random::integers needs low < high", where);
  return recorder.hold(integer_from(block, low, high - 1));
}

void philox_block(const Handle* words, Handle* result) {
  Recorder& recorder = Recorder::current();
  const auto word = [&](int k) { return recorder.read(words[k], uint32); };
  const RandomBlock counter = {word(0), word(1), word(2), word(3)};
  const RandomBlock block = philox(counter, {word(4), word(5)});
  for (int k = 0; k < 4; ++k) result[k] = recorder.hold(block[k]);
}

}  // namespace lanewise::detail
