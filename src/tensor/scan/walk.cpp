#include "tensor/scan/walk.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

Position of_part(ir::Builder& out, int part, Position position) {
  position.insert(position.begin(), out.at(position[0]).like(part));
  return position;
}

/// `visit` gets each running total. That is kept apart from any carry, beside which small floats
/// would be rounded again and again.
template <class Visit>
Expr walk_plainly(const Scan& scan, const Job::Argument& source, const Chunk& chunk,
                  const Visit& visit) {
  ir::Builder& out = *chunk.row.builder;
  const Expr total = out.variable(scan.method.identity()[0]);
  out.for_(chunk.begin, chunk.end, [&](Expr k) {
    const Expr next =
        out.apply(scan.combine, {out.get(total), source(chunk.at(k)).cast(scan.accumulator())});
    out.set(total, next);
    visit(k, next);
  });
  return out.get(total);
}

/// The significand takes in the elements as they are, for as long as it stays moderate.
template <class Visit>
Unpacked walk_product(const Product& product, const Job::Argument& source, const Chunk& chunk,
                      const State& carry, const Visit& visit) {
  ir::Builder& out = *chunk.row.builder;
  const Floats& floats = product.floats;
  const auto with_factors = [&](Unpacked number) {
    State state = floats.factors_for(number.exponent);
    state.push_back(number.exponent);
    return state;
  };
  const Unpacked start = product.number_of(carry);
  const Expr significand = out.variable(start.significand);
  const Running scale(with_factors(start));
  out.for_(chunk.begin, chunk.end, [&](Expr k) {
    const Expr element = source(chunk.at(k)).cast(floats.type);
    const Expr before = out.get(significand);
    const Expr next = before * element;
    out.set(significand, next);
    out.if_(~floats.is_moderate(floats.magnitude(next)), [&] {
      // After a zero, an infinity or NaN, only a flushed element could make `next` wrong.
      out.if_(
          floats.flushes ? out.boolean(true) : ~floats.is_special(floats.magnitude(before)), [&] {
            const Unpacked exact =
                floats.normalized(Unpacked{before, scale.get().back()} * floats.unpack(element));
            out.set(significand, exact.significand);
            scale.set(with_factors(exact));
          });
    });
    visit(k, floats.pack(out.get(significand), scale.get()));
  });
  return {out.get(significand), scale.get().back()};
}

/// Lowers the results before the chunk's last to `limit`, as far back as they ascend.
void cap_earlier(const Scan& scan, const Job::Argument& source, const Job::Argument& result,
                 const Chunk& chunk, Expr limit) {
  ir::Builder& out = *chunk.row.builder;
  const Expr stored = limit.cast(result.type());
  out.for_(chunk.begin.like(1), chunk.end - chunk.begin, [&](Expr back) {
    const Expr k = chunk.end - back - 1;
    out.break_if(source(chunk.at(k + 1)).cast(scan.accumulator()) < 0);
    out.break_if(~(result(chunk.at(k)) > stored));
    result.store(chunk.at(k), stored);
  });
}

void walk_states(const Scan& scan, const Job::Argument& source, const Job::Argument& result,
                 const Chunk& chunk, const State& carry) {
  ir::Builder& out = *chunk.row.builder;
  const Running total(carry);
  out.for_(chunk.begin, chunk.end, [&](Expr k) {
    const State next = scan.method.combine(total.get(), load_state(scan, source, chunk.at(k)));
    total.set(next);
    for (int part = 0; part < std::ssize(next); ++part)
      result.store(of_part(out, part, chunk.at(k)), as_unsigned(next[part]));
  });
}

}  // namespace

State load_state(const Scan& scan, const Job::Argument& totals, const Position& position) {
  if (scan.method.traits.plain) return {totals(position)};
  ir::Builder& out = *scan.method.identity()[0].builder;
  State words;
  for (int part = 0; part < scan.method.traits.parts; ++part)
    words.push_back(totals(of_part(out, part, position)));
  return scan.method.restore(words);
}

State total_of(const Scan& scan, const Job::Argument& source, const Chunk& chunk) {
  if (const Product* product = scan.product()) {
    return product->state_of(
        walk_product(*product, source, chunk, product->identity(), [](Expr, Expr) {}));
  }
  return {walk_plainly(scan, source, chunk, [](Expr, Expr) {})};
}

void walk(const Scan& scan, const Job::Argument& source, const Job::Argument& result,
          const Chunk& chunk, const Carry& carry) {
  if (scan.has_states()) return walk_states(scan, source, result, chunk, carry.before);
  const auto store = [&](Expr k, Expr total) { result.store(chunk.at(k), total); };
  if (const Product* product = scan.product()) {
    walk_product(*product, source, chunk, carry.before, store);
    return;
  }
  ir::Builder& out = *chunk.row.builder;
  const Running last_two({carry.before[0], carry.before[0]});
  walk_plainly(scan, source, chunk, [&](Expr k, Expr total) {
    const Expr carried = out.apply(scan.combine, {carry.before[0], total});
    store(k, carried);
    if (carry.after) last_two.set({last_two.get()[1], carried});
  });
  if (!carry.after) return;
  // The last result is often above the next chunk's start, and the one before it seldom.
  const Expr limit = *carry.after;
  const State ends = last_two.get();
  store(chunk.end - 1, out.select(ends[1] > limit, limit, ends[1]));
  out.if_(ends[0] > limit, [&] { cap_earlier(scan, source, result, chunk, limit); });
}

}  // namespace lanewise::detail::tensor
