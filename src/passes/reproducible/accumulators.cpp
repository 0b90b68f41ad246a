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

Accumulators::Accumulators(const ElementType& element, const std::vector<int>& fields,
                           bool has_short_atomics)
    : is_halved_(has_short_atomics) {
  const DType type = is_halved_ ? uint32 : uint64;
  for (const int field : fields) {
    Slot& slot = slots_.emplace_back(Slot{field, FixedPoint(element.fields[field].type)});
    for (int word = 0; word < slot.format.word_count(); ++word) {
      ElementType& plane = plane_types[std::min(word, 1)];
      slot.words.push_back({std::min(word, 1), static_cast<int>(plane.fields.size())});
      for (const int end = plane.size + 8; plane.size < end; plane.size += size_of(type))
        plane.fields.push_back({type, plane.size});
    }
    tags_type.size = plane_types[1].size;
    tags_type.fields.push_back({uint32, tags_type.size - 4});
  }
}

const Accumulators::Slot& Accumulators::slot_of(const Instr& access) const {
  return *std::ranges::find(slots_, access.field, &Slot::field);
}

Expr Accumulators::update(ir::Builder& out, const Instr& like, Atomic kind, Word word,
                          Expr value) const {
  Instr atomic = beside(out, like, Op::atomic, planes[word.plane], word.field);
  atomic.args.insert(atomic.args.end(), 2, value);
  atomic.bits = static_cast<Bits>(kind);
  return out.emit(std::move(atomic));
}

Expr Accumulators::read_tag(ir::Builder& out, const Instr& access) const {
  const Slot& slot = slot_of(access);
  const Word last = slot.words.back();
  if (tags >= 0)
    return out.emit(beside(out, access, Op::load, tags, static_cast<int>(&slot - slots_.data())));
  if (is_halved_)
    return update(out, access, Atomic::load, upper_half(last), out.constant(uint32, 0));
  return (update(out, access, Atomic::load, last, out.constant(uint64, 0)) >> 32).cast(uint32);
}

void Accumulators::raise_tag(ir::Builder& out, const Instr& access, Expr seen, bool is_sum) const {
  const FixedPoint& format = slot_of(access).format;
  const Word last = slot_of(access).words.back();
  const int rank = out.program().arrays[access.array].rank;
  const Expr tag = format.packed(is_sum ? format.tag_of(out.at(access.args[rank]))
                                        : out.constant(uint32, format.private_tag()));
  where(out, access, seen < tag, [&] {
    is_halved_ ? update(out, access, Atomic::max, upper_half(last), tag)
               : update(out, access, Atomic::max, last, tag.cast(uint64) << 32);
  });
}

void Accumulators::add(ir::Builder& out, const Instr& sum, Expr seen, Expr drop) const {
  const auto& [field, format, words] = slot_of(sum);
  const int rank = out.program().arrays[sum.array].rank;
  const Expr term = out.at(sum.args[rank]), tag = format.unpacked(seen);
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

  const std::vector<Expr> parts = format.parts_of(term, tag, drop);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Word word = words[k];
    const Expr part = out.select(is_plain, parts[k].like(0), parts[k]);
    where(out, sum, part != 0, [&] {
      if (!is_halved_) return void(update(out, sum, Atomic::add, word, part));
      const Expr lower = part.cast(uint32);
      const Expr carries = update(out, sum, Atomic::add, word, lower) + lower < lower;
      const Expr upper = (part >> 32).cast(uint32) + carries.cast(uint32);
      out.if_(upper != 0, [&] { update(out, sum, Atomic::add, upper_half(word), upper); });
    });
  }
}

void Accumulators::finish(ir::Builder& out, int array, Expr drop,
                          const std::function<Expr(int, int)>& read,
                          const std::function<void(int, int, Expr)>& write) const {
  for (const Slot& slot : slots_) {
    std::vector<Expr> words;
    for (const auto [plane, field] : slot.words) {
      const Expr word = read(planes[plane], field).cast(uint64);
      words.push_back(is_halved_ ? word | read(planes[plane], field + 1).cast(uint64) << 32 : word);
    }
    const Expr tag = slot.format.unpacked((words.back() >> 32).cast(uint32));
    out.if_((tag != 0) & (tag != slot.format.private_tag()), [&] {
      write(array, slot.field, slot.format.total(read(array, slot.field), words, drop));
    });
  }
}

}  // namespace lanewise::detail::passes
