// Atomics, one lane at a time. One thread runs a whole group, so only global arrays need locks.
#include "codegen/llvm/accesses.hpp"
#include "ir/evaluate.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

Reg as_bits(Writer& out, const Reg& reg) {
  if (reg.type == bool_) return out.resize(reg, uint8);
  return out.convert("bitcast", reg, unsigned_of_size(size_of(reg.type)));
}

Reg update_private(Writer& out, const std::string& pointer, Atomic kind, const Reg& value,
                   const Reg& expected) {
  Reg old = out.load(value.type, false, pointer);
  if (kind == Atomic::load) return old;
  Reg next = value;
  if (kind == Atomic::compare_exchange) {
    next = out.select(out.compare("eq", as_bits(out, old), as_bits(out, expected)), value, old);
  } else if (kind != Atomic::exchange) {
    next = compute(out, ir::combining_op(kind), value.type, {{old}, {value}}, every_lane()).value;
  }
  out.store(next, pointer);
  return old;
}

const char* opcode_of(Atomic kind, DType type) {
  switch (kind) {
    case Atomic::add: return "add";
    case Atomic::min: return is_signed(type) ? "min" : "umin";
    case Atomic::max: return is_signed(type) ? "max" : "umax";
    case Atomic::bit_and: return "and";
    case Atomic::bit_or: return "or";
    case Atomic::bit_xor: return "xor";
    default: return "xchg";
  }
}

/// Adds to the floats at `pointer`, whose bytes make one integer, and gives what they were.
///
/// This is not left to `atomicrmw fadd`. On an AArch64 without LSE, LLVM 19 drops the status of
/// that loop's exclusive store, and so loses updates.
std::string add_floats(Writer& out, const std::string& pointer, const std::string& floats,
                       const std::string& added, std::size_t bytes) {
  const std::string word = fmt::format("i{}", 8 * bytes);
  // A first guess that is torn only fails the exchange.
  const std::string seen = out.stack(floats);
  out.line("store {} {}, ptr {}", floats,
           out.named("load volatile {}, ptr {}, align {}", floats, pointer, bytes), seen);
  const std::string again = out.label();
  out.start(again);
  const std::string old = out.named("load {}, ptr {}", floats, seen);
  const std::string sum = out.named("fadd {} {}, {}", floats, old, added);
  const auto as_word = [&](const std::string& name) {
    return out.named("bitcast {} {} to {}", floats, name, word);
  };
  const std::string expected = as_word(old);
  const std::string pair =
      out.named("cmpxchg ptr {0}, {1} {2}, {1} {3} monotonic monotonic, align {4}", pointer, word,
                expected, as_word(sum), bytes);
  out.line("store {} {}, ptr {}", word, out.named("extractvalue {{{}, i1}} {}, 0", word, pair),
           seen);
  out.leave_unless({bool_, false, out.named("extractvalue {{{}, i1}} {}, 1", word, pair)}, again);
  return old;
}

Reg update_global(Writer& out, const std::string& pointer, Atomic kind, const Reg& value,
                  const Reg& expected) {
  const DType type = value.type;
  if (kind == Atomic::add && is_float(type))
    return {type, false,
            add_floats(out, pointer, out.type(type, false), value.name, size_of(type))};
  Reg word = as_bits(out, value);
  const std::string word_type = out.type(word.type, false);
  if (kind == Atomic::load) {
    word.name =
        out.named("load atomic {}, ptr {} monotonic, align {}", word_type, pointer, size_of(type));
  } else if (kind == Atomic::compare_exchange) {
    const std::string pair = out.named("cmpxchg ptr {}, {}, {} monotonic monotonic", pointer,
                                       out.operand(as_bits(out, expected)), out.operand(word));
    word.name = out.named("extractvalue {{{}, i1}} {}, 0", word_type, pair);
  } else {
    word.name = out.named("atomicrmw {} ptr {}, {} monotonic", opcode_of(kind, type), pointer,
                          out.operand(word));
  }
  return type == bool_ ? out.compare("ne", word, integer(uint8, 0))
                       : out.convert("bitcast", word, type);
}

/// Adds to one counter with one locked instruction for the whole vector.
Reg add_together(Writer& out, const Access& access, const Reg& mask, const Reg& value, bool used) {
  Reg zero = integer(access.type, 0);
  const Reg terms = out.splat(out.select(mask, value, zero));
  const Reg total{
      access.type, false,
      out.call(out.type(access.type, false), "vector.reduce.add." + out.suffix(access.type, true),
               {out.operand(terms)})};
  const std::string pointer = out.advance(access.base, access.offset.value, access.stride);
  const Cell count = out.cell(access.type, false);
  out.set(count,
          out.choose(
              out.any(mask), [&] { return update_global(out, pointer, Atomic::add, total, zero); },
              [&] { return zero; }));
  if (!used) return zero;
  return out.each_lane(mask, {value}, &access.type,
                       [&](const Reg& /*lane*/, const std::vector<Reg>& own) {
                         Reg old = out.get(count);
                         out.set(count, out.binary("add", old, own[0]));
                         return old;
                       });
}

}  // namespace

void add_neighbours(Writer& out, const Access& access, const std::vector<Reg>& terms) {
  const std::string floats = fmt::format("<{} x float>", terms.size());
  const auto add = [&](const Reg& /*lane*/, const std::vector<Reg>& own) {
    const std::string pointer = out.advance(access.base, own.back(), access.stride);
    std::string added = "poison";
    for (std::size_t k = 0; k < terms.size(); ++k)
      added = out.named("insertelement {} {}, {}, i32 {}", floats, added, out.operand(own[k]), k);
    add_floats(out, pointer, floats, added, 4 * terms.size());
    return Reg{};
  };
  std::vector<Reg> operands = terms;
  operands.push_back(spread(out, access.offset));
  const Reg mask = out.both(access.running, access.enabled);
  if (out.lanes == 1) return out.if_(mask, [&] { add({}, operands); }, {}, Odds::likely);
  out.each_lane(mask, operands, nullptr, add);
}

void update_once(Writer& out, const Access& access, Atomic kind, const Reg& value) {
  const auto update_one = access.shared_by_threads ? update_global : update_private;
  out.if_(access.enabled, [&] {
    update_one(out, out.advance(access.base, access.offset.value, access.stride), kind, value,
               value);
  });
}

Reg update(Writer& out, const Access& access, Atomic kind, const Reg& value, const Reg& expected,
           bool used) {
  const Reg mask = out.both(access.running, access.enabled);
  const auto update_one = access.shared_by_threads ? update_global : update_private;
  if (out.lanes == 1) {
    return out.choose(
        mask,
        [&] {
          return update_one(out, out.advance(access.base, access.offset.value, access.stride), kind,
                            value, expected);
        },
        [&] { return constant(access.type, 0); }, Odds::likely);
  }
  if (access.shared_by_threads && access.offset.is_uniform() && kind == Atomic::add &&
      is_integer(access.type)) {
    return add_together(out, access, mask, value, used);
  }
  const Reg old = out.each_lane(
      mask, {spread(out, access.offset), value, expected}, used ? &access.type : nullptr,
      [&](const Reg& /*lane*/, const std::vector<Reg>& own) {
        return update_one(out, out.advance(access.base, own[0], access.stride), kind, own[1],
                          own[2]);
      });
  return used ? old : constant(access.type, 0);
}

}  // namespace lanewise::detail::llvm_ir
