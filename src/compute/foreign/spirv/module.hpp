// A valid SPIR-V module, in a form that can be read and changed.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <unordered_map>
#include <vector>

#include "lanewise/core/number.hpp"

namespace lanewise::detail::foreign::spirv {

using spv::Op;  // It hides the kernels' own.
using Word = std::uint32_t;
using Words = std::span<const Word>;
using Id = Word;  // Zero stands for none.

inline constexpr std::size_t header_words = 5;
inline constexpr Word no_member = ~Word{0};

struct Instruction {
  spv::Op op = spv::OpNop;
  Id type = 0;
  Id id = 0;
  std::vector<Word> operands = {};
  /// Which operands are ids. Only the parser knows, so an instruction made since has none.
  std::vector<std::uint16_t> id_places = {};

  Word operator[](std::size_t place) const { return operands.at(place); }
  Words from(std::size_t place) const { return Words(operands).subspan(place); }
  std::string text_at(std::size_t place) const;
  bool is_in(spv::Op first, spv::Op last) const { return op >= first && op <= last; }
  bool is_chain() const { return is_in(spv::OpAccessChain, spv::OpInBoundsAccessChain); }
  bool is_atomic() const;
};

std::vector<Word> with_text(std::vector<Word> operands, const std::string& text);

class Module {
 public:
  /// `subject` starts each message about it.
  Module(Words words, std::string subject);

  std::vector<Word> words() const;
  /// Parses it again, after which what is looked up by id takes in every change.
  void reread() { *this = Module(words(), subject); }
  /// Throws `Unsupported` for something that it uses.
  [[noreturn]] void refuse(const std::string& what, const std::string& fix) const;

  Id new_id() { return bound_++; }
  Instruction& entry_point();
  /// The id of GLSL.std.450.
  Id standard_functions();

  /// A type, a constant or a global variable; null for any other id.
  const Instruction* find(Id id) const;
  const Instruction& operator[](Id id) const;
  Id declare(Instruction instruction);
  /// Declares again, in order, those for which `keep` is true. It may change them, and what it
  /// declares itself comes first.
  void redeclare(const std::function<bool(Instruction&)>& keep);
  Id type_of(Id value) const;
  void set_type(Id value, Id type) { types_[value] = type; }

  std::string name(Id id, Word member = no_member) const;
  void set_name(Id id, const std::string& name);
  /// Its first operand, or zero if it has none.
  std::optional<Word> decoration(Id id, spv::Decoration kind, Word member = no_member) const;
  /// Adds it, or replaces its operand.
  void decorate(Id id, spv::Decoration kind, std::optional<Word> value = {},
                Word member = no_member);

  /// The one type or constant that is made so.
  Id unique(spv::Op op, Id type, std::vector<Word> operands);
  Id type(DType scalar, Word components = 1);
  /// The scalar or vector with as many components as `shape`.
  Id like(Id shape, DType scalar) { return type(scalar, components(shape)); }
  Id pointer(Word space, Id pointee) { return unique(spv::OpTypePointer, 0, {space, pointee}); }
  Id variable(Word space, Id type);
  /// A vector has these bits in every component.
  Id constant(Id type, Bits bits);
  Id real(Id type, double value) { return constant(type, convert(value, scalar(type))); }
  Id word(Word value) { return constant(type(uint32), value); }
  Id null(Id type) { return unique(spv::OpConstantNull, type, {}); }

  /// Whether a type is a scalar or a vector.
  bool is_plain(Id type) const { return (*this)[type].is_in(spv::OpTypeBool, spv::OpTypeVector); }
  /// Of a scalar, a vector or a matrix.
  DType scalar(Id type) const;
  Word components(Id type) const;
  /// The members, elements, columns or components of a type; 1 for an array of no stated length.
  std::uint64_t part_count(Id type) const;
  Id part_type(Id type, std::uint64_t index) const;
  Id pointee(Id pointer_value) const { return (*this)[type_of(pointer_value)][1]; }
  /// The value of a scalar constant.
  std::optional<Bits> bits(Id id) const;

  std::string subject;
  Word version = 0;
  std::vector<Instruction> preamble;  // From the capabilities to the execution modes.
  std::vector<Instruction> names;
  std::vector<Instruction> decorations;
  std::deque<Instruction> declarations;
  std::vector<Instruction> code;

 private:
  void add(Instruction instruction);

  Id bound_ = 0;
  std::unordered_map<Id, std::size_t> declared_;
  std::unordered_map<Id, Id> types_;
  std::map<std::vector<Word>, Id> unique_;
  std::map<std::pair<Id, Word>, std::size_t> named_;
  std::map<std::tuple<Id, Word, Word>, std::size_t> decorated_;  // By id, member and kind.
};

}  // namespace lanewise::detail::foreign::spirv
