#include "tensor/scan/walk.hpp"

namespace lanewise::detail::tensor {
namespace {

Position of_part(int part, const Position& position) {
  Position whole{position[0].like(part)};
  for (const Value& index : position) whole.push_back(index);
  return whole;
}

/// `visit` gets each running total. That is kept apart from any carry, beside which small floats
/// would be rounded again and again.
template <class Visit>
Value walk_plainly(const Scanner& scan, const AnyArray& source, const Chunk& chunk,
                   const Visit& visit) {
  Value total = scan.method().identity()[0];
  for (const Value& k : range(chunk.begin, chunk.end)) {
    const Value next = scan.combine(total, cast(source[chunk.at(k)], scan.accumulator()));
    total = next;
    visit(k, next);
  }
  return total;
}

/// The significand takes in the elements as they are, for as long as it stays moderate.
template <class Visit>
Unpacked walk_product(const FloatProduct& product, const AnyArray& source, const Chunk& chunk,
                      const State& carry, const Visit& visit) {
  const Floats& floats = product.floats;
  const auto with_factors = [&](const Unpacked& number) {
    State state = floats.factors_for(number.exponent);
    state.push_back(number.exponent);
    return state;
  };
  const Unpacked start = product.number_of(carry);
  Value significand = start.significand;
  Running scale(with_factors(start));
  for (const Value& k : range(chunk.begin, chunk.end)) {
    const Value element = cast(source[chunk.at(k)], floats.type);
    const Value before = significand;
    const Value next = before * element;
    significand = next;
    if_(!floats.is_moderate(floats.magnitude(next)), [&] {
      // After a zero, an infinity or NaN, only a flushed element could make `next` wrong.
      if_(floats.flushes ? Value(bool_, true) : !floats.is_special(floats.magnitude(before)), [&] {
        const Unpacked exact =
            floats.normalized(Unpacked{before, scale.get().back()} * floats.unpack(element));
        significand = exact.significand;
        scale.set(with_factors(exact));
      });
    });
    visit(k, floats.pack(significand, scale.get()));
  }
  return {significand, scale.get().back()};
}

/// Lowers the results before the chunk's last to `limit`, as far back as they ascend.
void cap_earlier(const Scanner& scan, const AnyArray& source, const AnyArray& result,
                 const Chunk& chunk, const Value& limit) {
  const Value stored = cast(limit, result.dtype());
  for (const Value& back : range(chunk.begin.like(1), chunk.end - chunk.begin)) {
    const Value k = chunk.end - back - 1;
    if_(cast(source[chunk.at(k + 1)], scan.accumulator()) < 0, [] { break_(); });
    if_(!(result[chunk.at(k)] > stored), [] { break_(); });
    result[chunk.at(k)] = stored;
  }
}

void walk_states(const Scanner& scan, const AnyArray& source, const AnyArray& result,
                 const Chunk& chunk, const State& carry) {
  Running total(carry);
  for (const Value& k : range(chunk.begin, chunk.end)) {
    const State next = scan.method().combine(total.get(), load_state(scan, source, chunk.at(k)));
    total.set(next);
    store_state(scan, result, chunk.at(k), next);
  }
}

}  // namespace

State load_state(const Scanner& scan, const AnyArray& totals, const Position& position) {
  if (scan.traits.plain) return {totals[position]};
  State words;
  for (int part = 0; part < scan.traits.parts; ++part)
    words.push_back(totals[of_part(part, position)]);
  return scan.method().restore(words);
}

void store_state(const Scanner& scan, const AnyArray& totals, const Position& position,
                 const State& state) {
  if (scan.traits.plain) {
    totals[position] = state[0];
    return;
  }
  for (int part = 0; part < std::ssize(state); ++part)
    totals[of_part(part, position)] = word_of(state[part], scan.traits.word());
}

State total_of(const Scanner& scan, const AnyArray& source, const Chunk& chunk) {
  if (const FloatProduct* product = scan.product()) {
    return product->state_of(walk_product(*product, source, chunk, product->identity(),
                                          [](const Value& /*place*/, const Value& /*total*/) {}));
  }
  return {walk_plainly(scan, source, chunk, [](const Value& /*place*/, const Value& /*total*/) {})};
}

void walk(const Scanner& scan, const AnyArray& source, const AnyArray& result, const Chunk& chunk,
          const Carry& carry) {
  if (scan.has_states) return walk_states(scan, source, result, chunk, carry.before);
  const auto store = [&](const Value& k, const Value& total) {
    result[chunk.at(k)] = cast(total, result.dtype());
  };
  if (const FloatProduct* product = scan.product()) {
    walk_product(*product, source, chunk, carry.before, store);
    return;
  }
  Running last_two({carry.before[0], carry.before[0]});
  walk_plainly(scan, source, chunk, [&](const Value& k, const Value& total) {
    const Value carried = scan.combine(carry.before[0], total);
    store(k, carried);
    if (carry.after) last_two.set({last_two.get()[1], carried});
  });
  if (!carry.after) return;
  // The last result is often above the next chunk's start, and the one before it seldom.
  const Value limit = *carry.after;
  const State ends = last_two.get();
  store(chunk.end - 1, select(ends[1] > limit, limit, ends[1]));
  if_(ends[0] > limit, [&] { cap_earlier(scan, source, result, chunk, limit); });
}

}  // namespace lanewise::detail::tensor
