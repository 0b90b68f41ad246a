// Writes the text of one LLVM function, whose values are scalars or vectors of one width.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lanewise/core/number.hpp"

namespace lanewise::detail::llvm_ir {

/// An LLVM value. Where a vector is wanted, a scalar stands for the same value in every lane; so a
/// mask is any bool. 16-bit floats are held as integers.
struct Reg {
  DType type = bool_;
  bool vector = false;
  std::string name = {};

  bool is_constant() const { return !name.starts_with('%'); }
  /// Whether it is this integer constant.
  bool is(std::int64_t number) const { return name == std::to_string(number); }
};

Reg constant(DType type, Bits bits);
inline Reg integer(DType type, std::int64_t value) {
  return constant(type, static_cast<Bits>(value));
}
inline Reg every_lane() { return constant(bool_, 1); }

/// A stack slot, which LLVM turns into registers.
struct Cell {
  DType type = bool_;
  bool vector = false;
  std::string pointer = {};
};

enum class Odds : std::uint8_t { even, likely, rare };

class Writer {
 public:
  using Statements = std::function<void()>;
  using Expression = std::function<Reg()>;

  Writer(int lane_count, bool hides) : lanes(lane_count), hides_comparisons(hides) {}

  std::string type(DType element, bool vector) const;
  /// Text such as "i32 %v7".
  std::string operand(const Reg& reg) const { return type(reg.type, reg.vector) + " " + reg.name; }
  /// The part of an intrinsic's name that gives a type, such as "v16f32".
  std::string suffix(DType element, bool vector) const;

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += "  " + fmt::format(format, std::forward<Args>(args)...) + "\n";
    ++block_length_;
  }
  /// Writes an instruction, and returns the name of its result.
  template <class... Args>
  std::string named(fmt::format_string<Args...> format, Args&&... args) {
    std::string name = fmt::format("%v{}", serial_++);
    line("{} = {}", name, fmt::format(format, std::forward<Args>(args)...));
    return name;
  }

  /// 0, 1, 2 and so on.
  Reg iota(DType element) const;
  Reg splat(const Reg& reg);
  /// Integer arithmetic that leaves an operand unchanged is not written.
  Reg binary(const std::string& opcode, Reg a, Reg b);
  Reg compare(const std::string& predicate, Reg a, Reg b);
  Reg select(const Reg& condition, Reg a, Reg b);
  Reg convert(const char* opcode, const Reg& reg, DType to);
  /// Between integers, and from bool.
  Reg resize(const Reg& reg, DType to);
  Reg extract(const Reg& reg, const Reg& lane);
  Reg insert(const Reg& vector, const Reg& element, int lane);
  /// Replaces poison and undefined bits by some value.
  Reg freeze(const Reg& reg) { return {reg.type, reg.vector, named("freeze {}", operand(reg))}; }
  /// Calls an intrinsic whose result has the type of its operands. `flag` is one more operand.
  Reg intrinsic(const char* name, std::vector<Reg> args, const char* flag = nullptr);
  /// Calls any intrinsic. Each operand is a type, a space, and a value without spaces.
  std::string call(const std::string& result, const std::string& name,
                   const std::vector<std::string>& operands);

  /// The lanes of `mask` in which `condition` holds. In the others it may be poison.
  Reg both(const Reg& mask, const Reg& condition);
  Reg negate(const Reg& mask) { return binary("xor", mask, every_lane()); }
  /// A uint32 with a bit for each lane.
  Reg bits(const Reg& mask);
  Reg any(const Reg& mask);
  Reg all(const Reg& mask);
  Reg first_lane(const Reg& mask);
  /// The mask of the first `count` lanes. The count is an integer of any size, and at least 0.
  Reg first_lanes(const Reg& count);

  /// `base` plus `index` times `scale` bytes.
  std::string advance(const std::string& base, const Reg& index, std::int64_t scale);
  std::string advance(const std::string& base, std::int64_t bytes);
  /// In memory, a bool is a byte, and a vector is aligned only as its elements are.
  Reg load(DType element, bool vector, const std::string& pointer);
  void store(const Reg& reg, const std::string& pointer);

  std::string stack(const std::string& slot_type);
  Cell cell(DType element, bool vector) { return {element, vector, stack(type(element, vector))}; }
  Reg get(const Cell& cell);
  void set(const Cell& cell, const Reg& reg);

  std::string label() { return fmt::format("b{}", serial_++); }
  /// Starts a block. The one before it falls through, unless it has ended.
  void start(const std::string& block);
  /// These end the block. What follows them before the next `start` is never run.
  void jump(const std::string& block);
  void branch(const Reg& condition, const std::string& yes, const std::string& no,
              Odds odds = Odds::even);
  /// Goes to `blocks[index]`.
  void dispatch(const Reg& index, const std::vector<std::string>& blocks);
  /// Goes to `block` unless `condition` holds.
  void leave_unless(const Reg& condition, const std::string& block);

  /// Goes on in a new block if this one is long: LLVM's time grows with the square of a block's
  /// length. `pointer` is to any byte that can be read.
  void split_if_long(const std::string& pointer);

  void if_(const Reg& condition, const Statements& then, const Statements& otherwise = {},
           Odds odds = Odds::even);
  /// The two results must be both scalars or both vectors.
  Reg choose(const Reg& condition, const Expression& then, const Expression& otherwise,
             Odds odds = Odds::even);
  /// Counts while below `end`, and returns the first count that is not.
  Reg for_(const Reg& begin, const Reg& end, std::int64_t step,
           const std::function<void(const Reg&)>& body);
  /// Calls `body` in a loop over the lanes of `mask`, with each one's operands. Returns the vector
  /// of its results, in which other lanes are 0, unless `result` is null.
  Reg each_lane(const Reg& mask, const std::vector<Reg>& operands, const DType* result,
                const std::function<Reg(const Reg& lane, const std::vector<Reg>&)>& body);

  /// Calls the function `name`, which `body` writes at its first call. It touches only the memory
  /// behind `pointer`, and either returns a vector and writes nothing, or has a null `result`.
  Reg subroutine(
      const std::string& name, const std::string& pointer, const std::vector<Reg>& args,
      const DType* result,
      const std::function<Reg(Writer&, const std::string&, const std::vector<Reg>&)>& body);
  /// Adds a function with the blocks of `inner`, which end with `ending`, and all that they need.
  void define(const std::string& header, Writer& inner, const std::string& ending);
  /// How many times it has been called with this word, this call included.
  int count(const std::string& word) { return ++counts_[word]; }

  /// The function's blocks, and the other functions that they need.
  std::string blocks() const { return "entry:\n" + slots_ + body_; }
  std::string declarations() const;

  const int lanes;
  /// Whether LLVM must not see that a choice is between the floats that it compares.
  const bool hides_comparisons;

 private:
  void match(Reg& a, Reg& b);
  void end_block();
  std::string lane_buffer(std::size_t position);

  std::string slots_;
  std::string body_;
  std::set<std::string> declarations_;
  std::map<std::string, Reg> is_full_;  // Of masks whose `all` is known without looking at them.
  std::map<std::string, int> counts_;
  std::vector<std::string> lane_buffers_;
  std::string block_ = "entry";
  int block_length_ = 0;
  int serial_ = 0;
};

}  // namespace lanewise::detail::llvm_ir
