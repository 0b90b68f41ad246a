// Joins reads, or writes, of neighbouring elements or fields into aligned vector accesses:
//
//   read(4 * i); read(4 * i + 1)    becomes    v = read_vector(4 * i); extract(v, 0); extract(v, 1)
#include <algorithm>
#include <map>
#include <utility>

#include "passes/alignment.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class Merger : public Rewriter {
 public:
  Merger(const Program& source, const Context& context)
      : Rewriter(source), context_(context), vector_of_(source.instrs.size(), -1) {}

 private:
  /// Accesses of one kind to one array, whose offsets differ by constants and which can be
  /// reordered: by their distance in bytes.
  using Family = std::map<Bits, Value>;
  /// An operation and an array.
  using Kind = std::pair<Op, int>;
  /// By their offsets' base.
  using Families = std::map<Value, Family>;

  /// It is read where its first member was, or written where its last one was.
  struct Vector {
    Block members;
    Bits width;
    Value result = ir::no_value;
    int seen = 0;
  };

  void rewrite_block(const Block& block) override {
    std::map<Kind, Families> open;
    for (const Value value : block) {
      const Instr& instr = in[value];
      if (ir::is_pure(instr.op)) continue;
      const bool candidate = can_merge(in, context_.facts, instr);
      const SplitOffset offset = candidate ? split_offset(in, instr.args[0]) : SplitOffset{};
      const ElementType* element = candidate ? &in.arrays[instr.array].element : nullptr;
      const Bits place = candidate ? static_cast<Bits>(offset.constant) * element->size +
                                         element->fields[instr.field].offset
                                   : 0;
      const Kind own_kind{instr.op, instr.array};
      Family own = candidate ? std::exchange(open[own_kind][offset.base], {}) : Family();
      if (own.contains(place)) find_vectors(instr.array, offset.base, std::exchange(own, {}));
      for (auto& [kind, families] : open) {
        if (!families.empty() && blocks(value, kind)) close(kind, families);
      }
      if (!candidate) continue;
      own[place] = value;
      open[own_kind][offset.base] = std::move(own);
    }
    for (auto& [kind, families] : open) close(kind, families);
    Rewriter::rewrite_block(block);
  }

  void close(const Kind& kind, Families& families) {
    for (const auto& [base, family] : families) find_vectors(kind.second, base, family);
    families.clear();
  }

  /// Whether the members of a family cannot move across `value`.
  bool blocks(Value value, const Kind& kind) const {
    return in.any_of(value, [&](const Instr& instr) {
      if (ir::is_jump(instr.op) || instr.op == Op::barrier || instr.op == Op::call) return true;
      return ir::is_access(instr.op) && in.may_alias(instr.array, kind.second) &&
             (kind.first == Op::write || ir::is_memory_write(instr.op));
    });
  }

  DType type_of(Value access) const {
    return in.arrays[in[access].array].element.fields[in[access].field].type;
  }

  void find_vectors(int array, Value base, const Family& family) {
    const int widest = std::min(context_.target.vector_bytes,
                                known_alignment(in, base) * in.arrays[array].element.alignment());
    for (const auto& [place, first] : family) {
      const int size = size_of(type_of(first));
      for (int bytes = widest; bytes > size && vector_of_[first] < 0; bytes /= 2) {
        Block members;
        for (int at = 0; at < bytes && place % bytes == 0; at += size) {
          const auto found = family.find(place + at);
          if (found == family.end() || type_of(found->second) != type_of(first)) break;
          members.push_back(found->second);
        }
        // One read may also take a fourth field of the same element, which nothing uses.
        const ElementType& element = in.arrays[array].element;
        const bool may_skip =
            in[first].op == Op::read && bytes == 4 * size && element.size % bytes == 0 &&
            element.fields.size() * size == static_cast<std::size_t>(element.size);
        if (std::ssize(members) < bytes / size - (may_skip ? 1 : 0)) continue;
        for (const Value member : members) vector_of_[member] = static_cast<int>(vectors_.size());
        vectors_.push_back({members, static_cast<Bits>(bytes / size)});
      }
    }
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (vector_of_[value] < 0) return copy(value, instr);
    Vector& vector = vectors_[vector_of_[value]];
    const Instr& first = in[vector.members.front()];
    const auto start = [&] {
      const SplitOffset offset = split_offset(in, first.args[0]);
      const Expr constant = arg(instr, 0).like(offset.constant);
      return offset.base == ir::no_value ? constant : out.at(new_value[offset.base]) + constant;
    };
    ++vector.seen;
    if (instr.op == Op::read) {
      if (vector.seen == 1) {
        vector.result = out.emit({.op = Op::read_vector,
                                  .type = instr.type,
                                  .args = {start()},
                                  .array = instr.array,
                                  .field = first.field,
                                  .bits = vector.width});
      }
      const Bits position = std::ranges::find(vector.members, value) - vector.members.begin();
      return out.emit(
          {.op = Op::extract, .type = instr.type, .args = {vector.result}, .bits = position});
    }
    if (vector.seen < std::ssize(vector.members)) return ir::no_value;
    Instr write{
        .op = Op::write_vector, .args = {start()}, .array = instr.array, .field = first.field};
    for (const Value member : vector.members) write.args.push_back(arg(in[member], 2));
    return out.emit(std::move(write));
  }

  const Context& context_;
  std::vector<int> vector_of_;
  std::vector<Vector> vectors_;
};

}  // namespace

Program merge_accesses(const Program& program, const Context& context) {
  return context.target.vector_bytes == 0 ? program : Merger(program, context).run();
}

}  // namespace lanewise::detail::passes
