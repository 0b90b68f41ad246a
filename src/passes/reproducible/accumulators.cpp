#include "passes/reproducible/accumulators.hpp"

#include <algorithm>

#include "ir/tiles.hpp"

namespace lanewise::detail::passes {
namespace {

using ir::Expr;
using ir::Instr;

/// Another access at the position of `like`, which is one to an array of the same shape.
Instr beside(ir::Builder& out, const Instr& like, Op op, int array, int field) {
  const ir::Array& target = out.program().arrays[array];
  return {.op = op,
          .type = target.element.fields[field].type,
          .args = {like.args.begin(), like.args.begin() + target.rank},
          .array = array,
          .field = field,
          .axis = like.axis,
          .site = like.site};
}

/// A tile steers no branch, so its atomics must be harmless where the condition fails.
void where(ir::Builder& out, const Instr& access, Expr condition,
           const std::function<void()>& body) {
  ir::is_tile_access(access) ? body() : void(out.if_(condition, body));
}

}  // namespace

ElementType words_element(int count, bool has_short_atomics) {
  const DType type = has_short_atomics ? uint32 : uint64;
  ElementType element{"exact sums", 8 * count, {}};
  for (int offset = 0; offset < element.size; offset += size_of(type))
    element.fields.push_back({type, offset});
  return element;
}

Expr read_word(const ElementType& element, int word, const std::function<Expr(int)>& read) {
  if (element.fields[0].type == uint64) return read(word);
  const Expr lower = read(2 * word).cast(uint64);
  return lower | read(2 * word + 1).cast(uint64) << 32;
}

Accumulators::Accumulators(const ElementType& element, std::vector<int> its_fields,
                           bool has_short_atomics)
    : fields(std::move(its_fields)) {
  for (const int field : fields) {
    const FixedPoint& format = formats_.emplace_back(element.fields[field].type);
    first_words_.push_back(first_words_.back() + format.word_count());
  }
  words_type = words_element(first_words_.back(), has_short_atomics);
}

ElementType Accumulators::tags_element() const {
  ElementType element{"tags", words_type.size, {}};
  for (int slot = 0; slot < std::ssize(fields); ++slot)
    element.fields.push_back({uint32, 8 * last_word(slot) + 4});
  return element;
}

int Accumulators::slot_of(int field) const {
  return static_cast<int>(std::ranges::find(fields, field) - fields.begin());
}

Expr Accumulators::update(ir::Builder& out, const Instr& like, Atomic kind, int field,
                          Expr value) const {
  Instr atomic = beside(out, like, Op::atomic, words, field);
  atomic.args.insert(atomic.args.end(), 2, value);
  atomic.bits = static_cast<Bits>(kind);
  return out.emit(std::move(atomic));
}

Expr Accumulators::read_upper_half(ir::Builder& out, const Instr& access) const {
  const int slot = slot_of(access.field), word = last_word(slot);
  if (tags >= 0) return out.emit(beside(out, access, Op::load, tags, slot));
  if (is_halved()) return update(out, access, Atomic::load, 2 * word + 1, out.constant(uint32, 0));
  return (update(out, access, Atomic::load, word, out.constant(uint64, 0)) >> 32).cast(uint32);
}

void Accumulators::raise_tag(ir::Builder& out, const Instr& access, bool is_sum) const {
  const int slot = slot_of(access.field), word = last_word(slot);
  const FixedPoint& format = formats_[slot];
  const Expr tag =
      format.packed(is_sum ? format.tag_of(out.at(access.args[out.program().arrays[words].rank]))
                           : out.constant(uint32, format.private_tag()));
  where(out, access, read_upper_half(out, access) < tag, [&] {
    is_halved() ? update(out, access, Atomic::max, 2 * word + 1, tag)
                : update(out, access, Atomic::max, word, tag.cast(uint64) << 32);
  });
}

void Accumulators::add(ir::Builder& out, const Instr& sum, Expr drop) const {
  const int slot = slot_of(sum.field), rank = out.program().arrays[words].rank;
  const FixedPoint& format = formats_[slot];
  const Expr term = out.at(sum.args[rank]);
  const Expr tag = format.unpacked(read_upper_half(out, sum));
  // If lanes race, a term can be larger than the survey saw it.
  const Expr is_plain = (tag == format.private_tag()) | (format.tag_of(term) > tag);
  const auto add_plainly = [&](Expr value) {
    Instr plain = sum;
    plain.args[rank] = plain.args[rank + 1] = value;
    out.emit(std::move(plain));
  };
  if (ir::is_tile_access(sum)) {
    add_plainly(out.select(is_plain, term, term.like(-0.0)));
  } else {
    out.if_rarely(is_plain, [&] { add_plainly(term); });
  }

  int word = first_words_[slot];
  for (const Expr found : format.parts_of(term, tag, drop)) {
    const Expr part = out.select(is_plain, found.like(0), found);
    where(out, sum, part != 0, [&] {
      if (!is_halved()) return void(update(out, sum, Atomic::add, word, part));
      const Expr lower = part.cast(uint32);
      const Expr carries = update(out, sum, Atomic::add, 2 * word, lower) + lower < lower;
      const Expr upper = (part >> 32).cast(uint32) + carries.cast(uint32);
      out.if_(upper != 0, [&] { update(out, sum, Atomic::add, 2 * word + 1, upper); });
    });
    ++word;
  }
}

void Accumulators::finish(ir::Builder& out, int array, Expr drop,
                          const std::function<Expr(int, int)>& read,
                          const std::function<void(int, int, Expr)>& write) const {
  for (int slot = 0; slot < std::ssize(fields); ++slot) {
    const FixedPoint& format = formats_[slot];
    std::vector<Expr> own;
    for (int word = first_words_[slot]; word <= last_word(slot); ++word)
      own.push_back(read_word(words_type, word, [&](int field) { return read(words, field); }));
    const Expr tag = format.unpacked((own.back() >> 32).cast(uint32));
    out.if_((tag != 0) & (tag != format.private_tag()), [&] {
      write(array, fields[slot], format.total(read(array, fields[slot]), own, drop));
    });
  }
}

}  // namespace lanewise::detail::passes
