#include "codegen/wgsl/accesses.hpp"

#include <fmt/format.h>

#include "codegen/wgsl/values.hpp"
#include "core/report.hpp"

namespace lanewise::detail::wgsl {
namespace {

using fmt::format;

std::string word_at(const Store& store, const std::string& index) {
  if (store.vectors) return format("{0}[{1} >> 2u][{1} & 3u]", store.name, index);
  return format("{}[{}]", store.name, index);
}

std::string to_word(const Store& store, const std::string& bits) {
  return store.signed_words ? format("bitcast<i32>({})", bits) : bits;
}

std::string from_word(const Store& store, const std::string& word) {
  return store.signed_words ? format("bitcast<u32>({})", word) : word;
}

std::string read_word(const Store& store, const std::string& index) {
  const std::string word = word_at(store, index);
  return store.atomic ? from_word(store, format("atomicLoad(&{})", word)) : word;
}

std::string advanced(const std::string& address, int units) {
  return units == 0 ? address : format("({} + {}u)", address, units);
}

/// WGSL's function for an atomic, and the expression that gives the same from `old` and `operand`.
std::pair<const char*, const char*> spell(Atomic kind) {
  switch (kind) {
    case Atomic::add: return {"atomicAdd", "old + operand"};
    case Atomic::min: return {"atomicMin", "min(old, operand)"};
    case Atomic::max: return {"atomicMax", "max(old, operand)"};
    case Atomic::bit_and: return {"atomicAnd", "old & operand"};
    case Atomic::bit_or: return {"atomicOr", "old | operand"};
    case Atomic::bit_xor: return {"atomicXor", "old ^ operand"};
    default: return {"atomicExchange", "operand"};
  }
}

class Access {
 public:
  Access(codegen::Text& text, const ir::Program& program, const Signature& signature,
         ir::Value value)
      : text_(text),
        program_(program),
        instr_(program[value]),
        array_(program.arrays[instr_.array]),
        store_(signature.stores[signature.store_of[instr_.array]]),
        type_(array_.element.fields[instr_.field].type),
        unit_(size_of(type_) >= 4 ? 4 : 1),
        value_(value),
        address_(format("a{}", value)) {}

  void emit() {
    define_address();
    switch (instr_.op) {
      case Op::read: read(); break;
      case Op::write: guard([&] { write(address_, operand(2)); }); break;
      case Op::update: update(); break;
      case Op::read_vector: read_vector(); break;
      case Op::write_vector: write_vector(); break;
      default: internal_error("a checked access reached the WGSL generator");
    }
  }

 private:
  std::string operand(int position) const { return name_of(instr_.args[position]); }
  bool is_always_enabled() const { return program_.is_constant(instr_.args[1], 1); }
  void add(const std::string& line) { text_.line(line); }

  template <class Body>
  void block(const std::string& opening, const Body& body) {
    add(opening + "{");
    text_.indented(body);
    add("}");
  }

  template <class Body>
  void guard(const Body& body) {
    block(is_always_enabled() ? "" : format("if {} ", operand(1)), body);
  }

  /// A binding is smaller than 4 GiB, so the address may wrap in 32 bits on its way.
  void define_address() {
    const std::string offset = format("u32({})", operand(0));
    const std::string base =
        store_.is_bound() ? in_units(format("launch.base{}", array_.binding)) + " + " : "";
    const std::string start = format("{}{} * {}u", base, offset, array_.element.size / unit_);
    add(format("let {} = {};", address_,
               advanced(start, array_.element.fields[instr_.field].offset / unit_)));
  }

  std::string in_units(const std::string& bytes) const {
    return unit_ == 4 ? format("({} >> 2u)", bytes) : bytes;
  }
  std::string after(int bytes) const { return advanced(address_, bytes / unit_); }
  std::string word_of(const std::string& address) const {
    return unit_ == 4 ? address : format("({} >> 2u)", address);
  }

  std::string load(const std::string& address) const {
    const std::string word = read_word(store_, word_of(address));
    if (size_of(type_) == 4) return from_bits(type_, word);
    if (size_of(type_) < 4)
      return from_bits(type_, format("{} >> (({} & 3u) * 8u)", word, address));
    return from_bits(type_, join_words(word, read_word(store_, advanced(address, 1))));
  }

  void read() {
    if (is_always_enabled()) return add(format("let {} = {};", name_of(value_), load(address_)));
    add(format("var r{} = {};", value_, literal(type_, 0)));
    guard([&] { add(format("r{} = {};", value_, load(address_))); });
    add(format("let {} = r{};", name_of(value_), value_));
  }

  /// The words that hold a run of values.
  std::vector<std::string> pack(const std::vector<std::string>& values) const {
    std::vector<std::string> words;
    for (std::size_t k = 0; k < values.size(); ++k) {
      const std::string bits = to_bits(type_, values[k]);
      const std::size_t shift = k * bits_of(type_) % 32;
      if (size_of(type_) == 8) {
        words.insert(words.end(), {format("u32({})", bits), format("u32({} >> 32u)", bits)});
      } else if (shift == 0) {
        words.push_back(bits);
      } else {
        words.back() += format(" | ({} << {}u)", bits, shift);
      }
    }
    return words;
  }

  void write_words(const std::string& address, const std::vector<std::string>& words) {
    for (int k = 0; k < std::ssize(words); ++k)
      add(write_word(store_, advanced(word_of(address), k), words[k]));
  }

  void write(const std::string& address, const std::string& value) {
    if (size_of(type_) >= 4) return write_words(address, pack({value}));
    const std::string word = word_at(store_, word_of(address));
    add(format("let bits = {} << (({} & 3u) * 8u);", to_bits(type_, value), address));
    add(format("let kept = ~({:#x}u << (({} & 3u) * 8u));", (1U << bits_of(type_)) - 1, address));
    if (!store_.atomic) return add(format("{0} = ({0} & kept) | bits;", word));
    // Other lanes own the rest of the word. Lanes that store the same value never undo each other.
    add(format("atomicAnd(&{}, {});", word, to_word(store_, "kept | bits")));
    add(format("atomicOr(&{}, {});", word, to_word(store_, "bits")));
  }

  void read_vector() {
    const int count = static_cast<int>(instr_.bits);
    const int size = size_of(type_);
    const bool whole = store_.vectors && count * size == 16;
    // A run that may be skipped is read as the words around it, so that one branch serves it all.
    const bool is_guarded = instr_.args.size() == 2 && !is_always_enabled();
    const std::string vector = format("{}[{} >> 2u]", store_.name, word_of(address_));
    if (is_guarded) {
      add(format("var r{} = vec4<u32>();", value_));
      guard([&] {
        if (whole) return add(format("r{} = {};", value_, vector));
        for (int k = 0; 4 * k < count * size; ++k)
          add(format("r{}[{}] = {};", value_, k,
                     read_word(store_, advanced(word_of(address_), k))));
        if (count * size < 4)
          add(format("r{0}[0] = r{0}[0] >> (({1} & 3u) * 8u);", value_, address_));
      });
    } else if (whole) {
      add(format("let r{} = {};", value_, vector));
    }
    for (int k = 0; k < count; ++k) {
      const auto word = [&](int byte) { return format("r{}[{}]", value_, byte / 4); };
      const std::string bits = size == 8   ? join_words(word(8 * k), word(8 * k + 4))
                               : size == 4 ? word(4 * k)
                                           : format("{} >> {}u", word(size * k), 8 * size * k % 32);
      add(format("let {} = {};", element_name(value_, k),
                 whole || is_guarded ? from_bits(type_, bits) : load(after(k * size))));
    }
  }

  void write_vector() {
    std::vector<std::string> values;
    for (int k = 1; k < std::ssize(instr_.args); ++k) values.push_back(operand(k));
    const int count = static_cast<int>(values.size());
    const int bytes = count * size_of(type_);
    if (store_.vectors && bytes == 16) {
      add(format("{}[{} >> 2u] = vec4<u32>({});", store_.name, word_of(address_),
                 fmt::join(pack(values), ", ")));
    } else if (bytes >= 4) {
      write_words(address_, pack(values));
    } else {
      for (int k = 0; k < count; ++k)
        block("", [&] { write(after(k * size_of(type_)), values[k]); });
    }
  }

  void update() {
    if (size_of(type_) != 4) {
      throw Unsupported(format("{}: an atomic on {} is on {}, but WebGPU has only 32-bit atomics.",
                               program_.describe(instr_.site), array_.name, to_string(type_)),
                        "use int32, uint32 or float32, or another device.");
    }
    add(format("var r{} = {};", value_, literal(type_, 0)));
    guard([&] { update_word(static_cast<Atomic>(instr_.bits)); });
    add(format("let {} = r{};", name_of(value_), value_));
  }

  void update_word(Atomic kind) {
    if (kind == Atomic::load) return add(format("r{} = {};", value_, load(address_)));
    const std::string word = word_at(store_, address_);
    if (store_.float_words)
      return add(format("r{} = atomicAdd(&{}, {});", value_, word, operand(2)));
    const auto as_word = [&](const std::string& value) {
      return to_word(store_, to_bits(type_, value));
    };
    const auto as_value = [&](const std::string& old) {
      return from_bits(type_, from_word(store_, old));
    };
    const auto [function, combined] = spell(kind);
    add(format("let operand = {};", operand(2)));
    const bool compares = kind == Atomic::compare_exchange;
    if (!store_.atomic) {  // No other lane sees a local array.
      add(format("let old = {};", load(address_)));
      add(format("r{} = old;", value_));
      const std::string test = compares ? format("if {} == {} ", word, as_word(operand(3))) : "";
      return block(test, [&] { write_words(address_, pack({combined})); });
    }
    const bool orders = kind == Atomic::min || kind == Atomic::max;
    if (!compares && (!orders || store_.signed_words == is_signed(type_))) {
      return add(format("r{} = {};", value_,
                        as_value(format("{}(&{}, {})", function, word, as_word("operand")))));
    }
    // WGSL's compare-exchange may fail spuriously, and a word is either signed or not.
    block("loop ", [&] {
      add(format("let old = {};", compares ? operand(3) : load(address_)));
      add(format("let tried = atomicCompareExchangeWeak(&{}, {}, {});", word, as_word("old"),
                 as_word(combined)));
      add(format("r{} = {};", value_, as_value("tried.old_value")));
      add(format("if tried.exchanged{} {{ break; }}",
                 compares ? format(" | (tried.old_value != {})", as_word("old")) : ""));
    });
  }

  codegen::Text& text_;
  const ir::Program& program_;
  const ir::Instr& instr_;
  const ir::Array& array_;
  const Store& store_;
  DType type_;
  int unit_;  // In bytes. A driver folds constant offsets only into addresses that count words.
  ir::Value value_;
  std::string address_;  // In those units, from the start of the store.
};

}  // namespace

std::string type_of(const Store& store) {
  const char* word = store.float_words    ? "atomic<f32>"
                     : store.signed_words ? "atomic<i32>"
                     : store.atomic       ? "atomic<u32>"
                     : store.vectors      ? "vec4<u32>"
                                          : "u32";
  if (store.is_bound()) return format("array<{}>", word);
  const int unit = store.vectors ? 16 : 4;
  return format("array<{}, {}>", word, std::max<std::int64_t>((store.bytes + unit - 1) / unit, 1));
}

std::string write_word(const Store& store, const std::string& index, const std::string& bits) {
  const std::string word = word_at(store, index);
  return store.atomic ? format("atomicStore(&{}, {});", word, to_word(store, bits))
                      : format("{} = {};", word, bits);
}

void write_access(codegen::Text& text, const ir::Program& program, const Signature& signature,
                  ir::Value value) {
  Access(text, program, signature, value).emit();
}

std::string element_name(ir::Value vector, Bits position) {
  return format("v{}_{}", vector, position);
}

}  // namespace lanewise::detail::wgsl
