#include "passes/reproducible/accumulators.hpp"

#include <algorithm>

#include "ir/tiles.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

using ir::Expr;
using ir::Instr;

using Place = Accumulators::Place;

/// Another access at the position of `like`. It shares its site, and so reports the same faults.
Instr beside(ir::Builder& out, const Instr& like, Op op, Place place) {
  const std::vector<ir::Array>& arrays = out.program().arrays;
  Instr access{.op = op,
               .type = arrays[place.array].element.fields[place.field].type,
               .args = {like.args.begin(), like.args.begin() + arrays[like.array].rank},
               .array = place.array,
               .field = place.field,
               .axis = like.axis,
               .site = like.site};
  if (place.position >= 0) access.args.push_back(out.constant(int32, place.position));
  return access;
}

Expr update(ir::Builder& out, const Instr& like, Atomic kind, Place place, Expr value) {
  Instr atomic = beside(out, like, Op::atomic, place);
  atomic.args.insert(atomic.args.end(), 2, value);
  atomic.bits = static_cast<Bits>(kind);
  return out.emit(std::move(atomic));
}

/// A tile steers no branch, so its atomics must be harmless where the condition fails.
void where(ir::Builder& out, const Instr& access, Expr condition,
           const std::function<void()>& body) {
  ir::is_tile_access(access) ? body() : void(out.if_(condition, body));
}

}  // namespace

Accumulators::Accumulators(const ElementType& element, const std::vector<int>& fields,
                           bool has_short_atomics, bool its_has_axis)
    : has_axis(its_has_axis), is_halved_(has_short_atomics) {
  for (const int field : fields) {
    slots_.push_back({field, FixedPoint(element.fields[field].type), word_count});
    word_count = slots_.back().last_word() + 1;
  }
  words_type.size = tags_type.size = 8 * (has_axis ? 1 : word_count);
  for (int offset = 0; offset < words_type.size; offset += 4) {
    if (is_halved_ || offset % 8 == 0)
      words_type.fields.push_back({is_halved_ ? uint32 : uint64, offset});
    if (offset % 8 == 4) tags_type.fields.push_back({uint32, offset});
  }
}

Place Accumulators::place_of(int word, bool is_upper_half) const {
  const int within = has_axis ? 0 : word;
  return {words, is_halved_ ? 2 * within + (is_upper_half ? 1 : 0) : within, has_axis ? word : -1};
}

const Accumulators::Slot& Accumulators::slot_of(const Instr& access) const {
  return *std::ranges::find(slots_, access.field, &Slot::field);
}

Expr Accumulators::read_tag(ir::Builder& out, const Instr& access) const {
  const int last = slot_of(access).last_word();
  if (tags >= 0)
    return out.emit(
        beside(out, access, Op::load, {tags, has_axis ? 0 : last, has_axis ? last : -1}));
  const Expr none = out.constant(words_type.fields[0].type, 0);
  const Expr found = update(out, access, Atomic::load, place_of(last, true), none);
  return is_halved_ ? found : (found >> 32).cast(uint32);
}

void Accumulators::raise_tag(ir::Builder& out, const Instr& access, Expr seen, bool is_sum) const {
  const FixedPoint& format = slot_of(access).format;
  const int rank = out.program().arrays[access.array].rank;
  const Expr tag = format.packed(is_sum ? format.tag_of(out.at(access.args[rank]))
                                        : out.constant(uint32, format.private_tag()));
  where(out, access, seen < tag, [&] {
    update(out, access, Atomic::max, place_of(slot_of(access).last_word(), true),
           is_halved_ ? tag : tag.cast(uint64) << 32);
  });
}

void Accumulators::add(ir::Builder& out, const Instr& sum, Expr seen, Expr drop) const {
  const FixedPoint& format = slot_of(sum).format;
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

  // Out of range the tag is 0, and so are the parts.
  Instr inside = sum;
  if (!ir::is_tile_access(sum)) inside.site = out.add_site({.file = {}, .array = known_in_range});
  for (int next = slot_of(sum).first_word; const Expr found : format.parts_of(term, tag, drop)) {
    const int word = next++;
    const Expr part = out.select(is_plain, found.like(0), found);
    where(out, sum, part != 0, [&] {
      if (!is_halved_) return void(update(out, inside, Atomic::add, place_of(word), part));
      const Expr lower = part.cast(uint32);
      const Expr carries = update(out, inside, Atomic::add, place_of(word), lower) + lower < lower;
      const Expr upper = (part >> 32).cast(uint32) + carries.cast(uint32);
      out.if_(upper != 0, [&] { update(out, inside, Atomic::add, place_of(word, true), upper); });
    });
  }
}

void Accumulators::finish(ir::Builder& out, int array, Expr drop,
                          const std::function<Expr(Place)>& read,
                          const std::function<void(Place, Expr)>& write) const {
  for (const Slot& slot : slots_) {
    std::vector<Expr> own;
    for (int word = slot.first_word; word <= slot.last_word(); ++word) {
      const Expr found = read(place_of(word)).cast(uint64);
      own.push_back(is_halved_ ? found | read(place_of(word, true)).cast(uint64) << 32 : found);
    }
    const Expr tag = slot.format.unpacked((own.back() >> 32).cast(uint32));
    out.if_((tag != 0) & (tag != slot.format.private_tag()), [&] {
      write({array, slot.field}, slot.format.total(read({array, slot.field}), own, drop));
    });
  }
}

}  // namespace lanewise::detail::passes
